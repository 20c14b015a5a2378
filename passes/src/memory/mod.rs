//! Addresses and the memory plan.

mod address;
mod flatten;
mod lifetimes;
mod order;
mod plan;
mod promote;
mod symbolic;

pub(crate) use address::address;
pub use plan::planned_buffers;

pub(crate) use self::flatten::FLATTEN_BUFFERS;
pub use self::order::ORDER_FOR_MEMORY;
pub(crate) use self::plan::PLAN_MEMORY;
pub(crate) use self::promote::PROMOTE_BUFFERS;
