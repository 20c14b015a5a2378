//! The stages that a function steps down through.
//!
//! A stage is defined by the ops that are gone by then, so the stage of any IR can be read off it, wherever it comes from.

use super::Pass;
use crate::{Body, Op, Result};

/// A form of the IR, which a [`Pass`] may take or leave.
#[derive(Debug)]
pub struct Stage {
    /// What messages and the reference call it.
    pub name: &'static str,
    /// The stage before it. What that one is rid of, this one is too.
    pub follows: Option<&'static Stage>,
    /// The name of the pass that leads to it.
    pub reached_by: &'static str,
    /// Whether an op must be gone by this stage.
    pub is_rid_of: fn(&Body, Op) -> bool,
    /// Whether an op exists only from this stage on.
    pub introduces: fn(&Body, Op) -> bool,
}

/// A stage is a static, so it equals only itself.
impl PartialEq for Stage {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Pass {
    /// Refuses a function that is not at a stage that the pass takes.
    pub fn check_input(&self, body: &Body) -> Result<()> {
        if self.earliest.is_none() && self.too_late.is_none() {
            return Ok(());
        }
        let ops = body.walk();
        let pass = self.name();
        for stage in std::iter::successors(self.earliest, |stage| stage.follows) {
            if let Some(op) = first_op(body, &ops, stage.is_rid_of) {
                let message = format!(
                    "`{pass}` needs the stage `{}`, which this `{}` has not reached",
                    stage.name,
                    body.name(op)
                );
                return Err(body.error(op, message).with_note(format!("run `{}` first", stage.reached_by)));
            }
        }
        if let Some(stage) = self.too_late
            && let Some(op) = first_op(body, &ops, stage.introduces)
        {
            let message =
                format!("`{pass}` comes before the stage `{}`, which this `{}` has reached", stage.name, body.name(op));
            return Err(body.error(op, message).with_note(format!("run `{}` later", stage.reached_by)));
        }
        Ok(())
    }

    /// Checks that the pass has done away with what its stage is rid of.
    pub(super) fn check_output(&self, body: &Body) -> Result<()> {
        let Some(stage) = self.leaves else { return Ok(()) };
        match first_op(body, &body.walk(), stage.is_rid_of) {
            Some(op) => Err(body.error(op, format!("the stage `{}` has no place for `{}`", stage.name, body.name(op)))),
            None => Ok(()),
        }
    }
}

/// The function itself comes last, since an op in it shows more.
fn first_op(body: &Body, ops: &[Op], is_wanted: fn(&Body, Op) -> bool) -> Option<Op> {
    ops.iter().copied().chain([body.root()]).find(|&op| is_wanted(body, op))
}
