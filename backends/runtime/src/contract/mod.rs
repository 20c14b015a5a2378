//! Contractions: matrix products of any layout, and convolutions as implicit matrix products.
//!
//! [`nest`] turns the axes into a canonical loop nest, which then goes one of four ways:
//!
//! - [`depthwise`] takes convolutions that keep their channels apart.
//! - [`thin`] takes tall matrices whose rows are shorter than a vector.
//! - [`unpacked`] takes what has too little reuse to repay packing, such as a matrix-vector product, and runs it
//!   through the [`dot`] or the [`axpy`] kernel.
//! - [`gemm`] takes the rest. It cuts the output into blocks for threads and caches, has [`pack`] copy scattered
//!   operands into panels, and has [`tile`] multiply those.
//!
//! A very long sum first goes to [`blocks`], which hands it to those a part at a time. Products of 8-bit integers
//! reach [`gemm`] through [`bytes`].
//!
//! The order in which a sum is formed depends on the axes and the instruction set, and never on the threads.

mod access;
mod axpy;
mod blocks;
mod bytes;
mod depthwise;
mod dot;
mod gemm;
mod nest;
mod pack;
mod prefetch;
#[cfg(test)]
mod tests;
mod thin;
mod tile;
mod unpacked;

use std::slice;

use self::bytes::{Bytes, ContractBytes};
use self::nest::{Nest, Operands, iterations, walk};
use crate::simd::{self, Float, Number, Simd};
use crate::team::Team;
use crate::workspace::Context;

/// The most axes that a contraction may have.
pub const MAX_AXES: usize = 12;

/// The `thread` for a contraction outside any parallel loop, which may use all the threads.
pub const ALL_THREADS: usize = usize::MAX;

/// The scratch memory that each thread needs.
pub(crate) const SCRATCH_BYTES: usize = DRIVER_BYTES + blocks::TOTALS_BYTES;

/// The part of it that is for the driver of a block.
const DRIVER_BYTES: usize = size_of::<gemm::Scratch>();

/// One loop of a contraction. Strides count elements, and those of the inputs may be zero, negative or overlapping.
///
/// Generated code lays these out itself, as four 64-bit words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Axis {
    /// The number of iterations.
    pub size: i64,
    /// The stride of the left input.
    pub lhs: i64,
    /// The stride of the right input.
    pub rhs: i64,
    /// The stride of the output. Zero marks an axis that is summed over.
    pub out: i64,
}

/// Overwrites each `out[...]` with the sum, from `+0.0`, of `lhs[...] * rhs[...]` over the axes whose `out` stride
/// is zero.
///
/// On one host, the result is the same bit for bit whatever the number of threads.
///
/// # Safety
///
/// - `context` comes from a [`Workspace`](crate::Workspace) that was made for
///   [`contractions`](crate::Requirements::contractions).
/// - `thread` is that of the running [`Task`](crate::Task), or else [`ALL_THREADS`] and the context is not in use.
/// - `axes` points to `rank` axes, at most [`MAX_AXES`].
/// - Every element that the axes address is valid and aligned. No other is touched.
/// - The output elements overlap neither each other nor the inputs.
pub unsafe extern "C" fn contract_f32(
    context: *const Context,
    thread: usize,
    lhs: *const f32,
    rhs: *const f32,
    out: *mut f32,
    axes: *const Axis,
    rank: usize,
) {
    // SAFETY: the caller's promises, and the context only holds code that the host can run.
    unsafe {
        ((*context).contractions.f32)(&(*context).members.team(thread), Operands { lhs, rhs, out }, axes_at(axes, rank))
    }
}

/// [`contract_f32`] for `f64`.
///
/// # Safety
///
/// As for [`contract_f32`].
pub unsafe extern "C" fn contract_f64(
    context: *const Context,
    thread: usize,
    lhs: *const f64,
    rhs: *const f64,
    out: *mut f64,
    axes: *const Axis,
    rank: usize,
) {
    // SAFETY: the caller's promises, and the context only holds code that the host can run.
    unsafe {
        ((*context).contractions.f64)(&(*context).members.team(thread), Operands { lhs, rhs, out }, axes_at(axes, rank))
    }
}

/// [`contract_f32`] for unsigned bytes times signed ones. The sums are exact, and wrap.
///
/// It is quick if one summed axis has a stride of 1 in both inputs, and its size and the inputs' other strides are
/// multiples of four.
///
/// # Safety
///
/// As for [`contract_f32`].
pub unsafe extern "C" fn contract_i32(
    context: *const Context,
    thread: usize,
    lhs: *const u8,
    rhs: *const i8,
    out: *mut i32,
    axes: *const Axis,
    rank: usize,
) {
    let bytes = Bytes { unsigned: lhs, signed: rhs, out };
    // SAFETY: the caller's promises, and the context only holds code that the host can run.
    unsafe { ((*context).byte_contractions.0)(&(*context).members.team(thread), bytes, axes_at(axes, rank)) }
}

