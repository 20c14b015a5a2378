//! Operators whose positions are data. An index that is out of range is a run-time error.

use super::prelude::*;

operators! {
    "Gather-1(data, indices) axis" => gather_node,
    "GatherElements-11(data, indices) axis" => |n, b| {
        let indices = element_indices(n, b)?;
        gather_from_any(b, n.input(0)?, &indices, &Vec::from_iter(0..indices.len()))
    },
    "GatherND-11(data, indices) batch_dims" => |n, b| {
        let Ok(batch_rank) = n.int("batch_dims", 0)?.try_into() else { bail!("`batch_dims` is negative") };
        let indices = tuple_indices(n, b, batch_rank)?;
        gather_from_any(b, n.input(0)?, &indices, &Vec::from_iter(0..indices.len()))
    },
    "ReverseSequence-10(input, sequence_lens) batch_axis time_axis" => reverse_sequence,
    "Scatter-9(data, indices, updates) axis" => scatter_elements,
    "ScatterElements-11(data, indices, updates) axis reduction" => scatter_elements,
    "ScatterND-11(data, indices, updates) reduction" => scatter_nd,
    "TensorScatter-24(past_cache, update, write_indices?) axis mode" => tensor_scatter,
}

fn gather_node(n: &Node, b: &mut Builder) -> Result<Value> {
    let [data, indices] = n.first()?;
    let (axis, ty) = (n.axis(b, data, 0)?, b.ty(indices));
    let size = shape::size(b, data, axis);
    // A slice checks its own position, and loops recognize it as a row of a sequence.
    if ty.rank() == 0 && ty.element().is_signed() {
        let position = n.size(b, 1)?;
        let position = sizes::from_end(b, &position, &size);
        if position.as_constant().zip(size.as_constant()).is_none_or(|(position, size)| (0..size).contains(&position)) {
            return at(b, data, axis, position);
        }
    }
    let indices = checked(b, indices, &size)?;
    take_from_any(b, data, indices, axis)
}

/// An index for each dimension of the data, from indices that replace only the position along `axis`.
fn element_indices(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let [data, indices] = n.first()?;
    let (axis, sizes, counts) = (n.axis(b, data, 0)?, shape::sizes(b, data), shape::sizes(b, indices));
    ensure!(sizes.len() == counts.len(), "the data and the indices differ in rank");
    for d in shape::other_dimensions(&[axis], sizes.len()) {
        sizes::require(b, &counts[d], Predicate::Le, &sizes[d], "the indices are larger than the data")?;
    }
    let indices = checked(b, indices, &sizes[axis])?;
    along_axis(b, indices, axis)
}

/// An index for each of the first dimensions of the data, from indices whose last dimension holds tuples.
fn tuple_indices(n: &Node, b: &mut Builder, batch_rank: usize) -> Result<Vec<Value>> {
    let [data, tuples] = n.first()?;
    let (sizes, mut counts) = (shape::sizes(b, data), shape::sizes(b, tuples));
    let Some(length) = counts.pop() else { bail!("the indices have rank 0") };
    let length = fixed(&length, "the last dimension of the indices")? as usize;
    ensure!(batch_rank <= counts.len() && batch_rank + length <= sizes.len(), "there are too many indices");
    let mut indices = Vec::new();
    for d in 0..batch_rank {
        sizes::require(b, &counts[d], Predicate::Eq, &sizes[d], "the batch dimensions differ")?;
        indices.push(iota(b, &counts, d, Element::I64)?);
    }
    for (position, size) in (0..).zip(&sizes[batch_rank..batch_rank + length]) {
        let component = at(b, tuples, counts.len(), position)?;
        indices.push(checked(b, component, size)?);
    }
    Ok(indices)
}

fn scatter_elements(n: &Node, b: &mut Builder) -> Result<Value> {
    let indices = element_indices(n, b)?;
    reduce_into(n, b, n.input(0)?, &indices)
}

fn scatter_nd(n: &Node, b: &mut Builder) -> Result<Value> {
    let (data, indices) = (n.input(0)?, tuple_indices(n, b, 0)?);
    if !indices.is_empty() {
        return reduce_into(n, b, data, &indices);
    }
    // An empty tuple names the whole tensor, which is the only row of another.
    let (counts, whole) = (shape::sizes(b, n.input(1)?), unsqueeze(b, data, 0)?);
    let first = zeros(b, Element::I64, &counts[..counts.len() - 1])?;
    let whole = reduce_into(n, b, whole, &[first])?;
    squeeze(b, whole, &[0])
}

