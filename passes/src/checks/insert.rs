//! Makes every precondition of an op on tensors an explicit assertion, so that later passes may assume that it holds.
//!
//! Nothing is asserted that follows from the types, from the way that sizes are computed, from the bounds of the loops
//! around the op, or from the same assertion earlier on. A `clamped` window gets its offsets clamped instead.
//!
//! ```text
//!                                            %same = graph.compare eq, %x_size, %y_size : index
//!                                            scan.assert %same, "the operands' shapes differ"
//! %z = graph.add %x, %y : tensor<?xf32>  =>  %z = graph.add %x, %y : tensor<?xf32>
//! ```

use terrace_core::{Body, Op, Result, Traits};
use terrace_dialects::scan::{self, Yield};

use super::{Checker, Preconditions};
use crate::{Options, Pass, stages};

pub(crate) static INSERT_CHECKS: Pass =
    Pass::on_functions("insert-checks", "Asserts the preconditions of ops on tensors", run).leaves(&stages::CHECKED);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    crate::complex::refuse_complex(body)?;
    let ops = body.walk();
    Checker::run(body, &ops, |checker, op| {
        let body = checker.body();
        if let Some(Preconditions(require)) = body.interface(op) {
            require(op, checker)
        } else if body.is::<Yield>(op) {
            require_steady_states(op, checker)
        } else if body.has(op, Traits::ELEMENTWISE) && !body.ty(body.result(op)).is_static() {
            let operands = body.operands(op).to_vec();
            checker.require_same_shape(&operands)
        } else {
            Ok(())
        }
    })
}

/// At the end of a step of a plain loop, the states must have the shapes that they started with, unless they grow.
fn require_steady_states(terminator: Op, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    let is_static = body.operands(terminator).iter().all(|&value| body.ty(value).is_static());
    let channels = body.parent_op(terminator).filter(|_| !is_static).and_then(|owner| scan::channels(body, owner));
    for channel in channels.unwrap_or_default() {
        let Some(initial) = channel.initial.filter(|_| !channel.grows(checker.body())) else { continue };
        let (first, next) = (checker.sizes(initial), checker.sizes(channel.yielded[0]));
        checker.require_equal(&first, &next, "the state changes shape between steps")?;
    }
    Ok(())
}
