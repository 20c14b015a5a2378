//! Ops that move elements by a fixed rule.

use terrace_core::Element;
use terrace_dialects::shape::pick;

use super::{Array, Generator, Rule, Size, count};
use crate::data;

pub(super) const RULES: &[Rule] =
    &[broadcast, reshape, reshape, transpose, reverse, pad, concatenate, iota, from_elements];

fn broadcast(g: &mut Generator, x: Array) -> Option<Array> {
    let (mut shape, at) = (x.shape.clone(), g.rng.usize(..=x.shape.len()));
    shape.insert(at, g.size(&x.shape));
    let dimensions: Vec<_> = (0..shape.len()).filter(|&d| d != at).collect();
    for &d in &dimensions {
        if shape[d] == 1.into() && g.rng.bool() {
            shape[d] = g.size(&shape);
        }
    }
    let shape = g.retyped(&shape);
    g.has_room_for(&shape).then(|| g.broadcast(&x, &shape, &dimensions))
}

fn reshape(g: &mut Generator, x: Array) -> Option<Array> {
    let (mut shape, d) = (x.shape.clone(), g.dimension(&x)?);
    if d > 0 && g.rng.bool() {
        let inner = shape.remove(d);
        shape[d - 1] = Size { n: shape[d - 1].n * inner.n, is_dynamic: shape[d - 1].is_dynamic || inner.is_dynamic };
    } else if !g.one_in(4) {
        let factors: Vec<_> = (1..=16).filter(|factor| shape[d].n % factor == 0).collect();
        let factor = g.pick(&factors);
        shape[d].n /= factor;
        shape.insert(d + g.rng.usize(..2), factor.into());
    }
    let shape = g.retyped(&shape);
    let sizes = g.has_room_for(&shape).then(|| g.sizes(&shape))?;
    Some(g.array(format_args!("graph.reshape {x} to {sizes} : {} ->", x.ty()), &x, &shape))
}

fn transpose(g: &mut Generator, x: Array) -> Option<Array> {
    let mut order = Vec::from_iter(0..x.shape.len());
    g.rng.shuffle(&mut order);
    (order.len() > 1).then(|| {
        g.array(format_args!("graph.transpose {x} dims {order:?} : {} ->", x.ty()), &x, &pick(&x.shape, &order))
    })
}

fn reverse(g: &mut Generator, x: Array) -> Option<Array> {
    let d = g.dimension(&x)?;
    Some(g.array(format_args!("graph.reverse {x} dims [{d}] :"), &x, &x.shape))
}

fn pad(g: &mut Generator, x: Array) -> Option<Array> {
    let amounts = [3, 3, 8]
        .map(|rarity| Vec::from_iter(x.shape.iter().map(|_| if g.one_in(rarity) { g.rng.i64(1..4) } else { 0 })));
    let fill = g.scalar(x.element);
    g.pad(&x, &fill, &amounts)
}

impl Generator {
    pub(super) fn pad(&mut self, x: &Array, fill: &str, [low, high, interior]: &[Vec<i64>; 3]) -> Option<Array> {
        let grown = |(d, size): (usize, &Size)| Size {
            n: low[d] + size.n + (size.n - 1).max(0) * interior[d] + high[d],
            ..*size
        };
        let shape: Vec<_> = x.shape.iter().enumerate().map(grown).collect();
        let op = format!("graph.pad {x} with {fill} low {low:?} high {high:?} interior {interior:?} : {} ->", x.ty());
        let like = Array { bound: x.bound.max(data::SMALL), ..x.clone() };
        (self.has_room_for(&shape) && !shape.is_empty()).then(|| self.array(op, &like, &shape))
    }
}

fn concatenate(g: &mut Generator, x: Array) -> Option<Array> {
    let (d, mut other) = (g.dimension(&x)?, x.shape.clone());
    if g.rng.bool() {
        other[d] = g.size(&x.shape);
    }
    let mut shape = x.shape.clone();
    shape[d] = Size { n: x.shape[d].n + other[d].n, is_dynamic: x.shape[d].is_dynamic || other[d].is_dynamic };
    let y = g.has_room_for(&shape).then(|| g.operand(&other, x.element))?;
    let [x, y] = if g.rng.bool() { [x, y] } else { [y, x] };
    let op = format!("graph.concatenate {x}, {y} along {d} : ({}, {}) ->", x.ty(), y.ty());
    Some(g.array(op, &Array { bound: x.bound.max(y.bound), ..x }, &shape))
}

fn iota(g: &mut Generator, x: Array) -> Option<Array> {
    let d = g.dimension(&x).filter(|_| x.element != Element::I1)?;
    let positions = g.iota(&x.shape, d, x.element);
    Some(g.combine(&x, &positions))
}

fn from_elements(g: &mut Generator, x: Array) -> Option<Array> {
    (x.is_static() && (1..=8).contains(&count(&x.shape))).then_some(())?;
    let scalar = |_| if g.rng.bool() { g.scalar(x.element) } else { g.computed_scalar(x.element) };
    let elements = Vec::from_iter((0..count(&x.shape)).map(scalar)).join(", ");
    let y =
        g.array(format_args!("graph.from_elements {elements} :"), &Array { bound: data::SMALL, ..x.clone() }, &x.shape);
    Some(g.combine(&x, &y))
}

impl Generator {
    pub(super) fn iota(&mut self, shape: &[Size], d: usize, element: Element) -> Array {
        let (sizes, like) =
            (self.sizes(shape), Array { name: String::new(), element, shape: Vec::new(), bound: shape[d].n });
        self.array(format_args!("graph.iota {sizes} along {d} :"), &like, shape)
    }
}
