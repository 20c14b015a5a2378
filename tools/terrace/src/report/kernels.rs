//! The units of work of a function, in the order in which they are launched.

use std::fmt;

use serde::{Deserialize, Serialize};
use terrace_core::{Affine, Body, Op, Traits};
use terrace_dialects::buffer::Contract;
use terrace_dialects::scan::{For, Parallel};
use terrace_dialects::structured::Nest;

use super::Position;

/// A loop over elements, a call of the runtime's matrix kernel, or a loop or branch around such.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Kernel {
    /// `map`, `reduction`, `product`, `parallel`, `loop` or `branch`.
    kind: String,
    /// Its iteration space. A size that is only known at run time is absent.
    sizes: Vec<Option<i64>>,
    /// How many of the kernels before it hold it.
    depth: u8,
    position: Option<Position>,
}

impl Kernel {
    /// The kernels of a function whose nests are not yet loops.
    pub(super) fn all(body: &Body) -> Vec<Self> {
        body.walk().into_iter().filter_map(|op| Self::of(body, op)).collect()
    }

    fn of(body: &Body, op: Op) -> Option<Self> {
        let known = |sizes: Vec<Affine>| sizes.iter().map(Affine::as_constant).collect();
        let (kind, sizes) = if let Some(nest) = body.cast::<Nest>(op) {
            (if nest.reduced(body).is_empty() { "map" } else { "reduction" }, known(nest.sizes(body)))
        } else if let Some(product) = body.cast::<Contract>(op) {
            ("product", known(product.sizes(body)))
        } else if let Some(parallel) = body.cast::<Parallel>(op) {
            ("parallel", known(parallel.count(body)))
        } else if body.has(op, Traits::REPEATS) {
            ("loop", vec![body.cast::<For>(op).and_then(|counted| counted.trip_count(body))])
        } else {
            body.blocks(op).first().map(|_| ("branch", Vec::new()))?
        };
        let depth = u8::try_from(body.ancestors(op).count() - 2).unwrap_or(u8::MAX);
        Some(Self { kind: kind.to_owned(), sizes, depth, position: Position::of(body.location(op)) })
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<_> =
            self.sizes.iter().map(|size| size.map_or("?".to_owned(), |size| size.to_string())).collect();
        let what = format!("{}{} {}", "  ".repeat(self.depth.into()), self.kind, sizes.join("x"));
        match &self.position {
            Some(position) => write!(f, "{what:36} {position}"),
            None => f.write_str(what.trim_end()),
        }
    }
}
