//! Every derivative rule against finite differences, and each mode and backend against the others.

mod conventions;
mod harness;

use std::path::Path;
use std::{fs, panic};

/// Checks every case, and then names all that failed by their first lines.
fn check_all(cases: impl IntoIterator<Item = String>) {
    let fails = |case: &String| {
        println!("{}", title(case));
        panic::catch_unwind(|| harness::check(case)).is_err()
    };
    let failed: Vec<_> = cases.into_iter().filter(fails).map(|case| title(&case).to_owned()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

fn title(case: &str) -> &str {
    case.trim_start().lines().next().unwrap()
}

/// A test for each file of cases.
macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let path = concat!("tests/derivatives/cases/", stringify!($name), ".mlir");
            let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
            check_all(text.split("// -----\n").map(String::from));
        }
    )*};
}

files!(
    layout,
    indexing,
    reductions,
    products,
    linear_algebra,
    decompositions,
    fourier,
    calls,
    branches,
    loops,
    scans,
    nesting
);

#[test]
fn elementwise() {
    const POSITIVE: &str = "0.3,1.7,2.6,0.9,4.2";
    const MIXED: &str = "-2.3,-0.4,0.7,1.2,3.9";
    let groups = [
        (
            "neg abs sign floor ceil trunc round round_even cbrt exp expm1 tanh logistic sin cos tan erf erfc",
            "%x",
            MIXED,
        ),
        ("sqrt rsqrt log log1p", "%x", POSITIVE),
        ("add sub mul div rem min max copy_sign atan2", "%x, %y", MIXED),
        ("add sub mul div min max", "%x, %x", MIXED),
        ("pow", "%x, %y", POSITIVE),
        ("fma", "%x, %y, %z", MIXED),
        ("select", "%mask, %x, %y", MIXED),
    ];
    check_all(groups.into_iter().flat_map(|(functions, operands, x)| {
        functions.split(' ').map(move |function| {
            let extra = if operands.contains("%z") { ", %z: !v" } else { "" };
            format!(
                "// {function} {operands}\n// at x={x} y=0.8,-1.5,-0.45,2.1,1.1 mask=1,0,0,1,1
                 func.func @f(%mask: tensor<Nxi1>, %x: !v, %y: !v{extra}) -> !v {{
                   %r = graph.{function} {operands} : !v
                   return %r : !v
                 }}"
            )
        })
    }));
}
