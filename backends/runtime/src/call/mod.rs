//! Calls of machine code. The Rust library and the C runtime both go through here.
//!
//! 1. [`Code::load`] resolves the addresses that a [`Frame`] asks for.
//! 2. A [`Caller`] holds the memory for repeated calls of that code.
//! 3. [`Signature::check`] refuses arguments that break the source's types, named sizes or constraints.
//! 4. A [`Call`] takes the arguments and enters the code. Its [`Embedder`] has the memory for the results, and turns a
//!    failed check into an error.

mod array;
mod caller;
mod code;
mod frame;
pub mod object;
mod signature;

use std::{error, fmt};

pub use array::{ArrayType, DYNAMIC, Element};
pub use caller::{Argument, Call, Caller, Embedder};
pub use code::Code;
pub use frame::{Binding, DeviceNeeds, Frame, GlobalAtRisk, HostCall, Kernel, Place, Port, Service, Slot};
pub use signature::{Constraint, Operator, Parameter, Signature, Symbol, Term};

use crate::OutOfMemory;

/// Why the runtime has refused or given up.
#[derive(Debug)]
pub enum Error {
    /// The code cannot be loaded.
    Program(String),
    /// The arguments do not fit the function. Nothing has run.
    Input(String),
    /// The call could not have the memory or the lock that it needs.
    Run(String),
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Self {
        Self::Run(format!("out of memory: {error}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Program(message) | Self::Input(message) | Self::Run(message)) = self;
        f.write_str(message)
    }
}

impl error::Error for Error {}
