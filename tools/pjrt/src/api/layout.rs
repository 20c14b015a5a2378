//! Layouts. Every array is row-major, but the host's may have any strides.

use std::ffi::c_int;

use terrace::Element;

use super::convention::{Handle, Header, Out, OwnedBytes, Slice, Unused, functions};
use super::executable::Compiled;
use super::types::BufferType;
use crate::array::{Array, Shape};
use crate::error::{Error, Result};

/// `PJRT_Buffer_MemoryLayout`. It is a union, whose two cases both start with a list.
#[repr(C)]
pub(super) struct Described {
    _headers: [Header; 2],
    /// The dimensions from the innermost to the outermost, or else the strides in bytes.
    list: Slice<i64>,
    _tiles: [Unused; 2],
    tile_count: usize,
    kind: c_int,
}

impl Described {
    /// The strides in bytes of an array with this layout.
    pub(super) fn strides(layout: &Option<Handle<Self>>, element: Element, shape: &[i64]) -> Result<Shape> {
        const STRIDES: c_int = 1;
        let Some(layout) = layout else { return Ok(row_major(element, shape)) };
        if layout.list.len() != shape.len() {
            return Err(Error::invalid("the layout has another rank than the array"));
        }
        if layout.kind == STRIDES {
            return Ok(Shape::from_slice(&layout.list));
        }
        if layout.tile_count > 0 {
            return Err(Error::unimplemented("Terrace has no tiled layouts"));
        }
        Ok(dense(element, shape, layout.list.iter().map(|&dimension| dimension as usize)))
    }
}

pub(super) fn row_major(element: Element, shape: &[i64]) -> Shape {
    dense(element, shape, (0..shape.len()).rev())
}

fn dense(element: Element, shape: &[i64], innermost_first: impl Iterator<Item = usize>) -> Shape {
    let mut strides = Shape::from_slice(shape);
    let mut stride = element.bytes() as i64;
    for dimension in innermost_first {
        strides[dimension] = stride;
        stride = stride.saturating_mul(shape[dimension]);
    }
    strides
}

/// `PJRT_Layouts_MemoryLayout`: the row-major layout of a rank.
pub(super) struct RowMajor(usize);

static RANKS: [RowMajor; 65] = {
    let mut ranks = [const { RowMajor(0) }; _];
    let mut rank = 0;
    while rank < ranks.len() {
        ranks[rank].0 = rank;
        rank += 1;
    }
    ranks
};

impl RowMajor {
    pub(super) fn of(shape: &[i64]) -> Result<&'static Self> {
        RANKS.get(shape.len()).ok_or_else(|| Error::unimplemented("an array has at most 64 dimensions"))
    }
}

functions! {
    /// As XLA spells it: `{1,0}`.
    fn serialize(layout: Handle<RowMajor>, bytes: Out<OwnedBytes>) {
        let dimensions: Vec<_> = (0..layout.0).rev().map(|dimension| dimension.to_string()).collect();
        bytes.set(format!("{{{}}}", dimensions.join(",")).into_bytes().into())
    }

    fn default(_asked: Unused, _ty: BufferType, shape: Slice<i64>, layout: Out<&'static RowMajor>) {
        layout.set(RowMajor::of(shape)?)
    }

    fn of_buffer(array: Handle<Array>, layout: Out<&'static RowMajor>) {
        layout.set(RowMajor::of(&array.shape)?)
    }

    fn of_inputs(compiled: Handle<Compiled>, count: Out<usize>, layouts: Out<*const &'static RowMajor>) {
        count.set(compiled.inputs.layouts.len());
        layouts.set(compiled.inputs.layouts.as_ptr())
    }

    fn of_outputs(compiled: Handle<Compiled>, count: Out<usize>, layouts: Out<*const &'static RowMajor>) {
        count.set(compiled.outputs.layouts.len());
        layouts.set(compiled.outputs.layouts.as_ptr())
    }
}
