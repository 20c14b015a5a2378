//! One error for all that is unsupported in a program, so that nobody has to find it one op at a time.

use rustc_hash::FxHashMap;

use crate::text::Separated;
use crate::{Diagnostic, Location, Result};

/// At how many places one reason is shown.
const PLACES_SHOWN: usize = 5;

/// The ops that a reader or a conversion has turned down.
///
/// ```text
/// error: cannot compile `demo.fft`, `demo.send`
///  --> program.mlir:2:8
///   |
/// 2 |   %y = demo.fft %x
///   |        ^^^^^^^^ `demo.fft` is not supported
/// 3 |   demo.send %y
///   |   --------- `demo.send` needs another process
/// ```
#[derive(Debug, Default)]
pub struct Refusals(Vec<Refusal>);

#[derive(Debug)]
struct Refusal {
    op: String,
    location: Location,
    reason: String,
}

impl Refusals {
    /// Adds an op by its name. The reason must make sense alone, so it names the op too.
    pub fn add(&mut self, op: &str, location: &Location, reason: impl Into<String>) {
        self.0.push(Refusal { op: op.to_owned(), location: location.clone(), reason: reason.into() });
    }

    /// Whether nothing has been refused.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The error, if anything has been refused. It gives every reason, each at its first few places.
    pub fn finish(self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let (mut ops, mut labels, mut places) = (Vec::new(), Vec::new(), FxHashMap::<&str, usize>::default());
        for refusal in &self.0 {
            let count = places.entry(&refusal.reason).or_default();
            *count += 1;
            labels.extend((*count <= PLACES_SHOWN).then_some(refusal));
            if *count == 1 && !ops.contains(&&refusal.op) {
                ops.push(&refusal.op);
            }
        }
        let error = if ops.len() == 1 {
            labels.remove(0);
            Diagnostic::new(&first.reason)
        } else {
            Diagnostic::new(format!("cannot compile {}", Separated(ops.iter().map(|op| format!("`{op}`")))))
        };
        let error =
            labels.iter().fold(error.at(&first.location), |error, it| error.with_label(&it.location, &it.reason));
        Err(match places.values().map(|count| count.saturating_sub(PLACES_SHOWN)).sum() {
            0_usize => error,
            hidden => error.with_note(format!("and {hidden} more like these")),
        })
    }
}
