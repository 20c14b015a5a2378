//! Factorizations, solves and sorts. A static size is unrolled, and a dynamic one is not.

use terrace::{Backend, Compiler, Element, Scalar, Tensor};

use crate::harness::{Program, assert_close, compile, function};

/// The program with its sizes, and with each that is written `[n]` dynamic.
fn both_forms(text: &str) -> [Program; 2] {
    let fixed = text.replace(['[', ']'], "");
    let pieces = text.split('[').map(|piece| piece.split_once(']').map_or(piece, |(_, rest)| rest));
    [Program::new(&fixed), Program::new(&Vec::from_iter(pieces).join("?"))]
}

#[test]
fn a_matrix_that_is_not_positive_definite_has_a_factor_of_nan() {
    let ty = "tensor<[2]x[2]x[2]xf32>";
    for program in both_forms(&function(&format!("%a: {ty}"), &format!("%r = graph.cholesky %a : {ty}"), ty)) {
        program
            .gives(&["2x2x2: 4 nan 2 10  1 7 2 1"], &["2x2x2: 2 0 1 3  nan 0 nan nan"])
            .gives(&["2x2x2: 1 1 1 1  0 0 0 1"], &["2x2x2: nan 0 nan nan  nan 0 nan nan"]);
    }
}

#[test]
fn lu_takes_the_first_largest_pivot_and_survives_a_zero() {
    let (matrix, list) = ("tensor<[3]x[3]xf64>", "tensor<[3]xi64>");
    let text = format!(
        "(%a: {matrix}) -> ({matrix}, {list}, {list}) {{
           %r:3 = graph.lu %a : {matrix}
           return %r#0, %r#1, %r#2 : {matrix}, {list}, {list}
         }}"
    );
    for program in both_forms(&text) {
        program
            .gives(&["3x3: 1 2 3  -4 4 8  4 2 0"], &["3x3: -4 4 8  -1 6 8  -0.25 0.5 1", "1 2 2", "1 2 0"])
            .gives(&["3x3: 0 1 2  0 2 4  0 4 16"], &["3x3: 0 1 2  0 4 16  0 0.5 -4", "0 2 2", "0 2 1"]);
    }
}

#[test]
fn a_solve_reads_one_triangle() {
    let (matrix, rhs) = ("tensor<[2]x[2]xf16>", "tensor<[2]x1xf16>");
    for (flags, a, x) in [
        ("", "2x2: 2 nan 1 4", "3 1.25"),
        ("transposed", "2x2: 2 nan 1 4", "2 2"),
        ("upper unit_diagonal", "2x2: nan 3 nan nan", "-18 8"),
        ("upper transposed", "2x2: 2 1 nan 4", "3 1.25"),
    ] {
        let ops = format!("%r = graph.triangular_solve %a, %b {flags} : {matrix}, {rhs}");
        for program in both_forms(&function(&format!("%a: {matrix}, %b: {rhs}"), &ops, rhs)) {
            program.gives(&[a, "6 8"], &[x]);
        }
    }
}

#[test]
fn the_shapes_of_a_system_are_checked() {
    let ty = "tensor<?x?xf64>";
    let ops = format!("%l = graph.cholesky %a : {ty}\n%r = graph.triangular_solve %l, %b : {ty}, {ty}");
    Program::new(&function(&format!("%a: {ty}, %b: {ty}"), &ops, ty))
        .gives(&["0x0:", "0x2:"], &["0x2:"])
        .gives(&["1x1: 4", "1x0:"], &["1x0:"])
        .fails(&["1x2: 1 1", "1x1: 1"], "not square")
        .fails(&["1x1: 1", "2x1: 1 1"], "shapes do not match");
}

#[test]
fn a_sort_keeps_equal_keys_in_order() {
    let (keys, values) = ("tensor<[5]x2xf32>", "tensor<[5]x2xi8>");
    let text = format!(
        "(%k: {keys}, %v: {values}) -> ({keys}, {values}) {{
           %r:2 = graph.sort %k, %v along 0 : {keys}, {values} precedes(%a: f32, %x: i8, %b: f32, %y: i8) {{
             %less = graph.compare lt, %a, %b : f32
             graph.yield %less : i1
           }}
           return %r#0, %r#1 : {keys}, {values}
         }}"
    );
    let programs = both_forms(&text);
    for program in &programs {
        program
            .gives(&["2 5 0 4 2 3 -0 2 1 1", "0 0 1 1 2 2 3 3 4 4"], &["0 1 -0 2 1 3 2 4 2 5", "1 4 3 3 4 2 0 1 2 0"]);
    }
    programs[1]
        .gives(&["", ""], &["", ""])
        .gives(&["2 1", "3 4"], &["2 1", "3 4"])
        .fails(&["2 1", ""], "shapes differ");
}

