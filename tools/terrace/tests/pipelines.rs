//! Snapshots of the pipelines, and of what they make of the examples.

use terrace::{Module, Source};
use terrace_passes::Target;
use terrace_passes::pipelines::{self, PipelineOptions};
use terrace_passes::{Outcome, PassManager, Pipeline, Step};

fn listing(pipeline: &Pipeline) -> String {
    pipeline.steps().iter().map(|step| format!("{step}\n")).collect()
}

fn gpu() -> Pipeline {
    let (mut pipeline, options) = (pipelines::signatures(), PipelineOptions::default());
    pipeline.append(pipelines::graph(&options));
    pipeline.append(pipelines::gpu_lowering(&options.target(Target::gpu())));
    pipeline
}

/// A program just after a pass of the CPU pipeline.
fn after(pass: &str, text: &str) -> String {
    within(&pipelines::cpu(&PipelineOptions::default()), pass, text)
}

/// A program just after a pass that runs once in a pipeline.
fn within(pipeline: &Pipeline, pass: &str, text: &str) -> String {
    let mut module = Module::parse(&terrace::context(), &Source::new("test.mlir", text)).unwrap();
    let mut snapshots = Vec::new();
    PassManager::default()
        .verify_each(true)
        .instrument(&mut |step: &Step, module: &Module, _: &Outcome| {
            snapshots.extend((step.pass().name() == pass).then(|| module.to_string()))
        })
        .run(pipeline, &mut module)
        .unwrap();
    assert_eq!(snapshots.len(), 1);
    snapshots.remove(0)
}

const MOVING_AVERAGE: &str = include_str!("../../../examples/moving-average.mlir");
const NEWTON: &str = include_str!("../../../examples/newton.mlir");

/// Rows that are large enough to be tiled.
const CENTRED_ROWS: &str = "
    func.func @main(%x: tensor<512x512xf32>) -> tensor<512x512xf32> {
      %low = arith.constant 0xFF800000 : f32
      %max = graph.reduce %x from %low over [1] : tensor<512x512xf32> -> tensor<512xf32> combine graph.max
      %all = graph.broadcast %max to [512, 512] dims [0] : tensor<512xf32> -> tensor<512x512xf32>
      %y = graph.sub %x, %all : tensor<512x512xf32>
      return %y : tensor<512x512xf32>
    }";

/// A recurrent layer, whose product with the inputs can leave the loop.
const RECURRENT_LAYER: &str = "
    func.func @main(%w: tensor<32x64xf32>, %u: tensor<64x64xf32>, %xs: tensor<100x32xf32>) -> tensor<64xf32> {
      %start = graph.constant dense<0.0> : tensor<64xf32>
      %last = scan.scan %t to 100 sequence(%x = %xs : tensor<100x32xf32>) state(%h = %start : tensor<64xf32>) {
        %a = graph.contract %x, %w batch [] x [] over [0] x [0] : (tensor<32xf32>, tensor<32x64xf32>) -> tensor<64xf32>
        %b = graph.contract %h, %u batch [] x [] over [0] x [0] : (tensor<64xf32>, tensor<64x64xf32>) -> tensor<64xf32>
        %sum = graph.add %a, %b : tensor<64xf32>
        %next = graph.tanh %sum : tensor<64xf32>
        scan.next %next : tensor<64xf32>
      }
      return %last : tensor<64xf32>
    }";

#[test]
fn the_passes_of_each_pipeline() {
    let options = PipelineOptions::default();
    insta::assert_snapshot!("cpu", listing(&pipelines::cpu(&options)));
    insta::assert_snapshot!("cpu_strict_unfolded", listing(&pipelines::cpu(&options.strict_fp(true).fold(false))));
    insta::assert_snapshot!("gpu_lowering", listing(&pipelines::gpu_lowering(&options.target(Target::gpu()))));
    insta::assert_snapshot!("interpreter", listing(&pipelines::interpreter()));
}

#[test]
fn scalar_loops_at_the_end() {
    insta::assert_snapshot!("moving_average", after("convert-graph-to-arith", MOVING_AVERAGE));
    insta::assert_snapshot!("newton", after("convert-graph-to-arith", NEWTON));
}

#[test]
fn a_dense_program_level_by_level() {
    insta::assert_snapshot!("rows_fused", after("fuse", CENTRED_ROWS));
    insta::assert_snapshot!("rows_tiled", after("tile", CENTRED_ROWS));
    insta::assert_snapshot!("rows_lowered", after("convert-graph-to-arith", CENTRED_ROWS));
}

#[test]
fn a_recurrent_layer_level_by_level() {
    insta::assert_snapshot!("layer_hoisted", after("hoist-sequence-work", RECURRENT_LAYER));
    insta::assert_snapshot!("layer_scheduled", after("select-kernels", RECURRENT_LAYER));
}

#[test]
fn kernels_for_a_gpu() {
    insta::assert_snapshot!("rows_placed", within(&gpu(), "place-on-device", CENTRED_ROWS));
    insta::assert_snapshot!("rows_outlined", within(&gpu(), "outline-kernels", CENTRED_ROWS));
    insta::assert_snapshot!("layer_placed", within(&gpu(), "place-on-device", RECURRENT_LAYER));
}
