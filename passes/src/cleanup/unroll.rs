//! Fully unrolls the loops of constant trip count that stay within a budget, innermost first. A loop around
//! one that stays is left too, since it would gain nothing.
//!
//! ```text
//! %r = scan.for %i = 0 to 2 state(%x = %a : f32) {       %b = graph.mul %a, %a : f32
//!   %y = graph.mul %x, %x : f32                      =>  %r = graph.mul %b, %b : f32
//!   scan.yield %y : f32
//! }
//! ```

use terrace_core::{Body, Builder, Result, Traits};
use terrace_dialects::scan::For;

use crate::cost;
use crate::{Options, Pass, PassOption};

// The default is an estimate: beyond it, a loop's own instructions are a small part of its work.
pub(crate) static UNROLL: Pass =
    Pass::on_functions("unroll", "Unrolls small loops of constant trip count in full", run).with_options(OPTIONS);

static OPTIONS: &[PassOption] =
    &[PassOption::int("max-work", 64, 0..=1 << 16, "The most simple instructions that a loop may become")];

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let budget = options.int("max-work");
    for repeat in body.find::<For>().into_iter().rev() {
        if let Some(count) = repeat.trip_count(body)
            && count.saturating_mul(cost::code_size(body, repeat).max(1)) <= budget
            && has_static_state(body, repeat)
            && !body.nested(repeat.op()).into_iter().any(|op| body.has(op, Traits::REPEATS))
        {
            unroll(&mut Builder::before(body, repeat), repeat, count);
        }
    }
    Ok(())
}

/// Whether a loop has no state whose shape it must check from step to step.
pub(super) fn has_static_state(body: &Body, repeat: For) -> bool {
    body.results(repeat.op()).iter().all(|&result| body.ty(result).is_static())
}

fn unroll(b: &mut Builder, repeat: For, count: i64) {
    let (lower, step, region) = (repeat.bounds(b)[0].constant(), repeat.step(b), repeat.region(b));
    let mut state = repeat.initial(b);
    for steps_taken in 0..count {
        state.insert(0, b.index(lower + steps_taken * step));
        state = b.clone_block(region, &state);
    }
    b.replace(repeat, state);
}
