//! Runs host code on the CUDA device, against a mock of the driver.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

mod mock;

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{slice, thread};

use libloading::Library;
use terrace_core::{Context, Element, Module, Result, Scalar, Source, Tensor};
use terrace_cranelift::Host;
use terrace_cuda::Cuda;
use terrace_native::{Argument, CallOptions, Caller, Destination, DeviceMemory, DeviceTensor, Executable, Program};

/// Adds one to each number `steps` times, after a copy on the device. The mock runs [`increment`] for its kernel.
const PROGRAM: &str = r#"
    !row = memref<?xi32>
    func.func private @kernel0(%block: index, %thread: index, %x: !row) attributes {kernel.threads = 1 : i64} {
      ASSERTION
      return
    }
    func.func @main(%numbers: !row, %steps: memref<index>) -> !row {
      %n = buffer.dim %numbers, 0 : !row
      %x = buffer.alloc [%n] {device} : !row
      kernel.upload %numbers, %x : !row
      %y = buffer.resize %x to %n {device} : !row
      %count = buffer.load %steps[] : memref<index>
      scan.for %step = 0 to %count step 1 {
        kernel.launch_func @kernel0[%n](%y) : !row
        scan.yield
      }
      %result = buffer.output 0 sizes(%n) : !row
      kernel.download %y, %result : !row
      return %result : !row
    }"#;

/// Adds one to each number, in the storage of the result.
const IN_PLACE: &str = r#"
    !row = memref<?xi32>
    func.func private @kernel0(%block: index, %thread: index, %x: !row) attributes {kernel.threads = 1 : i64} {
      ASSERTION
      return
    }
    func.func @main(%numbers: !row) -> !row {
      %n = buffer.dim %numbers, 0 : !row
      %result = buffer.output 0 sizes(%n) : !row
      %y = kernel.mirror %result : !row
      kernel.upload %numbers, %y : !row
      kernel.launch_func @kernel0[%n](%y) : !row
      kernel.download %y, %result : !row
      return %result : !row
    }"#;

const ASSERTION: &str = r#"%never = arith.constant false  scan.assert %never, "it is negative""#;

const PTX: &str = ".version 7.0 .entry kernel0(.param .u64 status, .param .u64 x, .param .u64 size) {}";

unsafe extern "C" fn increment(blocks: u32, threads: u32, parameters: *const u64) {
    // SAFETY: the launch has these parameters, and the mock's device memory is the host's.
    unsafe {
        let [status, x, size] = *parameters.cast::<[u64; 3]>();
        assert_eq!((blocks.into(), threads), (size, 1));
        for number in slice::from_raw_parts_mut(x as *mut i32, size as usize) {
            *(status as *mut u32) |= u32::from(*number < 0);
            *number += 1;
        }
    }
}

