//! From structured ops on buffers to kernels, threads and vector loops.

mod copies;
mod emit;
mod epilogue;
mod kernels;
pub(crate) mod linear;
mod math;
pub(crate) mod nest;
mod split;
mod strategy;
mod strips;
mod tile;
mod transposes;
mod vectorize;

pub(crate) use copies::copy_by_nest;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[
    &copies::EXPAND_COPIES,
    &kernels::SELECT_KERNELS,
    &tile::TILE,
    &math::CALL_MATH,
    &transposes::BLOCK_TRANSPOSES,
    &vectorize::VECTORIZE,
];
