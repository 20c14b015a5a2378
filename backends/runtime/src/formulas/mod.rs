//! The compiler's formulas for elementary functions, as functions of one number. Long straight-line code calls them in
//! place of expanding each, and gets the same bits.

mod lane;
#[cfg(test)]
mod tests;

use terrace_formulas::{Arithmetic, exponential, logarithm, trigonometric};

use self::lane::{Float, Lane};
use crate::math;

/// Applies a formula, with a fused multiply-add if the compiler's code would have one.
#[inline(always)]
fn apply<T: Float>(number: T, formula: impl Fn(Arithmetic, Lane<T>) -> Lane<T>) -> T {
    let math = |fma| Arithmetic { is_single: T::IS_SINGLE, fma };
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_fma<R>(compute: impl FnOnce() -> R) -> R {
            compute()
        }
        // SAFETY: the host has the instruction.
        return unsafe {
            with_fma(
                #[inline(always)]
                || formula(math(true), Lane(number)).0,
            )
        };
    }
    formula(math(cfg!(target_arch = "aarch64")), Lane(number)).0
}

/// Whether a number is beyond the formulas for the sine and cosine.
fn is_huge<T: Float>(number: T) -> bool {
    number.abs() > T::from_f64(trigonometric::limit(Arithmetic { is_single: T::IS_SINGLE, fma: true }))
}

macro_rules! functions {
    ($($name:ident = $formula:path $(, else $single:path, $double:path)?;)*) => {
        /// The function that generated code knows by a name such as `scalar_exp_f32`.
        pub(crate) fn lookup(name: &str) -> Option<*const u8> {
            match name {
                $(
                    concat!("scalar_", stringify!($name), "_f32") => Some(functions!(@one f32, $formula $(, $single)?)),
                    concat!("scalar_", stringify!($name), "_f64") => Some(functions!(@one f64, $formula $(, $double)?)),
                )*
                _ => None,
            }
        }
    };
    (@one $float:ty, $formula:path $(, $exact:path)?) => {{
        extern "C" fn function(number: $float) -> $float {
            $(if is_huge(number) {
                return $exact(number);
            })?
            apply(number, #[inline(always)] |math, x| $formula(math, x))
        }
        function as *const u8
    }};
}

functions! {
    exp = exponential::exp;
    expm1 = exponential::expm1;
    tanh = exponential::tanh;
    erf = exponential::erf;
    log = logarithm::log;
    log1p = logarithm::log1p;
    sin = trigonometric::sin, else math::sinf, math::sin;
    cos = trigonometric::cos, else math::cosf, math::cos;
}
