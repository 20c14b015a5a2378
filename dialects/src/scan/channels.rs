//! One view of the values that flow through `for`, `while`, `if` and `switch`, so that a rewrite serves all four.

use terrace_core::{Block, Body, Op, Value};

use super::loops::grows;
use super::{For, If, Switch, While};

/// The path of one value through a loop or branch.
#[derive(Clone, Debug)]
pub struct Channel {
    /// What a loop starts it with.
    pub initial: Option<Value>,
    /// Its argument in each region of a loop. The body's is the last.
    pub arguments: Vec<Value>,
    /// What a loop's body, or each branch, yields for it.
    pub yielded: Vec<Value>,
    /// The op's result.
    pub result: Value,
}

fn is_loop(body: &Body, op: Op) -> bool {
    body.is::<For>(op) || body.is::<While>(op)
}

/// The regions that yield the channels' values.
fn yielding_blocks(body: &Body, op: Op) -> &[Block] {
    &body.blocks(op)[usize::from(body.is::<While>(op))..]
}

/// Whether an op is one of the four.
pub fn has_channels(body: &Body, op: Op) -> bool {
    is_loop(body, op) || body.is::<If>(op) || body.is::<Switch>(op)
}

/// The channels of an op, if it is one of the four.
pub fn channels(body: &Body, op: Op) -> Option<Vec<Channel>> {
    if !has_channels(body, op) {
        return None;
    }
    let is_loop = is_loop(body, op);
    let leading = usize::from(body.is::<For>(op));
    let channel = |(position, &result): (usize, &Value)| Channel {
        initial: is_loop.then(|| body.operands(op)[position]),
        arguments: body
            .blocks(op)
            .iter()
            .filter_map(|&block| body.arguments(block).get(leading + position).copied())
            .collect(),
        yielded: yielding_blocks(body, op).iter().map(|&block| body.yielded(block)[position]).collect(),
        result,
    };
    Some(body.results(op).iter().enumerate().map(channel).collect())
}

/// Makes these the channels of an op. The arguments and results of any that are left out must end up unused.
pub fn set_channels(body: &mut Body, op: Op, channels: &[Channel]) {
    let each = |part: &dyn Fn(&Channel) -> Option<Value>| channels.iter().filter_map(part).collect::<Vec<_>>();
    if is_loop(body, op) {
        body.set_operands(op, 0, &each(&|channel| channel.initial));
        for (region, block) in body.blocks(op).to_vec().into_iter().enumerate() {
            let leading = &body.arguments(block)[..usize::from(body.is::<For>(op))];
            body.set_arguments(block, &[leading, &each(&|channel| Some(channel.arguments[region]))].concat());
        }
    }
    for (region, block) in yielding_blocks(body, op).to_vec().into_iter().enumerate() {
        body.set_operands(body.terminator(block), 0, &each(&|channel| Some(channel.yielded[region])));
    }
    body.set_results(op, &each(&|channel| Some(channel.result)));
}

impl Channel {
    /// Whether it is a state of a [`While`] that may change its shape from step to step.
    pub fn grows(&self, body: &Body) -> bool {
        let step = self.arguments.last().and_then(|&argument| body.scope(argument));
        step.is_some_and(|step| grows(body, step, body.position(self.result)))
    }

    /// A channel of `op` with new arguments and a new result, all of the type of `yielded`. It is not part of the op
    /// until [`set_channels`] includes it.
    pub fn new(body: &mut Body, op: Op, initial: Option<Value>, yielded: Vec<Value>) -> Self {
        let ty = body.ty(yielded[0]);
        let blocks = if initial.is_some() { body.blocks(op).to_vec() } else { Vec::new() };
        let arguments = blocks.into_iter().map(|block| body.push_argument(block, ty)).collect();
        Self { initial, arguments, yielded, result: body.push_result(op, ty) }
    }
}
