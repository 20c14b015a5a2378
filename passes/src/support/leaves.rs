//! Passes several values in the place of one, through ops that take any number of values of any type.

use rustc_hash::FxHashMap;
use terrace_core::{Body, Op, Type, Value};

/// The values that stand for each value that is being taken apart.
#[derive(Default)]
pub(crate) struct Leaves(FxHashMap<Value, Vec<Value>>);

impl Leaves {
    pub(crate) fn insert(&mut self, value: Value, leaves: Vec<Value>) {
        self.0.insert(value, leaves);
    }

    /// What stands for each of some values, in one list. One that is not taken apart stands for itself.
    pub(crate) fn of(&self, values: &[Value]) -> Vec<Value> {
        let leaves = |value| self.0.get(value).map_or(std::slice::from_ref(value), Vec::as_slice);
        values.iter().flat_map(leaves).copied().collect()
    }

    /// Puts leaves in the place of an op's operands, results and block arguments. `leaf_types` gives those of a type that
    /// is taken apart.
    pub(crate) fn pass_on(&mut self, body: &mut Body, op: Op, leaf_types: &dyn Fn(Type) -> Option<Vec<Type>>) {
        for field in 0..body.info(op).operands.len() {
            let operands = body.state(op).operands(field);
            if operands.iter().any(|operand| self.0.contains_key(operand)) {
                body.set_operands(op, field, &self.of(operands));
            }
        }
        let push_result = |body: &mut Body, ty| body.push_result(op, ty);
        if let Some(results) = self.define(body, |body| body.results(op), leaf_types, push_result) {
            body.set_results(op, &results);
        }
        for block in body.blocks(op).to_vec() {
            let push_argument = |body: &mut Body, ty| body.push_argument(block, ty);
            if let Some(arguments) = self.define(body, |body| body.arguments(block), leaf_types, push_argument) {
                body.set_arguments(block, &arguments);
            }
        }
    }

    /// Defines the leaves of a list of values, and returns the flat list if any has some.
    fn define(
        &mut self,
        body: &mut Body,
        list: impl Fn(&Body) -> &[Value],
        leaf_types: &dyn Fn(Type) -> Option<Vec<Type>>,
        push: impl Fn(&mut Body, Type) -> Value,
    ) -> Option<Vec<Value>> {
        if list(body).iter().all(|&value| leaf_types(body.ty(value)).is_none()) {
            return None;
        }
        let values = list(body).to_vec();
        for &value in &values {
            if let Some(types) = leaf_types(body.ty(value)) {
                self.insert(value, types.into_iter().map(|ty| push(body, ty)).collect());
            }
        }
        Some(self.of(&values))
    }
}
