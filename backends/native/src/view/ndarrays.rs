//! The arrays of `ndarray` as arguments, and as room for results.

use bytemuck::Pod;
use ndarray::{ArrayBase, Data, DataMut, Dimension};
use terrace_core::{Diagnostic, Number, Result};

use super::{Contents, Gather, View, ViewMut};

impl<'a, S: Data<Elem: Number> + Sync, D: Dimension> From<&'a ArrayBase<S, D>> for View<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        let row_major = array.as_slice().map(|numbers| Contents::RowMajor(bytemuck::cast_slice(numbers)));
        let (element, shape) = (S::Elem::ELEMENT, bytemuck::cast_slice(array.shape()));
        Self { element, shape, contents: row_major.unwrap_or(Contents::Scattered(array)) }
    }
}

impl<S: Data<Elem: Number> + Sync, D: Dimension> Gather for ArrayBase<S, D> {
    fn gather(&self, target: &mut [u8]) {
        let slots = target.chunks_exact_mut(size_of::<S::Elem>());
        slots.zip(self).for_each(|(slot, number)| slot.copy_from_slice(bytemuck::bytes_of(number)));
    }
}

/// Fails unless the array is in standard layout.
impl<'a, S: DataMut<Elem: Number + Pod>, D: Dimension> TryFrom<&'a mut ArrayBase<S, D>> for ViewMut<'a> {
    type Error = Diagnostic;

    fn try_from(array: &'a mut ArrayBase<S, D>) -> Result<Self> {
        let shape = array.shape().iter().map(|&size| size as i64).collect();
        let numbers = array.as_slice_mut().ok_or_else(|| Diagnostic::new("a buffer for a result must be row-major"))?;
        Ok(Self { element: S::Elem::ELEMENT, shape, bytes: bytemuck::cast_slice_mut(numbers), is_flexible: false })
    }
}
