//! Lets a thread that walks its own row move whole sectors of memory, and ask for them early.
//!
//! ```text
//! scan.for %t = 0 to 256 {                   scan.for %g = 0 to 64 {
//!   ... buffer.load %x[%i, %t] ...     =>      %first = buffer.load %x[%i * 256 + %g * 4] as vector<2xf64>
//! }                                            %second = buffer.load %x[%i * 256 + %g * 4 + 2] as vector<2xf64>
//!                                              ... four steps ... }
//! ```
//!
//! A loop takes several steps at a time, whose loads come first and whose stores come last. Accesses of neighbouring
//! elements, in a loop or not, become one if they are aligned. It is legal among ops that have no other effects, for
//! storage that those only read or only write.

use std::collections::BTreeMap;

use terrace_core::{Affine, Block, Body, Builder, Element, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer::{Flatten, Load, Store};
use terrace_dialects::kernel::Launch;
use terrace_dialects::scan::For;
use terrace_dialects::{index, vector};

use super::points::VECTOR_BYTES;
use crate::cleanup::effects::{Storage, root};
use crate::memory::address;
use crate::support::Access;
use crate::{Options, Pass, cost, stages};

pub(crate) static WIDEN_ACCESSES: Pass =
    Pass::on_functions("widen-accesses", "Merges a thread's accesses of neighbouring elements, across steps too", run)
        .takes(&stages::SCHEDULED);

/// The most steps at a time. An estimate: a sector of `f32`.
const MAX_STEPS: i64 = 8;
/// The most instructions that those may make. An estimate of what the cache of instructions holds.
const MAX_INSTRUCTIONS: i64 = 2048;
/// The most bytes that they may load and store. An estimate: a fifth of a thread's registers.
const MAX_BYTES: i64 = 192;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for launch in body.find::<Launch>() {
        let mut positions = Vec::new();
        for op in body.nested(launch.op()) {
            if let Some(repeat) = body.cast::<For>(op)
                && let steps @ 2.. = steps_at_a_time(body, launch, repeat)
            {
                positions.push(unroll(&mut Builder::before(body, repeat), repeat, steps));
            }
        }
        let blocks: Vec<Block> = body.with_nested(launch.op()).flat_map(|op| body.blocks(op)).copied().collect();
        for block in blocks {
            let is_fence = |&op: &Op| Access::of(body, op).is_none() && !body.has_only_effects(op, Traits::empty());
            let runs: Vec<_> = body.op_list(block).split(is_fence).map(<[Op]>::to_vec).collect();
            runs.iter().for_each(|run| merge(body, launch, run, &positions));
        }
    }
    Ok(())
}

/// The access that an op makes to one element on the device.
fn device_access(body: &Body, launch: Launch, op: Op) -> Option<Access> {
    let is_outside = |access: &Access| !body.is_defined_in(root(body, access.buffer), launch.op());
    Access::of(body, op).filter(|access| body.ty(access.value(body)).is_scalar() && is_outside(access))
}

fn steps_at_a_time(body: &Body, launch: Launch, repeat: For) -> i64 {
    let (region, position) = (repeat.region(body), repeat.position(body));
    let is_innermost = !body
        .nested(repeat.op())
        .into_iter()
        .any(|op| body.has(op, Traits::REPEATS) || body.info(op).dialect() == "kernel");
    let moves = |access: &Access| {
        let views =
            std::iter::successors(body.definer(access.buffer), |&view| body.definer(*body.operands(view).first()?));
        access.index.iter().any(|i| index::expand(body, i).coefficient(position) != 0)
            || views.flat_map(|view| body.operands(view)).any(|&operand| operand == position)
    };
    let streams = body.ops(region).filter_map(|op| device_access(body, launch, op)).filter(moves);
    let bytes: i64 = streams.map(|access| body.ty(access.buffer).element().bytes() as i64).sum();
    if !is_innermost || repeat.step(body) != 1 || bytes == 0 {
        return 1;
    }
    let limits = [
        MAX_BYTES / bytes,
        MAX_INSTRUCTIONS / cost::code_size(body, repeat).max(1),
        repeat.trip_count(body).unwrap_or(MAX_STEPS),
    ];
    1 << limits.into_iter().fold(MAX_STEPS, i64::min).max(1).ilog2()
}

/// Puts a loop over whole groups of steps ahead of a loop, which is left with the rest. Returns the new one's position.
fn unroll(b: &mut Builder, repeat: For, steps: i64) -> Value {
    let (bounds, initial) = (repeat.bounds(b), repeat.initial(b));
    let count = index::max(b, &(bounds[1].clone() - &bounds[0]), &0.into());
    let groups = index::div(b, &count, steps);
    let mut position = None;
    let reached = For::with(b, [0.into(), groups.clone()], 1, &initial, |b, group, state| {
        position = Some(group);
        (0..steps).fold(state.to_vec(), |state, step| {
            let position = index::value(b, &(Affine::from(group) * steps + &bounds[0] + step));
            b.clone_block(repeat.region(b), &[&[position], &state[..]].concat())
        })
    });
    b.set_operands(repeat.op(), 0, &reached);
    b.set_index_list(repeat.op(), 0, &[groups * steps + &bounds[0], bounds[1].clone()]);
    position.expect("the loop has a body")
}

