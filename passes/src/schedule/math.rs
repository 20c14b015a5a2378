//! Hands elementary functions of many elements to the runtime's kernels, which use the host's widest vectors.
//!
//! ```text
//! nest (%i < 512) {                     nest (%i < 512) { store %a[%i] - %max, %t[%i] }
//!   %e = graph.exp (%a[%i] - %max)  =>  buffer.apply exp %t[512]
//!   store %e * %scale, %b[%i] }         nest (%i < 512) { store %t[%i] * %scale, %b[%i] }
//! ```
//!
//! The arguments are computed ahead of the rest of the nest, which is legal because no point reads what another writes. A
//! large nest is first cut into [`strips`].

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Body, Builder, Element, Mapping, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Alloc, Apply, Elementary, Load, Store};
use terrace_dialects::structured::Nest;
use terrace_dialects::{graph, index};

use super::linear::{Dimensions, Kernel};
use super::nest;
use super::strips::{self, Strip};
use crate::cost::estimate;
use crate::{Options, Pass, PassOption, stages};

/// Each round computes again the cheap ops that its arguments need, so a long chain of functions stays partly inline. A
/// guard on that repeated work.
const MAX_ROUNDS: usize = 4;

// The default of `min-bytes` is an estimate: two of the runtime's widest vectors repay a call.
pub(crate) static CALL_MATH: Pass =
    Pass::on_functions("call-math", "Calls the runtime's kernels for elementary functions of many elements", run)
        .takes(&stages::BUFFERS)
        .with_options(&[
            PassOption::int("min-bytes", 128, 16..=i64::MAX, "The fewest bytes that are worth a call"),
            PassOption::flag("reassociate", true, "Whether sums of floats may be regrouped"),
        ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let min_bytes = options.int("min-bytes");
    for nest in body.find::<Nest>() {
        if !is_plain(body, nest) || ready(body, nest, &nest.sizes(body), min_bytes).is_empty() {
            continue;
        }
        let Some(strip) = strips::cut(body, nest, options.flag("reassociate"), options.target()) else { continue };
        for _ in 0..MAX_ROUNDS {
            let mut calls = ready(body, strip.nest, &index::constants(&strip.limits), min_bytes);
            calls.sort_by_key(|call| (call.dimensions, call.function as u8, call.element.bits()));
            for alike in calls.chunk_by(|one, other| one.dimensions == other.dimensions) {
                compute_ahead(&mut Builder::before(body, strip.nest), &strip, alike);
            }
        }
    }
    Ok(())
}

/// Whether a nest only loads, computes and stores.
fn is_plain(body: &Body, nest: Nest) -> bool {
    let is_simple = |op: Op| {
        body.blocks(op).is_empty()
            && (!Kernel::is_effect(body, op) || body.is::<Store>(op) || body.has(op, Traits::TERMINATOR))
    };
    nest.sizes(body).len() <= Dimensions::BITS as usize && body.ops(nest.region(body)).all(is_simple)
}

/// An op that is worth a kernel.
struct Call {
    op: Op,
    function: Elementary,
    element: Element,
    /// Those along which its argument changes.
    dimensions: Dimensions,
}

/// The calls whose arguments need no other call, and nothing that the nest may have stored by then.
fn ready(body: &Body, nest: Nest, sizes: &[Affine], min_bytes: i64) -> Vec<Call> {
    let region = nest.region(body);
    let looped = body.arguments(region).iter().enumerate().filter(|&(d, _)| sizes[d] != 1);
    let mut dependences: FxHashMap<Value, Dimensions> = looped.map(|(d, &i)| (i, 1 << d)).collect();
    let (mut calls, mut waiting, mut stored) = (Vec::new(), FxHashSet::default(), Vec::new());
    for op in body.ops(region) {
        let operands = body.operands(op);
        stored.extend(body.cast::<Store>(op).map(|store| store.buffer(body)));
        let dimensions = operands.iter().filter_map(|operand| dependences.get(operand)).fold(0, |all, some| all | some);
        dependences.extend(body.results(op).iter().map(|&result| (result, dimensions)));
        if operands.iter().any(|operand| waiting.contains(operand) || stored.contains(operand)) {
            waiting.extend(body.results(op));
        } else if let Some(applied) = graph::function(body, op)
            && let Some(&function) = Elementary::ALL.iter().find(|function| function.function() == applied)
            && let ty = body.ty(operands[0])
            && ty.is_scalar()
            && !ty.element().is_half()
            && estimate(&along(sizes, dimensions)) >= min_bytes / ty.element().bytes() as i64
        {
            waiting.insert(body.result(op));
            calls.push(Call { op, function, element: ty.element(), dimensions });
        }
    }
    calls
}

/// Some of the sizes, and 1 for the others.
fn along(sizes: &[Affine], dimensions: Dimensions) -> Vec<Affine> {
    sizes.iter().enumerate().map(|(d, size)| if dimensions >> d & 1 == 1 { size.clone() } else { 1.into() }).collect()
}

/// Replaces calls over the same dimensions by loads of what a new nest and the kernels leave. Neighbours that apply one
/// function share a buffer.
fn compute_ahead(b: &mut Builder, strip: &Strip, calls: &[Call]) {
    let (region, dimensions) = (strip.nest.region(b), calls[0].dimensions);
    let (sizes, limits) =
        (along(&strip.nest.sizes(b), dimensions), along(&index::constants(&strip.limits), dimensions));
    let (count, point) = (index::product(b, &sizes), b.arguments(region).to_vec());
    let position = |index: &[Value]| {
        let looped = index.iter().zip(&limits).filter(|(_, limit)| **limit != 1);
        looped.fold(Affine::default(), |position, (&i, limit)| position * limit.constant() + Affine::from(i))
    };

    let (mut kernels, mut places) = (Vec::new(), Vec::new());
    for alike in calls.chunk_by(|one, other| (one.function, one.element) == (other.function, other.element)) {
        let (length, Call { function, element, .. }) = (alike.len() as i64, &alike[0]);
        let buffer = Alloc::of(b, &[(estimate(&limits) * length).into()], *element);
        places.extend((0..length).map(|n| (buffer, count.clone() * n)));
        kernels.push(Apply::state(buffer, &[count.clone() * length], *function));
    }

    let arguments: Vec<_> = calls.iter().map(|call| b.operands(call.op)[0]).collect();
    let needed = slice(b, strip.nest, &arguments);
    nest::build(b, &sizes, |b, index| {
        let (index, mut mapping) = (Vec::from_iter(index.iter().filter_map(Affine::as_value)), Mapping::default());
        mapping.extend(&point, &index);
        needed.iter().for_each(|&op| _ = b.clone_op(op, &mut mapping));
        for (&argument, (buffer, start)) in arguments.iter().zip(&places) {
            Store::build(b, mapping.get(argument), *buffer, &[position(&index) + start]);
        }
    });
    kernels.into_iter().for_each(|kernel| _ = b.create(kernel));

    for (call, (buffer, start)) in calls.iter().zip(&places) {
        let value = Load::element(&mut b.moved_before(call.op), *buffer, &[position(&point) + start]);
        b.replace(call.op, [value]);
    }
    b.erase_dead(&needed);
}

/// The ops of a nest that some values need, in order.
fn slice(body: &Body, nest: Nest, values: &[Value]) -> Vec<Op> {
    let (mut needed, mut ops) = (FxHashSet::from_iter(values.iter().copied()), Vec::new());
    for op in body.op_list(nest.region(body)).into_iter().rev() {
        if body.results(op).iter().any(|result| needed.contains(result)) {
            needed.extend(body.operands(op));
            ops.push(op);
        }
    }
    ops.reverse();
    ops
}
