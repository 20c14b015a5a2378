//! Host functions, and ops that only have an `evaluate`, in the middle of compiled code.

use std::error::Error as _;
use std::io;
use std::sync::{Arc, Mutex};

use terrace::{Backend, Bundle, BundleOptions, Compiler, Context, Error, Module, Tensor};
use terrace_core::op::constraint::NUMERIC;
use terrace_core::{Behavior, Body, Datum, Machine, Result, Type};

use crate::{compilers, floats, source};

#[allow(dead_code, unreachable_pub)]
mod demo {
    use super::*;

    terrace_core::ops! {
        /// Twice a scalar, or a tensor with its elements sorted. It panics on a negative scalar.
        Odd("demo.odd") {
            operands { input: one(NUMERIC) }
            infers { result: one(NUMERIC) }
            traits { PURE }
            syntax "$input$attrs : $type(result)"
        }
    }

    impl Behavior for Odd {
        fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
            Ok(Some(vec![body.ty(self.input(body))]))
        }

        fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
            let Datum::Tensor(tensor) = machine.get(self.input(body)) else {
                let number = machine.get(self.input(body)).scalar().to_f64() as f32;
                assert!(number >= 0.0, "{number} is negative");
                return Ok(vec![terrace::Scalar::from(2.0 * number).into()]);
            };
            let mut numbers = tensor.to_vec::<f32>()?;
            numbers.sort_by(f32::total_cmp);
            Ok(vec![Tensor::new(tensor.shape(), &numbers)?.into()])
        }
    }
}

fn with_demo(text: &str) -> Module {
    let mut context = Context::default();
    terrace::register(&mut context);
    context.add_dialect("demo", "Ops that no pass knows");
    context.add_ops(demo::OPS);
    Module::parse(&Arc::new(context), &source(text)).unwrap_or_else(|error| panic!("{error}"))
}

const ROWS: &str = "
    func.func @main(%rows: tensor<?x3xf32>, %start: f32) -> (f32, tensor<?x3xf32>) {
      %n = graph.dim %rows, 0 : tensor<?x3xf32>
      %last, %sorted = scan.scan %t to %n sequence(%row = %rows : tensor<?x3xf32>) state(%x = %start : f32)
          trace(tensor<?x3xf32>) {
        %next = demo.odd %x : f32
        %ordered = demo.odd %row : tensor<3xf32>
        %negated = graph.neg %ordered : tensor<3xf32>
        scan.next %next : f32 emit %negated : tensor<3xf32>
      }
      return %last, %sorted : f32, tensor<?x3xf32>
    }";

fn rows() -> Tensor {
    Tensor::new(&[2, 3], &[3.0_f32, 1.0, 2.0, 6.0, 5.0, 4.0]).unwrap()
}

#[test]
fn an_op_that_can_only_be_evaluated_runs_inside_a_compiled_loop() {
    for compiler in compilers() {
        let results = compiler.compile(with_demo(ROWS)).unwrap().run(&[rows(), Tensor::scalar(1.5_f32)]).unwrap();
        assert_eq!(results[0], Tensor::scalar(6.0_f32));
        assert_eq!(results[1].to_vec::<f32>().unwrap(), [-1.0, -2.0, -3.0, -4.0, -5.0, -6.0]);
    }
}

#[test]
fn such_an_op_takes_the_reduction_around_it_to_the_host() {
    let text = "
        func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
          %zero = graph.constant 0.0 : f32
          %r = graph.reduce %x from %zero over [0] : tensor<?xf32> -> tensor<f32> combine(%sum: f32, %term: f32) {
            %twice = demo.odd %sum : f32
            %next = graph.add %twice, %term : f32
            graph.yield %next : f32
          }
          return %r : tensor<f32>
        }";
    for compiler in compilers() {
        let results = compiler.compile(with_demo(text)).unwrap().run(&[floats(&[1.0, 0.0, 1.0])]).unwrap();
        assert_eq!(results, [Tensor::scalar(5.0_f32)]);
    }
}

#[test]
fn host_ops_are_reported_and_can_be_forbidden() {
    let executable = terrace::compile(with_demo(ROWS)).unwrap();
    let reported: Vec<_> = executable.host_ops().iter().map(ToString::to_string).collect();
    let at = |line, column| format!("`demo.odd` runs on the host, at loc(\"test.mlir\":{line}:{column})");
    assert_eq!(reported, [at(6, 17), at(7, 20)]);

    let refusal = Compiler::default().allow_host_ops(false).compile(with_demo(ROWS)).unwrap_err().to_string();
    assert!(refusal.contains("test.mlir:6:17") && refusal.contains("%ordered = demo.odd"), "{refusal}");
}

