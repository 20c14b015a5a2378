//! How scalars and vectors lie in Cranelift's registers. The lanes of a mask are as wide as fills the register, and have
//! all bits set or none.

use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F32, F64};

use crate::emit::Layout;

/// The size of a vector register, as far as Cranelift can use one.
pub(crate) const VECTOR_BYTES: usize = 16;

impl Layout {
    pub(super) fn register(self) -> Type {
        let bytes = if self.is_mask() { VECTOR_BYTES / self.lanes } else { self.lane_bytes() };
        let lane = match (self.element.is_float(), bytes) {
            (true, 4) => F32,
            (true, _) => F64,
            (false, _) => Type::int_with_byte_size(bytes as u16).expect("a lane is an integer type"),
        };
        if self.is_vector() { vector_of(lane) } else { lane }
    }
}

/// The full register of such lanes.
pub(super) fn vector_of(lane: Type) -> Type {
    lane.by(VECTOR_BYTES as u32 / lane.bytes()).expect("every lane type has a vector type")
}
