//! The units of work of a function, in the order in which they are launched.

use std::fmt;

use serde::{Deserialize, Serialize};
use terrace_core::{Affine, Body, Module, Op, Traits};
use terrace_dialects::buffer::{Call, Contract};
use terrace_dialects::host::Invoke;
use terrace_dialects::kernel::{self, Download, Launch, LaunchFunc, Read, Upload};
use terrace_dialects::scan::{For, Parallel};
use terrace_dialects::structured::Nest;

use super::Position;

/// A loop over elements, a call of the runtime's matrix kernel, a launch or a transfer, or a loop or branch around such.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Kernel {
    /// `map`, `reduction`, `product`, `parallel`, `launch`, `upload`, `download`, `routine`, `host`, `loop` or `branch`.
    kind: String,
    /// Its iteration space, a launch's blocks and threads, or the shape of what is transferred. A size that is only known
    /// at run time is absent.
    sizes: Vec<Option<i64>>,
    /// How many of the kernels before it hold it.
    pub(crate) depth: u8,
    position: Option<Position>,
}

impl Kernel {
    /// The kernels of a function whose nests are not yet loops.
    pub(super) fn all(module: &Module, body: &Body) -> Vec<Self> {
        let is_on_host = |&op: &Op| !body.ancestors(op).skip(1).any(|outer| body.is::<Launch>(outer));
        body.walk().into_iter().filter(is_on_host).filter_map(|op| Self::of(module, body, op)).collect()
    }

    pub(crate) fn of(module: &Module, body: &Body, op: Op) -> Option<Self> {
        let known = |sizes: Vec<Affine>| sizes.iter().map(Affine::as_constant).collect();
        let (kind, sizes) = if let Some(nest) = body.cast::<Nest>(op) {
            (if nest.reduced(body).is_empty() { "map" } else { "reduction" }, known(nest.sizes(body)))
        } else if let Some(product) = body.cast::<Contract>(op) {
            ("product", known(product.sizes(body)))
        } else if let Some(parallel) = body.cast::<Parallel>(op) {
            ("parallel", known(parallel.count(body)))
        } else if let Some(launch) = body.cast::<Launch>(op) {
            ("launch", vec![launch.blocks(body)[0].as_constant(), Some(launch.threads(body))])
        } else if let Some(launch) = body.cast::<LaunchFunc>(op) {
            let threads = module.lookup(&launch.kernel(body)).and_then(kernel::threads);
            ("launch", vec![launch.blocks(body)[0].as_constant(), threads])
        } else if body.is::<Upload>(op) || body.is::<Download>(op) || body.is::<Read>(op) {
            let shape = body.ty(body.operands(op)[0]).shape().iter().map(|size| size.get());
            (if body.is::<Upload>(op) { "upload" } else { "download" }, shape.collect())
        } else if let Some(call) = body.cast::<Call>(op) {
            ("routine", known(call.parameters(body)))
        } else if body.is::<Invoke>(op) {
            ("host", Vec::new())
        } else if body.has(op, Traits::REPEATS) {
            ("loop", vec![body.cast::<For>(op).and_then(|counted| counted.trip_count(body))])
        } else {
            body.blocks(op).first().map(|_| ("branch", Vec::new()))?
        };
        let depth = u8::try_from(body.ancestors(op).count() - 2).unwrap_or(u8::MAX);
        Some(Self { kind: kind.to_owned(), sizes, depth, position: Position::of(body.location(op)) })
    }

    pub(crate) fn kind(&self) -> &str {
        &self.kind
    }

    pub(crate) fn description(&self) -> String {
        let sizes: Vec<_> =
            self.sizes.iter().map(|size| size.map_or("?".to_owned(), |size| size.to_string())).collect();
        let sizes = match (self.kind.as_str(), &sizes[..]) {
            ("launch", [blocks, threads]) => format!("{blocks} blocks of {threads} threads"),
            _ => sizes.join("x"),
        };
        format!("{} {sizes}", self.kind).trim_end().to_owned()
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = "  ".repeat(self.depth.into()) + &self.description();
        match &self.position {
            Some(position) => write!(f, "{what:36} {position}"),
            None => f.write_str(&what),
        }
    }
}
