//! Converts layouts in registers: a nest that reads along one dimension and writes along another goes by squares.
//!
//! ```text
//! structured.nest (%i < 64, %j < 64) {           structured.nest (%i < 16, %j < 16) {
//!   %x = buffer.load %a[%j, %i]           =>       load 4 vectors from %a[%j * 4 + 0..4, %i * 4], and shuffle them
//!   buffer.store f(%x), %b[%i, %j] }               store f of each to %b[%i * 4 + 0..4, %j * 4] }
//! ```
//!
//! Where a size is no multiple of the square, the last square overlaps the one before. That is legal because the nest
//! must not read what it writes. Each element is computed as it was.

use terrace_core::{Affine, Body, Builder, Element, Mapping, Op, Result, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::structured::Nest;
use terrace_dialects::{graph, index, shape, vector};

use super::nest;
use crate::cleanup::effects::Storage;
use crate::support::Access;
use crate::{Options, Pass, PassOption, cost, stages};

pub(crate) static BLOCK_TRANSPOSES: Pass = Pass::on_functions(
    "block-transposes",
    "Transposes squares in registers, where a nest reads across what it writes",
    run,
)
.takes(&stages::BUFFERS)
.with_options(&[PassOption::overriding("width", "vector-bytes")]);

/// The most instructions in a body that is written once for each row of a square. An estimate: a dearer one hides the
/// cost of gathering its lanes anyway.
const MAX_POINT_COST: i64 = 32;
/// The fewest points that are worth the longer code. An estimate: sixteen squares of `f32`.
const MIN_POINTS: i64 = 256;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for nest in body.find::<Nest>() {
        if let Some(squares) = Squares::of(body, nest, options.target().vector_bytes as usize) {
            squares.replace(&mut Builder::before(body, nest), nest);
        }
    }
    Ok(())
}

struct Squares {
    sizes: Vec<i64>,
    indices: Vec<Value>,
    accesses: Vec<Access>,
    /// The ops of the body that compute elements.
    arithmetic: Vec<Op>,
    /// The dimension along which the crossed loads are consecutive, and that along which the stores are.
    read_along: usize,
    written_along: usize,
    side: usize,
}

/// Whether neighbours along an index are neighbours in memory.
fn is_consecutive(body: &Body, access: &Access, index: Value) -> bool {
    let Some((last, others)) = access.index.split_last() else { return false };
    let is_dense = body.ty(access.buffer).strides().last().is_some_and(|&stride| stride == 1);
    is_dense && last.coefficient(index) == 1 && others.iter().all(|other| other.coefficient(index) == 0)
}

impl Squares {
    fn of(body: &Body, nest: Nest, width: usize) -> Option<Self> {
        let sizes: Vec<_> = nest.sizes(body).iter().map(Affine::as_constant).collect::<Option<_>>()?;
        if !nest.inits(body).is_empty() || sizes.len() < 2 || cost::points(&nest.sizes(body))? < MIN_POINTS {
            return None;
        }
        let (indices, accesses) = (body.arguments(nest.region(body)).to_vec(), nest::accesses(body, nest));
        let along = |access: &Access| indices.iter().position(|&index| is_consecutive(body, access, index));
        let written_along = along(accesses.iter().find(|access| access.writes)?)?;
        let is_crossed = |access: &&Access| {
            (access.writes || access.moves_with(indices[written_along])) && along(access) != Some(written_along)
        };
        let read_along = along(accesses.iter().find(is_crossed)?)?;
        accesses
            .iter()
            .filter(is_crossed)
            .all(|access| !access.writes && along(access) == Some(read_along))
            .then_some(())?;

        let is_simple = |access: &Access| {
            let mut terms = access.index.iter().flat_map(|i| i.terms());
            let storage = Storage::of(body, access.buffer);
            let conflicts =
                |other: &Access| other.writes && other.op != access.op && Storage::of(body, other.buffer) == storage;
            terms.all(|(term, _)| indices.contains(term) || !body.is_defined_in(*term, nest.op()))
                && body.parent(access.op) == Some(nest.region(body))
                && storage.is_some()
                && !accesses.iter().any(conflicts)
        };
        let mut arithmetic = body.op_list(nest.region(body));
        arithmetic.pop();
        let on_elements = |&op: &Op| body.results(op).iter().any(|&result| body.ty(result) != Type::index());
        arithmetic
            .retain(|op| accesses.iter().all(|access| access.op != *op) && (on_elements(op) || !body.is_pure(*op)));
        let values = arithmetic.iter().flat_map(|&op| body.operands(op).iter().chain(body.results(op))).copied();
        let types: Vec<_> =
            values.chain(accesses.iter().map(|access| access.value(body))).map(|value| body.ty(value)).collect();
        (accesses.iter().all(is_simple)
            && arithmetic.iter().all(|&op| graph::function(body, op).is_some())
            && types.iter().all(|ty| ty.is_scalar() && ty.element() != Element::Index && !ty.element().is_half())
            && cost::code_size(body, nest) <= MAX_POINT_COST)
            .then_some(())?;

        let side = width / types.iter().map(|ty| ty.element().bytes()).max()?.max(4);
        let fits = side.is_power_of_two() && (2..=sizes[read_along].min(sizes[written_along])).contains(&(side as i64));
        fits.then_some(Self { sizes, indices, accesses, arithmetic, read_along, written_along, side })
    }

