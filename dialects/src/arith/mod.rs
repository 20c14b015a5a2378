//! A subset of upstream MLIR's `arith`, in its spelling and with its meaning. Integers are signless.
//!
//! Where upstream leaves a result undefined, as for a division by zero, the interpreter gives that of the `graph` op.
//! `i1` is only for logic: the bitwise ops, the unsigned comparisons, selects and the unsigned extensions.

mod comparison;
mod meaning;

pub use comparison::{CmpF, CmpI, FloatPredicate, IntegerPredicate, Select};
pub(crate) use meaning::upstream_ops;
pub use meaning::{Meaning, Reading};
use terrace_core::op::constraint::NUMERIC;
use terrace_core::{Attribute, Context, ops};

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("arith", "Signless arithmetic, as in upstream MLIR");
    context.add_ops(OPS);
    context.add_constant_maker(|value| {
        value.ty().filter(|ty| !ty.is_tensor() && !ty.element().is_unsigned()).map(|_| Constant::state(value.clone()))
    });
    context.add_ops(comparison::OPS);
    functions::register(context);
}

ops! {
    /// A constant.
    Constant("arith.constant") {
        attributes { value: Attribute }
        infers { result: one(NUMERIC) }
        traits { PURE, CONSTANT }
        syntax "$attrs $value"
    }
}

pub use functions::*;

mod functions {
    super::upstream_ops! {
        "arith";
        functions {
            AddI "addi" (lhs, rhs) = Add as Signless, COMMUTATIVE;
            SubI "subi" (lhs, rhs) = Sub as Signless;
            MulI "muli" (lhs, rhs) = Mul as Signless, COMMUTATIVE;
            DivSI "divsi" (lhs, rhs) = Div as Signed;
            DivUI "divui" (lhs, rhs) = Div as Unsigned;
            RemSI "remsi" (lhs, rhs) = Rem as Signed;
            RemUI "remui" (lhs, rhs) = Rem as Unsigned;
            MinSI "minsi" (lhs, rhs) = Min as Signed, COMMUTATIVE;
            MinUI "minui" (lhs, rhs) = Min as Unsigned, COMMUTATIVE;
            MaxSI "maxsi" (lhs, rhs) = Max as Signed, COMMUTATIVE;
            MaxUI "maxui" (lhs, rhs) = Max as Unsigned, COMMUTATIVE;
            AndI "andi" (lhs, rhs) = And as Signless, COMMUTATIVE;
            OrI "ori" (lhs, rhs) = Or as Signless, COMMUTATIVE;
            XOrI "xori" (lhs, rhs) = Xor as Signless, COMMUTATIVE;
            ShLI "shli" (lhs, rhs) = ShiftLeft as Signless;
            ShRSI "shrsi" (lhs, rhs) = ShiftRightArithmetic as Signless;
            ShRUI "shrui" (lhs, rhs) = ShiftRightLogical as Signless;
            AddF "addf" (lhs, rhs) = Add as Float, COMMUTATIVE;
            SubF "subf" (lhs, rhs) = Sub as Float;
            MulF "mulf" (lhs, rhs) = Mul as Float, COMMUTATIVE;
            DivF "divf" (lhs, rhs) = Div as Float;
            RemF "remf" (lhs, rhs) = Rem as Float;
            MinimumF "minimumf" (lhs, rhs) = Min as Float, COMMUTATIVE;
            MaximumF "maximumf" (lhs, rhs) = Max as Float, COMMUTATIVE;
            NegF "negf" (operand) = Neg as Float;
        }
        casts {
            ExtSI "extsi" = Convert from Signed to Signless, where |from, to| from.bits() < to.bits() && to != Element::Index;
            ExtUI "extui" = Convert from Unsigned to Signless, where |from, to| from.bits() < to.bits() && to != Element::Index;
            TruncI "trunci" = Convert from Signless to Signless, where |from, to| from.bits() > to.bits() && from != Element::Index;
            IndexCast "index_cast" = Convert from Signed to Signless, where |from, to| (from == Element::Index) != (to == Element::Index);
            IndexCastUI "index_castui" = Convert from Unsigned to Signless, where |from, to| (from == Element::Index) != (to == Element::Index);
            ExtF "extf" = Convert from Float to Float, where |from, to| from.bits() < to.bits();
            TruncF "truncf" = Convert from Float to Float, where |from, to| from.bits() > to.bits();
            SIToFP "sitofp" = Convert from Signed to Float, where |from, _to| from != Element::Index;
            UIToFP "uitofp" = Convert from Unsigned to Float, where |from, _to| from != Element::Index;
            FPToSI "fptosi" = Convert from Float to Signed, where |_from, to| to != Element::Index;
            FPToUI "fptoui" = Convert from Float to Unsigned, where |_from, to| to != Element::Index;
            Bitcast "bitcast" = Bitcast from Bits to Bits, where |from, to| from.bits() == to.bits() && ![from, to].contains(&Element::Index);
        }
    }
}
