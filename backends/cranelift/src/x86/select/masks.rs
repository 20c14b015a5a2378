//! Masks. With AVX-512 they have registers of their own, with a bit for each lane. With AVX2 a mask is a vector whose lanes
//! have all bits set or none. Those stay as wide as what was compared, until something needs another width.

use iced_x86::Mnemonic::*;
use terrace_core::Element;
use terrace_dialects::graph::Function;

use super::{Emitter, Origin, by_width, general, vector};
use crate::emit::{Choices, Constants, Control, IntCC, Key, Lanes, Layout, Value};
use crate::x86::function::Operand::{Merging, Read, Source, Zeroing};
use crate::x86::function::{Class, Kind};

/// Through how many logical operators a scalar condition is followed, to find comparisons of floats. A guard on compile
/// time.
const MAX_LOGIC_DEPTH: usize = 3;

/// The move that an AVX-512 mask governs lane by lane.
pub(super) fn masked_move(layout: Layout) -> iced_x86::Mnemonic {
    by_width(layout, [Vmovdqu8, Vmovdqu16, Vmovups, Vmovupd])
}

impl Emitter {
    /// AVX-512's mask of so many first lanes, and no others.
    pub(super) fn first_lanes(&mut self, count: Value) -> Option<Value> {
        let widest = Layout { lanes: 64, ..Layout::CONDITION };
        match self.as_integer(count) {
            _ if !self.has_avx512() => None,
            Some(count) => Some(self.constant(widest, &|lane| u64::from((lane as u64) < count))),
            None => Some(self.shared(Key::FirstLanes(count), |this| {
                let all = this.splat(Layout::INDEX, u64::MAX);
                let bits = this.compute(Bzhi, general(8), &[Source(all, 8), Read(count, 8)]);
                this.compute(Kmovq, this.class(widest), &[Read(bits, 8)])
            })),
        }
    }

    /// Joins the tests of several lanes of one mask into one.
    pub(super) fn simplify_logic(&mut self, function: Function, x: &[Value]) -> Option<Value> {
        match (function, self.origins[x[0]], self.origins[*x.get(1)?]) {
            (Function::Or, Origin::AnyBit(bits, first), Origin::AnyBit(same, second)) if bits == same => {
                Some(self.any_bit(bits, first | second))
            }
            _ => None,
        }
    }

    pub(super) fn on_masks(&mut self, function: Function, layout: Layout, x: &[Value]) -> Option<Value> {
        let [in_vectors, in_masks] = match function {
            Function::And => [Vpand, Kandq],
            Function::Or => [Vpor, Korq],
            Function::Xor => [Vpxor, Kxorq],
            _ => return None,
        };
        let is_constant = self.as_integer(x[0]).is_some();
        let class = self.function.values[x[usize::from(is_constant)]];
        if self.has_avx512() {
            return Some(match self.as_integer(x[1]) {
                Some(1) if function == Function::Xor => self.compute(Knotq, class, &[Read(x[0], 8)]),
                _ => self.compute(in_masks, class, &[Read(x[0], 8), Read(x[1], 8)]),
            });
        }
        let lanes = layout.with_integers(class.lane_bytes.into());
        let [lhs, rhs] = [x[0], x[1]].map(|mask| self.mask_for(lanes, mask));
        let class = self.mask_class(lanes);
        Some(self.define(Kind::Commutative, in_vectors, class, &[Read(lhs, class.bytes), Source(rhs, class.bytes)]))
    }

    /// The lanes that a mask in a vector has room for.
    pub(super) fn lanes_of_mask(&self, class: Class) -> Layout {
        Layout { element: Element::I1, lanes: (class.bytes / class.lane_bytes).into() }
    }

    /// A mask in the form that chooses among lanes of this layout.
    pub(super) fn mask_for(&mut self, layout: Layout, mask: Value) -> Value {
        let have = usize::from(self.function.values[mask].lane_bytes);
        if self.has_avx512() || have == layout.lane_bytes() {
            return mask;
        }
        let lanes = Layout { lanes: layout.lanes.max(2), ..layout }.with_integers(layout.lane_bytes());
        if let Some(bit) = self.as_integer(mask) {
            return self.splat(lanes, bit.wrapping_neg());
        }
        self.resize(mask, lanes.with_integers(have), lanes, true)
    }

    /// Integers that have all bits set where a mask is.
    pub(super) fn all_bits_where(&mut self, layout: Layout, mask: Value) -> Value {
        if !self.has_avx512() {
            let mask = self.mask_for(layout, mask);
            // A constant mask says 1 for a lane that is set, which is not its value as an integer.
            return if self.as_integer(mask) == Some(1) { self.splat(layout, u64::MAX) } else { mask };
        }
        self.compute(
            by_width(layout, [Vpmovm2b, Vpmovm2w, Vpmovm2d, Vpmovm2q]),
            vector(layout.bytes()),
            &[Read(mask, 8)],
        )
    }

    /// The mask of the integers that are not zero.
    pub(super) fn mask_of_integers(&mut self, layout: Layout, integers: Value) -> Value {
        let zero = self.splat(layout, 0);
        self.compare_integers(layout, IntCC::NotEqual, integers, zero)
    }