#[test]
fn the_library_agrees_with_the_interpreter_on_any_number_of_threads() {
    let text = "(%a: tensor<?x?x?xf64>, %b: tensor<?x?x?xf64>) -> (tensor<?x?x?xf64>, tensor<?x?x?xf64>, tensor<?x?xi64>, tensor<?x?xi64>) {
        %l = graph.cholesky %a : tensor<?x?x?xf64>
        %y = graph.triangular_solve %l, %b transposed : tensor<?x?x?xf64>, tensor<?x?x?xf64>
        %r:3 = graph.lu %b : tensor<?x?x?xf64>
        return %y, %r#0, %r#1, %r#2 : tensor<?x?x?xf64>, tensor<?x?x?xf64>, tensor<?x?xi64>, tensor<?x?xi64>
    }";
    let run = |compiler: Compiler, arguments: &[Tensor]| compile(&compiler, text).run(arguments).unwrap();
    for [batch, rows, columns] in [[4, 40, 70], [1, 70, 3], [2, 3, 0], [0, 3, 3]] {
        let matrices = |columns: i64, diagonal: f64| {
            let noise =
                |at: &[i64]| ((at[0] + 3 * at[1] * at[1] + 7 * at[1] * at[2] + at[2] + 1) as f64).powf(1.5).sin();
            let element = |at: &[i64]| Ok(Scalar::from(noise(at) + if at[1] == at[2] { diagonal } else { 0.0 }));
            Tensor::from_fn(Element::F64, &[batch, rows, columns], element).unwrap()
        };
        let arguments = [matrices(rows, rows as f64 + 1.0), matrices(columns, 0.0)];
        let expected = run(Compiler::default().backend(Backend::Interpreter), &arguments);
        let [alone, together] =
            [1, 2].map(|threads| run(Compiler::default().threads(threads.try_into().unwrap()), &arguments));
        assert_close(&alone, &expected, 1e-10, "the library");
        assert_close(&together, &alone, 0.0, "two threads");
        assert_close(&run(Compiler::default().strict_fp(true), &arguments), &expected, 0.0, "the loops");
    }
}

#[test]
fn a_large_lu_factorization_is_the_same_on_any_number_of_threads() {
    let text = "(%a: tensor<?x?x?xf64>) -> (tensor<?x?x?xf64>, tensor<?x?xi64>, tensor<?x?xi64>) {
        %r:3 = graph.lu %a : tensor<?x?x?xf64>
        return %r#0, %r#1, %r#2 : tensor<?x?x?xf64>, tensor<?x?xi64>, tensor<?x?xi64>
    }";
    // In a batch, the second matrix is singular.
    for [batch, rows] in [[1, 192], [1, 193], [3, 250]] {
        let noise = |at: &[i64]| ((at[0] + 3 * at[1] * at[1] + 7 * at[1] * at[2] + at[2] + 1) as f64).powf(1.5).sin();
        let element = |at: &[i64]| Ok(Scalar::from(if at[0] == 1 && at[2] == 100 { 0.0 } else { noise(at) }));
        let arguments = [Tensor::from_fn(Element::F64, &[batch, rows, rows], element).unwrap()];
        let run = |compiler: Compiler| compile(&compiler, text).run(&arguments).unwrap();
        let [alone, together] = [1, 2].map(|threads| run(Compiler::default().threads(threads.try_into().unwrap())));
        assert_close(&alone, &run(Compiler::default().strict_fp(true)), 1e-9, "the loops");
        assert_close(&together, &alone, 0.0, "two threads");
    }
}

#[test]
fn the_least_keys_come_in_order_and_must_exist() {
    let ops = "%r = graph.arg_sort %keys first [%count] : tensor<2x?xi32>";
    let ops = format!("%word = graph.extract %k[] : tensor<i64>\n%count = graph.convert %word : i64 to index\n{ops}");
    let keys = "5 min max 5  max max min max";
    Program::new(&function("%keys: tensor<2x?xi32>, %k: tensor<i64>", &ops, "tensor<2x?xi64>"))
        .gives(&[keys, "4"], &["1 0 3 2  2 0 1 3"])
        .gives(&[keys, "2"], &["1 0  2 0"])
        .gives(&[keys, "0"], &[""])
        .gives(&["", "0"], &[""])
        .fails(&[keys, "5"], "out of range")
        .fails(&[keys, "-1"], "");
    let ops = "%r = graph.arg_sort %keys first [3] : tensor<2x6xi64>";
    Program::new(&function("%keys: tensor<2x6xi64>", ops, "tensor<2x3xi64>"))
        .gives(&["max min 1 min 0 1  max max max max max max"], &["1 3 4  0 1 2"]);
}

/// The lengths reach both of the routine's sorts. The keys have many ties, few, or differ only in bits that a first sort drops.
#[test]
fn long_lines_of_keys_are_sorted_stably_on_any_number_of_threads() {
    const LINES: i64 = 3;
    let noise =
        |at: i64| (at + 1).wrapping_mul(0x5851_F42D_4C95_7F2D).rotate_left(29).wrapping_mul(0x2545_F491_4F6C_DD1D);
    let patterns: [&dyn Fn(i64) -> i64; 6] = [
        &noise,
        &|at| noise(at) % 5,
        &|at| (noise(at) & i64::MIN) | ((noise(at) >> 9) & 0x3_0000_00FF),
        &|at| at,
        &|at| -at,
        &|_| 7,
    ];
    for (element, threads) in [(Element::I32, 1), (Element::I64, 2)] {
        let ty = format!("tensor<?x?x{element}>");
        let ops =
            format!("%count = graph.dim %like, 0 : tensor<?xi8>\n%r = graph.arg_sort %keys first [%count] : {ty}");
        let text = function(&format!("%keys: {ty}, %like: tensor<?xi8>"), &ops, "tensor<?x?xi64>");
        let interpreter = compile(&Compiler::default().backend(Backend::Interpreter), &text);
        let compiled = compile(&Compiler::default().threads(threads.try_into().unwrap()), &text);
        for (length, count) in
            [(1, 1), (40, 39), (511, 511), (512, 512), (700, 1), (5000, 5000), (5000, 7), (5000, 900)]
        {
            for (number, pattern) in patterns.iter().enumerate() {
                let key = |at: &[i64]| Ok(Scalar::int(element, pattern(at[0] * length + at[1])));
                let keys = Tensor::from_fn(element, &[LINES, length], key).unwrap();
                let arguments = [keys, Tensor::zeros(Element::I8, &[count]).unwrap()];
                let context = format!("{count} of {length} keys of {element}, in pattern {number}");
                assert_close(&compiled.run(&arguments).unwrap(), &interpreter.run(&arguments).unwrap(), 0.0, &context);
            }
        }
    }
}
