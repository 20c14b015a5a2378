//! A product's nest, seen as matrices.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Body, Builder, Element, Op, Value};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::{index, shape};

use crate::gpu::points::Lanes;
use crate::schedule::linear::Kernel;
use crate::schedule::nest::delinearize;
use crate::schedule::product::{Product, Role};

/// The axes of a product. The first two are its *sides*: the rows and columns are the *lines* of one factor each.
pub(super) const ROWS: usize = 0;
pub(super) const COLUMNS: usize = 1;
pub(super) const DEPTH: usize = 2;
pub(super) const SIDES: [usize; 2] = [ROWS, COLUMNS];

/// The roles along which a block has one position.
pub(super) const BATCH: &[Role] = &[Role::Batch, Role::Repeats];

/// The dimensions of each axis that have several positions.
pub(super) fn axes(product: &Product) -> [Vec<usize>; 3] {
    [Role::Rows, Role::Columns, Role::Depth]
        .map(|role| product.dimensions(&[role]).into_iter().filter(|&d| product.sizes[d] != 1).collect())
}

/// The two numbers of one half type that the factors are widened from to `f32`, which is what tensor cores take.
pub(super) fn half_factors(body: &Body, product: &Product) -> Option<[Value; 2]> {
    let [lhs, rhs] = product.factors.map(|factor| match graph::application(body, factor)? {
        (Function::Convert, &[narrow]) if body.ty(factor).element() == Element::F32 => Some(narrow),
        _ => None,
    });
    let halves = [lhs?, rhs?];
    let ty = body.ty(halves[0]);
    (ty.element().is_half() && ty == body.ty(halves[1])).then_some(halves)
}

/// The loads of a nest that one of its values needs, in order.
pub(super) fn loads_of(body: &Body, kernel: &Kernel, value: Value) -> Vec<Op> {
    let mut needed = FxHashSet::from_iter([value]);
    let mut loads = Vec::new();
    for &op in kernel.ops.iter().rev() {
        if body.results(op).iter().any(|result| needed.contains(result)) {
            needed.extend(kernel.inputs(body, op));
            loads.extend(kernel.addresses.contains_key(&op).then_some(op));
        }
    }
    loads.reverse();
    loads
}

/// The two factors and the result at one position in the batch.
#[derive(Clone)]
pub(super) struct Matrices<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) factors: [Value; 2],
    /// The dimensions that each axis goes through, in row-major order.
    pub(super) axes: [Vec<usize>; 3],
    pub(super) extents: [Affine; 3],
    /// The nest's index at the start of all three axes.
    origin: Vec<Affine>,
}

impl<'a> Matrices<'a> {
    /// The first of the batch.
    pub(super) fn new(b: &mut Builder, kernel: &'a Kernel, factors: [Value; 2], axes: [Vec<usize>; 3]) -> Self {
        let extents = axes.each_ref().map(|axis| index::product(b, &shape::pick(&kernel.space.sizes, axis)));
        Self { kernel, factors, axes, extents, origin: vec![Affine::default(); kernel.indices.len()] }
    }

    /// Those at a row-major position among some dimensions of the batch.
    pub(super) fn in_batch(&self, b: &mut Builder, dimensions: &[usize], position: &Affine) -> Self {
        let mut moved = self.clone();
        self.place(b, &mut moved.origin, dimensions, position);
        moved
    }

    /// The nest's index at positions along some axes.
    pub(super) fn index(&self, b: &mut Builder, positions: &[(usize, &Affine)]) -> Vec<Affine> {
        let mut index = self.origin.clone();
        positions.iter().for_each(|&(axis, position)| self.place(b, &mut index, &self.axes[axis], position));
        index
    }

    fn place(&self, b: &mut Builder, index: &mut [Affine], dimensions: &[usize], position: &Affine) {
        let parts = delinearize(b, position, &shape::pick(&self.kernel.space.sizes, dimensions));
        dimensions.iter().zip(parts).for_each(|(&d, part)| index[d] = part);
    }

    /// The longest runs along an axis, up to a power of two, that stay within its innermost dimension.
    pub(super) fn lanes(&self, axis: usize, most: i64) -> Lanes {
        let dimension = *self.axes[axis].last().expect("a tiled product has several positions along each axis");
        let size = self.kernel.space.sizes[dimension].as_constant().unwrap_or(1);
        Lanes { dimension, count: most.min(1 << size.trailing_zeros()) }
    }

    /// The start of a run of `count` positions along an axis, moved back if it lies past the end. The run is in a tile
    /// of `granule` positions.
    pub(super) fn clamp(&self, b: &mut Builder, axis: usize, start: &Affine, count: i64, granule: i64) -> Affine {
        match self.extents[axis].as_constant() {
            Some(extent) if extent % granule == 0 => start.clone(),
            _ => index::min(b, start, &(self.extents[axis].clone() - count)),
        }
    }
}
