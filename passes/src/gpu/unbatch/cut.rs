//! An axis through some ops on tensors, and the copy of those ops for one position along it.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Body, Builder, Dim, Mapping, Op, OpType, Scalar, Type, Value};
use terrace_dialects::graph::{self, Broadcast, Gather, Iota, Reshape, Slice};
use terrace_dialects::scan::{self, While};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use super::links::{Link, links};
use crate::schedule::is_vote_of_instances;
use crate::support::filled;

/// The dimensions that make up one axis.
#[derive(Clone, Default)]
pub(super) struct Cut {
    /// Those of the values that the ops define.
    pub(super) values: FxHashMap<Value, usize>,
    /// Those of the operands, by op and position. A value from outside may be cut otherwise at each use.
    pub(super) uses: FxHashMap<(Op, usize), usize>,
    links: FxHashMap<Op, Link>,
}

impl Cut {
    /// The axis through an op and all that it holds, given the dimensions of some of its inputs or results.
    pub(super) fn through(body: &Body, root: Op, seeds: Vec<(Value, usize)>) -> Option<Self> {
        let mut search = Search { body, root, cut: Self::default(), pending: seeds };
        while let Some((value, dimension)) = search.pending.pop() {
            search.visit(value, dimension)?;
        }
        // A size that is 0 may be dynamic in one tensor and static in the next, of which no slab can be taken.
        let taken = search.cut.uses.iter().map(|(&(op, position), &d)| (body.operands(op)[position], d));
        let mut dimensions = taken.chain(search.cut.values.iter().map(|(&value, &d)| (value, d)));
        dimensions.all(|(value, d)| body.ty(value).shape()[d] != 0).then_some(search.cut)
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.values.extend(other.values);
        self.uses.extend(other.uses);
        self.links.extend(other.links);
    }

    /// The axis through the producer of values that some `takers` use, if they all agree on it.
    pub(super) fn through_producer(&self, body: &Body, producer: Op, takers: impl Fn(Op) -> bool) -> Option<Self> {
        let mut demands = Vec::new();
        for &result in body.results(producer) {
            let uses = body.uses(result).iter().filter(|usage| takers(usage.op()));
            demands.extend(uses.map(|usage| (result, self.uses.get(&(usage.op(), usage.position())).copied())));
        }
        let seeds = demands.iter().filter_map(|&(result, dimension)| Some((result, dimension?)));
        let cut = Self::through(body, producer, seeds.collect())?;
        demands.iter().all(|(result, dimension)| cut.values.get(result) == dimension.as_ref()).then_some(cut)
    }
}

/// Follows an axis from value to value.
struct Search<'a> {
    body: &'a Body,
    root: Op,
    cut: Cut,
    pending: Vec<(Value, usize)>,
}

