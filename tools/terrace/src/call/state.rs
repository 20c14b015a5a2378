//! Arrays that last from call to call.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Tensor, Type};
use terrace_fork::{LongGuard, LongLock};

use crate::{DeviceTensor, Error};

/// An array that functions read, and update when a call of theirs succeeds. Its clones are the same array, and its type
/// never changes. It stays where the last update has left it, so weights move to a GPU once.
#[derive(Clone)]
pub struct State(Arc<Shared>);

struct Shared {
    name: String,
    ty: Type,
    contents: LongLock<DeviceTensor>,
}

impl State {
    /// A state with a name for the IR and for errors.
    pub fn new(name: impl Into<String>, initial: impl Into<DeviceTensor>) -> Self {
        let initial = initial.into();
        Self(Arc::new(Shared { name: name.into(), ty: initial.ty(), contents: LongLock::new(initial) }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// What it holds now, on the host. This waits for a call that is updating it.
    pub fn get(&self) -> Result<Tensor, Error> {
        self.contents().and_then(|contents| contents.to_tensor()).map_err(Error::Run)
    }

    /// Replaces what it holds by an array of the same type.
    pub fn set(&self, value: impl Into<DeviceTensor>) -> Result<(), Error> {
        let value = value.into();
        self.check(value.ty()).map_err(Error::Input)?;
        *self.lock().map_err(Error::Run)? = value;
        Ok(())
    }

    pub(crate) fn check(&self, ty: Type) -> Result<(), Diagnostic> {
        terrace_core::ensure!(ty == self.ty(), "the state `{}` is {}, not {ty}", self.name(), self.ty());
        Ok(())
    }

    pub(crate) fn contents(&self) -> Result<DeviceTensor, Diagnostic> {
        Ok(self.lock()?.clone())
    }

    fn lock(&self) -> Result<LongGuard<'_, DeviceTensor>, Diagnostic> {
        self.0
            .contents
            .lock()
            .map_err(|reason| Diagnostic::new(format!("cannot use the state `{}`: {reason}", self.name())))
    }
}

/// States are equal if they are clones of one.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for State {}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "State({}: {})", self.name(), self.ty())
    }
}

/// The states of a function. They are its last arguments, and their new values are its last results.
#[derive(Clone, Debug, Default)]
pub(crate) struct States {
    /// Each is there once.
    pub(crate) arguments: Vec<State>,
    /// For each of those results, the position of its state.
    pub(crate) updates: Vec<usize>,
}

pub(crate) type Locked<'a> = SmallVec<[LongGuard<'a, DeviceTensor>; 16]>;

impl States {
    /// Locks them all. They are taken in the order of their addresses, so two calls cannot wait for each other.
    pub(crate) fn lock(&self) -> Result<Locked<'_>, Diagnostic> {
        let mut order: SmallVec<[_; 16]> = self.arguments.iter().enumerate().collect();
        order.sort_unstable_by_key(|(_, state)| Arc::as_ptr(&state.0));
        let mut locked = SmallVec::<[_; 16]>::new();
        for (position, state) in order {
            locked.push((position, state.lock()?));
        }
        locked.sort_unstable_by_key(|&(position, _)| position);
        Ok(locked.into_iter().map(|(_, guard)| guard).collect())
    }
}
