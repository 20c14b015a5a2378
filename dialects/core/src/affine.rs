//! Index expressions. Ops hold their indices and sizes in this form, so static and dynamic ones are handled alike.

use std::ops::{Add, Mul, Sub};

use smallvec::SmallVec;

use crate::{Dim, Value};

/// A constant plus a sum of multiples of `index` values, such as `%i * 4 + %j + 1`. Arithmetic wraps.
#[derive(Clone, Debug, Default)]
pub struct Affine {
    constant: i64,
    terms: SmallVec<[(Value, i64); 2]>,
}

impl Affine {
    /// The part that depends on no value.
    pub fn constant(&self) -> i64 {
        self.constant
    }

    /// The values, each once, with their non-zero coefficients.
    pub fn terms(&self) -> &[(Value, i64)] {
        &self.terms
    }

    /// The number that it is, if it depends on no value.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The value that it is, if it is nothing more.
    pub fn as_value(&self) -> Option<Value> {
        match self.terms[..] {
            [(value, 1)] if self.constant == 0 => Some(value),
            _ => None,
        }
    }

    /// The dimension that has this size.
    pub fn dim(&self) -> Dim {
        self.as_constant().into()
    }

    /// How much it grows when `value` grows by one.
    pub fn coefficient(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    /// Replaces each value by an expression.
    #[must_use]
    pub fn substitute(&self, mut replace: impl FnMut(Value) -> Self) -> Self {
        self.terms.iter().fold(self.constant.into(), |sum: Self, &(value, factor)| sum + replace(value) * factor)
    }

    /// Its value, given those of its terms.
    pub fn evaluate(&self, mut value_of: impl FnMut(Value) -> i64) -> i64 {
        self.terms.iter().fold(self.constant, |sum, &(value, c)| sum.wrapping_add(value_of(value).wrapping_mul(c)))
    }

    fn add_term(&mut self, value: Value, coefficient: i64) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(coefficient),
            None => self.terms.push((value, coefficient)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// Splits a list into the operands and the numbers that an op stores: for each expression its constant, the
    /// number of its terms, and their coefficients.
    pub(crate) fn encode(list: &[Self], operands: &mut impl Extend<Value>) -> Vec<i64> {
        let mut numbers = Vec::with_capacity(3 * list.len());
        for expression in list {
            numbers.extend([expression.constant, expression.terms.len() as i64]);
            numbers.extend(expression.terms.iter().map(|term| term.1));
            operands.extend(expression.terms.iter().map(|term| term.0));
        }
        numbers
    }

    /// The inverse of [`Self::encode`], if the two parts fit together.
    pub(crate) fn decode(mut numbers: &[i64], mut operands: &[Value]) -> Option<Vec<Self>> {
        let mut list = Vec::new();
        while let [constant, count, rest @ ..] = numbers {
            let count = usize::try_from(*count).ok()?;
            let (coefficients, values);
            (coefficients, numbers) = rest.split_at_checked(count)?;
            (values, operands) = operands.split_at_checked(count)?;
            let mut expression = Self::from(*constant);
            values.iter().zip(coefficients).for_each(|(&value, &factor)| expression.add_term(value, factor));
            list.push(expression);
        }
        (numbers.is_empty() && operands.is_empty()).then_some(list)
    }
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Self {
        Self { constant, terms: SmallVec::new() }
    }
}

impl From<Value> for Affine {
    fn from(value: Value) -> Self {
        Self { constant: 0, terms: smallvec::smallvec![(value, 1)] }
    }
}

impl From<&Affine> for Affine {
    fn from(expression: &Affine) -> Self {
        expression.clone()
    }
}

impl<T: Into<Affine>> Add<T> for Affine {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant = self.constant.wrapping_add(other.constant);
        other.terms.into_iter().for_each(|(value, coefficient)| self.add_term(value, coefficient));
        self
    }
}

impl<T: Into<Affine>> Sub<T> for Affine {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

impl Mul<i64> for Affine {
    type Output = Self;

    fn mul(mut self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.retain(|term| {
            term.1 = term.1.wrapping_mul(factor);
            term.1 != 0
        });
        self
    }
}

/// The order of the terms does not matter.
impl PartialEq for Affine {
    fn eq(&self, other: &Self) -> bool {
        self.constant == other.constant
            && self.terms.len() == other.terms.len()
            && self.terms.iter().all(|term| other.terms.contains(term))
    }
}

impl Eq for Affine {}

impl PartialEq<i64> for Affine {
    fn eq(&self, constant: &i64) -> bool {
        self.as_constant() == Some(*constant)
    }
}
