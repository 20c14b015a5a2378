//! From structured ops on buffers to kernels, threads and vector loops.

pub(crate) mod axes;
mod batches;
mod clamps;
mod copies;
mod emit;
mod epilogue;
mod kernels;
pub(crate) mod linear;
pub(crate) mod nest;
mod panels;
pub(crate) mod product;
pub(crate) mod recurrences;
mod rotate;
mod small_sizes;
mod split;
mod strategy;
mod tile;
mod transposes;
mod vectorize;

pub(crate) use copies::copy_by_nest;

pub(crate) use self::batches::{MARK_BATCHED_LOOPS, SPLIT_BATCHES, TRANSPOSE_BATCHES, is_vote_of_instances};
pub(crate) use self::copies::EXPAND_COPIES;
pub(crate) use self::kernels::SELECT_KERNELS;
pub(crate) use self::recurrences::BLOCK_RECURRENCES;
pub(crate) use self::rotate::ROTATE_BUFFERS;
pub(crate) use self::small_sizes::{VERSION_SMALL_SIZES, VERSIONS};
pub(crate) use self::tile::TILE;
pub(crate) use self::transposes::BLOCK_TRANSPOSES;
pub(crate) use self::vectorize::VECTORIZE;
