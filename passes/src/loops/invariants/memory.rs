//! What decides whether a load may leave a loop: what the loop writes, and whether the load can fail.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Op, Value};
use terrace_dialects::buffer::{Flatten, Load};
use terrace_dialects::scan::Assert;

use crate::cleanup::effects::{Storage, Writes, has_own_effect};

/// What an op, with all that it holds, may do.
#[derive(Default)]
pub(super) struct Effects {
    /// `None` stands for any storage.
    written: FxHashSet<Option<Storage>>,
    may_stop: bool,
}

impl Effects {
    pub(super) fn of(body: &Body, op: Op) -> Self {
        let mut effects = Self::default();
        for op in body.nested(op).into_iter().chain([op]).filter(|&op| has_own_effect(body, op)) {
            if let Some(targets) = Writes::of(body, op) {
                effects.written.extend(targets.iter().map(|&target| Storage::of(body, target)));
                continue;
            }
            effects.may_stop = true;
            if !body.is::<Assert>(op) {
                effects.written.insert(None);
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
            None => !self.written.is_empty(),
            storage => self.written.contains(&storage) || self.written.contains(&None),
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
