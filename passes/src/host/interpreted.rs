//! Leaves to the interpreter the ops that no pass can lower, while the code around them is compiled.
//!
//! ```text
//!                                                host.func @host0(%x: tensor<4xf32>) {
//! %y = demo.roll %x along 0 : tensor<4xf32>  =>    %y = demo.roll %x along 0 : tensor<4xf32>
//!                                                  scan.yield %y }
//!                                                %y = host.invoke @host0(%x)
//! ```
//!
//! A reduction or a structured op cannot stop for the host at each point, so it goes there whole with what it holds. The
//! pass runs before `insert-checks`, which then trusts nothing about the dynamic sizes of the results.

use terrace_core::{Block, Body, Module, Op, Result, Traits};
use terrace_dialects::graph::{Decomposition, Fft};
use terrace_dialects::host;

use super::outline::Outliner;
use super::routines::has_routine;
use crate::algorithms::is_unrolled;
use crate::{Options, Pass, PassOption, Target};

pub(crate) static OUTLINE_HOST_OPS: Pass = Pass::on_module(
    "outline-host-ops",
    "Leaves to the interpreter the ops that no pass can lower",
    run,
)
.with_options(&[
    PassOption::flag("routines", true, "Whether `call-routines` follows, for the ops that need it"),
    PassOption::flag("reassociate", true, "Whether a small QR factorization may be unrolled, which rounds otherwise"),
]);

/// The dialects that the pipelines take to machine code.
const COMPILED: &[&str] = &["func", "arith", "math", "vector", "graph", "scan", "structured", "buffer", "kernel"];

fn run(module: &mut Module, options: &Options) -> Result<()> {
    let (calls_routines, reassociates) = (options.flag("routines"), options.flag("reassociate"));
    let leaves = |body: &Body, op| {
        needs_host(body, op) || lacks_routine(body, op, calls_routines.then(|| options.target()), reassociates)
    };
    Outliner::run(module, |outliner, body| {
        let mut ops = Vec::new();
        body.entry().into_iter().for_each(|entry| collect(body, entry, &leaves, &mut ops));
        ops.into_iter().try_for_each(|op| {
            if body.wants_remarks() {
                explain(body, op);
            }
            let outcome = outliner.replace(body, op, |b, outlined| {
                host::Invoke::build(b, &outlined.arguments, &*outlined.function, &outlined.result_types).op()
            });
            outcome.map_err(|error| error.at(body.location(op)))
        })
    })
}

/// The ops of a function, at any depth, that only their own `evaluate` can run. Those of `effect` do not count: the host
/// is where they are meant to run.
pub fn host_ops(body: &Body) -> Vec<Op> {
    body.walk().into_iter().filter(|&op| is_fallback(body, op)).collect()
}

/// Whether only a routine could compute an op, and there is none. `runtime` is the target, if routines are called at all.
pub(crate) fn lacks_routine(body: &Body, op: Op, runtime: Option<&Target>, reassociates: bool) -> bool {
    let is_decomposition = body.interface::<Decomposition>(op).is_some();
    let needs_routine = body.is::<Fft>(op) || (is_decomposition && !(reassociates && is_unrolled(body, op)));
    needs_routine && !runtime.is_some_and(|target| has_routine(body, op, target))
}

fn is_fallback(body: &Body, op: Op) -> bool {
    needs_host(body, op) && body.info(op).dialect() != "effect" && !body.has(op, Traits::TERMINATOR)
}

/// Remarks on an op that leaves the compiled code, unless it is an effect.
fn explain(body: &Body, op: Op) {
    let reason = if body.is::<Fft>(op) {
        "its routine is not for a GPU, strict floating point or a build without `rustfft`".to_owned()
    } else if body.interface::<Decomposition>(op).is_some() {
        "its routine is not for a GPU, strict floating point or a build without `faer`".to_owned()
    } else if !needs_host(body, op) {
        let Some(inner) = body.nested(op).into_iter().find(|&nested| is_fallback(body, nested)) else { return };
        format!("it holds `{}`, which cannot be compiled, so the interpreter runs all of it", body.name(inner))
    } else if !is_fallback(body, op) {
        return;
    } else if body.info(op).dialect() == "host" {
        "it calls a function of the calling program".to_owned()
    } else {
        "no pass can lower it, so the interpreter runs it".to_owned()
    };
    body.remark(op, || format!("`{}` runs on the host: {reason}", body.name(op)));
}

fn needs_host(body: &Body, op: Op) -> bool {
    match body.info(op).dialect() {
        "host" => body.is::<host::Call>(op) || body.is::<host::Apply>(op),
        dialect => !COMPILED.contains(&dialect),
    }
}

fn collect(body: &Body, block: Block, leaves: &impl Fn(&Body, Op) -> bool, found: &mut Vec<Op>) {
    for op in body.ops(block).filter(|&op| body.next(op).is_some()) {
        if body.info(op).dialect() == "scan" {
            body.blocks(op).iter().for_each(|&region| collect(body, region, leaves, found));
        } else if leaves(body, op) || body.nested(op).into_iter().any(|nested| leaves(body, nested)) {
            found.push(op);
        }
    }
}
