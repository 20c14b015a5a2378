//! Adds a *sparse* tensor, which is zero but for a small part, only in that part.
//!
//! The gradient of `x[i]` is such a sum. It then costs one element, in place, rather than all of `x` twice over.
//!
//! ```text
//! %d = graph.update %zeros[%i] with %y          %old = graph.slice %x[%i] sizes [1]
//! %s = graph.add %x, %d                   =>    %s = graph.update %x[%i] with %old + %y
//! ```
//!
//! The sum also moves into a branch that gives sparse tensors. If its terms may be regrouped, it takes sparse terms one
//! after another, and a loop that adds them up from zero starts from `%x` instead.
//!
//! Adding +0 turns -0 into +0. So the rewrites leave `%x + %zeros` in place of `%x`, which [goes](super::zeros) wherever
//! `%x` holds no -0. Outside loops they are made only if that is certain. They need the checks to be explicit.

use terrace_core::{Block, Body, Builder, Op, Result, Value};
use terrace_dialects::graph::{self, Add, Function, Pad, Scatter};
use terrace_dialects::scan::{self, Channel};
use terrace_dialects::{index, shape};

use super::place::{Place, previous_version, reads_as_written};
use super::{MOST_UPDATES, background, channel_of, is_in_loop, is_large, masks, zeros};
use crate::branches::is_branch;
use crate::cleanup::is_never_negative_zero;
use crate::cost::elements;
use crate::support::{pad_strides, repeated_like};
use crate::{Options, Pass, PassOption};

