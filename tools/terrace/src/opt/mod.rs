//! The driver of `terrace-opt`, for reuse with other dialects and passes:
//!
//! ```no_run
//! use terrace::opt::{Driver, PassFlags};
//!
//! let mut context = terrace_core::Context::default();
//! terrace::register(&mut context); // Your own dialects follow.
//! let flags = PassFlags::builtin(); // Your own passes follow, through `with_passes`.
//! Driver::new("my-opt", context.into(), flags).main();
//! ```

mod expectations;
mod flags;

use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
pub use flags::PassFlags;
use terrace_core::text::PrintOptions;
use terrace_core::{Context, Module, Result, Source};
use terrace_passes::{PassManager, Pipeline};

use crate::Timings;
use crate::command::{self, report};

const SPLIT_MARKER: &str = "// -----";

/// Reads IR, runs passes on it, and prints it.
#[derive(Args)]
struct Settings {
    /// The program
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the result
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Treat the parts between `// -----` lines as separate programs
    #[arg(long)]
    split_input_file: bool,
    /// Check that the errors are those announced by `expected-error {{...}}` comments
    #[arg(long)]
    verify_diagnostics: bool,
    /// Verify the IR after every pass
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, action = clap::ArgAction::Set)]
    #[arg(default_value = "true", default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    verify_each: bool,
    /// Print every op in the generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print the location of every op
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print the IR to standard error after every pass
    #[arg(long)]
    mlir_print_ir_after_all: bool,
    /// Print the time that each pass takes to standard error
    #[arg(long)]
    mlir_timing: bool,
    /// Print the pipeline to standard error
    #[arg(long)]
    dump_pass_pipeline: bool,
}

impl Settings {
    fn print(&self, module: &Module) -> String {
        module.print(PrintOptions::default().generic(self.mlir_print_op_generic).locations(self.mlir_print_debuginfo))
    }
}

/// A command that spells its flags as `mlir-opt` does.
pub struct Driver {
    name: &'static str,
    context: Arc<Context>,
    flags: PassFlags,
}

impl Driver {
    /// A command that knows the dialects of `context` and the passes of `flags`.
    pub fn new(name: &'static str, context: Arc<Context>, flags: PassFlags) -> Self {
        Self { name, context, flags }
    }

    /// Does what the process's arguments say. Wrong usage ends the process with status 2.
    pub fn main(&self) -> ExitCode {
        let command = Settings::augment_args(Command::new(self.name)).version(env!("CARGO_PKG_VERSION"));
        let (matches, pipeline) = self.flags.parse_arguments(command);
        let settings = Settings::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if settings.dump_pass_pipeline {
            report(&pipeline);
        }
        command::with_large_stack(|| {
            self.run(&settings, &pipeline).unwrap_or_else(|error| {
                report(error);
                ExitCode::FAILURE
            })
        })
    }

    fn run(&self, settings: &Settings, pipeline: &Pipeline) -> Result<ExitCode> {
        let source = command::read_source(&settings.file)?;
        let whole = 0..source.text().len();
        let parts = if settings.split_input_file { split(source.text()) } else { vec![whole] };
        let (mut texts, mut errors, mut timings) = (Vec::new(), Vec::new(), Timings::default());
        for part in parts {
            let outcome = self.transform(settings, pipeline, &source, part.clone(), &mut timings);
            texts.push(outcome.as_ref().map(|module| settings.print(module)).unwrap_or_default());
            if settings.verify_diagnostics {
                errors.extend(expectations::check(&source, part, outcome.err()));
            } else {
                errors.extend(outcome.err());
            }
        }
        errors.iter().for_each(report);
        if settings.mlir_timing {
            report(timings);
        }
        if errors.is_empty() || command::is_standard_stream(&settings.output) {
            command::write(&settings.output, texts.join(&format!("\n{SPLIT_MARKER}\n")).as_bytes())?;
        }
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn transform(
        &self,
        settings: &Settings,
        pipeline: &Pipeline,
        source: &Arc<Source>,
        part: Range<usize>,
        timings: &mut Timings,
    ) -> Result<Module> {
        let mut module = timings.measure("parse", || Module::parse_range(&self.context, source, part))?;
        let mut manager = PassManager::default().verify_each(settings.verify_each).after_pass(|step, module, time| {
            timings.add(step.pass().name(), time);
            if settings.mlir_print_ir_after_all {
                report(format_args!("// -----// IR Dump After {step} //----- //\n{}", settings.print(module)));
            }
        });
        manager.run(pipeline, &mut module)?;
        Ok(module)
    }
}

/// The ranges of a text that lie between lines of `// -----`.
pub fn split(text: &str) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut offset) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if line.trim() == SPLIT_MARKER {
            parts.push(start..offset);
            start = offset + line.len();
        }
        offset += line.len();
    }
    parts.push(start..offset);
    parts
}
