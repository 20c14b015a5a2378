//! An [`Executable`] as the code of a `terrace_function`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use smallvec::SmallVec;
use terrace::{Backend, Caller, Diagnostic, Element, Executable, Tensor, View, ViewMut, command};
use terrace_rt::{Array, Buffer, Code, Engine, Error, Function, Result, Status};

pub(crate) fn function(executable: Executable, backend: Backend) -> Function {
    let signature = executable.signature().for_runtime().clone();
    Function::new(signature, Arc::new(Compiled { executable, is_interpreted: backend == Backend::Interpreter }))
}

pub(crate) fn error(error: terrace::Error) -> Error {
    let status = match error {
        terrace::Error::Compile(_) => Status::Program,
        terrace::Error::Input(_) => Status::Input,
        terrace::Error::Cancelled(_) => Status::Cancelled,
        _ => Status::Run,
    };
    Error { status, message: error.to_string() }
}

struct Compiled {
    executable: Executable,
    is_interpreted: bool,
}

impl Code for Compiled {
    fn engine(self: Arc<Self>, cancelled: Arc<AtomicBool>) -> Result<Box<dyn Engine>> {
        let mut caller = self.executable.caller().map_err(error)?;
        caller.cancel_by(&cancelled.into());
        Ok(Box::new(Calls { compiled: self, caller, expanded: Vec::new() }))
    }
}

struct Calls {
    compiled: Arc<Compiled>,
    caller: Caller,
    /// The results of the last call that were splats, with all their elements.
    expanded: Vec<Tensor>,
}

/// So many arguments and results take no allocation.
type Few<T> = SmallVec<[T; 16]>;

impl Engine for Calls {
    unsafe fn run(&mut self, arguments: &[Array], buffers: &[Option<Buffer>], results: &mut [Array]) -> Result {
        let Self { compiled, caller, expanded } = self;
        let signature = compiled.executable.signature();
        let element = |parameter: &terrace::Parameter| -> Element { parameter.ty().element() };
        let rejected =
            |what: String, why: Diagnostic| Status::Input.because(format_args!("in {what}: {}", why.message()));

        let mut views = Few::new();
        for (position, (Array { shape, data, .. }, parameter)) in
            arguments.iter().zip(signature.arguments()).enumerate()
        {
            // SAFETY: the argument is alive, and nothing that the call writes overlaps it.
            let view = View::from_bytes(element(parameter), shape, unsafe { data.as_slice() });
            views.push(view.map_err(|why| rejected(signature.describe_argument(position), why))?);
        }
        let mut rooms = Few::new();
        for (position, (buffer, parameter)) in buffers.iter().zip(signature.results()).enumerate() {
            // SAFETY: the buffer is alive, and overlaps nothing else.
            let room = buffer.map(|buffer| ViewMut::flexible(element(parameter), unsafe { buffer.as_mut_slice() }));
            rooms.push(room.transpose().map_err(|why| rejected(format!("result {position}"), why))?);
        }

        let kept = if compiled.is_interpreted {
            // The interpreter recurses as deeply as the program nests.
            command::with_large_stack(|| caller.call_partly_into(&views, &mut rooms))
        } else {
            caller.call_partly_into(&views, &mut rooms)
        };
        expanded.clear();
        for (position, (result, kept)) in results.iter_mut().zip(kept.map_err(error)?).enumerate() {
            if let (Some(room), Some(buffer)) = (&rooms[position], buffers[position]) {
                result.set(room.shape(), buffer);
                continue;
            }
            let whole = match kept.bytes() {
                Some(_) => kept,
                None => expanded.push_mut(kept.expanded().map_err(|why| error(terrace::Error::Run(why)))?),
            };
            result.set(whole.shape(), whole.bytes().unwrap_or_default().into());
        }
        Ok(())
    }
}
