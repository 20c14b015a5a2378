//! Activation functions.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use terrace_dialects::build::special::softplus;

use super::prelude::*;
use super::random::uniform;

operators! {
    "Celu-12(X) alpha" in f32 => |n, b| {
        let alpha = n.float("alpha", 1.0)?;
        map(b, n.first()?, |[x]| x.max(0.0) + ((x / alpha).expm1() * alpha).min(0.0))
    },
    "Dropout-7(data, !ratio?, !training_mode?) ratio seed" => dropout,
    "Elu-6(X) alpha" in f32 => |n, b| named(n, b, "Elu"),
    "GeGLU-29(A, B) approximate" in f32 => |n, b| gelu(n, b).and_then(|gate| gated(n, b, gate)),
    "Gelu-20(X) approximate" in f32 => gelu,
    "HardSigmoid-6(X) alpha beta" in f32 => |n, b| named(n, b, "HardSigmoid"),
    "HardSwish-14(X)" in f32 => |n, b| map(b, n.first()?, |[x]| x * (x * (1.0 / 6.0) + 0.5).max(0.0).min(1.0)),
    "LeakyRelu-6(X) alpha" in f32 => |n, b| named(n, b, "LeakyRelu"),
    "Mish-18(X)" in f32 => |n, b| map(b, n.first()?, |[x]| x * softplus(x).tanh()),
    "PRelu-7(X, slope)" => |n, b| map(b, n.first()?, |[x, slope]| x.unless(x.lt(0), x * slope)),
    "Relu-6(X)" => |n, b| named(n, b, "Relu"),
    "Selu-6(X) alpha gamma" in f32 => |n, b| {
        let (alpha, gamma) = (n.float("alpha", 1.673_263_2)?, n.float("gamma", 1.050_701)?);
        map(b, n.first()?, |[x]| x.unless(x.le(0.0), x.expm1() * alpha) * gamma)
    },
    "Shrink-9(input) bias lambd" in f32 => shrink,
    "Sigmoid-6(X)" => |n, b| named(n, b, "Sigmoid"),
    "Softplus-1(X)" in f32 => |n, b| named(n, b, "Softplus"),
    "Softsign-1(input)" in f32 => |n, b| named(n, b, "Softsign"),
    "SwiGLU-28(A, B) alpha" in f32 => |n, b| swish(n, b).and_then(|gate| gated(n, b, gate)),
    "Swish-24(X) alpha" in f32 => swish,
    "Tanh-6(input)" => |n, b| named(n, b, "Tanh"),
    "ThresholdedRelu-10(X) alpha" in f32 => |n, b| named(n, b, "ThresholdedRelu"),
}

/// One of the functions that a recurrent layer can name.
#[derive(Clone, Copy)]
pub(super) struct Activation {
    function: fn(Term, f64, f64) -> Term,
    alpha: f64,
    beta: f64,
}

