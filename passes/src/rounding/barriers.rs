//! Replaces each `graph.barrier` by its operand. That is legal once the passes that change rounding have run.
//!
//! `jax.checkpoint` puts a barrier on every input, and each would cost a copy and hide equal work from `cse`. So with
//! `keep-products` it runs early, and leaves the few barriers behind which there may be something to fuse.
//!
//! ```text
//! %y = graph.barrier %x
//! %z = graph.exp %y        =>    %z = graph.exp %x
//! ```

use terrace_core::{Body, Builder, Result, Traits, Value};
use terrace_dialects::graph::{self, Barrier, Function};

use crate::{Options, Pass, PassOption};

pub(crate) static DROP_BARRIERS: Pass = Pass::on_functions("drop-barriers", "Removes barriers to optimization", run)
    .with_options(&[PassOption::flag("keep-products", false, "Whether to keep those that may guard a product")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for barrier in body.find::<Barrier>() {
        let operand = barrier.operand(body);
        if !(options.flag("keep-products") && may_be_product(body, operand)) {
            Builder::before(body, barrier).replace(barrier, [operand]);
        }
    }
    Ok(())
}

/// Whether a value is a product, or may turn out to be one when ops are simplified or fused.
fn may_be_product(body: &Body, value: Value) -> bool {
    let Some(op) = body.definer(value) else { return false };
    match graph::function(body, op) {
        Some(function) => matches!(function, Function::Mul | Function::Neg | Function::Select),
        None => !body.has(op, Traits::CONSTANT),
    }
}
