//! Watching passes as they run.

use std::time::Duration;

use crate::{Module, Result, Rewrite};

use super::{Remark, Step};

/// What a [`PassManager`](super::PassManager) shows each pass to. An error from it ends the pipeline.
pub trait Instrument {
    /// Whether [`Outcome::rewrites`] is needed. Keeping those takes time.
    fn wants_rewrites(&self) -> bool {
        false
    }

    /// Whether [`Outcome::remarks`] is needed. Finding the reasons takes time.
    fn wants_remarks(&self) -> bool {
        false
    }

    /// A pass is about to run.
    fn before_pass(&mut self, _step: &Step, _module: &Module) -> Result<()> {
        Ok(())
    }

    /// A pass has succeeded.
    fn after_pass(&mut self, _step: &Step, _module: &Module, _outcome: &Outcome) -> Result<()> {
        Ok(())
    }

    /// A pass has failed. The module may not verify.
    fn after_failure(&mut self, _step: &Step, _module: &Module) {}
}

/// What one run of a pass did.
#[derive(Debug)]
pub struct Outcome {
    pub(super) time: Duration,
    pub(super) rewrites: Vec<Rewrite>,
    pub(super) remarks: Vec<Remark>,
}

impl Outcome {
    /// How long it took.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// Its rewrites, function by function, if an instrument [wants](Instrument::wants_rewrites) them.
    pub fn rewrites(&self) -> &[Rewrite] {
        &self.rewrites
    }

    /// What it has declined to do, function by function, if an instrument [wants](Instrument::wants_remarks) that.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

/// A closure sees each pass that succeeds.
impl<F: FnMut(&Step, &Module, &Outcome)> Instrument for F {
    fn after_pass(&mut self, step: &Step, module: &Module, outcome: &Outcome) -> Result<()> {
        self(step, module, outcome);
        Ok(())
    }
}
