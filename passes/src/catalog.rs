//! Every built-in pass, by the folder that holds it.

use crate::{Pass, SET_TARGET};

macro_rules! catalog {
    ($($folder:ident: $($pass:ident),+;)+) => {
        $(pub(crate) use crate::$folder::{$($pass),+};)+

        /// The built-in passes, roughly in the order that a program meets them.
        pub fn builtin_passes() -> Vec<&'static Pass> {
            vec![&SET_TARGET, $($(&$pass),+),+]
        }
    };
}

catalog! {
    cleanup: FLATTEN_TUPLES, INLINE, CANONICALIZE, FAST_MATH, CSE, DCE, HIDE_CONSTANTS, UNROLL;
    complex: SPLIT_COMPLEX;
    branches: MERGE_BRANCHES, SINK_INTO_BRANCHES, BRANCHES_TO_SELECTS;
    loops: RAISE_SCANS, RAISE_RUNNING_TOTALS, HOIST_INVARIANTS, HOIST_SEQUENCE_WORK, SINK_TRACE_WORK, SHORTEN_TRACES,
        RECOMPUTE_TRACES, UNROLL_SCANS, MERGE_SCANS, MERGE_STATES, LOWER_SCANS;
    autodiff: DIFFERENTIATE;
    rounding: DROP_BARRIERS, FORM_FMA, EXPAND_RUNNING_SUMS;
    layout: FOLD_SCALES, ASSIGN_LAYOUTS, SPLIT_PHASES, NARROW_PRODUCTS;
    host: OUTLINE_HOST_OPS, CALL_ROUTINES, INSERT_POLLS, INSERT_PROBES;
    checks: INSERT_BOUNDS_CHECKS, INSERT_CHECKS, CHECK_SYMBOLS;
    algorithms: SPLIT_ARG_REDUCTIONS, EXPAND_ALGORITHMS;
    fusion: ADD_INTO_WINDOWS, SCALARIZE, DECOMPOSE, FUSE, MERGE_SIBLINGS;
    bufferize: PROMOTE_GLOBALS, BUFFERIZE, ELIDE_COPIES, REUSE_BUFFERS;
    schedule: EXPAND_COPIES, SELECT_KERNELS, TILE, CALL_MATH, BLOCK_TRANSPOSES, VECTORIZE;
    gpu: FIND_INSTANCES, PLACE_ON_DEVICE, MAP_TO_GRID, OUTLINE_KERNELS;
    memory: ORDER_FOR_MEMORY, PLAN_MEMORY, FLATTEN_BUFFERS;
    scalar: CONVERT_ARITH_TO_GRAPH, EXPAND_HALF_FLOATS, EXPAND_MATH, CONVERT_GRAPH_TO_ARITH;
}
