//! Calling a compiled program many times.

use std::sync::Arc;
use std::{fmt, mem};

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Result, Tensor};
use terrace_native::{Argument, Destination};

use crate::call::engine::{CallSettings, Engine};
use crate::call::executable::Implementation;
use crate::{Activity, Cancellation, DeviceTensor, Error, Executable, View, ViewMut};

/// What repeated calls of an [`Executable`] reuse: an arena, and the tensors for the results.
///
/// The methods differ in how the arguments come and where the results go:
///
/// | Method | Arguments | Results |
/// |---|---|---|
/// | [`call`](Self::call) | Tensors | Borrowed from the caller |
/// | [`call_donating`](Self::call_donating) | Tensors that are given up | New or donated tensors |
/// | [`call_views`](Self::call_views) | Anything that has a [`View`] | New tensors |
/// | [`call_into`](Self::call_into), [`call_in_workspace`](Self::call_in_workspace) | The same | The memory that is given |
/// | [`call_on_device`](Self::call_on_device) | The same | Left where the program runs |
///
/// ```
/// use terrace::ndarray::{Array1, array};
/// use terrace::{Source, View};
///
/// let text = "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
///   %y = graph.neg %x : tensor<?xf32>
///   return %y : tensor<?xf32>
/// }";
/// let mut caller = terrace::compile(&Source::new("negate.mlir", text))?.caller()?;
///
/// let (matrix, mut negated) = (array![[1.0_f32, 2.0], [3.0, 4.0]], Array1::<f32>::zeros(2));
/// caller.call_into(&[View::from(&matrix.column(1))], &mut [(&mut negated).try_into()?])?;
/// assert_eq!(negated, array![-2.0, -4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Caller {
    executable: Executable,
    /// A function that is compiled at its calls has none before the first.
    engine: Option<Engine>,
    pub(crate) settings: CallSettings,
}

type Destinations<'a, 'm> = SmallVec<[Destination<'a, 'm>; 8]>;

impl Caller {
    pub(crate) fn new(executable: Executable) -> Result<Self, Error> {
        let is_ready = !matches!(executable.0.code, Implementation::Deferred(_));
        let engine = is_ready.then(|| Engine::new(executable.clone())).transpose()?;
        Ok(Self { executable, engine, settings: CallSettings::default() })
    }

    /// Calls the function. Compiled code allocates nothing if the shapes are those of the call before, and no clone of
    /// an earlier result is alive.
    pub fn call(&mut self, arguments: &[Tensor]) -> Result<&[Tensor], Error> {
        let count = self.prepare(arguments)?;
        let engine = self.run(arguments.iter().map(|tensor| Argument::Borrowed(tensor.into())), &mut [], None)?;
        Ok(&engine.results()[..count])
    }

    /// As [`Self::call`], but the function may work in the memory of its donated arguments and return that, unless a
    /// clone shares it. The results are handed over, so they can be donated to the next call.
    pub fn call_donating(&mut self, arguments: Vec<Tensor>) -> Result<Vec<Tensor>, Error> {
        let count = self.prepare(&arguments)?;
        let engine = self.run(arguments.into_iter().map(Argument::Donated), &mut [], None)?;
        Ok((0..count).map(|position| engine.take_result(position)).collect())
    }

    /// Calls the function on arrays where they lie. Each result is handed over with [bytes](Tensor::bytes_mut) that nothing
    /// else shares.
    pub fn call_views(&mut self, arguments: &[View]) -> Result<Vec<Tensor>, Error> {
        let count = self.prepare(arguments)?;
        self.run(arguments.iter().copied().map(Argument::Borrowed), &mut [], None)?.hand_over(count)
    }

