//! A call that fails leaves the globals as they were.
//!
//! Most programs write their globals after their last check, and need nothing. A global that may be written earlier is
//! copied before each call, and put back if the call fails.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Module, Op};
use terrace_dialects::buffer::{Alloc, GetGlobal, Output, Resize};
use terrace_dialects::host::Invoke;
use terrace_dialects::kernel::{LaunchFunc, Mirror, Upload};
use terrace_dialects::scan::Assert;

use super::writes::{aliases, writes};
use crate::{Frame, Place};

/// The names of the globals that a function may write before it fails.
pub(super) fn at_risk(module: &Module, body: &Body, entry: Block, frame: &Frame) -> FxHashSet<Arc<str>> {
    let globals = body.find::<GetGlobal>();
    if globals.is_empty() {
        return FxHashSet::default();
    }
    // The ops of one loop or branch share a time, since they may run in any order.
    let mut times = FxHashMap::default();
    for (time, op) in body.ops(entry).enumerate() {
        times.extend(body.nested(op).into_iter().chain([op]).map(|op| (op, time)));
    }
    // The caller finds memory for a private result when the code has ended.
    let may_fail_afterwards = frame.results.iter().any(|port| port.place == Place::Private);
    let last_failure = times.iter().filter(|&(&op, _)| may_fail(module, body, op)).map(|(_, &time)| time).max();
    let precedes_failure = |op: Op| may_fail_afterwards || Some(times[&op]) <= last_failure;

    let is_at_risk = |global: &GetGlobal| {
        aliases(body, &[global.result(body)]).into_iter().any(|alias| {
            let writes_on_device = |op: Op| body.is::<LaunchFunc>(op) || body.is::<Upload>(op);
            body.users(alias).any(|op| (writes(body, op, alias) || writes_on_device(op)) && precedes_failure(op))
        })
    };
    globals.into_iter().filter(is_at_risk).map(|global| Arc::from(&*global.global(body))).collect()
}

fn may_fail(module: &Module, body: &Body, op: Op) -> bool {
    if let Some(launch) = body.cast::<LaunchFunc>(op) {
        return module.lookup(&launch.kernel(body)).is_none_or(|kernel| !kernel.find::<Assert>().is_empty());
    }
    if body.is::<Output>(op) {
        return !body.ty(body.result(op)).is_static();
    }
    let allocates = body.is::<Alloc>(op) || body.is::<Resize>(op) || body.is::<Mirror>(op);
    allocates || body.is::<Assert>(op) || body.is::<Invoke>(op)
}
