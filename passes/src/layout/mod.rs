//! In which order each tensor's dimensions lie in memory, and what can be done to weights ahead of time.

mod assign;
mod conversions;
mod interface;
mod narrow;
mod offers;
mod pbqp;
mod phases;
mod weights;

pub use interface::{Candidate, Layout, Layouts, Proposals};
pub(crate) use offers::register;

pub(crate) use self::assign::ASSIGN_LAYOUTS;
pub(crate) use self::narrow::NARROW_PRODUCTS;
pub(crate) use self::phases::SPLIT_PHASES;
pub(crate) use self::weights::FOLD_SCALES;
