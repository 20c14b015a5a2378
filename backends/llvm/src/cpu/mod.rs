//! Code for this machine, under the contract of [`terrace_native`].

mod convention;
mod host;
mod link;

use inkwell::context::Context;
use inkwell::module::Linkage;
use inkwell::values::UnnamedAddress;
use terrace_core::pass::Target;
use terrace_core::{Body, Element, Module, Op, Result, Type};
use terrace_dialects::graph::Function;
use terrace_native::{Lowered, Program, ProgramBuilder};

pub use self::host::Host;
use crate::emit::{Emitter, Register};
use crate::machine::Machine;
use crate::translate::{Platform, Translator};

/// The symbol of the entry function. A program's own name for it could be one that means something to LLVM.
const ENTRY: &str = "entry";

/// Terrace has inlined, unrolled and vectorized already, so a few passes get what is left. None of them makes calls of
/// `memcpy` or `memset`.
const PASSES: &str = "mergefunc,function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(loop-rotate,licm),loop(indvars),gvn,instcombine<no-verify-fixpoint>,adce,simplifycfg)";

/// What the passes may assume of the code that LLVM generates for this machine.
pub fn target() -> Result<Target> {
    let host = Host::detect()?;
    let mut target = Target::default();
    target.vector_bytes = host.vector_bytes() as i64;
    target.has_masked_accesses = host.vector_bytes() == 64;
    target.vector_registers = if target.has_masked_accesses { 32 } else { target.vector_registers };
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
    let program = translate(&host, terrace_native::lower(module, entry, false)?, &code)?;
    machine.optimize(&code, PASSES)?;
    finish(&machine, &code, program)
}

fn translate(host: &Host, lowered: Lowered, code: &inkwell::module::Module) -> Result<Program> {
    let Lowered { mut builder, tasks, entry } = lowered;
    // The entry comes first in the listing.
    let main = host.function(code, ENTRY, 1, 0);
    let mut addresses = Vec::new();
    for task in &tasks {
        let emit = host.function(code, "task", 2, 3);
        let symbol = emit.function.as_global_value();
        // LLVM may then merge equal tasks.
        symbol.set_linkage(Linkage::Internal);
        symbol.set_unnamed_address(UnnamedAddress::Global);
        translate_function(host, &mut builder, &[], &task.body, emit)?;
        addresses.push(symbol.as_pointer_value().into());
    }
    translate_function(host, &mut builder, &addresses, &entry.body, main)?;
    Ok(builder.program)
}

fn translate_function<'c>(
    host: &Host,
    output: &mut ProgramBuilder,
    tasks: &[Register<'c>],
    body: &Body,
    emit: Emitter<'_, 'c>,
) -> Result<()> {
    let parameters = emit.parameters();
    let platform = Cpu { host, output, tasks, frame: parameters[0], array_slot: None };
    let mut translator = Translator::new(body, emit, platform);
    translator.region(body.entry().expect("the function has a body"), &parameters)?;
    translator.emit.exit(Some(translator.status(0)));
    Ok(())
}

/// The state of one function: the entry, or a task.
struct Cpu<'p, 'c> {
    host: &'p Host,
    output: &'p mut ProgramBuilder,
    /// The address of each task.
    tasks: &'p [Register<'c>],
    frame: Register<'c>,
    /// The stack slot that calls share for their arrays, and its bytes.
    array_slot: Option<(Register<'c>, usize)>,
}

impl<'c> Platform<'c> for Cpu<'_, 'c> {
    fn op(translator: &mut Translator<'_, 'c, Self>, op: Op) -> Result<()> {
        if translator.body.info(op).dialect() != "abi" {
            return Err(translator.unsupported(op));
        }
        let results = translator.abi_op(op)?;
        translator.define(op, &results);
        Ok(())
    }

    fn library(
        translator: &mut Translator<'_, 'c, Self>,
        function: Function,
        element: Element,
    ) -> Option<Register<'c>> {
        let slot = translator.platform.output.math(function, element)?;
        Some(translator.slot(slot, translator.emit.address_type()))
    }

    fn has_instruction(&self, function: Function) -> bool {
        let host = self.host;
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
