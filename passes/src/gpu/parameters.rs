//! Has kernels read the floats among the arguments themselves, where the host would only pass them on.
//!
//! ```text
//! %rate = buffer.load %argument[]                  kernel.upload %argument, %copy
//! %rest = graph.sub %one, %rate              =>    kernel.launch ... {
//! kernel.launch ... { ... %rest ... }                %rate = buffer.load %copy[]; %rest = graph.sub %one, %rate ... }
//! ```
//!
//! An earlier call may have left the argument on the device, and the host would have to wait for it. It expects what
//! `map-to-grid` leaves, in which the host reads only arguments that nothing writes.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Builder, Op, Result, Value};
use terrace_dialects::buffer::Load;
use terrace_dialects::kernel::{Launch, Upload};
use terrace_dialects::shape;

use super::storage::sink;
use super::transfers::upload;
use crate::{Options, Pass, stages};

pub(crate) static READ_IN_KERNELS: Pass =
    Pass::on_functions("read-in-kernels", "Has kernels read the arguments that the host would only pass on", run)
        .takes(&stages::SCHEDULED)
        .before(&stages::PLANNED);

/// The most ops that each thread repeats for one argument. An estimate: less than a stream's own work for its 16 bytes.
const MAX_OPS: usize = 64;
/// The most numbers that are read so. An estimate: each takes registers, as a kernel's parameter does not.
const MAX_LOADS: usize = 24;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    let arguments =
        body.arguments(entry).iter().filter(|&&it| body.ty(it).is_memref() && body.ty(it).element().is_float());
    let moved: Vec<_> = arguments.filter_map(|&argument| Some((argument, passed_on(body, argument)?))).collect();
    let ops: FxHashSet<Op> = moved.iter().flat_map(|(_, ops)| ops).copied().collect();
    if ops.iter().filter(|&&op| body.is::<Load>(op)).count() > MAX_LOADS {
        return Ok(());
    }
    for launch in body.find::<Launch>() {
        sink(body, launch.op(), |_, op| ops.contains(&op));
    }
    for (argument, _) in moved {
        let known = body.users(argument).find_map(|user| body.cast::<Upload>(user)).map(|it| it.target(body));
        let top = shape::first_working_op(body, entry);
        let copy = known.unwrap_or_else(|| upload(&mut Builder::before(body, top), argument));
        body.replace_uses_if(argument, copy, is_in_launch);
    }
    Ok(())
}

fn is_in_launch(body: &Body, op: Op) -> bool {
    body.ancestors(op).skip(1).any(|around| body.is::<Launch>(around))
}

/// The host's loads of an argument and all that it computes from those, if only kernels need any of that.
fn passed_on(body: &Body, argument: Value) -> Option<Vec<Op>> {
    let mut ops: Vec<_> = body.users(argument).filter(|&user| body.is::<Load>(user)).collect();
    let mut done = 0;
    while let Some(&op) = ops.get(done) {
        for user in body.users(body.result(op)).filter(|&user| !is_in_launch(body, user)) {
            let is_arithmetic = body.is_pure(user) && body.blocks(user).is_empty() && body.results(user).len() == 1;
            if !is_arithmetic || !body.ty(body.result(user)).is_scalar() || ops.len() > MAX_OPS {
                return None;
            }
            if !ops.contains(&user) {
                ops.push(user);
            }
        }
        done += 1;
    }
    (!ops.is_empty()).then_some(ops)
}
