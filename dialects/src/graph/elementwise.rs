//! The op of each elementwise [`Function`].

use smallvec::SmallVec;
use terrace_core::op::constraint::NUMERIC;
use terrace_core::{
    Behavior, Body, Builder, Context, Datum, Element, Machine, Op, OpState, OpType, Result, Scalar, Tensor, Type,
    Value, ensure, ops,
};

use super::{Function, Predicate, one, one_type};
use crate::shape::common_shape;

/// An interface: the function that an op applies.
#[derive(Clone, Copy)]
struct Applies(fn(Op, &Body) -> Function);

/// Declares an op for each function whose operands all have one type, from which the result's follows.
macro_rules! functions {
    ($($(#[doc = $doc:literal])* $function:ident $name:literal ($first:ident $(, $rest:ident)*) $($trait:ident)?;)*) => {
        ops! {
            $(
                $(#[doc = $doc])*
                $function(concat!("graph.", $name)) {
                    operands { $first: one(NUMERIC) $(, $rest: one(NUMERIC))* }
                    infers { result: one(NUMERIC) }
                    traits { PURE, ELEMENTWISE, SAME_SHAPE $(, $trait)? }
                    syntax concat!("$", stringify!($first), $(", $", stringify!($rest),)* "$attrs : $type(result)")
                }
            )*

            /// Compares two numbers. Complex ones go by their real parts, and then by their imaginary parts.
            Compare("graph.compare") {
                operands { lhs: one(NUMERIC), rhs: one(NUMERIC) }
                attributes { predicate: Predicate }
                infers { result: one(NUMERIC) }
                traits { PURE, ELEMENTWISE, SAME_SHAPE }
                syntax "$predicate, $lhs, $rhs$attrs : $type(lhs)"
            }

            /// `on_true` where the condition holds, and `on_false` elsewhere.
            Select("graph.select") {
                operands { condition: one(NUMERIC), on_true: one(NUMERIC), on_false: one(NUMERIC) }
                infers { result: one(NUMERIC) }
                traits { PURE, ELEMENTWISE, SAME_SHAPE }
                syntax "$condition, $on_true, $on_false$attrs : $type(result)"
            }

            /// The same number in another type. Integers wrap. Floats round to nearest, or to an integer they truncate
            /// and saturate, with 0 for NaN. An integer reaches `f16` or `bf16` through `f32`. Only zero is false.
            /// A real number gains an imaginary part of +0, and a complex number that becomes real loses its own.
            Convert("graph.convert") {
                operands { operand: one(NUMERIC) }
                results { result: one(NUMERIC) }
                traits { PURE, ELEMENTWISE, SAME_SHAPE }
                syntax "$operand$attrs : $type(operand) to $type(result)"
            }

            /// The same bits in another type of the same width. Neither type is complex.
            Bitcast("graph.bitcast") {
                operands { operand: one(NUMERIC) }
                results { result: one(NUMERIC) }
                traits { PURE, ELEMENTWISE, SAME_SHAPE }
                syntax "$operand$attrs : $type(operand) to $type(result)"
            }
        }

        functions!(@impl $($function)* Compare Select Convert Bitcast);

        pub(super) fn register(context: &mut Context) {
            context.add_ops(OPS);
            $(context.attach($function::info(), Applies(|_, _| Function::$function));)*
            context.attach(Compare::info(), Applies(|op, body| Function::Compare(Compare(op).predicate(body))));
            context.attach(Select::info(), Applies(|_, _| Function::Select));
            context.attach(Convert::info(), Applies(|_, _| Function::Convert));
            context.attach(Bitcast::info(), Applies(|_, _| Function::Bitcast));
        }

        impl Function {
            /// The contents of the op that applies it.
            pub fn state(self, operands: &[Value]) -> OpState {
                let info = match self {
                    $(Self::$function => $function::info(),)*
                    Self::Compare(predicate) => return Compare::state(operands[0], operands[1], predicate),
                    Self::Select => Select::info(),
                    Self::Convert => Convert::info(),
                    Self::Bitcast => Bitcast::info(),
                };
                let mut state = OpState::new(info);
                state.set_all_operands(operands).expect("the function gets the operands that it takes");
                state
            }
        }
    };
    (@impl $($op:ident)*) => {$(
        impl Behavior for $op {
            fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
                infer(self.0, body)
            }

            fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
                let function = function(body, self.0).expect("the op is registered");
                map_elements(self.0, body, machine, |operands, result| function.evaluate(operands, result))
            }
        }
    )*};
}

functions! {
    /// `lhs + rhs`. Integers wrap, here and in all the ops below.
    Add "add" (lhs, rhs) COMMUTATIVE;
    /// `lhs - rhs`.
    Sub "sub" (lhs, rhs);
    /// `lhs * rhs`.
    Mul "mul" (lhs, rhs) COMMUTATIVE;
    /// `lhs / rhs`. Integers round toward zero, `x / 0` has all bits set, and `MIN / -1` is `MIN`.
    Div "div" (lhs, rhs);
    /// The remainder, with the sign of `lhs`. For integers `x % 0` is `x`.
    Rem "rem" (lhs, rhs);
    /// `lhs` to the power `rhs`. A negative integer power is 0, except of 1 and -1.
    Pow "pow" (lhs, rhs);
    /// The lesser operand. It is NaN if either is, and -0 is less than +0.
    Min "min" (lhs, rhs) COMMUTATIVE;
    /// The greater operand. It is NaN if either is, and +0 is greater than -0.
    Max "max" (lhs, rhs) COMMUTATIVE;
    /// `-operand`.
    Neg "neg" (operand);
    /// The magnitude, which for a complex number is real.
    Abs "abs" (operand);
    /// -1 or 1, or a complex number over its magnitude. Zeros and NaN stay as they are.
    Sign "sign" (operand);
    /// Bitwise and.
    And "and" (lhs, rhs) COMMUTATIVE;
    /// Bitwise or.
    Or "or" (lhs, rhs) COMMUTATIVE;
    /// Bitwise exclusive or.
    Xor "xor" (lhs, rhs) COMMUTATIVE;
    /// Bitwise not.
    Not "not" (operand);
    /// Shifts left. The count is unsigned, and one of the width or more gives 0.
    ShiftLeft "shift_left" (lhs, rhs);
    /// Shifts right, bringing in zeros. The count is unsigned, and one of the width or more gives 0.
    ShiftRightLogical "shift_right_logical" (lhs, rhs);
    /// Shifts right, bringing in copies of the top bit. The count is unsigned, and may be the width or more.
    ShiftRightArithmetic "shift_right_arithmetic" (lhs, rhs);
    /// The number of bits that are set.
    Popcount "popcount" (operand);
    /// The number of zeros above the highest bit that is set.
    LeadingZeros "leading_zeros" (operand);
    /// Rounds down.
    Floor "floor" (operand);
    /// Rounds up.
    Ceil "ceil" (operand);
    /// Rounds toward zero.
    Trunc "trunc" (operand);
    /// Rounds to nearest, with ties away from zero.
    Round "round" (operand);
    /// Rounds to nearest, with ties to even.
    RoundEven "round_even" (operand);
    /// The magnitude of `lhs` with the sign of `rhs`.
    CopySign "copy_sign" (lhs, rhs);
    /// `lhs * rhs + addend`, rounded once.
    Fma "fma" (lhs, rhs, addend) COMMUTATIVE;
    /// The square root.
    Sqrt "sqrt" (operand);
    /// `1 / sqrt(operand)`.
    Rsqrt "rsqrt" (operand);
    /// The cube root.
    Cbrt "cbrt" (operand);
    /// The exponential.
    Exp "exp" (operand);
    /// `exp(operand) - 1`, accurate near zero.
    Expm1 "expm1" (operand);
    /// The natural logarithm.
    Log "log" (operand);
    /// `log(1 + operand)`, accurate near zero.
    Log1p "log1p" (operand);
    /// The hyperbolic tangent.
    Tanh "tanh" (operand);
    /// `1 / (1 + exp(-operand))`.
    Logistic "logistic" (operand);
    /// The sine.
    Sin "sin" (operand);
    /// The cosine.
    Cos "cos" (operand);
    /// The tangent.
    Tan "tan" (operand);
    /// The angle of the point whose ordinate is `lhs` and whose abscissa is `rhs`.
    Atan2 "atan2" (lhs, rhs);
    /// The error function.
    Erf "erf" (operand);
    /// `1 - erf(operand)`, accurate for large operands.
    Erfc "erfc" (operand);
    /// The operand, rounded to its type: no multiply before it fuses with an add after it.
    Barrier "barrier" (operand);
    /// The complex number with these parts, which are `f32` or `f64`.
    Complex "complex" (real, imag);
    /// The real part of a complex number.
    Real "real" (operand);
    /// The imaginary part of a complex number.
    Imag "imag" (operand);
}

/// The function that an op applies, if it is an elementwise op of this dialect.
pub fn function(body: &Body, op: Op) -> Option<Function> {
    body.interface(op).map(|Applies(function)| function(op, body))
}

/// The function and the operands that give a value, if an elementwise op of this dialect does.
pub fn application(body: &Body, value: Value) -> Option<(Function, &[Value])> {
    let op = body.definer(value)?;
    Some((function(body, op)?, body.operands(op)))
}

/// Applies any function but the two casts.
pub fn apply(b: &mut Builder, function: Function, operands: &[Value]) -> Value {
    let last = b.ty(operands[operands.len() - 1]);
    let ty = result_type(function, last);
    let op = b.create(function.state(operands).with_results([ty]));
    b.result(op)
}

fn result_type(function: Function, operand: Type) -> Type {
    let element = function.result(operand.element());
    if element == operand.element() { operand } else { operand.with_element(element) }
}

/// A value converted to an element type, which it may have already.
pub fn convert(b: &mut Builder, value: Value, element: Element) -> Value {
    let ty = b.ty(value);
    if ty.element() == element { value } else { Convert::build(b, value, ty.with_element(element)) }
}

/// A value's bits as an element type, which it may have already.
pub fn bitcast(b: &mut Builder, value: Value, element: Element) -> Value {
    let ty = b.ty(value);
    if ty.element() == element { value } else { Bitcast::build(b, value, ty.with_element(element)) }
}

fn infer(op: Op, body: &Body) -> Result<Option<Vec<Type>>> {
    let (name, function) = (body.name(op), function(body, op).expect("the op is registered"));
    let operands = &body.operands(op)[usize::from(function == Function::Select)..];
    let ty = body.ty(operands[0]);
    if let Some(&odd) = operands.iter().find(|&&operand| body.ty(operand) != ty) {
        let error = body.error(op, format!("the operands of `{name}` have different types"));
        let label = |error: terrace_core::Diagnostic, value| {
            error.with_label(&body.value_location(value), body.ty(value).to_string())
        };
        return Err([operands[0], odd].into_iter().fold(error, label));
    }
    ensure!(function.accepts(ty.element()), "`{name}` is not defined on {}", ty.element());
    match function {
        Function::Select => {
            let (needed, given) = (ty.with_element(Element::I1), body.ty(body.operands(op)[0]));
            ensure!(given == needed, "the condition must be {needed}, not {given}");
            one_type(ty)
        }
        Function::Convert | Function::Bitcast => {
            let to = body.ty(body.result(op)).element();
            ensure!(function.accepts(to), "`{name}` is not defined on {to}");
            ensure!(
                function == Function::Convert || to.bits() == ty.element().bits(),
                "{} and {to} differ in width",
                ty.element()
            );
            one_type(ty.with_element(to))
        }
        _ => one_type(result_type(function, ty)),
    }
}

/// Evaluates an elementwise op whose value on scalars is `apply`. A scalar operand stands for all elements.
pub(crate) fn map_elements(
    op: Op,
    body: &Body,
    machine: &dyn Machine,
    apply: impl Fn(&[Scalar], Element) -> Scalar,
) -> Result<Vec<Datum>> {
    let ty = body.ty(body.result(op));
    let operands: SmallVec<[&Datum; 3]> = body.operands(op).iter().map(|&operand| machine.get(operand)).collect();
    let at = |position: usize| {
        let element = |operand: &&Datum| {
            if let Datum::Tensor(tensor) = operand { tensor.get(position) } else { operand.scalar() }
        };
        apply(&operands.iter().map(element).collect::<SmallVec<[Scalar; 3]>>(), ty.element())
    };
    let mut tensors =
        operands.iter().filter_map(|operand| if let Datum::Tensor(tensor) = operand { Some(tensor) } else { None });
    let Some(first) = tensors.clone().next() else { return one(at(0)) };
    common_shape(tensors.clone().map(Tensor::shape))?;
    one(match tensors.all(|tensor| tensor.as_splat().is_some()) {
        true => Tensor::splat(at(0), first.shape())?,
        false => Tensor::from_elements(ty.element(), first.shape(), (0..first.count()).map(at))?,
    }
    .like(ty))
}
