//! From tensors to buffers.

mod accesses;
mod control_flow;
mod driver;
mod elide_copies;
mod globals;
mod liveness;
mod remarks;
mod reuse;
mod rules;

pub(crate) use accesses::resolve;
pub(crate) use driver::alloc_like;
use terrace_core::{Body, Context, Value};
use terrace_dialects::func::Func;

use crate::cleanup::effects::root;

pub(crate) use self::driver::BUFFERIZE;
pub(crate) use self::elide_copies::ELIDE_COPIES;
pub(crate) use self::globals::PROMOTE_GLOBALS;
pub(crate) use self::reuse::REUSE_BUFFERS;

pub(crate) fn register(context: &mut Context) {
    rules::register(context);
    control_flow::register(context);
}

/// Whether a value is an argument that the function may overwrite and return.
fn is_donated(body: &Body, value: Value) -> bool {
    body.is_argument(value) && Func::of(body).is_some_and(|function| function.is_donated(body, body.position(value)))
}
