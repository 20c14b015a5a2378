//! Runs part of a lazy trace, and puts what that gives in the place of its ops.

use std::collections::{HashMap, HashSet};

use terrace_core::{Attribute, Builder, Diagnostic, Location, Module, Op, Traits, Value};
use terrace_dialects::effect;
use terrace_dialects::scan::Assert;

use super::outline::{Excerpt, link};
use super::trace::{FOREIGN, Mode, Trace, is_same_call};
use super::{Array, Content};
use crate::{DeviceTensor, Error, Tensor};

impl Trace {
    /// The ops of the entry block that some values need, in order. An effect needs every effect before it.
    pub(super) fn needed(&self, wanted: &[Value], with_all_effects: bool) -> Vec<Op> {
        let (body, mut live) = (&self.body, HashSet::<Value>::from_iter(wanted.iter().copied()));
        let (mut ops, mut needs_effects) = (Vec::<Op>::new(), with_all_effects);
        for op in body.op_list(self.entry()).into_iter().rev().skip(1).filter(|&op| !body.has(op, Traits::CONSTANT)) {
            let (is_effect, is_check) = (!body.is_pure(op), body.is::<Assert>(op));
            let guards =
                || is_check && ops.last().is_some_and(|&next| is_same_call(body.location(op), body.location(next)));
            if body.results(op).iter().any(|result| live.contains(result)) || is_effect && needs_effects || guards() {
                needs_effects |= is_effect && !is_check;
                live.extend(body.inputs(op));
                ops.push(op);
            }
        }
        ops.reverse();
        ops
    }

    /// The module that computes `results` by `ops`, and the values that it takes.
    pub(super) fn module(&self, ops: &[Op], results: &[Value], site: &Location) -> (Module, Vec<Value>) {
        let excerpt = Excerpt { body: &self.body, ops, results };
        let inputs = excerpt.inputs();
        (link(excerpt.function("main", &inputs, site), &self.functions), inputs)
    }

    /// The value of an array, if the folder finds it.
    pub(super) fn infer(&self, array: &Array) -> Option<Tensor> {
        let value = self.own_value(array)?;
        let (body, mut ops, mut seen) = (&self.body, Vec::new(), HashSet::new());
        let mut pending = Vec::from_iter(body.definer(value).map(|op| (op, false)));
        while let Some((op, has_inputs)) = pending.pop() {
            if has_inputs {
                ops.push(op);
            } else if seen.insert(op) && !body.has(op, Traits::CONSTANT) {
                (!body.is_erased(op) && body.is_pure(op)).then_some(())?;
                pending.push((op, true));
                pending.extend(body.inputs(op).filter_map(|input| Some((body.definer(input)?, false))));
            }
        }
        let mut module = self.module(&ops, &[value], &Location::default()).0;
        let (patterns, main) = (module.context().canonicalizations(), &mut module.bodies_mut()[0]);
        // The patterns know only real numbers.
        if main.has_value_of(terrace_core::Type::is_complex) {
            return None;
        }
        patterns.apply(main).ok()?;
        match main.constant_value(main.yielded(main.entry()?)[0])? {
            Attribute::Dense(tensor) => Some(tensor.clone()),
            _ => None,
        }
    }

    /// Makes an array of this trace exist, unless its value can be inferred, which is then returned.
    pub(super) fn evaluate(&mut self, array: &Array, site: &Location) -> Result<Option<Tensor>, Error> {
        let refuse = |message: &str| Err(Error::Compile(Diagnostic::new(message).at(site)));
        match (self.own_value(array), self.infer(array), &self.mode) {
            (_, Some(known), _) => Ok(Some(known)),
            (None, ..) => refuse(FOREIGN),
            (_, _, Mode::Function(_) | Mode::Lazy(None)) => refuse("this array has no value while it is only traced"),
            (Some(value), ..) if self.block() != self.entry() || self.body.scope(value) != Some(self.entry()) => {
                refuse("inside a loop, a branch or a gradient, only a value that is known can be asked for")
            }
            (Some(value), ..) => {
                self.forget_unreachable();
                self.flush(&self.needed(&[value], false), site);
                Ok(None)
            }
        }
    }

    /// Computes each array that is still held, with every effect.
    pub(super) fn flush_all(&mut self, site: &Location) {
        self.forget_unreachable();
        let wanted: Vec<_> = self.held().into_iter().map(|held| held.1).collect();
        self.flush(&self.needed(&wanted, true), site);
        // Those that are left are constants.
        for (array, value) in self.held() {
            if let Some(Attribute::Dense(tensor)) = self.body.constant_value(value) {
                array.node().content = Content::Ready(tensor.clone().into());
            }
        }
    }

