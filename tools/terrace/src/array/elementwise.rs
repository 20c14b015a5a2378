//! Operators and elementwise functions.

use std::ops;

use terrace_core::Element;
use terrace_dialects::autodiff::StopGradient;
use terrace_dialects::build::broadcast::together_statically;
use terrace_dialects::build::complex::conjugate;
use terrace_dialects::build::make;
use terrace_dialects::graph::{Function, Predicate};

use super::operand::with_common_element;
use super::trace::op;
use super::{Array, Operand};

#[track_caller]
fn apply<const N: usize>(function: Function, operands: [Operand; N]) -> Array {
    op(operands, |b, operands| {
        let (conditions, values) = operands.split_at(usize::from(function == Function::Select));
        let values = with_common_element(b, values)?;
        let is_unsigned = b.ty(values[0]).element().is_unsigned();
        let function = if function == Function::ShiftRightArithmetic && is_unsigned {
            Function::ShiftRightLogical
        } else {
            function
        };
        let operands = together_statically(b, &[conditions, &values].concat())?;
        make(b, function.state(&operands))
    })
}

macro_rules! unary {
    ($($(#[doc = $doc:literal])* $method:ident $function:ident;)*) => {$(
        $(#[doc = $doc])*
        #[track_caller]
        pub fn $method(&self) -> Self {
            apply(Function::$function, [self.into()])
        }
    )*};
}

macro_rules! binary {
    ($($(#[doc = $doc:literal])* $method:ident $function:expr;)*) => {$(
        $(#[doc = $doc])*
        #[track_caller]
        pub fn $method(&self, other: impl Into<Operand>) -> Self {
            apply($function, [self.into(), other.into()])
        }
    )*};
}

/// The operators are `+ - * / % & | ^ << >>`, `-` and `!`, with the meanings of the `graph` dialect: integers wrap, and divide
/// toward zero.
impl Array {
    unary! {
        /// The magnitude, which is real even of a complex number.
        abs Abs;
        /// -1 or 1. Zeros and NaN stay as they are.
        sign Sign;
        /// Rounds down.
        floor Floor;
        /// Rounds up.
        ceil Ceil;
        /// Rounds to nearest, with ties to even.
        round_even RoundEven;
        /// The square root.
        sqrt Sqrt;
        /// `1 / sqrt(self)`.
        rsqrt Rsqrt;
        /// The exponential.
        exp Exp;
        /// `exp(self) - 1`, accurate near zero.
        expm1 Expm1;
        /// The natural logarithm.
        log Log;
        /// `log(1 + self)`, accurate near zero.
        log1p Log1p;
        /// The hyperbolic tangent.
        tanh Tanh;
        /// `1 / (1 + exp(-self))`.
        logistic Logistic;
        /// The sine.
        sin Sin;
        /// The cosine.
        cos Cos;
        /// The tangent.
        tan Tan;
        /// The error function.
        erf Erf;
        /// `1 - erf(self)`, accurate for large numbers.
        erfc Erfc;
        /// The real part of complex numbers.
        real Real;
        /// The imaginary part of complex numbers.
        imag Imag;
    }

    binary! {
        /// `self` to a power.
        pow Function::Pow;
        /// The lesser of each pair. It is NaN if either is.
        minimum Function::Min;
        /// The greater of each pair. It is NaN if either is.
        maximum Function::Max;
        /// The angle of the point whose ordinate is `self` and whose abscissa is `other`.
        atan2 Function::Atan2;
        /// The complex numbers with `self` as the real part and `other` as the imaginary part.
        complex Function::Complex;
        /// Where `self == other`.
        equal Function::Compare(Predicate::Eq);
        /// Where `self != other`.
        not_equal Function::Compare(Predicate::Ne);
        /// Where `self < other`.
        less Function::Compare(Predicate::Lt);
        /// Where `self <= other`.
        less_equal Function::Compare(Predicate::Le);
        /// Where `self > other`.
        greater Function::Compare(Predicate::Gt);
        /// Where `self >= other`.
        greater_equal Function::Compare(Predicate::Ge);
    }

    /// The complex conjugate. Real numbers stay as they are.
    #[track_caller]
    pub fn conj(&self) -> Self {
        op([self.into()], |b, operands| Ok(conjugate(b, operands[0])))
    }

    /// `on_true` where this array of booleans is true, and `on_false` elsewhere.
    #[track_caller]
    pub fn select(&self, on_true: impl Into<Operand>, on_false: impl Into<Operand>) -> Self {
        apply(Function::Select, [self.into(), on_true.into(), on_false.into()])
    }

    /// Each element, moved into a range.
    #[track_caller]
    pub fn clamp(&self, least: impl Into<Operand>, most: impl Into<Operand>) -> Self {
        self.maximum(least).minimum(most)
    }

    /// The same numbers in another type. Integers wrap, and floats round to nearest, or truncate and saturate to an integer.
    #[track_caller]
    pub fn cast(&self, element: Element) -> Self {
        self.reinterpret(Function::Convert, element)
    }

    /// The same bits in another type of the same width.
    #[track_caller]
    pub fn bitcast(&self, element: Element) -> Self {
        self.reinterpret(Function::Bitcast, element)
    }

    #[track_caller]
    fn reinterpret(&self, function: Function, element: Element) -> Self {
        op([self.into()], |b, operands| match b.ty(operands[0]) {
            ty if ty.element() == element => Ok(operands[0]),
            ty => make(b, function.state(operands).with_results([ty.with_element(element)])),
        })
    }

    /// The same numbers, which every gradient takes as constant.
    #[track_caller]
    pub fn stop_gradient(&self) -> Self {
        op([self.into()], |b, operands| make(b, StopGradient::state(operands[0])))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $assign:ident $assign_method:ident $function:ident;)*) => {$(
        operators!(@with_any $trait $method $function: Array, &Array);
        operators!(@after_number $trait $method $function: f64 Array, f64 &Array, i64 Array, i64 &Array);

        impl<T: Into<Operand>> ops::$assign<T> for Array {
            #[track_caller]
            fn $assign_method(&mut self, rhs: T) {
                *self = apply(Function::$function, [(&*self).into(), rhs.into()]);
            }
        }
    )*};
    (@with_any $trait:ident $method:ident $function:ident: $($lhs:ty),*) => {$(
        impl<T: Into<Operand>> ops::$trait<T> for $lhs {
            type Output = Array;

            #[track_caller]
            fn $method(self, rhs: T) -> Array {
                apply(Function::$function, [self.into(), rhs.into()])
            }
        }
    )*};
    // With one float type and one integer type, a literal on the left needs no suffix.
    (@after_number $trait:ident $method:ident $function:ident: $($lhs:ident $rhs:ty),*) => {$(
        impl ops::$trait<$rhs> for $lhs {
            type Output = Array;

            #[track_caller]
            fn $method(self, rhs: $rhs) -> Array {
                apply(Function::$function, [self.into(), rhs.into()])
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign Add;
    Sub sub SubAssign sub_assign Sub;
    Mul mul MulAssign mul_assign Mul;
    Div div DivAssign div_assign Div;
    Rem rem RemAssign rem_assign Rem;
    BitAnd bitand BitAndAssign bitand_assign And;
    BitOr bitor BitOrAssign bitor_assign Or;
    BitXor bitxor BitXorAssign bitxor_assign Xor;
    Shl shl ShlAssign shl_assign ShiftLeft;
    Shr shr ShrAssign shr_assign ShiftRightArithmetic;
}

macro_rules! prefix_operators {
    ($($trait:ident $method:ident $operand:ty;)*) => {$(
        impl ops::$trait for $operand {
            type Output = Array;

            #[track_caller]
            fn $method(self) -> Array {
                apply(Function::$trait, [self.into()])
            }
        }
    )*};
}

prefix_operators! {
    Neg neg Array;
    Neg neg &Array;
    Not not Array;
    Not not &Array;
}
