//! Machine code that is ready to be called.

use std::{mem, ptr};

use terrace_fork::{LongGuard, LongLock};

use super::{Binding, Error, Frame, Slot};
use crate::Block;

/// The entry function. It returns zero, or the status of a failure.
type Entry = unsafe extern "C" fn(frame: *mut u8) -> u32;

/// A program in executable memory, with the addresses for its slots.
///
/// Any number of threads may call it at once, each through a [`Caller`](super::Caller) of its own. If it has globals,
/// the calls run one after another.
#[derive(Debug)]
pub struct Code {
    pub(super) frame: Frame,
    pub(super) entry: Entry,
    /// The slots that are the same in every call.
    pub(super) addresses: Vec<(Slot, usize)>,
    /// The slot for [`Binding::Provider`], whose address depends on the call's embedder.
    pub(super) provider: Option<Slot>,
    /// If there are globals, the lock on them, with a backup for each that is at risk.
    globals: Option<LongLock<Vec<Backup>>>,
}

impl Code {
    /// Resolves a frame's bindings. `provided` has the exposed addresses of the constants, the globals, the services and
    /// the device's memory.
    ///
    /// # Safety
    /// `image` is the exposed address of machine code that a backend has made with this frame, for this
    /// [`ABI`](crate::ABI) and this machine. The image and all that is provided outlive every call.
    pub unsafe fn load(
        frame: Frame,
        image: usize,
        provided: impl Fn(&Binding) -> Option<usize>,
    ) -> Result<Self, Error> {
        let function = |offset: &usize| image.wrapping_add(*offset);
        let mut addresses = Vec::new();
        let mut provider = None;
        for (slot, binding) in frame.bindings() {
            let address = match binding {
                Binding::Image => Some(image),
                Binding::Function(number) => frame.functions.get(*number).map(function),
                Binding::Runtime(name) => crate::lookup(name).map(<*const u8>::expose_provenance),
                Binding::Provider => {
                    provider = Some(*slot);
                    continue;
                }
                _ => provided(binding),
            };
            let missing = || Error::Program(format!("the code needs {binding:?}, which is missing"));
            addresses.push((*slot, address.ok_or_else(missing)?));
        }

        let mut backups = Vec::new();
        for global in &frame.globals_at_risk {
            // A global on a device is the embedder's to put back.
            if let Some(address) = provided(&Binding::Global(global.number)) {
                backups.push(Backup { global: address, saved: Block::zeroed(global.bytes)? });
            }
        }
        let has_globals = frame.bindings().iter().any(|(_, binding)| matches!(binding, Binding::Global(_)));
        let globals = has_globals.then(|| LongLock::new(backups));

        let entry = frame.functions.last().ok_or_else(|| Error::Program("the code has no entry".to_owned()))?;
        // SAFETY: the last function has this signature, in the platform's calling convention.
        let entry = unsafe { mem::transmute::<*const u8, Entry>(ptr::with_exposed_provenance(function(entry))) };
        Ok(Self { frame, entry, addresses, provider, globals })
    }

    /// How it is called.
    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// Waits until no other call uses the globals, if there are any, and saves those that are at risk.
    #[inline]
    pub(super) fn lock_globals(&self) -> Result<Option<LockedGlobals<'_>>, Error> {
        let Some(globals) = &self.globals else { return Ok(None) };
        let backups = globals.lock().map_err(|reason| Error::Run(format!("cannot use the function: {reason}")))?;
        for Backup { global, saved } in backups.iter() {
            // SAFETY: the global has this size, and the lock keeps other calls away from both.
            unsafe { ptr::copy_nonoverlapping(ptr::with_exposed_provenance(*global), saved.start(), saved.len()) };
        }
        Ok(Some(LockedGlobals(backups)))
    }
}

/// What a global held before the current call.
#[derive(Debug)]
struct Backup {
    global: usize,
    saved: Block,
}

/// One call's exclusive use of the globals.
pub(super) struct LockedGlobals<'a>(LongGuard<'a, Vec<Backup>>);

impl LockedGlobals<'_> {
    /// Undoes what a failed call has written.
    pub(super) fn roll_back(self) {
        for Backup { global, saved } in self.0.iter() {
            // SAFETY: the global has this size, and the lock keeps other calls away from both.
            unsafe { ptr::copy_nonoverlapping(saved.start(), ptr::with_exposed_provenance_mut(*global), saved.len()) };
        }
    }
}
