//! Compiles, runs and times tensor programs.

mod arguments;
mod bench;
mod inputs;
mod literal;
mod outputs;

use std::path::Path;
use std::process::ExitCode;

use arguments::{Action, Call, Compile};
use clap::Parser;
use terrace::{Diagnostic, Error, command};

/// A diagnostic with the exit status that it leads to.
struct Failure(Diagnostic, ExitCode);

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(diagnostic, ExitCode::FAILURE)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = if matches!(error, Error::Run(_)) { ExitCode::from(3) } else { ExitCode::FAILURE };
        Self(error.diagnostic().clone(), status)
    }
}

fn main() -> ExitCode {
    let action = Action::parse();
    command::with_large_stack(|| {
        let outcome = match &action {
            Action::Run { call, output } => run(call, output.as_deref()),
            Action::Bench { call, json, profile } => bench::bench(call, *json, *profile),
            Action::Compile(settings) => compile(settings),
        };
        outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|Failure(diagnostic, status)| {
            command::report(diagnostic);
            status
        })
    })
}

fn run(call: &Call, output: Option<&Path>) -> Result<(), Failure> {
    let executable = call.options.compiler()?.compile(&command::read_source(&call.program)?)?;
    let signature = executable.signature();
    let results = executable.run(&inputs::bind(signature, &call.inputs)?)?;
    match output {
        Some(path) => Ok(outputs::save(path, signature, &results)?),
        None => print(&outputs::show(signature, &results)),
    }
}

fn compile(settings: &Compile) -> Result<(), Failure> {
    let compiler = settings.options.compiler()?;
    if settings.print_pipeline {
        print(&format!("{}\n", compiler.pipeline()))?;
    }
    if let (Some(program), Some(output)) = (&settings.program, &settings.output) {
        let stage = settings.emit.stage()?;
        command::write(output, compiler.emit(&command::read_source(program)?, stage)?.as_bytes())?;
    }
    Ok(())
}

fn print(text: &str) -> Result<(), Failure> {
    Ok(command::write(Path::new("-"), text.as_bytes())?)
}
