//! The Fourier transform.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Body, Result, ensure, ops};

use super::FftType;

ops! {
    /// The Fourier transform along the last one to three dimensions, whose lengths in the signal are given. An inverse
    /// divides by them. `RFFT` keeps half of the last dimension, and `IRFFT` takes that half.
    Fft("stablehlo.fft") {
        operands { operand: one(TENSOR) }
        attributes { fft_type: FftType, fft_length: Vec<i64> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, type = $fft_type, length = $fft_length$attrs : $signature"
    }
}

impl Behavior for Fft {
    fn verify(self, body: &Body) -> Result<()> {
        let (ty, kind, lengths) = (body.ty(self.operand(body)), self.fft_type(body), self.fft_length(body));
        ensure!((1..=ty.rank().min(3)).contains(&lengths.len()), "{ty} cannot have {} lengths", lengths.len());
        ensure!(lengths.iter().all(|&length| length >= 0), "a length is negative");
        let is_real = kind == FftType::RealForward;
        let fits = ty.element().to_complex().is_some() && ty.element().is_complex() != is_real;
        ensure!(fits, "{} takes {}, not {ty}", kind.keyword(), if is_real { "f32 or f64" } else { "complex numbers" });

        let mut expected = lengths;
        if let (FftType::RealInverse, Some(last @ 1..)) = (kind, expected.last_mut()) {
            *last = *last / 2 + 1;
        }
        let agree = ty.shape().iter().rev().zip(expected.iter().rev()).all(|(size, &n)| size.may_equal(n.into()));
        ensure!(agree, "the last sizes of {ty} must be {expected:?}");
        Ok(())
    }
}
