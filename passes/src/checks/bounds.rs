//! Makes the buffer ops that a program arrives with safe, so that it cannot touch memory that is not its own.
//!
//! Accesses and views get assertions, new buffers are zeroed, a copy that may overlap goes through a temporary,
//! arguments and results get private copies where needed, and a `scan.parallel` runs in order, since its steps might
//! race. What cannot be made safe is refused. The buffer ops that later passes make are correct by construction.
//!
//! ```text
//!                                               scan.assert %i_is_from_0_to_7, "index out of range"
//! %x = buffer.load %a[%i] : memref<8xf32>  =>   %x = buffer.load %a[%i] : memref<8xf32>
//! ```

use terrace_core::{Body, Builder, Op, OpType, Result, Scalar, Traits, Value};
use terrace_dialects::buffer::{
    Alloc, Apply, Arena, Constant, Contract, Copy, Dim, Flatten, GetGlobal, Load, Output, Reshape, Routine, Store,
    Subview, View, duplicate,
};
use terrace_dialects::func::{Call, Return};
use terrace_dialects::host::Probe;
use terrace_dialects::scan::{For, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, kernel, shape};

use super::checker::SHAPES_DIFFER;
use super::{Checker, ownership};
use crate::cleanup::effects::root;
use crate::support::Access;
use crate::{Options, Pass};

pub(crate) static INSERT_BOUNDS_CHECKS: Pass =
    Pass::on_functions("insert-bounds-checks", "Makes the buffer ops that a program arrives with safe", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let ops = body.walk();
    let is_for_gpu = |&op: &Op| body.info(op).dialect() == "kernel" || kernel::is_on_device(body, op);
    if let Some(op) = ops.iter().copied().find(is_for_gpu).or(kernel::threads(body).map(|_| body.root())) {
        return Err(body.error(op, "kernels and device memory cannot be checked, so only the compiler may make them"));
    }
    if let Some(&op) = ops.iter().find(|&&op| body.is::<Routine>(op) || body.is::<Probe>(op)) {
        return Err(body.error(op, only_for_the_compiler(body, op)));
    }
    if !ops.iter().any(|&op| concerns_memory(body, op)) {
        return Ok(());
    }
    for &op in &ops {
        refuse_unsafe(body, op)?;
        if let Some(parallel) = body.cast::<Parallel>(op) {
            let bounds = [0.into(), parallel.count(body).swap_remove(0)];
            body.mutate(op, For::state(&[], &bounds, 1, parallel.region(body)));
        }
    }
    ownership::enforce(body, &ops)?;
    Checker::run(body, &ops, check)?;
    for op in ops {
        if let Some(alloc) = body.cast::<Alloc>(op) {
            zero(body, alloc);
        } else if let Some(copy) = body.cast::<Copy>(op).filter(|&copy| may_overlap(body, copy)) {
            let source = copy.source(body);
            let temporary = duplicate(&mut Builder::before(body, op), source);
            body.set_operand(op, 0, temporary);
        }
    }
    Ok(())
}

fn buffers(body: &Body, op: Op) -> impl Iterator<Item = Value> {
    body.operands(op).iter().chain(body.results(op)).copied().filter(|&value| body.ty(value).is_memref())
}

fn concerns_memory(body: &Body, op: Op) -> bool {
    buffers(body, op).next().is_some() || body.is::<Parallel>(op) || body.is::<Nest>(op)
}

fn refuse_unsafe(body: &Body, op: Op) -> Result<()> {
    let unchecked =
        [Flatten::info(), Arena::info(), View::info(), Output::info(), Contract::info(), Apply::info(), Nest::info()];
    let message = if unchecked.contains(&body.info(op)) {
        only_for_the_compiler(body, op)
    } else if body.is::<Call>(op) && concerns_memory(body, op) {
        "a call that passes buffers cannot be checked unless it is inlined".to_owned()
    } else if body.is::<Return>(op) && buffers(body, op).any(|result| !body.ty(result).is_contiguous()) {
        "a function cannot return a strided buffer".to_owned()
    } else if concerns_memory(body, op) && !is_understood(body, op) {
        format!("`{}` uses buffers in a way that cannot be checked", body.name(op))
    } else {
        return refuse_strided_arguments(body, op);
    };
    Err(body.error(op, message))
}

