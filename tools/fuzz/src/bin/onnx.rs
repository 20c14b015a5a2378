//! ONNX models.
#![no_main]

use terrace::{OnnxModel, command};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    command::with_large_stack(|| terrace_fuzz::compile(OnnxModel::new("fuzz.onnx", bytes.to_vec()), bytes.len()));
});
