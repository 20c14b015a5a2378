//! Runs the grammar, a line at a time so that pest's own records stay small.

use std::ops::Range;
use std::sync::Arc;

use pest::Parser as _;

use crate::{Diagnostic, Location, Result, Source, ensure, parallel};

pub(super) use grammar::{Grammar, Rule};

/// A shorter text is read before a thread has started.
const MIN_PIECE_BYTES: usize = 32 << 10;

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
///
/// A long text is cut between lines, and the pieces are read at once. A token may span lines, so a piece counts only if
/// the one before has ended where it starts.
pub(super) fn tokenize(source: &Arc<Source>, range: Range<usize>, threads: usize) -> Result<Vec<Token>> {
    ensure!(u32::try_from(range.end).is_ok(), "{} is larger than 4 GiB", source.name());
    let pieces = pieces(source.text(), range.clone(), threads.min(range.len() / MIN_PIECE_BYTES + 1));
    let guesses = parallel::map(threads, pieces.iter(), |piece| read_lines(source, piece.clone(), range.end));
    let (mut tokens, mut offset) = (Vec::new(), range.start);
    for (piece, guess) in pieces.iter().zip(guesses) {
        let (more, end) = if piece.start == offset { guess } else { read_lines(source, offset..piece.end, range.end) }?;
        if tokens.is_empty() {
            tokens = more
        } else {
            tokens.extend(more)
        }
        offset = end;
    }
    if let Some(last) = tokens.last().filter(|last| last.end as usize == range.end && is_cut_off(source.text(), **last))
    {
        let start = last.start as usize;
        let bracket = start + source.text()[last.span()].find('<').unwrap_or_default();
        return Err(Diagnostic::new("this `<` is never closed").at(&Location::new(source, start..bracket + 1)));
    }
    let end = tokens.last().map_or(range.start as u32, |token| token.end);
    tokens.push(Token { kind: Rule::EOI, start: end, end });
    Ok(tokens)
}

/// Whether a token has an open bracket, and so would take whatever followed.
fn is_cut_off(text: &str, token: Token) -> bool {
    matches!(token.kind, Rule::shaped | Rule::dense | Rule::builtin | Rule::hash | Rule::bang) && {
        let longer = format!("{} ", &text[token.span()]);
        Grammar::parse(token.kind, &longer).is_ok_and(|taken| taken.as_str() == longer)
    }
}

/// Cuts a range of a text into pieces of whole lines and about equal length.
fn pieces(text: &str, range: Range<usize>, count: usize) -> Vec<Range<usize>> {
    let bytes = &text.as_bytes()[..range.end];
    let next_line = |from| bytes[from..].iter().position(|&byte| byte == b'\n').map_or(range.end, |at| from + at + 1);
    let cuts = (1..=count).map(|piece| next_line(range.start + range.len() * piece / count));
    cuts.scan(range.start, |start, cut| Some(std::mem::replace(start, cut)..cut)).collect()
}

/// The tokens of the lines that start in a range, and where the last of those ends, which is at `limit` at the latest.
fn read_lines(source: &Arc<Source>, starts: Range<usize>, limit: usize) -> Result<(Vec<Token>, usize)> {
    let (mut tokens, mut offset) = (Vec::new(), starts.start);
    while offset < starts.end {
        let line = Grammar::parse(Rule::line, &source.text()[offset..limit]).map_err(|_| {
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
    Ok((tokens, offset))
}
