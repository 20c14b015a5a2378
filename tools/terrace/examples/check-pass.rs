//! Checks passes against the interpreter. It is `%check-pass` in the lit tests.
//!
//! Every public function is run with seeded inputs before and after the passes, and must print the same lines and give
//! the same results, or fail both times. The inputs are tame: floats lie in (-2, 2), integers in 0..4, and every `?` has the same size.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use clap::{Args, Command, FromArgMatches};
use terrace::command::{self, report};
use terrace::opt::{self, PassFlags};
use terrace_core::{Diagnostic, Element, Module, Result, Scalar, Tensor, Type, bail, ensure};
use terrace_dialects::effect::{Alone, World};
use terrace_dialects::func::Func;
use terrace_interp::Interpreter;
use terrace_passes::{PassManager, Pipeline};

/// Checks that passes keep the meaning of every public function.
#[derive(Args)]
struct Settings {
    /// The program, or several between lines of `// -----`
    #[arg(default_value = "-")]
    file: PathBuf,
    /// How far floats may differ, relative to the greater of 1 and the expected value [default: not by one bit]
    #[arg(long)]
    tolerance: Option<f64>,
    /// Accept a function that fails at run time both before and after
    #[arg(long)]
    allow_errors: bool,
    /// The size of every dynamic dimension
    #[arg(long, default_value_t = 5)]
    dynamic_size: i64,
    /// How many sets of inputs to try
    #[arg(long, default_value_t = 3)]
    trials: u64,
    /// Accepted for symmetry with terrace-opt: the file is always split
    #[arg(long)]
    split_input_file: bool,
}

fn main() -> ExitCode {
    let (matches, pipeline) = PassFlags::builtin().parse_arguments(Settings::augment_args(Command::new("check-pass")));
    let settings = Settings::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    command::with_large_stack(|| match check_file(&settings, &pipeline) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report(error);
            ExitCode::FAILURE
        }
    })
}

fn check_file(settings: &Settings, pipeline: &Pipeline) -> Result<()> {
    let source = command::read_source(&settings.file)?;
    let mut calls = 0;
    for part in opt::split(source.text()) {
        let before = Module::parse_range(&terrace::context(), &source, part)?;
        let mut after = before.clone();
        PassManager::default().verify_each(true).run(pipeline, &mut after)?;
        for body in before.bodies().iter().filter(|body| body.entry().is_some()) {
            let Some(function) = Func::of(body).filter(|function| function.is_public(body)) else { continue };
            let (name, parameters) = (function.sym_name(body), function.function_type(body).inputs());
            for trial in 0..settings.trials {
                let mut random = Random(trial);
                let inputs = parameters.iter().map(|&ty| random.tensor(ty, settings.dynamic_size));
                (inputs.collect::<Result<Vec<_>>>())
                    .and_then(|inputs| check_call(settings, [&before, &after], &name, &inputs))
                    .map_err(|error| error.at(body.location(body.root())))?;
                calls += 1;
            }
        }
    }
    ensure!(calls > 0, "there is no public function to run");
    Ok(())
}

fn check_call(settings: &Settings, modules: [&Module; 2], function: &str, inputs: &[Tensor]) -> Result<()> {
    let outcome = match modules.map(|module| observe(module, function, inputs)) {
        [Ok((_, expected)), Ok((_, found))] if expected != found => {
            Err(Diagnostic::new(format!("it printed {expected:?}, and now prints {found:?}")))
        }
        [Ok((expected, _)), Ok((found, _))] => compare(&expected, &found, settings.tolerance),
        [Err(_), Err(_)] if settings.allow_errors => Ok(()),
        [Err(error), Err(_)] => Err(error.with_note("it fails before and after the passes: see --allow-errors")),
        [Err(error), Ok(_)] => Err(error.with_note("it fails only before the passes")),
        [Ok(_), Err(error)] => Err(error.with_note("it fails only after the passes")),
    };
    let small = inputs.iter().enumerate().filter(|(_, input)| input.count() <= 32);
    outcome.map_err(|error| small.fold(error, |error, (n, input)| error.with_note(format!("argument {n} is {input}"))))
}

/// The results of a call in a job of its own, and what it prints.
fn observe(module: &Module, function: &str, inputs: &[Tensor]) -> Result<(Vec<Tensor>, Vec<String>)> {
    let (sender, lines) = mpsc::channel();
    let printer = move |line: &str| sender.send(line.to_owned()).map_err(std::io::Error::other);
    let world = World::default().with_job(Arc::new(Alone::default())).with_printer(printer);
    let results = Interpreter::new(module).resource(&world).call(function, inputs)?;
    Ok((results, lines.try_iter().collect()))
}

fn compare(expected: &[Tensor], found: &[Tensor], tolerance: Option<f64>) -> Result<()> {
    ensure!(expected.len() == found.len(), "there were {} results, and now there are {}", expected.len(), found.len());
    for (n, (expected, found)) in expected.iter().zip(found).enumerate() {
        // Lowering to `arith` drops signedness, and keeps the bits.
        let signless = |tensor: &Tensor| tensor.ty().with_element(tensor.element().to_signed());
        ensure!(signless(expected) == signless(found), "result {n} was {}, and is now {}", expected.ty(), found.ty());
        if let Some(at) = expected.iter().zip(found.iter()).position(|(a, b)| !agree(a, b, tolerance)) {
            bail!("element {at} of result {n} was {}, and is now {}", expected.get(at), found.get(at));
        }
    }
    Ok(())
}

fn agree(expected: Scalar, found: Scalar, tolerance: Option<f64>) -> bool {
    let (a, b) = (expected.to_f64(), found.to_f64());
    let is_close = |tolerance: f64| a.is_finite() && (a - b).abs() <= tolerance * a.abs().max(1.0);
    expected.bits() == found.bits()
        || (a.is_nan() && b.is_nan())
        || (expected.element().is_float() && tolerance.is_some_and(is_close))
}

/// A linear congruential generator, of which only the high bits are used.
struct Random(u64);

impl Random {
    fn tensor(&mut self, ty: Type, dynamic_size: i64) -> Result<Tensor> {
        let element = ty.try_element().ok_or_else(|| Diagnostic::new(format!("cannot make an input of type {ty}")))?;
        let shape: Vec<_> = ty.shape().iter().map(|dim| dim.get().unwrap_or(dynamic_size)).collect();
        Tensor::from_fn(element, &shape, |_| Ok(self.scalar(element)))
    }

    fn scalar(&mut self, element: Element) -> Scalar {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15).wrapping_mul(6_364_136_223_846_793_005);
        let unit = (self.0 >> 11) as f64 / (1_u64 << 53) as f64;
        if element.is_float() {
            Scalar::float(element, 4.0 * unit - 2.0)
        } else {
            Scalar::int(element, (4.0 * unit) as i64)
        }
    }
}
