//! Defines upstream's ops through the elementwise functions of `graph`.

use smallvec::SmallVec;
use terrace_core::{Body, Datum, Element, Machine, Op, Result, Scalar, Type, ensure};

use crate::graph::{self, Function};

/// How an upstream op reads the bits of an operand or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reading {
    /// As floating point.
    Float,
    /// As a signed integer.
    Signed,
    /// As an unsigned integer.
    Unsigned,
    /// As an integer whose signedness makes no difference.
    Signless,
    /// As bits of any type.
    Bits,
}

impl Reading {
    /// The `graph` element type that reads a signless `element` in this way.
    pub fn of(self, element: Element) -> Element {
        if self == Self::Unsigned { element.to_unsigned() } else { element }
    }

    /// Whether it gives the right meaning to a value of this `graph` element type.
    pub fn suits(self, element: Element) -> bool {
        match self {
            Self::Float => element.is_float(),
            Self::Signed => element.is_signed(),
            Self::Unsigned => element.is_integer() && !element.is_signed(),
            Self::Signless => element.is_integer(),
            Self::Bits => true,
        }
    }

    pub(super) fn admits(self, element: Element) -> bool {
        !element.is_unsigned() && self.suits(if element.is_inexact() { element } else { self.of(element) })
    }
}

/// An interface: an upstream op is this function, of operands and a result that are read in these ways.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Meaning {
    /// The function.
    pub function: Function,
    /// How the operands are read.
    pub operands: Reading,
    /// How the result is read.
    pub result: Reading,
    /// Whether the op goes from the first signless element type to the second.
    pub connects: fn(Element, Element) -> bool,
}

impl Meaning {
    fn of(op: Op, body: &Body) -> Self {
        body.interface(op).expect("the op is registered")
    }

    pub(crate) fn infer(op: Op, body: &Body) -> Result<Option<Vec<Type>>> {
        let (meaning, name, ty) = (Self::of(op, body), body.name(op), body.ty(body.operands(op)[0]));
        ensure!(
            body.operands(op).iter().all(|&operand| body.ty(operand) == ty),
            "the operands of `{name}` have different types"
        );
        let from = ty.element();
        ensure!(meaning.operands.admits(from) && meaning.function.accepts(from), "`{name}` is not defined on {from}");
        if !matches!(meaning.function, Function::Convert | Function::Bitcast) {
            return graph::one_type(ty);
        }
        let to = body.ty(body.result(op)).element();
        ensure!(
            meaning.result.admits(to) && to != Element::I1 && (meaning.connects)(from, to),
            "`{name}` does not go from {from} to {to}"
        );
        graph::one_type(ty.with_element(to))
    }

    pub(crate) fn evaluate(op: Op, body: &Body, machine: &dyn Machine) -> Result<Vec<Datum>> {
        let meaning = Self::of(op, body);
        graph::map_elements(op, body, machine, |operands, result| {
            let read = |value: &Scalar| Scalar::from_bits(meaning.operands.of(value.element()), value.bits());
            let operands: SmallVec<[Scalar; 3]> = operands.iter().map(read).collect();
            Scalar::from_bits(result, meaning.function.evaluate(&operands, meaning.result.of(result)).bits())
        })
    }
}

/// Declares upstream ops from their meanings, and a `register` function for them.
macro_rules! upstream_ops {
    (
        $dialect:literal;
        functions { $($op:ident $name:literal ($first:ident $(, $rest:ident)*) = $function:ident as $reading:ident $(, $trait:ident)?;)* }
        casts { $($cast:ident $cast_name:literal = $cast_function:ident from $from:ident to $to:ident, where $connects:expr;)* }
    ) => {
        #[allow(unused_imports)]
        use terrace_core::{Behavior, Body, Context, Datum, Element, Machine, OpType, Result, Type, op::constraint::NUMERIC};
        use $crate::arith::{Meaning, Reading};
        use $crate::graph::Function;

        terrace_core::ops! {
            $(
                #[doc = concat!("`", stringify!($function), "`, with the operands read as `", stringify!($reading), "`.")]
                $op(concat!($dialect, ".", $name)) {
                    operands { $first: one(NUMERIC) $(, $rest: one(NUMERIC))* }
                    infers { result: one(NUMERIC) }
                    traits { PURE, ELEMENTWISE $(, $trait)? }
                    syntax concat!("$", stringify!($first), $(", $", stringify!($rest),)* "$attrs : $type(result)")
                }
            )*
            $(
                #[doc = concat!("`", stringify!($cast_function), "` from `", stringify!($from), "` to `", stringify!($to), "`.")]
                $cast(concat!($dialect, ".", $cast_name)) {
                    operands { operand: one(NUMERIC) }
                    results { result: one(NUMERIC) }
                    traits { PURE, ELEMENTWISE }
                    syntax "$operand$attrs : $type(operand) to $type(result)"
                }
            )*
        }

        $crate::arith::upstream_ops!(@impl $($op)* $($cast)*);

        pub(crate) fn register(context: &mut Context) {
            context.add_ops(OPS);
            $(context.attach($op::info(), Meaning {
                function: Function::$function,
                operands: Reading::$reading,
                result: Reading::$reading,
                connects: |from, to| from == to,
            });)*
            $(context.attach($cast::info(), Meaning {
                function: Function::$cast_function,
                operands: Reading::$from,
                result: Reading::$to,
                connects: $connects,
            });)*
        }
    };
    (@impl $($op:ident)*) => {$(
        impl Behavior for $op {
            fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
                Meaning::infer(self.op(), body)
            }

            fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
                Meaning::evaluate(self.op(), body, machine)
            }
        }
    )*};
}

pub(crate) use upstream_ops;
