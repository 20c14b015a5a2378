//! Hands large sums of products to the runtime's kernels, which use the host's widest vectors.
//!
//! ```text
//! structured.nest (%i < m, %j < n, reduce %k < d)        buffer.contract [m, n, d]
//!     from(%zero) into(%c) {                         =>    %a by [d, 0, 1], %b by [0, 1, n]
//!   yield %a[%i, %k] * %b[%k, %j] } combine graph.add      into %c by [n, 1, 0]
//! ```
//!
//! It goes by the shape of the nest, so it finds matrix products, matrix-vector products and convolutions alike, with
//! any transposes, slices and broadcasts that were fused into them. The kernels regroup the terms and fuse multiplies
//! with adds, so it is not legal under strict floating point.

use terrace_core::{Affine, Body, Builder, Element, Result, Value};
use terrace_dialects::buffer::{Contract, Flatten};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::structured::{Nest, Space};

use super::nest::{self, Access};
use crate::memory::address;
use crate::{Options, Pass, PassOption, stages};

pub(crate) static SELECT_KERNELS: Pass =
    Pass::on_functions("select-kernels", "Calls the runtime's kernels for large sums of products", run)
        .takes(&stages::BUFFERS)
        .with_options(&[PassOption::int(
            "min-work",
            MIN_WORK,
            0..=i64::MAX,
            "The fewest products in one matrix that are worth a call",
        )]);

const MIN_WORK: i64 = 1024;
/// The fewest channels of a depthwise convolution, and the fewest pixels, that fill the kernel's vectors and tiles.
const MIN_DEPTHWISE: i64 = 16;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for nest in body.find::<Nest>() {
        let space = nest.space(body);
        if let Some(operands) = sum_of_products(body, nest, &space)
            && pays(body, &space, &operands, options.int("min-work"))
        {
            call_kernel(&mut Builder::before(body, nest), nest, &space, &operands);
        }
    }
    Ok(())
}

/// If a nest will become a kernel: for each dimension that is not reduced, whether each factor moves along it.
pub(super) fn factors_along(body: &Body, nest: Nest) -> Option<Vec<[bool; 2]>> {
    let space = nest.space(body);
    let operands = sum_of_products(body, nest, &space).filter(|operands| pays(body, &space, operands, MIN_WORK))?;
    let along = |d: usize| [0, 1].map(|factor| operands[factor].moves_with(body.arguments(space.region)[d]));
    Some(space.kept().into_iter().map(along).collect())
}

/// The two factors and the output, if the nest is nothing but a sum of products from zero.
fn sum_of_products(body: &Body, nest: Nest, space: &Space) -> Option<[Access; 3]> {
    let ([init], [term]) = (&space.inits[..], body.yielded(space.region)) else { return None };
    let start = body.splat_value(*init).filter(|start| matches!(start.element(), Element::F32 | Element::F64))?;
    let operands: [Access; 3] = nest::accesses(body, nest).try_into().ok()?;
    let (Function::Mul, factors) = graph::application(body, *term)? else { return None };
    let is_factor = |access: &Access| !access.writes && factors.contains(&body.result(access.op));
    let is_affine = |access: &Access| {
        let mut values = access.index.iter().flat_map(|i| i.terms()).map(|term| term.0);
        values.all(|value| body.definer(value).is_none() || !body.is_defined_in(value, nest.op()))
    };
    let is_sum = start.bits() == 0 && nest::regroupable(body, space, true)? == [Function::Add];
    let is_plain = operands[..2].iter().all(|access| is_factor(access) && is_affine(access));
    (is_sum && is_plain && space.sizes.len() <= Contract::MAX_AXES).then_some(operands)
}

/// Whether the kernels beat a vector loop: each matrix is large, and a factor is used more than once.
fn pays(body: &Body, space: &Space, [lhs, rhs, _]: &[Access; 3], min_work: i64) -> bool {
    let indices = body.arguments(space.region);
    let is_batch = |d: &usize| lhs.moves_with(indices[*d]) && rhs.moves_with(indices[*d]);
    let kept: Vec<_> = space.kept().into_iter().filter(|&d| space.sizes[d] != 1).collect();
    let size = |d: &usize| space.sizes[*d].as_constant().unwrap_or(min_work.max(MIN_DEPTHWISE));
    let unbatched = || kept.iter().filter(|d| !is_batch(d));
    let reuse = unbatched().map(size).fold(1, i64::saturating_mul);
    let work = space.reduced.iter().map(size).fold(reuse, i64::saturating_mul);
    // Where the innermost dimension of the result is a batch, vectors go across it, which a loop does as well as the
    // kernels. The exception is a depthwise convolution, where one factor is the same for all of many pixels.
    let is_depthwise = |channels: &usize| {
        let is_innermost =
            |factor: &Access| factor.index.last().is_some_and(|i| i.coefficient(indices[*channels]) == 1);
        let is_shared = |factor: &Access| unbatched().all(|&d| !factor.moves_with(indices[d]));
        is_innermost(lhs)
            && is_innermost(rhs)
            && (is_shared(lhs) || is_shared(rhs))
            && size(channels).min(reuse) >= MIN_DEPTHWISE
    };
    let is_large = |last: &usize| match is_batch(last) {
        true => is_depthwise(last) && work.saturating_mul(size(last)) >= min_work,
        false => work >= min_work,
    };
    kept.last().is_some_and(is_large) && space.reduced.iter().any(|&d| space.sizes[d] != 1)
}

fn call_kernel(b: &mut Builder, nest: Nest, space: &Space, operands: &[Access; 3]) {
    let indices = b.arguments(space.region).to_vec();
    let [(lhs, lhs_strides), (rhs, rhs_strides), (output, output_strides)] = operands.each_ref().map(|access| {
        // The address where one index is 1, or none is, and the others are 0.
        let mut address_at = |one: Option<Value>| {
            let fix = |value: Value| {
                if indices.contains(&value) { i64::from(one == Some(value)).into() } else { value.into() }
            };
            address(b, access.buffer, &access.index.iter().map(|i| i.substitute(fix)).collect::<Vec<_>>())
        };
        let (root, origin) = address_at(None);
        let strides: Vec<Affine> = indices.iter().map(|&i| address_at(Some(i)).1 - &origin).collect();
        (Flatten::build(b, root, &[origin]), strides)
    });
    Contract::build(b, lhs, rhs, output, &space.sizes, &lhs_strides, &rhs_strides, &output_strides);
    b.erase(nest);
}
