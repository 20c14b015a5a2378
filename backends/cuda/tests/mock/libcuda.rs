//! A CUDA driver for tests, whose device memory is the host's.
//!
//! It aborts when it is misused: a handle is dead, no context is current, a transfer strays from its allocation or from
//! pinned memory, memory is freed under pending work, or there is a second stream. Work runs only once something waits for
//! it, so that a missing wait shows as wrong data.
//!
//! `MOCK_CUDA_DEVICES` is the number of devices, and `MOCK_CUDA_TRACE` prints each call.
#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::{env, ptr};

const NO_DEVICE: u32 = 100;
const INVALID_PTX: u32 = 218;
const NOT_FOUND: u32 = 500;
const UNKNOWN: u32 = 999;

/// What stands in for every kernel. It takes the blocks, the threads and the parameters.
type Kernel = unsafe extern "C" fn(u32, u32, *const u64);

enum Resource {
    /// How often it has been retained and not released.
    Context(usize),
    Stream,
    /// How much work had been queued when it was recorded, and how many kernels.
    Event(usize, usize),
    Module(String),
    Device(Vec<u8>),
    Pinned(Vec<u8>),
}

enum Work {
    Copy { source: usize, target: usize, bytes: usize },
    Launch { blocks: u32, threads: u32, parameters: Vec<u64> },
}

struct Driver {
    /// By handle, or by address.
    resources: BTreeMap<usize, Resource>,
    handles: usize,
    queue: VecDeque<Work>,
    done: usize,
    launches: usize,
    kernel: Option<Kernel>,
    /// How many more calls succeed before one fails.
    fuse: Option<usize>,
    log: String,
}

static DRIVER: Mutex<Driver> = Mutex::new(Driver {
    resources: BTreeMap::new(),
    handles: 0,
    queue: VecDeque::new(),
    done: 0,
    launches: 0,
    kernel: None,
    fuse: None,
    log: String::new(),
});

thread_local!(static CURRENT: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) });

impl Driver {
    fn context(&mut self) -> Option<(usize, &mut usize)> {
        self.resources.iter_mut().find_map(|(&handle, resource)| match resource {
            Resource::Context(holds) => Some((handle, holds)),
            _ => None,
        })
    }

    fn create(&mut self, resource: Resource) -> usize {
        self.handles += 1;
        let handle = match &resource {
            Resource::Device(bytes) | Resource::Pinned(bytes) => bytes.as_ptr() as usize,
            _ => self.handles,
        };
        self.resources.insert(handle, resource);
        handle
    }

    fn destroy(&mut self, handle: usize) {
        assert!(self.queue.is_empty(), "something is destroyed while work is pending");
        self.resources.remove(&handle).expect("the handle is alive");
    }

    /// Whether some bytes are the device's. If not, they must be pinned.
    fn is_device(&self, address: usize, count: usize) -> bool {
        match self.resources.range(..=address).next_back() {
            Some((start, Resource::Device(bytes))) if address + count <= start + bytes.len() => true,
            Some((start, Resource::Pinned(bytes))) if address + count <= start + bytes.len() => false,
            _ => panic!("a transfer strays from its allocation"),
        }
    }

    fn copy(&mut self, stream: usize, source: usize, target: usize, bytes: usize, on_device: [bool; 2]) {
        assert_eq!([source, target].map(|address| self.is_device(address, bytes)), on_device);
        self.enqueue(stream, Work::Copy { source, target, bytes });
    }

    fn enqueue(&mut self, stream: usize, work: Work) {
        assert!(matches!(self.resources[&stream], Resource::Stream));
        self.queue.push_back(work);
    }

    unsafe fn run_until(&mut self, end: usize) {
        while self.done < end {
            match self.queue.pop_front().unwrap() {
                Work::Copy { source, target, bytes } => ptr::copy(source as *const u8, target as *mut u8, bytes),
                Work::Launch { blocks, threads, parameters } => {
                    self.kernel.iter().for_each(|kernel| kernel(blocks, threads, parameters.as_ptr()));
                }
            }
            self.done += 1;
        }
    }

    fn event(&self, handle: usize) -> (usize, usize) {
        let Resource::Event(work, launches) = self.resources[&handle] else { panic!("it is no event") };
        (work, launches)
    }
}

