//! What memory is known to hold, during a walk in program order.
//!
//! Nothing is searched when memory is written. Writes and known values carry times instead, and a value is current if
//! no write that may overlap it is later. Each access thus costs a few look-ups, however much is known.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_core::{Affine, Block, Body, Op, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::scan::Assert;

use super::effects::{Storage, Writes, has_own_effect};

/// The number of writes so far.
type Time = u32;

/// A buffer, and each term of an index into it as a dimension, a value and a coefficient.
type Base = (Value, SmallVec<[(usize, Value, i64); 2]>);

/// The place of one element. Two places with one base and different offsets are different memory.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    base: usize,
    offsets: SmallVec<[i64; 3]>,
}

impl Place {
    /// The places that an access of a type covers.
    fn lanes(&self, ty: Type) -> impl Iterator<Item = Self> {
        (0..ty.count().unwrap_or(1)).map(|lane| {
            let mut place = self.clone();
            if let Some(last) = place.offsets.last_mut() {
                *last = last.wrapping_add(lane);
            }
            place
        })
    }
}

/// The writes to one storage.
#[derive(Clone, Copy, Default)]
struct History {
    last: Time,
    /// The base that all the writes after `last_elsewhere` have.
    base: Option<usize>,
    last_elsewhere: Time,
}

struct Known {
    value: Value,
    since: Time,
    /// The block of the access that showed it.
    scope: Option<Block>,
}

#[derive(Default)]
pub(super) struct KnownMemory {
    now: Time,
    /// The last write that may have been anywhere.
    last_unknown: Time,
    bases: FxHashMap<Base, usize>,
    histories: FxHashMap<Storage, History>,
    written: FxHashMap<Place, Time>,
    /// For each place and type, from the outermost scope to the innermost.
    known: FxHashMap<(Place, Type), SmallVec<[Known; 1]>>,
}

impl KnownMemory {
    /// What a load reads, if that is known from an access in one of `scopes`. Otherwise its result becomes known.
    pub(super) fn load(&mut self, body: &Body, load: Load, scopes: &[Block]) -> Option<Value> {
        let (buffer, value) = (load.buffer(body), load.result(body));
        let (place, ty) = (self.place(buffer, &load.index(body)), body.ty(value));
        let last_write = self.last_write(Storage::of(body, buffer), &place, ty);
        let known = self.known.entry((place, ty)).or_default();
        known.retain(|known| known.since >= last_write && known.scope.is_some_and(|scope| scopes.contains(&scope)));
        let found = known.last().map(|known| known.value);
        if found.is_none() {
            known.push(Known { value, since: self.now, scope: body.parent(load.op()) });
        }
        found
    }

    pub(super) fn store(&mut self, body: &Body, store: Store) {
        let (buffer, value) = (store.buffer(body), store.value(body));
        let (place, ty) = (self.place(buffer, &store.index(body)), body.ty(value));
        self.write(Storage::of(body, buffer), Some(place.base));
        self.written.extend(place.lanes(ty).map(|lane| (lane, self.now)));
        let known = Known { value, since: self.now, scope: body.parent(store.op()) };
        self.known.insert((place, ty), [known].into());
    }

    /// Forgets all of each storage that an op, apart from its regions, may write.
    pub(super) fn forget_writes_of(&mut self, body: &Body, op: Op) {
        if !has_own_effect(body, op) || body.is::<Assert>(op) {
            return;
        }
        match Writes::of(body, op) {
            Some(targets) => targets.iter().for_each(|&target| self.write(Storage::of(body, target), None)),
            None => self.write(None, None),
        }
    }

    fn write(&mut self, storage: Option<Storage>, base: Option<usize>) {
        self.now += 1;
        let Some(storage) = storage else {
            self.last_unknown = self.now;
            return;
        };
        let history = self.histories.entry(storage).or_default();
        let last_elsewhere = if history.base == base { history.last_elsewhere } else { history.last };
        *history = History { last: self.now, base, last_elsewhere };
    }

    /// The time of the last write that may overlap an access.
    fn last_write(&self, storage: Option<Storage>, place: &Place, ty: Type) -> Time {
        let Some(storage) = storage else { return self.now };
        let history = self.histories.get(&storage).copied().unwrap_or_default();
        if history.base != Some(place.base) {
            return history.last.max(self.last_unknown);
        }
        let overlapping = place.lanes(ty).filter_map(|lane| self.written.get(&lane).copied());
        overlapping.fold(history.last_elsewhere.max(self.last_unknown), Time::max)
    }

    fn place(&mut self, buffer: Value, index: &[Affine]) -> Place {
        let mut terms = SmallVec::new();
        for (dimension, expression) in index.iter().enumerate() {
            terms.extend(expression.terms().iter().map(|&(value, coefficient)| (dimension, value, coefficient)));
        }
        terms.sort_unstable();
        let unused = self.bases.len();
        let base = *self.bases.entry((buffer, terms)).or_insert(unused);
        Place { base, offsets: index.iter().map(Affine::constant).collect() }
    }
}
