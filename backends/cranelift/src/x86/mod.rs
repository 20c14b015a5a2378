//! The emitter for x86 with AVX2 or AVX-512, whose vectors are wider than Cranelift's.
//!
//! A function goes through four steps:
//!
//! 1. `select` chooses instructions on virtual registers, in the form that `function` defines. It looks back at how a value
//!    was made, to absorb a comparison or an address, and leaves what it absorbed behind.
//! 2. `fold` drops the instructions that nothing needs, and folds loads into their only use.
//! 3. `allocate` has regalloc2 assign the registers.
//! 4. `encode` lays out the stack and the blocks, and has iced-x86 encode each instruction.

mod allocate;
mod encode;
mod fold;
mod function;
mod select;

use terrace_core::{Diagnostic, Result};
use terrace_native::Target;

pub(crate) use self::encode::prepare;
use self::function::Function;
use crate::emit::{Emit, Value};
use crate::program::{self, Code};

/// The instructions that the code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Avx2,
    Avx512,
}

impl Isa {
    /// This machine's widest, within a limit on the bytes in a vector. Only System V's calling convention is written.
    pub(crate) fn detect(limit: usize) -> Option<Self> {
        let host = Target::host();
        let has_all = |wanted: &[&str]| wanted.iter().all(|name| host.features().any(|feature| feature == *name));
        if !cfg!(all(unix, target_arch = "x86_64")) || !has_all(&["avx2", "fma", "bmi2", "lzcnt", "popcnt"]) {
            return None;
        }
        let has_avx512 = has_all(&["avx512f", "avx512dq", "avx512vl", "avx512bw"]);
        has_avx512.then_some(Self::Avx512).into_iter().chain([Self::Avx2]).find(|isa| isa.vector_bytes() <= limit)
    }

    pub(crate) fn vector_bytes(self) -> usize {
        self.pick(32, 64)
    }

    pub(crate) fn vector_registers(self) -> usize {
        self.pick(16, 32)
    }

    fn pick<T>(self, avx2: T, avx512: T) -> T {
        match self {
            Self::Avx2 => avx2,
            Self::Avx512 => avx512,
        }
    }
}

/// Makes functions in x86's instructions.
pub(crate) struct Generator {
    isa: Isa,
    allocator: regalloc2::Ctx,
    /// It is made late, since its tables may still be on their way.
    assembler: Option<encode::Assembler>,
}

impl Generator {
    pub(crate) fn new(isa: Isa) -> Self {
        Self { isa, allocator: regalloc2::Ctx::default(), assembler: None }
    }
}

impl program::Generator for Generator {
    type Function = Function;

    fn function<T>(
        &mut self,
        parameters: usize,
        fill: impl FnOnce(&mut dyn Emit, &[Value]) -> Result<T>,
    ) -> Result<(Function, T)> {
        let (mut emitter, parameters) = select::Emitter::new(self.isa, parameters);
        let outcome = fill(&mut emitter, &parameters)?;
        Ok((emitter.into_function(), outcome))
    }

    fn compile(&mut self, mut function: Function, with_listing: bool) -> Result<Code> {
        fold::simplify(&mut function);
        let allocation = allocate::run(&function, self.isa, &mut self.allocator)
            .map_err(|error| Diagnostic::new(format!("cannot allocate the program's registers: {error}")))?;
        let assembler = self.assembler.get_or_insert_with(|| encode::Assembler::new(self.isa));
        Ok(encode::function(&function, allocation, assembler, with_listing))
    }
}
