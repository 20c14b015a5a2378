//! Which machines can run some code.

use std::env::consts::{ARCH, OS};

use serde::{Deserialize, Serialize};

/// A kind of machine: an architecture, a system with its calling convention, and optional instructions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    architecture: String,
    system: String,
    features: Vec<String>,
}

impl Target {
    /// This machine, with every feature that a backend may use on it.
    pub fn host() -> Self {
        Self { architecture: ARCH.into(), system: OS.into(), features: features().map(String::from).collect() }
    }

    /// This kind of machine, with only the features that every one beside a GPU has.
    pub fn baseline() -> Self {
        let mut target = Self::host();
        target.features.retain(|name| ["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "neon"].contains(&name.as_str()));
        target
    }

    /// The optional instructions that code for it may use, as Rust names them.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(String::as_str)
    }

    /// Whether this machine runs code that was made for the target.
    pub fn is_supported(&self) -> bool {
        let host = Self::host();
        // Where no features can be detected, machines cannot be told apart.
        !host.features.is_empty()
            && (&self.architecture, &self.system) == (&host.architecture, &host.system)
            && self.features.iter().all(|feature| host.features.contains(feature))
    }
}

fn features() -> impl Iterator<Item = &'static str> {
    #[allow(unused_macros, reason = "some architectures have nothing to detect")]
    macro_rules! detect {
        ($is_detected:ident: $($name:tt)*) => { [$(($name, std::arch::$is_detected!($name))),*] };
    }
    let detected = cfg_select! {
        target_arch = "x86_64" => {
            detect!(is_x86_feature_detected: "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "cmpxchg16b" "lzcnt" "bmi1" "bmi2"
                "avx" "avx2" "fma" "f16c" "avx512f" "avx512dq" "avx512vl" "avx512bw" "avx512vbmi" "avx512bitalg")
        }
        target_arch = "aarch64" => { detect!(is_aarch64_feature_detected: "neon" "lse" "paca" "fp16" "dotprod") }
        _ => { [("", false); 0] }
    };
    detected.into_iter().filter_map(|(name, is_present)| is_present.then_some(name))
}
