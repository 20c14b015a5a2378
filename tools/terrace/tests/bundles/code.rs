//! When the native code is used, and that the program means the same without it.

use serde_json::{Value, json};
use terrace::{Backend, Bundle, BundleOptions, Compiler, Element, Error, Executable, Source};

use crate::{MODEL, both_ways, bundle, edited, floats, parts, trusted, was_only_loaded};

/// Checks all that `fixtures/model.mlir` promises, in an executable that has not been called yet.
#[track_caller]
fn check_model(model: &Executable) {
    let input = |row: i64, column: i64| ((row * 4 + column) % 11) as f64;
    let weight = |row: i64, column: i64| ((row * 7 + column * 3) % 9 - 4) as f64 / 4.0;
    let run = |rows: i64| model.run(&[floats(Element::F32, &[rows, 4], (0..).map(|i| input(i / 4, i % 4)))]);

    let Err(Error::Run(error)) = run(0) else { panic!("the assertion must fail") };
    assert_eq!(error.message(), "there are no rows");
    assert!(error.to_string().contains("model.mlir:18:3"), "{error}");
    assert!(matches!(run(100_001), Err(Error::Input(error)) if error.message().contains("`n <= 100000`")));

    for (rows, calls) in [(1, 1.0), (700, 2.0), (3, 3.0)] {
        let result = run(rows).unwrap().remove(0);
        assert_eq!(result.shape(), [rows, 16]);
        for (found, i) in result.iter().zip(0..) {
            let product: f64 = (0..4).map(|k| input(rows - 1 - i / 16, k) * weight(k, i % 16)).sum();
            assert!((found.to_f64() - product.atan2(calls)).abs() < 1e-6, "element {i} of {rows} rows is {found}");
        }
    }
}

#[test]
fn only_a_trusted_bundle_is_loaded_without_the_pipeline() {
    let model = bundle(MODEL, &BundleOptions::default());
    let executables = both_ways(&model);
    assert_eq!(executables.each_ref().map(was_only_loaded), [true, false]);
    executables.iter().for_each(check_model);
    check_model(&Compiler::default().backend(Backend::Interpreter).compile(&trusted(&model)).unwrap());
}

#[test]
fn code_for_another_machine_or_version_is_left_unused() {
    let model = bundle(MODEL, &BundleOptions::default());
    for (field, value) in [
        ("/native/abi", json!(0)),
        ("/native/target/architecture", json!("vax")),
        ("/native/target/system", json!("vms")),
        ("/native/target/features", json!(["avx1024"])),
        ("/native/frame", json!("in a form that is yet to come")),
        ("/native", Value::Null),
    ] {
        let foreign = edited(&model, |descriptor| *descriptor.pointer_mut(field).unwrap() = value).unwrap();
        let executable = terrace::compile(&trusted(&foreign)).unwrap();
        assert!(!was_only_loaded(&executable), "{field} is ignored");
        check_model(&executable);
    }
    let older_cpu = edited(&model, |descriptor| descriptor["native"]["target"]["features"] = json!([])).unwrap();
    assert!(was_only_loaded(&terrace::compile(&trusted(&older_cpu)).unwrap()));
}

#[test]
fn a_bundle_of_format_version_1_still_runs() {
    let fixture = Bundle::from_bytes(include_bytes!("fixtures/version-1.terrace").to_vec()).unwrap();
    let fits = Compiler::default().inspect(&fixture).unwrap().to_string().contains("fits this machine");
    if !fits {
        eprintln!("the fixture's native code is for another machine or ABI, so it is only compiled again");
    }
    let executables = both_ways(&fixture);
    assert_eq!(executables.each_ref().map(was_only_loaded), [fits, false]);
    executables.iter().for_each(check_model);
}

#[test]
fn identical_kernels_are_stored_once() {
    let functions = |second: &str| {
        let text = format!(
            "!t = tensor<100000xf32>
             func.func @main(%x: !t, %y: !t) -> (!t, !t) {{
               %0 = graph.tanh %x : !t
               %stop = graph.extract %0[0] : !t
               %is_number = graph.compare eq, %stop, %stop : f32
               scan.assert %is_number, \"it keeps the two apart\"
               %1 = graph.{second} %y : !t
               return %0, %1 : !t, !t
             }}"
        );
        let (descriptor, _) = parts(&bundle(&text, &BundleOptions::default()));
        let kernels = descriptor["kernels"].as_array().unwrap().iter().filter(|kernel| kernel["kind"] == "parallel");
        (kernels.count(), descriptor["memory"]["task_functions"].as_u64().unwrap())
    };
    assert_eq!([functions("tanh"), functions("exp")], [(2, 1), (2, 2)]);
}

#[test]
fn a_bundle_is_differentiated() {
    let text = "
        func.func @loss(%x: tensor<?xf64> {terrace.donated}) -> f64 {
          %one = graph.constant 1.0 : f64
          %n = graph.dim %x, 0 : tensor<?xf64>
          %product = scan.for %i = 0 to %n state(%so_far = %one : f64) {
            %factor = graph.extract %x[%i] : tensor<?xf64>
            %next = graph.mul %so_far, %factor : f64
            scan.yield %next : f64
          }
          return %product : f64
        }";
    let (loss, options) = (Source::new("loss.mlir", text), BundleOptions::default());
    let with_gradient = Compiler::default().gradients([0]);
    let afterwards = with_gradient.compile(&trusted(&bundle(text, &options))).unwrap();
    let beforehand = both_ways(&with_gradient.bundle(&loss, &options).unwrap());
    for executable in beforehand.iter().chain([&afterwards]) {
        let results = executable.run(&[floats(Element::F64, &[3], [2.0, 3.0, 5.0])]).unwrap();
        assert_eq!(results, [floats(Element::F64, &[], [30.0]), floats(Element::F64, &[3], [15.0, 10.0, 6.0])]);
    }
}

#[test]
fn a_strict_bundle_stays_strict_when_it_is_compiled_again() {
    let text = "
        func.func @main(%x: f32, %y: f32) -> f32 {
          %square = graph.mul %x, %x : f32
          %rest = graph.sub %square, %y : f32
          return %rest : f32
        }";
    let strict = Compiler::default().strict_fp(true).bundle(&Source::new("a.mlir", text), &BundleOptions::default());
    // A fused multiply-add would give 2^-26.
    let arguments = [1.0 + 0.5_f64.powi(13), 1.0 + 0.5_f64.powi(12)].map(|x| floats(Element::F32, &[], [x]));
    for executable in both_ways(&strict.unwrap()) {
        assert_eq!(executable.run(&arguments).unwrap()[0].get(0).to_f64(), 0.0);
    }
}
