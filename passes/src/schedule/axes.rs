//! Finds the axes along which some ops are independent.
//!
//! An axis gives a dimension to some of the nests, and one to each buffer that those write. Every access to such a buffer
//! must be by such a nest, at its own index. Each position along the axis then has its own part of those buffers.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Op, Traits, Value};
use terrace_dialects::buffer::{Alloc, Dim};
use terrace_dialects::structured::Nest;

use crate::bufferize::resolve;
use crate::cleanup::effects::root;
use crate::cost;
use crate::schedule::nest;
use crate::support::Access;

/// An access, seen through the views that are simple.
pub(crate) struct Site {
    /// The load or store, or else the nest that writes a reduction.
    pub(crate) op: Op,
    pub(crate) nest: Option<Nest>,
    /// The buffer that the op names.
    pub(crate) view: Value,
    pub(crate) base: Value,
    pub(crate) root: Value,
    pub(crate) index: Vec<Affine>,
    pub(crate) writes: bool,
}

impl Site {
    /// Whether its place follows from its nest's own indices alone.
    pub(crate) fn is_fixed(&self, body: &Body) -> bool {
        let region = self.nest.map(|nest| nest.region(body));
        let mut views = std::iter::successors(Some(self.base), |&view| {
            (view != self.root).then(|| body.operands(body.definer(view)?).first().copied())?
        });
        views.all(|view| view == self.root || body.definer(view).is_some_and(|op| body.operands(op).len() == 1))
            && self
                .index
                .iter()
                .flat_map(|i| i.terms())
                .all(|&(term, _)| body.definer(term).is_none() && body.scope(term) == region)
    }
}

/// All the accesses of some ops, if they use buffers in no other way.
pub(crate) fn sites(body: &Body, ops: &[Op]) -> Option<Vec<Site>> {
    let mut sites = Vec::new();
    let mut add = |nest: Option<Nest>, Access { op, buffer, index, writes }: Access| {
        let (base, index) = resolve(body, buffer, index);
        sites.push(Site { op, nest, view: buffer, base, root: root(body, base), index, writes });
    };
    for op in ops.iter().flat_map(|&op| body.with_nested(op)) {
        let is_in_nest = is_in_nest(body, op);
        if let Some(nest) = body.cast::<Nest>(op) {
            (!is_in_nest).then(|| nest::accesses(body, nest).into_iter().for_each(|access| add(Some(nest), access)))?;
        } else if let Some(access) = Access::of(body, op) {
            if !is_in_nest {
                add(None, access);
            }
        } else if body.operands(op).iter().any(|&operand| body.ty(operand).is_memref()) {
            (body.has(op, Traits::VIEW) || body.is::<Dim>(op)).then_some(())?;
        }
    }
    Some(sites)
}

pub(crate) fn is_in_nest(body: &Body, op: Op) -> bool {
    body.ancestors(op).skip(1).any(|around| body.is::<Nest>(around))
}

pub(crate) struct Axis {
    pub(crate) size: Affine,
    pub(crate) nests: FxHashMap<Nest, usize>,
    pub(crate) bases: FxHashMap<Value, usize>,
}

impl Axis {
    /// The axis that has a dimension of a nest, if there is one. Any other nest that can be part of it is.
    fn through(body: &Body, sites: &[Site], seed: Nest, dimension: usize) -> Option<Self> {
        Self::with_votes(body, sites, seed, dimension, &|_| false)
    }

    /// The same, where some nests are *votes*: they reduce along the axis, but may do so for any part of it by itself.
    pub(crate) fn with_votes(
        body: &Body,
        sites: &[Site],
        seed: Nest,
        dimension: usize,
        is_vote: &dyn Fn(Nest) -> bool,
    ) -> Option<Self> {
        let size = seed.sizes(body).swap_remove(dimension);
        let mut axis = Self { size, nests: FxHashMap::default(), bases: FxHashMap::default() };
        axis.spread(body, sites, seed, dimension, is_vote)?;
        for nest in sites.iter().filter_map(|site| site.nest) {
            let space = nest.space(body);
            let fitting = space.kept().into_iter().rfind(|&d| space.sizes[d] == axis.size);
            if let Some(dimension) = fitting.filter(|_| !axis.nests.contains_key(&nest)) {
                let before = (axis.nests.clone(), axis.bases.clone());
                if axis.spread(body, sites, nest, dimension, is_vote).is_none() {
                    (axis.nests, axis.bases) = before;
                }
            }
        }
        Some(axis)
    }

    /// Gives a nest a dimension, and follows what that implies.
    fn spread(
        &mut self,
        body: &Body,
        sites: &[Site],
        nest: Nest,
        dimension: usize,
        is_vote: &dyn Fn(Nest) -> bool,
    ) -> Option<()> {
        let mut pending = vec![(nest, dimension)];
        while let Some((nest, dimension)) = pending.pop() {
            if let Some(known) = self.nests.insert(nest, dimension) {
                (known == dimension).then_some(())?;
                continue;
            }
            if nest.sizes(body)[dimension] != self.size || (nest.reduced(body).contains(&dimension) && !is_vote(nest)) {
                return None;
            }
            let own = body.arguments(nest.region(body))[dimension];
            for written in sites.iter().filter(|site| site.nest == Some(nest) && site.writes && !is_vote(nest)) {
                let along = written.index.iter().position(|i| i.as_value() == Some(own))?;
                if let Some(known) = self.bases.insert(written.base, along) {
                    (known == along).then_some(())?;
                    continue;
                }
                for other in sites.iter().filter(|other| may_overlap(body, other.root, written.root)) {
                    let (nest, index) =
                        other.nest.zip((other.base == written.base).then(|| other.index[along].as_value())?)?;
                    pending.push((nest, body.arguments(nest.region(body)).iter().position(|&own| own == index)?));
                }
            }
        }
        Some(())
    }
}

/// Whether a root buffer that is written may be another.
fn may_overlap(body: &Body, other: Value, written: Value) -> bool {
    let is_distinct = |root: Value| body.producer::<Alloc>(root).is_some() || body.is_argument(root);
    other == written || !(is_distinct(other) || is_distinct(written))
}

/// The axes through the dimensions of one nest, in their order, that all have the same nests as the longest.
pub(crate) fn axes(body: &Body, sites: &[Site], seed: Nest) -> Vec<Axis> {
    let space = seed.space(body);
    let mut dimensions = space.kept();
    dimensions.retain(|&d| space.sizes[d] != 0 && space.sizes[d] != 1);
    dimensions.sort_by_key(|&d| std::cmp::Reverse(cost::estimate([&space.sizes[d]])));
    let mut axes: Vec<Axis> = Vec::new();
    for axis in dimensions.into_iter().filter_map(|dimension| Axis::through(body, sites, seed, dimension)) {
        let goes_with = |other: &Axis| {
            other.nests.len() == axis.nests.len()
                && axis.nests.iter().all(|(nest, dimension)| other.nests.get(nest).is_some_and(|its| its != dimension))
        };
        if axes.iter().all(goes_with) {
            axes.push(axis);
        }
    }
    axes.sort_by_key(|axis| axis.nests[&seed]);
    axes
}
