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

pub(crate) mod dot;
mod expectations;
mod flags;
mod reduce;
mod reproducer;
mod semantics;
mod settings;
mod statistics;

use std::num::NonZero;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
pub use flags::PassFlags;
use terrace_core::text::PrintOptions;
use terrace_core::{Context, Module, Result, Source, ensure};
use terrace_passes::{Outcome, PassManager, Pipeline, Step};

use self::reproducer::Reproducer;
use self::semantics::Checker;
use self::settings::Settings;
use self::statistics::Statistics;
use crate::Timings;
use crate::command::{self, report};

const SPLIT_MARKER: &str = "// -----";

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
        let (matches, pipeline) = self.flags.parse_arguments(command.clone());
        let settings = Settings::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        settings.watch.require_known(self.flags.passes());
        if let Some(shell) = settings.completions {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self.flags.add_to(command), self.name, &mut script);
            return command::main(|| Ok(command::write(&settings.output, &script)?));
        }
        let mut context = Context::clone(&self.context);
        context.allow_unregistered_dialects(settings.allow_unregistered_dialect);
        if !settings.mlir_disable_threading {
            context.set_threads(std::thread::available_parallelism().map_or(1, NonZero::get));
        }
        let (timings, statistics) = Default::default();
        let job =
            Job { context: context.into(), flags: &self.flags, settings: &settings, pipeline, timings, statistics };
        let mut status = ExitCode::FAILURE;
        command::main(|| Ok(job.run().map(|outcome| status = outcome)?));
        status
    }
}

/// One run of the command.
struct Job<'a> {
    context: Arc<Context>,
    flags: &'a PassFlags,
    settings: &'a Settings,
    pipeline: Pipeline,
    timings: Timings,
    statistics: Statistics,
}

impl Job<'_> {
    fn run(mut self) -> Result<ExitCode> {
        let settings = self.settings;
        if settings.show_dialects {
            let lines = self.context.dialects().iter().map(|it| format!("{:12} {}\n", it.name(), it.summary()));
            return command::write(&settings.output, lines.collect::<String>().as_bytes()).map(|()| ExitCode::SUCCESS);
        }
        let source = command::read_source(&settings.file)?;
        let whole = 0..source.text().len();
        let parts = if settings.split_input_file { split(source.text()) } else { vec![whole] };
        let (mut texts, mut errors) = (Vec::new(), Vec::new());
        for part in parts {
            let (text, error) =
                self.process(&source, part.clone()).map_or_else(|it| (String::new(), Some(it)), |it| (it, None));
            texts.push(text);
            if settings.verify_diagnostics {
                errors.extend(expectations::check(&source, part, error));
            } else {
                errors.extend(error);
            }
        }
        errors.iter().for_each(report);
        if settings.mlir_pass_statistics {
            report(self.statistics.table());
        }
        if settings.mlir_timing {
            report(&self.timings);
        }
        if errors.is_empty() || command::is_standard_stream(&settings.output) {
            command::write(&settings.output, texts.join(&format!("\n{SPLIT_MARKER}\n")).as_bytes())?;
        }
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The output for one program.
    fn process(&mut self, source: &Arc<Source>, part: Range<usize>) -> Result<String> {
        let (settings, options) = (self.settings, self.settings.print_options());
        let mut module = self.timings.measure("parse", || crate::formats::parse(&self.context, source, part))?;
        let mut pipeline = Pipeline::default();
        if settings.reproducer.run_reproducer {
            pipeline = self.flags.parse_pipeline(reproducer::stored_pipeline(&module)?)?;
        }
        pipeline.append(self.pipeline.clone());
        if settings.dump_pass_pipeline {
            report(&pipeline);
        }

        let mut reproducer = Reproducer::new(&settings.reproducer, &pipeline);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.transform(&pipeline, &mut module, &mut reproducer)));
        if !matches!(outcome, Ok(Ok(()))) {
            reproducer.write();
        }
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))?;

        if settings.verify_roundtrip {
            verify_round_trip(&module)?;
        }
        let module = reduce::run(&settings.reduce, module, options, &settings.output)?;
        Ok(self
            .timings
            .measure("print", || if settings.dot { dot::Drawing(&module).to_string() } else { module.print(options) }))
    }

    fn transform(&mut self, pipeline: &Pipeline, module: &mut Module, reproducer: &mut Reproducer) -> Result<()> {
        let settings = self.settings;
        let mut timer =
            |step: &Step, _: &Module, outcome: &Outcome| self.timings.add(step.pass().name(), outcome.time());
        let mut watcher = settings.watch.watcher(settings.print_options());
        let mut checker = Checker::start(&settings.semantics, module)?;

        // The interpreter relies on the verifier.
        let manager = PassManager::default().verify_each(settings.verify_each || checker.is_some());
        let mut manager = manager.instrument(reproducer).instrument(&mut timer).instrument(&mut watcher);
        if settings.mlir_pass_statistics {
            manager = manager.instrument(&mut self.statistics);
        }
        if let Some(checker) = &mut checker {
            manager = manager.instrument(checker);
        }
        manager.run(pipeline, module)?;
        checker.map_or(Ok(()), |checker| checker.finish(module))
    }
}

fn verify_round_trip(module: &Module) -> Result<()> {
    let generic = PrintOptions::default().generic(true);
    let expected = module.print(generic);
    for (form, text) in [("custom", &module.to_string()), ("generic", &expected)] {
        let read = Module::parse(module.context(), &Source::new(format!("<the {form} form>"), text))?.print(generic);
        let (was, is) = expected.lines().zip(read.lines()).find(|(was, is)| was != is).unwrap_or_default();
        ensure!(read == expected, "the {form} form reads `{}` back as `{}`", was.trim(), is.trim());
    }
    Ok(())
}

/// The ranges of a text that lie between lines of `// -----`.
fn split(text: &str) -> Vec<Range<usize>> {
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
