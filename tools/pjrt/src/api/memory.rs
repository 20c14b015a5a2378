//! `PJRT_Memory`. A program may ask for any kind that XLA's CPU has, and all are the host's memory.

use std::ffi::{c_int, c_void};
use std::ptr;

use terrace_fork::ShortLock;

use super::convention::{Handle, Header, Out, Slice, functions, text};
use crate::program::MEMORY_KINDS;

#[repr(C)]
pub(super) struct Memory {
    methods: &'static Methods,
    pub(super) number: usize,
    /// What the framework has attached to it. A memory lasts for the process, so only what is replaced is destroyed.
    attachments: ShortLock<Vec<Attachment>>,
}

struct Attachment {
    key: *const c_void,
    data: *mut c_void,
    destroy: Destructor,
}

type Destructor = Option<extern "C" fn(*mut c_void)>;

// SAFETY: the plugin only hands the pointers back.
unsafe impl Send for Attachment {}

#[repr(C)]
struct Methods {
    header: Header,
    instance_size: usize,
    attachment: extern "C" fn(&Memory, *const c_void) -> *mut c_void,
    attach: extern "C" fn(&Memory, *const c_void, *mut c_void, Destructor),
}

static METHODS: Methods =
    Methods { header: Header::of::<Methods>(), instance_size: size_of::<Memory>(), attachment, attach };

static EACH: [Memory; MEMORY_KINDS.len()] = [Memory::new(0), Memory::new(1), Memory::new(2)];
pub(super) static MEMORIES: [&Memory; MEMORY_KINDS.len()] = EACH.each_ref();

impl Memory {
    const fn new(number: usize) -> Self {
        Self { methods: &METHODS, number, attachments: ShortLock::new(Vec::new()) }
    }

    /// The number of a memory, or of the default if none is given.
    pub(super) fn chosen(memory: &Option<Handle<Self>>) -> usize {
        memory.as_ref().map_or(0, |memory| memory.number)
    }
}

extern "C" fn attachment(memory: &Memory, key: *const c_void) -> *mut c_void {
    memory.attachments.lock().iter().find(|it| it.key == key).map_or(ptr::null_mut(), |it| it.data)
}

extern "C" fn attach(memory: &Memory, key: *const c_void, data: *mut c_void, destroy: Destructor) {
    let mut attachments = memory.attachments.lock();
    let old = attachments.iter().position(|it| it.key == key).map(|position| attachments.swap_remove(position));
    attachments.push(Attachment { key, data, destroy });
    drop(attachments);
    if let Some(Attachment { data, destroy: Some(destroy), .. }) = old {
        destroy(data);
    }
}

functions! {
    fn id(memory: Handle<Memory>, id: Out<c_int>) {
        id.set(memory.number as c_int)
    }

    fn kind(memory: Handle<Memory>, kind: Out<Slice<u8>>) {
        kind.set(text(MEMORY_KINDS[memory.number]))
    }
}
