//! Runs a program's GPU kernels from their LLVM IR, on this machine. It tests what the GPU simulator stops short of.
//!
//! ```text
//! terrace compile PROGRAM --backend gpu-sim --emit ir -o lowered.mlir
//! kernels-on-host lowered.mlir in.npz out.npz
//! ```
//!
//! The entry is `main`, and it takes the arrays in their order.

mod device;

use std::error::Error;
use std::{env, fs};

use terrace::{Module, Source, Tensor, numpy};
use terrace_cranelift::Host;
use terrace_native::Executable;

fn main() -> Result<(), Box<dyn Error>> {
    let [program, input, output] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: kernels-on-host LOWERED.mlir IN.npz OUT.npz".into());
    };
    let module = Module::parse(&terrace::context(), &Source::new(program.as_str(), fs::read_to_string(program)?))?;
    module.verify()?;
    let (code, device) = (Host::of_gpu()?.compile(&module, "main")?, device::HostDevice::new(&module)?);
    // SAFETY: it has just been compiled here, and the pipeline that the program comes from keeps accesses in range.
    #[allow(unsafe_code)]
    let mut caller = unsafe { Executable::load_on(code, Box::new(device)) }?.caller(1)?;

    let arguments: Vec<Tensor> = numpy::read_npz(&fs::read(input)?)?.into_iter().map(|(_, array)| array).collect();
    let results = caller.call(&arguments)?;
    let names: Vec<_> = (0..results.len()).map(|position| format!("arr_{position}")).collect();
    Ok(fs::write(output, numpy::write_npz(names.iter().map(String::as_str).zip(results))?)?)
}