/// Like [`slice::from_raw_parts`], but no axes may be at null.
unsafe fn axes_at<'a>(axes: *const Axis, rank: usize) -> &'a [Axis] {
    // SAFETY: the caller vouches for `rank` axes.
    if rank == 0 { &[] } else { unsafe { slice::from_raw_parts(axes, rank) } }
}

type Contract<T> = unsafe fn(&Team, Operands<T>, &[Axis]);

/// [`contract`] for one instruction set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contractions {
    f32: Contract<f32>,
    f64: Contract<f64>,
}

impl Contractions {
    const PORTABLE: Self = Self::using::<simd::portable::F32, simd::portable::F64>();

    pub(crate) fn fastest() -> Self {
        Self::native().next().unwrap_or(Self::PORTABLE)
    }

    /// The instruction sets that the host has, widest first.
    fn native() -> impl Iterator<Item = Self> {
        let candidates: [(bool, Self); _] = [
            #[cfg(target_arch = "x86_64")]
            (simd::avx512::is_supported(), Self::using::<simd::avx512::F32, simd::avx512::F64>()),
            #[cfg(target_arch = "x86_64")]
            (simd::avx2::is_supported(), Self::using::<simd::avx2::F32, simd::avx2::F64>()),
            #[cfg(target_arch = "aarch64")]
            (simd::neon::is_supported(), Self::using::<simd::neon::F32, simd::neon::F64>()),
        ];
        candidates.into_iter().filter_map(|(supported, contractions)| supported.then_some(contractions))
    }

    const fn using<F32: Simd<Scalar = f32>, F64: Simd<Scalar = f64>>() -> Self {
        Self { f32: contract::<F32>, f64: contract::<F64> }
    }
}

/// The driver of [`bytes`] for one instruction set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ByteContractions(ContractBytes);

impl ByteContractions {
    pub(crate) fn fastest() -> Self {
        Self(bytes::supported().next().expect("the portable driver runs anywhere"))
    }
}

/// Requires what [`contract_f32`] does, and a host that has `V`. So does every unsafe function below this one,
/// for the elements that its own arguments address.
unsafe fn contract<V: Simd<Scalar: Float>>(team: &Team, operands: Operands<V::Scalar>, axes: &[Axis]) {
    if let Some((kernel, line)) = unpacked::small_product::<V>(operands, axes) {
        // SAFETY: the line addresses the same elements as the axes.
        return unsafe { kernel(&line) };
    }
    if axes.iter().any(|axis| axis.size <= 0 && axis.out != 0) {
        return;
    }
    let mut nest = Nest::EMPTY;
    nest.extend(axes);
    let depth = iterations(nest.depth());
    // SAFETY: the nest addresses the same elements as the axes.
    unsafe {
        if depth == 0 {
            return walk(nest.outputs(), 0).for_each(|at| *operands.at(at).out = V::Scalar::ZERO);
        }
        let driver = Driver::choose::<V>(&nest);
        let longest = driver.longest_sum(&nest);
        if depth <= longest {
            driver.run::<V>(team, operands, &mut nest);
        } else {
            blocks::contract::<V>(team, operands, axes, longest);
        }
    }
}

/// Runs one block of a long sum. It has no empty axis.
unsafe fn contract_block<V: Simd<Scalar: Float>>(team: &Team, operands: Operands<V::Scalar>, axes: &[Axis]) {
    let mut nest = Nest::EMPTY;
    nest.extend(axes);
    // SAFETY: the nest addresses the same elements as the axes.
    unsafe { Driver::choose::<V>(&nest).run::<V>(team, operands, &mut nest) }
}

#[derive(Clone, Copy)]
enum Driver {
    Depthwise,
    Thin(thin::Form),
    Unpacked(unpacked::Form),
    Gemm,
}

impl Driver {
    #[inline(always)]
    fn choose<V: Simd>(nest: &Nest) -> Self {
        if depthwise::suits(nest) {
            return Self::Depthwise;
        }
        if let Some(form) = thin::Form::choose::<V>(nest) {
            return Self::Thin(form);
        }
        unpacked::Form::choose(nest, V::LANES).map_or(Self::Gemm, Self::Unpacked)
    }

    /// The most terms that it sums with no more than a few hundred additions in a row.
    #[inline(always)]
    fn longest_sum(self, nest: &Nest) -> usize {
        match self {
            Self::Depthwise | Self::Thin(_) => pack::MAX_DEPTH,
            Self::Unpacked(form) => form.longest_sum(iterations(nest.outputs())),
            Self::Gemm => gemm::MAX_SLABS * pack::MAX_DEPTH,
        }
    }

    #[inline(always)]
    unsafe fn run<V: Simd<Scalar: Float>>(self, team: &Team, operands: Operands<V::Scalar>, nest: &mut Nest) {
        // SAFETY: the caller's promises.
        unsafe {
            match self {
                Self::Depthwise => depthwise::contract::<V>(team, operands, nest),
                Self::Thin(form) => thin::contract::<V>(team, operands, form),
                Self::Unpacked(form) => unpacked::contract::<V>(team, operands, nest, form),
                Self::Gemm => gemm::contract::<V>(team, operands, nest),
            }
        }
    }
}
