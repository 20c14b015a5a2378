//! Terrace's Cranelift JIT backend.
