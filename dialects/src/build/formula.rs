//! Elementwise ops written as arithmetic: `formula(b, [x], |[x]| (x.exp() + 1.0).log())`.
//!
//! A number in a formula takes the type of the term beside it, so one formula serves scalars, vectors and tensors alike.

use std::cell::{Cell, RefCell};
use std::ops;

use smallvec::SmallVec;
use terrace_core::{Block, Body, Builder, Element, Op, Scalar, Type, Value};

use super::reductions::reduce;
use super::tensors::element_of;
use crate::graph::{self, Function, Predicate};
use crate::{scan, vector};

/// Builds a formula of some scalars, or of some vectors or tensors of one shape.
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
    let site = Site::new(b.reborrow());
    let terms = operands.map(|value| Term(Content::Built(&site, value)));
    write(terms).into_iter().map(|term| term.value()).collect()
}

/// Replaces an op that has one result by a formula of its operands.
pub fn expand(body: &mut Body, op: Op, write: impl for<'f> FnOnce(&[Term<'f>]) -> Term<'f>) {
    let operands: SmallVec<[Value; 3]> = body.operands(op).into();
    let value = {
        let site = Site::new(Builder::before(body, op));
        let terms: SmallVec<[Term; 3]> = operands.iter().map(|&value| Term(Content::Built(&site, value))).collect();
        write(&terms).value()
    };
    body.replace_uses(body.result(op), value);
    body.erase(op);
}

/// Where the ops of a formula go.
struct Site<'f> {
    builder: RefCell<Builder<'f>>,
    /// The block of the branch or loop that the formula is filling, if any.
    region: Cell<Option<Block>>,
}

impl<'f> Site<'f> {
    fn new(builder: Builder<'f>) -> Self {
        Self { builder: builder.into(), region: Cell::new(None) }
    }

    fn build<T>(&self, action: impl FnOnce(&mut Builder) -> T) -> T {
        let builder = &mut self.builder.borrow_mut();
        match self.region.get() {
            Some(block) => action(&mut builder.moved_to_end(block)),
            None => action(builder),
        }
    }
}

/// A value in a formula.
#[derive(Clone, Copy)]
pub struct Term<'f>(Content<'f>);

#[derive(Clone, Copy)]
enum Content<'f> {
    Built(&'f Site<'f>, Value),
    /// A number in a formula that is evaluated and not built. Such a formula is elementwise.
    Known(Scalar),
}

/// A term, or a number that becomes one.
pub trait Operand<'f>: Copy {
    /// This as a term in the shape of `other`. A Rust number takes its element type too.
    fn beside(self, other: Term<'f>) -> Term<'f>;
}

impl<'f> Operand<'f> for Term<'f> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'f> Operand<'f> for Scalar {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        if other.number().is_some() {
            return Term::known(self);
        }
        other.then(|b| graph::filled_like(b, other.value(), self))
    }
}

impl<'f> Operand<'f> for f64 {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        Scalar::float(other.element(), self).beside(other)
    }
}

impl<'f> Operand<'f> for i64 {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        Scalar::int(other.element(), self).beside(other)
    }
}

macro_rules! methods {
    (unary: $($unary:ident $unary_function:expr),*; binary: $($binary:ident $binary_function:expr),*;) => {
        $(
            #[doc = concat!("Applies `", stringify!($unary_function), "`.")]
            pub fn $unary(self) -> Self {
                self.apply($unary_function, &[])
            }
        )*
        $(
            #[doc = concat!("Applies `", stringify!($binary_function), "`.")]
            pub fn $binary(self, other: impl Operand<'f>) -> Self {
                self.apply($binary_function, &[other.beside(self)])
            }
        )*
    };
}

impl<'f> Term<'f> {
    fn ty(self) -> Type {
        match self.0 {
            Content::Built(site, value) => site.builder.borrow().ty(value),
            Content::Known(number) => number.element().into(),
        }
    }

