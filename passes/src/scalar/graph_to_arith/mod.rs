//! Turns the `graph` ops on scalars and vectors into `arith` and `math` ops that are defined for every operand.
//!
//! Unsigned values become signless, in signatures too, and each op is picked to read them as before. Buffers keep their
//! types. Tensors must be gone: any other `graph` op is an error.
//!
//! ```text
//! %q = graph.div %x, %y : ui32    =>    %by_zero = arith.cmpi eq, %y, %zero : i32
//!                                       %divisor = arith.select %by_zero, %one, %y : i32
//!                                       %quotient = arith.divui %x, %divisor : i32
//!                                       %q = arith.select %by_zero, %all_ones, %quotient : i32
//! ```

mod legalize;

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use terrace_core::{Body, Context, Element, Op, OpInfo, OpState, Result, Value};
use terrace_dialects::arith::{self, FloatPredicate, IntegerPredicate, Meaning};
use terrace_dialects::graph::{self, Function, Predicate};

use super::retype::{constant, is_idle_cast, reinterpret, retype};
use crate::{Options, Pass, stages};

pub(crate) static CONVERT_GRAPH_TO_ARITH: Pass =
    Pass::on_functions("convert-graph-to-arith", "Turns graph ops on scalars and vectors into arith and math ops", run)
        .takes(&stages::SCHEDULED)
        .leaves(&stages::ARITHMETIC);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    Counterparts::legalize(body);

    // Types say which op to pick, so they stay until all are picked.
    let counterparts = Counterparts::new(body.context());
    for op in body.walk() {
        if !body.name(op).starts_with("graph.") || is_idle_cast(body, op, signless) {
            continue;
        }
        let state = counterparts.of(body, op).ok_or_else(|| {
            let error = body.error(op, format!("cannot lower `{}`", body.name(op)));
            error.with_note("only constants and elementwise ops, on scalars and vectors, can become `arith` ops")
        })?;
        body.mutate(op, state);
    }
    retype(body, signless);
    Ok(())
}

fn signless(element: Element) -> Element {
    if element.is_unsigned() { element.to_signed() } else { element }
}

fn is_in_registers(body: &Body, op: Op) -> bool {
    matches!(*body.results(op), [result] if !body.ty(result).is_tensor())
}

/// Finds upstream's op for a `graph` op, by the meanings that upstream's ops declare.
pub struct Counterparts(FxHashMap<Function, Vec<(&'static OpInfo, Meaning)>>);

impl Counterparts {
    /// Those among the ops of a context.
    pub fn new(context: &Context) -> Self {
        let mut by_function: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for info in context.ops() {
            if let Some(meaning) = context.interface::<Meaning>(info) {
                by_function.entry(meaning.function).or_default().push((info, meaning));
            }
        }
        Self(by_function)
    }

    /// Rewrites the `graph` ops on scalars and vectors that upstream lacks, or does not define for every operand.
    pub fn legalize(body: &mut Body) {
        for op in body.walk() {
            if let Some(function) = graph::function(body, op).filter(|_| is_in_registers(body, op)) {
                legalize::legalize(body, op, function);
            }
        }
    }

    /// The counterpart of a constant or a legal elementwise op, on scalars or vectors. It has the same operands, and is
    /// valid once those are signless.
    pub fn of(&self, body: &Body, op: Op) -> Option<OpState> {
        if !is_in_registers(body, op) {
            return None;
        }
        let (operands, to) = (body.operands(op), body.ty(body.result(op)).element());
        if let Some(value) = constant(body, op) {
            return Some(arith::Constant::state(reinterpret(&value, signless(to))));
        }
        let (function, from) = (graph::function(body, op)?, body.ty(operands[0]).element());
        let function = match function {
            Function::Select => return Some(arith::Select::state(operands[0], operands[1], operands[2])),
            Function::Compare(predicate) => return comparison(predicate, from, operands[0], operands[1]),
            Function::Bitcast if !from.is_float() && !to.is_float() => Function::Convert,
            function => function,
        };
        let &(info, _) = self.0.get(&function)?.iter().find(|(_, meaning)| {
            meaning.operands.suits(from) && meaning.result.suits(to) && (meaning.connects)(signless(from), signless(to))
        })?;
        let mut state = OpState::new(info);
        state.set_all_operands(operands).ok()?;
        Some(state)
    }
}

fn comparison(predicate: Predicate, element: Element, lhs: Value, rhs: Value) -> Option<OpState> {
    if element.is_float() {
        let orders = [Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater), None];
        let table = orders.map(|order| predicate.holds(order));
        let &found = FloatPredicate::ALL.iter().find(|candidate| candidate.truth_table() == table)?;
        return Some(arith::CmpF::state(lhs, rhs, found));
    }
    let &found = IntegerPredicate::ALL.iter().find(|candidate| {
        let (meant, reading) = candidate.meaning();
        meant == predicate && reading.suits(element)
    })?;
    Some(arith::CmpI::state(lhs, rhs, found))
}
