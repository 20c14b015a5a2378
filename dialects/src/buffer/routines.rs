//! Calls of the runtime's routines.
//!
//! A routine is `extern "C" fn(context, words: *const usize)`, and cannot fail. The words are the addresses of its inputs,
//! then those of its outputs, and then its parameters. The `host.func` that the op names says what it computes.

use std::sync::Arc;

use terrace_core::op::Symbol;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{
    Affine, Behavior, Body, Builder, Datum, Machine, Module, Result, Value, ensure, for_each_index, ops,
};

use super::storage::CONTIGUOUS;
use crate::host;
use crate::shape::{Size, check_rank, tensor_type};

ops! {
    /// A `buffer.call` that is still on tensors. `sizes` are those of all its results, one after the other.
    Routine("buffer.routine") {
        operands { inputs: many(TENSOR) }
        indices { parameters, sizes, scratch_bytes }
        attributes { routine: Arc<str>, meaning: Symbol }
        results { results: many(TENSOR) }
        traits { PURE }
        syntax "$routine$parameters($inputs) sizes $sizes scratch $scratch_bytes means $meaning$attrs : $signature"
    }

    /// Calls a routine of the runtime, which fills the outputs with what the `host.func` gives for the inputs. The last
    /// output is scratch space. No output overlaps another buffer.
    Call("buffer.call") {
        operands { inputs: many(CONTIGUOUS), outputs: many(CONTIGUOUS) }
        indices { parameters }
        attributes { routine: Arc<str>, meaning: Symbol }
        syntax "$routine$parameters($inputs : $type(inputs)) into($outputs : $type(outputs)) means $meaning$attrs"
    }
}

impl Routine {
    /// The sizes of each result.
    pub fn result_sizes(self, body: &Body) -> Vec<Vec<Affine>> {
        let mut sizes = self.sizes(body).into_iter();
        self.results(body).into_iter().map(|result| sizes.by_ref().take(body.ty(result).rank()).collect()).collect()
    }
}

impl Behavior for Routine {
    fn verify(self, body: &Body) -> Result<()> {
        let types = body.types(&self.results(body));
        check_rank("scratch sizes", &self.scratch_bytes(body), 1)?;
        check_rank("sizes", &self.sizes(body), types.iter().map(|ty| ty.rank()).sum())?;
        let agree = self.result_sizes(body).iter().zip(types).all(|(sizes, ty)| tensor_type(sizes, ty) == ty);
        ensure!(agree, "the sizes are not those of the results");
        Ok(())
    }

    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let (inputs, results) = (body.types(&self.inputs(body)), body.types(&self.results(body)));
        host::Func::verify_call(module, &self.meaning(body), &inputs, &results)
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        Size::Is(self.result_sizes(b).swap_remove(b.position(result)).swap_remove(dimension))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        machine.call(&self.meaning(body), machine.get_all(&self.inputs(body)))
    }
}

impl Behavior for Call {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let mut outputs = body.types(&self.outputs(body));
        ensure!(outputs.pop().is_some(), "there must be an output for scratch space");
        host::Func::verify_call(module, &self.meaning(body), &body.types(&self.inputs(body)), &outputs)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let inputs = self.inputs(body).into_iter().map(|input| host::contents(machine.get(input)));
        let results = machine.call(&self.meaning(body), inputs.collect::<Result<_>>()?)?;
        for (result, output) in results.iter().map(Datum::tensor).zip(self.outputs(body)) {
            let output = machine.get(output).buffer();
            for_each_index(result.shape(), |index| output.store(index, result.at(index)?))?;
        }
        Ok(Vec::new())
    }
}
