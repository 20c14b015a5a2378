//! Checks Terrace against MLIR's own execution engine. It is `%check-mlir` in the lit tests.
//!
//! Every public function is run with seeded inputs. A program of Terrace's is run on the interpreter, then exported
//! and run on the engine, and then imported again. With `--upstream` the program is run on the engine as it stands,
//! and then imported. An import runs on the interpreter and on Cranelift. All must agree.
//!
//! With `--input`, `main` is run on the engine alone, and its results are written as an `.npz` file.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use terrace::command::{self, report};
use terrace::{Backend, Compiler, Emit, Error, numpy};
use terrace_core::{Diagnostic, Element, Module, Result, Scalar, Source, Tensor, Type, bail, ensure};
use terrace_dialects::func::Func;
use terrace_mlir::Engine;

/// Checks that every public function gives the same results in Terrace and on MLIR's engine.
#[derive(Parser)]
struct Settings {
    /// The program, or several between lines of `// -----`
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The program is in upstream's dialects
    #[arg(long)]
    upstream: bool,
    /// How far floats may differ, relative to the greater of 1 and the expected value
    #[arg(long, default_value_t = 1e-5)]
    tolerance: f64,
    /// The size of every dynamic dimension
    #[arg(long, default_value_t = 5)]
    dynamic_size: i64,
    /// The arguments of `main` in order, as an .npz file
    #[arg(long, requires = "output", requires = "upstream")]
    input: Option<PathBuf>,
    /// Where to write its results
    #[arg(long)]
    output: Option<PathBuf>,
}

const TRIALS: u64 = 3;

