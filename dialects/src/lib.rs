//! Terrace's built-in dialects. They use only the public API of `terrace-core`.

pub mod abi;
pub mod arith;
pub mod autodiff;
pub mod buffer;
pub mod build;
pub mod effect;
pub mod fold;
pub mod func;
pub mod graph;
pub mod host;
pub mod index;
pub mod kernel;
pub mod math;
pub mod pairs;
pub mod ranges;
pub mod scan;
pub mod shape;
pub mod structured;
pub mod symbols;
pub mod vector;

use terrace_core::Context;

/// Registers every built-in dialect.
pub fn register(context: &mut Context) {
    func::register(context);
    arith::register(context);
    math::register(context);
    vector::register(context);
    graph::register(context);
    scan::register(context);
    autodiff::register(context);
    structured::register(context);
    buffer::register(context);
    kernel::register(context);
    effect::register(context);
    host::register(context);
    abi::register(context);
}
