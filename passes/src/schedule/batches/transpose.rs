//! Stores a batch of small things as a few long rows, so that the batch can go across the lanes of a vector.
//!
//! ```text
//! %p = buffer.alloc [200, 3]                        %p = buffer.alloc [3, 200]
//! nest (%i < 200) { %p[%i, 0] * %p[%i, 1] }   =>    nest (%i < 200) { %p[0, %i] * %p[1, %i] }
//! ```
//!
//! Buffers that one nest touches change together, if the cost model says that their nests then run much sooner. A temporary
//! simply gets the other shape. An argument or a result gets a transposed copy, which must be used often enough to repay
//! that. It is legal for a buffer that is only loaded and stored, through views that can be followed.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Alloc, Constant, Dim};
use terrace_dialects::func::Return;
use terrace_dialects::shape::{self, inverse, pick};
use terrace_dialects::structured::{Nest, Space};

use super::{copy, detach_outputs};
use crate::bufferize::resolve;
use crate::cleanup::effects::root;
use crate::cost::{self, vectors::Model};
use crate::schedule::linear::Kernel;
use crate::schedule::nest;
use crate::schedule::product::Product;
use crate::schedule::strategy::cheapest_lanes;
use crate::support::{Access, redirect, widened_bytes};
use crate::{Options, Pass, stages};

pub(crate) static TRANSPOSE_BATCHES: Pass =
    Pass::on_functions("transpose-batches", "Stores a batch of small things as a few long rows", run)
        .takes(&stages::BUFFERS);

/// The longest dimension that counts as short, and the most elements in one instance. Estimates: a longer row fills the
/// widest vector by itself, and more rows than these are more streams than a cache follows.
const SHORT: i64 = 16;
const MAX_INSTANCE: i64 = 64;

/// How often each element must be touched, on average. An estimate: a buffer that is touched less gains more from being
/// computed tile by tile.
const MIN_TOUCHES: i64 = 8;

/// What copying one element into or out of the other layout costs, and the share of the old cost that the new must be
/// under. Estimates: a load and a store for each element, and the cost model's own error.
const COPY: f64 = 3.0;
const WORTHWHILE: f64 = 0.8;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let candidates: FxHashMap<_, _> =
        roots(body).into_iter().filter_map(|root| Some((root, Candidate::of(body, root)?))).collect();
    if candidates.is_empty() || options.target().vector_bytes == 0 {
        return Ok(());
    }
    let mut chosen = FxHashMap::default();
    for (buffers, nests) in clusters(body, &candidates) {
        let orders: Orders = buffers.iter().map(|buffer| (*buffer, candidates[buffer].order.clone())).collect();
        let mut total = |orders: &Orders| -> Result<f64> {
            nests.iter().map(|&nest| nest_cost(body, nest, orders, options.target())).sum()
        };
        let (before, after) = (total(&Orders::default())?, total(&orders)?);
        let copied = buffers.iter().filter(|buffer| candidates[buffer].is_shared);
        let copies: f64 = copied.map(|&buffer| COPY * cost::elements(body.ty(buffer)) as f64).sum();
        if after + copies < WORTHWHILE * before {
            chosen.extend(orders);
        }
    }
    transpose(body, chosen);
    body.erase_dead(&body.walk());
    Ok(())
}

/// For each buffer, its dimensions in their new order.
type Orders = FxHashMap<Value, Vec<usize>>;

fn roots(body: &Body) -> Vec<Value> {
    let made = body.walk().into_iter().filter(|&op| body.is::<Alloc>(op) || body.is::<Constant>(op));
    let arguments = body.entry().into_iter().flat_map(|entry| body.arguments(entry)).copied();
    arguments.filter(|&argument| body.ty(argument).is_memref()).chain(made.map(|op| body.result(op))).collect()
}

