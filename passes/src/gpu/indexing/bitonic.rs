//! Sorts by any comparator. Lines that are longer than a tile go through the further levels of a bitonic network, with a
//! launch for each exchange between tiles.
//!
//! Each level first meets one run with the next in reverse, so that every exchange moves the later item up. Positions past
//! the end of a line then never take part.

use terrace_core::pass::Target;
use terrace_core::{Affine, Block, Builder, Value};
use terrace_dialects::graph::{Function, Predicate, Select};
use terrace_dialects::index;
use terrace_dialects::scan::For;

use super::lines::{Lines, Read, to_buffers};
use super::network::{Given, Network, Order};
use super::{elements_of, load_each, scratch, store_each};
use crate::algorithms::rounds;
use crate::gpu::grid::launch_threads;
use crate::support::{all_of, only_if};

pub(super) fn sort(b: &mut Builder, lines: &Lines, read: &Read, outputs: &[Value], comparator: Block, target: &Target) {
    let (order, position) = (Order::Stable(comparator), lines.position_element());
    let network = Network::new(lines, order, [elements_of(b, outputs), vec![position]].concat(), target);
    if network.covers_lines() {
        return network.launch(b, Given::Unsorted, read, &to_buffers(outputs));
    }

    let tiles = index::ceil_div(b, &lines.length, network.tile());
    let levels = rounds(b, &tiles);
    let buffers = [outputs, &scratch(b, &lines.sizes, &[position])].concat();
    network.launch(b, Given::Unsorted, read, &to_buffers(&buffers));
    let shift = |b: &mut Builder, size: i64, by: &Affine| index::apply(b, Function::ShiftLeft, &size.into(), by).into();
    let pairs: Affine = shift(b, network.tile() / 2, &levels);
    For::with(b, [0.into(), levels], 1, &[], |b, level, _| {
        For::with(b, [0.into(), Affine::from(level) + 1], 1, &[], |b, step, _| {
            let distance: Affine = shift(b, network.tile(), &(Affine::from(level) - step));
            let [plain, reversing] = [distance.clone(), distance.clone() * 2 - 1].map(|mask| index::value(b, &mask));
            let is_first = index::compare(b, Predicate::Eq, &step.into(), &0.into());
            let mask = Select::build(b, is_first, reversing, plain).into();
            exchange(b, &Step { lines, order, pairs: &pairs, distance, mask }, &buffers, target);
            Vec::new()
        });
        network.launch(b, Given::Bitonic, &|b, index| load_each(b, &buffers, index), &to_buffers(&buffers));
        Vec::new()
    });
}

/// Each position without the bit `distance` meets the one that differs from it in the bits of `mask`.
struct Step<'a> {
    lines: &'a Lines,
    order: Order,
    /// Half the length of a line, once that is rounded up to a power of two.
    pairs: &'a Affine,
    distance: Affine,
    mask: Affine,
}

fn exchange(b: &mut Builder, step: &Step, buffers: &[Value], target: &Target) {
    let Step { lines, order, pairs, distance, mask } = step;
    let count = index::mul(b, &lines.count, pairs);
    launch_threads(b, target, &count, |b, number, has_pair| {
        let (line, pair) = lines.locate(b, &number, pairs);
        let low = pair.clone() * 2 - index::apply(b, Function::And, &pair, &(distance.clone() - 1));
        let high = index::apply(b, Function::Xor, &low, mask).into();
        let is_inside = index::compare(b, Predicate::Lt, &high, &lines.length);
        let takes_part = all_of(b, [has_pair, Some(is_inside)]);
        only_if(b, takes_part, |b| {
            let (low, high) = (line.at(&low), line.at(&high));
            let (first, second) = (load_each(b, buffers, &low), load_each(b, buffers, &high));
            let swaps = order.precedes(b, lines, &second, &first);
            only_if(b, Some(swaps), |b| {
                store_each(b, &second, buffers, &low);
                store_each(b, &first, buffers, &high);
            });
        });
    });
}
