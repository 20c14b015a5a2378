//! The machine that a pipeline compiles for.

use super::declaration::OptionValue;
use super::{Options, Pass, PassOption, Step};

/// Declares each property once: as a field of [`Target`], and as an option of [`SET_TARGET`].
macro_rules! target {
    (
        numbers { $(#[doc = $number_doc:literal] $number:ident($number_name:literal) = $value:expr, $range:expr;)* }
        flags { $(#[doc = $flag_doc:literal] $flag:ident($flag_name:literal) = $is_set:expr;)* }
    ) => {
        /// All that a pass knows about a machine. It gets it from [`Options::target`].
        ///
        /// The number of a CPU's cores is no part of it, since results must not depend on that.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Target {
            $(#[doc = $number_doc] pub $number: i64,)*
            $(#[doc = $flag_doc] pub $flag: bool,)*
        }

        static PROPERTIES: &[PassOption] = &[
            $(PassOption::int($number_name, $value, $range, $number_doc.trim_ascii()),)*
            $(PassOption::flag($flag_name, $is_set, $flag_doc.trim_ascii()),)*
        ];

        /// A 64-bit CPU with 128-bit vectors and a fused multiply-add.
        impl Default for Target {
            fn default() -> Self {
                Self { $($number: $value,)* $($flag: $is_set,)* }
            }
        }

        impl Target {
            pub(super) fn set(&mut self, property: &str, value: &OptionValue) {
                match (property, value) {
                    $(($number_name, &OptionValue::Int(number)) => self.$number = number,)*
                    $(($flag_name, &OptionValue::Flag(flag)) => self.$flag = flag,)*
                    _ => unreachable!("the target has no property `{property}` that can be {value}"),
                }
            }
        }

        /// The step that makes it the target of the steps after it.
        impl From<Target> for Step {
            fn from(target: Target) -> Self {
                Step::from(&SET_TARGET)$(.with($number_name, target.$number))*$(.with($flag_name, target.$flag))*
            }
        }
    };
}

target! {
    numbers {
        /// The bytes in an address
        pointer_bytes("pointer-bytes") = 8, 4..=8;
        /// The bytes in a vector; 0 gives scalar loops
        vector_bytes("vector-bytes") = 16, 0..=64;
        /// The registers that hold floats and vectors
        vector_registers("vector-registers") = 16, 8..=256;
        /// The bytes in a cache line
        cache_line_bytes("cache-line-bytes") = 64, 16..=256;
        /// The bytes in a core's L1 data cache
        l1_bytes("l1-bytes") = 32 << 10, 1 << 10..=1 << 30;
        /// The bytes in a core's L2 cache
        l2_bytes("l2-bytes") = 512 << 10, 1 << 10..=1 << 30;
        /// The bytes in the cache that the cores share
        l3_bytes("l3-bytes") = 8 << 20, 0..=1 << 40;
        /// The multiprocessors of the GPU, each of which needs a block
        multiprocessors("multiprocessors") = 132, 1..=4096;
        /// The threads that one multiprocessor holds at a time
        resident_threads("resident-threads") = 2048, 256..=1 << 16;
        /// The bytes of shared memory that a block may have
        shared_bytes("shared-bytes") = 48 << 10, 24 << 10..=48 << 10;
        /// The 32-bit registers that a thread of the GPU may have
        thread_registers("thread-registers") = 255, 63..=255;
        /// The most rows, and columns, of a product that one block of the GPU makes
        tile_side("tile-side") = 128, 16..=128;
        /// The bytes that a kernel's parameters may take
        parameter_bytes("parameter-bytes") = 4096, 256..=1 << 16;
    }
    flags {
        /// Whether a fused multiply-add is an instruction
        has_fma("fma") = true;
        /// Whether the code can call a maths library, for the functions that are rare
        has_math_library("math-library") = true;
        /// Whether the code can call the native runtime, for products, routines and cancellation
        has_runtime("runtime") = true;
        /// Whether the runtime has routines for factorizations, which are otherwise loops
        has_factorizations("factorizations") = true;
        /// Whether the runtime has routines for Fourier transforms, which are otherwise interpreted
        has_fft("fft") = true;
        /// Whether loading or storing only the first lanes of a vector is as quick as all of them
        has_masked_accesses("masked-accesses") = false;
        /// Whether it is a GPU
        is_gpu("gpu") = false;
        /// Whether the GPU has instructions that load and multiply 16 by 16 matrices of `f16` and `bf16`
        has_matrix_instructions("matrix-instructions") = true;
    }
}

/// The step of a pipeline that describes the [`Target`]. It leaves the IR as it is.
pub static SET_TARGET: Pass =
    Pass::on_module("set-target", "Describes the machine to the passes after it", |_, _| Ok(()))
        .with_options(PROPERTIES);

/// The declaration of a property of the target.
pub(super) fn property(name: &str) -> &'static PassOption {
    PROPERTIES.iter().find(|property| property.name() == name).expect("the target has this property")
}

impl Target {
    /// An NVIDIA GPU, whose kernels link to no library.
    pub fn gpu() -> Self {
        Self { is_gpu: true, has_math_library: false, has_factorizations: false, has_fft: false, ..Self::default() }
    }

    /// The target with the properties that a step's options set.
    pub(super) fn refined_by(mut self, step: &Step) -> Self {
        let Options { declared, values, .. } = step.options();
        for (option, value) in declared.iter().zip(values) {
            let property = if step.pass() == &SET_TARGET { Some(option.name()) } else { option.overridden_property() };
            if let (Some(property), Some(value)) = (property, value) {
                self.set(property, value);
            }
        }
        self
    }
}
