//! The run-time sizes of tensors and buffers, as index expressions.
//!
//! A size is traced back to the arguments and size operands that it comes from, so sizes that are equal by
//! construction come out as the same values.

use terrace_core::{Affine, Builder, Context, Dim, Op, OpType, Result, Type, Value, ensure};

use crate::{buffer, graph};

/// An interface: where the size of one of an op's dynamic result dimensions comes from.
#[derive(Clone, Copy)]
pub struct ResultSize(fn(Op, &mut Builder, Value, usize) -> Size);

/// Where a size comes from.
#[non_exhaustive]
pub enum Size {
    /// It is that of a dimension of another value.
    SameAs(Value, usize),
    /// It is this expression.
    Is(Affine),
    /// Only running the op tells.
    Unknown,
}

/// Implemented by the ops that have the [`ResultSize`] interface.
pub trait Sized: OpType {
    /// The size of a dynamic dimension of `result`, one of the op's results, in terms of its operands.
    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size;

    /// Attaches the interface.
    fn attach_sizes(context: &mut Context) {
        context.attach(
            Self::info(),
            ResultSize(|op, b, result, dimension| Self::wrap(op).result_size(b, result, dimension)),
        );
    }
}

/// The size of one dimension of a value, if it can be had without asking that value itself.
pub fn derived_size(b: &mut Builder, value: Value, dimension: usize) -> Option<Affine> {
    match trace(b, value, dimension) {
        Err(source) if source == (value, dimension) => None,
        traced => Some(traced.unwrap_or_else(|(source, dimension)| query(b, source, dimension))),
    }
}

/// The size of one dimension of a value. It is a constant exactly if the dimension is static.
pub fn size(b: &mut Builder, value: Value, dimension: usize) -> Affine {
    let size = derived_size(b, value, dimension).unwrap_or_else(|| query(b, value, dimension));
    match size.as_constant() {
        Some(constant) if b.ty(value).shape()[dimension].is_dynamic() => b.index(constant).into(),
        _ => size,
    }
}

/// The sizes of all the dimensions of a value.
pub fn sizes(b: &mut Builder, value: Value) -> Vec<Affine> {
    (0..b.ty(value).rank()).map(|dimension| size(b, value, dimension)).collect()
}

/// Where the op that gives a value takes the size of a dynamic dimension from. This is one step of [`size`], for
/// callers that ask about many values and remember the answers.
pub fn origin(b: &mut Builder, value: Value, dimension: usize) -> Size {
    let source = b.definer(value).and_then(|op| Some((op, b.interface::<ResultSize>(op)?)));
    source.map_or(Size::Unknown, |(op, ResultSize(size))| size(op, b, value, dimension))
}

/// Follows a size to an expression, or else to the dimension where the trail ends.
fn trace(b: &mut Builder, mut value: Value, mut dimension: usize) -> Result<Affine, (Value, usize)> {
    loop {
        if let Some(size) = b.ty(value).shape()[dimension].get() {
            return Ok(size.into());
        }
        match origin(b, value, dimension) {
            Size::SameAs(other, its_dimension) => (value, dimension) = (other, its_dimension),
            Size::Is(size) => return Ok(size),
            Size::Unknown => return Err((value, dimension)),
        }
    }
}

fn query(b: &mut Builder, value: Value, dimension: usize) -> Affine {
    let is_buffer = b.ty(value).is_memref();
    if is_buffer { buffer::Dim::build(b, value, dimension) } else { graph::Dim::build(b, value, dimension) }.into()
}

/// The tensor type with these sizes.
pub(crate) fn tensor_type(sizes: &[Affine], like: Type) -> Type {
    Type::tensor(sizes.iter().map(Affine::dim), like.element())
}

/// The same type with a dynamic number of rows.
pub(crate) fn resized_type(ty: Type) -> Result<Type> {
    ensure!(ty.rank() > 0, "{ty} has no rows");
    Ok(ty.with_shape([&[Dim::DYNAMIC], &ty.shape()[1..]].concat()))
}

/// Checks that `dimensions` are distinct dimensions of something of rank `rank`.
pub(crate) fn check_dimensions(dimensions: &[usize], rank: usize) -> Result<()> {
    for (position, dimension) in dimensions.iter().enumerate() {
        ensure!(*dimension < rank, "there is no dimension {dimension}: the rank is {rank}");
        ensure!(!dimensions[..position].contains(dimension), "dimension {dimension} is named twice");
    }
    Ok(())
}

/// Checks that a list has one entry for each dimension.
pub(crate) fn check_rank<T>(name: &str, list: &[T], rank: usize) -> Result<()> {
    ensure!(list.len() == rank, "there must be {rank} {name}, not {}", list.len());
    Ok(())
}

/// Checks that a list has one positive entry for each dimension.
pub(crate) fn check_steps(name: &str, list: &[i64], rank: usize) -> Result<()> {
    ensure!(
        list.iter().all(|step| (1..=Type::MAX_ELEMENTS).contains(step)),
        "the {name} must be positive, and at most 2^48"
    );
    check_rank(name, list, rank)
}

/// The dimensions below `rank` that are not among `dimensions`.
pub fn other_dimensions(dimensions: &[usize], rank: usize) -> Vec<usize> {
    (0..rank).filter(|dimension| !dimensions.contains(dimension)).collect()
}

/// The entries of a list at some positions.
pub fn pick<T: Clone>(list: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| list[position].clone()).collect()
}

/// The permutation that undoes another.
pub fn inverse(permutation: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().enumerate().for_each(|(position, &source)| inverse[source] = position);
    inverse
}

/// How many elements `count` positions span when they are `stride` apart.
pub(crate) fn extent(count: i64, stride: i64) -> i64 {
    if count <= 0 { count } else { (count - 1).saturating_mul(stride).saturating_add(1) }
}

/// Checks that `count` positions, `stride` apart from `offset` on, lie in a dimension of `size`.
pub(crate) fn check_range(offset: i64, count: i64, stride: i64, size: i64) -> Result<()> {
    ensure!(
        offset >= 0 && count >= 0 && offset.saturating_add(extent(count, stride)) <= size,
        "index out of range: {count} elements from position {offset} do not fit in a dimension of size {size}"
    );
    Ok(())
}
