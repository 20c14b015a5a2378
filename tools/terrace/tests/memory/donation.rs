//! Arguments that the function may overwrite.

use terrace::{Compiler, Element, Scalar, Tensor};

use crate::{compile, integers, variants};

const SHAPES: [&str; 2] = ["100", "?"];

/// Adds the second argument to the first, which is donated.
fn accumulate(shape: &str) -> String {
    let (ty, name) = (format!("tensor<{shape}xi32>"), if shape == "?" { "n" } else { "" });
    format!(
        "func.func @main(%sum: {ty} {{terrace.donated, terrace.dims = [{name:?}]}},
                         %x: {ty} {{terrace.dims = [{name:?}]}}) -> {ty} {{
           %mirrored = graph.reverse %x dims [0] : {ty}
           %new = graph.add %mirrored, %sum : {ty}
           return %new : {ty}
         }}"
    )
}

fn address(tensor: &Tensor) -> *const u8 {
    tensor.bytes().unwrap().as_ptr()
}

#[test]
fn the_result_lies_in_the_donated_argument() {
    for shape in SHAPES {
        let mut caller = compile(&Compiler::default(), &accumulate(shape)).caller().unwrap();
        let mut sum = integers(0..100);
        let home = address(&sum);
        for calls in 1..4 {
            sum = caller.call_donating(vec![sum, integers(0..100)]).unwrap().remove(0);
            assert_eq!(sum, integers((0..100).map(|i| i + calls * (99 - i))));
            assert_eq!(address(&sum), home, "for tensor<{shape}xi32>");
        }
    }
}

#[test]
fn an_ordinary_call_leaves_its_arguments_alone() {
    for executable in SHAPES.into_iter().flat_map(|shape| variants(&accumulate(shape))) {
        let (mut caller, arguments) = (executable.caller().unwrap(), [integers(0..100), integers(0..100)]);
        let first = caller.call(&arguments).unwrap()[0].clone();
        let again = [first, integers([1; 100])];
        assert_eq!(caller.call(&again).unwrap(), [integers([100; 100])]);
        assert_eq!([&arguments[0], &again[0]], [&integers(0..100), &integers([99; 100])]);
    }
}

#[test]
fn memory_that_is_shared_or_absent_is_not_written() {
    for executable in SHAPES.into_iter().flat_map(|shape| variants(&accumulate(shape))) {
        let (mut caller, kept) = (executable.caller().unwrap(), integers(0..100));
        assert_eq!(caller.call_donating(vec![kept.clone(), kept.clone()]).unwrap(), [integers([99; 100])]);
        assert_eq!(kept, integers(0..100));

        let splat = Tensor::splat(Scalar::int(Element::I32, 1), &[100]).unwrap();
        assert_eq!(caller.call_donating(vec![splat, kept]).unwrap(), [integers((1..=100).rev())]);
    }
}

#[test]
fn donated_arguments_may_change_places_and_sizes() {
    let text = "
        func.func @main(%a: tensor<?xi32> {terrace.donated}, %b: tensor<?xi32> {terrace.donated})
            -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
          %negated = graph.neg %a : tensor<?xi32>
          return %b, %negated, %b : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
        }";
    for executable in variants(text) {
        let mut caller = executable.caller().unwrap();
        for (m, n) in [(3, 70), (70, 0), (1, 1)] {
            let expected = [integers(0..n), integers((0..m).map(|i| -i)), integers(0..n)];
            assert_eq!(caller.call(&[integers(0..m), integers(0..n)]).unwrap(), expected);
            assert_eq!(caller.call_donating(vec![integers(0..m), integers(0..n)]).unwrap(), expected);
        }
    }
}
