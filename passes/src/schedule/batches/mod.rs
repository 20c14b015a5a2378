//! Loops over a batch of independent instances, such as `vmap` makes of an ODE solver, a sampler or a rollout.
//!
//! `mark-batched-loops` finds the loops in which each instance stops by itself, while that still shows on tensors.
//! `transpose-batches` puts neighbouring instances side by side in memory, so that they go across the lanes of a vector.
//! `split-batches` then runs each group of instances through all its steps at once.

mod mark;
mod split;
mod transpose;

pub(crate) use mark::{MARK_BATCHED_LOOPS, is_vote_of_instances};
pub(crate) use split::SPLIT_BATCHES;
use terrace_core::{Affine, Body, Builder, Value};
use terrace_dialects::buffer::{Alloc, Load, Store};
use terrace_dialects::shape;
use terrace_dialects::structured::Nest;
pub(crate) use transpose::TRANSPOSE_BATCHES;

use super::nest;

/// The attribute of a `scan.while` that goes on while any instance does, and whose steps leave the others as they are.
const INSTANCES_STOP_ALONE: &str = "instances_stop_alone";

/// Has a nest write its reductions to new buffers, which further nests copy to its outputs. Those then have only loads and
/// stores, which can be redirected at will.
fn detach_outputs(body: &mut Body, nest: Nest) {
    let outputs = nest.outputs(body);
    let space = nest.space(body);
    let sizes = shape::pick(&space.sizes, &space.kept());
    let b = &mut Builder::before(body, nest);
    let temporaries: Vec<_> = outputs.iter().map(|&output| Alloc::of(b, &sizes, b.ty(output).element())).collect();
    body.set_operands(nest.op(), 1, &temporaries);
    for (temporary, output) in temporaries.into_iter().zip(outputs) {
        copy(&mut Builder::after(body, nest), &sizes, (temporary, &<[Affine]>::to_vec), (output, &<[Affine]>::to_vec));
    }
}

/// A buffer, and its index for each point of a nest.
type Side<'a> = (Value, &'a dyn Fn(&[Affine]) -> Vec<Affine>);

fn copy(b: &mut Builder, sizes: &[Affine], (source, from): Side, (target, to): Side) {
    nest::build(b, sizes, |b, point| {
        let element = Load::element(b, source, &from(point));
        Store::build(b, element, target, &to(point));
    });
}
