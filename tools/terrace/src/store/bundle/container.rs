//! The bytes of a bundle: a header, the descriptor, and the data that the descriptor points into.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use terrace_core::{Result, bail, ensure};

use super::malformed;

pub(super) const MAGIC: &[u8; 8] = b"\x89TERRACE";
const FORMAT_VERSION: u64 = 1;

// The fields of the header, after the magic. The numbers are little-endian.
const VERSION: usize = 8;
const FILE_BYTES: usize = 16;
const DESCRIPTOR_BYTES: usize = 24;
const CHECKSUM: Range<usize> = 32..64;
const HEADER_BYTES: usize = 64;

/// The data starts on a page, so that it can be mapped.
const PAGE: usize = 4096;
const SECTION_ALIGNMENT: usize = 64;

/// Some bytes of the data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Section {
    offset: usize,
    pub(super) bytes: usize,
}

/// The data of a bundle that is being made.
#[derive(Default)]
pub(super) struct Data(Vec<u8>);

impl Data {
    pub(super) fn append(&mut self, bytes: &[u8]) -> Section {
        let offset = self.0.len().next_multiple_of(SECTION_ALIGNMENT);
        self.0.resize(offset, 0);
        self.0.extend_from_slice(bytes);
        Section { offset, bytes: bytes.len() }
    }
}

/// A whole bundle whose checksum is right.
pub(super) struct Container {
    bytes: Vec<u8>,
    descriptor_end: usize,
}

impl Container {
    pub(super) fn new(descriptor: &[u8], Data(data): Data) -> Self {
        let descriptor_end = HEADER_BYTES + descriptor.len();
        let data_start = descriptor_end.next_multiple_of(PAGE);
        let mut bytes = MAGIC.to_vec();
        for field in [FORMAT_VERSION, (data_start + data.len()) as u64, descriptor.len() as u64] {
            bytes.extend(field.to_le_bytes());
        }
        bytes.resize(HEADER_BYTES, 0);
        bytes.extend_from_slice(descriptor);
        bytes.resize(data_start, 0);
        bytes.extend(data);
        let checksum = checksum(&bytes);
        bytes[CHECKSUM].copy_from_slice(&checksum);
        Self { bytes, descriptor_end }
    }

    pub(super) fn open(bytes: Vec<u8>) -> Result<Self> {
        let length = bytes.len();
        ensure!(MAGIC.starts_with(&bytes[..length.min(MAGIC.len())]), "it does not start as a bundle does");
        ensure!(length >= HEADER_BYTES, "the bundle is truncated: it has {length} bytes, fewer than its header");
        let field = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().expect("it is in the header"));
        let (version, declared) = (field(VERSION), field(FILE_BYTES));
        ensure!(
            version <= FORMAT_VERSION,
            "the bundle has format version {version}, which is newer than the {FORMAT_VERSION} that this Terrace reads"
        );
        ensure!(length as u64 >= declared, "the bundle is truncated: it has {length} of its {declared} bytes");
        ensure!(length as u64 == declared, "the bundle is corrupt: it has {length} bytes, and should have {declared}");
        ensure!(bytes[CHECKSUM] == checksum(&bytes), "the bundle is corrupt: its checksum does not match");
        match usize::try_from(field(DESCRIPTOR_BYTES)) {
            Ok(size) if version > 0 && size <= length - HEADER_BYTES => {
                Ok(Self { bytes, descriptor_end: HEADER_BYTES + size })
            }
            _ => bail!("the bundle is malformed: its header is wrong"),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(super) fn text(&self, section: Section) -> Result<&str> {
        str::from_utf8(self.section(section)?).map_err(malformed)
    }

    pub(super) fn descriptor(&self) -> &[u8] {
        &self.bytes[HEADER_BYTES..self.descriptor_end]
    }

    pub(super) fn section(&self, Section { offset, bytes }: Section) -> Result<&[u8]> {
        let data = self.bytes.get(self.descriptor_end.next_multiple_of(PAGE)..);
        data.and_then(|data| data.get(offset..)?.get(..bytes))
            .ok_or_else(|| malformed("a section lies outside the file"))
    }
}

/// The SHA-256 of everything but the checksum itself.
fn checksum(bytes: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(&bytes[..CHECKSUM.start]).chain_update(&bytes[CHECKSUM.end..]).finalize().into()
}
