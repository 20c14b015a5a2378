//! What Terrace's own passes know of the dialect: a canonicalization and a derivative.

use terrace::dialects::graph::Logistic;
use terrace::ir::{Builder, Rewriter, Rewritten, Value};
use terrace::passes::Slope;

use super::{Check, Softplus};

/// A check that cannot fail is dropped: that of a constant inside the interval, or of a softplus with room for all.
pub(super) fn needless_check(check: Check, rewriter: &mut Rewriter) -> Option<Rewritten> {
    let (number, interval) = (check.number(rewriter), check.interval(rewriter));
    let extremes = match rewriter.producer::<Softplus>(number) {
        Some(_) => [0.0, f64::INFINITY],
        None => [rewriter.splat_value(number)?.to_f64(); 2],
    };
    extremes.iter().all(|&extreme| !interval.excludes(extreme)).then(|| rewriter.replace(check, []))
}

impl Slope for Softplus {
    fn slope(self, b: &mut Builder) -> Value {
        Logistic::build(b, self.number(b))
    }
}
