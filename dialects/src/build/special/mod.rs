//! The special functions, as formulas.

pub mod gamma;
