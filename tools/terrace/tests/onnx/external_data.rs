//! Tensors whose data is in a file beside the model.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use terrace::{Error, Program, Tensor};

use crate::model::*;

fn model_with(entries: &[(&str, &str)]) -> Message {
    let entries = entries.iter().map(|(key, value)| new().with(1, key).with(2, value));
    model(17, graph(&[], &[], &["w"]).initializer(tensor("w", FLOAT, &[2]).each(13, entries).int(14, 1)))
}

/// A folder with `outside.bin` and `model/data/w.bin`, each of which holds 1, 2 and 3.
fn folders() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("model/data")).unwrap();
    for name in ["outside.bin", "model/data/w.bin"] {
        fs::write(root.path().join(name), [1_f32, 2.0, 3.0].map(f32::to_le_bytes).concat()).unwrap();
    }
    root
}

fn read(root: &Path, entries: &[(&str, &str)]) -> Result<Vec<Tensor>, Error> {
    let path = root.join("model/m.onnx");
    fs::write(&path, model_with(entries)).unwrap();
    terrace::compile(Program::open(path)?)?.run(&[])
}

#[track_caller]
fn assert_refused(root: &Path, entries: &[(&str, &str)], reason: &str) {
    let error = read(root, entries).unwrap_err().to_string();
    assert!(error.contains("the tensor `w`") && error.contains(reason), "{error}");
}

#[test]
fn data_is_read_from_its_offset() {
    let (root, location) = (folders(), ("location", "./data/w.bin"));
    assert_eq!(read(root.path(), &[location]).unwrap(), [floats(&[2], &[1.0, 2.0])]);
    assert_eq!(read(root.path(), &[location, ("offset", "4"), ("length", "8")]).unwrap(), [floats(&[2], &[2.0, 3.0])]);
}

#[test]
fn data_must_be_all_there() {
    let (root, location) = (folders(), ("location", "data/w.bin"));
    assert_refused(root.path(), &[location, ("offset", "8")], "beyond the end");
    assert_refused(root.path(), &[location, ("offset", "18446744073709551615")], "beyond the end");
    assert_refused(root.path(), &[location, ("offset", "-1")], "not a number");
    assert_refused(root.path(), &[location, ("length", "12")], "its shape needs 8");
    assert_refused(root.path(), &[("location", "missing.bin")], "cannot read its data");
    assert_refused(root.path(), &[("location", "data")], "not an ordinary file");
    assert_refused(root.path(), &[], "no location");
    assert!(model_with(&[location]).refusal().contains("was not read from a file"));
}

#[test]
fn data_must_be_in_the_folder() {
    let root = folders();
    let absolute = root.path().join("outside.bin");
    for name in ["../outside.bin", "data/../../outside.bin", absolute.to_str().unwrap()] {
        assert_refused(root.path(), &[("location", name)], "outside the model's folder");
    }
}

#[cfg(unix)]
#[test]
fn a_link_may_lead_only_where_the_model_is() {
    use std::os::unix::fs::symlink;
    let root = folders();
    symlink("../outside.bin", root.path().join("model/link.bin")).unwrap();
    assert_refused(root.path(), &[("location", "link.bin")], "outside the model's folder");

    fs::rename(root.path().join("model/m.onnx"), root.path().join("blob")).unwrap();
    symlink("../blob", root.path().join("model/m.onnx")).unwrap();
    assert_eq!(read(root.path(), &[("location", "link.bin")]).unwrap(), [floats(&[2], &[1.0, 2.0])]);
}
