//! Attention in many spellings: two products, with work along the rows of the first one's result between them.

use terrace_core::{Element, Scalar};

use super::rounding::Judged;
use super::{Array, Generator, Size};

/// The dimension of the scores that goes along the keys. The batch and the rows come before it.
const KEYS: usize = 2;

pub(super) fn program(g: &mut Generator) -> Vec<Judged> {
    let element = g.pick(&[Element::F32, Element::F32, Element::F64, Element::F16]);
    let mut size = |choices: &[i64]| Size { n: g.pick(choices), is_dynamic: g.one_in(5) };
    let (batch, rows, keys) = (size(&[1, 2, 3]), size(&[8, 17, 33]), size(&[24, 64, 67, 130]));
    let (depth, width) = (size(&[4, 7, 16, 36]), size(&[8, 9, 20]));

    let (queries, summed) = matrices(g, batch, rows, depth, element);
    let mut scores = product(g, &queries, summed, keys);
    let scale = g.number_like(&scores, 1.0 / depth.n as f64);
    scores = g.apply("mul", &[&scores, &scale]);
    if g.rng.bool() {
        let along = g.pick(&[&[1, KEYS][..], &[0, KEYS], &[0, 1, KEYS], &[1]]);
        let bias = g.argument(&terrace_dialects::shape::pick(&scores.shape, along), element);
        let bias = g.broadcast(&bias, &scores.shape, along);
        scores = g.apply("add", &[&scores, &bias]);
    }
    // An infinite constant is printed as its bits, which the oracle would misread in its wider type.
    let [zero, minus_one] = [0.0, -1.0].map(|number| g.constant(Scalar::float(element, number)));
    let lowest = g.value(format_args!("graph.div {minus_one}, {zero} : {element}"));
    if g.one_in(3) {
        scores = causal(g, &scores, &lowest);
    }

    let (maxima, spread) = along_rows(g, &lowest, "max", &scores);
    let shifted = g.apply("sub", &[&scores, &spread]);
    let function = g.pick(&["exp", "exp", "exp", "logistic"]);
    let mut weights = g.apply(function, &[&shifted]);
    let (sums, spread) = along_rows(g, &zero, "add", &weights);
    let divides_first = !g.one_in(3);
    if divides_first {
        weights = g.apply("div", &[&weights, &spread]);
    }
    let mut result = product(g, &weights, KEYS, width);
    if !divides_first {
        let spread = g.broadcast(&sums, &result.shape, &[0, 1]);
        result = g.apply("div", &[&result, &spread]);
    }

    let tolerance = if element.is_half() { 8.0 / 1024.0 } else { 1e-4 };
    let others = [maxima, sums, weights].into_iter().filter(|_| g.one_in(6));
    std::iter::once(result).chain(others).map(|array| (array, Some(tolerance))).collect()
}

/// A new argument that lies by rows or by columns, and its dimension that is summed over.
fn matrices(g: &mut Generator, batch: Size, lines: Size, depth: Size, element: Element) -> (Array, usize) {
    match g.rng.bool() {
        true => (g.argument(&[batch, lines, depth], element), 2),
        false => (g.argument(&[batch, depth, lines], element), 1),
    }
}

/// Multiplies a batch of matrices by a new one.
fn product(g: &mut Generator, x: &Array, summed: usize, columns: Size) -> Array {
    let (y, its) = matrices(g, x.shape[0], columns, x.shape[summed], x.element);
    let op = format!("graph.contract {x}, {y} batch [0] x [0] over [{summed}] x [{its}] : ({}, {}) ->", x.ty(), y.ty());
    g.array(op, x, &[x.shape[0], x.shape[3 - summed], columns])
}

/// A reduction of each row, and that repeated along the keys.
fn along_rows(g: &mut Generator, start: &str, function: &str, x: &Array) -> (Array, Array) {
    let reduced = g.reduce_by(&format!("combine graph.{function}"), start, x, &[KEYS]);
    let spread = g.broadcast(&reduced, &x.shape, &[0, 1]);
    (reduced, spread)
}

/// Masks the keys before each row's own. Every row keeps the last.
fn causal(g: &mut Generator, scores: &Array, lowest: &str) -> Array {
    let like = Array { element: Element::I32, shape: scores.shape[1..].to_vec(), ..scores.clone() };
    let sizes = g.sizes(&like.shape);
    let [row, key] = [0, 1].map(|d| g.array(format_args!("graph.iota {sizes} along {d} :"), &like, &like.shape));
    let last = g.constant(Scalar::int(Element::I32, like.shape[1].n - 1));
    let last = g.fill(&last, &like.shape, Element::I32);
    let first = g.apply("min", &[&row, &last]);
    let is_seen = g.compare("ge", &key, &first);
    let (is_seen, masked) =
        (g.broadcast(&is_seen, &scores.shape, &[1, KEYS]), g.fill(lowest, &scores.shape, scores.element));
    g.select(&is_seen, scores, &masked)
}
