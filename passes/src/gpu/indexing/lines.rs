//! The arrays of a sort, seen as *lines* along its dimension. An *item* is the element of each array at one index.

use terrace_core::{Affine, Builder, Element, Value};
use terrace_dialects::index;

use crate::cost::estimate;
use crate::schedule::nest::delinearize;

pub(super) type Item = Vec<Value>;

/// Gives the item at an index.
pub(super) type Read<'a> = dyn Fn(&mut Builder, &[Affine]) -> Item + 'a;

/// Takes the item for a position in a line.
pub(super) type Write<'a> = dyn Fn(&mut Builder, &[Value], &Line, &Affine) + 'a;

/// Writes the first words of each item to some buffers.
pub(super) fn to_buffers(buffers: &[Value]) -> impl Fn(&mut Builder, &[Value], &Line, &Affine) {
    |b, item, line, position| super::store_each(b, item, buffers, &line.at(position))
}

/// An integer that follows from an item, and orders the items.
pub(super) struct Key<'a> {
    pub(super) of: &'a dyn Fn(&mut Builder, &[Value]) -> Value,
    /// Its bits above these are the same for all items, or copies of its sign.
    pub(super) bits: u32,
    /// Whether the highest of those is its sign.
    pub(super) has_sign: bool,
}

impl Key<'_> {
    pub(super) fn signed_bits(&self) -> u32 {
        self.bits + u32::from(!self.has_sign)
    }
}

#[derive(Clone)]
pub(super) struct Lines {
    pub(super) sizes: Vec<Affine>,
    dimension: usize,
    pub(super) count: Affine,
    pub(super) length: Affine,
    /// The most that the length can be, if that is known.
    pub(super) bound: Option<i64>,
}

impl Lines {
    pub(super) fn new(b: &mut Builder, sizes: Vec<Affine>, dimension: usize) -> Self {
        let mut others = sizes.clone();
        let length = others.remove(dimension);
        Self { count: index::product(b, &others), bound: length.as_constant(), length, sizes, dimension }
    }

    /// The same, where a dynamic length has turned out to have a bound.
    pub(super) fn at_most(&self, bound: Option<i64>) -> Self {
        Self { bound, ..self.clone() }
    }

    /// About how many items all lines have.
    pub(super) fn items(&self) -> i64 {
        estimate(&self.sizes)
    }

    /// An integer that holds twice any position.
    pub(super) fn position_element(&self) -> Element {
        if self.bound.is_some_and(|bound| bound < 1 << 29) { Element::I32 } else { Element::I64 }
    }

    /// The position in its line of the item at an index.
    pub(super) fn position<'i>(&self, index: &'i [Affine]) -> &'i Affine {
        &index[self.dimension]
    }

    /// The line with some number.
    pub(super) fn line(&self, b: &mut Builder, number: &Affine) -> Line {
        let mut sizes = self.sizes.clone();
        sizes[self.dimension] = 1.into();
        Line { start: delinearize(b, number, &sizes), dimension: self.dimension }
    }

    /// The line and the position in it of one of all the items, which are counted line by line, `each` to a line.
    pub(super) fn locate(&self, b: &mut Builder, number: &Affine, each: &Affine) -> (Line, Affine) {
        let mut index = delinearize(b, number, &[self.count.clone(), each.clone()]);
        (self.line(b, &index[0]), index.remove(1))
    }
}

pub(super) struct Line {
    start: Vec<Affine>,
    dimension: usize,
}

impl Line {
    /// The index of a position in it.
    pub(super) fn at(&self, position: &Affine) -> Vec<Affine> {
        let mut index = self.start.clone();
        index[self.dimension] = position.clone();
        index
    }
}
