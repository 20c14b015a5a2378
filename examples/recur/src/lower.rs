//! Lowers `recur` to `graph` and `scan`. A history becomes a state with a tap for each step that it reaches back.
//!
//! ```text
//! recur.each (%x = %xs)                            scan.scan %t to %length sequence(%x = %xs)
//!     with (%y = %start : !recur.history<2>)  =>       state(%y2, %y1 = %start taps [-2, -1]) trace(tensor<?xf64>)
//! ```

use terrace::dialects::graph::{Abs, Add, Compare, Exp, Extract, FromElements, Log1p, Max, Neg, Not, Or, Predicate};
use terrace::dialects::scan::{Access, Assert, Editor};
use terrace::dialects::shape;
use terrace::ir::{Body, Builder, Conversion, Result, Rewriter, Rewritten, Scalar, Type, Value};
use terrace::passes::{Options, Pass};

use crate::dialect::{Check, Each, Past, Softplus};

/// Lowers all but `recur.softplus`, which has a derivative of its own.
pub static CONVERT_RECUR_TO_SCAN: Pass =
    Pass::on_functions("convert-recur-to-scan", "Turns recurrences into scans, and histories into tensors", convert);

/// Lowers `recur.softplus`.
pub static EXPAND_SOFTPLUS: Pass =
    Pass::on_functions("expand-softplus", "Writes softplus as `max(x, 0) + log1p(exp(-|x|))`", expand);

fn convert(body: &mut Body, _: &Options) -> Result<()> {
    body.convert_types(Type::representation);
    Conversion::new(|body, op| body.info(op).dialect() == "recur" && !body.is::<Softplus>(op))
        .lower(each)
        .lower(past)
        .lower(check)
        .apply(body)
}

fn expand(body: &mut Body, _: &Options) -> Result<()> {
    Conversion::new(Body::is::<Softplus>).lower(softplus).apply(body)
}

fn each(op: Each, r: &mut Rewriter) -> Result<Rewritten> {
    let (inputs, starts, step) = (op.inputs(r), op.starts(r), op.step(r));
    let length = shape::size(r, inputs[0], 0);
    let mut scan = Editor::create(r, length);
    let mut arguments = Vec::new();
    for input in inputs {
        let row = scan.add_sequence(r, input, false);
        arguments.push(Extract::build(&mut scan.inside(r), row, &[]));
    }
    for start in starts {
        let taps = (-depth(r, start)..0).collect();
        let rows = scan.add_state(r, start, Access::new(false, taps)).previous.clone();
        let b = &mut scan.inside(r);
        let numbers: Vec<_> = rows.into_iter().map(|row| Extract::build(b, row, &[])).collect();
        arguments.push(FromElements::build(b, &numbers, b.ty(start)));
    }

    let b = &mut scan.inside(r);
    let next = b.clone_block(step, &arguments);
    let rows: Vec<_> = next.into_iter().map(|it| FromElements::build(b, &[it], b.ty(it).to_tensor())).collect();
    scan.parts.states.iter_mut().zip(&rows[1..]).for_each(|(state, &row)| state.next = row);
    let series = scan.add_trace(r, rows[0], Vec::new(), false);
    scan.finish(r);
    Ok(r.replace(op, [series]))
}

fn past(op: Past, r: &mut Rewriter) -> Result<Rewritten> {
    let (history, lag) = (op.history(r), op.lag(r));
    let number = Extract::build(r, history, &[(depth(r, history) - lag).into()]);
    Ok(r.replace(op, [number]))
}

fn check(op: Check, r: &mut Rewriter) -> Result<Rewritten> {
    let (number, interval) = (op.number(r), op.interval(r));
    let [below, above] = [(Predicate::Lt, interval.low), (Predicate::Gt, interval.high)].map(|(predicate, bound)| {
        let bound = r.constant(Scalar::from(bound));
        Compare::build(r, number, bound, predicate)
    });
    let outside = Or::build(r, below, above);
    let inside = Not::build(r, outside);
    Assert::build(r, inside, interval.complaint());
    Ok(r.replace(op, []))
}

fn softplus(op: Softplus, r: &mut Rewriter) -> Result<Rewritten> {
    let (x, zero) = (op.number(r), r.constant(Scalar::from(0.0)));
    let ramp = Max::build(r, x, zero);
    let bump = [Abs::build, Neg::build, Exp::build, Log1p::build].iter().fold(x, |value, apply| apply(r, value));
    let sum = Add::build(r, ramp, bump);
    Ok(r.replace(op, [sum]))
}

/// How many values a history has, now that it is a tensor.
fn depth(b: &Builder, history: Value) -> i64 {
    b.ty(history).count().expect("a history has a static shape")
}
