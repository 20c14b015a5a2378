//! The order in which the built-in passes run. A backend takes [`graph`], and then one of the lowerings.

mod options;

pub use options::{FloatingPoint, PipelineOptions};
use terrace_core::pipeline;

use crate::catalog::*;
use crate::{Pipeline, gpu};

/// What every program goes through first. It completes the signatures of the functions.
pub fn signatures() -> Pipeline {
    pipeline![&FLATTEN_TUPLES]
}

/// What the interpreter needs: derivatives, which are taken of real ops.
pub fn interpreter() -> Pipeline {
    pipeline![&SPLIT_COMPLEX, &DIFFERENTIATE]
}

/// From any stage to loops over scalars and vectors, for a CPU backend to translate.
pub fn cpu(options: &PipelineOptions) -> Pipeline {
    pipeline![signatures(), graph(options), cpu_lowering(options)]
}

/// The steps of [`graph`] that take derivatives, for a frontend that needs them sooner.
pub fn differentiation(options: &PipelineOptions) -> Pipeline {
    pipeline![split_complex(options), differentiate(options)]
}

fn split_complex(options: &PipelineOptions) -> Pipeline {
    pipeline![SPLIT_COMPLEX.with("reassociate", options.reassociates())]
}

fn differentiate(options: &PipelineOptions) -> Pipeline {
    pipeline![DIFFERENTIATE.with("fma", options.forms_fma())]
}

/// The optimizations of `graph` and `scan`. What it leaves is right on any machine.
pub fn graph(options: &PipelineOptions) -> Pipeline {
    pipeline![
        options.target,
        import(options),
        derivatives(options),
        rounding(options),
        loops(),
        branches_and_bulk_work(options),
        &ASSIGN_LAYOUTS,
        &CANONICALIZE,
        &CSE,
    ]
}

/// Leaves one function, with all arithmetic in `graph` ops on real numbers.
fn import(options: &PipelineOptions) -> Pipeline {
    pipeline![
        &INLINE,
        options.bounds_checks.then_some(&INSERT_BOUNDS_CHECKS),
        &CONVERT_ARITH_TO_GRAPH,
        &PROMOTE_GLOBALS,
        split_complex(options),
        (!options.fold).then_some(&HIDE_CONSTANTS),
        &CANONICALIZE,
        &CSE,
    ]
}

/// Raises loops to scans first, since those have the best derivatives.
fn derivatives(options: &PipelineOptions) -> Pipeline {
    pipeline![
        &RAISE_SCANS,
        RAISE_RUNNING_TOTALS.with("reassociate", options.reassociates()),
        &CANONICALIZE,
        (options.floating_point() == FloatingPoint::Fast).then_some(&FAST_MATH),
        &DCE,
        &HOIST_INVARIANTS,
        differentiate(options),
        &INLINE,
    ]
}

/// Settles the rounding of each value, before any pass copies a computation.
fn rounding(options: &PipelineOptions) -> Pipeline {
    pipeline![
        DROP_BARRIERS.with("keep-products", true),
        &CSE,
        &DCE,
        (options.reassociates() && !options.is_settled).then_some(&FOLD_SCALES),
        (options.forms_fma() && !options.is_settled).then_some(&FORM_FMA),
        EXPAND_RUNNING_SUMS.with("reassociate", options.reassociates()),
    ]
}

fn loops() -> Pipeline {
    pipeline![&SPLIT_ARG_REDUCTIONS, &SHORTEN_TRACES, &UNROLL_SCANS, &RECOMPUTE_TRACES, &CSE, &DCE, &HOIST_INVARIANTS]
}

/// Work that is invariant has left its loop by now, and work that sinks into a branch is not done in bulk.
fn branches_and_bulk_work(options: &PipelineOptions) -> Pipeline {
    pipeline![
        &SINK_INTO_BRANCHES,
        &MERGE_BRANCHES,
        &BRANCHES_TO_SELECTS,
        &HOIST_SEQUENCE_WORK,
        SINK_TRACE_WORK.with("reassociate", options.reassociates()),
        &MERGE_SCANS,
        &MERGE_STATES,
    ]
}

