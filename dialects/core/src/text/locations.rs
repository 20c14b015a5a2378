//! Reads `loc(...)`. Its aliases may be defined after their use, so they are found first and read on demand.

use std::sync::Arc;

use super::lexer::Rule;
use super::{Binding, Parser};
use crate::{Origin, Result};

pub(super) enum OriginAlias {
    /// The position of its `loc` token.
    Unread(usize),
    Read(Arc<Origin>),
}

impl Parser<'_> {
    pub(super) fn find_origin_aliases(&mut self) {
        for position in 0..self.tokens.len() {
            if self.tokens[position].kind == Rule::hash
                && self.peek(position + 1) == "="
                && self.peek(position + 2) == "loc"
            {
                self.origin_aliases.insert(self.peek(position), OriginAlias::Unread(position + 2));
            }
        }
    }

    /// Takes `loc(...)` if it is next.
    pub(super) fn optional_origin(&mut self) -> Result<Option<Arc<Origin>>> {
        if !self.eat("loc") {
            return Ok(None);
        }
        self.expect("(")?;
        let origin = self.origin()?;
        self.expect(")")?;
        Ok(Some(origin))
    }

    /// Takes `loc(...)` if it is next, as the location of an argument.
    pub fn locate(&mut self, binding: Binding) -> Result<Binding> {
        Ok(match self.optional_origin()? {
            Some(origin) => Binding { location: binding.location.with_origin(origin), ..binding },
            None => binding,
        })
    }

    fn origin(&mut self) -> Result<Arc<Origin>> {
        self.nested(|parser| match parser.kind() {
            Rule::hash => parser.origin_alias(),
            Rule::string => parser.file_or_name().map(Arc::new),
            _ if parser.eat("unknown") => Ok(Arc::new(Origin::Unknown)),
            _ if parser.eat("callsite") => {
                parser.expect("(")?;
                let callee = parser.origin()?;
                parser.expect("at")?;
                let caller = parser.origin()?;
                parser.expect(")")?;
                Ok(Arc::new(Origin::CallSite(callee, caller)))
            }
            _ if parser.eat("fused") => {
                let metadata = if parser.at("<") { parser.list("<", ">", Self::attribute)?.pop() } else { None };
                Ok(Arc::new(Origin::Fused(metadata, parser.list("[", "]", Self::origin)?)))
            }
            _ => Err(parser.expected("a location")),
        })
    }

    fn origin_alias(&mut self) -> Result<Arc<Origin>> {
        let name = self.peek(0);
        let origin = match self.origin_aliases.get(name) {
            None => return Err(self.error(format!("the location alias `{name}` is not defined"))),
            Some(OriginAlias::Read(origin)) => origin.clone(),
            Some(&OriginAlias::Unread(definition)) => {
                let resume = std::mem::replace(&mut self.position, definition);
                let origin = self.define_alias(name, Self::optional_origin)?.expect("an alias is found by its `loc`");
                self.position = resume;
                self.origin_aliases.insert(name, OriginAlias::Read(origin.clone()));
                origin
            }
        };
        self.use_alias(name);
        self.advance();
        Ok(origin)
    }

    fn file_or_name(&mut self) -> Result<Origin> {
        let name = self.string()?;
        if !self.eat(":") {
            let inner = if self.at("(") { self.list("(", ")", Self::origin)?.pop() } else { None };
            return Ok(Origin::Named(name, inner.unwrap_or_else(|| Arc::new(Origin::Unknown))));
        }
        let start = (self.integer()?, if self.eat(":") { self.integer()? } else { 0 });
        let mut end = start;
        if self.eat("to") {
            if !self.at(":") {
                end.0 = self.integer()?;
            }
            self.expect(":")?;
            end.1 = self.integer()?;
        }
        Ok(Origin::File { name, start, end })
    }
}
