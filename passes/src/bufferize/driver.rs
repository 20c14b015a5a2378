//! Replaces tensors by buffers.
//!
//! ```text
//! %r = scan.for %i = 0 to 9 state(%t = %empty) {      scan.for %i = 0 to 9 {
//!   %u = graph.insert %t[%i] with %x              =>    buffer.store %x, %buffer[%i]
//!   scan.yield %u }                                     scan.yield }
//! ```
//!
//! Slices and reshapes become views. An update, or a loop's state, takes over its operand's buffer when nothing reads
//! the old contents afterwards, and works on a copy otherwise. Every other result gets a new buffer, which
//! `elide-copies` may then place. Constants, and arguments that are not donated, are never written. Each result of
//! the function is a buffer of its own. It expects what `fuse` leaves.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Op, Result, Traits, Type, Value, bail};
use terrace_dialects::buffer::{self, Alloc, GetGlobal, Load, Output, Store, duplicate};
use terrace_dialects::func::{Call, Func};
use terrace_dialects::{kernel, shape};

use super::liveness::Liveness;
use super::{is_donated, root};
use crate::{Options, Pass, PassOption, stages};

pub(crate) static BUFFERIZE: Pass =
    Pass::on_functions("bufferize", "Replaces tensors by buffers, updating in place where that is safe", run)
        .takes(&stages::PLAIN_LOOPS)
        .leaves(&stages::BUFFERS)
        .with_options(&[PassOption::flag(
            "always-copy",
            false,
            "Whether to copy even where an update in place is safe",
        )]);

/// An interface: rewrites an op whose tensor operands have been replaced by buffers, and the regions that it has.
#[derive(Clone, Copy)]
pub(super) struct Bufferize(pub(super) fn(Op, &mut Builder, &mut Bufferizer) -> Result<()>);

pub(super) struct Bufferizer {
    pub(super) liveness: Liveness,
    always_copy: bool,
    globals: FxHashMap<String, Value>,
}

fn run(body: &mut Body, options: &Options) -> Result<()> {
    // A kernel takes its scalars as they are.
    let function = Func::of(body).filter(|_| kernel::threads(body).is_none());
    let (Some(function), Some(entry)) = (function, body.entry()) else { return Ok(()) };
    let mut bufferizer = Bufferizer {
        liveness: Liveness::new(body),
        always_copy: options.flag("always-copy"),
        globals: FxHashMap::default(),
    };
    let ops = body.op_list(entry);
    for argument in body.arguments(entry).to_vec() {
        take_buffer(&mut Builder::before(body, ops[0]), argument)
            .map_err(|error| error.at(&body.value_location(argument)))?;
        bufferizer.liveness.settle(argument, argument);
    }
    bufferizer.ops(body, &ops)?;
    let terminator = body.terminator(entry);
    give_buffers(&mut Builder::before(body, terminator), entry).map_err(|error| error.at(body.location(terminator)))?;
    function.refresh_type(body);
    Ok(())
}

fn buffer_type(ty: Type) -> Result<Type> {
    if ty.is_scalar() || ty.is_tensor() || ty.is_memref() {
        return Ok(ty.to_memref());
    }
    bail!("a compiled function takes and returns scalars, tensors and buffers, not {ty}")
}

fn take_buffer(b: &mut Builder, argument: Value) -> Result<()> {
    let ty = b.ty(argument);
    if !ty.is_memref() {
        b.set_type(argument, buffer_type(ty)?);
    }
    if ty.is_scalar() {
        let loaded = Load::element(b, argument, &[]);
        b.replace_uses_if(argument, loaded, |body, user| body.definer(loaded) != Some(user));
    }
    Ok(())
}

