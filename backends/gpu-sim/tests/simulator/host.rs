//! Host code: parameters, assertions, and the memory that is kept on the device.

use std::thread;

use terrace_core::{Scalar, Tensor};
use terrace_native::Caller;

use crate::harness::{around_kernel, assert_blames, load, numbers, row, scalar};

fn index(value: i64) -> Tensor {
    scalar(Scalar::index(value))
}

/// Adds a constant table to a global, `steps` times, and returns the global's last element.
const COUNTER: &str = "
    !row = memref<4xi32>
    buffer.global @total = dense<[1, 2, 3, 4]> : tensor<4xi32>
    func.func private @kernel0(%block: index, %t: index, %x: !row, %y: !row) attributes {kernel.threads = 2 : i64} {
      %a = buffer.load %x[%block * 2 + %t] : !row
      %b = buffer.load %y[%block * 2 + %t] : !row
      %sum = arith.addi %a, %b : i32
      buffer.store %sum, %y[%block * 2 + %t] : !row
      return
    }
    func.func @main(%steps: memref<index>) -> memref<i32> {
      %table = buffer.constant {device} dense<[10, 20, 30, 40]> : tensor<4xi32>
      %total = buffer.get_global @total {device} : !row
      %n = buffer.load %steps[] : memref<index>
      scan.for %step = 0 to %n step 1 {
        kernel.launch_func @kernel0[2](%table, %total) : !row, !row
        scan.yield
      }
      %cell = buffer.view %total[3] : memref<i32>
      %last = kernel.read %cell : memref<i32>
      %result = buffer.output 0 : memref<i32>
      buffer.store %last, %result[] : memref<i32>
      return %result : memref<i32>
    }";

fn count(caller: &mut Caller, steps: i64) -> i64 {
    caller.call(&[index(steps)]).unwrap()[0].get(0).to_i64()
}

#[test]
fn constants_and_globals_stay_on_the_device() {
    let mut caller = load(COUNTER).unwrap();
    assert_eq!([count(&mut caller, 1), count(&mut caller, 5)], [44, 244]);
    let activity = caller.activity().unwrap();
    assert_eq!((activity.launches, activity.blocks, activity.checked_launches, activity.allocations), (5, 10, 0, 0));
    assert_eq!((activity.uploads, activity.downloads, activity.downloaded_bytes), (0, 1, 4));
    assert_eq!(activity.kernel_time, None);
}

#[test]
fn calls_from_several_threads_take_turns() {
    let mut caller = load(COUNTER).unwrap();
    let executable = caller.executable().clone();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(count(&mut executable.caller(1).unwrap(), 100) % 4000, 4));
        }
    });
    assert_eq!(count(&mut caller, 0), 16004);
}

#[test]
fn a_kernel_takes_scalars_and_dynamic_sizes() {
    let text = "
        !row = memref<?xf64>
        func.func private @kernel0(%i: index, %t: index, %a: i8, %y: !row, %b: f32, %c: i1, %d: f64)
            attributes {kernel.threads = 1 : i64} {
          %n = buffer.dim %y, 0 : !row
          %size = arith.index_cast %n : index to i64
          %0 = arith.sitofp %size : i64 to f64
          %1 = arith.uitofp %a : i8 to f64
          %2 = arith.extf %b : f32 to f64
          %3 = arith.select %c, %d, %0 : f64
          %4 = arith.addf %0, %1 : f64
          %5 = math.fma %2, %3, %4 : f64
          buffer.store %5, %y[%i] : !row
          return
        }
        func.func @main(%size: memref<index>) -> !row {
          %n = buffer.load %size[] : memref<index>
          %y = buffer.alloc [%n] {device} : !row // here
          %a = arith.constant -1 : i8
          %b = arith.constant -0.5 : f32
          %c = arith.constant true
          %d = arith.constant 3.0 : f64
          kernel.launch_func @kernel0[%n](%a, %y, %b, %c, %d) : i8, !row, f32, i1, f64
          %result = buffer.output 0 sizes(%n) : !row
          kernel.download %y, %result : !row
          return %result : !row
        }";
    let mut caller = load(text).unwrap();
    for (size, launches, allocations) in [(0, 0, 1), (3, 1, 1), (2, 1, 0), (5, 1, 1)] {
        let result = Vec::from_iter(caller.call(&[index(size)]).unwrap()[0].iter().map(Scalar::to_f64));
        assert_eq!(result, vec![size as f64 + 253.5; size as usize]);
        let activity = caller.activity().unwrap();
        assert_eq!((activity.launches, activity.allocations), (launches, allocations));
    }
    // Other tests share the device, so how much of it is free varies.
    let error = caller.call(&[index(1 << 40)]).unwrap_err();
    let free = error.message().split_once("which has ").unwrap().1;
    assert_blames(
        &error,
        &format!("out of memory: cannot allocate 8796093022208 bytes on the device, which has {free}"),
    );
    assert_eq!(caller.call(&[index(1)]).unwrap()[0].get(0).to_f64(), 254.5);
}

#[test]
fn a_buffer_grows_on_the_device() {
    let text = "
        !row = memref<?xi32>
        func.func private @kernel0(%block: index, %t: index, %y: !row, %i: index) attributes {kernel.threads = 1 : i64} {
          %v = arith.index_cast %i : index to i32
          buffer.store %v, %y[%i] : !row
          return
        }
        func.func @main(%size: memref<index>) -> !row {
          %n = buffer.load %size[] : memref<index>
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %empty = buffer.alloc [%zero] {device} : !row
          %end:2 = scan.while state(%i = %zero : index, %rows = %empty : !row) {
            %more = arith.cmpi slt, %i, %n : index
            scan.yield %more : i1
          } do(%j, %old) {
            %next = arith.addi %j, %one : index
            %new = buffer.resize %old to %next {device} : !row
            kernel.launch_func @kernel0[1](%new, %j) : !row, index
            scan.yield %next, %new : index, !row
          }
          %result = buffer.output 0 sizes(%n) : !row
          kernel.download %end#1, %result : !row
          return %result : !row
        }";
    let mut caller = load(text).unwrap();
    for allocations in [6, 0] {
        assert_eq!(numbers(&caller.call(&[index(5)]).unwrap()[0]), [0, 1, 2, 3, 4]);
        assert_eq!(caller.activity().unwrap().allocations, allocations);
    }
}

#[test]
fn an_assertion_ends_its_thread_and_fails_the_call() {
    let kernel = r#"
        %v = buffer.load %x[%i] : !row
        %zero = arith.constant 0 : i32
        %eight = arith.constant 8 : i32
        %is_natural = arith.cmpi sge, %v, %zero : i32
        scan.assert %is_natural, "it is negative"
        scan.for %once = 0 to 1 step 1 {
          %is_small = arith.cmpi slt, %v, %eight : i32
          scan.assert %is_small, "it is too large" // here
          scan.yield
        }
        kernel.barrier
        %j = arith.index_cast %v : i32 to index
        buffer.store %v, %y[%j] : !row"#;
    let mut caller = load(&around_kernel(2, 4, kernel)).unwrap();
    assert_blames(&caller.call(&[row(1..9)]).unwrap_err(), "it is too large");
    assert_eq!(caller.call(&[row(-1..7)]).unwrap_err().message(), "it is negative");
    assert_eq!(numbers(&caller.call(&[row((0..8).rev())]).unwrap()[0]), Vec::from_iter(0..8));
    let activity = caller.activity().unwrap();
    assert_eq!((activity.checked_launches, activity.uploaded_bytes, activity.downloaded_bytes), (1, 32, 32));
}
