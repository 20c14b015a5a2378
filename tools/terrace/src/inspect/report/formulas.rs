//! Writes index values as formulas in the names of the arguments' sizes.

use std::collections::HashMap;

use terrace_core::{Affine, Body, Scalar, Value};
use terrace_dialects::buffer::Dim;
use terrace_dialects::graph::{self, Function};
use terrace_dialects::symbols::{Symbols, default_name};

/// The size of every dynamic dimension in the figures for a plan that depends on them.
pub(super) const EXAMPLE_SIZE: i64 = 1024;
/// A longer part of a formula gets a name, since it may be used many times.
const MAX_INLINE: usize = 40;

#[derive(Clone)]
pub(super) struct Formula {
    pub(super) text: String,
    /// Its value for [`EXAMPLE_SIZE`].
    pub(super) example: Scalar,
    /// Whether it needs no parentheses as an operand.
    is_atom: bool,
}

impl Formula {
    pub(super) fn operand(&self) -> String {
        if self.is_atom { self.text.clone() } else { format!("({})", self.text) }
    }
}

pub(super) struct Formulas<'a> {
    body: &'a Body,
    symbols: &'a Symbols,
    known: HashMap<Value, Formula>,
    /// The parts that have names, as `name = formula`. Each uses only earlier ones.
    pub(super) definitions: Vec<String>,
}

impl<'a> Formulas<'a> {
    pub(super) fn new(body: &'a Body, symbols: &'a Symbols) -> Self {
        Self { body, symbols, known: HashMap::new(), definitions: Vec::new() }
    }

    pub(super) fn affine(&mut self, expression: &Affine) -> String {
        let term = |&(value, factor): &(Value, i64)| match factor {
            1 => self.value(value).text,
            _ => format!("{factor} * {}", self.value(value).operand()),
        };
        let mut terms: Vec<_> = expression.terms().iter().map(term).collect();
        terms.extend((terms.is_empty() || expression.constant() != 0).then(|| expression.constant().to_string()));
        terms.join(" + ")
    }

    pub(super) fn example(&mut self, expression: &Affine) -> i64 {
        expression.evaluate(|value| self.value(value).example.to_i64())
    }

    pub(super) fn value(&mut self, value: Value) -> Formula {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let mut formula = self.derive(value);
        if formula.text.len() > MAX_INLINE {
            let name = format!("${}", self.definitions.len());
            self.definitions.push(format!("{name} = {}", formula.text));
            formula = Formula { text: name, is_atom: true, ..formula };
        }
        self.known.insert(value, formula.clone());
        formula
    }

    fn derive(&mut self, value: Value) -> Formula {
        let body = self.body;
        if let Some(example) = body.splat_value(value) {
            return Formula { text: example.to_string(), example, is_atom: true };
        }
        let Some((function, operands)) = graph::application(body, value) else {
            let place = body.producer::<Dim>(value).map(|dim| (body.position(dim.source(body)), dim.dimension(body)));
            let name = |(argument, d)| {
                self.symbols
                    .name_at(argument, d)
                    .map_or_else(|| default_name(argument, d), |name| name.escape_debug().to_string())
            };
            return Formula {
                text: place.map_or("?".to_owned(), name),
                example: Scalar::index(EXAMPLE_SIZE),
                is_atom: true,
            };
        };
        let operands: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect();
        let example =
            function.evaluate(&Vec::from_iter(operands.iter().map(|it| it.example)), body.ty(value).element());
        let (text, is_atom) = match (function, &operands[..]) {
            (Function::Add, [x, y]) if let Some(magnitude) = y.text.strip_prefix('-').filter(|_| y.is_atom) => {
                (format!("{} - {magnitude}", x.text), false)
            }
            (Function::Add, [x, y]) => (format!("{} + {}", x.text, y.text), false),
            (Function::Sub, [x, y]) => (format!("{} - {}", x.text, y.operand()), false),
            (Function::Mul, [x, y]) => (format!("{} * {}", x.operand(), y.operand()), false),
            (Function::Div, [x, y]) => (format!("{} / {}", x.operand(), y.operand()), false),
            _ => {
                let name = body.definer(value).map_or("", |op| body.name(op)).trim_start_matches("graph.");
                (format!("{name}({})", Vec::from_iter(operands.iter().map(|it| &*it.text)).join(", ")), true)
            }
        };
        Formula { text, example, is_atom }
    }
}