fn reduce_into(n: &Node, b: &mut Builder, data: Value, indices: &[Value]) -> Result<Value> {
    let function = match n.choice("reduction", "none add mul max min mean")? {
        "add" => Some(Function::Add),
        "mul" => Some(Function::Mul),
        "max" => Some(Function::Max),
        "min" => Some(Function::Min),
        "mean" => return scatter_mean(b, data, indices, n.input(2)?),
        _ => None,
    };
    let mut operands = [data, n.input(2)?];
    if matches!(function, Some(Function::Add | Function::Mul)) {
        // Many updates may meet in one element.
        operands = operands.map(|operand| widen(b, operand));
    }
    let combined = scatter(b, operands[0], indices, operands[1], function)?;
    Ok(convert_like(b, combined, data))
}

/// The sums are made in a type in which they do not overflow.
fn scatter_mean(b: &mut Builder, data: Value, indices: &[Value], updates: Value) -> Result<Value> {
    let element = b.ty(data).element();
    ensure!(element.is_float() || (8..64).contains(&element.bits()), "the mean of {element} is not supported");
    let wide = if element.is_float() { Element::F64 } else { Element::I64 };
    let terms = [data, updates].map(|tensor| graph::convert(b, tensor, wide));
    let ones = terms.map(|tensor| graph::filled_like(b, tensor, Scalar::int(wide, 1)));
    let [sums, counts] =
        [terms, ones].map(|[target, updates]| scatter(b, target, indices, updates, Some(Function::Add)));
    map(b, [sums?, counts?], |[sum, count]| {
        let floored = if element.is_float() { sum } else { sum.unless(sum.lt(0), sum - count + 1) };
        (floored / count).convert(element)
    })
}

fn reverse_sequence(n: &Node, b: &mut Builder) -> Result<Value> {
    let (input, axes) = (n.input(0)?, [n.int("time_axis", 0)?, n.int("batch_axis", 1)?]);
    let (sizes, axes) = (shape::sizes(b, input), node::axes(&axes, 2)?);
    let Some(plane) = sizes.first_chunk::<2>() else { bail!("{} has too few dimensions", b.ty(input)) };
    let lengths = sequence_lengths(b, n.input(1)?, &plane[axes[1]], &plane[axes[0]])?;
    let operands = [iota(b, plane, axes[0], Element::I64)?, align(b, lengths, axes[1], 2)?];
    let sources = map(b, operands, |[time, length]| time.unless(time.lt(length), length - 1 - time))?;
    let indices = along_axis(b, sources, axes[0])?;
    gather_from_any(b, input, &indices, &[0, 1])
}

/// A length for each of `batch` sequences, none of which may exceed `most`.
pub(super) fn sequence_lengths(b: &mut Builder, lengths: Value, batch: &Affine, most: &Affine) -> Result<Value> {
    let lengths = with_sizes(b, lengths, std::slice::from_ref(batch))?;
    let operands = [integers(b, lengths)?, size_tensor(b, most, Element::I64)];
    let fit = map(b, operands, |[length, most]| length.ge(0) & length.le(most))?;
    assert_all(b, fit, "the length of a sequence is out of range")?;
    Ok(operands[0])
}

fn tensor_scatter(n: &Node, b: &mut Builder) -> Result<Value> {
    let [cache, update] = n.first()?;
    let (axis, sizes, counts) = (n.axis(b, cache, -2)?, shape::sizes(b, cache), shape::sizes(b, update));
    ensure!(axis > 0 && sizes.len() == counts.len(), "the update does not fit the cache");
    let leading = [&sizes[..axis], &counts[axis..=axis]].concat();
    let starts = n.optional(2)?.map_or_else(|| zeros(b, Element::I64, &sizes[..1]), Ok)?;
    let starts = with_sizes(b, starts, &sizes[..1])?;
    let operands = [
        iota(b, &leading, axis, Element::I64)?,
        align(b, starts, 0, axis + 1)?,
        size_tensor(b, &sizes[axis], Element::I64),
    ];
    let is_circular = n.choice("mode", "linear circular")? == "circular";
    let places = map(b, operands, |[offset, start, size]| {
        // A negative place must not count from the end.
        let place = offset + start;
        if is_circular { (place % size + size) % size } else { place.unless(place.lt(0), size) }
    })?;
    let places = checked(b, places, &sizes[axis])?;
    let indices = along_axis(b, places, axis)?;
    scatter(b, cache, &indices, update, None)
}
