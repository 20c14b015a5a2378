//! Integer arithmetic in general registers. The bits above a narrow integer hold anything.

use iced_x86::Mnemonic::{self, And, Cdq, Cqo, Div, Idiv, Imul, Lea, Lzcnt, Mov, Movsx, Movsxd, Movzx, Mul, Or};
use iced_x86::Mnemonic::{Popcnt, Rorx, Sar, Sarx, Shl, Shlx, Shr, Shrx, Sub, Xor};
use terrace_core::Element;
use terrace_dialects::graph::Function;

use super::{Emitter, Origin, general};
use crate::emit::{Choices, Constants, IntCC, Integers, Layout, Value};
use crate::x86::function::Operand::{Immediate, Memory, Read, ReadFixed, Source, WriteFixed};
use crate::x86::function::{Flag, Kind, RAX, RDX};

impl Integers for Emitter {
    fn on_integers(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value]) -> Option<Value> {
        if layout.element == Element::I1
            && let Some(simpler) = self.simplify_logic(function, x)
        {
            return Some(simpler);
        }
        let result = match layout {
            _ if layout.is_mask() => self.on_masks(function, layout, x)?,
            _ if layout.is_vector() => self.on_vectors(function, signed, layout, x)?,
            _ => self.on_scalars(function, signed, layout, x)?,
        };
        if let (&[lhs, rhs], Origin::Unknown) = (x, self.origins[result]) {
            self.origins[result] = match function {
                Function::Xor if layout.element == Element::I1 && self.as_integer(rhs) == Some(1) => {
                    Origin::Negated(lhs)
                }
                _ => Origin::Applied(function, layout, [lhs, rhs]),
            };
        }
        if !layout.is_vector() {
            self.repeat_in_vector(function, signed, layout, x, result);
        }
        Some(result)
    }

    fn multiply_high(&mut self, signed: bool, layout: Layout, lhs: Value, rhs: Value) -> Option<Value> {
        if layout.is_vector() {
            return self.multiply_high_vectors(signed, layout, lhs, rhs);
        }
        if layout.bytes() < 8 {
            let [lhs, rhs] = [lhs, rhs].map(|factor| self.extend(factor, layout.bytes(), 8, signed));
            let product = self.formulas().binary(Function::Mul, Layout::INDEX, lhs, rhs);
            return Some(self.formulas().shift(
                Function::ShiftRightLogical,
                Layout::INDEX,
                product,
                layout.lane_bits(),
            ));
        }
        let [low, high] = [(); 2].map(|()| self.function.values.push(general(8)));
        let operands = [Source(lhs, 8), ReadFixed(rhs, RAX), WriteFixed(low, RAX), WriteFixed(high, RDX)];
        self.push(Kind::Pure, if signed { Imul } else { Mul }, &operands);
        Some(high)
    }

    fn product_fits(&mut self, lhs: Value, rhs: Value) -> Value {
        self.update(Kind::SetsFlags, Imul, general(8), lhs, &[Source(rhs, 8)]);
        self.condition(Flag::NoOverflow)
    }
}

