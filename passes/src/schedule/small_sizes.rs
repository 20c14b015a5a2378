//! Gives a loop over dynamic shapes a second version, for when all of them turn out small.
//!
//! ```text
//!                                    scan.if 1 <= %n <= 8 {
//! scan.for %t = 0 to 1000 {            %small = clamp(%n, 1, 8)
//!   structured.nest (%i < %n)   =>     scan.for %t = 0 to 1000 { structured.nest (%i < %small) }
//! }                                  } else { scan.for %t = 0 to 1000 { structured.nest (%i < %n) } }
//! ```
//!
//! The clamp changes no size, but shows the range analysis its bound. So in that version no nest gets threads, a kernel or
//! the blocks of a long sum, and a row is one masked vector.

use terrace_core::{Affine, Attribute, Body, Builder, Mapping, Op, Result};
use terrace_dialects::graph::Predicate;
use terrace_dialects::index;
use terrace_dialects::ranges::Ranges;
use terrace_dialects::scan::{For, If, Parallel, While, Yield};
use terrace_dialects::structured::Nest;

use crate::support::all_of;
use crate::{Options, Pass, PassOption, stages};

// The defaults are estimates. A row of `max-size` fills the widest vector of `f64`, and over fewer than `min-steps` the
// general version loses only microseconds.
pub(crate) static VERSION_SMALL_SIZES: Pass =
    Pass::on_functions("version-small-sizes", "Gives loops a second version for small dynamic sizes", run)
        .takes(&stages::BUFFERS)
        .with_options(&[
            PassOption::int("max-size", 8, 1..=1 << 16, "The largest size that the second version takes"),
            PassOption::int("min-steps", 8, 0..=i64::MAX, "The fewest steps of a loop that gets one"),
        ]);

/// The attribute of a `scan.if` whose regions do the same work, and so need the same memory.
pub(crate) const VERSIONS: &str = "versions";

/// The most ops in a loop that is copied. A guard on compile time.
const MAX_OPS: usize = 2048;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let mut pending = Vec::from_iter(body.entry());
    while let Some(block) = pending.pop() {
        for op in body.op_list(block) {
            if body.is::<Nest>(op) || body.is::<Parallel>(op) {
                continue;
            }
            let is_long = |counted: For| counted.trip_count(body).is_none_or(|steps| steps >= options.int("min-steps"));
            let is_loop = body.is::<While>(op) || body.cast::<For>(op).is_some_and(is_long);
            if !(is_loop && add_version(body, op, options.int("max-size"))) {
                pending.extend(body.blocks(op));
            }
        }
    }
    Ok(())
}

/// Returns whether the loop has sizes that are worth it.
fn add_version(body: &mut Body, repeat: Op, max_size: i64) -> bool {
    let has_scalar_state = body.results(repeat).iter().all(|&result| body.ty(result).is_scalar());
    if !has_scalar_state || body.nested(repeat).len() > MAX_OPS {
        return false;
    }
    let (nests, open) = survey(body, repeat, max_size);
    if open.is_empty() {
        return false;
    }

    let b = &mut Builder::before(body, repeat);
    let mut tests = Vec::new();
    for size in &open {
        tests.push(Some(index::compare(b, Predicate::Le, &1.into(), size)));
        tests.push(Some(index::compare(b, Predicate::Le, size, &max_size.into())));
    }
    let are_small = all_of(b, tests).expect("there is a size");
    let general = b.region(&[], |b, _| {
        let copy = b.clone_op(repeat, &mut Mapping::default());
        let results = b.results(copy).to_vec();
        Yield::build(b, &results);
    });
    // The first region yields the initial states until the loop has moved into it.
    let (initial, results) = (b.state(repeat).operands(0).to_vec(), b.results(repeat).to_vec());
    let small = b.region(&[], |b, _| _ = Yield::build(b, &initial));
    let end = b.terminator(small);
    let branch = If::build(b, are_small, small, general, &b.types(&results));
    body.set_attribute(branch.op(), VERSIONS, Attribute::Unit);
    for (&old, new) in results.iter().zip(branch.results(body)) {
        body.replace_uses(old, new);
    }
    body.move_before(repeat, end);
    body.set_operands(end, 0, &results);

    let b = &mut Builder::before(body, repeat);
    let clamp = |size: &Affine| {
        let capped = index::min(b, size, &max_size.into());
        index::max(b, &capped, &1.into())
    };
    let clamped = Vec::from_iter(open.iter().map(clamp));
    for (nest, sizes) in nests {
        let bounded =
            |size: Affine| open.iter().position(|it| *it == size).map_or(size, |place| clamped[place].clone());
        body.set_index_list(nest.op(), 0, &Vec::from_iter(sizes.into_iter().map(bounded)));
    }
    true
}

/// The nests in a loop with their sizes, and those sizes that are fixed throughout the loop and may be small or large.
fn survey(body: &mut Body, repeat: Op, max_size: i64) -> (Vec<(Nest, Vec<Affine>)>, Vec<Affine>) {
    let (mut ranges, mut nests, mut open) = (Ranges::default(), Vec::new(), Vec::new());
    for op in body.nested(repeat) {
        let Some(nest) = body.cast::<Nest>(op) else { continue };
        let mut sizes = nest.sizes(body);
        for size in sizes.iter_mut().filter(|size| size.as_constant().is_none()) {
            let normal = ranges.normalize(body, size);
            if normal.terms().iter().any(|&(term, _)| body.is_defined_in(term, repeat)) {
                continue;
            }
            let known = ranges.of_sum(body, &normal);
            if known.least <= max_size.into() && known.most > max_size.into() && !open.contains(&normal) {
                open.push(normal.clone());
            }
            *size = normal;
        }
        nests.push((nest, sizes));
    }
    (nests, open)
}
