//! The types that an operand or result may have.

use crate::{DialectType, Element, Type};

/// A set of types.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    description: &'static str,
    test: fn(Type) -> bool,
}

impl Constraint {
    /// The types that pass `test`. The description completes "must be …".
    pub const fn new(description: &'static str, test: fn(Type) -> bool) -> Self {
        Self { description, test }
    }

    /// A dialect's own type, with any parameters.
    pub const fn of<T: DialectType>() -> Self {
        Self::new(T::NAME, |ty| ty.downcast::<T>().is_some())
    }

    /// Whether a type is in the set.
    pub fn accepts(self, ty: Type) -> bool {
        (self.test)(ty)
    }

    /// The set, in words.
    pub fn description(self) -> &'static str {
        self.description
    }
}

/// Any type.
pub const ANY: Constraint = Constraint::new("any type", |_| true);
/// `index`.
pub const INDEX: Constraint = Constraint::new("an index", |ty| ty == Type::index());
/// `i1`.
pub const BOOL: Constraint = Constraint::new("an i1", |ty| ty == Element::I1.into());
/// Any scalar.
pub const SCALAR: Constraint = Constraint::new("a scalar", Type::is_scalar);
/// Any vector.
pub const VECTOR: Constraint = Constraint::new("a vector", Type::is_vector);
/// Any tensor.
pub const TENSOR: Constraint = Constraint::new("a tensor", Type::is_tensor);
/// Any buffer.
pub const MEMREF: Constraint = Constraint::new("a memref", Type::is_memref);
/// What fits in a register.
pub const SCALAR_OR_VECTOR: Constraint = Constraint::new("a scalar or vector", |ty| ty.is_scalar() || ty.is_vector());
/// Any immutable numbers.
pub const NUMERIC: Constraint =
    Constraint::new("a scalar, vector or tensor", |ty| ty.is_scalar() || ty.is_vector() || ty.is_tensor());
