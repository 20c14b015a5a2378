//! Compiled programs that are kept: in a bundle, in an object file or in the cache.

pub(crate) mod bundle;
pub(crate) mod cache;
#[cfg(feature = "objects")]
pub(crate) mod drafts;
#[cfg(feature = "objects")]
pub(crate) mod object;
