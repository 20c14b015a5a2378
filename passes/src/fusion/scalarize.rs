//! Turns small tensors into scalars, which live in registers.
//!
//! ```text
//! %c = graph.add %a, %b : tensor<2xf64>      %c0 = graph.add %a0, %b0 : f64
//!                                        =>  %c1 = graph.add %a1, %b1 : f64
//!                                            %c = graph.from_elements %c0, %c1 : tensor<2xf64>
//! ```
//!
//! Loop states and branch results are split too. Moving between registers and memory is slow, so the small tensors
//! that one loop computes from each other form a cluster, which is scalarized whole or not at all. Tiny tensors are
//! scalarized regardless, unless a loop has very many. It is always legal, once the checks are explicit.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Op, Result, Traits, Type, Value};
use terrace_dialects::build::constants;
use terrace_dialects::graph::{self, Extract, FromElements, Insert, Scatter, Update};
use terrace_dialects::scan::{self, Channel};
use terrace_dialects::shape::{other_dimensions, pick};

use super::formula::{Formula, Role, index_at, indices, only_moves, position_in};
use super::scatter::{self, Rows};
use crate::{Options, Pass, PassOption, cost, gpu};

/// A tensor of at most this many elements is not worth a loop. An estimate: it fills one vector at most.
const TINY: i64 = 4;

/// The most scalar instructions that a loop should spend on tiny tensors. An estimate: beyond it most values are spilled,
/// and the code outgrows the processor's cache of decoded instructions.
const CROWDED: i64 = 2000;

/// What moving or combining the lanes of one vector takes, and how many times fewer instructions vectors must take to be
/// chosen. Estimates: such a move waits for a few shuffles, and scalars overlap better than the count shows.
const LANE_MOVES: i64 = 6;
const VECTOR_MARGIN: i64 = 2;

/// The most elements of a tensor, and the most instructions of an op, in a lone thread of a GPU. Estimates: it has
/// registers for two matrices of 7 by 7 `f64`s, and nothing better than scalars.
const THREAD_ELEMENTS: i64 = 49;
const THREAD_WORK: i64 = 2048;

/// How many ops that only move elements a read looks through. A guard on compile time.
const MAX_DEPTH: usize = 32;

