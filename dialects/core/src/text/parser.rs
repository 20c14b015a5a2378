//! The cursor that op syntax is read through: tokens, lists, operands and index expressions.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::aliases::Bulk;
use super::lexer::{Rule, Token, tokenize};
use super::locations::OriginAlias;
use super::names::{Named, Names};
use super::{Separated, display};
use crate::{Affine, Attribute, Body, Context, Diagnostic, Location, Result, Source, Type, Value};

/// How deeply regions, types, attributes and locations may nest.
const MAX_NESTING: usize = 200;

/// A name that an op's syntax gives to an argument of one of its regions.
#[derive(Clone, Debug)]
pub struct Binding {
    pub(super) name: Range<usize>,
    pub(super) location: Location,
}

/// A cursor over the tokens of a text.
pub struct Parser<'a> {
    pub(super) source: &'a Arc<Source>,
    pub(super) tokens: Vec<Token>,
    pub(super) position: usize,
    pub(super) depth: usize,
    /// That of what has been read since the start of the alias that is being defined.
    pub(super) bulk: Bulk,
    /// The function being read.
    pub(super) body: Body,
    pub(super) names: Names<'a>,
    /// The keys of `names` in order of definition, so that a region's can be dropped at its end.
    pub(super) defined: Vec<&'a str>,
    /// Type aliases, and the shaped types seen so far, by their text.
    pub(super) types: FxHashMap<&'a str, Type>,
    pub(super) attribute_aliases: FxHashMap<&'a str, Attribute>,
    pub(super) origin_aliases: FxHashMap<&'a str, OriginAlias>,
    pub(super) alias_bulks: FxHashMap<&'a str, Bulk>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(context: &Arc<Context>, source: &'a Arc<Source>, range: Range<usize>) -> Result<Self> {
        Ok(Self {
            source,
            tokens: tokenize(source, range.clone(), context.threads())?,
            position: 0,
            depth: 0,
            bulk: Bulk::default(),
            body: Body::new(context),
            names: Names::new(range.len() / 8),
            defined: Vec::new(),
            types: FxHashMap::default(),
            attribute_aliases: FxHashMap::default(),
            origin_aliases: FxHashMap::default(),
            alias_bulks: FxHashMap::default(),
        })
    }

    /// Reads the whole of a small text with `read`, such as a literal or the inside of a dialect's attribute.
    pub fn fragment<T>(name: &str, text: &str, read: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        let source = Source::new(name, text);
        let mut parser = Parser::new(&Arc::default(), &source, 0..source.text().len())?;
        let value = read(&mut parser)?;
        parser.token(Rule::EOI, "the end of the text")?;
        Ok(value)
    }

    /// The function being read, to look up the types of operands or to make regions in.
    pub fn body(&mut self) -> &mut Body {
        &mut self.body
    }

    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    pub(super) fn kind(&self) -> Rule {
        self.ahead(0).kind
    }

    /// The text of the token `distance` after the next one. It is empty at the end.
    pub fn peek(&self, distance: usize) -> &'a str {
        &self.source.text()[self.ahead(distance).span()]
    }

    /// Where the next token is.
    pub fn location(&self) -> Location {
        Location::new(self.source, self.ahead(0).span())
    }

    pub(super) fn advance(&mut self) -> &'a str {
        let text = self.peek(0);
        self.position += 1;
        text
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(&self.location())
    }

    /// The error that the next token is not `what`.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found: String = self.peek(0).chars().take(40).take_while(|&c| c != '\n').collect();
        self.error(match self.kind() {
            Rule::EOI => format!("expected {what}, but the text ends"),
            Rule::stray if found.starts_with('"') => "this string has no closing quote".to_owned(),
            _ => format!("expected {what}, found `{found}`"),
        })
    }

    /// Whether the next token is this keyword or punctuation.
    pub fn at(&self, text: &str) -> bool {
        self.peek(0) == text
    }

    /// Takes the next token if it is this keyword or punctuation.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    /// Takes a keyword or punctuation.
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn token(&mut self, kind: Rule, what: &str) -> Result<&'a str> {
        if self.kind() == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// Takes a bare identifier.
    pub fn word(&mut self) -> Result<&'a str> {
        self.token(Rule::word, "a name")
    }

    /// Takes an integer that fits in `T`.
    pub fn integer<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let value = super::dense::magnitude(self.peek(0)).ok_or_else(|| self.expected("an integer"))?;
        let value = i64::try_from(sign * value).ok().and_then(|value| T::try_from(value).ok());
        let value = value.ok_or_else(|| self.error("this integer is out of range"))?;
        self.advance();
        Ok(value)
    }

    /// Takes a string, which must be UTF-8.
    pub fn string(&mut self) -> Result<Arc<str>> {
        let location = self.location();
        let text = self.token(Rule::string, "a string")?;
        display::unquote_text(text).map_err(|error| error.at(&location))
    }

    /// Takes `@name`.
    pub fn symbol(&mut self) -> Result<Arc<str>> {
        let location = self.location();
        match &self.token(Rule::symbol, "a symbol such as `@main`")?[1..] {
            quoted if quoted.starts_with('"') => display::unquote_text(quoted).map_err(|error| error.at(&location)),
            bare => Ok(bare.into()),
        }
    }

    /// Takes one or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Takes any number of items between brackets, with commas between them.
    pub fn list<T>(&mut self, open: &str, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.at(close) { Vec::new() } else { self.nested(|parser| parser.separated(item))? };
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        self.bulk.depth = self.bulk.depth.max(self.depth);
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Whether the next token is a `%name`.
    pub fn at_value(&self) -> bool {
        self.kind() == Rule::value
    }

    /// Takes the use of a value.
    pub fn operand(&mut self) -> Result<Value> {
        if !self.at_value() {
            return Err(self.expected("a value such as `%x`"));
        }
        let (name, index) = self.peek(0).split_once('#').unwrap_or((self.peek(0), "0"));
        let value = match (self.names.get(name), index.parse::<u32>()) {
            (None, _) => return Err(self.error(format!("`{name}` is not defined here"))),
            (Some(&Named::Argument(value)), Ok(0)) => value,
            (Some(&Named::Results { op, first, count }), Ok(index)) if index < count => {
                self.body.results(op)[(first + index) as usize]
            }
            _ => return Err(self.error(format!("`{name}` has no result {index}"))),
        };
        self.advance();
        Ok(value)
    }

    /// Takes any number of operands. A comma that no value follows is left.
    pub fn operands(&mut self) -> Result<Vec<Value>> {
        let mut operands = Vec::new();
        while self.at_value() {
            operands.push(self.operand()?);
            if self.ahead(1).kind != Rule::value || !self.eat(",") {
                break;
            }
        }
        Ok(operands)
    }

    /// Checks the types that the text gives for some operands. `location` is where they were written.
    pub fn check_types(&self, values: &[Value], written: &[Type], location: &Location) -> Result<()> {
        if values.len() != written.len() {
            let message =
                format!("there are {} values but {} types: {}", values.len(), written.len(), Separated(written));
            return Err(Diagnostic::new(message).at(location));
        }
        match values.iter().zip(written).find(|&(&value, &ty)| self.body.ty(value) != ty) {
            None => Ok(()),
            Some((&value, ty)) => {
                let actual = self.body.ty(value);
                let error = Diagnostic::new(format!("a value of type {actual} is used as {ty}")).at(location);
                Err(error.with_label(&self.body.value_location(value), format!("defined as {actual}")))
            }
        }
    }

    /// Takes the types of some operands, and checks them.
    pub fn types_of(&mut self, values: &[Value]) -> Result<()> {
        let location = self.location();
        let mut written = Vec::new();
        while written.len() < values.len() && (written.is_empty() || self.eat(",")) {
            written.push(self.ty()?);
        }
        self.check_types(values, &written, &location)
    }

    /// Takes a function type, checks its inputs against the operands, and returns its results.
    pub fn signature(&mut self, operands: &[Value]) -> Result<Vec<Type>> {
        let location = self.location();
        let inputs = self.list("(", ")", Self::ty)?;
        self.check_types(operands, &inputs, &location)?;
        self.expect("->")?;
        self.result_types()
    }

    /// Takes the one type that some operands and their result all have, or else a signature. Returns the results.
    pub fn common_type(&mut self, operands: &[Value]) -> Result<Vec<Type>> {
        if self.at("(") {
            return self.signature(operands);
        }
        let location = self.location();
        let ty = self.ty()?;
        operands.iter().try_for_each(|&operand| self.check_types(&[operand], &[ty], &location))?;
        Ok(vec![ty])
    }

    /// Takes a name for a region's argument. [`Self::region`] brings it into scope.
    pub fn binding(&mut self) -> Result<Binding> {
        if !self.at_value() || self.peek(0).contains('#') {
            return Err(self.expected("a name such as `%x`"));
        }
        let binding = Binding { name: self.ahead(0).span(), location: self.location() };
        self.advance();
        Ok(binding)
    }

    /// Takes an index expression, such as `%i * 4 - %j + 1`.
    pub fn affine(&mut self) -> Result<Affine> {
        let mut sum = self.affine_term()?;
        while self.at("-") || self.eat("+") {
            sum = sum + self.affine_term()?;
        }
        Ok(sum)
    }

    fn affine_term(&mut self) -> Result<Affine> {
        let negated = self.at("-") && self.ahead(1).kind == Rule::value && self.eat("-");
        if !self.at_value() {
            let number: i64 = self.integer()?;
            return Ok(if self.eat("*") { Affine::from(self.operand()?) * number } else { number.into() });
        }
        let term = Affine::from(self.operand()?) * if self.eat("*") { self.integer()? } else { 1 };
        Ok(if negated { term * -1 } else { term })
    }

    /// Takes a bracketed list of index expressions.
    pub fn affine_list(&mut self) -> Result<Vec<Affine>> {
        self.list("[", "]", Self::affine)
    }
}
