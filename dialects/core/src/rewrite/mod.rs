//! Rewriting: patterns that improve ops, and conversions that must remove them.

mod conversion;
mod patterns;

pub use conversion::Conversion;
pub use patterns::Patterns;

use crate::{Builder, Op, Value};

/// What a pattern edits through: a builder placed before the matched op. The body tells the driver what changed.
pub type Rewriter<'a> = Builder<'a>;

/// A pattern's word that it changed the IR. A pattern that returns `None` must have changed nothing.
#[derive(Clone, Copy, Debug)]
pub struct Rewritten;

impl Builder<'_> {
    /// Replaces an op's results and erases it.
    pub fn replace(&mut self, op: impl Into<Op>, values: impl AsRef<[Value]>) -> Rewritten {
        let (op, values) = (op.into(), values.as_ref());
        assert_eq!(self.results(op).len(), values.len(), "each result of `{}` needs a replacement", self.name(op));
        for (position, &value) in values.iter().enumerate() {
            let result = self.results(op)[position];
            self.replace_uses(result, value);
        }
        self.erase(op);
        Rewritten
    }
}
