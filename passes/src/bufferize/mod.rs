//! From tensors to buffers.

mod control_flow;
mod driver;
mod elide_copies;
mod liveness;
mod rules;

use terrace_core::{Body, Context, Traits, Value};

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[&driver::BUFFERIZE, &elide_copies::ELIDE_COPIES];

pub(crate) fn register(context: &mut Context) {
    rules::register(context);
    control_flow::register(context);
}

/// The buffer that a chain of views starts from.
pub(crate) fn root(body: &Body, mut buffer: Value) -> Value {
    while let Some(view) = body.definer(buffer).filter(|&op| body.has(op, Traits::VIEW)) {
        buffer = body.operands(view)[0];
    }
    buffer
}
