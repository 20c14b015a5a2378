//! Calls of an object's code on C's arrays and buffers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use terrace_runtime::Block;
use terrace_runtime::call::{self, Embedder, Port};

use super::Object;
use crate::{Array, Buffer, Code, Engine, Error, Result, Status};

/// What the calls of one caller reuse.
struct ObjectEngine {
    object: Arc<Object>,
    cancelled: Arc<AtomicBool>,
    caller: call::Caller,
    /// For each result, the memory that it goes to if it has no buffer.
    held: Vec<Block>,
}

impl Code for Object {
    fn engine(self: Arc<Self>, cancelled: Arc<AtomicBool>) -> Result<Box<dyn Engine>> {
        let caller = call::Caller::new(self.code.clone(), self.threads)?;
        let held = self.interface.results.iter().map(|_| Block::default()).collect();
        Ok(Box::new(ObjectEngine { object: self, cancelled, caller, held }))
    }
}

impl Engine for ObjectEngine {
    unsafe fn run(&mut self, arguments: &[Array], buffers: &[Option<Buffer>], results: &mut [Array]) -> Result {
        let Self { object, cancelled, caller, held } = self;
        let interface = &*object.interface;
        interface.signature.check_sizes(|argument, dimension| arguments[argument].shape[dimension])?;

        let state = CallState { object, cancelled, buffers, held, results };
        let mut call = caller.begin(state, None, Some(cancelled))?;
        for (array, parameter) in arguments.iter().zip(&interface.arguments) {
            // SAFETY: the argument is alive, and nothing that the call writes overlaps it.
            let bytes = unsafe { array.data.as_slice() };
            let invalid = |reason| Status::Input.because(format_args!("in {}: {reason}", parameter.description));
            parameter.ty.element.check_values(bytes).map_err(invalid)?;
            let argument = call.bind(parameter.ty.element, &array.shape)?;
            call.lend(argument, bytes)?;
        }
        if cancelled.load(Relaxed) {
            return Err(Status::Cancelled.because("the call was cancelled"));
        }
        // SAFETY: the arguments are alive, and an object has no services.
        unsafe { call.run() }
    }
}

/// Where the results of one call go.
struct CallState<'a> {
    object: &'a Object,
    cancelled: &'a AtomicBool,
    buffers: &'a [Option<Buffer>],
    held: &'a mut [Block],
    results: &'a mut [Array],
}

// SAFETY: a result's memory is its own block, or a buffer that `Engine::run` has been promised. Either is large enough.
unsafe impl Embedder for CallState<'_> {
    type Error = Error;

    fn error(error: call::Error) -> Error {
        error.into()
    }

    fn failure(&self, number: usize, cause: Option<Error>) -> Error {
        let located = &self.object.failures[number];
        let message = match cause {
            // The first line is the reason, and the rest shows the place in the source.
            Some(cause) => cause.message + &located[located.find('\n').unwrap_or(located.len())..],
            None => located.clone(),
        };
        let status = if self.cancelled.load(Relaxed) { Status::Cancelled } else { Status::Run };
        Error { status, message }
    }

    fn result(&mut self, position: usize, port: &Port, shape: &[i64]) -> Result<*mut u8> {
        let description = &self.object.interface.results[position].description;
        let too_large = || Status::Run.because(format_args!("out of memory: {description} has too many elements"));
        let needed = port.ty.element.array_bytes(shape).ok_or_else(too_large)?;
        let start = match self.buffers[position] {
            None => self.held[position].reserve(needed).map_err(call::Error::from)?,
            Some(buffer) if needed <= buffer.bytes() => buffer.start(),
            Some(buffer) => {
                let room = buffer.bytes();
                let reason = format_args!("{description} needs {needed} bytes, but the buffer for it has {room}");
                return Err(Status::Run.because(reason));
            }
        };
        self.results[position].set(shape, Buffer::new(start, needed));
        Ok(start)
    }
}
