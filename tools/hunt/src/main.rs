//! Hunts miscompiles: generates programs, and compares the interpreter on each with the passes and the backends.

mod check;
mod data;
mod generate;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use check::Subject;
use clap::{Parser, Subcommand};
use terrace::command::{self, report};
use terrace_core::{Result, Source};

/// Compares the interpreter on generated programs with the passes and the backends.
#[derive(Parser)]
struct Settings {
    #[command(subcommand)]
    action: Action,
    /// What to compare
    #[arg(long, global = true, value_delimiter = ',', default_value = "passes,cranelift")]
    on: Vec<Subject>,
}

#[derive(Subcommand)]
enum Action {
    /// Checks the programs of some seeds
    Run {
        /// Such as 0..1000
        #[arg(value_parser = range)]
        seeds: Range<u64>,
        /// Where to write those that fail
        #[arg(long, default_value = ".")]
        failures: PathBuf,
    },
    /// Prints the program of a seed
    Show { seed: u64 },
    /// Checks such a program from a file, as a command for `terrace-opt --reduce`
    Check { file: PathBuf },
}

fn range(text: &str) -> Result<Range<u64>, &'static str> {
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("expected a range that is not empty, such as 0..1000")
}

fn main() -> ExitCode {
    let Settings { action, on } = Settings::parse();
    let outcome = command::with_large_stack(|| match action {
        Action::Run { seeds, failures } => run(seeds, &on, &failures),
        Action::Show { seed } => command::write(Path::new("-"), generate::program(seed).as_bytes()),
        Action::Check { file } => check::all(&command::read_source(&file)?, &on),
    });
    outcome.map_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(seeds: Range<u64>, subjects: &[Subject], folder: &Path) -> Result<()> {
    let (count, mut failures) = (seeds.end - seeds.start, 0);
    for seed in seeds {
        // A program that crashes the process stays behind too.
        let (file, text) = (folder.join(format!("hunt-{seed}.mlir")), generate::program(seed));
        std::fs::write(&file, &text).map_err(|error| cannot_write(&file, &error))?;
        match check::all(&Source::new(file.display().to_string(), text), subjects) {
            Ok(()) => std::fs::remove_file(&file).map_err(|error| cannot_write(&file, &error))?,
            Err(error) => {
                report(format_args!("{}: {}", file.display(), error.message()));
                failures += 1;
            }
        }
    }
    terrace_core::ensure!(failures == 0, "{failures} of {count} programs disagree");
    report(format_args!("{count} programs agree"));
    Ok(())
}

fn cannot_write(file: &Path, error: &std::io::Error) -> terrace_core::Diagnostic {
    terrace_core::Diagnostic::new(format!("cannot write {}: {error}", file.display()))
}
