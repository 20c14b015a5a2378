//! The reader of ONNX files. What the operators compute is tested in `lit-tests/passes/onnx`.

mod bad_files;
mod external_data;
mod model;
mod reader;

use std::path::Path;
use std::{env, fs};

/// `UPDATE_DOCS=1 cargo test -p terrace --test onnx` writes the list anew.
#[test]
fn the_page_lists_the_supported_operators() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/onnx.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once("```text\n").unwrap();
    let (listed, after) = rest.split_once("\n```").unwrap();
    let mut lines = vec![String::new()];
    for name in terrace_onnx::operator_names() {
        match lines.last_mut().filter(|line| line.len() + name.len() < 100) {
            Some(line) => *line = format!("{line} {name}").trim().to_owned(),
            None => lines.push(name.to_owned()),
        }
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, format!("{before}```text\n{}\n```{after}", lines.join("\n"))).unwrap();
    } else {
        assert_eq!(listed, lines.join("\n"));
    }
}
