//! The elementwise ops.

use terrace_core::op::constraint::TENSOR;
use terrace_core::text::{Parser, Printer};
use terrace_core::{Behavior, Body, Element, Op, OpState, OpType, Result, Scalar, Value, ensure, ops};

use super::syntax::expect_all;
use super::{ComparisonDirection, ComparisonType, FLOATS};

/// Declares an op for each function whose operands and result all have one type.
macro_rules! functions {
    ($($(#[doc = $doc:literal])* $op:ident $name:literal ($first:ident $(, $rest:ident)*);)*) => {
        ops! {
            $(
                $(#[doc = $doc])*
                $op(concat!("stablehlo.", $name)) {
                    operands { $first: one(TENSOR) $(, $rest: one(TENSOR))* }
                    results { result: one(TENSOR) }
                    traits { PURE }
                    syntax concat!("$", stringify!($first), $(", $", stringify!($rest),)* "$attrs : $common_type")
                }
            )*

            /// The magnitude, which for a complex number is real.
            Abs("stablehlo.abs") {
                operands { operand: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $common_type"
            }

            /// The real part, which is all of a real number.
            Real("stablehlo.real") {
                operands { operand: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $common_type"
            }

            /// The imaginary part, which is zero for a real number.
            Imag("stablehlo.imag") {
                operands { operand: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $common_type"
            }

            /// The complex numbers with these real and imaginary parts.
            Complex("stablehlo.complex") {
                operands { lhs: one(FLOATS), rhs: one(FLOATS) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$lhs, $rhs$attrs :"
            }

            /// Compares two tensors.
            Compare("stablehlo.compare") {
                operands { lhs: one(TENSOR), rhs: one(TENSOR) }
                attributes { comparison_direction: ComparisonDirection, compare_type: Option<ComparisonType> }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$comparison_direction, $lhs, $rhs$(, $compare_type)?$attrs : $signature"
            }

            /// `on_true` where `pred` holds, and `on_false` elsewhere. One truth may stand for all.
            Select("stablehlo.select") {
                operands { pred: one(TENSOR), on_true: one(TENSOR), on_false: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$pred, $on_true, $on_false$attrs :"
            }

            /// Keeps each element between two bounds, either of which may be one number.
            Clamp("stablehlo.clamp") {
                operands { min: one(TENSOR), operand: one(TENSOR), max: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$min, $operand, $max$attrs : $common_type"
            }

            /// The same numbers in another type.
            Convert("stablehlo.convert") {
                operands { operand: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $common_type"
            }

            /// The same bits in another type. The narrower type has one more dimension, with the low bits first.
            BitcastConvert("stablehlo.bitcast_convert") {
                operands { operand: one(TENSOR) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $signature"
            }

            /// Whether each element is neither infinite nor NaN.
            IsFinite("stablehlo.is_finite") {
                operands { operand: one(FLOATS) }
                results { result: one(TENSOR) }
                traits { PURE }
                syntax "$operand$attrs : $signature"
            }

            /// Rounds to a narrower floating-point format, and keeps the type.
            ReducePrecision("stablehlo.reduce_precision") {
                operands { operand: one(FLOATS) }
                attributes { exponent_bits: usize, mantissa_bits: usize }
                results { result: one(FLOATS) }
                traits { PURE }
                syntax "%operand, format = e5m10 : type"
            }
        }

        $(impl Behavior for $op {
            fn verify(self, body: &Body) -> Result<()> {
                verify_uniform(body, self.op())
            }
        })*
    };
}

functions! {
    /// `lhs + rhs`, which on `i1` is or.
    Add "add" (lhs, rhs);
    /// `lhs - rhs`.
    Subtract "subtract" (lhs, rhs);
    /// `lhs * rhs`, which on `i1` is and.
    Multiply "multiply" (lhs, rhs);
    /// `lhs * rhs + addend`, rounded once.
    Fma "fma" (lhs, rhs, addend);
    /// `lhs / rhs`.
    Divide "divide" (lhs, rhs);
    /// The remainder, with the sign of `lhs`.
    Remainder "remainder" (lhs, rhs);
    /// `lhs` to the power `rhs`.
    Power "power" (lhs, rhs);
    /// The lesser operand.
    Minimum "minimum" (lhs, rhs);
    /// The greater operand.
    Maximum "maximum" (lhs, rhs);
    /// `-operand`.
    Negate "negate" (operand);
    /// -1 or 1. Zeros and NaN stay as they are.
    Sign "sign" (operand);
    /// Bitwise and.
    And "and" (lhs, rhs);
    /// Bitwise or.
    Or "or" (lhs, rhs);
    /// Bitwise exclusive or.
    Xor "xor" (lhs, rhs);
    /// Bitwise not.
    Not "not" (operand);
    /// Shifts left.
    ShiftLeft "shift_left" (lhs, rhs);
    /// Shifts right, bringing in zeros.
    ShiftRightLogical "shift_right_logical" (lhs, rhs);
    /// Shifts right, bringing in copies of the top bit.
    ShiftRightArithmetic "shift_right_arithmetic" (lhs, rhs);
    /// The number of bits that are set.
    Popcnt "popcnt" (operand);
    /// The number of zeros above the highest bit that is set.
    CountLeadingZeros "count_leading_zeros" (operand);
    /// Rounds down.
    Floor "floor" (operand);
    /// Rounds up.
    Ceil "ceil" (operand);
    /// Rounds to nearest, with ties away from zero.
    RoundNearestAfz "round_nearest_afz" (operand);
    /// Rounds to nearest, with ties to even.
    RoundNearestEven "round_nearest_even" (operand);
    /// The square root.
    Sqrt "sqrt" (operand);
    /// `1 / sqrt(operand)`.
    Rsqrt "rsqrt" (operand);
    /// The cube root.
    Cbrt "cbrt" (operand);
    /// The exponential.
    Exponential "exponential" (operand);
    /// `exp(operand) - 1`.
    ExponentialMinusOne "exponential_minus_one" (operand);
    /// 2 to the power `operand`.
    Exp2 "exp2" (operand);
    /// The logarithm to the base 2.
    Log2 "log2" (operand);
    /// The natural logarithm.
    Log "log" (operand);
    /// `log(1 + operand)`.
    LogPlusOne "log_plus_one" (operand);
    /// The hyperbolic tangent.
    Tanh "tanh" (operand);
    /// `1 / (1 + exp(-operand))`.
    Logistic "logistic" (operand);
    /// The sine.
    Sine "sine" (operand);
    /// The cosine.
    Cosine "cosine" (operand);
    /// The tangent.
    Tan "tan" (operand);
    /// The angle of the point whose ordinate is `lhs` and whose abscissa is `rhs`.
    Atan2 "atan2" (lhs, rhs);
}

/// Checks that some values could have one type, once their dynamic sizes are known.
pub(super) fn verify_alike(body: &Body, values: &[Value]) -> Result<()> {
    let first = body.ty(values[0]);
    for ty in values.iter().map(|&value| body.ty(value)) {
        ensure!(ty.element() == first.element() && ty.shape_may_equal(first), "the types differ: {first} and {ty}");
    }
    Ok(())
}

/// Checks that an op's operands and result could have one type.
pub(super) fn verify_uniform(body: &Body, op: Op) -> Result<()> {
    body.operands(op).iter().try_for_each(|&operand| verify_alike(body, &[operand, body.result(op)]))
}

/// Implements `Behavior` for ops that give a real number for each element.
macro_rules! gives_a_part {
    ($($op:ty),*) => {$(
        impl Behavior for $op {
            fn verify(self, body: &Body) -> Result<()> {
                verify_part(body, self.result(body), self.operand(body))
            }
        }
    )*};
}

gives_a_part!(Abs, Real, Imag);

/// Checks that one value could have the type of a part of another.
fn verify_part(body: &Body, part: Value, whole: Value) -> Result<()> {
    let (part, whole) = (body.ty(part), body.ty(whole));
    ensure!(
        part.element() == whole.element().part() && part.shape_may_equal(whole),
        "the types differ: {whole} and {part}"
    );
    Ok(())
}

impl Behavior for Complex {
    fn verify(self, body: &Body) -> Result<()> {
        ensure!(body.ty(self.result(body)).is_complex(), "the result must be complex");
        [self.lhs(body), self.rhs(body)].into_iter().try_for_each(|part| verify_part(body, part, self.result(body)))
    }

    /// The short form has the result's type alone.
    fn parse(parser: &mut Parser) -> Result<OpState> {
        let mut state = parser.declared_syntax(Self::info())?;
        let results = if parser.at("(") { parser.signature(state.operands_mut())? } else { vec![parser.ty()?] };
        Ok(state.with_results(results))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let ty = body.ty(self.result(body));
        printer.declared_syntax(self.op());
        printer.space();
        if body.operands(self.op()).iter().all(|&part| body.ty(part).shape() == ty.shape()) {
            printer.text(ty);
        } else {
            printer.signature(self.op());
        }
    }
}

impl Behavior for Compare {
    fn verify(self, body: &Body) -> Result<()> {
        let element = body.ty(self.lhs(body)).element();
        let fits = match self.compare_type(body) {
            Some(ComparisonType::Float) => element.is_inexact(),
            Some(ComparisonType::TotalOrder) => element.is_float(),
            Some(ComparisonType::Signed) => element.is_signed(),
            Some(ComparisonType::Unsigned) => element.is_unsigned() || element == Element::I1,
            Some(ComparisonType::None) | None => true,
        };
        ensure!(fits, "this type of comparison is not for {element}");
        verify_alike(body, body.operands(self.op()))
    }
}

impl Behavior for Select {
    fn verify(self, body: &Body) -> Result<()> {
        let pred = body.ty(self.pred(body));
        ensure!(pred.element() == Element::I1, "the predicate must hold i1, not {}", pred.element());
        verify_alike(body, &[self.on_true(body), self.on_false(body), self.result(body)])
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let mut state = parser.declared_syntax(Self::info())?;
        if parser.at("(") {
            let results = parser.signature(state.operands_mut())?;
            return Ok(state.with_results(results));
        }
        let (location, pred) = (parser.location(), parser.ty()?);
        parser.expect(",")?;
        let ty = parser.ty()?;
        parser.check_types(state.operands_mut(), &[pred, ty, ty], &location)?;
        Ok(state.with_results([ty]))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        printer.declared_syntax(self.op());
        printer.space();
        if body.types(&[self.on_true(body), self.on_false(body)]) == [body.ty(self.result(body)); 2] {
            printer.types_of(&[self.pred(body), self.result(body)]);
        } else {
            printer.signature(self.op());
        }
    }
}

impl Behavior for Clamp {}

impl Behavior for Convert {}

impl Behavior for BitcastConvert {}

impl Behavior for IsFinite {}

impl Behavior for ReducePrecision {
    fn verify(self, body: &Body) -> Result<()> {
        ensure!(self.exponent_bits(body) > 0, "the format needs at least one bit of exponent");
        verify_uniform(body, self.op())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let mut state = OpState::new(Self::info());
        state.set_operands(0, &[parser.operand()?]);
        expect_all(parser, &[",", "format", "="])?;
        let widths = parser.peek(0).strip_prefix('e').and_then(|format| format.split_once('m'));
        let widths = widths.and_then(|(exponent, mantissa)| exponent.parse::<i32>().ok().zip(mantissa.parse().ok()));
        let widths = widths.ok_or_else(|| parser.expected("a format such as `e5m10`"))?;
        for (slot, bits) in <[i32; 2]>::from(widths).into_iter().enumerate() {
            state.set_slot(slot, Some(Scalar::int(Element::I32, bits.into()).into()));
        }
        parser.word()?;
        let state = state.with_attributes(&parser.optional_dictionary()?);
        parser.expect(":")?;
        let results = parser.common_type(state.operands(0))?;
        Ok(state.with_results(results))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        printer.space();
        printer.value(self.operand(body));
        printer.text(format_args!(", format = e{}m{}", self.exponent_bits(body), self.mantissa_bits(body)));
        printer.attributes(self.op(), &["exponent_bits", "mantissa_bits"]);
        printer.text(" : ");
        printer.common_type(self.op());
    }
}
