//! Conversions between element types, on scalars and vectors.

use cranelift_codegen::ir::types::{F32, F64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};
use terrace_core::Element;

use super::Emitter;
use crate::emit::{Conversions, Layout};

impl Conversions for Emitter<'_> {
    fn convert(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        Some(match (from.element.is_float(), to.element.is_float()) {
            (false, false) if from.is_mask() => self.mask_to_integers(value, to.register()),
            (false, false) => self.resize(value, to.register(), from.element.is_signed()),
            (false, true) => self.integer_to_float(value, from, to)?,
            (true, false) => self.float_to_integer(value, from, to)?,
            (true, true) => match (to.is_vector(), to.element) {
                (false, Element::F64) => self.ins().fpromote(F64, value),
                (false, _) => self.ins().fdemote(F32, value),
                (true, Element::F64) => self.ins().fvpromote_low(value),
                (true, _) => self.ins().fvdemote(value),
            },
        })
    }

    fn bitcast(&mut self, value: Value, _: Layout, to: Layout) -> Value {
        self.reinterpret(value, to.register())
    }
}

impl Emitter<'_> {
    fn integer_to_float(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        let (ty, signed) = (to.register(), from.element.is_signed());
        if from.is_mask() {
            let (mask, one) = (self.resize(value, ty.as_int(), true), self.float(ty, 1.0));
            let mask = self.reinterpret(mask, ty);
            return Some(self.ins().band(mask, one));
        }
        if from.element.bits() < 32 {
            let wider = from.with_element(Element::I32);
            let value = self.convert(value, from, wider)?;
            return self.integer_to_float(value, wider, to);
        }
        if from.is_vector() && from.element.bits() > to.element.bits() {
            return None;
        }
        let value = if from.is_vector() { self.resize(value, ty.as_int(), signed) } else { value };
        Some(if signed { self.ins().fcvt_from_sint(ty, value) } else { self.ins().fcvt_from_uint(ty, value) })
    }

    /// Truncates a number that is in range. Any other gives some integer, and does not trap.
    fn float_to_integer(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        let signed = to.element.is_signed();
        if to.element.bits() < 32 {
            let wide = self.float_to_integer(value, from, to.with_element(Element::I32))?;
            return Some(self.resize(wide, to.register(), signed));
        }
        if self.host.is_x86() && to.is_vector() && (from.element, to.element) == (Element::F32, Element::I32) {
            return Some(self.ins().x86_cvtt2dq(to.register(), value));
        }
        // For unsigned integers from `f64x2`, Cranelift needs an instruction that rounds.
        let lacks_rounding = !signed && from.element == Element::F64 && !self.host.isa().has_round();
        if to.is_vector() && (to.element.bits() == 64 || lacks_rounding) {
            return None;
        }
        let ty = if to.is_vector() { from.register().as_int() } else { to.register() };
        let integer =
            if signed { self.ins().fcvt_to_sint_sat(ty, value) } else { self.ins().fcvt_to_uint_sat(ty, value) };
        if ty == to.register() {
            return Some(integer);
        }
        // On x86, Cranelift converts `f64x2` only together with this very narrowing.
        let zero = self.integer(I64X2, 0);
        Some(if signed { self.ins().snarrow(integer, zero) } else { self.ins().uunarrow(integer, zero) })
    }
}
