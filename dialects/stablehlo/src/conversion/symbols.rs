//! Turns what `jax.export` asserts of the arguments' sizes into [names and constraints](terrace_dialects::symbols).
//!
//! ```text
//! %n = stablehlo.get_dimension_size %x, dim = 0                  %x {terrace.dims = ["n"]}, %y {terrace.dims = ["n"]}
//! shape_assertion(%n >= 1)                                 =>    attributes {terrace.constraints = ["n >= 1"]}
//! shape_assertion(get_dimension_size %y == %n)
//! call @wrapped(%n {jax.global_constant = "n"}, ...)
//! ```
//!
//! Later passes then know which sizes are equal, and a call with wrong sizes is refused before it runs. The assertions
//! stay where they are. Only a public function that names nothing itself is changed.

use std::collections::BTreeMap;

use terrace_core::pass::{Options, Pass};
use terrace_core::{Attribute, Body, Element, Module, Op, Result, Value};
use terrace_dialects::func::{Call, Func};
use terrace_dialects::symbols::{CONSTRAINTS, DIMS, Symbols, default_name};

use crate::ops::{self as hlo, ComparisonDirection};

/// The pass `name-symbols`.
pub static NAME_SYMBOLS: Pass = Pass::on_module(
    "name-symbols",
    "Names and constrains the dynamic sizes that JAX's shape assertions are about",
    run,
);

/// How many ops deep an expression is followed.
const MAX_DEPTH: usize = 6;

/// A dimension of an argument.
type Place = (usize, usize);

fn run(module: &mut Module, _: &Options) -> Result<()> {
    for position in 0..module.bodies().len() {
        let body = &module.bodies()[position];
        let Some((function, entry)) = Func::of(body).filter(|it| it.is_public(body)).zip(body.entry()) else {
            continue;
        };
        let conditions: Vec<_> = body.ops(entry).filter_map(|op| asserted(body, op)).collect();
        if conditions.is_empty() || !Symbols::of(body, function)?.symbols().is_empty() {
            continue;
        }
        let mut names = Names::given(module, body);
        let constraints = conditions.into_iter().filter_map(|condition| names.learn(body, condition)).collect();
        declare(&mut module.bodies_mut()[position], function, &names, constraints);
    }
    Ok(())
}

fn asserted(body: &Body, op: Op) -> Option<hlo::Compare> {
    body.cast::<hlo::CustomCall>(op).filter(|call| &*call.call_target_name(body) == "shape_assertion")?;
    body.producer(*body.operands(op).first()?)
}

fn holds_a_size(body: &Body, value: Value) -> bool {
    body.ty(value).rank() == 0 && matches!(body.ty(value).try_element(), Some(Element::I32 | Element::I64))
}

/// The dynamic dimension of an argument whose size a value is.
fn place(body: &Body, mut value: Value) -> Option<Place> {
    while let Some(conversion) = body.producer::<hlo::Convert>(value).filter(|_| holds_a_size(body, value)) {
        value = body.operands(conversion.op())[0];
    }
    let query = body.producer::<hlo::GetDimensionSize>(value).filter(|_| holds_a_size(body, value))?;
    let (argument, dimension) = (query.operand(body), query.dimension(body));
    let is_dynamic = body.ty(argument).shape().get(dimension)?.is_dynamic();
    (body.definer(argument).is_none() && is_dynamic).then(|| (body.position(argument), dimension))
}

struct Names(BTreeMap<Place, String>);

impl Names {
    /// The names that the callees give to the sizes that they are passed.
    fn given(module: &Module, body: &Body) -> Self {
        let mut names = BTreeMap::new();
        for call in body.find::<Call>() {
            let Some((callee, function)) = module.lookup(&call.callee(body)).and_then(|it| Some((it, Func::of(it)?)))
            else {
                continue;
            };
            for (position, argument) in call.arguments(body).into_iter().enumerate() {
                let attributes = function.argument_attributes(callee, position);
                let is_word = |name: &&str| {
                    name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
                };
                let name = attributes.get("jax.global_constant").and_then(Attribute::as_str).filter(is_word);
                // Only an assertion makes two sizes equal.
                let name = name.filter(|name| !names.values().any(|known| known == name));
                names.extend(place(body, argument).zip(name.map(String::from)));
            }
        }
        Self(names)
    }

    fn of(&mut self, place: Place) -> String {
        self.0.entry(place).or_insert_with(|| default_name(place.0, place.1)).clone()
    }

    /// Gives one name to two sizes that a condition equates, or else returns the condition as a constraint.
    fn learn(&mut self, body: &Body, condition: hlo::Compare) -> Option<Attribute> {
        let (sides, direction) = ([condition.lhs(body), condition.rhs(body)], condition.comparison_direction(body));
        if let ([Some(new), Some(known)], ComparisonDirection::Eq) = (sides.map(|side| place(body, side)), direction)
            && !self.0.contains_key(&new)
        {
            let name = self.of(known);
            self.0.insert(new, name);
            return None;
        }
        let comparison = match direction {
            ComparisonDirection::Eq => "==",
            ComparisonDirection::Ne => "!=",
            ComparisonDirection::Ge => ">=",
            ComparisonDirection::Gt => ">",
            ComparisonDirection::Le => "<=",
            ComparisonDirection::Lt => "<",
        };
        let [lhs, rhs] = sides.map(|side| self.expression(body, side, MAX_DEPTH));
        let text = format!("{} {comparison} {}", lhs?, rhs?);
        text.contains(char::is_alphabetic).then(|| text.as_str().into())
    }

    fn expression(&mut self, body: &Body, value: Value, depth: usize) -> Option<String> {
        if let Some(place) = place(body, value) {
            return Some(self.of(place));
        }
        let op = body.definer(value).filter(|_| holds_a_size(body, value) && depth > 0)?;
        if let Some(constant) = body.cast::<hlo::Constant>(op) {
            return Some(constant.value(body).get(0).to_i64().to_string());
        }
        let operands = body.operands(op).iter().map(|&operand| self.expression(body, operand, depth - 1));
        match (body.name(op), &operands.collect::<Option<Vec<_>>>()?[..]) {
            ("stablehlo.convert", [x]) => Some(x.clone()),
            ("stablehlo.add", [x, y]) => Some(format!("({x} + {y})")),
            ("stablehlo.subtract", [x, y]) => Some(format!("({x} - {y})")),
            ("stablehlo.multiply", [x, y]) => Some(format!("{x} * {y}")),
            ("stablehlo.minimum", [x, y]) => Some(format!("min({x}, {y})")),
            ("stablehlo.maximum", [x, y]) => Some(format!("max({x}, {y})")),
            _ => None,
        }
    }
}

fn declare(body: &mut Body, function: Func, Names(names): &Names, constraints: Vec<Attribute>) {
    let ty = function.function_type(body);
    function.edit_argument_attributes(body, |argument, attributes| {
        if names.keys().any(|place| place.0 == argument) {
            let name = |dimension| names.get(&(argument, dimension)).map_or("", String::as_str).into();
            attributes.insert(DIMS, Attribute::Array((0..ty.inputs()[argument].rank()).map(name).collect()));
        }
    });
    if !constraints.is_empty() {
        body.set_attribute(function.op(), CONSTRAINTS, Attribute::Array(constraints.into()));
    }
}
