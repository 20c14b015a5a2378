//! The ways in which a kernel reads an input along its vectors.

use crate::simd::Simd;

/// A kind of stride. Each gets its own copy of a kernel, so that inner loops do not branch on it.
pub(super) trait Access {
    /// Loads `count` elements that are `stride` apart, at most a vector of them.
    unsafe fn load<V: Simd>(from: *const V::Scalar, stride: isize, count: usize) -> V;

    /// The stride, as a constant if it is one.
    fn stride(stride: isize) -> isize;
}

/// A stride of one. Lanes beyond the count are zero.
pub(super) struct Adjacent;
/// A stride of zero. Every lane is filled.
pub(super) struct Repeated;
/// Any stride. Lanes beyond the count are zero.
pub(super) struct Strided;

impl Access for Adjacent {
    #[inline(always)]
    unsafe fn load<V: Simd>(from: *const V::Scalar, _: isize, count: usize) -> V {
        // SAFETY: the caller vouches for `count` elements.
        unsafe { if count == V::LANES { V::load(from) } else { V::load_first(from, count) } }
    }

    #[inline(always)]
    fn stride(_: isize) -> isize {
        1
    }
}

impl Access for Repeated {
    #[inline(always)]
    unsafe fn load<V: Simd>(from: *const V::Scalar, _: isize, _: usize) -> V {
        // SAFETY: the caller vouches for the element.
        unsafe { V::splat(*from) }
    }

    #[inline(always)]
    fn stride(_: isize) -> isize {
        0
    }
}

impl Access for Strided {
    #[inline(always)]
    unsafe fn load<V: Simd>(from: *const V::Scalar, stride: isize, count: usize) -> V {
        // SAFETY: the caller vouches for `count` elements.
        unsafe { V::load_strided(from, stride, count) }
    }

    #[inline(always)]
    fn stride(stride: isize) -> isize {
        stride
    }
}
