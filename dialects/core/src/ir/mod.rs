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

/// Makes a handle a key of the arenas. How it is numbered is no part of the public API.
macro_rules! handles {
    ($($handle:ident = $prefix:literal),*) => {$(
        #[doc(hidden)]
        impl cranelift_entity::EntityRef for $handle {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize);
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        #[doc(hidden)]
        impl cranelift_entity::packed_option::ReservedValue for $handle {
            #[inline]
            fn reserved_value() -> Self {
                Self(u32::MAX)
            }

            #[inline]
            fn is_reserved_value(&self) -> bool {
                self.0 == u32::MAX
            }
        }

        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}
handles!(Op = "op", Block = "block", Value = "value");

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
