//! Turns nests into loops over vectors and scalars.
//!
//! ```text
//! structured.nest (%i < 18) {            scan.for %i = 0 to 16 step 4 {
//!   %x = buffer.load %a[%i]                %x = buffer.load %a[%i] as vector<4xf32>
//!   buffer.store %x, %b[%i]          =>    buffer.store %x, %b[%i] }
//! }                                      ... and elements 16 and 17 as scalars
//! ```
//!
//! One dimension goes across the lanes. If it is not reduced, each lane does what one point would, so results keep
//! their bits. If it is, each lane accumulates apart, which is legal only where the terms may be regrouped. This file
//! analyses a nest, `strategy` chooses how to loop, and `emit` writes the loops.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Op, Result, Value};
use terrace_dialects::buffer::Flatten;
use terrace_dialects::structured::{Nest, Space};

use super::strategy::Strategy;
use super::{emit, nest};
use crate::memory::address;
use crate::{Options, Pass, PassOption};

pub(super) static VECTORIZE: Pass =
    Pass::on_functions("vectorize", "Turns structured ops into loops over vectors and scalars", run).with_options(&[
        PassOption::int("width", 16, 0..=64, "The bytes in a vector; 0 gives scalar loops"),
        PassOption::flag("reassociate", true, "Whether sums and products of floats may be regrouped"),
    ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    // Inner nests go first, so that an outer one finds only loops in its body.
    for nest in body.find::<Nest>().into_iter().rev() {
        let kernel = Kernel::new(body, nest)?;
        let strategy = Strategy::choose(body, &kernel, options.int("width") as usize, options.flag("reassociate"));
        emit::loops(&mut Builder::before(body, nest), &kernel, &strategy);
        body.erase(nest);
    }
    Ok(())
}

/// A set of a nest's dimensions.
pub(super) type Dimensions = u128;

/// An element of memory: so many elements from an address.
pub(super) struct Address {
    pub(super) base: Value,
    pub(super) offset: Affine,
}

/// A nest with linear addresses, and with as few dimensions as those allow.
pub(super) struct Kernel {
    pub(super) nest: Nest,
    /// A dimension that was merged into another has size 1 here.
    pub(super) space: Space,
    pub(super) indices: Vec<Value>,
    /// The ops of the body, without its terminator.
    pub(super) ops: Vec<Op>,
    /// The address of each load and store among them.
    pub(super) addresses: FxHashMap<Op, Address>,
    /// Where each reduction goes.
    pub(super) outputs: Vec<Address>,
    dependences: FxHashMap<Value, Dimensions>,
}

impl Kernel {
    fn new(body: &mut Body, nest: Nest) -> Result<Self> {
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
        let mut kernel = Self { nest, space, indices, ops, addresses, outputs, dependences: FxHashMap::default() };
        kernel.drop_unused_ops(body);
        kernel.merge_dimensions(body);
        kernel.find_dependences(body);
        Ok(kernel)
    }

    /// The values that an op needs. For a load or store those are the ones in its address, not its operands.
    pub(super) fn inputs(&self, body: &Body, op: Op) -> Vec<Value> {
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
    pub(super) fn is_effect(body: &Body, op: Op) -> bool {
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
    pub(super) fn looped(&self) -> impl Iterator<Item = usize> {
        (0..self.indices.len()).filter(|&d| self.space.sizes[d] != 1)
    }

    pub(super) fn is_reduced(&self, dimension: usize) -> bool {
        self.space.reduced.contains(&dimension)
    }

    /// The dimensions along which a value changes.
    pub(super) fn dependence(&self, value: Value) -> Dimensions {
        self.dependences.get(&value).copied().unwrap_or(0)
    }

    /// Whether a value changes along a dimension.
    pub(super) fn varies(&self, value: Value, dimension: usize) -> bool {
        self.dependence(value) >> dimension & 1 == 1
    }

    /// How many elements an address moves with each step along a dimension, if that is a constant.
    pub(super) fn stride(&self, address: &Address, dimension: usize) -> Option<i64> {
        let index = self.indices[dimension];
        let is_linear =
            address.offset.terms().iter().all(|&(value, _)| value == index || !self.varies(value, dimension));
        is_linear.then(|| address.offset.coefficient(index))
    }
}
