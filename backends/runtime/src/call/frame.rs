//! The contract between generated code and its caller.
//!
//! The entry function takes one pointer, the *frame*, and returns a status. The arena lies at that address and 64-bit
//! *slots* lie below it, so one register reaches the planned buffers, the arguments and the results:
//!
//! ```text
//! ... | slot 2 | slot 1 | slot 0 | arena ...
//!                                ^ frame
//! ```
//!
//! Every other address that the code needs is in a slot too, so the code has no relocations.

use serde::{Deserialize, Serialize};

use super::ArrayType;
use crate::{ALIGNMENT, Requirements};

const SLOT_BYTES: usize = 8;

/// What the slots and the memory of a call hold. Bundles, the cache and object files all store this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Frame {
    /// The arguments.
    pub arguments: Vec<Port>,
    /// The results.
    pub results: Vec<Port>,
    /// Where each function starts in the image. The entry is the last.
    pub functions: Vec<usize>,
    /// The memory and threads that a call needs, beside the slots.
    pub requirements: Requirements,
    /// What it needs on a GPU, if it is for one.
    pub device: Option<DeviceNeeds>,
    /// What each site of [`Service::Invoke`] asks for.
    pub host_calls: Vec<HostCall>,
    /// The globals that a failed call must put back.
    pub globals_at_risk: Vec<GlobalAtRisk>,
    /// Whether the code ever reads [`Slot::CANCELLED`].
    #[serde(default)]
    pub polls: bool,
    /// The slots that are the same in every call.
    bindings: Vec<(Slot, Binding)>,
    added_slots: usize,
}

impl Frame {
    /// New slots for an argument or a result.
    pub fn add_port(&mut self, ty: ArrayType, place: Place) -> Port {
        let address = self.add_slot();
        let sizes = ty.dynamic_dimensions().map(|_| self.add_slot()).collect();
        Port { ty, address, sizes, place, is_only_transferred: false, uploaded_into: None }
    }

    /// A new slot that holds an address.
    pub fn bind(&mut self, binding: Binding) -> Slot {
        let slot = self.add_slot();
        self.bindings.push((slot, binding));
        slot
    }

    /// The slots that are the same in every call.
    pub fn bindings(&self) -> &[(Slot, Binding)] {
        &self.bindings
    }

    /// The room that the slots take, such that the arena stays aligned.
    #[inline]
    pub(super) fn slot_bytes(&self) -> usize {
        (SLOT_BYTES * (Slot::RESERVED + self.added_slots)).next_multiple_of(ALIGNMENT)
    }

    /// The size of the slots and the arena, with room to align them in memory that starts anywhere.
    pub fn workspace_bytes(&self) -> usize {
        self.requirements.arena_bytes.saturating_add(self.slot_bytes() + ALIGNMENT)
    }

    fn add_slot(&mut self) -> Slot {
        let slot = Slot(Slot::RESERVED + self.added_slots);
        self.added_slots += 1;
        slot
    }
}

/// One of the slots below the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot(usize);

impl Slot {
    /// Holds the runtime's [`Context`](crate::Context).
    pub const CONTEXT: Self = Self(0);
    /// Holds the [`Call`](super::Call), which is the first argument of [`Binding::Provider`] and of each [`Service`].
    pub const CALL: Self = Self(1);
    /// Holds the address of a byte that another thread sets to cancel the call.
    pub const CANCELLED: Self = Self(2);
    const RESERVED: usize = 3;

    /// The slot with this [number](Self::number).
    pub fn new(number: usize) -> Self {
        Self(number)
    }

    /// How many slots lie between it and the frame.
    pub fn number(self) -> usize {
        self.0
    }

    /// Its distance in bytes from the frame.
    #[inline]
    pub fn offset(self) -> i64 {
        -((SLOT_BYTES * (self.0 + 1)) as i64)
    }
}

