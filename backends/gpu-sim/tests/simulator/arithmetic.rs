//! The simulator's arithmetic, also where upstream leaves a result undefined.

use terrace_core::{Element, Scalar, Tensor};
use terrace_dialects::graph::Function;

use crate::harness::load;

/// Applies an op to every pair of some numbers, and compares that with `expected`.
fn check_op(op: &str, from: Element, to: Element, expected: impl Fn(Scalar, Scalar) -> Scalar) {
    let (lowest, highest) = (Scalar::lowest(from), Scalar::highest(from));
    let samples = [0, 1, -1, 3, -7, 8, 64, 100].map(|number| Scalar::int(from, number));
    let samples = [&samples[..], &[lowest, highest]].concat();
    let text = format!(
        "!in = memref<10x{from}>  !out = memref<100x{to}>
        func.func private @kernel0(%block: index, %t: index, %x: !in, %y: !out) attributes {{kernel.threads = 10 : i64}} {{
          %a = buffer.load %x[%block] : !in
          %b = buffer.load %x[%t] : !in
          %c = {op}
          buffer.store %c, %y[%block * 10 + %t] : !out
          return
        }}
        func.func @main(%argument: !in) -> !out {{
          %x = buffer.alloc [10] {{device}} : !in
          %y = buffer.alloc [100] {{device}} : !out
          %result = buffer.output 0 : !out
          kernel.upload %argument, %x : !in
          kernel.launch_func @kernel0[10](%x, %y) : !in, !out
          kernel.download %y, %result : !out
          return %result : !out
        }}"
    );
    let mut caller = load(&text).unwrap();
    let results = caller.call(&[Tensor::from_elements(from, &[10], samples.clone()).unwrap()]).unwrap();
    for (i, actual) in results[0].iter().enumerate() {
        let (a, b) = (samples[i / 10], samples[i % 10]);
        let expected = Scalar::from_bits(to, expected(a, b).bits());
        assert!(
            actual == expected || actual.to_f64().is_nan() && expected.to_f64().is_nan(),
            "{op} of {a}, {b}: {actual}"
        );
    }
}

#[test]
fn the_quick_loops_agree_with_the_definitions() {
    use Function::*;
    let unsigned = |x: Scalar| Scalar::from_bits(x.element().to_unsigned(), x.bits());
    for ty in [Element::I8, Element::I32, Element::I64] {
        let signed_ops = [("addi", Add), ("subi", Sub), ("muli", Mul), ("andi", And), ("ori", Or), ("xori", Xor)];
        let others =
            [("minsi", Min), ("maxsi", Max), ("shli", ShiftLeft), ("shrui", ShiftRightLogical), ("divsi", Div)];
        for (name, function) in signed_ops.into_iter().chain(others) {
            check_op(&format!("arith.{name} %a, %b : {ty}"), ty, ty, |a, b| function.evaluate(&[a, b], ty));
        }
        for (name, function) in [("minui", Min), ("maxui", Max), ("remui", Rem)] {
            check_op(&format!("arith.{name} %a, %b : {ty}"), ty, ty, |a, b| {
                function.evaluate(&[a, b].map(unsigned), ty)
            });
        }
        check_op(&format!("arith.cmpi sle, %a, %b : {ty}"), ty, Element::I1, |a, b| (a.to_i64() <= b.to_i64()).into());
        check_op(&format!("arith.cmpi ugt, %a, %b : {ty}"), ty, Element::I1, |a, b| (a.bits() > b.bits()).into());
    }
    check_op("arith.extsi %a : i8 to i32", Element::I8, Element::I32, |a, _| Scalar::int(Element::I32, a.to_i64()));
    check_op("arith.extui %a : i8 to i32", Element::I8, Element::I32, |a, _| a);
    check_op("arith.sitofp %a : i8 to f32", Element::I8, Element::F32, |a, _| (a.to_i64() as f32).into());
    for ty in [Element::F32, Element::F64] {
        for (name, function) in [("addf", Add), ("subf", Sub), ("mulf", Mul), ("divf", Div), ("maximumf", Max)] {
            check_op(&format!("arith.{name} %a, %b : {ty}"), ty, ty, |a, b| function.evaluate(&[a, b], ty));
        }
        check_op(&format!("math.fma %a, %b, %a : {ty}"), ty, ty, |a, b| Fma.evaluate(&[a, b, a], ty));
        check_op(&format!("arith.cmpf ult, %a, %b : {ty}"), ty, Element::I1, |a, b| (a.to_f64() < b.to_f64()).into());
    }
}
