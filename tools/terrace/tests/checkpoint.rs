//! A gradient with checkpoints needs a small part of the memory that a plain one does.
//!
//! The count covers every thread, so this file has one test: another would allocate at the same time.

mod counting;

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;

use counting::BYTES;
use terrace::{Compiler, Scalar, Source, Tensor};

const STEPS: i64 = 1_000_000;

/// The final angle of a pendulum.
const PROGRAM: &str = "
func.func @main(%start: f64, %pull: f64, %steps: index) -> f64 {
  %rest = graph.constant 0.0 : f64
  %dt = graph.constant 1.0e-5 : f64
  %angle, %speed = scan.for %t = 0 to STEPS state(%x = %start : f64, %v = %rest : f64) {
    %sine = graph.sin %x : f64
    %force = graph.mul %sine, %pull : f64
    %next_v = graph.fma %force, %dt, %v : f64
    %next_x = graph.fma %next_v, %dt, %x : f64
    scan.yield %next_x, %next_v : f64, f64
  }
  return %angle : f64
}";

/// The results of one call, and the bytes that it takes.
fn measure(steps: &str, checkpoint: bool) -> (Vec<f64>, usize) {
    let compiler = Compiler::default().threads(NonZeroUsize::MIN).gradients([0, 1]).checkpoint(checkpoint);
    let executable = compiler.compile(&Source::new("pendulum.mlir", PROGRAM.replace("STEPS", steps))).unwrap();
    let arguments = [1.0.into(), (-2.0).into(), Scalar::index(STEPS)].map(|x| Tensor::splat(x, &[]).unwrap());
    let before = BYTES.load(Ordering::Relaxed);
    let results = executable.run(&arguments).unwrap();
    let bytes = BYTES.load(Ordering::Relaxed) - before;
    (results.iter().map(|result| result.get(0).to_f64()).collect(), bytes)
}

#[test]
fn a_million_steps_take_under_two_percent_of_the_memory() {
    for steps in [&STEPS.to_string(), "%steps"] {
        let [(expected, plain), (found, checkpointed)] = [false, true].map(|checkpoint| measure(steps, checkpoint));
        println!("to {steps}: {plain} bytes without checkpoints, and {checkpointed} with them");
        assert!(plain >= STEPS as usize * size_of::<f64>(), "the count misses the traces");
        assert!(checkpointed * 50 < plain);
        assert!(found.iter().zip(&expected).all(|(x, y)| (x - y).abs() < 1e-9), "{found:?} is not {expected:?}");
    }
}
