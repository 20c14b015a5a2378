//! CHLO's elementwise ops that broadcast their operands together first, as NumPy does.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Body, Result, ensure, ops};
use terrace_dialects::shape::{check_dimensions, check_rank};

use super::{ComparisonDirection, ComparisonType};

macro_rules! functions {
    ($($op:ident $dialect:literal $name:literal;)*) => {
        ops! {
            $(
                #[doc = concat!("`", $dialect, ".", $name, "` of operands that are broadcast together.")]
                $op(concat!("chlo.broadcast_", $name)) {
                    operands { lhs: one(TENSOR), rhs: one(TENSOR) }
                    attributes { broadcast_dimensions: Option<Vec<usize>> }
                    results { result: one(TENSOR) }
                    traits { PURE }
                    syntax "$lhs, $rhs$attrs : $signature"
                }
            )*

            /// `stablehlo.compare` of operands that are broadcast together. Here and in the other such ops, the
            /// dimensions of the operand of lower rank go to the `broadcast_dimensions`, or else to the last ones.
            BroadcastCompare("chlo.broadcast_compare") {
                operands { lhs: one(TENSOR), rhs: one(TENSOR) }
                attributes {
                    broadcast_dimensions: Option<Vec<usize>>,
                    comparison_direction: ComparisonDirection,
                    compare_type: Option<ComparisonType>,
                }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$lhs, $rhs$attrs : $signature"
            }

            /// `stablehlo.select` of operands that are broadcast together.
            BroadcastSelect("chlo.broadcast_select") {
                operands { pred: one(TENSOR), on_true: one(TENSOR), on_false: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$pred, $on_true, $on_false$attrs : $signature"
            }
        }

        functions!(@verify $($op)* BroadcastCompare);

        /// The name of each of these ops, and that of the op which it applies to its broadcast operands.
        pub const BROADCASTING_OPS: &[(&str, &str)] = &[
            $((concat!("chlo.broadcast_", $name), concat!($dialect, ".", $name)),)*
            ("chlo.broadcast_compare", "stablehlo.compare"),
            ("chlo.broadcast_select", "stablehlo.select"),
        ];
    };
    (@verify $($op:ident)*) => {$(
        impl Behavior for $op {
            fn verify(self, body: &Body) -> Result<()> {
                let ranks = [self.lhs(body), self.rhs(body)].map(|operand| body.ty(operand).rank());
                self.broadcast_dimensions(body).map_or(Ok(()), |dimensions| verify_placement(&dimensions, ranks))
            }
        }
    )*};
}

functions! {
    BroadcastAdd "stablehlo" "add";
    BroadcastSubtract "stablehlo" "subtract";
    BroadcastMultiply "stablehlo" "multiply";
    BroadcastDivide "stablehlo" "divide";
    BroadcastRemainder "stablehlo" "remainder";
    BroadcastPower "stablehlo" "power";
    BroadcastMinimum "stablehlo" "minimum";
    BroadcastMaximum "stablehlo" "maximum";
    BroadcastAnd "stablehlo" "and";
    BroadcastOr "stablehlo" "or";
    BroadcastXor "stablehlo" "xor";
    BroadcastShiftLeft "stablehlo" "shift_left";
    BroadcastShiftRightLogical "stablehlo" "shift_right_logical";
    BroadcastShiftRightArithmetic "stablehlo" "shift_right_arithmetic";
    BroadcastAtan2 "stablehlo" "atan2";
    BroadcastComplex "stablehlo" "complex";
    BroadcastNextAfter "chlo" "next_after";
    BroadcastPolygamma "chlo" "polygamma";
    BroadcastZeta "chlo" "zeta";
}

impl Behavior for BroadcastSelect {}

fn verify_placement(dimensions: &[usize], [lhs, rhs]: [usize; 2]) -> Result<()> {
    // Operands of one rank have nothing to place.
    if dimensions.is_empty() && lhs == rhs {
        return Ok(());
    }
    check_rank("broadcast dimensions", dimensions, lhs.min(rhs))?;
    ensure!(dimensions.is_sorted(), "the broadcast dimensions must increase");
    check_dimensions(dimensions, lhs.max(rhs))
}