#[test]
fn a_panic_is_an_error_at_its_op() {
    for compiler in compilers() {
        let mut caller = compiler.compile(with_demo(ROWS)).unwrap().caller().unwrap();
        let Err(Error::Run(error)) = caller.call(&[rows(), Tensor::scalar(-1.0_f32)]) else { panic!("it must fail") };
        assert_eq!(error.message(), "`demo.odd` panicked: -1 is negative");
        assert!(error.to_string().contains("test.mlir:6:17"), "{error}");
        assert!(caller.call(&[rows(), Tensor::scalar(1.0_f32)]).is_ok());
    }
}

const FILTER: &str = r#"
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %kept = host.apply "filter"(%x) : (tensor<?xf32>) -> tensor<?xf32>
      %squares = graph.mul %kept, %kept : tensor<?xf32>
      return %squares : tensor<?xf32>
    }"#;

fn with_filter(compiler: Compiler) -> Compiler {
    compiler.host_function("filter", |arguments| match arguments[0].to_vec::<f32>()?[..] {
        [] => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "nothing to filter").into()),
        [_] => Ok(vec![Tensor::scalar(0_i8)]),
        ref numbers => Ok(vec![floats(&Vec::from_iter(numbers.iter().copied().filter(|&x| x > 0.0)))]),
    })
}

#[test]
fn a_host_function_decides_the_sizes_of_its_results() {
    for compiler in compilers() {
        let mut caller = with_filter(compiler).compile(&source(FILTER)).unwrap().caller().unwrap();
        assert_eq!(caller.call(&[floats(&[2.0, -1.0, 3.0])]).unwrap(), [floats(&[4.0, 9.0])]);
        assert_eq!(caller.call(&[floats(&[-2.0, -1.0])]).unwrap(), [floats(&[])]);

        let error = caller.call(&[floats(&[])]).unwrap_err();
        assert!(error.to_string().contains("test.mlir:3:15"), "{error}");
        assert_eq!(error.source().unwrap().downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::UnexpectedEof);
        let error = caller.call(&[floats(&[1.0])]).unwrap_err();
        assert_eq!(error.diagnostic().message(), "the results must be (tensor<?xf32>), but are (tensor<i8>)");
    }
}

#[test]
#[allow(unsafe_code)]
fn a_bundle_finds_its_host_functions_where_it_is_opened() {
    let made = Compiler::default().bundle(&source(FILTER), &BundleOptions::default()).unwrap();
    // SAFETY: it has just been made.
    let bundle = unsafe { Bundle::from_bytes(made.as_bytes().to_vec()).unwrap().trusted() };
    let missing = terrace::compile(&bundle).unwrap_err();
    assert_eq!(missing.diagnostic().message(), "no host function \"filter\" is registered");
    let results = with_filter(Compiler::default()).compile(&bundle).unwrap().run(&[floats(&[2.0, -1.0])]);
    assert_eq!(results.unwrap(), [floats(&[4.0])]);
}

#[test]
fn calls_with_effects_keep_their_number_and_order() {
    let text = r#"
        func.func @main(%x: tensor<2xf32>) {
          %first = graph.slice %x[0] sizes [1] strides [1] : tensor<2xf32> -> tensor<1xf32>
          %second = graph.slice %x[1] sizes [1] strides [1] : tensor<2xf32> -> tensor<1xf32>
          scan.for %i = 0 to 2 {
            host.call "note"(%second) : (tensor<1xf32>) -> ()
            host.call "note"(%first) : (tensor<1xf32>) -> ()
            host.call "note"(%first) : (tensor<1xf32>) -> ()
            scan.yield
          }
          return
        }"#;
    for compiler in compilers().into_iter().chain([Compiler::default().backend(Backend::Cranelift).in_place(false)]) {
        let notes = Arc::new(Mutex::new(Vec::new()));
        let written = notes.clone();
        let compiler = compiler.host_function("note", move |arguments| {
            written.lock().unwrap().extend(arguments[0].to_vec::<f32>()?);
            Ok(Vec::new())
        });
        compiler.compile(&source(text)).unwrap().run(&[floats(&[1.0, 2.0])]).unwrap();
        assert_eq!(*notes.lock().unwrap(), [2.0, 1.0, 1.0, 2.0, 1.0, 1.0]);
    }
}
