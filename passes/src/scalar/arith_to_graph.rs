//! Turns `arith` and `math` ops into `graph` ops, so that the passes that follow see one arithmetic.
//!
//! It is always legal: a `graph` op only defines more cases. Scalar and vector constants stay as they are.
//!
//! ```text
//! %q = arith.divui %x, %y : i32    =>    %a = graph.bitcast %x : i32 to ui32
//!                                        %b = graph.bitcast %y : i32 to ui32
//!                                        %c = graph.div %a, %b : ui32
//!                                        %q = graph.bitcast %c : ui32 to i32
//! ```

use smallvec::SmallVec;
use terrace_core::{Body, Builder, Element, Op, Result, Value};
use terrace_dialects::arith::{self, Meaning, Reading};
use terrace_dialects::build::formula::{Term, expand};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::vector;

use crate::support::repeated_like;
use crate::{Options, Pass};

pub(crate) static CONVERT_ARITH_TO_GRAPH: Pass =
    Pass::on_functions("convert-arith-to-graph", "Turns arith and math ops into graph ops", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    convert_arith_to_graph(body);
    Ok(())
}

pub(crate) fn convert_arith_to_graph(body: &mut Body) {
    for op in body.walk() {
        if let Some(meaning) = body.interface::<Meaning>(op) {
            convert(body, op, meaning.function, meaning.operands, meaning.result);
        } else if let Some(comparison) = body.cast::<arith::CmpI>(op) {
            let (predicate, reading) = comparison.predicate(body).meaning();
            convert(body, op, Function::Compare(predicate), reading, Reading::Bits);
        } else if let Some(comparison) = body.cast::<arith::CmpF>(op) {
            let table = comparison.predicate(body).truth_table();
            expand(body, op, |operands| compare_floats(table, operands[0], operands[1]));
        } else if let Some(select) = body.cast::<arith::Select>(op) {
            let condition = condition_per_element(&mut Builder::before(body, op), select);
            body.mutate(op, graph::Select::state(condition, select.on_true(body), select.on_false(body)));
        } else if let Some(constant) = body.cast::<arith::Constant>(op)
            && body.ty(body.result(op)).is_tensor()
        {
            body.mutate(op, graph::Constant::state(constant.value(body)));
        }
    }
}

/// Turns an op into a function of its operands, with casts to and from the types that it reads them as.
fn convert(body: &mut Body, op: Op, function: Function, operand_reading: Reading, result_reading: Reading) {
    let b = &mut Builder::before(body, op);
    let mut operands: SmallVec<[Value; 3]> = b.operands(op).into();
    for operand in &mut operands {
        *operand = graph::bitcast(b, *operand, operand_reading.of(b.ty(*operand).element()));
    }
    let ty = b.ty(b.result(op));
    let read_as = ty.with_element(result_reading.of(ty.element()));
    let mut state = function.state(&operands);
    if read_as != ty {
        let unsigned = b.create(state.with_results([read_as]));
        state = Function::Bitcast.state(&[b.result(unsigned)]);
    }
    b.mutate(op, state);
}

/// The comparison that holds as the table says when `x` is less, equal, greater, and unordered.
fn compare_floats<'a>(table: [bool; 4], x: Term<'a>, y: Term<'a>) -> Term<'a> {
    match table {
        [true, false, true, true] => x.ne(y),
        [.., true] => !compare_floats(table.map(|holds| !holds), x, y),
        [false, false, false, false] => x.lt(x),
        [true, false, false, false] => x.lt(y),
        [true, true, false, false] => x.le(y),
        [false, true, false, false] => x.eq(y),
        [false, true, true, false] => x.ge(y),
        [false, false, true, false] => x.gt(y),
        [true, false, true, false] => x.lt(y) | x.gt(y),
        [true, true, true, false] => x.lt(y) | x.ge(y),
    }
}

/// A select's condition, in the shape of its result.
fn condition_per_element(b: &mut Builder, select: arith::Select) -> Value {
    let (condition, choice) = (select.condition(b), select.on_true(b));
    let ty = b.ty(choice).with_element(Element::I1);
    if b.ty(condition) == ty {
        condition
    } else if ty.is_vector() {
        vector::Broadcast::build(b, condition, ty)
    } else {
        repeated_like(b, condition, choice)
    }
}
