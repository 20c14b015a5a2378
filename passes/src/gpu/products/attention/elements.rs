//! Computes what the links of a chain would have stored, for a few neighbouring scores in a row.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Builder, Value};

use super::chain::{Chain, Source};
use crate::gpu::points::{Lanes, Neighbours, Point};
use crate::gpu::products::matrices::loads_of;
use crate::schedule::linear::Kernel;

pub(super) struct Elements<'a> {
    chain: &'a Chain,
    /// That of each link.
    kernels: &'a [Kernel],
    /// The first nest's index at the first of them.
    index: Vec<Affine>,
    count: usize,
    known: FxHashMap<Source, Vec<Value>>,
    points: FxHashMap<usize, Neighbours<'a>>,
}

impl<'a> Elements<'a> {
    pub(super) fn new(chain: &'a Chain, kernels: &'a [Kernel], index: Vec<Affine>, count: usize) -> Self {
        Self { chain, kernels, index, count, known: FxHashMap::default(), points: FxHashMap::default() }
    }

    /// Says what the scores are, or with one value what a reduction of their row is.
    pub(super) fn provide(&mut self, source: Source, values: &[Value]) {
        self.known.insert(source, values.iter().copied().cycle().take(self.count).collect());
    }

    /// The values of a source, which needs only scores and reductions that have been provided.
    pub(super) fn values(&mut self, b: &mut Builder, source: Source) -> Vec<Value> {
        if let (Source::Value { link, value }, false) = (source, self.known.contains_key(&source)) {
            for load in loads_of(b, &self.kernels[link], value) {
                let loaded = b.result(load);
                if let Some(&stored) = self.chain.sources.get(&loaded) {
                    let values = self.values(b, stored);
                    self.points(link).provide(loaded, &values);
                }
                self.points(link).load(b, load);
            }
            let values = self.points(link).values(b, value);
            self.provide(source, &values);
        }
        self.known[&source].clone()
    }

    fn points(&mut self, number: usize) -> &mut Neighbours<'a> {
        self.points.entry(number).or_insert_with(|| {
            let link = &self.chain.links[number];
            let along_keys = link.along(self.chain.key);
            let lanes = along_keys.map_or(Lanes::ONE, |dimension| Lanes { dimension, count: self.count as i64 });
            Point::new(&self.kernels[number], link.index(&self.index)).neighbours(lanes)
        })
    }
}
