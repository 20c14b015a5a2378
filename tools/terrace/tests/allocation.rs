//! A compiled program of static shape allocates nothing once its caller has the arena and the results.
//!
//! The count covers every thread, so this file has one test: another would allocate at the same time.

mod counting;

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;

use counting::BYTES;
use terrace::{Compiler, Scalar, Source, Tensor};

/// A recurrent layer with a branch. Its tensors are too large for registers, and its products call the runtime.
const PROGRAM: &str = "
!state = tensor<64x128xf32>
!weights = tensor<128x128xf32>

func.func @main(%xs: tensor<6x64x128xf32>, %w: !weights, %start: !state) -> (!state, tensor<6x64x128xf32>) {
  %three = graph.constant 3 : index
  %last, %trace = scan.scan %t to 6
      sequence(%x = %xs : tensor<6x64x128xf32>) state(%h = %start : !state) trace(tensor<6x64x128xf32>) {
    %mixed = graph.contract %h, %w batch [] x [] over [1] x [0] : (!state, !weights) -> !state
    %sum = graph.add %mixed, %x : !state
    %is_early = graph.compare lt, %t, %three : index
    %next = scan.if %is_early -> !state {
      %squashed = graph.tanh %sum : !state
      scan.yield %squashed : !state
    } else {
      %mirrored = graph.reverse %sum dims [0] : !state
      scan.yield %mirrored : !state
    }
    scan.next %next : !state emit %h : !state
  }
  return %last, %trace : !state, tensor<6x64x128xf32>
}";

/// It calls each of the runtime's routines.
const SYSTEMS: &str = "
!matrix = tensor<96x96xf32>
func.func @main(%a: !matrix) -> (!matrix, !matrix) {
  %l = graph.cholesky %a : !matrix
  %x = graph.triangular_solve %l, %a : !matrix, !matrix
  %factors, %pivots, %permutation = graph.lu %a : !matrix
  %real, %imag = graph.fft %x along 0 : !matrix
  %values, %vectors = graph.eigh %factors vectors : !matrix
  return %real, %vectors : !matrix, !matrix
}";

fn allocations_in(work: impl FnOnce()) -> usize {
    let before = BYTES.load(Ordering::Relaxed);
    work();
    BYTES.load(Ordering::Relaxed) - before
}

#[test]
fn repeated_calls_allocate_nothing() {
    for (program, threads) in [(PROGRAM, 1), (PROGRAM, 2), (SYSTEMS, 2)] {
        let compiler = Compiler::default().threads(NonZeroUsize::new(threads).unwrap());
        let executable = compiler.compile(&Source::new("program.mlir", program)).unwrap();
        assert!(executable.arena_bytes() > 0);
        let inputs = executable.signature().arguments().iter().map(|argument| {
            let (element, shape) = (argument.ty().element(), argument.ty().static_shape().unwrap());
            let number = |index: &[i64]| index[1] as f64 / 1000.0 + if index[0] == index[1] { 10.0 } else { 0.0 };
            Tensor::from_fn(element, &shape, |index| Ok(Scalar::float(element, number(index)))).unwrap()
        });
        let inputs: Vec<_> = inputs.collect();

        let mut expected = Vec::new();
        assert!(allocations_in(|| expected = executable.run(&inputs).unwrap()) > 0, "the count works");
        let mut caller = executable.caller().unwrap();
        caller.call(&inputs).unwrap();
        // A worker allocates as it starts, which may be late. Whatever calls allocate shows in every round.
        let round = |_| allocations_in(|| (0..10).for_each(|_| assert!(caller.call(&inputs).is_ok())));
        assert_eq!((0..3).map(round).min(), Some(0), "on {threads} threads");
        assert!(caller.call(&inputs).unwrap() == expected);
    }
}