fn devices() -> i32 {
    env::var("MOCK_CUDA_DEVICES").map_or(1, |count| count.parse().unwrap())
}

fn enter(name: &str, body: impl FnOnce(&mut Driver) -> Result<(), u32>) -> u32 {
    let driver = &mut *DRIVER.lock().unwrap();
    let needs_context = !["cuInit", "cuDevice", "cuCtxPush", "cuCtxGet"].iter().any(|prefix| name.starts_with(prefix));
    assert!(!needs_context || CURRENT.with_borrow(|stack| !stack.is_empty()), "{name} has no current context");
    if name.starts_with("cuCtx") && name.contains("Current") {
        return body(driver).err().unwrap_or(0);
    }
    driver.log += &format!("{name} ");
    if env::var_os("MOCK_CUDA_TRACE").is_some() {
        eprintln!("{name}");
    }
    // If what cleans up were to fail, a leak would be nobody's fault.
    if ["Destroy", "Free", "Unload", "Release"].iter().any(|verb| name.contains(verb)) {
        return body(driver).err().unwrap_or(0);
    }
    let fails = driver.fuse == Some(0);
    driver.fuse = driver.fuse.and_then(|calls| calls.checked_sub(1));
    // A wait that reports a failure has still waited.
    let outcome = if fails && !name.ends_with("Synchronize") { Ok(()) } else { body(driver) };
    outcome.err().unwrap_or(if fails { UNKNOWN } else { 0 })
}

macro_rules! functions {
    ($driver:ident; $(fn $name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_variables)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> u32 {
            enter(stringify!($name), |$driver| Ok($body))
        }
    )*};
}

