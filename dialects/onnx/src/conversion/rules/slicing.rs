//! Operators that cut tensors, or add to their edges.

use terrace_core::Type;

use super::prelude::*;

operators! {
    "CenterCropPad-18(input_data, #shape) axes" => center_crop_pad,
    "Pad-2(data, #pads, constant_value?, !axes?) mode pads value" => pad_node,
    "Slice-1(data, #starts, #ends, !axes?, !steps?) starts ends axes" => slice,
    "Split-2(input, #split?) axis num_outputs split" => split_node,
}

fn slice(n: &Node, b: &mut Builder) -> Result<Value> {
    let (mut data, starts, ends) = (n.input(0)?, n.sizes(b, 1)?, n.sizes(b, 2)?);
    let axes = n.integers(b, 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let (axes, steps) = (node::axes(&axes, b.ty(data).rank())?, n.integers(b, 4)?.unwrap_or(vec![1; starts.len()]));
    ensure!([ends.len(), axes.len(), steps.len()] == [starts.len(); 3], "its lists differ in length");
    let zero = Affine::from(0);
    for (position, (axis, step)) in axes.into_iter().zip(steps).enumerate() {
        ensure!(step != 0, "a step is zero");
        let size = shape::size(b, data, axis);
        let [start, mut end] = [&starts, &ends].map(|bounds| bound(b, &bounds[position], &size));
        let mut start = sizes::max(b, &start, &zero);
        if step < 0 {
            data = reverse(b, data, vec![axis])?;
            (start, end) = (sizes::max(b, &(size.clone() - 1 - start), &zero), size.clone() - 1 - end);
            let is_open = is_open_end(n, b, position)?;
            end = sizes::select(b, is_open, &size, &end);
        }
        let (end, stride) = (sizes::min(b, &end, &size), step.abs().min(Type::MAX_ELEMENTS));
        let span = sizes::max(b, &(end - &start), &zero);
        let window = [sizes::min(b, &start, &size), sizes::div_up(b, &span, stride)];
        data = strided(b, data, axis, window, stride)?;
    }
    Ok(data)
}

/// The position that a start or an end names. One that is data may be any `i64`, which must not overflow later.
fn bound(b: &mut Builder, given: &Affine, size: &Affine) -> Affine {
    let is_data = given.terms().iter().any(|term| b.producer::<graph::Convert>(term.0).is_some());
    let position = sizes::from_end(b, given, size);
    if !is_data {
        return position;
    }
    let position = sizes::max(b, &position, &(-1).into());
    sizes::min(b, &position, size)
}

/// Whether an end is the greatest `i32` or `i64`. That stands for no end at all, whichever way the steps go.
fn is_open_end(n: &Node, b: &mut Builder, position: usize) -> Result<Value> {
    let end = n.scalars(b, 2)?[position];
    let end = sizes::of_scalar(b, end);
    let tests = [i32::MAX.into(), i64::MAX].map(|greatest| sizes::compare(b, Predicate::Eq, &end, &greatest.into()));
    Ok(sizes::apply(b, Function::Or, &tests, Element::I1))
}

fn split_node(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (input, count) = (n.input(0)?, n.output_count() as i64);
    let axis = n.axis(b, input, 0)?;
    ensure!(count > 0 && n.int("num_outputs", count)? == count, "it has the wrong number of outputs");
    let lengths = n.optional_lengths(b, 1)?.filter(|given| !given.is_empty()).unwrap_or_else(|| {
        let size = shape::size(b, input, axis);
        let each = sizes::div_up(b, &size, count);
        [vec![each.clone(); count as usize - 1], vec![size - each * (count - 1)]].concat()
    });
    ensure!(lengths.len() == n.output_count(), "it needs a length for each output");
    cut(b, input, axis, lengths)
}

/// Cuts a tensor into pieces that together are all of it.
pub(super) fn cut(b: &mut Builder, tensor: Value, axis: usize, lengths: Vec<Affine>) -> Result<Vec<Value>> {
    let (mut end, mut pieces) = (Affine::from(0), Vec::new());
    for length in lengths {
        pieces.push(narrow(b, tensor, axis, &end, &length)?);
        end = end + length;
    }
    let size = shape::size(b, tensor, axis);
    sizes::require(b, &end, Predicate::Eq, &size, "the lengths do not add up to the size of the axis")?;
    Ok(pieces)
}

fn pad_node(n: &Node, b: &mut Builder) -> Result<Value> {
    let (mut data, amounts, ty) = (n.input(0)?, n.sizes(b, 1)?, b.ty(n.input(0)?));
    let axes = n.integers(b, 3)?.map_or(Ok((0..ty.rank()).collect()), |axes| node::axes(&axes, ty.rank()))?;
    ensure!(amounts.len() == 2 * axes.len(), "it needs two amounts for each of {} axes", axes.len());
    let mut edges = [vec![Affine::from(0); ty.rank()], vec![Affine::from(0); ty.rank()]];
    for (position, amount) in amounts.into_iter().enumerate() {
        edges[position / axes.len()][axes[position % axes.len()]] = amount;
    }
    let mode = n.choice("mode", "constant reflect edge wrap")?;
    if mode == "constant" {
        let has_fill = n.optional(2)?.is_some_and(|fill| b.ty(fill).count() != Some(0));
        let fill =
            if has_fill { n.scalar(b, 2)? } else { b.constant(Scalar::float(ty.element(), n.float("value", 0.0)?)) };
        return pad_from(b, data, fill, 0, [&edges[0], &edges[1]]);
    }
    for axis in (0..ty.rank()).filter(|&axis| edges[0][axis] != 0 || edges[1][axis] != 0) {
        data = extend(b, data, axis, [&edges[0][axis], &edges[1][axis]], mode)?;
    }
    Ok(data)
}

/// Pads an axis with its own elements, of those that negative amounts leave.
fn extend(b: &mut Builder, data: Value, axis: usize, [low, high]: [&Affine; 2], mode: &str) -> Result<Value> {
    let size = shape::size(b, data, axis);
    let [before, after] = [low, high].map(|amount| sizes::max(b, &(amount.clone() * -1), &0.into()));
    let kept = size.clone() - &before - after;
    let (data, positions) = (narrow(b, data, axis, &before, &kept)?, range(b, &(size + low + high), Element::I64)?);
    let operands = [positions, size_tensor(b, &(before + low), Element::I64), size_tensor(b, &kept, Element::I64)];
    let sources = map(b, operands, |[position, added, size]| {
        let (source, period) = (position - added, (size * 2 - 2).max(1));
        match mode {
            "wrap" => (source % size + size) % size,
            "reflect" => (source.abs() % period).min(period - source.abs() % period),
            _ => source,
        }
    })?;
    take(b, data, sources, axis)
}

fn center_crop_pad(n: &Node, b: &mut Builder) -> Result<Value> {
    let (mut data, wanted, ty) = (n.input(0)?, n.sizes(b, 1)?, b.ty(n.input(0)?));
    let axes = n.ints("axes")?.map_or(Ok((0..ty.rank()).collect()), |axes| node::axes(&axes, ty.rank()))?;
    ensure!(wanted.len() == axes.len(), "it needs a size for each of {} axes", axes.len());
    for (axis, wanted) in axes.into_iter().zip(wanted) {
        let (added, zero) = (wanted - shape::size(b, data, axis), b.constant(Scalar::int(ty.element(), 0)));
        let low = sizes::div(b, &added, &2.into());
        data = pad_from(b, data, zero, axis, [std::slice::from_ref(&low), &[added - &low]])?;
    }
    Ok(data)
}
