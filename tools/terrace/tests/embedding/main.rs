//! Terrace inside another program: the builder, lazy tensors, calls, host ops, caches, and looking into a run.

mod backend;
mod builder;
mod cache;
mod calls;
mod cancellation;
mod complex;
mod dialect;
mod host;
mod inspection;
mod lazy;
mod random;
mod resident;
mod special;
mod state;

use std::sync::Arc;

use terrace::array::Array;
use terrace::{Backend, Compiler, Source, Tensor};

/// A compiler for each backend that runs here.
fn compilers() -> Vec<Compiler> {
    let backends = [Backend::Cranelift, Backend::Interpreter, Backend::GpuSim, Backend::Llvm];
    let built = backends.into_iter().filter(|&backend| backend != Backend::Llvm || cfg!(feature = "llvm"));
    built.map(|backend| Compiler::default().backend(backend)).collect()
}

fn source(text: &str) -> Arc<Source> {
    Source::new("test.mlir", text)
}

fn floats(numbers: &[f32]) -> Tensor {
    Tensor::new(&[numbers.len() as i64], numbers).unwrap()
}

/// An array of floats that exists.
fn array(shape: &[i64], numbers: &[f32]) -> Array {
    Tensor::new(shape, numbers).unwrap().into()
}

/// The elements of an array, whatever their type.
#[track_caller]
fn numbers(array: &Array) -> Vec<f64> {
    array.value().unwrap_or_else(|error| panic!("{error}")).iter().map(|number| number.to_f64()).collect()
}