// The defaults are estimates. They take in matrices of up to 5 by 5, and the 125 terms of a product of two.
pub(crate) static SCALARIZE: Pass =
    Pass::on_functions("scalarize", "Turns small tensors into scalars in registers", run).with_options(&[
        PassOption::int("max-elements", 25, 1..=1024, "The most elements that a scalarized tensor has"),
        PassOption::int("max-work", 128, 1..=65536, "The most simple instructions that one op becomes"),
        PassOption::flag("prefer-vectors", false, "Whether a cluster that is far quicker in vectors is left for those"),
    ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for scatter in body.find::<Scatter>() {
        // Its index and its update can then stay in registers.
        if body.ty(scatter.updates(body)[0]).count() == Some(1) {
            scatter::lower(scatter, &mut Builder::before(body, scatter), Rows::None)?;
        }
    }
    let plan = Plan::new(body, options);
    for (op, split) in &plan.channels {
        split_channels(body, *op, split);
    }
    let mut elements = Elements::default();
    for op in body.walk() {
        // The ops of a combiner go when its reduction is unrolled.
        if body.is_erased(op) {
            continue;
        }
        let b = &mut Builder::before(body, op);
        if plan.ops.contains(&op) {
            elements.unroll(b, op);
        } else if let Some(extract) = b.cast::<Extract>(op) {
            elements.forward(b, extract);
        } else if let Some(update) = b.cast::<Update>(op) {
            elements.insert_each(b, update);
        }
    }
    body.erase_dead(&body.walk());
    Ok(())
}

/// What to scalarize.
struct Plan {
    ops: FxHashSet<Op>,
    /// For each loop and branch, whether to split each of its channels.
    channels: Vec<(Op, Vec<bool>)>,
}

impl Plan {
    fn new(body: &Body, options: &Options) -> Self {
        let lone_threads = body.walk().into_iter().filter(|&op| gpu::threads_of_instance(body, op) == Some(1));
        let in_thread: FxHashSet<Op> = lone_threads.flat_map(|op| body.with_nested(op)).collect();
        let is_small = |value: Value| {
            let is_in_thread =
                body.scope(value).and_then(|block| body.owner(block)).is_some_and(|it| in_thread.contains(&it));
            let max_elements = if is_in_thread { THREAD_ELEMENTS } else { options.int("max-elements") };
            body.ty(value).is_tensor() && body.ty(value).count().is_some_and(|count| count <= max_elements)
        };
        // The terms of a larger tensor are better summed in vectors.
        let has_small_terms =
            |op: Op| body.operands(op).iter().all(|&term| body.ty(term).is_scalar() || is_small(term));
        let fits = |op: Op, formula: Formula, role: Role| {
            let max_work = if in_thread.contains(&op) { THREAD_WORK } else { options.int("max-work") };
            work(body, op, formula).is_some_and(|work| work <= max_work)
                && (role != Role::Reduces || has_small_terms(op))
        };
        let crowded = if options.flag("prefer-vectors") { in_crowded_loops(body) } else { FxHashSet::default() };
        let mut clusters = Clusters::default();
        let (mut candidates, mut flows) = (Vec::new(), Vec::new());
        for op in body.walk() {
            let scope = enclosing_loop(body, op);
            let largest_tiny = if crowded.contains(&op) { TINY - 1 } else { TINY };
            let is_member = |&value: &Value| is_small(value) && body.ty(value).count() > Some(largest_tiny);
            if let Some(channels) = scan::channels(body, op) {
                let scope = if body.has(op, Traits::REPEATS) { Some(op) } else { scope };
                let insides: Vec<_> =
                    channels.iter().map(|channel| *channel.arguments.last().unwrap_or(&channel.result)).collect();
                for (channel, inside) in channels.iter().zip(&insides).filter(|(_, inside)| is_member(inside)) {
                    let values = channel
                        .arguments
                        .iter()
                        .chain(&channel.yielded)
                        .filter(|&&value| value_loop(body, value) == scope);
                    clusters.join(values.chain([inside]).copied());
                }
                flows.push((op, insides));
                continue;
            }
            let operands =
                body.operands(op).iter().filter(|&value| is_member(value) && value_loop(body, *value) == scope);
            let members = operands.chain(body.results(op).iter().filter(|&value| is_member(value))).copied();
            let has_small_results = body.results(op).iter().all(|&result| is_small(result));
            match Formula::of(body, op) {
                Some((_, Role::Moves)) if has_small_results => drop(clusters.join(members)),
                Some((formula, role)) if has_small_results && fits(op, formula, role) => {
                    candidates.push((op, clusters.join(members)));
                }
                // These take or give a small tensor element by element anyway.
                _ if body.is::<Update>(op) && !has_small_results => {}
                _ if body.is::<Extract>(op) && body.operands(op).len() == 1 => {}
                _ if body.has(op, Traits::TERMINATOR)
                    || body.has(op, Traits::CONSTANT)
                    || body.is::<FromElements>(op) => {}
                _ => clusters.add(None, members),
            }
        }
        if options.flag("prefer-vectors") {
            clusters.leave_to_vectors(body, &candidates, options.target());
        }
        let ops = candidates.into_iter().filter(|&(_, member)| member.is_none_or(|member| clusters.is_free(member)));
        let ops = ops.map(|(op, _)| op).collect();
        let mut split = |insides: Vec<Value>| {
            insides.into_iter().map(|inside| is_small(inside) && clusters.is_free(inside)).collect()
        };
        Self { ops, channels: flows.into_iter().map(|(op, insides)| (op, split(insides))).collect() }
    }
}

/// The ops of the loops that compute on very many tensors of [`TINY`] elements, as a batch of four does. Those count as any
/// other small tensor there.
fn in_crowded_loops(body: &Body) -> FxHashSet<Op> {
    let scalar_work = |op: Op| {
        let is_one_row = |ty: Type| ty.count() == Some(TINY) && ty.shape().iter().any(|&size| size == TINY);
        let is_counted = body.has(op, Traits::ELEMENTWISE) && is_one_row(body.ty(body.result(op)));
        if is_counted { TINY * cost::instructions(body, op) } else { 0 }
    };
    let outermost = |&op: &Op| body.has(op, Traits::REPEATS) && enclosing_loop(body, op).is_none();
    let loops = body.walk().into_iter().filter(outermost).map(|repeat| Vec::from_iter(body.with_nested(repeat)));
    loops.filter(|ops| ops.iter().map(|&op| scalar_work(op)).sum::<i64>() > CROWDED).flatten().collect()
}

fn enclosing_loop(body: &Body, op: Op) -> Option<Op> {
    body.ancestors(op).skip(1).find(|&ancestor| body.has(ancestor, Traits::REPEATS))
}

fn value_loop(body: &Body, value: Value) -> Option<Op> {
    body.ancestors(body.owner(body.scope(value)?)?).find(|&ancestor| body.has(ancestor, Traits::REPEATS))
}

/// About how many instructions an op would become. One point is never too many.
fn work(body: &Body, op: Op, formula: Formula) -> Option<i64> {
    let own = graph::function(body, op).map_or(0, cost::price);
    let per_point = (own + cost::code_size(body, op)).max(1);
    (formula.points)(op, body).map(|points| if points <= 1 { points } else { points.saturating_mul(per_point) })
}

/// About how many instructions an op takes on scalars, and on vectors.
fn instructions(body: &Body, op: Op, formula: Formula, role: Role, target: &Target) -> (i64, i64) {
    let (ty, work) = (body.ty(body.results(op)[0]), work(body, op, formula).unwrap_or_default());
    let (count, row) =
        (ty.count().unwrap_or(1).max(1), ty.shape().last().and_then(|size| size.get()).unwrap_or(1).max(1));
    let lanes = (target.vector_bytes / ty.element().bytes() as i64).max(1);
    let vectors_in = |points: i64| (points + lanes - 1) / lanes;
    match role {
        // On scalars it only renames.
        Role::Assembles => (0, LANE_MOVES * count / row * vectors_in(row)),
        Role::Reduces if row < TINY => (work, count * (vectors_in(work / count) + LANE_MOVES)),
        _ => (work, work / row * vectors_in(row)),
    }
}

/// A union-find of values. `None` stands for memory, and a cluster that holds it stays there.
#[derive(Default)]
struct Clusters(FxHashMap<Option<Value>, Option<Value>>);

impl Clusters {
    fn find(&mut self, mut member: Option<Value>) -> Option<Value> {
        while let Some(&parent) = self.0.get(&member) {
            if let Some(&grandparent) = self.0.get(&parent) {
                self.0.insert(member, grandparent);
            }
            member = parent;
        }
        member
    }

    /// Puts values in the cluster of `member`.
    fn add(&mut self, member: Option<Value>, values: impl Iterator<Item = Value>) {
        let root = self.find(member);
        for value in values {
            let other = self.find(Some(value));
            if other != root {
                self.0.insert(other, root);
            }
        }
    }

    /// Puts values in one cluster, and returns one of them.
    fn join(&mut self, mut values: impl Iterator<Item = Value>) -> Option<Value> {
        let first = values.next();
        self.add(first, values);
        first
    }

    /// Puts in memory each cluster whose ops would take far fewer instructions on vectors. `promote-buffers` then keeps
    /// those in registers.
    fn leave_to_vectors(&mut self, body: &Body, ops: &[(Op, Option<Value>)], target: &Target) {
        let mut savings = FxHashMap::<Option<Value>, i64>::default();
        for &(op, member) in ops.iter().filter(|(op, member)| member.is_some() && enclosing_loop(body, *op).is_some()) {
            let (formula, role) = Formula::of(body, op).expect("the op was planned");
            let (in_scalars, in_vectors) = instructions(body, op, formula, role, target);
            *savings.entry(self.find(member)).or_default() += in_scalars - VECTOR_MARGIN * in_vectors;
        }
        self.add(None, savings.into_iter().filter(|&(_, saving)| saving > 0).filter_map(|(cluster, _)| cluster));
    }

    fn is_free(&mut self, value: Value) -> bool {
        self.find(Some(value)) != self.find(None)
    }
}

/// Replaces each chosen channel of a loop or branch by one channel for each element.
fn split_channels(body: &mut Body, op: Op, split: &[bool]) {
    if !split.contains(&true) {
        return;
    }
    let extract = |body: &mut Body, at: Op, tensor: Value, index: &[Affine]| {
        Extract::build(&mut Builder::before(body, at), tensor, index)
    };
    let assemble = |b: &mut Builder, whole: Value, scalars: Vec<Value>| {
        let tensor = FromElements::build(b, &scalars, b.ty(whole));
        (whole, tensor)
    };
    let blocks = body.blocks(op).to_vec();
    let (mut channels, mut replacements) = (Vec::new(), Vec::new());
    for (whole, &split) in scan::channels(body, op).unwrap_or_default().into_iter().zip(split) {
        if !split {
            channels.push(whole);
            continue;
        }
        let yielding = &blocks[blocks.len() - whole.yielded.len()..];
        let first = channels.len();
        for index in indices(body.ty(whole.result)) {
            let initial = whole.initial.map(|initial| extract(body, op, initial, &index));
            let ends = yielding.iter().zip(&whole.yielded);
            let yielded = ends.map(|(&block, &tensor)| extract(body, body.terminator(block), tensor, &index)).collect();
            channels.push(Channel::new(body, op, initial, yielded));
        }
        for (region, &argument) in whole.arguments.iter().enumerate() {
            let start = body.first(blocks[region]).expect("a region has ops");
            let scalars = channels[first..].iter().map(|part| part.arguments[region]);
            replacements.push(assemble(&mut Builder::before(body, start), argument, scalars.collect()));
        }
        let results = channels[first..].iter().map(|part| part.result).collect();
        replacements.push(assemble(&mut Builder::after(body, op), whole.result, results));
    }
    scan::set_channels(body, op, &channels);
    for (whole, tensor) in replacements {
        body.replace_uses(whole, tensor);
    }
}

/// Finds the elements of tensors.
#[derive(Default)]
struct Elements {
    /// Those that were read through an op that moves elements, by row-major position.
    moved: FxHashMap<(Value, usize), Value>,
    depth: usize,
}

impl Elements {
    fn read(&mut self, b: &mut Builder, tensor: Value, index: &[Affine]) -> Value {
        self.look_through(b, tensor, index).unwrap_or_else(|| Extract::build(b, tensor, index))
    }

    /// An element, if it can be had without reading the tensor itself.
    fn look_through(&mut self, b: &mut Builder, tensor: Value, index: &[Affine]) -> Option<Value> {
        let op = b.definer(tensor).filter(|_| self.depth < MAX_DEPTH)?;
        let position =
            b.ty(tensor).static_shape().zip(constants(index)).and_then(|(shape, index)| position_in(&shape, &index));
        if b.is::<FromElements>(op) {
            return Some(b.operands(op)[position?]);
        }
        let (formula, _) = Formula::of(b, op).filter(|&(_, role)| role == Role::Moves)?;
        if let Some(&known) = position.and_then(|position| self.moved.get(&(tensor, position))) {
            return Some(known);
        }
        self.depth += 1;
        // Reading where the op stood keeps the read ahead of any update of the tensor that it reads.
        let b = &mut if position.is_some() { Builder::before(b, op) } else { b.located(b.location(op).clone()) };
        let element = (formula.at)(op, b, index, &mut |b, source, index| self.read(b, source, index))[0];
        self.depth -= 1;
        self.moved.extend(position.map(|position| ((tensor, position), element)));
        Some(element)
    }

    fn forward(&mut self, b: &mut Builder, extract: Extract) {
        let (input, index) = (extract.input(b), extract.index(b));
        if let Some(element) = self.look_through(b, input, &index) {
            b.replace(extract, [element]);
        }
    }

    /// Replaces an op by the scalar ops for each point of its domain.
    fn unroll(&mut self, b: &mut Builder, op: Op) {
        let (formula, _) = Formula::of(b, op).expect("the op was planned");
        let domain = (formula.domain)(op, b);
        let sizes = constants(&domain.sizes).expect("the domain is static");
        let outer = pick(&sizes, &other_dimensions(&domain.reduced, sizes.len()));
        let mut results = vec![Vec::new(); b.results(op).len()];
        for point in 0..outer.iter().product() {
            let values = domain.unrolled(b, &index_at(&outer, point), |b, index| {
                (formula.at)(op, b, index, &mut |b, tensor, index| self.read(b, tensor, index))
            });
            results.iter_mut().zip(values).for_each(|(elements, value)| elements.push(value));
        }
        let types = b.types(b.results(op));
        let tensors: Vec<_> =
            results.iter().zip(types).map(|(elements, ty)| FromElements::build(b, elements, ty)).collect();
        b.replace(op, tensors);
    }

    /// Puts a window whose elements are in registers straight into its target.
    fn insert_each(&mut self, b: &mut Builder, update: Update) {
        let (window, offsets, strides) = (update.window(b), update.offsets(b), update.strides(b));
        let mut sources = std::iter::successors(b.definer(window), |op| {
            b.definer(*b.operands(*op).first().filter(|_| only_moves(b, *op))?)
        });
        let count = b.ty(window).count().unwrap_or(i64::MAX);
        let in_registers = sources.any(|op| b.is::<FromElements>(op) && b.operands(op).len() as i64 >= count);
        if update.clamped(b) || !(in_registers || count == 1) {
            return;
        }
        let updated = indices(b.ty(window)).fold(update.target(b), |target, index| {
            let element = self.read(b, window, &index);
            let place: Vec<_> = index.into_iter().enumerate().map(|(d, i)| i * strides[d] + &offsets[d]).collect();
            Insert::build(b, target, element, &place)
        });
        b.replace(update, [updated]);
    }
}
