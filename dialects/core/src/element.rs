//! The types of numbers.

use std::fmt;

/// The type of a scalar, or of the elements of a tensor, vector or buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Element {
    I1,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    /// A size or position: a signed integer of 64 bits.
    Index,
    /// A complex number: two `f32`s, the real part first.
    C64,
    /// A complex number: two `f64`s, the real part first.
    C128,
}

impl Element {
    /// Every element type.
    pub const ALL: &[Self] = {
        use Element::*;
        &[I1, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Index, C64, C128]
    };

    /// Its spelling in the text.
    pub fn name(self) -> &'static str {
        #[rustfmt::skip]
        const NAMES: [&str; Element::ALL.len()] = [
            "i1", "i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64", "f16", "bf16", "f32", "f64", "index",
            "complex<f32>", "complex<f64>",
        ];
        NAMES[self as usize]
    }

    /// The element type with this spelling. `si32` is another spelling of `i32`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.strip_prefix('s').filter(|rest| matches!(*rest, "i8" | "i16" | "i32" | "i64")).unwrap_or(name);
        Self::ALL.iter().copied().find(|element| element.name() == name)
    }

    /// The width of a value.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::I1 => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 | Self::Index | Self::C64 => 64,
            Self::C128 => 128,
        }
    }

    /// The room a value takes in memory. An `i1` takes a byte, which is 0 or 1.
    #[inline]
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Whether it is a real floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether it is an integer type, `i1` and `index` included.
    pub fn is_integer(self) -> bool {
        !self.is_float() && !self.is_complex()
    }

    /// Whether it is a real or complex floating-point type.
    pub fn is_inexact(self) -> bool {
        !self.is_integer()
    }

    /// Whether it is a complex type.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }

    /// The type of the real and the imaginary part of a complex type. Any other type is its own.
    pub fn part(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            _ => self,
        }
    }

    /// The complex type whose parts are `f32` or `f64`. A complex type is its own, and other types have none.
    pub fn to_complex(self) -> Option<Self> {
        match self.part() {
            Self::F32 => Some(Self::C64),
            Self::F64 => Some(Self::C128),
            _ => None,
        }
    }

    /// Whether it is `f16` or `bf16`, which compute in `f32`.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// Whether it is an integer type with negative values. `i1` has none.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Index)
    }

    /// Whether it is one of the `ui` types.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The plain integer type of the same width.
    pub fn to_signed(self) -> Self {
        match self.bits() {
            1 => Self::I1,
            8 => Self::I8,
            16 => Self::I16,
            32 => Self::I32,
            _ => Self::I64,
        }
    }

    /// The unsigned integer type of the same width.
    pub fn to_unsigned(self) -> Self {
        match self.bits() {
            1 => Self::I1,
            8 => Self::U8,
            16 => Self::U16,
            32 => Self::U32,
            _ => Self::U64,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
