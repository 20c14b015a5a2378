//! Constants. A value that is one has no instruction of its own: each use makes it anew.

use iced_x86::Mnemonic;

use super::{Emitter, Invariant, Origin};
use crate::emit::{Constants, Layout, Value};
use crate::x86::function::Operand::{Immediate, Memory, Write};
use crate::x86::function::{Address, Base, Class, GENERAL, Inst, Kind, MASK, Operand};

impl Constants for Emitter {
    fn constant(&mut self, layout: Layout, lane: &dyn Fn(usize) -> u64) -> Value {
        let class = self.class(layout);
        let value = self.function.values.push(class);
        let lane = |index: usize| lane(index % layout.lanes) & layout.all_ones();
        if (1..layout.lanes).all(|index| lane(index) == lane(0)) {
            return self.noted(value, Origin::Uniform(layout, lane(0)));
        }
        let offset = self.pool(layout, class, lane);
        self.noted(value, Origin::Pooled(offset))
    }

    fn as_integer(&self, value: Value) -> Option<u64> {
        match self.origins[value] {
            Origin::Uniform(_, bits) => Some(bits),
            _ => None,
        }
    }
}

impl Emitter {
    /// A vector with so many bytes, from the value of each.
    pub(super) fn byte_constant(&mut self, bytes: usize, byte: impl Fn(usize) -> usize) -> Value {
        self.constant(Layout { lanes: bytes, ..Layout::INDEX }.with_integers(1), &|index| byte(index) as u64)
    }

    /// A scalar constant that an instruction on this layout can hold.
    pub(super) fn immediate(&self, layout: Layout, value: Value) -> Option<Operand> {
        let unused = u64::BITS - layout.lane_bits();
        let signed = (self.as_integer(value)? << unused) as i64 >> unused;
        i32::try_from(signed).is_ok().then_some(Immediate(signed))
    }

    /// The value itself, or a new register that holds it if it is a constant.
    pub(super) fn in_register(&mut self, value: Value) -> Value {
        let class = self.function.values[value];
        let offset = match self.origins[value] {
            Origin::Uniform(_, bits) if class.bank == GENERAL => {
                // Writing 32 bits clears the rest, and takes a shorter instruction.
                let named = if u32::try_from(bits).is_ok() { super::general(4) } else { class };
                return self.compute(Mnemonic::Mov, named, &[Immediate(bits as i64)]);
            }
            Origin::Uniform(layout, bits) => self.pool(layout, class, |_| bits),
            Origin::Pooled(offset) => offset,
            _ => return value,
        };
        let (mnemonic, source) =
            (if class.bank == MASK { Mnemonic::Kmovq } else { Mnemonic::Vmovups }, Address::at(Base::Pool, offset));
        let key = Invariant::Vector(offset, class.bytes);
        match self.loops.last_mut().filter(|_| class.bank != MASK && class.lane_bytes == 0) {
            Some(innermost) if innermost.invariants.contains_key(&key) => {}
            Some(innermost) if innermost.spare_registers > 0 => innermost.spare_registers -= 1,
            _ => return self.define(Kind::Load, mnemonic, class, &[Memory(source, class.bytes)]),
        }
        self.invariant(key, mnemonic, class, source)
    }

    /// Loads a value just ahead of the innermost loop.
    pub(super) fn invariant(&mut self, key: Invariant, mnemonic: Mnemonic, class: Class, source: Address) -> Value {
        let innermost = self.loops.last_mut().expect("there is a loop");
        *innermost.invariants.entry(key).or_insert_with(|| {
            let value = self.function.values.push(class);
            let operands = [Write(value, class.bytes), Memory(source, class.bytes)][..].into();
            self.function.blocks[innermost.entry].insts.push(Inst { kind: Kind::Load, mnemonic, operands });
            value
        })
    }

    /// The offset in the pool of a whole register of such lanes.
    fn pool(&mut self, layout: Layout, class: Class, lane: impl Fn(usize) -> u64) -> i32 {
        let (width, fill) =
            if layout.is_mask() { (class.lane_bytes.into(), u64::MAX) } else { (layout.lane_bytes(), 1) };
        let bytes: Vec<u8> = match class.bank {
            MASK => (0..layout.lanes).map(|index| lane(index) << index).sum::<u64>().to_le_bytes().into(),
            _ => (0..class.bytes.into())
                .map(|at: usize| lane(at / width).wrapping_mul(fill).to_le_bytes()[at % width])
                .collect(),
        };
        let pool = &mut self.function.pool;
        *self.pooled.entry(bytes).or_insert_with_key(|bytes| {
            let offset = pool.len().next_multiple_of(bytes.len());
            pool.resize(offset, 0);
            pool.extend(bytes);
            offset as i32
        })
    }
}
