//! The pipeline of each backend, as a list of named passes.

use crate::{Pipeline, builtin_passes};

/// What a pipeline may assume and must keep.
#[derive(Clone, Copy, Debug)]
pub struct PipelineOptions {
    strict_fp: bool,
    fast_math: bool,
    fold: bool,
    bounds_checks: bool,
    vector_bytes: usize,
    fma: bool,
}

impl Default for PipelineOptions {
    fn default() -> Self {
        Self { strict_fp: false, fast_math: false, fold: true, bounds_checks: true, vector_bytes: 16, fma: true }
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
}

fn assemble(passes: &[&str]) -> Pipeline {
    let named: Vec<_> = passes.iter().copied().filter(|pass| !pass.is_empty()).collect();
    Pipeline::parse(&named.join(","), &builtin_passes()).expect("the built-in pipelines name built-in passes")
}

/// What the interpreter needs: the import, and derivatives.
pub fn interpreter(_: &PipelineOptions) -> Pipeline {
    assemble(&["convert-stablehlo-to-graph", "differentiate"])
}

/// From any level to loops over scalars and vectors, for a CPU backend to translate.
pub fn cpu(options: &PipelineOptions) -> Pipeline {
    let PipelineOptions { strict_fp, fast_math, fold, bounds_checks, vector_bytes, fma } = *options;
    let when = |condition: bool, pass: &'static str| if condition { pass } else { "" };
    let reassociate = !strict_fp;
    assemble(&[
        // Import.
        "inline",
        "convert-stablehlo-to-graph,inline",
        when(bounds_checks, "insert-bounds-checks"),
        "convert-arith-to-graph",
        when(!fold, "hide-constants"),
        "canonicalize,cse",
        // Graph and scan.
        "raise-scans,raise-running-totals,canonicalize",
        when(fast_math && !strict_fp, "fast-math"),
        "dce,hoist-invariants,differentiate,inline,cse,dce",
        "shorten-traces,unroll-scans,hoist-invariants",
        // Work that is invariant has left its loop by now, and work that sinks into a branch is not done in bulk.
        "sink-into-branches,merge-branches,branches-to-selects,hoist-sequence-work",
        &format!("sink-trace-work{{reassociate={reassociate}}}"),
        "merge-scans,merge-states,canonicalize,cse,insert-checks,lower-scans",
        // Ops on dynamic shapes can no longer fail, so they may sink too.
        "sink-into-branches{checked=true}",
        // Registers and structured ops.
        "scalarize,canonicalize,cse,dce,decompose,fuse,cse,merge-siblings,hoist-invariants",
        // Buffers.
        "bufferize,elide-copies,expand-copies",
        when(reassociate, "select-kernels"),
        &format!("tile{{reassociate={reassociate}}}"),
        // Loops over scalars and vectors.
        &format!("vectorize{{width={vector_bytes} reassociate={reassociate}}}"),
        "unroll,canonicalize,plan-memory,flatten-buffers,expand-half-floats,cse",
        when(fma && !strict_fp, "form-fma"),
        &format!("expand-math{{fma={fma}}}"),
        "hoist-invariants,dce,convert-graph-to-arith",
    ])
}
