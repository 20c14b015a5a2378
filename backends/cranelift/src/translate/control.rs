//! The loops and branches of `scan`.
//!
//! Loops are rotated, so that a step ends in one comparison and one branch:
//!
//! ```text
//!                     brif lower < upper, enter, exit(initial)      unless a step is certain
//! enter:              jump head(lower, initial)
//! head(i, state):     ...
//!                     brif i + step != end, head(i + step, next), exit(next)
//! exit(results):
//! ```

use terrace_core::{Affine, Block, Op, Result, Value};
use terrace_dialects::graph::Function;
use terrace_dialects::scan::{For, If, Switch, While};

use super::{Translator, pressure};
use crate::emit::{self, IntCC, Layout, Values};

/// The most ops that the test of a `scan.while` may have for it to be emitted twice. An estimate: beside a longer test,
/// the jump that this saves is small.
const MAX_REPEATED_TEST: usize = 24;

/// The positions of a counted loop.
struct Positions {
    first: emit::Value,
    step: i64,
    /// The first position that is not taken. It may have wrapped around.
    end: emit::Value,
    /// Whether there is any position, unless that is certain.
    any: Option<emit::Value>,
}

impl Translator<'_> {
    pub(super) fn control_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(counted) = body.cast::<For>(op) {
            let bounds = counted.bounds(body);
            let positions = self.positions(&bounds[0], &bounds[1], counted.step(body));
            self.counted_loop(op, &positions, &counted.initial(body))
        } else if let Some(branch) = body.cast::<If>(op) {
            let (condition, targets) = (self.get(branch.condition(body)), [self.emit.block(&[]), self.emit.block(&[])]);
            self.emit.branch(condition, (targets[0], &[]), (targets[1], &[]));
            self.branches(op, &targets)
        } else if let Some(switch) = body.cast::<Switch>(op) {
            let targets: Vec<_> = body.blocks(op).iter().map(|_| self.emit.block(&[])).collect();
            let position = self.get(switch.position(body));
            self.bisect(position, 0, &targets);
            self.branches(op, &targets)
        } else if let Some(repeat) = body.cast(op) {
            self.while_loop(repeat)
        } else {
            Err(self.unsupported(op))
        }
    }

    /// Goes to the target at `position`, where the first is at `first`. Any other position leads to the last target.
    fn bisect(&mut self, position: emit::Value, first: usize, targets: &[emit::Block]) {
        if let &[only] = targets {
            return self.emit.jump(only, &[]);
        }
        let (lower, upper) = targets.split_at(targets.len() / 2);
        let middle = self.integer((first + lower.len()) as i64);
        let is_lower = self.emit.compare_integers(Layout::INDEX, IntCC::UnsignedLessThan, position, middle);
        let halves = [self.emit.block(&[]), self.emit.block(&[])];
        self.emit.branch(is_lower, (halves[0], &[]), (halves[1], &[]));
        self.emit.enter(halves[0]);
        self.bisect(position, first, lower);
        self.emit.enter(halves[1]);
        self.bisect(position, first + lower.len(), upper);
    }

    /// Translates a region where the cursor is, and returns what it yields.
    fn region(&mut self, block: Block, arguments: &[emit::Value]) -> Result<Values> {
        let scope = self.emit.available().open_scope();
        self.bind(self.body.arguments(block), arguments);
        self.ops(block, self.body.owner(block))?;
        let yielded = self.flatten(self.body.yielded(block));
        self.emit.available().close_scope(scope);
        Ok(yielded)
    }

    /// A block that takes the results of `op`.
    fn exit_block(&mut self, op: Op) -> emit::Block {
        self.emit.block(&self.flat_layouts(self.body.results(op)))
    }

    fn leave(&mut self, op: Op, exit: emit::Block) {
        let results = self.emit.enter(exit);
        self.bind(self.body.results(op), &results);
    }

    /// Translates each region of `op` into its target, and joins them.
    fn branches(&mut self, op: Op, targets: &[emit::Block]) -> Result<()> {
        let exit = self.exit_block(op);
        for (&region, &target) in self.body.blocks(op).iter().zip(targets) {
            self.emit.enter(target);
            let yielded = self.region(region, &[])?;
            self.emit.jump(exit, &yielded);
        }
        self.leave(op, exit);
        Ok(())
    }

    fn positions(&mut self, lower: &Affine, upper: &Affine, step: i64) -> Positions {
        let (lower, upper) = (self.fold(lower), self.fold(upper));
        let first = self.index(&lower);
        if let (Some(lower), Some(upper)) = (lower.as_constant(), upper.as_constant())
            && lower < upper
        {
            let distance = upper.abs_diff(lower).div_ceil(step as u64).wrapping_mul(step as u64);
            let end = self.integer(lower.wrapping_add_unsigned(distance));
            return Positions { first, step, end, any: None };
        }
        let mut end = self.index(&upper);
        let any = Some(self.emit.compare_integers(Layout::INDEX, IntCC::SignedLessThan, first, end));
        if step > 1 {
            // Testing for a position below the upper bound would fail if the last step overflowed.
            let span = self.index(&(upper.clone() - lower - 1));
            let excess = self.emit.with(Function::Rem, Layout::INDEX, span, step as u64);
            let beyond = self.index(&(upper + (step - 1)));
            end = self.emit.binary(Function::Sub, Layout::INDEX, beyond, excess);
        }
        Positions { first, step, end, any }
    }

    /// Translates a loop whose only region takes a position and then the state.
    fn counted_loop(&mut self, op: Op, positions: &Positions, initial: &[Value]) -> Result<()> {
        let (region, exit) = (self.body.blocks(op)[0], self.exit_block(op));
        let mut arguments = self.flatten(initial);
        if let Some(any) = positions.any {
            self.skip_unless(any, exit, &arguments);
        }
        arguments.insert(0, positions.first);
        let (head, parameters) = self.enter_loop(region, &arguments);

        let mut next = self.region(region, &parameters)?;
        next.insert(0, self.emit.displaced(parameters[0], positions.step));
        let more = self.emit.compare_integers(Layout::INDEX, IntCC::NotEqual, next[0], positions.end);
        self.emit.branch(more, (head, &next), (exit, &next[1..]));
        self.emit.leave_loop();
        self.leave(op, exit);
        Ok(())
    }

    fn while_loop(&mut self, repeat: While) -> Result<()> {
        let (body, op) = (self.body, repeat.op());
        let (test, region, exit) = (repeat.test(body), repeat.region(body), self.exit_block(op));
        let initial = self.flatten(&repeat.initial(body));
        let is_simple = |op| body.blocks(op).is_empty();
        if body.ops(test).nth(MAX_REPEATED_TEST).is_none() && body.ops(test).all(is_simple) {
            let any = self.region(test, &initial)?[0];
            self.skip_unless(any, exit, &initial);
            let (head, state) = self.enter_loop(region, &initial);
            let next = self.region(region, &state)?;
            let more = self.region(test, &next)?[0];
            self.emit.branch(more, (head, &next), (exit, &next));
        } else {
            let (head, state) = self.enter_loop(region, &initial);
            let more = self.region(test, &state)?[0];
            self.skip_unless(more, exit, &state);
            let next = self.region(region, &state)?;
            self.emit.jump(head, &next);
        }
        self.emit.leave_loop();
        self.leave(op, exit);
        Ok(())
    }

    fn skip_unless(&mut self, condition: emit::Value, exit: emit::Block, results: &[emit::Value]) {
        let onward = self.emit.block(&[]);
        self.emit.branch(condition, (onward, &[]), (exit, results));
        self.emit.enter(onward);
    }

    /// Goes on in the first block of a loop, and returns that with its parameters.
    fn enter_loop(&mut self, region: Block, arguments: &[emit::Value]) -> (emit::Block, Values) {
        let head = self.emit.block(&self.flat_layouts(self.body.arguments(region)));
        let needed = pressure::vector_registers(self.body, region);
        let spare = needed.map_or(0, |needed| self.input.host.vector_registers().saturating_sub(needed));
        (head, self.emit.enter_loop(head, arguments, spare))
    }
}
