//! Elementwise ops written as arithmetic: `formula(b, [x], |[x]| (x.exp() + 1.0).log())`.

use std::cell::RefCell;
use std::ops;

use crate::graph::{self, Function, Predicate};
use terrace_core::{Builder, Element, Scalar, Value};

use super::tensors::constant_like;

/// Builds a formula of some scalars, or of some tensors of one shape.
pub fn formula<const N: usize>(
    b: &mut Builder,
    operands: [Value; N],
    write: impl for<'f> FnOnce([Term<'f>; N]) -> Term<'f>,
) -> Value {
    formulas(b, operands, |terms| vec![write(terms)])[0]
}

/// As [`formula`], for several that share their terms.
pub fn formulas<const N: usize>(
    b: &mut Builder,
    operands: [Value; N],
    write: impl for<'f> FnOnce([Term<'f>; N]) -> Vec<Term<'f>>,
) -> Vec<Value> {
    let elements = operands.map(|value| b.ty(value).element());
    let builder = RefCell::new(b);
    let emit = |make: &dyn Fn(&mut Builder) -> Value| {
        let b = &mut **builder.borrow_mut();
        let value = make(b);
        (value, b.ty(value).element())
    };
    let terms = std::array::from_fn(|i| Term { value: operands[i], element: elements[i], emit: &emit });
    write(terms).into_iter().map(|term| term.value).collect()
}

/// Runs a function on the formula's builder, and gives the value that it made with its element type.
type Emit<'f> = &'f dyn Fn(&dyn Fn(&mut Builder) -> Value) -> (Value, Element);

/// A value in a formula.
#[derive(Clone, Copy)]
pub struct Term<'f> {
    value: Value,
    element: Element,
    emit: Emit<'f>,
}

/// A term, or a number that takes the type of the term beside it.
pub trait Operand<'f>: Copy {
    fn beside(self, other: Term<'f>) -> Term<'f>;
}

impl<'f> Operand<'f> for Term<'f> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'f> Operand<'f> for f64 {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        other.constant(Scalar::float(other.element, self))
    }
}

impl<'f> Operand<'f> for i64 {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        other.constant(Scalar::int(other.element, self))
    }
}

macro_rules! methods {
    (unary: $($unary:ident $unary_function:expr),*; binary: $($binary:ident $binary_function:expr),*;) => {
        $(pub fn $unary(self) -> Self {
            self.apply($unary_function, [self])
        })*

        $(pub fn $binary(self, other: impl Operand<'f>) -> Self {
            self.apply($binary_function, [self, other.beside(self)])
        })*
    };
}

impl<'f> Term<'f> {
    pub fn element(self) -> Element {
        self.element
    }

    fn then(self, make: impl Fn(&mut Builder) -> Value) -> Self {
        let (value, element) = (self.emit)(&make);
        Self { value, element, ..self }
    }

    fn apply<const N: usize>(self, function: Function, operands: [Self; N]) -> Self {
        self.then(|b| graph::apply(b, function, &operands.map(|operand| operand.value)))
    }

    fn constant(self, value: Scalar) -> Self {
        self.then(|b| constant_like(b, self.value, value))
    }

    pub fn convert(self, element: Element) -> Self {
        self.then(|b| graph::convert(b, self.value, element))
    }

    pub fn bitcast(self, element: Element) -> Self {
        self.then(|b| graph::bitcast(b, self.value, element))
    }

    /// `replacement` where the condition holds, and itself elsewhere.
    pub fn unless(self, condition: Self, replacement: impl Operand<'f>) -> Self {
        self.apply(Function::Select, [condition, replacement.beside(self), self])
    }

    pub fn compare(self, predicate: Predicate, other: impl Operand<'f>) -> Self {
        self.apply(Function::Compare(predicate), [self, other.beside(self)])
    }

    /// The absolute value, but with a slope of ±1 at ±0, so that a smooth function made from it has the right one.
    pub fn magnitude(self) -> Self {
        self.copy_sign(1.0)
    }

    pub fn nan(self) -> Self {
        self.compare(Predicate::Ne, self)
    }

    pub fn finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    methods! {
        unary: abs Function::Abs, sqrt Function::Sqrt, exp Function::Exp, expm1 Function::Expm1, log Function::Log,
            log1p Function::Log1p, sin Function::Sin, cos Function::Cos, tan Function::Tan, erf Function::Erf,
            round_even Function::RoundEven, floor Function::Floor, ceil Function::Ceil,
            tanh Function::Tanh, logistic Function::Logistic;
        binary: min Function::Min, max Function::Max, pow Function::Pow, atan2 Function::Atan2, copy_sign Function::CopySign,
            eq Function::Compare(Predicate::Eq), lt Function::Compare(Predicate::Lt),
            le Function::Compare(Predicate::Le), gt Function::Compare(Predicate::Gt),
            ge Function::Compare(Predicate::Ge);
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident),*; after a number: $($other:ident $other_method:ident),*) => {
        $(impl<'f, R: Operand<'f>> ops::$operator<R> for Term<'f> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.apply(Function::$function, [self, other.beside(self)])
            }
        })*

        $(impl<'f> ops::$other<Term<'f>> for f64 {
            type Output = Term<'f>;

            fn $other_method(self, other: Term<'f>) -> Term<'f> {
                ops::$other::$other_method(self.beside(other), other)
            }
        })*
    };
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Rem rem Rem, Shl shl ShiftLeft, Shr shr ShiftRightLogical;
    after a number: Sub sub, Div div
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Function::Neg, [self])
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Function::Not, [self])
    }
}