impl Emitter {
    fn on_scalars(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value]) -> Option<Value> {
        let class = general(layout.bytes());
        let width = class.bytes;
        let is_symmetric =
            matches!(function, Function::Add | Function::Mul | Function::And | Function::Or | Function::Xor);
        if is_symmetric && self.as_integer(x[0]).is_some() && self.as_integer(x[1]).is_none() {
            return self.on_scalars(function, signed, layout, &[x[1], x[0]]);
        }
        if let Some((value, amount)) = self.rotation(function, layout, x) {
            return Some(self.compute(
                Rorx,
                class,
                &[Source(value, width), Immediate((layout.lane_bits() - amount).into())],
            ));
        }
        let immediate = x.get(1).and_then(|&rhs| self.immediate(layout, rhs));
        let in_place = |this: &mut Self, kind: Kind, mnemonic: Mnemonic| {
            this.update(kind, mnemonic, class, x[0], &[immediate.unwrap_or(Source(x[1], width))])
        };
        Some(match function {
            Function::Add => self.compute(Lea, class, &[Memory(self.sum_address([x[0], x[1]], 0), 0)]),
            Function::Sub => in_place(self, Kind::Pure, Sub),
            Function::Mul => match immediate {
                Some(factor) => self.compute(Imul, class, &[Source(x[0], width), factor]),
                None => in_place(self, Kind::Commutative, Imul),
            },
            Function::And => in_place(self, Kind::Commutative, And),
            Function::Or => in_place(self, Kind::Commutative, Or),
            Function::Xor => in_place(self, Kind::Commutative, Xor),
            Function::Div => self.divide(signed, layout, x[0], x[1])[0],
            Function::Rem => self.divide(signed, layout, x[0], x[1])[1],
            Function::Min | Function::Max => self.extreme_by_select(function, signed, layout, x),
            Function::Abs => self.magnitude_by_select(layout, x[0]),
            Function::ShiftLeft | Function::ShiftRightLogical | Function::ShiftRightArithmetic => {
                let (value, [by_constant, by_register]) = match function {
                    Function::ShiftLeft => (x[0], [Shl, Shlx]),
                    Function::ShiftRightLogical => (self.extend(x[0], layout.bytes(), 4, false), [Shr, Shrx]),
                    _ => (self.extend(x[0], layout.bytes(), 4, true), [Sar, Sarx]),
                };
                match self.as_integer(x[1]) {
                    Some(amount) => {
                        self.update(Kind::Pure, by_constant, class, value, &[Immediate(amount as i64 & 63)])
                    }
                    None => self.compute(by_register, class, &[Source(value, width), Read(x[1], width)]),
                }
            }
            Function::Popcount | Function::LeadingZeros => {
                let value = self.extend(x[0], layout.bytes(), 4, false);
                let count = self.compute(
                    if function == Function::Popcount { Popcnt } else { Lzcnt },
                    class,
                    &[Source(value, width)],
                );
                match (function, 8 * i64::from(width) - i64::from(layout.lane_bits())) {
                    (Function::LeadingZeros, extra @ 1..) => {
                        self.update(Kind::Pure, Sub, class, count, &[Immediate(extra)])
                    }
                    _ => count,
                }
            }
            _ => return None,
        })
    }

    /// The quotient and the remainder.
    fn divide(&mut self, signed: bool, layout: Layout, lhs: Value, rhs: Value) -> [Value; 2] {
        let class = general(layout.bytes());
        let [lhs, rhs] = [lhs, rhs].map(|operand| self.extend(operand, layout.bytes(), 4, signed));
        let [mut upper, quotient, remainder] = [(); 3].map(|()| self.function.values.push(class));
        if signed {
            self.push(
                Kind::Pure,
                if class.bytes == 8 { Cqo } else { Cdq },
                &[ReadFixed(lhs, RAX), WriteFixed(upper, RDX)],
            );
        } else {
            upper = self.splat(layout, 0);
        }
        let operands = [
            Source(rhs, class.bytes),
            ReadFixed(lhs, RAX),
            ReadFixed(upper, RDX),
            WriteFixed(quotient, RAX),
            WriteFixed(remainder, RDX),
        ];
        self.push(Kind::Pure, if signed { Idiv } else { Div }, &operands);
        [quotient, remainder]
    }

    /// Makes an integer of `from` bytes good for at least `to` bytes.
    pub(super) fn extend(&mut self, value: Value, from: usize, to: usize, signed: bool) -> Value {
        if from >= to {
            return value;
        }
        let source = [Source(value, from as u8)];
        match (from, signed) {
            (4, true) => self.compute(Movsxd, general(to), &source),
            (_, true) => self.compute(Movsx, general(to), &source),
            // Writing 32 bits clears the rest.
            (4, false) => self.compute(Mov, general(4), &source),
            (_, false) => self.compute(Movzx, general(4), &source),
        }
    }

    pub(super) fn extreme_by_select(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value]) -> Value {
        let greater = if signed { IntCC::SignedGreaterThan } else { IntCC::UnsignedGreaterThan };
        let is_greater = self.compare_integers(layout, greater, x[0], x[1]);
        let (on_true, on_false) = if function == Function::Max { (x[0], x[1]) } else { (x[1], x[0]) };
        self.select(layout, is_greater, on_true, on_false)
    }

    pub(super) fn magnitude_by_select(&mut self, layout: Layout, value: Value) -> Value {
        let zero = self.splat(layout, 0);
        let negated = self.formulas().binary(Function::Sub, layout, zero, value);
        self.extreme_by_select(Function::Max, true, layout, &[value, negated])
    }

    /// The value and the amount, if a function joins two shifts that make a rotation to the left.
    pub(super) fn rotation(&self, function: Function, layout: Layout, x: &[Value]) -> Option<(Value, u32)> {
        if !matches!(function, Function::Or | Function::Xor | Function::Add) || layout.lane_bytes() < 4 {
            return None;
        }
        let shift = |wanted: Function| {
            x.iter().find_map(|&operand| match self.origins[operand] {
                Origin::Applied(found, shifted, [value, amount])
                    if found == wanted && shifted.lane_bytes() == layout.lane_bytes() =>
                {
                    Some((value, self.as_integer(amount)?))
                }
                _ => None,
            })
        };
        let ((value, left), (other, right)) = (shift(Function::ShiftLeft)?, shift(Function::ShiftRightLogical)?);
        let is_whole = left > 0 && right > 0 && left.checked_add(right) == Some(layout.lane_bits().into());
        (value == other && is_whole).then_some((value, left as u32))
    }

    /// Elementary functions work on the bits of a float and make a float of them again. So where an operand is also in a
    /// vector register, the result is computed there too. Whichever is not used is dropped, and with it the trip between
    /// the two kinds of register.
    fn repeat_in_vector(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value], result: Value) {
        use Function::{Add, And, Or, ShiftLeft, ShiftRightArithmetic, ShiftRightLogical, Sub, Xor};
        let is_quick =
            matches!(function, Add | Sub | And | Or | Xor | ShiftLeft | ShiftRightLogical | ShiftRightArithmetic);
        if !is_quick || !x.iter().any(|operand| self.in_vectors.contains_key(operand)) {
            return;
        }
        let lanes = Layout { lanes: 2, ..layout };
        let in_vector = |operand: &Value| match self.as_integer(*operand) {
            Some(bits) => Some(self.splat(lanes, bits)),
            None => self.in_vector(layout, *operand),
        };
        let Some(operands) = x.iter().map(in_vector).collect::<Option<Vec<_>>>() else { return };
        if let Some(twin) = self.on_vectors(function, signed, lanes, &operands) {
            self.in_vectors.insert(result, twin);
        }
    }

    /// A vector that already has an integer of this layout in its low lane.
    pub(super) fn in_vector(&self, layout: Layout, integer: Value) -> Option<Value> {
        self.in_vectors.get(&integer).copied().filter(|_| layout.bytes() >= 4)
    }
}
