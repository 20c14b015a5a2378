//! Chooses the instructions.
//!
//! Each request appends its instructions at once, and notes the [`Origin`] of its result. A later request may then reach
//! through the result, to a comparison that it can repeat or an address that it can absorb. Only constants wait for a use.

mod compare;
mod constants;
mod control;
mod convert;
mod floats;
mod lanes;
mod masks;
mod memory;
mod scalars;
mod vectors;

use cranelift_codegen::entity::SecondaryMap;
use iced_x86::Mnemonic;
use regalloc2::PReg;
use rustc_hash::FxHashMap;
use terrace_dialects::graph::Function as Operation;
use terrace_native::Slot;

use super::Isa;
use super::function::Operand::{Read, Source, Write};
use super::function::{ARGUMENTS, BlockData, Class, Function, GENERAL, Inst, Kind, MASK, Operand, VECTOR, XMM};
use crate::emit::{Available, Block, Control, Emit, IntCC, Layout, Value, Values};

/// How a value came about, as far as a later instruction can make use of that.
#[derive(Clone, Copy, Default)]
enum Origin {
    #[default]
    Unknown,
    /// An integer, or the bits that every lane has.
    Uniform(Layout, u64),
    /// A vector at this offset in the pool.
    Pooled(i32),
    /// The result of a function of integers or masks.
    Applied(Operation, Layout, [Value; 2]),
    /// The opposite of a condition or a mask, or the negative of a float.
    Negated(Value),
    IntegerTest(Layout, IntCC, [Value; 2]),
    FloatTest(Layout, [bool; 4], [Value; 2]),
    /// Whether an integer has any of these bits set.
    AnyBit(Value, u64),
    /// An address in the scratch space.
    Scratch,
}

/// A value that depends on nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Invariant {
    Slot(Slot),
    /// So many bytes at an offset in the pool.
    Vector(i32, u8),
}

/// A loop that is being emitted.
struct Loop {
    head: Block,
    /// The block that jumps into it, at whose end invariants go.
    entry: Block,
    invariants: FxHashMap<Invariant, Value>,
    /// How many more vector constants may stay in registers while it runs.
    spare_registers: usize,
}

pub(super) struct Emitter {
    isa: Isa,
    function: Function,
    current: Block,
    /// See [`terrace_native::Frame`].
    frame: Value,
    origins: SecondaryMap<Value, Origin>,
    /// For an integer that comes of a float's bits, a vector that has it in its low lane.
    in_vectors: FxHashMap<Value, Value>,
    available: Available,
    loops: Vec<Loop>,
    pooled: FxHashMap<Vec<u8>, i32>,
}

impl Emitter {
    /// Starts a function of some 64-bit parameters, and returns those. The first is taken for the frame.
    pub(super) fn new(isa: Isa, parameters: usize) -> (Self, Values) {
        let mut function = Function::default();
        let parameters: Values = (0..parameters).map(|_| function.values.push(general(8))).collect();
        let mut emitter = Self {
            isa,
            current: function.blocks.push(BlockData::default()),
            function,
            frame: parameters[0],
            origins: SecondaryMap::new(),
            in_vectors: FxHashMap::default(),
            available: Available::default(),
            loops: Vec::new(),
            pooled: FxHashMap::default(),
        };
        emitter.enter(emitter.current);
        let arrival = |(position, &value)| Operand::WriteFixed(value, PReg::new(ARGUMENTS[position], GENERAL));
        let arrivals: Vec<_> = parameters.iter().enumerate().map(arrival).collect();
        emitter.push(Kind::Parameters, Mnemonic::Nop, &arrivals);
        (emitter, parameters)
    }

    pub(super) fn into_function(self) -> Function {
        self.function
    }

    fn has_avx512(&self) -> bool {
        self.isa == Isa::Avx512
    }

    /// For the formulas that all emitters share.
    fn formulas(&mut self) -> &mut dyn Emit {
        self
    }