fn main() -> ExitCode {
    let settings = Settings::parse();
    let outcome = command::with_large_stack(|| {
        let source = command::read_source(&settings.file)?;
        match settings.input.as_ref().zip(settings.output.as_ref()) {
            Some((input, output)) => run_main(&source, input, output),
            None => parts(source.text()).try_for_each(|part| check_part(&settings, &source, part)),
        }
    });
    outcome.map_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn parts(text: &str) -> impl Iterator<Item = Range<usize>> {
    let ends = text.match_indices("// -----").map(|(start, _)| start).chain([text.len()]);
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

fn run_main(source: &Arc<Source>, input: &Path, output: &Path) -> Result<()> {
    let arguments: Vec<_> = numpy::read_npz(&command::read(input)?)?.into_iter().map(|(_, tensor)| tensor).collect();
    let results = call(&Engine::new(source, 0..source.text().len())?, "main", &arguments)?;
    let names: Vec<_> = (0..results.len()).map(|n| format!("arr_{n}")).collect();
    command::write(output, &numpy::write_npz(names.iter().map(String::as_str).zip(&results))?)
}

#[allow(unsafe_code)]
fn call(engine: &Engine, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
    // SAFETY: whoever runs this command vouches for the program, as for any executable file.
    unsafe { engine.call(function, arguments) }
}

fn check_part(settings: &Settings, source: &Arc<Source>, part: Range<usize>) -> Result<()> {
    let read = if settings.upstream { terrace_mlir::import } else { Module::parse_range };
    let module = read(&terrace::context(), source, part.clone())?;
    let whole = settings.upstream.then(|| Engine::new(source, part)).transpose()?;
    let mut functions = 0;
    for body in module.bodies().iter().filter(|body| body.entry().is_some()) {
        let Some(function) = Func::of(body).filter(|function| function.is_public(body)) else { continue };
        let check =
            Check { settings, name: &function.sym_name(body), parameters: function.function_type(body).inputs() };
        let outcome = whole.as_ref().map_or_else(|| check.export(&module), |engine| check.import(engine, &module));
        outcome.map_err(|error| error.with_note(format!("while checking @{}", check.name)))?;
        functions += 1;
    }
    ensure!(functions > 0, "there is no public function to run");
    Ok(())
}

struct Check<'a> {
    settings: &'a Settings,
    name: &'a str,
    parameters: &'a [Type],
}

impl Check<'_> {
    fn export(&self, module: &Module) -> Result<()> {
        let text = self.compiler().emit(module.clone(), Emit::Mlir).map_err(diagnostic)?;
        let (range, exported) = (0..text.len(), Source::new("export.mlir", text));
        let expected = self.on_terrace(module, Backend::Interpreter)?;
        self.compare(&expected, &self.on_engine(&Engine::new(&exported, range.clone())?)?, "on the engine")?;
        self.compare_import(&expected, &terrace_mlir::import(module.context(), &exported, range)?)
    }

    fn import(&self, engine: &Engine, imported: &Module) -> Result<()> {
        self.compare_import(&self.on_engine(engine)?, imported)
    }

    fn compare_import(&self, expected: &[Tensor], imported: &Module) -> Result<()> {
        self.compare(expected, &self.on_terrace(imported, Backend::Interpreter)?, "imported, on the interpreter")?;
        self.compare(expected, &self.on_terrace(imported, Backend::Cranelift)?, "imported, on Cranelift")
    }

    fn compiler(&self) -> Compiler {
        Compiler::default().entry(self.name).fold_constants(false)
    }

    fn on_engine(&self, engine: &Engine) -> Result<Vec<Tensor>> {
        self.trials(|arguments| call(engine, self.name, arguments))
    }

    fn on_terrace(&self, module: &Module, backend: Backend) -> Result<Vec<Tensor>> {
        let executable = self.compiler().backend(backend).compile(module.clone()).map_err(diagnostic)?;
        let mut caller = executable.caller().map_err(diagnostic)?;
        self.trials(|arguments| caller.call_donating(arguments.to_vec()).map_err(diagnostic))
    }

    /// The results of several calls, one after the other.
    fn trials(&self, mut call: impl FnMut(&[Tensor]) -> Result<Vec<Tensor>>) -> Result<Vec<Tensor>> {
        let mut results = Vec::new();
        for mut state in 0..TRIALS {
            let arguments = self.parameters.iter().map(|&ty| {
                let shape = ty.shape().iter().map(|size| size.get().unwrap_or(self.settings.dynamic_size));
                Tensor::from_fn(ty.element(), &Vec::from_iter(shape), |_| Ok(draw(&mut state, ty.element())))
            });
            results.extend(call(&arguments.collect::<Result<Vec<_>>>()?)?);
        }
        Ok(results)
    }

    fn compare(&self, expected: &[Tensor], found: &[Tensor], place: &str) -> Result<()> {
        ensure!(expected.len() == found.len() && !found.is_empty(), "{place} it has another number of results");
        for (n, (expected, found)) in (0..expected.len() / TRIALS as usize).cycle().zip(expected.iter().zip(found)) {
            let signless = |tensor: &Tensor| tensor.ty().with_element(tensor.element().to_signed());
            ensure!(
                signless(expected) == signless(found),
                "{place} result {n} is {}, not {}",
                found.ty(),
                expected.ty()
            );
            if let Some(at) = expected.iter().zip(found.iter()).position(|(a, b)| !self.agree(a, b)) {
                bail!("{place} element {at} of result {n} is {}, not {}", found.get(at), expected.get(at));
            }
        }
        Ok(())
    }

    fn agree(&self, expected: Scalar, found: Scalar) -> bool {
        let (a, b) = (expected.to_f64(), found.to_f64());
        let is_close = a.is_finite() && (a - b).abs() <= self.settings.tolerance * a.abs().max(1.0);
        expected.bits() == found.bits() || (a.is_nan() && b.is_nan()) || (expected.element().is_float() && is_close)
    }
}

fn diagnostic(error: Error) -> Diagnostic {
    error.diagnostic().clone()
}

/// A float in (-2, 2) or an integer in 0..4, from the high bits of a linear congruential generator.
fn draw(state: &mut u64, element: Element) -> Scalar {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15).wrapping_mul(6_364_136_223_846_793_005);
    let number = 4.0 * (*state >> 11) as f64 / (1_u64 << 53) as f64;
    if element.is_float() { Scalar::float(element, number - 2.0) } else { Scalar::int(element, number as i64) }
}
