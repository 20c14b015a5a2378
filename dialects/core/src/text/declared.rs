//! Reads a dialect's own types and attributes.

use super::Parser;
use super::lexer::{Rule, tokenize};
use crate::declared::dialect_of;
use crate::{Attribute, Result};

impl Parser<'_> {
    /// Takes `!dialect.name<...>` or `#dialect.name<...>`, unless the dialect declares nothing of that sort.
    pub(super) fn declared(&mut self) -> Result<Option<Attribute>> {
        let (context, text) = (self.body.context().clone(), self.peek(0));
        let name = text.split('<').next().unwrap_or_default();
        let (sigil, dialect) = (&name[..1], dialect_of(name));
        let known = context.declarations().iter().filter(|it| it.name().starts_with(sigil) && it.dialect() == dialect);
        let Some(declaration) = known.clone().find(|it| it.name() == name) else {
            let names: Vec<_> = known.map(|it| format!("`{}`", it.name())).collect();
            if names.is_empty() {
                return Ok(None);
            }
            let error = self.error(format!("unknown {} `{name}`", if sigil == "!" { "type" } else { "attribute" }));
            return Err(error.with_note(format!("the dialect has {}", names.join(", "))));
        };
        let location = self.location();
        let value = self.inside_token(name.len(), declaration.parse).map_err(|error| {
            error.at(&location).with_note(format!("the syntax is `{name}{}`", declaration.syntax()))
        })?;
        self.advance();
        Ok(Some(value))
    }

    /// Lets `read` take all of the next token but its first bytes, as tokens of their own.
    fn inside_token<T>(&mut self, skipped: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let span = self.location().span().expect("a token has a span").1;
        let inner = tokenize(self.source, span.start + skipped..span.end, 1)?;
        let outer = (std::mem::replace(&mut self.tokens, inner), std::mem::take(&mut self.position));
        let value = self.nested(read).and_then(|value| self.token(Rule::EOI, "nothing more").map(|_| value));
        (self.tokens, self.position) = outer;
        value
    }
}
