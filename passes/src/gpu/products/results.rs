//! Stores a product's sums, or hands them to its epilogue.

use terrace_core::{Affine, Body, Builder, Op, Result, Value};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::shape;
use terrace_dialects::structured::Nest;

use super::matrices::{COLUMNS, Matrices, ROWS, SIDES};
use super::tile::{Sums, Tile, exchange};
use crate::bufferize::resolve;
use crate::cleanup::effects::root;
use crate::gpu::points::{Lanes, Point};
use crate::gpu::storage::users;
use crate::gpu::{inside, work_after};
use crate::schedule::axes::{self, Site};
use crate::schedule::linear::Kernel;
use crate::support::{all_of, only_if, own_point};

/// An elementwise nest that takes a product's sums straight from the registers.
pub(super) struct Epilogue {
    pub(super) kernel: Kernel,
    /// For each of its dimensions that has several positions, the product's dimension that it goes along.
    pub(super) dimensions: Vec<Option<usize>>,
    /// Its loads of the product.
    pub(super) takes: Vec<Value>,
    /// Whether the product must be stored as well.
    pub(super) stores: bool,
}

impl Epilogue {
    /// The nest after `holder`, which is a product or ends with one. It must have a point for each sum, and meet the
    /// holder's buffers only where each point reads its own.
    pub(super) fn after(body: &mut Body, holder: Op, product: Nest) -> Result<Option<Self>> {
        let Some((tail, dimensions)) = Self::next_nest(body, holder, product) else { return Ok(None) };
        let Some((takes, stores)) = Self::uses(body, holder, product, tail, &dimensions) else { return Ok(None) };
        Ok(Some(Self { kernel: Kernel::new(body, tail)?, dimensions, takes, stores }))
    }

    /// The product's dimension that its own last one goes along, if that is not the last of the product's result too.
    pub(super) fn transposes_to(&self) -> Option<usize> {
        let along = self.dimensions.iter().flatten().copied();
        along.clone().next_back().filter(|&last| along.max() != Some(last))
    }

    /// The next nest and its [`Self::dimensions`], if it reads the product's result in any order.
    fn next_nest(body: &Body, holder: Op, product: Nest) -> Option<(Nest, Vec<Option<usize>>)> {
        let tail: Nest = body.cast(work_after(body, holder).next()?)?;
        let (space, output) = (product.space(body), product.outputs(body)[0]);
        let indices = body.arguments(space.region);
        let (base, stored) = resolve(body, output, shape::pick(&own_point(indices, &space.sizes), &space.kept()));
        let load = axes::sites(body, &[tail.op()])?.into_iter().find(|site| site.base == base)?;
        let along = |(&own, size): (&Value, Affine)| {
            if size == 1 {
                return Some(None);
            }
            let place = load.index.iter().position(|i| i.coefficient(own) != 0)?;
            let dimension = indices.iter().position(|&i| stored[place].coefficient(i) != 0)?;
            (space.sizes[dimension] == size).then_some(Some(dimension))
        };
        let dimensions: Vec<_> =
            body.arguments(tail.region(body)).iter().zip(tail.sizes(body)).map(along).collect::<Option<_>>()?;
        let mut matched: Vec<_> = dimensions.iter().flatten().copied().collect();
        matched.sort_unstable();
        let is_whole = space.kept().into_iter().filter(|&d| space.sizes[d] != 1).eq(matched.iter().copied());
        (tail.inits(body).is_empty() && is_whole).then_some((tail, dimensions))
    }

