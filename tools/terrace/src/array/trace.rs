//! The function that a thread is building, and how an op is added to it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use terrace_core::{Block, Body, Builder, Diagnostic, Location, Origin, Result, Type, Value};
use terrace_dialects::func::Func;
use terrace_dialects::scan::Yield;
use terrace_dialects::{effect, index, shape};

use super::function::Declared;
use super::lazy::{self, Runner};
use super::operand::Kind;
use super::{Array, Content, Node, Operand};
use crate::{Error, State};

pub(super) const FOREIGN: &str =
    "this array belongs to another trace, which has ended, is paused or is on another thread";

thread_local! {
    /// The innermost is last.
    static TRACES: RefCell<Vec<Trace>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Trace {
    id: u64,
    pub(super) mode: Mode,
    /// Its entry block holds the ops that have not run, and has an argument for each input.
    pub(super) body: Body,
    /// The entry block, and then each region that a closure is filling.
    scopes: Vec<Scope>,
    /// The functions that are differentiated, by their names.
    pub(super) functions: HashMap<String, Body>,
    /// The arrays that exist and have become arguments, by their addresses.
    pub(super) inputs: HashMap<usize, (Array, Value)>,
    /// The arrays whose values are in the entry block.
    pub(super) handles: Vec<Weak<Mutex<Node>>>,
    pub(super) reads: Vec<(State, Array)>,
    pub(super) updates: Vec<(State, Array)>,
    /// The first thing that has gone wrong.
    pub(super) failure: Option<Error>,
}

pub(super) enum Mode {
    Function(Vec<Declared>),
    /// Without a runner it only traces.
    Lazy(Option<Box<Runner>>),
}

/// A block that is being filled.
pub(super) struct Scope {
    pub(super) block: Block,
    order: Order,
    /// What the last effect in it has given, if there has been one.
    pub(super) token: Option<Value>,
}

/// Where the first effect in a block gets its token.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// It makes one.
    Fresh,
    /// From the block around it.
    Inherited,
    /// From a last argument, which is added for it.
    Passed,
    /// Nowhere, since the block could not hand one on. The order of the ops then serves alone.
    Unthreaded,
}

/// The place in the user's code that has called the API.
#[track_caller]
pub(super) fn here() -> Location {
    let caller = panic::Location::caller();
    let start = (caller.line(), caller.column());
    Location::default().with_origin(Arc::new(Origin::File { name: caller.file().into(), start, end: start }))
}

/// Does some work in the current trace, or in a lazy scope of its own if there is none.
pub(super) fn traced<T>(work: impl FnOnce() -> T) -> T {
    if TRACES.with_borrow(Vec::is_empty) { lazy::eagerly(work) } else { work() }
}

/// Does some work on the current trace, inside [`traced`].
pub(super) fn current<T>(work: impl FnOnce(&mut Trace) -> T) -> T {
    Trace::with_current(work).expect("a trace is open")
}

/// Records an op with one result. `build` gets a tensor for each operand that is an array, and a scalar for a number.
#[track_caller]
pub(super) fn op(
    operands: impl IntoIterator<Item = Operand>,
    build: impl FnOnce(&mut Builder, &[Value]) -> Result<Value>,
) -> Array {
    let mut results = ops(operands, 1, |b, values| build(b, values).map(|result| vec![result]));
    results.remove(0)
}

