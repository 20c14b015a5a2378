//! CHLO's loop along one dimension of some tensors.

use terrace_core::op::AttributeValue;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Body, Result, Type, ensure, ops};
use terrace_dialects::shape::{check_dimensions, other_dimensions, pick};

use super::{Return, Truth};

ops! {
    /// Runs `step` on each slice of the inputs along a dimension and on the state. It returns a slice of each output
    /// and then the next state. The results are the outputs and then the last state.
    Scan("chlo.scan") {
        operands { inputs: many(TENSOR), inits: many(TENSOR) }
        attributes { dimension: usize }
        regions { step: one }
        results { results: many(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
        syntax "($inputs) inits ($inits) dimension=$dimension$attributes $step : $signature"
    }
}

impl Scan {
    /// Whether it starts at the last slice.
    pub fn is_reverse(self, body: &Body) -> bool {
        Truth::from_attribute(body.attribute(self.op(), "is_reverse")).is_some_and(|truth| truth.0)
    }
}

impl Behavior for Scan {
    fn verify(self, body: &Body) -> Result<()> {
        let (results, state) = (body.types(&self.results(body)), body.types(&self.inits(body)));
        ensure!(results.len() >= state.len(), "there must be a result for each initial value");
        let dimension = self.dimension(body);
        let slice = |ty: &Type| -> Result<Type> {
            check_dimensions(&[dimension], ty.rank())?;
            Ok(ty.with_shape(pick(ty.shape(), &other_dimensions(&[dimension], ty.rank()))))
        };
        let with_state = |tensors: &[Type]| -> Result<Vec<Type>> {
            tensors.iter().map(slice).chain(state.iter().copied().map(Ok)).collect()
        };
        let arguments = with_state(&body.types(&self.inputs(body)))?;
        let returned = with_state(&results[..results.len() - state.len()])?;
        Return::verify_block(body, self.step(body), &arguments, &returned)
    }
}
