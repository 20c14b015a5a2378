//! A function in x86's instructions, on virtual registers in SSA form.

use cranelift_codegen::entity::PrimaryMap;
use iced_x86::Mnemonic;
use regalloc2::{PReg, RegClass};
use smallvec::SmallVec;

use crate::emit::{Block, Value, Values};

#[derive(Default, PartialEq)]
pub(crate) struct Function {
    pub(super) values: PrimaryMap<Value, Class>,
    pub(super) blocks: PrimaryMap<Block, BlockData>,
    /// A definition precedes its uses here, and the blocks of a loop lie together.
    pub(super) order: Vec<Block>,
    /// The constants, which lie before the code.
    pub(super) pool: Vec<u8>,
    /// The stack space for the arguments of calls, and for [`Base::Scratch`].
    pub(super) argument_bytes: usize,
    pub(super) scratch_bytes: usize,
}

#[derive(Default, PartialEq)]
pub(super) struct BlockData {
    pub(super) parameters: Values,
    pub(super) insts: Vec<Inst>,
    pub(super) exit: Exit,
    /// How many loops it is in.
    pub(super) depth: usize,
    pub(super) is_cold: bool,
    /// Whether it starts a loop that has no loop inside.
    pub(super) starts_inner_loop: bool,
}

/// How a block ends.
#[derive(Default, PartialEq)]
pub(super) enum Exit {
    #[default]
    Unfinished,
    Jump(Block, Values),
    /// Goes to the first block if the flag is set. Neither block has parameters, or another predecessor.
    Branch(Flag, [Block; 2]),
    Return(Value),
}

impl Exit {
    pub(super) fn values(&self) -> &[Value] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Return(status) => std::slice::from_ref(status),
            _ => &[],
        }
    }

    pub(super) fn successors(&self) -> &[Block] {
        match self {
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            _ => &[],
        }
    }
}

/// The three kinds of register, as the register allocator's three classes.
pub(super) const GENERAL: RegClass = RegClass::Int;
pub(super) const VECTOR: RegClass = RegClass::Float;
/// AVX-512's masks.
pub(super) const MASK: RegClass = RegClass::Vector;

/// The bytes of the narrowest vector register, which also holds a float.
pub(super) const XMM: usize = 16;

pub(super) const RAX: PReg = PReg::new(0, GENERAL);
pub(super) const RDX: PReg = PReg::new(2, GENERAL);
/// System V's registers for integer arguments: `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
pub(super) const ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];
/// The general registers that a call may change, and those that it keeps, apart from `rsp` and `rbp`.
pub(super) const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub(super) const CALLEE_SAVED: [usize; 5] = [3, 12, 13, 14, 15];

/// The register that a value needs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Class {
    pub(super) bank: RegClass,
    /// The width under which instructions name the register. The bits beyond the value's own hold anything.
    pub(super) bytes: u8,
    /// For a mask in a vector register, the width of its lanes, which have all bits set or none.
    pub(super) lane_bytes: u8,
}

#[derive(Clone, PartialEq)]
pub(super) struct Inst {
    pub(super) kind: Kind,
    pub(super) mnemonic: Mnemonic,
    /// In Intel's order, with the destination first.
    pub(super) operands: SmallVec<[Operand; 4]>,
}

/// What `fold` and `allocate` need to know of an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Pure,
    /// Its second and third operands may change places.
    Commutative,
    /// `result = a * b + c`, with the mnemonics of its forms 132, 213 and 231, of which `fold` picks one.
    MultiplyAdd(&'static [Mnemonic; 3]),
    /// It only copies memory to a register.
    Load,
    /// It is there for the flags, which the next instruction or exit that reads flags takes.
    SetsFlags,
    ReadsFlags,
    Effect,
    Call,
    /// Calls the shield for floats of so many bytes. Its arguments lie at [`Base::Scratch`], as [`shield`] says.
    Shield(u8),
    /// Defines the function's parameters, and has no code.
    Parameters,
}

