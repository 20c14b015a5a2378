//! Finds the bytes and the zero point that a tensor of `i32` was made from.

use terrace_core::{Body, Builder, Element, Result, Scalar, Tensor, Value};
use terrace_dialects::build::tensors::only_element;
use terrace_dialects::graph::{self, Broadcast, Function, Pad, Reshape, Transpose};
use terrace_dialects::shape::{self, inverse};

use crate::layout::conversions::dense;
use crate::support::widened_bytes;

/// How many ops deep the bytes are looked for. A guard on compile time.
const MAX_DEPTH: usize = 8;

/// The bit that tells a signed byte from the unsigned one that is 128 greater.
const SIGN: u8 = 0x80;

/// A tensor as `data - zero`.
pub(super) struct Bytes {
    /// Of `i8` or `ui8`.
    pub(super) data: Value,
    pub(super) zero: Option<ZeroPoint>,
}

#[derive(Clone, Copy)]
pub(super) struct ZeroPoint {
    /// Of the data's type: a scalar, or a list with an entry for each position along `dimension`.
    pub(super) values: Value,
    pub(super) dimension: Option<usize>,
}

impl Bytes {
    /// Repeats on the bytes what was done to `value` after they were widened. It may leave unused ops.
    pub(super) fn of(b: &mut Builder, value: Value) -> Result<Option<Self>> {
        Self::within(b, value, MAX_DEPTH)
    }

    fn within(b: &mut Builder, value: Value, depth: usize) -> Result<Option<Self>> {
        if let Some(data) = widened_bytes(b, value) {
            return Ok(Some(Self { data, zero: None }));
        }
        let Some(op) = b.definer(value).filter(|_| depth > 0) else { return Ok(None) };
        let is_difference = graph::function(b, op) == Some(Function::Sub);
        let moves = b.is::<Transpose>(op) || b.is::<Pad>(op) || b.is::<Reshape>(op) || b.is::<Broadcast>(op);
        if !(is_difference || moves) || !b.ty(b.operands(op)[0]).is_tensor() {
            return Ok(None);
        }
        let Some(Self { data, zero }) = Self::within(b, b.operands(op)[0], depth - 1)? else { return Ok(None) };
        let element = b.ty(data).element();

        if is_difference {
            let subtracted = ZeroPoint::of(b, b.operands(op)[1], element, depth)?.filter(|_| zero.is_none());
            return Ok(subtracted.map(|zero| Self { data, zero: zero.unless_zero(b) }));
        }
        if let Some(transpose) = b.cast::<Transpose>(op) {
            let permutation = transpose.permutation(b);
            let zero = zero.map(|zero| zero.transposed(&permutation));
            return Ok(Some(Self { data: transposed(b, data, &permutation)?, zero }));
        }
        if zero.is_some_and(|zero| zero.dimension.is_some()) {
            return Ok(None);
        }
        let data = if let Some(pad) = b.cast::<Pad>(op) {
            if b.splat_value(pad.fill(b)).is_none_or(|fill| fill.bits() != 0) {
                return Ok(None);
            }
            let fill = zero.map_or_else(|| b.constant(Scalar::int(element, 0)), |zero| zero.values);
            let (low, high, interior) = (pad.low(b), pad.high(b), pad.interior(b));
            Pad::build(b, data, fill, low, high, interior)
        } else {
            let sizes = shape::sizes(b, value);
            match b.cast::<Broadcast>(op).map(|broadcast| broadcast.dimensions(b)) {
                Some(dimensions) => Broadcast::build(b, data, &sizes, dimensions),
                None => Reshape::build(b, data, &sizes),
            }
        };
        Ok(Some(Self { data, zero }))
    }

    /// The same differences, from unsigned bytes if these are signed and the other way round.
    pub(super) fn flipped(self, b: &mut Builder) -> Result<Self> {
        let zero = self.zero.unwrap_or_else(|| {
            let zero = Scalar::int(b.ty(self.data).element(), 0);
            ZeroPoint { values: b.constant(zero), dimension: None }
        });
        let zero = ZeroPoint { values: flip(b, zero.values)?, ..zero };
        Ok(Self { data: flip(b, self.data)?, zero: zero.unless_zero(b) })
    }
}

