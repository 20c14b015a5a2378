//! The derivatives of the elementwise functions. Each is a product with a partial derivative, so one rule serves both
//! modes.

use std::f64::consts::FRAC_2_SQRT_PI;

use terrace_core::{Builder, Context, Op, OpType, Result, Traits, Value, bail};
use terrace_dialects::build::formula::{Operand, Term, formulas};
use terrace_dialects::graph::{self, Ceil, Floor, Function, Round, RoundEven, Sign, Trunc};

use super::{Derivative, Derivatives, kinks, masks};

pub(super) fn register(context: &mut Context) {
    for info in context.ops() {
        if info.dialect() == "graph" && info.traits.contains(Traits::ELEMENTWISE) {
            context.attach(info, Derivative::new(forward, reverse));
        }
    }
    for steps in [Sign::info(), Floor::info(), Ceil::info(), Trunc::info(), Round::info(), RoundEven::info()] {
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
    let function = graph::function(b, op).expect("the op is elementwise");
    let slope_at_zero = if function == Function::Abs { kinks::slope_at_zero(b, op) } else { 0.0 };
    let operands = b.operands(op);
    let values = [d, operands[0], operands[operands.len().min(2) - 1], b.result(op)];
    let mut product = formulas(b, values, |terms| Vec::from_iter(rule(function, position, slope_at_zero, terms)));
    let Some(product) = product.pop() else {
        bail!("cannot differentiate `{}`: it has no derivative rule", b.name(op))
    };
    Ok(product)
}

/// The same as a formula, where `z` is the function of `x` and `y`.
fn rule<'f>(function: Function, position: usize, slope_at_zero: f64, [d, x, y, z]: [Term<'f>; 4]) -> Option<Term<'f>> {
    use Function::*;
    let (own, other) = if position == 0 { (x, y) } else { (y, x) };
    // Numbers take their sizes from the result.
    let n = |number: f64| number.beside(z);
    let select = |condition: Term<'f>, on_true, on_false| condition.apply(Select, &[on_true, on_false]);
    Some(match (function, position) {
        (Add | Convert | Barrier, _) | (Sub | Rem, 0) | (Fma, 2) => d,
        (Sub | Neg, _) => -d,
        (Mul | Fma, _) => d * other,
        (Div, 0) => d / y,
        (Div, _) => -(d / y * z),
        (Rem, _) => -(d * (x / y).trunc()),
        // The selects keep `x^0` and `0^y` from giving NaN.
        (Pow, 0) => d * (y * x.pow(select(y.eq(n(0.0)), n(1.0), y - n(1.0)))),
        (Pow, _) => d * (z * select(x.eq(n(0.0)), n(1.0), x).log()),
        (Min | Max, _) => select(own.eq(z), select(other.eq(z), d * n(0.5), d), n(0.0)),
        (Abs, _) if slope_at_zero > 0.0 => select(x.lt(n(0.0)), -d, d),
        (Abs, _) if slope_at_zero < 0.0 => select(n(0.0).lt(x), d, -d),
        // The tie of `max(x, -x)`, without which `max(x, 0) + log1p(exp(-|x|))` has the wrong slope at zero.
        (Abs, _) => select(x.ne(n(0.0)), select(x.lt(n(0.0)), -d, d), n(0.0)),
        (CopySign, 0) => d * (n(1.0).copy_sign(x) * n(1.0).copy_sign(y)),
        (CopySign, _) => n(0.0),
        (Select, 1) => select(x, d, n(0.0)),
        (Select, _) => select(!x, d, n(0.0)),
        (Sqrt, _) => d * n(0.5) / z,
        (Rsqrt, _) => d * n(-0.5) * (z / x),
        (Cbrt, _) => d / (z * z * n(3.0)),
        (Exp, _) => d * z,
        (Expm1, _) => d * x.exp(),
        (Log, _) => d / x,
        (Log1p, _) => d / (x + n(1.0)),
        (Tanh, _) => d * ((n(1.0) - z) * (z + n(1.0))),
        (Logistic, _) => d * (z * (n(1.0) - z)),
        (Sin, _) => d * x.cos(),
        (Cos, _) => -(d * x.sin()),
        (Tan, _) => d * (z * z + n(1.0)),
        (Atan2, 0) => d * (y / (x * x + y * y)),
        (Atan2, _) => -(d * (x / (x * x + y * y))),
        (Erf, _) => d * ((-(x * x)).exp() * n(FRAC_2_SQRT_PI)),
        (Erfc, _) => d * ((-(x * x)).exp() * n(-FRAC_2_SQRT_PI)),
        _ => return None,
    })
}
