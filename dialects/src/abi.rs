//! The calling convention, spelled out: what is left for a CPU backend to translate once storage, calls and parallel loops
//! have been lowered.
//!
//! A function at this level takes addresses and indices. It returns the status 0 at its end, or another status from a check
//! that fails. Where an op takes a memref, it takes the address of the first element. These ops handle raw addresses, so the
//! interpreter does not run them, and the compiler refuses a program that arrives with one.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::{BOOL, INDEX};
use terrace_core::{Behavior, Body, Context, Element, Result, Type, ops};

use crate::buffer::{CONTIGUOUS, verify_dynamic_sizes};
use crate::graph::one_type;
use crate::shape::check_rank;

/// The type of an address.
pub fn address_type() -> Type {
    Type::memref([0_i64; 0], Element::I8)
}

const ADDRESS: Constraint = Constraint::new("an address, `memref<i8>`", |ty| ty == address_type());
const CONDITION: Constraint = Constraint::new("an i1 or an address", |ty| BOOL.accepts(ty) || ADDRESS.accepts(ty));
const STATUS: Constraint = Constraint::new("an i32", |ty| ty == Element::I32.into());
const OPERAND: Constraint =
    Constraint::new("a scalar, a vector or a memref", |ty| ty.is_scalar() || ty.is_vector() || ty.is_memref());
const REGISTER: Constraint =
    Constraint::new("a scalar, a vector or an address", |ty| ty.is_scalar() || ty.is_vector() || ADDRESS.accepts(ty));

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("abi", "The calling convention of machine code: the frame's slots, calls and statuses");
    context.add_ops(OPS);
}

ops! {
    /// Says where the frame is. It comes before any op that uses a slot, or that may call the maths library.
    Enter("abi.enter") {
        operands { frame: one(ADDRESS) }
        syntax "$frame$attrs : $type(frame)"
    }

    /// What the caller has put in one of the frame's slots.
    GetSlot("abi.get_slot") {
        attributes { slot: usize }
        results { result: one(REGISTER) }
        traits { READS }
        syntax "$slot$attrs : $type(result)"
    }

    /// Leaves a size or an address for the caller in one of the frame's slots.
    SetSlot("abi.set_slot") {
        operands { value: one(OPERAND) }
        attributes { slot: usize }
        syntax "$slot, $value$attrs : $type(value)"
    }

    /// The buffer that starts some bytes after an address.
    Buffer("abi.buffer") {
        operands { address: one(ADDRESS), dynamic_sizes: many(INDEX) }
        attributes { offset: i64 }
        results { result: one(CONTIGUOUS) }
        traits { PURE }
        syntax "$address, $offset$( sizes($dynamic_sizes))?$attrs : $signature"
    }

    /// The value of an index expression.
    Index("abi.index") {
        indices { expression }
        infers { result: one(INDEX) }
        traits { PURE }
        syntax "$expression$attrs"
    }

    /// Whether the product of two signed indices does not overflow.
    ProductFits("abi.product_fits") {
        operands { lhs: one(INDEX), rhs: one(INDEX) }
        infers { result: one(BOOL) }
        traits { PURE }
        syntax "$lhs, $rhs$attrs"
    }

    /// Stores values on the stack, `stride` bytes apart, and gives the address of the first. The function's next
    /// `abi.array` may overwrite them.
    Array("abi.array") {
        operands { values: many(OPERAND) }
        attributes { stride: usize }
        results { result: one(ADDRESS) }
        syntax "$stride($values)$attrs : $signature"
    }

    /// Reads a value as `abi.array` stores it, some bytes after an address.
    Load("abi.load") {
        operands { address: one(ADDRESS) }
        attributes { offset: usize }
        results { result: one(REGISTER) }
        traits { READS }
        syntax "$address, $offset$attrs : $signature"
    }

    /// Whether the byte at an address is zero. Another thread may change it at any time.
    IsClear("abi.is_clear") {
        operands { flag: one(ADDRESS) }
        results { result: one(BOOL) }
        traits { READS }
        syntax "$flag$attrs : $signature"
    }

    /// Calls the C function whose address is in one of the frame's slots.
    Call("abi.call") {
        operands { arguments: many(OPERAND) }
        attributes { slot: usize }
        results { results: many(REGISTER) }
        syntax "$slot($arguments)$attrs : $signature"
    }

    /// The address of one of the program's tasks, which are numbered in the order of their functions.
    Task("abi.task") {
        attributes { number: usize }
        results { result: one(ADDRESS) }
        traits { PURE }
        syntax "$number$attrs : $type(result)"
    }

    /// Returns a status from the function if the condition is false or the address is null.
    Check("abi.check") {
        operands { condition: one(CONDITION) }
        attributes { status: usize }
        syntax "$condition, $status$attrs : $type(condition)"
    }

    /// Returns a status from the function unless it is 0.
    Propagate("abi.propagate") {
        operands { status: one(STATUS) }
        syntax "$status$attrs : $type(status)"
    }
}

impl Behavior for Enter {}
impl Behavior for GetSlot {}
impl Behavior for SetSlot {}
impl Behavior for Array {}
impl Behavior for Load {}
impl Behavior for IsClear {}
impl Behavior for Task {}
impl Behavior for Check {}
impl Behavior for Propagate {}

impl Behavior for Buffer {
    fn verify(self, body: &Body) -> Result<()> {
        verify_dynamic_sizes(body.ty(self.result(body)), &self.dynamic_sizes(body))
    }
}

impl Behavior for Index {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        check_rank("expressions", &self.expression(body), 1)?;
        one_type(Type::index())
    }
}

impl Behavior for ProductFits {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        one_type(Element::I1.into())
    }
}

impl Behavior for Call {
    fn verify(self, body: &Body) -> Result<()> {
        terrace_core::ensure!(self.results(body).len() <= 1, "a C function has at most one result");
        Ok(())
    }
}
