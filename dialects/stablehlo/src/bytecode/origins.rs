//! Decodes locations. An error names only the innermost position, so the callers around that are never decoded.

use std::sync::Arc;

use terrace_core::{Location, Origin};

use super::Outcome;
use super::container::{Encoding, Entry};
use super::cursor::Cursor;
use super::decoder::Decoder;

const CALL_SITE: u64 = 10;
const POSITION: u64 = 11;
const FUSED: u64 = 12;
const FUSED_WITH_METADATA: u64 = 13;
const NAMED: u64 = 14;
const RANGE: u64 = 22;

impl<'a> Decoder<'a> {
    /// The location that the next integer refers to. A program means the same without it, so one that cannot be
    /// decoded is unknown.
    pub(super) fn location(&mut self, data: &mut Cursor) -> Outcome<Location> {
        Ok(match self.origin_at(self.reference(data)?) {
            Ok(origin) if *origin != Origin::Unknown => Location::default().with_origin(origin),
            _ => Location::default(),
        })
    }

    fn origin_at(&mut self, index: usize) -> Outcome<Arc<Origin>> {
        let Entry { encoding, data } = self.container.attributes[index];
        if encoding != Encoding::Builtin {
            return Ok(Arc::new(Origin::Unknown));
        }
        self.cached(|decoder| &mut decoder.origins, index, data, Self::decode_origin)
    }

    fn decode_origin(&mut self, data: &mut Cursor<'a>) -> Outcome<Arc<Origin>> {
        match data.unsigned()? {
            CALL_SITE => self.first_with_position(&[self.reference(data)?, self.reference(data)?]),
            code @ (FUSED | FUSED_WITH_METADATA) => {
                let parts = data.list(|data| self.reference(data))?;
                if code == FUSED_WITH_METADATA {
                    self.reference(data)?;
                }
                self.first_with_position(&parts)
            }
            NAMED => Ok(Arc::new(Origin::Named(self.name(data)?, self.origin_at(self.reference(data)?)?))),
            code @ (POSITION | RANGE) => {
                let name = self.name(data)?;
                let count = if code == RANGE { data.count()? } else { 2 };
                let numbers = (0..count).map(|_| Ok(data.unsigned()? as u32)).collect::<Outcome<Vec<_>>>()?;
                let (start, end) = match numbers[..] {
                    [line] => ((line, 0), (line, 0)),
                    [line, column] => ((line, column), (line, column)),
                    [line, column, end_column] => ((line, column), (line, end_column)),
                    [line, column, end_line, end_column] => ((line, column), (end_line, end_column)),
                    _ => Default::default(),
                };
                Ok(Arc::new(Origin::File { name, start, end }))
            }
            _ => Ok(Arc::new(Origin::Unknown)),
        }
    }

    /// The first of some origins that has a position, or else the first.
    fn first_with_position(&mut self, indices: &[usize]) -> Outcome<Arc<Origin>> {
        let mut first = None;
        for &index in indices {
            let origin = self.origin_at(index)?;
            if origin.position().is_some() {
                return Ok(origin);
            }
            first.get_or_insert(origin);
        }
        Ok(first.unwrap_or_else(|| Arc::new(Origin::Unknown)))
    }

    fn name(&mut self, data: &mut Cursor) -> Outcome<Arc<str>> {
        match self.attribute_at(self.reference(data)?)? {
            terrace_core::Attribute::String(name) => Ok(name),
            _ => Err(data.malformed("expected a name")),
        }
    }
}
