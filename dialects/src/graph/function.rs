//! The elementwise functions and their values. Every dialect's arithmetic is defined through them.

use std::cmp::Ordering;

use terrace_core::{Element, Scalar, keywords};

use crate::build::complex;

keywords! {
    /// A comparison. All but `ne` are false if an operand is NaN. Complex numbers go by their real parts, and if those are
    /// equal by their imaginary parts.
    Predicate { Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge" }
}

impl Predicate {
    /// Whether it holds of operands that are so ordered.
    pub fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(
            self == Self::Ne,
            match self {
                Self::Eq => Ordering::is_eq,
                Self::Ne => Ordering::is_ne,
                Self::Lt => Ordering::is_lt,
                Self::Le => Ordering::is_le,
                Self::Gt => Ordering::is_gt,
                Self::Ge => Ordering::is_ge,
            },
        )
    }
}

/// A function of numbers. Each is documented on the `graph` op of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Function {
    Add, Sub, Mul, Div, Rem, Pow, Min, Max, Neg, Abs, Sign,
    And, Or, Xor, Not, ShiftLeft, ShiftRightLogical, ShiftRightArithmetic, Popcount, LeadingZeros,
    Floor, Ceil, Trunc, Round, RoundEven, CopySign, Fma, Sqrt,
    Rsqrt, Cbrt, Exp, Expm1, Log, Log1p, Tanh, Logistic, Sin, Cos, Tan, Atan2, Erf, Erfc,
    Compare(Predicate), Select, Convert, Bitcast, Barrier,
    Complex, Real, Imag,
}

impl Function {
    /// Whether its operands may have this element type. For a select, that is the type of the choices.
    pub fn accepts(self, element: Element) -> bool {
        use Function::*;
        if element.is_complex() {
            let is_arithmetic = matches!(self, Add | Sub | Mul | Div | Pow | Min | Max | Neg | Abs | Sign);
            let is_root = matches!(self, Sqrt | Rsqrt | Cbrt);
            let is_elementary = matches!(self, Exp | Expm1 | Log | Log1p | Tanh | Logistic | Sin | Cos | Tan | Atan2);
            let takes_any = matches!(self, Compare(_) | Select | Convert | Barrier | Real | Imag);
            return is_arithmetic || is_root || is_elementary || takes_any;
        }
        match self {
            Complex => element.to_complex().is_some(),
            Real | Imag => false,
            Compare(_) | Select | Convert | Bitcast | Barrier => true,
            Add | Sub | Mul | Div | Rem | Pow | Min | Max | Neg | Abs | Sign => element != Element::I1,
            And | Or | Xor | Not => !element.is_float(),
            ShiftLeft | ShiftRightLogical | ShiftRightArithmetic | Popcount | LeadingZeros => {
                !element.is_float() && element != Element::I1
            }
            _ => element.is_float(),
        }
    }

    /// The type of its result for operands of a type that it accepts. The two casts may give any other.
    pub fn result(self, element: Element) -> Element {
        match self {
            Self::Compare(_) => Element::I1,
            Self::Complex => element.to_complex().unwrap_or(element),
            Self::Real | Self::Imag | Self::Abs => element.part(),
            _ => element,
        }
    }

    /// The value that leaves the other operand as it is, for the functions whose operands a reduction may regroup.
    pub fn identity(self, element: Element) -> Option<Scalar> {
        Some(match self {
            Self::Add if element.is_complex() => Self::Neg.evaluate(&[Scalar::int(element, 0)], element),
            Self::Add => Scalar::float(element, -0.0),
            Self::Mul => Scalar::int(element, 1),
            Self::Min => Scalar::highest(element),
            Self::Max => Scalar::lowest(element),
            Self::And => Scalar::int(element, -1),
            Self::Or | Self::Xor => Scalar::int(element, 0),
            _ => return None,
        })
    }