    /// A term that makes the formula around it compute numbers instead of building ops.
    pub(super) fn known(number: Scalar) -> Self {
        Self(Content::Known(number))
    }

    /// What it is, if its formula computes numbers.
    pub(super) fn number(self) -> Option<Scalar> {
        if let Content::Known(number) = self.0 { Some(number) } else { None }
    }

    fn built(self) -> (&'f Site<'f>, Value) {
        let Content::Built(site, value) = self.0 else { unreachable!("only elementwise formulas are evaluated") };
        (site, value)
    }

    fn site(self) -> &'f Site<'f> {
        self.built().0
    }

    /// Its element type.
    pub fn element(self) -> Element {
        self.ty().element()
    }

    pub(super) fn value(self) -> Value {
        self.built().1
    }

    /// Runs a function on a builder at the place of the formula's next op.
    pub(super) fn build<T>(self, action: impl FnOnce(&mut Builder) -> T) -> T {
        self.site().build(action)
    }

    pub(super) fn then(self, make: impl FnOnce(&mut Builder) -> Value) -> Self {
        Self(Content::Built(self.site(), self.build(make)))
    }

    /// Applies a function to this term and any others.
    pub fn apply(self, function: Function, others: &[Self]) -> Self {
        let numbers: Option<SmallVec<[Scalar; 3]>> = [self].iter().chain(others).map(|term| term.number()).collect();
        if let Some(numbers) = numbers {
            return Self::known(function.evaluate(&numbers, function.result(numbers[numbers.len() - 1].element())));
        }
        let operands: SmallVec<[Value; 3]> = [self].iter().chain(others).map(|term| term.value()).collect();
        self.then(|b| graph::apply(b, function, &operands))
    }

    /// The same number in another element type.
    pub fn convert(self, element: Element) -> Self {
        if let Some(number) = self.number() {
            return Self::known(Function::Convert.evaluate(&[number], element));
        }
        self.then(|b| graph::convert(b, self.value(), element))
    }

    /// The same bits as another element type.
    pub fn bitcast(self, element: Element) -> Self {
        self.then(|b| graph::bitcast(b, self.value(), element))
    }

    /// Its bits, as a signed integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.element().to_signed())
    }

    /// `replacement` where the condition holds, and itself elsewhere.
    pub fn unless(self, condition: Self, replacement: impl Operand<'f>) -> Self {
        condition.apply(Function::Select, &[replacement.beside(self), self])
    }

    /// Itself where the condition holds, and `replacement` elsewhere.
    pub fn only_if(self, condition: Self, replacement: impl Operand<'f>) -> Self {
        condition.apply(Function::Select, &[self, replacement.beside(self)])
    }

    /// Whether a predicate holds of it and another.
    pub fn compare(self, predicate: Predicate, other: impl Operand<'f>) -> Self {
        self.apply(Function::Compare(predicate), &[other.beside(self)])
    }

    /// The absolute value, but with a slope of ±1 at ±0, so that a smooth function made from it has the right one.
    pub fn magnitude(self) -> Self {
        self.copy_sign(1.0)
    }

    /// Whether it is NaN.
    pub fn nan(self) -> Self {
        self.ne(self)
    }

    /// Whether it is neither infinite nor NaN.
    pub fn finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    methods! {
        unary: abs Function::Abs, sqrt Function::Sqrt, exp Function::Exp, expm1 Function::Expm1, log Function::Log,
            log1p Function::Log1p, sin Function::Sin, cos Function::Cos, tan Function::Tan, erf Function::Erf,
            round_even Function::RoundEven, floor Function::Floor, ceil Function::Ceil, trunc Function::Trunc,
            tanh Function::Tanh, logistic Function::Logistic, erfc Function::Erfc, cbrt Function::Cbrt,
            real Function::Real, imag Function::Imag;
        binary: min Function::Min, max Function::Max, pow Function::Pow, atan2 Function::Atan2, copy_sign Function::CopySign,
            eq Function::Compare(Predicate::Eq), ne Function::Compare(Predicate::Ne),
            lt Function::Compare(Predicate::Lt), le Function::Compare(Predicate::Le),
            gt Function::Compare(Predicate::Gt), ge Function::Compare(Predicate::Ge);
    }
}

