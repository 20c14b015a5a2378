//! Which machines can run some code.

use std::env::consts::{ARCH, OS};

use serde::{Deserialize, Serialize};
use terrace_runtime::features;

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
