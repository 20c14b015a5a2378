//! Arithmetic, logic, comparisons and casts.

use terrace_dialects::build::elementary::{self, widened};

use super::prelude::*;

operators! {
    "Abs-6(X)" => |n, b| apply(n, b, Function::Abs),
    "Acos-7(input)" => |n, b| elementary(n, b, elementary::acos),
    "Acosh-9(input)" => |n, b| elementary(n, b, elementary::acosh),
    "Add-7(A, B)" => |n, b| binary(n, b, Function::Add),
    "And-7(A, B)" => |n, b| binary(n, b, Function::And),
    "Asin-7(input)" => |n, b| elementary(n, b, elementary::asin),
    "Asinh-9(input)" => |n, b| elementary(n, b, elementary::asinh),
    "Atan-7(input)" => |n, b| map(b, n.first()?, |[x]| x.atan2(1.0)),
    "Atanh-9(input)" => |n, b| elementary(n, b, elementary::atanh),
    "BitCast-26(input) to" => bit_cast,
    "BitShift-11(X, Y) direction" => bit_shift,
    "BitwiseAnd-18(A, B)" => |n, b| binary(n, b, Function::And),
    "BitwiseNot-18(X)" => |n, b| apply(n, b, Function::Not),
    "BitwiseOr-18(A, B)" => |n, b| binary(n, b, Function::Or),
    "BitwiseXor-18(A, B)" => |n, b| binary(n, b, Function::Xor),
    // `saturate` and `round_mode` bear only on types of 8 bits.
    "Cast-6(input) to saturate round_mode" => |n, b| Ok(graph::convert(b, n.input(0)?, target(n)?)),
    "CastLike-15(input, ~target_type) saturate round_mode" => |n, b| Ok(convert_like(b, n.input(0)?, n.input(1)?)),
    "Ceil-6(X)" => |n, b| apply(n, b, Function::Ceil),
    "Clip-6(input, min?, max?) min max" => clip,
    "Cos-7(input)" => |n, b| apply(n, b, Function::Cos),
    "Cosh-9(input)" => |n, b| elementary(n, b, elementary::cosh),
    "Div-7(A, B)" => |n, b| binary(n, b, Function::Div),
    "Equal-7(A, B)" => |n, b| binary(n, b, Function::Compare(Predicate::Eq)),
    "Erf-9(input)" => |n, b| apply(n, b, Function::Erf),
    "Exp-6(input)" => |n, b| apply(n, b, Function::Exp),
    "Expm1-29(input)" => |n, b| apply(n, b, Function::Expm1),
    "Floor-6(X)" => |n, b| apply(n, b, Function::Floor),
    "Greater-7(A, B)" => |n, b| binary(n, b, Function::Compare(Predicate::Gt)),
    "GreaterOrEqual-12(A, B)" => |n, b| binary(n, b, Function::Compare(Predicate::Ge)),
    "IsInf-10(X) detect_negative detect_positive" => is_inf,
    "IsNaN-9(X)" => |n, b| map(b, n.first()?, |[x]| x.nan()),
    "Less-7(A, B)" => |n, b| binary(n, b, Function::Compare(Predicate::Lt)),
    "LessOrEqual-12(A, B)" => |n, b| binary(n, b, Function::Compare(Predicate::Le)),
    "Log-6(input)" => |n, b| apply(n, b, Function::Log),
    "Log1p-29(input)" => |n, b| apply(n, b, Function::Log1p),
    "Max-8(data*)" => |n, b| combine(n, b, Function::Max),
    "Mean-8(data*)" in f32 => |n, b| {
        let sum = combine(n, b, Function::Add)?;
        map(b, [sum], |[sum]| sum / n.inputs.len() as f64)
    },
    "Min-8(data*)" => |n, b| combine(n, b, Function::Min),
    "Mod-10(A, B) fmod" => modulo,
    "Mul-7(A, B)" => |n, b| binary(n, b, Function::Mul),
    "Neg-6(X)" => |n, b| apply(n, b, Function::Neg),
    "Not-1(X)" => |n, b| apply(n, b, Function::Not),
    "Or-7(A, B)" => |n, b| binary(n, b, Function::Or),
    "Pow-7(X, Y)" in f32 => pow,
    "Reciprocal-6(X)" => |n, b| map(b, n.first()?, |[x]| 1.0 / x),
    "Round-11(X)" => |n, b| apply(n, b, Function::RoundEven),
    "Sign-9(input)" => |n, b| apply(n, b, Function::Sign),
    "Sin-7(input)" => |n, b| apply(n, b, Function::Sin),
    "Sinh-9(input)" => |n, b| elementary(n, b, elementary::sinh),
    "Sqrt-6(X)" => |n, b| apply(n, b, Function::Sqrt),
    "Sub-7(A, B)" => |n, b| binary(n, b, Function::Sub),
    "Sum-8(data*)" in f32 => |n, b| combine(n, b, Function::Add),
    "Tan-7(input)" => |n, b| apply(n, b, Function::Tan),
    "Where-9(condition, X, Y)" => |n, b| broadcast::apply(b, Function::Select, &n.first::<3>()?),
    "Xor-7(A, B)" => |n, b| binary(n, b, Function::Xor),
}

