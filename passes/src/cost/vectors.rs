//! What one point of a nest costs in a scalar loop, and with vectors across each of its dimensions.
//!
//! The prices are estimates, from counting the instructions that `vectorize` writes.

use terrace_core::pass::Target;
use terrace_core::{Body, Element, Op, Type, Value};
use terrace_dialects::graph::{self, Function};

use super::instructions;
use crate::scalar::is_expanded_in_vectors;
use crate::schedule::linear::{Address, Kernel};

/// Counting a step of a loop, and branching.
const LOOP_STEP: f64 = 1.0;
/// The latency of an addition, for which each term waits if a reduction has only one accumulator.
const ACCUMULATOR_WAIT: f64 = 4.0;
/// Moving a scalar into a lane, or out of one.
const LANE_MOVE: f64 = 1.0;
/// A load or store, of a scalar or of a whole vector.
const ACCESS: f64 = 1.0;
/// Making the lanes' numbers from a position: a broadcast, an addition and a conversion.
const COUNTING: f64 = 3.0;
/// The instructions that stand in for one which 128-bit vectors lack on 64-bit integers.
const EMULATION: f64 = 3.0;
/// A round of combining the lanes of a reduction. Each round waits for the one before.
const COMBINING_ROUND: f64 = 3.0;
/// The rounds that come on top of halving the lanes: joining the accumulators, and adding the initial value.
const EXTRA_ROUNDS: u32 = 2;
/// The points left over by whole vectors go into narrower ones, down to this many lanes.
pub(crate) const NARROWEST_REMAINDER: i64 = 4;

/// The costs of one nest.
pub(crate) struct Model<'a> {
    pub(crate) body: &'a Body,
    pub(crate) kernel: &'a Kernel,
    pub(crate) target: &'a Target,
}

/// What an op becomes when a dimension goes across the lanes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// The same op, on vectors.
    Whole,
    /// An access for each lane.
    Scattered,
    /// The conversion of a position, which a vector can count out.
    Counted,
    /// Index arithmetic for each lane.
    ByLane,
    /// Several instructions on 64-bit integers.
    Emulated,
}

