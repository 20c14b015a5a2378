//! The pass manager: declaring passes, listing them in pipelines, and running those.

mod instrument;
mod pass;
mod pipeline;
mod runner;
mod syntax;
#[cfg(test)]
mod tests;

pub use instrument::{Instrument, Outcome};
pub use pass::{Options, Pass, PassOption};
pub use pipeline::{Pipeline, Step};
pub use runner::PassManager;
