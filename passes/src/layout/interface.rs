//! How an op takes part in `assign-layouts`.

use rustc_hash::FxHashMap;
use terrace_core::{Body, Builder, Op, Value};
use terrace_dialects::shape::{inverse, pick};

/// The most layouts that are considered for one tensor. A guard on compile time.
const MAX_PROPOSALS: usize = 5;

/// The dimensions of a tensor in the order in which they are stored, the outermost first. That of a scalar is empty.
pub type Layout = Vec<usize>;

/// One way for an op to run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The layout of each operand.
    pub operands: Vec<Layout>,
    /// The layout of each result.
    pub results: Vec<Layout>,
    /// How much dearer it is than the op at its best, where copying an element costs 1.
    pub cost: f64,
}

impl Candidate {
    /// A candidate that costs nothing.
    pub fn new(operands: Vec<Layout>, results: Vec<Layout>) -> Self {
        Self { operands, results, cost: 0.0 }
    }

    pub(super) fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.operands.iter().chain(&self.results)
    }
}

/// An interface for an op that can work in other layouts than row-major.
#[derive(Clone, Copy)]
pub struct Layouts {
    pub(super) offer: fn(Op, &Body, &Proposals) -> Vec<Candidate>,
    pub(super) adapt: fn(Op, &mut Builder, &Candidate),
}

impl Layouts {
    /// `offer` gives the candidates, among which the op as it stands. `adapt` changes the op in place for one of them,
    /// once its operands are transposed to their layouts. The pass then gives the results their new types.
    pub fn new(offer: fn(Op, &Body, &Proposals) -> Vec<Candidate>, adapt: fn(Op, &mut Builder, &Candidate)) -> Self {
        Self { offer, adapt }
    }
}

/// The layouts that some op would like each tensor to have.
#[derive(Debug, Default)]
pub struct Proposals(FxHashMap<Value, Vec<Layout>>);

impl Proposals {
    /// The layouts worth offering for a value. The first is row-major.
    pub fn of(&self, body: &Body, value: Value) -> Vec<Layout> {
        std::iter::once(row_major(body, value)).chain(self.0.get(&value).into_iter().flatten().cloned()).collect()
    }

    /// Returns whether the layout is new.
    pub(super) fn add(&mut self, value: Value, layout: &Layout) -> bool {
        if layout.is_sorted() {
            return false;
        }
        let known = self.0.entry(value).or_default();
        let is_new = known.len() + 1 < MAX_PROPOSALS && !known.contains(layout);
        known.extend(is_new.then(|| layout.clone()));
        is_new
    }

    /// The candidates of an op that has `rank` axes, and can go through them in any order. `axes` gives the axis of each
    /// dimension of an operand or result.
    pub fn along_axes(&self, body: &Body, op: Op, rank: usize, axes: impl Fn(Value) -> Vec<usize>) -> Vec<Candidate> {
        let values = || body.operands(op).iter().chain(body.results(op)).copied();
        let mut orders = Vec::new();
        for value in values().filter(|&value| body.ty(value).rank() == rank) {
            for order in self.of(body, value).iter().map(|layout| pick(&axes(value), layout)) {
                orders.extend(Some(order).filter(|order| !orders.contains(order)));
            }
        }
        let candidate = |order: Vec<usize>| {
            let positions = inverse(&order);
            let layout = |&value: &Value| {
                let mut layout = row_major(body, value);
                if layout.len() > 1 {
                    let axes = axes(value);
                    layout.sort_by_key(|&d| positions[axes[d]]);
                }
                layout
            };
            Candidate::new(
                body.operands(op).iter().map(layout).collect(),
                body.results(op).iter().map(layout).collect(),
            )
        };
        orders.into_iter().map(candidate).collect()
    }
}

pub(super) fn row_major(body: &Body, value: Value) -> Layout {
    (0..body.ty(value).rank()).collect()
}
