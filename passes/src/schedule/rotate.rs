//! Lets a loop's buffers take turns, where each step would end by copying one to the next.
//!
//! ```text
//! scan.for %t = 0 to 9 {                     %ring = buffer.alloc [2, 4096]
//!   %new = buffer.alloc [4096]               scan.for %t = 0 to 9 state(%turn = 0) {
//!   nest { %new[%i] = f(%old[%i + 1]) }  =>    nest { %ring[1 - %turn, %i] = f(%ring[%turn, %i + 1]) }
//!   nest { %old[%i] = %new[%i] }               scan.yield 1 - %turn
//! }                                          }
//! ```
//!
//! A chain of copies, as from the next state to the current and from that to the previous, gets a longer ring. A single
//! copy may also fill just a fixed window of its target, if the loop writes nothing else there. It is legal where a step
//! touches neither buffer after the copy, but for the next copy of the chain.

use terrace_core::{Affine, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Alloc, Dim, Load, Reshape, Store, Subview};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::scan::{self, Channel, For, While};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::{copy_by_nest, nest};
use crate::cleanup::effects::root;
use crate::support::Access;
use crate::{Options, Pass, PassOption, cost, stages};

// The default is an estimate: a smaller buffer is better kept in registers.
pub(crate) static ROTATE_BUFFERS: Pass =
    Pass::on_functions("rotate-buffers", "Lets a loop's buffers take turns, in place of copying one to the next", run)
        .takes(&stages::BUFFERS)
        .with_options(&[PassOption::int(
            "min-elements",
            257,
            1..=i64::MAX,
            "The fewest elements that are not worth copying",
        )]);

/// The fewest steps that repay copying the buffers into the ring and out again.
const MIN_STEPS: i64 = 4;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for repeat in body.walk() {
        let is_long = |body: &Body| match body.cast::<For>(repeat) {
            Some(counted) => counted.trip_count(body).is_none_or(|steps| steps >= MIN_STEPS),
            None => body.is::<While>(repeat),
        };
        while !body.is_erased(repeat)
            && is_long(body)
            && let Some(chain) = Chain::find(body, repeat, options.int("min-elements"))
        {
            chain.rotate(body, repeat);
        }
    }
    Ok(())
}

/// A nest that only copies all of one buffer to another.
#[derive(Clone, Copy)]
struct Copy {
    nest: Nest,
    source: Value,
    target: Value,
}

impl Copy {
    fn of(body: &Body, op: Op) -> Option<Self> {
        let nest = body.cast::<Nest>(op)?;
        let [load, store, _] = body.op_list(nest.region(body))[..] else { return None };
        let (load, store) = (body.cast::<Load>(load)?, body.cast::<Store>(store)?);
        let (source, target, sizes) = (load.buffer(body), store.buffer(body), nest.sizes(body));
        let is_own = |index: Vec<Affine>| {
            index.len() == sizes.len()
                && nest::aligned_depth(&index, body.arguments(nest.region(body)), &sizes) == sizes.len()
        };
        let is_whole = body.producer::<Alloc>(source)?.sizes(body) == sizes;
        let is_copy = store.value(body) == load.result(body) && is_own(load.index(body)) && is_own(store.index(body));
        (is_whole && is_copy && nest.inits(body).is_empty()).then_some(Self { nest, source, target })
    }
}

/// Copies, each of which overwrites what the one before it has read. The last is from a buffer of the step's own.
struct Chain(Vec<Copy>);

impl Chain {
    fn find(body: &Body, repeat: Op, min_elements: i64) -> Option<Self> {
        let step = *body.blocks(repeat).last()?;
        let copies: Vec<_> = body.ops(step).filter_map(|op| Copy::of(body, op)).collect();
        let is_last = |copy: &&Copy| {
            body.scope(copy.source) == Some(step) && cost::elements(body.ty(copy.source)) >= min_elements
        };
        copies.iter().filter(is_last).find_map(|&last| {
            let earlier = |copy: &Copy| {
                copies
                    .iter()
                    .take_while(|other| other.nest != copy.nest)
                    .find(|other| other.source == copy.target)
                    .copied()
            };
            let mut chain: Vec<_> = std::iter::successors(Some(last), earlier).collect();
            chain.reverse();
            Some(Self(chain)).filter(|chain| chain.is_legal(body, repeat))
        })
    }

    fn is_legal(&self, body: &Body, repeat: Op) -> bool {
        let step = body.parent(self.0[0].nest.op()).expect("a copy is in the step");
        let is_outside = |value: Value| !body.is_defined_in(value, repeat);
        let is_settled = |position: usize, buffer: Value| {
            let copy = self.0[position].nest.op();
            let later: Vec<_> = body.following(copy).filter(|&op| op != copy).collect();
            let overwriter = self.0.get(position + 1).map(|next| next.nest.op());
            uses(body, buffer, repeat).is_some_and(|ops| {
                ops.into_iter()
                    .filter_map(|op| body.ancestor_in(op, step))
                    .all(|op| !later.contains(&op) || Some(op) == overwriter)
            })
        };
        self.0.iter().enumerate().all(|(position, &Copy { nest, source, target })| {
            let (whole, sizes) = (root(body, target), nest.sizes(body));
            let fills = match body.producer::<Subview>(target) {
                Some(window) => self.0.len() == 1 && is_fixed_window(body, window, nest, repeat),
                None => body.producer::<Alloc>(target).is_some_and(|alloc| alloc.sizes(body) == sizes),
            };
            fills
                && is_outside(whole)
                && sizes.iter().flat_map(Affine::terms).all(|term| is_outside(term.0))
                && is_settled(position, whole)
                && is_settled(position, source)
        })
    }

