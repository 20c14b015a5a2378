//! Keeps effects from running twice where reverse mode computes something again.
//!
//! A copy starts with all of the original's effects, and loses those whose results it does not need. If it needs the
//! results of one, a scan [stores](super::residuals) them where it can, and anything else is an error.

use terrace_core::{Body, Diagnostic, Op, Result, Traits};
use terrace_dialects::effect::{self, Rank, Ranks};
use terrace_dialects::scan::Assert;

/// Checks that a copy of an op can give the same results, once it is rid of what must run only once.
pub(super) fn check_repeatable(body: &Body, op: Op) -> Result<()> {
    let harmless = Traits::PURE | Traits::REGION_EFFECTS | Traits::TERMINATOR | Traits::ALLOCATES;
    let is_harmless = |op: Op| {
        body.info(op).traits.intersects(harmless)
            || body.is::<Assert>(op)
            || body.is::<Rank>(op)
            || body.is::<Ranks>(op)
    };
    match body.with_nested(op).find(|&op| !is_harmless(op) && !effect::is_observable(body, op)) {
        Some(op) => Err(body.error(
            op,
            format!("cannot differentiate a loop or branch around `{}`, which has an effect", body.name(op)),
        )),
        None => Ok(()),
    }
}

/// The effects that an op is or holds.
pub(super) fn effects_of(body: &Body, op: Op) -> impl Iterator<Item = Op> {
    body.with_nested(op).filter(|&op| effect::is_observable(body, op))
}

/// Erases the effects of a copy that it does not need, and the copy itself if that is all it was there for. Returns the
/// first effect that is left.
pub(super) fn silence(body: &mut Body, copy: Op) -> Option<Op> {
    effects_of(body, copy).next()?;
    for op in body.with_nested(copy).collect::<Vec<_>>().into_iter().rev() {
        // What an assertion has found the first time holds again.
        if !body.has(op, Traits::TERMINATOR) && !body.results(op).iter().any(|&result| body.is_used(result)) {
            body.erase(op);
        }
    }
    if body.is_erased(copy) { None } else { effects_of(body, copy).next() }
}

/// Silences the copies of the ops of a block, for which nothing can be stored.
pub(super) fn silence_all(body: &mut Body, copies: &[Op]) -> Result<()> {
    if copies.iter().all(|&copy| effects_of(body, copy).next().is_none()) {
        return Ok(());
    }
    for &copy in copies.iter().rev() {
        if body.is_dead(copy) {
            body.erase(copy);
        } else if let Some(effect) = silence(body, copy) {
            return Err(would_repeat(body, effect));
        }
    }
    Ok(())
}

pub(super) fn would_repeat(body: &Body, effect: Op) -> Diagnostic {
    let message = format!("cannot differentiate in reverse mode: `{}` would have to run twice", body.name(effect));
    body.error(effect, message).with_note(
        "its result is needed again, and is kept only outside loops and branches, or directly in an outermost loop \
         whose number of steps is known at its start and whose sizes do not change",
    )
}