/// An address that is the same in every call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    /// The start of the image, which holds the functions and the small constants.
    Image,
    /// One of [`Frame::functions`].
    Function(usize),
    /// One of the program's large constants.
    Constant(usize),
    /// The storage of one of the program's globals.
    Global(usize),
    /// A function that [`lookup`](crate::lookup) knows.
    Runtime(String),
    /// `extern "C" fn(call, position: usize) -> *mut u8`, which gives the storage for a [`Place::Requested`] result, or
    /// null if there is no memory.
    Provider,
    /// A function that reaches the host or the device.
    Service(Service),
    /// The arena on the device.
    DeviceArena,
    /// The device's copy of a large constant.
    DeviceConstant(usize),
    /// The storage on the device of a global.
    DeviceGlobal(usize),
}

/// An `extern "C"` function of the [`Embedder`](super::Embedder) that takes [`Slot::CALL`] and then 64-bit integers. It
/// returns zero if it has failed, and the code must then fail too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    /// `(site, bytes) -> address`, as [`allocate`](crate::allocate) but on the device.
    Allocate,
    /// `(site, bytes, source, kept) -> address`, as [`reallocate`](crate::reallocate) but on the device.
    Reallocate,
    /// `(site, buffer, bytes) -> address`: where the caller keeps an argument or a result on the device. If it does not,
    /// this is [`Self::Allocate`].
    Mirror,
    /// `(source, target, bytes)`.
    Upload,
    /// `(source, target, bytes)`.
    Download,
    /// `(kernel, blocks, parameters, count)`. It fills in the first parameter, the address of the kernel's status.
    Launch,
    /// `(site, descriptors)`. The descriptors are the address and the dynamic sizes of each argument, and then room for
    /// the same of each result. If there is a device, all the addresses are there.
    Invoke,
    /// `(kernel, ends)`.
    Probe,
}

/// How an argument or a result is passed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    /// Its type.
    pub ty: ArrayType,
    /// The slot for its address.
    pub address: Slot,
    /// The slots for its dynamic sizes.
    pub sizes: Vec<Slot>,
    /// Whose memory it lies in.
    pub place: Place,
    /// Whether the code touches its elements only by one transfer of them all, to or from a device.
    pub is_only_transferred: bool,
    /// For an argument that is only transferred, the result into whose storage on the device it goes, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uploaded_into: Option<usize>,
}

/// Whose memory an argument or a result lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The caller's, whose address is set before the call. The code does not write such an argument.
    Given,
    /// The code's. It may write such an argument. For such a result it sets the address and sizes, to be copied from.
    Private,
    /// The argument at this position and the result at this position, respectively, are the same memory.
    Shared(usize),
    /// The caller's. The code sets the sizes of such a result, and then asks the provider for the address.
    Requested,
}

/// A global that the code may write before it fails.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GlobalAtRisk {
    /// Its number in [`Binding::Global`] or [`Binding::DeviceGlobal`].
    pub number: usize,
    /// Its size.
    pub bytes: usize,
}

/// A call of a function that the host interprets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostCall {
    /// The name of its `host.func`.
    pub function: String,
    /// The types of its arguments.
    pub arguments: Vec<ArrayType>,
    /// The types of its results.
    pub results: Vec<ArrayType>,
}

/// The kernels that host code launches, and the memory that it needs on their device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeviceNeeds {
    /// The kernels, in the order of their functions.
    pub kernels: Vec<Kernel>,
    /// The size of [`Binding::DeviceArena`].
    pub arena_bytes: usize,
    /// How many sites call [`Service::Allocate`], [`Service::Reallocate`] or [`Service::Mirror`]. They are numbered from zero.
    pub allocation_sites: usize,
}

/// What the host knows of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    /// The name of its function.
    pub name: String,
    /// The threads in each of its blocks.
    pub threads: u32,
    /// The program's status for each assertion in it.
    pub assertions: Vec<u32>,
    /// Whether it does nothing if the status before its own shows a failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guarded: bool,
}