    /// The tail's [`Self::takes`] and [`Self::stores`], if it may run as each sum is finished.
    fn uses(
        body: &Body,
        holder: Op,
        product: Nest,
        tail: Nest,
        dimensions: &[Option<usize>],
    ) -> Option<(Vec<Value>, bool)> {
        let (earlier, sites) = (axes::sites(body, &[holder])?, axes::sites(body, &[tail.op()])?);
        let (output, indices) = (product.outputs(body)[0], body.arguments(tail.region(body)));
        let sums = root(body, output);

        let own =
            |d: usize| dimensions.iter().position(|&it| it == Some(d)).map_or(0.into(), |own| indices[own].into());
        let place = resolve(body, output, product.space(body).kept().into_iter().map(own).collect());
        let (at_sum, others): (Vec<&Site>, Vec<_>) = sites.iter().partition(|site| site.root == sums);
        let is_distinct = |root: Value| body.producer::<Alloc>(root).is_some();
        let disturbs = |site: &&Site| {
            let conflicts = |other: &Site| other.root == site.root && (site.writes || other.writes);
            earlier.iter().any(conflicts) || (site.writes && !is_distinct(site.root))
        };
        let is_own = |site: &&Site| {
            (site.base, &site.index) == (place.0, &place.1) && body.parent(site.op) == Some(tail.region(body))
        };
        let takes: Vec<_> = at_sum.iter().filter(|site| !site.writes).map(|site| body.result(site.op)).collect();
        if !is_distinct(sums) || takes.is_empty() || !at_sum.iter().all(is_own) || others.iter().any(disturbs) {
            return None;
        }

        let is_ours = |user: Op| body.ancestors(user).any(|around| around == holder || around == tail.op());
        let stores = !at_sum.iter().any(|site| site.writes) && !users(body, sums).into_iter().all(is_ours);
        Some((takes, stores))
    }
}

/// Where the sums of one matrix of a product go.
pub(super) struct Output<'a> {
    pub(super) matrices: &'a Matrices<'a>,
    pub(super) epilogue: Option<&'a Epilogue>,
}

impl Output<'_> {
    /// Finishes those of a thread's sums that lie within the result, for the tile at a corner.
    pub(super) fn finish_tile(&self, b: &mut Builder, tile: Tile, corner: &[Affine; 2], sums: &Sums) {
        let count = self.matrices.lanes(COLUMNS, sums.run).count as usize;
        let mut values = sums.values.clone();
        let is_ragged =
            |side: usize| self.matrices.extents[side].as_constant().is_none_or(|it| it % tile.sides[side] != 0);
        if SIDES.into_iter().any(is_ragged) && !tile.is_on_tensor_cores() {
            // LLVM would move a sum's last terms into the branch that stores it, and keep all their factors until then.
            // It cannot move a shuffle, even one that gives each thread its own value.
            values.iter_mut().for_each(|sum| *sum = exchange(b, *sum, 0));
        }
        for (row, values) in sums.rows.iter().zip(values.chunks(sums.columns.len())) {
            for (column, run) in sums.columns.iter().step_by(count).zip(values.chunks(count)) {
                let place = [row.clone() + &corner[ROWS], column.clone() + &corner[COLUMNS]];
                let conditions =
                    SIDES.map(|side| inside(b, &place[side], &self.matrices.extents[side], tile.sides[side]));
                let is_inside = all_of(b, conditions);
                only_if(b, is_inside, |b| self.finish(b, &place, run));
            }
        }
    }

    /// Finishes a run of sums from a row and a column on. Its length is one that [`Matrices::lanes`] allows.
    pub(super) fn finish(&self, b: &mut Builder, [row, column]: &[Affine; 2], sums: &[Value]) {
        let kernel = self.matrices.kernel;
        let lanes = self.matrices.lanes(COLUMNS, sums.len() as i64);
        let index = self.matrices.index(b, &[(ROWS, row), (COLUMNS, column)]);
        if self.epilogue.is_none_or(|epilogue| epilogue.stores) {
            Point::new(kernel, index.clone()).neighbours(lanes).store(b, &kernel.outputs[0], sums);
        }
        if let Some(epilogue) = self.epilogue {
            let dimension = epilogue.dimensions.iter().position(|&along| along == Some(lanes.dimension));
            let lanes = Lanes { dimension: dimension.expect("it goes along each of the result's dimensions"), ..lanes };
            let index = epilogue.dimensions.iter().map(|along| along.map_or(0.into(), |d| index[d].clone())).collect();
            let mut points = Point::new(&epilogue.kernel, index).neighbours(lanes);
            epilogue.takes.iter().for_each(|&loaded| points.provide(loaded, sums));
            points.run(b);
        }
    }
}
