//! Entries of a cache as bytes, for a framework that stores compiled code itself.
//!
//! The bytes are the key's digest, a hash of that and of the build, and the code as a cache's file holds it.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use terrace_core::Module;

use super::{Cache, Compiled, Key, build};
use crate::Executable;
use crate::backend::Code;
use crate::store::bundle::code;

impl Cache {
    /// A short text that is the same wherever [exported](Self::export) code can serve: in this build, on a like machine.
    pub fn fingerprint() -> String {
        let machine = format!("{:?}", terrace_native::Target::host());
        hex::encode(&Sha256::new().chain_update(machine).chain_update(build::identity().unwrap_or(&[])).finalize()[..8])
    }

    /// The machine code of an executable, if this cache still holds it and [a folder](Self::directory) would take it.
    pub fn export(&self, executable: &Executable) -> Option<Vec<u8>> {
        let key = Some(&executable.0.receipt.as_ref()?.key).filter(|key| key.is_portable())?;
        let code = code::encode(self.take(key)?.code.self_contained_program()?.clone()).ok()?;
        Some([&key.digest[..], &key.for_build(build::identity()?), &code].concat())
    }

    /// Keeps what [`Self::export`] gave, so that its program need not be compiled. It ignores bytes that are damaged, or
    /// that come from another build or another kind of machine.
    ///
    /// # Safety
    /// The bytes hold code that will run, so they must come from a source that is trusted.
    #[allow(unsafe_code)]
    pub unsafe fn import(&self, bytes: &[u8]) {
        if let Some((key, compiled)) = decode(bytes) {
            self.memory().insert(&key, &Arc::new(compiled), self.memory_bytes);
        }
    }
}

fn decode(bytes: &[u8]) -> Option<(Key, Compiled)> {
    let (digest, rest) = bytes.split_first_chunk()?;
    let key = Key::portable(*digest);
    let program = code::decode(rest.strip_prefix(&key.for_build(build::identity()?))?.to_vec())?;
    let code = Code::of_program(program, Module::new(&crate::context()), |_| false);
    Some((key, Compiled { code, host_ops: Vec::new() }))
}
