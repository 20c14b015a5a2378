//! Finds the nests from one product to another that need the *scores*, the first one's result, only a row at a time.
//!
//! The *keys* are the columns of the scores and the depth of the second product. Each *link* between the two is
//! elementwise, or reduces along the keys. What the links pass to each other through memory is traced to its source.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Body, Op, Traits, Value};
use terrace_dialects::buffer::{Alloc, Store};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::structured::Nest;

use crate::gpu::products::matrices::{COLUMNS, DEPTH, ROWS, axes};
use crate::gpu::products::tiled_product;
use crate::gpu::storage::users;
use crate::gpu::work_after;
use crate::schedule::axes::{Site, sites};
use crate::schedule::nest::regroupable;
use crate::schedule::product::{Product, Role};

/// The most ops with effects from one product to the other. A guard on compile time.
const MAX_DISTANCE: usize = 24;

/// Something that has a value for each score, or for each row of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Score,
    Reduction { link: usize, position: usize },
    Value { link: usize, value: Value },
}

pub(super) struct Link {
    pub(super) nest: Nest,
    /// For each of its dimensions, that of the first nest which it goes along.
    pub(super) dimensions: Vec<Option<usize>>,
}

impl Link {
    /// Its dimension that goes along one of the first nest.
    pub(super) fn along(&self, dimension: usize) -> Option<usize> {
        self.dimensions.iter().position(|&own| own == Some(dimension))
    }

    /// Whether an index moves along a dimension that the first nest does not have.
    fn is_unmatched_in(&self, body: &Body, i: &Affine) -> bool {
        let (indices, sizes) = (body.arguments(self.nest.region(body)), self.nest.sizes(body));
        (0..sizes.len()).any(|d| self.dimensions[d].is_none() && sizes[d] != 1 && i.coefficient(indices[d]) != 0)
    }

    /// Its index at an index of the first nest.
    pub(super) fn index(&self, first: &[Affine]) -> Vec<Affine> {
        self.dimensions.iter().map(|along| along.map_or(0.into(), |d| first[d].clone())).collect()
    }
}

/// What the links leave in a buffer.
pub(super) struct Written {
    root: Value,
    pub(super) base: Value,
    /// In terms of the first nest's index.
    pub(super) index: Vec<Affine>,
    pub(super) source: Source,
}

pub(super) struct Chain {
    /// The two products are the first and the last.
    pub(super) links: Vec<Link>,
    /// The first has the keys as its columns, and the second has the *weights* as its first factor.
    pub(super) products: [Product; 2],
    /// The first nest's dimension that goes along the keys.
    pub(super) key: usize,
    /// What each load gives that reads what a link has written.
    pub(super) sources: FxHashMap<Value, Source>,
    written: Vec<Written>,
    /// The buffers whose earlier contents it reads.
    inputs: FxHashSet<Value>,
}

/// A chain that has not yet reached its second product.
#[derive(Default)]
struct Tracer {
    links: Vec<Link>,
    sources: FxHashMap<Value, Source>,
    written: Vec<Written>,
    inputs: FxHashSet<Value>,
}

impl Chain {
    /// The chain that starts at a nest. Its nests may all move down to the last.
    pub(super) fn starting_at(body: &Body, first: Nest) -> Option<Self> {
        let scores = tiled_product(body, first)?;
        let mut tracer = Tracer::default();
        let dimensions = (0..scores.sizes.len()).map(|d| (scores.sizes[d] != 1).then_some(d)).collect();
        tracer.add(body, Link { nest: first, dimensions }, &sites(body, &[first.op()])?)?;
        for op in work_after(body, first).take(MAX_DISTANCE) {
            let sites = sites(body, &[op])?;
            if !sites.iter().any(|site| tracer.written_to(site.root).is_some()) {
                if sites.iter().any(|site| site.writes && tracer.may_read(body, site.root)) {
                    return None;
                }
                continue;
            }
            let link = tracer.align(body, body.cast(op)?, &sites)?;
            let is_last =
                link.nest.sizes(body).iter().zip(&link.dimensions).any(|(size, along)| *size != 1 && along.is_none());
            if is_last {
                return tracer.finish(body, scores, link, &sites);
            }
            tracer.add(body, link, &sites)?;
        }
        None
    }

