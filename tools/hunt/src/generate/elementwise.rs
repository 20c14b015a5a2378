//! Elementwise ops.

use terrace_core::{Element, Scalar};

use super::{Array, Generator, Rule};
use crate::data;

pub(super) const RULES: &[Rule] = &[unary, binary, binary, binary, select, cast, fma, stepped, complex];

/// Elementary functions, four times whose values at small integers lie well away from halves.
const STEPPED: [&str; 6] = ["tanh", "sin", "cos", "erf", "logistic", "exp"];

fn unary(g: &mut Generator, x: Array) -> Option<Array> {
    let names: &[_] = match x.element {
        Element::I1 => &["not"],
        element if !element.is_float() => &["neg", "abs", "sign", "not", "popcount", "leading_zeros"],
        _ if g.is_strict => &["neg", "abs", "sign", "floor", "ceil", "trunc", "round", "round_even", "sqrt", "barrier"],
        _ => &["neg", "abs", "sign", "floor", "barrier"],
    };
    let name = g.pick(names);
    Some(g.apply(name, &[&x]))
}

fn binary(g: &mut Generator, x: Array) -> Option<Array> {
    let y = g.operand(&x.shape, x.element);
    Some(if g.rng.bool() { g.combine(&x, &y) } else { g.combine(&y, &x) })
}

fn fma(g: &mut Generator, x: Array) -> Option<Array> {
    x.element.is_float().then_some(())?;
    let [y, z] = [(); 2].map(|()| g.operand(&x.shape, x.element));
    let bound = x.bound * y.bound + z.bound;
    if g.one_in(3) {
        return Some(Array { bound, ..g.apply("fma", &[&x, &y, &z]) });
    }
    let (product, name) = (g.apply("mul", &[&x, &y]), g.pick(&["add", "sub"]));
    Some(Array { bound, ..g.apply(name, &[&product, &z]) })
}

fn select(g: &mut Generator, x: Array) -> Option<Array> {
    let (y, predicate) = (g.operand(&x.shape, x.element), g.pick(&["eq", "ne", "lt", "le", "gt", "ge"]));
    let condition = g.compare(predicate, &x, &y);
    if g.one_in(4) {
        return Some(condition);
    }
    let element = g.element();
    let [a, b] = if g.rng.bool() { [x, y] } else { [(); 2].map(|()| g.operand(&x.shape, element)) };
    Some(g.select(&condition, &a, &b))
}

fn cast(g: &mut Generator, mut x: Array) -> Option<Array> {
    let element = g.element();
    if !g.is_strict || element.bits() != x.element.bits() || g.rng.bool() {
        return Some(g.convert(x, element));
    }
    // The bits of a NaN are not specified.
    if x.element.is_float() {
        let (is_number, zero) = (g.compare("eq", &x, &x), g.number_like(&x, 0.0));
        x = g.select(&is_number, &x, &zero);
    }
    Some(g.array(format_args!("graph.bitcast {x} : {} to", x.ty()), &Array { element, ..x.clone() }, &x.shape))
}

/// An elementary function, rounded so coarsely that its error cannot show.
fn stepped(g: &mut Generator, x: Array) -> Option<Array> {
    (x.element.is_float() && !g.is_strict).then_some(())?;
    if g.is_smooth {
        return Some(squashed(g, &x));
    }
    let (x, name) = (g.bounded(x, data::SMALL), g.pick(&STEPPED));
    let (y, four) = (g.apply(name, &[&x]), g.number_like(&x, 4.0));
    let scaled = g.apply("mul", &[&y, &four]);
    Some(Array { bound: if name == "exp" { 219 } else { 4 }, ..g.apply("round_even", &[&scaled]) })
}

/// Joins two complex tensors, computes one from them, and takes a part of it.
fn complex(g: &mut Generator, x: Array) -> Option<Array> {
    let element = x.element.to_complex().filter(|_| x.element.is_float())?;
    let others = [(); 3].map(|()| g.operand(&x.shape, x.element));
    let [z, w] = [[&x, &others[0]], [&others[1], &others[2]]].map(|[real, imag]| {
        let like = Array { element, bound: real.bound.max(imag.bound), ..x.clone() };
        g.array(format_args!("graph.complex {real}, {imag} :"), &like, &x.shape)
    });
    let names: &[_] = if g.is_strict { &["add", "sub", "mul", "div", "max"] } else { &["add", "sub", "mul"] };
    let name = g.pick(names);
    let mut result = Array { bound: 2 * (z.bound + 1) * (w.bound + 1), ..g.apply(name, &[&z, &w]) };
    if !g.is_smooth && g.one_in(3) {
        let predicate = g.pick(&["eq", "ne", "lt"]);
        let condition = g.compare(predicate, &z, &w);
        result = g.select(&condition, &result, &z);
    }
    if let Some(d) = g.dimension(&x).filter(|_| g.one_in(3)) {
        result = g.array(format_args!("graph.reverse {result} dims [{d}] :"), &result, &x.shape);
    }
    let part = g.pick(&["real", "imag"]);
    Some(g.array(format_args!("graph.{part} {result} :"), &Array { bound: result.bound, ..x.clone() }, &x.shape))
}

