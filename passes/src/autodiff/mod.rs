//! Automatic differentiation, in forward and reverse mode.
//!
//! `driver` answers each request. `activity` finds the values that matter, `sweep` visits their ops, and each op's
//! [`Derivative`] does the rest.

mod activity;
mod branches;
mod checkpoint;
mod collectives;
mod decompositions;
mod driver;
mod effects;
mod elementwise;
mod expansions;
mod exposure;
mod fourier;
mod indexing;
mod kinks;
mod linear;
mod linear_algebra;
mod masks;
mod normalize;
mod products;
mod residuals;
mod scans;
mod sweep;

pub use driver::DIFFERENTIATE;
pub use sweep::{Derivative, Derivatives, Mode, Slope};
use terrace_core::Context;

pub(crate) fn register(context: &mut Context) {
    branches::register(context);
    collectives::register(context);
    decompositions::register(context);
    driver::register(context);
    elementwise::register(context);
    fourier::register(context);
    indexing::register(context);
    linear::register(context);
    linear_algebra::register(context);
    products::register(context);
    scans::register(context);
}
