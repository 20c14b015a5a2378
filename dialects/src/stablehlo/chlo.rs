//! CHLO: functions that StableHLO itself lacks.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Body, Result, ensure, ops};

use super::FLOATS;
use super::elementwise::verify_uniform;

macro_rules! functions {
    ($($(#[doc = $doc:literal])* $op:ident $name:literal ($first:ident $(, $rest:ident)*) $types:ident;)*) => {
        ops! {
            /// The `k` greatest elements along the last dimension, greatest first, and their positions as `i32`.
            TopK("chlo.top_k") {
                operands { operand: one(TENSOR) }
                attributes { k: usize }
                results { results: many(TENSOR) }
                traits { PURE }
                syntax "($operand, k = $k)$attrs : $type(operand) -> ($type(results))"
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
    Tan "tan" (operand) FLOATS;
    /// The inverse sine.
    Asin "asin" (operand) FLOATS;
    /// The inverse cosine.
    Acos "acos" (operand) FLOATS;
    /// The inverse tangent.
    Atan "atan" (operand) FLOATS;
    /// The hyperbolic sine.
    Sinh "sinh" (operand) FLOATS;
    /// The hyperbolic cosine.
    Cosh "cosh" (operand) FLOATS;
    /// The inverse hyperbolic sine.
    Asinh "asinh" (operand) FLOATS;
    /// The inverse hyperbolic cosine.
    Acosh "acosh" (operand) FLOATS;
    /// The inverse hyperbolic tangent.
    Atanh "atanh" (operand) FLOATS;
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
    /// The neighbour of `from` in the direction of `toward`.
    NextAfter "next_after" (from, toward) FLOATS;
}

impl Behavior for TopK {
    fn verify(self, body: &Body) -> Result<()> {
        let (ty, k) = (body.ty(self.operand(body)), self.k(body));
        let fits = ty.shape().last().is_some_and(|size| size.get().is_none_or(|size| k as i64 <= size));
        ensure!(fits, "{ty} does not have {k} elements along a last dimension");
        ensure!(self.results(body).len() == 2, "the results are the values and their positions");
        Ok(())
    }
}
