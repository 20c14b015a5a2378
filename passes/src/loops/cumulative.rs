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
//! nothing. A total that runs from the last element combines its terms in another order, so its function must be exact
//! or may be regrouped.

use terrace_core::{Body, Builder, Element, Result, Value};
use terrace_dialects::graph::{self, Broadcast, Function, Pad, Predicate, ReduceWindow, RunningSum, Transpose};
use terrace_dialects::shape;

use super::Editor;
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
            b.replace(reduce, [totals]);
        }
    }
}

struct RunningTotal {
    along: Accumulation,
    init: Value,
    function: Function,
}

impl RunningTotal {
    fn of(body: &Body, reduce: ReduceWindow, reassociate: bool) -> Option<Self> {
        let ([padded], [init]) = (&reduce.inputs(body)[..], &reduce.inits(body)[..]) else { return None };
        let (pad, window) = (body.producer::<Pad>(*padded)?, reduce.window(body));
        let (input, function) = (pad.input(body), graph::combining_function(body, reduce.combiner(body), 0)?);
        let start = body.splat_value(*init).filter(|&start| body.splat_value(pad.fill(body)) == Some(start))?;
        let dimension = window.iter().position(|&size| size >= MIN_LENGTH)?;

        let margins: Vec<_> = window.iter().map(|size| size - 1).collect();
        let none = vec![0; window.len()];
        let backward = (pad.low(body), pad.high(body)) == (none.clone(), margins.clone());
        let is_forward = (pad.low(body), pad.high(body)) == (margins, none.clone());
        let spans_one_dimension = body.ty(input).shape()[dimension] == window[dimension]
            && window.iter().filter(|&&size| size > 1).count() == 1;
        let is_dense = pad.interior(body) == none
            && [reduce.strides(body), reduce.dilations(body)].concat().iter().all(|&step| step == 1);

        let element = start.element();
        let is_exact = element.is_integer() || matches!(function, Function::Min | Function::Max);
        let equals_start = |number| Function::Compare(Predicate::Eq).evaluate(&[number, start], Element::I1).is_true();
        let is_neutral = function.identity(element).is_some_and(equals_start);
        let may_turn = is_neutral && (is_exact || reassociate);
        let keeps_value =
            function.evaluate(&[start, start], element) == start && (is_forward || (backward && may_turn));
        let along = Accumulation { input, dimension, backward };
        (spans_one_dimension && is_dense && keeps_value).then_some(Self { along, init: *init, function })
    }

    fn build(&self, b: &mut Builder) -> Value {
        let Accumulation { input, dimension, backward } = self.along;
        if self.function == Function::Add {
            return RunningSum::build(b, input, self.init, dimension, backward);
        }
        accumulate(b, self.along, &[self.init], |b, total, row| {
            total[0] = graph::apply(b, self.function, &[total[0], row]);
            total[0]
        })
    }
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
    let order = [vec![dimension], shape::other_dimensions(&[dimension], b.ty(input).rank())].concat();
    let rows = Transpose::build(b, input, order.clone());
    let mut row_shape = shape::sizes(b, rows);
    let steps = row_shape.remove(0);
    let starts = Vec::from_iter(inits.iter().map(|&init| Broadcast::fill(b, init, &row_shape)));

    let mut scan = Editor::create(b, steps);
    let row = scan.add_sequence(b, rows, backward);
    let mut state = scan.add_states(b, &starts);
    let emitted = step(&mut scan.inside(b), &mut state, row);
    scan.parts.states.iter_mut().zip(state).for_each(|(state, next)| state.next = next);
    let totals = scan.add_trace(b, emitted, row_shape, backward);
    scan.finish(b);
    Transpose::build(b, totals, shape::inverse(&order))
}
