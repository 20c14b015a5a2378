//! What the author of a dialect or a pass uses. These modules only re-export.

pub mod dialects;
pub mod ir;
pub mod passes;
