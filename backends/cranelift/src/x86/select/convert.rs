//! Conversions between element types, on scalars and vectors.

use iced_x86::Mnemonic::*;
use terrace_core::Element;
use terrace_dialects::graph::Function;

use super::{Emitter, Origin, general, vector};
use crate::emit::{Choices, Constants, Conversions, Floats, IntCC, Layout, Value};
use crate::x86::function::Operand::{Read, Source};
use crate::x86::function::{Kind, XMM};

const PART: u8 = XMM as u8;

impl Conversions for Emitter {
    fn convert(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        // A constant must not keep its origin under another type.
        let value = self.in_register(value);
        if from.is_mask() {
            return Some(self.ones_where(to, value));
        }
        match (from.element.is_float(), to.element.is_float()) {
            (false, false) => Some(self.resize(value, from, to, from.element.is_signed())),
            (false, true) => self.integer_to_float(value, from, to),
            (true, false) => self.float_to_integer(value, from, to),
            (true, true) if to.is_vector() => {
                let mnemonic = if to.element == Element::F64 { Vcvtps2pd } else { Vcvtpd2ps };
                Some(self.convert_lanes(mnemonic, value, from, to))
            }
            (true, true) => {
                let mnemonic = if to.element == Element::F64 { Vcvtss2sd } else { Vcvtsd2ss };
                Some(self.compute(mnemonic, vector(XMM), &[Read(value, PART), Read(value, PART)]))
            }
        }
    }

    fn bitcast(&mut self, value: Value, from: Layout, to: Layout) -> Value {
        if let Some(bits) = self.as_integer(value) {
            return self.splat(to, bits);
        }
        match (from.needs_vector_register(), to.needs_vector_register()) {
            (false, true) => self.in_low_lane(from, value),
            (true, false) => {
                let integer = self.compute(
                    if to.bytes() == 8 { Vmovq } else { Vmovd },
                    general(to.bytes()),
                    &[Read(value, PART)],
                );
                self.in_vectors.insert(integer, value);
                integer
            }
            _ => value,
        }
    }
}

impl Emitter {
    /// Extends or truncates an integer, or the lanes of a vector.
    pub(super) fn resize(&mut self, value: Value, from: Layout, to: Layout, signed: bool) -> Value {
        let widths = (from.lane_bytes(), to.lane_bytes());
        if widths.0 == widths.1 {
            return value;
        }
        if !to.is_vector() {
            return match widths.0 > widths.1 {
                true => self.truncate(value),
                false => self.extend(value, widths.0, widths.1, signed),
            };
        }
        let by_sign = |with_sign, with_zeros| if signed { with_sign } else { with_zeros };
        let mnemonic = match widths {
            (1, 2) => by_sign(Vpmovsxbw, Vpmovzxbw),
            (1, 4) => by_sign(Vpmovsxbd, Vpmovzxbd),
            (1, 8) => by_sign(Vpmovsxbq, Vpmovzxbq),
            (2, 4) => by_sign(Vpmovsxwd, Vpmovzxwd),
            (2, 8) => by_sign(Vpmovsxwq, Vpmovzxwq),
            (4, 8) => by_sign(Vpmovsxdq, Vpmovzxdq),
            _ if !self.has_avx512() => return self.narrow_by_shuffles(value, from, to),
            (2, 1) => Vpmovwb,
            (4, 1) => Vpmovdb,
            (4, 2) => Vpmovdw,
            (8, 1) => Vpmovqb,
            (8, 2) => Vpmovqw,
            _ => Vpmovqd,
        };
        self.convert_lanes(mnemonic, value, from, to)
    }

    /// The low bits are in place already, but what is known of the whole integer does not hold for them.
    fn truncate(&mut self, value: Value) -> Value {
        let is_known = !matches!(self.origins[value], Origin::Unknown) || self.in_vectors.contains_key(&value);
        if is_known { self.compute(Mov, general(4), &[Source(value, 4)]) } else { value }
    }

    /// An instruction between lanes of two widths. One that widens reads only as many lanes as its result has.
    fn convert_lanes(&mut self, mnemonic: iced_x86::Mnemonic, value: Value, from: Layout, to: Layout) -> Value {
        let class = vector(to.bytes());
        let source = match from.lane_bytes() > to.lane_bytes() {
            true => Read(value, vector(from.bytes()).bytes),
            false => Source(value, (usize::from(class.bytes) * from.lane_bytes() / to.lane_bytes()) as u8),
        };
        self.compute(mnemonic, class, &[source])
    }

    /// Each part moves the low bytes of its lanes to where they belong in the result, and clears the rest.
    fn narrow_by_shuffles(&mut self, value: Value, from: Layout, to: Layout) -> Value {
        const CLEAR: usize = 0x80;
        let per_part = XMM / from.lane_bytes();
        let control = self.byte_constant(vector(from.bytes()).bytes.into(), |byte| {
            let (lane, within) = (byte % XMM / to.lane_bytes(), byte % to.lane_bytes());
            if lane / per_part == byte / XMM { lane % per_part * from.lane_bytes() + within } else { CLEAR }
        });
        let parts = self.binary(Kind::Pure, Vpshufb, from, [value, control]);
        if from.bytes() <= XMM {
            return parts;
        }
        let high = self.part(from, parts, 1);
        self.binary(Kind::Commutative, Vpor, to, [parts, high])
    }