    /// One where a mask is set, and zero elsewhere.
    pub(super) fn ones_where(&mut self, layout: Layout, mask: Value) -> Value {
        let one = if layout.element.is_float() { self.number(layout, 1.0) } else { self.splat(layout, 1) };
        let zero = self.splat(layout, 0);
        self.select(layout, mask, one, zero)
    }

    /// An integer with a bit for each lane of a mask, or for each byte if the mask is a vector.
    pub(super) fn bits_of_mask(&mut self, mask: Value) -> Value {
        let (mnemonic, bytes) = self.isa.pick((Vpmovmskb, 4), (Kmovq, 8));
        self.compute(mnemonic, general(bytes), &[Read(mask, self.function.values[mask].bytes)])
    }

    pub(super) fn lane_of_mask(&mut self, mask: Value, lane: usize) -> Value {
        let bits = self.shared(Key::MaskBits(mask), |this| this.bits_of_mask(mask));
        self.any_bit(bits, 1 << (lane * usize::from(self.function.values[mask].lane_bytes).max(1)))
    }

    pub(super) fn blend(&mut self, layout: Layout, mask: Value, on_true: Value, on_false: Value) -> Value {
        if layout.is_mask() {
            let emit = self.formulas();
            let differs = emit.binary(Function::Xor, layout, on_true, on_false);
            let changes = emit.binary(Function::And, layout, differs, mask);
            return emit.binary(Function::Xor, layout, on_false, changes);
        }
        let (class, mask) = (vector(layout.bytes()), self.mask_for(layout, mask));
        let (width, keeps_nothing) = (class.bytes, self.as_integer(on_false) == Some(0));
        let [other, chosen] = [Read(on_false, width), Source(on_true, width)];
        match (self.has_avx512(), keeps_nothing) {
            (true, true) => self.compute(masked_move(layout), class, &[Zeroing(mask), chosen]),
            (true, false) => {
                let blend = by_width(layout, [Vpblendmb, Vpblendmw, Vblendmps, Vblendmpd]);
                self.compute(blend, class, &[Merging(mask), other, chosen])
            }
            (false, true) => self.binary(Kind::Commutative, Vandps, layout, [mask, on_true]),
            (false, false) => {
                let blend = by_width(layout, [Vpblendvb, Vpblendvb, Vblendvps, Vblendvpd]);
                self.compute(blend, class, &[other, chosen, Read(mask, width)])
            }
        }
    }

    /// A mask that has a scalar condition in each lane of a layout.
    pub(super) fn mask_of_condition(&mut self, layout: Layout, condition: Value) -> Value {
        if !layout.is_vector() && self.compares_floats(condition, MAX_LOGIC_DEPTH) {
            return self.low_lane_mask(condition);
        }
        if self.has_avx512() && !layout.is_vector() {
            // A scalar looks only at the lowest bit of its mask.
            return self.compute(Kmovq, self.mask_class(layout), &[Read(condition, 8)]);
        }
        let (flag, class) = (self.set_flags(condition), general(8));
        let [none, all] = [0, u64::MAX].map(|bits| self.splat(Layout::INDEX, bits));
        let bits = self.update(Kind::ReadsFlags, flag.conditional_move(), class, none, &[Source(all, 8)]);
        let class = if layout.is_mask() { self.class(layout) } else { self.mask_class(layout) };
        if self.has_avx512() || !layout.is_vector() {
            return self.compute(self.isa.pick(Vmovq, Kmovq), class, &[Read(bits, 8)]);
        }
        let mask = self.broadcast(Layout { lanes: usize::from(class.bytes) / 8, ..Layout::INDEX }, bits);
        self.function.values[mask] = class;
        mask
    }

    /// Floats are compared again, into a mask, which saves the trip through the flags and a general register.
    fn low_lane_mask(&mut self, condition: Value) -> Value {
        let pair = Layout { lanes: 2, ..Layout::CONDITION };
        self.shared(Key::LowLaneMask(condition), |this| match this.origins[condition] {
            Origin::FloatTest(layout, table, operands) => this.float_mask(layout, table, operands),
            Origin::Negated(opposite) => {
                let mask = this.low_lane_mask(opposite);
                this.formulas().with(Function::Xor, pair, mask, 1)
            }
            Origin::Applied(function, _, operands) => {
                let [lhs, rhs] = operands.map(|operand| this.low_lane_mask(operand));
                this.formulas().binary(function, pair, lhs, rhs)
            }
            _ => unreachable!("the condition is logic on comparisons of floats"),
        })
    }

    /// Whether a condition is logic on nothing but comparisons of floats.
    fn compares_floats(&self, condition: Value, depth: usize) -> bool {
        match self.origins[condition] {
            Origin::FloatTest(..) => true,
            Origin::Negated(opposite) => self.compares_floats(opposite, depth),
            Origin::Applied(Function::And | Function::Or | Function::Xor, _, operands) => {
                depth > 0 && operands.iter().all(|&operand| self.compares_floats(operand, depth - 1))
            }
            _ => false,
        }
    }
}
