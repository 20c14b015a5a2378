//! What calls code compiled by Terrace, and what that code calls while it runs. It links without the compiler.
//!
//! The compiler describes a program's needs as [`Requirements`]. The [caller](call) makes a [`Workspace`] from
//! them, and hands the program the workspace's arena and [`Context`]. The program may then call:
//!
//! - [`allocate`], for a buffer whose size is only known at run time, and [`reallocate`], for one that grows;
//! - [`parallel_for`], to spread a loop over threads;
//! - [`contract_f32`], [`contract_f64`] and [`contract_i32`], for matrix products and convolutions;
//! - routines for factorizations, eigenvalue problems and solves, and for the compiler's own elementary functions, which
//!   [`lookup`] finds by name;
//! - routines for Fourier transforms and sorts, also by name;
//! - the scalar functions of [`math`].
//!
//! All of these are `extern "C"`. None unwinds, and only the first two allocate, apart from the packing space that a
//! thread takes at its first large factorization, the scratch space that a workspace keeps for decompositions, and
//! the plan and the buffers of the first transform of a length.
//!
//! ```
//! use terrace_runtime::{ALL_THREADS, Axis, Requirements, Workspace, contract_f32};
//!
//! let mut requirements = Requirements::default();
//! requirements.contractions = true;
//! let mut workspace = Workspace::new(&requirements, 2)?;
//!
//! let (matrix, vector, mut out) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.0, 0.0, -1.0], [0.0; 2]);
//! let axes = [Axis { size: 2, lhs: 3, rhs: 0, out: 1 }, Axis { size: 3, lhs: 1, rhs: 1, out: 0 }];
//! let (lhs, rhs) = (matrix.as_ptr(), vector.as_ptr());
//! // SAFETY: the axes stay inside the three arrays.
//! unsafe { contract_f32(workspace.context(), ALL_THREADS, lhs, rhs, out.as_mut_ptr(), axes.as_ptr(), 2) };
//! assert_eq!(out, [-2.0, -2.0]);
//! # Ok::<(), terrace_runtime::OutOfMemory>(())
//! ```

// Generated code speaks in raw pointers.
#![allow(unsafe_code)]

#[cfg(feature = "faer")]
mod blocked_lu;
pub mod call;
mod contract;
#[cfg(feature = "faer")]
mod decompositions;
mod features;
mod formulas;
#[cfg(feature = "rustfft")]
mod fourier;
#[cfg(feature = "faer")]
mod linear_algebra;
pub mod math;
mod memory;
mod parallel;
mod pool;
mod simd;
mod sort;
mod team;
mod workspace;

pub use contract::{ALL_THREADS, Axis, MAX_AXES, contract_f32, contract_f64, contract_i32};
pub use features::features;
pub use memory::{ALIGNMENT, Block, OutOfMemory};
pub use parallel::{Task, parallel_for};
pub use workspace::{Context, Requirements, Workspace, allocate, reallocate};

/// The version of the calling convention, of these functions and of an object's manifest. Stored code runs only under the
/// version that it was made for, so any change to one of them raises it.
pub const ABI: u32 = 6;

/// Whether this build has the routines for factorizations and triangular solves.
pub const HAS_FACTORIZATIONS: bool = cfg!(feature = "faer");

/// Whether this build has the routines for Fourier transforms.
pub const HAS_FFT: bool = cfg!(feature = "rustfft");

/// The address of the function that generated code knows by this name.
pub fn lookup(name: &str) -> Option<*const u8> {
    match name {
        "allocate" => Some(allocate as *const u8),
        "reallocate" => Some(reallocate as *const u8),
        "parallel_for" => Some(parallel_for as *const u8),
        "contract_f32" => Some(contract_f32 as *const u8),
        "contract_f64" => Some(contract_f64 as *const u8),
        "contract_i32" => Some(contract_i32 as *const u8),
        _ if let Some(routine) = sort::lookup(name) => Some(routine),
        #[cfg(feature = "faer")]
        _ if let Some(routine) = linear_algebra::lookup(name) => Some(routine),
        #[cfg(feature = "rustfft")]
        _ if let Some(routine) = fourier::lookup(name) => Some(routine),
        _ => math::lookup(name).or_else(|| formulas::lookup(name)),
    }
}
