//! What an op's `evaluate` may ask of whoever runs it.

use std::any::{Any, TypeId};

use crate::text::Quoted;
use crate::{Affine, Block, Datum, Result, Tensor, Value, bail};

/// Runs ops. The interpreter is a machine, and so is the constant folder.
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
        bail!("there is no host function {}", Quoted(function.as_bytes()))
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