    /// The order of the loops. The innermost is the one along which the accesses that it crosses jump less far.
    fn order(&self, body: &Body) -> Vec<usize> {
        let jump = |d: &usize| {
            let stride = |access: &Access| {
                let strides =
                    body.ty(access.buffer).strides().into_iter().map(|it| it.get().unwrap_or(Type::MAX_ELEMENTS));
                let steps = access
                    .index
                    .iter()
                    .zip(strides)
                    .map(|(i, stride)| i.coefficient(self.indices[*d]).saturating_mul(stride));
                steps.fold(0, i64::saturating_add).unsigned_abs()
            };
            self.accesses.iter().map(stride).max()
        };
        let mut pair = [self.read_along, self.written_along];
        pair.sort_by_key(|d| std::cmp::Reverse(jump(d)));
        [shape::other_dimensions(&pair, self.sizes.len()), pair.to_vec()].concat()
    }

    fn replace(&self, b: &mut Builder, nest: Nest) {
        let (order, side) = (self.order(b), self.side as i64);
        let step = |d: usize| if d == self.read_along || d == self.written_along { side } else { 1 };
        let counts: Vec<_> = order.iter().map(|&d| ((self.sizes[d] + step(d) - 1) / step(d)).into()).collect();
        nest::build(b, &counts, |b, index| {
            let mut corner = shape::pick(index, &shape::inverse(&order));
            for (d, start) in corner.iter_mut().enumerate() {
                *start = start.clone() * step(d);
                if self.sizes[d] % step(d) != 0 {
                    *start = index::min(b, start, &(self.sizes[d] - side).into());
                }
            }
            self.write_square(b, &corner);
        });
        b.erase(nest);
    }

    fn write_square(&self, b: &mut Builder, corner: &[Affine]) {
        // The index of an access, some way along a dimension from the corner.
        let at = |access: &Access, dimension: usize, offset: usize| -> Vec<Affine> {
            let position = |value: Value| match self.indices.iter().position(|&index| index == value) {
                Some(d) => corner[d].clone() + if d == dimension { offset as i64 } else { 0 },
                None => value.into(),
            };
            access.index.iter().map(|i| i.substitute(position)).collect()
        };
        let widened = |b: &Builder, value: Value| Type::vector(self.side, b.ty(value).element());
        let vector_for = |b: &mut Builder, row: &Mapping, value: Value| match row.contains(value) {
            true => row.get(value),
            false => vector::Broadcast::build(b, value, widened(b, value)),
        };

        let mut rows = vec![Mapping::default(); self.side];
        for access in self.accesses.iter().filter(|access| !access.writes) {
            let (loaded, across) = (b.result(access.op), self.indices[self.written_along]);
            let is_crossed = access.moves_with(across) && !is_consecutive(b, access, across);
            let mut load = |offset: usize| {
                let index = at(access, if is_crossed { self.written_along } else { self.read_along }, offset);
                if access.moves_with(across) {
                    return Load::build(b, access.buffer, &index, widened(b, loaded));
                }
                let scalar = Load::build(b, access.buffer, &index, b.ty(loaded));
                vector::Broadcast::build(b, scalar, widened(b, loaded))
            };
            let vectors = Vec::from_iter((0..self.side).map(&mut load));
            let vectors = if is_crossed { transpose(b, vectors) } else { vectors };
            rows.iter_mut().zip(vectors).for_each(|(row, vector)| row.insert(loaded, vector));
        }
        for (offset, row) in rows.iter_mut().enumerate() {
            for &op in &self.arithmetic {
                let ty = widened(b, b.result(op));
                let vector =
                    b.located(b.location(op).clone()).reapply(op, ty, |b, operand| vector_for(b, row, operand));
                row.insert(b.result(op), vector);
            }
            for access in self.accesses.iter().filter(|access| access.writes) {
                let vector = vector_for(b, row, b.operands(access.op)[0]);
                Store::build(b, vector, access.buffer, &at(access, self.read_along, offset));
            }
        }
    }
}

/// Transposes a square of vectors by perfect shuffles.
fn transpose(b: &mut Builder, mut rows: Vec<Value>) -> Vec<Value> {
    let (side, half) = (rows.len(), rows.len() / 2);
    for _ in 0..side.ilog2() {
        let interleave = |row: usize| {
            let mask = Vec::from_iter((0..side).map(|lane| row % 2 * half + lane / 2 + lane % 2 * side));
            vector::Shuffle::build(b, rows[row / 2], rows[row / 2 + half], mask)
        };
        rows = (0..side).map(interleave).collect();
    }
    rows
}
