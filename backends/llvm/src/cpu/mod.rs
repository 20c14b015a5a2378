//! Code for this machine, under the contract of [`terrace_native`].

mod calls;
mod host;
mod link;
mod parallel;
mod storage;

use inkwell::context::Context;
use terrace_core::pass::Target;
use terrace_core::{Element, Module, Op, Result, Type};
use terrace_dialects::graph::Function;
use terrace_dialects::scan::Assert;
use terrace_native::{Place, Port, Program, ProgramBuilder, Word};

pub use self::host::Host;
use crate::emit::{Register, RegisterType, Registers};
use crate::machine::Machine;
use crate::translate::{Platform, Translator};

/// The symbol of the entry function. A program's own name for it could be one that means something to LLVM.
const ENTRY: &str = "entry";

const WORD_BYTES: usize = size_of::<u64>();

/// Terrace has inlined, unrolled and vectorized already, so a few passes get what is left. None of them makes calls of
/// `memcpy` or `memset`.
const PASSES: &str = "mergefunc,function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(loop-rotate,licm),loop(indvars),gvn,instcombine<no-verify-fixpoint>,adce,simplifycfg)";

/// What the passes may assume of the code that LLVM generates for this machine.
pub fn target() -> Result<Target> {
    let host = Host::detect()?;
    let mut target = Target::default();
    target.vector_bytes = host.vector_bytes() as i64;
    target.has_fma = host.has_fma();
    Ok(target)
}

/// Compiles the function `entry` of a verified module for this machine.
pub fn compile(module: &Module, entry: &str) -> Result<Program> {
    with_optimized(module, entry, |machine, code, mut program| {
        let start = link::append(&machine.object(code)?, ENTRY, &mut program.image)?;
        program.frame.functions.push(start);
        Ok(program)
    })
}

/// The optimized LLVM IR of the function `entry`, and of its parallel loops.
pub fn emit_llvm(module: &Module, entry: &str) -> Result<String> {
    with_optimized(module, entry, |_, code, _| Ok(code.to_string()))
}

/// The assembly of the function `entry`, and of its parallel loops.
pub fn emit_assembly(module: &Module, entry: &str) -> Result<String> {
    with_optimized(module, entry, |machine, code, _| machine.assembly(code))
}

fn with_optimized<T>(
    module: &Module,
    entry: &str,
    finish: impl FnOnce(&Machine, &inkwell::module::Module, Program) -> Result<T>,
) -> Result<T> {
    let (host, context) = (Host::detect()?, Context::create());
    let machine = host.machine()?;
    let code = machine.module(&context);
    let program = translate(Input { host: &host, module }, entry, &code)?;
    machine.optimize(&code, PASSES)?;
    finish(&machine, &code, program)
}

fn translate(input: Input, entry: &str, code: &inkwell::module::Module) -> Result<Program> {
    let (mut output, body, block) = ProgramBuilder::for_entry(input.module, entry)?;
    let ports = output.program.frame.clone();
    let emit = input.host.function(code, ENTRY, 1, 0);
    let frame = emit.parameters()[0];
    let mut translator = Translator::new(body, emit, Cpu::new(input, &mut output, frame, frame));

    let arguments: Registers = ports.arguments.iter().flat_map(|port| translator.receive(port)).collect();
    translator.region(block, &arguments)?;
    // The caller is told where those results are that do not lie in its own storage.
    for (port, &result) in
        ports.results.iter().zip(body.yielded(block)).filter(|(port, _)| port.place == Place::Private)
    {
        for (&word, part) in [port.address].iter().chain(&port.sizes).zip(translator.flatten(&[result])) {
            translator.set_word(word, part);
        }
    }
    output.program.frame.requirements.arena_bytes = translator.finish();
    Ok(output.program)
}

#[derive(Clone, Copy)]
struct Input<'a> {
    host: &'a Host,
    module: &'a Module,
}

