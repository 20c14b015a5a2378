//! The discrete Fourier transform.
//!
//! It is evaluated in `f64` and rounded once: by radix-2 butterflies if the length is a power of two, and otherwise as
//! a convolution of such a length, which is Bluestein's algorithm.

use std::f64::consts::PI;

use terrace_core::op::Constraint;
use terrace_core::{
    Affine, Behavior, Body, Builder, Datum, Dim, Element, Machine, Result, Scalar, Tensor, Type, Value, check_room,
    ensure, ops,
};

use crate::index;
use crate::shape::{self, Size, check_dimensions, common_shape};

const PART: Constraint = Constraint::new("a tensor of f32 or f64", |ty| {
    ty.is_tensor() && matches!(ty.element(), Element::F32 | Element::F64)
});

ops! {
    /// The discrete Fourier transform of each line of `n` elements along a dimension: element `k` is the sum of
    /// `x[j] * exp(-2πi * j * k / n)`. The exponent is positive if it is `inverse`, and the sum is divided by `n` if it
    /// is `scaled`. The operands are the real part and, unless it is zero, the imaginary part. The results are the two
    /// parts.
    ///
    /// With `half`, the signal is real, and only the first `n / 2 + 1` elements of its spectrum are stored. The forward
    /// transform then takes one operand. The inverse takes two, gives one, and needs `n` as its `length`. It ignores
    /// the imaginary parts of the elements 0 and, for an even `n`, `n / 2`.
    Fft("graph.fft") {
        operands { parts: many(PART) }
        indices { length }
        attributes { dimension: usize, inverse: bool, half: bool, scaled: bool }
        infers { results: many(PART) }
        traits { PURE }
        syntax "$parts along $dimension$( inverse$inverse)?$( half$half)?$( scaled$scaled)?$( length $length)?$attrs : \
                $type(parts)"
    }
}

impl Fft {
    /// Whether it makes a real signal from half of its spectrum.
    pub fn gives_real(self, body: &Body) -> bool {
        self.half(body) && self.inverse(body)
    }

    /// The length of the signal, which is `n`.
    pub fn signal_length(self, b: &mut Builder) -> Affine {
        self.length(b).pop().unwrap_or_else(|| shape::size(b, b.operands(self.op())[0], self.dimension(b)))
    }

    /// The length of half the spectrum of a real signal.
    pub fn half_length(b: &mut Builder, signal_length: &Affine) -> Affine {
        index::div(b, signal_length, 2) + 1
    }
}

impl Behavior for Fft {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (parts, dimension, length) = (body.types(&self.parts(body)), self.dimension(body), self.length(body));
        let (is_half, gives_real) = (self.half(body), self.gives_real(body));
        match (parts.len(), is_half, gives_real) {
            (1 | 2, false, _) | (1, true, false) | (2, true, true) => {}
            (_, true, false) => return Err(body.error(self, "a real signal has one part")),
            _ => return Err(body.error(self, "the operands must be a real and an imaginary part")),
        }
        let ty = parts[0];
        ensure!(parts.iter().all(|&part| part == ty), "the parts differ in type: {ty} and {}", parts[1]);
        check_dimensions(&[dimension], ty.rank())?;
        ensure!(
            length.len() == usize::from(gives_real),
            "an `inverse half` transform has one length, and no other has any"
        );

        let half = |n: Dim| Dim::from(n.get().map(|n| n / 2 + 1));
        let mut shape = ty.shape().to_vec();
        if let [length] = &length[..] {
            let length = Dim::from(length.as_constant());
            ensure!(half(length).may_equal(shape[dimension]), "{ty} is not half a spectrum of that length");
            shape[dimension] = length;
        } else if is_half {
            shape[dimension] = half(shape[dimension]);
        }
        Ok(Some(vec![ty.with_shape(shape); if gives_real { 1 } else { 2 }]))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        if dimension != self.dimension(b) || !self.half(b) {
            return Size::SameAs(b.operands(self.op())[0], dimension);
        }
        let length = self.signal_length(b);
        Size::Is(if self.inverse(b) { length } else { Self::half_length(b, &length) })
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (parts, dimension) = (machine.get_all(&self.parts(body)), self.dimension(body));
        let mut shape = common_shape(parts.iter().map(Datum::shape))?.to_vec();
        let (given, gives_real) = (shape[dimension], self.gives_real(body));
        let n = machine.indices(&self.length(body)).pop().unwrap_or(given);
        ensure!(!gives_real || (n >= 0 && given == n / 2 + 1), "{given} elements are not half a spectrum of {n}");
        shape[dimension] = if self.half(body) && !gives_real { n / 2 + 1 } else { n };

