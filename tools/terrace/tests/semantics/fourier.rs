//! Fourier transforms, against their definition.

use std::f64::consts::TAU;
use std::num::NonZeroUsize;

use terrace::{Backend, Compiler, Element, Scalar, Tensor, array};

use crate::harness::{Program, compile};

const LINES: &str = "tensor<?x?x?xELEMENT>";

/// A transform along the middle dimension, with this many operands and these flags.
fn transform(operands: usize, flags: &str, element: Element) -> String {
    let (parts, types) = (["%x", "%y"][..operands].join(", "), vec![LINES; operands].join(", "));
    let ops = match flags.contains("inverse half") {
        true => format!("%r = graph.fft {parts} along 1 {flags} length [%n] : {types}\nreturn %r, %r"),
        false => format!("%r:2 = graph.fft {parts} along 1 {flags} : {types}\nreturn %r#0, %r#1"),
    };
    format!("(%x: {LINES}, %y: {LINES}, %n: index) -> ({LINES}, {LINES}) {{ {ops} : {LINES}, {LINES} }}")
        .replace("ELEMENT", element.name())
}

fn noise(element: Element, shape: &[i64], seed: f64) -> Tensor {
    Tensor::from_elements(element, shape, (1..).map(|k| Scalar::float(element, (f64::from(k).powi(2) * seed).sin())))
        .unwrap()
}

/// One element of the transform, as a sum.
fn by_definition(parts: &[Tensor], flags: &str, n: i64, [outer, k, inner]: [i64; 3]) -> [f64; 2] {
    let stored = |part: usize, j| parts.get(part).map_or(0.0, |it| it.at(&[outer, j, inner]).unwrap().to_f64());
    let (mut real, mut imag) = (0.0, 0.0);
    for j in 0..n {
        let is_mirrored = j >= parts[0].shape()[1];
        let (x, y) = if is_mirrored { (stored(0, n - j), -stored(1, n - j)) } else { (stored(0, j), stored(1, j)) };
        let turn = if flags.contains("inverse") { TAU } else { -TAU };
        let (sin, cos) = (turn * (j * k % n) as f64 / n as f64).sin_cos();
        real += x * cos - y * sin;
        imag += x * sin + y * cos;
    }
    let parts = if flags.contains("inverse half") { [real; 2] } else { [real, imag] };
    parts.map(|part| if flags.contains("scaled") { part / n as f64 } else { part })
}

#[test]
fn every_kind_follows_the_definition_at_any_length() {
    let kinds =
        [(2, ""), (2, "inverse scaled"), (1, "scaled"), (1, "inverse"), (1, "half"), (2, "inverse half scaled")];
    let shapes = [[2, 1, 1], [3, 2, 1], [1, 7, 11], [70, 8, 1], [3, 12, 3], [1, 67, 1], [1, 74, 1], [0, 4, 2]];
    for (element, tolerance) in [(Element::F32, 1e-6), (Element::F64, 4e-15)] {
        for ((operands, flags), backend) in
            kinds.iter().flat_map(|&it| [(it, Backend::Cranelift), (it, Backend::Interpreter)])
        {
            let executable = compile(&Compiler::default().backend(backend), &transform(operands, flags, element));
            for [outer, n, inner] in shapes {
                let given = if flags.contains("inverse half") { n / 2 + 1 } else { n };
                let [x, y] = [0.7, 1.9].map(|seed| noise(element, &[outer, given, inner], seed));
                let arguments = [x, y, Tensor::scalar(Scalar::index(n))];
                let results = executable.run(&arguments).unwrap();
                assert_eq!(results[0].shape(), [outer, if flags == "half" { n / 2 + 1 } else { n }, inner]);
                terrace_core::for_each_index(results[0].shape(), |index| {
                    let expected = by_definition(&arguments[..operands], flags, n, index.try_into().unwrap());
                    for (result, expected) in results.iter().zip(expected) {
                        let error = (result.at(index)?.to_f64() - expected).abs();
                        assert!(error <= tolerance * n as f64, "{backend:?}, {flags}, {n}, {index:?}: {error}");
                    }
                    Ok::<(), terrace::Diagnostic>(())
                })
                .unwrap();
            }
        }
    }
}

#[test]
fn results_do_not_depend_on_the_threads() {
    for shape in [[301, 6, 1], [37, 1000, 1], [3, 250, 29]] {
        let [x, y] = [0.7, 1.9].map(|seed| noise(Element::F32, &shape, seed));
        let arguments = [x, y, Tensor::scalar(Scalar::index(0))];
        let [one, three] = [1, 3].map(|threads| {
            let compiler = Compiler::default().threads(NonZeroUsize::new(threads).unwrap());
            compile(&compiler, &transform(2, "", Element::F32)).run(&arguments).unwrap()
        });
        assert!(one == three);
    }
}

#[test]
fn sizes_are_checked_and_may_be_zero() {
    Program::new(&transform(2, "inverse half scaled", Element::F64))
        .gives(&["1x2x1: 4 2", "1x2x1: nan nan", "2"], &["1x2x1: 3 1", "1x2x1: 3 1"])
        .gives(&["1x1x1: 4", "1x1x1: 0", "0"], &["1x0x1:", "1x0x1:"])
        .fails(&["1x2x1: 4 2", "1x2x1: 0 0", "4"], "half a spectrum")
        .fails(&["1x1x1: 4", "1x1x1: 0", "-1"], "half a spectrum")
        .fails(&["1x2x1: 4 2", "1x1x1: 0", "2"], "shapes");
    Program::new(&transform(1, "half", Element::F32)).gives(&["1x0x2:", "0x0x0:", "0"], &["1x1x2: 0 0", "1x1x2: 0 0"]);
}

#[test]
fn a_transform_that_is_interpreted_counts_as_a_host_op() {
    let text = transform(2, "", Element::F32);
    let count = |compiler: Compiler| compile(&compiler, &text).host_ops().len();
    assert_eq!(count(Compiler::default()), 0);
    assert_eq!(count(Compiler::default().strict_fp(true)), 1);
    assert_eq!(count(Compiler::default().backend(Backend::GpuSim)), 1);
}

#[test]
fn arrays_have_transforms() {
    let x = array::Array::from(Tensor::new(&[2, 3], &[1.0, 2.0, 6.0, 0.0, -3.0, 0.0]).unwrap());
    let numbers = |array: array::Array| array.value().unwrap().to_vec::<f64>().unwrap();
    assert_eq!(numbers(x.fft(0).real()), [1.0, -1.0, 6.0, 1.0, 5.0, 6.0]);
    for back in [x.rfft(-1).irfft(-1, true), x.rfft(0).irfft(0, false), x.fft(1).ifft(1).real()] {
        assert!(numbers(back).iter().zip(numbers(x.clone())).all(|(found, expected)| (found - expected).abs() < 1e-14));
    }
}
