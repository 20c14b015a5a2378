//! Reproducers: the input of a pipeline that has failed, followed by that pipeline, in the form that `mlir-opt` writes.

use std::path::PathBuf;

use clap::Args;
use terrace_core::text::{PrintOptions, Quoted};
use terrace_core::{Attribute, Diagnostic, Module, Result};
use terrace_passes::{Instrument, Pipeline, SET_TARGET, Step};

use crate::command::{self, report};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Reproducers")]
pub(super) struct Flags {
    /// If a pass fails or panics, write the program and the pipeline to this file
    #[arg(long = "mlir-pass-pipeline-crash-reproducer", value_name = "FILE")]
    path: Option<PathBuf>,
    /// Write only the pass that failed, and the program as that pass found it
    #[arg(long = "mlir-pass-pipeline-local-reproducer", requires = "path")]
    is_local: bool,
    /// Run the pipeline that the program, a reproducer, holds. Other passes follow it
    #[arg(long)]
    pub(super) run_reproducer: bool,
}

/// Keeps what a failure would need.
pub(super) struct Reproducer<'a> {
    flags: &'a Flags,
    input: Option<Module>,
    pipeline: Pipeline,
}

impl<'a> Reproducer<'a> {
    pub(super) fn new(flags: &'a Flags, pipeline: &Pipeline) -> Self {
        Self { flags, input: None, pipeline: if flags.is_local { Pipeline::default() } else { pipeline.clone() } }
    }

    /// Writes the file, if one is asked for and a pass has started.
    pub(super) fn write(&self) {
        let (Some(path), Some(input)) = (&self.flags.path, &self.input) else { return };
        let (program, pipeline) = (input.print(PrintOptions::default().locations(true)), self.pipeline.to_string());
        let entry = format!("mlir_reproducer: {{\n      pipeline: {}\n    }}", Quoted(pipeline.as_bytes()));
        let text = format!("{program}\n{{-#\n  external_resources: {{\n    {entry}\n  }}\n#-}}\n");
        match command::write(path, text.as_bytes()) {
            Ok(()) => report(format_args!("note: `--run-reproducer` on {} repeats this failure", path.display())),
            Err(error) => report(error),
        }
    }
}

impl Instrument for Reproducer<'_> {
    fn before_pass(&mut self, step: &Step, module: &Module) -> Result<()> {
        if self.flags.is_local {
            let target = self.pipeline.steps().iter().rfind(|earlier| earlier.pass() == &SET_TARGET).cloned();
            self.pipeline = terrace_core::pipeline![target, step.clone()];
        }
        if self.flags.is_local || (self.flags.path.is_some() && self.input.is_none()) {
            self.input = Some(module.clone());
        }
        Ok(())
    }
}

/// The text of the pipeline in a reproducer.
pub(super) fn stored_pipeline(module: &Module) -> Result<&str> {
    let group = ["external_resources", "mlir_reproducer"].iter().try_fold(module.metadata(), |outer, name| {
        if let Attribute::Dictionary(inner) = outer.get(name)? { Some(inner) } else { None }
    });
    let pipeline = group.and_then(|group| group.get("pipeline")?.as_str());
    pipeline.ok_or_else(|| Diagnostic::new("this program is not a reproducer: it holds no pipeline"))
}
