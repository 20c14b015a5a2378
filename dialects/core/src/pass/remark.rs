//! What a pass says when it declines an optimization, and that is costly.

use std::fmt;

use annotate_snippets::Level;
use terrace_fork::ShortLock;

use crate::{Body, Diagnostic, Location, Op};

/// Why an op is slower than it might be. It displays with the source line, as an error does.
#[derive(Clone, Debug)]
pub struct Remark {
    pass: &'static str,
    diagnostic: Diagnostic,
}

impl Remark {
    /// One that something other than a pass makes, from a diagnostic with a location.
    #[doc(hidden)]
    pub fn new(source: &'static str, diagnostic: Diagnostic) -> Self {
        Self { pass: source, diagnostic }
    }

    /// The name of the pass that made it.
    pub fn pass(&self) -> &'static str {
        self.pass
    }

    /// What was not done and why, in one line.
    pub fn message(&self) -> &str {
        self.diagnostic.message()
    }

    /// The op that it is about.
    pub fn location(&self) -> &Location {
        self.diagnostic.location().expect("a remark is made at an op")
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostic.render(Level::NOTE.with_name("remark")))
    }
}

/// The remarks on one body, while somebody listens. A pass makes them as it decides, when it may only read the body.
#[derive(Default)]
pub(crate) struct Remarks(Option<ShortLock<Vec<Diagnostic>>>);

/// What a pass tries out on a copy is not worth a remark.
impl Clone for Remarks {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Body {
    /// Whether anybody listens to [`Self::remark`]. A pass need not look for a reason otherwise.
    pub fn wants_remarks(&self) -> bool {
        self.remarks.0.is_some()
    }

    /// Says why an op is slower than it might be. The message is only made if it is [wanted](Self::wants_remarks).
    pub fn remark(&self, op: impl Into<Op>, message: impl FnOnce() -> String) {
        if let Some(remarks) = &self.remarks.0 {
            let remark = self.error(op, message());
            remarks.lock().push(remark);
        }
    }

    pub(super) fn record_remarks(&mut self) {
        self.remarks.0 = Some(ShortLock::default());
    }

    /// Stops recording. Copies of an op, as in an unrolled loop, share one remark.
    pub(super) fn take_remarks(&mut self, pass: &'static str) -> Vec<Remark> {
        let mut recorded =
            self.remarks.0.take().map(|mut remarks| std::mem::take(remarks.get_mut())).unwrap_or_default();
        let mut seen = rustc_hash::FxHashSet::default();
        recorded.retain(|remark| seen.insert(remark.to_string()));
        recorded.into_iter().map(|diagnostic| Remark { pass, diagnostic }).collect()
    }
}
