//! Integer arithmetic on vectors.

use iced_x86::Mnemonic::{self, *};
use terrace_dialects::graph::Function;

use super::{Emitter, by_width, vector};
use crate::emit::{Constants, Layout, Value};
use crate::x86::function::Kind::{Commutative, Pure};
use crate::x86::function::Operand::{Immediate, Read, Source};

impl Emitter {
    pub(super) fn on_vectors(
        &mut self,
        function: Function,
        signed: bool,
        layout: Layout,
        x: &[Value],
    ) -> Option<Value> {
        let (class, is_long) = (vector(layout.bytes()), layout.lane_bytes() == 8);
        if let Some((value, amount)) = self.rotation(function, layout, x).filter(|_| self.has_avx512()) {
            let rotate = if is_long { Vprolq } else { Vprold };
            return Some(self.compute(rotate, class, &[Source(value, class.bytes), Immediate(amount.into())]));
        }
        let lacks_long = is_long && !self.has_avx512();
        let mnemonic = match function {
            Function::Min | Function::Max if lacks_long => {
                return Some(self.extreme_by_select(function, signed, layout, x));
            }
            Function::Abs if lacks_long => return Some(self.magnitude_by_select(layout, x[0])),
            Function::Mul if lacks_long => return Some(self.multiply_longs(layout, x[0], x[1])),
            Function::Mul if layout.lane_bytes() == 1 => return Some(self.multiply_bytes(layout, x[0], x[1])),
            Function::Abs => {
                return Some(self.compute(
                    by_width(layout, [Vpabsb, Vpabsw, Vpabsd, Vpabsq]),
                    class,
                    &[Source(x[0], class.bytes)],
                ));
            }
            Function::ShiftLeft | Function::ShiftRightLogical | Function::ShiftRightArithmetic => {
                return self.shift_vector(function, layout, x[0], x[1]);
            }
            Function::Sub => {
                return Some(self.binary(
                    Pure,
                    by_width(layout, [Vpsubb, Vpsubw, Vpsubd, Vpsubq]),
                    layout,
                    [x[0], x[1]],
                ));
            }
            Function::Add => by_width(layout, [Vpaddb, Vpaddw, Vpaddd, Vpaddq]),
            Function::Mul => by_width(layout, [INVALID, Vpmullw, Vpmulld, Vpmullq]),
            Function::Min if signed => by_width(layout, [Vpminsb, Vpminsw, Vpminsd, Vpminsq]),
            Function::Min => by_width(layout, [Vpminub, Vpminuw, Vpminud, Vpminuq]),
            Function::Max if signed => by_width(layout, [Vpmaxsb, Vpmaxsw, Vpmaxsd, Vpmaxsq]),
            Function::Max => by_width(layout, [Vpmaxub, Vpmaxuw, Vpmaxud, Vpmaxuq]),
            Function::And => self.isa.pick(Vpand, Vpandd),
            Function::Or => self.isa.pick(Vpor, Vpord),
            Function::Xor => self.isa.pick(Vpxor, Vpxord),
            _ => return None,
        };
        Some(self.binary(Commutative, mnemonic, layout, [x[0], x[1]]))
    }