fn apply(n: &Node, b: &mut Builder, function: Function) -> Result<Value> {
    Ok(graph::apply(b, function, &[n.input(0)?]))
}

fn binary(n: &Node, b: &mut Builder, function: Function) -> Result<Value> {
    broadcast::apply(b, function, &n.first::<2>()?)
}

fn combine(n: &Node, b: &mut Builder, function: Function) -> Result<Value> {
    let inputs = n.all()?;
    inputs[1..].iter().try_fold(inputs[0], |all, &next| broadcast::apply(b, function, &[all, next]))
}

fn elementary(n: &Node, b: &mut Builder, function: fn(Term) -> Term) -> Result<Value> {
    let x = n.input(0)?;
    ensure!(b.ty(x).element().is_float(), "it is not defined on {}", b.ty(x).element());
    Ok(widened(b, x, function))
}

fn target(n: &Node) -> Result<Element> {
    crate::ops::element(n.required_int("to")?)
}

fn bit_cast(n: &Node, b: &mut Builder) -> Result<Value> {
    let (input, to) = (n.input(0)?, target(n)?);
    // A boolean is stored as a byte.
    let stored = |element| if element == Element::I1 { Element::U8 } else { element };
    let bits = graph::convert(b, input, stored(b.ty(input).element()));
    let cast = make(b, graph::Bitcast::state(bits).with_results([b.ty(bits).with_element(stored(to))]))?;
    Ok(graph::convert(b, cast, to))
}

fn bit_shift(n: &Node, b: &mut Builder) -> Result<Value> {
    ensure!(n.string("direction")?.is_some(), "it needs the attribute `direction`");
    let function = match n.choice("direction", "LEFT RIGHT")? {
        "LEFT" => Function::ShiftLeft,
        _ if b.ty(n.input(0)?).element().is_signed() => Function::ShiftRightArithmetic,
        _ => Function::ShiftRightLogical,
    };
    binary(n, b, function)
}

/// A bound that is left out is the end of the finite numbers, so the result holds no infinity.
fn clip(n: &Node, b: &mut Builder) -> Result<Value> {
    let mut clipped = n.input(0)?;
    let element = b.ty(clipped).element();
    let bounds = [(1, Function::Max, Scalar::lowest(element)), (2, Function::Min, Scalar::highest(element))];
    for (position, function, end) in bounds {
        let bound = match (n.optional(position)?, n.optional_float(n.operator.input_name(position))?) {
            (Some(bound), _) => reshape(b, bound, &[])?,
            (None, Some(bound)) => fill(b, Scalar::float(element, bound), &[])?,
            // The bits of the last finite number come right before those of infinity.
            (None, None) if element.is_float() => fill(b, Scalar::from_bits(element, end.bits() - 1), &[])?,
            (None, None) => continue,
        };
        clipped = broadcast::apply(b, function, &[clipped, bound])?;
    }
    Ok(clipped)
}

fn is_inf(n: &Node, b: &mut Builder) -> Result<Value> {
    let (negative, positive) = (n.flag("detect_negative", true)?, n.flag("detect_positive", true)?);
    map(b, n.first()?, |[x]| match (negative, positive) {
        (true, true) => x.abs().eq(f64::INFINITY),
        (true, false) => x.eq(f64::NEG_INFINITY),
        (false, true) => x.eq(f64::INFINITY),
        (false, false) => x.gt(f64::INFINITY),
    })
}

fn modulo(n: &Node, b: &mut Builder) -> Result<Value> {
    if n.strict_flag("fmod")? {
        return binary(n, b, Function::Rem);
    }
    map(b, n.first()?, |[x, y]| {
        let rest = x % y;
        let floored = rest.unless(!rest.eq(0) & (rest.lt(0) ^ y.lt(0)), rest + y);
        if x.element().is_float() { floored.copy_sign(y) } else { floored }
    })
}

/// The exponent may have another type than the base, and is never rounded to that.
fn pow(n: &Node, b: &mut Builder) -> Result<Value> {
    let [base, exponent] = n.first()?;
    let element = b.ty(base).element();
    let known = b.splat_value(exponent).map(Scalar::to_f64);
    let fits_f32 = known.is_some_and(|known| known.abs() <= 1e6 && f64::from(known as f32) == known);
    let fits = b.ty(exponent).element() == element || (element.is_float() && fits_f32);
    map(b, [base, exponent], |[x, y]| match (known, element.is_float(), y.element().is_float()) {
        (Some(2.0), ..) => x * x,
        (Some(3.0), ..) => x * x * x,
        _ if fits => x.pow(y.convert(element)),
        (_, _, true) => x.convert(Element::F64).pow(y.convert(Element::F64)).convert(element),
        (_, true, false) => whole_power(x.convert(Element::F64), y).convert(element),
        (_, false, false) => x.convert(Element::I64).pow(y.convert(Element::I64)).convert(element),
    })
}

/// An `f64` to the power of an integer. Beyond 2^53 every `f64` is even, so the sign follows from the integer itself.
fn whole_power<'f>(x: Term<'f>, exponent: Term<'f>) -> Term<'f> {
    let power = x.pow(exponent.convert(Element::F64));
    let lost_its_sign = (exponent & 1).eq(1) & x.lt(0.0) & power.ge(0.0);
    power.unless(lost_its_sign, power.copy_sign(-1.0))
}
