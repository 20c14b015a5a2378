//! The dialect's type.

use std::fmt;

use terrace::ir::text::Parser;
use terrace::ir::{DialectType, Element, Result, Type, ensure};

/// `!recur.history<depth>`.
pub struct History {
    /// How many steps it reaches back.
    pub depth: i64,
}

impl DialectType for History {
    const NAME: &'static str = "!recur.history";
    const SYNTAX: &'static str = "<depth>";
    const DOC: &'static str = "The values that a series had in the last `depth` steps, the oldest first.";

    fn parse(parser: &mut Parser) -> Result<Self> {
        parser.expect("<")?;
        let depth = parser.integer::<u16>()?.into();
        parser.expect(">")?;
        ensure!(depth > 0, "a history reaches back at least one step");
        Ok(Self { depth })
    }

    fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.depth)
    }

    fn representation(&self) -> Option<Type> {
        Some(Type::tensor([self.depth], Element::F64))
    }
}