/// The order that puts the last long dimension of a buffer after the short ones that follow it, if there are any.
fn batch_last(body: &Body, buffer: Value) -> Option<Vec<usize>> {
    let sizes: Vec<_> = body.ty(buffer).shape().iter().map(|size| size.get().unwrap_or(cost::ASSUMED_SIZE)).collect();
    let batch = sizes.iter().rposition(|&size| size > SHORT)?;
    let instance = sizes[batch + 1..].iter().fold(1, |count: i64, &size| count.saturating_mul(size));
    (2..=MAX_INSTANCE).contains(&instance).then(|| (0..sizes.len()).filter(|&d| d != batch).chain([batch]).collect())
}

struct Candidate {
    order: Vec<usize>,
    nests: Vec<Nest>,
    /// Whether the buffer must also exist as it is.
    is_shared: bool,
}

impl Candidate {
    fn of(body: &Body, buffer: Value) -> Option<Self> {
        let is_temporary = body.producer::<Alloc>(buffer).is_some();
        let mut candidate = Self { order: batch_last(body, buffer)?, nests: Vec::new(), is_shared: !is_temporary };
        let (mut views, mut touches) = (vec![buffer], 0_i64);
        while let Some(view) = views.pop() {
            if resolve(body, view, vec![0.into(); body.ty(view).rank()]).0 != buffer {
                return None;
            }
            for op in body.users(view) {
                let writes = Access::of(body, op).map(|access| access.writes).or(body.is::<Nest>(op).then_some(true));
                match writes {
                    Some(true) if !is_temporary => return None,
                    Some(_) => {
                        let nest = body.ancestors(op).find_map(|around| body.cast::<Nest>(around));
                        if nest.is_some_and(|nest| multiplies_bytes(body, nest)) {
                            return None;
                        }
                        let points = nest.map_or(1, |nest| cost::estimate(&nest.sizes(body)));
                        let repetitions = cost::repetitions(body, body.parent(nest.map_or(op, Nest::op)));
                        touches = touches.saturating_add(points.saturating_mul(repetitions));
                        candidate.nests.extend(nest);
                    }
                    None if body.has(op, Traits::VIEW) => views.push(body.result(op)),
                    None if body.is::<Dim>(op) => {}
                    None if body.is::<Return>(op) => candidate.is_shared = true,
                    None => return None,
                }
            }
        }
        (touches / MIN_TOUCHES >= cost::elements(body.ty(buffer))).then_some(candidate)
    }
}

/// Whether a nest is a product of bytes, which `narrow-products` has laid out as its kernels need them.
fn multiplies_bytes(body: &Body, nest: Nest) -> bool {
    Product::of(body, nest).is_some_and(|it| it.factors.iter().all(|&factor| widened_bytes(body, factor).is_some()))
}

/// The groups of candidates that are joined by nests, each with those nests.
fn clusters(body: &Body, candidates: &FxHashMap<Value, Candidate>) -> Vec<(Vec<Value>, Vec<Nest>)> {
    let mut starts: Vec<_> = candidates.keys().copied().collect();
    starts.sort_unstable();
    let (mut seen_buffers, mut seen_nests, mut clusters) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
    for start in starts {
        let (mut pending, mut buffers, mut nests) = (vec![start], Vec::new(), Vec::new());
        while let Some(buffer) = pending.pop() {
            let Some(candidate) = candidates.get(&buffer).filter(|_| seen_buffers.insert(buffer)) else { continue };
            buffers.push(buffer);
            for &nest in candidate.nests.iter().filter(|&&nest| seen_nests.insert(nest)) {
                nests.push(nest);
                pending.extend(nest::accesses(body, nest).iter().map(|access| root(body, access.buffer)));
            }
        }
        clusters.push((buffers, nests));
    }
    clusters
}

