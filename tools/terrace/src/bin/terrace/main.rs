//! Compiles, runs and times tensor programs.

mod arguments;
mod bench;
mod outputs;
mod pack;
mod progress;
mod ranks;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use arguments::{Action, Call, Compile, Options, Output};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use terrace::command::{self, Failure};
use terrace::{Backend, Encoding, Object};

fn main() -> ExitCode {
    let action = Action::parse();
    command::main(|| match &action {
        Action::Run { call, output } => run(call, output.as_deref()),
        Action::Count { call, json, sample } => count(call, *json, *sample),
        Action::Bench { call, json, profile, trace, budget_ms } => {
            bench::bench(call, Duration::from_millis((*budget_ms).into()), *json, *profile, trace.as_deref())
        }
        Action::Compile(settings) => compile(settings),
        Action::Inspect { program, svg, json, options } => inspect(program, svg.as_deref(), *json, options),
        Action::Pack { buffers, output, effort } => pack::pack(buffers, output, *effort).map_err(Failure::from),
        Action::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Action::command(), "terrace", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    })
}

fn run(call: &Call, output: Option<&Path>) -> Result<(), Failure> {
    let rank = ranks::join()?;
    let program = call.options.read(&call.program)?;
    let executable = call.options.compiling(|| progress::printing_above(call.options.compiler()).compile(program))?;
    executable.host_ops().iter().for_each(|op| command::report(format_args!("warning: {op}")));
    let signature = executable.signature();
    let arguments = command::read_arguments(signature, &ranks::inputs(&call.inputs, rank))?;
    signature.check(&arguments)?;
    let results = progress::during("running", || executable.caller()?.call_donating(arguments))?;
    match output.and_then(|path| ranks::output(path, rank)) {
        Some(path) => Ok(outputs::save(&path, signature, &results)?),
        None if rank == 0 => print(&outputs::show(signature, &results)),
        None => Ok(()),
    }
}

fn count(call: &Call, as_json: bool, sample: Option<u32>) -> Result<(), Failure> {
    let program = call.options.read(&call.program)?;
    // The interpreter is the quickest way to the signature.
    let interpreted = call.options.unwatched_compiler().backend(Backend::Interpreter).compile(program.clone())?;
    let arguments = command::read_arguments(interpreted.signature(), &call.inputs)?;
    let report = progress::during("counting", || call.options.compiler().count(program, &arguments, sample))?;
    print(&if as_json { report.to_json() + "\n" } else { report.to_string() })
}

fn compile(settings: &Compile) -> Result<(), Failure> {
    let compiler = settings.options.compiler();
    if settings.print_pipeline {
        print(&format!("{}\n", compiler.pipeline()))?;
    }
    let (Some(program), Some(output)) = (&settings.program, &settings.output) else { return Ok(()) };
    if let Some(conflict) = settings.conflict() {
        Action::command().error(ErrorKind::ArgumentConflict, conflict).exit();
    }
    let program = settings.options.read(program)?;
    if settings.emit == Output::Object {
        let name = settings.c_name.clone().unwrap_or_else(|| Object::name_for(output));
        return Ok(settings.options.compiling(|| compiler.object(program, &name))?.write(output)?);
    }
    if let Output::Text(stage) = settings.emit {
        return Ok(command::write(output, settings.options.compiling(|| compiler.emit(program, stage))?.as_bytes())?);
    }
    let options = settings.bundle_options()?;
    let bundle = settings.options.compiling(|| compiler.bundle(program, &options))?;
    command::write(output, bundle.as_bytes())?;
    if let Some(lossy) = settings.weights.filter(|&encoding| encoding != Encoding::Raw) {
        command::report(format!("weights as {lossy}: the largest error is {:.3e}", bundle.largest_error()));
    }
    Ok(())
}

fn inspect(program: &Path, svg: Option<&Path>, as_json: bool, options: &Options) -> Result<(), Failure> {
    let program = options.read(program)?;
    let report = options.compiling(|| options.compiler().inspect(program))?;
    if let Some(path) = svg {
        command::write(path, report.to_svg().as_bytes())?;
    }
    match svg.filter(|path| command::is_standard_stream(path)) {
        Some(_) => Ok(()),
        None => print(&if as_json { report.to_json() + "\n" } else { report.to_string() }),
    }
}

fn print(text: &str) -> Result<(), Failure> {
    Ok(command::print(text)?)
}
