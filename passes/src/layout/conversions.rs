//! Conversions between layouts, which are transposes: what they cost, and how few of them remain.

use rustc_hash::FxHashMap;
use terrace_core::{Attribute, Body, Builder, Result, Tensor, Type, Value};
use terrace_dialects::graph::Transpose;
use terrace_dialects::shape::{after_definition, pick};

use super::Layout;
use crate::cost::elements;

/// A tensor of at most this many elements lives in registers, and has no layout to speak of. An estimate: sixteen
/// vectors of `f32`.
const SMALL: i64 = 64;
/// What an element costs when a conversion changes the innermost dimension, and so cannot move whole vectors. An
/// estimate: a load, a shuffle and a store.
const SCATTERED: f64 = 3.0;

/// Whether the layout of a value can matter.
pub(super) fn matters(body: &Body, value: Value) -> bool {
    let ty = body.ty(value);
    ty.is_tensor() && ty.rank() > 1 && elements(ty) > SMALL
}

/// What a constant tensor holds.
pub(super) fn dense(body: &Body, value: Value) -> Option<Tensor> {
    match body.constant_value(value)? {
        Attribute::Dense(tensor) => Some(tensor.clone()),
        _ => None,
    }
}

/// What a constant holds, if it can be converted now without keeping two copies of it.
pub(super) fn foldable(body: &Body, value: Value) -> Option<&Tensor> {
    match body.constant_value(value)? {
        Attribute::Dense(tensor) if body.uses(value).len() == 1 || tensor.bytes().is_none() => Some(tensor),
        _ => None,
    }
}

pub(super) fn cost(ty: Type, from: &Layout, to: &Layout) -> f64 {
    let is_long = |d: &&usize| ty.shape()[**d] != 1;
    let [from, to] = [from, to].map(|layout| Vec::from_iter(layout.iter().filter(is_long)));
    match (from == to, from.last() == to.last()) {
        (true, _) => 0.0,
        (false, true) => elements(ty) as f64,
        (false, false) => elements(ty) as f64 * SCATTERED,
    }
}

/// Joins chains of transposes, removes those that do nothing, folds those of constants and shares the rest.
pub(super) fn simplify(body: &mut Body) -> Result<()> {
    let transposes = body.find::<Transpose>();
    for &outer in &transposes {
        if let Some(inner) = body.producer::<Transpose>(outer.input(body)) {
            let permutation = pick(&inner.permutation(body), &outer.permutation(body));
            body.mutate(outer.op(), Transpose::state(inner.input(body), permutation));
        }
        if outer.permutation(body).is_sorted() {
            body.replace_uses(outer.result(body), outer.input(body));
        }
    }
    body.erase_dead(&Vec::from_iter(transposes.iter().map(|transpose| transpose.op())));

    let mut known = FxHashMap::default();
    for transpose in transposes {
        if body.is_erased(transpose.op()) {
            continue;
        }
        let (input, permutation) = (transpose.input(body), transpose.permutation(body));
        if let Some(folded) = foldable(body, input).map(|tensor| tensor.transposed(&permutation)) {
            let b = &mut Builder::before(body, transpose);
            let folded = b.constant(folded?);
            b.replace(transpose, [folded]);
            body.erase_dead(body.definer(input).as_slice());
            continue;
        }
        let first = *known.entry((input, permutation)).or_insert(transpose);
        if first != transpose {
            if body.parent(first.op()) != body.scope(input) {
                body.move_before(first.op(), after_definition(body, input));
            }
            let shared = first.result(body);
            Builder::before(body, transpose).replace(transpose, [shared]);
        }
    }
    Ok(())
}
