//! `terrace_caller`: the arrays of a call, checked as far as that is the same for every kind of code.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::array::element_from_code;
use crate::boundary::{self, Output, give, guard, required};
use crate::function::{Interface, Parameter};
use crate::{Array, Buffer, Function, Result, Status};

/// Runs some [`Code`](crate::Code), one call at a time.
pub trait Engine {
    /// Writes each result to its buffer, or to memory that lasts until the next run if it has none, and says so in
    /// `results`. It checks the named sizes, the bytes of each `i1`, and that the buffers are large enough.
    ///
    /// # Safety
    /// The arguments have the types of the signature. They and the buffers are alive and aligned, and no buffer or
    /// earlier result overlaps another of them.
    unsafe fn run(&mut self, arguments: &[Array], buffers: &[Option<Buffer>], results: &mut [Array]) -> Result;
}

struct Caller {
    cancelled: Arc<AtomicBool>,
    /// Another thread may reach the flag while this is borrowed.
    state: UnsafeCell<State>,
}

struct State {
    interface: Arc<Interface>,
    engine: Box<dyn Engine>,
    arguments: Vec<Array>,
    is_set: Vec<bool>,
    buffers: Vec<Option<Buffer>>,
    /// Whether the arguments and buffers have been checked together since one of them last changed.
    is_checked: bool,
    results: Vec<Array>,
    has_results: bool,
    /// The results of the last run that lie in the engine's memory.
    held: Vec<Buffer>,
}

impl State {
    fn new(function: &Function, cancelled: Arc<AtomicBool>) -> Result<Self> {
        let interface = function.interface.clone();
        let empty = |it: &Parameter| Array { shape: it.ty.shape.clone(), data: Buffer::EMPTY };
        Ok(Self {
            engine: function.code.clone().engine(cancelled)?,
            arguments: interface.arguments.iter().map(empty).collect(),
            is_set: vec![false; interface.arguments.len()],
            buffers: vec![None; interface.results.len()],
            is_checked: false,
            results: interface.results.iter().map(empty).collect(),
            has_results: false,
            held: Vec::with_capacity(interface.results.len()),
            interface,
        })
    }

    fn set_argument(&mut self, position: usize, element: i32, shape: Result<&[i64]>, data: *mut u8) -> Result {
        let parameter = self.interface.argument(position)?;
        self.is_set[position] = false;
        self.is_checked = false;
        let description = &parameter.description;
        let shape = shape?;
        let Some(element) = element_from_code(element) else {
            return Err(Status::Usage.because(format_args!("{element} is not a `terrace_element`")));
        };
        let Some(bytes) = element.array_bytes(shape) else {
            let reason = format_args!("the shape {shape:?} of {description} has a negative size or too many elements");
            return Err(Status::Input.because(reason));
        };
        self.interface.signature.check_argument(position, element, shape)?;
        let data = self.memory_for(parameter, data, bytes, "data")?;
        self.arguments[position].set(shape, data);
        self.is_set[position] = true;
        Ok(())
    }

    fn set_buffer(&mut self, position: usize, start: *mut u8, bytes: usize) -> Result {
        let parameter = self.interface.result(position)?;
        self.buffers[position] = None;
        self.is_checked = false;
        if start.is_null() && bytes == 0 {
            return Ok(());
        }
        let buffer = self.memory_for(parameter, start, bytes, "buffer")?;
        if let Some(needed) = parameter.ty.element.array_bytes(&parameter.ty.shape).filter(|&needed| needed > bytes) {
            let reason =
                format_args!("{} needs {needed} bytes, but the buffer for it has {bytes}", parameter.description);
            return Err(Status::Input.because(reason));
        }
        self.buffers[position] = Some(buffer);
        Ok(())
    }

    /// Checks the memory that is given for a parameter. `name` is the pointer's in the header.
    fn memory_for(&self, parameter: &Parameter, start: *mut u8, bytes: usize, name: &str) -> Result<Buffer> {
        let buffer = Buffer::new(start, bytes);
        let (status, problem) = if bytes > 0 && start.is_null() {
            (Status::Usage, "is null")
        } else if isize::try_from(bytes).is_err() {
            (Status::Usage, "is larger than any memory")
        } else if bytes > 0 && !start.addr().is_multiple_of(parameter.ty.element.alignment()) {
            (Status::Input, "is not aligned to the size of an element")
        } else if self.held.iter().any(|held| held.overlaps(buffer)) {
            (Status::Input, "lies in a result that the next run overwrites")
        } else {
            return Ok(buffer);
        };
        Err(status.because(format_args!("`{name}` for {} {problem}", parameter.description)))
    }

