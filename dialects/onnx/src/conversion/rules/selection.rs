//! Operators that choose elements by their values.

use terrace_dialects::build::ordering::{least_positions, sort_key};

use super::prelude::*;
use crate::conversion::loops::{count_before, positions_where};

operators! {
    "Compress-9(input, condition) axis" => compress,
    "NonZero-9(X)" => non_zero,
    // The values come sorted whether they must or not.
    "TopK-1(X, K) axis k largest sorted" => |n, b| {
        let x = n.input(0)?;
        let k = if n.opset() < 10 { n.required_int("k")?.into() } else { n.size(b, 1)? };
        let (axis, is_largest) = (n.axis(b, x, -1)?, n.is_one("largest", true)?);
        ensure!(!b.ty(x).element().is_complex(), "complex numbers have no order");
        let keys = formula(b, [x], |[x]| if is_largest { !sort_key(x) } else { sort_key(x) });
        let positions = least_positions(b, keys, axis, &k)?;
        Ok(vec![graph::Gather::along(b, x, positions, axis), positions])
    },
    "Unique-11(X) axis sorted" => unique,
}

/// The first input and the axis to choose along. Without an axis the input is flattened.
fn input_and_axis(n: &Node, b: &mut Builder) -> Result<(Value, usize)> {
    let input = n.input(0)?;
    if n.optional_int("axis")?.is_some() { Ok((input, n.axis(b, input, 0)?)) } else { Ok((flatten(b, input)?, 0)) }
}

fn compress(n: &Node, b: &mut Builder) -> Result<Value> {
    let ((input, axis), condition) = (input_and_axis(n, b)?, graph::convert(b, n.input(1)?, Element::I1));
    // What the condition has beyond the end of the axis is ignored.
    let [length] = dims(b, condition)?;
    let size = shape::size(b, input, axis);
    let used = sizes::min(b, &length, &size);
    let condition = narrow(b, condition, 0, 0, used)?;
    let positions = positions_where(b, condition)?;
    take_from_any(b, input, positions, axis)
}

fn non_zero(n: &Node, b: &mut Builder) -> Result<Value> {
    let mask = graph::convert(b, n.input(0)?, Element::I1);
    // A scalar counts as a list of one.
    let sizes = if b.ty(mask).rank() == 0 { vec![1.into()] } else { shape::sizes(b, mask) };
    let mask = flatten(b, mask)?;
    let (mut rest, mut rows) = (positions_where(b, mask)?, Vec::new());
    for size in sizes.iter().rev() {
        let size = size_tensor(b, size, Element::I64);
        rows.insert(0, broadcast::apply(b, Function::Rem, &[rest, size])?);
        rest = broadcast::apply(b, Function::Div, &[rest, size])?;
    }
    stack(b, &rows, 0)
}

/// Sorts the slices along the axis, so that each group of equal ones starts with the one that came first.
fn unique(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (input, axis) = input_and_axis(n, b)?;
    let slices = move_axis(b, input, axis, 0)?;
    let rows = super::layout::to_matrix(b, slices, 1)?;
    let ([count, _], order) = (dims(b, rows)?, lexical_order(b, rows)?);
    let (positions, sorted) = (range(b, &count, Element::I64)?, take_from_any(b, rows, order, 0)?);
    let before = map(b, [positions], |[position]| position - 1)?;
    let previous = take_from_any(b, sorted, before, 0)?;
    let differs = map(b, [sorted, previous], |[x, y]| !(x.eq(y) | (x.nan() & y.nan())))?;
    let differs = reduce(b, Function::Or, differs, &[1])?;
    let is_first = map(b, [differs, positions], |[differs, position]| differs | position.eq(0))?;

    let (starts, earlier_groups) = (positions_where(b, is_first)?, count_before(b, is_first)?);
    let mut groups = map(b, [earlier_groups, is_first], |[earlier, is_first]| earlier.unless(!is_first, earlier - 1))?;
    let (mut firsts, [group_count]) = (take_from_any(b, order, starts, 0)?, dims(b, starts)?);
    if !n.is_one("sorted", true)? {
        let numbers = range(b, &group_count, Element::I64)?;
        let by_position = graph::Sort::by_first(b, &[firsts, numbers], 0, false);
        let renumbered = scatter(b, numbers, &[by_position[1]], numbers, None)?;
        (firsts, groups) = (by_position[0], take_from_any(b, renumbered, groups, 0)?);
    }
    let (none, ones) = (zeros(b, Element::I64, &[group_count])?, fill(b, Scalar::int(Element::I64, 1), &[count])?);
    let (inverse, counts) =
        (scatter(b, positions, &[order], groups, None)?, scatter(b, none, &[groups], ones, Some(Function::Add))?);
    Ok(vec![take_from_any(b, input, firsts, axis)?, firsts, inverse, counts])
}

/// The positions of the rows of a matrix in sorted order, by a stable sort for each column from the last.
fn lexical_order(b: &mut Builder, rows: Value) -> Result<Value> {
    let [count, width] = dims(b, rows)?;
    let (columns, unsorted) = (transpose(b, rows, &[1, 0])?, range(b, &count, Element::I64)?);
    let order = loops::scan(b, &width, &[(columns, true)], &[unsorted], |b, _, column, order| {
        let keys = take_from_any(b, column[0], order[0], 0)?;
        Ok(Step { states: vec![graph::Sort::by_first(b, &[keys, order[0]], 0, false)[1]], rows: vec![], stop: None })
    })?;
    Ok(order[0])
}
