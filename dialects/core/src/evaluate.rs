//! What an op's `evaluate` may ask of whoever runs it.

use std::any::{Any, TypeId};
use std::error::Error;
use std::fmt;

use crate::text::Quoted;
use crate::{Affine, Block, Datum, Diagnostic, Result, Tensor, Value};

/// Runs ops. The interpreter is a machine, and so is the constant folder.
///
/// Only Terrace implements it, so it may gain methods.
pub trait Machine {
    /// What a value in scope holds.
    fn get(&self, value: Value) -> &Datum;

    /// Runs a region's block, and returns the operands of its terminator.
    fn run(&mut self, block: Block, arguments: Vec<Datum>) -> Result<Vec<Datum>>;

    /// Calls a function of the module.
    fn call(&mut self, function: &str, arguments: Vec<Datum>) -> Result<Vec<Datum>>;

    /// The state that a symbol of the module holds. Its defining op is evaluated once, for the initial state.
    fn global(&mut self, symbol: &str) -> Result<Datum>;

    /// Calls a function that the host has registered under a name.
    fn call_host(&mut self, function: &str, _arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        Err(Unevaluable::error(format!("there is no host function {}", Quoted(function.as_bytes()))))
    }

    /// What whoever runs the program has provided of this type, for a dialect's ops to act on.
    fn resource(&self, _kind: TypeId) -> Option<&dyn Any> {
        None
    }

    /// Whether an op that waits should give up.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// What several values hold.
    fn get_all(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|&value| self.get(value).clone()).collect()
    }

    /// The values of index expressions.
    fn indices(&self, list: &[Affine]) -> Vec<i64> {
        list.iter().map(|expression| expression.evaluate(|value| self.get(value).int())).collect()
    }
}

/// The cause of an error that is no fault of the program: the machine cannot run it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unevaluable;

impl Unevaluable {
    /// An error with this cause.
    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).with_cause(Box::new(Self))
    }

    /// Whether an error has this cause.
    pub fn caused(error: &Diagnostic) -> bool {
        error.source().is_some_and(|cause| cause.is::<Self>())
    }
}

impl fmt::Display for Unevaluable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the program cannot be evaluated")
    }
}

impl Error for Unevaluable {}
