//! `.npy` and `.npz` files.
#![no_main]

use terrace::numpy;
use terrace_fuzz::shown;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    shown(numpy::read_npz(bytes));
    if let Some(tensor) = shown(numpy::read_npy(bytes)) {
        assert!(numpy::read_npy(&numpy::write_npy(&tensor).unwrap()).unwrap() == tensor);
    }
});
