//! The run-time sizes of tensors and buffers, as index expressions.
//!
//! A size is traced back to the arguments and size operands that it comes from, so sizes that are equal by
//! construction, or that have the same [name](crate::symbols), come out as the same values. The body remembers each trail.

pub use terrace_core::Size;
use terrace_core::{Affine, Block, Body, Builder, Dim, Op, Result, Traits, Type, Value, ensure};

use crate::{buffer, graph, symbols};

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

/// Where a value takes the size of a dynamic dimension from: its op's operands, or an argument's namesake. This is one
/// step of [`size`].
pub fn origin(b: &mut Builder, value: Value, dimension: usize) -> Size {
    let Some(op) = b.definer(value) else {
        return symbols::first_namesake(b, value, dimension).map_or(Size::Unknown, |(first, d)| Size::SameAs(first, d));
    };
    b.result_size(op, value, dimension)
}

/// Follows a size to an expression, or else to the dimension where the trail ends.
fn trace(b: &mut Builder, mut value: Value, mut dimension: usize) -> Result<Affine, (Value, usize)> {
    let mut trail = Vec::new();
    let outcome = loop {
        if let Some(size) = b.ty(value).shape()[dimension].get() {
            break Ok(size.into());
        }
        match remembered_origin(b, value, dimension) {
            Size::SameAs(other, its_dimension) => {
                trail.push((value, dimension, other));
                (value, dimension) = (other, its_dimension);
            }
            Size::Is(size) => break Ok(size),
            _ => break Err((value, dimension)),
        }
    };
    // As in union-find, the values on the way get a short cut to the end.
    for (earlier, its_dimension, next) in trail {
        if next != value {
            b.remember_size(earlier, its_dimension, Size::SameAs(value, dimension), &[next]);
        }
    }
    outcome
}

/// As [`origin`], but an expression is made only once, before the op, if it can be seen from there.
fn remembered_origin(b: &mut Builder, value: Value, dimension: usize) -> Size {
    let Some(op) = b.definer(value) else { return origin(b, value, dimension) };
    if let Some(known) = b.known_size(value, dimension) {
        return known.clone();
    }
    if !b.parent(op).is_some_and(|block| Some(block) == b.block() || Some(block) == b.entry()) {
        return origin(b, value, dimension);
    }
    let size = origin(&mut b.moved_before(op), value, dimension);
    if let Size::Is(expression) = &size {
        let terms = expression.terms().iter().map(|term| term.0);
        let sources: Vec<_> = b.operands(op).iter().copied().chain(terms).collect();
        b.remember_size(value, dimension, size.clone(), &sources);
    }
    size
}

/// Asks a value for a size. An argument of the function is asked only once, at the top.
fn query(b: &mut Builder, value: Value, dimension: usize) -> Affine {
    let ask = |b: &mut Builder| match b.ty(value).is_memref() {
        true => buffer::Dim::build(b, value, dimension),
        false => graph::Dim::build(b, value, dimension),
    };
    // While a function is built, its block has no owner.
    let is_outermost = |&block: &Block| b.owner(block).is_none_or(|owner| b.has(owner, Traits::SYMBOL));
    let Some(block) = b.scope(value).filter(|_| b.definer(value).is_none()).filter(is_outermost) else {
        return ask(b).into();
    };
    if let Some(Size::Is(size)) = b.known_size(value, dimension).cloned() {
        // Passes put ops at the top too, and those may need a size that was asked for before they came.
        if let Some(query) = size.as_value().and_then(|size| late_query(b, size, block)) {
            b.move_to_top(query);
        }
        return size;
    }
    let size = match b.first(block) {
        Some(first) => ask(&mut b.moved_before(first)),
        None => ask(&mut b.moved_to_end(block)),
    };
    b.remember_size(value, dimension, Size::Is(size.into()), &[size]);
    size.into()
}

/// The op of this block that asks for a size, if more than the pooled constants and other such ops precede it.
fn late_query(body: &Body, size: Value, block: Block) -> Option<Op> {
    let query = body.definer(size).filter(|&op| body.parent(op) == Some(block) && is_query(body, op))?;
    let other = std::iter::successors(Some(query), |&op| body.previous(op)).find(|&op| !is_query(body, op))?;
    (!body.is_pooled(other)).then_some(query)
}

/// The value and the dimension whose size `size` is, if it asks for one.
pub fn queried(body: &Body, size: Value) -> Option<(Value, usize)> {
    let of_tensor = body.producer::<graph::Dim>(size).map(|dim| (dim.source(body), dim.dimension(body)));
    of_tensor.or_else(|| body.producer::<buffer::Dim>(size).map(|dim| (dim.source(body), dim.dimension(body))))
}

/// The first op that may use a value.
pub fn after_definition(body: &Body, value: Value) -> Op {
    let next = match (body.definer(value), body.scope(value)) {
        (Some(op), _) => body.next(op),
        // What is built there may ask for the size of an argument, and get one of the ops at the top.
        (None, Some(block)) if Some(block) == body.entry() => body.ops(block).find(|&op| !is_preamble(body, op)),
        (None, block) => block.and_then(|block| body.first(block)),
    };
    next.expect("a terminator follows the value")
}

/// Whether an op asks an argument for a size.
fn is_query(body: &Body, op: Op) -> bool {
    (body.is::<graph::Dim>(op) || body.is::<buffer::Dim>(op)) && body.definer(body.operands(op)[0]).is_none()
}

fn is_preamble(body: &Body, op: Op) -> bool {
    body.has(op, Traits::CONSTANT) || is_query(body, op)
}

/// The earliest op of a function's block before which one can build with sizes. [`size`] may return the result of any op
/// there that asks an argument for one, so those are moved ahead of it.
pub fn first_working_op(body: &mut Body, block: Block) -> Op {
    let first = body.ops(block).find(|&op| !is_preamble(body, op)).expect("it has a terminator");
    let late: Vec<_> =
        std::iter::successors(Some(first), |&op| body.next(op)).filter(|&op| is_query(body, op)).collect();
    late.into_iter().for_each(|query| body.move_before(query, first));
    first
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
pub fn check_dimensions(dimensions: &[usize], rank: usize) -> Result<()> {
    for (position, dimension) in dimensions.iter().enumerate() {
        ensure!(*dimension < rank, "there is no dimension {dimension}: the rank is {rank}");
        ensure!(!dimensions[..position].contains(dimension), "dimension {dimension} is named twice");
    }
    Ok(())
}

/// Checks that some operands have one shape at run time, and returns it.
pub(crate) fn common_shape<'a>(mut shapes: impl Iterator<Item = &'a [i64]>) -> Result<&'a [i64]> {
    let first = shapes.next().unwrap_or_default();
    for other in shapes {
        ensure!(other == first, "the operands' shapes differ: {first:?} and {other:?}");
    }
    Ok(first)
}

/// Checks that a list has one entry for each dimension.
pub fn check_rank<T>(name: &str, list: &[T], rank: usize) -> Result<()> {
    ensure!(list.len() == rank, "there must be {rank} {name}, not {}", list.len());
    Ok(())
}

/// Checks that a list has one positive entry for each dimension.
pub fn check_steps(name: &str, list: &[i64], rank: usize) -> Result<()> {
    ensure!(
        list.iter().all(|step| (1..=Type::MAX_ELEMENTS).contains(step)),
        "the {name} must be positive, and at most 2^39"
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