    fn check_together(&self) -> Result {
        let Interface { arguments, results, .. } = &*self.interface;
        if let Some(position) = self.is_set.iter().position(|is_set| !is_set) {
            return Err(Status::Input.because(format_args!("{} is not set", arguments[position].description)));
        }
        let buffers = || self.buffers.iter().zip(results).filter_map(|(buffer, result)| Some(((*buffer)?, result)));
        for (earlier, (buffer, result)) in buffers().enumerate() {
            let mut others = self.arguments.iter().map(|it| it.data).zip(arguments).chain(buffers().take(earlier));
            if let Some((_, other)) = others.find(|other| other.0.overlaps(buffer)) {
                let reason = format_args!("the buffer for {} overlaps {}", result.description, other.description);
                return Err(Status::Input.because(reason));
            }
        }
        Ok(())
    }

    /// # Safety
    /// The memory that has been given is still alive.
    unsafe fn run(&mut self) -> Result {
        self.has_results = false;
        if !self.is_checked {
            self.check_together()?;
            self.is_checked = true;
        }
        self.held.clear();
        // SAFETY: the caller's promise, and the checks of the setters and of the above.
        unsafe { self.engine.run(&self.arguments, &self.buffers, &mut self.results) }?;
        let held = self.results.iter().zip(&self.buffers).filter(|(_, buffer)| buffer.is_none());
        self.held.extend(held.map(|(result, _)| result.data));
        self.has_results = true;
        Ok(())
    }
}

/// Runs the body of an exported function that changes a caller.
///
/// # Safety
/// No other thread uses the caller, unless to cancel it.
#[inline]
unsafe fn change(caller: Option<&Caller>, body: impl FnOnce(&mut State) -> Result) -> Status {
    // SAFETY: the caller's promise.
    guard(|| body(unsafe { &mut *required(caller, "caller")?.state.get() }))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_caller_new(function: Option<&Function>, caller: Output<Option<Box<Caller>>>) -> Status {
    boundary::create(caller, "caller", || {
        let cancelled = Arc::<AtomicBool>::default();
        Ok(Caller { state: State::new(required(function, "function")?, cancelled.clone())?.into(), cancelled })
    })
}

#[unsafe(no_mangle)]
extern "C" fn terrace_caller_free(caller: Option<Box<Caller>>) {
    boundary::free(caller);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_caller_set_argument(
    caller: Option<&Caller>,
    position: usize,
    element: i32,
    rank: usize,
    shape: *const i64,
    data: *const c_void,
) -> Status {
    let data = data.cast_mut().cast();
    // SAFETY: the header asks for a shape of this rank, and for the caller to be this thread's alone.
    unsafe { change(caller, |it| it.set_argument(position, element, boundary::items(shape, rank, "shape"), data)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_caller_set_result_buffer(
    caller: Option<&Caller>,
    position: usize,
    buffer: *mut c_void,
    bytes: usize,
) -> Status {
    // SAFETY: the header asks for the caller to be this thread's alone.
    unsafe { change(caller, |state| state.set_buffer(position, buffer.cast(), bytes)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_caller_run(caller: Option<&Caller>) -> Status {
    // SAFETY: the header asks for the caller to be this thread's alone, and says that a run uses the memory.
    unsafe { change(caller, |state| state.run()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_caller_result(
    caller: Option<&Caller>,
    position: usize,
    rank: Output<usize>,
    shape: Output<*const i64>,
    data: Output<*const c_void>,
) -> Status {
    guard(|| {
        // SAFETY: the header asks that no other thread changes the caller meanwhile.
        let state = unsafe { &*required(caller, "caller")?.state.get() };
        state.interface.result(position)?;
        if !state.has_results {
            return Err(Status::Usage.because("there are no results: the caller has not run, or its last run failed"));
        }
        let result = &state.results[position];
        give(rank, result.shape.len());
        give(shape, result.shape.as_ptr());
        give(data, result.data.start().cast_const().cast());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn terrace_caller_set_cancelled(caller: Option<&Caller>, cancelled: c_int) -> Status {
    guard(|| required(caller, "caller").map(|caller| caller.cancelled.store(cancelled != 0, Relaxed)))
}
