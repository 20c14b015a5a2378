//! Functions written in Rust.

use terrace::Element::{F32, I32, I64, U8};
use terrace::array::{
    Array, Function, grad, grad_with, if_else, kept, repeat, scan, scan_backward, switch, while_loop,
};
use terrace::{Error, Tensor};

use crate::{array, compilers, floats};

/// Checks the shape and the elements of each result, on every backend. `x` is `[[1, 2, 3], [4, 5, 6]]`, once with static sizes
/// and once with a dynamic number of rows.
#[track_caller]
fn check<const N: usize>(results: impl Fn(&Array) -> [Array; N], expected: [(&[i64], &[f64]); N]) {
    let x = Tensor::new(&[2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    let fixed = Function::build(|| results(&Array::argument("x", F32, [2, 3])));
    let dynamic = Function::build(|| results(&Array::argument("x", F32, ("n", 3))));
    for function in [fixed, dynamic].map(|function| function.unwrap_or_else(|error| panic!("{error}"))) {
        for compiler in compilers() {
            let outcome = compiler.compile(&function).and_then(|it| it.run(std::slice::from_ref(&x)));
            let outcome = outcome.unwrap_or_else(|error| panic!("{error}\n{function}"));
            for (position, (found, (shape, numbers))) in outcome.iter().zip(expected).enumerate() {
                let is_close = found.iter().zip(numbers).all(|(found, number)| (found.to_f64() - number).abs() < 1e-4);
                assert!(
                    found.shape() == shape && found.count() == numbers.len() && is_close,
                    "result {position} is {found}"
                );
            }
        }
    }
}

#[track_caller]
fn refusal(results: impl FnOnce(Array) -> Array) -> String {
    match Function::build(|| results(Array::argument("x", F32, [2, 3]))) {
        Err(Error::Compile(error)) => error.to_string(),
        other => panic!("expected a refusal, not {other:?}"),
    }
}

#[test]
fn dimensions_are_added_permuted_and_searched() {
    check(
        |x| {
            let repeated = x.at(1).broadcast_to([2, 3]).with_row(0, 9.0);
            [x.expand_dims(1).permute(&[2, 1, 0]), repeated.argmin(0), repeated, x.broadcast_from(0)]
        },
        [
            (&[3, 1, 2], &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]),
            (&[3], &[1.0, 1.0, 1.0]),
            (&[2, 3], &[9.0, 9.0, 9.0, 4.0, 5.0, 6.0]),
            (&[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ],
    );
}

#[test]
fn operators_broadcast_as_in_numpy() {
    check(
        |x| {
            let (row, column) = (array(&[3], &[10.0, 20.0, 30.0]), x.sum(kept(1)));
            let bytes = x.cast(U8) * 50;
            [
                x + row,
                1.0 - x / column,
                x.greater(2).select(x, -1),
                bytes >> 1,
                -x.cast(I32) >> 1,
                !x.less(2.5) & x.less(5),
            ]
        },
        [
            (&[2, 3], &[11.0, 22.0, 33.0, 14.0, 25.0, 36.0]),
            (&[2, 3], &[5.0 / 6.0, 4.0 / 6.0, 0.5, 11.0 / 15.0, 10.0 / 15.0, 0.6]),
            (&[2, 3], &[-1.0, -1.0, 3.0, 4.0, 5.0, 6.0]),
            (&[2, 3], &[25.0, 50.0, 75.0, 100.0, 125.0, 22.0]),
            (&[2, 3], &[-1.0, -1.0, -2.0, -2.0, -3.0, -3.0]),
            (&[2, 3], &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
        ],
    );
}

#[test]
fn arrays_are_rearranged_and_indexed() {
    let indices = || Array::from(Tensor::new(&[3], &[1, 0, 1]).unwrap());
    check(
        |x| {
            let (head, joined) =
                (x.slice(0, 0, x.size(0) - 1), Array::concatenate(&[x.clone(), x.flip(0).slice(1, -1, 3)], 1));
            let moved =
                [x.transpose().reshape([-1]), head, joined, Array::stack(&[x.at(0), x.at(-1)], -1), x.pad(1, 1, 0, 9)];
            let [a, b, c, d, e] = moved;
            [
                a,
                b,
                c,
                d,
                e,
                x.with_row(1, 0),
                x.take(&indices()),
                x.add_at(&indices(), 10),
                Array::iota(I64, x.size(0) * 2),
            ]
        },
        [
            (&[6], &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]),
            (&[1, 3], &[1.0, 2.0, 3.0]),
            (&[2, 4], &[1.0, 2.0, 3.0, 6.0, 4.0, 5.0, 6.0, 3.0]),
            (&[3, 2], &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]),
            (&[2, 4], &[9.0, 1.0, 2.0, 3.0, 9.0, 4.0, 5.0, 6.0]),
            (&[2, 3], &[1.0, 2.0, 3.0, 0.0, 0.0, 0.0]),
            (&[3, 3], &[4.0, 5.0, 6.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
            (&[2, 3], &[11.0, 12.0, 13.0, 24.0, 25.0, 26.0]),
            (&[4], &[0.0, 1.0, 2.0, 3.0]),
        ],
    );
}

#[test]
fn reductions_and_products() {
    check(
        |x| {
            let (wave, gram) = (x % 4, x.matmul(&x.transpose()));
            let (factor, sums) = (gram.cholesky(), x.sum(1));
            let solved = factor.transpose().solve_upper(&factor.solve_lower(&gram.matmul(&sums)));
            let batched = x.matmul(&Array::stack(&[x.transpose(), -x.transpose()], 0));
            [
                x.mean(0),
                x.product(..),
                wave.argmax(-1),
                wave.argsort(0),
                x.softmax(1).max(..),
                x.at(0).matmul(&x.at(1)),
                (solved / 8).round_even(),
                batched,
            ]
        },
        [
            (&[3], &[2.5, 3.5, 4.5]),
            (&[], &[720.0]),
            (&[2], &[2.0, 2.0]),
            (&[2, 3], &[1.0, 1.0, 1.0, 0.0, 0.0, 0.0]),
            (&[], &[0.665_241]),
            (&[], &[32.0]),
            (&[2], &[1.0, 2.0]),
            (&[2, 2, 2], &[14.0, 32.0, 32.0, 77.0, -14.0, -32.0, -32.0, -77.0]),
        ],
    );
}

#[test]
fn an_extreme_is_the_first_among_equals_and_nan_outranks_all() {
    check(
        |x| {
            let capped = x.minimum(5);
            let with_nan = x.equal(2).select(f32::NAN, x);
            let (_, slope) = grad(x, |x| x.reshape([-1]).take(&x.argmax(1)).sum(..));
            [capped.argmax(1), (x - x).argmin(0), with_nan.argmax(1), with_nan.argmin(1), slope]
        },
        [
            (&[2], &[2.0, 1.0]),
            (&[3], &[0.0, 0.0, 0.0]),
            (&[2], &[1.0, 2.0]),
            (&[2], &[1.0, 0.0]),
            (&[2, 3], &[0.0, 0.0, 2.0, 0.0, 0.0, 0.0]),
        ],
    );
}

#[test]
fn sizes_cancel_and_other_integers_wrap() {
    let function = Function::build(|| {
        let x = Array::argument("x", F32, ("n", 2, 3));
        let wrapped = Array::full(I32, (), i32::MAX) * 2 + 3;
        [x.reshape((x.size(0), -1)), x.slice(2, 0, x.size(2) * 2 / 3), x.at(wrapped)]
    });
    let executable = terrace::compile(function.unwrap()).unwrap();
    let types = Vec::from_iter(executable.signature().results().iter().map(|result| result.ty().to_string()));
    assert_eq!(types, ["tensor<?x6xf32>", "tensor<?x2x2xf32>", "tensor<2x3xf32>"]);
    let x = Tensor::new(&[2, 2, 3], &Vec::from_iter((0..12_u8).map(f32::from))).unwrap();
    assert_eq!(executable.run(&[x]).unwrap()[2].to_vec::<f32>().unwrap(), [6.0, 7.0, 8.0, 9.0, 10.0, 11.0]);
}

#[test]
fn closures_capture_outer_arrays() {
    check(
        |x| {
            let (scale, start) = (x.at(0).at(1), Array::zeros(F32, [3]));
            let (last, forward) = scan(start.clone(), x.clone(), |y, row| (&y * &scale + row, y));
            let (_, backward) = scan_backward(start, x.clone(), |y, row| (&y + &row, y + row));
            // The state and the stacked rows have dynamic shapes if `x` has.
            let (_, powers) = repeat(2, x.sum(1), |y, t| (&y * &scale, y + t.cast(F32)));
            let (_, halvings) =
                while_loop((x.sum(..), Array::zeros(I32, ())), |(y, _)| y.greater(1), |(y, n)| (y / &scale, n + 1));
            let chosen = if_else(scale.less(0), || Array::zeros(F32, [2]), || x.max(1));
            [last, forward, backward, powers, halvings, chosen, switch(scale.cast(I32), 3, |case| &scale * case as f64)]
        },
        [
            (&[3], &[6.0, 9.0, 12.0]),
            (&[2, 3], &[0.0, 0.0, 0.0, 1.0, 2.0, 3.0]),
            (&[2, 3], &[5.0, 7.0, 9.0, 4.0, 5.0, 6.0]),
            (&[2, 2], &[6.0, 15.0, 13.0, 31.0]),
            (&[], &[5.0]),
            (&[2], &[3.0, 6.0]),
            (&[], &[4.0]),
        ],
    );
}

#[test]
fn gradients_nest_and_go_through_loops() {
    check(
        |x| {
            let (rate, first) = (Array::full(F32, (), 0.5), x.at(0).at(1));
            let (_, last, (by_rate, by_rows)) = grad_with(&(rate, x.clone()), |(rate, rows)| {
                let (last, ()) = scan(Array::zeros(F32, [3]), rows.clone(), |y, row| (rate * y + row, ()));
                (last.sum(..), last)
            });
            let (_, curvature) = grad(&first, |y| grad(y, |z| z * z * z * &first).1);
            [last, by_rate, by_rows, curvature]
        },
        [(&[3], &[4.5, 6.0, 7.5]), (&[], &[6.0]), (&[2, 3], &[0.5, 0.5, 0.5, 1.0, 1.0, 1.0]), (&[], &[24.0])],
    );
}

#[test]
fn the_signature_has_the_names_and_checks_them() {
    let function =
        Function::build(|| (Array::argument("a", F32, ["n"]) + Array::argument("b", F32, ["n"])).named("sum"));
    let executable = terrace::compile(function.unwrap()).unwrap();
    assert_eq!(executable.signature().to_string(), "@main(a: tensor<?xf32>, b: tensor<?xf32>) -> (sum: tensor<?xf32>)");
    assert!(matches!(executable.run(&[floats(&[1.0]), floats(&[1.0, 2.0])]), Err(Error::Input(_))));
}

#[test]
fn an_error_has_the_call_site_and_the_names() {
    let (message, line) = (refusal(|x| (x + array(&[2], &[1.0, 2.0]).named("pair")).exp().sum(0)), line!());
    assert!(message.starts_with("error: cannot broadcast the sizes 3 and 2 together"), "{message}");
    assert!(
        message.contains(&format!("{}:{line}:", file!())) && message.contains("`pair`, a tensor<2xf32>"),
        "{message}"
    );

    let lookup = || Array::argument("table", F32, ["n"]).take(&Array::argument("at", I32, ())).named("found");
    let (lookup, line) = (terrace::compile(Function::build(lookup).unwrap()).unwrap(), line!() - 1);
    for at in [-1, 2] {
        let message = lookup.run(&[floats(&[1.0, 2.0]), Tensor::scalar(at)]).unwrap_err().to_string();
        assert!(message.contains(&format!("`found`, at {}:{line}:", file!())), "{message}");
    }
}

#[test]
fn mistakes_are_refused_and_nothing_is_narrowed() {
    type Mistake = fn(Array) -> Array;
    let cases: [(Mistake, &str); 16] = [
        (|x| &x + x.cast(I32), "cannot mix f32 and i32"),
        (|x| x.cast(U8) + 256, "the number 256 does not fit ui8"),
        (|x| x.cast(I32) * 0.5, "does not fit i32"),
        (|x| x.sum(2), "there is no axis 2: the rank is 2"),
        (|x| x.sum([1, -1]), "dimension"),
        (|x| x.reshape([4, -1]), "differ in their number of elements"),
        (|x| x.reshape([0, -1]), "leave -1 open"),
        (|x| x.at(2), "out of range"),
        (|x| x.matmul(&x), "does not match"),
        (|_| Array::zeros(F32, [-3]), "negative"),
        (|_| Array::zeros(F32, ["m"]), "no argument has a size that is named `m`"),
        (|x| scan(x.clone(), x, |_, row| (row, ())).0, "the state changes type between steps"),
        (|x| scan(x.sum(..), x.sum(..), |y, _| (y, ())).0, "a sequence needs rows"),
        (|x| if_else(x.less(0), || x.clone(), || x.clone()), "expected one number"),
        (|x| grad(&x, |x| x.sum(0)).1, "a loss is one floating-point number"),
        (
            |x| {
                let mut escaped = x.clone();
                scan((), x, |(), row| ((), escaped = row));
                escaped
            },
            "escaped from a closure",
        ),
    ];
    for (mistake, words) in cases {
        let message = refusal(mistake);
        assert!(message.contains(words) && message.contains(file!()), "{message}");
    }
}
