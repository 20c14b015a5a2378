//! A comparison of two integer expressions in symbols. It is parsed here, and the runtime evaluates it at each call.

use std::fmt;
use std::sync::Arc;

use terrace_core::{Result, bail, ensure};

use super::Symbol;

/// The most operands in a constraint, which bounds the recursion over it.
const MAX_OPERANDS: usize = 256;

/// Longer spellings come first.
const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

/// The binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 2] = [&["+", "-"], &["*", "/", "%"]];

const FUNCTIONS: [&str; 2] = ["min", "max"];

/// A condition on named sizes, such as `n >= 1` or `(n - 1) % 2 == 0`.
///
/// Its two sides are made of integers, symbols, `+`, `-`, `*`, `/`, `%`, `min(x, y)`, `max(x, y)` and parentheses.
/// A remainder is never negative. If a side divides by zero or overflows, the constraint does not hold.
#[derive(Clone, Debug)]
pub struct Constraint {
    text: Arc<str>,
    terms: Vec<Term>,
}

/// A part of a [`Constraint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// An integer.
    Number(i128),
    /// A position among the function's symbols.
    Symbol(usize),
    /// A comparison, an operator, `min` or `max`, as it is spelled. It follows its two operands.
    Operator(&'static str),
}

impl Constraint {
    pub(super) fn parse(text: &str, symbols: &[Symbol]) -> Result<Self> {
        let mut parser = Parser { rest: text, symbols, operands: 0, terms: Vec::new() };
        parser.comparison()?;
        ensure!(parser.terms.iter().any(|term| matches!(term, Term::Symbol(_))), "it names no size");
        Ok(Self { text: text.into(), terms: parser.terms })
    }

    /// Its parts in postfix notation, the comparison last.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }
}

/// The text that it was written as.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

struct Parser<'a> {
    rest: &'a str,
    symbols: &'a [Symbol],
    operands: usize,
    terms: Vec<Term>,
}

impl Parser<'_> {
    fn comparison(&mut self) -> Result<()> {
        self.expression(0)?;
        let Some(comparison) = self.one_of(&COMPARISONS) else { return self.expected("a comparison") };
        self.expression(0)?;
        self.terms.push(Term::Operator(comparison));
        if self.rest.trim().is_empty() { Ok(()) } else { self.expected("the end") }
    }

    /// Reads an expression whose operators are of this level or tighter.
    fn expression(&mut self, level: usize) -> Result<()> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        self.expression(level + 1)?;
        while let Some(operator) = self.one_of(operators) {
            self.expression(level + 1)?;
            self.terms.push(Term::Operator(operator));
        }
        Ok(())
    }

    fn operand(&mut self) -> Result<()> {
        self.operands += 1;
        ensure!(self.operands <= MAX_OPERANDS, "it has more than {MAX_OPERANDS} operands");
        if self.eat("-") {
            self.terms.push(Term::Number(0));
            self.operand()?;
            self.terms.push(Term::Operator("-"));
            return Ok(());
        }
        if self.eat("(") {
            return self.expression_before(")");
        }
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).unwrap_or(self.rest.len());
        if end == 0 {
            return self.expected("a number or a name");
        }
        let word;
        (word, self.rest) = self.rest.split_at(end);
        let term = if let Some(function) = FUNCTIONS.into_iter().find(|&function| function == word)
            && self.eat("(")
        {
            self.expression_before(",")?;
            self.expression_before(")")?;
            Term::Operator(function)
        } else if let Ok(number) = word.parse() {
            Term::Number(number)
        } else if let Some(symbol) = self.symbols.iter().position(|symbol| symbol.name() == word) {
            Term::Symbol(symbol)
        } else {
            bail!("no dimension of an argument is named `{word}`")
        };
        self.terms.push(term);
        Ok(())
    }

    fn expression_before(&mut self, token: &str) -> Result<()> {
        self.expression(0)?;
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    fn one_of(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Result<()> {
        match self.rest.trim() {
            "" => bail!("expected {what} at the end"),
            rest => bail!("expected {what} at `{rest}`"),
        }
    }
}
