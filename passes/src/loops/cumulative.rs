//! Turns a windowed reduction that is a running total into a running sum or a scan, which take linear time instead of
//! quadratic.
//!
//! ```text
//! %p = graph.pad %x with %low low [999]                 scan.scan %t to 1000 sequence(%row = %x)
//! graph.reduce_window %p from %low window [1000]   =>       state(%total = %lows) trace(...) {
//!     combine graph.max                                   %next = graph.max %total, %row ... }
//! ```
//!
//! This is how StableHLO spells `cumsum` and its kin. It is legal when combining the initial value with itself changes
//! nothing. A total that runs from the last element combines its terms in another order, so its combiner must be one
//! function that is exact or may be regrouped.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Element, Result, Scalar, Value};
use terrace_dialects::graph::{self, Broadcast, Function, Pad, Predicate, ReduceWindow, RunningSum, Transpose};
use terrace_dialects::shape;

use super::Editor;
use crate::support::{lift_combiner, repeated_like};
use crate::{Options, Pass, PassOption};

/// A shorter window is cheap as it is. An estimate: its quadratic work in vectors is about that of a scalar loop.
const MIN_LENGTH: i64 = 16;

pub(crate) static RAISE_RUNNING_TOTALS: Pass =
    Pass::on_functions("raise-running-totals", "Turns cumulative windowed reductions into running sums and scans", run)
        .with_options(&[PassOption::flag("reassociate", false, "Whether a total of floats may be taken from its end")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    raise_running_totals(body, options.flag("reassociate"), |_| true);
    Ok(())
}

/// Does the work of the pass on the totals of some element types.
pub(crate) fn raise_running_totals(body: &mut Body, reassociate: bool, is_wanted: fn(Element) -> bool) {
    for reduce in body.find::<ReduceWindow>() {
        if is_wanted(body.ty(body.result(reduce)).element())
            && let Some(total) = RunningTotal::of(body, reduce, reassociate)
        {
            let b = &mut Builder::before(body, reduce);
            let totals = total.build(b);
            b.replace(reduce, totals);
        }
    }
}

struct RunningTotal {
    inputs: Vec<Value>,
    inits: Vec<Value>,
    combiner: Block,
    dimension: usize,
    backward: bool,
}

impl RunningTotal {
    fn of(body: &Body, reduce: ReduceWindow, reassociate: bool) -> Option<Self> {
        let (window, inits, combiner) = (reduce.window(body), reduce.inits(body), reduce.combiner(body));
        let pads: Vec<Pad> = reduce.inputs(body).into_iter().map(|it| body.producer(it)).collect::<Option<_>>()?;
        let starts: Vec<Scalar> = inits.iter().map(|&init| body.splat_value(init)).collect::<Option<_>>()?;
        let dimension = window.iter().position(|&size| size >= MIN_LENGTH)?;

        let margins: Vec<_> = window.iter().map(|size| size - 1).collect();
        let none = vec![0; window.len()];
        let backward = pads[0].low(body) == none;
        let (low, high) = if backward { (&none, &margins) } else { (&margins, &none) };
        let is_padded_for_totals = |(pad, &start): (&Pad, &Scalar)| {
            let has_margins = pad.low(body) == *low && pad.high(body) == *high && pad.interior(body) == none;
            let spans_dimension = body.ty(pad.input(body)).shape()[dimension] == window[dimension];
            has_margins && spans_dimension && body.splat_value(pad.fill(body)) == Some(start)
        };
        let is_dense = [reduce.strides(body), reduce.dilations(body)].concat().iter().all(|&step| step == 1);
        let is_along_one = window.iter().filter(|&&size| size > 1).count() == 1;
        if !is_dense || !is_along_one || !pads.iter().zip(&starts).all(is_padded_for_totals) {
            return None;
        }

        let may_turn = |functions: Vec<Function>| {
            functions.into_iter().zip(&starts).all(|(function, &start)| {
                let is_exact = start.element().is_integer() || matches!(function, Function::Min | Function::Max);
                let equals_start =
                    |number| Function::Compare(Predicate::Eq).evaluate(&[number, start], Element::I1).is_true();
                function.identity(start.element()).is_some_and(equals_start) && (is_exact || reassociate)
            })
        };
        let keeps_order = !backward || graph::combining_functions(body, combiner).is_some_and(may_turn);
        let inputs = pads.iter().map(|pad| pad.input(body)).collect();
        let keeps_value = keeps_order && combine(body, combiner, &starts.repeat(2))? == starts;
        keeps_value.then_some(Self { inputs, inits, combiner, dimension, backward })
    }

    fn build(&self, b: &mut Builder) -> Vec<Value> {
        let Self { ref inputs, ref inits, combiner, dimension, backward } = *self;
        let Some(functions) = graph::combining_functions(b, combiner) else {
            return accumulate_together(b, inputs, dimension, backward, inits, |b, totals, rows| {
                let next = lift_combiner(b, combiner, &[totals, rows].concat(), |b, it| repeated_like(b, it, rows[0]));
                totals.copy_from_slice(&next);
                next
            });
        };
        let total = |(function, (&input, &init)): (Function, (&Value, &Value))| match function {
            Function::Add => RunningSum::build(b, input, init, dimension, backward),
            _ => accumulate(b, Accumulation { input, dimension, backward }, &[init], |b, total, row| {
                total[0] = graph::apply(b, function, &[total[0], row]);
                total[0]
            }),
        };
        functions.into_iter().zip(inputs.iter().zip(inits)).map(total).collect()
    }
}

/// What a combiner gives for some numbers, if it holds only elementwise functions of those and of constants.
fn combine(body: &Body, combiner: Block, numbers: &[Scalar]) -> Option<Vec<Scalar>> {
    let mut known: FxHashMap<Value, Scalar> =
        body.arguments(combiner).iter().copied().zip(numbers.iter().copied()).collect();
    let look_up = |known: &FxHashMap<Value, Scalar>, values: &[Value]| -> Option<Vec<Scalar>> {
        values.iter().map(|&value| known.get(&value).copied().or_else(|| body.splat_value(value))).collect()
    };
    for op in body.ops(combiner).filter(|&op| op != body.terminator(combiner)) {
        let (function, operands) = (graph::function(body, op)?, look_up(&known, body.operands(op))?);
        known.insert(body.result(op), function.evaluate(&operands, body.ty(body.result(op)).element()));
    }
    look_up(&known, body.yielded(combiner))
}

/// The way that a running total takes through a tensor.
#[derive(Clone, Copy)]
pub(crate) struct Accumulation {
    pub(crate) input: Value,
    pub(crate) dimension: usize,
    pub(crate) backward: bool,
}

/// Scans the rows of a tensor along a dimension, with a state that starts as rows of some scalars. `step` takes a row,
/// updates the state, and returns the row of the result.
pub(crate) fn accumulate(
    b: &mut Builder,
    Accumulation { input, dimension, backward }: Accumulation,
    inits: &[Value],
    step: impl FnOnce(&mut Builder, &mut [Value], Value) -> Value,
) -> Value {
    accumulate_together(b, &[input], dimension, backward, inits, |b, state, rows| vec![step(b, state, rows[0])])[0]
}

/// As [`accumulate`], for several tensors of one shape and several results.
fn accumulate_together(
    b: &mut Builder,
    inputs: &[Value],
    dimension: usize,
    backward: bool,
    inits: &[Value],
    step: impl FnOnce(&mut Builder, &mut [Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let order = [vec![dimension], shape::other_dimensions(&[dimension], b.ty(inputs[0]).rank())].concat();
    let sequences = Vec::from_iter(inputs.iter().map(|&input| Transpose::build(b, input, order.clone())));
    let mut row_shape = shape::sizes(b, sequences[0]);
    let steps = row_shape.remove(0);
    let starts = Vec::from_iter(inits.iter().map(|&init| Broadcast::fill(b, init, &row_shape)));

    let mut scan = Editor::create(b, steps);
    let rows = Vec::from_iter(sequences.into_iter().map(|sequence| scan.add_sequence(b, sequence, backward)));
    let mut state = scan.add_states(b, &starts);
    let emitted = step(&mut scan.inside(b), &mut state, &rows);
    scan.parts.states.iter_mut().zip(state).for_each(|(state, next)| state.next = next);
    let traces = Vec::from_iter(emitted.into_iter().map(|row| scan.add_trace(b, row, row_shape.clone(), backward)));
    scan.finish(b);
    traces.into_iter().map(|totals| Transpose::build(b, totals, shape::inverse(&order))).collect()
}