/// From what [`graph`] leaves to loops over scalars and vectors.
pub fn cpu_lowering(options: &PipelineOptions) -> Pipeline {
    let reassociates = options.reassociates();
    let calls_kernels = reassociates && options.target.has_runtime;
    pipeline![
        options.target,
        &MARK_BATCHED_LOOPS,
        OUTLINE_HOST_OPS.with("routines", calls_kernels).with("reassociate", reassociates),
        &INSERT_CHECKS,
        calls_kernels.then_some(&SORT_BY_KEYS),
        calls_kernels.then_some(&CALL_ROUTINES),
        plain_loops(),
        &SPLIT_AT_SEAMS,
        updates(reassociates),
        algorithms(),
        fusion(
            true,
            pipeline![
                reassociates.then_some(&SPLIT_PHASES),
                calls_kernels.then_some(&NARROW_PRODUCTS),
                &DECOMPOSE,
                &FUSE
            ]
        ),
        buffers(options),
        &RAISE_ELEMENT_LOOPS,
        &TRANSPOSE_BATCHES,
        &SPLIT_BATCHES,
        &VERSION_SMALL_SIZES,
        options.in_place.then_some(&ROTATE_BUFFERS),
        reassociates.then_some(&BLOCK_RECURRENCES),
        TILE.with("reassociate", reassociates),
        calls_kernels.then(|| select_kernels(options)),
        order(options),
        &BLOCK_TRANSPOSES,
        VECTORIZE.with("reassociate", reassociates),
        &UNROLL,
        &CANONICALIZE,
        &PROMOTE_BUFFERS,
        memory(options),
        arithmetic(options),
    ]
}

fn select_kernels(options: &PipelineOptions) -> Pipeline {
    if options.packs_weights {
        pipeline![&SELECT_KERNELS]
    } else {
        pipeline![SELECT_KERNELS.with("min-packed-bytes", i64::MAX)]
    }
}

/// From what [`graph`] leaves to host code and kernels, for a GPU backend to translate.
pub fn gpu_lowering(options: &PipelineOptions) -> Pipeline {
    pipeline![
        options.target,
        &MARK_BATCHED_LOOPS,
        OUTLINE_HOST_OPS.with("routines", false).with("reassociate", options.reassociates()),
        &INSERT_CHECKS,
        &SORT_BY_KEYS,
        plain_loops(),
        options.in_place.then(|| unbatch(options)),
        updates(options.reassociates()),
        options.reassociates().then_some(&FACTOR_BY_PANELS),
        algorithms(),
        fusion(false, pipeline![DECOMPOSE.with("dynamic-rows", true), FUSE.with("widen-late", true)]),
        buffers(options),
        &CANONICALIZE,
        &DCE,
        options.reassociates().then_some(&GROUP_ATTENTION),
        &FIND_INSTANCES,
        // The steps that the host drives have large buffers, and the others are better off in registers or shared memory.
        options.in_place.then(|| ROTATE_BUFFERS.with("min-elements", gpu::MAX_TEAM_POINTS + 1)),
        PLACE_ON_DEVICE.with("reassociate", options.reassociates()),
        LAUNCH_INDEXING.with("reassociate", options.reassociates()),
        MAP_TO_GRID.with("reassociate", options.reassociates()),
        &CANONICALIZE,
        &DCE,
        &WIDEN_ACCESSES,
        &MERGE_LAUNCHES,
        &DCE,
        &MIRROR_PORTS,
        &OUTLINE_KERNELS,
        &GUARD_KERNELS,
        order(options),
        &UNROLL,
        memory(options),
        arithmetic(options),
    ]
}

