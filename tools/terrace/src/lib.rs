//! A compiler for tensor programs with loops and branches.

pub mod command;
pub mod opt;
mod timings;

use std::sync::{Arc, LazyLock};

use terrace_core::Context;
pub use timings::Timings;

/// Registers the built-in dialects and what the built-in passes attach to them.
pub fn register(context: &mut Context) {
    terrace_dialects::register(context);
    terrace_passes::register(context);
}

/// The registry of everything that is built in. It is made on first use, and then shared.
pub fn context() -> Arc<Context> {
    static SHARED: LazyLock<Arc<Context>> = LazyLock::new(|| {
        let mut context = Context::default();
        register(&mut context);
        Arc::new(context)
    });
    SHARED.clone()
}
