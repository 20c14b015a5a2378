//! Chooses, for `vectorize`, the order of a nest's loops, the dimension that goes across the lanes, how many vectors
//! a step works on, and the blocks of a long sum.

use terrace_core::{Body, Element, Op, Value};
use terrace_dialects::graph::{self, Function};

use super::linear::{Address, Kernel};
use super::nest;
use super::tile::divisor_near;
use crate::rounding::{SHORT_CHAIN, Totals};

/// A sum of floats with at most this many terms keeps its order.
const SHORT_SUM: i64 = 16;

/// The size that a dynamic dimension is taken to have.
const ASSUMED_SIZE: i64 = 256;

/// What a point costs, in instructions, while it waits for the one accumulator of a scalar reduction.
const ACCUMULATOR_WAIT: f64 = 4.0;

/// Points that cost more than this are not written out many times over.
const CHEAP_POINT: i64 = 16;

/// The dimension that goes across the lanes.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub(super) dimension: usize,
    pub(super) count: usize,
    /// How many vectors one step of the main loop works on. Several hide each other's latency.
    pub(super) interleave: usize,
}

/// How a long sum is cut, so that no accumulator takes many terms in a row.
pub(super) struct Blocks {
    /// The reduced dimension that is cut. A block has all of those inside it.
    pub(super) dimension: usize,
    /// The most positions along it in a block.
    pub(super) span: i64,
    /// The function of each reduction.
    pub(super) functions: Vec<Function>,
}

impl Blocks {
    /// Cuts the innermost of the `reduced` loops at which an accumulator might get too many terms, if there is one.
    fn choose(kernel: &Kernel, reduced: &[usize], lanes: Option<Lanes>, functions: Vec<Function>) -> Option<Self> {
        let mut chain: i64 = 1;
        for &dimension in reduced.iter().rev() {
            let across = lanes.filter(|lanes| lanes.dimension == dimension);
            let stride = across.map_or(1, |lanes| (lanes.count * lanes.interleave) as i64);
            let (size, most_steps) = (&kernel.space.sizes[dimension], SHORT_CHAIN / chain);
            match size.as_constant().map(|size| (size / stride).max(1)) {
                Some(steps) if steps <= most_steps => chain *= steps,
                _ => return Some(Self { dimension, span: divisor_near(size, most_steps * stride, stride), functions }),
            }
        }
        None
    }
}

pub(super) struct Strategy {
    /// The loops that are not reduced, from the outermost.
    pub(super) parallel: Vec<usize>,
    /// The reduced loops, which go inside those.
    pub(super) reduced: Vec<usize>,
    pub(super) lanes: Option<Lanes>,
    /// The function of each reduction, if the lanes go across a reduced dimension.
    pub(super) regrouped: Option<Vec<Function>>,
    pub(super) blocks: Option<Blocks>,
    is_cheap: bool,
}

impl Strategy {
    pub(super) fn choose(body: &Body, kernel: &Kernel, width: usize, reassociate: bool) -> Self {
        let (mut reduced, mut parallel): (Vec<_>, Vec<_>) = kernel.looped().partition(|&d| kernel.is_reduced(d));
        let terms = reduced.iter().fold(1, |terms: i64, &d| terms.saturating_mul(size(kernel, d)));
        let functions = nest::regroupable(body, &kernel.space, reassociate && terms > SHORT_SUM);
        let model = Model { body, kernel, terms };
        let candidates =
            kernel.looped().filter(|&d| model.is_vectorizable() && (!kernel.is_reduced(d) || functions.is_some()));
        let best = (candidates.filter_map(|d| Some((d, model.lane_count(d, width)?))))
            .map(|(d, count)| (model.cost(d, count), d, count))
            .filter(|&(cost, ..)| cost < model.scalar_cost())
            .reduce(|best, inner| if inner.0 <= best.0 { inner } else { best });

        let point_cost = nest::point_cost(body, kernel.nest);
        let lanes = best.map(|(_, dimension, count)| {
            let loops = if kernel.is_reduced(dimension) { &mut reduced } else { &mut parallel };
            loops.retain(|&d| d != dimension);
            loops.push(dimension);
            Lanes { dimension, count, interleave: interleave(kernel, dimension, count, point_cost) }
        });
        let sums = functions.clone().filter(|functions| Totals(functions).has_float_sum(body, &kernel.space.inits));
        let blocks = sums.and_then(|functions| Blocks::choose(kernel, &reduced, lanes, functions));
        let regrouped = functions.filter(|_| lanes.is_some_and(|lanes| kernel.is_reduced(lanes.dimension)));
        Self { parallel, reduced, lanes, regrouped, blocks, is_cheap: point_cost <= CHEAP_POINT }
    }

    /// How many of the points that do not fill a vector are better looped over than written out in narrower pieces.
    pub(super) fn looped_remainder(&self, rest: i64) -> i64 {
        if self.is_cheap { 0 } else { rest % 4 }
    }
}

fn size(kernel: &Kernel, dimension: usize) -> i64 {
    kernel.space.sizes[dimension].as_constant().unwrap_or(ASSUMED_SIZE)
}

