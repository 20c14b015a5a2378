//! What the real driver, or its absence, makes of a device that cannot exist.

use terrace_cuda::Cuda;
use terrace_native::Program;

#[test]
#[allow(unsafe_code)]
fn the_error_says_what_is_missing() {
    let mut program = Program::default();
    (program.ptx, program.frame.device) = (Some(String::new()), Some(Default::default()));
    // SAFETY: there are no kernels.
    let error = unsafe { Cuda::new(usize::MAX, &program) }.unwrap_err();
    let reasons = ["there is no CUDA driver", "there is no usable CUDA device", "there is no CUDA device"];
    assert!(reasons.iter().any(|reason| error.message().starts_with(reason)), "{error}");
}
