//! Writes the body of a nest for one point, or for a few neighbours whose accesses are made as one.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Builder, Element, Mapping, Op, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::{index, vector};

use crate::schedule::linear::{Address, Kernel};

/// The widest access. It is the alignment that the `kernel` dialect promises of storage on the device.
pub(super) const VECTOR_BYTES: usize = 16;
/// How many ops deep an index is searched for a factor that aligns it. A guard on compile time.
const ALIGNMENT_DEPTH: usize = 6;

/// The ops of one point are written when their results are first asked for.
pub(super) struct Point<'a> {
    kernel: &'a Kernel,
    index: Vec<Affine>,
    known: FxHashMap<Value, Value>,
}

impl<'a> Point<'a> {
    pub(super) fn new(kernel: &'a Kernel, index: Vec<Affine>) -> Self {
        Self { kernel, index, known: FxHashMap::default() }
    }

    /// Says what a value of the body is, so that it is not computed.
    pub(super) fn provide(&mut self, value: Value, provided: Value) {
        self.known.insert(value, provided);
    }

    pub(super) fn value(&mut self, b: &mut Builder, value: Value) -> Value {
        if b.scope(value) != Some(self.kernel.space.region) {
            return value;
        }
        if !self.known.contains_key(&value) {
            match b.definer(value) {
                Some(op) => self.write(b, op),
                None => {
                    let position = index::value(b, &self.index[b.position(value)]);
                    self.provide(value, position);
                }
            }
        }
        self.known[&value]
    }

    fn write(&mut self, b: &mut Builder, op: Op) {
        if let Some(address) = self.kernel.addresses.get(&op) {
            let (offset, result) = (self.offset(b, address), b.result(op));
            let (ty, location) = (b.ty(result), b.location(op).clone());
            return self.provide(result, Load::build(&mut b.located(location), address.base, &[offset], ty));
        }
        let mut mapping = Mapping::default();
        self.kernel.inputs(b, op).into_iter().for_each(|input| mapping.insert(input, self.value(b, input)));
        b.clone_op(op, &mut mapping);
        self.known.extend(b.results(op).iter().map(|&result| (result, mapping.get(result))));
    }

    fn offset(&mut self, b: &mut Builder, address: &Address) -> Affine {
        address.offset.substitute(|value| match self.kernel.indices.iter().position(|&index| index == value) {
            Some(dimension) => self.index[dimension].clone(),
            None => self.value(b, value).into(),
        })
    }

    /// Writes what the nest gives for this point, once all its terms are combined.
    pub(super) fn store_results(&mut self, b: &mut Builder, results: &[Value]) {
        for (output, &result) in self.kernel.outputs.iter().zip(results) {
            let offset = self.offset(b, output);
            Store::build(b, result, output.base, &[offset]);
        }
    }

    /// Runs the whole body, and returns its terms.
    pub(super) fn run(self, b: &mut Builder) -> Vec<Value> {
        self.run_lanes(b, Lanes::ONE).swap_remove(0)
    }

    /// Runs the body for this point and those after it, and returns the terms of each.
    pub(super) fn run_lanes(self, b: &mut Builder, lanes: Lanes) -> Vec<Vec<Value>> {
        self.neighbours(lanes).run(b)
    }

    /// This point and those after it.
    pub(super) fn neighbours(self, lanes: Lanes) -> Neighbours<'a> {
        let neighbour = |lane: i64| {
            let mut index = self.index.clone();
            index.iter_mut().skip(lanes.dimension).take(1).for_each(|position| *position = position.clone() + lane);
            Self { kernel: self.kernel, index, known: self.known.clone() }
        };
        Neighbours { kernel: self.kernel, points: (0..lanes.count).map(neighbour).collect(), lanes }
    }
}

/// The points of some [`Lanes`].
pub(super) struct Neighbours<'a> {
    kernel: &'a Kernel,
    points: Vec<Point<'a>>,
    lanes: Lanes,
}

impl Neighbours<'_> {
    /// Says what a value of the body is at each point.
    pub(super) fn provide(&mut self, value: Value, provided: &[Value]) {
        self.points.iter_mut().zip(provided).for_each(|(point, &provided)| point.provide(value, provided));
    }

    pub(super) fn values(&mut self, b: &mut Builder, value: Value) -> Vec<Value> {
        self.points.iter_mut().map(|point| point.value(b, value)).collect()
    }

    /// Makes one of the body's loads for all the points, as one access if it can be.
    pub(super) fn load(&mut self, b: &mut Builder, load: Op) -> Vec<Value> {
        let (address, result) = (&self.kernel.addresses[&load], b.result(load));
        if !self.points[0].known.contains_key(&result) && self.lanes.is_whole(b, self.kernel, load) {
            let offset = self.points[0].offset(b, address);
            let loaded = load_run(b, address.base, offset, self.lanes.count, b.ty(result).element());
            self.provide(result, &loaded);
        }
        self.values(b, result)
    }

    /// Stores a value for each point, as one access if they can be.
    pub(super) fn store(&mut self, b: &mut Builder, address: &Address, values: &[Value]) {
        let is_whole = self.lanes.covers(b, self.kernel, address, b.ty(values[0]));
        for (point, run) in self.points.iter_mut().zip(values.chunks(if is_whole { values.len() } else { 1 })) {
            let offset = point.offset(b, address);
            store_run(b, run, address.base, offset);
        }
    }

    /// Runs the whole body, and returns the terms of each point.
    pub(super) fn run(mut self, b: &mut Builder) -> Vec<Vec<Value>> {
        let kernel = self.kernel;
        let (effects, others): (Vec<_>, Vec<_>) = kernel.ops.iter().partition(|&&op| Kernel::is_effect(b, op));
        for op in others {
            if kernel.addresses.contains_key(&op) && self.lanes.is_whole(b, kernel, op) {
                self.load(b, op);
            }
        }

        // All is read before anything is written, because a point may read what it overwrites.
        let yielded = b.yielded(kernel.space.region).to_vec();
        let terms_of = |point: &mut Point| yielded.iter().map(|&term| point.value(b, term)).collect();
        let terms = self.points.iter_mut().map(terms_of).collect();
        for &op in &effects {
            kernel.inputs(b, op).into_iter().for_each(|input| _ = self.values(b, input));
        }
        for op in effects {
            let Some(address) = kernel.addresses.get(&op) else {
                self.points.iter_mut().for_each(|point| point.write(b, op));
                continue;
            };
            let stored = self.values(b, b.operands(op)[0]);
            self.store(b, address, &stored);
        }
        terms
    }
}