    pub(super) fn last(&self) -> usize {
        self.links.len() - 1
    }

    /// The links that reduce along the keys.
    pub(super) fn reductions(&self, body: &Body) -> Vec<usize> {
        (1..self.last()).filter(|&link| !self.links[link].nest.inits(body).is_empty()).collect()
    }

    pub(super) fn varies_along_keys(&self, source: Source) -> bool {
        match source {
            Source::Score => true,
            Source::Reduction { .. } => false,
            Source::Value { link, .. } => self.links[link].along(self.key).is_some(),
        }
    }

    /// The values of rows that are read after `end`, which is the last nest or holds it. Fails if more is read.
    pub(super) fn kept(&self, body: &Body, end: Op) -> Option<Vec<&Written>> {
        let (block, later) = (body.parent(end)?, FxHashSet::from_iter(body.following(end)));
        let mut kept = Vec::new();
        for written in &self.written {
            if body.producer::<Alloc>(written.root).is_none() || body.scope(written.root) != Some(block) {
                return None;
            }
            let is_later = |user: Op| body.ancestor_in(user, block).is_some_and(|it| later.contains(&it));
            if users(body, written.root).into_iter().any(is_later) {
                if self.varies_along_keys(written.source) || self.inputs.contains(&written.root) {
                    return None;
                }
                kept.push(written);
            }
        }
        Some(kept)
    }

    /// Where a value of a link is computed.
    pub(super) fn origin(&self, link: usize, value: Value) -> Source {
        match self.sources.get(&value) {
            Some(&Source::Value { link, value }) => self.origin(link, value),
            Some(&source) => source,
            None => Source::Value { link, value },
        }
    }

    /// The function that an origin is of other origins.
    pub(super) fn application(&self, body: &Body, origin: Source) -> Option<(Function, Vec<Source>)> {
        let Source::Value { link, value } = origin else { return None };
        let (function, operands) = graph::application(body, value)?;
        Some((function, operands.iter().map(|&operand| self.origin(link, operand)).collect()))
    }
}

impl Tracer {
    fn written_to(&self, root: Value) -> Option<&Written> {
        self.written.iter().find(|written| written.root == root)
    }

    fn may_read(&self, body: &Body, root: Value) -> bool {
        self.inputs.contains(&root) || body.producer::<Alloc>(root).is_none()
    }

    /// Matches a nest's dimensions with the first nest's, by where it reads what has been written.
    fn align(&self, body: &Body, nest: Nest, sites: &[Site]) -> Option<Link> {
        let first = self.links[0].nest;
        let dimension = |nest: Nest, i: &Affine| {
            body.arguments(nest.region(body)).iter().position(|&own| i.as_value() == Some(own))
        };
        let mut link = Link { nest, dimensions: vec![None; nest.sizes(body).len()] };
        for site in sites.iter().filter(|site| !site.writes) {
            let Some(written) = self.written_to(site.root) else { continue };
            for (stored, loaded) in written.index.iter().zip(&site.index) {
                let Some(along) = dimension(first, stored) else { continue };
                let own = dimension(nest, loaded)?;
                if link.along(along).is_some_and(|known| known != own)
                    || nest.sizes(body)[own] != first.sizes(body)[along]
                {
                    return None;
                }
                link.dimensions[own] = Some(along);
            }
        }
        Some(link)
    }

