//! What passes of several stages build or ask in the same way.

mod access;
mod builders;
mod factors;
mod leaves;
mod sizes;

pub(crate) use access::{Access, redirect};
pub(crate) use builders::*;
pub(crate) use factors::{Factor, widened_bytes};
pub(crate) use leaves::Leaves;
pub(crate) use sizes::equal_sizes;
