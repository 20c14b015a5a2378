//! The dialect `recur`.
//!
//! ```text
//! %ys = recur.each (%x = %xs) with (%y = %start : !recur.history<1>) {
//!   %before = recur.past %y[t - 1] : !recur.history<1>
//!   %now = graph.add %before, %x : f64
//!   recur.check %now in <0.0, inf>
//!   recur.next %now remember %now
//! }
//! ```

mod each;
mod history;
mod interval;
mod ops;
mod rules;

pub use history::History;
pub use interval::Interval;
pub use ops::{Check, Each, Next, Past, Softplus, series_type};
use terrace::ir::{Context, OpType};
use terrace::passes::Derivative;

/// Adds the dialect to a context.
pub fn register(context: &mut Context) {
    context.add_dialect("recur", "Recurrences over series of numbers");
    context.add_type::<History>();
    context.add_attribute::<Interval>();
    context.add_ops(ops::OPS);
    context.canonicalizations_mut().add(rules::needless_check);
    context.attach(Softplus::info(), Derivative::of_slope::<Softplus>());
}
