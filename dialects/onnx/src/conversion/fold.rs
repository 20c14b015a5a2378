//! Folds the outputs of a node that are small and follow from constants and sizes alone.
//!
//! An output that is constant becomes one. One that holds dynamic sizes becomes a `graph.from_elements`, so that the
//! nodes which take it as a shape see those sizes again. This looks at the ops that the rule built, and so serves every
//! operator alike.

use terrace_core::{Body, Builder, Element, Op, Result, Type, ensure};
use terrace_dialects::build::known::Known;
pub(super) use terrace_dialects::build::known::MAX_ELEMENTS;
use terrace_dialects::graph::{self, Function};

use super::node::Item;

/// Checks the ops that a rule has built, and folds its outputs.
pub(super) fn outputs(b: &mut Builder, built: Vec<Op>, mut outputs: Vec<Item>) -> Result<Vec<Item>> {
    let mut known = Known::default();
    for op in built {
        b.nested(op).into_iter().chain([op]).try_for_each(|op| check(b, op))?;
        known.learn(b, op);
    }
    outputs.iter_mut().for_each(|output| output.map(|tensor| known.simplest(b, tensor)));
    Ok(outputs)
}

/// Formulas and scans are built without regard to their types.
fn check(body: &Body, op: Op) -> Result<()> {
    for ty in body.types(body.results(op)) {
        ensure!(ty.rank() <= Type::MAX_RANK, "it needs more than {} dimensions", Type::MAX_RANK);
        ensure!(ty.is_within_limits(), "{ty} has too many elements");
    }
    let Some(function) = graph::function(body, op) else { return Ok(()) };
    let types = body.types(body.operands(op));
    let (conditions, operands) = types.split_at(usize::from(function == Function::Select));
    ensure!(conditions.iter().all(|ty| ty.element() == Element::I1), "its condition must be boolean");
    for ty in operands {
        ensure!(*ty == operands[0], "its inputs differ in type: {} and {ty}", operands[0]);
        ensure!(function.accepts(ty.element()), "it is not defined on {}", ty.element());
    }
    Ok(())
}
