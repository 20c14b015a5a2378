//! Lowers the calling convention, so that a CPU backend only translates.
//!
//! Arguments, results and storage become addresses in the [`Frame`](crate::Frame). What needs the runtime, the host or a
//! device becomes a call through a slot, an assertion returns a status, and a parallel loop becomes a task:
//!
//! ```text
//! func.func @main(%x: memref<?xf32>) {           func.func @main(%frame: memref<i8>) {
//!                                                  abi.enter %frame
//!                                                  %address = abi.get_slot 3
//!                                         =>       %size = abi.get_slot 4
//!                                                  %x = abi.buffer %address, 0 sizes(%size)
//!   scan.assert %ok, "..."                         abi.check %ok, 1
//!   scan.parallel %i to 8 { ... }                  %status = abi.call 5(%context, %task, %environment, %c8)
//!                                                  abi.propagate %status
//! ```
//!
//! What is left beside `abi` is arithmetic, the plain loops and branches of `scan`, and flat accesses and views.

mod builder;
mod calls;
mod device;
mod rollback;
mod spaces;
mod storage;
mod tasks;
mod writes;

pub use builder::ProgramBuilder;
use terrace_core::pass::{Options, Pass, PassOption};
use terrace_core::{Affine, Block, Body, Builder, Module, Op, Result, Type, Value};
use terrace_dialects::abi::{self, address_type};
use terrace_dialects::buffer::{Constant, Dim};
use terrace_dialects::func::{self, Func};
use terrace_dialects::scan::{Assert, Parallel};

use crate::{Place, Slot};

/// [`lower`] as a pass, to look at what the backends are given. The slots' meaning is not part of the IR, and is dropped.
pub static LOWER_CALLING_CONVENTION: Pass = Pass::on_module(
    "lower-calling-convention",
    "Spells out storage, calls and tasks, as a CPU backend takes them",
    run,
)
.with_options(&[
    PassOption::text("entry", "main", "The function that is called"),
    PassOption::flag("device", false, "Whether that function is the host code of a GPU"),
]);

fn run(module: &mut Module, options: &Options) -> Result<()> {
    let Lowered { tasks, entry, .. } = lower(module, options.text("entry"), options.flag("device"))?;
    module.bodies_mut().retain(|body| body.symbol() != entry.body.symbol());
    module.bodies_mut().extend(tasks.into_iter().chain([entry]).map(|function| function.body));
    Ok(())
}

/// A program whose functions are ready to be translated.
pub struct Lowered {
    /// All but the code. A backend may ask it for more slots.
    pub builder: ProgramBuilder,
    /// Each is a [`Task`](terrace_runtime::Task), whose second argument is its arena.
    pub tasks: Vec<Function>,
    /// It takes the frame, which is also its arena.
    pub entry: Function,
}

/// One function of a [`Lowered`] program.
pub struct Function {
    /// Its ops.
    pub body: Body,
    /// How much of its arena they use.
    pub arena_bytes: usize,
}

/// Lowers the function `entry` of a verified module. It takes and returns contiguous memrefs.
pub fn lower(module: &Module, entry: &str, has_device: bool) -> Result<Lowered> {
    let (mut builder, source, block) = ProgramBuilder::for_entry(module, entry)?;
    if let Some(op) = source.walk().into_iter().find(|&op| source.info(op).dialect() == "abi") {
        return Err(source.error(op, format!("only the compiler may make `{}`", source.name(op))));
    }
    if has_device {
        builder.add_device(module, source, block)?;
    }
    let mut body = define(source, source.root(), entry, &[address_type()], |b, parameters| {
        abi::Enter::build(b, parameters[0]);
        copy_between_ports(b, source, block, &builder);
    });

    let mut tasks = Vec::new();
    let arena = Arena::at(parameters(&body)[0]);
    let mut lowering = Lowering { module, has_device, builder: &mut builder, tasks: &mut tasks, arena, thread: None };
    // Whether a constant may be written shows only while its users are as they were.
    for constant in body.find::<Constant>() {
        lowering.op(&mut body, constant.op())?;
    }
    let entry = lowering.function(body)?;
    builder.program.frame.requirements.arena_bytes = entry.arena_bytes;
    Ok(Lowered { builder, tasks, entry })
}

/// A function without results, which comes from an op of `source`.
fn define(source: &Body, origin: Op, name: &str, types: &[Type], fill: impl FnOnce(&mut Builder, &[Value])) -> Body {
    Func::new_body(source.context(), name, source.location(origin).clone(), types, |b, parameters| {
        fill(b, parameters);
        Vec::new()
    })
}

fn parameters(body: &Body) -> &[Value] {
    body.arguments(body.entry().expect("the function has a body"))
}

/// Copies the entry's ops, after ops that fetch its arguments and before ops that tell the caller where those results are
/// that do not lie in the caller's own storage.
fn copy_between_ports(b: &mut Builder, source: &Body, block: Block, builder: &ProgramBuilder) {
    let frame = &builder.program.frame;
    let mut arguments = Vec::new();
    for (port, ty) in frame.arguments.iter().zip(source.types(source.arguments(block))) {
        let address = address_in(b, port.address);
        let sizes: Vec<_> =
            port.sizes.iter().map(|slot| abi::GetSlot::build(b, slot.number(), Type::index())).collect();
        arguments.push(abi::Buffer::build(b, address, &sizes, 0, ty));
    }
    let results = b.import_block(source, block, &arguments);
    for (port, result) in frame.results.iter().zip(results).filter(|(port, _)| port.place == Place::Private) {
        for (slot, part) in [&port.address].into_iter().chain(&port.sizes).zip(parts(b, result)) {
            abi::SetSlot::build(b, part, slot.number());
        }
    }
}

