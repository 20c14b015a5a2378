//! The built-in dialects that a frontend lowers to, with helpers for [indices](index), [sizes](shape) and
//! [their names](symbols).

pub use terrace_dialects::{
    arith, autodiff, buffer, effect, func, graph, host, index, math, scan, shape, structured, symbols, vector,
};
