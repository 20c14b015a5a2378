//! The machine that code is compiled for.

use std::fmt;

use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use terrace_core::{Diagnostic, Result, pass};
use terrace_fork::Lazy;
use terrace_native::Target;

/// The size of a vector register, as far as Cranelift can use one.
pub(crate) const VECTOR_BYTES: usize = 16;

/// Cranelift's `opt_level`. Its mid-end would repeat what the passes have done, and undo their order of instructions.
const OPT_LEVEL: &str = "none";

/// What a pipeline needs to know of this machine.
#[derive(Clone)]
pub struct Host {
    isa: OwnedTargetIsa,
}

impl Host {
    /// This machine. Fails if Cranelift cannot generate code for it.
    pub fn detect() -> Result<Self> {
        static HOST: Lazy<Result<Host>> = Lazy::new(|| Host::new(None));
        HOST.clone()
    }

    /// This machine, without the features that [`Target::baseline`] lacks.
    pub(crate) fn baseline() -> Result<Self> {
        Self::new(Some(&Target::baseline()))
    }

    fn new(limit: Option<&Target>) -> Result<Self> {
        native_isa(limit)
            .map(|isa| Self { isa })
            .map_err(|reason| Diagnostic::new(format!("Cranelift cannot compile for this machine: {reason}")))
    }

    /// What the passes may assume of the code that Cranelift generates for it.
    pub fn target(&self) -> pass::Target {
        let mut target = pass::Target::default();
        target.vector_bytes = VECTOR_BYTES as i64;
        target.has_fma = self.has_fma();
        target.has_math_kernels = terrace_runtime::has_wide_vectors();
        target
    }

    /// Whether `math.fma` is an instruction, rather than a call.
    pub(crate) fn has_fma(&self) -> bool {
        self.isa.has_native_fma()
    }

    pub(crate) fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }

    #[cfg(feature = "objects")]
    pub(crate) fn into_isa(self) -> OwnedTargetIsa {
        self.isa
    }

    /// How many registers hold floats and vectors.
    pub(crate) fn vector_registers(&self) -> usize {
        if self.is_x86() { 16 } else { 32 }
    }

    pub(crate) fn is_x86(&self) -> bool {
        self.isa.name() == "x64"
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Host({})", self.isa.triple())
    }
}

fn native_isa(limit: Option<&Target>) -> Result<OwnedTargetIsa, Box<dyn std::error::Error>> {
    if cfg!(target_endian = "big") || size_of::<usize>() != 8 {
        return Err("it is not a little-endian machine of 64 bits".into());
    }
    let mut flags = settings::builder();
    flags.set("opt_level", OPT_LEVEL)?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
    flags.set("unwind_info", "false")?;
    // A frame with many spills must not step over the stack's guard page.
    flags.set("enable_probestack", "true")?;
    flags.set("probestack_strategy", "inline")?;
    let mut isa = cranelift_native::builder_with_options(limit.is_none())?;
    // Cranelift takes NEON for granted.
    for feature in limit.into_iter().flat_map(Target::features).filter(|&feature| feature != "neon") {
        isa.enable(&format!("has_{}", feature.replace('.', "")))?;
    }
    Ok(isa.finish(settings::Flags::new(flags))?)
}
