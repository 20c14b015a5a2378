//! Sorts and scatters on buffers, which stay whole until they become a GPU's kernels.

use terrace_core::op::constraint::MEMREF;
use terrace_core::{Behavior, Body, Datum, Machine, Result, Traits, Type, Value, ensure, for_each_index, ops};

use crate::graph::{self, combiner_syntax};

ops! {
    /// Fills the outputs with what `graph.sort` gives for the inputs. No output overlaps another buffer.
    Sort("buffer.sort") {
        operands { inputs: many(MEMREF), outputs: many(MEMREF) }
        attributes { dimension: usize }
        regions { comparator: one }
        traits { REPEATS }
        syntax "$inputs into $outputs along $dimension$attrs : $type(inputs) precedes$bindings $comparator"
    }

    /// Does what `graph.scatter` does, in place. No target overlaps another buffer.
    Scatter("buffer.scatter") {
        operands { targets: many(MEMREF), indices: many(MEMREF), updates: many(MEMREF) }
        attributes { axes: Vec<usize> }
        regions { combiner: one }
        traits { REPEATS }
        syntax "$targets at $indices axes $axes with $updates$attrs : $type(targets), $type(indices), $type(updates)"
    }
}

fn contents(machine: &dyn Machine, buffers: &[Value]) -> Result<Vec<Datum>> {
    buffers.iter().map(|&buffer| Ok(machine.get(buffer).buffer().to_tensor()?.into())).collect()
}

fn fill(machine: &dyn Machine, buffers: &[Value], contents: &[Datum]) -> Result<Vec<Datum>> {
    for (&buffer, contents) in buffers.iter().zip(contents) {
        let (buffer, tensor) = (machine.get(buffer).buffer(), contents.tensor());
        for_each_index(tensor.shape(), |index| buffer.store(index, tensor.at(index)?))?;
    }
    Ok(Vec::new())
}

impl Behavior for Sort {
    fn verify(self, body: &Body) -> Result<()> {
        let (inputs, outputs) = (self.inputs(body), self.outputs(body));
        graph::verify_sort(body, &inputs, self.dimension(body))?;
        let contents = |ty: Type| (ty.shape(), ty.element());
        let [given, taken] = [&inputs, &outputs].map(|buffers| body.types(buffers).into_iter().map(contents));
        ensure!(given.eq(taken), "each input needs an output of its shape and elements");
        // Where a comparator on tensors extracts an element, this one loads it.
        graph::verify_comparator(body, &inputs, self.comparator(body), Traits::READS)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let inputs = contents(machine, &self.inputs(body))?;
        let sorted = graph::sorted(machine, &inputs, self.dimension(body), self.comparator(body))?;
        fill(machine, &self.outputs(body), &sorted)
    }
}

impl Behavior for Scatter {
    combiner_syntax!();

    fn verify(self, body: &Body) -> Result<()> {
        let (targets, indices) = (self.targets(body), self.indices(body));
        let is_index = |ty: &Type| ty.element().is_integer() && ty.element().bits() > 1;
        ensure!(body.types(&indices).iter().all(is_index), "the indices must be integers");
        graph::verify_scatter(body, [&targets, &indices, &self.updates(body)], &self.axes(body))?;
        graph::verify_scatter_combiner(body, &targets, self.combiner(body), Traits::READS)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let targets = contents(machine, &self.targets(body))?;
        let indices = contents(machine, &self.indices(body))?;
        let updates = contents(machine, &self.updates(body))?;
        let results = graph::scattered(machine, [targets, indices, updates], &self.axes(body), self.combiner(body))?;
        fill(machine, &self.targets(body), &results)
    }
}
