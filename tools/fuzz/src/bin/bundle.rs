//! Bundles that are not trusted, as they come and with their length and checksum put right.
#![no_main]

use sha2::{Digest, Sha256};
use terrace::{Bundle, Compiler};
use terrace_fuzz::{compile, shown};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    shown(Bundle::from_bytes(bytes.to_vec()));
    let Some(bundle) = sealed(bytes.to_vec()).and_then(|bytes| shown(Bundle::from_bytes(bytes))) else { return };
    shown(Compiler::default().inspect(&bundle).map(|report| (report.to_string(), report.to_json(), report.to_svg())));
    compile(&bundle, bytes.len());
});

fn sealed(mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let length = bytes.len() as u64;
    let (header, rest) = bytes.split_at_mut_checked(64)?;
    header[16..24].copy_from_slice(&length.to_le_bytes());
    let checksum = Sha256::new().chain_update(&header[..32]).chain_update(rest).finalize();
    header[32..].copy_from_slice(&checksum);
    Some(bytes)
}
