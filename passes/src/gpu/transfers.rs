//! The last step of `place-on-device`: which buffers lie on the device, and how arguments and results get there.

use rustc_hash::FxHashSet;
use terrace_core::{Block, Body, Builder, Op, Traits, Value};
use terrace_dialects::buffer::{self, Dim, Load};
use terrace_dialects::kernel::{Download, Upload};
use terrace_dialects::shape;

use super::place::mark;
use crate::bufferize::alloc_like;

/// Puts on the device every buffer that a kernel may see, with the transfers for arguments and results.
pub(super) fn move_storage(body: &mut Body, entry: Block, kernels: &[Op]) {
    let in_kernel: FxHashSet<Op> = kernels.iter().flat_map(|&kernel| body.nested(kernel)).collect();
    let stays = |body: &Body, user: Op| !in_kernel.contains(&user) && (body.is::<Load>(user) || body.is::<Dim>(user));
    let moves = |body: &Body, buffer: Value| body.users(buffer).any(|user| !stays(body, user));
    for op in body.walk().into_iter().rev().filter(|op| !in_kernel.contains(op)) {
        let &[buffer] = body.results(op) else { continue };
        if !body.ty(buffer).is_memref() || !body.blocks(op).is_empty() {
            continue;
        }
        if body.is_dead(op) {
            body.erase(op);
        } else if let Some(constant) = body.cast::<buffer::Constant>(op) {
            if moves(body, buffer) {
                let value = constant.value(body);
                let copy = buffer::Constant::build(&mut Builder::before(body, op), value);
                mark(body, copy);
                body.replace_uses_if(buffer, copy, |body, user| !stays(body, user));
            }
        } else if !body.has(op, Traits::VIEW) {
            mark(body, buffer);
        }
    }

    let top = shape::first_working_op(body, entry);
    let mut moved = body.arguments(entry).to_vec();
    moved.retain(|&argument| body.ty(argument).is_memref() && moves(body, argument));
    for argument in moved {
        let copy = upload(&mut Builder::before(body, top), argument);
        body.replace_uses_if(argument, copy, |body, user| !stays(body, user) && !body.is::<Upload>(user));
    }
    let terminator = body.terminator(entry);
    for (position, result) in body.yielded(entry).to_vec().into_iter().enumerate() {
        if !body.ty(result).is_memref() {
            continue;
        }
        let b = &mut Builder::before(body, terminator);
        let copy = alloc_like(b, result);
        Download::build(b, result, copy);
        b.set_operand(terminator, position, copy);
    }
}

/// Copies an argument to a new buffer on the device.
pub(super) fn upload(b: &mut Builder, argument: Value) -> Value {
    let copy = alloc_like(b, argument);
    mark(b, copy);
    Upload::build(b, argument, copy);
    copy
}
