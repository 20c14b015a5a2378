//! Arrays that stay where a program runs.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use terrace_core::{Element, Result, Tensor, Type};

use crate::gpu::Block;
use crate::{Executable, View};

/// An immutable array that lies where some program has left it: on its GPU if it has one, and otherwise on the host.
///
/// Any program takes it as an argument. It is only moved if that one runs elsewhere. Clones share their data.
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

/// An array on the device of a program, which gets the memory back when this is dropped.
pub(crate) struct Allocation {
    pub(crate) element: Element,
    pub(crate) shape: SmallVec<[i64; 4]>,
    pub(crate) block: Block,
    pub(crate) owner: Executable,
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
            Residence::Device(allocation) => allocation.owner.device(),
        }
    }

    /// The same array on the host. If it is on a GPU, this waits for any call of the program that left it there.
    pub fn to_tensor(&self) -> Result<Tensor> {
        match &self.0 {
            Residence::Host(tensor) => Ok(tensor.clone()),
            Residence::Device(_) => self.view().to_tensor(),
        }
    }

    pub(crate) fn into_host(self) -> Option<Tensor> {
        if let Residence::Host(tensor) = self.0 { Some(tensor) } else { None }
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
    pub(crate) fn download(&self, target: &mut [u8]) -> Result<()> {
        let mut gpu = self.owner.lock_gpu()?.expect("its owner has a device");
        gpu.download(self.block.address, target)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.owner.give_back(self.block);
    }
}