    fn rotate(self, body: &mut Body, repeat: Op) {
        let last = self.0[self.0.len() - 1];
        let states: Vec<_> = self.0.iter().map(|copy| root(body, copy.target)).collect();
        let window = body.producer::<Subview>(last.target).map(|window| (window.offsets(body), last.nest.sizes(body)));
        self.0.iter().for_each(|copy| body.erase(copy.nest));

        let b = &mut Builder::before(body, repeat);
        let ring = Ring::new(b, states[0], states.len() as i64 + 1);
        let first_turn = b.index(0);
        // Outside its window, the next state is as the first.
        for (age, &state) in (0..).zip(states.iter().chain(window.iter().map(|_| &states[0]))) {
            let slot = ring.slot(b, first_turn, age);
            copy_by_nest(b, state, slot);
        }
        let mut channels = scan::channels(body, repeat).expect("it is a loop");
        let mut turn = Channel::new(body, repeat, Some(first_turn), vec![first_turn]);
        for (block, &turn) in body.blocks(repeat).to_vec().into_iter().zip(&turn.arguments) {
            let b = &mut Builder::before(body, body.first(block).expect("a region has ops"));
            for (age, &state) in (0..).zip(&states) {
                let slot = ring.slot(b, turn, age);
                b.replace_uses_if(state, slot, |body, user| body.ancestor_in(user, block).is_some());
            }
        }
        let (now, home) =
            (turn.arguments[turn.arguments.len() - 1], body.definer(last.source).expect("it is allocated"));
        let b = &mut Builder::before(body, home);
        let next = ring.slot(b, now, states.len() as i64);
        let next = window.map_or(next, |(offsets, sizes)| Subview::window(b, next, &offsets, &sizes));
        turn.yielded[0] = ring.position(b, now, 1);
        b.replace(home, [next]);

        let b = &mut Builder::after(body, repeat);
        for (age, &state) in (0..).zip(&states) {
            let slot = ring.slot(b, turn.result, age);
            copy_by_nest(b, slot, state);
        }
        channels.push(turn);
        scan::set_channels(body, repeat, &channels);
    }
}

/// The ops in a loop that access a buffer, unless the loop has another use for it or sees it through a view from outside.
fn uses(body: &Body, buffer: Value, repeat: Op) -> Option<Vec<Op>> {
    let (mut views, mut ops) = (vec![(buffer, true)], Vec::new());
    while let Some((view, is_replaced)) = views.pop() {
        for op in body.users(view) {
            let is_inside = body.is_within(op, repeat);
            if body.has(op, Traits::VIEW) {
                views.push((body.result(op), is_replaced && is_inside));
            } else if is_inside && is_replaced && (Access::of(body, op).is_some() || body.is::<Nest>(op)) {
                ops.push(op);
            } else if (is_inside && !body.is::<Dim>(op))
                || (body.has(op, Traits::TERMINATOR) && body.parent(op) != body.entry())
            {
                return None;
            }
        }
    }
    Some(ops)
}

/// Whether a copy fills the same dense window of an allocation in each step, and is all that writes to the allocation there.
/// Its source becomes a strided view, so that may have no views of its own.
fn is_fixed_window(body: &Body, window: Subview, copy: Nest, repeat: Op) -> bool {
    let (whole, source) = (window.source(body), nest::accesses(body, copy)[0].buffer);
    let only_reads = |op: Op| body.is_within(op, copy.op()) || body.is::<Load>(op);
    body.producer::<Alloc>(whole).is_some()
        && window.strides(body).iter().all(|&stride| stride == 1)
        && window.sizes(body) == copy.sizes(body)
        && window.offsets(body).iter().all(|offset| offset.as_constant().is_some())
        && !body.users(source).any(|user| body.has(user, Traits::VIEW))
        && uses(body, whole, repeat).is_some_and(|ops| ops.into_iter().all(only_reads))
}

/// Room for several buffers of one shape, each starting at a cache line.
struct Ring {
    storage: Value,
    slots: i64,
    sizes: Vec<Affine>,
    count: Affine,
}

impl Ring {
    /// The elements to a multiple of which a slot is padded. It is a cache line or more for elements of any type.
    const GRANULE: i64 = 64;

    fn new(b: &mut Builder, model: Value, slots: i64) -> Self {
        let sizes = shape::sizes(b, model);
        let count = index::product(b, &sizes);
        let padded = index::ceil_div(b, &count, Self::GRANULE) * Self::GRANULE;
        Self { storage: Alloc::of(b, &[slots.into(), padded], b.ty(model).element()), slots, sizes, count }
    }

    /// `(turn + age) % slots`, where both are less than that.
    fn position(&self, b: &mut Builder, turn: Value, age: i64) -> Value {
        if age == 0 {
            return turn;
        }
        let ahead = Affine::from(turn) + age;
        let fits = index::compare(b, Predicate::Lt, &ahead, &self.slots.into());
        let choices = [fits, index::value(b, &ahead), index::value(b, &(ahead.clone() - self.slots))];
        graph::apply(b, Function::Select, &choices)
    }

    fn slot(&self, b: &mut Builder, turn: Value, age: i64) -> Value {
        let position = self.position(b, turn, age);
        let row = Subview::window(b, self.storage, &[position.into(), 0.into()], &[1.into(), self.count.clone()]);
        Reshape::build(b, row, &self.sizes)
    }
}