    /// The register that a value of this layout gets. A mask in a vector may also have lanes of another width.
    fn class(&self, layout: Layout) -> Class {
        match layout.is_mask() {
            true => self.mask_class(layout.with_integers((self.isa.vector_bytes() / layout.lanes).min(8))),
            false if layout.needs_vector_register() => vector(layout.bytes()),
            false => general(layout.bytes()),
        }
    }

    /// The register for the outcome of comparing such lanes.
    fn mask_class(&self, compared: Layout) -> Class {
        let in_vector = Class { lane_bytes: compared.lane_bytes() as u8, ..vector(compared.bytes()) };
        self.isa.pick(in_vector, Class { bank: MASK, bytes: 8, lane_bytes: 0 })
    }

    /// Appends an instruction, after those that make the constants among its operands. Those leave the flags alone.
    fn push(&mut self, kind: Kind, mnemonic: Mnemonic, operands: &[Operand]) {
        let mut operands: smallvec::SmallVec<[Operand; 4]> = operands.into();
        for value in operands.iter_mut().flat_map(Operand::reads_mut) {
            *value = self.in_register(*value);
        }
        self.function.blocks[self.current].insts.push(Inst { kind, mnemonic, operands });
    }

    /// Appends an instruction that writes a new register, which is its first operand.
    fn define(&mut self, kind: Kind, mnemonic: Mnemonic, class: Class, inputs: &[Operand]) -> Value {
        let result = self.function.values.push(class);
        let operands: smallvec::SmallVec<[Operand; 5]> =
            [Write(result, class.bytes)].iter().chain(inputs).copied().collect();
        self.push(kind, mnemonic, &operands);
        result
    }

    fn compute(&mut self, mnemonic: Mnemonic, class: Class, inputs: &[Operand]) -> Value {
        self.define(Kind::Pure, mnemonic, class, inputs)
    }

    /// Appends an instruction that overwrites its first operand, `old`.
    fn update(&mut self, kind: Kind, mnemonic: Mnemonic, class: Class, old: Value, inputs: &[Operand]) -> Value {
        let result = self.function.values.push(class);
        let first = Operand::Update(result, old, class.bytes);
        let operands: smallvec::SmallVec<[Operand; 5]> = [first].iter().chain(inputs).copied().collect();
        self.push(kind, mnemonic, &operands);
        result
    }

    /// An instruction on two whole vectors.
    fn binary(&mut self, kind: Kind, mnemonic: Mnemonic, layout: Layout, [lhs, rhs]: [Value; 2]) -> Value {
        let class = vector(layout.bytes());
        self.define(kind, mnemonic, class, &[Read(lhs, class.bytes), Source(rhs, class.bytes)])
    }

    fn noted(&mut self, value: Value, origin: Origin) -> Value {
        self.origins[value] = origin;
        value
    }
}

/// A general register. Instructions on its 32 bits serve for narrower integers too.
fn general(bytes: usize) -> Class {
    Class { bank: GENERAL, bytes: bytes.max(4) as u8, lane_bytes: 0 }
}

fn vector(bytes: usize) -> Class {
    Class { bank: VECTOR, bytes: bytes.max(XMM) as u8, lane_bytes: 0 }
}

/// One of the mnemonics for lanes of 1, 2, 4 and 8 bytes.
fn by_width<T: Copy>(layout: Layout, choices: [T; 4]) -> T {
    choices[layout.lane_bytes().ilog2() as usize]
}

/// One of the mnemonics for an `f32`, an `f64`, and vectors of each.
fn by_float<T: Copy>(layout: Layout, choices: [T; 4]) -> T {
    choices[2 * usize::from(layout.is_vector()) + usize::from(layout.lane_bytes() == 8)]
}

/// A float or a vector of them as the last operand of arithmetic.
fn float_source(layout: Layout, value: Value) -> Operand {
    Source(value, if layout.is_vector() { vector(layout.bytes()).bytes } else { layout.bytes() as u8 })
}
