//! Hunts miscompiles: generates programs, and compares the interpreter on each with the passes and the backends.

mod case;
mod check;
mod data;
mod derivatives;
mod failures;
mod fence;
mod generate;
mod precise;
mod sweep;
mod traffic;

use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use check::Subject;
use clap::{Parser, Subcommand, ValueEnum};
use indicatif::ProgressBar;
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
    /// What programs to generate
    #[arg(long, global = true, default_value = "general")]
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Any ops, on numbers for which there is one right result
    General,
    /// Recurrences with kinks and long sums, which are judged in higher precision
    Rounding,
    /// Loops that update a few elements of a large array, whose loads and stores are counted
    Updates,
    /// Sorts, scatters and searches of thousands of elements, which a GPU shares among blocks
    Indexing,
}

impl Kind {
    fn program(self, seed: u64) -> String {
        match self {
            Self::General => generate::program(seed),
            Self::Rounding => generate::rounding::program(seed),
            Self::Updates => generate::updates::program(seed),
            Self::Indexing => generate::indexing_program(seed),
        }
    }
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
    /// Measures the errors of elementary functions on the backends
    Sweep {
        /// The default is all of them
        #[arg(value_parser = sweep::FUNCTIONS.map(|(name, _)| name))]
        functions: Vec<String>,
        /// Tries only every so many of the `f32`s
        #[arg(long, default_value = "1")]
        stride: NonZero<u32>,
    },
}

fn range(text: &str) -> Result<Range<u64>, &'static str> {
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("expected a range that is not empty, such as 0..1000")
}

fn main() -> ExitCode {
    let Settings { action, on, kind } = Settings::parse();
    let outcome = command::with_large_stack(|| match action {
        Action::Run { seeds, failures } => run(kind, seeds, &on, &failures),
        Action::Show { seed } => command::write(Path::new("-"), kind.program(seed).as_bytes()),
        Action::Check { file } => check::all(&command::read_source(&file)?, &on).map(drop),
        Action::Sweep { functions, stride } => sweep(&functions, stride, &on),
    });
    outcome.map_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(kind: Kind, seeds: Range<u64>, subjects: &[Subject], folder: &Path) -> Result<()> {
    let (count, mut failures, mut differences, mut faulty) = (seeds.end - seeds.start, 0, 0, 0);
    let progress = ProgressBar::new(count);
    for seed in progress.wrap_iter(seeds) {
        // A program that crashes the process stays behind too.
        let (file, text) = (folder.join(format!("hunt-{seed}.mlir")), kind.program(seed));
        std::fs::write(&file, &text).map_err(|error| cannot_write(&file, &error))?;
        match check::all(&Source::new(file.display().to_string(), text), subjects) {
            Ok(case) => {
                differences += u64::from(case.has_differences);
                faulty += u64::from(case.expected.is_none());
                std::fs::remove_file(&file).map_err(|error| cannot_write(&file, &error))?;
            }
            Err(error) => {
                progress.suspend(|| report(format_args!("{}: {}", file.display(), error.message())));
                failures += 1;
            }
        }
    }
    terrace_core::ensure!(failures == 0, "{failures} of {count} programs disagree");
    let agreeing = count - faulty;
    report(format_args!("{agreeing} programs agree, {differences} of them with finite differences too"));
    report(format_args!("{faulty} more fail on the interpreter, and touch only their own memory"));
    Ok(())
}

fn sweep(functions: &[String], stride: NonZero<u32>, subjects: &[Subject]) -> Result<()> {
    let backends = Vec::from_iter(subjects.iter().filter_map(|subject| subject.backend()));
    terrace_core::ensure!(!backends.is_empty(), "`--on` names no backend");
    let mut chosen =
        sweep::FUNCTIONS.into_iter().filter(|(name, _)| functions.is_empty() || functions.iter().any(|it| it == name));
    chosen.try_for_each(|(name, reference)| sweep::sweep(name, reference, stride.get(), &backends).map(report))
}

fn cannot_write(file: &Path, error: &std::io::Error) -> terrace_core::Diagnostic {
    terrace_core::Diagnostic::new(format!("cannot write {}: {error}", file.display()))
}
