//! A generated program, its arguments, and what it must give.

use fastrand::Rng;
use terrace::Interpreter;
use terrace_core::{Attribute, Body, Diagnostic, Element, Module, Result, Scalar, Tensor, bail, ensure};
use terrace_dialects::func::Func;

use crate::data::{self, Floats};
use crate::derivatives;

/// How far an elementary function may be from the interpreter's, which is itself within 1.
pub(crate) const ULPS: u64 = 4;

/// The program's attributes say what its arguments are, so they survive a reduction.
pub(crate) struct Case {
    pub(crate) module: Module,
    pub(crate) seed: u64,
    pub(crate) is_strict: bool,
    pub(crate) arguments: Vec<Tensor>,
    /// The results, unless the program is faulty and fails.
    pub(crate) expected: Option<Vec<Tensor>>,
    /// Whether the expected results are derivatives that finite differences have confirmed.
    pub(crate) has_differences: bool,
    /// The results that are those of an elementary function.
    rounded: Vec<usize>,
}

impl Case {
    /// That of a smooth program is about its derivatives.
    pub(crate) fn new(mut module: Module) -> Result<Self> {
        let Some((body, function)) = module.lookup("main").and_then(|body| Some((body, Func::of(body)?))) else {
            bail!("there is no function @main")
        };
        let (attributes, ty) = (body.extra_attributes(function.op()), function.function_type(body));
        let seed = attributes.get("hunt.seed").and_then(Attribute::as_int).unwrap_or_default() as u64;
        let floats = match (attributes.get("hunt.strict"), attributes.get("hunt.smooth")) {
            (Some(_), _) => Floats::Any,
            (_, Some(_)) => Floats::Small,
            _ => Floats::SmallIntegers,
        };
        let is_faulty = attributes.get("hunt.faulty").is_some();
        let mut arguments =
            (0..ty.inputs().len()).map(|n| argument(body, function, n, floats)).collect::<Result<Vec<_>>>()?;
        let is_rounded = |&n: &usize| function.result_attributes(body, n).get("hunt.rounded").is_some();
        let rounded = (0..ty.results().len()).filter(is_rounded).collect();

        let mut has_differences = false;
        if floats == Floats::Small {
            (module, has_differences) = derivatives::check(&module, &mut arguments, &mut Rng::with_seed(seed))?;
        }
        let (is_strict, outcome) =
            (floats != Floats::SmallIntegers, Interpreter::new(&module).call("main", &arguments));
        let expected = if is_faulty { outcome.ok() } else { Some(outcome?) };
        Ok(Self { module, seed, is_strict, arguments, expected, has_differences, rounded })
    }

    pub(crate) fn compare(&self, found: &[Tensor], expected: &[Tensor]) -> Result<()> {
        ensure!(found.len() == expected.len(), "it has {} results", found.len());
        for (n, (found, expected)) in found.iter().zip(expected).enumerate() {
            ensure!(found.shape() == expected.shape(), "result {n} has the shape {:?}", found.shape());
            let differs = |(found, expected)| !self.agree(found, expected, self.rounded.contains(&n));
            if let Some(at) = found.iter().zip(expected.iter()).position(differs) {
                bail!("a result differs\n  element {at} of result {n} is {}, not {}", found.get(at), expected.get(at));
            }
        }
        Ok(())
    }

    /// The same bits, apart from a NaN's. A sum that may be regrouped may also give the other zero.
    fn agree(&self, found: Scalar, expected: Scalar, is_rounded: bool) -> bool {
        let (x, y) = (found.to_f64(), expected.to_f64());
        found.bits() == expected.bits()
            || expected.element().is_float()
                && ((x.is_nan() && y.is_nan())
                    || (!self.is_strict && x == y)
                    || (is_rounded && !x.is_nan() && found.bits().abs_diff(expected.bits()) <= ULPS))
    }
}

fn argument(body: &Body, function: Func, position: usize, floats: Floats) -> Result<Tensor> {
    let (attributes, ty) =
        (function.argument_attributes(body, position), function.function_type(body).inputs()[position]);
    let number = attributes.get("hunt.number").and_then(Attribute::as_int).unwrap_or_default();
    let shape = match attributes.get("hunt.shape") {
        _ if ty == Element::Index.into() => return Tensor::splat(Scalar::index(number), &[]),
        Some(Attribute::Ints(shape)) => shape.to_vec(),
        _ => ty.static_shape().ok_or_else(|| Diagnostic::new(format!("argument {position} has no `hunt.shape`")))?,
    };
    Ok(data::tensor(&mut Rng::with_seed(number as u64), ty.element(), &shape, floats))
}
