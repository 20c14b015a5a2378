//! Moves work that only one branch needs into that branch, so that a graph from an eager frontend becomes lazy.
//!
//! ```text
//! %y = graph.contract %w, %x                 %r = scan.if %c {
//! %all = graph.broadcast %c             =>     scan.yield graph.contract %w, %x
//! %r = graph.select %all, %y, %x             } else { scan.yield %x }
//! ```
//!
//! Selects on one flag first become a branch, if much work is done only for one of their sides. Then each pure op
//! whose uses are all in one region of a branch moves there. Nothing moves into a loop. An op that may fail stays,
//! since its error would be lost, unless the option `checked` says that assertions have taken that over.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Builder, Op, Result, Traits, Use, Value};
use terrace_dialects::graph::Select;
use terrace_dialects::scan::{If, Yield};

use super::condition::Condition;
use super::{control_regions, is_branch, merge};
use crate::cost::{elements, work};
use crate::updates::overwritten_by;
use crate::{Options, Pass, PassOption};

pub(crate) static SINK_INTO_BRANCHES: Pass = Pass::on_functions(
    "sink-into-branches",
    "Moves work into the only branch, or side of a select, that needs it",
    run,
)
.with_options(&[PassOption::flag("checked", false, "Whether to assume that `insert-checks` has run")]);

/// The least work that is worth a branch which may be mispredicted. An estimate: about five mispredictions, and so far
/// above what `branches-to-selects` takes.
const LEAST_SKIPPED_WORK: i64 = 128;

/// The work for each element of a select that a branch adds, since nothing fuses across it. An estimate: a store and a
/// load, and a loop for each.
const WORK_PER_RESULT_ELEMENT: i64 = 4;

/// No branch is made deeper than this. A guard, since a long chain of selects would nest without end.
const DEEPEST_NEW_BRANCH: usize = 12;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let ops = body.walk();
    if !ops.iter().any(|&op| is_branch(body, op) || uniform_condition(body, op).is_some()) {
        return Ok(());
    }
    let overwritten = ops.iter().flat_map(|&op| overwritten_by(body, op)).copied().collect();
    let sinker = Sinker { checked: options.flag("checked"), overwritten };
    let mut pending = Vec::from_iter(body.entry().map(|entry| (entry, 0)));
    while let Some((block, depth)) = pending.pop() {
        let selects = if depth < DEEPEST_NEW_BRANCH { sinker.costly_selects(body, block) } else { Vec::new() };
        if !selects.is_empty() {
            selects.into_iter().for_each(|(select, condition)| make_branch(body, select, condition));
            // Work between two of the new branches must enter the later before they can merge and share the rest.
            sinker.sink(body, block);
            merge::merge_in(body, block);
        }
        sinker.sink(body, block);
        pending.extend(control_regions(body, block).into_iter().map(|region| (region, depth + 1)));
    }
    Ok(())
}

/// The condition of a select that chooses the same side for all its elements.
pub(crate) fn uniform_condition(body: &Body, op: Op) -> Option<Condition> {
    Condition::of(body, body.cast::<Select>(op)?.condition(body))
}

struct Sinker {
    checked: bool,
    overwritten: FxHashSet<Value>,
}

impl Sinker {
    fn may_skip(&self, body: &Body, op: Op) -> bool {
        !body.has(op, Traits::CONSTANT) && if self.checked { body.is_pure(op) } else { body.is_speculatable(op) }
    }

    /// Whether an op takes a small part of a tensor that is updated. If it ran after the update, that would have to
    /// copy the whole.
    fn reads_before_update(&self, body: &Body, op: Op) -> bool {
        let is_large =
            |operand: Value| body.results(op).iter().all(|&r| elements(body.ty(r)) < elements(body.ty(operand)));
        body.operands(op).iter().any(|&operand| self.overwritten.contains(&operand) && is_large(operand))
    }

