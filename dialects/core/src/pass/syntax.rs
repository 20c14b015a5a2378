//! The text of pipelines, which is MLIR's:
//!
//! ```text
//! builtin.module(inline,func.func(canonicalize,vectorize{width=16 reassociate=false}))
//! ```
//!
//! Either wrapper may be left out, since each pass knows what it runs on. The value of an option ends at a space or at the
//! closing brace, unless that is inside quotes, parentheses or braces. Quotes or braces around all of it are dropped.

use std::sync::Arc;

use crate::{Diagnostic, Location, Result, Source};

use super::{Pass, Pipeline, Step};

impl Pipeline {
    /// Reads a pipeline such as `builtin.module(inline,func.func(cse,vectorize{width=16}))` or `inline,cse`, whose
    /// passes are among `known`.
    pub fn parse(text: &str, known: &[&'static Pass]) -> Result<Self> {
        let source = Source::new("pipeline", text);
        let (mut cursor, mut pipeline) = (Cursor::new(&source), Self::default());
        cursor.list(Scope::Top, known, &mut pipeline)?;
        cursor.finish("expected `,` or the end of the pipeline")?;
        Ok(pipeline)
    }
}

impl Step {
    /// A pass with options that are written as `width=16 reassociate=false`. A flag's name alone turns it on.
    pub fn parse(pass: &'static Pass, options: &str) -> Result<Self> {
        let source = Source::new(pass.name(), options);
        let mut cursor = Cursor::new(&source);
        let step = cursor.options(pass)?;
        cursor.finish("expected an option")?;
        Ok(step)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Top,
    Module,
    Function,
}

struct Cursor<'a> {
    source: &'a Arc<Source>,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn new(source: &'a Arc<Source>) -> Self {
        Self { source, rest: source.text().trim_start() }
    }

    fn list(&mut self, scope: Scope, known: &[&'static Pass], pipeline: &mut Pipeline) -> Result<()> {
        if self.rest.is_empty() || self.rest.starts_with(')') {
            return Ok(());
        }
        self.item(scope, known, pipeline)?;
        while self.eat(',') {
            self.item(scope, known, pipeline)?;
        }
        Ok(())
    }

    fn item(&mut self, scope: Scope, known: &[&'static Pass], pipeline: &mut Pipeline) -> Result<()> {
        let (name, location) = self.word();
        let error = |message: String| Err(Diagnostic::new(message).at(&location));
        if self.eat('(') {
            let inner = match (scope, name) {
                (Scope::Top, "builtin.module" | "any") => Scope::Module,
                (Scope::Top | Scope::Module, "func.func" | "any") => Scope::Function,
                _ => return error("passes nest only as `builtin.module(func.func(...))`".to_owned()),
            };
            self.list(inner, known, pipeline)?;
            return self.expect(')', "expected `,` or `)`");
        }
        let pass = match known.iter().find(|pass| pass.name() == name) {
            None if name.is_empty() => return error("expected the name of a pass".to_owned()),
            None => return error(format!("there is no pass `{name}`")),
            Some(pass) if scope == Scope::Function && !pass.runs_on_functions() => {
                return error(format!("`{name}` runs on the whole module, so it cannot stand inside `func.func`"));
            }
            Some(&pass) => pass,
        };
        if !self.eat('{') {
            pipeline.push(pass);
            return Ok(());
        }
        pipeline.push(self.options(pass)?);
        self.expect('}', "expected an option or `}`")
    }

    fn options(&mut self, pass: &'static Pass) -> Result<Step> {
        let mut step = Step::from(pass);
        while self.rest.starts_with(is_word_character) {
            let (name, location) = self.word();
            let Some(position) = pass.options().iter().position(|option| option.name == name) else {
                return Err(unknown_option(pass, name).at(&location));
            };
            let option = &pass.options()[position];
            let (value, location) = match self.eat('=') {
                true => self.value().map(|(value, location)| (Some(value), location))?,
                false => (None, location),
            };
            let value = option.parse(value.as_deref()).ok_or_else(|| {
                let message = format!("the option `{name}` of `{}` must be {}", pass.name(), option.allowed_values());
                Diagnostic::new(message).at(&location)
            })?;
            step.options.values[position] = Some(value);
        }
        Ok(step)
    }

    fn value(&mut self) -> Result<(String, Location)> {
        let unclosed =
            || Diagnostic::new("this value has a quote or a bracket that is not closed").at(&self.location(1));
        let (text, rest) = self.rest.split_at(value_length(self.rest).ok_or_else(unclosed)?);
        let location = self.location(text.len());
        self.rest = rest.trim_start();
        let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        let unquoted = inside('"', '"').or(inside('\'', '\'')).map(unescape);
        Ok((unquoted.unwrap_or_else(|| inside('{', '}').unwrap_or(text).to_owned()), location))
    }

    fn word(&mut self) -> (&'a str, Location) {
        let (word, rest) = self.rest.split_at(self.rest.find(|c| !is_word_character(c)).unwrap_or(self.rest.len()));
        let location = self.location(word.len());
        self.rest = rest.trim_start();
        (word, location)
    }

    fn eat(&mut self, punctuation: char) -> bool {
        self.rest.strip_prefix(punctuation).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, punctuation: char, message: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(Diagnostic::new(message).at(&self.location(0))) }
    }

    fn finish(&self, message: &str) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(Diagnostic::new(message).at(&self.location(0))) }
    }

    fn location(&self, length: usize) -> Location {
        let start = self.source.text().len() - self.rest.len();
        Location::new(self.source, start..start + length)
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

/// The length of the value that a text starts with, if all that it opens is closed.
fn value_length(text: &str) -> Option<usize> {
    let (mut characters, mut depth, mut quote) = (text.char_indices(), 0, None);
    while let Some((position, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(open), _) => quote = quote.filter(|_| character != open),
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '{') => depth += 1,
            (None, ')' | '}') if depth > 0 => depth -= 1,
            (None, _) if depth == 0 && (character.is_whitespace() || ")}".contains(character)) => {
                return Some(position);
            }
            (None, _) => {}
        }
    }
    (depth == 0 && quote.is_none()).then_some(text.len())
}

/// Between quotes, a backslash makes the next character stand for itself.
fn unescape(quoted: &str) -> String {
    let mut characters = quoted.chars();
    std::iter::from_fn(|| characters.next().and_then(|next| if next == '\\' { characters.next() } else { Some(next) }))
        .collect()
}

fn unknown_option(pass: &Pass, name: &str) -> Diagnostic {
    let names: Vec<_> = pass.options().iter().map(|option| format!("`{}`", option.name)).collect();
    let note = if names.is_empty() { "it has none".to_owned() } else { format!("it has {}", names.join(", ")) };
    Diagnostic::new(format!("`{}` has no option `{name}`", pass.name())).with_note(note)
}