impl Model<'_> {
    /// The number of terms in each reduction.
    pub(crate) fn terms(&self) -> i64 {
        self.kernel.space.reduced.iter().map(|&d| self.size(d)).fold(1, i64::saturating_mul)
    }

    /// The ops that one point runs.
    pub(crate) fn ops(&self) -> impl Iterator<Item = Op> {
        self.kernel.ops.iter().copied().chain(self.combiner_ops())
    }

    /// An op that keeps the nest out of vectors altogether.
    pub(crate) fn obstacle(&self) -> Option<Op> {
        let is_elementwise = |op: Op| graph::function(self.body, op).is_some();
        let is_invariant = |op: Op| self.body.is_pure(op) && !self.kernel.looped().any(|d| self.varies(op, d));
        let is_known = |op: Op| is_elementwise(op) || self.kernel.addresses.contains_key(&op) || is_invariant(op);
        let is_on_scalars = |op: Op| !self.values(op).any(|value| self.body.ty(value).is_vector());
        let is_simple = |op: Op| is_known(op) && self.body.blocks(op).is_empty() && is_on_scalars(op);
        let reduces_indices = self.kernel.space.inits.iter().any(|&init| self.body.ty(init) == Element::Index.into());

        let in_body = self.kernel.ops.iter().copied().find(|&op| !is_simple(op));
        let in_combiner = || self.combiner_ops().find(|&op| !is_elementwise(op) || self.is_on_indices(op));
        in_body.or_else(in_combiner).or(reduces_indices.then(|| self.kernel.nest.op()))
    }

    /// As many lanes as the widest element allows and the dimension fills. Indices are never put in vectors.
    pub(crate) fn lanes(&self, dimension: usize) -> Option<usize> {
        let varying = self.kernel.ops.iter().copied().filter(|&op| self.varies(op, dimension));
        let values = varying.chain(self.combiner_ops()).flat_map(|op| self.values(op));
        let types = values.chain(self.kernel.space.inits.iter().copied()).map(|value| self.body.ty(value));
        let elements = types.filter(|ty| ty.is_scalar() && ty.element() != Element::Index).map(|ty| ty.element());
        let widened = self.ops().any(|op| self.computes_in_f64(op)).then_some(Element::F64);
        let widest = elements.chain(widened).map(|element| graph::accumulator_for(element).bytes()).max()?;
        let size = self.size(dimension);
        let filled =
            if self.masks_rest(dimension) { (size.min(1 << 32) as u64).next_power_of_two() as i64 } else { size };
        let count = (self.target.vector_bytes / widest as i64).min(filled);
        (count >= 2).then(|| 1 << count.ilog2())
    }

    /// Whether the points that whole vectors leave over go into one vector more, whose other lanes stay idle. If their
    /// number is dynamic, that takes accesses that can leave those lanes out.
    pub(crate) fn masks_rest(&self, dimension: usize) -> bool {
        let is_whole = |(&op, address): (&Op, &Address)| {
            let goes_by_lane = self.accessed_type(op) == Type::index() && self.varies(op, dimension);
            !self.is_scattered(address, dimension) && !goes_by_lane
        };
        let has_whole_accesses = || {
            self.kernel.addresses.iter().all(is_whole)
                && !self.kernel.outputs.iter().any(|output| self.is_scattered(output, dimension))
        };
        self.target.has_masked_accesses
            && (self.kernel.space.sizes[dimension].as_constant().is_some() || has_whole_accesses())
    }

    fn accessed_type(&self, op: Op) -> Type {
        self.body.ty(*self.body.results(op).first().unwrap_or(&self.body.operands(op)[0]))
    }

    /// What a point costs in a scalar loop.
    pub(crate) fn scalar_cost(&self) -> f64 {
        let wait = if self.terms() > 1 { ACCUMULATOR_WAIT } else { 0.0 };
        self.ops().map(|op| instructions(self.body, op) as f64).sum::<f64>() + wait + LOOP_STEP
    }

    /// What a point costs on average, with a dimension across some lanes.
    pub(crate) fn vector_cost(&self, dimension: usize, lanes: usize) -> f64 {
        let width = lanes as f64;
        let step = self.step_cost(dimension, lanes) + LOOP_STEP;
        // What a reduction does once for all its terms: it combines the lanes, or stores a result from each.
        let finish = if self.kernel.is_reduced(dimension) {
            let rounds = f64::from(lanes.ilog2() + EXTRA_ROUNDS).min(width);
            COMBINING_ROUND * rounds * width
        } else {
            let store = |output| if self.is_scattered(output, dimension) { scattered_access(width) } else { ACCESS };
            self.kernel.outputs.iter().map(store).sum()
        };
        let per_lane = (step + finish / self.terms().max(1) as f64) / width;

        // A narrower vector takes as long as a whole one.
        let size = self.size(dimension);
        if self.masks_rest(dimension) {
            return per_lane * (size as f64 / width).ceil() * width / size as f64;
        }
        let rest = size % lanes as i64;
        let narrower_vectors = f64::from((rest / NARROWEST_REMAINDER).count_ones());
        let paid_lanes = (size - rest) as f64 + narrower_vectors * width;
        let scalars = (rest % NARROWEST_REMAINDER) as f64;
        (per_lane * paid_lanes + self.scalar_cost() * scalars) / size as f64
    }

    /// What the ops cost for one vector of points.
    pub(crate) fn step_cost(&self, dimension: usize, lanes: usize) -> f64 {
        self.ops().map(|op| self.op_cost(op, dimension, lanes)).sum()
    }

    pub(crate) fn form(&self, op: Op, dimension: usize, lanes: usize) -> Form {
        match self.kernel.addresses.get(&op) {
            Some(address) if self.is_scattered(address, dimension) => Form::Scattered,
            Some(_) => Form::Whole,
            None if self.kernel.counts_by(self.body, op, dimension).is_some() => Form::Counted,
            None if self.is_on_indices(op) && self.varies(op, dimension) => Form::ByLane,
            None if lanes == 2 && self.is_on_long_integers(op) => Form::Emulated,
            None => Form::Whole,
        }
    }

    fn op_cost(&self, op: Op, dimension: usize, lanes: usize) -> f64 {
        let once = instructions(self.body, op) as f64;
        let busy_lanes = self.size(dimension).min(lanes as i64) as f64;
        match self.form(op, dimension, lanes) {
            Form::Whole => once,
            Form::Scattered => scattered_access(busy_lanes),
            Form::Counted => COUNTING,
            Form::ByLane => (once + LANE_MOVE) * busy_lanes,
            Form::Emulated => once * EMULATION,
        }
    }

    fn size(&self, dimension: usize) -> i64 {
        self.kernel.extent(dimension)
    }

    fn combiner_ops(&self) -> impl Iterator<Item = Op> {
        let ops = self.kernel.space.combiner.into_iter().flat_map(|combiner| self.body.ops(combiner));
        ops.filter(|&op| self.body.next(op).is_some())
    }

    fn values(&self, op: Op) -> impl Iterator<Item = Value> {
        self.body.operands(op).iter().chain(self.body.results(op)).copied()
    }

    fn varies(&self, op: Op, dimension: usize) -> bool {
        self.kernel.inputs(self.body, op).into_iter().any(|input| self.kernel.varies(input, dimension))
    }

    fn computes_in_f64(&self, op: Op) -> bool {
        let element = || self.body.ty(self.body.result(op)).element();
        graph::function(self.body, op).is_some_and(|function| is_expanded_in_vectors(function, element(), self.target))
    }

    fn is_scattered(&self, address: &Address, dimension: usize) -> bool {
        !matches!(self.kernel.stride(address, dimension), Some(0 | 1))
    }

    fn is_on_indices(&self, op: Op) -> bool {
        self.values(op).any(|value| self.body.ty(value) == Element::Index.into())
    }

    /// Whether it is one of the ops on 64-bit integers that 128-bit vectors have no single instruction for.
    fn is_on_long_integers(&self, op: Op) -> bool {
        let is_long = |value: Value| matches!(self.body.ty(value).element(), Element::I64 | Element::U64);
        let function = graph::function(self.body, op);
        matches!(function, Some(Function::Min | Function::Max | Function::Mul | Function::Convert))
            && self.values(op).any(is_long)
    }
}

fn scattered_access(lanes: f64) -> f64 {
    (ACCESS + LANE_MOVE) * lanes
}