fn interleave(kernel: &Kernel, dimension: usize, lanes: usize, point_cost: i64) -> usize {
    let (vectors, reductions) = (size(kernel, dimension) as usize / lanes, kernel.space.inits.len());
    let wanted = match point_cost {
        ..=6 if reductions == 1 && (!kernel.is_reduced(dimension) || vectors >= 64) => 8,
        ..=CHEAP_POINT if reductions <= 2 => 4,
        ..=160 if vectors >= 4 => 2,
        _ => 1,
    };
    wanted.min(vectors).max(1)
}

/// Estimates the instructions for each point.
struct Model<'a> {
    body: &'a Body,
    kernel: &'a Kernel,
    /// The number of terms in each reduction.
    terms: i64,
}

impl Model<'_> {
    fn combiner_ops(&self) -> impl Iterator<Item = Op> {
        let ops = self.kernel.space.combiner.into_iter().flat_map(|combiner| self.body.ops(combiner));
        ops.filter(|&op| self.body.next(op).is_some())
    }

    fn values(&self, op: Op) -> impl Iterator<Item = Value> {
        self.body.operands(op).iter().chain(self.body.results(op)).copied()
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

    fn is_vectorizable(&self) -> bool {
        let is_elementwise = |op: Op| graph::function(self.body, op).is_some();
        let is_invariant = |op: Op| self.body.is_pure(op) && !self.kernel.looped().any(|d| self.op_varies(op, d));
        let is_known = |op: Op| is_elementwise(op) || self.kernel.addresses.contains_key(&op) || is_invariant(op);
        let is_simple = |&op: &Op| {
            is_known(op)
                && self.body.blocks(op).is_empty()
                && !self.values(op).any(|value| self.body.ty(value).is_vector())
        };
        self.kernel.ops.iter().all(is_simple)
            && self.combiner_ops().all(|op| is_elementwise(op) && !self.is_on_indices(op))
            && !self.kernel.space.inits.iter().any(|&init| self.body.ty(init) == Element::Index.into())
    }

    /// As many lanes as the widest element allows and the dimension fills. Indices are never put in vectors.
    fn lane_count(&self, dimension: usize, width: usize) -> Option<usize> {
        let ops =
            self.kernel.ops.iter().copied().filter(|&op| self.op_varies(op, dimension)).chain(self.combiner_ops());
        let types = ops
            .flat_map(|op| self.values(op))
            .chain(self.kernel.space.inits.iter().copied())
            .map(|value| self.body.ty(value));
        let elements =
            types.filter(|ty| ty.is_scalar()).map(|ty| ty.element()).filter(|&element| element != Element::Index);
        let widest = elements.map(|element| graph::accumulator_for(element).bytes()).max()?;
        let count = (width / widest).min(size(self.kernel, dimension) as usize);
        (count >= 2).then(|| 1 << count.ilog2())
    }

    fn op_varies(&self, op: Op, dimension: usize) -> bool {
        self.kernel.inputs(self.body, op).into_iter().any(|input| self.kernel.varies(input, dimension))
    }

    fn op_cost(&self, op: Op) -> f64 {
        graph::function(self.body, op).map_or(1, Function::cost) as f64
    }

    fn scalar_cost(&self) -> f64 {
        let wait = if self.terms > 1 { ACCUMULATOR_WAIT } else { 0.0 };
        self.kernel.ops.iter().copied().chain(self.combiner_ops()).map(|op| self.op_cost(op)).sum::<f64>() + wait + 1.0
    }

    fn cost(&self, dimension: usize, lanes: usize) -> f64 {
        let (kernel, across) = (self.kernel, lanes as f64);
        // Gathering or scattering lanes takes an access and a shuffle for each.
        let access = |address: &Address| {
            if matches!(kernel.stride(address, dimension), Some(0 | 1)) { 1.0 } else { 2.0 * across }
        };
        let op_cost = |op: Op| match kernel.addresses.get(&op) {
            Some(address) => access(address),
            None if kernel.counts_by(self.body, op, dimension).is_some() => 3.0,
            None if self.is_on_indices(op) && self.op_varies(op, dimension) => (self.op_cost(op) + 1.0) * across,
            None if lanes == 2 && self.is_on_long_integers(op) => self.op_cost(op) * 3.0,
            None => self.op_cost(op),
        };
        let step = kernel.ops.iter().copied().chain(self.combiner_ops()).map(op_cost).sum::<f64>() + 1.0;
        let finish = match kernel.is_reduced(dimension) {
            true => 3.0 * across * f64::from(lanes.ilog2() + 2).min(across),
            false => kernel.outputs.iter().map(access).sum(),
        };
        let vector = (step + finish / self.terms.max(1) as f64) / across;
        let size = size(kernel, dimension);
        let rest = size % lanes as i64;
        let (narrower, scalars) = (f64::from((rest / 4).count_ones()), (rest % 4) as f64);
        (vector * ((size - rest) as f64 + narrower * across) + self.scalar_cost() * scalars) / size as f64
    }
}
