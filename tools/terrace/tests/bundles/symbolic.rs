//! A scan of any length, which `fixtures/export.py` has exported from JAX.

use terrace::{BundleOptions, Element, Error};

use crate::{both_ways, bundle, floats};

const EXPORTS: [(Element, &str, f64); 2] = [
    (Element::F32, include_str!("fixtures/scan-x32.mlir"), 1e-5),
    (Element::F64, include_str!("fixtures/scan-x64.mlir"), 1e-13),
];

fn x(position: i64) -> f64 {
    (position * position % 23) as f64 / 8.0
}

fn rate(step: i64) -> f64 {
    (1 + step % 3) as f64 / 4.0
}

/// The elements of both results.
fn expected(length: i64) -> Vec<f64> {
    let step = |level: &mut [f64; 2], t: i64| {
        *level = [0, 1].map(|i| level[i] + rate(t) * (x(2 * t + i as i64) - level[i]));
        Some(*level)
    };
    let levels: Vec<_> = (0..length).scan([0.0; 2], step).collect();
    let most = [0, 1].map(|i| levels.iter().map(|level| level[i]).fold(f64::MIN, f64::max));
    let below = levels.iter().flat_map(|level| [level[0] - most[0], level[1] - most[1]]);
    levels[levels.len() - 1].into_iter().chain(below).collect()
}

#[test]
fn one_bundle_serves_every_length() {
    for (element, text, tolerance) in EXPORTS {
        let arguments = |n, m| [floats(element, &[n, 2], (0..).map(x)), floats(element, &[m], (0..).map(rate))];
        for executable in both_ways(&bundle(text, &BundleOptions::default())) {
            let mut caller = executable.caller().unwrap();
            for length in [1, 50_000, 7] {
                let results = caller.call(&arguments(length, length)).unwrap();
                assert_eq!(results[1].shape(), [length, 2]);
                for (found, expected) in results[0].iter().chain(results[1].iter()).zip(expected(length)) {
                    assert!((found.to_f64() - expected).abs() < tolerance, "{found} is not {expected}, for {length}");
                }
            }
            for (n, m, reason) in [(0, 0, "the constraint `n >= 1` does not hold"), (7, 6, "the size `n` is 7")] {
                let outcome = caller.call(&arguments(n, m));
                assert!(matches!(&outcome, Err(Error::Input(it)) if it.message().contains(reason)), "{outcome:?}");
            }
        }
    }
}
