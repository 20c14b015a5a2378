//! What the docs say of the Rust names that no example and no other test uses.

use std::sync::{Arc, mpsc};

use terrace::array::{Array, Arrays, scan};
use terrace::passes::{Outcome, Step};
use terrace::{Backend, Caller, Compiler, DeviceTensor, Element, Module, Profile, Source, Tensor};

fn negate() -> Arc<Source> {
    let text = "func.func @main(%x: tensor<4096xf32>) -> tensor<4096xf32> {
      %y = graph.neg %x : tensor<4096xf32>
      return %y : tensor<4096xf32>
    }";
    Source::new("negate.mlir", text)
}

fn filled(number: f32) -> Tensor {
    Tensor::new(&[4096], &[number; 4096]).unwrap()
}

#[test]
fn a_struct_of_arrays_is_the_state_of_a_loop() {
    struct Moments {
        sum: Array,
        squares: Array,
    }

    impl Arrays for Moments {
        fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
            Self { sum: replace(&self.sum), squares: replace(&self.squares) }
        }
    }

    let zero = Array::zeros(Element::I32, ());
    let start = Moments { sum: zero.clone(), squares: zero };
    let series = Array::from(Tensor::new(&[3], &[1, 2, 3]).unwrap());
    let step = |so_far: Moments, x: Array| (Moments { sum: so_far.sum + &x, squares: so_far.squares + &x * &x }, ());
    let (last, ()) = scan(start, series, step);
    assert_eq!(last.sum.value().unwrap(), Tensor::scalar(6));
    assert_eq!(last.squares.value().unwrap(), Tensor::scalar(14));
}

#[test]
fn a_caller_times_kernels_on_request() {
    let executable = Compiler::default().backend(Backend::GpuSim).compile(&negate()).unwrap();
    let argument: DeviceTensor = executable.upload(&filled(2.0)).unwrap();
    let mut caller: Caller = executable.caller().unwrap();
    for is_timed in [false, true] {
        caller.time_kernels(is_timed);
        let results = caller.call_on_device(&[argument.view()]).unwrap();
        assert_eq!(results[0].to_tensor().unwrap(), filled(-2.0));
        assert_eq!(caller.activity().unwrap().kernel_time.is_some(), is_timed);
    }
}

#[test]
fn printed_lines_go_to_the_given_function() {
    let text = r#"func.func @main(%x: tensor<2xi32>) { effect.print "x"(%x) : tensor<2xi32>  return }"#;
    let (sender, lines) = mpsc::channel();
    let compiler = Compiler::default().print_to(move |line| {
        sender.send(line.to_owned()).unwrap();
        Ok(())
    });
    let executable = compiler.compile(&Source::new("show.mlir", text)).unwrap();
    executable.run(&[Tensor::new(&[2], &[1, 2]).unwrap()]).unwrap();
    assert_eq!(Vec::from_iter(lines.try_iter()), ["x: [1, 2]"]);
}

#[test]
fn an_instrument_sees_the_ir_after_each_pass() {
    let (sender, seen) = mpsc::channel();
    let watch = move |step: &Step, module: &Module, _: &Outcome| {
        sender.send((step.pass().name(), module.to_string())).unwrap();
    };
    Compiler::default().instrument(watch).compile(&negate()).unwrap();
    let first_with_buffers = seen.try_iter().find(|(_, text)| text.contains("memref"));
    assert_eq!(first_with_buffers.unwrap().0, "bufferize");
}

#[test]
fn a_listener_is_given_each_remark() {
    let text = r#"func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = host.apply "same"(%x) : (tensor<f32>) -> tensor<f32>
      return %y : tensor<f32>
    }"#;
    let (sender, remarks) = mpsc::channel();
    let compiler = Compiler::default()
        .host_function("same", |arguments| Ok(arguments.to_vec()))
        .remarks(move |remark| sender.send(remark.to_string()).unwrap());
    compiler.compile(&Source::new("same.mlir", text)).unwrap();
    let remarks = Vec::from_iter(remarks.try_iter());
    assert!(matches!(&remarks[..], [it] if it.contains("on the host") && it.contains("same.mlir:2")), "{remarks:?}");
}

#[test]
fn an_object_declares_its_symbol_and_its_function() {
    let object = Compiler::default().object(&negate(), "negate").unwrap();
    for declared in ["negate_object", "negate_run("] {
        assert!(object.header().contains(declared), "{}", object.header());
    }
}

#[test]
fn a_profile_traces_kernels_by_source_line() {
    let profile: Profile = Compiler::default().profile(&negate(), &[filled(1.0)]).unwrap();
    let trace = profile.to_chrome_trace();
    assert!(trace.contains("negate.mlir:2"), "{trace}");
}
