//! What is rejected, and what a call does to tensors.

use terrace_core::{Element, Scalar};

use crate::harness::{compile, counting, parse, summary};

const DOUBLE_FIRST: &str = "func.func @main(%x: memref<2x?xi32>) -> memref<i32> {
    %out = buffer.output 0 : memref<i32>
    %flat = buffer.flatten %x[0] : memref<2x?xi32>
    %0 = buffer.load %flat[0] : memref<?xi32>
    %1 = arith.addi %0, %0 : i32
    buffer.store %1, %flat[0] : memref<?xi32>
    buffer.store %1, %out[] : memref<i32>
    return %out : memref<i32>
}";

#[test]
fn arguments_that_do_not_fit_are_rejected() {
    let mut caller = compile(DOUBLE_FIRST).caller(1).unwrap();
    assert_eq!(caller.call(&[]).unwrap_err().message(), "expected 1 arguments, not 0");
    let fitting = counting(Element::I32, &[2, 1]);
    assert_eq!(caller.call(&[fitting.clone(), fitting]).unwrap_err().message(), "expected 1 arguments, not more");
    for wrong in [counting(Element::U32, &[2, 1]), counting(Element::I32, &[3, 1]), counting(Element::I32, &[2])] {
        let message = format!("argument 0 must be tensor<2x?xi32>, but was given {}", wrong.ty());
        assert_eq!(caller.call(&[wrong]).unwrap_err().message(), message);
    }
}

#[test]
fn a_call_changes_neither_its_arguments_nor_earlier_results() {
    let mut caller = compile(DOUBLE_FIRST).caller(1).unwrap();
    let mut arguments = [counting(Element::I32, &[2, 2])];
    let first = caller.call(&arguments).unwrap()[0].clone();
    assert_eq!(arguments[0], counting(Element::I32, &[2, 2]));

    arguments[0].set(&[0, 0], Scalar::int(Element::I32, 21)).unwrap();
    assert_eq!(caller.call(&arguments).unwrap()[0].get(0).to_i64(), 42);
    assert_eq!(first.get(0).to_i64(), 2);
}

#[test]
fn what_cannot_be_lowered_is_a_located_error() {
    for (op, name, note) in [
        ("func.call @main(%x) : (memref<2x2xf32>) -> ()", "func.call", "recursive or has no body"),
        ("buffer.copy %x, %x : memref<2x2xf32> to memref<2x2xf32>", "buffer.copy", ""),
        ("%0 = buffer.load %x[0, 1] : memref<2x2xf32>", "buffer.load", "flattened"),
        ("%0 = arith.constant 1.0 : f16", "arith.constant", "no register for f16"),
    ] {
        let module = parse(&format!("func.func @main(%x: memref<2x2xf32>) {{\n{op}\nreturn }}"));
        let error = crate::generate(&module, "main", usize::MAX).unwrap_err();
        assert_eq!(summary(&error), (2, format!("cannot lower `{name}`").as_str()));
        assert!(error.to_string().contains(note), "{error}");
    }
}

#[test]
fn the_entry_must_be_a_function_of_buffers_with_a_body() {
    let module = parse("func.func private @declared()  func.func @early(%x: tensor<f32>) { return }");
    let message = |entry| crate::generate(&module, entry, usize::MAX).unwrap_err().message().to_owned();
    assert_eq!(message("absent"), "there is no function @absent");
    assert_eq!(message("declared"), "@declared has no body");
    assert_eq!(message("early"), "cannot lower a function that takes or returns tensor<f32>");
}
