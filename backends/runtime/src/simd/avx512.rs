//! AVX-512F: 32 registers of 512 bits.

use std::arch::x86_64::*;

use super::{Simd, intrinsics};

pub(crate) fn is_supported() -> bool {
    is_x86_feature_detected!("avx512f")
}

#[target_feature(enable = "avx512f")]
fn enable(kernel: impl FnOnce()) {
    kernel();
}

pub(crate) type F32 = __m512;
pub(crate) type F64 = __m512d;

impl Simd for F32 {
    type Scalar = f32;
    const LANES: usize = 16;
    const TILE_VECTORS: usize = 4;
    const PICKS: bool = true;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { enable(kernel) }
        fn splat(value: f32) -> Self { _mm512_set1_ps(value) }
        fn load(from: *const f32) -> Self { _mm512_loadu_ps(from) }
        fn store(self, to: *mut f32) { _mm512_storeu_ps(to, self) }
        fn add(self, other: Self) -> Self { _mm512_add_ps(self, other) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { _mm512_fmadd_ps(self, factor, addend) }
        fn sum(self) -> f32 { _mm512_reduce_add_ps(self) }
        fn prefetch(line: *const u8) { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }

        fn pick(pair: [Self; 2], positions: Self, offset: usize) -> Self {
            let positions = _mm512_add_epi32(_mm512_castps_si512(positions), _mm512_set1_epi32(offset as i32));
            _mm512_permutex2var_ps(pair[0], positions, pair[1])
        }

        fn store_first(self, to: *mut f32, count: usize) {
            _mm512_mask_storeu_ps(to, ((1u32 << count) - 1) as __mmask16, self)
        }

        fn load_first(from: *const f32, count: usize) -> Self {
            _mm512_maskz_loadu_ps(((1u32 << count) - 1) as __mmask16, from)
        }

        fn interleave(self, other: Self) -> [Self; 2] {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [_mm512_permutex2var_ps(self, low, other), _mm512_permutex2var_ps(self, high, other)]
        }
    }
}

impl Simd for F64 {
    type Scalar = f64;
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 4;
    const PICKS: bool = true;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { enable(kernel) }
        fn splat(value: f64) -> Self { _mm512_set1_pd(value) }
        fn load(from: *const f64) -> Self { _mm512_loadu_pd(from) }
        fn store(self, to: *mut f64) { _mm512_storeu_pd(to, self) }
        fn add(self, other: Self) -> Self { _mm512_add_pd(self, other) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { _mm512_fmadd_pd(self, factor, addend) }
        fn sum(self) -> f64 { _mm512_reduce_add_pd(self) }
        fn prefetch(line: *const u8) { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }

        fn pick(pair: [Self; 2], positions: Self, offset: usize) -> Self {
            let positions = _mm512_add_epi64(_mm512_castpd_si512(positions), _mm512_set1_epi64(offset as i64));
            _mm512_permutex2var_pd(pair[0], positions, pair[1])
        }

        fn store_first(self, to: *mut f64, count: usize) {
            _mm512_mask_storeu_pd(to, ((1u32 << count) - 1) as __mmask8, self)
        }

        fn load_first(from: *const f64, count: usize) -> Self {
            _mm512_maskz_loadu_pd(((1u32 << count) - 1) as __mmask8, from)
        }

        fn interleave(self, other: Self) -> [Self; 2] {
            let low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
            let high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
            [_mm512_permutex2var_pd(self, low, other), _mm512_permutex2var_pd(self, high, other)]
        }
    }
}
