//! Stopping a call from outside.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A flag that stops the calls of the [callers that watch it](crate::Caller::cancel_by). Its clones are the same flag.
///
/// A loop that may run long looks at it after each step. A single large op, or a loop inside a GPU's kernel, runs to its end.
///
/// ```
/// use terrace::{Cancellation, Error, Source};
///
/// let endless = "func.func @main() -> i64 {
///   %zero = graph.constant 0 : i64
///   %n = scan.while state(%i = %zero : i64) {
///     %go = graph.compare ge, %i, %zero : i64
///     scan.yield %go : i1
///   } do(%i) {
///     %same = graph.abs %i : i64
///     scan.yield %same : i64
///   }
///   return %n : i64
/// }";
/// let mut caller = terrace::compile(&Source::new("endless.mlir", endless))?.caller()?;
/// let cancellation = Cancellation::default();
/// caller.cancel_by(&cancellation);
/// std::thread::spawn(move || cancellation.cancel());
/// assert!(matches!(caller.call(&[]), Err(Error::Cancelled(_))));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Sets the flag. Any thread may, and so may a signal handler. It stays set until it is [reset](Self::reset).
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Lets calls run again.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    pub(crate) fn flag(&self) -> &AtomicBool {
        &self.0
    }
}

/// A flag that other code already has a way to set.
impl From<Arc<AtomicBool>> for Cancellation {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}
