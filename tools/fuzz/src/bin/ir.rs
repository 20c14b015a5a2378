//! Terrace's own dialects, as text.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| terrace_fuzz::read_text(bytes));
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max: usize, seed: u32| {
    terrace_fuzz::mutate_text(bytes, size, max, seed)
});