/// The mock, for one test at a time. Dropping it checks that nothing has leaked.
struct Driver(MutexGuard<'static, Library>);

impl Driver {
    fn new() -> Self {
        static LIBRARY: LazyLock<Mutex<Library>> = LazyLock::new(|| {
            let folder = tempfile::tempdir().unwrap();
            mock::build(folder.path());
            // SAFETY: it runs nothing when it is loaded.
            Mutex::new(unsafe { Library::new(folder.path().join("libcuda.so")) }.unwrap())
        });
        let driver = Self(LIBRARY.lock().unwrap_or_else(PoisonError::into_inner));
        driver.fail_after(usize::MAX);
        driver.take_log();
        driver
    }

    fn fail_after(&self, calls: usize) {
        type Arrange = extern "C" fn(unsafe extern "C" fn(u32, u32, *const u64), usize);
        // SAFETY: that is its type.
        unsafe { self.0.get::<Arrange>("mock_arrange") }.unwrap()(increment, calls);
    }

    fn take_log(&self) -> String {
        let mut text = vec![0; 1 << 16];
        // SAFETY: that is its type, and the text has that much room.
        let length = unsafe {
            self.0.get::<unsafe extern "C" fn(*mut u8, usize) -> usize>("mock_take_log").unwrap()(
                text.as_mut_ptr(),
                1 << 16,
            )
        };
        str::from_utf8(&text[..length]).unwrap().trim_end().replace("_v2", "")
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // SAFETY: that is its type.
        assert_eq!(unsafe { self.0.get::<extern "C" fn() -> usize>("mock_leaks") }.unwrap()(), 0);
    }
}

fn program(assertion: &str, ptx: &str) -> Program {
    compile(&PROGRAM.replace("ASSERTION", assertion), ptx)
}

fn compile(text: &str, ptx: &str) -> Program {
    let mut context = Context::default();
    terrace_dialects::register(&mut context);
    let source = Source::new("test.mlir", text);
    let mut program =
        Host::of_gpu().unwrap().compile(&Module::parse(&Arc::new(context), &source).unwrap(), "main").unwrap();
    program.ptx = Some(ptx.to_owned());
    program
}

fn load(device: usize, program: &Program) -> Result<Caller> {
    // SAFETY: it has just been compiled here, and it and the mock's kernel stay in range.
    unsafe { Executable::load_on(program.clone(), Box::new(Cuda::new(device, program)?)) }?.caller(1)
}

fn row(numbers: std::ops::Range<i32>) -> Tensor {
    let bytes = Vec::from_iter(numbers.clone().flat_map(i32::to_le_bytes));
    Tensor::from_bytes(Element::I32, &[numbers.len() as i64], &bytes).unwrap()
}

fn in_place(assertion: &str) -> Caller {
    load(0, &compile(&IN_PLACE.replace("ASSERTION", assertion), PTX)).unwrap()
}

/// Calls [`IN_PLACE`], and leaves its result on the device.
fn step(caller: &mut Caller, argument: DeviceTensor) -> Result<DeviceTensor> {
    let mut destinations = [Destination::Resident(None)];
    caller.call_with([Argument::Resident(argument)].into_iter(), &mut destinations, CallOptions::default())?;
    let [Destination::Resident(Some(result))] = destinations else { panic!("the call has left no result") };
    Ok(result)
}

/// Calls the program on some consecutive numbers, and checks its result.
fn call(caller: &mut Caller, numbers: std::ops::Range<i32>, steps: i32) -> Result<()> {
    let row = |shift: i32| row(numbers.start + shift..numbers.end + shift);
    let results = caller.call(&[row(0), Tensor::splat(Scalar::index(steps.into()), &[])?])?;
    assert!(results[0].bytes() == row(steps).bytes(), "the result is wrong");
    Ok(())
}

#[test]
fn a_repeated_call_allocates_nothing_and_waits_only_for_its_result() {
    let driver = Driver::new();
    let mut caller = load(0, &program("", PTX)).unwrap();
    call(&mut caller, 0..10, 1).unwrap();
    driver.take_log();
    call(&mut caller, 5..15, 2).unwrap();
    let expected = "cuMemcpyHtoDAsync cuMemcpyDtoDAsync cuLaunchKernel cuLaunchKernel \
                    cuMemcpyDtoHAsync cuEventRecord cuEventSynchronize";
    assert_eq!(driver.take_log(), expected);
}

#[test]
fn transfers_of_any_size_pass_through_the_pinned_slots() {
    let _driver = Driver::new();
    let mut caller = load(0, &program("", PTX)).unwrap();
    let slot = 1 << 18;
    for count in [0, 1, slot - 1, slot, slot + 1, 3 * slot, 9 * slot + 3, 7] {
        call(&mut caller, count..2 * count, 1).unwrap();
    }
}

#[test]
fn calls_on_resident_arrays_only_launch_and_never_wait() {
    let driver = Driver::new();
    let mut callers = [(); 2].map(|()| in_place(""));
    let mut numbers = callers[0].executable().upload(&row(0..500)).unwrap();
    driver.take_log();
    for turn in 0..4 {
        numbers = step(&mut callers[turn % 2], numbers).unwrap();
    }
    assert_eq!(driver.take_log(), ["cuLaunchKernel"; 4].join(" "));
    drop(callers);
    assert_eq!(numbers.to_tensor().unwrap(), row(4..504));
}

#[test]
fn the_memory_of_a_dropped_array_is_used_again_while_its_readers_are_still_queued() {
    let driver = Driver::new();
    let mut caller = in_place("");
    let mut numbers = caller.executable().upload(&row(0..500)).unwrap();
    for turn in 0..5 {
        numbers = step(&mut caller, numbers.clone()).unwrap();
        let allocation = if turn == 0 { "cuMemAlloc " } else { "" };
        assert!(driver.take_log().ends_with(&format!("{allocation}cuMemcpyDtoDAsync cuLaunchKernel")));
        assert_eq!(caller.activity().unwrap().allocations, u64::from(turn == 0));
    }
    assert_eq!(numbers.to_tensor().unwrap(), row(5..505));
}

#[test]
fn a_call_that_leaves_its_result_on_the_device_reports_its_own_assertion() {
    let _driver = Driver::new();
    let mut caller = in_place(ASSERTION);
    let [bad, good] = [-1..3, 0..4].map(|numbers| caller.executable().upload(&row(numbers)).unwrap());
    let error = step(&mut caller, bad).unwrap_err();
    assert!(error.message() == "it is negative" && error.location().is_some(), "{error}");
    assert_eq!(step(&mut caller, good).unwrap().to_tensor().unwrap(), row(1..5));
}

#[test]
fn work_is_ordered_with_that_of_another_library() {
    const OTHER_STREAM: usize = 1;
    let driver = Driver::new();
    let mut caller = in_place("");
    let numbers = caller.executable().upload(&row(0..4)).unwrap();
    let shared = step(&mut caller, numbers).unwrap();
    // SAFETY: the mock takes any stream and runs the work that it waits for, and its device memory is the host's.
    assert_eq!(unsafe { *(shared.share(Some(OTHER_STREAM)).unwrap() as *const [i32; 4]) }, [1, 2, 3, 4]);

    // The library may write to the array as soon as a call returns, and may still be using it when it is dropped.
    let _copy = shared.duplicate().unwrap();
    assert!(driver.take_log().ends_with("cuMemcpyDtoDAsync cuStreamSynchronize"));
    let result = step(&mut caller, shared).unwrap();
    assert_eq!(driver.take_log(), "cuMemAlloc cuMemcpyDtoDAsync cuLaunchKernel cuStreamSynchronize");
    step(&mut caller, result.clone()).unwrap();
    assert_eq!(driver.take_log(), "cuCtxSynchronize cuMemcpyDtoDAsync cuLaunchKernel");
}

#[test]
fn spare_memory_makes_room_when_an_allocation_fails() {
    let driver = Driver::new();
    let memory = DeviceMemory::of(&Cuda::open(0).unwrap());
    drop(memory.upload((&row(0..500)).into()).unwrap());
    driver.take_log();
    driver.fail_after(0);
    let numbers = memory.upload((&row(0..9000)).into()).unwrap();
    assert_eq!(driver.take_log(), "cuMemAlloc cuStreamSynchronize cuMemFree cuMemAlloc cuMemcpyHtoDAsync");
    assert_eq!(numbers.to_tensor().unwrap(), row(0..9000));
}

#[test]
fn a_forked_child_gets_errors_and_leaves_the_driver_alone() {
    let driver = Driver::new();
    let mut caller = in_place("");
    let numbers = caller.executable().upload(&row(0..500)).unwrap();
    driver.take_log();
    // SAFETY: the child never returns into the test harness.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let errors = [step(&mut caller, numbers.clone()).err(), numbers.to_tensor().err(), Cuda::open(0).err()];
        drop((caller, numbers));
        let are_clear = errors.iter().all(|error| error.as_ref().is_some_and(|it| it.message().contains("was forked")));
        // SAFETY: it ends the child.
        unsafe { libc::_exit((!are_clear || !driver.take_log().is_empty()).into()) }
    }
    let mut status = -1;
    // SAFETY: it writes one number.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, 0);
    assert_eq!(step(&mut caller, numbers).unwrap().to_tensor().unwrap(), row(1..501));
}

