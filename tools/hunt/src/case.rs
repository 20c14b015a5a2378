//! A generated program, its arguments, and what it must give.

use fastrand::Rng;
use terrace::Interpreter;
use terrace_core::{Attribute, Body, Diagnostic, Element, Module, Result, Scalar, Tensor, bail, ensure};
use terrace_dialects::func::Func;

use crate::data::{self, Floats};
use crate::derivatives;
use crate::precise::{Precise, converted};

/// How far an elementary function may be from the interpreter's, which is itself within 1.
pub(crate) const ULPS: u64 = 4;

const MAX_DRAWS: u64 = 100;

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
    /// How far each result may be from the expected one, relative to 1 + that, if the program's rounding matters.
    tolerances: Option<Vec<f64>>,
    /// Whether it has a long sum. Only a backend makes those accurately: the interpreter's loops are plain.
    pub(crate) is_long: bool,
    /// Whether its steps must cost less than a pass over its largest argument.
    pub(crate) is_cheap: bool,
}

impl Case {
    /// That of a smooth program is about its derivatives.
    pub(crate) fn new(mut module: Module) -> Result<Self> {
        let Some((body, function)) = module.lookup("main").and_then(|body| Some((body, Func::of(body)?))) else {
            bail!("there is no function @main")
        };
        let (attributes, ty) = (body.extra_attributes(function.op()), function.function_type(body));
        let seed = attributes.get("hunt.seed").and_then(Attribute::as_int).unwrap_or_default() as u64;
        if attributes.get("hunt.rounding").is_some() {
            return Self::in_higher_precision(&module, body, function, seed);
        }
        let floats = match (attributes.get("hunt.strict"), attributes.get("hunt.smooth")) {
            (Some(_), _) => Floats::Any,
            (_, Some(_)) => Floats::Small,
            _ => Floats::SmallIntegers,
        };
        let is_faulty = attributes.get("hunt.faulty").is_some();
        let is_cheap = attributes.get("hunt.cheap").is_some();
        let mut arguments = arguments(body, function, floats, 0)?;
        let is_rounded = |&n: &usize| function.result_attributes(body, n).get("hunt.rounded").is_some();
        let rounded = (0..ty.results().len()).filter(is_rounded).collect();

        let mut has_differences = false;
        if floats == Floats::Small {
            // A checkpoint is a copy of the states.
            (module, has_differences) =
                derivatives::check(&module, &mut arguments, !is_cheap, &mut Rng::with_seed(seed))?;
        }
        let (is_strict, outcome) =
            (floats != Floats::SmallIntegers, Interpreter::new(&module).call("main", &arguments));
        let expected = if is_faulty { outcome.ok() } else { Some(outcome?) };
        Ok(Self {
            module,
            seed,
            is_strict,
            arguments,
            expected,
            has_differences,
            rounded,
            tolerances: None,
            is_long: false,
            is_cheap,
        })
    }

    /// Draws arguments until they keep clear of the program's kinks.
    fn in_higher_precision(module: &Module, body: &Body, function: Func, seed: u64) -> Result<Self> {
        let is_long = body.extra_attributes(function.op()).get("hunt.long").is_some();
        let (precise, ty) = (Precise::new(module)?, function.function_type(body));
        let tolerance = |n| match function.result_attributes(body, n).get("hunt.tolerance") {
            Some(Attribute::Scalar(tolerance)) => tolerance.to_f64(),
            _ => 0.0,
        };
        for draw in 0..MAX_DRAWS {
            let arguments = arguments(body, function, if is_long { Floats::Alike } else { Floats::Small }, draw)?;
            let Some(results) = precise.results(&arguments)? else { continue };
            let narrowed = results.iter().zip(ty.results()).map(|(result, ty)| converted(result, ty.element()));
            return Ok(Self {
                module: module.clone(),
                seed,
                is_strict: false,
                arguments,
                expected: Some(narrowed.collect::<Result<_>>()?),
                has_differences: false,
                rounded: Vec::new(),
                tolerances: Some((0..results.len()).map(tolerance).collect()),
                is_long,
                is_cheap: false,
            });
        }
        bail!("all {MAX_DRAWS} sets of arguments come too close to a kink")
    }

    /// Whether its results depend on where multiplies fuse, and so on the order of the passes.
    pub(crate) fn is_about_rounding(&self) -> bool {
        self.tolerances.is_some()
    }

    pub(crate) fn compare(&self, found: &[Tensor], expected: &[Tensor]) -> Result<()> {
        ensure!(found.len() == expected.len(), "it has {} results", found.len());
        for (n, (found, expected)) in found.iter().zip(expected).enumerate() {
            ensure!(found.shape() == expected.shape(), "result {n} has the shape {:?}", found.shape());
            let differs = |(found, expected)| !self.agree(found, expected, n);
            if let Some(at) = found.iter().zip(expected.iter()).position(differs) {
                bail!("a result differs\n  element {at} of result {n} is {}, not {}", found.get(at), expected.get(at));
            }
        }
        Ok(())
    }

    /// The same bits, apart from a NaN's. A sum that may be regrouped may also give the other zero.
    fn agree(&self, found: Scalar, expected: Scalar, result: usize) -> bool {
        let is_rounded = self.rounded.contains(&result);
        let tolerance = self.tolerances.as_ref().map_or(0.0, |tolerances| tolerances[result]);
        let (x, y) = (found.to_f64(), expected.to_f64());
        found.bits() == expected.bits()
            || expected.element().is_float()
                && ((x.is_nan() && y.is_nan())
                    || (!self.is_strict && (x == y || (x - y).abs() < tolerance * (1.0 + y.abs())))
                    || (is_rounded && !x.is_nan() && found.bits().abs_diff(expected.bits()) <= ULPS))
    }
}

/// Each `draw` gives other numbers.
fn arguments(body: &Body, function: Func, floats: Floats, draw: u64) -> Result<Vec<Tensor>> {
    (0..function.function_type(body).inputs().len()).map(|n| argument(body, function, n, floats, draw)).collect()
}

fn argument(body: &Body, function: Func, position: usize, floats: Floats, draw: u64) -> Result<Tensor> {
    let (attributes, ty) =
        (function.argument_attributes(body, position), function.function_type(body).inputs()[position]);
    let number = attributes.get("hunt.number").and_then(Attribute::as_int).unwrap_or_default();
    let shape = match attributes.get("hunt.shape") {
        _ if ty == Element::Index.into() => return Tensor::splat(Scalar::index(number), &[]),
        Some(Attribute::Ints(shape)) => shape.to_vec(),
        _ => ty.static_shape().ok_or_else(|| Diagnostic::new(format!("argument {position} has no `hunt.shape`")))?,
    };
    Ok(data::tensor(&mut Rng::with_seed(number as u64 ^ (draw << 32)), ty.element(), &shape, floats))
}
