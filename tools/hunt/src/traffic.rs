//! Counts the bytes that a program loads and stores, to find copies of whole arrays in its loops.

use terrace::Interpreter;
use terrace_core::{Element, Module, Result, Scalar, Tensor, ensure};
use terrace_dialects::buffer::{Load, Store};
use terrace_passes::Pipeline;
use terrace_passes::pipelines::{self, PipelineOptions};

/// Checks that doubling the steps, which the first argument gives, adds less than two passes over the largest argument.
pub(crate) fn check(program: &Module, arguments: &[Tensor], is_strict: bool) -> Result<()> {
    let steps = arguments.first().filter(|first| first.element() == Element::Index && first.shape().is_empty());
    let Some(steps) = steps.map(|steps| steps.get(0).to_i64()) else {
        terrace_core::bail!("the first argument of a cheap program must be its number of steps")
    };
    let lowered = on_buffers(program, is_strict)?;
    let longer = [&[Tensor::splat(Scalar::index(2 * steps), &[])?], &arguments[1..]].concat();
    let added = moved_bytes(&lowered, &longer)?.saturating_sub(moved_bytes(&lowered, arguments)?);
    let largest = arguments.iter().map(|tensor| tensor.count() * tensor.element().bytes()).max().unwrap_or_default();
    ensure!(
        added < 2 * largest,
        "its steps pass over the array\n  {steps} more steps move {added} bytes, and it has {largest}"
    );
    Ok(())
}

/// The program at the first stage in which every access to memory is a load or a store.
fn on_buffers(program: &Module, is_strict: bool) -> Result<Module> {
    let mut pipeline = Pipeline::default();
    for step in pipelines::cpu(&PipelineOptions::default().strict_fp(is_strict)).steps() {
        pipeline.push(step.clone());
        if step.pass().name() == "expand-copies" {
            break;
        }
    }
    let mut module = program.clone();
    pipeline.run(&mut module).map(|()| module)
}

fn moved_bytes(module: &Module, arguments: &[Tensor]) -> Result<usize> {
    let mut bytes = 0;
    Interpreter::new(module)
        .before_op(|step| {
            let (body, op) = (step.body(), step.op());
            let loaded = body.cast::<Load>(op).map(|load| load.buffer(body));
            let accessed = loaded.or_else(|| body.cast::<Store>(op).map(|store| store.buffer(body)));
            bytes += accessed.map_or(0, |buffer| body.ty(buffer).element().bytes());
            Ok(())
        })
        .call("main", arguments)?;
    Ok(bytes)
}
