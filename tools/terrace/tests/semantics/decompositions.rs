//! QR, eigenvalues, singular values and tridiagonal solves, with dynamic sizes and through `terrace::array`.

use terrace::array::Array;
use terrace::{Compiler, Element, Scalar, Tensor};

use crate::harness::{Program, assert_close, compile, function};

const MATRIX: &str = "tensor<?x?xf64>";
const LIST: &str = "tensor<?xf64>";

/// The program that gives one result of an op on a matrix.
fn result_of(op: &str, [position, count]: [usize; 2], ty: &str) -> Program {
    Program::new(&format!(
        "(%a: {MATRIX}) -> {ty} {{\n%r:{count} = graph.{op} : {MATRIX}\nreturn %r#{position} : {ty}\n}}"
    ))
}

#[test]
fn qr_reflects_as_lapack_does() {
    result_of("qr %a", [0, 2], MATRIX)
        .gives(&["2x1: 3 4"], &["2x1: -5 0.5"])
        .gives(&["2x2: -2 7 0 3"], &["2x2: -2 7 0 3"])
        .gives(&["0x2:"], &["0x2:"]);
}

#[test]
fn values_are_sorted_and_nan_spreads_to_all() {
    result_of("eigh %a", [0, 2], LIST)
        .gives(&["2x2: 4 nan 0 -1"], &["-1 4"])
        .gives(&["2x2: 4 0 inf -1"], &["nan nan"])
        .gives(&["0x0:"], &["0:"])
        .fails(&["1x2: 1 1"], "not square");
    result_of("svd %a", [0, 3], LIST).gives(&["2x3: 1 0 0  0 -2 0"], &["2 1"]).gives(&["1x2: nan 1"], &["nan"]);
    result_of("eig %a", [1, 6], LIST).gives(&["2x2: 0 -4 4 0"], &["4 -4"]).gives(&["0x0:"], &["0:"]);
    result_of("schur %a vectors", [0, 4], MATRIX)
        .gives(&["2x2: 1 0 5 2"], &["2x2: 2 5 0 1"])
        .gives(&["0x0:"], &["0x0:"]);
}

#[test]
fn the_full_vectors_of_an_empty_matrix_are_the_axes() {
    result_of("svd %a vectors full", [1, 3], MATRIX).gives(&["2x0:"], &["2x2: 1 0 0 1"]).gives(&["0x2:"], &["0x0:"]);
}

#[test]
fn a_tridiagonal_solve_swaps_rows_and_reads_only_the_bands() {
    let ops = format!("%r, %row = graph.tridiagonal_solve %l, %d, %u, %b : {LIST}, {LIST}, {LIST}, {MATRIX}");
    Program::new(&function(&format!("%l: {LIST}, %d: {LIST}, %u: {LIST}, %b: {MATRIX}"), &ops, MATRIX))
        .gives(&["nan 2", "0 0", "4 nan", "2x1: 8 6"], &["2x1: 3 2"])
        .gives(&["0 1", "1 1", "1 0", "2x1: 8 6"], &["2x1: nan nan"])
        .gives(&["0:", "0:", "0:", "0x3:"], &["0x3:"])
        .fails(&["0", "1 1", "1 0", "2x1: 8 6"], "the operands' shapes");
}

fn numbers(shape: &[i64]) -> Tensor {
    let number = |at: i64| Scalar::float(Element::F64, ((at * at * 7919) % 1009) as f64 / 500.0 - 1.0);
    Tensor::from_elements(Element::F64, shape, (0..shape.iter().product()).map(number)).unwrap()
}

#[test]
fn threads_change_no_bit() {
    let ty = "tensor<9x20x20xf64>";
    let text = format!("(%a: {ty}) -> {ty} {{\n%r:3 = graph.svd %a vectors : {ty}\nreturn %r#1 : {ty}\n}}");
    let compilers = [Compiler::default().threads(3.try_into().unwrap()), Compiler::default().strict_fp(true)];
    let [shared, interpreted] = compilers.map(|it| compile(&it, &text).run(&[numbers(&[9, 20, 20])]).unwrap());
    assert_close(&shared, &interpreted, 0.0, "an SVD");
}

#[test]
fn the_factors_of_an_array_multiply_to_it() {
    let a = Array::from(numbers(&[4, 4]));
    let symmetric = a.matmul(&a.transpose());
    let ((q, r), (u, s, vt), (w, v), (t, z)) = (a.qr(), a.svd(), symmetric.eigh(), a.schur());
    let pairs = [
        (q.matmul(&r), a.clone()),
        ((u * &s).matmul(&vt), a.clone()),
        (a.singular_values(), s),
        ((&v * w).matmul(&v.transpose()), symmetric),
        (z.matmul(&t).matmul(&z.transpose()), a.clone()),
        (a.eig().0.abs().product(..), a.singular_values().product(..)),
        (a.sum(0).solve_tridiagonal(&(a.sum(0) * 0.0), &(a.sum(0) * 0.0), &a.sum(1)), a.sum(1) / a.sum(0)),
    ];
    for (position, (found, expected)) in pairs.into_iter().enumerate() {
        assert_close(&[found.value().unwrap()], &[expected.value().unwrap()], 1e-12, &format!("pair {position}"));
    }
}
