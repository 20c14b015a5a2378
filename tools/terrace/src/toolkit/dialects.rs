//! The built-in dialects that a frontend lowers to, with helpers for [indices](index) and [sizes](shape).

pub use terrace_dialects::{autodiff, func, graph, index, scan, shape};

/// Printing, and what the ranks of a job do together.
pub mod effect {
    pub use terrace_dialects::effect::{
        AllGather, AllReduce, Broadcast, Print, Rank, Ranks, Receive, Reduction, Send, Start, token_type,
    };
}