/// Rewrites one function: the entry, or a task.
struct Lowering<'a> {
    module: &'a Module,
    has_device: bool,
    builder: &'a mut ProgramBuilder,
    tasks: &'a mut Vec<Function>,
    arena: Arena,
    /// The number of the thread, in a task.
    thread: Option<Value>,
}

/// The memory in which the `buffer.arena`s of one function lie, as on a stack.
struct Arena {
    address: Value,
    used_bytes: usize,
    peak_bytes: usize,
}

impl Arena {
    fn at(address: Value) -> Self {
        Self { address, used_bytes: 0, peak_bytes: 0 }
    }
}

impl Lowering<'_> {
    fn function(mut self, mut body: Body) -> Result<Function> {
        let block = body.entry().expect("the function has a body");
        self.block(&mut body, block)?;
        Ok(Function { body, arena_bytes: self.arena.peak_bytes })
    }

    fn block(&mut self, body: &mut Body, block: Block) -> Result<()> {
        body.op_list(block).into_iter().try_for_each(|op| self.op(body, op))
    }

    fn op(&mut self, body: &mut Body, op: Op) -> Result<()> {
        if let Some(parallel) = body.cast::<Parallel>(op) {
            return self.parallel(body, parallel);
        }
        for block in body.blocks(op).to_vec() {
            self.block(body, block)?;
        }
        let location = body.location(op).clone();
        let lowered = self.replacement(&mut Builder::before(body, op), op).map_err(|error| error.at(&location))?;
        if let Some(results) = lowered {
            for (old, new) in body.results(op).to_vec().into_iter().zip(results) {
                body.replace_uses(old, new);
            }
            body.erase(op);
        }
        Ok(())
    }

    /// Builds what takes the place of an op and returns its results, unless the op is for the backend to translate.
    fn replacement(&mut self, b: &mut Builder, op: Op) -> Result<Option<Vec<Value>>> {
        if let Some(assert) = b.cast::<Assert>(op) {
            self.check(b, op, assert.condition(b), &assert.message(b));
            return Ok(Some(Vec::new()));
        }
        if b.is::<func::Call>(op) {
            let error = b.error(op, "cannot lower `func.call`");
            return Err(
                error.with_note("every call must be inlined, which fails if the callee is recursive or has no body")
            );
        }
        match b.info(op).dialect() {
            "buffer" => match self.storage(b, op)? {
                Some(buffer) => Ok(Some(vec![buffer])),
                None => self.runtime_call(b, op),
            },
            "host" => self.host_call(b, op),
            "kernel" if self.has_device => self.device_call(b, op),
            _ => Ok(None),
        }
    }

    /// Ends the call with an error at `op`, unless the condition is true or is an address that is not null.
    fn check(&mut self, b: &mut Builder, op: Op, condition: Value, message: &str) {
        let status = self.builder.failure(b.error(op, message));
        abi::Check::build(b, condition, status as usize);
    }
}

fn address_in(b: &mut Builder, slot: Slot) -> Value {
    abi::GetSlot::build(b, slot.number(), address_type())
}

fn index(b: &mut Builder, expression: &Affine) -> Value {
    match (expression.terms(), expression.constant()) {
        ([], constant) => b.index(constant),
        (&[(value, 1)], 0) => value,
        _ => abi::Index::build(b, std::slice::from_ref(expression)),
    }
}

fn size(b: &mut Builder, buffer: Value, dimension: usize) -> Value {
    match b.ty(buffer).shape()[dimension].get() {
        Some(size) => b.index(size),
        None => Dim::build(b, buffer, dimension),
    }
}

fn dynamic_dimensions(ty: Type) -> impl Iterator<Item = usize> {
    (0..ty.rank()).filter(move |&dimension| ty.shape()[dimension].is_dynamic())
}

/// How a value is passed: as itself, or for a buffer as its address and then its dynamic sizes.
fn parts(b: &mut Builder, value: Value) -> Vec<Value> {
    let sizes = dynamic_dimensions(b.ty(value)).map(|dimension| size(b, value, dimension));
    [value].into_iter().chain(sizes).collect()
}

/// Reads values back from an `abi.array` of their [`parts`].
struct ArrayReader {
    array: Value,
    stride: usize,
    position: usize,
}

impl ArrayReader {
    fn read(&mut self, b: &mut Builder, ty: Type) -> Value {
        if !ty.is_memref() {
            return self.read_part(b, ty);
        }
        let address = self.read_part(b, address_type());
        let sizes: Vec<_> = dynamic_dimensions(ty).map(|_| self.read_part(b, Type::index())).collect();
        abi::Buffer::build(b, address, &sizes, 0, ty)
    }

    fn read_part(&mut self, b: &mut Builder, ty: Type) -> Value {
        let offset = self.position * self.stride;
        self.position += 1;
        abi::Load::build(b, self.array, offset, ty)
    }
}
