//! The rules for where values enter and leave a function, which they do as pairs.

use terrace_core::op::AttributeValue;
use terrace_core::{Attribute, Body, Builder, Context, Dictionary, Op, OpType, Result, Traits, Type, Value, ensure};
use terrace_dialects::buffer::{Global, ReadGlobal, WriteGlobal};
use terrace_dialects::build::{at, make};
use terrace_dialects::effect::{self, AllGather, AllReduce, Print, Receive, Reduction};
use terrace_dialects::func::{self, Func};
use terrace_dialects::pairs::{self, COMPLEX, pair_type};
use terrace_dialects::scan::{For, Yield};
use terrace_dialects::{autodiff, graph, host, shape};

use super::{Splitter, Splitting, check_type};

pub(super) fn register(context: &mut Context) {
    for info in [
        func::Call::info(),
        func::Return::info(),
        autodiff::Forward::info(),
        autodiff::Reverse::info(),
        autodiff::Custom::info(),
        ReadGlobal::info(),
        WriteGlobal::info(),
        effect::Send::info(),
        effect::Broadcast::info(),
        AllGather::info(),
        AllReduce::info(),
    ] {
        context.attach(info, Splitting(on_pairs));
    }
    for info in [host::Call::info(), host::Apply::info(), Print::info()] {
        context.attach(info, Splitting(for_the_host));
    }
    context.attach(Receive::info(), Splitting(receive));
}

/// Whether a global, or a function without a body, has complex numbers in its type.
pub(super) fn declares_complex(body: &Body) -> bool {
    if let Some(global) = body.cast::<Global>(body.root()) {
        return global.initial(body).element().is_complex();
    }
    let ty = Func::of(body).map(|function| function.function_type(body));
    ty.is_some_and(|ty| ty.inputs().iter().chain(ty.results()).any(|ty| ty.is_complex()))
}

/// Makes a global hold pairs, or a function take and give them.
pub(super) fn open(body: &mut Body, splitter: &mut Splitter) -> Result<()> {
    let root = body.root();
    if let Some(global) = body.cast::<Global>(root) {
        let initial = pairs::to_pairs(global.initial(body))?;
        body.set_attribute(root, "initial", initial.into());
        return Ok(());
    }
    let Some(function) = Func::of(body) else {
        ensure!(!super::holds_complex(body), "cannot compile `{}` on complex numbers", body.name(root));
        return Ok(());
    };
    if !declares_complex(body) {
        return Ok(());
    }
    let ty = function.function_type(body);
    ty.inputs().iter().chain(ty.results()).copied().filter(|ty| ty.is_complex()).try_for_each(check_type)?;
    let mark = |ty: Type, attributes: &mut Dictionary| {
        if ty.is_complex() {
            attributes.insert(COMPLEX, Attribute::Unit);
        }
    };
    function.edit_argument_attributes(body, |position, attributes| mark(ty.inputs()[position], attributes));
    function.edit_result_attributes(body, |position, attributes| mark(ty.results()[position], attributes));
    let [inputs, results] =
        [ty.inputs(), ty.results()].map(|types| Vec::from_iter(types.iter().copied().map(pair_type)));
    body.set_attribute(root, "function_type", Attribute::Type(Type::function(inputs, results)));

    let Some(entry) = body.entry() else { return Ok(()) };
    let arguments = body.arguments(entry).to_vec();
    let first = body.ops(entry).find(|&op| !body.has(op, Traits::CONSTANT)).expect("it has a terminator");
    let push = |body: &mut Body, argument| {
        let pairs = body.push_argument(entry, pair_type(body.ty(argument)));
        body.set_argument_location(pairs, body.value_location(argument));
        pairs
    };
    let arguments = take_pairs(&mut Builder::before(body, first), splitter, &arguments, push)?;
    body.set_arguments(entry, &arguments);
    Ok(())
}

/// Has `push` define the pairs for each complex one of some values, and unpacks those. Returns the new list.
fn take_pairs(
    b: &mut Builder,
    splitter: &mut Splitter,
    values: &[Value],
    push: impl Fn(&mut Body, Value) -> Value,
) -> Result<Vec<Value>> {
    let mut taken = values.to_vec();
    for value in &mut taken {
        let ty = b.ty(*value);
        if ty.is_complex() {
            let pairs = push(b, *value);
            let parts = pairs::unpack(b, pairs, ty)?;
            splitter.define(b, *value, parts);
            splitter.pairs.insert(*value, pairs);
            *value = pairs;
        }
    }
    Ok(taken)
}

/// Gives an op pairs for its complex operands and results.
fn on_pairs(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    for (position, operand) in b.operands(op).to_vec().into_iter().enumerate() {
        if b.ty(operand).is_complex() {
            let known = splitter.pairs.get(&operand).copied();
            let pairs = known.map_or_else(|| pairs::pack(b, splitter.parts(operand)), Ok)?;
            b.set_operand(op, position, pairs);
        }
    }
    let results = b.results(op).to_vec();
    if results.iter().any(|&result| b.ty(result).is_complex()) {
        let push = |body: &mut Body, result| body.push_result(op, pair_type(body.ty(result)));
        let results = take_pairs(&mut Builder::after(b, op), splitter, &results, push)?;
        b.set_results(op, &results);
    }
    Ok(())
}

/// The op tells the host which of its values are complex.
fn for_the_host(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let types = b.types(&[b.operands(op), b.results(op)].concat());
    let positions = Vec::from_iter((0..types.len()).filter(|&position| types[position].is_complex()));
    b.set_attribute(op, COMPLEX, positions.into_attribute().expect("positions are an attribute"));
    on_pairs(op, b, splitter)
}

fn receive(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let ty = pair_type(Receive::wrap(op).value_type(b));
    b.set_attribute(op, "value_type", Attribute::Type(ty));
    on_pairs(op, b, splitter)
}

/// Only a sum of all ranks works on pairs. For the others each rank gathers all the tensors, and combines them itself.
pub(super) fn expand_all_reduce(body: &mut Body, reduce: AllReduce) -> Result<()> {
    let (value, reduction, token) = (reduce.value(body), reduce.reduction(body), reduce.token(body));
    let ty = body.ty(value);
    if !ty.is_complex() || reduction == Reduction::Sum {
        return Ok(());
    }
    let b = &mut Builder::before(body, reduce);
    let mut results = AllGather::build(b, value, token).results(b);
    let rows = results[0];
    let (first, ranks) = (at(b, rows, 0, 0)?, shape::size(b, rows, 0));
    let step = b.try_region(&[Type::index(), ty], |b, arguments| {
        let next = at(b, rows, 0, arguments[0])?;
        let total = graph::apply(b, reduction.function(ty.element()), &[arguments[1], next]);
        Yield::build(b, &[total]);
        Ok(())
    })?;
    results[0] = make(b, For::state(&[first], &[1.into(), ranks], 1, step))?;
    b.replace(reduce, results);
    Ok(())
}
