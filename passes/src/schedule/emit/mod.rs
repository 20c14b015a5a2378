//! Writes the loops for `vectorize`.
//!
//! The dimension that goes across the lanes is covered by *stretches*: a main loop and its remainders. One step of a
//! stretch works on several *pieces*, each a vector or a scalar. Every op of the body is written for each piece, in
//! the outermost loop that has all the indices it depends on.

mod reductions;

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Element, Mapping, Op, Scalar, Type, Value};
use terrace_dialects::buffer::{Load, LoadFirst, Store, StoreFirst};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::ranges::Ranges;
use terrace_dialects::scan::For;
use terrace_dialects::{index, vector};

use super::linear::{Address, Dimensions, Kernel};
use super::strategy::{Lanes, Strategy};

pub(super) fn loops(b: &mut Builder, kernel: &Kernel, strategy: &Strategy) {
    let positions = vec![Affine::default(); kernel.indices.len()];
    let mut scope = Scope {
        kernel,
        strategy,
        positions,
        block: None,
        bound: 0,
        pieces: vec![Piece::scalar(0)],
        rest: None,
        known: FxHashMap::default(),
    };
    scope.write_ready_ops(b, None);
    scope.parallel_loops(b, &strategy.parallel);
}

/// Consecutive points, some way into a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Piece {
    offset: i64,
    lanes: usize,
    fill: Fill,
}

/// Which lanes of a piece have a point. Those that have none compute on, but touch no memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fill {
    All,
    First(usize),
    /// As many as the dimension has points left.
    Rest,
}

impl Piece {
    fn scalar(offset: i64) -> Self {
        Self { offset, lanes: 1, fill: Fill::All }
    }

    fn ty(self, element: Element) -> Type {
        if self.lanes == 1 { element.into() } else { Type::vector(self.lanes, element) }
    }

    /// The offsets of the lanes that may have a point.
    fn offsets(self) -> std::ops::Range<i64> {
        self.offset..self.offset + if let Fill::First(count) = self.fill { count } else { self.lanes } as i64
    }
}

/// A range of a dimension, whose every step has the same pieces.
struct Stretch {
    start: Affine,
    end: Affine,
    pieces: Vec<Piece>,
}

/// The pieces of a step over so many points: whole vectors, and then ever narrower ones.
fn pieces(mut lanes: usize, points: i64) -> Vec<Piece> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < points {
        lanes = lanes.min(1 << (points - offset).ilog2());
        pieces.push(Piece { offset, lanes, fill: Fill::All });
        offset += lanes as i64;
    }
    pieces
}

/// The same, where one vector takes all that whole ones leave over. It is no wider than `narrowest` or its points need.
fn masked_pieces(lanes: usize, narrowest: usize, points: i64) -> Vec<Piece> {
    let rest = points as usize % lanes;
    let mut pieces = pieces(lanes, points - rest as i64);
    let width = rest.next_power_of_two().max(narrowest);
    let fill = if width == rest { Fill::All } else { Fill::First(rest) };
    pieces.extend((rest > 0).then_some(Piece { offset: points - rest as i64, lanes: width, fill }));
    pieces
}

/// Whether a dynamic number of points is certain to be from one to `stride`.
fn is_one_step(body: &Body, points: &Affine, stride: i64) -> bool {
    let known = Ranges::default().of_sum(body, points);
    known.least >= 1 && known.most <= stride.into()
}

/// What is known inside some of the loops.
#[derive(Clone)]
struct Scope<'a> {
    kernel: &'a Kernel,
    strategy: &'a Strategy,
    /// The index along each dimension. For the one across the lanes it is where the step starts.
    positions: Vec<Affine>,
    /// The dimension that is cut into blocks, and the first position and the size of the block that is open.
    block: Option<(usize, Affine, Affine)>,
    /// The dimensions whose loops are open.
    bound: Dimensions,
    pieces: Vec<Piece>,
    /// How many lanes have a point, in a piece that takes the [rest](Fill::Rest).
    rest: Option<Value>,
    known: FxHashMap<(Value, Piece), Value>,
}

