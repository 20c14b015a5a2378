//! What an object file says of the program in it, so that a loader needs no compiler.
//!
//! An object exports one symbol, a [`Table`]. That leads to the code, to the data and to the [`Manifest`], which is stored
//! as JSON. All of this changes with the [`ABI`](crate::ABI).

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::{Frame, Signature};

/// The addresses that the linker fills in. Those of the manifest's constants and then of its globals follow it.
#[derive(Debug)]
#[repr(C)]
pub struct Table {
    /// [`Table::MAGIC`].
    pub magic: [u8; 8],
    /// The [`ABI`](crate::ABI) that the rest is for.
    pub abi: u64,
    /// The length of the manifest.
    pub manifest_bytes: usize,
    /// The manifest.
    pub manifest: *const u8,
    /// The functions and the small constants.
    pub image: *const u8,
}

impl Table {
    /// What every table starts with.
    pub const MAGIC: [u8; 8] = *b"terrace\0";
}

/// How to load and call the code.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The [instructions](crate::features) that the code may use.
    pub features: Vec<String>,
    /// The most threads that a call uses, unless the loader is told otherwise.
    pub threads: Option<NonZeroUsize>,
    /// What the function takes and gives.
    pub signature: Signature,
    /// How to call it.
    pub frame: Frame,
    /// The large constants.
    pub constants: Vec<Data>,
    /// What each global starts as.
    pub globals: Vec<Data>,
    /// The located message for each status from 1 on.
    pub failures: Vec<String>,
}

/// A large constant or a global.
#[derive(Debug, Serialize, Deserialize)]
pub struct Data {
    /// Its size.
    pub bytes: usize,
    /// How many bytes the object holds. They repeat to fill it.
    pub stored_bytes: usize,
}
