//! Loads and calls machine code, whichever backend made it and whenever.
//!
//! A backend gives a [`Program`]: code that holds no address, its data, and the [`Frame`] that says how to call it. So
//! a program can be stored, and loaded in another process on any machine that [supports](Target::is_supported) it.
//!
//! The runtime [makes the call](terrace_runtime::call). This crate adds what needs the compiler's types: tensors and
//! views, located errors, devices and host functions.
//!
//! The host code of a program for a GPU is such a program too. It is loaded together with a [`Device`].

mod axes;
mod builder;
mod call;
mod caller;
mod device;
mod device_tensor;
mod executable;
mod gpu;
mod image;
mod program;
mod rollback;
mod service;
mod spaces;
mod target;
mod view;
mod writes;

pub use axes::Axes;
pub use builder::ProgramBuilder;
pub use call::{Argument, CallOptions, Destination, Host};
pub use caller::Caller;
pub use device::{Activity, Device, Launch};
pub use device_tensor::{DeviceId, DeviceTensor};
pub use executable::Executable;
pub use program::{Program, array_type, diagnostic, runtime_element};
pub use target::Target;
pub use terrace_runtime::ABI;
pub use terrace_runtime::call::{
    Binding, DeviceNeeds, Frame, HostCall, Kernel, Place, Port, Service, Slot, Slot as Word,
};
pub use view::{View, ViewMut};
