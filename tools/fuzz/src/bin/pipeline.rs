//! Pipelines with their options, which then run on a small program.
#![no_main]

use terrace::passes::{Pipeline, builtin_passes};
use terrace::{Module, Source};
use terrace_fuzz::shown;

const PROGRAM: &str = include_str!("../../../../examples/moving-average.mlir");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(pipeline) = shown(Pipeline::parse(text, &builtin_passes())) else { return };
    let printed = pipeline.to_string();
    assert_eq!(Pipeline::parse(&printed, &builtin_passes()).unwrap().to_string(), printed);
    let mut module = Module::parse(&terrace::context(), &Source::new("fuzz.mlir", PROGRAM)).unwrap();
    shown(pipeline.run(&mut module));
});
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max: usize, seed: u32| {
    terrace_fuzz::mutate_text(bytes, size, max, seed)
});
