//! Evaluates ops on constants, for the canonicalizer and for the formats that fold as they convert.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Datum, Machine, Op, Result, Traits, Value, bail, ensure};

use crate::graph::OpaqueConstant;

/// The most ops that folding one op may run in its regions. A guard on compile time.
const MAX_STEPS: usize = 2048;

/// The machine that knows only constants.
pub struct Folder<'a> {
    body: &'a Body,
    values: FxHashMap<Value, Datum>,
    steps: usize,
}

impl<'a> Folder<'a> {
    /// The results of an op, if all its inputs are `known` and it does not fail.
    pub fn evaluate(body: &'a Body, op: Op, known: impl Fn(Value) -> Option<Datum>) -> Option<Vec<Datum>> {
        let values = body.inputs(op).map(|input| Some((input, known(input)?)));
        body.evaluate(op, &mut Self { body, values: values.collect::<Option<_>>()?, steps: 0 }).ok()
    }
}

impl Machine for Folder<'_> {
    fn get(&self, value: Value) -> &Datum {
        &self.values[&value]
    }

    fn run(&mut self, block: Block, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        let body = self.body;
        self.values.extend(body.arguments(block).iter().copied().zip(arguments));
        for op in body.ops(block) {
            self.steps += 1;
            ensure!(self.steps <= MAX_STEPS && !body.is::<OpaqueConstant>(op), "this is left to run time");
            if !body.has(op, Traits::TERMINATOR) {
                let results = body.evaluate(op, self)?;
                self.values.extend(body.results(op).iter().copied().zip(results));
            }
        }
        Ok(self.get_all(body.yielded(block)))
    }

    fn call(&mut self, _: &str, _: Vec<Datum>) -> Result<Vec<Datum>> {
        bail!("a call is not a constant")
    }

    fn global(&mut self, _: &str) -> Result<Datum> {
        bail!("a global is not a constant")
    }
}
