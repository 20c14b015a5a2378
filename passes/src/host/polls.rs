//! Ends each step of a loop that may run long by asking whether the call has been cancelled.
//!
//! ```text
//!                                   scan.while ... do(%x) {
//! scan.while ... do(%x) {     =>      ...
//!   ... }                             %go = host.may_continue : i1
//!                                     scan.assert %go, "the call was cancelled" }
//! ```
//!
//! It runs before nests become loops. Their work is bounded by the memory that they touch, so they are not slowed down.
//! Nor are loops that take a short step for each element of a buffer, loops whose work is known to be short, or
//! kernels, which cannot reach the host.

use terrace_core::{Affine, Block, Body, Builder, Element, Op, Result, Traits, Value};
use terrace_dialects::buffer::Contract;
use terrace_dialects::host::{Invoke, MayContinue};
use terrace_dialects::kernel::{self, LaunchFunc};
use terrace_dialects::scan::{Assert, For, Parallel, While};
use terrace_dialects::structured::Nest;

use crate::cost;
use crate::support::Access;
use crate::{Options, Pass, PassOption};

// The default is an estimate: some tens of milliseconds, which a person who cancels does not notice.
pub(crate) static INSERT_POLLS: Pass =
    Pass::on_functions("insert-polls", "Makes loops that may run long stop when the call is cancelled", run)
        .with_options(&[PassOption::int(
            "max-work",
            1 << 26,
            0..=i64::MAX,
            "The most ops that a loop runs without asking",
        )]);

/// The most ops in a step for which asking would be a noticeable cost. An estimate: asking takes a load and a branch.
const SHORT_STEP: i64 = 32;

const UNBOUNDED: i64 = i64::MAX;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    if let Some(entry) = body.entry().filter(|_| kernel::threads(body).is_none()) {
        let mut long = Vec::new();
        Survey { body, max_work: options.int("max-work"), long: &mut long }.block(entry);
        for step in long {
            let (repeat, terminator) = (body.owner(step).expect("it is a loop's body"), body.terminator(step));
            let mut at_loop = Builder::before(body, repeat);
            let b = &mut at_loop.moved_before(terminator);
            let may_continue = MayContinue::build(b, Element::I1.into());
            Assert::build(b, may_continue, "the call was cancelled");
        }
    }
    Ok(())
}

struct Survey<'a> {
    body: &'a Body,
    max_work: i64,
    /// The bodies of the loops that need to ask.
    long: &'a mut Vec<Block>,
}

impl Survey<'_> {
    /// About how many ops run in a block.
    fn block(&mut self, block: Block) -> i64 {
        self.body.ops(block).map(|op| self.op(op)).fold(0, i64::saturating_add)
    }

    fn op(&mut self, op: Op) -> i64 {
        let body = self.body;
        if let Some(nest) = body.cast::<Nest>(op) {
            return points(&nest.sizes(body)).saturating_mul(body.nested(op).len() as i64);
        } else if let Some(product) = body.cast::<Contract>(op) {
            return points(&product.sizes(body));
        } else if body.is::<Invoke>(op) || body.is::<LaunchFunc>(op) || body.is::<terrace_dialects::buffer::Call>(op) {
            return UNBOUNDED;
        }
        let inside = body.blocks(op).iter().map(|&region| self.block(region)).fold(1, i64::saturating_add);
        if let Some(parallel) = body.cast::<Parallel>(op) {
            return points(&parallel.count(body)).saturating_mul(inside);
        }
        let steps = match body.cast::<For>(op) {
            Some(counted) => counted.trip_count(body).unwrap_or(UNBOUNDED),
            None if body.is::<While>(op) => UNBOUNDED,
            None => return inside,
        };
        let work = steps.saturating_mul(inside);
        let is_like_nest = inside <= SHORT_STEP && body.cast::<For>(op).is_some_and(|it| walks_memory(body, it));
        self.long.extend(body.blocks(op).last().filter(|_| work > self.max_work && !is_like_nest));
        work
    }
}

/// Whether each step of a loop touches another element, and does nothing but compute, load and store.
fn walks_memory(body: &Body, counted: For) -> bool {
    let (ops, position) = (body.ops(counted.region(body)), counted.position(body));
    let is_plain = |op: Op| body.is_pure(op) || body.has(op, Traits::TERMINATOR) || Access::of(body, op).is_some();
    let walks = |access: Access| {
        let is_steady = |&(term, _): &(Value, i64)| term == position || !body.is_defined_in(term, counted.op());
        access.moves_with(position) && access.index.iter().flat_map(Affine::terms).all(is_steady)
    };
    ops.clone().all(is_plain) && ops.filter_map(|op| Access::of(body, op)).any(walks)
}

fn points(sizes: &[Affine]) -> i64 {
    cost::points(sizes).unwrap_or(UNBOUNDED)
}