pub(crate) static ADD_INTO_WINDOWS: Pass =
    Pass::on_functions("add-into-windows", "Adds what is zero but for a small part only in that part", run)
        .with_options(&[PassOption::flag("reassociate", false, "Whether a sum of such floats may be regrouped")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    masks::rejoin_states(body, options.flag("reassociate"));
    let is_on_tensors = |&op: &Op| graph::function(body, op).is_some() && body.ty(body.result(op)).is_tensor();
    // A sum goes before its terms, which it may take apart.
    let pending = body.walk().into_iter().filter(is_on_tensors).collect();
    let mut sums = Sums { reassociate: options.flag("reassociate"), pending, of_zeros: Vec::new() };
    while let Some(op) = sums.pending.pop() {
        if !body.is_erased(op) && !body.cast::<Add>(op).is_some_and(|add| sums.narrow(body, add)) {
            background::narrow(body, op, &mut sums.of_zeros);
        }
    }
    sums.of_zeros.retain(|add| !body.is_erased(add.op()));
    zeros::drop_additions(body, &sums.of_zeros);
    Ok(())
}

/// What makes a tensor sparse.
#[derive(Clone, Copy)]
enum Sparse {
    Zeros,
    Padded(Pad),
    /// A small update that overwrites zeros.
    Written(Op),
    /// A small scatter that adds to a sparse tensor.
    Scattered(Scatter),
    /// The sum of two sparse tensors.
    Sum(Add),
    /// Each region of a branch gives a sparse tensor.
    Chosen,
    /// A loop only adds to a state that starts sparse.
    Accumulated(Op),
}

struct Sums {
    reassociate: bool,
    pending: Vec<Op>,
    /// The additions whose right operand is zeros.
    of_zeros: Vec<Add>,
}

impl Sums {
    /// Returns whether it could.
    fn narrow(&mut self, body: &mut Body, add: Add) -> bool {
        let terms = [add.lhs(body), add.rhs(body)];
        if let Some(branch) = terms.iter().find_map(|&term| self.branch_to_enter(body, add, term)) {
            self.enter(body, add, branch);
            return true;
        }
        for [whole, term] in [terms, [terms[1], terms[0]]] {
            let is_worth_it = |sparse: &Sparse| match sparse {
                Sparse::Padded(pad) if !is_in_loop(body, add.op()) => {
                    let fill = body.splat_value(pad.fill(body));
                    fill == Function::Add.identity(body.ty(term).element()) || is_never_negative_zero(body, whole)
                }
                _ => is_in_loop(body, add.op()),
            };
            if let Some(sparse) = self.sparse(body, term, &mut { MOST_UPDATES }).filter(is_worth_it)
                && self.add_sparse(body, add, whole, term, sparse)
            {
                return true;
            }
        }
        false
    }

    fn may_regroup(&self, body: &Body, value: Value) -> bool {
        self.reassociate || !body.ty(value).element().is_float()
    }

    /// How a value is sparse, if it is, and nothing else needs it.
    fn sparse(&self, body: &Body, value: Value, fuel: &mut usize) -> Option<Sparse> {
        if zeros::is_zeros(body, value) {
            return Some(Sparse::Zeros);
        }
        *fuel = fuel.checked_sub(1)?;
        let op = body.definer(value).filter(|_| body.uses(value).len() == 1)?;
        if let Some(pad) = body.cast::<Pad>(op) {
            let (all, part) = (elements(body.ty(value)), elements(body.ty(pad.input(body))));
            return (zeros::is_zeros(body, pad.fill(body)) && (1..=all / 2).contains(&part))
                .then_some(Sparse::Padded(pad));
        }
        if !is_large(body, value) {
            return None;
        }
        let may_regroup = self.may_regroup(body, value);
        let mut is_sparse = |value: &Value| self.sparse(body, *value, fuel).is_some();
        if let Some(previous) = previous_version(body, value) {
            let starts_at_zero = zeros::is_zeros(body, previous);
            return match body.cast::<Scatter>(op) {
                Some(scatter) if scatter.adds(body) => {
                    let is_exact = starts_at_zero && body.ty(scatter.indices(body)[0]).count() == Some(1);
                    (is_exact || (may_regroup && is_sparse(&previous))).then_some(Sparse::Scattered(scatter))
                }
                Some(scatter) if !(scatter.overwrites(body) && reads_as_written(body, scatter)) => None,
                _ => starts_at_zero.then_some(Sparse::Written(op)),
            };
        }
        if let Some(add) = body.cast::<Add>(op) {
            return (may_regroup && body.operands(op).iter().all(is_sparse)).then_some(Sparse::Sum(add));
        }
        let channel = channel_of(body, value)?;
        match channel.initial {
            None => channel.yielded.iter().all(is_sparse).then_some(Sparse::Chosen),
            Some(initial) => {
                (may_regroup && is_sparse(&initial) && only_adds(body, &channel)).then_some(Sparse::Accumulated(op))
            }
        }
    }

    /// Makes a sum, and leaves it to be narrowed.
    fn add(&mut self, b: &mut Builder, whole: Value, term: Value) -> Value {
        let sum = Add::build(b, whole, term);
        self.pending.extend(b.definer(sum));
        sum
    }

    /// Replaces the sum of `whole` and `term`. Returns whether it could.
    fn add_sparse(&mut self, body: &mut Body, add: Add, whole: Value, term: Value, sparse: Sparse) -> bool {
        let b = &mut Builder::before(body, add);
        let sum = match sparse {
            Sparse::Zeros => {
                b.mutate(add.op(), Add::state(whole, term));
                self.of_zeros.push(add);
                return true;
            }
            Sparse::Padded(pad) => {
                let (part, offsets) = (pad.input(b), index::constants(&pad.low(b)));
                let sizes = shape::sizes(b, part);
                let place = Place::Window { offsets, sizes, strides: pad_strides(b, pad), clamped: false };
                let zeros = repeated_like(b, pad.fill(b), whole);
                self.add_at(b, &place, [whole, zeros], part)
            }
            Sparse::Written(op) => {
                let part = match b.cast::<Scatter>(op) {
                    Some(scatter) => scatter.updates(b)[0],
                    None => b.operands(op)[1],
                };
                let (place, zeros) = (Place::of(b, op), b.operands(op)[0]);
                self.add_at(b, &place, [whole, zeros], part)
            }
            Sparse::Sum(inner) => {
                // The earlier term is added first, so that a loop which gives the later can start from that sum.
                let mut terms = [inner.lhs(b), inner.rhs(b)];
                let [left, right] = terms.map(|term| b.definer(term));
                if right.is_some_and(|right| b.following(right).any(|later| Some(later) == left)) {
                    terms.reverse();
                }
                let first = Add::build(b, whole, terms[0]);
                let second = self.add(b, first, terms[1]);
                self.pending.extend(b.definer(first));
                second
            }
            Sparse::Scattered(scatter) => {
                let start = self.add(b, whole, scatter.targets(b)[0]);
                b.insert(scatter.op());
                b.set_operand(scatter.op(), 0, start);
                term
            }
            Sparse::Accumulated(repeat) if b.parent(repeat) == b.block() && make_available(b, whole, repeat) => {
                let (position, b) = (b.position(term), &mut b.moved_before(repeat));
                let start = self.add(b, whole, b.operands(repeat)[position]);
                b.set_operand(repeat, position, start);
                term
            }
            Sparse::Accumulated(_) | Sparse::Chosen => return false,
        };
        let source = b.definer(term);
        b.replace(add, [sum]);
        b.erase_dead(source.as_slice());
        true
    }

    /// The sum of `whole` and of zeros that have `part` written at a place.
    fn add_at(&mut self, b: &mut Builder, place: &Place, [whole, zeros]: [Value; 2], mut part: Value) -> Value {
        let old = place.read(b, whole);
        if b.ty(part).is_scalar() {
            part = repeated_like(b, part, old);
        }
        let new = Add::build(b, old, part);
        let rest = Add::build(b, whole, zeros);
        self.of_zeros.extend(b.producer::<Add>(rest));
        place.write(b, rest, new)
    }

    /// The branch that gives a term of a sum in a loop, if in each of its regions one of the two terms is sparse.
    fn branch_to_enter(&self, body: &mut Body, add: Add, term: Value) -> Option<Op> {
        let branch = body.definer(term).filter(|&op| is_branch(body, op) && body.uses(term).len() == 1)?;
        let terms = [add.lhs(body), add.rhs(body)];
        let has_sparse_term = |&region| {
            let seen = terms.map(|term| seen_in(body, branch, region, term));
            let is_own = |position: usize| seen[position] != terms[position];
            (0..2).any(|it| is_own(it) && self.sparse(body, seen[it], &mut { MOST_UPDATES }).is_some())
        };
        let is_beside = body.parent(branch) == body.parent(add.op());
        if !is_beside || !is_large(body, term) || !is_in_loop(body, add.op()) {
            return None;
        }
        let other = terms.into_iter().find(|&other| body.definer(other) != Some(branch));
        let is_worth_it = body.blocks(branch).iter().all(has_sparse_term);
        (is_worth_it && other.is_none_or(|other| make_available(body, other, branch))).then_some(branch)
    }

    /// Moves a sum into each region of a branch.
    fn enter(&mut self, body: &mut Body, add: Add, branch: Op) {
        let terms = [add.lhs(body), add.rhs(body)];
        let b = &mut Builder::before(body, add);
        let mut sums = Vec::new();
        for region in b.blocks(branch).to_vec() {
            let [lhs, rhs] = terms.map(|term| seen_in(b, branch, region, term));
            sums.push(self.add(&mut b.moved_into(region), lhs, rhs));
        }
        let mut channels = scan::channels(b, branch).expect("a branch has channels");
        let channel = Channel::new(b, branch, None, sums);
        b.replace(add, [channel.result]);
        channels.retain(|old| !terms.contains(&old.result) || b.is_used(old.result));
        channels.push(channel);
        scan::set_channels(b, branch, &channels);
    }
}

/// What stands for a value in one region of a branch.
fn seen_in(body: &Body, branch: Op, region: Block, value: Value) -> Value {
    if body.definer(value) == Some(branch) { body.yielded(region)[body.position(value)] } else { value }
}

/// Whether a loop does nothing with a state but add to it.
fn only_adds(body: &Body, state: &Channel) -> bool {
    let Some((&total, tested)) = state.arguments.split_last() else { return false };
    let step = body.scope(total).expect("an argument has a block");
    tested.iter().all(|&it| !body.is_used(it)) && is_only_added_to(body, total, step, body.position(state.result))
}

/// Whether a value only has terms added to it, on its way to being yielded by a block at a position.
fn is_only_added_to(body: &Body, mut total: Value, block: Block, position: usize) -> bool {
    loop {
        let &[usage] = body.uses(total) else { return false };
        let op = usage.op();
        let is_target = body.cast::<Scatter>(op).is_some_and(|scatter| usage.position() == 0 && scatter.adds(body));
        let state = scan::channels(body, op).and_then(|channels| channels.into_iter().nth(usage.position()));
        total = match state {
            _ if body.parent(op) != Some(block) => return false,
            _ if op == body.terminator(block) => return usage.position() == position,
            _ if body.is::<Add>(op) || is_target => body.result(op),
            Some(state) if only_adds(body, &state) => state.result,
            _ => return false,
        };
    }
}

/// Makes a value available to an op that comes before a use of it in one block. That op may have to move down, with
/// the ops that need it. Returns whether it could.
fn make_available(body: &mut Body, value: Value, op: Op) -> bool {
    let Some(definer) = body.definer(value).filter(|&definer| body.parent(definer) == body.parent(op)) else {
        return true;
    };
    let Some(distance) = body.following(op).position(|later| later == definer) else { return definer != op };
    let (mut moved, mut passes_effect) = (vec![op], false);
    for later in body.following(op).take(distance + 1) {
        if body.inputs(later).any(|input| body.definer(input).is_some_and(|source| moved.contains(&source))) {
            moved.push(later);
        } else {
            passes_effect |= !body.is_pure(later);
        }
    }
    let keeps_effects = moved[1..].iter().all(|&it| body.is_pure(it)) && (!passes_effect || body.is_pure(op));
    if moved.contains(&definer) || !keeps_effects {
        return false;
    }
    let anchor = body.next(definer).expect("a use follows the value");
    moved.into_iter().for_each(|it| body.move_before(it, anchor));
    true
}
