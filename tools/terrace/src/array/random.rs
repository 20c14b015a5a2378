//! Random numbers from a counter: Threefry-2x32 with 20 rounds, by Salmon, Moraes, Dror and Shaw.

use std::f64::consts::TAU;

use terrace_core::Element::{self, F32, F64, I32, I64, U32, U64};
use terrace_dialects::build::{iota, reshape};
use terrace_dialects::graph;
use terrace_dialects::index;

use super::operand::{broadcast_to, positions, scalar};
use super::trace::op;
use super::{Array, Arrays, Operand, Shape};

/// A stream of random numbers, each a function of the seed and of its own position. So it has no state, and asking twice gives
/// the same numbers: [fork](Self::fork) it for others.
///
/// The bits and the uniform numbers are the same on every backend and for any number of threads. Normal numbers may differ by
/// the rounding of `log` and `cos`.
///
/// ```
/// use terrace::Element::F32;
/// use terrace::array::{Lazy, Random};
///
/// let [mean, same] = Lazy::default().scope(|| {
///     let random = Random::new(42);
///     let draws = random.fork(0).uniform(F32, [10_000]);
///     [draws.mean(..), draws.equal(random.fork(1).uniform(F32, [10_000])).all(..)]
/// });
/// assert!((mean.value()?.to_vec::<f32>()?[0] - 0.5).abs() < 0.02);
/// assert_eq!(same.value()?.to_vec::<bool>()?, [false]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Random {
    key: Array,
}

impl Random {
    /// The stream for an integer. To change the seed without compiling again, give it as an array.
    #[track_caller]
    pub fn new(seed: impl Into<Operand>) -> Self {
        Self { key: word(seed.into()) }
    }

    /// An independent stream for each integer, such as the number of a step or of a layer.
    #[track_caller]
    #[must_use]
    pub fn fork(&self, number: impl Into<Operand>) -> Self {
        // No array is so long that its positions meet these counters.
        Self { key: self.encrypt(&!word(number.into())) }
    }

    /// The first numbers of the stream, as `ui64`, in row-major order.
    #[track_caller]
    pub fn bits(&self, shape: impl Shape) -> Array {
        self.encrypt(&op(shape.into_sizes(), |b, sizes| {
            let sizes = positions(b, sizes)?;
            let count = index::product(b, &sizes);
            let counters = iota(b, &[count], 0, U64)?;
            reshape(b, counters, &sizes)
        }))
    }

    /// Floats from 0 up to 1, which is left out.
    #[track_caller]
    pub fn uniform(&self, element: Element, shape: impl Shape) -> Array {
        let (digits, integer) = match element {
            F64 => (53, I64),
            Element::F16 => (11, I32),
            Element::BF16 => (8, I32),
            _ => (24, I32),
        };
        (self.bits(shape) >> (64 - digits)).cast(integer).cast(element) * 0.5_f64.powi(digits)
    }

    /// Floats from the standard normal distribution, by the Box-Muller transform.
    #[track_caller]
    pub fn normal(&self, element: Element, shape: impl Shape) -> Array {
        let (sizes, wide) = (shape.into_sizes(), if element.is_half() { F32 } else { element });
        // These forks are out of a user's way.
        let (radial, angular) =
            (self.fork(i64::MAX).uniform(wide, sizes.clone()), self.fork(i64::MAX - 1).uniform(wide, sizes));
        (((-radial).log1p() * -2.0).sqrt() * (angular * TAU).cos()).cast(element)
    }

    /// `i64`s from 0 up to a positive bound, which is left out. The bias is at most `bound / 2^64`.
    #[track_caller]
    pub fn integers(&self, bound: impl Into<Operand>, shape: impl Shape) -> Array {
        (self.bits(shape) % word(bound.into())).cast(I64)
    }

    #[track_caller]
    fn encrypt(&self, counters: &Array) -> Array {
        const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
        const PARITY: u32 = 0x1BD1_1BDA;
        let (high, low) = ((&self.key >> 32).cast(U32), self.key.cast(U32));
        let keys = [high.clone(), low.clone(), high ^ low ^ PARITY];
        let (mut x, mut y) = ((counters >> 32).cast(U32) + &keys[0], counters.cast(U32) + &keys[1]);
        for group in 1..=5 {
            for rotation in ROTATIONS[(group - 1) % 2] {
                x += &y;
                y = (&y << rotation | &y >> (32 - rotation)) ^ &x;
            }
            x += &keys[group % 3];
            y += &keys[(group + 1) % 3] + group as u32;
        }
        x.cast(U64) << 32 | y.cast(U64)
    }
}

impl Arrays for Random {
    fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
        Self { key: replace(&self.key) }
    }
}

/// One integer as a `ui64`.
#[track_caller]
fn word(integer: Operand) -> Array {
    op([integer], |b, operands| {
        let number = scalar(b, operands[0])?;
        terrace_core::ensure!(!b.ty(number).element().is_float(), "expected an integer, not {}", b.ty(number));
        let number = graph::convert(b, number, U64);
        broadcast_to(b, number, &[])
    })
}
