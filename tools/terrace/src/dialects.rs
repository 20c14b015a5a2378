//! The built-in dialects that a frontend lowers to, with helpers for [indices](index) and [sizes](shape).

pub use terrace_dialects::{autodiff, effect, func, graph, index, scan, shape};
