//! A long loop of which only the end is used runs in constant memory.
//!
//! The count covers every thread, so this file has one test: another would allocate at the same time.

mod counting;

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;

use counting::BYTES;
use terrace::{Compiler, Scalar, Source, Tensor};

const STEPS: i64 = 10_000_000;

/// What a call may ask for in all. A trace of every step would take 80 MB.
const MOST_BYTES: usize = 64 << 10;

/// A scan that counts its steps in `%last` and in the trace `%all`. `ending` makes `%result` of those.
fn program(header: &str, length: &str, until: &str, ending: &str) -> String {
    format!(
        "!all = tensor<{length}xf64>
        func.func @main(%n: index) -> f64 {{
          %zero = graph.constant dense<0.0> : tensor<f64>
          %one = graph.constant dense<1.0> : tensor<f64>
          %final = graph.constant {} : index
          %last, %all = scan.scan %t {header} state(%count = %zero : tensor<f64>) trace(!all) {{
            %next = graph.add %count, %one : tensor<f64>
            %done = graph.compare eq, %t, %final : index
            scan.next %next : tensor<f64> emit %next : tensor<f64> {until}
          }}
          %rows = graph.dim %all, 0 : !all
          {ending}
          return %result : f64
        }}",
        STEPS - 1
    )
}

/// A program's result, and the bytes that it takes to get it: the arena, and all that the call allocates.
fn measure(program: &str) -> (f64, usize) {
    let executable = Compiler::default().threads(NonZeroUsize::MIN).compile(&Source::new("count.mlir", program));
    let (executable, inputs) = (executable.unwrap(), [Tensor::splat(Scalar::index(STEPS), &[]).unwrap()]);
    let before = BYTES.load(Ordering::Relaxed);
    let results = executable.run(&inputs).unwrap();
    (results[0].get(0).to_f64(), (BYTES.load(Ordering::Relaxed) - before).max(executable.arena_bytes()))
}

#[test]
fn the_end_of_a_long_loop_takes_constant_memory() {
    let (bound, length) = (format!("to {STEPS}"), STEPS.to_string());
    let loops = [(&*bound, &*length, ""), ("to %n", "?", ""), ("to %n", "?", "until %done"), ("", "?", "until %done")];
    let endings = [
        ("%result = graph.extract %last[] : tensor<f64>", STEPS),
        ("%result = graph.extract %all[%rows - 1] : !all", STEPS),
        ("%result = graph.extract %all[%rows - 3] : !all", STEPS - 2),
        ("%result = graph.extract %all[%rows - 365] : !all", STEPS - 364),
    ];
    for (header, length, until) in loops {
        for (ending, expected) in endings {
            let program = program(header, length, until, ending);
            let (result, bytes) = measure(&program);
            assert_eq!(result, expected as f64, "{program}");
            assert!(bytes <= MOST_BYTES, "it takes {bytes} bytes to run\n{program}");
        }
    }

    let any_row = "%result = graph.extract %all[%n - 1] : !all";
    let (_, bytes) = measure(&program(&bound, &length, "", any_row));
    assert!(bytes >= 8 * STEPS as usize, "the count sees a trace that is needed");
}