#[test]
fn any_thread_may_call_and_drop() {
    let _driver = Driver::new();
    let mut caller = load(0, &program("", PTX)).unwrap();
    thread::spawn(move || call(&mut caller, 0..3, 2)).join().unwrap().unwrap();
}

#[test]
fn an_assertion_fails_one_call() {
    let _driver = Driver::new();
    let mut caller = load(0, &program(ASSERTION, PTX)).unwrap();
    assert_eq!(call(&mut caller, -1..3, 2).unwrap_err().message(), "it is negative");
    call(&mut caller, 0..4, 2).unwrap();
}

#[test]
fn kernels_are_timed_by_events() {
    let _driver = Driver::new();
    let mut caller = load(0, &program("", PTX)).unwrap();
    caller.time_kernels(true);
    for steps in [3, 2500, 0] {
        call(&mut caller, 0..2, steps).unwrap();
        assert_eq!(caller.activity().unwrap().kernel_time, Some(Duration::from_secs(steps as u64)));
    }
}

#[test]
fn every_failure_of_the_driver_comes_back() {
    let (driver, program) = (Driver::new(), program(ASSERTION, PTX));
    let session = |has_loaded: &mut bool| {
        let mut caller = load(0, &program)?;
        *has_loaded = true;
        caller.time_kernels(true);
        let outcome = call(&mut caller, 0..3, 1).and_then(|()| call(&mut caller, 0..600_000, 1));
        // The device is of use again after a failure that has passed.
        driver.fail_after(usize::MAX);
        call(&mut caller, 7..9, 1).unwrap();
        outcome
    };
    for successes in 0.. {
        driver.take_log();
        driver.fail_after(successes);
        let mut has_loaded = false;
        let outcome = session(&mut has_loaded);
        let log = driver.take_log();
        let is_cleanup = |name: &&str| ["Destroy", "Free", "Unload", "Release"].iter().any(|verb| name.contains(verb));
        let calls = Vec::from_iter(log.split(' ').filter(|name| !is_cleanup(name)));
        let Err(error) = outcome else {
            // Every call up to the last one of the session has failed in its turn.
            let launches = calls[..successes].iter().filter(|&&name| name == "cuLaunchKernel").count();
            assert!(launches == 2 && calls[successes - 1] == "cuEventElapsedTime", "{} is unchecked", calls[successes]);
            return;
        };
        let message = error.message().replace("_v2", "");
        assert!(message.ends_with(&format!("{} failed with CUDA_ERROR_UNKNOWN", calls[successes])), "{error}");
        assert!(!has_loaded || calls[successes] != "cuLaunchKernel" || error.location().is_some());
    }
}

#[test]
fn what_cannot_be_loaded_is_explained() {
    let _driver = Driver::new();
    let error = |device, ptx| load(device, &program("", ptx)).unwrap_err();
    assert_eq!(error(1, PTX).message(), "there is no CUDA device 1: the driver has found 1");
    assert_eq!(error(0, ".version 7.0").message(), "cuModuleGetFunction failed with error 500");
    let shown = error(0, "nonsense").to_string();
    assert!(shown.contains("CUDA_ERROR_INVALID_PTX") && shown.contains("line 1: missing .version"), "{shown}");
}
