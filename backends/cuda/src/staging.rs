//! Transfers, by way of pinned memory.
//!
//! Only pinned memory lets a transfer run while the host goes on. There are two slots of it, so that the host can fill or
//! empty one while the GPU works on the other.

use std::sync::Arc;
use std::{ptr, slice};

use cudarc::driver::sys::CUevent_flags;
use terrace_core::Result;

use crate::context::Context;
use crate::driver::call;
use crate::stream::{Event, Stream};

/// The bytes in a slot. An estimate: enough that a transfer takes far longer than its call.
const SLOT_BYTES: usize = 1 << 20;

/// Where each upload starts in a slot. It is the alignment of the driver's own allocations.
const ALIGNMENT: usize = 256;

pub(crate) struct Staging {
    /// Uploads go to the first, one behind the other, so that a small one need not wait.
    slots: [Slot; 2],
    used: usize,
}

struct Slot {
    context: Arc<Context>,
    memory: *mut u8,
    /// Once this has come, the GPU is done with the slot.
    released: Event,
}

// SAFETY: the pinned memory and the events belong to a context, and not to a thread.
unsafe impl Send for Staging {}

impl Staging {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self { slots: [Slot::new(context)?, Slot::new(context)?], used: 0 })
    }

    pub(crate) fn upload(&mut self, stream: &Stream, source: &[u8], target: u64) -> Result<()> {
        for (piece, target) in source.chunks(SLOT_BYTES).zip((target..).step_by(SLOT_BYTES)) {
            if self.used + piece.len() > SLOT_BYTES {
                self.slots[0].released.record(stream)?;
                self.slots[1].released.wait()?;
                self.slots.swap(0, 1);
                self.used = 0;
            }
            let pinned = self.slots[0].memory.wrapping_add(self.used);
            self.used += piece.len().next_multiple_of(ALIGNMENT);
            // SAFETY: the piece fits, in a part of the slot that no transfer uses until this one, and none after it is done.
            unsafe {
                ptr::copy_nonoverlapping(piece.as_ptr(), pinned, piece.len());
                call!(cuMemcpyHtoDAsync_v2(target, pinned.cast(), piece.len(), stream.handle()))?;
            }
        }
        Ok(())
    }

    /// The stream orders it after all uploads, so it has both slots to itself.
    pub(crate) fn download(&mut self, stream: &Stream, source: u64, target: &mut [u8]) -> Result<()> {
        // If it fails, a piece may be under way, which the next upload must wait for.
        self.used = SLOT_BYTES;
        let mut under_way: Option<(&Slot, &mut [u8])> = None;
        let pieces = target.chunks_mut(SLOT_BYTES).zip((source..).step_by(SLOT_BYTES));
        for (slot, (piece, source)) in self.slots.iter().cycle().zip(pieces) {
            // SAFETY: the piece fits, and the host has taken the slot's last one.
            unsafe { call!(cuMemcpyDtoHAsync_v2(slot.memory.cast(), source, piece.len(), stream.handle())) }?;
            slot.released.record(stream)?;
            under_way.replace((slot, piece)).map_or(Ok(()), |(slot, piece)| slot.receive(piece))?;
        }
        if let Some((slot, piece)) = under_way {
            slot.receive(piece)?;
            self.used = 0;
        }
        Ok(())
    }
}

impl Slot {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let (released, mut memory) = (Event::new(context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?, ptr::null_mut());
        // SAFETY: it writes one pointer.
        unsafe { call!(cuMemHostAlloc(&raw mut memory, SLOT_BYTES, 0)) }?;
        Ok(Self { context: context.clone(), memory: memory.cast(), released })
    }

    fn receive(&self, piece: &mut [u8]) -> Result<()> {
        self.released.wait()?;
        // SAFETY: the GPU has written this many bytes, and is done with the slot.
        piece.copy_from_slice(unsafe { slice::from_raw_parts(self.memory, piece.len()) });
        Ok(())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the stream has finished, and the memory is not used again.
        self.context.destroy(|| unsafe { call!(cuMemFreeHost(self.memory.cast())) });
    }
}
