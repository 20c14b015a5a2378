//! Replaces a cheap branch by selects, which cannot be mispredicted and leave the code around them straight.
//!
//! ```text
//! %r = scan.if %c -> f32 {                      %n = graph.neg %x
//!   scan.yield graph.neg %x              =>     %r = graph.select %c, %n, %x
//! } else { scan.yield %x }
//! ```
//!
//! Every region then runs, so it is legal only if all their ops are pure and cannot fail. The results must be scalars
//! or tiny tensors.

use terrace_core::{Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::scan::Switch;

use super::is_branch;
use crate::cost::{elements, work};
use crate::support::repeated_like;
use crate::{Options, Pass};

pub(crate) static BRANCHES_TO_SELECTS: Pass =
    Pass::on_functions("branches-to-selects", "Replaces cheap branches by selects", run);

/// The most elements that a result may have. An estimate: such a tensor becomes scalars in any case.
const TINY: i64 = 4;

/// The most work that all the regions and the selects may take together. An estimate: about that of one misprediction.
const MOST_SPECULATED_WORK: i64 = 24;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    // Inner branches go first.
    for op in body.walk().into_iter().rev() {
        if is_branch(body, op) && is_cheap(body, op) {
            flatten(&mut Builder::before(body, op), op);
        }
    }
    Ok(())
}

fn is_cheap(body: &Body, branch: Op) -> bool {
    let is_tiny = |&result: &Value| {
        let ty = body.ty(result);
        ty.is_scalar() || (ty.is_tensor() && ty.count().is_some_and(|count| count <= TINY))
    };
    let is_straight =
        |op: Op| body.has(op, Traits::TERMINATOR) || (body.blocks(op).is_empty() && body.is_speculatable(op));
    let (regions, results) = (body.blocks(branch), body.results(branch));
    if !results.iter().all(is_tiny) || !regions.iter().flat_map(|&region| body.ops(region)).all(is_straight) {
        return false;
    }
    let selects = results.iter().map(|&result| elements(body.ty(result))).sum::<i64>() * (regions.len() as i64 - 1);
    work(body, branch) <= MOST_SPECULATED_WORK - selects
}

/// Runs every region, and lets each but the last override the results of those after it.
fn flatten(b: &mut Builder, branch: Op) {
    let regions = b.blocks(branch).to_vec();
    let mut outcomes: Vec<_> = regions.into_iter().map(|region| b.inline_block(region, &[], branch)).collect();
    let (selector, mut results) = (b.operands(branch)[0], outcomes.pop().expect("a branch has a region"));
    for (case, outcome) in outcomes.into_iter().enumerate().rev() {
        let is_taken = match b.is::<Switch>(branch) {
            true => index::compare(b, Predicate::Eq, &selector.into(), &(case as i64).into()),
            false => selector,
        };
        results = outcome.into_iter().zip(results).map(|(own, other)| select(b, is_taken, own, other)).collect();
    }
    b.replace(branch, results);
}

fn select(b: &mut Builder, mut condition: Value, on_true: Value, on_false: Value) -> Value {
    if b.ty(on_true).is_tensor() {
        condition = repeated_like(b, condition, on_true);
    }
    graph::apply(b, Function::Select, &[condition, on_true, on_false])
}
