//! The data of `dense_resource` constants.
//!
//! MLIR's C API can neither tell whether such data is there nor read it for every type, so it is taken from the text
//! that MLIR prints:
//!
//! ```text
//! {-#
//!   dialect_resources: {
//!     builtin: {
//!       weights: "0x040000000000803F"
//! ```

use rustc_hash::FxHashMap;

/// A blob starts with its alignment.
const HEADER_BYTES: usize = 4;

/// The bytes under each name, which is quoted as it is in an attribute.
pub(super) fn of(module_text: &str) -> FxHashMap<String, Vec<u8>> {
    let trailer = module_text.rsplit_once("\n{-#\n").map_or("", |(_, trailer)| trailer);
    let entry = |line: &str| {
        let (name, digits) = line.trim().trim_end_matches(',').strip_suffix('"')?.rsplit_once(": \"0x")?;
        Some((name.to_owned(), hex::decode(digits.get(2 * HEADER_BYTES..)?).ok()?))
    };
    trailer.lines().filter_map(entry).collect()
}
