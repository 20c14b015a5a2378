//! Products in Einstein's notation, with a label for each dimension. Dimensions with one label broadcast together.

use terrace_core::{Affine, Builder, Element, Result, Value, bail, ensure};

use super::broadcast;
use super::indices::gather_from_any;
use super::reductions::reduce;
use super::tensors::{make, range, squeeze, transpose, with_sizes};
use crate::graph::{self, Function};
use crate::shape::{self, other_dimensions, pick};

/// What stands for `...`: one of these for each dimension, counted from the last.
fn ellipsis_label(distance: usize) -> char {
    char::from_u32(0xE000 + distance as u32).unwrap_or_default()
}

struct Labelled {
    tensor: Value,
    labels: Vec<char>,
}

/// Multiplies tensors from left to right, as an equation such as `...ij,jk->...ik` says.
pub fn einsum(b: &mut Builder, equation: &str, tensors: &[Value]) -> Result<Value> {
    evaluate(b, equation, tensors, false)
}

/// As [`einsum`], but a dynamic dimension that is summed over may also turn out to be 1, and is then repeated.
pub fn broadcasting_einsum(b: &mut Builder, equation: &str, tensors: &[Value]) -> Result<Value> {
    evaluate(b, equation, tensors, true)
}

fn evaluate(b: &mut Builder, equation: &str, tensors: &[Value], repeats_summed: bool) -> Result<Value> {
    let equation = equation.replace(' ', "");
    let (inputs, output) = equation.split_once("->").map_or((&*equation, None), |(lhs, rhs)| (lhs, Some(rhs)));
    ensure!(inputs.split(',').count() == tensors.len(), "the equation is not for {} inputs", tensors.len());
    let (mut operands, mut widest) = (Vec::new(), 0);
    for (term, &tensor) in inputs.split(',').zip(tensors) {
        let rank = b.ty(tensor).rank();
        let width = if term.contains("...") { (rank + 3).saturating_sub(term.len()) } else { 0 };
        let labels = labels(term, width)?;
        ensure!(labels.len() == rank, "`{term}` does not describe {}", b.ty(tensor));
        widest = widest.max(width);
        operands.push(Labelled { tensor, labels });
    }
    let output = labels(&output.map_or_else(|| implicit_output(inputs), String::from), widest)?;

    let mut product: Option<Labelled> = None;
    let mut operands = operands.into_iter();
    while let Some(operand) = operands.next() {
        let later = operands.as_slice().iter().flat_map(|later| &later.labels);
        let (needed, operand): (Vec<_>, _) = (later.chain(&output).copied().collect(), operand.diagonal(b)?);
        product = Some(match product {
            Some(product) => multiply(b, product, operand, &needed, repeats_summed)?,
            None => operand,
        });
    }
    let product = product.expect("an equation has a term").sum_unless(b, &output)?;
    let Some(order) = output.iter().map(|&label| product.position(label)).collect::<Option<Vec<_>>>() else {
        bail!("the output of the equation has a label that no input has");
    };
    transpose(b, product.tensor, &order)
}

fn labels(term: &str, ellipsis_width: usize) -> Result<Vec<char>> {
    let (before, after) = term.split_once("...").unwrap_or((term, ""));
    ensure!(before.chars().chain(after.chars()).all(|label| label.is_ascii_alphabetic()), "`{term}` is malformed");
    let ellipsis = (0..ellipsis_width).rev().filter(|_| term.contains("...")).map(ellipsis_label);
    Ok(before.chars().chain(ellipsis).chain(after.chars()).collect())
}

fn implicit_output(inputs: &str) -> String {
    let letters = ('A'..='Z').chain('a'..='z').filter(|&letter| inputs.matches(letter).count() == 1);
    "...".chars().chain(letters).collect()
}

impl Labelled {
    fn position(&self, label: char) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    fn dimensions_where(&self, is_wanted: impl Fn(usize, char) -> bool) -> Vec<usize> {
        (0..self.labels.len()).filter(|&d| is_wanted(d, self.labels[d])).collect()
    }

    fn labels_without(&self, dimensions: &[usize]) -> Vec<char> {
        pick(&self.labels, &other_dimensions(dimensions, self.labels.len()))
    }

