//! Comparisons, and the scalar conditions that come of them.

use cranelift_codegen::ir::condcodes::CondCode;
use iced_x86::Mnemonic::*;
use terrace_dialects::graph::Function;

use super::{Emitter, Origin, by_float, by_width, float_source, general, vector};
use crate::emit::{Choices, Constants, IntCC, Layout, Value};
use crate::x86::function::Operand::{Immediate, Read, Source, Write};
use crate::x86::function::{Flag, GENERAL, Kind, XMM};

impl Choices for Emitter {
    fn compare_integers(&mut self, layout: Layout, condition: IntCC, lhs: Value, rhs: Value) -> Value {
        if layout.is_mask() {
            let bytes = layout.with_integers(1);
            let [lhs, rhs] = [lhs, rhs].map(|mask| self.all_bits_where(bytes, mask));
            return self.integer_mask(bytes, condition, [lhs, rhs]);
        }
        if layout.is_vector() {
            return self.integer_mask(layout, condition, [lhs, rhs]);
        }
        let flag = self.test_integers(layout, condition, [lhs, rhs]);
        let outcome = self.condition(flag);
        self.noted(outcome, Origin::IntegerTest(layout, condition, [lhs, rhs]))
    }

    fn compare_floats(&mut self, layout: Layout, table: [bool; 4], lhs: Value, rhs: Value) -> Value {
        if layout.is_vector() {
            return self.float_mask(layout, table, [lhs, rhs]);
        }
        let flag = self.test_floats(layout, table, [lhs, rhs]);
        let outcome = self.condition(flag);
        self.noted(outcome, Origin::FloatTest(layout, table, [lhs, rhs]))
    }

    fn select(&mut self, layout: Layout, condition: Value, on_true: Value, on_false: Value) -> Value {
        if let Origin::Negated(opposite) = self.origins[condition] {
            return self.select(layout, opposite, on_false, on_true);
        }
        if layout.needs_vector_register() {
            let is_scalar = self.function.values[condition].bank == GENERAL;
            let mask = if is_scalar { self.mask_of_condition(layout, condition) } else { condition };
            return self.blend(layout, mask, on_true, on_false);
        }
        let (class, flag) = (general(layout.bytes()), self.set_flags(condition));
        self.update(Kind::ReadsFlags, flag.conditional_move(), class, on_false, &[Source(on_true, class.bytes)])
    }
}

impl Emitter {
    /// Sets the flags from a condition, by repeating the test that it came of if there was one.
    pub(super) fn set_flags(&mut self, condition: Value) -> Flag {
        match self.origins[condition] {
            Origin::Negated(opposite) => self.set_flags(opposite).opposite(),
            Origin::IntegerTest(layout, condition, operands) => self.test_integers(layout, condition, operands),
            Origin::FloatTest(layout, table, operands) => self.test_floats(layout, table, operands),
            Origin::AnyBit(bits, selection) => self.test_bits(bits, selection),
            _ => {
                self.push(Kind::SetsFlags, Test, &[Read(condition, 1), Read(condition, 1)]);
                Flag::NotEqual
            }
        }
    }

    /// The `i1` that a flag stands for.
    pub(super) fn condition(&mut self, flag: Flag) -> Value {
        let outcome = self.function.values.push(general(1));
        self.push(Kind::ReadsFlags, flag.set(), &[Write(outcome, 1)]);
        outcome
    }

    /// Whether an integer has any of some bits set.
    pub(super) fn any_bit(&mut self, bits: Value, selection: u64) -> Value {
        let flag = self.test_bits(bits, selection);
        let outcome = self.condition(flag);
        self.noted(outcome, Origin::AnyBit(bits, selection))
    }

    fn test_bits(&mut self, bits: Value, selection: u64) -> Flag {
        let layout = Layout::INDEX.with_integers(if selection >> 32 == 0 { 4 } else { 8 });
        let (width, selection) = (layout.bytes() as u8, self.splat(layout, selection));
        self.push(
            Kind::SetsFlags,
            Test,
            &[Read(bits, width), self.immediate(layout, selection).unwrap_or(Read(selection, width))],
        );
        Flag::NotEqual
    }

    fn test_integers(&mut self, layout: Layout, condition: IntCC, [lhs, rhs]: [Value; 2]) -> Flag {
        let width = layout.bytes() as u8;
        match (self.immediate(layout, lhs), self.immediate(layout, rhs)) {
            (_, Some(constant)) => self.push(Kind::SetsFlags, Cmp, &[Source(lhs, width), constant]),
            (Some(_), None) => return self.test_integers(layout, condition.swap_args(), [rhs, lhs]),
            (None, None) => self.push(Kind::SetsFlags, Cmp, &[Read(lhs, width), Source(rhs, width)]),
        }
        match condition {
            IntCC::Equal => Flag::Equal,
            IntCC::NotEqual => Flag::NotEqual,
            IntCC::SignedLessThan => Flag::Less,
            IntCC::SignedLessThanOrEqual => Flag::LessOrEqual,
            IntCC::SignedGreaterThan => Flag::Greater,
            IntCC::SignedGreaterThanOrEqual => Flag::GreaterOrEqual,
            IntCC::UnsignedLessThan => Flag::Below,
            IntCC::UnsignedLessThanOrEqual => Flag::BelowOrEqual,
            IntCC::UnsignedGreaterThan => Flag::Above,
            IntCC::UnsignedGreaterThanOrEqual => Flag::AboveOrEqual,
        }
    }

