//! One call of machine code, and the memory that the next call reuses.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{ptr, slice};

use super::{Code, Element, Error, Place, Port, Slot};
use crate::{ALIGNMENT, Block, Workspace};

/// What a [`Call`] needs of the library that makes it.
///
/// # Safety
/// The memory that [`Self::result`] gives is aligned, has room for that result, overlaps nothing else and lasts for the
/// call. Only for a result that is [only transferred](Port::is_only_transferred) may it be a mere token.
pub unsafe trait Embedder {
    /// The library's own error.
    type Error;

    /// One of the runtime's errors as the library's.
    fn error(error: Error) -> Self::Error;

    /// The error for the program's failure with this number. If a service has failed, the code has only seen that: the
    /// failure then has the location, and `cause` has the reason.
    fn failure(&self, number: usize, cause: Option<Self::Error>) -> Self::Error;

    /// The memory for a result. It is asked for once in each call.
    fn result(&mut self, position: usize, port: &Port, shape: &[i64]) -> Result<*mut u8, Self::Error>;

    /// The last step of a call that has succeeded so far. If it fails, the globals are rolled back.
    fn finish(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// The memory for the calls of some [`Code`], one call at a time. It allocates nothing for shapes that it has seen.
#[derive(Debug)]
pub struct Caller {
    code: Arc<Code>,
    workspace: Workspace,
    /// For each argument, room for a copy, which is needed if it is not row-major or if the code writes to it.
    copies: Vec<Block>,
    /// Room for the shape that some slots spell out.
    shape: Vec<i64>,
}

impl Caller {
    /// Acquires the memory for calls that use up to `threads` threads.
    pub fn new(code: Arc<Code>, threads: usize) -> Result<Self, Error> {
        let mut requirements = code.frame.requirements.clone();
        requirements.arena_bytes = requirements.arena_bytes.saturating_add(code.frame.slot_bytes());
        let mut workspace = Workspace::new(&requirements, threads)?;
        Slots::at(workspace.arena(), &code).fill(&code);
        let copies = code.frame.arguments.iter().map(|_| Block::default()).collect();
        Ok(Self { code, workspace, copies, shape: Vec::new() })
    }

    /// The memory that it holds for intermediate values, which is the most that any call has needed.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace.total_bytes()
    }

    /// The memory that it holds for copies of arguments.
    pub fn copied_bytes(&self) -> usize {
        self.copies.iter().map(Block::len).sum()
    }

    /// Starts a call. With an `arena` of [`Frame::workspace_bytes`](super::Frame::workspace_bytes), the call leaves the
    /// caller's own alone. Long loops fail once `cancelled` is set.
    #[inline]
    pub fn begin<'a, E: Embedder>(
        &'a mut self,
        embedder: E,
        arena: Option<&'a mut [u8]>,
        cancelled: Option<&'a AtomicBool>,
    ) -> Result<Call<'a, E>, E::Error> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let Self { code, workspace, copies, shape } = self;
        let slots = match arena {
            Some(arena) => Slots::borrow(arena, code).map_err(E::error)?,
            None => Slots::at(workspace.arena(), code),
        };
        slots.set(Slot::CONTEXT, workspace.context().expose_provenance());
        slots.set(Slot::CANCELLED, cancelled.unwrap_or(&NEVER).as_ptr().expose_provenance());
        if let Some(provider) = code.provider {
            slots.set(provider, (provide_result::<E> as *const u8).expose_provenance());
        }
        Ok(Call { embedder, code, slots, copies, shape, bound: 0, cause: None })
    }
}

/// A call that is being prepared or is running. Each argument is first [bound](Self::bind), and then given its
/// elements by [`Self::lend`], [`Self::copy_room`] or [`Self::set_address`].
pub struct Call<'a, E: Embedder> {
    /// The state of the library that makes the call.
    pub embedder: E,
    code: &'a Code,
    slots: Slots,
    copies: &'a mut [Block],
    shape: &'a mut Vec<i64>,
    /// How many arguments have been bound.
    bound: usize,
    /// Why a service has failed.
    cause: Option<E::Error>,
}

/// An argument that has its sizes and awaits its elements.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    /// Its position.
    pub position: usize,
    /// How it is passed.
    pub port: &'a Port,
}

