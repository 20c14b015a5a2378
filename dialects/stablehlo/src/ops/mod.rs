//! StableHLO, as JAX prints it, with the [`chlo`] functions, [`sdy`]'s shardings and the [`check`] ops of its test suite.
//!
//! The ops, their fields and their meaning are those of the StableHLO specification. They exist to be converted to
//! `graph` and `scan`, and are not evaluated. The verifier checks their structure: list lengths, dimension numbers and
//! the signatures of regions. The conversion checks sizes and result types, by inferring them again.

mod attributes;
mod broadcasting;
pub mod check;
pub mod chlo;
mod contraction;
mod control;
mod dimensions;
mod elementwise;
mod fourier;
mod indexing;
mod layout;
mod processes;
mod reduction;
mod scan;
pub mod sdy;
mod statistics;
mod syntax;

pub use attributes::{
    Algorithm, ComparisonDirection, ComparisonType, FftType, Flags, Padding, Precision, Precisions, RngAlgorithm,
    RngDistribution, Transposition, Truth,
};
pub use contraction::{Cholesky, Convolution, Dot, DotGeneral, DynamicConv, Einsum, TriangularSolve, UnaryEinsum};
pub use control::{Case, Composite, CustomCall, GetTupleElement, If, OptimizationBarrier, Return, Tuple, While};
pub use dimensions::{ConvDimensions, DotDimensions, GatherDimensions, RaggedDimensions, ScatterDimensions};
pub use elementwise::*;
pub use fourier::Fft;
pub use indexing::{
    DynamicGather, DynamicSlice, DynamicUpdateSlice, Gather, RealDynamicSlice, Scatter, Slice, TorchIndexSelect,
};
pub use layout::{
    Broadcast, BroadcastInDim, Concatenate, Constant, DynamicBroadcastInDim, DynamicIota, DynamicPad, DynamicReshape,
    GetDimensionSize, Iota, Pad, Reshape, Reverse, Transpose,
};
pub use processes::{
    AfterAll, AllGather, AllReduce, AllToAll, AsyncDone, AsyncStart, CollectiveBroadcast, CollectivePermute,
    CollectiveReduce, CreateToken, CrossReplicaSum, PartitionId, ReduceScatter, ReplicaId, future_contents, is_token,
};
pub use reduction::{Map, Reduce, ReduceWindow, SelectAndScatter, Sort};
pub use statistics::{BatchNormGrad, BatchNormInference, BatchNormTraining, Rng, RngBitGenerator};
use terrace_core::op::Constraint;
use terrace_core::{Context, Element, OpType, Type};

/// The dialects that this module registers.
pub const DIALECTS: [&str; 4] = ["stablehlo", "chlo", "sdy", "check"];

const FLOATS: Constraint = Constraint::new("a tensor of floats", |ty| ty.is_tensor() && ty.element().is_float());
const INEXACT: Constraint =
    Constraint::new("a tensor of floats or complex numbers", |ty| ty.is_tensor() && ty.element().is_inexact());
const INTEGERS: Constraint = Constraint::new("a tensor of integers", holds_integers);
const ONE_INTEGER: Constraint = Constraint::new("a tensor of one integer", |ty| holds_integers(ty) && ty.rank() == 0);
const SHAPE: Constraint =
    Constraint::new("a list of integers of static length", |ty| holds_integers(ty) && ty.rank() == 1 && ty.is_static());
const STATIC: Constraint = Constraint::new("a tensor of static shape", |ty| ty.is_tensor() && ty.is_static());
const RANK_ZERO: Constraint = Constraint::new("a tensor of rank 0", |ty| ty.is_tensor() && ty.rank() == 0);

fn holds_integers(ty: Type) -> bool {
    ty.is_tensor() && ty.element().is_integer() && ty.element() != Element::I1
}

fn rank_zero(element: Element) -> Type {
    Type::scalar(element).to_tensor()
}

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("stablehlo", "StableHLO, for import");
    for ops in [elementwise::OPS, layout::OPS, indexing::OPS, reduction::OPS, contraction::OPS, control::OPS] {
        context.add_ops(ops);
    }
    context.add_ops(fourier::OPS);
    context.add_ops(statistics::OPS);
    context.add_ops(processes::OPS);
    // JAX ends the comparators of its approximate top-k this way.
    context.attach(Return::info(), terrace_dialects::func::EndsFunctions);
    context.add_dialect("chlo", "The functions that accompany StableHLO");
    for ops in [chlo::OPS, broadcasting::OPS, scan::OPS] {
        context.add_ops(ops);
    }
    context.add_dialect("sdy", "The shardings that JAX attaches to StableHLO");
    context.add_ops(sdy::OPS);
    context.add_dialect("check", "The assertions of StableHLO's tests");
    context.add_ops(check::OPS);
}
