//! What a program compiles to, and where its time and memory go.

pub(crate) mod profile;
pub(crate) mod report;
