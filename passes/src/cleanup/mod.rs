//! Clean-ups that serve every level.

mod canonical;
mod cse;
mod dce;
pub(crate) mod effects;
mod equivalence;
mod hide_constants;
mod inline;
mod known_memory;
mod tuples;
mod unroll;

pub use canonical::CANONICALIZE;
pub(crate) use canonical::{
    constant_size, given_sizes, holds_one, is_never_negative_zero, long_dimensions, passes_on_no_negative_zero,
    same_shape, same_size,
};
pub(crate) use dce::values_needed_by;
pub use effects::{Writes, has_own_effect};
pub(crate) use equivalence::number_values;
use terrace_core::Context;
pub use tuples::{GroupRole, Groups};

pub(crate) use self::canonical::FAST_MATH;
pub(crate) use self::cse::CSE;
pub(crate) use self::dce::DCE;
pub(crate) use self::hide_constants::HIDE_CONSTANTS;
pub use self::inline::INLINE;
pub(crate) use self::tuples::FLATTEN_TUPLES;
pub(crate) use self::unroll::UNROLL;

pub(crate) fn register(context: &mut Context) {
    effects::register(context);
    canonical::register(context.canonicalizations_mut());
}
