//! How the threads of a block pass values to each other: by shuffles within a warp, and through rows of shared memory.

use terrace_core::{Block, Builder, Type, Value};
use terrace_dialects::kernel::{Barrier, Shared, Shuffle};

use super::cells::{carrier, reinterpret};
use super::storage::padded_bytes;

/// The value of the thread whose number differs in the bits of `mask`.
pub(super) fn shuffle(b: &mut Builder, value: Value, mask: i64) -> Value {
    let element = b.ty(value).element();
    let bits = reinterpret(b, value, carrier(element));
    let other = Shuffle::build(b, bits, mask);
    reinterpret(b, other, element)
}

/// The rows of one kernel. One exchange after another uses them.
pub(super) struct Scratch {
    /// The block at whose top they are declared.
    top: Block,
    rows: Vec<Value>,
    /// The bytes of shared memory that are left.
    room: i64,
}

impl Scratch {
    pub(super) fn new(top: Block, room: i64) -> Self {
        Self { top, rows: Vec::new(), room }
    }

    /// Rows of some types, if there is room for them. A barrier lets all threads finish with any that were used before.
    pub(super) fn take(&mut self, b: &mut Builder, types: &[Type]) -> Option<Vec<Value>> {
        let mut spare = self.rows.clone();
        let mut take = |&ty: &Type| spare.iter().position(|&row| b.ty(row) == ty).map(|found| spare.remove(found));
        let known: Vec<_> = types.iter().map(&mut take).collect();
        let missing = types.iter().zip(&known).filter(|(_, row)| row.is_none());
        let bytes: i64 = missing.filter_map(|(&ty, _)| padded_bytes(ty)).sum();
        if bytes > self.room {
            return None;
        }
        self.room -= bytes;
        if known.iter().any(Option::is_some) {
            Barrier::build(b);
        }
        let first = b.first(self.top).expect("it has ops");
        let mut add = |ty: Type| *self.rows.push_mut(Shared::build(&mut b.moved_before(first), ty));
        Some(known.into_iter().zip(types).map(|(row, &ty)| row.unwrap_or_else(|| add(ty))).collect())
    }
}
