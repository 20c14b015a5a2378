//! How each op without control flow is bufferized.

use terrace_core::{Affine, Attribute, Builder, Context, Element, Op, OpType, Result, Traits, Value, for_each_index};
use terrace_dialects::buffer::{self, Alloc, Load, ReadGlobal, Store, Subview, WriteGlobal, duplicate};
use terrace_dialects::graph::{self, Extract, FromElements, Insert, Reshape, Slice, Update};
use terrace_dialects::structured::{Empty, Generate, Resize};
use terrace_dialects::{arith, host, index, shape};

use super::driver::{Bufferize, Bufferizer};

pub(super) fn register(context: &mut Context) {
    for info in [graph::Constant::info(), graph::OpaqueConstant::info(), arith::Constant::info()] {
        context.attach(info, Bufferize(constant));
    }
    context.attach(ReadGlobal::info(), Bufferize(read_global));
    context.attach(WriteGlobal::info(), Bufferize(write_global));
    context.attach(Empty::info(), Bufferize(empty));
    context.attach(Resize::info(), Bufferize(resize));
    context.attach(FromElements::info(), Bufferize(from_elements));
    context.attach(Generate::info(), Bufferize(generate));
    context.attach(graph::Dim::info(), Bufferize(dim));
    context.attach(Extract::info(), Bufferize(extract));
    context.attach(Slice::info(), Bufferize(slice));
    context.attach(Reshape::info(), Bufferize(reshape));
    context.attach(Insert::info(), Bufferize(insert));
    context.attach(Update::info(), Bufferize(update));
    context.attach(buffer::Routine::info(), Bufferize(routine));
    context.attach(host::Invoke::info(), Bufferize(invoke));
}

fn constant(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    if let (Some(Attribute::Dense(value)), true) = (b.attribute(op, "value").cloned(), b.ty(b.result(op)).is_tensor()) {
        let buffer = buffer::Constant::build(b, value);
        bufferizer.replace(b, op, &[buffer]);
    }
    Ok(())
}

/// It copies, which `elide-copies` undoes where no assignment intervenes.
fn read_global(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let storage = bufferizer.global(b, &ReadGlobal::wrap(op).global(b), b.ty(b.result(op)));
    let copy = duplicate(b, storage);
    bufferizer.replace(b, op, &[copy]);
    Ok(())
}

fn write_global(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let value = WriteGlobal::wrap(op).value(b);
    let storage = bufferizer.global(b, &WriteGlobal::wrap(op).global(b), b.ty(value));
    buffer::Copy::build(b, value, storage);
    b.erase(op);
    Ok(())
}

fn empty(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let buffer = Alloc::of(b, &Empty::wrap(op).sizes(b), b.ty(b.result(op)).element());
    bufferizer.replace(b, op, &[buffer]);
    Ok(())
}

fn resize(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let (mut source, rows) = (Resize::wrap(op).input(b), Resize::wrap(op).rows(b));
    // A view that is passed on whole would have to lie at a fixed place.
    if b.definer(source).is_some_and(|definer| b.has(definer, Traits::VIEW)) {
        source = duplicate(b, source);
    }
    let buffer = buffer::Resize::build(b, source, rows);
    bufferizer.replace(b, op, &[buffer]);
    Ok(())
}

fn from_elements(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let ty = b.ty(b.result(op));
    let (shape, mut elements) = (ty.static_shape().unwrap_or_default(), b.operands(op).to_vec().into_iter());
    let buffer = Alloc::of(b, &index::constants(&shape), ty.element());
    for_each_index(&shape, |at| {
        Store::build(b, elements.next().expect("the op was verified"), buffer, &index::constants(at));
        Result::<()>::Ok(())
    })?;
    bufferizer.replace(b, op, &[buffer]);
    Ok(())
}