fn give_buffers(b: &mut Builder, entry: Block) -> Result<()> {
    let mut results = Vec::new();
    for value in b.yielded(entry).to_vec() {
        let ty = buffer_type(b.ty(value))?;
        let is_planned = b.producer::<Output>(value).is_some_and(|output| output.position(b) == results.len());
        let result = if b.ty(value).is_scalar() {
            let cell = Alloc::build(b, &[], ty);
            Store::build(b, value, cell, &[]);
            cell
        } else if is_planned || (is_donated(b, value) && !results.contains(&value)) {
            value
        } else {
            own_buffer(b, value, entry, &results)
        };
        results.push(result);
    }
    let terminator = b.terminator(entry);
    b.set_operands(terminator, 0, &results);
    Ok(())
}

/// A new buffer of the same shape.
pub(crate) fn alloc_like(b: &mut Builder, buffer: Value) -> Value {
    let sizes = shape::sizes(b, buffer);
    Alloc::of(b, &sizes, b.ty(buffer).element())
}

/// A buffer if it is a whole allocation of `block` that is not `taken`, and otherwise a copy.
pub(super) fn own_buffer(b: &mut Builder, buffer: Value, block: Block, taken: &[Value]) -> Value {
    let is_own = b.producer::<Alloc>(buffer).is_some() && b.scope(buffer) == Some(block) && !taken.contains(&buffer);
    if is_own { buffer } else { duplicate(b, buffer) }
}

impl Bufferizer {
    pub(super) fn block(&mut self, body: &mut Body, block: Block) -> Result<()> {
        self.ops(body, &body.op_list(block))
    }

    fn ops(&mut self, body: &mut Body, ops: &[Op]) -> Result<()> {
        ops.iter().try_for_each(|&op| self.op(body, op).map_err(|error| error.at(body.location(op))))
    }

    fn op(&mut self, body: &mut Body, op: Op) -> Result<()> {
        if let Some(Bufferize(rule)) = body.interface(op) {
            return rule(op, &mut Builder::before(body, op), self);
        }
        if body.is::<Call>(op) {
            bail!("cannot compile this call: its function is recursive or has no body");
        }
        if !body.has(op, Traits::TERMINATOR) && self.liveness.involves_tensors(op) {
            bail!("cannot lower `{}` to buffers", body.name(op));
        }
        body.blocks(op).to_vec().into_iter().try_for_each(|block| self.block(body, block))
    }

    /// The storage of a global with the shape and elements of `ty`, taken once at the top of the function.
    pub(super) fn global(&mut self, b: &mut Builder, name: &str, ty: Type) -> Value {
        let top = b.entry().and_then(|entry| b.first(entry)).expect("the function has a body");
        let take = || GetGlobal::build(&mut b.moved_before(top), name, Type::memref(ty.shape().to_vec(), ty.element()));
        *self.globals.entry(name.to_owned()).or_insert_with(take)
    }

    /// Makes a buffer stand for a tensor.
    pub(super) fn assign(&mut self, body: &mut Body, tensor: Value, buffer: Value) {
        self.liveness.settle(tensor, root(body, buffer));
        body.replace_uses(tensor, buffer);
    }

    /// Makes buffers stand for an op's results, and erases it.
    pub(super) fn replace(&mut self, body: &mut Body, op: Op, buffers: &[Value]) {
        for (tensor, &buffer) in body.results(op).to_vec().into_iter().zip(buffers) {
            self.assign(body, tensor, buffer);
        }
        body.erase(op);
    }

    /// A buffer with the contents of one of `op`'s operands, which `op` may overwrite.
    pub(super) fn writable(&mut self, b: &mut Builder, op: Op, operand: Value) -> Value {
        let root = root(b, operand);
        if self.may_write(b, root) && self.liveness.may_overwrite(b, op, root) {
            operand
        } else {
            duplicate(b, operand)
        }
    }

    /// Whether a buffer may be overwritten at the end of an op's regions.
    pub(super) fn is_free_after(&self, body: &Body, op: Op, buffer: Value) -> bool {
        let root = root(body, buffer);
        self.may_write(body, root) && self.liveness.is_over_after(body, op, root)
    }

    fn may_write(&self, body: &Body, root: Value) -> bool {
        let is_ours =
            (!body.is_argument(root) || is_donated(body, root)) && body.producer::<buffer::Constant>(root).is_none();
        is_ours && !self.always_copy
    }
}
