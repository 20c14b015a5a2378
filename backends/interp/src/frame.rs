//! One running function.

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::SecondaryMap;
use terrace_core::text::{Quoted, SymbolName};
use terrace_core::{
    Block, Body, Datum, Location, Machine, Op, Result, Tensor, Unevaluable, Value, bail, check_room, ensure,
};

use crate::lifetimes::Lifetimes;
use crate::{Callback, Interpreter};

/// How deeply calls and regions may nest while running. A guard on the stack.
const MAX_DEPTH: usize = 400;

type Values = SecondaryMap<Value, Option<Datum>>;

/// What a callback sees: an op, and the values of its function.
pub struct Step<'a> {
    body: &'a Body,
    op: Op,
    values: &'a Values,
    has_run: bool,
}

impl<'a> Step<'a> {
    /// The function that is running.
    pub fn body(&self) -> &'a Body {
        self.body
    }

    /// The op.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The op's name, such as `graph.add`.
    pub fn name(&self) -> &'static str {
        self.body.name(self.op)
    }

    /// Where the op comes from.
    pub fn location(&self) -> &'a Location {
        self.body.location(self.op)
    }

    /// What a value holds, unless it has not been computed or has been freed.
    pub fn get(&self, value: Value) -> Option<&'a Datum> {
        self.values[value].as_ref()
    }

    /// What the op's operands hold.
    pub fn operands(&self) -> impl Iterator<Item = &'a Datum> {
        self.body.operands(self.op).iter().filter_map(|&operand| self.get(operand))
    }

    /// What the op has given, if it has run.
    pub fn results(&self) -> impl Iterator<Item = &'a Datum> {
        self.body.results(self.op).iter().filter(|_| self.has_run).filter_map(|&result| self.get(result))
    }

    fn show(&self, callbacks: &mut [Callback]) -> Result<()> {
        callbacks.iter_mut().try_for_each(|callback| callback(self).map_err(|error| error.at(self.location())))
    }
}

pub(crate) struct Frame<'a, 'i> {
    interpreter: &'i mut Interpreter<'a>,
    body: &'a Body,
    values: Values,
    lifetimes: Option<Arc<Lifetimes>>,
}

impl<'a, 'i> Frame<'a, 'i> {
    pub(crate) fn new(interpreter: &'i mut Interpreter<'a>, body: &'a Body, lifetimes: Option<Arc<Lifetimes>>) -> Self {
        Self { interpreter, body, values: SecondaryMap::new(), lifetimes }
    }

    fn bind(&mut self, values: &[Value], data: Vec<Datum>) {
        for (&value, datum) in values.iter().zip(data) {
            self.values[value] = Some(datum);
        }
    }

    fn run_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        Step { body, op, values: &self.values, has_run: false }.show(&mut self.interpreter.before_op)?;
        let results = body.evaluate(op, self)?;
        if results.len() != body.results(op).len() {
            return Err(body.error(op, format!("`{}` has given {} results", body.name(op), results.len())));
        }
        // A splat takes no memory, but it would take as long to use as a tensor that does not fit.
        for datum in &results {
            if let Datum::Tensor(splat) = datum
                && splat.bytes().is_none()
            {
                check_room(splat.count(), splat.element().bytes()).map_err(|error| error.at(body.location(op)))?;
            }
        }
        self.bind(body.results(op), results);
        Step { body, op, values: &self.values, has_run: true }.show(&mut self.interpreter.after_op)?;
        if let Some(lifetimes) = &self.lifetimes {
            lifetimes.ending_at(op).iter().for_each(|&dead| self.values[dead] = None);
        }
        Ok(())
    }
}

impl Machine for Frame<'_, '_> {
    fn get(&self, value: Value) -> &Datum {
        self.values[value].as_ref().expect("a value is defined before it is used")
    }

    fn run(&mut self, block: Block, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        let body = self.body;
        ensure!(self.interpreter.depth < MAX_DEPTH, "calls and regions nest more than {MAX_DEPTH} deep");
        ensure!(!self.is_cancelled(), "the call was cancelled");
        self.bind(body.arguments(block), arguments);
        self.interpreter.depth += 1;
        let outcome = body.ops(block).take_while(|&op| body.next(op).is_some()).try_for_each(|op| self.run_op(op));
        self.interpreter.depth -= 1;
        outcome.map(|()| self.get_all(body.yielded(block)))
    }

    fn call(&mut self, function: &str, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        self.interpreter.invoke(function, arguments)
    }

    fn global(&mut self, symbol: &str) -> Result<Datum> {
        if let Some(known) = self.interpreter.globals.get(symbol) {
            return Ok(known.clone());
        }
        let definition = self.interpreter.symbol(symbol)?;
        let Some(initial) = definition.evaluate(definition.root(), self)?.pop() else {
            bail!("{} holds no state", SymbolName(symbol))
        };
        self.interpreter.globals.insert(symbol.to_owned(), initial.clone());
        Ok(initial)
    }

    fn call_host(&mut self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let Some(call) = self.interpreter.host_functions else {
            return Err(Unevaluable::error(format!("there is no host function {}", Quoted(function.as_bytes()))));
        };
        call(function, arguments)
    }

    fn resource(&self, kind: TypeId) -> Option<&dyn Any> {
        self.interpreter.resources.iter().copied().rfind(|&resource| resource.type_id() == kind)
    }

    fn is_cancelled(&self) -> bool {
        self.interpreter.cancelled.is_some_and(|flag| flag.load(Relaxed))
    }
}