        let (real, imag) = (parts[0].tensor(), parts.get(1).map(Datum::tensor));
        let mut results = vec![Tensor::zeros(real.element(), &shape)?; if gives_real { 1 } else { 2 }];
        if n > 0 && results[0].count() > 0 {
            let [n, given, made] = [n, given, shape[dimension]].map(|length| length as usize);
            let stride = shape[dimension + 1..].iter().product::<i64>() as usize;
            let position = |line: usize, length: usize, k: usize| (line / stride * length + k) * stride + line % stride;
            let (plan, divisor) = (Plan::new(n)?, if self.scaled(body) { n as f64 } else { 1.0 });
            // The inverse is the forward transform between two conjugations.
            let sign = if self.inverse(body) { -1.0 } else { 1.0 };
            for line in 0..results[0].count() / made {
                let read = |part: &Tensor, k| part.get(position(line, given, k)).to_f64();
                let stored = |k| [read(real, k), imag.map_or(0.0, |imag| sign * read(imag, k))];
                let element = |k: usize| match k {
                    _ if gives_real && (k == 0 || 2 * k == n) => [stored(k)[0], 0.0],
                    _ if k >= given => conjugate(stored(n - k)),
                    _ => stored(k),
                };
                let spectrum = plan.transform((0..n).map(element).collect());
                for (part, (result, sign)) in results.iter_mut().zip([1.0, sign]).enumerate() {
                    let (element, bytes) = (result.element(), result.bytes_mut()?);
                    for (k, number) in spectrum[..made].iter().enumerate() {
                        // Adding zero keeps the conjugation from making negative zeros.
                        let bits = Scalar::float(element, sign * number[part] / divisor + 0.0).bits().to_le_bytes();
                        let width = element.bytes();
                        bytes[position(line, made, k) * width..][..width].copy_from_slice(&bits[..width]);
                    }
                }
            }
        }
        Ok(results.into_iter().map(Datum::from).collect())
    }
}

type Complex = [f64; 2];

fn conjugate([real, imag]: Complex) -> Complex {
    [real, -imag]
}

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

/// `exp(-πi * numerator / denominator)`, which is exact on the axes.
fn turned(numerator: u128, denominator: u128) -> Complex {
    let (quarters, rest) = (2 * numerator / denominator, 2 * numerator % denominator);
    let (sin, cos) = libm::sincos(PI / 2.0 * (rest as f64 / denominator as f64));
    [[cos, -sin], [-sin, -cos], [-cos, sin], [sin, cos]][(quarters % 4) as usize]
}

/// What the forward transforms of one length share.
struct Plan {
    /// The first half of the roots of unity, for a power of two.
    roots: Vec<Complex>,
    /// For any other length: `exp(-πi * k² / n)`, and the spectrum of the filter that its conjugate makes.
    chirp: Option<(Vec<Complex>, Vec<Complex>)>,
}

impl Plan {
    fn new(n: usize) -> Result<Self> {
        let size = if n.is_power_of_two() { n } else { (2 * n).next_power_of_two() };
        check_room(size, 4 * size_of::<Complex>())?;
        let roots = (0..size / 2).map(|k| turned(2 * k as u128, size as u128)).collect();
        let mut plan = Self { roots, chirp: None };
        if size != n {
            let chirp = Vec::from_iter((0..n as u128).map(|k| turned(k * k, n as u128)));
            let tap = |k: usize| chirp.get(k.min(size - k)).map_or([0.0; 2], |&tap| conjugate(tap));
            let filter = plan.butterflies((0..size).map(tap).collect());
            plan.chirp = Some((chirp, filter));
        }
        Ok(plan)
    }

    fn transform(&self, signal: Vec<Complex>) -> Vec<Complex> {
        let Some((chirp, filter)) = &self.chirp else { return self.butterflies(signal) };
        let mut padded = Vec::from_iter(signal.into_iter().zip(chirp).map(|(x, &turn)| times(x, turn)));
        padded.resize(filter.len(), [0.0; 2]);
        let filtered = self.butterflies(padded).into_iter().zip(filter).map(|(x, &gain)| conjugate(times(x, gain)));
        let convolved = self.butterflies(filtered.collect()).into_iter().map(conjugate);
        convolved.zip(chirp).map(|(x, &turn)| times(x, turn).map(|part| part / filter.len() as f64)).collect()
    }

    /// The transform whose length is the plan's power of two.
    fn butterflies(&self, signal: Vec<Complex>) -> Vec<Complex> {
        let (size, levels) = (signal.len(), signal.len().ilog2());
        let reversed = |k: usize| k.reverse_bits().checked_shr(usize::BITS - levels).unwrap_or(0);
        let mut data = Vec::from_iter((0..size).map(|k| signal[reversed(k)]));
        for half in (0..levels).map(|level| 1 << level) {
            for block in data.chunks_exact_mut(2 * half) {
                let (evens, odds) = block.split_at_mut(half);
                let roots = self.roots.iter().step_by(size / (2 * half));
                for (k, ((even, odd), &root)) in evens.iter_mut().zip(odds).zip(roots).enumerate() {
                    // The first root is 1, and a product with it would turn an infinity into NaN.
                    let ([a, b], [c, d]) = (*even, if k == 0 { *odd } else { times(*odd, root) });
                    (*even, *odd) = ([a + c, b + d], [a - c, b - d]);
                }
            }
        }
        data
    }
}
