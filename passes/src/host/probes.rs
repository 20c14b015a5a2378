//! Tells the profiler when each kernel starts and ends.
//!
//! ```text
//!                                   host.probe 0
//! structured.nest (...) { ... }  =>   structured.nest (...) { ... }
//!                                   host.probe 0 ends
//! ```
//!
//! A kernel is a nest, a parallel loop, a call, a launch or a transfer, or a loop around any ops. Reading the clock takes
//! as long as a few dozen instructions, so what is known to be smaller counts toward the loop around it.

use terrace_core::{Block, Body, Builder, Op, Result, Traits};
use terrace_dialects::buffer::{Call, Contract};
use terrace_dialects::host::{Invoke, Probe};
use terrace_dialects::kernel;
use terrace_dialects::scan::{For, Parallel};
use terrace_dialects::structured::Nest;

use crate::cost;
use crate::{Options, Pass};

/// `insert-probes`, after which a profile numbers the kernels.
pub static INSERT_PROBES: Pass =
    Pass::on_functions("insert-probes", "Tells the profiler when each kernel starts and ends", run);

/// In a loop, a nest or an innermost loop with fewer points has no probes. An estimate: several times what reading the
/// clock takes.
const MIN_POINTS: i64 = 256;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    if let Some(entry) = body.entry().filter(|_| kernel::threads(body).is_none()) {
        visit(body, entry, false, &mut 0);
    }
    Ok(())
}

fn visit(body: &mut Body, block: Block, is_in_loop: bool, count: &mut usize) {
    for op in body.op_list(block) {
        // An unregistered op only may be a loop, and may as well end its block, where no probe can follow it.
        let repeats = body.has(op, Traits::REPEATS) && !body.has(op, Traits::UNREGISTERED);
        let is_call = body.is::<Contract>(op) || body.is::<Call>(op) || body.is::<Invoke>(op);
        let is_device_work = body.info(op).dialect() == "kernel" && !body.is::<kernel::Mirror>(op);
        if is_call || is_device_work || repeats && !(is_in_loop && is_small(body, op)) {
            Probe::build(&mut Builder::before(body, op), *count, false);
            Probe::build(&mut Builder::after(body, op), *count, true);
            *count += 1;
        }
        if !body.is::<Nest>(op) && !body.is::<Parallel>(op) {
            body.blocks(op).to_vec().into_iter().for_each(|region| visit(body, region, is_in_loop || repeats, count));
        }
    }
}

fn is_small(body: &Body, op: Op) -> bool {
    let points = match body.cast::<Nest>(op) {
        Some(nest) => cost::points(&nest.sizes(body)),
        None if body.nested(op).into_iter().any(|nested| body.has(nested, Traits::REPEATS)) => None,
        None => body.cast::<For>(op).and_then(|counted| counted.trip_count(body)),
    };
    points.is_some_and(|points| points < MIN_POINTS)
}
