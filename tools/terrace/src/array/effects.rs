//! What must happen whether or not anyone wants a result. The trace threads the token, so effects keep the order in which they
//! were recorded.

use terrace_core::{Builder, OpState, Result, Type, Value};
use terrace_dialects::build::positions::read_one;
use terrace_dialects::build::{make, make_all, single};
pub use terrace_dialects::effect::Reduction;
use terrace_dialects::effect::{AllGather, AllReduce, Broadcast, Print, Rank, Ranks, Receive, Send};
use terrace_dialects::scan::Assert;
use terrace_dialects::{host, index};

use super::operand::scalar;
use super::structure::operands;
use super::trace::{current, here, op, ops, traced};
use super::{Array, Arrays, Operand};

/// Records an effect that gives `count` arrays. `describe` gets the operands and the token.
#[track_caller]
fn effect(
    operands: Vec<Operand>,
    count: usize,
    describe: impl FnOnce(&mut Builder, &[Value], Option<Value>) -> Result<OpState>,
) -> Vec<Array> {
    let site = here();
    traced(|| {
        current(|trace| {
            let token = trace.token(&site);
            let mut outcome = trace.build(&site, &operands, |b, operands| {
                let state = describe(b, operands, token)?;
                make_all(b, state)
            });
            if let (Ok(results), Some(_)) = (&mut outcome, token) {
                trace.set_token(results.pop());
            }
            trace.arrays(outcome, count)
        })
    })
}

fn peer(b: &mut Builder, rank: Value) -> Result<Value> {
    read_one(b, rank).map(|rank| index::value(b, &rank))
}

/// Prints a label and some arrays on one line, each time that this point of the program is reached.
#[track_caller]
pub fn print(label: &str, arrays: &impl Arrays) {
    effect(operands(arrays), 0, |_, values, token| Ok(Print::state(values, token, label)));
}

/// Makes the program fail with a message unless one boolean is true.
#[track_caller]
pub fn assert(condition: &Array, message: &str) {
    ops([condition.into()], 0, |b, operands| {
        let condition = scalar(b, operands[0])?;
        make_all(b, Assert::state(condition, message))
    });
}

/// Calls a [host function](crate::Compiler::host_function), which must give tensors of these types. It is an effect.
#[track_caller]
pub fn call_host(function: &str, arguments: &impl Arrays, results: &[Type]) -> Vec<Array> {
    ops(operands(arguments), results.len(), |b, arguments| {
        make_all(b, host::Call::state(arguments, function).with_results(results))
    })
}

/// The number of this process in its job, as an `index` from 0.
#[track_caller]
pub fn rank() -> Array {
    op([], |b, _| make(b, Rank::state()).map(|rank| single(b, rank)))
}

/// How many processes the job has, as an `index`. Without MPI there is one.
#[track_caller]
pub fn ranks() -> Array {
    op([], |b, _| make(b, Ranks::state()).map(|ranks| single(b, ranks)))
}

/// Waits for the oldest array that a rank has [sent](Array::send) with this tag. It must have this type.
#[track_caller]
pub fn receive(from: impl Into<Operand>, tag: usize, ty: Type) -> Array {
    effect(vec![from.into()], 1, |b, operands, token| Ok(Receive::state(peer(b, operands[0])?, token, tag, ty)))
        .remove(0)
}

impl Array {
    /// Sends it to a rank, without waiting for that to [`receive`] it.
    #[track_caller]
    pub fn send(&self, to: impl Into<Operand>, tag: usize) {
        effect(vec![self.into(), to.into()], 0, |b, operands, token| {
            Ok(Send::state(operands[0], peer(b, operands[1])?, token, tag))
        });
    }

    /// Combines the arrays of all the ranks, element by element, and gives each the outcome.
    #[track_caller]
    pub fn all_reduce(&self, reduction: Reduction) -> Self {
        effect(vec![self.into()], 1, |_, operands, token| Ok(AllReduce::state(operands[0], token, reduction))).remove(0)
    }

    /// The arrays of all the ranks, stacked along a new first dimension.
    #[track_caller]
    pub fn all_gather(&self) -> Self {
        effect(vec![self.into()], 1, |_, operands, token| Ok(AllGather::state(operands[0], token))).remove(0)
    }

    /// The array that one rank has.
    #[track_caller]
    pub fn broadcast_from(&self, root: impl Into<Operand>) -> Self {
        let describe = |b: &mut Builder, operands: &[Value], token| {
            Ok(Broadcast::state(operands[0], peer(b, operands[1])?, token))
        };
        effect(vec![self.into(), root.into()], 1, describe).remove(0)
    }
}
