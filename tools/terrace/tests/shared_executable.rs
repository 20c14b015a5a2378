//! Threads that share an executable get their own results, and memory stays flat.
//!
//! The count covers every thread, so this file has one test: another would allocate at the same time.

mod counting;

use std::num::NonZero;
use std::sync::atomic::Ordering;
use std::thread;

use counting::{BYTES, FREED};
use terrace::{Compiler, Executable, Source, Tensor};

const THREADS: i64 = 8;
const CALLS: i64 = 1_000_000;

/// The running totals of some rows, and the sum of those. Wide rows go to the thread pool.
const TOTALS: &str = "
    func.func @main(%rows: tensor<?x?xi64>) -> tensor<i64> {
      %count = graph.dim %rows, 0 : tensor<?x?xi64>
      %width = graph.dim %rows, 1 : tensor<?x?xi64>
      %zero = graph.constant 0 : i64
      %start = graph.broadcast %zero to [%width] dims [] : i64 -> tensor<?xi64>
      %last, %all = scan.scan %t to %count sequence(%row = %rows : tensor<?x?xi64>)
          state(%total = %start : tensor<?xi64>) trace(tensor<?x?xi64> sizes(%width)) {
        %next = graph.add %total, %row : tensor<?xi64>
        scan.next %next : tensor<?xi64> emit %next : tensor<?xi64>
      }
      %sum = graph.reduce %all from %zero over [0, 1] : tensor<?x?xi64> -> tensor<i64> combine graph.add
      return %sum : tensor<i64>
    }";

fn call_from_all_threads(executable: &Executable, calls: i64) {
    let work = |thread: i64| {
        let mut caller = executable.caller().unwrap();
        for call in 0..calls / THREADS {
            let (count, width) = (call % 4, if call % 5000 == 2 { 200_000 } else { 1 + call % 3 });
            let number = call * THREADS + thread;
            let rows = [Tensor::splat(number.into(), &[count, width]).unwrap()];
            let sum = if call % 7 == 0 {
                executable.run(&rows).unwrap()[0].get(0)
            } else {
                caller.call(&rows).unwrap()[0].get(0)
            };
            assert_eq!(sum.to_i64(), number * width * count * (count + 1) / 2);
        }
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || work(thread))));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn eight_threads_make_a_million_calls() {
    let compiler = Compiler::default().threads(NonZero::new(2).unwrap());
    let executable = compiler.compile(&Source::new("totals.mlir", TOTALS)).unwrap_or_else(|error| panic!("{error}"));
    let [early, late] = [CALLS / 100, CALLS].map(|calls| {
        call_from_all_threads(&executable, calls);
        BYTES.load(Ordering::Relaxed) - FREED.load(Ordering::Relaxed)
    });
    assert!(late <= early + 4096, "the live memory has grown from {early} to {late} bytes");
}
