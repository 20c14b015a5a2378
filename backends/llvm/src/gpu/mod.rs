//! Kernels for NVIDIA's GPUs.
//!
//! Every parameter of a kernel is a 64-bit word. The first is the address of the status, in which a failed assertion
//! leaves its number. Then come the arguments: a scalar's bits, or a buffer's address and its dynamic sizes.
//!
//! Addresses are cast to the generic space where they arise, so a buffer is the same register in any memory. LLVM infers
//! the space of each access from those casts.

mod threads;

use inkwell::context::Context;
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{AddressSpace, IntPredicate};
use terrace_core::{Body, Element, Module, Op, Result, Type, bail};
use terrace_dialects::graph::Function;
use terrace_dialects::kernel;
use terrace_dialects::scan::Assert;

use crate::emit::{Emitter, Register, RegisterType, Registers};
use crate::machine::Machine;
use crate::translate::{Platform, Translator, dynamic_sizes, is_supported};

/// The compute capabilities that there is code for.
const CAPABILITIES: [u32; 12] = [70, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121];

const GLOBAL_SPACE: u16 = 1;
const SHARED_SPACE: u16 = 3;

/// LLVM's calling convention `ptx_kernel`.
const KERNEL_CONVENTION: u32 = 71;

/// The widest access, to which all storage is aligned.
const VECTOR_BYTES: usize = 16;

/// All of LLVM's optimizer, for it unrolls the loops over a thread's own arrays and then keeps those in registers.
const PASSES: &str = "default<O3>";

/// One PTX module for an architecture such as `sm_90`, with an entry `kernel<k>` for the k-th kernel of a verified module.
///
/// It needs no library. Division and square roots round correctly, and subnormal numbers are kept.
pub fn ptx(module: &Module, architecture: &str) -> Result<String> {
    with_optimized(module, architecture, Machine::assembly)
}

/// The optimized LLVM IR that [`ptx`] is generated from.
pub fn emit_kernel_llvm(module: &Module, architecture: &str) -> Result<String> {
    with_optimized(module, architecture, |_, code| Ok(code.to_string()))
}

fn with_optimized(
    module: &Module,
    architecture: &str,
    finish: impl FnOnce(&Machine, &inkwell::module::Module) -> Result<String>,
) -> Result<String> {
    let names = CAPABILITIES.map(|capability| format!("sm_{capability}"));
    let Some(position) = names.iter().position(|name| name == architecture) else {
        bail!("there is no GPU architecture `{architecture}`: choose one of {}", names.join(", "))
    };
    let (machine, context) = (Machine::new("nvptx64-nvidia-cuda", architecture, "")?, Context::create());
    let code = machine.module(&context);
    let kernels = module.bodies().iter().filter_map(|body| Some((body, kernel::threads(body)?)));
    for (number, (body, threads)) in kernels.enumerate() {
        translate(body, start(&code, &format!("kernel{number}"), body, threads)?, CAPABILITIES[position])?;
    }
    machine.optimize(&code, PASSES)?;
    finish(&machine, &code)
}

/// The types of a kernel's arguments after its block and its thread.
fn argument_types(body: &Body) -> Result<Vec<Type>> {
    let types = body.entry().map(|block| body.types(body.arguments(block)).to_vec()).unwrap_or_default();
    let Some(types) = types.strip_prefix(&[Type::index(); 2]) else {
        return Err(
            body.error(body.root(), "a kernel has a body, and takes the indices of its block and its thread first")
        );
    };
    match types.iter().find(|&&ty| !is_supported(ty) || ty.is_vector()) {
        Some(ty) => Err(body.error(body.root(), format!("cannot lower a kernel that takes {ty}"))),
        None => Ok(types.to_vec()),
    }
}

fn start<'a, 'c>(
    code: &'a inkwell::module::Module<'c>,
    name: &str,
    body: &Body,
    threads: i64,
) -> Result<Emitter<'a, 'c>> {
    if !(1..=kernel::MAX_THREADS).contains(&threads) {
        return Err(body.error(body.root(), format!("a block has 1 to {} threads, not {threads}", kernel::MAX_THREADS)));
    }
    let context = code.get_context();
    let (address, word) = (context.ptr_type(AddressSpace::from(GLOBAL_SPACE)).into(), context.i64_type().into());
    let mut parameters: Vec<RegisterType> = vec![address];
    for ty in argument_types(body)? {
        parameters.push(if ty.is_memref() { address } else { word });
        parameters.extend(vec![word; dynamic_sizes(ty.shape())]);
    }
    let emit = Emitter::new(code, name, &parameters, None);
    emit.function.set_call_conventions(KERNEL_CONVENTION);
    emit.set_flag("convergent");
    emit.set_attribute("nvvm.reqntid", &threads.to_string());
    // Otherwise `ptxas` may spill a few registers so as to fit more blocks on a multiprocessor.
    emit.set_attribute("nvvm.minctasm", "1");
    Ok(emit)
}

