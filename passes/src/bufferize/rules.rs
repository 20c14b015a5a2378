//! How each op without control flow is bufferized.

use terrace_core::{Attribute, Builder, Context, Element, Op, OpType, Result, Traits, Value};
use terrace_dialects::buffer::{self, Alloc, Load, ReadGlobal, Store, Subview, WriteGlobal, duplicate};
use terrace_dialects::graph::{self, Extract, FromElements, Insert, Reshape, Scatter, Slice, Sort, Update};
use terrace_dialects::structured::{Empty, Generate, Resize};
use terrace_dialects::{arith, host, index, shape};

use super::driver::{Bufferize, Bufferizer, alloc_like};
use crate::fusion::indices;
use crate::support::{equal_sizes, own_point, replace_by_index};

pub(super) fn register(context: &mut Context) {
    for info in [graph::Constant::info(), graph::OpaqueConstant::info(), arith::Constant::info()] {
        context.attach(info, Bufferize(constant));
    }
    context.attach(Generate::info(), Bufferize(generate));
    context.attach(graph::Dim::info(), Bufferize(dim));
    context.attach(Extract::info(), Bufferize(extract));
    context.attach(Sort::info(), Bufferize(sort));
    context.attach(Scatter::info(), Bufferize(scatter));
    /// Attaches rules that give a buffer for each result of their op.
    macro_rules! attach {
    ($($op:ty => $rule:ident,)*) => {$(
        context.attach(<$op>::info(), Bufferize(|op, b, bufferizer| {
            let buffers = $rule(<$op>::wrap(op), b, bufferizer);
            bufferizer.replace(b, op, &buffers);
            Ok(())
        }));
    )*};
}
    attach! {
        ReadGlobal => read_global, WriteGlobal => write_global, Empty => empty, Resize => resize,
        FromElements => from_elements, Slice => slice, Reshape => reshape, Insert => insert, Update => update,
        buffer::Routine => routine, host::Invoke => invoke,
    }
}

fn constant(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    if let (Some(Attribute::Dense(value)), true) = (b.attribute(op, "value").cloned(), b.ty(b.result(op)).is_tensor()) {
        let buffer = buffer::Constant::build(b, value);
        bufferizer.replace(b, op, &[buffer]);
    }
    Ok(())
}

/// It copies, which `elide-copies` undoes where no assignment intervenes.
fn read_global(op: ReadGlobal, b: &mut Builder, bufferizer: &mut Bufferizer) -> Vec<Value> {
    let storage = bufferizer.global(b, &op.global(b), b.ty(b.result(op)));
    vec![duplicate(b, storage)]
}

fn write_global(op: WriteGlobal, b: &mut Builder, bufferizer: &mut Bufferizer) -> Vec<Value> {
    let storage = bufferizer.global(b, &op.global(b), b.ty(op.value(b)));
    buffer::Copy::build(b, op.value(b), storage);
    Vec::new()
}

fn empty(op: Empty, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    vec![Alloc::of(b, &op.sizes(b), b.ty(b.result(op)).element())]
}

fn resize(op: Resize, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    // A view that is passed on whole would have to lie at a fixed place.
    let is_view = b.definer(op.input(b)).is_some_and(|definer| b.has(definer, Traits::VIEW));
    let source = if is_view { duplicate(b, op.input(b)) } else { op.input(b) };
    vec![buffer::Resize::build(b, source, op.rows(b))]
}

fn from_elements(op: FromElements, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    let ty = b.ty(b.result(op));
    let buffer = Alloc::of(b, &index::constants(&ty.static_shape().unwrap_or_default()), ty.element());
    for (element, index) in op.elements(b).into_iter().zip(indices(ty)) {
        Store::build(b, element, buffer, &index);
    }
    vec![buffer]
}

fn generate(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let space = Generate::wrap(op).space(b);
    b.blocks(op).to_vec().into_iter().try_for_each(|block| bufferizer.block(b, block))?;
    let (kept, reductions) = (shape::pick(&space.sizes, &space.kept()), space.inits.len());
    let types = b.types(b.results(op)).into_iter().enumerate();
    let buffers: Vec<_> =
        types.map(|(i, ty)| Alloc::of(b, if i < reductions { &kept } else { &space.sizes }, ty.element())).collect();

    let (terminator, yielded) = (b.terminator(space.region), b.yielded(space.region).to_vec());
    let point = own_point(b.arguments(space.region), &space.sizes);
    for (&element, &buffer) in yielded.iter().zip(&buffers).skip(reductions) {
        Store::build(&mut b.moved_before(terminator), element, buffer, &point);
    }
    b.set_operands(terminator, 0, &yielded[..reductions]);
    b.take_blocks(op);
    b.create(space.nest(&buffers[..reductions]));
    bufferizer.replace(b, op, &buffers);
    Ok(())
}

