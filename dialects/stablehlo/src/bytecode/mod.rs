//! Reads portable artifacts, which are MLIR's bytecode in VHLO, the versioned copy of StableHLO.
//!
//! The result is the module that the program's text gives, without what has no meaning on one device: shardings,
//! layouts, aliases, channels and requests for accuracy. Of a call stack, a location keeps the innermost frame.
//!
//! | File | Reads |
//! |---|---|
//! | `cursor` | The integers, lists and sections that all else is made of |
//! | `container` | The tables of a file, without looking into their entries |
//! | `decoder` | Each entry on first use, by way of `types`, `attributes` and `origins` |
//! | `regions` | Ops and their operands |
//! | `vhlo` | The StableHLO op and the attributes that a versioned op stands for |

mod attributes;
mod container;
mod cursor;
mod decoder;
mod origins;
mod regions;
mod types;
mod vhlo;

use std::sync::Arc;

use terrace_core::{Context, Diagnostic, Module, Result};

use self::container::Container;

/// The newest version of StableHLO whose ops [`read_artifact`] knows. A newer artifact is read if it uses no others.
pub const READ_VERSION: [i64; 3] = [1, 27, 4];

/// The oldest version of StableHLO that [`read_artifact`] reads, which is the first that had artifacts.
pub const OLDEST_VERSION: [i64; 3] = [0, 9, 0];

/// Reads and verifies a portable artifact. `name` is what messages call it.
pub fn read_artifact(context: &Arc<Context>, name: &str, bytes: &[u8]) -> Result<Module> {
    let unreadable = |failure: Failure| Diagnostic::new(format!("cannot read {name}: {failure}"));
    let container = Container::read(bytes).map_err(unreadable)?;
    let version = container.stablehlo_version;
    let outcome = regions::read(context, container).map_err(unreadable).and_then(|(module, refusals)| {
        refusals.finish()?;
        module.verify().map(|()| module)
    });
    outcome.map_err(|error| match version > READ_VERSION {
        true => error.with_note(format!(
            "this artifact is for StableHLO {}, and Terrace reads up to {}: serialize it for that version",
            dotted(version),
            dotted(READ_VERSION)
        )),
        false => error,
    })
}

fn dotted([major, minor, patch]: [i64; 3]) -> String {
    format!("{major}.{minor}.{patch}")
}

/// Why a part of an artifact cannot be read. Reading goes on after all but a malformed part, to name them all.
#[derive(Clone, Debug)]
enum Failure {
    Malformed {
        offset: usize,
        problem: String,
    },
    /// An element type that Terrace lacks, by its name.
    Element(String),
    /// Anything else that Terrace lacks, as a sentence.
    Unsupported(String),
}

type Outcome<T> = Result<T, Failure>;

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Malformed { offset, problem } => write!(f, "at byte {offset}, {problem}"),
            Self::Element(name) => write!(f, "unsupported element type `{name}`"),
            Self::Unsupported(reason) => f.write_str(reason),
        }
    }
}
