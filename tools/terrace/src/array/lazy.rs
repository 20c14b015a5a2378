//! Scopes in which ops are only recorded, and run together at the end.

use std::cell::RefCell;
use std::{fmt, mem};

use terrace_core::Module;

use super::Arrays;
use super::structure::leaves;
use super::trace::{Mode, Trace, here};
use crate::store::cache::{Key, Locations};
use crate::{Activity, Caller, Cancellation, Compiler, DeviceId, DeviceTensor, Error, View};

/// How many programs keep their callers, and so their arenas. The code of others may still be in the compiler's cache.
const CAPACITY: usize = 32;

/// Runs code that looks eager as whole compiled programs.
///
/// ```
/// use terrace::Tensor;
/// use terrace::array::{Array, Lazy};
///
/// let (mut lazy, mut x) = (Lazy::default(), Array::from(Tensor::new(&[2], &[2.0, 9.0])?));
/// let squares = x.clone();
/// for _ in 0..6 {
///     x = lazy.scope(|| (&x + &squares / &x) / 2.0);
/// }
/// lazy.check()?;
/// assert_eq!(x.value()?.to_vec::<f64>()?[1], 3.0);
/// // In the first scope `x` and `squares` are one array, so that is another program than the rest.
/// assert_eq!(lazy.compilations(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Lazy {
    runner: Runner,
    failure: Option<Error>,
}

/// Compiles and calls the modules of traces.
#[derive(Default)]
pub(super) struct Runner {
    compiler: Compiler,
    /// The most recently used is last.
    callers: Vec<(Key, Caller)>,
    compilations: u64,
    cancellation: Cancellation,
}

impl Lazy {
    /// One that compiles with these options, and so runs on their backend.
    pub fn new(compiler: Compiler) -> Self {
        Self { runner: Runner { compiler, ..Runner::default() }, failure: None }
    }

    /// Records the ops that a closure makes. When it returns, one program computes the arrays that anyone still holds and
    /// runs every effect, and then the [states](crate::State::update) are updated.
    ///
    /// If an op cannot be recorded, what follows from it is an error value and the rest is still computed. If the program
    /// fails, all that it was to give is an error value. Either way no state changes, and [`Self::check`] has the error.
    #[track_caller]
    pub fn scope<T>(&mut self, record: impl FnOnce() -> T) -> T {
        let site = here();
        // What stays behind serves if the closure panics.
        let spare = Runner {
            compiler: self.runner.compiler.clone(),
            cancellation: self.runner.cancellation.clone(),
            ..Runner::default()
        };
        let (outcome, mut trace) =
            Trace::run(Mode::Lazy(Some(Box::new(mem::replace(&mut self.runner, spare)))), &site, record);
        trace.flush_all(&site);
        if trace.failure.is_none() {
            let updates = trace.updates.iter().map(|(state, array)| Ok((state, array.resident()?)));
            let updated = updates.collect::<Result<Vec<_>, Error>>().map(Vec::into_iter);
            trace.failure =
                updated.and_then(|mut updates| updates.try_for_each(|(state, value)| state.set(value))).err();
        }
        if let Mode::Lazy(Some(runner)) = trace.mode {
            self.runner = *runner;
        }
        self.failure = self.failure.take().or(trace.failure);
        outcome
    }

    /// Returns the module that a scope would run, and runs nothing. It takes the arrays that exist and the states, in order of
    /// first use. It returns what the closure does, and then the value of each update.
    #[track_caller]
    pub fn trace<R: Arrays>(record: impl FnOnce() -> R) -> Result<Module, Error> {
        let site = here();
        let (results, mut trace) = Trace::run(Mode::Lazy(None), &site, record);
        let updates: Vec<_> = trace.updates.iter().map(|update| update.1.clone()).collect();
        let results = leaves(&results).into_iter().chain(updates).map(|array| trace.value(&array, &site));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        trace.failure.take().map_or_else(|| Ok(trace.module(&trace.needed(&results, true), &results, &site).0), Err)
    }

    /// Takes the first error since this was last called, if there is one.
    pub fn check(&mut self) -> Result<(), Error> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// How often a trace has been new to it, and so has gone to the compiler.
    pub fn compilations(&self) -> u64 {
        self.runner.compilations
    }

    /// Makes its programs fail when a flag is set.
    pub fn cancel_by(&mut self, cancellation: &Cancellation) {
        self.runner.cancellation = cancellation.clone();
    }

    /// The launches and transfers of its last program, if that ran on a GPU.
    pub fn activity(&self) -> Option<Activity> {
        self.runner.callers.last()?.1.activity()
    }
}

thread_local! {
    /// What runs the ops outside any scope.
    static EAGER: RefCell<Lazy> = RefCell::default();
}

pub(super) fn eagerly<T>(work: impl FnOnce() -> T) -> T {
    // A host function may come back here, so it is not borrowed while the work runs.
    let mut lazy = EAGER.take();
    let outcome = lazy.scope(work);
    EAGER.set(lazy);
    outcome
}

/// As [`Lazy::check`], for the ops that this thread has run outside any scope. One without a result, such as an
/// [`assert`](super::assert()), has no other way to report.
pub fn check() -> Result<(), Error> {
    EAGER.with_borrow_mut(Lazy::check)
}

impl Runner {
    pub(super) fn device(&self) -> Option<DeviceId> {
        self.compiler.device_memory()
    }

    pub(super) fn run(&mut self, mut module: Module, arguments: &[View]) -> Result<Vec<DeviceTensor>, Error> {
        let (key, locations) = (Key::new(&module, ""), Locations::take(&mut module));
        let restore = |error: Error| error.map(|diagnostic| locations.restore(diagnostic));
        let caller = match self.callers.iter().rposition(|known| known.0 == key) {
            Some(position) => self.callers.remove(position).1,
            None => {
                self.compilations += 1;
                self.compiler.compile(module).map_err(restore)?.caller()?
            }
        };
        if self.callers.len() == CAPACITY {
            self.callers.remove(0);
        }
        self.callers.push((key, caller));
        let (_, caller) = self.callers.last_mut().expect("it was pushed");
        caller.cancel_by(&self.cancellation);
        caller.call_on_device(arguments).map_err(restore)
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").field("compilations", &self.compilations()).field("failure", &self.failure).finish()
    }
}
