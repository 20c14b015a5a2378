//! Intervals of integers, in arithmetic that does not wrap.

use std::cmp::Ordering;

use terrace_core::{Element, Scalar};

use crate::graph::Predicate;

/// The integers from `least` to `most`, inclusive. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The lower end.
    pub least: i128,
    /// The upper end.
    pub most: i128,
}

impl Interval {
    /// What is known of a number that is too large to bound.
    pub const UNBOUNDED: Self = Self { least: i128::MIN, most: i128::MAX };

    /// The interval between two ends.
    pub fn new(least: impl Into<i128>, most: impl Into<i128>) -> Self {
        Self { least: least.into(), most: most.into() }
    }

    /// The interval of one number.
    pub fn point(number: impl Into<i128> + Copy) -> Self {
        Self::new(number, number)
    }

    /// All the numbers of an integer type.
    pub fn of_type(element: Element) -> Self {
        Self::new(Scalar::lowest(element).to_i128(), Scalar::highest(element).to_i128())
    }

    /// Whether an integer type has all of its numbers.
    pub fn fits(self, element: Element) -> bool {
        let all = Self::of_type(element);
        all.least <= self.least && self.most <= all.most
    }

    /// The least interval that holds both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    /// The outcome of comparing a number in this interval with one in another, if it is always the same.
    pub fn compare(self, predicate: Predicate, other: Self) -> Option<bool> {
        let possible = self.least.cmp(&other.most)..=self.most.cmp(&other.least);
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
        let mut outcomes = orders.filter(|order| possible.contains(order)).map(|order| predicate.holds(Some(order)));
        let first = outcomes.next()?;
        outcomes.all(|outcome| outcome == first).then_some(first)
    }

    /// The interval of a function that has its extremes at the ends of its operands, unless it overflows there.
    pub(super) fn combine(self, other: Self, function: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let along_other = |x| Some(Self::point(function(x, other.least)?).hull(Self::point(function(x, other.most)?)));
        Some(along_other(self.least)?.hull(along_other(self.most)?))
    }
}
