//! What `flatten-tuples` needs to know of StableHLO. A token is a group of nothing. A future is the group of what it will
//! hold, computed at once.

use terrace_core::{Body, Builder, Op};
use terrace_passes::{GroupRole, Groups};

use crate::ops::{AfterAll, AsyncDone, AsyncStart, CreateToken, GetTupleElement, Tuple, future_contents, is_token};

pub(super) const GROUPS: Groups = Groups {
    members: |ty| if is_token(ty) { Some(Vec::new()) } else { future_contents(ty) },
    role,
    prepare: |body| body.find::<AsyncStart>().into_iter().for_each(|start| run_at_once(body, start)),
};

fn role(body: &Body, op: Op) -> Option<GroupRole> {
    if body.is::<Tuple>(op) || body.is::<CreateToken>(op) || body.is::<AfterAll>(op) {
        return Some(GroupRole::Makes);
    }
    if body.is::<AsyncDone>(op) {
        return Some(GroupRole::Opens);
    }
    body.cast::<GetTupleElement>(op).map(|access| GroupRole::Picks(access.index(body)))
}

/// Takes the ops out of the region, and leaves a tuple of what they give.
fn run_at_once(body: &mut Body, start: AsyncStart) {
    let block = start.computation(body);
    let mut operands = start.operands(body);
    operands.truncate(body.arguments(block).len());
    let contents = body.inline_block(block, &operands, start.op());
    let future = body.ty(body.result(start.op()));
    let b = &mut Builder::before(body, start);
    let tuple = Tuple::build(b, &contents, future);
    b.replace(start, [tuple]);
}
