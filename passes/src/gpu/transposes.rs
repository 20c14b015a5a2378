//! Launches a nest that reads along one dimension and writes along another, so that both go by whole cache lines.
//!
//! A block reads a square into shared memory row by row, and takes it out column by column.

use terrace_core::pass::Target;
use terrace_core::{Affine, Builder, Op, Type};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::kernel::{Barrier, Shared, WARP};
use terrace_dialects::scan::For;
use terrace_dialects::{index, shape};

use super::points::Point;
use super::{BLOCK, div_rem, inside};
use crate::cost::{estimate, machine};
use crate::schedule::linear::Kernel;
use crate::schedule::nest::delinearize;
use crate::support::{all_of, when};

/// Along a shorter dimension the cache serves as well. An estimate: eight `f32` are one 32-byte sector.
const MIN_SIZE: i64 = 8;

/// Returns whether the nest is such.
pub(super) fn launch(b: &mut Builder, kernel: &Kernel, target: &Target) -> bool {
    let Some((loads, plane)) = crossed_loads(b, kernel, target) else { return false };
    let mut counts = kernel.space.sizes.clone();
    plane.iter().for_each(|&d| counts[d] = index::ceil_div(b, &counts[d], WARP));
    let (blocks, sizes) = (index::product(b, &counts), shape::pick(&kernel.space.sizes, &plane));
    super::launch(b, blocks, BLOCK, |b, block, thread| {
        // The extra column puts the elements of a column in different banks.
        let square = |&load: &Op| Shared::build(b, Type::memref([WARP, WARP + 1], b.ty(b.result(load)).element()));
        let squares: Vec<_> = loads.iter().map(square).collect();
        let (corner, (row, column)) = (delinearize(b, &block, &counts), div_rem(b, &thread, WARP));
        for is_reading in [true, false] {
            For::with(b, [0.into(), WARP.into()], BLOCK / WARP, &[], |b, first, _| {
                let within: [Affine; 2] = if is_reading {
                    [column.clone(), row.clone() + first]
                } else {
                    [row.clone() + first, column.clone()]
                };
                let mut index = corner.clone();
                (0..2).for_each(|side| index[plane[side]] = corner[plane[side]].clone() * WARP + &within[side]);
                let conditions = [0, 1].map(|side| inside(b, &index[plane[side]], &sizes[side], WARP));
                let (is_inside, mut point) = (all_of(b, conditions), Point::new(kernel, index));
                when(b, is_inside, &[], |b| {
                    for (&load, &square) in loads.iter().zip(&squares) {
                        let loaded = b.result(load);
                        if is_reading {
                            let element = point.value(b, loaded);
                            Store::build(b, element, square, &within);
                        } else {
                            point.provide(loaded, Load::element(b, square, &within));
                        }
                    }
                    if is_reading { Vec::new() } else { point.run(b) }
                })
            });
            if is_reading {
                Barrier::build(b);
            }
        }
    });
    true
}

/// The loads that cross the stores, the dimension along which they are consecutive, and that along which the stores are.
fn crossed_loads(b: &Builder, kernel: &Kernel, target: &Target) -> Option<(Vec<Op>, [usize; 2])> {
    let is_long = |d: &usize| estimate([&kernel.space.sizes[*d]]) >= MIN_SIZE;
    let along = |op: &Op| kernel.looped().filter(is_long).find(|&d| kernel.stride(&kernel.addresses[op], d) == Some(1));
    let (stores, loads): (Vec<Op>, Vec<Op>) =
        kernel.ops.iter().filter(|op| kernel.addresses.contains_key(op)).partition(|&&op| b.is::<Store>(op));
    let written = along(stores.first()?)?;
    let crosses = |op: &Op| {
        b.ty(b.result(*op)).is_scalar() && !matches!(kernel.stride(&kernel.addresses[op], written), Some(0 | 1))
    };
    let read = loads.iter().filter(|op| crosses(op)).find_map(along)?;
    let alike = loads.into_iter().filter(|op| crosses(op) && along(op) == Some(read));
    Some((alike.take(machine::shared_squares(target)).collect(), [read, written]))
}
