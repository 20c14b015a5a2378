//! A nest seen through linear addresses, with what each of its values depends on.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Element, Op, Result, Type, Value};
use terrace_dialects::buffer::Flatten;
use terrace_dialects::graph::Convert;
use terrace_dialects::index;
use terrace_dialects::ranges::Ranges;
use terrace_dialects::structured::{Nest, Space};

use super::nest;
use crate::cost;
use crate::memory::address;

/// A set of a nest's dimensions.
pub(crate) type Dimensions = u128;

/// An element of memory: so many elements from an address.
pub(crate) struct Address {
    pub(crate) base: Value,
    pub(crate) offset: Affine,
}

/// A nest with linear addresses.
pub(crate) struct Kernel {
    pub(crate) nest: Nest,
    /// A dimension that was merged into another has size 1 here.
    pub(crate) space: Space,
    /// The most that each size can be, where that is known.
    pub(crate) bounds: Vec<Option<i64>>,
    pub(crate) indices: Vec<Value>,
    /// The ops of the body, without its terminator.
    pub(crate) ops: Vec<Op>,
    /// The address of each load and store among them.
    pub(crate) addresses: FxHashMap<Op, Address>,
    /// Where each reduction goes.
    pub(crate) outputs: Vec<Address>,
    dependences: FxHashMap<Value, Dimensions>,
}

impl Kernel {
    pub(crate) fn new(body: &mut Body, nest: Nest) -> Result<Self> {
        let space = nest.space(body);
        let (region, indices) = (space.region, body.arguments(space.region).to_vec());
        if indices.len() > Dimensions::BITS as usize {
            return Err(body.error(nest, format!("cannot lower a nest of more than {} dimensions", Dimensions::BITS)));
        }
        let (mut bases, mut addresses, mut outputs) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for access in nest::accesses(body, nest) {
            let anchor = if access.op == nest.op() { body.terminator(region) } else { access.op };
            if body.parent(anchor) != Some(region) || body.is_defined_in(access.buffer, nest.op()) {
                continue;
            }
            let (root, offset) = address(&mut Builder::before(body, anchor), access.buffer, &access.index);
            let base = *bases
                .entry(root)
                .or_insert_with(|| Flatten::build(&mut Builder::before(body, nest), root, &[0.into()]));
            if access.op == nest.op() {
                outputs.push(Address { base, offset });
            } else {
                addresses.insert(access.op, Address { base, offset });
            }
        }
        let mut ops = body.op_list(region);
        ops.pop();
        let bounds = space.sizes.iter().map(|size| cost::bound(body, size)).collect();
        let mut kernel =
            Self { nest, space, bounds, indices, ops, addresses, outputs, dependences: FxHashMap::default() };
        kernel.drop_unused_ops(body);
        kernel.find_dependences(body);
        Ok(kernel)
    }

    /// The same with as few dimensions as the addresses allow.
    pub(crate) fn merged(mut self, body: &Body) -> Self {
        self.merge_dimensions(body);
        self.find_dependences(body);
        self
    }

    /// The values that an op needs. For a load or store those are the ones in its address, not its operands.
    pub(crate) fn inputs(&self, body: &Body, op: Op) -> Vec<Value> {
        match self.addresses.get(&op) {
            Some(address) => {
                let stored = body.operands(op).first().filter(|_| body.results(op).is_empty());
                stored.copied().into_iter().chain(address.offset.terms().iter().map(|term| term.0)).collect()
            }
            None if body.blocks(op).is_empty() => body.operands(op).to_vec(),
            None => [body.operands(op), &body.captures(op)].concat(),
        }
    }

    /// Whether an op is in the body for its effect, not its result.
    pub(crate) fn is_effect(body: &Body, op: Op) -> bool {
        !body.has_only_effects(op, terrace_core::Traits::READS)
    }

    /// Forgets the index arithmetic that the addresses have made needless.
    fn drop_unused_ops(&mut self, body: &Body) {
        let in_outputs = self.outputs.iter().flat_map(|output| output.offset.terms()).map(|term| term.0);
        let mut needed: rustc_hash::FxHashSet<Value> =
            body.yielded(self.space.region).iter().copied().chain(in_outputs).collect();
        let mut kept = Vec::new();
        for &op in self.ops.iter().rev() {
            if Self::is_effect(body, op) || body.results(op).iter().any(|result| needed.contains(result)) {
                needed.extend(self.inputs(body, op));
                kept.push(op);
            } else {
                self.addresses.remove(&op);
            }
        }
        self.ops = kept.into_iter().rev().collect();
    }

