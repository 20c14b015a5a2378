//! Updates of memory that several threads may make at once.

use terrace_core::op::constraint::{MEMREF, SCALAR};
use terrace_core::{Behavior, Body, Element, Result, ensure, keywords, ops};

use crate::graph::Function;
use crate::shape::check_rank;

ops! {
    /// Combines an `i32` or `i64` into an element, of that width, of a buffer of rank 1 in shared or global memory.
    ///
    /// Updates by the same operation do not race with each other, and give the same result in any order. They do race
    /// with loads, stores and other operations.
    Atomic("kernel.atomic") {
        operands { value: one(SCALAR), buffer: one(MEMREF) }
        indices { index }
        attributes { operation: AtomicOperation }
        syntax "$operation $value, $buffer$index$attrs : $type(buffer)"
    }
}

keywords! {
    /// How `kernel.atomic` combines two integers.
    AtomicOperation {
        Add = "add", And = "and", Or = "or", Xor = "xor",
        SignedMin = "smin", SignedMax = "smax", UnsignedMin = "umin", UnsignedMax = "umax",
    }
}

impl AtomicOperation {
    /// The operation that applies a function to some elements, if there is one.
    pub fn of(function: Function, element: Element) -> Option<Self> {
        if !matches!(element.to_signed(), Element::I32 | Element::I64) || !element.is_integer() {
            return None;
        }
        Some(match (function, element.is_unsigned()) {
            (Function::Add, _) => Self::Add,
            (Function::And, _) => Self::And,
            (Function::Or, _) => Self::Or,
            (Function::Xor, _) => Self::Xor,
            (Function::Min, false) => Self::SignedMin,
            (Function::Max, false) => Self::SignedMax,
            (Function::Min, true) => Self::UnsignedMin,
            (Function::Max, true) => Self::UnsignedMax,
            _ => return None,
        })
    }

    /// Combines two integers of so many bits, which are extended with zeros. Only those bits of the result count.
    pub fn apply(self, old: u64, new: u64, bits: u32) -> u64 {
        let signed = |integer: &u64| (integer << (u64::BITS - bits)).cast_signed();
        match self {
            Self::Add => old.wrapping_add(new),
            Self::And => old & new,
            Self::Or => old | new,
            Self::Xor => old ^ new,
            Self::SignedMin => std::cmp::min_by_key(old, new, signed),
            Self::SignedMax => std::cmp::max_by_key(old, new, signed),
            Self::UnsignedMin => old.min(new),
            Self::UnsignedMax => old.max(new),
        }
    }
}

impl Behavior for Atomic {
    fn verify(self, body: &Body) -> Result<()> {
        let (value, buffer) = (body.ty(self.value(body)).element(), body.ty(self.buffer(body)));
        ensure!(matches!(value, Element::I32 | Element::I64), "it combines an i32 or an i64, not {value}");
        ensure!(
            buffer.rank() == 1 && buffer.is_contiguous() && buffer.element().bits() == value.bits(),
            "{buffer} is not a contiguous row of elements as wide as {value}"
        );
        check_rank("indices", &self.index(body), 1)
    }
}
