//! JAX exports `cumsum` and its kin along a dynamic dimension as a reduction over windows of dynamic size. Such a
//! running total becomes a running sum, or else a scan that calls the reducer. Other windows of dynamic size are not
//! supported.

use std::sync::Arc;

use terrace_core::{Affine, Block, Body, Builder, Element, Result, Value, bail, ensure};
use terrace_dialects::build::tensors::{element_of, make, move_axis};
use terrace_dialects::func::Call;
use terrace_dialects::graph::{Predicate, RunningSum};
use terrace_dialects::scan::Editor;
use terrace_dialects::scan::{Access, Assert};
use terrace_dialects::{index, shape};

use crate::ops::{self as hlo, CustomCall};

const ONLY_TOTALS: &str = "a dynamic window is only supported as a running total of one tensor";

/// `steps` are the strides and both kinds of dilations, and `padding` has a pair of amounts for each dimension.
pub(super) fn running_total(
    op: CustomCall,
    b: &mut Builder,
    [window, steps, padding]: [&[Affine]; 3],
) -> Result<Vec<Value>> {
    let (Some(reducer), &[input, init, _, _, _, _, _]) = (op.reducer(b), &op.inputs(b)[..]) else {
        bail!("{ONLY_TOTALS}");
    };
    let (ty, rank) = (b.ty(input), b.ty(input).rank());
    ensure!(b.ty(init) == ty.with_shape([0_i64; 0]), "the initial value does not fit {ty}");
    let spanned = Vec::from_iter((0..rank).filter(|&d| window[d] != 1));
    let [dimension] = spanned[..] else { bail!("{ONLY_TOTALS}") };
    let backward = padding[2 * dimension] == 0;
    let margin = 2 * dimension + usize::from(backward);
    let has_one_margin = padding.iter().enumerate().all(|(edge, amount)| edge == margin || *amount == 0);
    let is_dense = steps.iter().all(|step| *step == 1);
    ensure!(has_one_margin && is_dense && window[dimension].as_constant().is_none(), "{ONLY_TOTALS}");
    // JAX computes these from its symbols, so they need not look like the size that they equal.
    let length = shape::size(b, input, dimension);
    for found in [window[dimension].clone(), padding[margin].clone() + 1] {
        let is_whole = index::compare(b, Predicate::Eq, &found, &length);
        Assert::build(b, is_whole, ONLY_TOTALS);
    }

    if b.blocks(op.op()).first().is_some_and(|&reducer| is_addition(b, reducer)) {
        let init = element_of(b, init);
        return Ok(vec![make(b, RunningSum::state(input, init, dimension, backward))?]);
    }
    let rows = move_axis(b, input, dimension, rank - 1)?;
    let totals = RunningTotal { reducer, init, backward }.along_last_dimension(b, rows);
    Ok(vec![move_axis(b, totals, rank - 1, dimension)?])
}

/// Whether a reducer gives the sum of its two arguments, which are numbers.
fn is_addition(body: &Body, reducer: Block) -> bool {
    let (&[lhs, rhs], &[result]) = (body.arguments(reducer), body.yielded(reducer)) else { return false };
    let operands = body.producer::<hlo::Add>(result).map(|add| body.operands(add.op()));
    operands.is_some_and(|operands| operands == [lhs, rhs] || operands == [rhs, lhs])
        && body.ty(result).element() != Element::I1
}

struct RunningTotal {
    reducer: Arc<str>,
    init: Value,
    backward: bool,
}

impl RunningTotal {
    /// The reducer takes single elements, so there is a scan for each dimension.
    fn along_last_dimension(&self, b: &mut Builder, input: Value) -> Value {
        let mut row_shape: Vec<Affine> = shape::sizes(b, input);
        let mut scan = Editor::create(b, row_shape.remove(0));
        let backward = self.backward && row_shape.is_empty();
        let row = scan.add_sequence(b, input, backward);
        let emitted = if row_shape.is_empty() {
            let (total, ty) = (scan.add_state(b, self.init, Access::default()).previous[0], b.ty(self.init));
            let next = Call::build(&mut scan.inside(b), &[total, row], &*self.reducer, &[ty]).results(b)[0];
            scan.parts.states[0].next = next;
            next
        } else {
            self.along_last_dimension(&mut scan.inside(b), row)
        };
        let totals = scan.add_trace(b, emitted, row_shape, backward);
        scan.finish(b);
        totals
    }
}
