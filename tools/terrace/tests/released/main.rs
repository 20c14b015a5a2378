//! The promises of `docs/stability.md`. The tests `docs` and `bundles` keep the rest: the examples, and stored bundles.

mod documented;
mod stored_text;
mod usage;
