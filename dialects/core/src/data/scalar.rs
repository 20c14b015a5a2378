//! One number of any element type.

use std::fmt;

use half::{bf16, f16};

use crate::Element;

/// One number. Scalars are equal when their types and bits are, so a NaN equals itself and the two zeros differ.
///
/// Where a method takes or gives one real value, a complex number stands for its real part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    element: Element,
    bits: u64,
    /// Zero unless the type is complex.
    imaginary_bits: u64,
}

impl Scalar {
    /// The number with these low bits.
    pub fn from_bits(element: Element, bits: u64) -> Self {
        Self { element, bits: bits & (u64::MAX >> (64 - element.part().bits())), imaginary_bits: 0 }
    }

    /// The complex number with these parts.
    ///
    /// # Panics
    /// Unless both are `f32` or both are `f64`.
    pub fn complex(real: Self, imag: Self) -> Self {
        let element = real.element.to_complex().filter(|it| [real.element, imag.element] == [it.part(); 2]);
        Self { element: element.expect("the parts are f32s or f64s"), bits: real.bits, imaginary_bits: imag.bits }
    }

    /// Its real part, which for a real number is itself.
    pub fn real(self) -> Self {
        Self::from_bits(self.element.part(), self.bits)
    }

    /// Its imaginary part, which for a real number is zero.
    pub fn imag(self) -> Self {
        Self::from_bits(self.element.part(), self.imaginary_bits)
    }

    /// An integer, wrapped to an integer type or rounded to a floating-point type.
    pub fn int(element: Element, value: i64) -> Self {
        Self::from_i128(element, value.into())
    }

    /// As [`Self::int`], for values that need more than 64 signed bits.
    pub fn from_i128(element: Element, value: i128) -> Self {
        match element {
            Element::F64 => (value as f64).into(),
            Element::F16 | Element::BF16 | Element::F32 => Self::from_f32(element, value as f32),
            Element::C64 | Element::C128 => Self::from_bits(element, Self::from_i128(element.part(), value).bits),
            _ => Self::from_bits(element, value as u64),
        }
    }

    /// A number rounded to a floating-point type, or truncated and saturated to an integer type, where NaN is 0.
    pub fn float(element: Element, value: f64) -> Self {
        match element {
            Element::F64 => value.into(),
            Element::F32 => (value as f32).into(),
            Element::F16 | Element::BF16 => Self::from_f32(element, round_to_odd(value)),
            Element::C64 | Element::C128 => Self::from_bits(element, Self::float(element.part(), value).bits),
            _ => {
                let (lowest, highest) = (Self::lowest(element).to_i128(), Self::highest(element).to_i128());
                Self::from_i128(element, (value as i128).clamp(lowest, highest))
            }
        }
    }

    fn from_f32(element: Element, value: f32) -> Self {
        match element {
            Element::F16 => Self::from_bits(element, f16::from_f32(value).to_bits().into()),
            Element::BF16 => Self::from_bits(element, bf16::from_f32(value).to_bits().into()),
            _ => value.into(),
        }
    }

    /// An `index`.
    pub fn index(value: i64) -> Self {
        Self::from_bits(Element::Index, value as u64)
    }

    /// The least value of a type: negative infinity for floating point, in both parts of a complex number.
    pub fn lowest(element: Element) -> Self {
        if element.is_complex() {
            Self::complex(Self::lowest(element.part()), Self::lowest(element.part()))
        } else if element.is_float() {
            Self::float(element, f64::NEG_INFINITY)
        } else {
            Self::from_bits(element, u64::from(element.is_signed()) << (element.bits() - 1))
        }
    }

    /// The greatest value of a type: infinity for floating point, in both parts of a complex number.
    pub fn highest(element: Element) -> Self {
        if element.is_complex() {
            Self::complex(Self::highest(element.part()), Self::highest(element.part()))
        } else if element.is_float() {
            Self::float(element, f64::INFINITY)
        } else {
            Self::from_bits(element, !Self::lowest(element).bits)
        }
    }

