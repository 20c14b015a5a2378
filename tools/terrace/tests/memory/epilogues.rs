//! Products that are cut into tiles, with the ops after them. They are too large for the interpreter, so the oracle is
//! strict code, which has neither kernels nor epilogues.

use terrace::{Compiler, Element, Scalar, Source, Tensor};

use crate::compile;

/// Small whole numbers, whose sums are exact in any order.
fn input(shape: &[i64]) -> Tensor {
    let numbers = (0_i64..).map(|i| Scalar::float(Element::F32, (i * i % 101 % 7 - 3) as f64));
    Tensor::from_elements(Element::F32, shape, numbers).unwrap()
}

#[track_caller]
fn check(text: &str, shapes: &[&[i64]]) {
    let report = Compiler::default().inspect(&Source::new("test.mlir", text)).unwrap().to_string();
    assert!(report.contains("\n    product"), "the product is not in a parallel loop:\n{report}");
    let arguments = Vec::from_iter(shapes.iter().map(|shape| input(shape)));
    let [found, expected] = [Compiler::default(), Compiler::default().strict_fp(true).in_place(false)]
        .map(|compiler| compile(&compiler, text).run(&arguments).unwrap().remove(0));
    assert!(found == expected, "the results differ in {text}");
}

#[test]
fn a_bias_follows_tiles_that_do_not_divide_the_product() {
    let text = "
        func.func @main(%x: tensor<523x7xf32>, %w: tensor<7x301xf32>, %b: tensor<301xf32>) -> tensor<523x301xf32> {
          %y = graph.contract %x, %w batch [] x [] over [1] x [0]
              : (tensor<523x7xf32>, tensor<7x301xf32>) -> tensor<523x301xf32>
          %all = graph.broadcast %b to [523, 301] dims [1] : tensor<301xf32> -> tensor<523x301xf32>
          %z = graph.add %y, %all : tensor<523x301xf32>
          return %z : tensor<523x301xf32>
        }";
    check(text, &[&[523, 7], &[7, 301], &[301]]);
}

#[test]
fn a_reduction_sees_whole_rows() {
    let text = "
        func.func @main(%x: tensor<1031x5xf32>, %w: tensor<5x131xf32>) -> tensor<1031x131xf32> {
          %y = graph.contract %x, %w batch [] x [] over [1] x [0]
              : (tensor<1031x5xf32>, tensor<5x131xf32>) -> tensor<1031x131xf32>
          %zero = graph.constant 0.0 : f32
          %sums = graph.reduce %y from %zero over [1] : tensor<1031x131xf32> -> tensor<1031xf32> combine graph.add
          %all = graph.broadcast %sums to [1031, 131] dims [0] : tensor<1031xf32> -> tensor<1031x131xf32>
          %z = graph.sub %y, %all : tensor<1031x131xf32>
          return %z : tensor<1031x131xf32>
        }";
    check(text, &[&[1031, 5], &[5, 131]]);
}

#[test]
fn there_may_be_any_number_of_rows() {
    let text = "
        func.func @main(%x: tensor<?x5xf32>, %w: tensor<5x512xf32>) -> tensor<?x512xf32> {
          %y = graph.contract %x, %w batch [] x [] over [1] x [0]
              : (tensor<?x5xf32>, tensor<5x512xf32>) -> tensor<?x512xf32>
          %z = graph.abs %y : tensor<?x512xf32>
          return %z : tensor<?x512xf32>
        }";
    for rows in [0, 1, 261] {
        check(text, &[&[rows, 5], &[5, 512]]);
    }
}

#[test]
fn a_convolution_has_an_epilogue() {
    let text = "
        func.func @main(%x: tensor<3x41x39x2xf32>, %w: tensor<3x3x2x33xf32>) -> tensor<3x39x37x33xf32> {
          %y = graph.convolution %x, %w strides [1, 1] dilations [1, 1] groups 1
              : (tensor<3x41x39x2xf32>, tensor<3x3x2x33xf32>) -> tensor<3x39x37x33xf32>
          %z = graph.abs %y : tensor<3x39x37x33xf32>
          return %z : tensor<3x39x37x33xf32>
        }";
    check(text, &[&[3, 41, 39, 2], &[3, 3, 2, 33]]);
}

#[test]
fn a_depthwise_convolution_has_an_epilogue() {
    let text = "
        func.func @main(%x: tensor<2x83x79x43xf32>, %w: tensor<3x3x1x43xf32>) -> tensor<2x41x39x43xf32> {
          %y = graph.convolution %x, %w strides [2, 2] dilations [1, 1] groups 43
              : (tensor<2x83x79x43xf32>, tensor<3x3x1x43xf32>) -> tensor<2x41x39x43xf32>
          %z = graph.abs %y : tensor<2x41x39x43xf32>
          return %z : tensor<2x41x39x43xf32>
        }";
    check(text, &[&[2, 83, 79, 43], &[3, 3, 1, 43]]);
}
