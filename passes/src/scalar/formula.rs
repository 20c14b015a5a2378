//! Writes `graph` elementwise ops as formulas: `(x + 1.0) * y` makes an add and a multiply.
//!
//! A number in a formula takes the type of the term beside it, so one formula serves scalars and vectors alike.

use std::cell::{Cell, RefCell};
use std::ops;

use smallvec::SmallVec;
use terrace_core::{Block, Body, Builder, Element, Op, Scalar, Type, Value};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::{scan, vector};

/// Replaces an op that has one result by a formula of its operands.
pub(super) fn expand(body: &mut Body, op: Op, formula: impl for<'a> FnOnce(&[Term<'a>]) -> Term<'a>) {
    let operands: SmallVec<[Value; 3]> = body.operands(op).into();
    let value = {
        let site = Site { body: RefCell::new(body), anchor: Cell::new(op) };
        let terms: SmallVec<[Term; 3]> = operands.iter().map(|&value| Term { site: &site, value }).collect();
        formula(&terms).value
    };
    body.replace_uses(body.result(op), value);
    body.erase(op);
}

/// Where the ops of a formula go.
struct Site<'a> {
    body: RefCell<&'a mut Body>,
    anchor: Cell<Op>,
}

/// A scalar or vector in a formula.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    site: &'a Site<'a>,
    value: Value,
}