    /// Its type.
    pub fn element(self) -> Element {
        self.element
    }

    /// Its bits, extended with zeros.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Whether any bit is set.
    pub fn is_true(self) -> bool {
        self.bits | self.imaginary_bits != 0
    }

    /// The exact value of an integer.
    pub fn to_i128(self) -> i128 {
        let unused = 64 - self.element.part().bits();
        if self.element.is_signed() { (((self.bits << unused) as i64) >> unused).into() } else { self.bits.into() }
    }

    /// The value of an integer. A large `ui64` wraps.
    pub fn to_i64(self) -> i64 {
        self.to_i128() as i64
    }

    /// The value: exact for floating point, and rounded for integers.
    pub fn to_f64(self) -> f64 {
        match self.element {
            Element::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Element::BF16 => bf16::from_bits(self.bits as u16).to_f64(),
            Element::F32 | Element::C64 => f32::from_bits(self.bits as u32).into(),
            Element::F64 | Element::C128 => f64::from_bits(self.bits),
            _ => self.to_i128() as f64,
        }
    }

    pub(crate) fn read(element: Element, bytes: &[u8]) -> Self {
        if element.is_complex() {
            let part = element.part();
            return Self::complex(Self::read(part, bytes), Self::read(part, &bytes[part.bytes()..]));
        }
        let bits = match element.bytes() {
            1 => bytes[0].into(),
            2 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            4 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            _ => u64::from_le_bytes(std::array::from_fn(|i| bytes[i])),
        };
        Self::from_bits(element, bits)
    }

    pub(crate) fn write(self, bytes: &mut [u8]) {
        let size = self.element.part().bytes();
        bytes[..size].copy_from_slice(&self.bits.to_le_bytes()[..size]);
        if self.element.is_complex() {
            self.imag().write(&mut bytes[size..]);
        }
    }
}

/// Narrows so that rounding the result again, to fewer bits, is the same as rounding `value` once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | 1)
}

/// The literal that reads back as the same bits. NaN and the infinities are written in hexadecimal.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.element == Element::I1 {
            return self.is_true().fmt(f);
        }
        if self.element.is_complex() {
            return write!(f, "({},{})", self.real(), self.imag());
        }
        if !self.element.is_float() {
            return self.to_i128().fmt(f);
        }
        let value = self.to_f64();
        if !value.is_finite() {
            return write!(f, "0x{:01$X}", self.bits, 2 * self.element.bytes());
        }
        let reads_back = |text: &String| text.parse().is_ok_and(|read| Self::float(self.element, read) == *self);
        let text = [6, 8].into_iter().map(|digits| format!("{value:.digits$e}")).find(reads_back);
        let text = text.unwrap_or_else(|| format!("{value:e}"));
        let (digits, exponent) = text.split_once('e').ok_or(fmt::Error)?;
        write!(f, "{digits}e{:+03}", exponent.parse::<i32>().map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} : {}", self.element)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_to_half_rounds_once() {
        let just_above_a_tie = 1.0 + 2_f64.powi(-11) + 2_f64.powi(-40);
        assert_eq!(Scalar::float(Element::F16, just_above_a_tie).bits(), 0x3C01);
        assert_eq!(Scalar::float(Element::F16, 1.0 + 2_f64.powi(-11)).bits(), 0x3C00);
        assert_eq!(Scalar::float(Element::BF16, -1e300), Scalar::lowest(Element::BF16));
    }

    #[test]
    fn floats_saturate_to_integers() {
        assert_eq!(Scalar::float(Element::I8, -300.0).to_i64(), -128);
        assert_eq!(Scalar::float(Element::U64, 1e30).bits(), u64::MAX);
        assert_eq!(Scalar::float(Element::I32, f64::NAN).to_i64(), 0);
    }
}
