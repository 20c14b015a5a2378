//! The ops of `arith`, `math` and `vector`.

use inkwell::values::{BasicValue, InstructionOpcode as Opcode};
use inkwell::{FloatPredicate as FloatCondition, IntPredicate as Condition};
use terrace_core::{Element, Op, Result, Scalar, Type};
use terrace_dialects::arith::{CmpF, CmpI, FloatPredicate, IntegerPredicate, Meaning, Reading, Select};
use terrace_dialects::graph::Function;
use terrace_dialects::vector::{Broadcast, Extract, FromElements, Shuffle};

use super::{Platform, Translator};
use crate::emit::Register;

impl<'c, P: Platform<'c>> Translator<'_, 'c, P> {
    pub(super) fn arithmetic_op(&mut self, op: Op) -> Result<()> {
        let register = self.compute(op).ok_or_else(|| self.unsupported(op))?;
        self.define(op, &[register]);
        Ok(())
    }

    fn compute(&mut self, op: Op) -> Option<Register<'c>> {
        let body = self.body;
        let (x, ty) = (self.flatten(body.operands(op)), body.ty(body.result(op)));
        if let Some(meaning) = body.interface::<Meaning>(op) {
            return match meaning.function {
                Function::Bitcast => Some(self.emit.cast(Opcode::BitCast, x[0], self.emit.ty(ty))),
                Function::Convert => Some(self.convert(x[0], body.ty(body.operands(op)[0]).element(), ty, meaning)),
                function if ty.element().is_float() => self.on_floats(function, ty, &x),
                function => self.on_integers(function, meaning.operands == Reading::Signed, &x),
            };
        }
        let emit = &self.emit;
        Some(if let Some(compare) = body.cast::<CmpI>(op) {
            emit.compare(integer_condition(compare.predicate(body))?, x[0], x[1])
        } else if let Some(compare) = body.cast::<CmpF>(op) {
            emit.compare_floats(float_condition(compare.predicate(body))?, x[0], x[1])
        } else if body.is::<Select>(op) {
            emit.select(x[0], x[1], x[2])
        } else if body.is::<Broadcast>(op) {
            let first = emit.assemble(emit.ty(ty), &x);
            emit.shuffle(first, first, &vec![0; ty.count()? as usize])
        } else if let Some(shuffle) = body.cast::<Shuffle>(op) {
            emit.shuffle(x[0], x[1], &shuffle.mask(body))
        } else if body.is::<FromElements>(op) {
            emit.assemble(emit.ty(ty), &x)
        } else {
            emit.extract(x[0], body.cast::<Extract>(op)?.lane(body))
        })
    }

    /// Calls an intrinsic that is overloaded on the type of its first operand.
    fn uniform(&self, intrinsic: &str, x: &[Register<'c>]) -> Register<'c> {
        self.emit.intrinsic(intrinsic, &[x[0].get_type()], x)[0]
    }

    fn on_integers(&self, function: Function, signed: bool, x: &[Register<'c>]) -> Option<Register<'c>> {
        let binary = |opcode| self.emit.binary(opcode, x[0], x[1]);
        // The flag would make the result for one awkward operand poison.
        let total = |intrinsic| self.uniform(intrinsic, &[x[0], self.emit.integer(Element::I1, 0)]);
        Some(match function {
            Function::Add => binary(Opcode::Add),
            Function::Sub => binary(Opcode::Sub),
            Function::Mul => binary(Opcode::Mul),
            Function::Div => binary(if signed { Opcode::SDiv } else { Opcode::UDiv }),
            Function::Rem => binary(if signed { Opcode::SRem } else { Opcode::URem }),
            Function::And => binary(Opcode::And),
            Function::Or => binary(Opcode::Or),
            Function::Xor => binary(Opcode::Xor),
            Function::ShiftLeft => binary(Opcode::Shl),
            Function::ShiftRightLogical => binary(Opcode::LShr),
            Function::ShiftRightArithmetic => binary(Opcode::AShr),
            Function::Min => self.uniform(if signed { "smin" } else { "umin" }, x),
            Function::Max => self.uniform(if signed { "smax" } else { "umax" }, x),
            Function::Popcount => self.uniform("ctpop", x),
            Function::Abs => total("abs"),
            Function::LeadingZeros => total("ctlz"),
            _ => return None,
        })
    }

    fn on_floats(&mut self, function: Function, ty: Type, x: &[Register<'c>]) -> Option<Register<'c>> {
        let binary = |opcode| self.emit.binary(opcode, x[0], x[1]);
        let constant = |value: Scalar| self.emit.constant(ty, |_| value);
        let is_instruction = self.platform.has_instruction(function);
        Some(match function {
            Function::Add => binary(Opcode::FAdd),
            Function::Sub => binary(Opcode::FSub),
            Function::Mul => binary(Opcode::FMul),
            Function::Div => binary(Opcode::FDiv),
            Function::Neg => self.emit.negate(x[0]),
            Function::Min | Function::Max if !is_instruction && !x.iter().any(Register::is_const) => {
                self.extreme(function, ty, x[0], x[1])
            }
            Function::Min => self.uniform("minimum", x),
            Function::Max => self.uniform("maximum", x),
            Function::Abs => self.uniform("fabs", x),
            Function::CopySign => self.uniform("copysign", x),
            Function::Sqrt => self.uniform("sqrt", x),
            Function::Fma if is_instruction => self.uniform("fma", x),
            Function::Floor if is_instruction => self.uniform("floor", x),
            Function::Ceil if is_instruction => self.uniform("ceil", x),
            Function::Trunc if is_instruction => self.uniform("trunc", x),
            Function::RoundEven if is_instruction => self.uniform("roundeven", x),
            Function::Rsqrt => {
                self.emit.binary(Opcode::FDiv, constant(Scalar::float(ty.element(), 1.0)), self.uniform("sqrt", x))
            }
            Function::Round => {
                // With a whole half, the number just below a half would round up to one.
                let half = constant(Scalar::from_bits(ty.element(), Scalar::float(ty.element(), 0.5).bits() - 1));
                let nudged = self.emit.binary(Opcode::FAdd, x[0], self.uniform("copysign", &[half, x[0]]));
                self.on_floats(Function::Trunc, ty, &[nudged])?
            }
            _ => {
                let callee = P::library(self, function, ty.element())?;
                self.emit.lane_by_lane(x, |x| self.emit.call(callee, x, Some(x[0].get_type()))[0])
            }
        })
    }

    /// IEEE's minimum or maximum, from x86's. For two unknown operands, LLVM's own expansion branches or blends thrice.
    fn extreme(&self, function: Function, ty: Type, lhs: Register<'c>, rhs: Register<'c>) -> Register<'c> {
        let (emit, bits) = (&self.emit, self.emit.ty(ty.with_element(ty.element().to_signed())));
        let wins = if function == Function::Min { FloatCondition::OLT } else { FloatCondition::OGT };
        // The two orders agree, unless the operands are zeros of both signs or one is NaN. Then each gives one operand.
        let [first, second] = [(lhs, rhs), (rhs, lhs)]
            .map(|(x, y)| emit.cast(Opcode::BitCast, emit.select(emit.compare_floats(wins, x, y), x, y), bits));
        if function == Function::Min {
            return emit.cast(Opcode::BitCast, emit.binary(Opcode::Or, first, second), emit.ty(ty));
        }
        // This is `x - 0` if they agree, `-0 - -0` for the two zeros, and NaN less something otherwise.
        let [either, difference] = [Opcode::Or, Opcode::Xor]
            .map(|opcode| emit.cast(Opcode::BitCast, emit.binary(opcode, first, second), emit.ty(ty)));
        emit.binary(Opcode::FSub, either, difference)
    }

    /// The same number in another type. A float is truncated to an integer, which must be in range.
    fn convert(&self, value: Register<'c>, from: Element, to: Type, meaning: Meaning) -> Register<'c> {
        let (target, narrows) = (self.emit.ty(to), to.element().bits() < from.bits());
        let opcode = match (meaning.operands, meaning.result) {
            (Reading::Float, Reading::Float) if narrows => Opcode::FPTrunc,
            (Reading::Float, Reading::Float) => Opcode::FPExt,
            (Reading::Float, Reading::Signed) => Opcode::FPToSI,
            (Reading::Float, _) => Opcode::FPToUI,
            (Reading::Signed, Reading::Float) => Opcode::SIToFP,
            (_, Reading::Float) => Opcode::UIToFP,
            _ if narrows => Opcode::Trunc,
            (Reading::Signed, _) => Opcode::SExt,
            _ => Opcode::ZExt,
        };
        self.emit.cast(opcode, value, target)
    }
}

fn integer_condition(predicate: IntegerPredicate) -> Option<Condition> {
    Some(match predicate {
        IntegerPredicate::Eq => Condition::EQ,
        IntegerPredicate::Ne => Condition::NE,
        IntegerPredicate::Slt => Condition::SLT,
        IntegerPredicate::Sle => Condition::SLE,
        IntegerPredicate::Sgt => Condition::SGT,
        IntegerPredicate::Sge => Condition::SGE,
        IntegerPredicate::Ult => Condition::ULT,
        IntegerPredicate::Ule => Condition::ULE,
        IntegerPredicate::Ugt => Condition::UGT,
        IntegerPredicate::Uge => Condition::UGE,
        _ => return None,
    })
}

fn float_condition(predicate: FloatPredicate) -> Option<FloatCondition> {
    Some(match predicate {
        FloatPredicate::False => FloatCondition::PredicateFalse,
        FloatPredicate::Oeq => FloatCondition::OEQ,
        FloatPredicate::Ogt => FloatCondition::OGT,
        FloatPredicate::Oge => FloatCondition::OGE,
        FloatPredicate::Olt => FloatCondition::OLT,
        FloatPredicate::Ole => FloatCondition::OLE,
        FloatPredicate::One => FloatCondition::ONE,
        FloatPredicate::Ord => FloatCondition::ORD,
        FloatPredicate::Ueq => FloatCondition::UEQ,
        FloatPredicate::Ugt => FloatCondition::UGT,
        FloatPredicate::Uge => FloatCondition::UGE,
        FloatPredicate::Ult => FloatCondition::ULT,
        FloatPredicate::Ule => FloatCondition::ULE,
        FloatPredicate::Une => FloatCondition::UNE,
        FloatPredicate::Uno => FloatCondition::UNO,
        FloatPredicate::True => FloatCondition::PredicateTrue,
        _ => return None,
    })
}
