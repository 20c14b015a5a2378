//! Checks what works without Terrace's default features, and that the rest names the feature that it needs.

use std::error::Error;

use terrace::Element::F64;
use terrace::array::{Array, Function};
use terrace::{Backend, Bundle, BundleOptions, Compiler, Program, Source, Tensor};

type Result = std::result::Result<(), Box<dyn Error>>;

const SQUARE: &str = "
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = graph.mul %x, %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }";

fn main() -> Result {
    let bundle = std::env::args().nth(1).ok_or("it needs the bundle that a full build makes of cholesky.mlir")?;
    text_runs_from_a_bundle()?;
    factorizations_are_loops(&bundle)?;
    tokens_are_removed()?;
    what_is_missing_names_its_feature()
}

fn text_runs_from_a_bundle() -> Result {
    let source = Source::new("square.mlir", SQUARE);
    let bytes = Compiler::default().bundle(&source, &BundleOptions::default())?.as_bytes().to_vec();
    for executable in [terrace::compile(&source)?, terrace::compile(&Bundle::from_bytes(bytes)?)?] {
        let results = executable.run(&[Tensor::new(&[3], &[1.0_f32, 2.0, 3.0])?])?;
        assert_eq!(results[0].to_vec::<f32>()?, [1.0, 4.0, 9.0]);
    }
    Ok(())
}

/// The matrix `min(i, j) + 1` is the product of a triangle of ones and its transpose.
fn factorizations_are_loops(bundle_with_faer: &str) -> Result {
    const SIZE: i64 = 64;
    let elements =
        |element: fn(i64, i64) -> f64| Vec::from_iter((0..SIZE * SIZE).map(|at| element(at / SIZE, at % SIZE)));
    let matrix = Tensor::new(&[SIZE, SIZE], &elements(|row, column| (row.min(column) + 1) as f64))?;
    let triangle = elements(|row, column| f64::from(row >= column));

    let function = Function::build(|| Array::argument("matrix", F64, [SIZE, SIZE]).cholesky())?;
    // SAFETY: the script has just compiled it.
    let bundle = unsafe { Bundle::from_bytes(std::fs::read(bundle_with_faer)?)?.trusted() };
    for program in [Program::Function(function), Program::Bundle(bundle)] {
        let executable = Compiler::default().allow_host_ops(false).compile(program)?;
        assert_eq!(executable.run(std::slice::from_ref(&matrix))?[0].to_vec::<f64>()?, triangle);
    }
    Ok(())
}

fn tokens_are_removed() -> Result {
    let text = "
        func.func @main(%x: tensor<f32>) -> tensor<f32> {
          %start = effect.start
          %total, %end = effect.all_reduce sum %x after %start : tensor<f32>
          return %total : tensor<f32>
        }";
    let results = terrace::compile(&Source::new("total.mlir", text))?.run(&[Tensor::new(&[], &[2.0_f32])?])?;
    assert_eq!(results[0].to_vec::<f32>()?, [2.0]);
    Ok(())
}

fn what_is_missing_names_its_feature() -> Result {
    let stablehlo = Source::new("square.mlir", SQUARE.replace("graph.mul", "stablehlo.multiply"));
    let model = Program::from_bytes("model", vec![0x08, 0x07])?;
    let simulator = Compiler::default().backend(Backend::GpuSim);
    let outcomes = [
        ("stablehlo", terrace::compile(&stablehlo)),
        ("onnx", terrace::compile(model)),
        ("gpu-sim", simulator.compile(&Source::new("square.mlir", SQUARE))),
    ];
    for (feature, outcome) in outcomes {
        let message = outcome.err().map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(&format!("--features {feature}")), "without `{feature}`, the error is: {message}");
    }
    Ok(())
}
