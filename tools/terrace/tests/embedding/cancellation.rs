//! Stopping a call from another thread.

use std::thread;
use std::time::Duration;

use terrace::{Backend, Cancellation, Error, Tensor};

use crate::{compilers, source};

/// The elements depend on each other and are too many for one block, so on a GPU the host drives the loop.
const COUNTED: &str = "
    !row = tensor<40000xf32>
    func.func @main(%steps: index, %start: !row) -> !row {
      %end = scan.for %i = 0 to %steps state(%x = %start : !row) {
        %mirrored = graph.reverse %x dims [0] : !row
        %grown = graph.exp %x : !row
        %next = graph.add %grown, %mirrored : !row
        scan.yield %next : !row
      }
      return %end : !row
    }";

#[test]
fn a_long_loop_stops_and_the_caller_goes_on() {
    let row = Tensor::splat(0.0_f32.into(), &[40_000]).unwrap();
    let arguments = |steps| [Tensor::scalar(terrace::Scalar::index(steps)), row.clone()];
    for compiler in compilers() {
        let (mut caller, cancellation) =
            (compiler.compile(&source(COUNTED)).unwrap().caller().unwrap(), Cancellation::default());
        caller.cancel_by(&cancellation);
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(50));
                cancellation.cancel();
            });
            caller.call(&arguments(i64::MAX)).map(drop)
        });
        assert!(matches!(outcome, Err(Error::Cancelled(_))), "{outcome:?}");
        assert!(matches!(caller.call(&arguments(0)), Err(Error::Cancelled(_))));
        cancellation.reset();
        assert_eq!(caller.call(&arguments(1)).unwrap()[0].get(7).to_f64(), 1.0);
    }
}

#[test]
fn the_error_names_the_loop() {
    let text = r#"
        func.func @main(%start: f64) -> f64 {
          %end = scan.while state(%x = %start : f64) {
            %go = graph.compare eq, %x, %x : f64
            scan.yield %go : i1
          } do(%x) {
            host.call "cancel"() : () -> ()
            %next = graph.sin %x : f64
            scan.yield %next : f64
          }
          return %end : f64
        }"#;
    for backend in [Backend::Cranelift, Backend::GpuSim, Backend::Interpreter] {
        let cancellation = Cancellation::default();
        let inside = cancellation.clone();
        let compiler = terrace::Compiler::default().backend(backend).host_function("cancel", move |_| {
            inside.cancel();
            Ok(Vec::new())
        });
        let mut caller = compiler.compile(&source(text)).unwrap().caller().unwrap();
        caller.cancel_by(&cancellation);
        let Err(Error::Cancelled(error)) = caller.call(&[Tensor::scalar(1.0)]) else { panic!("it cannot end") };
        assert!(error.to_string().contains("test.mlir:3:18"), "{error}");
    }
}
