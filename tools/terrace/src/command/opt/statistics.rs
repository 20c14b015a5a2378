//! Counts what each pass does.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use terrace_core::{Module, Result};
use terrace_passes::{Instrument, Outcome, Step};

/// A table, with a row for each run of a pass and one below it for each of its rules.
#[derive(Default)]
pub(super) struct Statistics {
    ops_before: usize,
    rows: String,
}

impl Statistics {
    pub(super) fn table(&self) -> String {
        format!("ops before      after  pass, and how often each of its rules applied{}", self.rows)
    }
}

fn count_ops(module: &Module) -> usize {
    module.bodies().iter().map(|body| 1 + body.walk().len()).sum()
}

impl Instrument for Statistics {
    fn wants_rewrites(&self) -> bool {
        true
    }

    fn before_pass(&mut self, _: &Step, module: &Module) -> Result<()> {
        self.ops_before = count_ops(module);
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, module: &Module, outcome: &Outcome) -> Result<()> {
        let mut counts = BTreeMap::<_, usize>::new();
        outcome.rewrites().iter().for_each(|rewrite| *counts.entry(rewrite.rule()).or_default() += 1);
        let _ = write!(self.rows, "\n{:10} {:10}  {step}", self.ops_before, count_ops(module));
        self.rows.extend(counts.iter().map(|(rule, count)| format!("\n{count:30} {rule}")));
        Ok(())
    }
}
