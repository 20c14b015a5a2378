//! A comparison of two integer expressions in symbols.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use terrace_core::{Result, bail, ensure};

use super::Symbol;

/// The most operands in a constraint, which bounds the recursion over it.
const MAX_OPERANDS: usize = 256;

type Test = fn(Ordering) -> bool;

/// Each comparison, with the orderings for which it holds. Longer spellings come first.
const COMPARISONS: [(&str, Test); 6] = [
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

type Operation = fn(i128, i128) -> Option<i128>;

/// The binary operators, from the loosest to the tightest.
const OPERATORS: [&[(&str, Operation)]; 2] = [
    &[("+", i128::checked_add), ("-", i128::checked_sub)],
    &[("*", i128::checked_mul), ("/", i128::checked_div_euclid), ("%", i128::checked_rem_euclid)],
];

const FUNCTIONS: [(&str, Operation); 2] = [("min", |x, y| Some(x.min(y))), ("max", |x, y| Some(x.max(y)))];

/// A condition on named sizes, such as `n >= 1` or `(n - 1) % 2 == 0`.
///
/// Its two sides are made of integers, symbols, `+`, `-`, `*`, `/`, `%`, `min(x, y)`, `max(x, y)` and parentheses.
/// A remainder is never negative. If a side divides by zero or overflows, the constraint does not hold.
#[derive(Clone, Debug)]
pub struct Constraint {
    text: Arc<str>,
    sides: [Expression; 2],
    comparison: (&'static str, Test),
}

/// A part of a [`Constraint`] in prefix notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// An integer.
    Number(i128),
    /// A position among the function's symbols.
    Symbol(usize),
    /// A comparison, an operator, `min` or `max`, as it is spelled. Its two operands follow.
    Operator(&'static str),
}

#[derive(Clone, Debug)]
enum Expression {
    Number(i128),
    /// A position among the function's symbols.
    Symbol(usize),
    Apply((&'static str, Operation), Box<[Expression; 2]>),
}

impl Constraint {
    pub(super) fn parse(text: &str, symbols: &[Symbol]) -> Result<Self> {
        let mut parser = Parser { rest: text, symbols, operands: 0 };
        let lhs = parser.expression(0)?;
        let Some(comparison) = parser.one_of(&COMPARISONS) else { return parser.expected("a comparison") };
        let sides = [lhs, parser.expression(0)?];
        if !parser.rest.trim().is_empty() {
            return parser.expected("the end");
        }
        let constraint = Self { text: text.into(), sides, comparison };
        ensure!(!constraint.symbols().is_empty(), "it names no size");
        Ok(constraint)
    }

    pub(super) fn holds(&self, value_of: impl Fn(usize) -> i64) -> bool {
        let [lhs, rhs] = self.sides.each_ref().map(|side| side.evaluate(&value_of));
        lhs.zip(rhs).is_some_and(|(lhs, rhs)| (self.comparison.1)(lhs.cmp(&rhs)))
    }

    /// Its parts in prefix notation, the comparison first.
    pub fn terms(&self) -> Vec<Term> {
        let (mut pending, mut terms) =
            (Vec::from_iter(self.sides.iter().rev()), vec![Term::Operator(self.comparison.0)]);
        while let Some(expression) = pending.pop() {
            terms.push(match expression {
                Expression::Number(number) => Term::Number(*number),
                Expression::Symbol(symbol) => Term::Symbol(*symbol),
                Expression::Apply((spelling, _), operands) => {
                    pending.extend(operands.iter().rev());
                    Term::Operator(spelling)
                }
            });
        }
        terms
    }

    /// The symbols that it mentions, each once.
    pub(super) fn symbols(&self) -> Vec<usize> {
        let symbol = |term| if let Term::Symbol(symbol) = term { Some(symbol) } else { None };
        let mut found: Vec<_> = self.terms().into_iter().filter_map(symbol).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// The text that it was written as.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Expression {
    fn evaluate(&self, value_of: &impl Fn(usize) -> i64) -> Option<i128> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Symbol(symbol) => Some(value_of(*symbol).into()),
            Self::Apply((_, operation), operands) => {
                operation(operands[0].evaluate(value_of)?, operands[1].evaluate(value_of)?)
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    symbols: &'a [Symbol],
    operands: usize,
}

impl Parser<'_> {
    /// Reads an expression whose operators are of this level or tighter.
    fn expression(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut lhs = self.expression(level + 1)?;
        while let Some(operation) = self.one_of(operators) {
            lhs = Expression::Apply(operation, Box::new([lhs, self.expression(level + 1)?]));
        }
        Ok(lhs)
    }

    fn operand(&mut self) -> Result<Expression> {
        self.operands += 1;
        ensure!(self.operands <= MAX_OPERANDS, "it has more than {MAX_OPERANDS} operands");
        if self.eat("-") {
            return Ok(Expression::Apply(("-", i128::checked_sub), Box::new([Expression::Number(0), self.operand()?])));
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
        if let Some(&operation) = FUNCTIONS.iter().find(|function| function.0 == word)
            && self.eat("(")
        {
            let operands = [self.expression_before(",")?, self.expression_before(")")?];
            return Ok(Expression::Apply(operation, Box::new(operands)));
        }
        match (word.parse(), self.symbols.iter().position(|symbol| symbol.name() == word)) {
            (Ok(number), _) => Ok(Expression::Number(number)),
            (_, Some(symbol)) => Ok(Expression::Symbol(symbol)),
            _ => bail!("no dimension of an argument is named `{word}`"),
        }
    }

    fn expression_before(&mut self, token: &str) -> Result<Expression> {
        let expression = self.expression(0)?;
        if self.eat(token) { Ok(expression) } else { self.expected(&format!("`{token}`")) }
    }

    fn one_of<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<(&'static str, T)> {
        choices.iter().find(|choice| self.eat(choice.0)).copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        match self.rest.trim() {
            "" => bail!("expected {what} at the end"),
            rest => bail!("expected {what} at `{rest}`"),
        }
    }
}
