//! What decides whether a load may leave a loop: what the loop writes, and whether the load can fail.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::buffer::{self, Flatten, Load, Store};
use terrace_dialects::scan::Assert;

/// The memory that a buffer is a view of. Different kinds, and different allocations, do not overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Allocation(Value),
    Constant,
    /// An argument or a global. A caller may pass the same memory twice.
    External,
    /// Any of the others.
    Unknown,
}

impl Storage {
    fn of(body: &Body, mut buffer: Value) -> Self {
        while let Some(view) = body.definer(buffer).filter(|&op| body.has(op, Traits::VIEW)) {
            buffer = body.operands(view)[0];
        }
        match body.definer(buffer) {
            Some(op) if body.has(op, Traits::ALLOCATES) => Self::Allocation(buffer),
            Some(op) if body.is::<buffer::Constant>(op) => Self::Constant,
            Some(op) if body.is::<buffer::GetGlobal>(op) => Self::External,
            None if body.scope(buffer) == body.entry() => Self::External,
            _ => Self::Unknown,
        }
    }
}

/// What an op, with all that it holds, may do.
#[derive(Default)]
pub(super) struct Effects {
    written: FxHashSet<Storage>,
    may_stop: bool,
}

impl Effects {
    pub(super) fn of(body: &Body, op: Op) -> Self {
        let harmless = Traits::PURE | Traits::READS | Traits::ALLOCATES | Traits::REGION_EFFECTS | Traits::TERMINATOR;
        let mut effects = Self::default();
        for op in body.nested(op).into_iter().chain([op]).filter(|&op| !body.info(op).traits.intersects(harmless)) {
            let target = (body.cast::<Store>(op).map(|store| store.buffer(body)))
                .or_else(|| body.cast::<buffer::Copy>(op).map(|copy| copy.target(body)))
                .or_else(|| body.cast::<buffer::Contract>(op).map(|contract| contract.output(body)));
            effects.may_stop |= target.is_none();
            if !body.is::<Assert>(op) {
                effects.written.insert(target.map_or(Storage::Unknown, |target| Storage::of(body, target)));
            }
        }
        effects
    }

    /// Whether it may end the program on purpose, as a bounds check does.
    pub(super) fn may_stop(&self) -> bool {
        self.may_stop
    }

    pub(super) fn may_write(&self, body: &Body, buffer: Value) -> bool {
        match Storage::of(body, buffer) {
            Storage::Constant => false,
            Storage::Unknown => !self.written.is_empty(),
            storage => self.written.contains(&storage) || self.written.contains(&Storage::Unknown),
        }
    }
}

/// Whether all that a load reads is certain to be inside its buffer.
pub(super) fn is_in_range(body: &Body, load: Load) -> bool {
    let (buffer, index) = (load.buffer(body), load.index(body));
    let lanes = body.ty(load.result(body)).count().unwrap_or(1);
    let fits = |first: Option<i64>, count: i64, size: Option<i64>| {
        first.zip(size).is_some_and(|(first, size)| (0..=size - count).contains(&first))
    };
    if let Some(flatten) = body.producer::<Flatten>(buffer) {
        let whole = body.ty(flatten.source(body));
        let first = (flatten.offset(body).swap_remove(0) + &index[0]).as_constant();
        return whole.is_contiguous() && fits(first, lanes, whole.count());
    }
    let sizes = body.ty(buffer).shape();
    (0..sizes.len()).all(|d| fits(index[d].as_constant(), if d + 1 == sizes.len() { lanes } else { 1 }, sizes[d].get()))
}
