//! One error for all that is unsupported in a program, so that nobody has to find it one op at a time.

use rustc_hash::FxHashMap;

use crate::text::Separated;
use crate::{Diagnostic, Element, Location, Result};

/// At how many places one reason is shown.
const PLACES_SHOWN: usize = 5;

/// How many element types are named. StableHLO has fewer that Terrace lacks.
const ELEMENTS_SHOWN: usize = 32;

/// The ops and the element types that a reader or a conversion has turned down.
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
pub struct Refusals {
    /// Each element type once. They come first in the error, as they are often the cause of the rest.
    elements: Vec<Refusal>,
    ops: Vec<Refusal>,
}

#[derive(Debug)]
struct Refusal {
    subject: String,
    location: Location,
    reason: String,
}

impl Refusals {
    /// Adds an op by its name. The reason must make sense alone, so it names the op too.
    pub fn add(&mut self, op: &str, location: &Location, reason: impl Into<String>) {
        self.ops.push(Refusal { subject: op.to_owned(), location: location.clone(), reason: reason.into() });
    }

    /// Adds a use of an element type that Terrace lacks. One use of each is shown: the first that has a position in a
    /// frontend's source, or else the first.
    pub fn add_element(&mut self, name: &str, location: &Location) {
        let has_position = |location: &Location| location.origin().is_some_and(|origin| origin.position().is_some());
        match self.elements.iter().position(|known| known.subject == name) {
            Some(known) if has_position(location) && !has_position(&self.elements[known].location) => {
                self.elements[known].location = location.clone();
            }
            None if self.elements.len() < ELEMENTS_SHOWN => {
                let reason = format!("unsupported element type `{name}`");
                self.elements.push(Refusal { subject: name.to_owned(), location: location.clone(), reason });
            }
            _ => {}
        }
    }

    /// Whether nothing has been refused.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty() && self.ops.is_empty()
    }

    /// The error, if anything has been refused. It gives every reason, each at its first few places.
    pub fn finish(self) -> Result<()> {
        let refusals = self.elements.iter().chain(&self.ops);
        let Some(first) = refusals.clone().next() else { return Ok(()) };
        let (mut subjects, mut labels, mut places) = (Vec::new(), Vec::new(), FxHashMap::<&str, usize>::default());
        for refusal in refusals {
            let count = places.entry(&refusal.reason).or_default();
            *count += 1;
            labels.extend((*count <= PLACES_SHOWN).then_some(refusal));
            if *count == 1 && !subjects.contains(&&refusal.subject) {
                subjects.push(&refusal.subject);
            }
        }
        let error = if subjects.len() == 1 {
            labels.remove(0);
            Diagnostic::new(&first.reason)
        } else {
            Diagnostic::new(format!("cannot compile {}", Separated(subjects.iter().map(|name| format!("`{name}`")))))
        };
        let mut error =
            labels.iter().fold(error.at(&first.location), |error, it| error.with_label(&it.location, &it.reason));
        let hidden: usize = places.values().map(|count| count.saturating_sub(PLACES_SHOWN)).sum();
        if hidden > 0 {
            error = error.with_note(format!("and {hidden} more like these"));
        }
        if !self.elements.is_empty() {
            error = error.with_note(format!("the element types are {}", Separated(Element::ALL)));
        }
        Err(error)
    }
}
