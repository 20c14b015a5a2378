//! Checks that host code touches only the host's memory, and hands only the device's to kernels.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Diagnostic, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Call, Contract, GetGlobal, Load, LoadFirst, Output, Resize, Store, StoreFirst};
use terrace_dialects::host::Invoke;
use terrace_dialects::kernel::{self, Download, LaunchFunc, Mirror, Read, Upload};

use super::writes::aliases;

pub(super) fn check(body: &Body, entry: Block) -> Result<()> {
    let ops = body.walk();
    let is_on_device = |op: Op| body.is::<Invoke>(op) || kernel::is_on_device(body, op) && !body.is::<Output>(op);
    let gives_storage = |&op: &Op| !body.has(op, Traits::VIEW) && body.blocks(op).is_empty();
    let (mut on_host, mut on_device) = (body.arguments(entry).to_vec(), Vec::new());
    for op in ops.iter().copied().filter(gives_storage) {
        let buffers = body.results(op).iter().filter(|&&result| body.ty(result).is_memref());
        if is_on_device(op) { &mut on_device } else { &mut on_host }.extend(buffers);
    }
    let (on_host, on_device) = (aliases(body, &on_host), aliases(body, &on_device));

    let mut globals = FxHashMap::default();
    for op in ops {
        for (position, &operand) in body.operands(op).iter().enumerate() {
            let (misplaced, problem) = match needs_device(body, op, position, entry) {
                Some(true) => (&on_host, "needs memory on the device, but may be given the host's"),
                Some(false) => (&on_device, "needs memory on the host, but may be given the device's"),
                None => continue,
            };
            if misplaced.contains(&operand) {
                return Err(misplacement(body, op, operand, problem));
            }
        }
        if let Some(global) = body.cast::<GetGlobal>(op)
            && *globals.entry(global.global(body)).or_insert(is_on_device(op)) != is_on_device(op)
        {
            return Err(body.error(op, "a global cannot lie both on the host and on the device"));
        }
    }
    Ok(())
}

/// Whether the buffer at a position among an op's operands must be on the device, if it matters where it is.
fn needs_device(body: &Body, op: Op, position: usize, entry: Block) -> Option<bool> {
    if body.is::<LaunchFunc>(op) || body.is::<Read>(op) || body.is::<Invoke>(op) {
        Some(true)
    } else if body.is::<Upload>(op) || body.is::<Download>(op) {
        Some(body.is::<Download>(op) == (position == 0))
    } else if body.is::<Mirror>(op) {
        Some(false)
    } else if body.is::<Resize>(op) {
        Some(kernel::is_on_device(body, op))
    } else {
        let accesses = body.is::<Load>(op)
            || body.is::<Store>(op)
            || body.is::<Contract>(op)
            || body.is::<Call>(op)
            || body.is::<LoadFirst>(op)
            || body.is::<StoreFirst>(op);
        (accesses || op == body.terminator(entry)).then_some(false)
    }
}

fn misplacement(body: &Body, op: Op, buffer: Value, problem: &str) -> Diagnostic {
    body.error(op, format!("`{}` {problem}", body.name(op))).with_label(&body.value_location(buffer), "this buffer")
}
