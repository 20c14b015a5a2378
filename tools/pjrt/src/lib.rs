//! Terrace as a plugin of [PJRT](https://openxla.org/xla/pjrt), the C interface through which JAX reaches a backend.
//!
//! The plugin has one device, whose memory is the host's or a GPU's. It does the host's work at once, on the thread that
//! asks for it, so nearly every event is ready when it is handed out. The module `api` holds the C side, and the other modules the work.

mod api;
mod array;
mod error;
mod options;
mod program;
mod spare;

use std::ffi::c_void;
use std::sync::OnceLock;

use terrace::{Cancellation, DeviceMemory, Executable, HostError, Module};

/// What the plugin needs of the library that loads it.
pub trait Embedder: Send + Sync {
    /// Compiles a program. `options` is the text of the compiler option `terrace`, and `callbacks` that of the module's
    /// attribute `terrace.callbacks`. They mean what the embedder makes them mean.
    fn compile(&self, module: Module, options: Option<&str>, callbacks: Option<&str>) -> Result<Executable, HostError>;

    /// What stops the call that this thread is about to make.
    fn cancellation(&self) -> &Cancellation;
}

static EMBEDDER: OnceLock<&dyn Embedder> = OnceLock::new();

/// The plugin's `PJRT_Api`. The embedder of the first call serves the process.
pub fn api(embedder: &'static dyn Embedder) -> *const c_void {
    EMBEDDER.get_or_init(|| embedder);
    std::ptr::from_ref(&api::TABLE).cast()
}

static GPU: OnceLock<DeviceMemory> = OnceLock::new();

/// Makes a GPU the plugin's device. It must come before the first array is made, and the first call serves the process.
pub fn offer_gpu(memory: DeviceMemory) {
    GPU.get_or_init(|| memory);
}

fn gpu() -> Option<&'static DeviceMemory> {
    GPU.get()
}

fn embedder() -> &'static dyn Embedder {
    *EMBEDDER.get().expect("the table of functions is only handed out for an embedder")
}
