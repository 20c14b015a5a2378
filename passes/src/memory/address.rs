//! Where an element of a view lies in the buffer that the view is made from.

use terrace_core::{Affine, Builder, Value};
use terrace_dialects::buffer::{Flatten, Reshape, Subview};
use terrace_dialects::{index, shape};

/// Follows an access through subviews, reshapes and flattens. Returns the root buffer, which is taken to be
/// contiguous, and how many elements into it the access is. Only dynamic strides make ops.
pub(crate) fn address(b: &mut Builder, mut buffer: Value, index: &[Affine]) -> (Value, Affine) {
    let (mut index, mut offset) = (index.to_vec(), Affine::default());
    loop {
        if let Some(subview) = b.producer::<Subview>(buffer) {
            let steps = index.into_iter().zip(subview.strides(b));
            index = subview.offsets(b).into_iter().zip(steps).map(|(first, (i, stride))| first + i * stride).collect();
            buffer = subview.source(b);
        } else if let Some(reshape) = b.producer::<Reshape>(buffer) {
            let source = b.ty(reshape.source(b));
            index = if source.is_contiguous() {
                offset = offset + row_major_offset(b, buffer, &index);
                vec![0.into(); source.rank()]
            } else {
                Reshape::carry(b.ty(buffer).shape(), &index, source.shape(), &0.into())
            };
            buffer = reshape.source(b);
        } else if let Some(flatten) = b.producer::<Flatten>(buffer) {
            offset = offset + &flatten.offset(b)[0] + &index[0];
            buffer = flatten.source(b);
            index = vec![0.into(); b.ty(buffer).rank()];
        } else {
            return (buffer, offset + row_major_offset(b, buffer, &index));
        }
    }
}

fn row_major_offset(b: &mut Builder, buffer: Value, index: &[Affine]) -> Affine {
    let outermost = index.iter().position(|i| *i != 0).unwrap_or(index.len());
    let (mut offset, mut stride) = (Affine::default(), Affine::from(1));
    for dimension in (outermost..index.len()).rev() {
        offset = offset + scale(b, &index[dimension], &stride);
        if dimension > outermost {
            let size = shape::size(b, buffer, dimension);
            stride = index::mul(b, &stride, &size);
        }
    }
    offset
}

/// Multiplies term by term, so that each product changes in no more loops than its term does.
fn scale(b: &mut Builder, position: &Affine, stride: &Affine) -> Affine {
    position.terms().iter().fold(stride.clone() * position.constant(), |sum, &(term, coefficient)| {
        sum + index::mul(b, &term.into(), stride) * coefficient
    })
}
