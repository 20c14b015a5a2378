//! The derivatives of the elementwise functions. Each is a product with a partial derivative, so one rule serves both
//! modes.

use std::f64::consts::FRAC_2_SQRT_PI;

use terrace_core::{Builder, Context, Op, OpType, Result, Traits, Value, bail};
use terrace_dialects::graph::{self, Function, Predicate, float_like};

use super::{Derivative, Derivatives, kinks, masks};

pub(super) fn register(context: &mut Context) {
    for info in context.ops() {
        if info.dialect() == "graph" && info.traits.contains(Traits::ELEMENTWISE) {
            context.attach(info, Derivative::new(forward, reverse));
        }
    }
    for steps in [
        graph::Sign::info(),
        graph::Floor::info(),
        graph::Ceil::info(),
        graph::Trunc::info(),
        graph::Round::info(),
        graph::RoundEven::info(),
    ] {
        context.attach(steps, Derivative::ZERO);
    }
    context.attach(graph::Bitcast::info(), Derivative::NONE);
}

fn forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let result = b.result(op);
    for (position, operand) in b.operands(op).to_vec().into_iter().enumerate() {
        if let Some(tangent) = derivatives.get(operand) {
            let term = times_partial(b, op, position, tangent)?;
            derivatives.accumulate(b, result, |b| graph::convert(b, term, b.ty(result).element()));
        }
    }
    Ok(())
}

fn reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let cotangent = derivatives.get_or_zeros(b, b.result(op));
    let (mask, cotangent) = masks::split(b, cotangent).map_or((None, cotangent), |(mask, values)| (Some(mask), values));
    for (position, operand) in b.operands(op).to_vec().into_iter().enumerate() {
        if derivatives.is_active(operand) {
            let term = times_partial(b, op, position, cotangent)?;
            let term = graph::convert(b, term, b.ty(operand).element());
            derivatives.accumulate(b, operand, |b| mask.map_or(term, |mask| masks::masked(b, mask, term)));
        }
    }
    Ok(())
}

/// `d` times the partial derivative of an op with respect to the operand at `position`.
fn times_partial(b: &mut Builder, op: Op, position: usize, d: Value) -> Result<Value> {
    use Function::*;
    let (operands, z) = (b.operands(op).to_vec(), b.result(op));
    let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
    let (own, other) = if position == 0 { (x, y) } else { (y, x) };

    /// Builds a formula in prefix form. A number is a constant of the result's type.
    macro_rules! f {
        ($number:literal) => { float_like(b, z, $number) };
        ({ $number:expr }) => { float_like(b, z, $number) };
        ($value:ident) => { $value };
        ((= $lhs:tt $rhs:tt)) => { f!(@apply Compare(Predicate::Eq), $lhs $rhs) };
        ((!= $lhs:tt $rhs:tt)) => { f!(@apply Compare(Predicate::Ne), $lhs $rhs) };
        ((< $lhs:tt $rhs:tt)) => { f!(@apply Compare(Predicate::Lt), $lhs $rhs) };
        (($function:ident $($operand:tt)+)) => { f!(@apply $function, $($operand)+) };
        (@apply $function:expr, $($operand:tt)+) => {{
            let operands = [$(f!($operand)),+];
            graph::apply(b, $function, &operands)
        }};
    }

    Ok(match (graph::function(b, op).expect("the op is elementwise"), position) {
        (Add | Convert | Barrier, _) | (Sub | Rem, 0) | (Fma, 2) => d,
        (Sub | Neg, _) => f!((Neg d)),
        (Mul | Fma, _) => f!((Mul d other)),
        (Div, 0) => f!((Div d y)),
        (Div, _) => f!((Neg (Mul (Div d y) z))),
        (Rem, _) => f!((Neg (Mul d (Trunc (Div x y))))),
        // The selects keep `x^0` and `0^y` from giving NaN.
        (Pow, 0) => f!((Mul d (Mul y (Pow x (Select (= y 0.0) 1.0 (Sub y 1.0)))))),
        (Pow, _) => f!((Mul d (Mul z (Log (Select (= x 0.0) 1.0 x))))),
        (Min | Max, _) => f!((Select (= own z) (Select (= other z) (Mul d 0.5) d) 0.0)),
        (Abs, _) => match kinks::slope_at_zero(b, op) {
            1.0 => f!((Select (< x 0.0) (Neg d) d)),
            -1.0 => f!((Select (< 0.0 x) d (Neg d))),
            // The tie of `max(x, -x)`, without which `max(x, 0) + log1p(exp(-|x|))` has the wrong slope at zero.
            _ => f!((Select (!= x 0.0) (Select (< x 0.0) (Neg d) d) 0.0)),
        },
        (CopySign, 0) => f!((Mul d (Mul (CopySign 1.0 x) (CopySign 1.0 y)))),
        (CopySign, _) => f!(0.0),
        (Select, 1) => f!((Select x d 0.0)),
        (Select, _) => f!((Select (Not x) d 0.0)),
        (Sqrt, _) => f!((Div (Mul d 0.5) z)),
        (Rsqrt, _) => f!((Mul (Mul d {-0.5}) (Div z x))),
        (Cbrt, _) => f!((Div d (Mul (Mul z z) 3.0))),
        (Exp, _) => f!((Mul d z)),
        (Expm1, _) => f!((Mul d (Exp x))),
        (Log, _) => f!((Div d x)),
        (Log1p, _) => f!((Div d (Add x 1.0))),
        (Tanh, _) => f!((Mul d (Mul (Sub 1.0 z) (Add z 1.0)))),
        (Logistic, _) => f!((Mul d (Mul z (Sub 1.0 z)))),
        (Sin, _) => f!((Mul d (Cos x))),
        (Cos, _) => f!((Neg (Mul d (Sin x)))),
        (Tan, _) => f!((Mul d (Add (Mul z z) 1.0))),
        (Atan2, 0) => f!((Mul d (Div y (Add (Mul x x) (Mul y y))))),
        (Atan2, _) => f!((Neg (Mul d (Div x (Add (Mul x x) (Mul y y)))))),
        (Erf, _) => f!((Mul d (Mul (Exp (Neg (Mul x x))) {FRAC_2_SQRT_PI}))),
        (Erfc, _) => f!((Mul d (Mul (Exp (Neg (Mul x x))) {-FRAC_2_SQRT_PI}))),
        _ => bail!("cannot differentiate `{}`: it has no derivative rule", b.name(op)),
    })
}
