//! Arithmetic to twice the precision of a float.

use terrace_core::{Builder, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph;
use terrace_dialects::graph::Function::{self, Add, Fma, Mul, Neg, Sub};

/// A number as the sum of a float and of what that lacks.
#[derive(Clone, Copy)]
pub(crate) struct Wide {
    pub(super) high: Value,
    pub(super) low: Value,
}

impl Wide {
    /// The number whose parts come first in a list.
    pub(crate) fn of(parts: &[Value]) -> Self {
        Self { high: parts[0], low: parts[1] }
    }

    pub(crate) fn parts(self) -> [Value; 2] {
        [self.high, self.low]
    }

    /// The nearest float. The low part is NaN once the high one is infinite, and adding a zero would lose the sign of -0.
    pub(crate) fn rounded(self, b: &mut Builder) -> Value {
        formula(b, self.parts(), |[high, low]| high.unless(low.abs().gt(0.0), high + low))
    }

    /// The sum of as many products as the shorter list has, and of any further term.
    pub(crate) fn dot(b: &mut Builder, lhs: &[Self], rhs: &[Self], term: Option<Self>) -> Self {
        let products: Vec<_> = lhs.iter().zip(rhs).map(|(own, &its)| own.times(its, b)).collect();
        products.into_iter().chain(term).reduce(|sum, product| sum.plus(product, b)).expect("there is a product")
    }

    fn times(self, other: Self, b: &mut Builder) -> Self {
        let high = graph::apply(b, Mul, &[self.high, other.high]);
        let negated = graph::apply(b, Neg, &[high]);
        let terms = [[self.high, other.high], [self.high, other.low], [self.low, other.high]];
        Self { high, low: terms.into_iter().fold(negated, |sum, [lhs, rhs]| graph::apply(b, Fma, &[lhs, rhs, sum])) }
    }

    /// By Knuth's two-sum.
    pub(crate) fn plus(self, other: Self, b: &mut Builder) -> Self {
        let mut apply = |function: Function, lhs: Value, rhs: Value| graph::apply(b, function, &[lhs, rhs]);
        let high = apply(Add, self.high, other.high);
        let from_other = apply(Sub, high, self.high);
        let from_self = apply(Sub, high, from_other);
        let lost = [apply(Sub, self.high, from_self), apply(Sub, other.high, from_other), other.low];
        Self { high, low: lost.into_iter().fold(self.low, |sum, term| apply(Add, sum, term)) }
    }
}