    /// Makes the dimensions that share a label one.
    fn diagonal(self, b: &mut Builder) -> Result<Self> {
        let Some(&repeated) = self.dimensions_where(|d, label| self.position(label) != Some(d)).first() else {
            return Ok(self);
        };
        let (label, mut sizes) = (self.labels[repeated], shape::sizes(b, self.tensor));
        let (axes, size) = (self.dimensions_where(|_, own| own == label), sizes[repeated].clone());
        axes.iter().for_each(|&axis| sizes[axis] = size.clone());
        let (square, positions) = (with_sizes(b, self.tensor, &sizes)?, range(b, &size, Element::I64)?);
        let tensor = gather_from_any(b, square, &vec![positions; axes.len()], &axes)?;
        Self { tensor, labels: [vec![label], self.labels_without(&axes)].concat() }.diagonal(b)
    }

    fn sum_unless(self, b: &mut Builder, needed: &[char]) -> Result<Self> {
        let summed = self.dimensions_where(|_, label| !needed.contains(&label));
        Ok(Self { tensor: reduce(b, Function::Add, self.tensor, &summed)?, labels: self.labels_without(&summed) })
    }

    /// Drops the dimensions of size 1 that would be repeated to match another tensor's.
    fn without_repeats(self, b: &mut Builder, other: &Self) -> Result<Self> {
        let (own, others) = (b.ty(self.tensor).shape(), b.ty(other.tensor).shape());
        let units =
            self.dimensions_where(|d, label| own[d] == 1 && other.position(label).is_some_and(|d| others[d] != 1));
        Ok(Self { tensor: squeeze(b, self.tensor, &units)?, labels: self.labels_without(&units) })
    }
}

/// The product of two tensors, summed over the labels that are not `needed` any more.
fn multiply(b: &mut Builder, lhs: Labelled, rhs: Labelled, needed: &[char], repeats_summed: bool) -> Result<Labelled> {
    let lhs = lhs.without_repeats(b, &rhs)?;
    let rhs = rhs.without_repeats(b, &lhs)?;
    let lhs = lhs.sum_unless(b, &[needed, &rhs.labels].concat())?;
    let rhs = rhs.sum_unless(b, &[needed, &lhs.labels].concat())?;

    let shared = |is_batch: bool| {
        let own = lhs.dimensions_where(|_, label| rhs.position(label).is_some() && needed.contains(&label) == is_batch);
        let others: Vec<_> = own.iter().filter_map(|&d| rhs.position(lhs.labels[d])).collect();
        (own, others)
    };
    let ((lhs_batch, rhs_batch), (lhs_summed, rhs_summed)) = (shared(true), shared(false));
    let mut sizes: [Vec<Affine>; 2] = [shape::sizes(b, lhs.tensor), shape::sizes(b, rhs.tensor)];
    let summed = lhs_summed.iter().zip(&rhs_summed).filter(|_| repeats_summed);
    for (&l, &r) in lhs_batch.iter().zip(&rhs_batch).chain(summed) {
        sizes[0][l] = broadcast::join(b, &sizes[0][l], &sizes[1][r])?;
        sizes[1][r] = sizes[0][l].clone();
    }
    let factors = [broadcast::expand(b, lhs.tensor, &sizes[0])?, broadcast::expand(b, rhs.tensor, &sizes[1])?];
    let labels = [
        pick(&lhs.labels, &lhs_batch),
        lhs.labels_without(&[&lhs_batch[..], &lhs_summed].concat()),
        rhs.labels_without(&[&rhs_batch[..], &rhs_summed].concat()),
    ];
    let product = graph::Contract::state(factors[0], factors[1], lhs_batch, rhs_batch, lhs_summed, rhs_summed);
    Ok(Labelled { tensor: make(b, product)?, labels: labels.concat() })
}

/// NumPy's `matmul`.
pub fn matmul(b: &mut Builder, lhs: Value, rhs: Value) -> Result<Value> {
    let [l, r] = [lhs, rhs].map(|factor| b.ty(factor));
    ensure!(l.rank() > 0 && r.rank() > 0, "cannot multiply {l} by {r}");
    ensure!(l.shape()[l.rank() - 1].may_equal(r.shape()[r.rank().saturating_sub(2)]), "cannot multiply {l} by {r}");
    let equation = match (l.rank(), r.rank()) {
        (_, 1) => "...k,k->...",
        (1, _) => "k,...kj->...j",
        _ => "...ik,...kj->...ij",
    };
    einsum(b, equation, &[lhs, rhs])
}
