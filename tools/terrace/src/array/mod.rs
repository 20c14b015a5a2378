//! Programs written in Rust, with operators, NumPy's broadcasting and closures.
//!
//! An op on [`Array`]s does not run. It adds itself to the thread's current *trace*, with its call site as its location.
//! [`Function::build`] makes the trace a program to compile:
//!
//! ```
//! use terrace::array::{Array, Function, scan};
//! use terrace::{Element::F64, Tensor};
//!
//! let decay = Function::build(|| {
//!     let (rate, series) = (Array::argument("rate", F64, ()), Array::argument("series", F64, ["n"]));
//!     scan(Array::zeros(F64, ()), series, |y, x| (&rate * y + x, ())).0
//! })?;
//! let results = terrace::compile(decay)?.run(&[Tensor::scalar(0.5), Tensor::new(&[3], &[1.0, 2.0, 3.0])?])?;
//! assert_eq!(results[0].to_vec::<f64>()?, [4.25]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Lazy::scope`] instead runs the trace when the scope ends. Outside both, each op is a scope of its own, which is slow.
//!
//! No op returns a `Result`. One that fails gives an *error value*, and so does each op on that. The error comes out of
//! [`Function::build`], [`Lazy::check`], [`check`] and [`Array::value`].
//!
//! Arrays of different element types never mix: [cast](Array::cast) one. A Rust number takes the type of the array that it
//! meets, and is a constant of the program. A dimension is broadcast only if its size is a static 1.

mod control;
mod creation;
mod decompositions;
mod effects;
mod elementwise;
mod fourier;
mod function;
mod gradient;
mod layout;
mod lazy;
mod operand;
mod outline;
mod pending;
mod products;
mod random;
mod reductions;
mod special;
mod state;
mod structure;
mod trace;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use control::{if_else, repeat, scan, scan_backward, switch, while_loop};
pub use effects::{Reduction, assert, call_host, print, rank, ranks, receive};
pub use function::Function;
pub use gradient::{grad, grad_with};
pub use lazy::{Lazy, check};
pub use operand::{Operand, Shape};
pub use random::Random;
pub use reductions::{Axes, kept};
pub use structure::Arrays;
use terrace_core::{Diagnostic, Element, Tensor, Type, Value};

use self::trace::Trace;
use crate::{DeviceId, DeviceTensor, Error};

/// An array that a trace will compute, one that exists, or an error value. Clones are the same array.
#[derive(Clone)]
pub struct Array(Arc<Mutex<Node>>);

struct Node {
    content: Content,
    name: Option<Arc<str>>,
}

#[derive(Clone)]
enum Content {
    Traced { trace: u64, value: Value, ty: Type, device: Option<DeviceId> },
    Ready(DeviceTensor),
    Constant(Tensor),
    Failed(Error),
}

impl Array {
    fn new(content: Content) -> Self {
        Self(Arc::new(Mutex::new(Node { content, name: None })))
    }

    fn failed(error: Error) -> Self {
        Self::new(Content::Failed(error))
    }

    fn node(&self) -> MutexGuard<'_, Node> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn content(&self) -> Content {
        self.node().content.clone()
    }

    /// An array that is part of each program that uses it, where passes can compute with it. Another value makes another
    /// program.
    pub fn constant(tensor: Tensor) -> Self {
        Self::new(Content::Constant(tensor))
    }

    /// Gives it a name, which shows in the locations of the IR and in errors, and names a function's result.
    pub fn named(self, name: &str) -> Self {
        self.node().name = Some(name.into());
        Trace::with_current(|trace| trace.rename(&self, name));
        self
    }

    /// Its type. This runs nothing.
    pub fn ty(&self) -> Result<Type, Error> {
        match &self.node().content {
            Content::Traced { ty, .. } => Ok(*ty),
            Content::Ready(tensor) => Ok(tensor.ty()),
            Content::Constant(tensor) => Ok(tensor.ty()),
            Content::Failed(error) => Err(error.clone()),
        }
    }

    /// The type of its elements. This runs nothing.
    pub fn element(&self) -> Result<Element, Error> {
        self.ty().map(Type::element)
    }

    /// The sizes of its dimensions. This runs nothing, unless one of them depends on data.
    #[track_caller]
    pub fn shape(&self) -> Result<Vec<i64>, Error> {
        match self.ty()?.static_shape() {
            Some(shape) => Ok(shape),
            None => Ok(self.resident()?.view().shape().to_vec()),
        }
    }

    /// The [GPU](DeviceTensor::device) on which it lies or will lie, if any. This runs nothing.
    pub fn device(&self) -> Option<DeviceId> {
        match &self.node().content {
            Content::Traced { device, .. } => *device,
            Content::Ready(tensor) => tensor.device(),
            Content::Constant(_) | Content::Failed(_) => None,
        }
    }

    /// Its value, if that has been computed, or follows from constants and shapes alone. This runs nothing.
    pub fn known(&self) -> Option<Tensor> {
        match self.content() {
            Content::Traced { .. } => Trace::with_current(|trace| trace.infer(self))?,
            Content::Ready(tensor) => tensor.to_tensor().ok(),
            Content::Constant(tensor) => Some(tensor),
            Content::Failed(_) => None,
        }
    }

    /// Its value. Unless that is [known](Self::known), a lazy scope now runs the ops that it needs.
    #[track_caller]
    pub fn value(&self) -> Result<Tensor, Error> {
        self.resident()?.to_tensor().map_err(Error::Run)
    }

    /// As [`Self::value`], but it stays on its GPU.
    #[track_caller]
    pub fn resident(&self) -> Result<DeviceTensor, Error> {
        let site = trace::here();
        if matches!(self.content(), Content::Traced { .. })
            && let Some(known) = Trace::with_current(|trace| trace.evaluate(self, &site)).transpose()?.flatten()
        {
            return Ok(known.into());
        }
        match self.content() {
            Content::Traced { .. } => Err(Error::Compile(Diagnostic::new(trace::FOREIGN).at(&site))),
            Content::Ready(tensor) => Ok(tensor),
            Content::Constant(tensor) => Ok(tensor.into()),
            Content::Failed(error) => Err(error),
        }
    }
}

/// A lazy scope takes it as an argument, so that other values do not compile again. A [`Function`] takes it as a constant.
impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Self {
        DeviceTensor::from(tensor).into()
    }
}

/// As for a [`Tensor`].
impl From<DeviceTensor> for Array {
    fn from(tensor: DeviceTensor) -> Self {
        Self::new(Content::Ready(tensor))
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.node().name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        match self.ty() {
            Ok(ty) => write!(f, "Array({name}{ty})"),
            Err(error) => write!(f, "Array({name}error: {})", error.diagnostic().message()),
        }
    }
}
