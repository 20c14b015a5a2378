//! The backends.

pub(crate) mod llvm;
