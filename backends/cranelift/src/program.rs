//! Puts the functions of a program together.

use terrace_core::{Element, Module, Result};
use terrace_native::{Binding, Lowered, Program, ProgramBuilder};
use terrace_runtime::ALIGNMENT;

use crate::Host;
use crate::emit::{Emit, Value};
use crate::translate::{self, Input};

/// Makes the functions of one program, and then their machine code.
pub(crate) trait Generator {
    /// Two are equal if they would give the same code.
    type Function: PartialEq;

    /// Makes the [shield](crate::emit::Calls::call_shielded) for a type, if it needs one and has not made it yet. It will
    /// be the function of this number.
    fn shield(&mut self, _: Element, _number: usize, _: &mut ProgramBuilder) -> Option<Self::Function> {
        None
    }

    /// Makes a function of some 64-bit parameters, which `fill` is given. The first is taken for the frame.
    fn function<T>(
        &mut self,
        parameters: usize,
        fill: impl FnOnce(&mut dyn Emit, &[Value]) -> Result<T>,
    ) -> Result<(Self::Function, T)>;

    fn compile(&mut self, function: Self::Function, with_listing: bool) -> Result<Code>;
}

/// The machine code of one function.
pub(crate) struct Code {
    pub(crate) bytes: Vec<u8>,
    /// Where it starts among those. Its constants may come first.
    pub(crate) entry: usize,
    pub(crate) listing: String,
}

/// Which parameter of the entry, and of a task, is its arena.
const ENTRY_ARENA: usize = 0;
const TASK_ARENA: usize = 1;

/// A program that lacks only its machine code.
pub(crate) struct Translation<G: Generator> {
    generator: G,
    program: Program,
    /// The shields, the tasks of the parallel loops, and last the entry, each with its name.
    pub(crate) functions: Vec<(String, G::Function)>,
}

impl<G: Generator> Translation<G> {
    pub(crate) fn new(mut generator: G, host: &Host, module: &Module, name: &str) -> Result<Self> {
        let Lowered { mut builder, tasks, entry } = terrace_native::lower(module, name, host.drives_gpu())?;
        let mut functions = Vec::new();
        for element in tasks.iter().chain([&entry]).flat_map(|function| translate::rarely_called(&function.body)) {
            let shield = generator.shield(element, functions.len(), &mut builder);
            functions.extend(shield.map(|shield| (format!("shield_{element}"), shield)));
        }

        let mut input = Input { host, tasks: Vec::new() };
        for task in &tasks {
            let (function, arena_bytes) = input.translate(&mut generator, &mut builder, task, TASK_ARENA)?;
            let requirements = &mut builder.program.frame.requirements;
            requirements.worker_bytes = requirements.worker_bytes.max(arena_bytes);
            let number = functions.iter().position(|(_, known)| *known == function).unwrap_or_else(|| {
                functions.push((format!("task{}", functions.len()), function));
                functions.len() - 1
            });
            input.tasks.push(builder.slot(Binding::Function(number)));
        }

        let (function, arena_bytes) = input.translate(&mut generator, &mut builder, &entry, ENTRY_ARENA)?;
        builder.program.frame.requirements.arena_bytes = arena_bytes;
        functions.push((name.into(), function));
        Ok(Self { generator, program: builder.program, functions })
    }

    /// Appends the machine code of each function to the program's image.
    pub(crate) fn compile(self) -> Result<Program> {
        let Self { mut generator, mut program, functions } = self;
        for (_, function) in functions {
            let code = generator.compile(function, false)?;
            program.image.resize(program.image.len().next_multiple_of(ALIGNMENT), 0);
            program.frame.functions.push(program.image.len() + code.entry);
            program.image.extend(code.bytes);
        }
        Ok(program)
    }

    /// The assembly of each function, under its name.
    pub(crate) fn assembly(mut self) -> Result<String> {
        let list = |(name, function)| Ok(format!("{name}:\n{}", self.generator.compile(function, true)?.listing));
        Ok(self.functions.into_iter().map(list).collect::<Result<Vec<_>>>()?.join("\n"))
    }
}