    /// Unordered operands set the flags for below and for equal, so only a table that is false for them is one flag.
    fn test_floats(&mut self, layout: Layout, table: [bool; 4], [lhs, rhs]: [Value; 2]) -> Flag {
        let (flag, [lhs, rhs]) = match table {
            [false, false, true, false] => (Flag::Above, [lhs, rhs]),
            [false, true, true, false] => (Flag::AboveOrEqual, [lhs, rhs]),
            [true, false, false, false] => (Flag::Above, [rhs, lhs]),
            [true, true, false, false] => (Flag::AboveOrEqual, [rhs, lhs]),
            [true, false, true, false] => (Flag::NotEqual, [lhs, rhs]),
            [true, true, true, false] => (Flag::NoParity, [lhs, rhs]),
            [.., true] => return self.test_floats(layout, table.map(|holds| !holds), [lhs, rhs]).opposite(),
            [false, _, false, false] => {
                let mask = self.float_mask(layout, table, [lhs, rhs]);
                let bits = self.bits_of_mask(mask);
                return self.test_bits(bits, 1);
            }
        };
        let compare = if layout.lane_bytes() == 4 { Vucomiss } else { Vucomisd };
        self.push(Kind::SetsFlags, compare, &[Read(lhs, XMM as u8), float_source(layout, rhs)]);
        flag
    }

    /// Compares floats into a mask, which has one lane if they are scalars.
    pub(super) fn float_mask(&mut self, layout: Layout, table: [bool; 4], [lhs, rhs]: [Value; 2]) -> Value {
        /// The quiet predicate for each table, whose outcomes are the bits of its position here.
        const PREDICATES: [i64; 16] =
            [0x0B, 0x11, 0x00, 0x12, 0x1E, 0x0C, 0x1D, 0x07, 0x03, 0x19, 0x08, 0x1A, 0x16, 0x04, 0x15, 0x0F];
        let position: usize = table.iter().enumerate().map(|(bit, &holds)| usize::from(holds) << bit).sum();
        let inputs =
            [Read(lhs, vector(layout.bytes()).bytes), float_source(layout, rhs), Immediate(PREDICATES[position])];
        self.compute(by_float(layout, [Vcmpss, Vcmpsd, Vcmpps, Vcmppd]), self.mask_class(layout), &inputs)
    }

    fn integer_mask(&mut self, layout: Layout, condition: IntCC, operands: [Value; 2]) -> Value {
        let (class, width) = (self.mask_class(layout), vector(layout.bytes()).bytes);
        let is_unsigned = condition == condition.unsigned() && !matches!(condition, IntCC::Equal | IntCC::NotEqual);
        if self.has_avx512() {
            let predicate = match condition.unsigned() {
                IntCC::Equal => 0,
                IntCC::UnsignedLessThan => 1,
                IntCC::UnsignedLessThanOrEqual => 2,
                IntCC::NotEqual => 4,
                IntCC::UnsignedGreaterThanOrEqual => 5,
                _ => 6,
            };
            let mnemonics =
                if is_unsigned { [Vpcmpub, Vpcmpuw, Vpcmpud, Vpcmpuq] } else { [Vpcmpb, Vpcmpw, Vpcmpd, Vpcmpq] };
            let inputs = [Read(operands[0], width), Source(operands[1], width), Immediate(predicate)];
            return self.compute(by_width(layout, mnemonics), class, &inputs);
        }
        // AVX2 has only `==` and a signed `>`.
        let [lhs, rhs] = operands.map(|operand| match self.as_integer(operand) {
            _ if !is_unsigned => operand,
            Some(bits) => self.splat(layout, bits ^ layout.sign_bit()),
            None => self.formulas().with(Function::Xor, layout, operand, layout.sign_bit()),
        });
        let (equal, greater) = ([Vpcmpeqb, Vpcmpeqw, Vpcmpeqd, Vpcmpeqq], [Vpcmpgtb, Vpcmpgtw, Vpcmpgtd, Vpcmpgtq]);
        let (mnemonics, [lhs, rhs]) = match condition.unsigned() {
            IntCC::Equal => (equal, [lhs, rhs]),
            IntCC::UnsignedGreaterThan => (greater, [lhs, rhs]),
            IntCC::UnsignedLessThan => (greater, [rhs, lhs]),
            _ => {
                let opposite = self.integer_mask(layout, condition.complement(), operands);
                return self.formulas().with(
                    Function::Xor,
                    layout.with_element(terrace_core::Element::I1),
                    opposite,
                    1,
                );
            }
        };
        self.compute(by_width(layout, mnemonics), class, &[Read(lhs, width), Source(rhs, width)])
    }
}
