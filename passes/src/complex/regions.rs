//! The rules for loops, branches and the ops with combiners, which carry two values for one.

use terrace_core::op::AttributeValue;
use terrace_core::{Body, Builder, Context, Op, OpType, Result, Value};
use terrace_dialects::graph::{self, Reduce, ReduceWindow, Scatter, Sort};
use terrace_dialects::scan::{self, Access, Accesses, For, If, Next, Scan, Switch, While};

use super::rules::each_part;
use super::{Splitter, Splitting, part_type};

pub(super) fn register(context: &mut Context) {
    let terminators = [scan::Yield::info(), Next::info(), graph::Yield::info()];
    for info in [For::info(), While::info(), If::info(), Switch::info(), Sort::info()].into_iter().chain(terminators) {
        context.attach(info, Splitting::PASSES_ON);
    }
    for info in [Reduce::info(), ReduceWindow::info(), Scatter::info()] {
        context.attach(info, Splitting(combination));
    }
    context.attach(Scan::info(), Splitting(recurrence));
}

pub(super) fn pass_on(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    splitter.leaves.pass_on(b, op, &|ty| ty.is_complex().then(|| vec![part_type(ty); 2]));
    Ok(())
}

/// A sum or an overwrite becomes two plain ones, which have the better schedules and derivatives.
fn combination(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let combiner = b.blocks(op)[0];
    let only_adds = b.ops(combiner).all(|inner| b.is::<graph::Add>(inner) || b.is::<graph::Yield>(inner));
    let is_linear = only_adds && b.results(op).len() == 1 && b.captures(op).is_empty();
    if is_linear { each_part(op, b, splitter) } else { pass_on(op, b, splitter) }
}

/// How many values stand for one.
fn width(body: &Body, value: Value) -> usize {
    if body.ty(value).is_complex() { 2 } else { 1 }
}

fn recurrence(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let scan = Scan::wrap(op);
    let (parts, row_sizes) = (scan.parts(b), scan.row_sizes(b));
    let sequences = parts.sequences.iter().map(|sequence| (sequence.source, sequence.access.clone()));
    let states = parts.states.iter().map(|state| (state.initial, state.access.clone()));
    let traces = parts.traces.iter().map(|trace| (trace.row, Access::new(trace.backward, Vec::new())));
    let lists: [(_, Vec<_>); 3] = [
        ("sequence_access", sequences.collect()),
        ("state_access", states.collect()),
        ("trace_access", traces.collect()),
    ];
    for (name, list) in lists {
        let accesses = list.into_iter().flat_map(|(value, access)| std::iter::repeat_n(access, width(b, value)));
        let attribute = Accesses(accesses.collect()).into_attribute().expect("accesses are an attribute");
        b.set_attribute(op, name, attribute);
    }

    let (mut unread, mut all_sizes) = (&row_sizes[..], Vec::new());
    for trace in &parts.traces {
        let own;
        (own, unread) = unread.split_at(b.ty(trace.row).shape().iter().filter(|size| size.is_dynamic()).count());
        all_sizes.extend(own.repeat(width(b, trace.row)));
    }
    b.set_operands(op, 2, &all_sizes);
    pass_on(op, b, splitter)?;

    // All the taps of a real part come before those of its imaginary part.
    let mut arguments = vec![parts.step];
    for taps in parts.sequences.iter().map(|it| &it.rows).chain(parts.states.iter().map(|it| &it.previous)) {
        arguments.extend(taps.iter().map(|&tap| splitter.parts(tap).real));
        arguments.extend(taps.iter().filter_map(|&tap| splitter.parts(tap).imag));
    }
    let block = scan.region(b);
    b.set_arguments(block, &arguments);
    Ok(())
}
