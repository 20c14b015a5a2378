//! Adds a tensor that is padded with zeros only where it is not padding.
//!
//! The gradient of `x[i]` is such a sum. It then costs one element, in place, rather than all of `x` twice over.
//!
//! ```text
//! %p = graph.pad %y with %zero low [3] high [36]         %old = graph.slice %x[3] sizes [1]
//! %s = graph.add %x, %p                            =>    %s = graph.update %x[3] with %old + %y
//! ```
//!
//! Adding +0 turns -0 into +0, so the other term must be known to hold no -0. A sum that a loop starts at +0 holds none.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Builder, Result, Value};
use terrace_dialects::graph::{self, Add, Function, Pad, Slice, Update};
use terrace_dialects::scan::{self, Channel};
use terrace_dialects::{index, shape};

use crate::cleanup::is_never_negative_zero;
use crate::support::pad_strides;
use crate::{Options, Pass};

pub(crate) static ADD_INTO_WINDOWS: Pass =
    Pass::on_functions("add-into-windows", "Adds what is padded with zeros only where it is not padding", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    if body.find::<Pad>().is_empty() {
        return Ok(());
    }
    let channels = body.walk().into_iter().filter_map(|op| scan::channels(body, op)).flatten();
    let mut totals: FxHashSet<Value> = channels.filter_map(|channel| running_total(body, &channel)).collect();
    for add in body.find::<Add>() {
        let (terms, mut sum) = ([add.lhs(body), add.rhs(body)], add.result(body));
        let ignores = |whole: Value, pad: Pad| {
            body.splat_value(pad.fill(body)).is_some_and(|fill| {
                Function::Add.identity(fill.element()) == Some(fill)
                    || fill.bits() == 0 && (totals.contains(&whole) || is_never_negative_zero(body, whole))
            })
        };
        let split = |whole: Value, padded: Value| {
            let pad =
                body.producer::<Pad>(padded).filter(|&pad| body.uses(padded).len() == 1 && ignores(whole, pad))?;
            let (all, part) = (body.ty(whole).count()?, body.ty(pad.input(body)).count()?);
            (body.ty(padded).is_static() && (1..=all / 2).contains(&part)).then_some((whole, pad))
        };
        if let Some((whole, pad)) = split(terms[0], terms[1]).or_else(|| split(terms[1], terms[0])) {
            sum = add_into_window(&mut Builder::before(body, add), whole, pad);
            body.replace_uses(add.result(body), sum);
            body.erase(add);
            body.erase(pad);
        }
        // A sum is -0 only if both terms are.
        if terms.iter().any(|term| totals.contains(term)) {
            totals.insert(sum);
        }
    }
    Ok(())
}

/// The body's argument for a state that starts without -0, and that each step only adds to.
fn running_total(body: &Body, channel: &Channel) -> Option<Value> {
    let total = *channel.arguments.last().filter(|&&total| body.ty(total).is_tensor())?;
    is_never_negative_zero(body, channel.initial?).then_some(())?;
    let (mut pending, mut seen) = (channel.yielded.clone(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value == total {
            return Some(total);
        }
        let add = body.producer::<Add>(value).filter(|_| seen.insert(value));
        pending.extend(add.into_iter().flat_map(|add| [add.lhs(body), add.rhs(body)]));
    }
    None
}

fn add_into_window(b: &mut Builder, whole: Value, pad: Pad) -> Value {
    let (term, offsets) = (pad.input(b), index::constants(&pad.low(b)));
    let (sizes, strides) = (shape::sizes(b, term), pad_strides(b, pad));
    let old = Slice::build(b, whole, &offsets, &sizes, strides.clone(), false);
    let new = graph::apply(b, Function::Add, &[old, term]);
    Update::build(b, whole, new, &offsets, strides, false)
}
