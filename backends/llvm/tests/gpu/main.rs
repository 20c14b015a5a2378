//! Runs the LLVM IR of hand-written kernels on this machine, and reads their PTX. `atomics` and `kernels` are the
//! simulator's tests.

#![cfg(feature = "llvm")]

#[path = "../../../gpu-sim/tests/simulator/atomics.rs"]
mod atomics;
#[path = "../../examples/kernels-on-host/device.rs"]
mod device;
#[path = "../../../gpu-sim/tests/simulator/harness.rs"]
mod harness;
#[path = "../../../gpu-sim/tests/simulator/kernels.rs"]
mod kernels;
mod translation;

use device::HostDevice as Device;
