//! Complex numbers in the builder and in calls.

use terrace::array::{Array, Function, grad};
use terrace::{Complex, Element, Tensor};

use crate::{array, compilers, numbers};

const I: Complex<f32> = Complex::I;

fn parts(z: &Array) -> [Vec<f64>; 2] {
    [numbers(&z.real()), numbers(&z.imag())]
}

#[test]
fn arrays_compute_with_complex_numbers() {
    let z = array(&[2], &[3.0, 0.0]).complex(array(&[2], &[4.0, -2.0]));
    assert_eq!(numbers(&z.abs()), [5.0, 2.0]);
    assert_eq!(parts(&(&z * z.conj())), [[25.0, 4.0], [0.0, 0.0]]);
    assert_eq!(parts(&(&z * I + 1)), [[-3.0, 3.0], [3.0, 0.0]]);
    assert_eq!(parts(&z.mean(0)), [[1.5], [1.0]]);
    assert_eq!(parts(&z.matmul(&z)), [[-11.0], [24.0]]);
}

#[test]
fn a_complex_number_does_not_fit_a_real_array() {
    let error = (array(&[1], &[1.0]) * I).value().unwrap_err().to_string();
    assert!(error.contains("does not fit f32"), "{error}");
}

#[test]
fn a_gradient_is_the_conjugate_of_the_steepest_ascent() {
    let z = array(&[1], &[3.0]).complex(4.0);
    let (_, gradient) = grad(&z, |z| (z * z.conj()).real().sum(..));
    assert_eq!(parts(&gradient), [[6.0], [-8.0]]);
}

#[test]
fn every_backend_takes_and_gives_complex_numbers() {
    let square = Function::build(|| {
        let z = Array::argument("z", Element::C64, ["n"]);
        &z * &z
    });
    let (square, given) = (square.unwrap(), Tensor::new(&[2], &[I, I + 2.0]).unwrap());
    for compiler in compilers() {
        let results = compiler.compile(&square).unwrap().run(std::slice::from_ref(&given)).unwrap();
        assert_eq!(results, [Tensor::new(&[2], &[I * I, I * 4.0 + 3.0]).unwrap()]);
    }
}
