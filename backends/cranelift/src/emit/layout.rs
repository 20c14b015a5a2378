//! The types of the values that lie in registers.

use terrace_core::{Element, Type};

/// A scalar or vector type that fits a register.
///
/// - A scalar `i1` is a byte that is 0 or 1.
/// - A narrow vector lies in the low lanes of a register. The other lanes hold anything.
/// - A vector of `i1` is a *mask*. Each emitter has its own form for those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) element: Element,
    /// One for a scalar.
    pub(crate) lanes: usize,
}

impl Layout {
    /// An index or an address.
    pub(crate) const INDEX: Self = Self { element: Element::I64, lanes: 1 };
    pub(crate) const STATUS: Self = Self { element: Element::I32, lanes: 1 };
    pub(crate) const CONDITION: Self = Self { element: Element::I1, lanes: 1 };

    pub(crate) fn of(ty: Type) -> Option<Self> {
        let element = ty.try_element().filter(|element| !element.is_half())?;
        let lanes = ty.count()? as usize;
        let is_whole = ty.is_vector() && lanes >= 2 && lanes.is_power_of_two();
        (ty.is_scalar() || is_whole).then_some(Self { element, lanes })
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

    /// As many lanes of integers that have some bytes.
    pub(crate) fn with_integers(self, bytes: usize) -> Self {
        self.with_element([Element::I8, Element::I16, Element::I32, Element::I64][bytes.ilog2() as usize])
    }

    /// The layout of one lane.
    pub(crate) fn scalar(self) -> Self {
        Self { lanes: 1, ..self }
    }

    /// What it takes in memory.
    pub(crate) fn bytes(self) -> usize {
        self.lanes * self.lane_bytes()
    }

    pub(crate) fn lane_bytes(self) -> usize {
        self.element.bytes()
    }

    pub(crate) fn lane_bits(self) -> u32 {
        8 * self.lane_bytes() as u32
    }

    /// Every bit of a lane.
    pub(crate) fn all_ones(self) -> u64 {
        u64::MAX >> (u64::BITS - self.lane_bits())
    }

    /// The highest bit of a lane.
    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.lane_bits() - 1)
    }
}
