//! The accuracy of `expand-math`, against the interpreter's functions of `f64`.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use terrace_core::{Element, Scalar};

use crate::{Program, cases, edges, with_neighbors};

const LANES: usize = 64;

macro_rules! within_ulp {
    ($($function:ident: $bound:literal,)*) => {$(
        #[test]
        fn $function() {
            check(concat!("graph.", stringify!($function)), $bound);
        }
    )*};
}

within_ulp! {
    exp: 2.0,
    expm1: 3.0,
    log: 3.0,
    log1p: 3.0,
    tanh: 3.0,
    logistic: 3.0,
    erf: 3.0,
    sin: 3.0,
    cos: 3.0,
    rsqrt: 2.0,
    round: 0.0,
}

fn check(op: &str, bound: f64) {
    for element in [Element::F32, Element::F64] {
        let points = points(element);
        let exactly: Vec<Scalar> = points.iter().map(|point| point.to_f64().into()).collect();
        let expected = Program::new(op, 1, Element::F64, Element::F64, LANES).run(&cases(&exactly, 1));
        for (fma, lanes, count) in [(true, LANES, points.len()), (false, LANES, points.len()), (true, 1, 200)] {
            let program = Program::new(op, 1, element, element, lanes).lowered(&format!("expand-math{{fma={fma}}}"));
            let body = &program.module.bodies()[0];
            assert!(body.ops(body.entry().unwrap()).all(|remaining| body.name(remaining) != op), "{op} is expanded");
            for ((point, expected), found) in points.iter().zip(&expected).zip(program.run(&cases(&points[..count], 1)))
            {
                let error = ulp_between(found[0], expected[0].to_f64());
                assert!(error <= bound, "{op} of {point:?} is {}, {error} ULP off, with fma={fma}", found[0]);
            }
        }
    }
}

macro_rules! without_library {
    ($($function:ident / $arity:literal: $bound:literal,)*) => {
        mod without_library {$(
            #[test]
            fn $function() {
                super::check_without_library(concat!("graph.", stringify!($function)), $arity, $bound);
            }
        )*}
    };
}

without_library! {
    sin/1: 3.0,
    cos/1: 3.0,
    tan/1: 2.0,
    cbrt/1: 1.0,
    erfc/1: 3.0,
    pow/2: 2.0,
    atan2/2: 1.0,
    rem/2: 0.0,
}

fn check_without_library(op: &str, arity: usize, bound: f64) {
    for element in [Element::F32, Element::F64] {
        let cases = if arity == 1 { cases(&points(element), 1) } else { pairs(element) };
        let widen = |case: &Vec<Scalar>| case.iter().map(|operand| operand.to_f64().into()).collect();
        let exactly: Vec<Vec<Scalar>> = cases.iter().map(widen).collect();
        let expected = Program::new(op, arity, Element::F64, Element::F64, LANES).run(&exactly);
        for (lanes, count) in [(LANES, cases.len()), (1, 100)] {
            let program = Program::new(op, arity, element, element, lanes).lowered("expand-math{library=false}");
            assert!(!program.module.to_string().contains(&format!("{op} ")), "{op} is expanded");
            for ((case, expected), found) in cases.iter().zip(&expected).zip(program.run(&cases[..count])) {
                let error = ulp_between(found[0], expected[0].to_f64());
                assert!(error <= bound, "{op} of {case:?} is {}, {error} ULP off", found[0]);
            }
        }
    }
}

#[test]
fn powers_and_roots_that_are_whole_are_exact() {
    for element in [Element::F32, Element::F64] {
        let check = |op: &str, cases: Vec<(Vec<i64>, i64)>| {
            let number = |&whole: &i64| Scalar::float(element, whole as f64);
            let operands = Vec::from_iter(cases.iter().map(|(operands, _)| operands.iter().map(number).collect()));
            let program = Program::new(op, cases[0].0.len(), element, element, LANES);
            for ((case, whole), found) in cases.iter().zip(program.lowered("expand-math{library=false}").run(&operands))
            {
                assert_eq!(found[0], number(whole), "{op} of {case:?}");
            }
        };
        let powers = (-27_i64..=27).flat_map(|x| (0..=5).map(move |y| (vec![x, y.into()], x.pow(y))));
        check("graph.pow", powers.collect());
        check("graph.cbrt", (-255..=255).map(|x| (vec![x * x * x], x)).collect());
    }
}

/// All pairs of special values, seeded pairs, and the powers that magnify an error the most: those near overflow.
fn pairs(element: Element) -> Vec<Vec<Scalar>> {
    let (points, largest_power) = (points(element), if element == Element::F32 { 88.0 } else { 709.0 });
    let mut pairs = cases(&edges(element), 2);
    pairs.extend(points.iter().zip(points.iter().cycle().skip(1009)).step_by(2).map(|(&x, &y)| vec![x, y]));
    let steep = |&x: &Scalar| vec![x, Scalar::float(element, (largest_power / x.to_f64().abs().ln()).trunc())];
    pairs.extend(points.iter().step_by(3).map(steep));
    pairs
}

/// Special values, the places where a formula changes its course, and then seeded numbers of every size.
fn points(element: Element) -> Vec<Scalar> {
    let tiny = [f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE, 1e-20, 1e-8];
    let limits = [0.5, 1.0, SQRT_2, 4.0, 6.0, 20.0, 40.0, 6400.0, 1e6, 8388609.0, 4503599627370497.0];
    let binades = [0.25, 0.5, 1.0, 126.0, 128.0, 149.0, 150.0, 1022.0, 1024.0, 1074.0, 1075.0].map(|n| n * LN_2);
    let zeros = [1.0, 2.0, 3.0, 29.0, 58.0, 161.0, 322.0, 4000.0, 204551.0].map(|n| n * FRAC_PI_2);
    // Of all numbers of each type, these are the nearest to a multiple of π/2.
    let hardest = [16_367_173.0 * 2.0_f64.powi(72), 6_381_956_970_095_103.0 * 2.0_f64.powi(797)];
    let landmarks = [&tiny[..], &limits, &binades, &zeros, &hardest].concat().into_iter().flat_map(|x| [x, -x]);
    let mut points = edges(element);
    points.extend(landmarks.flat_map(|x| with_neighbors(Scalar::float(element, x))));

    let mut state = 1_u64;
    for scale in [1.0, 4.0, 16.0, 110.0, 750.0].repeat(400) {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        points.push(Scalar::float(element, scale * (state as i64 as f64 / i64::MAX as f64)));
        if scale <= 4.0 {
            points.push(Scalar::from_bits(element, state >> (64 - element.bits())));
        }
    }
    points
}

/// The error in units of the last place. A wrong sign, infinity or NaN is infinitely far off.
fn ulp_between(found: Scalar, expected: f64) -> f64 {
    let nearest = Scalar::float(found.element(), expected);
    let (found_value, magnitude) = (found.to_f64(), nearest.to_f64().abs());
    if found == nearest || (found_value.is_nan() && expected.is_nan()) {
        return 0.0;
    }
    if !found_value.is_finite() || !magnitude.is_finite() || found_value.signum() != expected.signum() {
        return f64::INFINITY;
    }
    let unit = (Scalar::from_bits(found.element(), nearest.bits() ^ 1).to_f64().abs() - magnitude).abs();
    (found_value - expected).abs() / unit
}