fn generate(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let space = Generate::wrap(op).space(b);
    b.blocks(op).to_vec().into_iter().try_for_each(|block| bufferizer.block(b, block))?;
    let (kept, reductions) = (shape::pick(&space.sizes, &space.kept()), space.inits.len());
    let types = b.types(b.results(op)).into_iter().enumerate();
    let buffers: Vec<_> =
        types.map(|(i, ty)| Alloc::of(b, if i < reductions { &kept } else { &space.sizes }, ty.element())).collect();

    let (terminator, yielded) = (b.terminator(space.region), b.yielded(space.region).to_vec());
    let point: Vec<Affine> = b
        .arguments(space.region)
        .iter()
        .zip(&space.sizes)
        .map(|(&i, size)| if *size == 1 { 0.into() } else { i.into() })
        .collect();
    for (&element, &buffer) in yielded.iter().zip(&buffers).skip(reductions) {
        Store::build(&mut b.moved_before(terminator), element, buffer, &point);
    }
    b.set_operands(terminator, 0, &yielded[..reductions]);
    b.take_blocks(op);
    b.create(space.nest(&buffers[..reductions]));
    bufferizer.replace(b, op, &buffers);
    Ok(())
}

fn dim(op: Op, b: &mut Builder, _: &mut Bufferizer) -> Result<()> {
    let size = shape::size(b, b.operands(op)[0], graph::Dim::wrap(op).dimension(b));
    let size = index::value(b, &size);
    b.replace(op, [size]);
    Ok(())
}

fn extract(op: Op, b: &mut Builder, _: &mut Bufferizer) -> Result<()> {
    let load = Load::state(Extract::wrap(op).input(b), &Extract::wrap(op).index(b));
    b.mutate(op, load);
    Ok(())
}

fn slice(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let slice = Slice::wrap(op);
    let view = Subview::build(b, slice.input(b), &slice.offsets(b), &slice.sizes(b), slice.strides(b));
    bufferizer.replace(b, op, &[view]);
    Ok(())
}

fn reshape(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let mut source = Reshape::wrap(op).input(b);
    if !buffer::Reshape::is_possible(b.ty(source), b.ty(b.result(op)).shape()) {
        source = duplicate(b, source);
    }
    let view = buffer::Reshape::build(b, source, &Reshape::wrap(op).sizes(b));
    bufferizer.replace(b, op, &[view]);
    Ok(())
}

fn insert(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let insert = Insert::wrap(op);
    let target = bufferizer.writable(b, op, insert.target(b));
    Store::build(b, insert.element(b), target, &insert.index(b));
    bufferizer.replace(b, op, &[target]);
    Ok(())
}

fn update(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let update = Update::wrap(op);
    let (target, sizes) = (bufferizer.writable(b, op, update.target(b)), shape::sizes(b, update.window(b)));
    let view = Subview::build(b, target, &update.offsets(b), &sizes, update.strides(b));
    buffer::Copy::build(b, update.window(b), view);
    bufferizer.replace(b, op, &[target]);
    Ok(())
}

fn contiguous(b: &mut Builder, buffers: Vec<Value>) -> Vec<Value> {
    buffers.into_iter().map(|buffer| if b.ty(buffer).is_contiguous() { buffer } else { duplicate(b, buffer) }).collect()
}

fn routine(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let routine = buffer::Routine::wrap(op);
    let (inputs, types) = (routine.inputs(b), b.types(b.results(op)));
    let inputs = contiguous(b, inputs);
    let shapes = routine.result_sizes(b).into_iter().zip(types.iter().map(|ty| ty.element()));
    let shapes = shapes.chain([(routine.scratch_bytes(b), Element::I8)]);
    let outputs: Vec<_> = shapes.map(|(sizes, element)| Alloc::of(b, &sizes, element)).collect();
    buffer::Call::build(b, &inputs, &outputs, &routine.parameters(b), routine.routine(b), routine.meaning(b));
    bufferizer.replace(b, op, &outputs);
    Ok(())
}

fn invoke(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let (arguments, callee) = (host::Invoke::wrap(op).arguments(b), host::Invoke::wrap(op).callee(b));
    let types: Vec<_> = b.results(op).iter().map(|&result| b.ty(result).to_memref()).collect();
    let arguments = contiguous(b, arguments);
    let results = host::Invoke::build(b, &arguments, callee, &types).results(b);
    bufferizer.replace(b, op, &results);
    Ok(())
}
