//! Turns a windowed reduction that is a running total into a scan, which takes linear time instead of quadratic.
//!
//! ```text
//! %p = graph.pad %x with %zero low [999]                scan.scan %t to 1000 sequence(%row = %x)
//! graph.reduce_window %p from %zero window [1000]  =>       state(%total = %zeros) trace(...) {
//!     combine graph.add                                   %next = graph.add %total, %row ... }
//! ```
//!
//! This is how StableHLO spells `cumsum` and its kin. It is legal when combining the initial value with itself changes
//! nothing. A total that runs from the last element combines its terms in another order, so its function must be exact.

use terrace_core::{Body, Builder, Result, Value};
use terrace_dialects::graph::{self, Broadcast, Function, Pad, ReduceWindow, Transpose};
use terrace_dialects::scan::Access;
use terrace_dialects::shape;

use super::Editor;
use crate::{Options, Pass};

/// A shorter window is cheap as it is.
const MIN_LENGTH: i64 = 16;

pub(super) static RAISE_RUNNING_TOTALS: Pass =
    Pass::on_functions("raise-running-totals", "Turns cumulative windowed reductions into scans", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for reduce in body.find::<ReduceWindow>() {
        if let Some(total) = RunningTotal::of(body, reduce) {
            let b = &mut Builder::before(body, reduce);
            let totals = total.build(b);
            b.replace(reduce, [totals]);
        }
    }
    Ok(())
}

struct RunningTotal {
    input: Value,
    init: Value,
    function: Function,
    dimension: usize,
    backward: bool,
}

impl RunningTotal {
    fn of(body: &Body, reduce: ReduceWindow) -> Option<Self> {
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
        let is_exact = function.identity(element) == Some(start)
            && (!element.is_float() || matches!(function, Function::Min | Function::Max));
        let keeps_value =
            (backward && is_exact) || (is_forward && function.evaluate(&[start, start], element) == start);
        (spans_one_dimension && is_dense && keeps_value).then_some(Self {
            input,
            init: *init,
            function,
            dimension,
            backward,
        })
    }

    fn build(&self, b: &mut Builder) -> Value {
        let order =
            [vec![self.dimension], shape::other_dimensions(&[self.dimension], b.ty(self.input).rank())].concat();
        let rows = Transpose::build(b, self.input, order.clone());
        let mut row_shape = shape::sizes(b, rows);
        let steps = row_shape.remove(0);
        let start = Broadcast::fill(b, self.init, &row_shape);

        let mut scan = Editor::create(b, steps);
        let (row, total) =
            (scan.add_sequence(b, rows, self.backward), scan.add_state(b, start, Access::default()).previous[0]);
        let next = graph::apply(&mut scan.inside(b), self.function, &[total, row]);
        scan.parts.states[0].next = next;
        let totals = scan.add_trace(b, next, row_shape, self.backward);
        scan.finish(b);
        Transpose::build(b, totals, shape::inverse(&order))
    }
}
