//! Measures the error of compiled elementary functions, against the system's library in `f64`.

use fastrand::Rng;
use indicatif::ProgressIterator;
use terrace::{Backend, Caller, Compiler, Number, View, ViewMut};
use terrace_core::{Element, Result, Scalar, Source, ensure};

use crate::case::ULPS;

const BATCH: usize = 1 << 14;

/// The promised error. The reference for `f64` has an error of its own, so that type gets [`ULPS`].
const F32_ULPS: f64 = 3.0;

type Reference = fn(f64) -> f64;

pub(crate) const FUNCTIONS: [(&str, Reference); 13] = [
    ("exp", f64::exp),
    ("expm1", f64::exp_m1),
    ("log", f64::ln),
    ("log1p", f64::ln_1p),
    ("tanh", f64::tanh),
    ("logistic", |x| if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 1.0 / (1.0 + (-x).exp()) }),
    ("erf", libm::erf),
    ("erfc", libm::erfc),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("rsqrt", |x| 1.0 / x.sqrt()),
    ("cbrt", libm::cbrt),
];

/// Tries every `stride`th `f32`, and a sixty-fourth as many seeded `f64`s. Returns a line with the greatest errors.
pub(crate) fn sweep(name: &str, reference: Reference, stride: u32, backends: &[Backend]) -> Result<String> {
    let (batches, mut bits) = ((u32::MAX / stride) as usize / BATCH + 1, 0_u32);
    let single = greatest_error(name, reference, backends, batches, || {
        bits = bits.wrapping_add(stride);
        f32::from_bits(bits)
    })?;
    let mut rng = Rng::with_seed(0);
    let double = greatest_error(name, reference, backends, batches.div_ceil(64), || match rng.usize(..8) {
        0..3 => f64::from_bits(rng.u64(..)),
        n => (2.0 * rng.f64() - 1.0) * [1.0, 6.0, 40.0, 750.0, 1e7][n - 3],
    })?;
    let line = format!("{name}: {:.2} ULP at {:?}, {:.2} ULP at {:?}", single.0, single.1, double.0, double.1);
    ensure!(single.0 <= F32_ULPS && double.0 <= ULPS as f64, "{line}, which is too far off");
    Ok(line)
}

trait Float: Number + bytemuck::Pod + Into<f64> + Into<Scalar> {
    fn nearest(value: f64) -> Self;
    /// The value of its last bit.
    fn unit(self) -> f64;
}

macro_rules! floats {
    ($($float:ident),*) => {$(
        impl Float for $float {
            fn nearest(value: f64) -> Self {
                value as Self
            }

            fn unit(self) -> f64 {
                (Self::from_bits(self.to_bits() ^ 1) - self).abs().into()
            }
        }
    )*};
}
floats!(f32, f64);

/// The greatest error, and its argument.
fn greatest_error<T: Float>(
    name: &str,
    reference: Reference,
    backends: &[Backend],
    batches: usize,
    mut next: impl FnMut() -> T,
) -> Result<(f64, Scalar)> {
    let mut callers = backends.iter().map(|&it| compile(name, T::ELEMENT, it)).collect::<Result<Vec<_>>>()?;
    let (mut points, mut found, mut expected) = ([T::zeroed(); BATCH], [T::zeroed(); BATCH], [0.0; BATCH]);
    let (shape, mut worst) = ([BATCH as i64], (0.0, T::zeroed()));
    for _ in (0..batches).progress() {
        points.fill_with(&mut next);
        expected.iter_mut().zip(&points).for_each(|(expected, &point)| *expected = reference(point.into()));
        for caller in &mut callers {
            let (argument, result) = (View::new(&shape, &points)?, ViewMut::new(&shape, &mut found)?);
            caller.call_into(&[argument], &mut [result])?;
            for ((&point, &found), &expected) in points.iter().zip(&found).zip(&expected) {
                let error = error(found, expected);
                if error > worst.0 {
                    worst = (error, point);
                }
            }
        }
    }
    Ok((worst.0, worst.1.into()))
}

fn compile(name: &str, element: Element, backend: Backend) -> Result<Caller> {
    let ty = format!("tensor<{BATCH}x{element}>");
    let text = format!("func.func @main(%x: {ty}) -> {ty} {{ %y = graph.{name} %x : {ty} return %y : {ty} }}");
    let compiler = Compiler::default().backend(backend).threads(std::num::NonZero::<usize>::MIN);
    Ok(compiler.compile(&Source::new(name, text))?.caller()?)
}

/// In units of the last place. A wrong sign, infinity or NaN is infinitely far off.
fn error<T: Float>(found: T, expected: f64) -> f64 {
    let (found, nearest): (f64, T) = (found.into(), T::nearest(expected));
    let rounded: f64 = nearest.into();
    if found.to_bits() == rounded.to_bits() || found.is_nan() && expected.is_nan() {
        0.0
    } else if found.is_finite() && rounded.is_finite() && found.is_sign_negative() == rounded.is_sign_negative() {
        (found - expected).abs() / nearest.unit()
    } else {
        f64::INFINITY
    }
}
