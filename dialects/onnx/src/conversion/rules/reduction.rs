//! Reductions and running totals.

use super::prelude::*;
use crate::conversion::loops::{Direction, running_total};

operators! {
    "ArgMax-1(data) axis keepdims select_last_index" => |n, b| position_of(n, b, Predicate::Gt),
    "ArgMin-1(data) axis keepdims select_last_index" => |n, b| position_of(n, b, Predicate::Lt),
    "CumProd-26(x, !axis) exclusive reverse" in f32 => |n, b| {
        let (x, axis, direction) = accumulated(n, b)?;
        let one = Scalar::int(b.ty(x).element(), 1);
        running_total(b, (x, axis), one, direction, graph::Mul::build)
    },
    "CumSum-11(x, !axis) exclusive reverse" in f32 => cumulative_sum,
    "LogCumSumExp-29(X) axis" in f32 => |n, b| {
        let (x, axis) = (n.input(0)?, n.axis(b, n.input(0)?, 0)?);
        running_total(b, (x, axis), Scalar::lowest(b.ty(x).element()), Direction::default(), |b, total, next| {
            formula(b, [total, next], |[x, y]| x.max(y) + (-(x - y).abs().unless(x.eq(y), 0.0)).exp().log1p())
        })
    },
    "ReduceL1-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| {
        over_axes(n, b, |b, x, axes| sum_of(b, x, axes, |x| x.abs()))
    },
    "ReduceL2-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| {
        over_axes(n, b, |b, x, axes| in_floats(b, x, |b, x| lp_norm(b, x, axes, 2)))
    },
    "ReduceLogSum-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| {
        over_axes(n, b, |b, x, axes| in_floats(b, x, |b, x| log_sum(b, x, axes)))
    },
    "ReduceLogSumExp-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| {
        over_axes(n, b, |b, x, axes| in_floats(b, x, |b, x| log_sum_exp(b, x, axes)))
    },
    "ReduceMax-1(data, !axes?) axes keepdims noop_with_empty_axes" => |n, b| plain(n, b, Function::Max),
    "ReduceMean-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| over_axes(n, b, mean),
    "ReduceMin-1(data, !axes?) axes keepdims noop_with_empty_axes" => |n, b| plain(n, b, Function::Min),
    "ReduceProd-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| plain(n, b, Function::Mul),
    "ReduceSum-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| plain(n, b, Function::Add),
    "ReduceSumSquare-1(data, !axes?) axes keepdims noop_with_empty_axes" in f32 => |n, b| {
        over_axes(n, b, |b, x, axes| sum_of(b, x, axes, |x| x * x))
    },
}

fn over_axes(
    n: &Node,
    b: &mut Builder,
    reduce: impl FnOnce(&mut Builder, Value, &[usize]) -> Result<Value>,
) -> Result<Value> {
    let (data, rank) = (n.input(0)?, b.ty(n.input(0)?).rank());
    let mut axes = node::axis_set(&n.integers(b, 1)?.unwrap_or_default(), rank)?;
    if axes.is_empty() && !n.is_one("noop_with_empty_axes", false)? {
        axes.extend(0..rank);
    }
    let reduced = reduce(b, data, &axes)?;
    if n.is_one("keepdims", true)? { keep_dims(b, reduced, &axes) } else { Ok(reduced) }
}

fn plain(n: &Node, b: &mut Builder, function: Function) -> Result<Value> {
    over_axes(n, b, |b, x, axes| reduce(b, function, x, axes))
}

fn sum_of(b: &mut Builder, x: Value, axes: &[usize], term: impl FnOnce(Term) -> Term) -> Result<Value> {
    let terms = formula(b, [x], |[x]| term(x));
    reduce(b, Function::Add, terms, axes)
}

/// Computes with integers as `f64`, and truncates the result.
fn in_floats(b: &mut Builder, x: Value, compute: impl FnOnce(&mut Builder, Value) -> Result<Value>) -> Result<Value> {
    let floats = if b.ty(x).element().is_float() { x } else { graph::convert(b, x, Element::F64) };
    compute(b, floats).map(|result| convert_like(b, result, x))
}

pub(super) fn lp_norm(b: &mut Builder, x: Value, axes: &[usize], p: i64) -> Result<Value> {
    lp_norm_by(b, x, p, |b, terms| reduce(b, Function::Add, terms, axes))
}

/// The `p`th root of the sums that `sum` makes of the `p`th powers of the magnitudes.
pub(super) fn lp_norm_by(
    b: &mut Builder,
    x: Value,
    p: i64,
    sum: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Value> {
    ensure!(p > 0, "`p` must be positive");
    let powers = formula(b, [x], |[x]| match p {
        1 => x.abs(),
        2 => x * x,
        _ => x.abs().pow(p),
    });
    let sums = sum(b, powers)?;
    map(b, [sums], |[sum]| match p {
        1 => sum,
        2 => sum.sqrt(),
        _ => sum.pow(1.0 / p as f64),
    })
}

fn log_sum(b: &mut Builder, x: Value, axes: &[usize]) -> Result<Value> {
    let sum = reduce(b, Function::Add, x, axes)?;
    map(b, [sum], |[sum]| sum.log())
}

fn log_sum_exp(b: &mut Builder, x: Value, axes: &[usize]) -> Result<Value> {
    let greatest = reduce(b, Function::Max, x, axes)?;
    let shift = map(b, [greatest], |[greatest]| greatest.unless(!greatest.finite(), 0.0))?;
    let spread = keep_dims(b, shift, axes)?;
    let terms = map(b, [x, spread], |[x, shift]| (x - shift).exp())?;
    let sum = reduce(b, Function::Add, terms, axes)?;
    map(b, [sum, shift], |[sum, shift]| sum.log() + shift)
}

fn position_of(n: &Node, b: &mut Builder, better: Predicate) -> Result<Value> {
    let (data, axis) = (n.input(0)?, n.axis(b, n.input(0)?, 0)?);
    let size = shape::size(b, data, axis);
    sizes::require(b, &size, Predicate::Gt, &0.into(), "the axis is empty")?;
    let positions = arg_best(b, data, axis, better, n.flag("select_last_index", false)?)?;
    if n.is_one("keepdims", true)? { unsqueeze(b, positions, axis) } else { Ok(positions) }
}

/// The input of a running total, its axis and its direction.
fn accumulated(n: &Node, b: &mut Builder) -> Result<(Value, usize, Direction)> {
    let (x, Some(&[axis])) = (n.input(0)?, n.integers(b, 1)?.as_deref()) else { bail!("it needs one axis") };
    let direction = Direction { backward: n.strict_flag("reverse")?, exclusive: n.strict_flag("exclusive")? };
    Ok((x, node::axis(axis, b.ty(x).rank())?, direction))
}

fn cumulative_sum(n: &Node, b: &mut Builder) -> Result<Value> {
    let (mut terms, axis, Direction { backward, exclusive }) = accumulated(n, b)?;
    let zero = b.constant(Scalar::int(b.ty(terms).element(), 0));
    if exclusive {
        // Each term moves one step on, and the last drops out.
        let (length, before) = (shape::size(b, terms, axis), i64::from(!backward));
        let padded = pad_from(b, terms, zero, axis, [&[before.into()], &[(1 - before).into()]])?;
        terms = narrow(b, padded, axis, 1 - before, length)?;
    }
    make(b, graph::RunningSum::state(terms, zero, axis, backward))
}
