//! Terrace inside another program: calls, host ops, caches, and looking into a run.

mod cache;
mod calls;
mod cancellation;
mod host;
mod inspection;

use std::sync::Arc;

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