/// As [`op`], with `count` results.
#[track_caller]
pub(super) fn ops(
    operands: impl IntoIterator<Item = Operand>,
    count: usize,
    build: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Vec<Array> {
    let (site, operands) = (here(), Vec::from_iter(operands));
    traced(|| {
        current(|trace| {
            let outcome = trace.build(&site, &operands, build);
            trace.arrays(outcome, count)
        })
    })
}

impl Trace {
    /// Makes a new trace the current one while `record` runs. If that panics, the trace is dropped.
    pub(super) fn run<T>(mode: Mode, site: &Location, record: impl FnOnce() -> T) -> (T, Self) {
        struct Unwind(usize);
        impl Drop for Unwind {
            fn drop(&mut self) {
                TRACES.with_borrow_mut(|traces| traces.truncate(self.0));
            }
        }
        let _unwind = Unwind(TRACES.with_borrow(Vec::len));
        TRACES.with_borrow_mut(|traces| traces.push(Self::new(mode, site)));
        let outcome = record();
        let mut trace = TRACES.with_borrow_mut(Vec::pop).expect("it was pushed");
        if trace.scopes.len() > 1 {
            trace.scopes.truncate(1);
            trace.refuse(site, "the closure of a loop, a branch or a gradient has panicked");
        }
        (outcome, trace)
    }

    fn new(mode: Mode, site: &Location) -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let body = Func::new_body(&crate::context(), "main", site.clone(), &[], |_, _| Vec::new());
        let block = body.entry().expect("the function has a body");
        let (functions, inputs, handles, reads, updates, failure) = Default::default();
        let (id, scopes) = (STARTED.fetch_add(1, Relaxed), vec![Scope { block, order: Order::Fresh, token: None }]);
        Self { id, mode, body, scopes, functions, inputs, handles, reads, updates, failure }
    }

    /// It is taken off the stack meanwhile, since the work may run a host function that starts a trace of its own.
    pub(super) fn with_current<T>(work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let mut trace = TRACES.with_borrow_mut(Vec::pop)?;
        let outcome = work(&mut trace);
        TRACES.with_borrow_mut(|traces| traces.push(trace));
        Some(outcome)
    }

    pub(super) fn entry(&self) -> Block {
        self.scopes[0].block
    }

    /// The block that ops go to.
    pub(super) fn block(&self) -> Block {
        self.scopes[self.scopes.len() - 1].block
    }

    pub(super) fn builder(&mut self, site: &Location) -> Builder<'_> {
        let terminator = self.body.terminator(self.block());
        self.body.set_location(terminator, site.clone());
        Builder::before(&mut self.body, terminator)
    }

    /// Keeps an error, if it is the first.
    pub(super) fn fail(&mut self, error: Error) -> Error {
        self.failure.get_or_insert_with(|| error.clone());
        error
    }

    /// Resolves some operands, and builds with them.
    pub(super) fn build<T>(
        &mut self,
        site: &Location,
        operands: &[Operand],
        build: impl FnOnce(&mut Builder, &[Value]) -> Result<T>,
    ) -> Result<T, Error> {
        let values = operands.iter().map(|operand| self.operand(operand, site)).collect::<Result<Vec<_>, _>>()?;
        build(&mut self.builder(site), &values).map_err(|error| {
            let arrays =
                operands.iter().enumerate().filter_map(|(position, operand)| Some((position, operand.array()?)));
            let describe = |error: Diagnostic, (position, array): (usize, &Array)| {
                let name = array.node().name.as_ref().map(|name| format!("`{name}`, a ")).unwrap_or_default();
                error.with_note(format!("operand {position} is {name}{}", self.body.ty(values[position])))
            };
            let error = arrays.fold(Diagnostic::new(error.message()).at(site), describe);
            self.fail(Error::Compile(error))
        })
    }

    /// The arrays for `count` values, or as many error values.
    pub(super) fn arrays(&mut self, values: Result<Vec<Value>, Error>, count: usize) -> Vec<Array> {
        match values {
            Ok(values) => values.into_iter().map(|value| self.array(value)).collect(),
            Err(error) => vec![Array::failed(self.fail(error)); count],
        }
    }

    pub(super) fn array(&mut self, value: Value) -> Array {
        let device = if let Mode::Lazy(Some(runner)) = &self.mode { runner.device() } else { None };
        let array = Array::new(Content::Traced { trace: self.id, value, ty: self.body.ty(value), device });
        if self.body.scope(value) == Some(self.entry()) {
            self.handles.push(Arc::downgrade(&array.0));
        }
        array
    }

    fn operand(&mut self, operand: &Operand, site: &Location) -> Result<Value, Error> {
        match &operand.0 {
            Kind::Array(array) => self.value(array, site),
            Kind::Number(number) => Ok(self.builder(site).constant(*number)),
            Kind::Size(name) => {
                let declared = if let Mode::Function(declared) = &self.mode { &declared[..] } else { &[] };
                let Some((argument, dimension)) = declared.iter().find_map(|argument| argument.find(name)) else {
                    return Err(self.refuse(site, format!("no argument has a size that is named `{name}`")));
                };
                let b = &mut self.builder(site);
                let size = shape::size(b, argument, dimension);
                Ok(index::value(b, &size))
            }
        }
    }

    pub(super) fn refuse(&mut self, site: &Location, message: impl Into<String>) -> Error {
        self.fail(Error::Compile(Diagnostic::new(message).at(site)))
    }

    /// The value of an array in this trace, if it has one already.
    pub(super) fn own_value(&self, array: &Array) -> Option<Value> {
        match array.node().content {
            Content::Traced { trace, value, .. } => (trace == self.id).then_some(value),
            _ => self.inputs.get(&address(array)).map(|input| input.1),
        }
    }

    /// The value of an array where ops are now added.
    pub(super) fn value(&mut self, array: &Array, site: &Location) -> Result<Value, Error> {
        if let Some(value) = self.own_value(array) {
            let is_visible = self.scopes.iter().any(|scope| self.body.scope(value) == Some(scope.block));
            return if is_visible {
                Ok(value)
            } else {
                Err(self.refuse(site, "this array has escaped from a closure"))
            };
        }
        let constant = match (array.content(), &self.mode) {
            (Content::Traced { .. }, _) => return Err(self.refuse(site, FOREIGN)),
            (Content::Failed(error), _) => return Err(self.fail(error)),
            (Content::Ready(tensor), Mode::Lazy(_)) => return Ok(self.add_input(array, tensor.ty(), site)),
            (Content::Ready(tensor), _) => tensor.to_tensor().map_err(|error| self.fail(Error::Run(error)))?,
            (Content::Constant(tensor), _) => tensor,
        };
        Ok(self.builder(site).constant(constant))
    }

    /// Makes an array that exists an argument of this type.
    pub(super) fn add_input(&mut self, array: &Array, ty: Type, site: &Location) -> Value {
        let argument = self.add_argument(ty, array.node().name.as_deref(), site);
        self.inputs.insert(address(array), (array.clone(), argument));
        argument
    }

    pub(super) fn add_argument(&mut self, ty: Type, name: Option<&str>, site: &Location) -> Value {
        let argument = self.body.push_argument(self.entry(), ty);
        self.body.set_argument_location(argument, name.map_or_else(|| site.clone(), |name| named(site, name)));
        argument
    }

    pub(super) fn rename(&mut self, array: &Array, name: &str) {
        let Some(value) = self.own_value(array) else { return };
        let location = named(&self.body.value_location(value), name);
        let Some(last) = self.body.definer(value) else { return self.body.set_argument_location(value, location) };
        // One call of the API may have made several ops, such as a check and what it guards.
        let made = std::iter::successors(Some(last), |&op| self.body.previous(op));
        let made = made.take_while(|&op| is_same_call(self.body.location(op), self.body.location(last)));
        made.collect::<Vec<_>>().into_iter().for_each(|op| self.body.set_location(op, location.clone()));
    }

    /// Sends the ops that follow to a new block.
    pub(super) fn open(&mut self, order: Order, arguments: &[Type], site: &Location) -> Block {
        let block = self.builder(site).region(arguments, |b, _| _ = Yield::build(b, &[]));
        self.scopes.push(Scope { block, order, token: None });
        block
    }

    pub(super) fn close(&mut self) -> Scope {
        self.scopes.pop().expect("it was opened")
    }

    /// The token for the next effect.
    pub(super) fn token(&mut self, site: &Location) -> Option<Value> {
        self.token_at(self.scopes.len() - 1, site)
    }

    fn token_at(&mut self, depth: usize, site: &Location) -> Option<Value> {
        let Scope { block, order, token } = self.scopes[depth];
        self.scopes[depth].token = token.or_else(|| match order {
            Order::Fresh => {
                let terminator = self.body.terminator(block);
                let mut at_end = Builder::before(&mut self.body, terminator);
                Some(effect::Start::build(&mut at_end.located(site.clone())))
            }
            Order::Inherited => self.token_at(depth - 1, site),
            Order::Passed => Some(self.body.push_argument(block, effect::token_type())),
            Order::Unthreaded => None,
        });
        self.scopes[depth].token
    }

    /// Replaces the token for the next effect. Without one, that makes its own.
    pub(super) fn set_token(&mut self, token: Option<Value>) {
        let scope = self.scopes.last_mut().expect("the entry is open");
        scope.token = token.filter(|_| !matches!(scope.order, Order::Unthreaded));
    }

    pub(super) fn last_token(&self) -> Option<Value> {
        self.scopes.last()?.token
    }
}

fn address(array: &Array) -> usize {
    Arc::as_ptr(&array.0).addr()
}

fn named(location: &Location, name: &str) -> Location {
    let position = match location.origin().map(AsRef::as_ref) {
        Some(Origin::Named(_, position)) => position.clone(),
        _ => location.origin().cloned().unwrap_or_else(|| Arc::new(Origin::Unknown)),
    };
    location.clone().with_origin(Arc::new(Origin::Named(name.into(), position)))
}

/// Whether two ops were made by one call of the API.
pub(super) fn is_same_call(first: &Location, second: &Location) -> bool {
    first.origin().zip(second.origin()).is_some_and(|(first, second)| Arc::ptr_eq(first, second))
}
