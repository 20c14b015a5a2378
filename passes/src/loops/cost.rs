//! A rough measure of the work in one step of a scan.

use terrace_core::{Body, Op, Traits};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::scan::Scan;

/// About how many simple instructions a step takes, and at least one. It is unknown if the body holds a loop or a
/// tensor of dynamic size.
pub(super) fn step_cost(body: &Body, scan: Scan) -> Option<i64> {
    let ops = body.nested(scan.op()).into_iter();
    ops.map(|op| cost(body, op)).try_fold(1, |total: i64, cost| Some(total.saturating_add(cost?)))
}

fn cost(body: &Body, op: Op) -> Option<i64> {
    let traits = body.info(op).traits;
    if traits.intersects(Traits::CONSTANT | Traits::TERMINATOR) {
        return Some(0);
    }
    if traits.contains(Traits::REPEATS | Traits::REGION_EFFECTS) {
        return None;
    }
    let reads_a_part = body.is::<graph::Extract>(op) || body.is::<graph::Slice>(op);
    let mut touched = body.results(op).iter().chain(if reads_a_part { &[] } else { body.operands(op) });
    let elements = touched.try_fold(1, |most: i64, &value| Some(most.max(body.ty(value).count()?)))?;
    Some(elements.saturating_mul(graph::function(body, op).map_or(1, Function::cost) as i64))
}
