//! The pipeline of each backend, as a list of named passes.

use crate::{Pipeline, builtin_passes};

/// The liberties that a pipeline takes with floating point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    strict_fp: bool,
    fast_math: bool,
    fold: bool,
    bounds_checks: bool,
    vector_bytes: usize,
    fma: bool,
    is_settled: bool,
    math_kernels: bool,
    in_place: bool,
    packing_effort: u64,
    probes: bool,
}

impl Default for PipelineOptions {
    fn default() -> Self {
        Self {
            strict_fp: false,
            fast_math: false,
            fold: true,
            bounds_checks: true,
            vector_bytes: 16,
            fma: true,
            is_settled: false,
            math_kernels: false,
            in_place: true,
            packing_effort: 0,
            probes: false,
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

    /// The width of the target's vectors: 16 by default, at most 64, and 0 for none.
    #[must_use]
    pub fn vector_bytes(self, vector_bytes: usize) -> Self {
        Self { vector_bytes: vector_bytes.min(64), ..self }
    }

    /// Whether the target has a fused multiply-add. On by default.
    #[must_use]
    pub fn fma(self, fma: bool) -> Self {
        Self { fma, ..self }
    }

    /// Whether the program has been through [`graph`] already, so that its rounding must stay as it is. Off by default.
    #[must_use]
    pub fn settled(self, is_settled: bool) -> Self {
        Self { is_settled, ..self }
    }

    fn forms_fma(&self) -> bool {
        self.fma && !self.strict_fp
    }

    /// Whether elementary functions of many elements go to the runtime, whose vectors are wider. Off by default.
    #[must_use]
    pub fn math_kernels(self, math_kernels: bool) -> Self {
        Self { math_kernels, ..self }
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

    /// The effort of the [search](crate::packing::pack) for a small arena. The default is none.
    #[must_use]
    pub fn packing_effort(self, effort: u64) -> Self {
        Self { packing_effort: effort.min(i64::MAX as u64), ..self }
    }
}

fn assemble(passes: &[&str]) -> Pipeline {
    let named: Vec<_> = passes.iter().copied().filter(|pass| !pass.is_empty()).collect();
    Pipeline::parse(&named.join(","), &builtin_passes()).expect("the built-in pipelines name built-in passes")
}

fn when(condition: bool, passes: &str) -> &str {
    if condition { passes } else { "" }
}

/// What every program goes through first. It completes the signatures of the functions.
pub fn signatures() -> Pipeline {
    assemble(&["flatten-tuples"])
}

/// What the interpreter needs: derivatives.
pub fn interpreter() -> Pipeline {
    assemble(&["differentiate"])
}

/// From any level to loops over scalars and vectors, for a CPU backend to translate: [`signatures`], [`graph`] and then
/// [`cpu_lowering`].
pub fn cpu(options: &PipelineOptions) -> Pipeline {
    let mut pipeline = signatures();
    pipeline.append(graph(options));
    pipeline.append(cpu_lowering(options));
    pipeline
}

/// The step of [`graph`] that takes derivatives, for a frontend that needs them sooner.
pub fn differentiation(options: &PipelineOptions) -> Pipeline {
    assemble(&[&format!("differentiate{{fma={}}}", options.forms_fma())])
}

/// The import, and the optimizations of `graph` and `scan`. What it leaves is right on any machine.
pub fn graph(options: &PipelineOptions) -> Pipeline {
    let PipelineOptions { strict_fp, fast_math, fold, bounds_checks, is_settled, .. } = *options;
    let reassociate = !strict_fp;
    assemble(&[
        // Import.
        "inline",
        when(bounds_checks, "insert-bounds-checks"),
        "convert-arith-to-graph,promote-globals",
        when(!fold, "hide-constants"),
        "canonicalize,cse",
        // Graph and scan.
        &format!("raise-scans,raise-running-totals{{reassociate={reassociate}}},canonicalize"),
        when(fast_math && !strict_fp, "fast-math"),
        &format!("dce,hoist-invariants,{},inline", differentiation(options).steps()[0]),
        // The rounding of each value is settled here, before any pass copies a computation.
        "drop-barriers{keep-products=true},cse,dce",
        when(reassociate && !is_settled, "fold-scales"),
        when(options.forms_fma() && !is_settled, "form-fma"),
        &format!("expand-running-sums{{reassociate={reassociate}}}"),
        "split-arg-reductions",
        "shorten-traces,unroll-scans,recompute-traces,cse,dce,hoist-invariants",
        // Work that is invariant has left its loop by now, and work that sinks into a branch is not done in bulk.
        "sink-into-branches,merge-branches,branches-to-selects,hoist-sequence-work",
        &format!("sink-trace-work{{reassociate={reassociate}}}"),
        "merge-scans,merge-states",
        "assign-layouts,canonicalize,cse",
    ])
}

/// From what [`graph`] leaves to loops over scalars and vectors.
pub fn cpu_lowering(options: &PipelineOptions) -> Pipeline {
    let PipelineOptions { strict_fp, vector_bytes, fma, math_kernels, in_place, packing_effort, probes, .. } = *options;
    let reassociate = !strict_fp;
    assemble(&[
        "outline-host-ops,insert-checks",
        when(reassociate, "call-routines"),
        "lower-scans",
        // Ops on dynamic shapes can no longer fail, so they may sink too.
        "sink-into-branches{checked=true}",
        // Registers and structured ops.
        "expand-algorithms",
        "add-into-windows,scalarize,canonicalize,cse,dce,decompose,fuse,cse,merge-siblings,hoist-invariants",
        // Buffers.
        if in_place { "bufferize,elide-copies,reuse-buffers" } else { "bufferize{always-copy=true}" },
        &format!("expand-copies,tile{{reassociate={reassociate}}}"),
        when(reassociate, "select-kernels"),
        "order-for-memory,insert-polls",
        when(probes, "insert-probes"),
        // Loops over scalars and vectors.
        when(math_kernels, &format!("call-math{{reassociate={reassociate}}}")),
        &format!("block-transposes{{width={vector_bytes}}}"),
        &format!("vectorize{{width={vector_bytes} reassociate={reassociate}}}"),
        &format!("unroll,canonicalize,plan-memory{{effort={packing_effort} share={in_place}}}"),
        "flatten-buffers,check-symbols,expand-half-floats,cse",
        when(options.forms_fma(), "form-fma{marked-only=true}"),
        &format!("drop-barriers,expand-math{{fma={fma}}}"),
        "hoist-invariants,dce,convert-graph-to-arith",
    ])
}

/// From what [`graph`] leaves to host code and kernels, for a GPU backend to translate.
pub fn gpu_lowering(options: &PipelineOptions) -> Pipeline {
    let PipelineOptions { strict_fp, in_place, packing_effort, probes, .. } = *options;
    assemble(&[
        "outline-host-ops,insert-checks,lower-scans,sink-into-branches{checked=true},expand-algorithms",
        "add-into-windows,scalarize,canonicalize,cse,dce,decompose{dynamic-rows=true},fuse{widen-late=true}",
        "cse,merge-siblings,hoist-invariants",
        if in_place { "bufferize,elide-copies,reuse-buffers" } else { "bufferize{always-copy=true}" },
        "expand-copies,canonicalize,dce",
        // Kernels.
        "find-instances,place-on-device",
        &format!("map-to-grid{{reassociate={}}}", !strict_fp),
        "canonicalize,dce,outline-kernels,order-for-memory,insert-polls",
        when(probes, "insert-probes"),
        &format!("unroll,canonicalize,plan-memory{{effort={packing_effort} share={in_place}}}"),
        "flatten-buffers,check-symbols,expand-half-floats,cse",
        when(!strict_fp, "form-fma{marked-only=true}"),
        "drop-barriers,expand-math{library=false},hoist-invariants,dce,convert-graph-to-arith",
    ])
}

/// From what [`signatures`] leaves to what [`upstream_lowering`] does, with no optimization of loops or layouts.
pub fn upstream() -> Pipeline {
    let mut pipeline = assemble(&[
        "inline,insert-bounds-checks,convert-arith-to-graph,promote-globals",
        "canonicalize,differentiate,inline,expand-running-sums{reassociate=false}",
    ]);
    pipeline.append(upstream_lowering());
    pipeline
}

/// From what [`graph`] leaves to plain loops and structured ops on tensors, which have counterparts in upstream MLIR.
pub fn upstream_lowering() -> Pipeline {
    assemble(&[
        "drop-barriers,insert-checks,lower-scans,sink-into-branches{checked=true},expand-algorithms",
        "add-into-windows,canonicalize,cse,dce,decompose,fuse,cse,hoist-invariants,dce,check-symbols",
    ])
}
