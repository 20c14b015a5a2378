//! StableHLO's portable artifacts, whole and damaged. The tests of the Python package read what JAX itself writes.

#![cfg(feature = "stablehlo")]

use terrace::stablehlo::{OLDEST_VERSION, READ_VERSION, read_artifact};
use terrace::{Diagnostic, Module, Program, Source, Tensor};

const TEXT: &str = include_str!("program.mlir");
const OLDEST: &[u8] = include_bytes!("0.9.0.mlirbc");
const RECENT: &[u8] = include_bytes!("1.27.0.mlirbc");

fn read(bytes: &[u8]) -> Result<Module, Diagnostic> {
    read_artifact(&terrace::context(), "demo", bytes)
}

/// The recent artifact, with each of some strings replaced by another of the same length.
fn edited(edits: &[(&str, &str)]) -> Vec<u8> {
    let mut bytes = RECENT.to_vec();
    for (old, new) in edits {
        let start = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        bytes[start..][..old.len()].copy_from_slice(new.as_bytes());
    }
    bytes
}

#[test]
fn an_artifact_of_any_version_is_the_module_of_its_text() {
    assert!(OLDEST_VERSION == [0, 9, 0] && READ_VERSION >= [1, 27, 0]);
    let expected = Module::parse(&terrace::context(), &Source::new("program.mlir", TEXT)).unwrap().to_string();
    for artifact in [OLDEST, RECENT] {
        assert_eq!(read(artifact).unwrap().to_string(), expected);
    }
}

#[test]
fn an_artifact_is_a_program() {
    let executable = terrace::compile(Program::from_bytes("demo", RECENT.to_vec()).unwrap()).unwrap();
    let x = Tensor::new(&[2, 3], &[1.0_f32, 0.0, 0.0, 0.0, 2.0, 4.0]).unwrap();
    let results = executable.run(&[x, Tensor::new(&[2, 1], &[1_i32, 0]).unwrap()]).unwrap();
    assert_eq!(results[0].to_vec::<f32>().unwrap(), [22.0 / 16.0, -1.0 / 16.0]);
}

#[test]
fn all_that_is_too_new_or_unknown_is_in_one_error() {
    let bytes = edited(&[("compare_v1", "compare_v9"), ("multiply_v1", "multifly_v1"), ("v1.27.0", "v9.27.0")]);
    let error = read(&bytes).err().unwrap().to_string();
    for part in [
        "cannot compile `stablehlo.compare`, `stablehlo.multifly`",
        "`vhlo.compare_v9` is a newer version of `stablehlo.compare` than Terrace reads, at model.py:7:4",
        "unknown or unsupported op `stablehlo.multifly`",
        "this artifact is for StableHLO 9.27.0",
    ] {
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn a_newer_artifact_is_read_if_its_ops_are_known() {
    assert_eq!(read(&edited(&[("v1.27.0", "v9.27.0")])).unwrap().to_string(), read(RECENT).unwrap().to_string());
}

#[test]
fn a_truncated_artifact_is_refused_with_an_offset() {
    for length in 0..RECENT.len() {
        let error = read(&RECENT[..length]).err().unwrap();
        assert!(error.message().starts_with("cannot read demo: at byte "), "{error}");
    }
}

/// Integers have their length in their low bits, so the changes make both small and huge ones, and cycles.
#[test]
fn a_damaged_artifact_is_refused_or_is_a_module_that_prints() {
    let mut refused = 0;
    for artifact in [OLDEST, RECENT] {
        for (position, &byte) in artifact.iter().enumerate() {
            for wrong in [0, 0xFF, byte ^ 1, byte.wrapping_add(2), byte.wrapping_sub(2)] {
                let mut damaged = artifact.to_vec();
                damaged[position] = wrong;
                let shown =
                    read(&damaged).inspect_err(|_| refused += 1).map_or_else(|it| it.to_string(), |it| it.to_string());
                assert!(!shown.is_empty());
            }
        }
    }
    assert!(refused > 3 * RECENT.len(), "only {refused} were refused");
}
