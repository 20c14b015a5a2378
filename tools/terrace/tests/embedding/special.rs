//! The special functions. The known values are mpmath's.

use std::f64::consts::LN_2;

use terrace::Element::{F32, F64};
use terrace::array::{Array, Function, Lazy, grad};
use terrace::{Backend, Compiler, Tensor};

use crate::numbers;

/// A function, three arguments, and its values there.
type Case = (fn(&Array) -> Array, [f64; 3], [f64; 3]);

const DIFFERENTIABLE: &[Case] = &[
    (Array::softplus, [-30.0, 0.0, 800.0], [9.357622968839737e-14, LN_2, 800.0]),
    (Array::log1mexp, [-40.0, -0.5, -0.1], [-4.248354255291589e-18, -0.9327521295671886, -2.3521684610440907]),
    (|x| x.xlogy(3), [-2.0, 0.0, 0.5], [-2.1972245773362196, 0.0, 0.5493061443340549]),
    (Array::gamma, [-2.5, 0.25, 5.0], [-0.9453087204829419, 3.625609908221908, 24.0]),
    (Array::lgamma, [-2.5, 0.25, 30.0], [-0.056243716497674054, 1.2880225246980774, 71.25703896716801]),
    (Array::digamma, [-2.5, 1.0, 30.0], [1.103156640645243, -0.5772156649015329, 3.384438132685525]),
    (|x| x.polygamma(2), [-2.25, 1.0, 30.0], [123.89694977406016, -2.4041138063191885, -0.0011487652037286]),
    (|x| x.zeta(1.5), [1.5, 2.0, 7.0], [1.9481108228086432, 0.9348022005446793, 0.06035822750419901]),
    (Array::erfinv, [-0.999, 0.0, 0.3], [-2.3267537655135246, 0.0, 0.2724627147267543]),
    (Array::erfcinv, [0.001, 0.5, 1.999], [2.3267537655135246, 0.4769362762044699, -2.3267537655135464]),
    (Array::erfcx, [-3.0, 0.5, 40.0], [16205.988853999586, 0.6156903441929259, 0.014100335983377814]),
    (Array::i0, [-3.0, 0.0, 25.0], [4.8807925858650245, 1.0, 5774560606.4663105]),
    (Array::i1, [-3.0, 0.0, 25.0], [-3.9533702174026093, 0.0, 5657865129.878701]),
    (Array::i0e, [-3.0, 0.5, 25.0], [0.2430003541618254, 0.6450352704491501, 0.0801967735474367]),
    (Array::i1e, [-3.0, 0.5, 25.0], [-0.19682671329730086, 0.1564208031848717, 0.07857611331929278]),
];

const ITERATED: &[Case] = &[
    (|x| x.iv(2.5), [0.0, 3.0, 60.0], [0.0, 1.5153394466819652, 5.592522669418157e24]),
    (|x| x.ive(-1.5), [0.5, 3.0, 900.0], [-1.1868508296786484, 0.1527917158761246, 0.013283300373366221]),
    (|x| x.gammainc(2), [0.0, 0.5, 6.0], [0.0, 0.09020401043104986, 0.9826487347633355]),
    (|x| x.gammainc(2000), [1800.0, 2000.0, 2050.0], [1.8907865484211178e-6, 0.5029735484442025, 0.8678507404035056]),
    (|x| x.gammaincc(0.01), [0.001, 0.5, 60.0], [0.061429347473871014, 0.0056267561939671844, 1.5046561796622155e-30]),
    (|x| x.betainc(0.05, 4), [0.001, 0.5, 1.0], [0.774514823842608, 0.9985895046690472, 1.0]),
];

fn vector(numbers: &[f64; 3]) -> Tensor {
    Tensor::new(&[3], numbers).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64) {
    let is_close = |(found, wanted): (&f64, &f64)| (found - wanted).abs() <= tolerance * wanted.abs();
    assert!(found.len() == wanted.len() && found.iter().zip(wanted).all(is_close), "{found:?} is not {wanted:?}");
}

#[test]
fn they_have_their_known_values() {
    for (function, arguments, values) in DIFFERENTIABLE.iter().chain(ITERATED) {
        let program = Function::build(|| function(&Array::argument("x", F64, ["n"]))).unwrap();
        for backend in [Backend::Cranelift, Backend::Interpreter] {
            let executable = Compiler::default().backend(backend).compile(&program).unwrap();
            assert_close(&executable.run(&[vector(arguments)]).unwrap()[0].to_vec().unwrap(), values, 1e-12);
        }
    }
}

/// Some have shorter formulas for `f32`.
#[test]
fn in_f32_they_are_their_values_in_f64_rounded() {
    let magnitudes = (-1490..1270).map(|tenths| (f64::from(tenths) / 10.0).exp2() as f32);
    let near_zeros = [1.0_f32, 1.461_632_1, 2.0].into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
    let fractions = (0..3000).map(|step| step as f32 / 97.0);
    let points = magnitudes.chain(near_zeros).chain(fractions).chain([f32::MAX, f32::INFINITY, f32::NAN]);
    let points = Vec::from_iter(points.flat_map(|x| [x, -x]));
    for function in [Array::lgamma, Array::digamma, Array::i0e, Array::i1e] {
        let [narrow, wide] = [F32, F64].map(|element| {
            let program = Function::build(|| function(&Array::argument("x", F32, ["n"]).cast(element)).cast(F32));
            let argument = Tensor::new(&[points.len() as i64], &points).unwrap();
            terrace::compile(program.unwrap()).unwrap().run(&[argument]).unwrap()[0].to_vec::<f32>().unwrap()
        });
        for ((x, narrow), wide) in points.iter().zip(narrow).zip(wide) {
            let is_neighbor = (wide.next_down()..=wide.next_up()).contains(&narrow);
            assert!(is_neighbor || (narrow.is_nan() && wide.is_nan()), "at {x}, {narrow} is not {wide}");
        }
    }
}

#[test]
fn their_gradients_are_their_slopes() {
    const STEP: f64 = 1e-7;
    for (function, arguments, _) in DIFFERENTIABLE {
        let x = Array::from(vector(arguments));
        let [gradient, slope] = Lazy::new(Compiler::default().backend(Backend::Interpreter)).scope(|| {
            let slope = (function(&(&x + STEP)) - function(&(&x - STEP))) / (2.0 * STEP);
            [grad(&x, |x| function(x).sum(..)).1, slope]
        });
        assert_close(&numbers(&gradient), &numbers(&slope), 1e-5);
    }
}

#[test]
fn a_gradient_through_an_iteration_is_refused() {
    for (function, ..) in ITERATED {
        let program = Function::build(|| grad(&Array::argument("x", F64, ()), function).1).unwrap();
        let error = terrace::compile(program).expect_err("it has no derivative").to_string();
        assert!(error.contains("derivative") && error.contains(file!()), "{error}");
    }
}

#[test]
fn operands_are_floats_that_broadcast_together() {
    let shapes = crate::array(&[2, 1], &[1.0, 2.0]);
    let masses = Lazy::default().scope(|| crate::array(&[2], &[0.5, 6.0]).gammainc(&shapes));
    assert_eq!((masses.element().unwrap(), masses.shape().unwrap()), (F32, vec![2, 2]));
    assert_close(&numbers(&masses), &[0.39346934, 0.99752125, 0.09020401, 0.98264873], 1e-7);

    let error = Function::build(|| Array::from(Tensor::scalar(3)).lgamma()).unwrap_err();
    assert_eq!(error.diagnostic().message(), "`lgamma` is not defined on i32");
}