/// Accesses whose addresses differ by constants.
struct Family {
    root: Value,
    /// The part of the address that they share.
    start: Affine,
    writes: bool,
    /// In the order in which they run, each with its constant.
    members: Vec<(Op, i64)>,
}

/// What moves with one of the `positions` is a stream.
fn merge(body: &mut Body, launch: Launch, run: &[Op], positions: &[Value]) {
    let mut families: Vec<Family> = Vec::new();
    let mut touched = Vec::new();
    for &op in run {
        touched.extend(Access::of(body, op).map(|access| (op, Storage::of(body, access.buffer), access.writes)));
        let Some(access) = device_access(body, launch, op) else { continue };
        let (root, offset) = address(&mut Builder::before(body, op), access.buffer, &access.index);
        let offset = index::expand(body, &offset);
        let (start, member) = (offset.clone() - offset.constant(), (op, offset.constant()));
        match families.iter_mut().find(|it| (it.root, &it.start, it.writes) == (root, &start, access.writes)) {
            Some(family) => family.members.push(member),
            None => families.push(Family { root, start, writes: access.writes, members: vec![member] }),
        }
    }

    // The last go first, since their addresses may need what the earlier ones load.
    for family in families.into_iter().rev().filter(|family| family.members.len() > 1) {
        let storage = Storage::of(body, family.root);
        let conflicts = |&(op, other, writes): &(Op, Option<Storage>, bool)| {
            let may_overlap = Storage::may_overlap(other, storage);
            may_overlap && (writes || family.writes) && !family.members.iter().any(|member| member.0 == op)
        };
        if !touched.iter().any(conflicts) {
            let is_stream = family.start.terms().iter().any(|term| positions.contains(&term.0));
            family.rewrite(body, launch, is_stream);
        }
    }
}

impl Family {
    /// The loads of a stream all go first, so that they wait for memory together.
    fn rewrite(&self, body: &mut Body, launch: Launch, is_stream: bool) {
        let element = body.ty(self.root).element();
        let base = Flatten::build(&mut Builder::before(body, launch), self.root, &[0.into()]);
        // For each constant, the places of its accesses among the members.
        let mut places = BTreeMap::<i64, Vec<usize>>::new();
        self.members.iter().enumerate().for_each(|(place, member)| places.entry(member.1).or_default().push(place));
        while let Some((&first, _)) = places.first_key_value() {
            let lanes = self.lanes(element, first, &places);
            let parts: Vec<_> = (first..first + lanes).filter_map(|constant| places.remove(&constant)).collect();
            let (index, ty) = (
                [self.start.clone() + first],
                if lanes == 1 { element.into() } else { Type::vector(lanes as usize, element) },
            );
            let op = |place: Option<&usize>| self.members[*place.expect("each part has an access")].0;
            if self.writes {
                let stored: Vec<_> = parts.iter().map(|part| body.operands(op(part.last()))[0]).collect();
                let b = &mut Builder::before(body, op(parts.iter().flatten().max()));
                let value = if lanes == 1 { stored[0] } else { vector::FromElements::build(b, &stored, ty) };
                Store::build(b, value, base, &index);
                continue;
            }
            let b = &mut Builder::before(body, op(if is_stream { Some(&0) } else { parts.iter().flatten().min() }));
            let loaded = Load::build(b, base, &index, ty);
            for (lane, part) in parts.iter().enumerate() {
                let value = if lanes == 1 { loaded } else { vector::Extract::build(b, loaded, [lane]) };
                for result in Vec::from_iter(part.iter().map(|place| b.result(op(Some(place))))) {
                    b.replace_uses(result, value);
                }
            }
        }
        self.members.iter().for_each(|member| body.erase(member.0));
    }

    /// How many elements from `first` on make one aligned access.
    fn lanes(&self, element: Element, first: i64, places: &BTreeMap<i64, Vec<usize>>) -> i64 {
        let most =
            if matches!(element, Element::I1 | Element::Index) { 1 } else { (VECTOR_BYTES / element.bytes()).min(8) };
        let fits = |&lanes: &i64| {
            let is_aligned = first % lanes == 0 && self.start.terms().iter().all(|term| term.1 % lanes == 0);
            is_aligned && (first..first + lanes).all(|constant| places.contains_key(&constant))
        };
        std::iter::successors(Some(most as i64), |lanes| Some(lanes / 2)).find(fits).expect("one lane fits")
    }
}
