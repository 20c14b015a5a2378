//! The built-in dialects that a frontend lowers to or a backend translates, with helpers for [indices](index) and [sizes](shape).

pub use terrace_dialects::{arith, autodiff, buffer, func, graph, index, math, scan, shape, vector};

/// Printing, and what the ranks of a job do together.
pub mod effect {
    pub use terrace_dialects::effect::{
        AllGather, AllReduce, Broadcast, Print, Rank, Ranks, Receive, Reduction, Send, Start, token_type,
    };
}
