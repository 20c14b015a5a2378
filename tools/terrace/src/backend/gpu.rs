//! The two GPUs: NVIDIA's, and a simulator. Cranelift makes the host code of both.

use terrace_core::Result;
use terrace_cranelift::Host;
use terrace_dialects::kernel;
use terrace_fork::postpone;
use terrace_passes::{Pipeline, pipelines};

use super::llvm::library as llvm;
use super::{Code, CodeGenerator, Emit, Job, Loaded, PipelineOptions, Settings, Target, cranelift};
use crate::{Bundle, DeviceId};

/// The oldest with tensor cores for `bf16`. Its PTX also runs on every later GPU.
const DEFAULT_ARCHITECTURE: &str = "sm_80";

/// Those whose tensor cores lack the instruction that `kernel.mma` is.
const WITHOUT_MATRIX_INSTRUCTIONS: [&str; 2] = ["sm_70", "sm_75"];

/// The multiprocessors of the largest GPU of each architecture, from NVIDIA's data sheets.
const MULTIPROCESSORS: [(&str, i64); 12] = [
    ("sm_70", 80),
    ("sm_75", 72),
    ("sm_80", 108),
    ("sm_86", 84),
    ("sm_87", 16),
    ("sm_89", 142),
    ("sm_90", 132),
    ("sm_100", 148),
    ("sm_103", 160),
    ("sm_110", 20),
    ("sm_120", 188),
    ("sm_121", 48),
];

impl Settings {
    pub(crate) fn architecture(&self) -> &str {
        self.gpu_architecture.as_deref().unwrap_or(DEFAULT_ARCHITECTURE)
    }

    /// Code for no architecture in particular is tuned as [`Target::gpu`] is.
    fn gpu_target(&self) -> Target {
        let mut target = Target::gpu();
        let named = MULTIPROCESSORS.iter().find(|(name, _)| self.gpu_architecture.as_deref() == Some(name));
        if let Some(&(_, multiprocessors)) = named {
            target.multiprocessors = multiprocessors;
        }
        target.has_matrix_instructions = !WITHOUT_MATRIX_INSTRUCTIONS.contains(&self.architecture());
        target
    }
}

#[derive(Debug)]
pub(super) struct Cuda;

impl CodeGenerator for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn target(&self, settings: &Settings) -> Target {
        settings.gpu_target()
    }

    fn lowering(&self, options: &PipelineOptions) -> Pipeline {
        pipelines::gpu_lowering(options)
    }

    fn generate(&self, job: Job) -> Result<Code> {
        let mut program = job.timings.measure("cranelift", || Host::of_gpu()?.compile(&job.module, job.entry))?;
        let _postponement = postpone();
        program.ptx = Some(job.timings.measure("llvm", || llvm::ptx(&job.module, job.settings.architecture()))?);
        Ok(Code::of_program(program, job.module, |_| false))
    }

    fn emit(&self, job: Job, form: Emit) -> Result<String> {
        let _postponement = postpone();
        match form {
            Emit::Llvm => llvm::emit_kernel_llvm(&job.module, job.settings.architecture()),
            Emit::Ptx => llvm::ptx(&job.module, job.settings.architecture()),
            _ => cranelift::emit(self.name(), &Host::of_gpu()?, job, form),
        }
    }

    #[cfg(feature = "cuda")]
    #[allow(unsafe_code)]
    fn load(&self, code: &Code, settings: &Settings) -> Result<Loaded> {
        // SAFETY: the PTX was made together with the host code that will launch its kernels.
        let device = unsafe { terrace_cuda::Cuda::new(settings.device, &code.program()?) }?;
        Loaded::native(code, Some(Box::new(device)))
    }

    #[cfg(not(feature = "cuda"))]
    fn load(&self, _: &Code, _: &Settings) -> Result<Loaded> {
        terrace_core::bail!("this build cannot run on a GPU: build Terrace with `--features cuda`")
    }

    fn device(&self, settings: &Settings) -> Option<DeviceId> {
        Some(DeviceId::new(self.name(), settings.device))
    }

    #[cfg(feature = "cuda")]
    fn open_device(&self, settings: &Settings) -> Result<Option<crate::DeviceMemory>> {
        Ok(Some(crate::DeviceMemory::of(&terrace_cuda::Cuda::open(settings.device)?)))
    }

    fn accepts(&self, bundle: &Bundle, settings: &Settings) -> bool {
        let asked = settings.gpu_architecture.as_deref();
        bundle.gpu_architecture().is_some_and(|stored| asked.is_none_or(|asked| asked == stored))
    }
}

#[derive(Debug)]
pub(super) struct GpuSim;

impl CodeGenerator for GpuSim {
    fn name(&self) -> &'static str {
        "gpu-sim"
    }

    fn target(&self, settings: &Settings) -> Target {
        settings.gpu_target()
    }

    fn lowering(&self, options: &PipelineOptions) -> Pipeline {
        pipelines::gpu_lowering(options)
    }

    /// The simulator runs kernels from their IR.
    fn generate(&self, job: Job) -> Result<Code> {
        let program = job.timings.measure("cranelift", || Host::of_gpu()?.compile(&job.module, job.entry))?;
        Ok(Code::of_program(program, job.module, |body| kernel::threads(body).is_some()))
    }

    fn emit(&self, job: Job, form: Emit) -> Result<String> {
        cranelift::emit(self.name(), &Host::of_gpu()?, job, form)
    }

    #[cfg(feature = "gpu-sim")]
    fn load(&self, code: &Code, settings: &Settings) -> Result<Loaded> {
        let mut simulator = terrace_gpu_sim::Simulator::new(&code.module)?;
        if let Some(counter) = &settings.counter {
            simulator = simulator.counting(counter.clone());
        }
        Loaded::native(code, Some(Box::new(simulator)))
    }

    #[cfg(not(feature = "gpu-sim"))]
    fn load(&self, _: &Code, _: &Settings) -> Result<Loaded> {
        terrace_core::bail!("this build has no GPU simulator: build Terrace with `--features gpu-sim`")
    }

    fn device(&self, _: &Settings) -> Option<DeviceId> {
        Some(DeviceId::new(self.name(), 0))
    }

    #[cfg(feature = "gpu-sim")]
    fn open_device(&self, _: &Settings) -> Result<Option<crate::DeviceMemory>> {
        Ok(Some(crate::DeviceMemory::of(&terrace_gpu_sim::Simulator::default())))
    }
}