impl<'a, E: Embedder> Call<'a, E> {
    /// Checks the type of the next argument, and sets its dynamic sizes.
    #[inline]
    pub fn bind(&mut self, element: Element, shape: &[i64]) -> Result<Argument<'a>, E::Error> {
        let position = self.bound;
        let Some(port) = self.code.frame.arguments.get(position) else { return Err(self.miscount("more")) };
        if !port.ty.admits(element, shape) {
            return Err(E::error(port.ty.mismatch(&format!("argument {position}"), element, shape)));
        }
        for (&slot, dimension) in port.sizes.iter().zip(port.ty.dynamic_dimensions()) {
            self.slots.set(slot, shape[dimension] as usize);
        }
        self.bound += 1;
        Ok(Argument { position, port })
    }

    /// Passes row-major elements that must not change. They are copied only if the code would write to them.
    #[inline]
    pub fn lend(&mut self, argument: Argument, bytes: &[u8]) -> Result<(), E::Error> {
        match argument.port.place {
            Place::Given => self.set_address(argument, bytes.as_ptr().expose_provenance()),
            _ => self.copy_room(argument)?.copy_from_slice(bytes),
        }
        Ok(())
    }

    /// Passes memory that the code may write, and returns it to be filled with the argument's elements.
    pub fn copy_room(&mut self, argument: Argument) -> Result<&mut [u8], E::Error> {
        let bytes = self.read_shape(argument.port)?;
        let start = match argument.port.place {
            Place::Shared(result) => self.embedder.result(result, &self.code.frame.results[result], self.shape)?,
            _ => self.copies[argument.position].reserve(bytes).map_err(|error| E::error(error.into()))?,
        };
        self.set_address(argument, start.expose_provenance());
        // SAFETY: the block has this size, or the embedder promises it.
        Ok(unsafe { slice::from_raw_parts_mut(start, bytes) })
    }

    /// Passes an argument where it lies, such as a donated one. If that is [shared](Place::Shared), it is the result too.
    #[inline]
    pub fn set_address(&mut self, argument: Argument, address: usize) {
        self.slots.set(argument.port.address, address);
    }

    /// Runs the code. A call that fails leaves the globals as they were.
    ///
    /// # Safety
    /// Each argument that is bound has been given valid elements, which are still alive. The services that the code
    /// was loaded with take this kind of call.
    #[inline]
    pub unsafe fn run(&mut self) -> Result<(), E::Error> {
        if self.bound < self.code.frame.arguments.len() {
            return Err(self.miscount(&self.bound.to_string()));
        }
        // A result may lie in a global, so the lock is held until the results are copied.
        let globals = self.code.lock_globals().map_err(E::error)?;
        // SAFETY: the caller's promises, and the globals are locked.
        let outcome = unsafe { self.enter() };
        if let (Err(_), Some(globals)) = (&outcome, globals) {
            globals.roll_back();
        }
        outcome
    }

    /// Does the work of a [`Service`](super::Service). If that fails, it keeps the reason and returns zero.
    pub fn serve(&mut self, work: impl FnOnce(&mut Self) -> Result<u64, E::Error>) -> u64 {
        work(self).unwrap_or_else(|reason| {
            self.cause = Some(reason);
            0
        })
    }

    /// # Safety
    /// As for [`Self::run`], and no other call uses the globals.
    #[inline]
    unsafe fn enter(&mut self) -> Result<(), E::Error> {
        let code = self.code;
        let slots = self.slots;
        let results_in = |place| code.frame.results.iter().enumerate().filter(move |(_, port)| port.place == place);
        for (position, port) in results_in(Place::Given) {
            let start = self.embedder.result(position, port, &port.ty.shape)?;
            slots.set(port.address, start.expose_provenance());
        }

        slots.set(Slot::CALL, ptr::from_mut(self).expose_provenance());
        // SAFETY: the slots describe arrays of the types that the code was compiled for, below a large enough arena.
        let status = unsafe { (code.entry)(slots.0) };
        if let Some(number) = status.checked_sub(1) {
            return Err(self.embedder.failure(number as usize, self.cause.take()));
        }

        for (position, port) in results_in(Place::Private) {
            let source = ptr::with_exposed_provenance(slots.get(port.address));
            let bytes = self.read_shape(port)?;
            let target = self.embedder.result(position, port, self.shape)?;
            // SAFETY: the code has returned an array of this shape, and all memory that it could reach is still alive.
            unsafe { ptr::copy_nonoverlapping(source, target, bytes) };
        }
        self.embedder.finish()
    }

    /// Reads a port's sizes into `self.shape`, and returns how many bytes such an array takes.
    fn read_shape(&mut self, port: &Port) -> Result<usize, E::Error> {
        self.shape.clone_from(&port.ty.shape);
        for (&slot, dimension) in port.sizes.iter().zip(port.ty.dynamic_dimensions()) {
            self.shape[dimension] = self.slots.get(slot) as i64;
        }
        let too_large = || E::error(Error::Run(format!("the shape {:?} has too many elements", self.shape)));
        port.ty.element.array_bytes(self.shape).ok_or_else(too_large)
    }

    #[cold]
    fn miscount(&self, given: &str) -> E::Error {
        E::error(Error::Input(format!("expected {} arguments, not {given}", self.code.frame.arguments.len())))
    }
}

/// See [`Binding::Provider`](super::Binding::Provider).
extern "C" fn provide_result<E: Embedder>(call: &mut Call<E>, position: usize) -> u64 {
    call.serve(|call| {
        let port = &call.code.frame.results[position];
        call.read_shape(port)?;
        Ok(call.embedder.result(position, port, call.shape)?.expose_provenance() as u64)
    })
}

/// The frame pointer: the aligned address that has all of a program's slots below it, and its arena above.
#[derive(Clone, Copy)]
struct Slots(*mut u8);

impl Slots {
    /// In aligned memory with room for the slots and the arena.
    #[inline]
    fn at(start: *mut u8, code: &Code) -> Self {
        Self(start.wrapping_add(code.frame.slot_bytes()))
    }

    /// In memory that is lent for one call.
    fn borrow(arena: &mut [u8], code: &Code) -> Result<Self, Error> {
        let needed = code.frame.workspace_bytes();
        if arena.len() < needed {
            return Err(Error::Input(format!("the arena has {} bytes, but the call needs {needed}", arena.len())));
        }
        let slots = Self::at(arena.as_mut_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT)), code);
        slots.fill(code);
        Ok(slots)
    }

    /// Sets the slots that are the same in every call.
    fn fill(self, code: &Code) {
        for &(slot, address) in &code.addresses {
            self.set(slot, address);
        }
    }

    #[inline]
    fn get(self, slot: Slot) -> usize {
        // SAFETY: the slot is inside the workspace, and aligned.
        unsafe { self.0.offset(slot.offset() as isize).cast::<usize>().read() }
    }

    #[inline]
    fn set(self, slot: Slot, value: usize) {
        // SAFETY: the slot is inside the workspace, and aligned.
        unsafe { self.0.offset(slot.offset() as isize).cast::<usize>().write(value) }
    }
}