fn translate(body: &Body, emit: Emitter, capability: u32) -> Result<()> {
    let special = |name: &str| {
        let register = emit.intrinsic(&format!("nvvm.read.ptx.sreg.{name}.x"), &[], &[])[0];
        emit.cast(Opcode::ZExt, register, emit.ty(Element::Index))
    };
    let mut arguments: Registers = ["ctaid", "tid"].into_iter().map(special).collect();
    let mut parameters = emit.parameters().into_iter();
    let status = parameters.next().expect("the status comes first");
    for ty in argument_types(body)? {
        let word = parameters.next().expect("each argument has a word");
        arguments.push(if ty.is_memref() { generic(&emit, word) } else { from_bits(&emit, word, ty.element()) });
        arguments.extend(parameters.by_ref().take(dynamic_sizes(ty.shape())));
    }
    let assertions = body.walk().into_iter().filter_map(|op| body.cast(op)).collect();
    let mut translator = Translator::new(body, emit, Gpu { capability, status, assertions, shared_bytes: 0 });
    if kernel::is_guarded(body) {
        guard(&mut translator);
    }
    translator.region(body.entry().expect("it has arguments"), &arguments)?;
    translator.emit.exit(None);
    Ok(())
}

fn generic<'c>(emit: &Emitter<'_, 'c>, address: Register<'c>) -> Register<'c> {
    emit.cast(Opcode::AddrSpaceCast, address, emit.address_type())
}

/// The scalar in the low bits of an integer.
fn from_bits<'c>(emit: &Emitter<'_, 'c>, bits: Register<'c>, element: Element) -> Register<'c> {
    emit.cast(Opcode::BitCast, emit.cast(Opcode::Trunc, bits, emit.ty(element.to_signed())), emit.ty(element))
}

/// The state of one kernel.
struct Gpu<'c> {
    capability: u32,
    status: Register<'c>,
    /// In the order of their numbers, which start at 1.
    assertions: Vec<Assert>,
    shared_bytes: i64,
}

impl<'c> Platform<'c> for Gpu<'c> {
    fn op(translator: &mut Translator<'_, 'c, Self>, op: Op) -> Result<()> {
        if let Some(assert) = translator.body.cast::<Assert>(op) {
            translator.require(translator.get(assert.condition(translator.body)), |this| fail(this, assert));
            return Ok(());
        }
        let results = translator.thread_op(op)?;
        translator.define(op, &results);
        Ok(())
    }

    fn library(_: &mut Translator<'_, 'c, Self>, _: Function, _: Element) -> Option<Register<'c>> {
        None
    }

    fn has_instruction(&self, _: Function) -> bool {
        true
    }

    /// An access is aligned to its size.
    fn alignment(ty: Type) -> usize {
        let bytes = ty.count().unwrap_or(1) as usize * ty.element().bytes();
        VECTOR_BYTES.min(1 << bytes.trailing_zeros())
    }
}

/// Ends every thread and passes the failure on, if the status before this launch's shows one.
fn guard<'c>(translator: &mut Translator<'_, 'c, Gpu<'c>>) {
    const BYTES: usize = size_of::<u32>();
    let (emit, status) = (&translator.emit, translator.platform.status);
    let earlier = emit.load(emit.ty(Element::I32), emit.displaced(status, -(BYTES as i64)), BYTES);
    let is_clear = emit.compare(IntPredicate::EQ, earlier, emit.integer(Element::I32, 0));
    translator.require(is_clear, |translator| {
        translator.emit.store(earlier, status, BYTES);
        translator.emit.exit(None);
    });
}

/// Ends the thread, where an assertion has failed.
fn fail<'c>(translator: &mut Translator<'_, 'c, Gpu<'c>>, assert: Assert) {
    let Translator { emit, platform, .. } = translator;
    let position = platform.assertions.iter().position(|known| known.op() == assert.op()).expect("all are listed");
    emit.store(emit.integer(Element::I32, position as i64 + 1), platform.status, size_of::<u32>());
    emit.exit(None);
}