fn only_for_the_compiler(body: &Body, op: Op) -> String {
    format!("`{}` cannot be checked, so only the compiler may make it", body.name(op))
}

fn is_understood(body: &Body, op: Op) -> bool {
    let storage = [Alloc::info(), Constant::info(), GetGlobal::info()];
    let uses = [Load::info(), Store::info(), Copy::info(), Subview::info(), Reshape::info(), Dim::info()];
    let is_traced = |&value: &Value| !body.ty(value).is_memref() || ownership::sources(body, value).is_some();
    let mut defined = body.blocks(op).iter().flat_map(|&block| body.arguments(block)).chain(body.results(op));
    storage.contains(&body.info(op))
        || uses.contains(&body.info(op))
        || body.has(op, Traits::TERMINATOR)
        || (body.has(op, Traits::REGION_EFFECTS) && defined.all(is_traced))
}

fn refuse_strided_arguments(body: &Body, op: Op) -> Result<()> {
    match buffers(body, op).find(|&buffer| body.is_argument(buffer) && !body.ty(buffer).is_contiguous()) {
        Some(strided) => Err(body.error(op, format!("an argument must be contiguous, unlike {}", body.ty(strided)))),
        None => Ok(()),
    }
}

fn check(checker: &mut Checker, op: Op) -> Result<()> {
    let body = checker.body();
    if let Some(access) = Access::of(body, op) {
        check_access(checker, access)
    } else if let Some(subview) = body.cast::<Subview>(op) {
        let (offsets, counts, strides) = (subview.offsets(body), subview.sizes(body), subview.strides(body));
        let sizes = checker.sizes(subview.source(body));
        (0..sizes.len()).try_for_each(|d| checker.require_window(&offsets[d], &counts[d], strides[d], &sizes[d]))
    } else if let Some(reshape) = body.cast::<Reshape>(op) {
        checker.require_same_count(reshape.source(body), reshape.result(body))
    } else if let Some(copy) = body.cast::<Copy>(op) {
        let [source, target] = [copy.source(body), copy.target(body)].map(|buffer| checker.sizes(buffer));
        checker.require_equal(&source, &target, SHAPES_DIFFER)
    } else if let Some(alloc) = body.cast::<Alloc>(op) {
        checker.require_valid_shape(alloc.result(body))
    } else {
        Ok(())
    }
}

/// Checks the first lane of a load or store, and then the last.
fn check_access(checker: &mut Checker, mut access: Access) -> Result<()> {
    let lanes = checker.body().ty(access.value(checker.body())).count().filter(|&lanes| lanes > 1);
    checker.require_inside(access.buffer, &access.index)?;
    let Some((last, lanes)) = access.index.last_mut().zip(lanes) else { return Ok(()) };
    *last = last.clone() + (lanes - 1);
    checker.require_inside(access.buffer, &access.index)
}

/// Fills a new buffer, which could otherwise show what an earlier call left in its memory.
fn zero(body: &mut Body, alloc: Alloc) {
    let (buffer, b) = (alloc.result(body), &mut Builder::after(body, alloc));
    let sizes = shape::sizes(b, buffer);
    let count = index::product(b, &sizes);
    let row = if sizes.len() == 1 { buffer } else { Reshape::build(b, buffer, std::slice::from_ref(&count)) };
    let zero = b.constant(Scalar::int(b.ty(buffer).element(), 0));
    For::with(b, [0.into(), count], 1, &[], |b, position, _| {
        Store::build(b, zero, row, &[position.into()]);
        Vec::new()
    });
}

fn may_overlap(body: &Body, copy: Copy) -> bool {
    let [source, target] = [copy.source(body), copy.target(body)].map(|view| root(body, view));
    let global = |root: Value| body.producer::<GetGlobal>(root).map(|get| get.global(body));
    let is_unknown = |root: Value| ownership::sources(body, root).is_some();
    source == target
        || is_unknown(source)
        || is_unknown(target)
        || global(source).is_some_and(|name| Some(name) == global(target))
}
