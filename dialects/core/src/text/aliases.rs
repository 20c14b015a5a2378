//! Reads the definitions of aliases, and bounds what they stand for.
//!
//! A value shares the aliases in it, but whatever walks it does not. So a few lines that each double the one before would
//! take for ever to print.

use super::Parser;
use super::lexer::Rule;
use crate::{Diagnostic, Result};

/// How deeply aliases and the lists in them may nest. A frontend's stack trace has a level for each frame.
const MAX_DEPTH: usize = 1000;
/// How many tokens an alias may stand for, unless the text itself has more.
const MAX_TOKENS: usize = 1 << 16;

/// The depth and the tokens of a value, with its aliases written out.
#[derive(Clone, Copy, Default)]
pub(super) struct Bulk {
    pub(super) depth: usize,
    tokens: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn aliases(&mut self) -> Result<()> {
        while matches!(self.kind(), Rule::hash | Rule::bang) {
            let (location, name) = (self.location(), self.advance());
            self.expect("=")?;
            let redefined = if name.starts_with('!') {
                let ty = self.define_alias(name, Self::ty)?;
                self.types.insert(name, ty).is_some()
            } else if self.optional_origin()?.is_none() {
                let attribute = self.define_alias(name, Self::attribute)?;
                self.attribute_aliases.insert(name, attribute).is_some()
            } else {
                false
            };
            if redefined {
                return Err(Diagnostic::new(format!("the alias `{name}` is defined twice")).at(&location));
            }
        }
        Ok(())
    }

    /// Reads the value of an alias, and remembers its bulk.
    pub(super) fn define_alias<T>(&mut self, name: &'a str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (location, start) = (self.location(), self.position);
        let outer = std::mem::replace(&mut self.bulk, Bulk { depth: self.depth, tokens: 0 });
        let value = read(self)?;
        let Bulk { depth, tokens } = std::mem::replace(&mut self.bulk, outer);
        let bulk = Bulk { depth: depth - self.depth, tokens: tokens + self.position - start };
        self.alias_bulks.insert(name, bulk);
        let most = MAX_TOKENS.max(self.tokens.len());
        let excess = match bulk {
            Bulk { depth, .. } if depth > MAX_DEPTH => format!("is nested more than {MAX_DEPTH} deep"),
            Bulk { tokens, .. } if tokens > most => format!("has more than {most} tokens"),
            _ => return Ok(value),
        };
        Err(Diagnostic::new(format!("with its aliases written out, `{name}` {excess}")).at(&location))
    }

    /// Counts a use of an alias, if that is what a name is.
    pub(super) fn use_alias(&mut self, name: &str) {
        if let Some(used) = self.alias_bulks.get(name) {
            let (depth, tokens) = (self.depth + used.depth, self.bulk.tokens.saturating_add(used.tokens));
            self.bulk = Bulk { depth: self.bulk.depth.max(depth), tokens };
        }
    }
}
