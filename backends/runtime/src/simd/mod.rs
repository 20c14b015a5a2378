//! The few vector operations that the contraction kernels are written in.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
#[cfg(target_arch = "aarch64")]
pub(crate) mod neon;
pub(crate) mod portable;
pub(crate) mod quads;
#[cfg(target_arch = "x86_64")]
pub(crate) mod quads_x86;

use std::ops::{Add, Mul, Sub};

/// The most lanes that any vector has.
pub(crate) const MAX_LANES: usize = 16;

/// What a lane holds.
pub(crate) trait Number: Copy + Add<Output = Self> + 'static {
    const ZERO: Self;
}

impl Number for f32 {
    const ZERO: Self = 0.0;
}

impl Number for f64 {
    const ZERO: Self = 0.0;
}

pub(crate) trait Float: Number + Sub<Output = Self> + Mul<Output = Self> + Into<f64> {
    /// The float whose bits are this integer, for [`Simd::pick`].
    fn from_position(position: usize) -> Self;
}

impl Float for f32 {
    fn from_position(position: usize) -> Self {
        Self::from_bits(position as u32)
    }
}

impl Float for f64 {
    fn from_position(position: usize) -> Self {
        Self::from_bits(position as u64)
    }
}

/// A vector register.
///
/// Every method requires that the host has the vector's instruction set, and that the elements it addresses
/// are valid. None requires more alignment than an element's.
pub(crate) trait Simd: Copy + 'static {
    type Scalar: Number;
    /// A power of two, at most [`MAX_LANES`].
    const LANES: usize;
    /// How many vectors wide a tile of six rows can be and still stay in registers.
    const TILE_VECTORS: usize;
    /// Whether it has [`Self::pick`].
    const PICKS: bool = false;

    /// Runs `kernel` in a function compiled for this instruction set. The other methods become single
    /// instructions only when inlined into that, so `kernel` and what it calls must be `#[inline(always)]`.
    unsafe fn enable(kernel: impl FnOnce());

    unsafe fn splat(value: Self::Scalar) -> Self;
    unsafe fn load(from: *const Self::Scalar) -> Self;
    unsafe fn store(self, to: *mut Self::Scalar);
    unsafe fn add(self, other: Self) -> Self;
    /// `self * factor + addend`, fused if the instruction set can.
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The lanes `self[0], other[0], self[1], other[1], ...`, in two vectors.
    unsafe fn interleave(self, other: Self) -> [Self; 2];
    /// The sum of the lanes, in some fixed order.
    unsafe fn sum(self) -> Self::Scalar;

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller vouches for the instruction set.
        unsafe { Self::splat(Self::Scalar::ZERO) }
    }

    /// Loads `count` elements, at most `LANES`, and zeroes the other lanes.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Scalar, count: usize) -> Self {
        // SAFETY: these are the elements that the caller vouches for.
        unsafe { Self::load_strided(from, 1, count) }
    }

    /// Stores the first `count` lanes, at most `LANES`.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Scalar, count: usize) {
        // SAFETY: these are the elements that the caller vouches for.
        unsafe { to.copy_from_nonoverlapping(self.to_array().as_ptr(), count) }
    }

    /// For each lane, the lane of the pair whose number is that lane's bits in `positions`, plus `offset`.
    #[inline(always)]
    unsafe fn pick(_pair: [Self; 2], _positions: Self, _offset: usize) -> Self {
        unreachable!("this instruction set cannot pick lanes")
    }

    /// Starts to bring a line into the L2 cache. Any address will do.
    #[inline(always)]
    unsafe fn prefetch(_: *const u8) {}

    /// Loads `count` elements that are `stride` apart, at most `LANES`, and zeroes the other lanes.
    #[inline(always)]
    unsafe fn load_strided(from: *const Self::Scalar, stride: isize, count: usize) -> Self {
        let mut lanes = [Self::Scalar::ZERO; MAX_LANES];
        // SAFETY: reads the elements that the caller vouches for, then a local array.
        unsafe {
            // A constant trip count keeps the lanes in registers.
            for (index, lane) in lanes[..Self::LANES].iter_mut().enumerate() {
                if index < count {
                    *lane = *from.offset(index as isize * stride);
                }
            }
            Self::load(lanes.as_ptr())
        }
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    unsafe fn to_array(self) -> [Self::Scalar; MAX_LANES] {
        let mut lanes = [Self::Scalar::ZERO; MAX_LANES];
        // SAFETY: the array has room for any vector.
        unsafe { self.store(lanes.as_mut_ptr()) };
        lanes
    }

    /// Transposes the square that the first `LANES` vectors form, by one perfect shuffle for each bit of a lane's
    /// number.
    #[inline(always)]
    unsafe fn transpose(square: &mut [Self; MAX_LANES]) {
        for _ in 0..Self::LANES.ilog2() {
            let before = *square;
            for row in 0..Self::LANES / 2 {
                // SAFETY: the caller vouches for the instruction set.
                [square[2 * row], square[2 * row + 1]] =
                    unsafe { before[row].interleave(before[row + Self::LANES / 2]) };
            }
        }
    }
}

/// Defines methods of [`Simd`] whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        unsafe fn $name $parameters $(-> $result)? {
            // SAFETY: the caller vouches for the instruction set and for the elements addressed.
            unsafe { $body }
        }
    )*};
}

use intrinsics;
