//! The loops and branches of `scan`.
//!
//! A counted loop is rotated, which is how LLVM's loop passes want it:
//!
//! ```text
//!                     br lower < upper, head(lower, initial), exit(initial)
//! head(i, state):     ...
//!                     br i + step < upper, head(i + step, next), exit(next)
//! exit(results):
//! ```

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;
use terrace_core::{Op, Result, Value};
use terrace_dialects::scan::{For, If, Switch, While};

use super::{Platform, Translator};
use crate::emit::{Label, Register, types_of};

/// The positions of a counted loop.
struct Positions<'c> {
    lower: Register<'c>,
    upper: Register<'c>,
    step: i64,
}

impl Positions<'_> {
    /// Whether the step after the last position may go past the greatest index.
    fn may_overflow(&self) -> bool {
        let upper = self.upper.into_int_value().get_sign_extended_constant().unwrap_or(i64::MAX);
        upper.checked_add(self.step - 1).is_none()
    }
}

impl<'c, P: Platform<'c>> Translator<'_, 'c, P> {
    pub(super) fn control_op(&mut self, op: Op) -> Result<()> {
        let (body, emit) = (self.body, &self.emit);
        if let Some(counted) = body.cast::<For>(op) {
            let [lower, upper] = [0, 1].map(|bound| self.index(&counted.bounds(body)[bound]));
            self.counted_loop(op, &Positions { lower, upper, step: counted.step(body) }, &counted.initial(body))
        } else if let Some(branch) = body.cast::<If>(op) {
            let targets = [emit.label(&[]), emit.label(&[])];
            emit.branch(self.get(branch.condition(body)), (&targets[0], &[]), (&targets[1], &[]));
            self.branches(op, &targets)
        } else if let Some(switch) = body.cast::<Switch>(op) {
            let targets: Vec<_> = body.blocks(op).iter().map(|_| emit.label(&[])).collect();
            emit.switch(self.get(switch.position(body)), &targets);
            self.branches(op, &targets)
        } else if let Some(repeat) = body.cast(op) {
            self.while_loop(repeat)
        } else {
            P::op(self, op)
        }
    }

    /// Goes on if the condition holds. Otherwise `fail` leaves the function.
    pub(crate) fn require(&mut self, condition: Register<'c>, fail: impl FnOnce(&mut Self)) {
        let onward = self.emit.unless(condition);
        fail(self);
        self.emit.enter(&onward);
    }

    /// A block that takes the results of `op`.
    fn exit_label(&self, op: Op) -> Label<'c> {
        self.emit.label(&self.flat_types(self.body.results(op)))
    }

    fn leave(&mut self, op: Op, exit: &Label<'c>) {
        self.define(op, &self.emit.enter(exit));
    }

    /// Translates each region of `op` into its target, and joins them.
    fn branches(&mut self, op: Op, targets: &[Label<'c>]) -> Result<()> {
        let exit = self.exit_label(op);
        for (&region, target) in self.body.blocks(op).iter().zip(targets) {
            self.emit.enter(target);
            let yielded = self.region(region, &[])?;
            self.emit.jump(&exit, &yielded);
        }
        self.leave(op, &exit);
        Ok(())
    }

    /// Translates a loop whose only region takes a position and then the state.
    fn counted_loop(&mut self, op: Op, positions: &Positions<'c>, initial: &[Value]) -> Result<()> {
        let (&Positions { lower, upper, step }, mut first) = (positions, self.flatten(initial));
        first.insert(0, lower);
        let (head, exit) = (self.emit.label(&types_of(&first)), self.exit_label(op));
        self.emit.branch(self.emit.compare(IntPredicate::SLT, lower, upper), (&head, &first), (&exit, &first[1..]));

        let parameters = self.emit.enter(&head);
        let mut next = self.region(self.body.blocks(op)[0], &parameters)?;
        let (emit, position, step) = (&self.emit, parameters[0], self.emit.index(step));
        next.insert(0, emit.exact_sum(position, step));
        // After an overflow the next position is poison, which is harmless as long as nothing looks at it.
        let more = match positions.may_overflow() {
            true => emit.compare(IntPredicate::UGT, emit.binary(Opcode::Sub, upper, position), step),
            false => emit.compare(IntPredicate::SLT, next[0], upper),
        };
        emit.branch(more, (&head, &next), (&exit, &next[1..]));
        self.leave(op, &exit);
        Ok(())
    }

    fn while_loop(&mut self, repeat: While) -> Result<()> {
        let (body, op) = (self.body, repeat.op());
        let initial = self.flatten(&repeat.initial(body));
        let (head, step, exit) = (self.emit.label(&types_of(&initial)), self.emit.label(&[]), self.exit_label(op));
        self.emit.jump(&head, &initial);

        let state = self.emit.enter(&head);
        let more = self.region(repeat.test(body), &state)?[0];
        self.emit.branch(more, (&step, &[]), (&exit, &state));
        self.emit.enter(&step);
        let next = self.region(repeat.region(body), &state)?;
        self.emit.jump(&head, &next);
        self.leave(op, &exit);
        Ok(())
    }
}
