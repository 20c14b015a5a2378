//! The whole of `terrace.h`: the compiler from here, and the rest from `terrace-rt`.
//!
//! The header documents each exported function, and what it asks of its pointers is that function's safety contract.

// C speaks in raw pointers.
#![allow(unsafe_code)]

mod compiled;
mod compiler;
