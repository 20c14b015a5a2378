//! Takes a vector's worth of steps at once, in a loop whose states are linear in themselves.
//!
//! ```text
//! scan.for %t = 0 to 1000 state(%x) {        scan.for %t = 0 to 992 step 8 state(%x) {
//!   buffer.store %x, %xs[%t]                   %incoming = the 8 states that follow from %x, by a prefix sum
//!   scan.yield %a * %x + %bs[%t]        =>     if each agrees with a plain step from the one before {
//! }                                              buffer.store %incoming, %xs[%t]
//!                                              } else { the 8 steps, one by one }
//!                                            }
//!                                            ... and the last 8 steps, one by one
//! ```
//!
//! Only the states that come into each step are regrouped. All else is computed from those as it is written. The test keeps
//! each state within a few roundings of the plain step, so a product of coefficients that overflows, underflows or cancels
//! costs only time. The last step is always plain, so the final state is the one that a trace ends with.
//!
//! `analysis` decides whether a loop qualifies, `linear` finds the coefficients of a step, `block` writes the steps of one
//! vector, and `prefix` solves for the states. A GPU shares the first two.

mod analysis;
mod block;
mod linear;
mod prefix;
mod wide;

use terrace_core::{Affine, Body, Builder, Result};
use terrace_dialects::index;
use terrace_dialects::scan::{For, If, Yield};

pub(crate) use self::analysis::{Group, Recurrence, stride};
use self::block::Block;
pub(crate) use self::linear::Linear;
pub(crate) use self::prefix::TOLERATED_ROUNDINGS;
pub(crate) use self::wide::Wide;
use crate::rounding::has_twin_test;
use crate::{Options, Pass, PassOption, stages};

// The default is an estimate: fewer steps would not repay the powers of the coefficients.
pub(crate) static BLOCK_RECURRENCES: Pass =
    Pass::on_functions("block-recurrences", "Takes a vector's worth of steps of a linear recurrence at once", run)
        .takes(&stages::BUFFERS)
        .with_options(&[PassOption::int("min-steps", 256, 2..=i64::MAX, "The fewest steps that are worth it")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let is_long =
        |body: &Body, repeat: For| repeat.trip_count(body).is_none_or(|steps| steps >= options.int("min-steps"));
    let found = body.find::<For>().into_iter().filter(|&repeat| is_long(body, repeat));
    let recurrences: Vec<_> =
        found.filter_map(|repeat| Recurrence::in_vectors(body, repeat, options.target())).collect();
    // A program that tests two computed floats for equality may be computing a step again.
    if !recurrences.is_empty() && !has_twin_test(body) {
        recurrences.iter().for_each(|recurrence| rewrite(body, recurrence));
    }
    Ok(())
}

fn rewrite(body: &mut Body, recurrence: &Recurrence) {
    let (repeat, lanes) = (recurrence.repeat, recurrence.lanes as i64);
    let (bounds, initial) = (repeat.bounds(body), repeat.initial(body));
    let b = &mut Builder::before(body, repeat);
    let all_but_last = index::max(b, &(bounds[1].clone() - &bounds[0] - 1), &0.into());
    let end = index::div(b, &all_but_last, lanes) * lanes + &bounds[0];
    let reached = For::with(b, [bounds[0].clone(), end.clone()], lanes, &initial, |b, first, state| {
        let mut block = Block::new(recurrence, first);
        let (after, is_sound) = block.solve(b, state);
        let at_once = b.region(&[], |b, _| {
            block.store(b);
            Yield::build(b, &after);
        });
        let one_by_one = b.region(&[], |b, _| {
            let after = For::with(b, [0.into(), lanes.into()], 1, state, |b, lane, state| {
                let position = index::value(b, &(Affine::from(first) + lane));
                b.clone_block(repeat.region(b), &[&[position], state].concat())
            });
            Yield::build(b, &after);
        });
        If::build(b, is_sound, at_once, one_by_one, &b.types(state)).results(b)
    });
    body.set_operands(repeat.op(), 0, &reached);
    body.set_index_list(repeat.op(), 0, &[end, bounds[1].clone()]);
}