    fn shift_vector(&mut self, function: Function, layout: Layout, value: Value, amount: Value) -> Option<Value> {
        let (class, constant) = (vector(layout.bytes()), self.as_integer(amount));
        if function == Function::ShiftRightArithmetic && by_width(layout, [true, false, false, !self.has_avx512()]) {
            // Flipping the sign's new place and subtracting it spreads it upward.
            let shifted = self.shift_vector(Function::ShiftRightLogical, layout, value, amount)?;
            let top = self.splat(layout, layout.sign_bit() >> constant.unwrap_or(0).min(63));
            let sign = if constant.is_some() {
                top
            } else {
                self.shift_vector(Function::ShiftRightLogical, layout, top, amount)?
            };
            let flipped = self.formulas().binary(Function::Xor, layout, shifted, sign);
            return Some(self.formulas().binary(Function::Sub, layout, flipped, sign));
        }
        let (by_constant, by_lanes): ([Mnemonic; 4], [Mnemonic; 4]) = match function {
            Function::ShiftLeft => ([Vpsllw, Vpsllw, Vpslld, Vpsllq], [INVALID, Vpsllvw, Vpsllvd, Vpsllvq]),
            Function::ShiftRightLogical => ([Vpsrlw, Vpsrlw, Vpsrld, Vpsrlq], [INVALID, Vpsrlvw, Vpsrlvd, Vpsrlvq]),
            _ => ([INVALID, Vpsraw, Vpsrad, Vpsraq], [INVALID, Vpsravw, Vpsravd, Vpsravq]),
        };
        let Some(amount) = constant.map(|amount| amount & 63) else {
            let exists = layout.lane_bytes() >= self.isa.pick(4, 2);
            return exists.then(|| self.binary(Pure, by_width(layout, by_lanes), layout, [value, amount]));
        };
        let shifted =
            self.compute(by_width(layout, by_constant), class, &[Read(value, class.bytes), Immediate(amount as i64)]);
        if layout.lane_bytes() > 1 {
            return Some(shifted);
        }
        // Bytes shift in pairs, so each must lose what it got from its neighbour.
        let own_bits = if function == Function::ShiftLeft { 0xFF << amount } else { 0xFF >> amount };
        Some(self.formulas().with(Function::And, layout, shifted, own_bits))
    }

    /// x86 cannot multiply bytes, so the even and the odd ones go separately, as halves of wider lanes.
    fn multiply_bytes(&mut self, layout: Layout, lhs: Value, rhs: Value) -> Value {
        let pairs = whole(layout, 2);
        let emit = self.formulas();
        let even = emit.binary(Function::Mul, pairs, lhs, rhs);
        let even = emit.with(Function::And, pairs, even, 0x00FF);
        let lhs_odd = emit.shift(Function::ShiftRightLogical, pairs, lhs, 8);
        let rhs_odd = emit.with(Function::And, pairs, rhs, 0xFF00);
        let odd = emit.binary(Function::Mul, pairs, lhs_odd, rhs_odd);
        emit.binary(Function::Or, pairs, even, odd)
    }

    /// AVX2 multiplies only the low halves of 64-bit lanes.
    fn multiply_longs(&mut self, layout: Layout, lhs: Value, rhs: Value) -> Value {
        let [lhs_high, rhs_high] =
            [lhs, rhs].map(|factor| self.formulas().shift(Function::ShiftRightLogical, layout, factor, 32));
        let [low, first, second] = [[lhs, rhs], [lhs_high, rhs], [lhs, rhs_high]]
            .map(|halves| self.binary(Commutative, Vpmuludq, layout, halves));
        let emit = self.formulas();
        let crossed = emit.binary(Function::Add, layout, first, second);
        let high = emit.shift(Function::ShiftLeft, layout, crossed, 32);
        emit.binary(Function::Add, layout, low, high)
    }

    /// Of lanes of 32 bits, the even and the odd ones are multiplied separately, into 64 bits.
    pub(super) fn multiply_high_vectors(
        &mut self,
        signed: bool,
        layout: Layout,
        lhs: Value,
        rhs: Value,
    ) -> Option<Value> {
        match layout.lane_bytes() {
            2 => return Some(self.binary(Commutative, if signed { Vpmulhw } else { Vpmulhuw }, layout, [lhs, rhs])),
            4 => {}
            _ => return None,
        }
        let (pairs, multiply) = (whole(layout, 8), if signed { Vpmuldq } else { Vpmuludq });
        let odd_factors = [lhs, rhs].map(|factor| match self.as_integer(factor) {
            Some(_) => factor,
            None => self.formulas().shift(Function::ShiftRightLogical, pairs, factor, 32),
        });
        let [even, odd] = [[lhs, rhs], odd_factors].map(|factors| self.binary(Commutative, multiply, pairs, factors));
        let emit = self.formulas();
        let even = emit.shift(Function::ShiftRightLogical, pairs, even, 32);
        let odd = emit.with(Function::And, pairs, odd, u64::MAX << 32);
        Some(emit.binary(Function::Or, pairs, even, odd))
    }
}

/// The whole register of a vector, seen as lanes of another width.
pub(super) fn whole(layout: Layout, lane_bytes: usize) -> Layout {
    Layout { lanes: usize::from(vector(layout.bytes()).bytes) / lane_bytes, ..layout }.with_integers(lane_bytes)
}
