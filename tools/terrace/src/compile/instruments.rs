//! The instruments that a compiler shares with its clones.

use std::fmt;
use std::sync::Arc;

use terrace_core::{Diagnostic, Module, Result};
use terrace_fork::{LongGuard, LongLock};
use terrace_passes::{Instrument, Outcome, Remark, Step};

type Shared = Box<dyn Instrument + Send>;

#[derive(Clone, Default)]
pub(super) struct Instruments(Vec<Arc<LongLock<Shared>>>);

impl Instruments {
    pub(super) fn push(&mut self, instrument: impl Instrument + Send + 'static) {
        self.0.push(Arc::new(LongLock::new(Box::new(instrument))));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Waits until no other compilation uses them.
    pub(super) fn lock(&self) -> Result<Vec<LongGuard<'_, Shared>>> {
        let locked: Result<_, _> = self.0.iter().map(|instrument| instrument.lock()).collect();
        locked.map_err(|reason| Diagnostic::new(format!("cannot use the compiler's instruments: {reason}")))
    }
}

impl fmt::Debug for Instruments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} instruments", self.0.len())
    }
}

pub(super) struct RemarkListener<F>(pub(super) F);

impl<F: FnMut(&Remark)> Instrument for RemarkListener<F> {
    fn wants_remarks(&self) -> bool {
        true
    }

    fn after_pass(&mut self, _: &Step, _: &Module, outcome: &Outcome) -> Result<()> {
        outcome.remarks().iter().for_each(&mut self.0);
        Ok(())
    }
}
