//! The rule of each operator, by family.

mod activations;
mod attention;
mod control;
mod convolution;
mod detection;
mod elementwise;
mod indexing;
mod layout;
mod losses;
mod normalization;
mod pooling;
mod products;
mod quantization;
mod random;
mod recurrent;
mod reduction;
mod resize;
mod sampling;
mod selection;
mod sequences;
mod signal;
mod slicing;
mod values;
mod window;

use super::operator::Operator;

pub(super) static ALL: &[&[Operator]] = &[
    activations::OPERATORS,
    attention::OPERATORS,
    control::OPERATORS,
    convolution::OPERATORS,
    detection::OPERATORS,
    elementwise::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    losses::OPERATORS,
    normalization::OPERATORS,
    pooling::OPERATORS,
    products::OPERATORS,
    quantization::OPERATORS,
    random::OPERATORS,
    recurrent::OPERATORS,
    reduction::OPERATORS,
    resize::OPERATORS,
    sampling::OPERATORS,
    selection::OPERATORS,
    sequences::OPERATORS,
    signal::OPERATORS,
    slicing::OPERATORS,
    values::OPERATORS,
];

/// What nearly every rule is written with.
mod prelude {
    pub(super) use terrace_core::{Affine, Builder, Element, Result, Scalar, Value, bail, ensure};
    pub(super) use terrace_dialects::graph::{self, Function, Predicate};
    pub(super) use terrace_dialects::{index, shape};

    pub(super) use crate::conversion::loops::{self, Step};
    pub(super) use crate::conversion::node::{self, Item, Node};
    pub(super) use crate::conversion::operator::operators;
    pub(super) use terrace_dialects::build::broadcast::{self, map};
    pub(super) use terrace_dialects::build::einsum::{einsum, matmul};
    pub(super) use terrace_dialects::build::formula::{Term, formula};
    pub(super) use terrace_dialects::build::indices::*;
    pub(super) use terrace_dialects::build::reductions::*;
    pub(super) use terrace_dialects::build::sizes;
    pub(super) use terrace_dialects::build::tensors::*;
}
