//! Decodes each attribute, type and location when it is first used, and keeps it.
//!
//! Entries refer to each other, so a small file can describe a cycle, or a value that is vast once it is written out.
//! The limits here refuse both.

use std::mem;
use std::sync::Arc;

use terrace_core::{Attribute, Origin, Type};

use super::Outcome;
use super::container::Container;
use super::cursor::Cursor;

/// How deep entries may nest.
const MAX_DEPTH: usize = 100;

/// How many entries a value may be made of, unless the file itself has more bytes.
const MAX_PARTS: usize = 1 << 16;

/// How many bytes may be allocated for what entries share: a fixed amount, and so many for each byte of the file.
const ALLOWANCE: (usize, usize) = (1 << 24, 256);

/// The depth of a value and the number of its parts, with every reference written out.
#[derive(Clone, Copy, Default)]
pub(super) struct Bulk {
    depth: usize,
    parts: usize,
}

pub(super) type Cache<T> = Vec<Option<Outcome<(T, Bulk)>>>;

pub(super) struct Decoder<'a> {
    pub(super) container: Container<'a>,
    pub(super) types: Cache<Type>,
    pub(super) attributes: Cache<Attribute>,
    pub(super) origins: Cache<Arc<Origin>>,
    /// How many entries are being decoded, and what the innermost has referred to so far.
    depth: usize,
    referred: Bulk,
    allowance: usize,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(container: Container<'a>) -> Self {
        Self {
            types: vec![None; container.types.len()],
            attributes: vec![None; container.attributes.len()],
            origins: vec![None; container.attributes.len()],
            depth: 0,
            referred: Bulk::default(),
            allowance: container.size.saturating_mul(ALLOWANCE.1).saturating_add(ALLOWANCE.0),
            container,
        }
    }

    /// Accounts for an allocation whose size the bytes at `place` do not bound.
    pub(super) fn spend(&mut self, bytes: usize, place: Cursor) -> Outcome<()> {
        let rest = self.allowance.checked_sub(bytes);
        self.allowance = rest.ok_or_else(|| place.malformed("the program is far larger than its file"))?;
        Ok(())
    }

    /// The value of the entry at `index` of a cache. The first time, `decode` must read all of its `data`.
    pub(super) fn cached<T: Clone>(
        &mut self,
        cache: fn(&mut Self) -> &mut Cache<T>,
        index: usize,
        mut data: Cursor<'a>,
        decode: impl FnOnce(&mut Self, &mut Cursor<'a>) -> Outcome<T>,
    ) -> Outcome<T> {
        let start = data;
        let too_deep = || start.malformed(format!("an attribute or a type is nested more than {MAX_DEPTH} deep"));
        if cache(self)[index].is_none() {
            if self.depth == MAX_DEPTH {
                return Err(too_deep());
            }
            let outer = mem::take(&mut self.referred);
            self.depth += 1;
            let value = decode(self, &mut data);
            self.depth -= 1;
            let inner = mem::replace(&mut self.referred, outer);
            let most = MAX_PARTS.max(self.container.size);
            cache(self)[index] = Some(value.and_then(|value| match inner {
                Bulk { depth: MAX_DEPTH.., .. } => Err(too_deep()),
                Bulk { parts, .. } if parts >= most => {
                    Err(start.malformed(format!("an attribute or a type has more than {most} parts")))
                }
                Bulk { depth, parts } => data.finish().map(|()| (value, Bulk { depth: depth + 1, parts: parts + 1 })),
            }));
        }
        let (value, bulk) = cache(self)[index].clone().expect("it was decoded above")?;
        self.referred.depth = self.referred.depth.max(bulk.depth);
        self.referred.parts = self.referred.parts.saturating_add(bulk.parts);
        Ok(value)
    }
}
