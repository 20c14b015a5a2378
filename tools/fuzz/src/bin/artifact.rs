//! StableHLO's portable artifacts.
#![no_main]

use terrace::{command, stablehlo};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The reader itself must do with a small stack.
    let module = terrace_fuzz::shown(stablehlo::read_artifact(&terrace::context(), "fuzz.mlirbc", bytes));
    command::with_large_stack(|| module.into_iter().for_each(|module| terrace_fuzz::compile(module, bytes.len())));
});
