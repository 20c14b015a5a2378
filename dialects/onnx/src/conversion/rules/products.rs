//! Products of matrices.

use terrace_dialects::build::einsum::broadcasting_einsum;

use super::prelude::*;

operators! {
    "Det-11(X)" in f32 => determinant,
    "Einsum-12(Inputs*) equation" in f32 => |n, b| {
        let Some(equation) = n.string("equation")? else { bail!("it needs the attribute `equation`") };
        broadcasting_einsum(b, &equation, &n.all()?)
    },
    "Gemm-7(A, B, C?) alpha beta transA transB" in f32 => gemm,
    "GroupedMatMul-29(input, weights, group_indices, bias?) transB" in f32 => grouped,
    "MatMul-1(A, B)" => |n, b| matmul(b, n.input(0)?, n.input(1)?),
}

fn scaled(b: &mut Builder, x: Value, factor: f64) -> Result<Value> {
    ensure!(b.ty(x).element().is_float() || factor.fract() == 0.0, "integers cannot be scaled by {factor}");
    if factor == 1.0 { Ok(x) } else { map(b, [x], |[x]| x * factor) }
}

fn gemm(n: &Node, b: &mut Builder) -> Result<Value> {
    let [lhs, rhs] = n.first()?;
    let rank = b.ty(lhs).rank();
    ensure!(rank > 0 && b.ty(rhs).rank() == 2, "cannot multiply {} by {}", b.ty(lhs), b.ty(rhs));
    let lhs_summed = rank - 1 - usize::from(n.flag("transA", false)? && rank > 1);
    let product = make(b, graph::Contract::state(lhs, rhs, [], [], [lhs_summed], [n.flag("transB", false)?.into()]))?;
    let (product, beta) = (scaled(b, product, n.float("alpha", 1.0)?)?, n.float("beta", 1.0)?);
    let Some(addend) = n.optional(2)?.filter(|_| beta != 0.0) else { return Ok(product) };
    let (addend, sizes) = (scaled(b, addend, beta)?, shape::sizes(b, product));
    let addend = broadcast::expand(b, addend, &sizes)?;
    broadcast::apply(b, Function::Add, &[product, addend])
}

fn grouped(n: &Node, b: &mut Builder) -> Result<Value> {
    let [input, weights, groups] = n.first()?;
    let [count, _, _] = dims(b, weights)?;
    let groups = checked(b, groups, &count)?;
    let chosen = take(b, weights, groups, 0)?;
    let product = einsum(b, if n.flag("transB", false)? { "mk,msnk->msn" } else { "mk,mskn->msn" }, &[input, chosen])?;
    let Some(bias) = n.optional(3)? else { return Ok(product) };
    let [_, _, width] = dims(b, product)?;
    let bias = with_sizes(b, bias, &[count, width])?;
    let bias = take(b, bias, groups, 0)?;
    broadcast::apply(b, Function::Add, &[product, bias])
}

/// The product of the diagonal of U, negated for each row that was swapped with another.
fn determinant(n: &Node, b: &mut Builder) -> Result<Value> {
    let factored = terrace_dialects::build::tensors::make_all(b, graph::Lu::state(n.input(0)?))?;
    let (diagonal, pivots) = (einsum(b, "...ii->...i", &factored[..1])?, factored[1]);
    let (sizes, last) = (shape::sizes(b, diagonal), b.ty(diagonal).rank() - 1);
    let rows = iota(b, &sizes, last, b.ty(pivots).element())?;
    let factors = map(b, [diagonal, pivots, rows], |[x, pivot, row]| (-x).unless(pivot.eq(row), x))?;
    reduce(b, Function::Mul, factors, &[last])
}
