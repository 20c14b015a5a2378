//! The pass manager.

mod pass;

pub use pass::{Options, Pass, PassOption};
