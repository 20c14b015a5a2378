//! Chooses, for `vectorize`, the order of a nest's loops, the dimension that goes across the lanes, how many vectors
//! a step works on, and the blocks of a long sum.

use terrace_core::Body;
use terrace_dialects::graph::Function;
use terrace_dialects::scan::{For, While};
use terrace_dialects::structured::Nest;

use super::linear::Kernel;
use super::nest;
use super::tile::divisor_near;
use crate::cost;
use crate::cost::vectors::{Model, NARROWEST_REMAINDER};
use crate::rounding::{SHORT_CHAIN, Totals};

/// A sum of floats with at most this many terms keeps its order. An estimate: combining the lanes would take as long as
/// adding so few.
const SHORT_SUM: i64 = 4;

/// The most instructions in a point that is written out for eight vectors, for four and for two. Estimates: eight
/// vectors fill two adders with a latency of four, and a dearer point has that much independent work in fewer.
const TRIVIAL_POINT: i64 = 6;
const CHEAP_POINT: i64 = 16;
const MODERATE_POINT: i64 = 160;

/// The instructions in a point that is written out several times although it is dear, the most of them for each step of its
/// longest chain, and the registers that each copy needs. Estimates, from Threefry with and without `erf_inv`.
const LONG_POINT: std::ops::RangeInclusive<i64> = 100..=512;
const NARROW_CHAIN: f64 = 2.5;
const CHAIN_REGISTERS: usize = 8;
/// The fewest such points in a call that repay the copies. An estimate: they take some tens of microseconds.
const MANY_POINTS: i64 = 1 << 16;

/// The fewest vectors in a row that repay joining eight accumulators at its end. An estimate: eight steps of the loop.
const LONG_ROW: usize = 64;

/// The most instructions that a nest in a loop may become when it is written out. An estimate: it takes in the product of
/// two matrices of 8 by 8, and an elementary function of one.
const WRITTEN_OUT: i64 = 320;

/// The dimension that goes across the lanes.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub(super) dimension: usize,
    pub(super) count: usize,
    /// How many vectors one step of the main loop works on. Several hide each other's latency.
    pub(super) interleave: usize,
    /// Whether the points left over go into one vector more, rather than into narrower ones and scalars.
    pub(super) masks_rest: bool,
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
            match kernel.bounds[dimension].map(|size| (size / stride).max(1)) {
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
    /// Whether it has no loops. Its accesses are then at constant places, which lets its buffers stay in registers.
    pub(super) is_written_out: bool,
    /// The function of each reduction, if its terms are written out and may be combined as a tree.
    pub(super) trees: Option<Vec<Function>>,
    is_cheap: bool,
}

impl Strategy {
    pub(super) fn choose(model: &Model, reassociate: bool) -> Self {
        let Model { body, kernel, .. } = *model;
        let (mut reduced, mut parallel): (Vec<_>, Vec<_>) = kernel.looped().partition(|&d| kernel.is_reduced(d));
        let functions = nest::regroupable(body, &kernel.space, reassociate && model.terms() > SHORT_SUM);
        let best = cheapest_lanes(model, functions.is_some());

        let point_cost = cost::code_size(body, kernel.nest);
        let lanes = best.map(|(dimension, count)| {
            let loops = if kernel.is_reduced(dimension) { &mut reduced } else { &mut parallel };
            loops.retain(|&d| d != dimension);
            loops.push(dimension);
            let masks_rest = model.masks_rest(dimension);
            let size = kernel.extent(dimension) as usize;
            let vectors = if masks_rest { size.div_ceil(count) } else { size / count };
            Lanes { dimension, count, interleave: interleave(model, dimension, vectors, point_cost), masks_rest }
        });
        let sums = functions.clone().filter(|functions| Totals(functions).has_float_sum(body, &kernel.space.inits));
        let blocks = sums.and_then(|functions| Blocks::choose(kernel, &reduced, lanes, functions));
        let is_written_out = blocks.is_none() && is_small_step(model, lanes, point_cost);
        let trees = functions.clone().filter(|_| is_written_out);
        let regrouped = functions.filter(|_| lanes.is_some_and(|lanes| kernel.is_reduced(lanes.dimension)));
        Self { parallel, reduced, lanes, regrouped, blocks, is_written_out, trees, is_cheap: point_cost <= CHEAP_POINT }
    }

