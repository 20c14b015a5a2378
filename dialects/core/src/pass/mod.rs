//! The pass manager: declaring passes, listing them in pipelines, and running those.

mod declaration;
mod instrument;
mod pipeline;
mod runner;
mod syntax;

pub use declaration::{Options, Pass, PassOption};
pub use instrument::{Instrument, Outcome};
pub use pipeline::{Pipeline, Step};
pub use runner::PassManager;