    /// Its value. `result` is the result's type, which only the casts need to be told.
    pub fn evaluate(self, operands: &[Scalar], result: Element) -> Scalar {
        let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
        let is_float = x.element().is_float();
        match self {
            Self::Select => operands[if x.is_true() { 1 } else { 2 }],
            Self::Barrier => x,
            Self::Bitcast => Scalar::from_bits(result, x.bits()),
            Self::Complex => Scalar::complex(x, y),
            Self::Real => x.real(),
            Self::Imag => x.imag(),
            Self::Convert if result == Element::I1 => (x.to_f64() != 0.0 || x.imag().to_f64() != 0.0).into(),
            Self::Convert if result.is_complex() => {
                Scalar::complex(self.evaluate(&[x.real()], result.part()), self.evaluate(&[x.imag()], result.part()))
            }
            Self::Convert if x.element().is_complex() => self.evaluate(&[x.real()], result),
            _ if x.element().is_complex() => complex::evaluate(self, x, y),
            Self::Convert if is_float => Scalar::float(result, x.to_f64()),
            Self::Convert => Scalar::from_i128(result, x.to_i128()),
            Self::Compare(predicate) if is_float => predicate.holds(x.to_f64().partial_cmp(&y.to_f64())).into(),
            Self::Compare(predicate) => predicate.holds(Some(x.to_i128().cmp(&y.to_i128()))).into(),
            _ if is_float => self.on_floats(x, y, operands[operands.len() - 1]),
            _ => Scalar::from_i128(result, self.on_integers(x, y)),
        }
    }

    fn on_floats(self, x: Scalar, y: Scalar, z: Scalar) -> Scalar {
        let element = x.element();
        let sign = 1 << (element.bits() - 1);
        let value = match self {
            Self::Neg => return Scalar::from_bits(element, x.bits() ^ sign),
            Self::Abs => return Scalar::from_bits(element, x.bits() & !sign),
            Self::CopySign => return Scalar::from_bits(element, (x.bits() & !sign) | (y.bits() & sign)),
            Self::Fma if element == Element::F64 => libm::fma(x.to_f64(), y.to_f64(), z.to_f64()),
            Self::Fma => libm::fmaf(x.to_f64() as f32, y.to_f64() as f32, z.to_f64() as f32).into(),
            // Rounding an exact `f64` result again to `f32` is the same as rounding once, for the basic operations.
            _ => self.on_f64(x.to_f64(), y.to_f64()),
        };
        Scalar::float(element, if element.is_half() { (value as f32).into() } else { value })
    }

    fn on_f64(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Add => x + y,
            Self::Sub => x - y,
            Self::Mul => x * y,
            Self::Div => x / y,
            Self::Rem => libm::fmod(x, y),
            Self::Pow => libm::pow(x, y),
            Self::Min | Self::Max if x.is_nan() || y.is_nan() => f64::NAN,
            Self::Min => std::cmp::min_by(x, y, f64::total_cmp),
            Self::Max => std::cmp::max_by(x, y, f64::total_cmp),
            Self::Sign if x == 0.0 => x,
            Self::Sign => x.signum(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Trunc => x.trunc(),
            Self::Round => x.round(),
            Self::RoundEven => x.round_ties_even(),
            Self::Sqrt => x.sqrt(),
            Self::Rsqrt => 1.0 / x.sqrt(),
            Self::Cbrt => libm::cbrt(x),
            Self::Exp => libm::exp(x),
            Self::Expm1 => libm::expm1(x),
            Self::Log => libm::log(x),
            Self::Log1p => libm::log1p(x),
            Self::Tanh => libm::tanh(x),
            Self::Logistic => libm::exp(x.min(0.0)) / (1.0 + libm::exp(-x.abs())),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tan => libm::tan(x),
            Self::Atan2 => libm::atan2(x, y),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            _ => unreachable!("{self:?} does not accept floats"),
        }
    }

    /// The result before it is wrapped to its type.
    fn on_integers(self, lhs: Scalar, rhs: Scalar) -> i128 {
        let (x, y, width) = (lhs.to_i128(), rhs.to_i128(), lhs.element().bits());
        let shift = rhs.bits().min(width.into());
        match self {
            Self::Add => x + y,
            Self::Sub => x - y,
            Self::Mul => x.wrapping_mul(y),
            Self::Div => x.checked_div(y).unwrap_or(-1),
            Self::Rem => x.checked_rem(y).unwrap_or(x),
            Self::Pow if y < 0 && x.abs() != 1 => 0,
            Self::Pow => (0..width).rev().fold(1, |power: i128, bit| {
                power.wrapping_mul(power).wrapping_mul(if (y >> bit) & 1 == 1 { x } else { 1 })
            }),
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sign => x.signum(),
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::Not => !x,
            Self::ShiftLeft => x << shift,
            Self::ShiftRightLogical => i128::from(lhs.bits()) >> shift,
            Self::ShiftRightArithmetic => Scalar::from_bits(lhs.element().to_signed(), lhs.bits()).to_i128() >> shift,
            Self::Popcount => lhs.bits().count_ones().into(),
            Self::LeadingZeros => (lhs.bits().leading_zeros() - (64 - width)).into(),
            _ => unreachable!("{self:?} does not accept integers"),
        }
    }
}
