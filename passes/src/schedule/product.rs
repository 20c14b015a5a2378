//! Recognizes a nest that is a sum of products, for the CPU's kernels and the GPU's tiles alike.
//!
//! ```text
//! structured.nest (%b, %i, %j, reduce %k) from(%zero) into(%c) {
//!   yield %x[%b, %i, %k] * %y[%b, %k, %j] } combine graph.add        batch %b, rows %i, columns %j, depth %k
//! ```
//!
//! Each dimension gets its role from which factors change along it. So matrix products, matrix-vector products and
//! convolutions all match, with any transposes, slices and broadcasts that were fused into them.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Body, Traits, Value};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::structured::Nest;

use crate::cost;

/// What a dimension is to a product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Both factors change along it.
    Batch,
    /// Only the first factor changes.
    Rows,
    /// Only the second factor changes.
    Columns,
    /// Neither changes, as along a dimension of size 1.
    Repeats,
    /// It is summed over.
    Depth,
}

/// A nest that does nothing but sum products from zero.
pub(crate) struct Product {
    /// The operands of the multiplication. Each may be any function of what the nest loads.
    pub(crate) factors: [Value; 2],
    pub(crate) sizes: Vec<Affine>,
    pub(crate) roles: Vec<Role>,
    /// Whether a loop repeats it with packed weights that stay in each core's cache. Only `foresee` finds that out.
    pub(crate) has_resident_weights: bool,
}

impl Product {
    pub(crate) fn of(body: &Body, nest: Nest) -> Option<Self> {
        let (&[init], &[term]) = (&nest.inits(body)[..], body.yielded(nest.region(body))) else { return None };
        let (Function::Mul, &[lhs, rhs]) = graph::application(body, term)? else { return None };
        let space = nest.space(body);
        let is_sum = graph::combining_function(body, space.combiner?, 0)? == Function::Add;
        let starts_at_zero = body.splat_value(init)?.bits() == 0;
        let only_reads = |op| body.blocks(op).is_empty() && body.has_only_effects(op, Traits::READS);
        if !is_sum || !starts_at_zero || !body.ops(space.region).all(only_reads) {
            return None;
        }

        let role = |(dimension, &index): (usize, &Value)| {
            if space.reduced.contains(&dimension) {
                return Role::Depth;
            }
            let mut changing = FxHashSet::from_iter([index]);
            for op in body.ops(space.region) {
                if body.operands(op).iter().any(|operand| changing.contains(operand)) {
                    changing.extend(body.results(op));
                }
            }
            match (changing.contains(&lhs), changing.contains(&rhs)) {
                (true, true) => Role::Batch,
                (true, false) => Role::Rows,
                (false, true) => Role::Columns,
                (false, false) => Role::Repeats,
            }
        };
        let roles = body.arguments(space.region).iter().enumerate().map(role).collect();
        Some(Self { factors: [lhs, rhs], sizes: space.sizes, roles, has_resident_weights: false })
    }

    /// The dimensions that have any of some roles, in order.
    pub(crate) fn dimensions(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.roles.len()).filter(|&d| roles.contains(&self.roles[d])).collect()
    }

    /// About how many points those dimensions have together.
    pub(crate) fn extent(&self, roles: &[Role]) -> i64 {
        cost::estimate(self.dimensions(roles).into_iter().map(|d| &self.sizes[d]))
    }

    /// Exchanges the factors, and so the rows and the columns.
    pub(crate) fn commute(&mut self) {
        self.factors.reverse();
        for role in &mut self.roles {
            *role = match *role {
                Role::Rows => Role::Columns,
                Role::Columns => Role::Rows,
                other => other,
            };
        }
    }
}

impl Role {
    /// The roles of the result's dimensions.
    pub(crate) const KEPT: &[Self] = &[Self::Batch, Self::Rows, Self::Columns, Self::Repeats];
}
