//! The dialect's attribute.

use std::fmt;

use terrace::ir::text::Parser;
use terrace::ir::{DialectAttribute, Element, Result, ensure};

/// `#recur.interval<low, high>`.
#[derive(Clone, Copy)]
pub struct Interval {
    /// The least number in it.
    pub low: f64,
    /// The greatest number in it.
    pub high: f64,
}

impl Interval {
    /// An interval, unless it would be empty.
    pub fn new(low: f64, high: f64) -> Result<Self> {
        ensure!(low <= high, "the interval from {low} to {high} is empty");
        Ok(Self { low, high })
    }

    /// Whether a number lies below or above it. NaN does neither.
    pub fn excludes(self, number: f64) -> bool {
        number < self.low || number > self.high
    }

    /// What to say of a number that it excludes.
    pub fn complaint(self) -> String {
        format!("the value is not in [{}, {}]", self.low, self.high)
    }
}

impl DialectAttribute for Interval {
    const NAME: &'static str = "#recur.interval";
    const SYNTAX: &'static str = "<low, high>";
    const DOC: &'static str = "The numbers from `low` to `high`, both included. A bound may be `inf` or `-inf`.";

    fn parse(parser: &mut Parser) -> Result<Self> {
        parser.expect("<")?;
        let low = bound(parser)?;
        parser.expect(",")?;
        let high = bound(parser)?;
        parser.expect(">")?;
        Self::new(low, high)
    }

    fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{:?}, {:?}>", self.low, self.high)
    }
}

fn bound(parser: &mut Parser) -> Result<f64> {
    let sign = if parser.eat("-") { -1.0 } else { 1.0 };
    Ok(sign * if parser.eat("inf") { f64::INFINITY } else { parser.number(Element::F64)?.to_f64() })
}
