//! Remembers where dynamic sizes were traced to, so that asking along a chain of ops takes linear time.
//!
//! An answer is dropped as soon as an op that it was derived from changes, moves or is erased.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Body, Builder, Op, Value};
use crate::Affine;

/// Where the size of a dimension comes from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Size {
    /// It is that of a dimension of another value.
    SameAs(Value, usize),
    /// It is this expression.
    Is(Affine),
    /// Only running the op tells.
    Unknown,
}

#[derive(Clone, Default)]
pub(super) struct KnownSizes(FxHashMap<Value, Entry>);

#[derive(Clone, Default)]
struct Entry {
    sizes: SmallVec<[(usize, Size); 1]>,
    /// The values with a size that was derived from this one.
    dependents: SmallVec<[Value; 2]>,
}

impl Body {
    /// What [`Self::remember_size`] was told about a dimension, if it still holds.
    pub fn known_size(&self, value: Value, dimension: usize) -> Option<&Size> {
        self.sizes.0.get(&value)?.sizes.iter().find(|known| known.0 == dimension).map(|known| &known.1)
    }

    /// Records the size of a dimension, until the definition of the value or of one of its `sources` changes.
    pub fn remember_size(&mut self, value: Value, dimension: usize, size: Size, sources: &[Value]) {
        for &source in sources {
            self.sizes.0.entry(source).or_default().dependents.push(value);
        }
        let sizes = &mut self.sizes.0.entry(value).or_default().sizes;
        sizes.retain(|known| known.0 != dimension);
        sizes.push((dimension, size));
    }

    /// Moves an op to the top of its block. The sizes that were derived from it still hold, as it is no less visible.
    pub fn move_to_top(&mut self, op: Op) {
        let first = self.parent(op).and_then(|block| self.first(block)).expect("the op is in a block");
        let sizes = std::mem::take(&mut self.sizes);
        self.move_before(op, first);
        self.sizes = sizes;
    }

    /// Drops all that was derived from the results of an op.
    pub(super) fn forget_sizes(&mut self, op: Op) {
        if !self.sizes.0.is_empty() {
            self.ops[op].results.iter().for_each(|&result| self.sizes.forget(result));
        }
    }
}

impl Builder<'_> {
    /// Where an op says that a dynamic dimension of its `result` takes its size from.
    pub fn result_size(&mut self, op: Op, result: Value, dimension: usize) -> Size {
        (self.info(op).hooks.result_size)(op, self, result, dimension)
    }
}

impl KnownSizes {
    pub(super) fn forget(&mut self, value: Value) {
        let mut pending = SmallVec::<[Value; 8]>::from_slice(&[value]);
        while let Some(value) = pending.pop() {
            pending.extend(self.0.remove(&value).into_iter().flat_map(|entry| entry.dependents));
        }
    }
}
