//! What a function's source declares, and the checks of a call against that. They allocate nothing unless they fail.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{ArrayType, Element, Error};

/// A function's arguments and results, with the names of their sizes and the constraints on those.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Signature {
    pub name: String,
    pub arguments: Vec<Parameter>,
    pub results: Vec<Parameter>,
    pub symbols: Vec<Symbol>,
    pub constraints: Vec<Constraint>,
}

/// An argument or a result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Parameter {
    pub name: Option<String>,
    pub ty: ArrayType,
}

/// A named size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// Each argument and dimension that has this size. There is at least one.
    pub places: Vec<(usize, usize)>,
}

/// A comparison of two expressions in named sizes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constraint {
    /// What it was written as.
    pub text: String,
    /// The same in postfix notation.
    pub terms: Vec<Term>,
}

/// A part of a [`Constraint`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Term {
    /// An integer.
    Number(i128),
    /// A position among the symbols.
    Symbol(usize),
    /// It follows its two operands.
    Operator(Operator),
}

impl Signature {
    /// Checks the `count` arguments of a call, given the element type and the shape of each.
    #[inline]
    pub fn check<'a>(&self, count: usize, argument: impl Fn(usize) -> (Element, &'a [i64])) -> Result<(), Error> {
        let expected = self.arguments.len();
        if count != expected {
            return Err(Error::Input(format!("@{} takes {expected} arguments, but was given {count}", self.name)));
        }
        for position in 0..count {
            let (element, shape) = argument(position);
            self.check_argument(position, element, shape)?;
        }
        self.check_sizes(|position, dimension| argument(position).1[dimension])
    }

    /// Checks the type of one argument.
    #[inline]
    pub fn check_argument(&self, position: usize, element: Element, shape: &[i64]) -> Result<(), Error> {
        let ty = &self.arguments[position].ty;
        if ty.admits(element, shape) {
            return Ok(());
        }
        Err(ty.mismatch(&self.describe_argument(position), element, shape))
    }

    /// Checks the named sizes and the constraints, given the `size` of each dimension of each argument.
    #[inline]
    pub fn check_sizes(&self, size: impl Fn(usize, usize) -> i64) -> Result<(), Error> {
        let size_at = |(argument, dimension)| size(argument, dimension);
        let describe = |(argument, dimension)| {
            format!("{} in dimension {dimension} of {}", size(argument, dimension), self.describe_argument(argument))
        };
        for Symbol { name, places } in &self.symbols {
            let first = places[0];
            if let Some(&other) = places[1..].iter().find(|&&other| size_at(other) != size_at(first)) {
                return Err(Error::Input(format!("the size `{name}` is {}, but {}", describe(first), describe(other))));
            }
        }
        for constraint in &self.constraints {
            if constraint.holds(&|symbol| size_at(self.symbols[symbol].places[0])) {
                continue;
            }
            let mentioned = constraint.symbols().into_iter().map(|symbol| &self.symbols[symbol]);
            let values = mentioned.map(|Symbol { name, places }| format!("`{name}` is {}", describe(places[0])));
            let values = Vec::from_iter(values).join(", ");
            return Err(Error::Input(format!("the constraint `{}` does not hold: {values}", constraint.text)));
        }
        Ok(())
    }

    /// How messages refer to an argument: by its position, and its name if it has one.
    pub fn describe_argument(&self, position: usize) -> String {
        describe("argument", &self.arguments, position)
    }

    /// How messages refer to a result.
    pub fn describe_result(&self, position: usize) -> String {
        describe("result", &self.results, position)
    }
}

fn describe(kind: &str, parameters: &[Parameter], position: usize) -> String {
    match parameters.get(position).and_then(|parameter| parameter.name.as_ref()) {
        Some(name) => format!("{kind} {position} (`{name}`)"),
        None => format!("{kind} {position}"),
    }
}

impl Constraint {
    /// It does not hold if a side overflows or divides by zero.
    fn holds(&self, size: &dyn Fn(usize) -> i64) -> bool {
        evaluate(&mut self.terms.iter(), size) == Some(1)
    }

    fn symbols(&self) -> BTreeSet<usize> {
        let symbol = |term: &Term| if let Term::Symbol(symbol) = *term { Some(symbol) } else { None };
        self.terms.iter().filter_map(symbol).collect()
    }
}

/// Takes the last expression off `terms`, and gives its value.
fn evaluate(terms: &mut std::slice::Iter<Term>, size: &dyn Fn(usize) -> i64) -> Option<i128> {
    match *terms.next_back()? {
        Term::Number(number) => Some(number),
        Term::Symbol(symbol) => Some(size(symbol).into()),
        Term::Operator(operator) => {
            let rhs = evaluate(terms, size)?;
            let lhs = evaluate(terms, size)?;
            (OPERATORS.get(operator.0)?.1)(lhs, rhs)
        }
    }
}

type Operation = fn(i128, i128) -> Option<i128>;

/// A comparison gives 1 or 0. A remainder is never negative.
const OPERATORS: [(&str, Operation); 13] = [
    ("+", i128::checked_add),
    ("-", i128::checked_sub),
    ("*", i128::checked_mul),
    ("/", i128::checked_div_euclid),
    ("%", i128::checked_rem_euclid),
    ("min", |x, y| Some(x.min(y))),
    ("max", |x, y| Some(x.max(y))),
    ("==", |x, y| Some((x == y).into())),
    ("!=", |x, y| Some((x != y).into())),
    ("<=", |x, y| Some((x <= y).into())),
    (">=", |x, y| Some((x >= y).into())),
    ("<", |x, y| Some((x < y).into())),
    (">", |x, y| Some((x > y).into())),
];

/// An arithmetic operator, a comparison, `min` or `max`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operator(usize);

impl Operator {
    /// The operator that a constraint spells so.
    pub fn from_spelling(spelling: &str) -> Option<Self> {
        OPERATORS.iter().position(|operator| operator.0 == spelling).map(Self)
    }
}
