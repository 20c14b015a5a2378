//! Calling a compiled program: its signature, its state, and what it may call back.

pub(crate) mod caller;
pub(crate) mod cancellation;
pub(crate) mod engine;
pub(crate) mod executable;
pub(crate) mod host;
pub(crate) mod job;
pub(crate) mod signature;
pub(crate) mod state;
