//! Scalar functions under their C names.
//!
//! They come from the `libm` crate rather than the system's library, so every host computes the same results.
//! The exception is `pow`: the compiler expands it only for wide vectors, and the system's is about three times as fast.

mod source {
    pub(super) use libm::*;

    pub(super) fn pow(x: f64, y: f64) -> f64 {
        x.powf(y)
    }

    pub(super) fn powf(x: f32, y: f32) -> f32 {
        x.powf(y)
    }

    /// The crate's own is up to 3.3 ULP off.
    pub(super) fn erfcf(x: f32) -> f32 {
        erfc(x.into()) as f32
    }
}

macro_rules! functions {
    ($($double:ident, $single:ident ($($argument:ident),+);)*) => {
        $(
            #[doc = concat!("C's `", stringify!($double), "`.")]
            pub extern "C" fn $double($($argument: f64),+) -> f64 {
                source::$double($($argument),+)
            }

            #[doc = concat!("C's `", stringify!($single), "`.")]
            pub extern "C" fn $single($($argument: f32),+) -> f32 {
                source::$single($($argument),+)
            }
        )*

        /// The address of the function of this module that is called `name`, such as `"sin"` or `"sinf"`.
        pub fn lookup(name: &str) -> Option<*const u8> {
            match name {
                $(
                    stringify!($double) => Some($double as *const u8),
                    stringify!($single) => Some($single as *const u8),
                )*
                _ => None,
            }
        }
    };
}

functions! {
    exp, expf (x);
    expm1, expm1f (x);
    log, logf (x);
    log1p, log1pf (x);
    tanh, tanhf (x);
    sin, sinf (x);
    cos, cosf (x);
    tan, tanf (x);
    erf, erff (x);
    erfc, erfcf (x);
    cbrt, cbrtf (x);
    pow, powf (x, y);
    atan2, atan2f (y, x);
    fmod, fmodf (x, y);
    fma, fmaf (x, y, z);
    floor, floorf (x);
    ceil, ceilf (x);
    trunc, truncf (x);
    round, roundf (x);
    roundeven, roundevenf (x);
}
