//! `arith`, `math` and `index`, on scalars and tensors. Their flags only permit more, so they are ignored.

use terrace_core::{Builder, Context, Element, Result, Value, bail, ensure};
use terrace_dialects::arith::{CmpF, FloatPredicate, IntegerPredicate, Meaning, Reading};
use terrace_dialects::build::elementary::{Elementary, high_half};
use terrace_dialects::build::formula::{Term, formula, formulas};
use terrace_dialects::graph::{self, Function, Predicate, apply};

use super::build::{make, spread_like};
use super::{Importer, Rule, unspecified};
use crate::tree::Node;

/// The ops of `index`, and those of `arith` that do the same.
#[rustfmt::skip]
const SYNONYMS: &[(&str, &str)] = &[
    ("add", "addi"), ("sub", "subi"), ("mul", "muli"), ("divs", "divsi"), ("divu", "divui"), ("rems", "remsi"),
    ("remu", "remui"), ("maxs", "maxsi"), ("maxu", "maxui"), ("mins", "minsi"), ("minu", "minui"), ("and", "andi"),
    ("or", "ori"), ("xor", "xori"), ("shl", "shli"), ("shrs", "shrsi"), ("shru", "shrui"), ("casts", "index_cast"),
    ("castu", "index_castui"),
];

pub(super) fn rule(context: &Context, name: &str) -> Option<Rule> {
    Some(match name {
        _ if meaning(context, name).is_some() => primitive,
        _ if Elementary::from_name(name.strip_prefix("math.").unwrap_or_default()).is_some() => elementary,
        "arith.constant" | "index.constant" | "index.bool.constant" => constant,
        "ub.poison" => |_, b, node, _| Ok(vec![unspecified(b, node.ty())]),
        "builtin.unrealized_conversion_cast" => change_signedness,
        "arith.cmpi" | "index.cmp" => compare_integers,
        "arith.cmpf" => |_, b, node, x| {
            Ok(vec![make(b, CmpF::state(x[0], x[1], FloatPredicate::ALL[node.int("predicate") as usize]))?])
        },
        "arith.select" => select,
        "arith.floordivsi" | "index.floordivs" => |_, b, _, x| Ok(vec![divide(b, x, Reading::Signed, false)]),
        "arith.ceildivsi" | "index.ceildivs" => |_, b, _, x| Ok(vec![divide(b, x, Reading::Signed, true)]),
        "arith.ceildivui" | "index.ceildivu" => |_, b, _, x| Ok(vec![divide(b, x, Reading::Unsigned, true)]),
        "arith.maxnumf" => |_, b, _, x| Ok(vec![ignoring_nan(b, Function::Max, x[0], x[1])]),
        "arith.minnumf" => |_, b, _, x| Ok(vec![ignoring_nan(b, Function::Min, x[0], x[1])]),
        "arith.addui_extended" => add_with_carry,
        "arith.mulsi_extended" => |_, b, _, x| multiply_fully(b, x, Reading::Signed),
        "arith.mului_extended" => |_, b, _, x| multiply_fully(b, x, Reading::Unsigned),
        "math.ipowi" => |_, b, node, x| Ok(vec![compute(b, Function::Pow, x, Reading::Signed, node.ty().element())]),
        "math.fpowi" => integer_power,
        "math.cttz" => trailing_zeros,
        "math.sincos" => |_, b, _, x| Ok([Function::Sin, Function::Cos].map(|function| apply(b, function, x)).into()),
        "math.clampf" => |_, b, _, x| Ok(vec![formula(b, [x[0], x[1], x[2]], |[x, low, high]| x.min(high).max(low))]),
        "math.isnan" => |_, b, _, x| unary(b, x, |x| x.nan()),
        "math.isinf" => |_, b, _, x| unary(b, x, |x| x.abs().eq(f64::INFINITY)),
        "math.isfinite" => |_, b, _, x| unary(b, x, |x| x.finite()),
        "math.isnormal" => |_, b, _, x| unary(b, x, is_normal),
        _ => return None,
    })
}

/// The meaning of an op that Terrace's own `arith` or `math` has.
fn meaning(context: &Context, name: &str) -> Option<Meaning> {
    let synonym = SYNONYMS.iter().find(|(index, _)| name.strip_prefix("index.") == Some(index));
    context.interface(synonym.map_or_else(|| context.op(name), |(_, arith)| context.op(&format!("arith.{arith}")))?)
}

fn constant(_: &mut Importer, b: &mut Builder, node: &Node, _: &[Value]) -> Result<Vec<Value>> {
    match node.attributes.get("value").filter(|value| value.ty().is_some()) {
        Some(value) => Ok(vec![b.constant(value.clone())]),
        None => bail!("its value must be a number or a tensor"),
    }
}

fn primitive(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    ensure!(node.int("roundingmode") == 0, "it can only round to nearest, with ties to even");
    let Some(meaning) = meaning(b.context(), &node.name) else { bail!("it has no meaning") };
    let (mut operands, to) = (operands.to_vec(), node.ty().element());
    Ok(vec![match meaning.function {
        Function::Bitcast => graph::bitcast(b, operands[0], to),
        Function::Convert => {
            let read = read_as(b, operands[0], meaning.operands, Function::Convert);
            let converted =
                graph::convert(b, read, if to == Element::I1 { Element::I8 } else { meaning.result.of(to) });
            write_as(b, converted, to)
        }
        Function::LeadingZeros if to == Element::I1 => apply(b, Function::Not, &operands),
        function => {
            // `index::expand` looks for a constant factor on the right.
            if function == Function::Mul && b.constant_value(operands[0]).is_some() {
                operands.reverse();
            }
            compute(b, function, &operands, meaning.operands, to)
        }
    }])
}

