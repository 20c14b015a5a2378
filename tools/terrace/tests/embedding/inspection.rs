//! The interpreter's callbacks, and profiles.

use std::cell::RefCell;

use terrace::{Backend, Compiler, Error, Interpreter, Tensor};
use terrace_core::Diagnostic;

use crate::{compilers, floats, source};

const CHAIN: &str = "
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %a = graph.neg %x : tensor<2xf32>
      %b = graph.sqrt %a : tensor<2xf32>
      %c = graph.add %b, %x : tensor<2xf32>
      return %c : tensor<2xf32>
    }";

#[test]
fn callbacks_see_each_op_and_can_stop_the_call() {
    let (module, log) = (Compiler::default().import(&source(CHAIN)).unwrap(), RefCell::new(Vec::new()));
    let note = |when: &str, step: &terrace::InterpreterStep| {
        log.borrow_mut().push(format!(
            "{when} {} {}->{}",
            step.name(),
            step.operands().count(),
            step.results().count()
        ));
        if step.name() == "graph.add" { Err(Diagnostic::new("far enough")) } else { Ok(()) }
    };
    let mut interpreter = Interpreter::new(&module).before_op(|it| note("before", it)).after_op(|it| note("after", it));
    let error = interpreter.call("main", &[floats(&[-4.0, -9.0])]).unwrap_err();
    assert!(error.to_string().contains("test.mlir:5:12"), "{error}");
    let expected = ["before graph.neg 1->0", "after graph.neg 1->1", "before graph.sqrt 1->0", "after graph.sqrt 1->1"];
    assert_eq!(*log.borrow(), [&expected[..], &["before graph.add 2->0"]].concat());
}

#[test]
fn a_value_is_freed_after_its_last_use_unless_it_is_kept() {
    let module = Compiler::default().import(&source(CHAIN)).unwrap();
    for keep in [false, true] {
        let mut alive = Vec::new();
        let interpreter = Interpreter::new(&module).keep_values(keep).before_op(|step| {
            let body = step.body();
            alive.push(step.get(body.result(body.walk()[0])).is_some());
            Ok(())
        });
        { interpreter }.call("main", &[floats(&[-4.0, -9.0])]).unwrap();
        assert_eq!(alive, [false, true, keep]);
    }
}

#[test]
fn the_first_nan_is_named() {
    let compiler = Compiler::default().backend(Backend::Interpreter).stop_at_nan(true);
    let chain = compiler.compile(&source(CHAIN)).unwrap();
    assert!(chain.run(&[floats(&[-4.0, -9.0])]).is_ok());
    let message = |x: [f32; 2]| chain.run(&[floats(&x)]).unwrap_err().diagnostic().message().to_owned();
    assert_eq!(message([-4.0, 9.0]), "`graph.sqrt` gives NaN, first at element 1");
    assert_eq!(message([f32::NAN; 2]), "`graph.neg` gives NaN, first at element 0");
    assert!(matches!(compiler.backend(Backend::Cranelift).compile(&source(CHAIN)), Err(Error::Compile(_))));
}

#[test]
fn a_constant_nan_counts_only_once_it_is_selected() {
    let text = "
        func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
          %nan = graph.constant 0x7FC00000 : f32
          %nans = graph.broadcast %nan to [2] dims [] : f32 -> tensor<2xf32>
          %zeros = graph.constant dense<0.0> : tensor<2xf32>
          %is_bad = graph.compare lt, %x, %zeros : tensor<2xf32>
          %y = graph.select %is_bad, %nans, %x : tensor<2xf32>
          return %y : tensor<2xf32>
        }";
    let guarded = Compiler::default().backend(Backend::Interpreter).stop_at_nan(true).compile(&source(text)).unwrap();
    assert!(guarded.run(&[floats(&[1.0, 2.0])]).is_ok());
    assert!(guarded.run(&[floats(&[-1.0, -2.0])]).unwrap_err().to_string().contains("`graph.select` gives NaN"));
}

#[test]
fn a_profile_counts_each_kernel_at_its_line() {
    let text = "
        !m = tensor<200x200xf32>
        func.func @main(%start: !m, %steps: index) -> !m {
          %end = scan.for %i = 0 to %steps state(%x = %start : !m) {
            %flipped = graph.transpose %x dims [1, 0] : !m -> !m
            %next = graph.add %flipped, %x : !m
            scan.yield %next : !m
          }
          return %end : !m
        }";
    let arguments = [Tensor::splat(1.0_f32.into(), &[200, 200]).unwrap(), Tensor::scalar(terrace::Scalar::index(3))];
    for compiler in compilers().into_iter().filter(|compiler| compiler.pipeline().steps().len() > 10) {
        let profile = compiler.profile(&source(text), &arguments).unwrap();
        let at = |line: usize| {
            let place = format!("\"test.mlir\":{line}:");
            profile.kernels().iter().filter(move |kernel| kernel.location().to_string().contains(&place))
        };
        let (repeat, sum) = (at(4).find(|it| it.description() == "loop ?").unwrap(), at(6).next().unwrap());
        assert_eq!((repeat.runs(), sum.runs(), sum.depth()), (1, 3, 1), "{profile}");
        assert!(
            repeat.own_time() + sum.total_time() <= repeat.total_time() && repeat.total_time() <= profile.call_time()
        );
        assert!(profile.peak_bytes() >= 200 * 200 * 4);

        let trace: serde_json::Value = serde_json::from_str(&profile.to_chrome_trace()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        assert!(events.iter().any(|event| event["name"] == "bufferize"));
        let is_sum = |event: &&serde_json::Value| event["args"]["source"] == "test.mlir:6:21";
        assert_eq!(events.iter().filter(is_sum).count() as u64, at(6).map(|it| it.runs()).sum::<u64>());
    }
}
