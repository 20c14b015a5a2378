//! The commands with a GPU backend. CUDA runs on a mock of the driver, whose kernels do nothing.

#[cfg(all(feature = "llvm", target_os = "linux"))]
#[path = "../../../backends/cuda/tests/mock/mod.rs"]
mod mock;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const PROGRAM: &str = "
    func.func @main(%x: tensor<f32>) -> tensor<4096xf32> {
      %all = graph.broadcast %x to [4096] dims [] : tensor<f32> -> tensor<4096xf32>
      %positions = graph.iota [4096] along 0 : tensor<4096xf32>
      %y = graph.mul %all, %positions : tensor<4096xf32>
      return %y : tensor<4096xf32>
    }";

/// A folder that holds `ramp.mlir`, and in which libraries are looked for first.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("ramp.mlir"), PROGRAM).unwrap();
        Self(folder)
    }

    /// Runs `terrace`, after any `NAME=VALUE`. Checks its status, and returns what it has printed to both streams.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> String {
        let settings = Vec::from_iter(line.split(' ').map_while(|word| word.split_once('=')));
        let mut command = Command::new(env!("CARGO_BIN_EXE_terrace"));
        command.args(line.split(' ').skip(settings.len())).envs(settings).env("LD_LIBRARY_PATH", self.0.path());
        let output = command.current_dir(&self.0).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {text}");
        text
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(0, line)).unwrap()
    }
}

#[test]
fn bench_counts_what_the_device_does() {
    let sandbox = Sandbox::new();
    let device = &sandbox.json("bench ramp.mlir --input 2 --backend gpu-sim --json")["device"];
    for (field, value) in [("launches", 1), ("downloads", 1), ("downloaded_bytes", 16384), ("allocations", 0)] {
        assert_eq!(device[field], value, "{field}");
    }
    assert!(device["kernel_us"].as_f64().unwrap() > 0.0);
    assert!(device["resident_us"].as_f64().unwrap() > 0.0);
    assert_eq!(sandbox.json("bench ramp.mlir --input 2 --json --budget-ms 0")["calls"], 1);
    assert_eq!(sandbox.json("bench ramp.mlir --input 2 --json").get("device"), None);
}

#[test]
fn count_and_a_profile_give_the_counts_of_each_launch() {
    let sandbox = Sandbox::new();
    let counts = sandbox.json("count ramp.mlir --input 2 --json");
    let launch = counts["kernels"].as_array().unwrap().iter().find(|kernel| kernel["launches"] == 1).unwrap();
    // It reads one number, and writes 16 KiB.
    assert_eq!((&launch["sectors_moved"], &launch["source"]), (&json!(1 + 512), &json!("ramp.mlir:5:12")));
    assert_eq!(sandbox.json("bench ramp.mlir --input 2 --backend gpu-sim --json --profile")["counts"], counts);
    assert!(sandbox.run(0, "count ramp.mlir --input 2 --sample 2").contains("scaled up from 2 of"));
    sandbox.run(2, "count ramp.mlir --input 2 --sample 0");
}

#[test]
fn inspect_lists_launches_and_transfers() {
    let report = Sandbox::new().json("inspect ramp.mlir --backend gpu-sim --json");
    let [.., launch, download] = &report["kernels"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&launch["kind"], launch["sizes"].as_array().unwrap().len()), (&json!("launch"), 2));
    assert_eq!((&download["kind"], &download["sizes"]), (&json!("download"), &json!([4096])));
    assert_eq!(report["memory"]["on_device"], true);
}

#[test]
fn terrace_opt_has_the_pipeline() {
    let sandbox = Sandbox::new();
    let mut opt = Command::new(env!("CARGO_BIN_EXE_terrace-opt"));
    let lowered = opt.args(["ramp.mlir", "--gpu-pipeline"]).current_dir(&sandbox.0).output().unwrap().stdout;
    assert_eq!(str::from_utf8(&lowered).unwrap(), sandbox.run(0, "compile ramp.mlir --backend gpu-sim --emit ir -o -"));
}

#[test]
fn a_bundle_for_the_simulator_runs_from_its_graph() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "compile ramp.mlir --backend gpu-sim -o ramp.terrace");
    let expected = sandbox.run(0, "run ramp.mlir --input 2 --backend interp");
    assert_eq!(sandbox.run(0, "run ramp.terrace --input 2 --backend gpu-sim"), expected);
    assert_eq!(sandbox.run(0, "run ramp.terrace --input 2"), expected);
}

#[test]
#[cfg(not(feature = "llvm"))]
fn compiling_for_cuda_says_which_feature_it_needs() {
    let sandbox = Sandbox::new();
    for line in ["compile --emit ptx -o -", "compile --emit llvm -o -", "compile -o ramp.terrace", "run --input 2"] {
        assert!(sandbox.run(1, &format!("{line} ramp.mlir --backend cuda")).contains("--features llvm"));
    }
    assert!(sandbox.run(0, "compile ramp.mlir --backend cuda --emit ir -o -").contains("kernel.launch_func"));
}

#[test]
#[cfg(feature = "llvm")]
fn kernels_are_compiled_for_an_architecture() {
    let sandbox = Sandbox::new();
    let emit = |status, options: &str| sandbox.run(status, &format!("compile ramp.mlir --backend cuda -o - {options}"));
    assert!(emit(0, "--emit ptx").contains(".target sm_80"));
    assert!(emit(0, "--emit ptx --gpu-arch sm_90").contains(".target sm_90"));
    assert!(emit(0, "--emit llvm").contains("ptx_kernel void @kernel0"));
    assert!(emit(1, "--gpu-arch sm_8").contains("there is no GPU architecture `sm_8`"));
}

#[test]
#[cfg(all(feature = "llvm", target_os = "linux"))]
fn a_bundle_for_cuda_runs_on_the_driver_alone() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "compile ramp.mlir --backend cuda --gpu-arch sm_90 -o ramp.terrace");
    let descriptor = sandbox.json("inspect ramp.terrace --json");
    assert_eq!(descriptor["gpu_architecture"], "sm_90");
    assert!(!descriptor["native"]["target"]["features"].to_string().contains("avx"));
    assert_eq!(sandbox.run(0, "run ramp.terrace --input 2"), sandbox.run(0, "run ramp.mlir --input 2"));

    mock::build(sandbox.0.path());
    let compiles = |options: &str| {
        let figures = sandbox
            .json(&format!("bench ramp.terrace --input 2 --json --profile --backend cuda --trust-bundle{options}"));
        assert_eq!((&figures["device"]["launches"], &figures["device"]["kernel_us"]), (&json!(1), &json!(1e6)));
        figures["compile_stages_ms"].get("llvm").is_some()
    };
    assert_eq!(
        ["", " --gpu-arch sm_90", " --gpu-arch sm_80", " --recompile"].map(compiles),
        [false, false, true, true]
    );

    let run = "run ramp.terrace --input 2 --backend cuda --trust-bundle";
    let trace = sandbox.run(0, &format!("MOCK_CUDA_TRACE=1 MOCK_CUDA_DEVICES=2 {run} --device 1"));
    assert!(trace.contains("cuLaunchKernel") && trace.ends_with("cuDevicePrimaryCtxRelease_v2\n"), "{trace}");
    assert!(sandbox.run(1, &format!("{run} --device 1")).starts_with("error: there is no CUDA device 1"));
    let message = "error: there is no usable CUDA device: cuInit failed with CUDA_ERROR_NO_DEVICE";
    assert!(sandbox.run(1, &format!("MOCK_CUDA_DEVICES=0 {run}")).starts_with(message));
}