    /// How many of the points that do not fill a vector are better looped over than written out in narrower pieces.
    pub(super) fn looped_remainder(&self, rest: i64) -> i64 {
        if self.is_cheap { 0 } else { rest % NARROWEST_REMAINDER }
    }
}

/// The dimension and the number of lanes that cost least, if they beat a scalar loop. An inner dimension wins a tie.
pub(super) fn cheapest_lanes(model: &Model, may_regroup: bool) -> Option<(usize, usize)> {
    if model.obstacle().is_some() {
        return None;
    }
    let scalar_cost = model.scalar_cost();
    let dimensions = model.kernel.looped().filter(|&d| may_regroup || !model.kernel.is_reduced(d));
    let choices = dimensions.filter_map(|d| Some((d, model.lanes(d)?)));
    let priced = choices.map(|(d, lanes)| (model.vector_cost(d, lanes), (d, lanes)));
    let gains = priced.filter(|&(cost, _)| cost < scalar_cost);
    gains.reduce(|best, inner| if inner.0 <= best.0 { inner } else { best }).map(|(_, choice)| choice)
}

/// Whether a nest is a small part of each step of a loop, so that its latency counts for more than its code.
fn is_small_step(model: &Model, lanes: Option<Lanes>, point_cost: i64) -> bool {
    let Model { body, kernel, .. } = *model;
    let steps = |d: usize| {
        let across = lanes.filter(|lanes| lanes.dimension == d).map_or(1, |lanes| lanes.count as u64);
        Some(u64::try_from(kernel.space.sizes[d].as_constant()?).ok()?.div_ceil(across) as i64)
    };
    let each = lanes.map_or(point_cost, |lanes| model.step_cost(lanes.dimension, lanes.count) as i64);
    let total = kernel.looped().try_fold(each.max(1), |total, d| Some(total.saturating_mul(steps(d)?)));
    let is_step = |op| body.is::<For>(op) || body.is::<While>(op);
    lanes.is_some() && total.is_some_and(|total| total <= WRITTEN_OUT) && body.ancestors(kernel.nest.op()).any(is_step)
}

/// The cheaper a point is, the more vectors it takes to hide its latency. Each needs an accumulator for each reduction.
fn interleave(model: &Model, dimension: usize, vectors: usize, point_cost: i64) -> usize {
    let Model { body, kernel, target } = *model;
    let reductions = kernel.space.inits.len();
    let repays_joining = !kernel.is_reduced(dimension) || vectors >= LONG_ROW;
    let wanted = match point_cost {
        ..=TRIVIAL_POINT if reductions == 1 && repays_joining => 8,
        ..=CHEAP_POINT if reductions <= 2 => 4,
        _ if reductions <= 1 && is_long_chain(body, kernel.nest) => target.vector_registers as usize / CHAIN_REGISTERS,
        ..=MODERATE_POINT if vectors >= 4 || vectors == 2 => 2,
        _ => 1,
    };
    wanted.min(vectors).max(1)
}

/// Whether a point is too long for the processor to look ahead to the next, has little to do side by side, and runs often
/// enough to repay more code. Random numbers are made by such points.
pub(super) fn is_long_chain(body: &Body, nest: Nest) -> bool {
    let size = cost::code_size(body, nest);
    let points = cost::estimate(&nest.sizes(body)).saturating_mul(cost::repetitions(body, body.parent(nest.op())));
    LONG_POINT.contains(&size)
        && points >= MANY_POINTS
        && size as f64 <= NARROW_CHAIN * cost::longest_chain(body, nest.region(body)) as f64
}
