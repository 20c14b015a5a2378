use super::lookup;

type Reference = fn(f64) -> f64;

const FUNCTIONS: [(&str, Reference); 9] = [
    ("exp", libm::exp),
    ("expm1", libm::expm1),
    ("logistic", |x| if x < 0.0 { libm::exp(x) / (1.0 + libm::exp(x)) } else { 1.0 / (1.0 + libm::exp(-x)) }),
    ("tanh", libm::tanh),
    ("erf", libm::erf),
    ("log", libm::log),
    ("log1p", libm::log1p),
    ("sin", libm::sin),
    ("cos", libm::cos),
];

fn applied<T: Copy>(name: &str, numbers: &[T], count: usize) -> Vec<T> {
    let function = lookup(&format!("apply_{name}_{}", std::any::type_name::<T>())).unwrap();
    let mut numbers = numbers.to_vec();
    // SAFETY: that is its signature, and the numbers are there.
    unsafe { std::mem::transmute::<*const u8, extern "C" fn(*mut T, usize)>(function)(numbers.as_mut_ptr(), count) };
    numbers
}

/// Special values, a fine grid around zero, and numbers of every size.
fn arguments() -> impl Iterator<Item = f64> {
    let grid = (-100_000..100_000).flat_map(|n| [1.00137e-4, 7.5013e-3].map(|step| f64::from(n) * step));
    let single = (0..=u32::MAX).step_by(40_507).map(|bits| f64::from(f32::from_bits(bits)));
    let double = (0..100_003).map(|n| f64::from_bits(n * (u64::MAX / 100_003)));
    [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -1.0, 1.0]
        .into_iter()
        .chain(grid)
        .chain(single)
        .chain(double)
}

#[test]
fn single_precision_is_within_3_ulp() {
    let arguments: Vec<_> = arguments().map(|x| x as f32).collect();
    for (name, reference) in FUNCTIONS {
        for (&x, found) in arguments.iter().zip(applied(name, &arguments, arguments.len())) {
            let expected = reference(x.into()) as f32;
            let is_close =
                found.to_bits().abs_diff(expected.to_bits()) <= 3 && found.is_finite() == expected.is_finite();
            assert!(
                if expected.is_nan() { found.is_nan() } else { is_close },
                "{name}({x:e}) is {expected:e}, not {found:e}"
            );
        }
    }
}

#[test]
fn double_precision_is_within_3_ulp() {
    let arguments: Vec<_> = arguments().collect();
    for (name, reference) in FUNCTIONS {
        for (&x, found) in arguments.iter().zip(applied(name, &arguments, arguments.len())) {
            let expected = reference(x);
            let is_close =
                found.to_bits().abs_diff(expected.to_bits()) <= 3 && found.is_finite() == expected.is_finite();
            assert!(
                if expected.is_nan() { found.is_nan() } else { is_close },
                "{name}({x:e}) is {expected:e}, not {found:e}"
            );
        }
    }
}

#[test]
fn a_result_does_not_depend_on_the_count_and_the_rest_is_untouched() {
    let arguments: Vec<_> = (0..70).map(|n| if n % 29 == 9 { 1e9 } else { n as f32 / 7.0 }).collect();
    for (name, _) in FUNCTIONS {
        let whole = applied(name, &arguments, arguments.len());
        for count in 0..arguments.len() {
            assert_eq!(applied(name, &arguments, count), [&whole[..count], &arguments[count..]].concat(), "{name}");
        }
    }
}
