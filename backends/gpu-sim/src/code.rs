//! Kernels in the form in which they run.
//!
//! A register holds 64 bits for each thread: those of a scalar, extended with zeros. A vector takes a register for each
//! lane. A buffer takes one for its *window*, the memory that it may reach, one for its distance in bytes from the start
//! of that, and one for each dynamic size.

use smallvec::SmallVec;
use terrace_core::{Element, Location, Type};
use terrace_dialects::kernel::AtomicOperation;

use crate::arithmetic::Operation;

pub(crate) type Register = u32;
pub(crate) type Registers = SmallVec<[Register; 4]>;

/// The position of an op among [`Kernel::sites`].
pub(crate) type Site = u32;

#[derive(Default)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) threads: usize,
    pub(crate) is_guarded: bool,
    pub(crate) registers: usize,
    /// The registers of the block's index, the thread's, and the other arguments.
    pub(crate) arguments: Vec<(Type, Registers)>,
    pub(crate) constants: Vec<(Register, u64)>,
    /// The shared and private storage. Its windows come first, before those of the arguments.
    pub(crate) locals: Vec<Local>,
    /// The locations of the ops that can be at fault.
    pub(crate) sites: Vec<Location>,
    pub(crate) code: Vec<Instruction>,
}

pub(crate) struct Local {
    pub(crate) bytes: usize,
    pub(crate) is_shared: bool,
}

pub(crate) enum Instruction {
    Compute {
        operation: Operation,
        operands: [Register; 3],
        target: Register,
    },
    /// A constant, plus each register times its factor.
    Sum {
        constant: i64,
        terms: SmallVec<[(Register, i64); 2]>,
        target: Register,
    },
    /// Unlike the two above, it leaves the threads that are not here alone.
    Move {
        source: Register,
        target: Register,
    },
    Load(Access),
    Store(Access),
    Atomic(Access, AtomicOperation),
    /// Makes one of the private [`Kernel::locals`] uninitialized.
    Allocate(usize),
    /// Runs the case at a position, or else the last.
    Switch {
        position: Register,
        cases: Vec<Vec<Instruction>>,
    },
    /// Runs `test`, and then `body` and itself again where the condition holds.
    Loop {
        test: Vec<Instruction>,
        condition: Register,
        body: Vec<Instruction>,
    },
    Assert {
        condition: Register,
        number: u32,
    },
    Barrier(Site),
    Shuffle {
        source: Register,
        mask: usize,
        target: Register,
        site: Site,
    },
    Ballot {
        source: Register,
        target: Register,
        site: Site,
    },
    Mma(Box<Mma>),
    /// Deals out the rows of four matrices, of which each thread of a warp has loaded one.
    Deal {
        rows: Registers,
        targets: Registers,
        is_transposed: bool,
        site: Site,
    },
}

impl Instruction {
    /// How many instructions it counts as, without those that it holds. A GPU's compiler leaves no trace of a move.
    pub(crate) fn weight(&self) -> usize {
        usize::from(!matches!(self, Self::Move { .. } | Self::Allocate(_)))
    }
}

pub(crate) struct Access {
    pub(crate) window: Register,
    pub(crate) offset: Register,
    pub(crate) element: Element,
    pub(crate) lanes: Registers,
    /// For a value that is only copied, a register with a bit for each lane that is uninitialized.
    pub(crate) holes: Option<Register>,
    pub(crate) site: Site,
}

/// The fragments of a `kernel.mma`, element by element.
pub(crate) struct Mma {
    pub(crate) element: Element,
    pub(crate) lhs: Registers,
    pub(crate) rhs: Registers,
    pub(crate) sums: Registers,
    pub(crate) targets: Registers,
    pub(crate) site: Site,
}
