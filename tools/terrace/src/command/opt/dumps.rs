//! Prints the IR between passes, and the rewrites within them.

use clap::Args;
use terrace_core::text::PrintOptions;
use terrace_core::{Module, Result};
use terrace_passes::{Instrument, Outcome, Step};

use crate::command::report;

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Watching passes, on standard error")]
pub(super) struct Flags {
    /// Print the IR before these passes
    #[arg(long = "mlir-print-ir-before", value_name = "PASS,...", value_delimiter = ',')]
    before: Vec<String>,
    /// Print the IR before every pass
    #[arg(long = "mlir-print-ir-before-all")]
    before_all: bool,
    /// Print the IR after these passes
    #[arg(long = "mlir-print-ir-after", value_name = "PASS,...", value_delimiter = ',')]
    after: Vec<String>,
    /// Print the IR after every pass
    #[arg(long = "mlir-print-ir-after-all")]
    after_all: bool,
    /// Print the IR after a pass only if that changed it. On its own it covers every pass
    #[arg(long = "mlir-print-ir-after-change")]
    after_change: bool,
    /// Print the IR that a pass has failed on, in the generic form
    #[arg(long = "mlir-print-ir-after-failure")]
    after_failure: bool,
    /// Print each rewrite: its pass, its rule, the op and the ops that it makes
    #[arg(long)]
    trace_rewrites: bool,
}

impl Flags {
    pub(super) fn named_passes(&self) -> impl Iterator<Item = &str> {
        self.before.iter().chain(&self.after).map(String::as_str)
    }

    fn prints_after(&self, step: &Step) -> bool {
        self.after_all || names(&self.after, step) || (self.after_change && self.after.is_empty())
    }
}

fn names(passes: &[String], step: &Step) -> bool {
    passes.iter().any(|pass| pass == step.pass().name())
}

pub(super) struct Dumps<'a> {
    flags: &'a Flags,
    options: PrintOptions,
    /// The text before the running pass, if it is printed only on a change.
    unchanged: Option<String>,
}

impl<'a> Dumps<'a> {
    pub(super) fn new(flags: &'a Flags, options: PrintOptions) -> Self {
        Self { flags, options, unchanged: None }
    }
}

fn dump(when: &str, step: &Step, remark: &str, text: &str) {
    report(format_args!("// -----// IR Dump {when} {step}{remark} //----- //\n{text}"));
}

impl Instrument for Dumps<'_> {
    fn wants_rewrites(&self) -> bool {
        self.flags.trace_rewrites
    }

    fn before_pass(&mut self, step: &Step, module: &Module) -> Result<()> {
        if self.flags.before_all || names(&self.flags.before, step) {
            dump("Before", step, "", &module.print(self.options));
        }
        self.unchanged = (self.flags.after_change && self.flags.prints_after(step)).then(|| module.print(self.options));
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, module: &Module, outcome: &Outcome) -> Result<()> {
        for rewrite in outcome.rewrites().iter().filter(|_| self.flags.trace_rewrites) {
            report(format_args!("{}: {rewrite}", step.pass().name()));
        }
        let text = self.flags.prints_after(step).then(|| module.print(self.options));
        if let Some(text) = text.filter(|text| Some(text) != self.unchanged.as_ref()) {
            dump("After", step, "", &text);
        }
        Ok(())
    }

    fn after_failure(&mut self, step: &Step, module: &Module) {
        if self.flags.after_failure {
            dump("After", step, " Failed", &module.print(self.options.generic(true)));
        }
    }
}
