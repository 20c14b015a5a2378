//! A loaded program.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Result, Tensor, Type, bail, ensure};
use terrace_fork::{LongGuard, LongLock};
use terrace_runtime::call::Code;

use crate::gpu::Gpu;
use crate::image::Image;
use crate::program::tensor_type;
use crate::{
    Binding, Caller, Device, DeviceId, DeviceMemory, DeviceTensor, Frame, Place, Port, Program, diagnostic, service,
};

/// A compiled function, with its constants and globals. Clones share all of these, and the last one frees them.
///
/// Any number of threads may call it at once, each through a [`Caller`] of its own. If it has globals or a device,
/// the calls run one after another.
#[derive(Clone)]
pub struct Executable(Arc<Shared>);

struct Shared {
    code: Arc<Code>,
    failures: Vec<Diagnostic>,
    /// It is locked during a call.
    gpu: Option<LongLock<Gpu>>,
    memory: Option<DeviceMemory>,
    _image: Image,
    /// The constants and the globals, which nothing but the code touches.
    _data: [Vec<Tensor>; 2],
}

impl Executable {
    /// Loads a program. Its globals start anew.
    ///
    /// # Safety
    /// The program is as a backend made it, for this [`ABI`](crate::ABI) and for a [`Target`](crate::Target) that this
    /// machine supports, from IR whose accesses stay in range.
    pub unsafe fn load(program: Program) -> Result<Self> {
        ensure!(program.frame.device.is_none(), "the program needs a GPU");
        // SAFETY: the caller's promises.
        unsafe { Self::new(program, None) }
    }

    /// Loads the host code of a program for a GPU, and puts its constants and globals on the device.
    ///
    /// # Safety
    /// As for [`Self::load`]. The device holds this program's kernels.
    pub unsafe fn load_on(program: Program, device: Box<dyn Device>) -> Result<Self> {
        let Some(needs) = program.frame.device.clone() else { bail!("the program is not for a GPU") };
        let gpu = Gpu::new(device, needs, &program)?;
        // SAFETY: the caller's promises.
        unsafe { Self::new(program, Some(gpu)) }
    }

    unsafe fn new(mut program: Program, mut gpu: Option<Gpu>) -> Result<Self> {
        let image = Image::load(&program.image)?;
        let addresses = provide(&mut program, gpu.as_mut())?;
        let Program { frame, constants, globals, failures, .. } = program;
        // SAFETY: the caller's promises, and the executable holds the image and the data for its callers.
        let code = unsafe { Code::load(frame, image.start(), |binding| addresses.get(binding).copied()) };
        Ok(Self(Arc::new(Shared {
            code: Arc::new(code.map_err(diagnostic)?),
            failures,
            memory: gpu.as_ref().map(Gpu::memory),
            gpu: gpu.map(LongLock::new),
            _image: image,
            _data: [constants, globals],
        })))
    }

    /// The size of the arena in which the planned buffers of a call lie.
    pub fn arena_bytes(&self) -> usize {
        self.frame().requirements.arena_bytes
    }

    /// The size of the arena on the device, if it has one.
    pub fn device_arena_bytes(&self) -> Option<usize> {
        self.frame().device.as_ref().map(|needs| needs.arena_bytes)
    }

    /// How many bytes an arena that the caller supplies must have, wherever it starts.
    pub fn workspace_bytes(&self) -> usize {
        self.frame().workspace_bytes()
    }

    /// The [memory](Device::memory) of its device, if it has one.
    pub fn device(&self) -> Option<DeviceId> {
        self.0.memory.as_ref().map(DeviceMemory::id)
    }

    /// Puts a tensor where the program runs.
    pub fn upload(&self, tensor: &Tensor) -> Result<DeviceTensor> {
        self.0.memory.as_ref().map_or_else(|| Ok(tensor.clone().into()), |memory| memory.upload(tensor.into()))
    }

    /// Acquires the memory for calls that use up to `threads` threads. Fails if it cannot be had.
    pub fn caller(&self, threads: usize) -> Result<Caller> {
        Caller::new(self.clone(), threads)
    }

    /// Whether a call never runs long unless its arrays are large, since it neither polls nor calls the host.
    pub fn is_brief(&self) -> bool {
        !self.frame().polls && self.frame().host_calls.is_empty()
    }

    /// Whether a result lies in other memory than an argument's.
    pub fn needs_memory_for(&self, result: usize) -> bool {
        !matches!(self.frame().results[result].place, Place::Shared(_))
    }

    #[inline]
    pub(crate) fn frame(&self) -> &Frame {
        self.0.code.frame()
    }

    pub(crate) fn code(&self) -> &Arc<Code> {
        &self.0.code
    }

    pub(crate) fn failure(&self, number: usize) -> Option<&Diagnostic> {
        self.0.failures.get(number)
    }

    /// Waits until no other thread uses the device, if there is one.
    #[inline]
    pub(crate) fn lock_gpu(&self) -> Result<Option<LongGuard<'_, Gpu>>> {
        let locked = self.0.gpu.as_ref().map(LongLock::lock).transpose();
        locked.map_err(|reason| Diagnostic::new(format!("cannot use the function: {reason}")))
    }
}

/// Puts the constants and the globals where the code needs them. Returns their addresses and those of the services.
fn provide(program: &mut Program, mut gpu: Option<&mut Gpu>) -> Result<FxHashMap<Binding, usize>> {
    let Program { frame, constants, globals, .. } = program;
    let mut addresses = FxHashMap::default();
    for (_, binding) in frame.bindings() {
        let address = match (binding, gpu.as_deref_mut()) {
            (&Binding::Constant(number), _) if let Some(constant) = constants.get_mut(number) => {
                *constant = constant.expanded()?;
                constant.bytes().expect("it is expanded").as_ptr().expose_provenance()
            }
            (&Binding::Global(number), _) if let Some(global) = globals.get_mut(number) => {
                global.bytes_mut()?.as_mut_ptr().expose_provenance()
            }
            (&Binding::Service(service), _) => service::address(service).expose_provenance(),
            (Binding::DeviceArena, Some(gpu)) => gpu.arena() as usize,
            (&Binding::DeviceConstant(number), Some(gpu)) if let Some(constant) = constants.get(number) => {
                gpu.store(constant)? as usize
            }
            (&Binding::DeviceGlobal(number), Some(gpu)) if let Some(global) = globals.get(number) => {
                let address = gpu.store(global)?;
                if let Some(at_risk) = frame.globals_at_risk.iter().find(|global| global.number == number) {
                    gpu.add_backup(address, at_risk.bytes)?;
                }
                address as usize
            }
            _ => continue,
        };
        addresses.insert(binding.clone(), address);
    }
    Ok(addresses)
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types = |ports: &[Port]| Vec::from_iter(ports.iter().map(|port| tensor_type(&port.ty)));
        write!(f, "Executable({})", Type::function(types(&self.frame().arguments), types(&self.frame().results)))
    }
}
