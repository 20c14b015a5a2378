//! Spares a loop of the host a wait at each step, if one of its kernels holds an assertion.
//!
//! No kernel may run after a failed assertion, since it might follow an index that is out of range. So the host waits for
//! the assertion before the next launch, unless that kernel is *guarded* and looks for a failure itself. Looking costs a
//! kernel a load before it can start, which is less than a wait but adds up. So only the kernels of such loops do.
//!
//! ```text
//! scan.for ... {
//!   kernel.launch_func @checks[1](...)     =>    func.func private @checks(...) attributes {kernel.guarded}
//!   kernel.launch_func @reads[64](...)           func.func private @reads(...) attributes {kernel.guarded}
//! ```

use rustc_hash::FxHashSet;
use terrace_core::{Attribute, Body, Module, Result, Traits};
use terrace_dialects::kernel::{self, LaunchFunc};
use terrace_dialects::scan::Assert;

use crate::{Options, Pass};

pub(crate) static GUARD_KERNELS: Pass =
    Pass::on_module("guard-kernels", "Lets a loop launch its kernels without waiting for their assertions", run);

fn run(module: &mut Module, _: &Options) -> Result<()> {
    let asserting = module.bodies().iter().filter(|body| !body.find::<Assert>().is_empty());
    let asserting: FxHashSet<&str> = asserting.filter_map(Body::symbol).collect();
    let mut guarded = FxHashSet::default();
    for body in module.bodies().iter().filter(|body| kernel::threads(body).is_none()) {
        for repeated in body.walk().into_iter().filter(|&op| body.has(op, Traits::REPEATS)) {
            let launches = body.nested(repeated).into_iter().filter_map(|op| body.cast::<LaunchFunc>(op));
            let kernels = Vec::from_iter(launches.map(|launch| launch.kernel(body).to_string()));
            if kernels.iter().any(|name| asserting.contains(name.as_str())) {
                guarded.extend(kernels);
            }
        }
    }
    for body in module.bodies_mut().iter_mut().filter(|body| body.symbol().is_some_and(|name| guarded.contains(name))) {
        body.set_attribute(body.root(), kernel::GUARDED, Attribute::Unit);
    }
    Ok(())
}
