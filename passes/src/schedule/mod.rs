//! From structured ops on buffers to kernels, threads and vector loops.

mod copies;
mod emit;
mod epilogue;
mod kernels;
pub(crate) mod linear;
mod math;
pub(crate) mod nest;
mod panels;
pub(crate) mod product;
mod split;
mod strategy;
mod strips;
mod tile;
mod transposes;
mod vectorize;

pub(crate) use copies::copy_by_nest;

pub(crate) use self::copies::EXPAND_COPIES;
pub(crate) use self::kernels::SELECT_KERNELS;
pub(crate) use self::math::CALL_MATH;
pub(crate) use self::tile::TILE;
pub(crate) use self::transposes::BLOCK_TRANSPOSES;
pub(crate) use self::vectorize::VECTORIZE;