    /// As [`Self::call_views`], for arguments of which some are given up as to [`Self::call_donating`].
    pub fn call_mixed<'a, A>(&mut self, arguments: A) -> Result<Vec<Tensor>, Error>
    where
        A: AsRef<[Argument<'a>]> + IntoIterator<Item = Argument<'a>>,
    {
        let count = self.prepare(arguments.as_ref())?;
        self.run(arguments.into_iter(), &mut [], None)?.hand_over(count)
    }

    /// Offers a tensor that is no longer needed as the memory for a result of the next call, if that needs new memory.
    pub fn offer(&mut self, position: usize, spare: impl FnOnce() -> Option<Tensor>) {
        if let Some(engine) = &mut self.engine
            && engine.executable().native().is_some_and(|code| code.needs_memory_for(position))
            && let Some(spare) = spare()
        {
            engine.recycle(position, spare.into());
        }
    }

    /// The memory on the host that it keeps between calls.
    pub fn held_bytes(&self) -> usize {
        self.engine.as_ref().map_or(0, Engine::held_bytes)
    }

    /// Calls the function, and has it write each result to memory of just that result's type. After a failure that
    /// memory holds anything.
    pub fn call_into(&mut self, arguments: &[View], results: &mut [ViewMut]) -> Result<(), Error> {
        self.write_results(None, arguments, results.iter_mut().map(Some)).map(drop)
    }

    /// As [`Self::call_into`], but a result that is given no memory is lent as by [`Self::call`]. The tensors in the places
    /// of the other results mean nothing.
    #[doc(hidden)]
    pub fn call_partly_into(
        &mut self,
        arguments: &[View],
        results: &mut [Option<ViewMut>],
    ) -> Result<&[Tensor], Error> {
        self.write_results(None, arguments, results.iter_mut().map(Option::as_mut))
    }

    /// As [`Self::call_into`], with at least [`Executable::workspace_bytes`] to use instead of the caller's own arena. So
    /// functions that never run at once can share one.
    pub fn call_in_workspace(
        &mut self,
        arena: &mut [u8],
        arguments: &[View],
        results: &mut [ViewMut],
    ) -> Result<(), Error> {
        let needed = self.executable.workspace_bytes();
        if arena.len() < needed {
            let message = format!("the arena has {} bytes, but the call needs {needed}", arena.len());
            return Err(Error::Input(Diagnostic::new(message)));
        }
        self.write_results(Some(arena).filter(|_| needed > 0), arguments, results.iter_mut().map(Some)).map(drop)
    }

    /// Calls the function, and leaves the results on its GPU if it has one. They can be the arguments of later calls, of
    /// any function, without crossing to the host.
    ///
    /// It returns while the GPU still works, but only once all of the function's checks have held.
    pub fn call_on_device(&mut self, arguments: &[View]) -> Result<Vec<DeviceTensor>, Error> {
        self.call_mixed_on_device(arguments.iter().copied().map(Argument::Borrowed).collect::<SmallVec<[_; 8]>>())
    }

    /// As [`Self::call_on_device`], for arguments of which some are given up. A donated array on the GPU is updated in
    /// place, unless a clone shares it.
    pub fn call_mixed_on_device<'a, A>(&mut self, arguments: A) -> Result<Vec<DeviceTensor>, Error>
    where
        A: AsRef<[Argument<'a>]> + IntoIterator<Item = Argument<'a>>,
    {
        let count = self.prepare(arguments.as_ref())?;
        let mut destinations: Destinations = (0..count).map(|_| Destination::Resident(None)).collect();
        self.run(arguments.into_iter(), &mut destinations, None)?;
        Ok(destinations.iter_mut().map(take_resident).collect())
    }

    /// Makes later calls fail with [`Error::Cancelled`] when a flag is set.
    pub fn cancel_by(&mut self, cancellation: &Cancellation) {
        self.settings.cancellation = Some(cancellation.clone());
    }

    /// The launches and transfers of the last call, if that ran on a GPU.
    pub fn activity(&self) -> Option<Activity> {
        self.engine.as_ref()?.activity()
    }

    /// Whether later calls on a GPU measure [the time in their kernels](Activity::kernel_time), which slows them down.
    pub fn time_kernels(&mut self, times_kernels: bool) {
        self.settings.times_kernels = times_kernels;
    }

    pub(crate) fn engine(&self) -> Option<&Engine> {
        self.engine.as_ref()
    }

    /// Calls the function with the memory that is given for each result, if any. Returns the results that were given none.
    fn write_results<'r, 'm: 'r>(
        &mut self,
        arena: Option<&mut [u8]>,
        arguments: &[View],
        buffers: impl Iterator<Item = Option<&'r mut ViewMut<'m>>>,
    ) -> Result<&[Tensor], Error> {
        let count = self.prepare(arguments)?;
        let mut destinations: Destinations =
            buffers.map(|it| it.map_or(Destination::Kept, Destination::Given)).collect();
        self.engine.as_ref().expect("it is prepared").executable().signature().check_results(&destinations)?;
        // The arena has the size that this executable needs, not that of one which is compiled for the call.
        let arena = arena.filter(|_| self.is_prepared_for(&self.executable));
        let engine = self.run(arguments.iter().copied().map(Argument::Borrowed), &mut destinations, arena)?;
        Ok(&engine.results()[..count])
    }

    /// Checks the arguments and gets the code for them. Returns the number of results.
    #[inline]
    fn prepare<'a, A>(&mut self, arguments: &'a [A]) -> Result<usize, Error>
    where
        &'a A: Into<View<'a>>,
    {
        self.executable.signature().check(arguments)?;
        if self.executable.serves_every_call() {
            return Ok(self.executable.signature().results().len());
        }
        let executable = &self.executable.for_call(&|position| (&arguments[position]).into())?;
        executable.signature().check(arguments)?;
        if !self.is_prepared_for(executable) {
            self.engine = Some(Engine::new(executable.clone())?);
        }
        Ok(executable.signature().results().len())
    }

