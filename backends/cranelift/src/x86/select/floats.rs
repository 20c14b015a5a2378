//! Floating-point arithmetic, on scalars and vectors.

use iced_x86::Mnemonic::{self, *};
use terrace_dialects::graph::Function;

use super::{Emitter, Origin, by_float, float_source, vector};
use crate::emit::{Constants, Extreme, Floats, Layout, Value};
use crate::x86::function::Kind::{self, Commutative, Pure};
use crate::x86::function::Operand::{Immediate, Merging, Read};

/// The three forms of each multiply-add: for whether the product and the addend are negated, and then for each type.
#[rustfmt::skip]
static MULTIPLY_ADDS: [[[Mnemonic; 3]; 4]; 4] = [
    [
        [Vfmadd132ss, Vfmadd213ss, Vfmadd231ss], [Vfmadd132sd, Vfmadd213sd, Vfmadd231sd],
        [Vfmadd132ps, Vfmadd213ps, Vfmadd231ps], [Vfmadd132pd, Vfmadd213pd, Vfmadd231pd],
    ], [
        [Vfmsub132ss, Vfmsub213ss, Vfmsub231ss], [Vfmsub132sd, Vfmsub213sd, Vfmsub231sd],
        [Vfmsub132ps, Vfmsub213ps, Vfmsub231ps], [Vfmsub132pd, Vfmsub213pd, Vfmsub231pd],
    ], [
        [Vfnmadd132ss, Vfnmadd213ss, Vfnmadd231ss], [Vfnmadd132sd, Vfnmadd213sd, Vfnmadd231sd],
        [Vfnmadd132ps, Vfnmadd213ps, Vfnmadd231ps], [Vfnmadd132pd, Vfnmadd213pd, Vfnmadd231pd],
    ], [
        [Vfnmsub132ss, Vfnmsub213ss, Vfnmsub231ss], [Vfnmsub132sd, Vfnmsub213sd, Vfnmsub231sd],
        [Vfnmsub132ps, Vfnmsub213ps, Vfnmsub231ps], [Vfnmsub132pd, Vfnmsub213pd, Vfnmsub231pd],
    ],
];

impl Floats for Emitter {
    fn on_floats(&mut self, function: Function, layout: Layout, x: &[Value]) -> Option<Value> {
        Some(match function {
            Function::Add => self.arithmetic(Commutative, [Vaddss, Vaddsd, Vaddps, Vaddpd], layout, x[0], x[1]),
            Function::Sub => self.arithmetic(Pure, [Vsubss, Vsubsd, Vsubps, Vsubpd], layout, x[0], x[1]),
            Function::Mul => self.arithmetic(Commutative, [Vmulss, Vmulsd, Vmulps, Vmulpd], layout, x[0], x[1]),
            Function::Div => self.arithmetic(Pure, [Vdivss, Vdivsd, Vdivps, Vdivpd], layout, x[0], x[1]),
            Function::And => self.binary(Commutative, Vandps, layout, [x[0], x[1]]),
            Function::Or => self.binary(Commutative, Vorps, layout, [x[0], x[1]]),
            Function::Xor => self.binary(Commutative, Vxorps, layout, [x[0], x[1]]),
            Function::Sqrt => self.unary([Vsqrtss, Vsqrtsd, Vsqrtps, Vsqrtpd], layout, x[0], None),
            Function::RoundEven => self.round(layout, x[0], 0),
            Function::Floor => self.round(layout, x[0], 1),
            Function::Ceil => self.round(layout, x[0], 2),
            Function::Trunc => self.round(layout, x[0], 3),
            Function::Max if self.has_avx512() => self.maximum(layout, x[0], x[1]),
            Function::Fma => self.multiply_add(layout, [x[0], x[1], x[2]]),
            Function::Neg => {
                let sign = self.splat(layout, layout.sign_bit());
                let negated = self.binary(Commutative, Vxorps, layout, [x[0], sign]);
                self.noted(negated, Origin::Negated(x[0]))
            }
            _ => return None,
        })
    }

    fn extreme_or(&mut self, which: Extreme, layout: Layout, value: Value, fallback: Value) -> Value {
        let mnemonics = match which {
            Extreme::Min => [Vminss, Vminsd, Vminps, Vminpd],
            Extreme::Max => [Vmaxss, Vmaxsd, Vmaxps, Vmaxpd],
        };
        self.arithmetic(Pure, mnemonics, layout, value, fallback)
    }

    fn has_extreme_or(&self) -> bool {
        true
    }
}

impl Emitter {
    fn arithmetic(&mut self, kind: Kind, mnemonics: [Mnemonic; 4], layout: Layout, lhs: Value, rhs: Value) -> Value {
        let class = vector(layout.bytes());
        self.define(kind, by_float(layout, mnemonics), class, &[Read(lhs, class.bytes), float_source(layout, rhs)])
    }

    /// The scalar forms take their other lanes from a register. Naming the operand there waits for nothing else.
    fn unary(&mut self, mnemonics: [Mnemonic; 4], layout: Layout, value: Value, immediate: Option<i64>) -> Value {
        let class = vector(layout.bytes());
        let other_lanes = (!layout.is_vector()).then_some(Read(value, class.bytes));
        let inputs: Vec<_> =
            other_lanes.into_iter().chain([float_source(layout, value)]).chain(immediate.map(Immediate)).collect();
        self.compute(by_float(layout, mnemonics), class, &inputs)
    }

    fn round(&mut self, layout: Layout, value: Value, direction: i64) -> Value {
        const RAISES_NO_EXCEPTION: i64 = 8;
        let mnemonics = self
            .isa
            .pick([Vroundss, Vroundsd, Vroundps, Vroundpd], [Vrndscaless, Vrndscalesd, Vrndscaleps, Vrndscalepd]);
        self.unary(mnemonics, layout, value, Some(direction | RAISES_NO_EXCEPTION))
    }

    /// AVX-512's `vrange` orders the zeros, but passes over a NaN. So lanes that have one keep a NaN instead.
    fn maximum(&mut self, layout: Layout, lhs: Value, rhs: Value) -> Value {
        const MAXIMUM_WITH_ITS_SIGN: i64 = 0b0101;
        let (class, ordered) = (vector(layout.bytes()), self.float_mask(layout, [true, true, true, false], [lhs, rhs]));
        let nan = self.number(layout, f64::NAN);
        let inputs =
            [Merging(ordered), Read(lhs, class.bytes), float_source(layout, rhs), Immediate(MAXIMUM_WITH_ITS_SIGN)];
        self.update(Pure, by_float(layout, [Vrangess, Vrangesd, Vrangeps, Vrangepd]), class, nan, &inputs)
    }

    fn multiply_add(&mut self, layout: Layout, operands: [Value; 3]) -> Value {
        let [(a, negates_a), (b, negates_b), (c, negates_c)] = operands.map(|operand| match self.origins[operand] {
            Origin::Negated(original) => (original, true),
            _ => (operand, false),
        });
        let by_type = &MULTIPLY_ADDS[2 * usize::from(negates_a != negates_b) + usize::from(negates_c)];
        let (forms, class) = (by_float(layout, by_type.each_ref()), vector(layout.bytes()));
        self.define(
            Kind::MultiplyAdd(forms),
            INVALID,
            class,
            &[Read(a, class.bytes), Read(b, class.bytes), float_source(layout, c)],
        )
    }
}
