//! `PJRT_Error`.

use super::convention::{Handle, Header, Out, Slice, Unused, functions, text};
use crate::error::{Code, Error};

#[repr(C)]
pub(super) struct Status {
    methods: &'static Methods,
    error: Error,
}

/// Newer frameworks call these in place of the functions below.
#[repr(C)]
struct Methods {
    header: Header,
    instance_size: usize,
    destroy: extern "C" fn(Option<Box<Status>>),
    message: extern "C" fn(&Status, &mut Out<*const u8>, &mut Out<usize>),
    code: extern "C" fn(&Status) -> Code,
    for_each_payload: extern "C" fn(&Status, Unused, Unused),
}

impl Status {
    pub(super) fn new(error: Error) -> Box<Self> {
        extern "C" fn destroy(_: Option<Box<Status>>) {}
        extern "C" fn message(status: &Status, start: &mut Out<*const u8>, length: &mut Out<usize>) {
            start.set(status.error.message.as_ptr());
            length.set(status.error.message.len());
        }
        extern "C" fn code(status: &Status) -> Code {
            status.error.code
        }
        extern "C" fn for_each_payload(_: &Status, _: Unused, _: Unused) {}

        static METHODS: Methods = Methods {
            header: Header::of::<Methods>(),
            instance_size: size_of::<Status>(),
            destroy,
            message,
            code,
            for_each_payload,
        };
        Box::new(Self { methods: &METHODS, error })
    }
}

functions! {
    fn destroy(status: Option<Box<Status>>) {
        drop(status.take())
    }

    fn message(status: Handle<Status>, message: Out<Slice<u8>>) {
        message.set(text(&status.error.message))
    }

    fn code(status: Handle<Status>, code: Out<Code>) {
        code.set(status.error.code)
    }
}