/// Loads consecutive elements of a buffer of rank 1 in one access.
pub(super) fn load_run(b: &mut Builder, buffer: Value, first: Affine, count: i64, element: Element) -> Vec<Value> {
    if count == 1 {
        return vec![Load::build(b, buffer, &[first], element.into())];
    }
    let loaded = Load::build(b, buffer, &[first], Type::vector(count as usize, element));
    (0..count as usize).map(|lane| vector::Extract::build(b, loaded, [lane])).collect()
}

/// Stores what [`load_run`] would load.
pub(super) fn store_run(b: &mut Builder, run: &[Value], buffer: Value, first: Affine) {
    let stored = packed(b, run);
    Store::build(b, stored, buffer, &[first]);
}

/// Several values as a vector, and one as it is.
pub(super) fn packed(b: &mut Builder, run: &[Value]) -> Value {
    match *run {
        [only] => only,
        _ => vector::FromElements::build(b, run, Type::vector(run.len(), b.ty(run[0]).element())),
    }
}

/// The most elements of a type that one access takes.
pub(super) fn widest_run(element: Element) -> i64 {
    if matches!(element, Element::I1 | Element::Index) { 1 } else { (VECTOR_BYTES / element.bytes()) as i64 }
}

/// Neighbours along a dimension that one thread takes, from a multiple of their number on.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub(super) dimension: usize,
    pub(super) count: i64,
}

impl Lanes {
    pub(super) const ONE: Self = Self { dimension: 0, count: 1 };

    /// As many as make the accesses along a dimension widest, if any of them can be made as one.
    pub(super) fn along(b: &Builder, kernel: &Kernel, dimension: usize) -> Self {
        let consecutive = kernel
            .ops
            .iter()
            .filter(|op| kernel.addresses.get(op).and_then(|it| kernel.stride(it, dimension)) == Some(1));
        let widest = consecutive.clone().map(|&op| accessed(b, op).element().bytes()).max().unwrap_or(VECTOR_BYTES);
        let counts = std::iter::successors(Some((VECTOR_BYTES / widest).min(8) as i64), |count| Some(count / 2));
        let mut choices = counts.take_while(|&count| count > 1).map(|count| Self { dimension, count });
        choices.find(|lanes| consecutive.clone().any(|&op| lanes.is_whole(b, kernel, op))).unwrap_or(Self::ONE)
    }

    /// Whether a load or store is one aligned access for all the lanes.
    pub(super) fn is_whole(self, b: &Builder, kernel: &Kernel, op: Op) -> bool {
        self.covers(b, kernel, &kernel.addresses[&op], accessed(b, op))
    }

    fn covers(self, b: &Builder, kernel: &Kernel, address: &Address, ty: Type) -> bool {
        let is_aligned = |&(term, factor): &(Value, i64)| {
            let dimension = kernel.indices.iter().position(|&index| index == term);
            factor % self.count == 0
                || is_multiple(b, term, self.count, ALIGNMENT_DEPTH)
                || dimension.is_some_and(|d| d == self.dimension || kernel.space.sizes[d] == 1)
        };
        self.count > 1
            && ty.is_scalar()
            && self.count <= widest_run(ty.element())
            && kernel.stride(address, self.dimension) == Some(1)
            && address.offset.constant() % self.count == 0
            && address.offset.terms().iter().all(is_aligned)
    }
}

/// Whether an index is certain to be a multiple of a power of two, as a dynamic stride over rows of a static width is.
fn is_multiple(b: &Builder, index: Value, count: i64, depth: usize) -> bool {
    let follows = |&operand: &Value| is_multiple(b, operand, count, depth - 1);
    match graph::application(b, index).filter(|_| depth > 0) {
        Some((Function::Mul, operands)) => operands.iter().any(follows),
        Some((Function::Add | Function::Sub, operands)) => operands.iter().all(follows),
        _ => b.splat_value(index).is_some_and(|constant| constant.to_i64() % count == 0),
    }
}

fn accessed(b: &Builder, op: Op) -> Type {
    b.ty(*b.results(op).iter().chain(b.operands(op)).next().expect("an access has a value"))
}
