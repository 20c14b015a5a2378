//! Upstream MLIR. In a build without it, each function fails and says which feature it needs.

use std::ops::Range;
use std::sync::Arc;

use terrace_core::{Context, Diagnostic, Module, Result, Source};

#[cfg(feature = "mlir")]
use terrace_mlir as bridge;
use terrace_passes::{Options, Pass, PassOption, pipelines};

#[cfg(not(feature = "mlir"))]
use self::absent as bridge;

/// The dialects that Terrace shares with upstream. It has only some of their ops and flags.
const SHARED_DIALECTS: [&str; 4] = ["func", "arith", "math", "vector"];

/// Those that only upstream has, and that an import knows ops of.
const UPSTREAM_DIALECTS: [&str; 10] =
    ["linalg", "tensor", "scf", "memref", "affine", "cf", "bufferization", "index", "ml_program", "ub"];

/// What the shared ops may have upstream, and not here.
const UPSTREAM_WORDS: [&str; 5] = ["fastmath", "overflow<", "overflowFlags", " exact ", "dense_resource"];

pub(crate) static RUN_UPSTREAM: Pass =
    Pass::on_module("run-upstream", "Exports to upstream MLIR, runs its passes, and imports the result", run_upstream)
        .with_options(&[PassOption::text("pipeline", "", "The passes, as `mlir-opt --pass-pipeline` takes them")]);

fn run_upstream(module: &mut Module, options: &Options) -> Result<()> {
    super::signatures(0).run(module)?;
    super::inlined_and_converted(pipelines::upstream()).run(module)?;
    bridge::transform(module, options.text("pipeline"))
}

/// The text of a module that `pipelines::upstream_lowering` has left.
pub(crate) fn export(module: &Module) -> Result<String> {
    bridge::export(module)
}

/// The text of MLIR's bytecode, if that is what some bytes are.
pub(crate) fn disassemble(name: &str, bytes: &[u8]) -> Option<Result<String>> {
    let unreadable = |error: Diagnostic| Diagnostic::new(format!("cannot read {name}: {}", error.message()));
    bytes.starts_with(b"ML\xEFR").then(|| bridge::disassemble(bytes).map_err(unreadable))
}

/// Reads a range of a text as [`Module::parse_range`] does. If that fails and the text is in upstream's dialects, it is
/// imported.
pub(super) fn parse(context: &Arc<Context>, source: &Arc<Source>, range: Range<usize>) -> Result<Module> {
    Module::parse_range(context, source, range.clone()).or_else(|error| {
        let text = &source.text()[range.clone()];
        let (mut is_ours, mut is_upstream) = (false, UPSTREAM_WORDS.iter().any(|word| text.contains(word)));
        for name in op_names(text) {
            let dialect = name.split('.').next().unwrap_or_default();
            let is_shared = SHARED_DIALECTS.contains(&dialect);
            match context.op(name) {
                Some(_) => is_ours |= !is_shared,
                None => is_upstream |= is_shared || UPSTREAM_DIALECTS.contains(&dialect),
            }
        }
        match is_upstream && !is_ours {
            false => Err(error),
            true if cfg!(feature = "mlir") => bridge::import(context, source, range),
            true => Err(error.with_note(NEEDS_FEATURE)),
        }
    })
}

/// The words with a dot that stand where the name of an op may.
pub(super) fn op_names(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.split("//").next().unwrap_or_default());
    let words = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "={}".contains(c)));
    let names = words.filter_map(|word| match word.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\"(").map(|(name, _)| name),
        None => word.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c)).next(),
    });
    names.filter(|name| name.contains('.'))
}

const NEEDS_FEATURE: &str = "this build has no upstream MLIR: build Terrace with `--features mlir`";

#[cfg(not(feature = "mlir"))]
mod absent {
    use super::{Arc, Context, Diagnostic, Module, NEEDS_FEATURE, Range, Result, Source};

    pub(super) use {missing as disassemble, missing as export};

    pub(super) fn missing<T>(_: impl Sized) -> Result<T> {
        Err(Diagnostic::new(NEEDS_FEATURE))
    }

    pub(super) fn import(context: &Arc<Context>, _: &Arc<Source>, _: Range<usize>) -> Result<Module> {
        missing(context)
    }

    pub(super) fn transform(module: &mut Module, _: &str) -> Result<()> {
        missing(module)
    }
}