fn plain_loops() -> Pipeline {
    pipeline![&LOWER_SCANS, &TRACE_SIZES]
}

/// The instances write their slabs of the results in place.
fn unbatch(options: &PipelineOptions) -> Pipeline {
    pipeline![UNBATCH.with("reassociate", options.reassociates()), &CANONICALIZE, &DCE]
}

/// After the checks, ops on dynamic shapes can no longer fail, so they may sink into branches too.
fn updates(reassociates: bool) -> Pipeline {
    pipeline![
        ADD_INTO_WINDOWS.with("reassociate", reassociates),
        &NARROW_SELECTS,
        SINK_INTO_BRANCHES.with("checked", true)
    ]
}

fn algorithms() -> Pipeline {
    pipeline![&EXPAND_ALGORITHMS, &ORDER_UPDATES]
}

/// Leaves scalars for small tensors, and what `structure` makes of the rest.
fn fusion(has_vectors: bool, structure: Pipeline) -> Pipeline {
    pipeline![
        SCALARIZE.with("prefer-vectors", has_vectors),
        &CANONICALIZE,
        &CSE,
        &DCE,
        structure,
        &CSE,
        &MERGE_SIBLINGS,
        &HOIST_INVARIANTS
    ]
}

fn buffers(options: &PipelineOptions) -> Pipeline {
    pipeline![
        BUFFERIZE.with("always-copy", !options.in_place),
        options.in_place.then_some(&ELIDE_COPIES),
        options.in_place.then_some(&REUSE_BUFFERS),
        &EXPAND_COPIES,
    ]
}

/// Fixes the order of the kernels. Reports and profiles list them as they stand after it.
fn order(options: &PipelineOptions) -> Pipeline {
    pipeline![
        &ORDER_FOR_MEMORY,
        options.target.has_runtime.then_some(&INSERT_POLLS),
        options.probes.then_some(&INSERT_PROBES)
    ]
}

fn memory(options: &PipelineOptions) -> Pipeline {
    pipeline![
        &CANONICALIZE,
        PLAN_MEMORY.with("effort", options.packing_effort).with("share", options.in_place),
        &FLATTEN_BUFFERS,
        &CHECK_SYMBOLS,
    ]
}

fn arithmetic(options: &PipelineOptions) -> Pipeline {
    pipeline![
        &EXPAND_HALF_FLOATS,
        &CSE,
        options.forms_fma().then(|| FORM_FMA.with("marked-only", true)),
        &DROP_BARRIERS,
        &EXPAND_MATH,
        &HOIST_INVARIANTS,
        &DCE,
        &CONVERT_GRAPH_TO_ARITH,
    ]
}

/// From what [`signatures`] leaves to what [`upstream_lowering`] does, with no optimization of loops or layouts.
pub fn upstream() -> Pipeline {
    pipeline![
        &INLINE,
        &INSERT_BOUNDS_CHECKS,
        &CONVERT_ARITH_TO_GRAPH,
        &PROMOTE_GLOBALS,
        &SPLIT_COMPLEX,
        &CANONICALIZE,
        &DIFFERENTIATE,
        &INLINE,
        EXPAND_RUNNING_SUMS.with("reassociate", false),
        upstream_lowering(),
    ]
}

/// From what [`graph`] leaves to plain loops and structured ops on tensors, which have counterparts in upstream MLIR.
pub fn upstream_lowering() -> Pipeline {
    pipeline![
        &DROP_BARRIERS,
        &INSERT_CHECKS,
        plain_loops(),
        ADD_INTO_WINDOWS.with("reassociate", false),
        SINK_INTO_BRANCHES.with("checked", true),
        algorithms(),
        &CANONICALIZE,
        &CSE,
        &DCE,
        &DECOMPOSE,
        &FUSE,
        &CSE,
        &HOIST_INVARIANTS,
        &DCE,
        &CHECK_SYMBOLS,
    ]
}