fn sort(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let sort = Sort::wrap(op);
    let (inputs, comparator) = (sort.inputs(b), sort.comparator(b));
    bufferizer.block(b, comparator)?;
    let outputs: Vec<_> = inputs.iter().map(|&input| alloc_like(b, input)).collect();
    b.take_blocks(op);
    buffer::Sort::build(b, &inputs, &outputs, sort.dimension(b), comparator);
    bufferizer.replace(b, op, &outputs);
    Ok(())
}

fn scatter(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let scatter = Scatter::wrap(op);
    let combiner = scatter.combiner(b);
    let targets: Vec<_> = scatter.targets(b).into_iter().map(|target| bufferizer.writable(b, op, target)).collect();
    bufferizer.block(b, combiner)?;
    b.take_blocks(op);
    buffer::Scatter::build(b, &targets, &scatter.indices(b), &scatter.updates(b), scatter.axes(b), combiner);
    bufferizer.replace(b, op, &targets);
    Ok(())
}

fn dim(op: Op, b: &mut Builder, _: &mut Bufferizer) -> Result<()> {
    let size = shape::size(b, b.operands(op)[0], graph::Dim::wrap(op).dimension(b));
    replace_by_index(b, op, &size);
    Ok(())
}

fn extract(op: Op, b: &mut Builder, _: &mut Bufferizer) -> Result<()> {
    let load = Load::state(Extract::wrap(op).input(b), &Extract::wrap(op).index(b));
    b.mutate(op, load);
    Ok(())
}

fn slice(op: Slice, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    vec![Subview::build(b, op.input(b), &op.offsets(b), &op.sizes(b), op.strides(b))]
}

fn reshape(op: Reshape, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    // A reshape that leads back to a buffer's own shape gives that buffer, which a loop or branch then recognizes.
    let mut earlier = Some(op.input(b));
    while let Some(buffer) = earlier {
        if b.ty(buffer).shape() == b.ty(b.result(op)).shape() {
            let sizes = shape::sizes(b, buffer);
            if equal_sizes(b, &sizes, &op.sizes(b)) {
                return vec![buffer];
            }
        }
        earlier = b.producer::<buffer::Reshape>(buffer).map(|view| view.source(b));
    }
    let can_view = buffer::Reshape::is_possible(b.ty(op.input(b)), b.ty(b.result(op)).shape());
    let source = if can_view { op.input(b) } else { duplicate(b, op.input(b)) };
    vec![buffer::Reshape::build(b, source, &op.sizes(b))]
}

fn insert(op: Insert, b: &mut Builder, bufferizer: &mut Bufferizer) -> Vec<Value> {
    let target = bufferizer.writable(b, op.op(), op.target(b));
    Store::build(b, op.element(b), target, &op.index(b));
    vec![target]
}

fn update(op: Update, b: &mut Builder, bufferizer: &mut Bufferizer) -> Vec<Value> {
    let target = bufferizer.writable(b, op.op(), op.target(b));
    let sizes = shape::sizes(b, op.window(b));
    let view = Subview::build(b, target, &op.offsets(b), &sizes, op.strides(b));
    buffer::Copy::build(b, op.window(b), view);
    vec![target]
}

fn contiguous(b: &mut Builder, buffers: Vec<Value>) -> Vec<Value> {
    buffers.into_iter().map(|buffer| if b.ty(buffer).is_contiguous() { buffer } else { duplicate(b, buffer) }).collect()
}

fn routine(op: buffer::Routine, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    let inputs = contiguous(b, op.inputs(b));
    let elements = b.types(b.results(op.op())).into_iter().map(|ty| ty.element());
    let shapes = op.result_sizes(b).into_iter().zip(elements).chain([(op.scratch_bytes(b), Element::I8)]);
    let outputs: Vec<_> = shapes.map(|(sizes, element)| Alloc::of(b, &sizes, element)).collect();
    buffer::Call::build(b, &inputs, &outputs, &op.parameters(b), op.routine(b), op.meaning(b));
    outputs
}

fn invoke(op: host::Invoke, b: &mut Builder, _: &mut Bufferizer) -> Vec<Value> {
    let types: Vec<_> = op.results(b).into_iter().map(|result| b.ty(result).to_memref()).collect();
    let arguments = contiguous(b, op.arguments(b));
    host::Invoke::build(b, &arguments, op.callee(b), &types).results(b)
}