    /// What all the uses of an op have in common, if it is free to move to them.
    fn common<T: PartialEq>(&self, body: &Body, op: Op, of_use: impl Fn(Use) -> Option<T>) -> Option<T> {
        let mut each = body.results(op).iter().flat_map(|&result| body.uses(result)).map(|&usage| of_use(usage));
        let first = each.next()??;
        let agree = each.all(|other| other.as_ref() == Some(&first));
        (agree && self.may_skip(body, op) && !self.reads_before_update(body, op)).then_some(first)
    }

    /// The selects of a block that are better off as branches.
    fn costly_selects(&self, body: &Body, block: Block) -> Vec<(Select, Condition)> {
        // For each op that is needed only under a condition of a select, the outermost such condition.
        let mut needed_if: FxHashMap<Op, Condition> = FxHashMap::default();
        let mut selects: FxHashMap<Op, Condition> = FxHashMap::default();
        let mut savings: FxHashMap<Condition, i64> = FxHashMap::default();
        for op in std::iter::successors(body.last(block), |&op| body.previous(op)) {
            let condition_of_use = |usage: Use| {
                let user = body.ancestor_in(usage.op(), block)?;
                needed_if.get(&user).copied().or_else(|| side(*selects.get(&user)?, usage.position()))
            };
            let own = uniform_condition(body, op).filter(|_| self.may_skip(body, op));
            if let Some(condition) = self.common(body, op, condition_of_use) {
                needed_if.insert(op, condition);
                let saving = savings.entry(condition).or_default();
                *saving = saving.saturating_add(work(body, op));
            } else if let Some(own) = own {
                selects.insert(op, own);
            }
        }

        let mut candidates = Vec::new();
        for (op, &condition) in body.ops(block).filter_map(|op| Some((op, selects.get(&op)?))) {
            for (&choice, when) in body.operands(op)[1..].iter().zip([condition, condition.negated()]) {
                if body.definer(choice).and_then(|definer| needed_if.get(&definer)) == Some(&when) {
                    let saving = savings.entry(when).or_default();
                    *saving = saving.saturating_sub(elements(body.ty(choice)).saturating_mul(WORK_PER_RESULT_ELEMENT));
                    candidates.push((op, when));
                }
            }
        }
        candidates.retain(|(_, when)| savings[when] >= LEAST_SKIPPED_WORK);
        candidates.dedup_by_key(|&mut (op, _)| op);
        candidates.into_iter().filter_map(|(op, _)| Some((body.cast(op)?, selects[&op]))).collect()
    }

    /// Moves the ops of a block into the branches among them. Users go first, so whole chains move.
    fn sink(&self, body: &mut Body, block: Block) {
        for op in body.op_list(block).into_iter().rev() {
            if let Some(region) = self.common(body, op, |usage| branch_region(body, usage.op(), block)) {
                body.move_before(op, body.first(region).expect("the region has a terminator"));
            }
        }
    }
}

/// When a select on `condition` needs its operand at `position`, unless that is always.
fn side(condition: Condition, position: usize) -> Option<Condition> {
    [None, Some(condition), Some(condition.negated())][position]
}

/// The region that holds `user`, if it is one of a branch in `block`.
fn branch_region(body: &Body, user: Op, block: Block) -> Option<Block> {
    let is_in_branch =
        |&op: &Op| body.parent_op(op).is_some_and(|owner| body.parent(owner) == Some(block) && is_branch(body, owner));
    body.parent(body.ancestors(user).find(is_in_branch)?)
}

/// Turns a select into an `if` that yields one of its choices.
pub(crate) fn make_branch(body: &mut Body, select: Select, condition: Condition) {
    let b = &mut Builder::before(body, select);
    let mut choices = [select.on_true(b), select.on_false(b)];
    if !condition.is_set {
        choices.reverse();
    }
    let [then, otherwise] = choices.map(|choice| {
        b.region(&[], |b, _| {
            Yield::build(b, &[choice]);
        })
    });
    let flag = condition.scalar_flag(b);
    b.mutate(select.op(), If::state(flag, then, otherwise));
}
