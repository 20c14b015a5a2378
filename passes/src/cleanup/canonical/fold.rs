//! Constant folding. An op's own `evaluate` does the arithmetic.

use terrace_core::{Body, Datum, Op, Patterns, Rewriter, Rewritten, Traits, Value};
use terrace_dialects::fold::Folder;
use terrace_dialects::graph::{Extract, OpaqueConstant, Slice};

use super::facts::sources;

/// The most elements that a folded op may read or make one by one. An estimate: anything larger is quicker to compute
/// at run time than to interpret and to keep.
const MAX_ELEMENTS: i64 = 256;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add_for_traits(Traits::CONSTANT, unify).add_for_traits(Traits::PURE, fold);
}

/// Equal constants are one op, at the top of the function.
fn unify(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    r.unify_constant(op).then_some(Rewritten)
}

/// A pure op of constants is a constant, unless it fails.
fn fold(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    let can_be_constant = |&result: &Value| {
        let ty = r.ty(result);
        (ty.is_scalar() || ty.is_vector() || ty.is_tensor()) && ty.is_static()
    };
    let is_foldable = r.operands(op).iter().all(|&operand| r.constant_value(operand).is_some())
        && !r.has(op, Traits::CONSTANT)
        && !r.is::<OpaqueConstant>(op)
        && r.results(op).iter().all(can_be_constant);
    if !is_foldable {
        return None;
    }
    if let Some(rewritten) = moved_splat(op, r) {
        return Some(rewritten);
    }
    if !is_cheap(r, op) {
        return None;
    }
    let results = Folder::evaluate(r, op, |input| Datum::from_attribute(r.constant_value(input)?))?;
    let results = results.into_iter().map(Datum::into_attribute).collect::<Option<Vec<_>>>()?;
    let constants: Vec<_> = results.into_iter().map(|value| r.constant(value)).collect();
    Some(r.replace(op, constants))
}

/// Moving copies of one number about gives a splat, of any size.
fn moved_splat(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    let (&first, others) = sources(r, op)?.split_first()?;
    let number = r.splat_value(first)?;
    if !others.iter().all(|&other| r.splat_value(other) == Some(number)) || !r.is_speculatable(op) {
        return None;
    }
    let ty = r.ty(r.result(op));
    let splat = r.splat(ty, number);
    Some(r.replace(op, [splat]))
}

fn is_cheap(body: &Body, op: Op) -> bool {
    let are_small =
        |values: &[Value]| values.iter().all(|&value| body.ty(value).count().is_some_and(|n| n <= MAX_ELEMENTS));
    let reads_a_part = body.is::<Slice>(op) || body.is::<Extract>(op);
    let are_splats = || body.operands(op).iter().all(|&operand| body.splat_value(operand).is_some());
    (are_small(body.results(op)) && (reads_a_part || are_small(body.operands(op))))
        || (body.has(op, Traits::ELEMENTWISE) && are_splats())
}
