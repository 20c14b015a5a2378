//! What the commands promise a script: exit statuses, whole files, and JSON. Their text is tested in `lit-tests/tools`.

use std::fs;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const PROGRAM: &str = r#"
    func.func @main(%holds: i1) -> tensor<1000xi64> {
      scan.assert %holds, "it does not hold"
      %positions = graph.iota [1000] along 0 : tensor<1000xi64>
      return %positions : tensor<1000xi64>
    }"#;

/// A directory that holds `good.mlir` and `bad.mlir`.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        fs::write(directory.path().join("good.mlir"), PROGRAM).unwrap();
        fs::write(directory.path().join("bad.mlir"), PROGRAM.replace("iota", "jota")).unwrap();
        Self(directory)
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let is_opt = words.next() == Some("terrace-opt");
        let mut command =
            Command::new(if is_opt { env!("CARGO_BIN_EXE_terrace-opt") } else { env!("CARGO_BIN_EXE_terrace") });
        command.args(words).current_dir(&self.0);
        command
    }
}

#[test]
fn the_status_tells_whose_fault_it_is() {
    let sandbox = Sandbox::new();
    for (status, line) in [
        (0, "terrace run good.mlir --input true"),
        (0, "terrace run good.mlir --input true --backend interp --threads 2 --strict-fp --no-fold"),
        (0, "terrace-opt good.mlir"),
        (1, "terrace run bad.mlir --input true"),
        (1, "terrace run missing.mlir"),
        (1, "terrace run good.mlir"),
        (1, "terrace run good.mlir --input missing.npz"),
        (1, "terrace run good.mlir --input true --entry other"),
        (1, "terrace run good.mlir --input true --output missing/out.npz"),
        (1, "terrace run good.mlir --input true --backend cuda --device 9999"),
        (1, "terrace run good.mlir --input true --grad 0"),
        (1, "terrace compile good.mlir --emit ptx -o out"),
        (1, "terrace compile good.mlir --emit clif --backend interp -o out"),
        (1, "terrace-opt bad.mlir"),
        (2, "terrace"),
        (2, "terrace run"),
        (2, "terrace run good.mlir --backend abacus"),
        (2, "terrace run good.mlir --threads 0"),
        (2, "terrace run good.mlir --grad first"),
        (2, "terrace run good.mlir --checkpoint"),
        (2, "terrace run good.mlir --strict-fp --fast-math"),
        (2, "terrace compile good.mlir --emit ir"),
        (2, "terrace-opt good.mlir --frobnicate"),
        (2, "terrace-opt good.mlir --pass-pipeline=frobnicate"),
        (3, "terrace run good.mlir --input false"),
        (3, "terrace run good.mlir --input false --backend interp"),
        (3, "terrace run good.mlir --input false --backend gpu-sim"),
        (3, "terrace bench good.mlir --input false"),
    ] {
        let output = sandbox.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert_eq!(message.starts_with("error"), status != 0, "{line}: {message}");
    }
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let sandbox = Sandbox::new();
    let output = sandbox.0.path().join("out");
    fs::write(&output, "old").unwrap();
    for line in ["terrace run good.mlir --input false --output out", "terrace-opt bad.mlir -o out"] {
        assert!(!sandbox.command(line).output().unwrap().status.success());
        assert_eq!(fs::read(&output).unwrap(), b"old");
    }
    assert!(sandbox.command("terrace run good.mlir --input true --output out").status().unwrap().success());
    assert_eq!(terrace::numpy::read_npz(&fs::read(&output).unwrap()).unwrap()[0].0, "arr_0");
    assert_eq!(fs::read_dir(&sandbox.0).unwrap().count(), 3, "a temporary file is left");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for line in ["terrace run good.mlir --input true", "terrace-opt good.mlir"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn bench_prints_one_json_object() {
    let output = Sandbox::new().command("terrace bench good.mlir --input true --json --profile").output().unwrap();
    let figures: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let stages: f64 = figures["compile_stages_ms"].as_object().unwrap().values().map(number).sum();
    assert!(0.0 < stages && stages <= number(&figures["compile_ms"]), "{figures}");
    assert!(number(&figures["run_us"]) > 0.0 && figures["arena_bytes"].is_u64(), "{figures}");
}
