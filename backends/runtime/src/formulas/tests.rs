use super::lookup;

type Reference = fn(f64) -> f64;

const FUNCTIONS: [(&str, Reference); 8] = [
    ("exp", libm::exp),
    ("expm1", libm::expm1),
    ("tanh", libm::tanh),
    ("erf", libm::erf),
    ("log", libm::log),
    ("log1p", libm::log1p),
    ("sin", libm::sin),
    ("cos", libm::cos),
];

fn applied<T: Copy>(name: &str, numbers: &[T]) -> Vec<T> {
    let function = lookup(&format!("scalar_{name}_{}", std::any::type_name::<T>())).unwrap();
    // SAFETY: that is its signature.
    let function = unsafe { std::mem::transmute::<*const u8, extern "C" fn(T) -> T>(function) };
    numbers.iter().map(|&number| function(number)).collect()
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
        for (&x, found) in arguments.iter().zip(applied(name, &arguments)) {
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
        for (&x, found) in arguments.iter().zip(applied(name, &arguments)) {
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
