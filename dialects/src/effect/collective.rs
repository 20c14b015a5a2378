//! What the ranks compute together, however their data travels.

use std::fmt;
use std::ops::{Add, Mul};

use bytemuck::Pod;
use terrace_core::{Element, Result, Tensor, keywords};

use crate::graph::Function;

keywords! {
    /// How `effect.all_reduce` combines elements. For `i1`, a sum and a maximum are an or, and the others an and.
    Reduction { Sum = "sum", Product = "product", Min = "min", Max = "max" }
}

impl Reduction {
    /// The function of two elements.
    pub fn function(self, element: Element) -> Function {
        match (self, element) {
            (Self::Sum | Self::Max, Element::I1) => Function::Or,
            (Self::Product | Self::Min, Element::I1) => Function::And,
            (Self::Sum, _) => Function::Add,
            (Self::Product, _) => Function::Mul,
            (Self::Min, _) => Function::Min,
            (Self::Max, _) => Function::Max,
        }
    }

    /// Combines each element of `total` with that of `next`, which has its type and shape.
    pub fn accumulate(self, total: &mut Tensor, next: &Tensor) -> Result<()> {
        let (element, next) = (total.element(), next.expanded()?);
        match (self.function(element), element) {
            (Function::Add, Element::F32) => zip_in_place(total, &next, f32::add),
            (Function::Add, Element::F64) => zip_in_place(total, &next, f64::add),
            (Function::Mul, Element::F32) => zip_in_place(total, &next, f32::mul),
            (Function::Mul, Element::F64) => zip_in_place(total, &next, f64::mul),
            (function, _) => {
                let combined = total.iter().zip(next.iter()).map(|(x, y)| function.evaluate(&[x, y], element));
                Tensor::from_elements(element, total.shape(), combined).map(|combined| *total = combined)
            }
        }
    }
}

/// The fast way, for gradients.
fn zip_in_place<T: Pod>(total: &mut Tensor, next: &Tensor, combine: impl Fn(T, T) -> T) -> Result<()> {
    let next: &[T] = bytemuck::cast_slice(next.bytes().expect("it was expanded"));
    let total: &mut [T] = bytemuck::cast_slice_mut(total.bytes_mut()?);
    total.iter_mut().zip(next).for_each(|(total, &next)| *total = combine(*total, next));
    Ok(())
}

/// An op that every rank of a job takes part in. It displays as the op is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Collective {
    /// `effect.all_reduce`.
    Reduce(Reduction),
    /// `effect.all_gather`.
    Gather,
    /// `effect.broadcast`.
    Broadcast {
        /// The rank whose tensor all get.
        root: usize,
    },
}

impl Collective {
    /// What every rank gets, from the tensor of each. There is at least one, and all have one type and shape.
    pub fn outcome(self, values: &[Tensor]) -> Result<Tensor> {
        let (first, others) = values.split_first().expect("a job has a rank");
        match self {
            Self::Reduce(reduction) => {
                let mut total = first.clone();
                others.iter().try_for_each(|next| reduction.accumulate(&mut total, next)).map(|()| total)
            }
            Self::Gather => {
                let mut stacked = Tensor::zeros(first.element(), &[&[values.len() as i64], first.shape()].concat())?;
                let row_bytes = (first.count() * first.element().bytes()).max(1);
                for (row, value) in stacked.bytes_mut()?.chunks_exact_mut(row_bytes).zip(values) {
                    row.copy_from_slice(value.expanded()?.bytes().expect("it was expanded"));
                }
                Ok(stacked)
            }
            Self::Broadcast { root } => Ok(values[root].clone()),
        }
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reduce(reduction) => write!(f, "all_reduce {}", reduction.keyword()),
            Self::Gather => f.write_str("all_gather"),
            Self::Broadcast { root } => write!(f, "broadcast from {root}"),
        }
    }
}
