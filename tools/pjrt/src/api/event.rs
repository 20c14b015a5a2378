//! `PJRT_Event`. Only one kind is ever pending: the one that gives the framework back the memory that it has lent.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use terrace_fork::ShortLock;

use super::convention::{Handle, Out, functions};
use super::status::Status;
use crate::error::Result;

pub(super) enum Event {
    Ready(Result),
    Pending(Arc<Signal>),
}

#[derive(Default)]
pub(super) struct Signal {
    is_set: OnceLock<()>,
    listeners: ShortLock<Vec<Listener>>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Listener {
    function: extern "C" fn(Option<Box<Status>>, *mut c_void),
    argument: *mut c_void,
}

// SAFETY: PJRT lets any thread call a listener.
unsafe impl Send for Listener {}

impl Listener {
    fn tell(self, outcome: Result) {
        (self.function)(outcome.err().map(Status::new), self.argument);
    }
}

impl Signal {
    pub(super) fn set(&self) {
        self.is_set.get_or_init(|| ());
        self.tell_listeners();
    }

    fn tell_listeners(&self) {
        let listeners = std::mem::take(&mut *self.listeners.lock());
        listeners.into_iter().for_each(|listener| listener.tell(Ok(())));
    }
}

impl Event {
    pub(super) fn done() -> Box<Self> {
        Box::new(Self::Ready(Ok(())))
    }

    fn is_ready(&self) -> bool {
        match self {
            Self::Ready(_) => true,
            Self::Pending(signal) => signal.is_set.get().is_some(),
        }
    }
}

functions! {
    fn destroy(event: Option<Box<Event>>) {
        drop(event.take())
    }

    fn is_ready(event: Handle<Event>, is_ready: Out<bool>) {
        is_ready.set(event.is_ready())
    }

    fn wait(event: Handle<Event>) {
        match &**event {
            Event::Ready(outcome) => outcome.clone()?,
            Event::Pending(signal) => *signal.is_set.wait(),
        }
    }

    fn on_ready(event: Handle<Event>, listener: Listener) {
        match &**event {
            Event::Ready(outcome) => listener.tell(outcome.clone()),
            Event::Pending(signal) => {
                signal.listeners.lock().push(*listener);
                if event.is_ready() {
                    signal.tell_listeners();
                }
            }
        }
    }
}
