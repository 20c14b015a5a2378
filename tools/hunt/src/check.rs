//! Compares results with the interpreter's on the original.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use clap::ValueEnum;
use fastrand::Rng;
use terrace::{Backend, Compiler, Interpreter};
use terrace_core::{Attribute, Body, Diagnostic, Element, Module, Result, Scalar, Source, Tensor, bail, ensure};
use terrace_dialects::func::Func;
use terrace_passes::pipelines::{self, PipelineOptions};
use terrace_passes::{PassManager, Pipeline, builtin_passes};

use crate::data;

/// How far an elementary function may be from the interpreter's, which is itself within 1.
const ULPS: u64 = 4;

/// Options that make passes act on small programs as they do on large ones.
const EAGER: [(&str, &str); 3] =
    [("tile", "min-work=0 elements=24"), ("select-kernels", "min-work=0"), ("call-math", "min-bytes=16")];

/// The passes on `graph` and `scan` that may run in any order.
const FREE: &str = "canonicalize cse dce raise-scans raise-running-totals hoist-invariants split-arg-reductions \
    shorten-traces unroll-scans recompute-traces sink-into-branches merge-branches branches-to-selects \
    hoist-sequence-work sink-trace-work{reassociate=false} merge-scans merge-states assign-layouts";

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Subject {
    /// The interpreter after some passes in a random order and then the whole pipeline, with random options
    Passes,
    /// The same after each pass that changes the program
    EachPass,
    Cranelift,
    Llvm,
    GpuSim,
}

pub(crate) fn all(source: &Arc<Source>, subjects: &[Subject]) -> Result<()> {
    let case = Case::new(Module::parse(&terrace::context(), source)?)?;
    subjects.iter().try_for_each(|&subject| {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| case.check(subject)));
        let outcome = outcome.unwrap_or_else(|_| Err(Diagnostic::new("it panics")));
        outcome.map_err(|error| Diagnostic::new(format!("{subject:?}: {}", error.message())))
    })
}

/// A generated program. Its attributes say what its arguments are, so they survive a reduction.
struct Case {
    module: Module,
    seed: u64,
    is_strict: bool,
    /// Whether each result is that of an elementary function.
    is_rounded: Vec<bool>,
    arguments: Vec<Tensor>,
    expected: Vec<Tensor>,
}

impl Case {
    fn new(module: Module) -> Result<Self> {
        let Some((body, function)) = module.lookup("main").and_then(|body| Some((body, Func::of(body)?))) else {
            bail!("there is no function @main")
        };
        let (attributes, ty) = (body.extra_attributes(function.op()), function.function_type(body));
        let seed = attributes.get("hunt.seed").and_then(Attribute::as_int).unwrap_or_default() as u64;
        let is_strict = attributes.get("hunt.strict").is_some();
        let arguments =
            (0..ty.inputs().len()).map(|n| argument(body, function, n, is_strict)).collect::<Result<Vec<_>>>()?;
        let is_rounded =
            (0..ty.results().len()).map(|n| function.result_attributes(body, n).get("hunt.rounded").is_some());
        let (is_rounded, expected) = (is_rounded.collect(), Interpreter::new(&module).call("main", &arguments)?);
        Ok(Self { module, seed, is_strict, is_rounded, arguments, expected })
    }

    fn check(&self, subject: Subject) -> Result<()> {
        let backend = match subject {
            Subject::Passes => {
                return self.check_passes(false).or_else(|error| self.check_passes(true).and(Err(error)));
            }
            Subject::EachPass => return self.check_passes(true),
            Subject::Cranelift => Backend::Cranelift,
            Subject::Llvm => Backend::Llvm,
            Subject::GpuSim => Backend::GpuSim,
        };
        let mut rng = Rng::with_seed(self.seed);
        let compiler = Compiler::default().backend(backend).strict_fp(self.is_strict).fold(rng.u8(..4) > 0);
        let compiler = compiler.threads(NonZero::new(rng.usize(1..=3)).expect("it is positive")).cache(None);
        let run = || {
            let executable = compiler.compile(self.module.clone())?;
            let mut caller = executable.caller()?;
            // The second call finds what the first has left in the arena.
            Ok([caller.call_donating(self.arguments.clone())?, caller.call_donating(self.arguments.clone())?])
        };
        let calls = run().map_err(|error: terrace::Error| error.diagnostic().clone())?;
        calls.iter().try_for_each(|results| self.compare(results))
    }

    fn check_passes(&self, after_each: bool) -> Result<()> {
        let (pipeline, mut module) = (self.pipeline()?, self.module.clone());
        let interpret = |module: &Module| self.compare(&Interpreter::new(module).call("main", &self.arguments)?);
        if !after_each {
            pipeline.run(&mut module)?;
            return module.verify().and_then(|()| interpret(&module));
        }
        let mut text = module.to_string();
        for step in pipeline.steps() {
            let one = Pipeline::parse(&step.to_string(), &builtin_passes())?;
            let outcome = PassManager::default().verify_each(true).run(&one, &mut module).and_then(|()| {
                let before = std::mem::replace(&mut text, module.to_string());
                if before == text { Ok(()) } else { interpret(&module) }
            });
            outcome.map_err(|error| Diagnostic::new(format!("after `{}`, {}", step.pass().name(), error.message())))?;
        }
        Ok(())
    }

    fn pipeline(&self) -> Result<Pipeline> {
        let (mut rng, free) = (Rng::with_seed(self.seed), Vec::from_iter(FREE.split_whitespace()));
        let mut text: String = (0..rng.usize(..8)).map(|_| format!("{},", free[rng.usize(..free.len())])).collect();
        let options = PipelineOptions::default().strict_fp(self.is_strict).in_place(rng.u8(..8) > 0);
        let options = options.vector_bytes(16 << rng.usize(..3)).math_kernels(rng.bool());
        for step in pipelines::cpu(&options).steps() {
            let mut written = step.to_string();
            if let Some((_, eager)) = EAGER.iter().find(|(name, _)| step.pass().name() == *name && rng.u8(..4) > 0) {
                let own = written.split_once('{').map_or("}", |(_, options)| options);
                written = format!("{}{{{eager} {own}", step.pass().name());
            }
            text += &format!("{written},");
        }
        Pipeline::parse(text.trim_end_matches(','), &builtin_passes())
    }

    fn compare(&self, found: &[Tensor]) -> Result<()> {
        ensure!(found.len() == self.expected.len(), "it has {} results", found.len());
        for (n, (found, expected)) in found.iter().zip(&self.expected).enumerate() {
            ensure!(found.shape() == expected.shape(), "result {n} has the shape {:?}", found.shape());
            let differs = |(found, expected)| !self.agree(found, expected, self.is_rounded[n]);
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

fn argument(body: &Body, function: Func, position: usize, is_strict: bool) -> Result<Tensor> {
    let (attributes, ty) =
        (function.argument_attributes(body, position), function.function_type(body).inputs()[position]);
    let number = attributes.get("hunt.number").and_then(Attribute::as_int).unwrap_or_default();
    let shape = match attributes.get("hunt.shape") {
        _ if ty == Element::Index.into() => return Tensor::splat(Scalar::index(number), &[]),
        Some(Attribute::Ints(shape)) => shape.to_vec(),
        _ => ty.static_shape().ok_or_else(|| Diagnostic::new(format!("argument {position} has no `hunt.shape`")))?,
    };
    Ok(data::tensor(&mut Rng::with_seed(number as u64), ty.element(), &shape, is_strict))
}
