//! Values that are worth computing only once.

use rustc_hash::FxHashMap;
use terrace_native::Slot;

use super::Value;

/// How such a value is computed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Slot(Slot),
    Scaled(Value, i64),
    Sum(Value, Value),
    /// A vector whose low lane is a float.
    InLowLane(Value),
    /// A mask whose low lane is a scalar condition.
    LowLaneMask(Value),
    /// The lanes of a mask, as the bits of an integer.
    MaskBits(Value),
    /// The mask of so many first lanes.
    FirstLanes(Value),
    /// So many times 16 bytes into a vector.
    Part(Value, usize),
}

/// The values that dominate a place, and their keys in the order in which they came.
#[derive(Default)]
pub(crate) struct Available {
    values: FxHashMap<Key, Value>,
    history: Vec<Key>,
}

/// A point to which [`Available::close_scope`] goes back.
#[derive(Clone, Copy)]
pub(crate) struct Scope(usize);

impl Available {
    pub(crate) fn get(&self, key: Key) -> Option<Value> {
        self.values.get(&key).copied()
    }

    pub(crate) fn insert(&mut self, key: Key, value: Value) -> Value {
        self.values.insert(key, value);
        self.history.push(key);
        value
    }

    /// Lets go of every value, so that none lives on for this reason alone.
    pub(crate) fn forget(&mut self) {
        self.values.clear();
    }

    /// Starts code that does not dominate what follows it.
    pub(crate) fn open_scope(&self) -> Scope {
        Scope(self.history.len())
    }

    pub(crate) fn close_scope(&mut self, scope: Scope) {
        for key in self.history.drain(scope.0..) {
            self.values.remove(&key);
        }
    }
}
