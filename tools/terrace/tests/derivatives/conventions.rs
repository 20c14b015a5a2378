//! Derivatives that finite differences cannot judge: at kinks, through roundings, and where the program overrides them.

use crate::harness::Function;

/// The function whose last op, among `ops`, defines the result `%r`. `!v` is a vector of four.
fn function(arguments: &str, ops: &str, result: &str) -> Function {
    let text = format!("!v = tensor<4xf64>\nfunc.func @f({arguments}) -> {result} {{\n{ops}\nreturn %r : {result}\n}}");
    Function::new(text, "f")
}

#[test]
fn ties_share_the_derivative() {
    let f = function("%x: !v, %y: !v", "%r = graph.max %x, %y : !v", "!v");
    f.reverse(&[0, 1], "").gives(&["1,2,3,4", "1,3,2,4", "2,2,2,6"], &["1,3,3,4", "1,0,2,3", "1,2,0,3"]);
    f.forward(&[0]).gives(&["1,2,3,4", "1,3,2,4", "2,2,2,6"], &["1,3,3,4", "1,0,2,3"]);

    let ops = "%start = graph.constant 9.0 : f64
               %r = graph.reduce %x from %start over [0] : !v -> tensor<f64> combine graph.min";
    let f = function("%x: !v", ops, "tensor<f64>");
    f.reverse(&[0], "").gives(&["1,2,1,1", "6"], &["1", "2,0,2,2"]);
    f.forward(&[0]).gives(&["1,2,1,1", "1,50,2,3"], &["1", "2"]);
}

#[test]
fn the_initial_value_takes_part_in_a_tie() {
    let ops = "%r = graph.reduce %x from %start over [0] : !v -> tensor<f64> combine graph.max";
    let f = function("%x: !v, %start: f64", ops, "tensor<f64>");
    f.reverse(&[0, 1], "").gives(&["2,1,2,1", "2", "6"], &["2", "2,0,2,0", "2"]);
    f.reverse(&[0], "").gives(&["2,1,2,1", "2", "6"], &["2", "2,0,2,0"]);
    f.forward(&[1]).gives(&["2,1,2,1", "2", "6"], &["2", "2"]);
}

#[test]
fn many_half_precision_terms_add_up() {
    let ops = "%all = graph.broadcast %x to [1024] dims [] : bf16 -> tensor<1024xbf16>
               %zero = graph.constant 0.0 : bf16
               %r = graph.reduce %all from %zero over [0] : tensor<1024xbf16> -> tensor<bf16> combine graph.add";
    function("%x: bf16", ops, "tensor<bf16>").reverse(&[0], "").gives(&["0", "1"], &["0", "1024"]);
}

#[test]
fn ties_in_a_window_share_the_derivative() {
    let ops = "%start = graph.constant 0.0 : f64
               %r = graph.reduce_window %x from %start window [3] strides [1] dilations [1]
                 : !v -> tensor<2xf64> combine graph.max";
    let f = function("%x: !v", ops, "tensor<2xf64>");
    f.reverse(&[0], "").gives(&["2,2,2,1", "3,8"], &["2,2", "1,5,5,0"]);
    f.forward(&[0]).gives(&["2,2,2,1", "3,6,12,50"], &["2,2", "7,9"]);
}

#[test]
fn a_product_with_zeros_has_a_finite_derivative() {
    let ops = "%one = graph.constant 1.0 : f64
               %r = graph.reduce %x from %one over [0] : !v -> tensor<f64> combine graph.mul";
    let gradient = function("%x: !v", ops, "tensor<f64>").reverse(&[0], "");
    gradient.gives(&["2,0,3,4", "1"], &["0", "0,24,0,0"]);
    gradient.gives(&["2,0,3,0", "1"], &["0", "0,0,0,0"]);
}

#[test]
fn powers_of_zero_and_to_zero_have_finite_derivatives() {
    let gradient = function("%x: !v, %y: !v", "%r = graph.pow %x, %y : !v", "!v").reverse(&[0, 1], "");
    gradient.gives(&["0,0,0,1", "0,1,2,0", "1,1,1,1"], &["1,0,0,1", "0,1,0,0", "0,0,0,0"]);
}

#[test]
fn the_slope_of_a_magnitude_at_zero_is_zero() {
    let f = function("%x: !v", "%r = graph.abs %x : !v", "!v");
    f.reverse(&[0], "").gives(&["-2,-0,0,2", "3,3,3,3"], &["2,0,0,2", "-3,0,0,3"]);
    f.forward(&[0]).gives(&["-2,-0,0,2", "3,3,3,3"], &["2,0,0,2", "-3,0,0,3"]);
}

#[test]
fn a_conversion_converts_the_derivative() {
    for narrow in ["f32", "f16", "bf16"] {
        let ops = format!(
            "%narrow = graph.convert %x : f64 to {narrow}
             %square = graph.mul %narrow, %narrow : {narrow}
             %r = graph.convert %square : {narrow} to f64"
        );
        let f = function("%x: f64", &ops, "f64");
        f.reverse(&[0], "").gives(&["1.5", "2"], &["2.25", "6"]);
        f.forward(&[0]).gives(&["1.5", "2"], &["2.25", "6"]);
    }
}

#[test]
fn integers_and_stopped_values_are_constants() {
    for ops in [
        "%whole = graph.convert %x : f64 to i32\n%c = graph.convert %whole : i32 to f64",
        "%c = autodiff.stop_gradient %x : f64",
    ] {
        let f = function("%x: f64", &format!("{ops}\n%r = graph.mul %c, %x : f64"), "f64");
        f.reverse(&[0], "").gives(&["3", "1"], &["9", "3"]);
        f.forward(&[0]).gives(&["3", "1"], &["9", "3"]);
        f.reverse(&[0], "").forward(&[0]).gives(&["3", "1", "1"], &["9", "3", "3", "0"]);
    }
}

#[test]
fn a_custom_rule_overrides_the_function() {
    let text = "
        func.func @floor(%x: f64) -> f64 {
          %y = graph.floor %x : f64
          return %y : f64
        }
        func.func @times_argument(%x: f64, %y: f64, %d: f64) -> f64 {
          %r = graph.mul %x, %d : f64
          return %r : f64
        }
        func.func @times_result(%x: f64, %y: f64, %d: f64) -> f64 {
          %r = graph.mul %y, %d : f64
          return %r : f64
        }
        func.func @f(%x: f64) -> f64 {
          %y = autodiff.custom @floor(%x) forward @times_argument reverse @times_result : (f64) -> f64
          return %y : f64
        }";
    let f = Function::new(text.to_owned(), "f");
    f.gives(&["2.5"], &["2"]);
    f.forward(&[0]).gives(&["2.5", "4"], &["2", "10"]);
    f.reverse(&[0], "").gives(&["2.5", "4"], &["2", "8"]);
}
