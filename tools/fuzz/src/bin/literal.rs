//! The literals of `--input`, for each element type.
#![no_main]

use std::sync::LazyLock;

use terrace::{Executable, Source, command};

static PROGRAMS: LazyLock<[Executable; 8]> = LazyLock::new(|| {
    ["i1", "i8", "ui64", "index", "f16", "bf16", "f32", "f64"].map(|element| {
        let text = format!("func.func @main(%x: tensor<?x?x{element}>) {{ return }}");
        terrace::compile(&Source::new("fuzz.mlir", text)).unwrap()
    })
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Anything else would be the name of a file.
    if text.starts_with('[') && !text.contains('=') {
        for signature in PROGRAMS.iter().map(Executable::signature) {
            let arguments = terrace_fuzz::shown(command::read_arguments(signature, &[text]));
            arguments.map(|arguments| terrace_fuzz::shown(signature.check(&arguments)));
        }
    }
});
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max: usize, seed: u32| {
    terrace_fuzz::mutate_text(bytes, size, max, seed)
});
