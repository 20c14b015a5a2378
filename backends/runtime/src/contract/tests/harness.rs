//! Runs a contraction on each instruction set and compares it with the definition.

use super::fenced::{Fence, fenced};
use crate::contract::nest::Operands;
use crate::contract::{Axis, Contract, Contractions, SCRATCH_BYTES};
use crate::simd::portable::Portable;
use crate::team::{Members, Team};

/// A linear congruential generator.
pub(super) struct Random(pub(super) u64);

impl Random {
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in 1..items.len() {
            items.swap(index, self.below(index + 1));
        }
    }
}

/// Those of the host, the portable one, and the register shapes of AVX-512 and NEON.
pub(super) fn all_instruction_sets() -> Vec<Contractions> {
    let imitations = [
        Contractions::PORTABLE,
        Contractions::using::<Portable<f32, 16, 4>, Portable<f64, 8, 4>>(),
        Contractions::using::<Portable<f32, 4, 4>, Portable<f64, 2, 4>>(),
    ];
    Contractions::native().chain(imitations).collect()
}

/// Those of the host, for cases that are slow in an unoptimized imitation.
pub(super) fn host_instruction_sets() -> Vec<Contractions> {
    let native: Vec<_> = Contractions::native().collect();
    if native.is_empty() { vec![Contractions::PORTABLE] } else { native }
}

/// The elements of one operand, from the lowest that is addressed to the highest.
pub(super) struct Buffer {
    pub(super) values: Vec<f64>,
    origin: isize,
}

impl Buffer {
    fn new(axes: &[Axis], stride: impl Fn(&Axis) -> i64, value: impl FnMut() -> f64) -> Self {
        let reaches = || axes.iter().map(|axis| (axis.size - 1).max(0) * stride(axis));
        let len = reaches().map(i64::abs).sum::<i64>() + 1;
        let origin = -reaches().filter(|&reach| reach < 0).sum::<i64>();
        Self { values: std::iter::repeat_with(value).take(len as usize).collect(), origin: origin as isize }
    }
}

/// What the gaps of the output hold before and after.
const UNTOUCHED: f64 = 0.5;

pub(super) struct Case<'a> {
    axes: &'a [Axis],
    pub(super) lhs: Buffer,
    pub(super) rhs: Buffer,
    out: Buffer,
}

impl<'a> Case<'a> {
    pub(super) fn new(axes: &'a [Axis], mut value: impl FnMut() -> f64) -> Self {
        let lhs = Buffer::new(axes, |axis| axis.lhs, &mut value);
        let rhs = Buffer::new(axes, |axis| axis.rhs, &mut value);
        Self { axes, lhs, rhs, out: Buffer::new(axes, |axis| axis.out, || UNTOUCHED) }
    }

    /// Small integers, whose sums are exact in any order.
    pub(super) fn exact(axes: &'a [Axis]) -> Self {
        let mut random = Random(1);
        Self::new(axes, || random.below(15) as f64 - 7.0)
    }

    pub(super) fn check(&self, instruction_sets: &[Contractions], threads: usize) {
        let expected = self.reference();
        for (index, contractions) in instruction_sets.iter().enumerate() {
            for (precision, actual) in ["f32", "f64"].iter().zip(self.run(contractions, threads)) {
                let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
                if let Some(at) = (0..expected.len()).find(|&at| !same(actual[at], expected[at])) {
                    let (actual, expected, axes) = (actual[at], expected[at], self.axes);
                    panic!("{precision}, instruction set {index}: out[{at}] is {actual}, not {expected}, for {axes:?}");
                }
            }
        }
    }

    /// The output in `f32` and in `f64`.
    pub(super) fn run(&self, contractions: &Contractions, threads: usize) -> [Vec<f64>; 2] {
        let members = Members::new(threads, 0, SCRATCH_BYTES).unwrap();
        let team = members.all();
        // Overruns matter most, so the other fence gets just one case in three.
        let fence =
            |salt: usize| if (self.lhs.values.len() + salt).is_multiple_of(3) { Fence::Before } else { Fence::After };
        [
            self.run_as(contractions.f32, |value| value as f32, &team, fence(0)),
            self.run_as(contractions.f64, |value| value, &team, fence(1)),
        ]
    }

    fn run_as<T: Copy + Into<f64>>(
        &self,
        run: Contract<T>,
        narrow: fn(f64) -> T,
        team: &Team,
        fence: Fence,
    ) -> Vec<f64> {
        let [lhs, rhs, out] = [&self.lhs, &self.rhs, &self.out]
            .map(|buffer| buffer.values.iter().copied().map(narrow).collect::<Vec<_>>());
        fenced(&lhs, fence, |lhs| {
            fenced(&rhs, fence, |rhs| {
                fenced(&out, fence, |out| {
                    let operands = Operands {
                        lhs: lhs.as_ptr().wrapping_offset(self.lhs.origin),
                        rhs: rhs.as_ptr().wrapping_offset(self.rhs.origin),
                        out: out.as_mut_ptr().wrapping_offset(self.out.origin),
                    };
                    // SAFETY: the buffers span what the axes address, and the team has scratch.
                    unsafe { run(team, operands, self.axes) };
                    out.iter().map(|&value| value.into()).collect()
                })
            })
        })
    }

    pub(super) fn reference(&self) -> Vec<f64> {
        let mut out = self.out.values.clone();
        let origin = [self.lhs.origin, self.rhs.origin, self.out.origin].map(|origin| origin as i64);
        let kept: Vec<_> = self.axes.iter().copied().filter(|axis| axis.out != 0).collect();
        visit(&kept, origin, &mut |[_, _, at]| out[at as usize] = 0.0);
        let (lhs, rhs, sums) = (&self.lhs.values[..], &self.rhs.values[..], &mut out[..]);
        visit(self.axes, origin, &mut |at| sums[at[2] as usize] += lhs[at[0] as usize] * rhs[at[1] as usize]);
        out
    }
}

fn visit(axes: &[Axis], mut at: [i64; 3], body: &mut impl FnMut([i64; 3])) {
    let [axis, inner @ ..] = axes else { return body(at) };
    for _ in 0..axis.size {
        visit(inner, at, body);
        at = [at[0] + axis.lhs, at[1] + axis.rhs, at[2] + axis.out];
    }
}
