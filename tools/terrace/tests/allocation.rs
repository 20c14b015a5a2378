//! Repeated calls allocate nothing. This is a test binary of its own because it replaces the allocator.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use terrace::{Element, Source, Tensor};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const RECURRENCE: &str = "
    func.func @main(%w: tensor<64x64xf32>) -> tensor<8x64x64xf32> {
      %last, %all = scan.scan %t to 8 state(%h = %w : tensor<64x64xf32>) trace(tensor<8x64x64xf32>) {
        %mixed = graph.contract %h, %w batch [] x [] over [1] x [0]
            : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
        %next = graph.tanh %mixed : tensor<64x64xf32>
        scan.next %next : tensor<64x64xf32> emit %next : tensor<64x64xf32>
      }
      return %all : tensor<8x64x64xf32>
    }";

#[test]
fn a_repeated_call_allocates_nothing() {
    let executable = terrace::compile(&Source::new("recurrence.mlir", RECURRENCE)).unwrap();
    let arguments = [Tensor::zeros(Element::F32, &[64, 64]).unwrap()];
    let mut caller = executable.caller().unwrap();
    caller.call(&arguments).unwrap();
    let before = ALLOCATIONS.get();
    caller.call(&arguments).unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
}
