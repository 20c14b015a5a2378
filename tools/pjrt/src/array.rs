//! The arrays behind PJRT's buffers.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;
use terrace::{DeviceTensor, Element, Tensor, View};
use terrace_fork::ShortLock;

use crate::error::{Error, Result};
use crate::gpu;
use crate::spare::{self, Spares};

pub(crate) type Shape = SmallVec<[i64; 4]>;

/// The memory of arrays that have been freed, for later results of the same type.
static FREED: Spares<Tensor> = Spares::new();

/// A row-major array. It is immutable, but it can be deleted, and a call can take its memory.
pub(crate) struct Array {
    pub(crate) element: Element,
    pub(crate) shape: Shape,
    /// Which of the device's memories it counts as being in. They are all the same memory.
    pub(crate) memory: usize,
    state: ShortLock<State>,
}

struct State {
    /// The error if it has been deleted, or if the call that was to compute it was cancelled.
    elements: std::result::Result<Arc<Elements>, Missing>,
    /// One for each view that the framework has made of its memory, such as a NumPy array.
    views: Vec<Arc<Elements>>,
}

enum Missing {
    Deleted,
    Failed(Box<Error>),
}

/// What holds the elements of an array.
pub(crate) enum Elements {
    Owned(Owned),
    /// The framework's own memory, which it gets back when this is dropped.
    Lent(Box<dyn AsRef<[u8]> + Send + Sync>),
    /// That of every array but a token, if the device is a GPU.
    Resident(DeviceTensor),
}

/// A tensor that nothing else shares, so that its memory can be reused. It is only `None` once it has been taken.
pub(crate) struct Owned(Option<Tensor>);

impl Drop for Owned {
    fn drop(&mut self) {
        let Some(tensor) = self.0.take() else { return };
        let bytes = tensor.bytes().map_or(0, <[u8]>::len);
        if bytes >= spare::MIN_BYTES {
            FREED.put(tensor, bytes);
        }
    }
}

/// The memory of a large array of this type that has been freed, if there is any. It holds anything.
pub(crate) fn freed(element: Element, shape: &[i64]) -> Option<Tensor> {
    let bytes = shape.iter().fold(element.bytes(), |bytes, &size| bytes.saturating_mul(size as usize));
    if bytes < spare::MIN_BYTES {
        return None;
    }
    FREED.take(|tensor| tensor.element() == element && tensor.shape() == shape)
}

impl Elements {
    pub(crate) fn owned(tensor: Tensor) -> Self {
        Self::Owned(Owned(Some(tensor)))
    }

    /// New memory, which `fill` writes.
    pub(crate) fn filled(element: Element, shape: &[i64], fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let tensor = freed(element, shape).map_or_else(|| Tensor::zeros(element, shape), Ok);
        let mut tensor = tensor.map_err(Error::out_of_memory)?;
        let bytes = tensor.bytes_mut().map_err(Error::out_of_memory)?;
        fill(bytes);
        if element == Element::I1 {
            // NumPy takes any byte but zero for true.
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        Ok(Self::owned(tensor))
    }

    /// Their bytes, unless they are resident.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Owned(Owned(tensor)) => Some(tensor.as_ref().and_then(Tensor::bytes).expect("an array is no splat")),
            Self::Lent(memory) => Some((**memory).as_ref()),
            Self::Resident(_) => None,
        }
    }

    /// The elements of an array of this type, as the argument of a call.
    pub(crate) fn view<'a>(&'a self, element: Element, shape: &'a [i64]) -> Result<View<'a>> {
        match self {
            Self::Owned(Owned(Some(tensor))) => Ok(tensor.into()),
            Self::Resident(tensor) => Ok(tensor.view()),
            _ => View::from_bytes(element, shape, self.bytes().unwrap_or_default())
                .map_err(|error| Error::invalid(error.message())),
        }
    }

    /// Waits until they are computed.
    pub(crate) fn wait(&self) -> Result {
        if let Self::Resident(tensor) = self { tensor.wait().map_err(Error::of_device) } else { Ok(()) }
    }

    /// Its tensor, if it has one and nothing else refers to it.
    pub(crate) fn take(elements: &mut Arc<Self>) -> Option<Tensor> {
        if let Self::Owned(Owned(tensor)) = Arc::get_mut(elements)? { tensor.take() } else { None }
    }
}

impl Array {
    pub(crate) fn new(element: Element, shape: &[i64], memory: usize, elements: Result<Arc<Elements>>) -> Self {
        let state = State { elements: elements.map_err(|error| Missing::Failed(Box::new(error))), views: Vec::new() };
        Self { element, shape: shape.into(), memory, state: ShortLock::new(state) }
    }

    /// An array on the device, to which the elements move if that is a GPU.
    pub(crate) fn on_device(element: Element, shape: &[i64], memory: usize, elements: Elements) -> Result<Box<Self>> {
        let elements = match gpu() {
            Some(gpu) => Elements::Resident(gpu.upload(elements.view(element, shape)?).map_err(Error::of_device)?),
            None => elements,
        };
        Ok(Box::new(Self::new(element, shape, memory, Ok(Arc::new(elements)))))
    }

    pub(crate) fn byte_count(&self) -> usize {
        self.shape.iter().product::<i64>() as usize * self.element.bytes()
    }

    /// Its elements, which stay alive even if it is deleted meanwhile.
    pub(crate) fn elements(&self) -> Result<Arc<Elements>> {
        match &self.state.lock().elements {
            Ok(elements) => Ok(elements.clone()),
            Err(Missing::Deleted) => Err(Error::invalid("the array has been deleted or donated")),
            Err(Missing::Failed(error)) => Err((**error).clone()),
        }
    }

    pub(crate) fn is_deleted(&self) -> bool {
        matches!(self.state.lock().elements, Err(Missing::Deleted))
    }

    pub(crate) fn delete(&self) {
        // Dropping them may call the framework, so it comes after the lock.
        let _elements = mem::replace(&mut self.state.lock().elements, Err(Missing::Deleted));
    }

    /// Deletes it, unless it has a view. As with XLA, such an array outlives its donation.
    pub(crate) fn donate(&self) {
        if self.state.lock().views.is_empty() {
            self.delete();
        }
    }

    pub(crate) fn add_view(&self) -> Result {
        let elements = self.elements()?;
        self.state.lock().views.push(elements);
        Ok(())
    }

    pub(crate) fn remove_view(&self) -> Result {
        let elements = self.state.lock().views.pop();
        elements.map(drop).ok_or_else(|| Error::invalid("the array has no view to release"))
    }
}
