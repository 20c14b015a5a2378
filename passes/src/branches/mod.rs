//! Branch rewrites.

mod condition;
mod flags;
mod known;
mod merge;
mod selects;
mod sink;

use terrace_core::{Block, Body, Context, Op};
use terrace_dialects::scan::{If, Switch};

pub(crate) use self::condition::are_opposite;
pub(crate) use self::merge::MERGE_BRANCHES;
pub(crate) use self::selects::BRANCHES_TO_SELECTS;
pub(crate) use self::sink::{SINK_INTO_BRANCHES, make_branch, uniform_condition};

pub(crate) fn register(context: &mut Context) {
    flags::register(context.canonicalizations_mut());
    known::register(context.canonicalizations_mut());
}

pub(crate) fn is_branch(body: &Body, op: Op) -> bool {
    body.is::<If>(op) || body.is::<Switch>(op)
}

/// The regions of the loops and branches in a block. Other regions, such as a reduction's, should stay straight.
fn control_regions(body: &Body, block: Block) -> Vec<Block> {
    let is_control = |&op: &Op| !body.blocks(op).is_empty() && body.info(op).dialect() == "scan";
    body.ops(block).filter(is_control).flat_map(|op| body.blocks(op)).copied().collect()
}
