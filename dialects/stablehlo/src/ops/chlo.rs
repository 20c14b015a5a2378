//! CHLO: functions that StableHLO itself lacks.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{Attribute, Behavior, Body, Result, Tensor, Type, bail, ensure, ops};
use terrace_dialects::graph::one_type;
use terrace_dialects::shape::check_dimensions;

pub use super::broadcasting::*;
use super::elementwise::verify_uniform;
pub use super::scan::Scan;
use super::{FLOATS, INEXACT, INTEGERS, RaggedDimensions, Truth};

macro_rules! functions {
    ($($(#[doc = $doc:literal])* $op:ident $name:literal ($first:ident $(, $rest:ident)*) $types:ident;)*) => {
        ops! {
            /// The `k` greatest elements along the last dimension, greatest first, and their positions as `i32`.
            TopK("chlo.top_k") {
                operands { operand: one(TENSOR) }
                attributes { k: usize, is_stable: Option<Truth> }
                results { results: many(TENSOR) }
                traits { PURE }
                syntax "($operand, k = $k$(, is_stable = $is_stable)?)$attrs : $type(operand) -> ($type(results))"
            }

            /// A constant.
            Constant("chlo.constant") {
                attributes { value: Tensor }
                infers { result: one(TENSOR) }
                traits { PURE }
                syntax "$attrs $value"
            }

            /// One number, repeated to the shape of the operand.
            ConstantLike("chlo.constant_like") {
                operands { operand: one(TENSOR) }
                attributes { value: Attribute }
                results { result: one(TENSOR) }
                traits { PURE }
            }

            /// A `stablehlo.dot_general` in which one dimension of `lhs` is cut into groups of the given sizes. If that
            /// dimension is summed, each group gives its own result. If it is free, each meets its own part of `rhs`.
            RaggedDot("chlo.ragged_dot") {
                operands { lhs: one(TENSOR), rhs: one(TENSOR), group_sizes: one(INTEGERS) }
                attributes { ragged_dot_dimension_numbers: RaggedDimensions }
                results { result: one(TENSOR) }
                traits { PURE }
            }

            /// Whether each element is infinite.
            IsInf("chlo.is_inf") {
                operands { operand: one(FLOATS) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $type(operand) -> $type(result)"
            }

            /// Whether each element is positive infinity.
            IsPosInf("chlo.is_pos_inf") {
                operands { operand: one(FLOATS) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $type(operand) -> $type(result)"
            }

            /// Whether each element is negative infinity.
            IsNegInf("chlo.is_neg_inf") {
                operands { operand: one(FLOATS) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $type(operand) -> $type(result)"
            }

            $(
                $(#[doc = $doc])*
                $op(concat!("chlo.", $name)) {
                    operands { $first: one($types) $(, $rest: one($types))* }
                    results { result: one($types) }
                    traits { PURE }
                    syntax concat!(
                        "$", stringify!($first), $(", $", stringify!($rest),)*
                        "$attrs : $type(", stringify!($first), $("), $type(", stringify!($rest),)* ") -> $type(result)"
                    )
                }
            )*
        }

        $(impl Behavior for $op {
            fn verify(self, body: &Body) -> Result<()> {
                verify_uniform(body, self.op())
            }
        })*
    };
}

functions! {
    /// `operand * operand`.
    Square "square" (operand) TENSOR;
    /// The tangent.
    Tan "tan" (operand) INEXACT;
    /// The inverse sine.
    Asin "asin" (operand) INEXACT;
    /// The inverse cosine.
    Acos "acos" (operand) INEXACT;
    /// The inverse tangent.
    Atan "atan" (operand) INEXACT;
    /// The hyperbolic sine.
    Sinh "sinh" (operand) INEXACT;
    /// The hyperbolic cosine.
    Cosh "cosh" (operand) INEXACT;
    /// The inverse hyperbolic sine.
    Asinh "asinh" (operand) INEXACT;
    /// The inverse hyperbolic cosine.
    Acosh "acosh" (operand) INEXACT;
    /// The inverse hyperbolic tangent.
    Atanh "atanh" (operand) INEXACT;
    /// The error function.
    Erf "erf" (operand) FLOATS;
    /// `1 - erf(operand)`.
    Erfc "erfc" (operand) FLOATS;
    /// The inverse of the error function.
    ErfInv "erf_inv" (operand) FLOATS;
    /// The logarithm of the magnitude of the gamma function.
    Lgamma "lgamma" (operand) FLOATS;
    /// The derivative of `chlo.lgamma`.
    Digamma "digamma" (operand) FLOATS;
    /// The derivative of `chlo.digamma` of the order `n`.
    Polygamma "polygamma" (n, x) FLOATS;
    /// Hurwitz's zeta function: the sum of `(q + k)^-x` from `k = 0` on.
    Zeta "zeta" (x, q) FLOATS;
    /// The modified Bessel function of the first kind and order 1, times `exp(-abs(operand))`.
    BesselI1e "bessel_i1e" (operand) FLOATS;
    /// The complex conjugate, which for a real number is itself.
    Conj "conj" (operand) TENSOR;
    /// The high half of the full product of two integers.
    MulHi "mulhi" (lhs, rhs) INTEGERS;
    /// The neighbour of `from` in the direction of `toward`.
    NextAfter "next_after" (from, toward) FLOATS;
}

impl Behavior for Constant {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(self.value(body).ty())
    }
}

impl Behavior for RaggedDot {
    fn verify(self, body: &Body) -> Result<()> {
        let numbers = self.ragged_dot_dimension_numbers(body);
        let [ragged] = numbers.lhs_ragged_dimensions[..] else { bail!("there must be one ragged dimension") };
        let paired = [numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions].concat();
        let rank = body.ty(self.lhs(body)).rank();
        check_dimensions(&[ragged], rank)?;
        check_dimensions(&paired, rank)?;
        let groups = usize::from(!paired.contains(&ragged));
        ensure!(numbers.rhs_group_dimensions.len() == groups, "`rhs` must have {groups} dimensions of groups");
        ensure!(body.ty(self.group_sizes(body)).rank() > 0, "the sizes of the groups must have a dimension");
        Ok(())
    }
}

impl Behavior for ConstantLike {}
impl Behavior for IsInf {}
impl Behavior for IsPosInf {}
impl Behavior for IsNegInf {}

impl Behavior for TopK {
    fn verify(self, body: &Body) -> Result<()> {
        let (ty, k) = (body.ty(self.operand(body)), self.k(body));
        let fits = ty.shape().last().is_some_and(|size| size.get().is_none_or(|size| k as i64 <= size));
        ensure!(fits, "{ty} does not have {k} elements along a last dimension");
        ensure!(self.results(body).len() == 2, "the results are the values and their positions");
        Ok(())
    }
}
