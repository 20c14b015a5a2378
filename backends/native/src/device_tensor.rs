//! Arrays that stay where a program runs.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use terrace_core::{Element, Result, Tensor, Type, bail};

use crate::pool::{Block, Spare};
use crate::view::{Contents, byte_count};
use crate::{Device, DeviceMemory, View};

/// An array up to this size that comes from the host stays there too. An estimate: it is a parameter, which host code
/// may read, and copying it costs less than its transfer.
const MAX_REMEMBERED_BYTES: usize = 1024;

/// An immutable array that lies where some program has left it: on its GPU if it has one, and otherwise on the host.
///
/// Any program takes it as an argument. It is only moved if that one runs elsewhere. Clones share their data.
/// The GPU may still be computing it: whatever reads it waits for that.
#[derive(Clone)]
pub struct DeviceTensor(Residence);

#[derive(Clone)]
enum Residence {
    Host(Tensor),
    Device(Arc<Allocation>),
}

/// A GPU. It displays as its backend and its number, such as `cuda:0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId {
    backend: &'static str,
    number: usize,
}

impl DeviceId {
    #[doc(hidden)]
    pub fn new(backend: &'static str, number: usize) -> Self {
        Self { backend, number }
    }

    /// The name of its backend.
    pub fn backend(self) -> &'static str {
        self.backend
    }

    /// Its number, as its driver counts.
    pub fn number(self) -> usize {
        self.number
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.backend, self.number)
    }
}

/// An array on a device.
pub(crate) struct Allocation {
    pub(crate) element: Element,
    pub(crate) shape: SmallVec<[i64; 4]>,
    pub(crate) block: Block,
    pub(crate) memory: DeviceMemory,
    holder: Holder,
    /// Whether another library has its address, and so may write to it between calls.
    is_shared: AtomicBool,
    /// Its elements, so that host code can read them without waiting for the device.
    on_host: OnceLock<Tensor>,
}

/// Who gets the memory of an array back when that is dropped.
pub(crate) enum Holder {
    Pool,
    Foreign { _owner: Box<dyn Send + Sync> },
}

impl DeviceTensor {
    pub(crate) fn on_device(allocation: Arc<Allocation>) -> Self {
        Self(Residence::Device(allocation))
    }

    /// Borrows it as an argument.
    pub fn view(&self) -> View<'_> {
        match &self.0 {
            Residence::Host(tensor) => tensor.into(),
            Residence::Device(allocation) => View::on_device(allocation),
        }
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.view().ty()
    }

    /// Its GPU, unless it lies on the host.
    pub fn device(&self) -> Option<DeviceId> {
        match &self.0 {
            Residence::Host(_) => None,
            Residence::Device(allocation) => Some(allocation.memory.id()),
        }
    }

    /// The same array on the host. If it is on a GPU, this waits for the work that the GPU has been given so far.
    pub fn to_tensor(&self) -> Result<Tensor> {
        match &self.0 {
            Residence::Host(tensor) => Ok(tensor.clone()),
            Residence::Device(_) => self.view().to_tensor(),
        }
    }

    /// Waits until its GPU has done the work that it has been given so far, which includes computing this array.
    pub fn wait(&self) -> Result<()> {
        match &self.0 {
            Residence::Host(_) => Ok(()),
            Residence::Device(allocation) => allocation.memory.device().finish().map(drop),
        }
    }

    /// An array of the same elements in the same place, which shares nothing with this one if that is on a GPU.
    pub fn duplicate(&self) -> Result<Self> {
        match &self.0 {
            Residence::Host(_) => Ok(self.clone()),
            Residence::Device(allocation) => allocation.memory.upload(self.view()),
        }
    }

    /// Its address on its GPU, for another library, which may use it while a clone of this lives. That library's `stream`
    /// is made to wait until the array is computed. From now on, a call that is given the array waits for its own end.
    ///
    /// # Safety
    /// The stream is a live one of this GPU. The library writes to the array only between calls, and keeps each `i1` at
    /// 0 or 1.
    #[allow(unsafe_code)]
    pub unsafe fn share(&self, stream: Option<usize>) -> Result<u64> {
        let Residence::Device(allocation) = &self.0 else { bail!("the array is not on a GPU") };
        allocation.is_shared.store(true, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        stream.map_or(Ok(()), |stream| unsafe { allocation.memory.device().precede(stream) })?;
        Ok(allocation.block.address)
    }

    pub(crate) fn into_host(self) -> Result<Tensor, Arc<Allocation>> {
        match self.0 {
            Residence::Host(tensor) => Ok(tensor),
            Residence::Device(allocation) => Err(allocation),
        }
    }

    pub(crate) fn allocation(&self) -> Option<&Allocation> {
        if let Residence::Device(allocation) = &self.0 { Some(allocation) } else { None }
    }
}

impl From<Tensor> for DeviceTensor {
    fn from(tensor: Tensor) -> Self {
        Self(Residence::Host(tensor))
    }
}

impl fmt::Debug for DeviceTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device() {
            Some(device) => write!(f, "DeviceTensor({} on {device})", self.ty()),
            None => write!(f, "DeviceTensor({} on the host)", self.ty()),
        }
    }
}

impl Allocation {
    pub(crate) fn new(memory: DeviceMemory, element: Element, shape: &[i64], block: Block, holder: Holder) -> Self {
        let is_shared = AtomicBool::new(matches!(holder, Holder::Foreign { .. }));
        Self { element, shape: shape.into(), block, memory, holder, is_shared, on_host: OnceLock::new() }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    /// Gives a new array the elements of one of its type.
    pub(crate) fn fill(&self, device: &mut dyn Device, source: View) -> Result<()> {
        let (bytes, target) = (byte_count(self.element, &self.shape)?, self.block.address);
        match source.contents {
            _ if bytes == 0 => Ok(()),
            Contents::OnDevice(source) if source.memory.id() == self.memory.id() => {
                device.copy(source.block.address, target, bytes)?;
                // Another library may overwrite or free the source as soon as this returns.
                if source.is_shared() { device.finish().map(drop) } else { Ok(()) }
            }
            Contents::RowMajor(elements) if bytes > MAX_REMEMBERED_BYTES => device.upload(elements, target),
            _ => {
                let tensor = source.to_tensor()?;
                device.upload(tensor.bytes().unwrap_or_default(), target)?;
                if bytes <= MAX_REMEMBERED_BYTES {
                    self.on_host.get_or_init(|| tensor);
                }
                Ok(())
            }
        }
    }

    pub(crate) fn download(&self, target: &mut [u8]) -> Result<()> {
        if target.is_empty() { Ok(()) } else { self.memory.device().download(self.block.address, target) }
    }

    /// Its elements on the host, which are fetched only once. There are none to keep if it may change.
    pub(crate) fn on_host(&self) -> Result<Option<&[u8]>> {
        if self.is_shared() {
            return Ok(None);
        }
        let tensor = match self.on_host.get() {
            Some(tensor) => tensor,
            None => {
                let fetched = View::on_device(self).to_tensor()?;
                self.on_host.get_or_init(|| fetched)
            }
        };
        Ok(tensor.bytes())
    }

    /// Readies an array to be overwritten. Returns whether it may be, because nothing else refers to its memory.
    pub(crate) fn claim(this: &mut Arc<Self>) -> bool {
        let Some(allocation) = Arc::get_mut(this).filter(|allocation| !allocation.is_shared()) else { return false };
        allocation.on_host.take();
        true
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Holder::Pool = self.holder {
            self.memory.give_back(Spare { block: self.block, was_shared: self.is_shared() });
        }
    }
}