/// `x / sqrt(1 + x * x)`, which is smooth, and the same on every backend.
fn squashed(g: &mut Generator, x: &Array) -> Array {
    let (square, one) = (g.apply("mul", &[x, x]), g.number_like(x, 1.0));
    let sum = g.apply("add", &[&square, &one]);
    let root = g.apply("sqrt", &[&sum]);
    Array { bound: 1, ..g.apply("div", &[x, &root]) }
}

impl Generator {
    /// An elementary function of some tensor, which nothing else may use.
    pub(super) fn elementary(&mut self) -> Array {
        let (x, element) = (self.any(), self.pick(&[Element::F32, Element::F64]));
        let rarer = ["expm1", "log", "log1p", "rsqrt", "cbrt", "tan", "erfc"];
        let (x, name) = (self.convert(x, element), self.pick(&[&STEPPED[..], &rarer].concat()));
        self.apply(name, &[&x])
    }

    pub(super) fn apply(&mut self, name: &str, operands: &[&Array]) -> Array {
        let like = Array { bound: operands.iter().map(|x| x.bound).max().unwrap_or_default(), ..operands[0].clone() };
        self.array(format_args!("graph.{name} {} :", terrace_core::text::Separated(operands)), &like, &like.shape)
    }

    /// Some function of two tensors of one type.
    pub(super) fn combine(&mut self, x: &Array, y: &Array) -> Array {
        let names: &[_] = match x.element {
            Element::I1 => &["and", "or", "xor"],
            element if !element.is_float() && self.one_in(3) => {
                &["div", "rem", "pow", "and", "or", "shift_left", "shift_right_logical", "shift_right_arithmetic"]
            }
            element if !element.is_float() => &["add", "add", "sub", "mul", "min", "max", "xor"],
            _ if self.is_strict => &["add", "add", "sub", "mul", "mul", "div", "min", "max", "rem"],
            _ => &["add", "add", "sub", "mul", "min", "max"],
        };
        let name = self.pick(names);
        let bound = if name == "mul" { x.bound.saturating_mul(y.bound) } else { x.bound.saturating_add(y.bound) };
        Array { bound, ..self.apply(name, &[x, y]) }
    }

    pub(super) fn compare(&mut self, predicate: &str, x: &Array, y: &Array) -> Array {
        let name = self.value(format_args!("graph.compare {predicate}, {x}, {y} : {}", x.ty()));
        Array { name, element: Element::I1, shape: x.shape.clone(), bound: 1 }
    }

    pub(super) fn select(&mut self, condition: &Array, x: &Array, y: &Array) -> Array {
        let like = Array { bound: x.bound.max(y.bound), ..x.clone() };
        self.array(format_args!("graph.select {condition}, {x}, {y} :"), &like, &x.shape)
    }

    /// One number in the type of a tensor of floats.
    pub(super) fn number_like(&mut self, x: &Array, number: f64) -> Array {
        let scalar = self.constant(Scalar::float(x.element, number));
        self.fill(&scalar, &x.shape, x.element)
    }

    pub(super) fn convert(&mut self, mut x: Array, element: Element) -> Array {
        if x.element == element {
            return x;
        }
        if element.is_float() && !x.element.is_float() && !self.is_strict {
            let narrow = if x.element.bits() > 8 { self.convert(x, Element::I8) } else { x };
            x = Array { bound: 255, ..narrow };
        }
        self.array(format_args!("graph.convert {x} : {} to", x.ty()), &Array { element, ..x.clone() }, &x.shape)
    }

    /// A tensor whose bound is at most `limit`, which is at least [`data::SMALL`].
    pub(super) fn bounded(&mut self, x: Array, limit: i64) -> Array {
        if self.is_strict || !x.element.is_float() {
            return Array { bound: 1, ..x };
        } else if x.bound <= limit {
            return x;
        }
        // A clamp fuses and vectorizes, but a remainder hides less.
        let small = if self.rng.bool() {
            let divisor = self.number_like(&x, data::SMALL as f64 + 1.0);
            self.apply("rem", &[&x, &divisor])
        } else {
            let [low, high] = [-limit, limit].map(|number| self.number_like(&x, number as f64));
            let raised = self.apply("max", &[&x, &low]);
            return Array { bound: limit, ..self.apply("min", &[&raised, &high]) };
        };
        Array { bound: data::SMALL, ..small }
    }
}