fn compute(b: &mut Builder, function: Function, operands: &[Value], reading: Reading, to: Element) -> Value {
    let operands: Vec<_> = operands.iter().map(|&operand| read_as(b, operand, reading, function)).collect();
    let result = apply(b, function, &operands);
    write_as(b, result, to)
}

/// A signless operand in the type on which `function` has upstream's meaning. To upstream, `i1` is a number too.
fn read_as(b: &mut Builder, operand: Value, reading: Reading, function: Function) -> Value {
    let element = b.ty(operand).element();
    if element != Element::I1 || (function.accepts(element) && reading != Reading::Signed) {
        return graph::bitcast(b, operand, reading.of(element));
    }
    let wide = graph::convert(b, operand, Element::I8);
    if reading == Reading::Signed { apply(b, Function::Neg, &[wide]) } else { wide }
}

/// A result of [`read_as`]'s types as a signless one.
fn write_as(b: &mut Builder, result: Value, to: Element) -> Value {
    if to != Element::I1 || b.ty(result).element() == to {
        return graph::bitcast(b, result, to);
    }
    formula(b, [result], |[x]| (x & 1).convert(to))
}

fn unary(b: &mut Builder, operands: &[Value], function: fn(Term) -> Term) -> Result<Vec<Value>> {
    Ok(vec![formula(b, [operands[0]], |[x]| function(x))])
}

fn compare_integers(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let is_named = |predicate: &&IntegerPredicate| node.text("pred").ends_with(&format!(" {}>", predicate.keyword()));
    let numbered = &IntegerPredicate::ALL[node.int("predicate") as usize];
    let (predicate, reading) = IntegerPredicate::ALL.iter().find(is_named).unwrap_or(numbered).meaning();
    Ok(vec![compute(b, Function::Compare(predicate), operands, reading, Element::I1)])
}

fn select(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    ensure!(!node.ty().is_memref(), "it cannot choose between buffers");
    let condition = spread_like(b, operands[0], operands[1]);
    Ok(vec![apply(b, Function::Select, &[condition, operands[1], operands[2]])])
}

/// Frontends cast between signless and unsigned integers with this. The caller gives the result its type.
fn change_signedness(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let signless =
        |ty: terrace_core::Type| ty.try_element().filter(|it| !it.is_float()).map(|it| ty.with_element(it.to_signed()));
    let is_such = operands.len() == 1 && node.results.len() == 1 && signless(node.ty()).is_some();
    ensure!(is_such && signless(node.ty()) == signless(b.ty(operands[0])), "it can only change signedness");
    Ok(operands.to_vec())
}

/// A quotient that is rounded up or down.
pub(super) fn divide(b: &mut Builder, operands: &[Value], reading: Reading, rounds_up: bool) -> Value {
    let read = [operands[0], operands[1]].map(|operand| read_as(b, operand, reading, Function::Div));
    let rounded = formula(b, read, |[x, y]| {
        let truncated = x / y;
        let is_inexact = (x % y).ne(0);
        if rounds_up {
            truncated + (is_inexact & x.lt(0).eq(y.lt(0))).convert(x.element())
        } else {
            truncated - (is_inexact & x.lt(0).ne(y.lt(0))).convert(x.element())
        }
    });
    write_as(b, rounded, b.ty(operands[0]).element())
}

fn ignoring_nan(b: &mut Builder, function: Function, x: Value, y: Value) -> Value {
    formula(b, [x, y], |[x, y]| x.unless(x.nan(), y).apply(function, &[y.unless(y.nan(), x)]))
}

fn add_with_carry(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let sum = compute(b, Function::Add, operands, Reading::Signless, node.ty().element());
    let carry = compute(b, Function::Compare(Predicate::Lt), &[sum, operands[0]], Reading::Unsigned, Element::I1);
    Ok(vec![sum, carry])
}

/// The low and the high half of a product.
fn multiply_fully(b: &mut Builder, operands: &[Value], reading: Reading) -> Result<Vec<Value>> {
    ensure!(b.ty(operands[0]).element().bits() > 1, "it is not supported on i1");
    let factors = [operands[0], operands[1]].map(|operand| read_as(b, operand, reading, Function::Mul));
    Ok(formulas(b, factors, |[x, y]| vec![x * y, high_half(x, y)]))
}

/// It is made in `f64`, where an exponent of 32 bits stays odd or even.
fn integer_power(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let exponent = read_as(b, operands[1], Reading::Signed, Function::Convert);
    let wide = [operands[0], exponent].map(|operand| graph::convert(b, operand, Element::F64));
    let power = apply(b, Function::Pow, &wide);
    Ok(vec![graph::convert(b, power, node.ty().element())])
}

fn trailing_zeros(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let x = read_as(b, operands[0], Reading::Signless, Function::Popcount);
    let mut zeros = formula(b, [x], |[x]| (x - 1) & !x);
    if node.ty().element() != Element::I1 {
        zeros = apply(b, Function::Popcount, &[zeros]);
    }
    Ok(vec![write_as(b, zeros, node.ty().element())])
}

fn elementary(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let function = node.name.strip_prefix("math.").and_then(Elementary::from_name);
    Ok(Vec::from_iter(function.map(|function| function.build(b, operands[0]))))
}

fn is_normal(x: Term) -> Term {
    let least = match x.element() {
        Element::F16 => 0.5_f64.powi(14),
        Element::F64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    };
    x.abs().ge(least) & x.finite()
}
