//! How the interpreter adds up the terms of a sum.

use std::any::TypeId;

use terrace_core::{Element, Machine, Scalar};

use super::Function;

/// A resource of a [`Machine`]: with it, long sums of floats are compensated instead of rounding as a plain loop does.
pub struct CompensatedSums;

/// A sum of this many terms is at most 100 ULP off without compensation, so it keeps the bits of strict floating point.
const LONGEST_PLAIN_SUM: i64 = 1024;

/// The type in which a sum of some elements accumulates.
pub fn accumulator_for(element: Element) -> Element {
    if element.is_half() { Element::F32 } else { element }
}

/// A sum in index order, which rounds to the type of its terms only when it is read.
#[derive(Clone, Copy)]
pub(super) struct Accumulator {
    element: Element,
    total: Scalar,
    /// How much too large the total is, if it is compensated.
    error: Option<Scalar>,
}

impl Accumulator {
    /// One for so many `terms`.
    pub(super) fn new(machine: &dyn Machine, start: Scalar, terms: i64) -> Self {
        let (element, total) = (start.element(), Self::widen(start));
        let is_long = element.is_inexact() && terms > LONGEST_PLAIN_SUM;
        let is_compensated = is_long && machine.resource(TypeId::of::<CompensatedSums>()).is_some();
        Self { element, total, error: is_compensated.then(|| Scalar::float(total.element(), 0.0)) }
    }

    /// Whether it rounds as a plain loop over its terms does.
    pub(super) fn is_plain(&self) -> bool {
        self.error.is_none() && !self.element.is_half()
    }

    /// One for the sum of one part of its complex terms.
    pub(super) fn of_part(self) -> Self {
        Self { element: self.element.part(), total: self.total.real(), error: self.error.map(Scalar::real) }
    }

    /// A number in the type in which it is summed.
    pub(super) fn widen(number: Scalar) -> Scalar {
        if number.element().is_half() { Function::Convert.evaluate(&[number], Element::F32) } else { number }
    }

    pub(super) fn add(&mut self, term: Scalar) {
        let (wide, term) = (self.total.element(), Self::widen(term));
        let difference = |x, y| Function::Sub.evaluate(&[x, y], wide);
        let corrected = self.error.map_or(term, |error| difference(term, error));
        let next = Function::Add.evaluate(&[self.total, corrected], wide);
        if let Some(error) = &mut self.error {
            let excess = difference(difference(next, self.total), corrected);
            let is_finite = excess.to_f64().is_finite() && excess.imag().to_f64().is_finite();
            *error = if is_finite { excess } else { Scalar::float(wide, 0.0) };
        }
        self.total = next;
    }

    pub(super) fn total(&self) -> Scalar {
        if self.element.is_half() { Function::Convert.evaluate(&[self.total], self.element) } else { self.total }
    }
}
