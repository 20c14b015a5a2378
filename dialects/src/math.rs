//! A subset of upstream MLIR's `math`, in its spelling and with its meaning.

pub use functions::*;

pub(crate) fn register(context: &mut terrace_core::Context) {
    context.add_dialect("math", "Mathematical functions, as in upstream MLIR");
    functions::register(context);
}

mod functions {
    crate::arith::upstream_ops! {
        "math";
        functions {
            AbsI "absi" (operand) = Abs as Signed;
            CtPop "ctpop" (operand) = Popcount as Signless;
            Ctlz "ctlz" (operand) = LeadingZeros as Signless;
            AbsF "absf" (operand) = Abs as Float;
            CopySign "copysign" (lhs, rhs) = CopySign as Float;
            Floor "floor" (operand) = Floor as Float;
            Ceil "ceil" (operand) = Ceil as Float;
            Trunc "trunc" (operand) = Trunc as Float;
            Round "round" (operand) = Round as Float;
            RoundEven "roundeven" (operand) = RoundEven as Float;
            Fma "fma" (lhs, rhs, addend) = Fma as Float;
            Sqrt "sqrt" (operand) = Sqrt as Float;
            Rsqrt "rsqrt" (operand) = Rsqrt as Float;
            Cbrt "cbrt" (operand) = Cbrt as Float;
            PowF "powf" (lhs, rhs) = Pow as Float;
            Exp "exp" (operand) = Exp as Float;
            Expm1 "expm1" (operand) = Expm1 as Float;
            Log "log" (operand) = Log as Float;
            Log1p "log1p" (operand) = Log1p as Float;
            Tanh "tanh" (operand) = Tanh as Float;
            Sin "sin" (operand) = Sin as Float;
            Cos "cos" (operand) = Cos as Float;
            Tan "tan" (operand) = Tan as Float;
            Atan2 "atan2" (lhs, rhs) = Atan2 as Float;
            Erf "erf" (operand) = Erf as Float;
            Erfc "erfc" (operand) = Erfc as Float;
        }
        casts {}
    }
}