    fn integer_to_float(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        let (signed, bytes, is_double) = (from.element.is_signed(), from.lane_bytes(), to.element == Element::F64);
        if bytes < 4 || (bytes == 4 && !signed && !from.is_vector()) {
            let wider = from.with_integers((2 * bytes).max(4));
            let value = self.resize(value, from, wider, signed);
            return self.integer_to_float(value, wider, to);
        }
        let is_direct = self.has_avx512() || (signed && (bytes == 4 || !from.is_vector()));
        match (is_direct, from.is_vector()) {
            (true, true) => {
                let choices =
                    [[Vcvtudq2ps, Vcvtudq2pd, Vcvtuqq2ps, Vcvtuqq2pd], [Vcvtdq2ps, Vcvtdq2pd, Vcvtqq2ps, Vcvtqq2pd]];
                Some(self.convert_lanes(
                    choices[usize::from(signed)][bytes / 8 * 2 + usize::from(is_double)],
                    value,
                    from,
                    to,
                ))
            }
            (true, false) => {
                let mnemonic =
                    [[Vcvtusi2ss, Vcvtusi2sd], [Vcvtsi2ss, Vcvtsi2sd]][usize::from(signed)][usize::from(is_double)];
                // The other lanes come from a register, which should wait for nothing.
                let zero = self.splat(to, 0);
                Some(self.compute(mnemonic, vector(XMM), &[Read(zero, PART), Source(value, bytes as u8)]))
            }
            _ if bytes == 4 || is_double => self.float_from_halves(value, from, to),
            (_, true) => None,
            (_, false) => self.float_from_unsigned(value, to),
        }
    }

    /// The two halves of an integer convert exactly, so joining them rounds once.
    fn float_from_halves(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        let (half_bits, signed) = (from.lane_bits() / 2, from.element.is_signed());
        let high = self.formulas().shift(Function::ShiftRightLogical, from, value, half_bits);
        let low = self.formulas().with(Function::And, from, value, from.all_ones() >> half_bits);
        let mut convert_half = |half: Value, signed: bool| {
            let narrow = from.with_element(if signed || half_bits < 32 { Element::I32 } else { Element::U32 });
            let half = self.resize(half, from, narrow, false);
            self.integer_to_float(half, narrow, to)
        };
        let (high, low) = (convert_half(high, signed)?, convert_half(low, false)?);
        let scale = self.number(to, (1_u64 << half_bits) as f64);
        self.on_floats(Function::Fma, to, &[high, scale, low])
    }

    /// A 64-bit integer that is too large to be signed is halved first. It keeps its last bit, which decides a tie.
    fn float_from_unsigned(&mut self, value: Value, to: Layout) -> Option<Value> {
        let (long, emit) = (Layout::INDEX, self.formulas());
        let half = emit.shift(Function::ShiftRightLogical, long, value, 1);
        let last = emit.with(Function::And, long, value, 1);
        let half = emit.binary(Function::Or, long, half, last);
        let (small, halved) = (self.integer_to_float(value, long, to)?, self.integer_to_float(half, long, to)?);
        let (large, zero) = (self.on_floats(Function::Add, to, &[halved, halved])?, self.splat(long, 0));
        let is_large = self.compare_integers(long, IntCC::SignedLessThan, value, zero);
        Some(self.select(to, is_large, large, small))
    }

    fn float_to_integer(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        let (signed, bytes, is_double) = (to.element.is_signed(), to.lane_bytes(), from.element == Element::F64);
        if bytes < 4 || (bytes == 4 && !signed && !to.is_vector()) {
            let wider = to.with_integers((2 * bytes).max(4));
            let integer = self.float_to_integer(value, from, wider)?;
            return Some(self.resize(integer, wider, to, signed));
        }
        let is_direct = self.has_avx512() || (signed && (bytes == 4 || !to.is_vector()));
        match (is_direct, to.is_vector()) {
            (true, true) => {
                let choices = [
                    [Vcvttps2udq, Vcvttpd2udq, Vcvttps2uqq, Vcvttpd2uqq],
                    [Vcvttps2dq, Vcvttpd2dq, Vcvttps2qq, Vcvttpd2qq],
                ];
                Some(self.convert_lanes(
                    choices[usize::from(signed)][bytes / 8 * 2 + usize::from(is_double)],
                    value,
                    from,
                    to,
                ))
            }
            (true, false) => {
                let mnemonic =
                    [[Vcvttss2usi, Vcvttsd2usi], [Vcvttss2si, Vcvttsd2si]][usize::from(signed)][usize::from(is_double)];
                Some(self.compute(mnemonic, general(bytes), &[Source(value, from.bytes() as u8)]))
            }
            (false, true) => None,
            (false, false) => {
                // A float that is too large to be signed converts to the sign bit alone, and then lacks just its excess.
                let (long, limit) = (Layout::INDEX, self.number(from, 2_f64.powi(63)));
                let excess = self.on_floats(Function::Sub, from, &[value, limit])?;
                let (small, excess) =
                    (self.float_to_integer(value, from, long)?, self.float_to_integer(excess, from, long)?);
                let emit = self.formulas();
                let is_large = emit.shift(Function::ShiftRightArithmetic, long, small, 63);
                let excess = emit.binary(Function::And, long, excess, is_large);
                Some(emit.binary(Function::Or, long, small, excess))
            }
        }
    }
}
