//! Bundles: their bytes, their weights, their native code, and the ones that earlier versions wrote.

mod code;
mod format;
mod symbolic;
mod weights;

use serde_json::Value;
use sha2::{Digest, Sha256};
use terrace::{Bundle, BundleOptions, Compiler, Element, Executable, Scalar, Source, Tensor};

/// The source of `fixtures/version-1.terrace`.
const MODEL: &str = include_str!("fixtures/model.mlir");

fn bundle(text: &str, options: &BundleOptions) -> Bundle {
    let made = Compiler::default().bundle(&Source::new("model.mlir", text), options);
    Bundle::from_bytes(made.unwrap_or_else(|error| panic!("{error}")).as_bytes().to_vec()).unwrap()
}

#[allow(unsafe_code)]
fn trusted(bundle: &Bundle) -> Bundle {
    // SAFETY: Terrace wrote it, and the tests change nothing that its code depends on.
    unsafe { bundle.clone().trusted() }
}

/// The bundle through its native code, if that fits, and compiled again.
fn both_ways(bundle: &Bundle) -> [Executable; 2] {
    [&trusted(bundle), bundle].map(|bundle| terrace::compile(bundle).unwrap())
}

fn was_only_loaded(executable: &Executable) -> bool {
    matches!(executable.timings().stages()[..], [("load", _)])
}

fn floats(element: Element, shape: &[i64], values: impl IntoIterator<Item = f64>) -> Tensor {
    Tensor::from_elements(element, shape, values.into_iter().map(|value| Scalar::float(element, value))).unwrap()
}

/// The descriptor and the data, read as `docs/bundles.md` says.
fn parts(bundle: &Bundle) -> (Value, &[u8]) {
    let bytes = bundle.as_bytes();
    let end = 64 + u64::from_le_bytes(bytes[24..32].try_into().unwrap()) as usize;
    (serde_json::from_slice(&bytes[64..end]).unwrap(), &bytes[end.next_multiple_of(4096)..])
}

/// The bundle with a change to its descriptor, written as `docs/bundles.md` says.
fn edited(bundle: &Bundle, edit: impl FnOnce(&mut Value)) -> Result<Bundle, terrace::Error> {
    let (mut descriptor, data) = parts(bundle);
    edit(&mut descriptor);
    let descriptor = descriptor.to_string().into_bytes();
    let mut rest = descriptor.clone();
    rest.resize((64 + rest.len()).next_multiple_of(4096) - 64, 0);
    rest.extend(data);
    let fields = [1, 64 + rest.len() as u64, descriptor.len() as u64].map(u64::to_le_bytes);
    let start = [b"\x89TERRACE", fields.as_flattened()].concat();
    let checksum = Sha256::digest([&start[..], &rest].concat());
    Bundle::from_bytes([&start[..], &checksum, &rest].concat())
}