    /// Merges each dimension into the next where every address goes through the two as through one.
    fn merge_dimensions(&mut self, body: &Body) {
        let computed =
            self.ops.iter().filter(|op| !self.addresses.contains_key(op)).flat_map(|&op| self.inputs(body, op));
        let stored = self.addresses.keys().filter(|&&op| body.results(op).is_empty()).map(|&op| body.operands(op)[0]);
        let as_numbers: Vec<_> =
            computed.chain(stored).chain(body.yielded(self.space.region).iter().copied()).collect();
        let looped: Vec<_> = self.looped().collect();
        for pair in looped.windows(2) {
            let (outer, inner) = (pair[0], pair[1]);
            let (Some(size), [i, j]) = (self.space.sizes[inner].as_constant(), [outer, inner].map(|d| self.indices[d]))
            else {
                continue;
            };
            let mut offsets = self.addresses.values().chain(&self.outputs).map(|address| &address.offset);
            if self.is_reduced(outer) == self.is_reduced(inner)
                && !as_numbers.iter().any(|value| [i, j].contains(value))
                && offsets.all(|offset| offset.coefficient(i) == offset.coefficient(j).wrapping_mul(size))
            {
                self.space.sizes[inner] = std::mem::replace(&mut self.space.sizes[outer], 1.into()) * size;
                self.bounds[inner] = self.bounds[outer].replace(1).map(|bound| bound.saturating_mul(size));
            }
        }
    }

    fn find_dependences(&mut self, body: &Body) {
        self.dependences = self.looped().map(|d| (self.indices[d], 1 << d)).collect();
        let all = self.dependences.values().fold(0, |all, dimension| all | dimension);
        for &op in &self.ops {
            let of_inputs = self.inputs(body, op).into_iter().fold(0, |union, input| union | self.dependence(input));
            // What could fail or be costly to run early stays in the innermost loop.
            let dimensions = if body.blocks(op).is_empty() && !Self::is_effect(body, op) { of_inputs } else { all };
            self.dependences.extend(body.results(op).iter().map(|&result| (result, dimensions)));
        }
    }

    /// The dimensions that need a loop.
    pub(crate) fn looped(&self) -> impl Iterator<Item = usize> {
        (0..self.indices.len()).filter(|&d| self.space.sizes[d] != 1)
    }

    /// About how many positions a dimension has.
    pub(crate) fn extent(&self, dimension: usize) -> i64 {
        self.bounds[dimension].unwrap_or(cost::ASSUMED_SIZE)
    }

    pub(crate) fn is_reduced(&self, dimension: usize) -> bool {
        self.space.reduced.contains(&dimension)
    }

    /// The dimensions along which a value changes.
    pub(crate) fn dependence(&self, value: Value) -> Dimensions {
        self.dependences.get(&value).copied().unwrap_or(0)
    }

    /// Whether a value changes along a dimension.
    pub(crate) fn varies(&self, value: Value, dimension: usize) -> bool {
        self.dependence(value) >> dimension & 1 == 1
    }

    /// How much an op's result grows with each step along a dimension, if it turns a linear index into a number that
    /// integer vectors can count in.
    pub(crate) fn counts_by(&self, body: &Body, op: Op, dimension: usize) -> Option<i64> {
        let index = body.cast::<Convert>(op)?.operand(body);
        let element = body.ty(body.result(op)).element();
        if body.ty(index) != Type::index() || element == Element::I1 {
            return None;
        }
        if element.is_float() && !Ranges::default().fits_in(body, index, Element::I32) {
            return None;
        }
        self.slope(&index::expand(body, &index.into()), dimension)
    }

    /// How many elements an address moves with each step along a dimension, if that is a constant.
    pub(crate) fn stride(&self, address: &Address, dimension: usize) -> Option<i64> {
        self.slope(&address.offset, dimension)
    }

    fn slope(&self, expression: &Affine, dimension: usize) -> Option<i64> {
        let index = self.indices[dimension];
        let is_linear = expression.terms().iter().all(|&(value, _)| value == index || !self.varies(value, dimension));
        is_linear.then(|| expression.coefficient(index))
    }
}