    /// The arrays that someone holds and that do not exist yet, with their values.
    fn held(&mut self) -> Vec<(Array, Value)> {
        let arrays = self.handles.iter().filter_map(|handle| handle.upgrade().map(Array));
        let is_traced = |array: &Array| matches!(array.node().content, Content::Traced { .. });
        let held: Vec<_> =
            arrays.filter(is_traced).filter_map(|array| Some((array.clone(), self.own_value(&array)?))).collect();
        self.handles = held.iter().map(|(array, _)| std::sync::Arc::downgrade(&array.0)).collect();
        held
    }

    /// Drops the ops and the inputs that nothing leads to any more, so that a long scope stays small.
    fn forget_unreachable(&mut self) {
        let held: HashSet<_> = self.held().into_iter().map(|held| held.1).chain(self.last_token()).collect();
        for op in self.body.op_list(self.entry()).into_iter().rev() {
            if self.body.is_dead(op) && !self.body.results(op).iter().any(|result| held.contains(result)) {
                self.body.erase(op);
            }
        }
        let is_needed = |value: Value| self.body.is_used(value) || held.contains(&value);
        self.inputs.retain(|_, input| is_needed(input.1));
        let arguments: Vec<_> = self.body.arguments(self.entry()).iter().copied().filter(|&it| is_needed(it)).collect();
        self.body.set_arguments(self.entry(), &arguments);
    }

    /// Runs some ops of the entry block, which need no other.
    fn flush(&mut self, ops: &[Op], site: &Location) {
        let (held, inside) = (self.held(), HashSet::<Op>::from_iter(ops.iter().copied()));
        let (body, entry, wanted) =
            (&self.body, self.entry(), HashSet::<Value>::from_iter(held.iter().map(|held| held.1)));
        let is_outside = |user: Op| body.ancestor_in(user, entry).is_none_or(|op| !inside.contains(&op));
        let defined: Vec<_> = ops.iter().flat_map(|&op| body.results(op)).copied().collect();
        let escapes = |&value: &Value| wanted.contains(&value) || body.users(value).any(is_outside);
        let (tokens, results): (Vec<_>, Vec<_>) =
            defined.iter().copied().filter(escapes).partition(|&value| body.ty(value) == effect::token_type());

        let mut existing: HashMap<_, _> =
            self.inputs.values().map(|(array, value)| (*value, array.content())).collect();
        match self.execute(ops, &results, &existing, site) {
            Ok(tensors) => existing.extend(results.iter().copied().zip(tensors.into_iter().map(Content::Ready))),
            Err(error) => return self.abandon(ops, &held, error),
        }
        for (array, value) in &held {
            existing.get(value).into_iter().for_each(|content| array.node().content = content.clone());
        }
        for old in results.into_iter().chain(tokens).filter(|&value| self.body.is_used(value)).collect::<Vec<_>>() {
            let (ty, first) = (self.body.ty(old), ops[0]);
            let new = match existing.remove(&old) {
                Some(content) => self.add_input(&Array::new(content), ty.to_tensor(), &self.body.value_location(old)),
                None => effect::Start::build(&mut Builder::before(&mut self.body, first)),
            };
            let b = &mut Builder::before(&mut self.body, first);
            let new = if ty.is_scalar() { terrace_dialects::build::element_of(b, new) } else { new };
            b.replace_uses(old, new);
        }
        self.erase(ops);
    }

    fn execute(
        &mut self,
        ops: &[Op],
        results: &[Value],
        existing: &HashMap<Value, Content>,
        site: &Location,
    ) -> Result<Vec<DeviceTensor>, Error> {
        if ops.is_empty() {
            return Ok(Vec::new());
        }
        let (module, inputs) = self.module(ops, results, site);
        let view = |input: &Value| match &existing[input] {
            Content::Ready(tensor) => tensor.view(),
            _ => unreachable!("only an array that exists becomes an input"),
        };
        let Mode::Lazy(Some(runner)) = &mut self.mode else { unreachable!("only a trace with a runner is flushed") };
        runner.run(module, &Vec::from_iter(inputs.iter().map(view)))
    }

    /// Makes an error value of all that some ops were to give, and of all that follows from that.
    fn abandon(&mut self, failed: &[Op], held: &[(Array, Value)], error: Error) {
        let (body, failed) = (&self.body, HashSet::<Op>::from_iter(failed.iter().copied()));
        let (mut lost, mut ops) = (HashSet::<Value>::new(), Vec::new());
        for op in body.ops(self.entry()) {
            if failed.contains(&op) || body.inputs(op).any(|input| lost.contains(&input)) {
                lost.extend(body.results(op));
                ops.push(op);
            }
        }
        let affected = held.iter().filter(|held| lost.contains(&held.1));
        affected.for_each(|(array, _)| array.node().content = Content::Failed(error.clone()));
        self.erase(&ops);
        self.fail(error);
    }

    fn erase(&mut self, ops: &[Op]) {
        if self.last_token().and_then(|token| self.body.definer(token)).is_some_and(|op| ops.contains(&op)) {
            self.set_token(None);
        }
        ops.iter().rev().for_each(|&op| self.body.erase(op));
    }
}
