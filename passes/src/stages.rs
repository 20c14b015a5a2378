//! The stages of the built-in pipelines, each with the ops that are gone by then.
//!
//! A function starts at no stage: it may hold any op of any dialect.

use terrace_core::{Body, Op};
use terrace_dialects::buffer::{Arena, Load, Output, Store};
use terrace_dialects::func::Func;
use terrace_dialects::graph::{Slice, Update};
use terrace_dialects::scan::Scan;
use terrace_dialects::structured::Nest;

use crate::Stage;

/// Every way to fail is a `scan.assert`, so the other ops are in range.
pub static CHECKED: Stage =
    Stage { name: "checked", follows: None, reached_by: "insert-checks", is_rid_of: is_clamped, introduces: none };

/// Scans have become plain loops, whose traces are states.
pub static PLAIN_LOOPS: Stage = Stage {
    name: "plain loops",
    follows: Some(&CHECKED),
    reached_by: "lower-scans",
    is_rid_of: |body, op| body.is::<Scan>(op),
    introduces: none,
};

/// Buffers have taken the place of tensors.
pub static BUFFERS: Stage = Stage {
    name: "buffers",
    follows: Some(&PLAIN_LOOPS),
    reached_by: "bufferize",
    is_rid_of: gives_tensor,
    introduces: none,
};

/// Nests have become loops over scalars and vectors, or launches.
pub static SCHEDULED: Stage = Stage {
    name: "scheduled",
    follows: Some(&BUFFERS),
    reached_by: "vectorize",
    is_rid_of: |body, op| body.is::<Nest>(op),
    introduces: none,
};

/// Buffers have their places, in an arena or in the caller's storage.
pub static PLANNED: Stage = Stage {
    name: "planned",
    follows: Some(&SCHEDULED),
    reached_by: "plan-memory",
    is_rid_of: none,
    introduces: |body, op| body.is::<Arena>(op) || body.is::<Output>(op),
};

/// Every access has one linear index.
pub static FLAT: Stage = Stage {
    name: "flat",
    follows: Some(&PLANNED),
    reached_by: "flatten-buffers",
    is_rid_of: has_several_indices,
    introduces: none,
};

/// Arithmetic is signless `arith` and `math`, which a backend translates.
pub static ARITHMETIC: Stage = Stage {
    name: "arithmetic",
    follows: Some(&FLAT),
    reached_by: "convert-graph-to-arith",
    is_rid_of: |body, op| body.info(op).dialect() == "graph",
    introduces: none,
};

fn none(_: &Body, _: Op) -> bool {
    false
}

fn is_clamped(body: &Body, op: Op) -> bool {
    body.cast::<Slice>(op).is_some_and(|slice| slice.clamped(body))
        || body.cast::<Update>(op).is_some_and(|update| update.clamped(body))
}

/// A function gives its arguments.
fn gives_tensor(body: &Body, op: Op) -> bool {
    let values = match body.entry() {
        Some(entry) if body.is::<Func>(op) => body.arguments(entry),
        _ => body.results(op),
    };
    values.iter().any(|&value| body.ty(value).is_tensor())
}

fn has_several_indices(body: &Body, op: Op) -> bool {
    let loaded = body.cast::<Load>(op).map(|load| load.buffer(body));
    let accessed = loaded.or_else(|| body.cast::<Store>(op).map(|store| store.buffer(body)));
    accessed.is_some_and(|buffer| body.ty(buffer).rank() > 1)
}
