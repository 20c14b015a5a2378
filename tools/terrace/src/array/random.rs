//! Random numbers from a counter: Threefry-2x32 with 20 rounds.

use std::f64::consts::TAU;

use terrace_core::Element::{self, F32, F64, I32, I64, U64};
use terrace_dialects::build::broadcast::{expand_statically, together_statically};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::random::{halves, joined, threefry};
use terrace_dialects::build::{iota, reshape};
use terrace_dialects::graph;
use terrace_dialects::index;

use super::operand::{positions, scalar};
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
        op([counters.into(), (&self.key).into()], |b, operands| {
            let operands = together_statically(b, operands)?;
            Ok(formula(b, [operands[0], operands[1]], |words| {
                let [counter, key] = words.map(halves).map(|[low, high]| [high, low]);
                let [high, low] = threefry(counter, key);
                joined(low, high)
            }))
        })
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
        terrace_core::ensure!(b.ty(number).element().is_integer(), "expected an integer, not {}", b.ty(number));
        let number = graph::convert(b, number, U64);
        expand_statically(b, number, &[])
    })
}