impl Search<'_> {
    fn is_own(&self, value: Value) -> bool {
        self.body.definer(value) == Some(self.root) || self.body.is_defined_in(value, self.root)
    }

    fn visit(&mut self, value: Value, dimension: usize) -> Option<()> {
        let body = self.body;
        if self.is_own(value) {
            if let Some(known) = self.cut.values.insert(value, dimension) {
                return (known == dimension).then_some(());
            }
            match body.definer(value) {
                Some(op) if body.constant_value(value).is_some() => body.splat_value(body.result(op)).map(drop)?,
                Some(op) if !scan::has_channels(body, op) => self.link(op, |link| link.results == Some(dimension))?,
                Some(op) => self.channel(op, body.position(value), dimension)?,
                None => {
                    let owner = body.owner(body.scope(value)?)?;
                    let channels = scan::channels(body, owner)?;
                    self.channel(owner, channels.iter().position(|it| it.arguments.contains(&value))?, dimension)?;
                }
            }
        }
        let root = self.root;
        for usage in body.uses(value).iter().filter(|usage| body.ancestors(usage.op()).any(|it| it == root)) {
            let (op, position) = (usage.op(), usage.position());
            if scan::has_channels(body, op) {
                self.channel(op, position, dimension)?;
            } else if body.is::<scan::Yield>(op) {
                self.channel(body.parent_op(op)?, position, dimension)?;
            } else {
                self.link(op, |link| link.operands.contains(&(position, dimension)))?;
            }
        }
        Some(())
    }

    fn link(&mut self, op: Op, fits: impl Fn(&Link) -> bool) -> Option<()> {
        if let Some(known) = self.cut.links.get(&op) {
            return fits(known).then_some(());
        }
        let link = links(self.body, op).into_iter().find(fits)?;
        link.operands.iter().for_each(|&(position, dimension)| self.take(op, position, dimension));
        self.pending.extend(self.body.results(op).iter().filter_map(|&result| Some((result, link.results?))));
        self.cut.links.insert(op, link);
        Some(())
    }

    fn channel(&mut self, op: Op, position: usize, dimension: usize) -> Option<()> {
        let body = self.body;
        let yielding = &body.blocks(op)[usize::from(body.is::<While>(op))..];
        if let Some(&known) = self.cut.uses.get(&(body.terminator(yielding[0]), position)) {
            return (known == dimension).then_some(());
        }
        let channel = scan::channels(body, op)?.swap_remove(position);
        if channel.initial.is_some() {
            self.take(op, position, dimension);
        }
        yielding.iter().for_each(|&block| self.take(body.terminator(block), position, dimension));
        self.pending.extend(channel.arguments.iter().chain([&channel.result]).map(|&value| (value, dimension)));
        Some(())
    }

    fn take(&mut self, op: Op, position: usize, dimension: usize) {
        self.cut.uses.insert((op, position), dimension);
        let operand = self.body.operands(op)[position];
        if self.is_own(operand) {
            self.pending.push((operand, dimension));
        }
    }
}

/// One position along an axis.
pub(super) struct Place<'a> {
    pub(super) cut: &'a Cut,
    pub(super) position: Affine,
}