/// The lanes of vectors.
impl Term<'_> {
    /// How many lanes it has. A scalar has one.
    pub fn lane_count(self) -> usize {
        self.ty().count().unwrap_or(1) as usize
    }

    /// One lane of a vector, or a scalar itself.
    pub fn lane(self, lane: usize) -> Self {
        if self.ty().is_scalar() { self } else { self.then(|b| vector::Extract::build(b, self.value(), vec![lane])) }
    }

    /// The vector with these lanes.
    pub fn from_lanes(lanes: &[Self]) -> Self {
        let values: Vec<_> = lanes.iter().map(|lane| lane.value()).collect();
        let ty = Type::vector(lanes.len(), lanes[0].element());
        lanes[0].then(|b| vector::FromElements::build(b, &values, ty))
    }
}

/// Branches and loops.
impl Term<'_> {
    /// The scalar that combines all of its lanes or elements.
    pub(super) fn overall(self, function: Function) -> Self {
        if !self.ty().is_tensor() {
            return (1..self.lane_count()).fold(self.lane(0), |all, lane| all.apply(function, &[self.lane(lane)]));
        }
        let axes = Vec::from_iter(0..self.ty().rank());
        self.then(|b| {
            let reduced = reduce(b, function, self.value(), &axes).expect("the function accepts the elements");
            element_of(b, reduced)
        })
    }

    /// As [`Self::unless`], but the replacement is computed only if some lane or element needs it.
    pub fn unless_rarely(self, condition: Self, replacement: impl FnOnce() -> Self) -> Self {
        let any = condition.overall(Function::Or);
        let rare = self.region(&[], |_| [self.unless(condition, replacement())]);
        let usual = self.region(&[], |_| [self]);
        let types = [self.ty()];
        self.then(|b| scan::If::build(b, any.value(), rare, usual, &types).results(b)[0])
    }

    /// The state after `count` steps of a loop.
    pub fn iterate<const N: usize>(
        initial: [Self; N],
        count: i64,
        step: impl FnOnce([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let first = initial[0];
        let arguments: Vec<_> = [Type::index()].into_iter().chain(initial.map(Self::ty)).collect();
        let block = first.region(&arguments, |arguments| step(std::array::from_fn(|i| arguments[i + 1])));
        let state = scan::For::state(&initial.map(|term| term.value()), &[0.into(), count.into()], 1, block);
        let op = first.site().build(|b| b.create(state));
        std::array::from_fn(|i| first.then(|b| b.results(op)[i]))
    }

    /// A block that yields the terms that `fill` makes in it.
    fn region<const N: usize>(self, types: &[Type], fill: impl FnOnce(&[Self]) -> [Self; N]) -> Block {
        let block = self.site().build(|b| b.new_block(types));
        let arguments: Vec<_> = (0..types.len()).map(|i| self.then(|b| b.arguments(block)[i])).collect();
        let yielded = self.inside(block, || fill(&arguments)).map(|term| term.value());
        self.site().build(|b| scan::Yield::build(&mut b.moved_to_end(block), &yielded));
        block
    }

    /// Sends the ops of the formula to a block while `write` runs.
    pub(super) fn inside<T>(self, block: Block, write: impl FnOnce() -> T) -> T {
        let outside = self.site().region.replace(Some(block));
        let written = write();
        self.site().region.set(outside);
        written
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident),*; after a number: $($other:ident $other_method:ident),*) => {
        $(impl<'f, R: Operand<'f>> ops::$operator<R> for Term<'f> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.apply(Function::$function, &[other.beside(self)])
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
        self.apply(Function::Neg, &[])
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Function::Not, &[])
    }
}
