//! Lays constant weights out as the kernels read them, for `select-kernels`. A call then need not copy them.
//!
//! ```text
//! %w[%k, %j]    =>    %panels[%j / 64, %k, %j % 64]                  floats
//!                     %panels[%j / 64, %k / 4, %j % 64, %k % 4]      bytes
//! ```
//!
//! A panel is one run of memory, so it streams from far caches, and its rows do not compete for the sets of near ones.

use terrace_core::{Affine, Body, Result, Tensor, Value, row_major_strides};
use terrace_dialects::buffer::{Constant, Contract};
use terrace_dialects::shape::{inverse, pick};

use super::product::{Product, Role};
use crate::support::Access;

/// The bytes of results in a row of a panel. It is the runtime's widest panel, and a multiple of its others.
const PANEL_BYTES: i64 = 256;

/// A dimension of the weights that is cut into runs, and the axis of the product that goes along it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cut {
    dimension: usize,
    pub(super) axis: usize,
    pub(super) run: i64,
}

/// How the weights of a product are to lie in memory.
pub(super) struct Panels {
    pub(super) layout: Layout,
    pub(super) cuts: Vec<Cut>,
}

/// A shape for the weights, in which each cut dimension has become two, and the order in which to store its dimensions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    shape: Vec<i64>,
    order: Vec<usize>,
}

impl Panels {
    /// The panels for one factor of a product, if it is a constant that gains by them. `run` is the summed axis of a product
    /// of bytes that goes in fours.
    pub(super) fn of(
        body: &Body,
        product: &Product,
        indices: &[Value],
        weights: &Access,
        run: Option<usize>,
    ) -> Option<Self> {
        let tensor = body.producer::<Constant>(weights.buffer)?.value(body);
        let shape = tensor.shape();
        let dimension_of = |axis: usize| {
            let mut moved = (0..shape.len()).filter(|&d| weights.index[d].coefficient(indices[axis]) != 0);
            let (Some(dimension), None) = (moved.next(), moved.next()) else { return None };
            (weights.index[dimension].coefficient(indices[axis]) == 1).then_some(dimension)
        };
        let cut = |axis: usize, run: i64| {
            let dimension = dimension_of(axis)?;
            let start = weights.index[dimension].clone() - indices[axis];
            let is_whole = shape[dimension] % run == 0 && product.sizes[axis].as_constant()? % run == 0;
            (is_whole && divided(&start, run).is_some()).then_some(Cut { dimension, axis, run })
        };

        // Vectors go along the innermost dimension of the result.
        let innermost = product.dimensions(Role::KEPT).into_iter().rfind(|&axis| product.sizes[axis] != 1);
        let columns = innermost.filter(|&axis| product.roles[axis] != Role::Batch);
        let width = PANEL_BYTES / body.ty(product.factors[0]).element().bytes() as i64;
        let panel = columns.and_then(|axis| cut(axis, width));
        let quad = match run {
            Some(axis) => Some(cut(axis, Contract::BYTE_RUN)?),
            None if panel.is_some() && tensor.bytes().is_some() => None,
            None => return None,
        };
        let cuts = Vec::from_iter(panel.into_iter().chain(quad));
        let is_distinct = panel.zip(quad).is_none_or(|(panel, quad)| panel.dimension != quad.dimension);
        if !is_distinct || product.sizes.len().max(shape.len()) + cuts.len() > Contract::MAX_AXES {
            return None;
        }

        // Outermost come the panels, and innermost the columns and then the four bytes.
        let columns = columns.and_then(dimension_of);
        let mut parts = Vec::new();
        for (dimension, &size) in shape.iter().enumerate() {
            let cut_here = |cut: Option<Cut>| cut.filter(|cut| cut.dimension == dimension);
            match (cut_here(panel), cut_here(quad)) {
                (Some(cut), _) => parts.extend([(0, size / cut.run), (3, cut.run)]),
                (_, Some(cut)) => parts.extend([(2, size / cut.run), (4, cut.run)]),
                _ => parts.push((if columns == Some(dimension) { 3 } else { 1 }, size)),
            }
        }
        let mut order = Vec::from_iter(0..parts.len());
        order.sort_by_key(|&part| parts[part].0);
        Some(Self { layout: Layout { shape: parts.into_iter().map(|(_, size)| size).collect(), order }, cuts })
    }

    /// Where an element lies in the panels, with each cut axis counting whole runs. Beside it, the stride within each run.
    pub(super) fn address(&self, indices: &[Value], index: &[Affine]) -> (Affine, Vec<i64>) {
        let Layout { shape, order } = &self.layout;
        let mut strides = pick(&row_major_strides(&pick(shape, order)), &inverse(order)).into_iter();
        let mut stride = || strides.next().expect("a stride for each part");
        let (mut address, mut within) = (Affine::default(), vec![0; self.cuts.len()]);
        for (dimension, position) in index.iter().enumerate() {
            let Some(number) = self.cuts.iter().position(|cut| cut.dimension == dimension) else {
                address = address + position.clone() * stride();
                continue;
            };
            let Cut { axis, run, .. } = self.cuts[number];
            let start = divided(&(position.clone() - indices[axis]), run).expect("the cut was checked");
            address = address + (start + indices[axis]) * stride();
            within[number] = stride();
        }
        (address, within)
    }
}

impl Layout {
    pub(super) fn apply(&self, weights: &Tensor) -> Result<Tensor> {
        weights.reshaped(&self.shape)?.transposed(&self.order)
    }
}

/// The quotient, if each of the terms is a multiple of the divisor.
fn divided(expression: &Affine, divisor: i64) -> Option<Affine> {
    let exact = |number: i64| (number % divisor == 0).then(|| number / divisor);
    let constant = Affine::from(exact(expression.constant())?);
    expression.terms().iter().try_fold(constant, |sum, &(term, times)| Some(sum + Affine::from(term) * exact(times)?))
}
