//! Turns nests into loops over vectors and scalars.
//!
//! ```text
//! structured.nest (%i < 18) {            scan.for %i = 0 to 16 step 4 {
//!   %x = buffer.load %a[%i]                %x = buffer.load %a[%i] as vector<4xf32>
//!   buffer.store %x, %b[%i]          =>    buffer.store %x, %b[%i] }
//! }                                      ... and elements 16 and 17 as scalars
//! ```
//!
//! One dimension goes across the lanes. If it is not reduced, each lane does what one point would, so results keep
//! their bits. If it is, each lane accumulates apart, which is legal only where the terms may be regrouped. A long sum
//! of floats is then also cut into blocks, whose results are added with compensation.
//!
//! `linear` analyses a nest, `strategy` chooses how to loop by the cost model, and `emit` writes the loops.

use terrace_core::{Body, Builder, Result};
use terrace_dialects::structured::Nest;

use super::linear::Kernel;
use super::strategy::{Strategy, cheapest_lanes};
use super::{clamps, emit, nest};
use crate::cost;
use crate::cost::vectors::{Form, Model};
use crate::{Options, Pass, PassOption, stages};

pub(crate) static VECTORIZE: Pass =
    Pass::on_functions("vectorize", "Turns structured ops into loops over vectors and scalars", run)
        .takes(&stages::BUFFERS)
        .leaves(&stages::SCHEDULED)
        .with_options(&[
            PassOption::overriding("width", "vector-bytes"),
            PassOption::flag("reassociate", true, "Whether sums and products of floats may be regrouped"),
        ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    // Inner nests go first, so that an outer one finds only loops in its body.
    for nest in body.find::<Nest>().into_iter().rev() {
        clamps::clamp_before_converting(body, nest);
        let kernel = Kernel::new(body, nest)?.merged(body);
        let model = Model { body, kernel: &kernel, target: options.target() };
        let strategy = Strategy::choose(&model, options.flag("reassociate"));
        if strategy.lanes.is_none() && body.wants_remarks() {
            explain(&model, options.flag("reassociate"));
        }
        emit::loops(&mut Builder::before(body, nest), &kernel, &strategy);
        body.erase(nest);
    }
    Ok(())
}

/// Remarks on a nest that stays scalar, if that is costly.
fn explain(model: &Model, reassociate: bool) {
    let Model { body, kernel, target } = *model;
    let points = cost::estimate(&kernel.space.sizes);
    if target.vector_bytes > 0
        && cost::is_worth_a_remark(body, kernel.nest.op(), points, cost::code_size(body, kernel.nest))
        && let Some(reason) = why_scalar(model, reassociate)
    {
        body.remark(kernel.nest, || format!("this loop is not vectorized: {reason}"));
    }
}

fn why_scalar(model: &Model, reassociate: bool) -> Option<String> {
    let Model { body, kernel, .. } = *model;
    match model.obstacle() {
        // `block-transposes` has vectorized it.
        Some(op) if body.results(op).iter().any(|&result| body.ty(result).is_vector()) => return None,
        Some(op) if op == kernel.nest.op() => return Some("it reduces values of type `index`".into()),
        Some(op) => return Some(format!("it holds `{}`, which cannot work on vectors there", body.name(op))),
        None => {}
    }
    if cheapest_lanes(model, true).is_some() {
        let obstacle = nest::why_ordered(body, &kernel.space, reassociate);
        return Some(obstacle.unwrap_or("a sum of so few terms keeps their order").into());
    }
    let (dimension, lanes) = kernel.looped().filter_map(|d| Some((d, model.lanes(d)?))).last()?;
    let has = |form: Form| model.ops().any(|op| model.form(op, dimension, lanes) == form);
    let is_indirect = kernel.addresses.values().any(|address| kernel.stride(address, dimension).is_none());
    let cause = if is_indirect {
        "the positions of its elements are computed one by one"
    } else if has(Form::Scattered) {
        "its elements are not side by side in memory"
    } else if has(Form::Emulated) {
        "vectors lack instructions for its 64-bit integers"
    } else if has(Form::ByLane) {
        "it computes with indices"
    } else {
        "its rows are short"
    };
    Some(format!("{cause}, so vectors would be slower"))
}
