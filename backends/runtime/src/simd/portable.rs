//! Vectors as arrays, for any host.

use std::array;

use super::{Float, Simd};

pub(crate) type F32 = Portable<f32, 4, 2>;
pub(crate) type F64 = Portable<f64, 2, 2>;

/// The shape is a parameter so that tests can imitate instruction sets that the host lacks.
#[derive(Clone, Copy)]
pub(crate) struct Portable<T, const LANES: usize, const TILE_VECTORS: usize>(pub(super) [T; LANES]);

impl<T, const LANES: usize, const TILE_VECTORS: usize> Portable<T, LANES, TILE_VECTORS> {
    #[inline(always)]
    pub(super) fn from_fn(lane: impl FnMut(usize) -> T) -> Self {
        Self(array::from_fn(lane))
    }
}

impl<T: Float, const LANES: usize, const TILE_VECTORS: usize> Simd for Portable<T, LANES, TILE_VECTORS> {
    type Scalar = T;
    const LANES: usize = LANES;
    const TILE_VECTORS: usize = TILE_VECTORS;

    #[inline(never)]
    unsafe fn enable(kernel: impl FnOnce()) {
        kernel();
    }

    #[inline]
    unsafe fn splat(value: T) -> Self {
        Self([value; LANES])
    }

    #[inline]
    unsafe fn load(from: *const T) -> Self {
        // SAFETY: the caller vouches for `LANES` elements, and an array is aligned like its elements.
        Self(unsafe { from.cast::<[T; LANES]>().read() })
    }

    #[inline]
    unsafe fn store(self, to: *mut T) {
        // SAFETY: as in `load`.
        unsafe { to.cast::<[T; LANES]>().write(self.0) }
    }

    #[inline]
    unsafe fn add(self, other: Self) -> Self {
        Self(array::from_fn(|lane| self.0[lane] + other.0[lane]))
    }

    /// Not fused: without the instruction, that would be a library call for each lane.
    #[inline]
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(array::from_fn(|lane| self.0[lane] * factor.0[lane] + addend.0[lane]))
    }

    #[inline]
    unsafe fn interleave(self, other: Self) -> [Self; 2] {
        [0, LANES / 2].map(|half| Self(array::from_fn(|lane| [self, other][lane % 2].0[half + lane / 2])))
    }

    #[inline]
    unsafe fn sum(self) -> T {
        self.0.into_iter().fold(T::ZERO, T::add)
    }
}
