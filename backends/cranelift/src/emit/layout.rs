//! How scalars and vectors lie in registers.

use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use terrace_core::Element;

use crate::host::VECTOR_BYTES;

/// A scalar or vector type that fits a register.
///
/// - A scalar `i1` is an `i8` that is 0 or 1.
/// - A narrow vector lies in the low lanes of a full register. The other lanes hold anything.
/// - A vector of `i1` is a *mask*: its lanes are as wide as fills the register, and have all bits set or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) element: Element,
    /// One for a scalar.
    pub(crate) lanes: usize,
}

impl Layout {
    pub(crate) fn of(ty: terrace_core::Type) -> Option<Self> {
        let element = ty.try_element().filter(|element| !element.is_half())?;
        let lanes = ty.count()? as usize;
        let fits = ty.is_vector() && lanes >= 2 && lanes.is_power_of_two() && lanes * element.bytes() <= VECTOR_BYTES;
        (ty.is_scalar() || fits).then_some(Self { element, lanes })
    }

    pub(crate) fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub(crate) fn is_mask(self) -> bool {
        self.is_vector() && self.element == Element::I1
    }

    /// Whether it takes one of the registers that floats and vectors share.
    pub(crate) fn needs_vector_register(self) -> bool {
        self.is_vector() || self.element.is_float()
    }

    pub(crate) fn with_element(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// The layout of one lane.
    pub(crate) fn scalar(self) -> Self {
        Self { lanes: 1, ..self }
    }

    pub(crate) fn register(self) -> Type {
        let bytes = if self.is_mask() { VECTOR_BYTES / self.lanes } else { self.element.bytes() };
        let lane = match (self.element.is_float(), bytes) {
            (true, 4) => F32,
            (true, _) => F64,
            (false, 1) => I8,
            (false, 2) => I16,
            (false, 4) => I32,
            (false, _) => I64,
        };
        if self.is_vector() { vector_of(lane) } else { lane }
    }
}

/// The full register of such lanes.
pub(super) fn vector_of(lane: Type) -> Type {
    lane.by(VECTOR_BYTES as u32 / lane.bytes()).expect("every lane type has a vector type")
}
