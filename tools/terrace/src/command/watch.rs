//! Prints the IR between passes, the rewrites within them, and their remarks.

use clap::Args;
use clap::error::ErrorKind;
use terrace_core::text::PrintOptions;
use terrace_core::{Module, Result};
use terrace_passes::{Instrument, Outcome, Pass, Step};

use super::report;
use crate::Compiler;

// The flags that `terrace` and `terrace-opt` share. A doc comment would become the description of both commands.
#[allow(missing_docs)]
#[derive(Args, Clone, Debug, Default, PartialEq, Eq)]
#[group(skip)]
#[command(next_help_heading = "Watching passes, on standard error")]
pub struct WatchFlags {
    /// Say why an array is copied in a loop, a loop is not vectorized or threaded, a product has no kernel, or an op
    /// runs on the host
    #[arg(long)]
    remarks: bool,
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

impl WatchFlags {
    /// Whether any of the flags is given.
    pub fn is_watching(&self) -> bool {
        *self != Self::default()
    }

    /// Ends the process with status 2 if a flag names a pass that is not among `passes`.
    pub fn require_known(&self, passes: &[&Pass]) {
        let is_unknown = |name: &&String| passes.iter().all(|pass| pass.name() != *name);
        if let Some(unknown) = self.before.iter().chain(&self.after).find(is_unknown) {
            clap::Error::raw(ErrorKind::InvalidValue, format!("there is no pass `{unknown}`\n")).exit();
        }
    }

    /// Makes a compiler print what the flags ask for.
    pub fn apply_to(&self, compiler: Compiler) -> Compiler {
        // An instrument would keep the compiler from using its cache.
        if self.is_watching() { compiler.instrument(self.watcher(PrintOptions::default())) } else { compiler }
    }

    pub(super) fn watcher(&self, options: PrintOptions) -> Watcher {
        Watcher { flags: self.clone(), options, unchanged: None }
    }

    fn prints_after(&self, step: &Step) -> bool {
        self.after_all || names(&self.after, step) || (self.after_change && self.after.is_empty())
    }
}

fn names(passes: &[String], step: &Step) -> bool {
    passes.iter().any(|pass| pass == step.pass().name())
}

pub(super) struct Watcher {
    flags: WatchFlags,
    options: PrintOptions,
    /// The text before the running pass, if it is printed only on a change.
    unchanged: Option<String>,
}

fn dump(when: &str, step: &Step, suffix: &str, text: &str) {
    report(format_args!("// -----// IR Dump {when} {step}{suffix} //----- //\n{text}"));
}

impl Instrument for Watcher {
    fn wants_remarks(&self) -> bool {
        self.flags.remarks
    }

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
        outcome.remarks().iter().filter(|_| self.flags.remarks).for_each(report);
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
