//! Compiled programs that are kept: in a bundle, in an object file or in the cache.

pub(crate) mod bundle;
pub(crate) mod cache;
pub(crate) mod object;
