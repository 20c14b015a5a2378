//! The pass manager: declaring passes, listing them in pipelines, and running those.

mod declaration;
mod instrument;
mod pipeline;
mod remark;
mod runner;
mod stage;
mod syntax;
mod target;

pub use declaration::{OptionValue, Options, Pass, PassOption};
pub use instrument::{Instrument, Outcome};
pub use pipeline::{Pipeline, Step};
pub use remark::Remark;
pub(crate) use remark::Remarks;
pub use runner::PassManager;
pub use stage::Stage;
pub use target::{SET_TARGET, Target};