functions! { driver;
    fn cuInit(flags: u32) { (devices() > 0).then_some(()).ok_or(NO_DEVICE)? }
    fn cuDeviceGetCount(count: *mut i32) { *count = devices() }
    fn cuDeviceGet(device: *mut i32, ordinal: i32) { assert!(ordinal < devices()); *device = ordinal }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) {
        *context = match driver.context() {
            Some((handle, holds)) => { *holds += 1; handle }
            None => driver.create(Resource::Context(1)),
        }
    }
    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        let (handle, holds) = driver.context().expect("a context is retained");
        *holds -= 1;
        if *holds == 0 {
            driver.destroy(handle);
            assert!(driver.resources.is_empty(), "something outlives its context");
        }
    }
    fn cuCtxPushCurrent_v2(context: usize) {
        assert!(matches!(driver.resources[&context], Resource::Context(_)));
        CURRENT.with_borrow_mut(|stack| stack.push(context));
    }
    fn cuCtxPopCurrent_v2(context: *mut usize) { *context = CURRENT.with_borrow_mut(Vec::pop).unwrap() }
    fn cuCtxGetCurrent(context: *mut usize) { *context = CURRENT.with_borrow(|stack| stack.last().copied().unwrap_or(0)) }
    fn cuCtxSynchronize() { driver.run_until(driver.done + driver.queue.len()) }

    fn cuStreamCreate(stream: *mut usize, flags: u32) {
        assert!(!driver.resources.values().any(|it| matches!(it, Resource::Stream)), "two streams have no order");
        *stream = driver.create(Resource::Stream);
    }
    fn cuStreamSynchronize(stream: usize) { driver.run_until(driver.done + driver.queue.len()) }
    // The other stream is the test's, which reads the memory at once.
    fn cuStreamWaitEvent(stream: usize, event: usize, flags: u32) { driver.run_until(driver.event(event).0) }
    fn cuStreamDestroy_v2(stream: usize) { driver.destroy(stream) }
    fn cuEventCreate(event: *mut usize, flags: u32) { *event = driver.create(Resource::Event(0, 0)) }
    fn cuEventRecord(event: usize, stream: usize) {
        *driver.resources.get_mut(&event).unwrap() = Resource::Event(driver.done + driver.queue.len(), driver.launches);
    }
    fn cuEventSynchronize(event: usize) { driver.run_until(driver.event(event).0) }
    // Every kernel takes a second.
    fn cuEventElapsedTime(milliseconds: *mut f32, start: usize, end: usize) {
        assert!(driver.event(end).0 <= driver.done, "the event has not come");
        *milliseconds = 1e3 * (driver.event(end).1 - driver.event(start).1) as f32;
    }
    fn cuEventDestroy_v2(event: usize) { driver.resources.remove(&event).expect("the event is alive"); }

    fn cuMemAlloc_v2(address: *mut usize, bytes: usize) {
        assert!(bytes > 0);
        *address = driver.create(Resource::Device(vec![0xAB; bytes]));
    }
    fn cuMemFree_v2(address: usize) { driver.destroy(address) }
    fn cuMemHostAlloc(address: *mut usize, bytes: usize, flags: u32) { *address = driver.create(Resource::Pinned(vec![0xCD; bytes])) }
    fn cuMemFreeHost(address: usize) { driver.destroy(address) }
    fn cuMemcpyHtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) { driver.copy(stream, from, to, bytes, [false, true]) }
    fn cuMemcpyDtoHAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) { driver.copy(stream, from, to, bytes, [true, false]) }
    fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) { driver.copy(stream, from, to, bytes, [true, true]) }

    fn cuModuleLoadDataEx(module: *mut usize, ptx: *const c_char, count: u32, options: *const u32, values: *const usize) {
        let (ptx, complaint) = (CStr::from_ptr(ptx).to_str().unwrap(), b"line 1: missing .version\0");
        if !ptx.contains(".version") {
            assert!(count == 2 && [*options, *options.add(1)] == [5, 6] && *values.add(1) >= complaint.len());
            ptr::copy(complaint.as_ptr(), *values as *mut u8, complaint.len());
            Err(INVALID_PTX)?;
        }
        *module = driver.create(Resource::Module(ptx.to_owned()));
    }
    // A function's handle is the number of its parameters.
    fn cuModuleGetFunction(function: *mut usize, module: usize, name: *const c_char) {
        let Resource::Module(ptx) = &driver.resources[&module] else { panic!("it is no module") };
        let (_, rest) = ptx.split_once(&format!(".entry {}(", CStr::from_ptr(name).to_str().unwrap())).ok_or(NOT_FOUND)?;
        *function = rest.split_once(')').unwrap().0.matches(".param .").count();
    }
    fn cuModuleUnload(module: usize) { driver.destroy(module) }
    fn cuLaunchKernel(
        function: usize, blocks: u32, y: u32, z: u32, threads: u32, height: u32, depth: u32, shared_bytes: u32,
        stream: usize, parameters: *const *const u64, extra: usize
    ) {
        assert!(blocks > 0 && [y, z, height, depth] == [1; 4] && shared_bytes == 0 && extra == 0);
        let parameters = (0..function).map(|position| **parameters.add(position)).collect();
        driver.launches += 1;
        driver.enqueue(stream, Work::Launch { blocks, threads, parameters });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetErrorName(status: u32, name: *mut *const c_char) -> u32 {
    *name = match status {
        NO_DEVICE => c"CUDA_ERROR_NO_DEVICE".as_ptr(),
        INVALID_PTX => c"CUDA_ERROR_INVALID_PTX".as_ptr(),
        UNKNOWN => c"CUDA_ERROR_UNKNOWN".as_ptr(),
        _ => return 1,
    };
    0
}

/// Sets what kernels do, and how many calls succeed before one fails. `usize::MAX` is never.
#[unsafe(no_mangle)]
extern "C" fn mock_arrange(kernel: Kernel, fuse: usize) {
    let mut driver = DRIVER.lock().unwrap();
    (driver.kernel, driver.fuse) = (Some(kernel), Some(fuse));
}

/// Takes the names of the calls so far, and returns their length.
#[unsafe(no_mangle)]
unsafe extern "C" fn mock_take_log(text: *mut u8, room: usize) -> usize {
    let log = std::mem::take(&mut DRIVER.lock().unwrap().log);
    ptr::copy(log.as_ptr(), text, log.len().min(room));
    log.len().min(room)
}

/// How many resources are alive, and contexts current on this thread.
#[unsafe(no_mangle)]
extern "C" fn mock_leaks() -> usize {
    DRIVER.lock().unwrap().resources.len() + CURRENT.with_borrow(Vec::len)
}
