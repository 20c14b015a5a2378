//! Runs the grammar, a line at a time so that pest's own records stay small.

use std::ops::Range;
use std::sync::Arc;

use pest::Parser as _;

use crate::{Diagnostic, Location, Result, Source, ensure};

pub(super) use grammar::{Grammar, Rule};

#[allow(unreachable_pub, missing_docs, reason = "pest generates public items")]
mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "text/grammar.pest"]
    pub struct Grammar;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Rule,
    start: u32,
    end: u32,
}

impl Token {
    pub(super) fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The tokens of a part of a source. The last is always `EOI`.
pub(super) fn tokenize(source: &Arc<Source>, range: Range<usize>) -> Result<Vec<Token>> {
    ensure!(u32::try_from(range.end).is_ok(), "{} is larger than 4 GiB", source.name());
    let mut tokens = Vec::with_capacity(range.len() / 6);
    let mut offset = range.start;
    while offset < range.end {
        let line = Grammar::parse(Rule::line, &source.text()[offset..range.end]).map_err(|_| {
            Diagnostic::new("the brackets on this line nest too deeply").at(&Location::new(source, offset..offset))
        })?;
        let mut start = 0;
        for boundary in line.tokens() {
            match boundary {
                pest::Token::Start { pos, .. } => start = pos.pos(),
                pest::Token::End { rule: Rule::line, pos } => offset += pos.pos(),
                pest::Token::End { rule: Rule::rest_of_line | Rule::EOI, .. } => {}
                pest::Token::End { rule, pos } => {
                    tokens.push(Token { kind: rule, start: (offset + start) as u32, end: (offset + pos.pos()) as u32 });
                }
            }
        }
    }
    let end = tokens.last().map_or(range.start as u32, |token| token.end);
    tokens.push(Token { kind: Rule::EOI, start: end, end });
    Ok(tokens)
}
