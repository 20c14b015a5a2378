//! Native code alone in a bundle's container, as the files of a cache hold it.

use serde::{Deserialize, Serialize};
use terrace_core::Result;
use terrace_native::Program;

use super::container::Container;
use super::descriptor::{Native, Weights};
use super::draft::Store;
use super::{Encoding, malformed};

#[derive(Serialize, Deserialize)]
struct Descriptor {
    weights: Weights,
    native: Native,
}

pub(crate) fn encode(program: Program) -> Result<Vec<u8>> {
    let mut store = Store::new(Encoding::Raw);
    let native = store.code(program)?;
    let descriptor = serde_json::to_vec(&Descriptor { weights: store.weights, native }).map_err(malformed)?;
    Ok(Container::new(&descriptor, store.data).into_bytes())
}

/// The program, unless the bytes are damaged or are for another machine or version.
pub(crate) fn decode(bytes: Vec<u8>) -> Option<Program> {
    let container = Container::open(bytes).ok()?;
    let Descriptor { weights, native } = serde_json::from_slice(container.descriptor()).ok()?;
    native.fits_host().then_some(())?;
    native.into_program(&container, &weights.decode(&container).ok()?).ok()
}
