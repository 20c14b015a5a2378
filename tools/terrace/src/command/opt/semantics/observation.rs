//! All that can be seen of one call: its results and what it prints.

use std::iter::zip;
use std::sync::{Arc, mpsc};

use terrace_core::{Element, Module, Result, Scalar, Tensor, Unevaluable};
use terrace_dialects::effect::{Alone, World};
use terrace_dialects::func::Func;
use terrace_dialects::pairs::to_pairs;
use terrace_interp::{Interpreter, Step};

/// Made-up inputs may keep a loop from ending.
const MAX_OPS: u64 = 20_000_000;
/// An op counts once more for so many elements of its results.
const ELEMENTS_AN_OP: u64 = 16;

pub(super) struct Observation {
    results: Vec<Tensor>,
    printed: Vec<String>,
}

impl Observation {
    /// Calls a function, in a job of its own.
    pub(super) fn of(module: &Module, function: &str, inputs: &[Tensor]) -> Result<Self> {
        let (sender, lines) = mpsc::channel();
        let printer = move |line: &str| sender.send(line.to_owned()).map_err(std::io::Error::other);
        let world = World::default().with_job(Arc::new(Alone::default())).with_printer(printer);
        let mut fuel = MAX_OPS;
        let exhausted = || Unevaluable::error(format!("a call has not ended after {MAX_OPS} ops"));
        let spend = |step: &Step| {
            let elements = step.results().map(|result| result.shape().iter().product::<i64>() as u64).sum::<u64>();
            fuel.checked_sub(1 + elements / ELEMENTS_AN_OP).map(|left| fuel = left).ok_or_else(exhausted)
        };
        // Complex values are compared as pairs, which is how a function has them once they are split.
        let parameters = Func::type_in(module, function)?.inputs();
        let inputs = inputs.iter().enumerate().map(|(position, input)| match parameters.get(position) {
            Some(ty) if ty.is_complex() => Ok(input.clone()),
            _ => to_pairs(input.clone()),
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let results = Interpreter::new(module).resource(&world).after_op(spend).call(function, &inputs)?;
        let results = results.into_iter().map(to_pairs).collect::<Result<_>>()?;
        Ok(Self { results, printed: lines.try_iter().collect() })
    }

    /// The first way in which a `new` observation differs.
    pub(super) fn difference(&self, new: &Self, tolerance: Option<f64>) -> Option<String> {
        if self.printed != new.printed {
            return Some(format!("it printed {:?}, and now prints {:?}", self.printed, new.printed));
        }
        if self.results.len() != new.results.len() {
            return Some(format!("there were {} results, and now there are {}", self.results.len(), new.results.len()));
        }
        zip(&self.results, &new.results).enumerate().find_map(|(n, (old, new))| {
            // Lowering to `arith` drops signedness, and keeps the bits.
            let signless = |tensor: &Tensor| tensor.ty().with_element(tensor.element().to_signed());
            if signless(old) != signless(new) {
                return Some(format!("result {n} was {}, and is now {}", old.ty(), new.ty()));
            }
            let tolerance = tolerance.unwrap_or_else(|| default_tolerance(old.element()));
            let at = zip(old.iter(), new.iter()).position(|(old, new)| !agree(old, new, tolerance))?;
            Some(format!("element {at} of result {n} was {}, and is now {}", old.get(at), new.get(at)))
        })
    }
}

/// It leaves room for fused multiply-adds and regrouped sums.
fn default_tolerance(element: Element) -> f64 {
    match element {
        Element::F64 => 1e-9,
        Element::F32 => 1e-4,
        _ => 2e-2,
    }
}

fn agree(old: Scalar, new: Scalar, tolerance: f64) -> bool {
    let (a, b) = (old.to_f64(), new.to_f64());
    let is_close = tolerance > 0.0 && a.is_finite() && (a - b).abs() <= tolerance * a.abs().max(1.0);
    old.bits() == new.bits() || (a.is_nan() && b.is_nan()) || (old.element().is_float() && is_close)
}