    fn is_prepared_for(&self, executable: &Executable) -> bool {
        self.engine.as_ref().is_some_and(|engine| Arc::ptr_eq(&engine.executable().0, &executable.0))
    }

    #[inline]
    fn run<'a>(
        &mut self,
        arguments: impl Iterator<Item = Argument<'a>>,
        destinations: &mut [Destination],
        arena: Option<&mut [u8]>,
    ) -> Result<&mut Engine, Error> {
        let (engine, states) = (self.engine.as_mut().expect("it is prepared"), &self.executable.0.states);
        if states.arguments.is_empty() {
            return engine.run(arguments, destinations, arena, &mut self.settings).map(|()| engine);
        }

        // A call that updates nothing only needs to see its states at one moment.
        let mut locked = states.lock().map_err(Error::Run)?;
        let current: SmallVec<[DeviceTensor; 16]> = locked.iter().map(|state| DeviceTensor::clone(state)).collect();
        locked.truncate(if states.updates.is_empty() { 0 } else { locked.len() });
        let count = self.executable.signature().results().len();
        let mut all: SmallVec<[_; 16]> =
            destinations.iter_mut().map(|it| mem::replace(it, Destination::Kept)).collect();
        all.resize_with(count, || Destination::Kept);
        all.extend(states.updates.iter().map(|_| Destination::Resident(None)));

        let hidden = current.iter().map(|state| Argument::Borrowed(state.view()));
        engine.run(arguments.map(shorten).chain(hidden), &mut all, arena, &mut self.settings)?;
        drop(current);
        for (position, &state) in (count..).zip(&states.updates) {
            engine.recycle(position, mem::replace(&mut locked[state], take_resident(&mut all[position])));
        }
        destinations.iter_mut().zip(all).for_each(|(slot, destination)| *slot = destination);
        Ok(engine)
    }
}

fn shorten<'short, 'long: 'short>(argument: Argument<'long>) -> Argument<'short> {
    argument
}

fn take_resident(destination: &mut Destination) -> DeviceTensor {
    let Destination::Resident(Some(result)) = mem::replace(destination, Destination::Kept) else {
        unreachable!("a call that succeeds fills it in")
    };
    result
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Caller({})", self.executable.signature())
    }
}