type Step<'a, 'k> = dyn FnMut(&mut Scope<'k>, &mut Builder, Vec<Value>) -> Vec<Value> + 'a;

impl<'k> Scope<'k> {
    fn lanes_across(&self, dimension: usize) -> Option<Lanes> {
        self.strategy.lanes.filter(|lanes| lanes.dimension == dimension)
    }

    /// The first position and the size of what is to be covered of a dimension.
    fn range(&self, dimension: usize) -> (Affine, &Affine) {
        match &self.block {
            Some((cut, first, size)) if *cut == dimension => (first.clone(), size),
            _ => (0.into(), &self.kernel.space.sizes[dimension]),
        }
    }

    fn stretches(&self, b: &mut Builder, dimension: usize) -> Vec<Stretch> {
        let (_, size) = self.range(dimension);
        let Some(Lanes { count, interleave, masks_rest, .. }) = self.lanes_across(dimension) else {
            return vec![Stretch { start: 0.into(), end: size.clone(), pieces: vec![Piece::scalar(0)] }];
        };
        let (lanes, interleave) = (count as i64, interleave as i64);
        let rest = vec![Piece { offset: 0, lanes: count, fill: Fill::Rest }];
        if masks_rest && size.as_constant().is_none() && self.kernel.extent(dimension) <= lanes {
            return vec![Stretch { start: 0.into(), end: size.clone(), pieces: rest }];
        }
        let mut round_down = |step: i64| index::div(b, size, step) * step;
        let (main, whole) = (round_down(lanes * interleave), round_down(lanes));
        let mut ends = vec![(main.clone(), pieces(count, lanes * interleave))];
        match size.as_constant().map(|size| size - main.constant()) {
            // The lanes of a reduction all go into accumulators of one width.
            Some(rest) if masks_rest => {
                let narrowest = if self.kernel.is_reduced(dimension) { count } else { 1 };
                ends.push((size.clone(), masked_pieces(count, narrowest, rest)));
            }
            None if masks_rest => ends.push((size.clone(), rest)),
            Some(rest) => {
                let written = rest - self.strategy.looped_remainder(rest % lanes);
                ends.push((main + written, pieces(count, written)));
            }
            None if interleave > 1 => ends.push((whole, pieces(count, lanes))),
            None => {}
        }
        ends.push((size.clone(), pieces(count, 1)));
        let mut start = Affine::default();
        let stretches = ends.into_iter().map(|(end, pieces)| Stretch {
            start: std::mem::replace(&mut start, end.clone()),
            end,
            pieces,
        });
        stretches.filter(|stretch| stretch.start != stretch.end).collect()
    }

    /// Writes the loop over a dimension around `step`, carrying `state`. A stretch of one step needs no loop.
    fn repeat(&self, b: &mut Builder, dimension: usize, mut state: Vec<Value>, step: &mut Step<'_, 'k>) -> Vec<Value> {
        let (first, _) = self.range(dimension);
        for Stretch { start, end, pieces } in self.stretches(b, dimension) {
            let (start, end) = (start + &first, end + &first);
            let stride: i64 = pieces.iter().map(|piece| piece.offsets().count() as i64).sum();
            let mut enter = |b: &mut Builder, position: Affine, state: Vec<Value>| {
                let mut inner = self.clone();
                if pieces[0].fill == Fill::Rest {
                    let count = index::min(b, &(end.clone() - &position), &stride.into());
                    inner.rest = Some(index::value(b, &count));
                }
                inner.positions[dimension] = position;
                inner.bound |= 1 << dimension;
                if self.lanes_across(dimension).is_some() {
                    inner.pieces.clone_from(&pieces);
                }
                inner.write_ready_ops(b, Some(dimension));
                step(&mut inner, b, state)
            };
            state = match (end.clone() - &start).as_constant() {
                Some(length) if length == stride || self.strategy.is_written_out => {
                    (0..length / stride).fold(state, |state, step| enter(b, start.clone() + step * stride, state))
                }
                None if start == 0 && is_one_step(b, &end, stride) && pieces[0].fill == Fill::Rest => {
                    enter(b, start, state)
                }
                _ => For::with(b, [start, end.clone()], stride, &state, |b, position, state| {
                    enter(b, position.into(), state.to_vec())
                }),
            };
        }
        state
    }

    fn parallel_loops(&mut self, b: &mut Builder, dimensions: &[usize]) {
        if let Some((&dimension, inner)) = dimensions.split_first() {
            self.repeat(b, dimension, Vec::new(), &mut |scope, b, state| {
                scope.parallel_loops(b, inner);
                state
            });
            return;
        }
        let (kernel, results) = (self.kernel, self.reduce_all(b));
        let places =
            self.pieces.clone().into_iter().flat_map(|piece| kernel.outputs.iter().map(move |output| (piece, output)));
        for ((piece, output), result) in places.zip(results) {
            self.store(b, output, piece, result);
        }
    }

    fn varies(&self, value: Value) -> bool {
        self.strategy.lanes.is_some_and(|lanes| self.kernel.varies(value, lanes.dimension))
    }

    /// Writes the ops that became computable when the loop over a dimension opened, or before any did.
    fn write_ready_ops(&mut self, b: &mut Builder, opened: Option<usize>) {
        let kernel = self.kernel;
        for &op in &kernel.ops {
            let Some(&result) = b.results(op).first().filter(|_| !Kernel::is_effect(b, op)) else { continue };
            if kernel.dependence(result) & !self.bound != 0
                || opened.is_some_and(|dimension| !kernel.varies(result, dimension))
            {
                continue;
            }
            if !self.varies(result) {
                self.scalar(b, result, 0);
            } else if b.ty(result) != Type::index() {
                for piece in self.pieces.clone() {
                    self.value(b, result, piece);
                }
            }
        }
    }

    /// Writes the stores. All their values are computed first, because a point may read what it overwrites.
    fn write_effects(&mut self, b: &mut Builder) {
        let kernel = self.kernel;
        let mut stores = Vec::new();
        for &op in &kernel.ops {
            match kernel.addresses.get(&op) {
                _ if !Kernel::is_effect(b, op) => {}
                None => self.copy(b, op, 0),
                Some(address) => {
                    let (stored, whole) = (b.operands(op)[0], self.pieces.clone().into_iter());
                    let by_lane = b.ty(stored) == Type::index();
                    let split =
                        |piece: Piece| if by_lane { piece.offsets().map(Piece::scalar).collect() } else { vec![piece] };
                    stores.extend(whole.flat_map(split).map(|piece| (address, piece, self.value(b, stored, piece))));
                }
            }
        }
        stores.into_iter().for_each(|(address, piece, value)| self.store(b, address, piece, value));
    }

    fn store(&mut self, b: &mut Builder, address: &Address, piece: Piece, value: Value) {
        if piece.lanes == 1 || self.is_consecutive(address) {
            let offset = self.offset(b, address, piece.offset);
            match self.filled_lanes(b, piece) {
                Some(count) => _ = StoreFirst::build(b, value, address.base, count, &[offset]),
                None => _ = Store::build(b, value, address.base, &[offset]),
            }
            return;
        }
        for (lane, offset) in piece.offsets().enumerate() {
            let element = vector::Extract::build(b, value, [lane]);
            self.store(b, address, Piece::scalar(offset), element);
        }
    }

    /// How many lanes of a piece have a point, unless all do.
    fn filled_lanes(&self, b: &mut Builder, piece: Piece) -> Option<Value> {
        match piece.fill {
            Fill::All => None,
            Fill::First(count) => Some(b.index(count as i64)),
            Fill::Rest => self.rest,
        }
    }

    fn is_consecutive(&self, address: &Address) -> bool {
        self.strategy.lanes.is_some_and(|lanes| self.kernel.stride(address, lanes.dimension) == Some(1))
    }

    /// The index along a dimension of the point at an offset in the step, if the value is such an index.
    fn position(&self, value: Value, offset: i64) -> Option<Affine> {
        let dimension = self.kernel.indices.iter().position(|&index| index == value)?;
        Some(self.positions[dimension].clone() + if self.lanes_across(dimension).is_some() { offset } else { 0 })
    }

    fn offset(&mut self, b: &mut Builder, address: &Address, offset: i64) -> Affine {
        address
            .offset
            .substitute(|value| self.position(value, offset).unwrap_or_else(|| self.scalar(b, value, offset).into()))
    }

    /// A value of the body for one piece.
    fn value(&mut self, b: &mut Builder, value: Value, piece: Piece) -> Value {
        if piece.lanes == 1 {
            return self.scalar(b, value, piece.offset);
        }
        let piece = if self.varies(value) { piece } else { Piece { offset: 0, fill: Fill::All, ..piece } };
        if let Some(&known) = self.known.get(&(value, piece)) {
            return known;
        }
        let vector = match b.definer(value).filter(|_| self.varies(value)) {
            Some(op) => self.widen(&mut b.located(b.location(op).clone()), op, piece),
            None => {
                let scalar = self.scalar(b, value, 0);
                spread(b, scalar, piece)
            }
        };
        self.known.insert((value, piece), vector);
        vector
    }

    /// Writes an op for a vector of points: as one op if it can be, and otherwise lane by lane.
    fn widen(&mut self, b: &mut Builder, op: Op, piece: Piece) -> Value {
        let (result, kernel) = (b.result(op), self.kernel);
        let ty = piece.ty(b.ty(result).element());
        match kernel.addresses.get(&op) {
            Some(address) if self.is_consecutive(address) => {
                let offset = self.offset(b, address, piece.offset);
                match self.filled_lanes(b, piece) {
                    Some(count) => LoadFirst::build(b, address.base, count, &[offset], ty),
                    None => Load::build(b, address.base, &[offset], ty),
                }
            }
            None if !b.types(b.operands(op)).contains(&Type::index()) => {
                b.reapply(op, ty, |b, operand| self.value(b, operand, piece))
            }
            None if let Some(step) = self.strategy.lanes.and_then(|lanes| kernel.counts_by(b, op, lanes.dimension)) => {
                let first = self.scalar(b, b.operands(op)[0], piece.offset);
                count_from(b, first, step, ty)
            }
            _ => {
                let mut lanes: Vec<_> = piece.offsets().map(|offset| self.scalar(b, result, offset)).collect();
                lanes.resize(piece.lanes, lanes[0]);
                vector::FromElements::build(b, &lanes, ty)
            }
        }
    }

    /// A value of the body for the point at an offset in the step.
    fn scalar(&mut self, b: &mut Builder, value: Value, offset: i64) -> Value {
        if b.scope(value) != Some(self.kernel.space.region) {
            return value;
        }
        let offset = if self.varies(value) { offset } else { 0 };
        let key = (value, Piece::scalar(offset));
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let Some(op) = b.definer(value) else {
            let position =
                index::value(b, &self.position(value, offset).expect("the body's arguments are its indices"));
            return *self.known.entry(key).or_insert(position);
        };
        let holder = self.pieces.iter().filter(|piece| piece.lanes > 1 && piece.offsets().contains(&offset));
        let scalar = match (
            self.kernel.addresses.get(&op),
            holder.filter_map(|&piece| Some((piece, *self.known.get(&(value, piece))?))).next(),
        ) {
            (Some(address), _) => {
                let (offset, ty) = (self.offset(b, address, offset), b.ty(value));
                Load::build(&mut b.located(b.location(op).clone()), address.base, &[offset], ty)
            }
            (None, Some((piece, vector))) => vector::Extract::build(b, vector, [(offset - piece.offset) as usize]),
            (None, None) => {
                self.copy(b, op, offset);
                self.known[&key]
            }
        };
        *self.known.entry(key).or_insert(scalar)
    }

    /// Writes an op as it is, for one point.
    fn copy(&mut self, b: &mut Builder, op: Op, offset: i64) {
        let mut mapping = Mapping::default();
        for input in self.kernel.inputs(b, op) {
            mapping.insert(input, self.scalar(b, input, offset));
        }
        b.clone_op(op, &mut mapping);
        self.known.extend(b.results(op).iter().map(|&result| ((result, Piece::scalar(offset)), mapping.get(result))));
    }
}

/// A scalar in every lane of a piece.
fn spread(b: &mut Builder, scalar: Value, piece: Piece) -> Value {
    vector::spread(b, scalar, piece.ty(b.ty(scalar).element()))
}

/// The vector of an index and those that follow it, `step` apart.
fn count_from(b: &mut Builder, first: Value, step: i64, ty: Type) -> Value {
    let integer = if ty.element().is_float() { Element::I32 } else { ty.element() };
    let (first, counts) = (graph::convert(b, first, integer), ty.with_element(integer));
    let offset = |lane: i64| b.constant(Scalar::int(integer, lane.wrapping_mul(step)));
    let offsets: Vec<_> = (0..ty.count().unwrap_or_default()).map(offset).collect();
    let terms = [vector::Broadcast::build(b, first, counts), vector::FromElements::build(b, &offsets, counts)];
    let sum = graph::apply(b, Function::Add, &terms);
    graph::convert(b, sum, ty.element())
}