/// What a nest would cost in one call, if some buffers had their dimensions in another order.
fn nest_cost(body: &mut Body, nest: Nest, orders: &Orders, target: &Target) -> Result<f64> {
    let mut kernel = Kernel::new(body, nest)?;
    let mut outputs = kernel.outputs.iter_mut();
    for Access { op, buffer, index, .. } in nest::accesses(body, nest) {
        let address = if op == nest.op() { outputs.next() } else { kernel.addresses.get_mut(&op) };
        let (buffer, index) = resolve(body, buffer, index);
        if let Some((address, order)) = address.zip(orders.get(&buffer)) {
            let size = |d: usize| body.ty(buffer).shape()[d].get().unwrap_or(cost::ASSUMED_SIZE);
            address.offset = order.iter().fold(Affine::default(), |offset, &d| offset * size(d) + &index[d]);
        }
    }
    let kernel = kernel.merged(body);
    let model = Model { body, kernel: &kernel, target };
    let each = cheapest_lanes(&model, true)
        .map_or(model.scalar_cost(), |(dimension, lanes)| model.vector_cost(dimension, lanes));
    Ok(each * cost::estimate(&kernel.space.sizes) as f64 * cost::repetitions(body, body.parent(nest.op())) as f64)
}

fn transpose(body: &mut Body, mut orders: Orders) {
    if orders.is_empty() {
        return;
    }
    for nest in body.find::<Nest>() {
        let outputs = nest.outputs(body);
        let Some(changed) = outputs.iter().find(|&&output| orders.contains_key(&root(body, output))) else { continue };
        if !outputs.iter().all(|output| orders.get(output).is_some_and(|order| *order == orders[&root(body, *changed)]))
        {
            detach_outputs(body, nest);
            orders
                .extend(nest.outputs(body).into_iter().filter_map(|output| Some((output, batch_last(body, output)?))));
        }
    }
    let ops = body.walk();
    let mut buffers: Vec<_> = orders.keys().copied().collect();
    buffers.sort_unstable();
    let transposed: FxHashMap<_, _> =
        buffers.into_iter().map(|buffer| (buffer, counterpart(body, buffer, &orders[&buffer]))).collect();
    for op in ops {
        if let Some(Access { buffer, index, .. }) = Access::of(body, op) {
            let (buffer, index) = resolve(body, buffer, index);
            if let Some(order) = orders.get(&buffer) {
                redirect(body, op, transposed[&buffer], &pick(&index, order));
            }
        } else if let Some(nest) = body.cast::<Nest>(op)
            && let Some(order) = nest.outputs(body).first().and_then(|output| orders.get(output))
        {
            let outputs: Vec<_> = nest.outputs(body).iter().map(|output| transposed[output]).collect();
            reorder_results(body, nest, order, &outputs);
        }
    }
}

/// Makes the transposed buffer, and the copies between the two.
fn counterpart(body: &mut Body, buffer: Value, order: &[usize]) -> Value {
    let anchor = shape::after_definition(body, buffer);
    let b = &mut Builder::before(body, anchor);
    let sizes = pick(&shape::sizes(b, buffer), order);
    let transposed = Alloc::of(b, &sizes, b.ty(buffer).element());
    let (old, new) = (|point: &[Affine]| pick(point, &inverse(order)), <[Affine]>::to_vec);
    if b.producer::<Alloc>(buffer).is_none() {
        copy(b, &sizes, (buffer, &old), (transposed, &new));
    } else if let Some(end) = returning(b, buffer) {
        copy(&mut b.moved_before(end), &sizes, (transposed, &new), (buffer, &old));
    }
    transposed
}

/// The op that returns a buffer or a view of it, if one does.
fn returning(body: &Body, buffer: Value) -> Option<Op> {
    let end = body.terminator(body.entry()?);
    body.operands(end).iter().any(|&result| root(body, result) == buffer).then_some(end)
}

/// Gives a nest other outputs, whose dimensions are its kept ones in another order.
fn reorder_results(body: &mut Body, nest: Nest, order: &[usize], outputs: &[Value]) {
    let space = nest.space(body);
    let (kept, mut dimensions) = (space.kept(), Vec::from_iter(0..space.sizes.len()));
    kept.iter().zip(pick(&kept, order)).for_each(|(&place, dimension)| dimensions[place] = dimension);
    body.take_blocks(nest.op());
    body.set_arguments(space.region, &pick(body.arguments(space.region), &dimensions));
    body.mutate(nest.op(), Space { sizes: pick(&space.sizes, &dimensions), ..space }.nest(outputs));
}
