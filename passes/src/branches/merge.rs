//! Merges the branches of a block that have the same condition, or opposite ones.
//!
//! ```text
//! %a = scan.if %c { yield f } else { yield g }            %y = graph.exp %x
//! %y = graph.exp %x                                  =>   %a, %b = scan.if %c { yield f, h(f, %y) }
//! %b = scan.if %c { yield h(%a, %y) } else { yield %x }            else { yield g, %x }
//! ```
//!
//! The earlier branch moves down to the later one, and takes along the ops between them that must follow it: those
//! that use its results, and those whose effects or failures would change places with its effects. It is legal unless
//! the later branch must follow one of those.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Op, Result, Traits, Value};
use terrace_dialects::scan::{self, Channel, If, Switch};

use super::condition::Condition;
use super::{control_regions, is_branch};
use crate::{Options, Pass};

pub(crate) static MERGE_BRANCHES: Pass =
    Pass::on_functions("merge-branches", "Merges branches on the same condition", run);

/// How many times over the ops of a block may be searched. A guard, which keeps the pass linear.
const MOST_SWEEPS: usize = 64;

/// A branch with this many results takes in no other. A guard too.
const MOST_RESULTS: usize = 256;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let mut pending = Vec::from_iter(body.entry());
    while let Some(block) = pending.pop() {
        merge_in(body, block);
        pending.extend(control_regions(body, block));
    }
    Ok(())
}

/// Merges what it can among a block's own ops.
pub(super) fn merge_in(body: &mut Body, block: Block) {
    let ops = body.op_list(block);
    let mut search = Search { block, fuel: MOST_SWEEPS * ops.len(), hazards: FxHashMap::default() };
    let mut latest: FxHashMap<Selector, Op> = FxHashMap::default();
    for later in ops {
        let Some(selector) = Selector::of(body, later) else { continue };
        let earlier = latest.get(&selector).copied().filter(|&earlier| body.results(earlier).len() < MOST_RESULTS);
        match earlier.and_then(|earlier| Some((earlier, search.followers(body, earlier, later)?))) {
            Some((earlier, followers)) => {
                let hazard = search.hazard(body, earlier).max(search.hazard(body, later));
                search.hazards.insert(earlier, hazard);
                [earlier].iter().chain(&followers).for_each(|&op| body.move_before(op, later));
                absorb(body, earlier, later);
            }
            None => drop(latest.insert(selector, later)),
        }
    }
}

/// What decides which region of a branch runs.
#[derive(PartialEq, Eq, Hash)]
enum Selector {
    Flag(Value),
    Position { position: Value, cases: usize },
}

impl Selector {
    fn of(body: &Body, op: Op) -> Option<Self> {
        match body.cast::<Switch>(op) {
            Some(switch) => Some(Self::Position { position: switch.position(body), cases: body.blocks(op).len() }),
            None => Some(Self::Flag(condition(body, op)?.flag)),
        }
    }
}

fn condition(body: &Body, op: Op) -> Option<Condition> {
    Condition::of(body, body.cast::<If>(op)?.condition(body))
}

/// What ties an op to its place, apart from its operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hazard {
    None,
    MayFail,
    Effect,
}

impl Hazard {
    fn of(body: &Body, op: Op) -> Self {
        if is_branch(body, op) {
            let inside = body.blocks(op).iter().flat_map(|&block| body.ops(block));
            inside.map(|nested| Self::of(body, nested)).fold(Self::None, Self::max)
        } else if body.has(op, Traits::TERMINATOR) || body.is_speculatable(op) {
            Self::None
        } else if body.is_pure(op) {
            Self::MayFail
        } else {
            Self::Effect
        }
    }

    fn keeps_order_with(self, other: Self) -> bool {
        self.min(other) > Self::None && self.max(other) == Self::Effect
    }
}

struct Search {
    block: Block,
    fuel: usize,
    hazards: FxHashMap<Op, Hazard>,
}

impl Search {
    fn hazard(&mut self, body: &Body, op: Op) -> Hazard {
        *self.hazards.entry(op).or_insert_with(|| Hazard::of(body, op))
    }

    /// The ops between two branches that must stay after the earlier, if they may all come after the later.
    fn followers(&mut self, body: &Body, earlier: Op, later: Op) -> Option<Vec<Op>> {
        let block = self.block;
        let users = |op: Op| {
            let nested = body.results(op).iter().flat_map(|&result| body.users(result));
            nested.filter_map(move |user| body.ancestor_in(user, block))
        };
        let mut dependent: FxHashSet<Op> = users(earlier).filter(|&user| user != later).collect();
        let (own, mut of_followers) = (self.hazard(body, earlier), Hazard::None);
        let mut followers = Vec::new();
        // An earlier merge may have moved `earlier` down, but never past `later`.
        for op in body.following(earlier).take_while(|&op| op != later) {
            self.fuel = self.fuel.checked_sub(1)?;
            let hazard = self.hazard(body, op);
            if dependent.contains(&op) || hazard.keeps_order_with(own.max(of_followers)) {
                dependent.extend(users(op));
                of_followers = of_followers.max(hazard);
                followers.push(op);
            }
        }
        let must_follow = dependent.contains(&later) || self.hazard(body, later).keeps_order_with(of_followers);
        (!must_follow).then_some(followers)
    }
}

/// Appends each region of `later` to the region of `earlier` that runs at the same times, and erases `later`.
fn absorb(body: &mut Body, earlier: Op, later: Op) {
    let mut sources = body.blocks(later).to_vec();
    if condition(body, earlier) != condition(body, later) {
        sources.reverse();
    }
    let mut yields = Vec::new();
    for (target, source) in body.blocks(earlier).to_vec().into_iter().zip(sources) {
        forward_results(body, earlier, target, later, source);
        yields.push(body.inline_block(source, &[], body.terminator(target)));
    }
    let mut channels = scan::channels(body, earlier).expect("a branch has channels");
    for (position, result) in body.results(later).to_vec().into_iter().enumerate() {
        let channel = Channel::new(body, earlier, None, yields.iter().map(|yielded| yielded[position]).collect());
        body.replace_uses(result, channel.result);
        channels.push(channel);
    }
    scan::set_channels(body, earlier, &channels);
    body.erase(later);
}

/// Makes `source`, a region of `later`, use what `target` yields in place of the results of `earlier`.
fn forward_results(body: &mut Body, earlier: Op, target: Block, later: Op, source: Block) {
    for result in body.captures(later) {
        if body.definer(result) == Some(earlier) {
            let yielded = body.yielded(target)[body.position(result)];
            body.replace_uses_if(result, yielded, |body, user| body.ancestor_in(user, source).is_some());
        }
    }
}
