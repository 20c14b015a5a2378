//! Seeded arguments. They are tame, so that most calls succeed and rounding stays small: floats lie in (-2, 2).

use std::ops::Range;

use clap::{Args, value_parser};
use terrace_core::{Body, Element, Result, Scalar, Tensor, Type, Unevaluable};

#[derive(Args)]
#[group(skip)]
pub(super) struct Flags {
    /// How many sets of inputs to try
    #[arg(long = "check-trials", value_name = "N", default_value_t = 4, requires = "when")]
    trials: u32,
    /// The seed of the first set
    #[arg(long = "check-seed", value_name = "N", default_value_t = 0, requires = "when")]
    seed: u32,
    /// The size of every dynamic dimension
    #[arg(long = "check-dynamic-size", value_name = "N", default_value_t = 5, requires = "when")]
    #[arg(value_parser = value_parser!(i64).range(0..))]
    dynamic_size: i64,
    /// The integers to draw from, without the end. Every other set has no negative ones, which suits indices
    #[arg(long = "check-integers", value_name = "A..B", default_value = "-4..4", requires = "when")]
    #[arg(value_parser = range, allow_hyphen_values = true)]
    integers: Range<i32>,
}

fn range(text: &str) -> Result<Range<i32>, &'static str> {
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("expected a range that is not empty, such as -4..4")
}

impl Flags {
    pub(super) fn trials(&self) -> Range<u64> {
        self.seed.into()..u64::from(self.seed) + u64::from(self.trials)
    }

    /// The arguments of a function in one trial.
    pub(super) fn make(&self, function: &Body, trial: u64) -> Result<Vec<Tensor>> {
        let Range { start, end } = self.integers;
        let start = if trial.is_multiple_of(2) && end > 0 { start.max(0) } else { start };
        let mut random = Random { state: trial, integers: start.into()..end.into() };
        let parameters = function.entry().map_or(&[][..], |entry| function.arguments(entry));
        parameters.iter().map(|&parameter| random.tensor(function.ty(parameter), self.dynamic_size)).collect()
    }
}

/// A linear congruential generator, of which only the high bits are used.
struct Random {
    state: u64,
    integers: Range<i64>,
}

impl Random {
    fn tensor(&mut self, ty: Type, dynamic_size: i64) -> Result<Tensor> {
        let element =
            ty.try_element().ok_or_else(|| Unevaluable::error(format!("cannot make an input of type {ty}")))?;
        let shape: Vec<_> = ty.shape().iter().map(|dim| dim.get().unwrap_or(dynamic_size)).collect();
        Tensor::from_fn(element, &shape, |_| Ok(self.scalar(element)))
    }

    fn scalar(&mut self, element: Element) -> Scalar {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15).wrapping_mul(6_364_136_223_846_793_005);
        let (unit, Range { start, end }) = ((self.state >> 11) as f64 / (1_u64 << 53) as f64, &self.integers);
        if element.is_complex() {
            Scalar::complex(self.scalar(element.part()), self.scalar(element.part()))
        } else if element.is_float() {
            Scalar::float(element, 4.0 * unit - 2.0)
        } else {
            Scalar::int(element, start + ((end - start) as f64 * unit) as i64)
        }
    }
}