/// A term, or a number that becomes one.
pub(super) trait Operand<'a>: Copy {
    /// This as a term of the type of `other`.
    fn like(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for Scalar {
    fn like(self, other: Term<'a>) -> Term<'a> {
        let ty = other.ty().with_element(self.element());
        other.build(|b| b.splat(ty, self))
    }
}

impl<'a> Operand<'a> for f64 {
    fn like(self, other: Term<'a>) -> Term<'a> {
        Scalar::float(other.element(), self).like(other)
    }
}

impl<'a> Operand<'a> for i64 {
    fn like(self, other: Term<'a>) -> Term<'a> {
        Scalar::int(other.element(), self).like(other)
    }
}

macro_rules! binary_methods {
    ($($method:ident = $function:expr;)*) => {$(
        pub(super) fn $method(self, other: impl Operand<'a>) -> Self {
            self.apply($function, &[other.like(self)])
        }
    )*};
}

impl<'a> Term<'a> {
    pub(super) fn ty(self) -> Type {
        self.site.body.borrow().ty(self.value)
    }

    pub(super) fn element(self) -> Element {
        self.ty().element()
    }

    /// Applies a function to this term and any others.
    pub(super) fn apply(self, function: Function, others: &[Self]) -> Self {
        let operands: SmallVec<[Value; 3]> = [self].iter().chain(others).map(|term| term.value).collect();
        self.build(|b| graph::apply(b, function, &operands))
    }

    binary_methods! {
        min = Function::Min;
        max = Function::Max;
        copy_sign = Function::CopySign;
        eq = Function::Compare(Predicate::Eq);
        ne = Function::Compare(Predicate::Ne);
        lt = Function::Compare(Predicate::Lt);
        gt = Function::Compare(Predicate::Gt);
        ge = Function::Compare(Predicate::Ge);
    }

    pub(super) fn abs(self) -> Self {
        self.apply(Function::Abs, &[])
    }

    /// This term, but `other` where the condition holds.
    pub(super) fn except(self, condition: Self, other: impl Operand<'a>) -> Self {
        condition.apply(Function::Select, &[other.like(self), self])
    }

    /// This term where the condition holds, and `other` elsewhere.
    pub(super) fn only_if(self, condition: Self, other: impl Operand<'a>) -> Self {
        condition.apply(Function::Select, &[self, other.like(self)])
    }

    pub(super) fn convert(self, element: Element) -> Self {
        self.build(|b| graph::convert(b, self.value, element))
    }

    pub(super) fn bitcast(self, element: Element) -> Self {
        self.build(|b| graph::bitcast(b, self.value, element))
    }

    /// Its bits, as a signed integer.
    pub(super) fn bits(self) -> Self {
        self.bitcast(self.element().to_signed())
    }

    /// How many lanes it has. A scalar has one.
    pub(super) fn lane_count(self) -> usize {
        self.ty().count().unwrap_or(1) as usize
    }

    /// One lane of a vector, or a scalar itself.
    pub(super) fn lane(self, lane: usize) -> Self {
        if self.ty().is_scalar() { self } else { self.build(|b| vector::Extract::build(b, self.value, vec![lane])) }
    }

    /// The vector with these lanes.
    pub(super) fn from_lanes(lanes: &[Self]) -> Self {
        let values: Vec<_> = lanes.iter().map(|lane| lane.value).collect();
        let ty = Type::vector(lanes.len(), lanes[0].element());
        lanes[0].build(|b| vector::FromElements::build(b, &values, ty))
    }

    /// This term, but `other` in the lanes where the condition holds. Unless there is one, `other` is not computed.
    pub(super) fn except_rarely(self, condition: Self, other: impl FnOnce() -> Self) -> Self {
        let any = (1..condition.lane_count()).fold(condition.lane(0), |any, lane| any | condition.lane(lane));
        let (rare, usual) = (self.region(&[], |_| [self.except(condition, other())]), self.region(&[], |_| [self]));
        let state = scan::If::state(any.value, rare, usual).with_results([self.ty()]);
        let op = self.with_builder(|b| b.create(state));
        self.build(|b| b.result(op))
    }

    /// The state after `count` steps of a loop.
    pub(super) fn iterate<const N: usize>(
        initial: [Self; N],
        count: i64,
        step: impl FnOnce([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let first = initial[0];
        let arguments: Vec<_> = [Type::index()].into_iter().chain(initial.map(Self::ty)).collect();
        let block = first.region(&arguments, |arguments| step(std::array::from_fn(|i| arguments[i + 1])));
        let state = scan::For::state(&initial.map(|term| term.value), &[0.into(), count.into()], 1, block);
        let op = first.with_builder(|b| b.create(state));
        std::array::from_fn(|i| first.build(|b| b.results(op)[i]))
    }

    /// A block that yields the terms that `fill` makes in it.
    fn region<const N: usize>(self, arguments: &[Type], fill: impl FnOnce(&[Self]) -> [Self; N]) -> Block {
        let block = self.with_builder(|b| b.region(arguments, |b, _| _ = scan::Yield::build(b, &[])));
        let (terminator, arguments) = self.with_builder(|b| (b.terminator(block), b.arguments(block).to_vec()));
        let outside = self.site.anchor.replace(terminator);
        let yielded = fill(&arguments.into_iter().map(|value| Self { value, ..self }).collect::<Vec<_>>());
        self.site.anchor.set(outside);
        self.with_builder(|b| b.set_operands(terminator, 0, &yielded.map(|term| term.value)));
        block
    }

    fn build(self, make: impl FnOnce(&mut Builder) -> Value) -> Self {
        Self { value: self.with_builder(make), ..self }
    }

    fn with_builder<T>(self, action: impl FnOnce(&mut Builder) -> T) -> T {
        action(&mut Builder::before(&mut self.site.body.borrow_mut(), self.site.anchor.get()))
    }
}

macro_rules! binary_operators {
    ($($operator:ident $method:ident = $function:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$operator<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.apply(Function::$function, &[other.like(self)])
            }
        }
    )*};
}

binary_operators! {
    Add add = Add;
    Sub sub = Sub;
    Mul mul = Mul;
    Div div = Div;
    BitAnd bitand = And;
    BitOr bitor = Or;
    BitXor bitxor = Xor;
    Shl shl = ShiftLeft;
    Shr shr = ShiftRightLogical;
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Function::Neg, &[])
    }
}