impl Activation {
    /// It takes from `alphas` and `betas` the parameters that it has, or else uses their defaults.
    pub(super) fn new(
        name: &str,
        alphas: &mut impl Iterator<Item = f64>,
        betas: &mut impl Iterator<Item = f64>,
    ) -> Result<Self> {
        type Definition = (fn(Term, f64, f64) -> Term, &'static [f32]);
        let (function, defaults): Definition = match &*name.to_ascii_lowercase() {
            "affine" => (|x, alpha, beta| x * alpha + beta, &[1.0, 0.0]),
            "elu" => (|x, alpha, _| x.unless(x.lt(0.0), x.expm1() * alpha), &[1.0]),
            "hardsigmoid" => (|x, alpha, beta| (x * alpha + beta).max(0.0).min(1.0), &[0.2, 0.5]),
            "leakyrelu" => (|x, alpha, _| x.unless(x.lt(0.0), x * alpha), &[0.01]),
            "relu" => (|x, _, _| x.max(0), &[]),
            "scaledtanh" => (|x, alpha, beta| (x * beta).tanh() * alpha, &[1.0, 1.0]),
            "sigmoid" => (|x, _, _| x.logistic(), &[]),
            "softplus" => (|x, _, _| softplus(x), &[]),
            "softsign" => (|x, _, _| x / (x.abs() + 1.0), &[]),
            "tanh" => (|x, _, _| x.tanh(), &[]),
            "thresholdedrelu" => (|x, alpha, _| x.unless(!x.gt(alpha), 0.0), &[1.0]),
            _ => bail!("the activation `{name}` is not supported"),
        };
        let alpha = defaults.first().map_or(0.0, |&default| alphas.next().unwrap_or(default.into()));
        let beta = defaults.get(1).map_or(0.0, |&default| betas.next().unwrap_or(default.into()));
        Ok(Self { function, alpha, beta })
    }

    pub(super) fn of(self, x: Term) -> Term {
        (self.function)(x, self.alpha, self.beta)
    }
}

fn named(n: &Node, b: &mut Builder, name: &str) -> Result<Value> {
    let (alpha, beta) = (n.optional_float("alpha")?, n.optional_float("beta")?);
    let activation = Activation::new(name, &mut alpha.into_iter(), &mut beta.into_iter())?;
    map(b, n.first()?, |[x]| activation.of(x))
}

fn gelu(n: &Node, b: &mut Builder) -> Result<Value> {
    let is_exact = n.choice("approximate", "none tanh")? == "none";
    map(b, n.first()?, |[x]| {
        let odd =
            if is_exact { (x * FRAC_1_SQRT_2).erf() } else { ((x + x * x * x * 0.044715) * (2.0 / PI).sqrt()).tanh() };
        x * 0.5 * (odd + 1.0)
    })
}

fn swish(n: &Node, b: &mut Builder) -> Result<Value> {
    let alpha = n.float("alpha", 1.0)?;
    map(b, n.first()?, |[x]| x * (x * alpha).logistic())
}

fn gated(n: &Node, b: &mut Builder, gate: Value) -> Result<Value> {
    let sizes = shape::sizes(b, gate);
    let linear = with_sizes(b, n.input(1)?, &sizes)?;
    map(b, [gate, linear], |[gate, linear]| gate * linear)
}

fn shrink(n: &Node, b: &mut Builder) -> Result<Value> {
    let (bias, limit) = (n.float("bias", 0.0)?, n.float("lambd", 0.5)?);
    map(b, n.first()?, |[given]| {
        let x = if given.element().is_float() { given } else { given.convert(Element::F64) };
        (x - bias).unless(x.lt(-limit), x + bias).unless(!(x.gt(limit) | x.lt(-limit)), 0.0).convert(given.element())
    })
}

fn dropout(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let is_zero =
        |position| Ok::<_, terrace_core::Diagnostic>(n.constant(b, position)?.iter().all(|x| x.to_f64() == 0.0));
    let drops_nothing = !n.has_input(2) || is_zero(2)? || (n.has_input(1) && is_zero(1)?);
    let (data, sizes) = (n.input(0)?, shape::sizes(b, n.input(0)?));
    if !drops_nothing {
        let ratio = if n.has_input(1) { n.constant(b, 1)?.iter().next().map(Scalar::to_f64) } else { Some(0.5) };
        let Some(ratio) = ratio.filter(|it| (0.0..1.0).contains(it)) else { bail!("its ratio must be from 0 up to 1") };
        let (draws, wide) = (uniform(n, b, 0, Element::F32, &sizes)?, widen(b, data));
        let (is_kept, element) = (map(b, [draws], |[draw]| draw.ge(ratio))?, b.ty(data).element());
        ensure!(element.is_float(), "it is not defined on {element}");
        let kept = map(b, [wide, is_kept], |[x, is_kept]| (x / (1.0 - ratio)).unless(!is_kept, 0.0).convert(element))?;
        return Ok(vec![kept, is_kept]);
    }
    let mask = if n.opset() < 10 { b.ty(data).element() } else { Element::I1 };
    Ok(vec![data, fill(b, Scalar::int(mask, 1), &sizes)?])
}
