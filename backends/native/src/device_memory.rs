//! The memory of a GPU, which all programs and arrays on it share.

use std::fmt;
use std::sync::{Arc, Weak};

use terrace_core::{Element, Result};
use terrace_fork::ShortLock;

use crate::device_tensor::{Allocation, Holder};
use crate::pool::{Block, Pool, Spare, block_size};
use crate::view::byte_count;
use crate::{Device, DeviceId, DeviceTensor, View};

/// Where the arrays on one GPU lie. It keeps the memory of dropped arrays for new ones, until the last program, array
/// and clone of it are gone.
#[derive(Clone)]
pub struct DeviceMemory(Arc<Shared>);

struct Shared {
    id: DeviceId,
    /// Work is asked of a copy of it, so that a thread which waits holds no lock.
    device: ShortLock<Box<dyn Device>>,
    pool: ShortLock<Pool>,
}

impl DeviceMemory {
    #[doc(hidden)]
    pub fn of(device: &dyn Device) -> Self {
        static ALL: ShortLock<Vec<(DeviceId, Weak<Shared>)>> = ShortLock::new(Vec::new());
        let (id, mut all) = (device.memory(), ALL.lock());
        if let Some(shared) = all.iter().filter(|(known, _)| *known == id).find_map(|(_, shared)| shared.upgrade()) {
            return Self(shared);
        }
        let device = ShortLock::new(device.without_kernels());
        let shared = Arc::new(Shared { id, device, pool: ShortLock::default() });
        all.retain(|(known, _)| *known != id);
        all.push((id, Arc::downgrade(&shared)));
        Self(shared)
    }

    /// Which GPU it is.
    pub fn id(&self) -> DeviceId {
        self.0.id
    }

    /// Copies an array to the GPU. The copy may still be under way, but the source is free to change.
    pub fn upload(&self, array: View) -> Result<DeviceTensor> {
        let mut device = self.device();
        let (allocation, _) = self.array(&mut *device, array.element(), array.shape())?;
        allocation.fill(&mut *device, array)?;
        Ok(DeviceTensor::on_device(Arc::new(allocation)))
    }

    /// The handle of the CUDA stream on which all of Terrace's work on this GPU runs. A simulated GPU has none.
    pub fn stream(&self) -> Option<usize> {
        self.0.device.lock().stream()
    }

    /// Takes an array of another library as it lies, and keeps its `owner` for as long as it is used. That library may
    /// write to it between calls, so a call that is given it waits for its own end.
    ///
    /// # Safety
    /// A row-major array of this type lies at the address on this GPU while the owner lives, and each `i1` is 0 or 1.
    /// All work that writes it comes before the next work of [`Self::stream`].
    #[allow(unsafe_code)]
    pub unsafe fn adopt(
        &self,
        element: Element,
        shape: &[i64],
        address: u64,
        owner: impl Send + Sync + 'static,
    ) -> Result<DeviceTensor> {
        let block = Block { address, bytes: byte_count(element, shape)? };
        let holder = Holder::Foreign { _owner: Box::new(owner) };
        Ok(DeviceTensor::on_device(Arc::new(Allocation::new(self.clone(), element, shape, block, holder))))
    }

    pub(crate) fn device(&self) -> Box<dyn Device> {
        self.0.device.lock().without_kernels()
    }

    /// An array of unspecified contents, and whether its memory had to be allocated.
    pub(crate) fn array(&self, device: &mut dyn Device, element: Element, shape: &[i64]) -> Result<(Allocation, bool)> {
        let bytes = block_size(byte_count(element, shape)?);
        let spare = self.0.pool.lock().take(bytes);
        let block = match &spare {
            Some(spare) => spare.block,
            None => {
                if self.0.pool.lock().is_wasteful() {
                    self.free_spares(device)?;
                }
                let block = self.allocate(device, bytes)?;
                self.0.pool.lock().count_as_used(bytes);
                block
            }
        };
        let allocation = Allocation::new(self.clone(), element, shape, block, Holder::Pool);
        if spare.as_ref().is_some_and(|spare| spare.was_shared) {
            device.finish_others()?;
        }
        device.discard(block.address, 0);
        Ok((allocation, spare.is_none()))
    }

    /// New memory. The spare blocks make room for it if they must.
    pub(crate) fn allocate(&self, device: &mut dyn Device, bytes: usize) -> Result<Block> {
        let address = match device.allocate(bytes.max(1)) {
            Err(_) if self.free_spares(device)? => device.allocate(bytes.max(1)),
            outcome => outcome,
        };
        Ok(Block { address: address?, bytes })
    }

    pub(crate) fn give_back(&self, spare: Spare) {
        self.0.pool.lock().put(spare);
    }

    /// Returns whether there were any.
    fn free_spares(&self, device: &mut dyn Device) -> Result<bool> {
        let spares = self.0.pool.lock().take_all();
        free(device, &spares).map(|()| !spares.is_empty())
    }
}

/// Every step is taken, and the first error is returned.
fn free(device: &mut dyn Device, spares: &[Spare]) -> Result<()> {
    let finished = if spares.iter().any(|spare| spare.was_shared) { device.finish_others() } else { Ok(()) };
    spares.iter().map(|spare| device.free(spare.block.address)).fold(finished, Result::and)
}

impl Drop for Shared {
    fn drop(&mut self) {
        // There is nobody left to tell.
        let _ = free(&mut **self.device.get_mut(), &self.pool.get_mut().take_all());
    }
}

impl fmt::Debug for DeviceMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceMemory({})", self.id())
    }
}
