//! `--verify-diagnostics`: comments that announce the error that a program must give.
//!
//! `// expected-error {{text}}` expects an error on its own line whose message contains `text`. With `@+1` or `@-2`
//! before the braces the line is counted from there, and with `@below` or `@above` it is the nearest one that holds
//! no such comment.

use std::ops::Range;
use std::sync::Arc;

use terrace_core::{Diagnostic, Location, Result, Source};

const KEYWORD: &str = "expected-error";

struct Expectation<'a> {
    line: usize,
    text: &'a str,
    comment: Location,
}

/// The ways in which the outcome of a part of the source differs from what its comments announce.
pub(super) fn check(source: &Arc<Source>, part: Range<usize>, error: Option<Diagnostic>) -> Vec<Diagnostic> {
    let mut expectations = match collect(source, part) {
        Ok(expectations) => expectations,
        Err(malformed) => return vec![malformed],
    };
    let mut problems = Vec::new();
    if let Some(error) = error {
        let line = error.location().and_then(Location::span).map(|(source, span)| source.line_and_column(span.start).0);
        let is_met = |expected: &Expectation| Some(expected.line) == line && error.message().contains(expected.text);
        match expectations.iter().position(is_met) {
            Some(position) => drop(expectations.remove(position)),
            None => problems.push(error.with_note("this error was not expected")),
        }
    }
    problems.extend(expectations.iter().map(|Expectation { line, text, comment }| {
        Diagnostic::new(format!("the expected error `{text}` was not produced on line {line}")).at(comment)
    }));
    problems
}

fn collect(source: &Arc<Source>, part: Range<usize>) -> Result<Vec<Expectation<'_>>> {
    let first_line = source.line_and_column(part.start).0;
    let lines: Vec<_> = source.text()[part.clone()].split_inclusive('\n').collect();
    let (mut expectations, mut end) = (Vec::new(), part.start);
    for (index, line) in lines.iter().enumerate() {
        end += line.len();
        let Some(rest) = after_keyword(line) else { continue };
        let start = end - rest.len();
        let comment = Location::new(source, start - KEYWORD.len()..start + rest.trim_end().len());
        let parsed = rest
            .split_once("{{")
            .and_then(|(place, rest)| Some((target(place.trim(), index, &lines)?, rest.rsplit_once("}}")?.0)));
        let Some((target, text)) = parsed else {
            let message = "expected `{{text}}`, perhaps after `@+N`, `@-N`, `@below` or `@above`";
            return Err(Diagnostic::new(message).at(&comment));
        };
        expectations.push(Expectation { line: first_line.saturating_add(target), text, comment });
    }
    Ok(expectations)
}

fn after_keyword(line: &str) -> Option<&str> {
    Some(line.split_once("//")?.1.split_once(KEYWORD)?.1)
}

/// The index of the line that a comment on `lines[index]` is about.
fn target(place: &str, index: usize, lines: &[&str]) -> Option<usize> {
    let is_plain = |&other: &usize| after_keyword(lines[other]).is_none();
    match place {
        "" => Some(index),
        "@below" => (index..lines.len()).find(is_plain),
        "@above" => (0..index).rfind(is_plain),
        _ => index.checked_add_signed(place.strip_prefix('@')?.parse().ok()?),
    }
}
