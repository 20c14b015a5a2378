//! What a pipeline may assume and must keep.

use serde::{Deserialize, Serialize};
use terrace_core::{Body, Op};

use crate::{Target, host};

/// The liberties that a pipeline takes with floating point. A bundle stores them by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FloatingPoint {
    /// None.
    Strict,
    /// It may fuse multiplies with adds, regroup sums and products, and fold scales into weights.
    Default,
    /// It also rewrites as if floats were real numbers.
    Fast,
}

/// What a pipeline may assume and must keep.
#[derive(Clone, Copy, Debug)]
pub struct PipelineOptions {
    pub(super) target: Target,
    pub(super) strict_fp: bool,
    pub(super) fast_math: bool,
    pub(super) fold: bool,
    pub(super) bounds_checks: bool,
    pub(super) is_settled: bool,
    pub(super) in_place: bool,
    pub(super) packing_effort: i64,
    pub(super) probes: bool,
    pub(super) packs_weights: bool,
}

impl Default for PipelineOptions {
    fn default() -> Self {
        Self {
            target: Target::default(),
            strict_fp: false,
            fast_math: false,
            fold: true,
            bounds_checks: true,
            is_settled: false,
            in_place: true,
            packing_effort: 0,
            probes: false,
            packs_weights: true,
        }
    }
}

impl PipelineOptions {
    /// Whether floating point must round exactly as the interpreter does. It overrides [`Self::fast_math`].
    #[must_use]
    pub fn strict_fp(self, strict_fp: bool) -> Self {
        Self { strict_fp, ..self }
    }

    /// Whether to rewrite floating point as if it were real arithmetic.
    #[must_use]
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { fast_math, ..self }
    }

    /// What [`Self::strict_fp`] and [`Self::fast_math`] come to.
    pub fn floating_point(&self) -> FloatingPoint {
        match (self.strict_fp, self.fast_math) {
            (true, _) => FloatingPoint::Strict,
            (false, false) => FloatingPoint::Default,
            (false, true) => FloatingPoint::Fast,
        }
    }

    /// Whether the data in constants may be folded. On by default.
    #[must_use]
    pub fn fold(self, fold: bool) -> Self {
        Self { fold, ..self }
    }

    /// Whether the buffer ops that a program starts with are checked. On by default.
    #[must_use]
    pub fn bounds_checks(self, bounds_checks: bool) -> Self {
        Self { bounds_checks, ..self }
    }

    /// The machine to compile for.
    #[must_use]
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Whether the program has been through [`graph`](super::graph) already, so that its rounding must stay as it is. Off by default.
    #[must_use]
    pub fn settled(self, is_settled: bool) -> Self {
        Self { is_settled, ..self }
    }

    /// Whether an op is a Fourier transform or a decomposition that the interpreter computes, for lack of a routine.
    pub fn lacks_routine(&self, body: &Body, op: Op) -> bool {
        let calls_routines = self.reassociates() && self.target.has_runtime;
        host::lacks_routine(body, op, calls_routines.then_some(&self.target), self.reassociates())
    }

    pub(super) fn reassociates(&self) -> bool {
        !self.strict_fp
    }

    pub(super) fn forms_fma(&self) -> bool {
        self.target.has_fma && !self.strict_fp
    }

    /// Whether buffers are updated in place and share memory. On by default. Off, it is what the default is tested against.
    #[must_use]
    pub fn in_place(self, in_place: bool) -> Self {
        Self { in_place, ..self }
    }

    /// Whether the code tells a profiler when each kernel starts and ends. Off by default.
    #[must_use]
    pub fn probes(self, probes: bool) -> Self {
        Self { probes, ..self }
    }

    /// Whether constant weights of floats are laid out anew for the kernels. On by default.
    #[must_use]
    pub fn packs_weights(self, packs_weights: bool) -> Self {
        Self { packs_weights, ..self }
    }

    /// The effort of the [search](crate::packing::pack) for a small arena. The default is none.
    #[must_use]
    pub fn packing_effort(self, effort: u64) -> Self {
        Self { packing_effort: effort.try_into().unwrap_or(i64::MAX), ..self }
    }
}
