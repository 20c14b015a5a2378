//! Arrays from nothing, and sizes as arrays.

use terrace_core::{Element, ensure};
use terrace_dialects::build::broadcast::expand_statically;
use terrace_dialects::build::positions::read_one;
use terrace_dialects::build::{axis, range, single};
use terrace_dialects::{index, shape};

use super::operand::{number_as, positions};
use super::trace::op;
use super::{Array, Operand, Shape};

impl Array {
    /// An array whose elements are all one Rust number.
    #[track_caller]
    pub fn full(element: Element, shape: impl Shape, number: impl Into<Operand>) -> Self {
        op([number.into()].into_iter().chain(shape.into_sizes()), |b, operands| {
            ensure!(b.ty(operands[0]).is_scalar(), "expected a Rust number: to repeat an array, use `broadcast_to`");
            let (number, sizes) = (number_as(b, operands[0], element)?, positions(b, &operands[1..])?);
            expand_statically(b, number, &sizes)
        })
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(element: Element, shape: impl Shape) -> Self {
        Self::full(element, shape, 0)
    }

    /// An array of ones.
    #[track_caller]
    pub fn ones(element: Element, shape: impl Shape) -> Self {
        Self::full(element, shape, 1)
    }

    /// The numbers from 0 up to a length.
    #[track_caller]
    pub fn iota(element: Element, length: impl Into<Operand>) -> Self {
        op([length.into()], |b, operands| {
            let length = read_one(b, operands[0])?;
            range(b, &length, element)
        })
    }

    /// The size of one dimension, where -1 is the last, as an `index` of rank 0. It serves in a [`Shape`], and a static one stays
    /// static there, through `+`, `-`, `*` and `/` too.
    #[track_caller]
    pub fn size(&self, dimension: i64) -> Self {
        op([self.into()], |b, operands| {
            let size = shape::size(b, operands[0], axis(dimension, b.ty(operands[0]).rank())?);
            let size = index::value(b, &size);
            Ok(single(b, size))
        })
    }
}