    /// Follows the accesses of one more link.
    fn add(&mut self, body: &Body, link: Link, sites: &[Site]) -> Option<()> {
        let (number, region) = (self.links.len(), link.nest.region(body));
        if !body.ops(region).all(|op| body.is::<Store>(op) || body.has_only_effects(op, Traits::READS)) {
            return None;
        }
        let first = self.links.first().map_or(link.nest, |first| first.nest);
        let first_index: Vec<Affine> = body.arguments(first.region(body)).iter().map(|&i| i.into()).collect();
        let own_index = link.index(&first_index);
        let translate = |term: Value| {
            let position = body.arguments(region).iter().position(|&own| own == term);
            position.map_or(term.into(), |d| own_index[d].clone())
        };
        let mut reductions = (0..).map(|position| Source::Reduction { link: number, position });
        for site in sites {
            let index: Vec<_> = site.index.iter().map(|i| i.substitute(translate)).collect();
            let earlier = self.written_to(site.root);
            if earlier.is_none() && !site.writes {
                self.inputs.insert(site.root);
                continue;
            }
            let is_reduction = site.op == link.nest.op();
            let is_elsewhere = earlier.is_some_and(|earlier| (earlier.base, &earlier.index) != (site.base, &index));
            let unmatched = |i: &Affine| link.is_unmatched_in(body, i);
            if is_elsewhere
                || site.index.iter().any(unmatched)
                || !(is_reduction || body.parent(site.op) == Some(region))
            {
                return None;
            }
            let is_element = |value: Value| body.ty(value) == body.ty(site.root).element().into();
            if !site.writes {
                let loaded = Some(body.result(site.op)).filter(|&it| is_element(it))?;
                self.sources.insert(loaded, earlier?.source);
                continue;
            }
            let source = match is_reduction {
                true if number == 0 => Source::Score,
                true => reductions.next()?,
                false => {
                    Source::Value { link: number, value: Some(body.operands(site.op)[0]).filter(|&it| is_element(it))? }
                }
            };
            // Each point must have an element of its own.
            let is_plain = index.iter().all(|i| i.as_constant().is_some() || first_index.contains(i));
            if !is_plain || !(is_reduction || own_index.iter().all(|i| *i == 0 || index.contains(i))) {
                return None;
            }
            self.written.retain(|written| written.root != site.root);
            self.written.push(Written { root: site.root, base: site.base, index, source });
        }
        self.links.push(link);
        Some(())
    }

    /// Ends the chain with a link that has dimensions of its own, which must be the columns of a product.
    fn finish(mut self, body: &Body, mut scores: Product, last: Link, sites: &[Site]) -> Option<Chain> {
        let mut weighing = tiled_product(body, last.nest)?;
        let (output, reads) = sites.split_last()?;
        self.add(body, last, reads)?;
        if self.may_read(body, output.root) || self.written_to(output.root).is_some() {
            return None;
        }
        let Self { links, sources, written, inputs } = self;
        let last = &links[links.len() - 1];
        let is_own = |d: &usize| last.dimensions[*d].is_none();
        if axes(&weighing)[ROWS].iter().any(is_own) {
            weighing.commute();
        }
        let &[depth] = &axes(&weighing)[DEPTH][..] else { return None };
        let key = last.dimensions[depth]?;
        if scores.roles[key] == Role::Rows {
            scores.commute();
        }

        let [rows, keys, _] = axes(&scores);
        let shares_values = |&row: &usize| last.along(row).is_some_and(|d| weighing.roles[d] == Role::Rows);
        let own: Vec<_> = (0..weighing.sizes.len()).filter(|d| weighing.sizes[*d] != 1 && is_own(d)).collect();
        let reduces_only_keys = |link: &Link| {
            let space = link.nest.space(body);
            let reduced: Vec<_> = space.reduced.iter().filter_map(|&d| link.dimensions[d]).collect();
            space.inits.is_empty() || (reduced == [key] && regroupable(body, &space, true).is_some())
        };
        let is_chain = keys == [key]
            && rows.iter().all(shares_values)
            && own == axes(&weighing)[COLUMNS]
            && links[1..].iter().all(reduces_only_keys);
        is_chain.then_some(Chain { links, products: [scores, weighing], key, sources, written, inputs })
    }
}