/// Copies ops for one position along each of some axes. Those dimensions stay, with the size 1, so no op changes its
/// attributes.
pub(super) struct Copier<'a> {
    places: &'a [Place<'a>],
    /// What stands for the values of the ops that have been copied.
    pub(super) copies: Mapping,
    slabs: FxHashMap<(Value, Vec<Option<usize>>), Value>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(places: &'a [Place<'a>]) -> Self {
        Self { places, copies: Mapping::default(), slabs: FxHashMap::default() }
    }

    /// Where the slab of a value lies in the whole.
    pub(super) fn offsets(&self, body: &Body, value: Value) -> Vec<Affine> {
        let mut offsets = vec![Affine::default(); body.ty(value).rank()];
        self.places.iter().for_each(|place| offsets[place.cut.values[&value]] = place.position.clone());
        offsets
    }

    pub(super) fn copy(&mut self, b: &mut Builder, root: Op) {
        let copy = b.clone_op(root, &mut self.copies);
        let pairs: Vec<_> = b.with_nested(root).zip(b.with_nested(copy)).collect();
        for &(old, new) in &pairs {
            self.take_slabs(&mut b.moved_before(copy), old, new);
            self.narrow_types(b, old, new);
        }
        let mut replaced = FxHashSet::default();
        for &(old, new) in &pairs {
            if let Some(value) = self.replacement(&mut b.moved_before(new), old, new) {
                self.copies.insert(b.result(old), value);
                let result = b.result(new);
                b.replace_uses(result, value);
                replaced.insert(new);
            }
        }
        replaced.into_iter().for_each(|op| b.erase(op));
    }

    /// Gives a copy its slabs of the tensors that have not been copied.
    fn take_slabs(&mut self, b: &mut Builder, old: Op, new: Op) {
        for (position, operand) in b.operands(old).to_vec().into_iter().enumerate() {
            let dimensions = Vec::from_iter(self.places.iter().map(|it| it.cut.uses.get(&(old, position)).copied()));
            if self.copies.contains(operand) || dimensions.iter().all(Option::is_none) {
                continue;
            }
            let slab = self.slabs.entry((operand, dimensions)).or_insert_with_key(|(_, dimensions)| {
                let mut sizes = shape::sizes(b, operand);
                let mut offsets = vec![Affine::default(); sizes.len()];
                for (place, &d) in self.places.iter().zip(dimensions).filter_map(|(it, d)| Some((it, d.as_ref()?))) {
                    (offsets[d], sizes[d]) = (place.position.clone(), 1.into());
                }
                Slice::window(b, operand, &offsets, &sizes)
            });
            b.set_operand(new, position, *slab);
        }
    }

    fn narrow_types(&self, b: &mut Builder, old: Op, new: Op) {
        let defined = |op: Op| {
            let arguments = b.blocks(op).iter().flat_map(|&block| b.arguments(block));
            Vec::from_iter(b.results(op).iter().chain(arguments).copied())
        };
        for (whole, slab) in defined(old).into_iter().zip(defined(new)) {
            for &d in self.places.iter().filter_map(|place| place.cut.values.get(&whole)) {
                let ty = narrowed(b.ty(slab), d);
                b.set_type(slab, ty);
                let is_sized =
                    b.is::<Broadcast>(new) || b.is::<Reshape>(new) || b.is::<Iota>(new) || b.is::<Empty>(new);
                if is_sized || b.is::<Slice>(new) || b.is::<Gather>(new) {
                    let list = usize::from(b.is::<Slice>(new));
                    let mut sizes = b.index_list(new, list);
                    // A gather lists only the last dimensions.
                    if let Some(listed) = (d + sizes.len()).checked_sub(ty.rank()) {
                        sizes[listed] = 1.into();
                        b.set_index_list(new, list, &sizes);
                    }
                }
            }
        }
    }

    /// Mends a copy that depends on its position or on the size of the axis. Returns any value that is to replace it.
    fn replacement(&self, b: &mut Builder, old: Op, new: Op) -> Option<Value> {
        for place in self.places {
            let Some(link) = place.cut.links.get(&old) else { continue };
            if let Some(position) = link.counter {
                let counter = b.operands(new)[position];
                let sizes = shape::sizes(b, counter);
                let zeros = filled(b, Scalar::int(b.ty(counter).element(), 0), &sizes);
                b.set_operand(new, position, zeros);
            }
            if let Some(iota) = b.cast::<Iota>(new).filter(|iota| link.results == Some(iota.dimension(b))) {
                let position = index::value(b, &place.position);
                let number = graph::convert(b, position, b.ty(iota.result(b)).element());
                return Some(Broadcast::fill(b, number, &iota.sizes(b)));
            }
        }
        if is_vote_of_instances(b, new) && b.ty(b.operands(new)[0]).count() == Some(1) {
            assume_going_on(b, new);
        }
        let splat = b.results(old).first().and_then(|&result| Some((b.splat_value(result)?, b.ty(b.result(new)))));
        splat.map(|(number, ty)| b.splat(ty, number))
    }
}

fn narrowed(ty: Type, dimension: usize) -> Type {
    let mut shape = ty.shape().to_vec();
    shape[dimension] = Dim::from(1);
    ty.with_shape(shape)
}

/// An instance that is alone takes a step only if it goes on, so the step need not keep the state of one that does not.
fn assume_going_on(b: &mut Builder, vote: Op) {
    let (repeat, goes_on) = (While::wrap(b.parent_op(vote).expect("it is in a test")), b.operands(vote)[0]);
    if b.definer(goes_on).is_none() && b.scope(goes_on) == Some(repeat.test(b)) {
        let in_step = b.arguments(repeat.region(b))[b.position(goes_on)];
        let yes = b.splat(b.ty(in_step), true.into());
        b.replace_uses(in_step, yes);
    }
}
