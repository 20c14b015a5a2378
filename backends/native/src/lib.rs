//! Loads and calls machine code, whichever backend made it and whenever.
//!
//! A backend gives a [`Program`]: code that holds no address, its data, and the [`Frame`] that says how to call it. So
//! a program can be stored, and loaded in another process on any machine that [supports](Target::is_supported) it.

mod builder;
mod caller;
mod executable;
mod image;
mod program;
mod target;
mod writes;

pub use builder::ProgramBuilder;
pub use caller::Caller;
pub use executable::Executable;
pub use program::{ABI, Binding, Frame, Place, Port, Program, Word};
pub use target::Target;
