//! Which buffers an op writes, and which storage a buffer lies in.

use terrace_core::{Body, Context, Op, OpType, Traits, Value};
use terrace_dialects::{buffer, kernel, structured};

/// An interface for an op whose only effects are to read memory, to write these of its operands, and those of the ops
/// in its regions. Without it, an op with effects is taken to write everything.
#[derive(Clone, Copy)]
pub struct Writes(fn(Op, &Body) -> &[Value]);

impl Writes {
    /// The interface for an op that writes the buffers that `targets` gives.
    pub fn new(targets: fn(Op, &Body) -> &[Value]) -> Self {
        Self(targets)
    }

    /// The buffers that an op writes, if it has the interface.
    pub fn of(body: &Body, op: Op) -> Option<&[Value]> {
        body.interface(op).map(|Self(targets)| targets(op, body))
    }
}

pub(super) fn register(context: &mut Context) {
    context.attach(buffer::Store::info(), Writes::new(|op, body| body.state(op).operands(1)));
    context.attach(buffer::StoreFirst::info(), Writes::new(|op, body| body.state(op).operands(1)));
    context.attach(buffer::Copy::info(), Writes::new(|op, body| body.state(op).operands(1)));
    context.attach(buffer::Contract::info(), Writes::new(|op, body| body.state(op).operands(2)));
    context.attach(buffer::Apply::info(), Writes::new(|op, body| body.state(op).operands(0)));
    context.attach(buffer::Call::info(), Writes::new(|op, body| body.state(op).operands(1)));
    context.attach(buffer::Sort::info(), Writes::new(|op, body| body.state(op).operands(1)));
    context.attach(buffer::Scatter::info(), Writes::new(|op, body| body.state(op).operands(0)));
    context.attach(kernel::Atomic::info(), Writes::new(|op, body| body.state(op).operands(1)));
    context.attach(structured::Nest::info(), Writes::new(|op, body| body.state(op).operands(1)));
}

/// Whether an op itself, whatever its regions hold, does more than compute, read and allocate.
pub fn has_own_effect(body: &Body, op: Op) -> bool {
    let harmless = Traits::PURE | Traits::READS | Traits::ALLOCATES | Traits::REGION_EFFECTS | Traits::TERMINATOR;
    !body.info(op).traits.intersects(harmless)
}

/// The buffer that a view, or a view of a view, is of.
pub(crate) fn root(body: &Body, mut buffer: Value) -> Value {
    while let Some(view) = body.definer(buffer).filter(|&op| body.has(op, Traits::VIEW)) {
        buffer = body.operands(view)[0];
    }
    buffer
}

/// A part of memory that overlaps no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    /// What this allocation or constant gave.
    Own(Value),
    /// The arguments and the globals, any of which may be the same memory.
    Outside,
}

impl Storage {
    /// Whether two buffers may share memory, given where each lies if that is known.
    pub(crate) fn may_overlap(one: Option<Self>, other: Option<Self>) -> bool {
        one.zip(other).is_none_or(|(one, other)| one == other)
    }

    /// Where a buffer lies. That is unknown for one that a loop carries or a branch chooses.
    pub(crate) fn of(body: &Body, buffer: Value) -> Option<Self> {
        let root = root(body, buffer);
        match body.definer(root) {
            Some(op) if body.has(op, Traits::ALLOCATES) || body.is::<buffer::Constant>(op) => Some(Self::Own(root)),
            Some(op) => body.is::<buffer::GetGlobal>(op).then_some(Self::Outside),
            None => (body.scope(root) == body.entry()).then_some(Self::Outside),
        }
    }
}
