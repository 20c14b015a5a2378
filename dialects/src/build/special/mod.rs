//! The special functions, as formulas. Every frontend asks for them by name, through [`apply`].

mod bessel;
mod error;
mod gamma;
mod incomplete;
mod numerics;

use std::f64::consts::LN_2;

use terrace_core::{Builder, Element, Result, Value, bail, ensure};

use super::formula::{Term, formula};
use super::unify;

/// Applies a function to tensors of floats of one type and shape. The names and the order of operands are SciPy's,
/// except those of C's `lgamma` and of these:
///
/// | Name | Function |
/// |---|---|
/// | `log1mexp(x)` | `log(1 - exp(x))` |
/// | `lower_gamma(k, x)`, `upper_gamma(k, x)` | `gammainc` and `gammaincc`, times `gamma(k)` |
/// | `ive_times_exp(order, x, exponent)` | `ive(order, x) * exp(exponent)`, which overflows only if the product does |
///
/// A derivative through an incomplete function, or through a Bessel function whose order is an operand, is refused.
pub fn apply(b: &mut Builder, name: &str, operands: &[Value]) -> Result<Value> {
    let Some(element) = operands.first().map(|&first| b.ty(first).element()) else { bail!("`{name}` needs operands") };
    ensure!(element.is_float(), "`{name}` is not defined on {element}");
    let are_alike = operands.iter().all(|&operand| b.ty(operand).element() == element);
    ensure!(are_alike, "the operands of `{name}` have different types");
    let call = Call { name, operands: unify(b, operands)?, element };
    match name {
        "softplus" => call.in_own_type(b, |[x]| softplus(x)),
        "log1mexp" => call.in_own_type(b, |[x]| log1mexp(x)),
        "xlogy" => call.in_own_type(b, |[x, y]| xlogy(x, y)),

        "gamma" => call.in_f64(b, |[x]| gamma::gamma(x)),
        "lgamma" => call.in_f64(b, |[x]| gamma::lgamma_for(x, element)),
        "digamma" => call.in_f64(b, |[x]| gamma::digamma(x, element)),
        "polygamma" => call.in_f64(b, |[n, x]| gamma::polygamma(n, x)),
        "zeta" => call.in_f64(b, |[x, q]| gamma::zeta(x, q)),

        "erfinv" => call.in_f64(b, |[x]| error::erfinv(x, element)),
        "erfcinv" => call.in_f64(b, |[y]| error::erfcinv(y)),
        "erfcx" => call.in_f64(b, |[x]| error::erfcx(x)),

        "i0" => call.in_f64(b, |[x]| bessel::of_fixed_order(0, x)),
        "i1" => call.in_f64(b, |[x]| bessel::of_fixed_order(1, x)),
        "i0e" => call.in_f64(b, |[x]| bessel::scaled_of_fixed_order(0, x, element)),
        "i1e" => call.in_f64(b, |[x]| bessel::scaled_of_fixed_order(1, x, element)),
        "iv" => call.iterated(b, |[order, x]| bessel::of_any_order(order, x, x.abs())),
        "ive" => call.iterated(b, |[order, x]| bessel::scaled_of_any_order(order, x)),
        "ive_times_exp" => call.iterated(b, |[order, x, exponent]| bessel::of_any_order(order, x, exponent)),

        "gammainc" => call.iterated(b, |[k, x]| incomplete::gamma(k, x).lower()),
        "gammaincc" => call.iterated(b, |[k, x]| incomplete::gamma(k, x).mirrored().lower()),
        "lower_gamma" => call.iterated(b, |[k, x]| incomplete::gamma(k, x).lower_times_gamma(k)),
        "upper_gamma" => call.iterated(b, |[k, x]| incomplete::gamma(k, x).mirrored().lower_times_gamma(k)),
        "betainc" => call.iterated(b, |[p, q, x]| incomplete::beta(p, q, x).lower()),
        _ => bail!("there is no function `{name}`"),
    }
}

/// `log(1 + exp(x))`, without overflow.
pub fn softplus(x: Term) -> Term {
    x.max(0.0) + (-x.abs()).exp().log1p()
}

/// It is 0 wherever `x` is. The product stays where it has that value, since it has the right derivative too.
fn xlogy<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    let logarithm = y.log();
    (x * logarithm).unless(x.eq(0.0) & !logarithm.finite(), 0.0)
}

fn log1mexp(x: Term) -> Term {
    (-x.expm1()).log().unless(x.lt(-LN_2), (-x.exp()).log1p())
}

/// A function's name, and its operands, which have one type.
struct Call<'a> {
    name: &'a str,
    operands: Vec<Value>,
    element: Element,
}

impl Call<'_> {
    fn in_own_type<const N: usize>(&self, b: &mut Builder, write: impl Fn([Term; N]) -> Term) -> Result<Value> {
        let Ok(operands) = self.operands[..].try_into() else { bail!("`{}` takes {N} operands", self.name) };
        Ok(formula(b, operands, write))
    }

    fn in_f64<const N: usize>(&self, b: &mut Builder, write: impl Fn([Term; N]) -> Term) -> Result<Value> {
        self.in_own_type::<N>(b, |terms| write(terms.map(|term| term.convert(Element::F64))).convert(self.element))
    }

    /// An iteration stops once its value has converged, when its derivative may not have. So the result is made from
    /// its own bits, through which no derivative is taken.
    fn iterated<const N: usize>(&self, b: &mut Builder, write: impl Fn([Term; N]) -> Term) -> Result<Value> {
        self.in_f64::<N>(b, |terms| {
            let result = write(terms);
            (result.bits() & i64::MAX).bitcast(Element::F64).copy_sign(result)
        })
    }
}
