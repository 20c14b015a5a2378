//! The IR: a [`Module`] of [`Body`]s, each of which owns the ops, blocks and values of one function or global.
//!
//! Control flow is structured, so a region is exactly one [`Block`].

mod analysis;
mod body;
mod builder;
mod edit;
mod idioms;
mod log;
mod module;
mod retype;
mod sizes;

pub use analysis::Analysis;
pub use body::Body;
pub use builder::{Builder, Mapping};
use cranelift_entity::entity_impl;
pub use log::Rewrite;
pub use module::Module;
pub use sizes::Size;

/// An operation in a [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Op(u32);

/// A region of an op: arguments, then a list of ops that ends in a terminator.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);

/// An op's result or a block's argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

entity_impl!(Op, "op");
entity_impl!(Block, "block");
entity_impl!(Value, "value");

/// One operand of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    op: Op,
    position: u32,
}

impl Use {
    /// The op that uses the value.
    pub fn op(self) -> Op {
        self.op
    }

    /// Which of its operands this is.
    pub fn position(self) -> usize {
        self.position as usize
    }
}
