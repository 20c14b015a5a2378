//! Vectors whose lanes are four bytes of an input, or one 32-bit sum of their products.
//!
//! With four steps of the depth in each lane, a product of bytes looks like any other to the kernels. Every instruction
//! set gives the exact sums, which wrap.

use std::ops::Add;

use super::{Number, Simd, portable};

/// Four bytes, or an `i32`, at any address.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Word([u8; 4]);

impl Add for Word {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(i32::from_ne_bytes(self.0).wrapping_add(i32::from_ne_bytes(other.0)).to_ne_bytes())
    }
}

impl Number for Word {
    const ZERO: Self = Self([0; 4]);
}

/// The arithmetic of one instruction set. Its methods require that the host has it.
pub(crate) trait ByteProducts: Copy + 'static {
    /// The vector that holds the bits and moves them.
    type Bits: Simd<Scalar = f32>;

    /// As [`Simd::enable`].
    unsafe fn enable(kernel: impl FnOnce());
    unsafe fn add(lhs: Self::Bits, rhs: Self::Bits) -> Self::Bits;
    /// Adds to each lane of `sums` the four products of the bytes in that lane.
    unsafe fn add_products(sums: Self::Bits, unsigned: Self::Bits, signed: Self::Bits) -> Self::Bits;
}

/// The left input is signed and the right one unsigned, or else the other way round.
#[derive(Clone, Copy)]
pub(crate) struct Quads<P: ByteProducts, const LEFT_IS_SIGNED: bool>(P::Bits);

impl<P: ByteProducts, const LEFT_IS_SIGNED: bool> Simd for Quads<P, LEFT_IS_SIGNED> {
    type Scalar = Word;
    const LANES: usize = P::Bits::LANES;
    const TILE_VECTORS: usize = P::Bits::TILE_VECTORS;

    super::intrinsics! {
        fn enable(kernel: impl FnOnce()) { P::enable(kernel) }
        fn splat(value: Word) -> Self { Self(P::Bits::splat(f32::from_ne_bytes(value.0))) }
        fn load(from: *const Word) -> Self { Self(from.cast::<P::Bits>().read_unaligned()) }
        fn store(self, to: *mut Word) { to.cast::<P::Bits>().write_unaligned(self.0) }
        fn add(self, other: Self) -> Self { Self(P::add(self.0, other.0)) }
        fn sum(self) -> Word { self.to_array().into_iter().fold(Word::ZERO, Add::add) }
        fn prefetch(line: *const u8) { P::Bits::prefetch(line) }

        fn interleave(self, other: Self) -> [Self; 2] {
            let [low, high] = self.0.interleave(other.0);
            [Self(low), Self(high)]
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self {
            let (unsigned, signed) = if LEFT_IS_SIGNED { (factor, self) } else { (self, factor) };
            Self(P::add_products(addend.0, unsigned.0, signed.0))
        }
    }
}

/// For any host.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl ByteProducts for Portable {
    type Bits = portable::F32;

    #[inline(never)]
    unsafe fn enable(kernel: impl FnOnce()) {
        kernel();
    }

    #[inline(always)]
    unsafe fn add(lhs: Self::Bits, rhs: Self::Bits) -> Self::Bits {
        Self::Bits::from_fn(|lane| f32::from_bits(lhs.0[lane].to_bits().wrapping_add(rhs.0[lane].to_bits())))
    }

    #[inline(always)]
    unsafe fn add_products(sums: Self::Bits, unsigned: Self::Bits, signed: Self::Bits) -> Self::Bits {
        Self::Bits::from_fn(|lane| {
            let pairs = unsigned.0[lane].to_ne_bytes().into_iter().zip(signed.0[lane].to_ne_bytes());
            let products: i32 = pairs.map(|(lhs, rhs)| i32::from(lhs) * i32::from(rhs.cast_signed())).sum();
            f32::from_bits(sums.0[lane].to_bits().wrapping_add_signed(products))
        })
    }
}