/// The state of one function: the entry, or a task.
struct Cpu<'p, 'c> {
    input: Input<'p>,
    output: &'p mut ProgramBuilder,
    frame: Register<'c>,
    /// Where the function's `buffer.arena`s lie, as on a stack.
    arenas: Register<'c>,
    used_bytes: usize,
    peak_bytes: usize,
    /// The number of the thread, in a task.
    thread: Option<Register<'c>>,
    /// The stack slot that calls share for their arrays, and its bytes.
    array_slot: Option<(Register<'c>, usize)>,
}

impl<'p, 'c> Cpu<'p, 'c> {
    fn new(input: Input<'p>, output: &'p mut ProgramBuilder, frame: Register<'c>, arenas: Register<'c>) -> Self {
        Self { input, output, frame, arenas, used_bytes: 0, peak_bytes: 0, thread: None, array_slot: None }
    }
}

impl<'c> Platform<'c> for Cpu<'_, 'c> {
    fn op(translator: &mut Translator<'_, 'c, Self>, op: Op) -> Result<()> {
        let body = translator.body;
        if let Some(parallel) = body.cast(op) {
            translator.parallel(parallel)
        } else if let Some(contract) = body.cast(op) {
            translator.contract(contract)
        } else if let Some(apply) = body.cast(op) {
            translator.apply_kernel(apply);
            Ok(())
        } else if let Some(call) = body.cast(op) {
            translator.routine(call);
            Ok(())
        } else if body.info(op).dialect() == "host" {
            translator.host_op(op)
        } else {
            let buffer = translator.storage(op).map_err(|error| error.at(body.location(op)))?;
            translator.define(op, &buffer);
            Ok(())
        }
    }

    fn fail(translator: &mut Translator<'_, 'c, Self>, assert: Assert) {
        translator.fail(assert.op(), &assert.message(translator.body));
    }

    fn library(
        translator: &mut Translator<'_, 'c, Self>,
        function: Function,
        element: Element,
    ) -> Option<Register<'c>> {
        translator.platform.output.math(function, element).map(|word| translator.address(word))
    }

    fn has_instruction(&self, function: Function) -> bool {
        let host = self.input.host;
        match function {
            Function::Fma => host.has_fma(),
            Function::Min | Function::Max => host.has_extremes(),
            _ => host.has_rounding(),
        }
    }

    /// A vector may start at any element.
    fn alignment(ty: Type) -> usize {
        ty.element().bytes()
    }
}

impl<'c> Translator<'_, 'c, Cpu<'_, 'c>> {
    /// Ends the function, and returns how many bytes its arenas need.
    fn finish(self) -> usize {
        self.emit.exit(Some(self.emit.integer(Element::I32, 0)));
        self.platform.peak_bytes
    }

    /// Ends the call with an error at `op`.
    fn fail(&mut self, op: Op, message: &str) {
        let status = self.platform.output.failure(self.body.error(op, message));
        self.emit.exit(Some(self.emit.integer(Element::I32, status.into())));
    }

    fn check(&mut self, op: Op, condition: Register<'c>, message: &str) {
        self.require(condition, |this| this.fail(op, message));
    }

    /// Reads a word that the caller has set.
    fn word(&self, word: Word, ty: RegisterType<'c>) -> Register<'c> {
        self.emit.load_invariant(ty, self.emit.displaced(self.platform.frame, word.offset()), WORD_BYTES)
    }

    fn address(&self, word: Word) -> Register<'c> {
        self.word(word, self.emit.address_type())
    }

    fn set_word(&self, word: Word, value: Register<'c>) {
        self.emit.store(value, self.emit.displaced(self.platform.frame, word.offset()), WORD_BYTES);
    }

    fn receive(&self, port: &Port) -> Registers<'c> {
        let sizes = port.sizes.iter().map(|&word| self.word(word, self.emit.ty(Element::Index)));
        [self.address(port.address)].into_iter().chain(sizes).collect()
    }

    /// Calls one of the runtime's functions, with its context and then these arguments.
    fn call_runtime(
        &mut self,
        name: &str,
        arguments: &[Register<'c>],
        result: Option<RegisterType<'c>>,
    ) -> Registers<'c> {
        let callee = self.platform.output.runtime(name);
        self.emit.call(self.address(callee), &[&[self.address(Word::CONTEXT)], arguments].concat(), result)
    }

    /// The address of an array on the stack that holds these registers, `stride` bytes apart. The next such array
    /// overwrites it, so that the frame does not grow with the number of calls.
    fn stack_array(&mut self, registers: &[Register<'c>], stride: usize) -> Register<'c> {
        let bytes = (registers.len() * stride).next_power_of_two();
        self.platform.array_slot.take_if(|&mut (_, room)| room < bytes);
        let new_slot = || (self.emit.stack_slot(bytes as u32, WORD_BYTES), bytes);
        let (array, _) = *self.platform.array_slot.get_or_insert_with(new_slot);
        for (&register, at) in registers.iter().zip((0..).step_by(stride)) {
            self.emit.store(register, self.emit.displaced(array, at), WORD_BYTES);
        }
        array
    }
}