impl ZeroPoint {
    /// A tensor as a zero point, if it changes along one dimension at most and its elements fit the type.
    fn of(b: &mut Builder, value: Value, element: Element, depth: usize) -> Result<Option<Self>> {
        let (ty, Some(depth)) = (b.ty(value), depth.checked_sub(1)) else { return Ok(None) };
        let fitted =
            |number: Scalar| Some(Scalar::int(element, number.to_i64())).filter(|it| it.to_i64() == number.to_i64());
        if let Some(number) = b.splat_value(value).or_else(|| dense(b, value)?.as_splat()) {
            return Ok(fitted(number).map(|number| Self { values: b.constant(number), dimension: None }));
        }
        if let Some(bytes) = widened_bytes(b, value) {
            return Self::of(b, bytes, element, depth);
        }
        if let Some(transpose) = b.producer::<Transpose>(value) {
            let zero = Self::of(b, transpose.input(b), element, depth)?;
            return Ok(zero.map(|zero| zero.transposed(&transpose.permutation(b))));
        }
        if let Some(broadcast) = b.producer::<Broadcast>(value) {
            let zero = Self::of(b, broadcast.input(b), element, depth)?;
            return Ok(zero.map(|zero| Self { dimension: zero.dimension.map(|d| broadcast.dimensions(b)[d]), ..zero }));
        }

        let mut long = (0..ty.rank()).filter(|&d| ty.shape()[d] != 1);
        let (dimension, None) = (long.next(), long.next()) else { return Ok(None) };
        let values = match (dense(b, value), dimension) {
            (Some(numbers), Some(_)) => {
                let Some(numbers) = numbers.iter().map(fitted).collect::<Option<Vec<_>>>() else { return Ok(None) };
                b.constant(Tensor::from_elements(element, &[numbers.len() as i64], numbers)?)
            }
            _ if ty.element() != element => return Ok(None),
            (_, Some(dimension)) => {
                let size = shape::size(b, value, dimension);
                Reshape::build(b, value, &[size])
            }
            (_, None) if ty.is_scalar() => value,
            (_, None) => only_element(b, value)?,
        };
        Ok(Some(Self { values, dimension }))
    }

    fn transposed(self, permutation: &[usize]) -> Self {
        Self { dimension: self.dimension.map(|d| inverse(permutation)[d]), ..self }
    }

    fn unless_zero(self, body: &Body) -> Option<Self> {
        body.splat_value(self.values).is_none_or(|number| number.bits() != 0).then_some(self)
    }
}

/// A transpose, which is made now if its input is a constant.
pub(super) fn transposed(b: &mut Builder, value: Value, permutation: &[usize]) -> Result<Value> {
    Ok(match dense(b, value) {
        _ if permutation.is_sorted() => value,
        Some(tensor) => b.constant(tensor.transposed(permutation)?),
        None => Transpose::build(b, value, permutation.to_vec()),
    })
}

/// Adds 128 to signed bytes, which gives unsigned ones, or takes it from unsigned bytes.
fn flip(b: &mut Builder, bytes: Value) -> Result<Value> {
    let ty = b.ty(bytes);
    let other = if ty.element() == Element::I8 { Element::U8 } else { Element::I8 };
    if let Some(number) = b.splat_value(bytes) {
        return Ok(b.splat(ty.with_element(other), Scalar::from_bits(other, number.bits() ^ u64::from(SIGN))));
    }
    if let Some(tensor) = dense(b, bytes) {
        let shape = tensor.shape().to_vec();
        let mut flipped = tensor.reinterpreted(other, &shape)?;
        flipped.bytes_mut()?.iter_mut().for_each(|byte| *byte ^= SIGN);
        return Ok(b.constant(flipped));
    }
    let sign = graph::filled_like(b, bytes, Scalar::from_bits(ty.element(), SIGN.into()));
    let flipped = graph::apply(b, Function::Xor, &[bytes, sign]);
    Ok(graph::convert(b, flipped, other))
}
