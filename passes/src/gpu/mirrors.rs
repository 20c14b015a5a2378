//! Lets kernels work in the caller's own arrays, when those lie on the device.
//!
//! ```text
//! %x = buffer.alloc [64] {device}           %x = kernel.mirror %argument
//! kernel.upload %argument, %x               kernel.upload %argument, %x
//! %y = buffer.alloc [64] {device}           %result = buffer.alloc [64]
//! kernel.launch ... %x ... %y ...     =>    %y = kernel.mirror %result
//! %result = buffer.alloc [64]               kernel.launch ... %x ... %y ...
//! kernel.download %y, %result               kernel.download %y, %result
//! ```
//!
//! The copy of an argument stays a copy if anything may write it. So does a result that a loop or a branch gives.

use terrace_core::{Block, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::host::Invoke;
use terrace_dialects::kernel::{Download, Mirror, Upload};

use super::storage::users;
use crate::cleanup::effects::{has_own_effect, root};
use crate::{Options, Pass, Writes, stages};

pub(crate) static MIRROR_PORTS: Pass =
    Pass::on_functions("mirror-ports", "Lets kernels use arguments and results where they lie on the device", run)
        .takes(&stages::BUFFERS)
        .before(&stages::PLANNED);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    for op in body.op_list(entry) {
        if let Some(download) = body.cast::<Download>(op) {
            mirror_result(body, entry, download);
        }
    }
    for op in body.op_list(entry) {
        if let Some(upload) = body.cast::<Upload>(op) {
            mirror_argument(body, upload);
        }
    }
    Ok(())
}

fn mirror_result(body: &mut Body, entry: Block, download: Download) {
    let (Some(alloc), result) = (body.producer::<Alloc>(download.source(body)), download.target(body)) else { return };
    let Some(late) = body.producer::<Alloc>(result) else { return };
    let terminator = body.terminator(entry);
    let is_only_returned = body.users(result).all(|user| user == download.op() || user == terminator);
    let is_final = body.following(download.op()).all(|op| body.is::<Download>(op) || !may_have_effect(body, op));
    if !(is_only_returned && is_final) {
        return;
    }
    let b = &mut Builder::before(body, alloc);
    let early = Alloc::of(b, &alloc.sizes(b), b.ty(result).element());
    b.replace_uses(result, early);
    b.erase(late);
    replace_by_mirror(body, alloc, early);
}

fn may_have_effect(body: &Body, op: Op) -> bool {
    body.with_nested(op).any(|op| has_own_effect(body, op))
}

fn mirror_argument(body: &mut Body, upload: Upload) {
    let (argument, copy) = (upload.source(body), upload.target(body));
    let Some(alloc) = body.producer::<Alloc>(copy).filter(|_| body.is_argument(argument)) else { return };
    if users(body, copy).into_iter().all(|user| user == upload.op() || only_reads(body, user, copy)) {
        replace_by_mirror(body, alloc, argument);
    }
}

/// Whether a user of a buffer, or of a view of it, neither writes it nor hands it on.
fn only_reads(body: &Body, user: Op, buffer: Value) -> bool {
    if let Some(targets) = Writes::of(body, user) {
        return targets.iter().all(|&target| root(body, target) != buffer);
    }
    let hands_on = body.has(user, Traits::TERMINATOR) || !body.blocks(user).is_empty();
    body.is::<Download>(user) || body.is::<Invoke>(user) || !(hands_on || has_own_effect(body, user))
}

fn replace_by_mirror(body: &mut Body, alloc: Alloc, on_host: Value) {
    let mirror = Mirror::build(&mut Builder::before(body, alloc), on_host);
    body.replace_uses(alloc.result(body), mirror);
    body.erase(alloc);
}