/// Where a shield finds its arguments in the scratch space.
pub(super) mod shield {
    /// The function to call.
    pub(in crate::x86) const CALLEE: i32 = 0;
    /// The bytes of all the lanes.
    pub(in crate::x86) const LENGTH: i32 = 8;
    /// The lanes, which the results replace.
    pub(in crate::x86) const LANES: i32 = 64;
}

/// Each `u8` is the bytes that the instruction works on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Write(Value, u8),
    /// One register that is read as the second value, and then holds the first.
    Update(Value, Value, u8),
    Read(Value, u8),
    /// A value that may just as well be in memory.
    Source(Value, u8),
    Memory(Address, u8),
    Immediate(i64),
    /// The mask of the lanes that are written. The others keep their values, or become zero.
    Merging(Value),
    Zeroing(Value),
    /// Registers that the instruction does not name.
    ReadFixed(Value, PReg),
    WriteFixed(Value, PReg),
}

impl Operand {
    pub(super) fn written(self) -> Option<Value> {
        match self {
            Self::Write(value, _) | Self::Update(value, ..) | Self::WriteFixed(value, _) => Some(value),
            _ => None,
        }
    }

    /// The values that it reads, of which an address has two.
    pub(super) fn reads_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let values = match self {
            Self::Update(_, value, _)
            | Self::Read(value, _)
            | Self::Source(value, _)
            | Self::Merging(value)
            | Self::Zeroing(value)
            | Self::ReadFixed(value, _) => [Some(value), None],
            Self::Memory(Address { base, index, .. }, _) => [
                if let Base::Register(value) = base { Some(value) } else { None },
                index.as_mut().map(|index| &mut index.0),
            ],
            _ => [None, None],
        };
        values.into_iter().flatten()
    }

    pub(super) fn reads(mut self) -> impl Iterator<Item = Value> {
        let mut values = self.reads_mut().map(|value| *value);
        [values.next(), values.next()].into_iter().flatten()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    pub(super) base: Base,
    /// A register and its scale.
    pub(super) index: Option<(Value, u8)>,
    pub(super) displacement: i32,
}

impl Address {
    pub(super) fn at(base: Base, displacement: i32) -> Self {
        Self { base, index: None, displacement }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Register(Value),
    Pool,
    /// Where a callee finds the arguments that have no register.
    Arguments,
    Scratch,
}

/// A condition on the flags. Each is followed by its opposite.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flag {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Flag {
    const TABLE: [(Self, [Mnemonic; 3]); 14] = {
        use Mnemonic::*;
        [
            (Self::Overflow, [Jo, Cmovo, Seto]),
            (Self::NoOverflow, [Jno, Cmovno, Setno]),
            (Self::Below, [Jb, Cmovb, Setb]),
            (Self::AboveOrEqual, [Jae, Cmovae, Setae]),
            (Self::Equal, [Je, Cmove, Sete]),
            (Self::NotEqual, [Jne, Cmovne, Setne]),
            (Self::BelowOrEqual, [Jbe, Cmovbe, Setbe]),
            (Self::Above, [Ja, Cmova, Seta]),
            (Self::Parity, [Jp, Cmovp, Setp]),
            (Self::NoParity, [Jnp, Cmovnp, Setnp]),
            (Self::Less, [Jl, Cmovl, Setl]),
            (Self::GreaterOrEqual, [Jge, Cmovge, Setge]),
            (Self::LessOrEqual, [Jle, Cmovle, Setle]),
            (Self::Greater, [Jg, Cmovg, Setg]),
        ]
    };

    pub(super) fn opposite(self) -> Self {
        Self::TABLE[self as usize ^ 1].0
    }

    pub(super) fn jump(self) -> Mnemonic {
        Self::TABLE[self as usize].1[0]
    }

    pub(super) fn conditional_move(self) -> Mnemonic {
        Self::TABLE[self as usize].1[1]
    }

    pub(super) fn set(self) -> Mnemonic {
        Self::TABLE[self as usize].1[2]
    }
}
