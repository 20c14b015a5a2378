//! `terrace._native`, the extension module behind the Python package. `_native.pyi` describes what Python sees of it.

mod arrays;
mod builder;
mod compile;
mod device_array;
mod dlpack;
mod errors;
mod function;
mod host;
mod interrupt;
mod parameter;
mod plugin;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::builder::Builder;
    #[pymodule_export]
    use crate::builder::objects::{Expression, Handle, Module, Region};
    #[pymodule_export]
    use crate::compile::compile;
    #[pymodule_export]
    use crate::device_array::{DeviceArray, to_device};
    #[pymodule_export]
    use crate::function::Function;
    #[pymodule_export]
    use crate::parameter::Parameter;
    #[pymodule_export]
    use crate::plugin::{offer_device, pjrt_api};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const HAS_LLVM: bool = cfg!(feature = "llvm");
}
