//! The updates of a scatter, seen as a table.
//!
//! The targets have a *row* for each index along the scatter's axes, and a *column* for each along the other dimensions.
//! An *entry* is one position in the batch and in the window along the axes. It updates one row, or none.

use terrace_core::{Affine, Block, Builder, Element, Value};
use terrace_dialects::buffer::Scatter;
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::Select;
use terrace_dialects::{index, shape};

use super::sources::Sources;
use crate::schedule::nest::delinearize;
use crate::support::all_of;

pub(super) struct Updates<'a> {
    pub(super) targets: Vec<Value>,
    pub(super) combiner: Block,
    pub(super) entries: Affine,
    pub(super) rows: Affine,
    pub(super) columns: Affine,
    /// The sizes of the batch, and then those of the window along the axes.
    pub(super) entry_sizes: Vec<Affine>,
    scatter: Scatter,
    sources: &'a Sources,
    /// The dimensions of the targets that are not axes.
    others: Vec<usize>,
    row_sizes: Vec<Affine>,
    column_sizes: Vec<Affine>,
}

impl<'a> Updates<'a> {
    pub(super) fn new(b: &mut Builder, scatter: Scatter, sources: &'a Sources) -> Self {
        let (targets, axes) = (scatter.targets(b), scatter.axes(b));
        let (sizes, mut entry_sizes) = (shape::sizes(b, targets[0]), shape::sizes(b, scatter.updates(b)[0]));
        let window = entry_sizes.split_off(entry_sizes.len() - sizes.len());
        entry_sizes.extend(shape::pick(&window, &axes));
        let (others, row_sizes) = (shape::other_dimensions(&axes, sizes.len()), shape::pick(&sizes, &axes));
        let column_sizes: Vec<_> = others.iter().map(|&d| index::min(b, &window[d], &sizes[d])).collect();
        Self {
            targets,
            combiner: scatter.combiner(b),
            entries: index::product(b, &entry_sizes),
            rows: index::product(b, &row_sizes),
            columns: index::product(b, &column_sizes),
            scatter,
            sources,
            others,
            entry_sizes,
            row_sizes,
            column_sizes,
        }
    }

    /// Whether the updates replace the targets' elements.
    pub(super) fn overwrite(&self, b: &Builder) -> bool {
        b.yielded(self.combiner) == &b.arguments(self.combiner)[self.targets.len()..]
    }

    pub(super) fn batch_rank(&self) -> usize {
        self.entry_sizes.len() - self.row_sizes.len()
    }

    /// The position of an entry in the batch, and its offsets along the axes.
    fn split(&self, b: &mut Builder, entry: &Affine) -> (Vec<Affine>, Vec<Affine>) {
        let mut position = delinearize(b, entry, &self.entry_sizes);
        let offsets = position.split_off(self.batch_rank());
        (position, offsets)
    }

    /// The row of an entry. It is the number of rows if the entry is out of range.
    pub(super) fn row(&self, b: &mut Builder, entry: &Affine) -> Value {
        let (position, offsets) = self.split(b, entry);
        let starts = self.sources.read(b, &self.scatter.indices(b), &position);
        let (mut row, mut is_inside) = (Affine::default(), None);
        for ((start, offset), size) in starts.into_iter().zip(offsets).zip(&self.row_sizes) {
            let place = offset + index::from_integer(b, start);
            let bounds = [&place, size].map(|bound| index::value(b, bound));
            // A negative place is then a huge one.
            let fits = formula(b, bounds, |[place, size]| place.convert(Element::U64).lt(size.convert(Element::U64)));
            is_inside = all_of(b, [is_inside, Some(fits)]);
            row = index::mul(b, &row, size) + place;
        }
        let [row, none] = [&row, &self.rows].map(|it| index::value(b, it));
        Select::build(b, is_inside.expect("there is an axis"), row, none)
    }

    /// What an entry has for a column of each target.
    pub(super) fn values(&self, b: &mut Builder, entry: &Affine, column: &Affine) -> Vec<Value> {
        let (position, offsets) = self.split(b, entry);
        let index = [position, self.join(b, offsets, column)].concat();
        self.sources.read(b, &self.scatter.updates(b), &index)
    }

    /// The index of an element of the targets.
    pub(super) fn place(&self, b: &mut Builder, row: &Affine, column: &Affine) -> Vec<Affine> {
        let along_axes = delinearize(b, row, &self.row_sizes);
        self.join(b, along_axes, column)
    }

    fn join(&self, b: &mut Builder, along_axes: Vec<Affine>, column: &Affine) -> Vec<Affine> {
        let positions = [along_axes, delinearize(b, column, &self.column_sizes)].concat();
        shape::pick(&positions, &shape::inverse(&[self.scatter.axes(b), self.others.clone()].concat()))
    }
}
