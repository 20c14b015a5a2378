//! Finds which rows of a trace are read, and points those reads at a shorter trace.

use terrace_core::{Affine, Body, Builder, Op, Value};
use terrace_dialects::graph::{Dim, Extract, Reshape, Slice};
use terrace_dialects::scan::{Parts, Trace};
use terrace_dialects::{index, shape};

use crate::loops::rows;
use crate::support::replace_by_index;

/// One end of a trace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Front,
    Back,
}

/// How a value holds the rows of a trace: along `axis`, before which all sizes are 1, with `scale` positions for each.
#[derive(Clone, Copy)]
struct Layout {
    axis: usize,
    scale: i64,
}

/// An op that reads a fixed number of positions, at a fixed distance from an end.
struct Read {
    op: Op,
    layout: Layout,
    /// How far its last position is from the front, counting from 1.
    from_front: Option<i64>,
    /// How far its first position is from the back, counting from 1.
    from_back: Option<i64>,
}

/// All that uses a trace.
#[derive(Default)]
pub(super) struct Readers {
    reads: Vec<Read>,
    /// The reshapes and slices that pass on all of its rows.
    views: Vec<(Op, Layout)>,
    /// The ops that ask for its sizes.
    queries: Vec<Dim>,
}

impl Readers {
    /// The readers of a trace, unless one of them may need any row.
    pub(super) fn of(body: &Body, parts: &Parts, trace: Value) -> Option<Self> {
        let (mut readers, length) = (Self::default(), Length { body, parts });
        let mut pending = vec![(trace, Layout { axis: 0, scale: 1 })];
        while let Some((value, layout)) = pending.pop() {
            for op in body.users(value) {
                if let Some(query) = body.cast::<Dim>(op).filter(|_| value == trace) {
                    readers.queries.push(query);
                } else if let Some(view) = length.view(op, layout) {
                    readers.views.push((op, view));
                    pending.push((body.result(op), view));
                } else {
                    readers.reads.push(length.read(op, layout)?);
                }
            }
        }
        Some(readers)
    }

    /// How many rows at one end serve all the reads.
    pub(super) fn reach(&self, end: End) -> Option<i64> {
        self.reads.iter().try_fold(0, |most: i64, read| {
            let positions = if end == End::Front { read.from_front } else { read.from_back }?;
            Some(most.max((positions - 1) / read.layout.scale + 1))
        })
    }

    /// Whether anything depends on the number of rows.
    pub(super) fn need_length(&self) -> bool {
        !self.queries.is_empty() || !self.views.is_empty()
    }

    /// Adapts them to a trace that had `length` rows, and now has only the `kept` rows at one end.
    pub(super) fn adapt(&self, body: &mut Body, trace: &Trace, end: End, length: &Affine, kept: &Affine) {
        for &(op, Layout { axis, scale }) in &self.views {
            // The sizes are the last index list of both ops.
            let list = body.info(op).index_lists.len() - 1;
            let (mut sizes, result) = (body.index_list(op, list), body.result(op));
            sizes[axis] = kept.clone() * scale;
            body.set_index_list(op, list, &sizes);
            body.set_type(result, body.ty(result).with_shape(sizes.iter().map(Affine::dim)));
        }
        for read in &self.reads {
            if let (End::Back, Some(distance)) = (end, read.from_back) {
                let mut offsets = body.index_list(read.op, 0);
                offsets[read.layout.axis] = kept.clone() * read.layout.scale - distance;
                body.set_index_list(read.op, 0, &offsets);
            }
        }
        let sizes = rows::prepend(length, &trace.row_shape);
        for &query in &self.queries {
            let b = &mut Builder::before(body, query);
            replace_by_index(b, query, &sizes[query.dimension(b)]);
        }
    }
}

/// Compares indices with the length of a scan's traces.
struct Length<'a> {
    body: &'a Body,
    parts: &'a Parts,
}

impl Length<'_> {
    /// The length. If only running the scan tells, its step stands for it, which no op outside can name.
    fn rows(&self) -> Affine {
        let steps = self.parts.steps.as_ref().filter(|_| self.parts.stop.is_none());
        steps.map_or(self.parts.step.into(), |steps| index::expand(self.body, steps))
    }

    /// How far a position is from the end of a value that has `scale` positions for each row.
    fn distance(&self, position: &Affine, scale: i64) -> Option<i64> {
        let is_length = |value: Value| {
            shape::queried(self.body, value).is_some_and(|(source, dimension)| {
                dimension == 0 && self.parts.traces.iter().any(|trace| trace.result == source)
            })
        };
        let position = index::expand(self.body, position);
        let position = position.substitute(|value| if is_length(value) { self.rows() } else { value.into() });
        rows::difference(self.body, &(self.rows() * scale), &position)
    }

    /// The layout of an op's result, if it passes on all the rows.
    fn view(&self, op: Op, layout: Layout) -> Option<Layout> {
        let (body, Layout { axis, scale }) = (self.body, layout);
        if let Some(slice) = body.cast::<Slice>(op) {
            let sizes = slice.sizes(body);
            let is_whole = slice.offsets(body)[axis] == 0
                && slice.strides(body)[axis] == 1
                && self.distance(&sizes[axis], scale) == Some(0);
            return (is_whole && sizes[..axis].iter().all(|size| *size == 1)).then_some(layout);
        }
        let reshape = body.cast::<Reshape>(op)?;
        let elements_after = |value: Value, axis: usize| {
            body.ty(value).shape()[axis + 1..].iter().try_fold(1, |count: i64, size| count.checked_mul(size.get()?))
        };
        let (sizes, per_row) = (reshape.sizes(body), elements_after(reshape.input(body), axis)?.checked_mul(scale)?);
        let axis = sizes.iter().position(|size| *size != 1)?;
        let per_position = elements_after(reshape.result(body), axis)?;
        let scale = per_row.checked_div(per_position).filter(|&scale| scale > 0 && per_row % per_position == 0)?;
        (self.distance(&sizes[axis], scale) == Some(0)).then_some(Layout { axis, scale })
    }

    fn read(&self, op: Op, layout: Layout) -> Option<Read> {
        let (body, Layout { axis, scale }) = (self.body, layout);
        let (offset, extent) = match body.cast::<Slice>(op) {
            Some(slice) => {
                let count = slice.sizes(body)[axis].as_constant().filter(|&count| count > 0)?;
                let extent = (count - 1).checked_mul(slice.strides(body)[axis])?.checked_add(1)?;
                (slice.offsets(body).swap_remove(axis), extent)
            }
            None => (body.cast::<Extract>(op)?.index(body).swap_remove(axis), 1),
        };
        let (first, from_back) = (index::expand(body, &offset).as_constant(), self.distance(&offset, scale));
        // What is certain to be out of range is left to fail, or to be clamped, as it is.
        if first.is_some_and(|first| first < 0) || from_back.is_some_and(|distance| distance < extent) {
            return None;
        }
        Some(Read { op, layout, from_front: first.and_then(|first| first.checked_add(extent)), from_back })
    }
}
