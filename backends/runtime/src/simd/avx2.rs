//! AVX2 with FMA: 16 registers of 256 bits.

use std::arch::x86_64::*;

use super::{Simd, intrinsics};

pub(crate) fn is_supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[target_feature(enable = "avx2,fma")]
fn enable(kernel: impl FnOnce()) {
    kernel();
}

pub(crate) type F32 = __m256;
pub(crate) type F64 = __m256d;

impl Simd for F32 {
    type Scalar = f32;
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 2;
    const PICKS: bool = true;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { enable(kernel) }
        fn splat(value: f32) -> Self { _mm256_set1_ps(value) }
        fn load(from: *const f32) -> Self { _mm256_loadu_ps(from) }
        fn store(self, to: *mut f32) { _mm256_storeu_ps(to, self) }
        fn add(self, other: Self) -> Self { _mm256_add_ps(self, other) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { _mm256_fmadd_ps(self, factor, addend) }
        fn prefetch(line: *const u8) { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }

        fn pick(pair: [Self; 2], positions: Self, offset: usize) -> Self {
            let positions = _mm256_add_epi32(_mm256_castps_si256(positions), _mm256_set1_epi32(offset as i32));
            let is_second = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(positions));
            let first = _mm256_permutevar8x32_ps(pair[0], positions);
            _mm256_blendv_ps(first, _mm256_permutevar8x32_ps(pair[1], positions), is_second)
        }

        fn load_first(from: *const f32, count: usize) -> Self {
            let mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
            _mm256_maskload_ps(from, mask)
        }

        // A masked store takes dozens of cycles on AMD's processors.
        fn store_first(self, mut to: *mut f32, count: usize) {
            if count == 8 {
                return self.store(to);
            }
            let mut rest = _mm256_castps256_ps128(self);
            if count & 4 != 0 {
                _mm_storeu_ps(to, rest);
                (rest, to) = (_mm256_extractf128_ps::<1>(self), to.add(4));
            }
            if count & 2 != 0 {
                _mm_storeu_si64(to.cast(), _mm_castps_si128(rest));
                (rest, to) = (_mm_movehl_ps(rest, rest), to.add(2));
            }
            if count & 1 != 0 {
                _mm_store_ss(to, rest);
            }
        }

        fn interleave(self, other: Self) -> [Self; 2] {
            let (low, high) = (_mm256_unpacklo_ps(self, other), _mm256_unpackhi_ps(self, other));
            [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
        }

        fn sum(self) -> f32 {
            let four = _mm_add_ps(_mm256_castps256_ps128(self), _mm256_extractf128_ps::<1>(self));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
    }
}

impl Simd for F64 {
    type Scalar = f64;
    const LANES: usize = 4;
    const TILE_VECTORS: usize = 2;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { enable(kernel) }
        fn splat(value: f64) -> Self { _mm256_set1_pd(value) }
        fn load(from: *const f64) -> Self { _mm256_loadu_pd(from) }
        fn store(self, to: *mut f64) { _mm256_storeu_pd(to, self) }
        fn add(self, other: Self) -> Self { _mm256_add_pd(self, other) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { _mm256_fmadd_pd(self, factor, addend) }
        fn prefetch(line: *const u8) { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }

        fn load_first(from: *const f64, count: usize) -> Self {
            let mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(count as i64), _mm256_setr_epi64x(0, 1, 2, 3));
            _mm256_maskload_pd(from, mask)
        }

        fn store_first(self, mut to: *mut f64, count: usize) {
            if count == 4 {
                return self.store(to);
            }
            let mut rest = _mm256_castpd256_pd128(self);
            if count & 2 != 0 {
                _mm_storeu_pd(to, rest);
                (rest, to) = (_mm256_extractf128_pd::<1>(self), to.add(2));
            }
            if count & 1 != 0 {
                _mm_store_sd(to, rest);
            }
        }

        fn interleave(self, other: Self) -> [Self; 2] {
            let (low, high) = (_mm256_unpacklo_pd(self, other), _mm256_unpackhi_pd(self, other));
            [_mm256_permute2f128_pd::<0x20>(low, high), _mm256_permute2f128_pd::<0x31>(low, high)]
        }

        fn sum(self) -> f64 {
            let two = _mm_add_pd(_mm256_castpd256_pd128(self), _mm256_extractf128_pd::<1>(self));
            _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
        }
    }
}
