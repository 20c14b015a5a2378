//! NEON: 32 registers of 128 bits.

use std::arch::aarch64::*;

use super::{Simd, intrinsics};

pub(crate) fn is_supported() -> bool {
    std::arch::is_aarch64_feature_detected!("neon")
}

#[target_feature(enable = "neon")]
fn enable(kernel: impl FnOnce()) {
    kernel();
}

pub(crate) type F32 = float32x4_t;
pub(crate) type F64 = float64x2_t;

impl Simd for F32 {
    type Scalar = f32;
    const LANES: usize = 4;
    const TILE_VECTORS: usize = 4;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { enable(kernel) }
        fn splat(value: f32) -> Self { vdupq_n_f32(value) }
        fn load(from: *const f32) -> Self { vld1q_f32(from) }
        fn store(self, to: *mut f32) { vst1q_f32(to, self) }
        fn add(self, other: Self) -> Self { vaddq_f32(self, other) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { vfmaq_f32(addend, self, factor) }
        fn interleave(self, other: Self) -> [Self; 2] { [vzip1q_f32(self, other), vzip2q_f32(self, other)] }
        fn sum(self) -> f32 { vaddvq_f32(self) }
    }
}

impl Simd for F64 {
    type Scalar = f64;
    const LANES: usize = 2;
    const TILE_VECTORS: usize = 4;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { enable(kernel) }
        fn splat(value: f64) -> Self { vdupq_n_f64(value) }
        fn load(from: *const f64) -> Self { vld1q_f64(from) }
        fn store(self, to: *mut f64) { vst1q_f64(to, self) }
        fn add(self, other: Self) -> Self { vaddq_f64(self, other) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { vfmaq_f64(addend, self, factor) }
        fn interleave(self, other: Self) -> [Self; 2] { [vzip1q_f64(self, other), vzip2q_f64(self, other)] }
        fn sum(self) -> f64 { vaddvq_f64(self) }
    }
}
