//! A device that runs the kernels' optimized LLVM IR on this machine, with shims for NVVM's intrinsics.
#![allow(unsafe_code)]

#[path = "threads.rs"]
mod threads;

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Mutex;
use std::time::Duration;

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::targets::{InitializationConfig, Target, TargetMachine};
use inkwell::values::{BasicMetadataValueEnum, FunctionValue};
use inkwell::{AddressSpace, OptimizationLevel};
use terrace_core::{Module, Result};
use terrace_native::{Device, DeviceId, Launch};

/// Runs one thread of a kernel, given the address of its parameters.
type Thread = unsafe extern "C" fn(*const u64);

#[derive(Clone, Copy)]
#[repr(C, align(256))]
struct Chunk([u8; 256]);

static ALLOCATIONS: Mutex<BTreeMap<u64, Vec<Chunk>>> = Mutex::new(BTreeMap::new());

pub(crate) struct HostDevice {
    kernels: Vec<Thread>,
}

impl HostDevice {
    /// Compiles the kernels of a module. Their code is never freed.
    pub(crate) fn new(module: &Module) -> Result<Self> {
        let text = terrace_llvm::emit_kernel_llvm(module, "sm_90")? + include_str!("shims.ll") + "\0";
        let context = Box::leak(Box::new(Context::create()));
        let code =
            context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "kernels"));
        let code = code.unwrap_or_else(|error| panic!("{error}"));
        code.set_triple(&TargetMachine::get_default_triple());
        code.set_data_layout(&inkwell::targets::TargetData::create("").get_data_layout());

        for function in code.get_functions() {
            if let Some(name) = function.get_name().to_string_lossy().strip_prefix("llvm.nvvm.") {
                let shim = code.get_function(&format!("shim.{name}"));
                function.replace_all_uses_with(shim.unwrap_or_else(|| panic!("`{name}` has no shim")));
            }
        }
        let kernels = (0..).map_while(|number| code.get_function(&format!("kernel{number}")));
        let names: Vec<_> = kernels.map(|kernel| add_thread(&code, kernel)).collect();

        Target::initialize_native(&InitializationConfig::default()).unwrap();
        let engine = Box::leak(Box::new(code.create_jit_execution_engine(OptimizationLevel::None).unwrap()));
        for (name, address) in threads::shims() {
            engine.add_global_mapping(&code.get_function(name).unwrap(), address.expose_provenance());
        }
        // SAFETY: `add_thread` has given each this signature.
        let kernels = names.iter().map(|name| unsafe { engine.get_function::<Thread>(name).unwrap().into_raw() });
        Ok(Self { kernels: kernels.collect() })
    }
}

/// Adds the [`Thread`] of a kernel, and returns its name.
fn add_thread<'c>(code: &inkwell::module::Module<'c>, kernel: FunctionValue<'c>) -> String {
    const C_CONVENTION: u32 = 0;
    let (context, name) = (code.get_context(), format!("{}.thread", kernel.get_name().to_string_lossy()));
    let signature = context.void_type().fn_type(&[context.ptr_type(AddressSpace::default()).into()], false);
    let (thread, builder) = (code.add_function(&name, signature, None), context.create_builder());
    builder.position_at_end(context.append_basic_block(thread, ""));

    let types: Vec<_> = kernel.get_param_iter().map(|parameter| parameter.get_type()).collect();
    let (words, address) = (context.struct_type(&types, false), thread.get_params()[0].into_pointer_value());
    let load = |(&ty, position)| {
        let word = builder.build_struct_gep(words, address, position, "").unwrap();
        BasicMetadataValueEnum::from(builder.build_load(ty, word, "").unwrap())
    };
    kernel.set_call_conventions(C_CONVENTION);
    builder.build_call(kernel, &Vec::from_iter(types.iter().zip(0..).map(load)), "").unwrap();
    builder.build_return(None).unwrap();
    name
}

fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}

impl Device for HostDevice {
    fn memory(&self) -> DeviceId {
        DeviceId::new("host", 0)
    }

    fn without_kernels(&self) -> Box<dyn Device> {
        Box::new(Self { kernels: Vec::new() })
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let mut memory = vec![Chunk([0xAB; 256]); bytes.div_ceil(size_of::<Chunk>())];
        let address = memory.as_mut_ptr().expose_provenance() as u64;
        ALLOCATIONS.lock().unwrap().insert(address, memory);
        Ok(address)
    }

    fn free(&mut self, allocation: u64) -> Result<()> {
        ALLOCATIONS.lock().unwrap().remove(&allocation);
        Ok(())
    }

    fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        self.copy(source.as_ptr().expose_provenance() as u64, target, source.len())
    }

    fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        self.copy(source, target.as_mut_ptr().expose_provenance() as u64, target.len())
    }

    fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()> {
        // SAFETY: host code passes ranges of its own buffers, which do not overlap.
        unsafe { ptr::copy_nonoverlapping(pointer(source), pointer(target), bytes) };
        Ok(())
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let (kernel, parameters) = (self.kernels[launch.kernel], launch.parameters.as_ptr());
        // SAFETY: these are the kernel's parameters, and whoever loads the program vouches for its accesses.
        threads::run_grid(launch.blocks, launch.threads as usize, move || unsafe { kernel(parameters) });
        Ok(())
    }

    fn finish(&mut self) -> Result<Duration> {
        Ok(Duration::ZERO)
    }
}
