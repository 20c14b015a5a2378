//! The machine that code is compiled for.

use std::env::consts::{ARCH, OS};
use std::iter::repeat_n;

use inkwell::AddressSpace;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use terrace_core::{Result, ensure};
use terrace_native::Target;

use crate::emit::{Emitter, RegisterType};
use crate::machine::Machine;

/// What a pipeline needs to know of this machine.
///
/// The code uses only the instructions that [`Target::host`] records, so it runs wherever that is supported.
#[derive(Clone, Debug)]
pub struct Host {
    target: Target,
}

impl Host {
    /// This machine. Fails if the backend cannot generate code for it.
    pub fn detect() -> Result<Self> {
        ensure!(
            matches!(ARCH, "x86_64" | "aarch64")
                && cfg!(all(unix, target_endian = "little", target_pointer_width = "64")),
            "the LLVM backend compiles for Unix on x86_64 and aarch64, not for {OS} on {ARCH}"
        );
        Ok(Self { target: Target::host() })
    }

    /// The size of the widest vector register.
    pub fn vector_bytes(&self) -> usize {
        if ["avx512f", "avx512dq", "avx512vl", "avx512bw"].iter().all(|feature| self.has(feature)) {
            64
        } else if self.has("avx2") {
            32
        } else {
            16
        }
    }

    /// Whether `math.fma` is an instruction, rather than a call.
    pub fn has_fma(&self) -> bool {
        self.has("fma") || self.has("neon")
    }

    pub(super) fn has_rounding(&self) -> bool {
        self.has("sse4.1") || self.has("neon")
    }

    pub(super) fn has_extremes(&self) -> bool {
        self.has("neon")
    }

    fn has(&self, feature: &str) -> bool {
        self.target.features().any(|present| present == feature)
    }

    /// Every Unix has the same calling convention for what the code passes, so the object is ELF on all of them.
    pub(super) fn machine(&self) -> Result<Machine> {
        let mut features: Vec<_> =
            self.target.features().filter_map(llvm_name).map(|name| format!("+{name}")).collect();
        if ARCH == "aarch64" {
            // Some systems keep this register for themselves.
            features.push("+reserve-x18".into());
        }
        let baseline = if ARCH == "x86_64" { "x86-64" } else { "generic" };
        Machine::new(&format!("{ARCH}-unknown-linux-gnu"), baseline, &features.join(","))
    }

    /// Starts a function that takes some addresses and then some integers, and returns a status.
    pub(super) fn function<'a, 'c>(
        &self,
        module: &'a Module<'c>,
        name: &str,
        addresses: usize,
        integers: usize,
    ) -> Emitter<'a, 'c> {
        let context = module.get_context();
        let address = RegisterType::from(context.ptr_type(AddressSpace::default()));
        let parameters: Vec<_> =
            repeat_n(address, addresses).chain(repeat_n(context.i64_type().into(), integers)).collect();
        let emit = Emitter::new(module, name, &parameters, Some(context.i32_type().into()));
        emit.set_attribute("tune-cpu", &TargetMachine::get_host_cpu_name().to_string());
        emit.set_attribute("prefer-vector-width", &(8 * self.vector_bytes()).to_string());
        // A frame with many spills must not step over the stack's guard page.
        emit.set_attribute("probe-stack", "inline-asm");
        // LLVM 22's loop of probes overwrites `r11`, which may be live if the prologue has sunk past an early exit.
        emit.pin_prologue();
        emit
    }
}

/// What LLVM calls a feature that Rust has detected, if it is of any use.
fn llvm_name(feature: &str) -> Option<&str> {
    match feature {
        "cmpxchg16b" | "paca" | "lse" => None,
        "bmi1" => Some("bmi"),
        "fp16" => Some("fullfp16"),
        _ => Some(feature),
    }
}
