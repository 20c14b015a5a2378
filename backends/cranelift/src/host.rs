//! The machine that code is compiled for.

use std::fmt;

use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use terrace_core::{Diagnostic, Result, pass};
use terrace_fork::Lazy;
use terrace_native::Target;

use crate::{clif, x86};

/// Cranelift's `opt_level`. Its mid-end would repeat what the passes have done, and undo their order of instructions.
const OPT_LEVEL: &str = "none";

/// The machine that code is compiled for.
#[derive(Clone)]
pub struct Host {
    isa: OwnedTargetIsa,
    /// The instructions with vectors wider than Cranelift's, if they are used.
    wide_isa: Option<x86::Isa>,
    drives_gpu: bool,
}

impl Host {
    /// This machine. Fails if Cranelift cannot generate code for it.
    pub fn detect() -> Result<Self> {
        static HOST: Lazy<Result<Host>> = Lazy::new(|| {
            let wide_isa = x86::Isa::detect(usize::MAX).inspect(|_| x86::prepare());
            Ok(Host { isa: isa(None)?, wide_isa, drives_gpu: false })
        });
        HOST.clone()
    }

    /// The host of a GPU. Its code is for [`Target::baseline`], since it does little work and is often made on another
    /// machine than the one with the GPU.
    pub fn of_gpu() -> Result<Self> {
        Ok(Self { isa: isa(Some(&Target::baseline()))?, wide_isa: None, drives_gpu: true })
    }

    /// The same, with no vector wider than so many bytes, or than 16 if that is more.
    #[must_use]
    pub fn with_vector_limit(self, bytes: usize) -> Self {
        Self { wide_isa: x86::Isa::detect(bytes.min(self.vector_bytes())), ..self }
    }

    /// What the passes may assume of the code that is generated for it.
    pub fn target(&self) -> pass::Target {
        let mut target = pass::Target::default();
        target.vector_bytes = self.vector_bytes() as i64;
        target.vector_registers = self.vector_registers() as i64;
        target.has_masked_accesses = self.wide_isa == Some(x86::Isa::Avx512);
        target.has_fma = self.has_fma();
        target
    }

    /// The size of the widest vector.
    pub fn vector_bytes(&self) -> usize {
        self.wide_isa.map_or(clif::VECTOR_BYTES, x86::Isa::vector_bytes)
    }

    pub(crate) fn wide_isa(&self) -> Option<x86::Isa> {
        self.wide_isa
    }

    pub(crate) fn drives_gpu(&self) -> bool {
        self.drives_gpu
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
        self.wide_isa.map_or(if self.is_x86() { 16 } else { 32 }, x86::Isa::vector_registers)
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

fn isa(limit: Option<&Target>) -> Result<OwnedTargetIsa> {
    native_isa(limit).map_err(|reason| Diagnostic::new(format!("Cranelift cannot compile for this machine: {reason}")))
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
