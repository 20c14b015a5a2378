//! Products of bytes on x86.

use std::arch::x86_64::*;

use super::quads::ByteProducts;
use super::{Simd, avx2, avx512, intrinsics};

/// AVX-512 with VNNI, which multiplies and adds 64 pairs of bytes at once.
#[derive(Clone, Copy)]
pub(crate) struct Avx512Vnni;

impl Avx512Vnni {
    pub(crate) fn is_supported() -> bool {
        avx512::is_supported() && is_x86_feature_detected!("avx512vnni")
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn run(kernel: impl FnOnce()) {
        kernel();
    }
}

impl ByteProducts for Avx512Vnni {
    type Bits = avx512::F32;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { Self::run(kernel) }

        fn add(lhs: __m512, rhs: __m512) -> __m512 {
            _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(lhs), _mm512_castps_si512(rhs)))
        }

        fn add_products(sums: __m512, unsigned: __m512, signed: __m512) -> __m512 {
            let (unsigned, signed) = (_mm512_castps_si512(unsigned), _mm512_castps_si512(signed));
            _mm512_castsi512_ps(_mm512_dpbusd_epi32(_mm512_castps_si512(sums), unsigned, signed))
        }
    }
}

/// The same instruction on 256 bits, which many processors without AVX-512 have.
#[derive(Clone, Copy)]
pub(crate) struct AvxVnni;

impl AvxVnni {
    pub(crate) fn is_supported() -> bool {
        avx2::is_supported() && is_x86_feature_detected!("avxvnni")
    }

    #[target_feature(enable = "avx2,fma,avxvnni")]
    fn run(kernel: impl FnOnce()) {
        kernel();
    }
}

impl ByteProducts for AvxVnni {
    type Bits = avx2::F32;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { Self::run(kernel) }
        fn add(lhs: __m256, rhs: __m256) -> __m256 { Avx2::add(lhs, rhs) }

        fn add_products(sums: __m256, unsigned: __m256, signed: __m256) -> __m256 {
            let (unsigned, signed) = (_mm256_castps_si256(unsigned), _mm256_castps_si256(signed));
            _mm256_castsi256_ps(_mm256_dpbusd_avx_epi32(_mm256_castps_si256(sums), unsigned, signed))
        }
    }
}

/// AVX2's own product of bytes saturates. So the even bytes and the odd ones are widened, and multiplied in 16 bits.
#[derive(Clone, Copy)]
pub(crate) struct Avx2;

impl ByteProducts for Avx2 {
    type Bits = avx2::F32;

    intrinsics! {
        fn enable(kernel: impl FnOnce()) { avx2::F32::enable(kernel) }

        fn add(lhs: __m256, rhs: __m256) -> __m256 {
            _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(lhs), _mm256_castps_si256(rhs)))
        }

        fn add_products(sums: __m256, unsigned: __m256, signed: __m256) -> __m256 {
            let (unsigned, signed) = (_mm256_castps_si256(unsigned), _mm256_castps_si256(signed));
            let even = _mm256_madd_epi16(
                _mm256_and_si256(unsigned, _mm256_set1_epi16(0xff)),
                _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(signed)),
            );
            let odd = _mm256_madd_epi16(_mm256_srli_epi16::<8>(unsigned), _mm256_srai_epi16::<8>(signed));
            Self::add(sums, _mm256_castsi256_ps(_mm256_add_epi32(even, odd)))
        }
    }
}
