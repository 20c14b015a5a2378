//! What the backends that generate machine code share: the calling convention, and loading and calling the code.
//!
//! A backend translates what [`lower`] leaves into a [`Program`]: code that holds no address, its data, and the [`Frame`] that says how to call it. So
//! a program can be stored, and loaded in another process on any machine that [supports](Target::is_supported) it.
//!
//! The runtime [makes the call](terrace_runtime::call). This crate adds what needs the compiler's types: tensors and
//! views, located errors, devices and host functions.
//!
//! The host code of a program for a GPU is such a program too. It is loaded together with a [`Device`].

mod call;
mod caller;
mod convention;
mod counts;
mod device;
mod device_memory;
mod device_tensor;
mod executable;
mod gpu;
mod image;
mod pool;
mod program;
mod service;
mod target;
mod view;

pub use call::{Argument, CallOptions, Destination, Host};
pub use caller::Caller;
pub use convention::{Function, LOWER_CALLING_CONVENTION, Lowered, ProgramBuilder, lower};
pub use counts::{Counter, Counts};
pub use device::{Activity, Device, Launch};
pub use device_memory::DeviceMemory;
pub use device_tensor::{DeviceId, DeviceTensor};
pub use executable::Executable;
pub use program::{Program, array_type, diagnostic, runtime_element};
pub use target::Target;
pub use terrace_runtime::ABI;
pub use terrace_runtime::call::{Binding, DeviceNeeds, Frame, HostCall, Kernel, Place, Port, Service, Slot};
pub use view::{View, ViewMut};
