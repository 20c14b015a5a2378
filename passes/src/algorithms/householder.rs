//! A small QR factorization as straight-line code on scalars, with LAPACK's reflectors.

use terrace_core::{Builder, Element, Value};
use terrace_dialects::build::formula::{formula, formulas};
use terrace_dialects::graph::{self, Qr, float_like};

use super::less_product;
use super::unrolled::{for_each_problem, matrices};
use crate::rounding::fusible_product;

pub(super) fn qr(op: Qr, b: &mut Builder) -> Vec<Value> {
    let (batch, [m, n]) = matrices(b, op.inputs(b)[0]);
    for_each_problem(b, op.op(), [&batch; 2], |b, operands| {
        let mut columns: Vec<Vec<_>> = (0..n).map(|j| (0..m).map(|i| operands[0][i * n + j]).collect()).collect();
        let mut taus = Vec::new();
        for k in 0..m.min(n) {
            let (done, rest) = columns.split_at_mut(k + 1);
            let vector = &mut done[k][k..];
            let Some((tau, skips)) = make_reflector(b, vector) else {
                taus.push(float_like(b, vector[0], 0.0));
                continue;
            };
            rest.iter_mut().for_each(|column| reflect(b, &vector[1..], [tau, skips], &mut column[k..]));
            taus.push(tau);
        }
        vec![(0..m * n).map(|at| columns[at % n][at / n]).collect(), taus]
    })
}

/// Replaces `x` by its element of `R` and the tail of its reflector. Gives the tau, and whether the tail was zero
/// already, unless there is no tail.
fn make_reflector(b: &mut Builder, x: &mut [Value]) -> Option<(Value, Value)> {
    let (head, tail) = x.split_first_mut()?;
    let magnitudes: Vec<_> = tail.iter().map(|&x| graph::Abs::build(b, x)).collect();
    let tail_size = sum(b, &magnitudes)?;

    // Scaling by a power of two keeps the squares of a huge or tiny vector in range.
    let (limit, step) = if b.ty(*head).element() == Element::F32 { (40, 90) } else { (300, 600) };
    let (limit, step) = (2_f64.powi(limit), 2_f64.powi(step));
    let one = float_like(b, *head, 1.0);
    let scales = formulas(b, [*head, tail_size, one], |[head, tail_size, one]| {
        let size = head.abs() + tail_size;
        let (is_huge, is_tiny) = (size.gt(limit), size.lt(limit.recip()));
        [step, step.recip()].map(|step| one.unless(is_tiny, step).unless(is_huge, step.recip())).into()
    });
    let alpha = graph::Mul::build(b, *head, scales[0]);
    tail.iter_mut().for_each(|x| *x = graph::Mul::build(b, *x, scales[0]));

    let squares: Vec<_> = [alpha].iter().chain(&*tail).map(|&x| fusible_product(b, x, x)).collect();
    let total = sum(b, &squares)?;
    let skips = formula(b, [tail_size], |[size]| size.eq(0.0));
    let found = formulas(b, [*head, alpha, total, scales[1], skips], |[head, alpha, total, unscale, skips]| {
        let beta = -total.sqrt().copy_sign(alpha);
        let (tau, inverse) = ((beta - alpha) / beta, 1.0 / (alpha - beta));
        vec![(beta * unscale).unless(skips, head), tau.unless(skips, 0.0), inverse.unless(skips, 0.0)]
    });
    *head = found[0];
    tail.iter_mut().for_each(|x| *x = graph::Mul::build(b, *x, found[2]));
    Some((found[1], skips))
}

/// Subtracts `tau * v * dot(v, column)`, where `v` is a one and then the tail.
fn reflect(b: &mut Builder, tail: &[Value], [tau, skips]: [Value; 2], column: &mut [Value]) {
    let mut terms = vec![column[0]];
    terms.extend(tail.iter().zip(&column[1..]).map(|(&v, &x)| fusible_product(b, v, x)));
    let Some(dot) = sum(b, &terms) else { return };
    let weight = formula(b, [tau, dot, skips], |[tau, dot, skips]| (tau * dot).unless(skips, 0.0));
    column[0] = graph::Sub::build(b, column[0], weight);
    column[1..].iter_mut().zip(tail).for_each(|(x, &v)| *x = less_product(b, *x, weight, v));
}

/// Adds in short chains, since each step of the factorization waits for the one before.
fn sum(b: &mut Builder, terms: &[Value]) -> Option<Value> {
    const CHAIN: usize = 3;
    if terms.len() <= CHAIN {
        return terms.iter().copied().reduce(|total, term| graph::Add::build(b, total, term));
    }
    let (early, late) = terms.split_at(terms.len() / 2);
    let (early, late) = (sum(b, early)?, sum(b, late)?);
    Some(graph::Add::build(b, early, late))
}
