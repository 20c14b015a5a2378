//! Reads what may follow a module: `{-# external_resources: { name: "text" } #-}`.

use super::Parser;
use super::lexer::Rule;
use crate::{Attribute, Dictionary, Result};

impl Parser<'_> {
    pub(super) fn at_metadata(&self) -> bool {
        self.at("{") && self.peek(1) == "-"
    }

    pub(super) fn metadata(&mut self) -> Result<Dictionary> {
        self.expect("{")?;
        self.expect("-")?;
        let metadata = self.entries("#", "#-")?;
        self.expect("}")?;
        Ok(metadata)
    }

    fn entries(&mut self, open: &str, close: &str) -> Result<Dictionary> {
        let entries = self.list(open, close, |parser| {
            let name = if parser.kind() == Rule::string { parser.string()? } else { parser.word()?.into() };
            parser.expect(":")?;
            let is_group = parser.at("{");
            Ok((name, if is_group { Attribute::Dictionary(parser.entries("{", "}")?) } else { parser.attribute()? }))
        })?;
        Ok(entries.iter().map(|(name, value)| (&**name, value.clone())).collect())
    }
}
