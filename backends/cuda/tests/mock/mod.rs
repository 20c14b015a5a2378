//! Builds `libcuda.rs`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Puts a mock `libcuda.so` into a folder.
pub(crate) fn build(folder: &Path) {
    fs::write(folder.join("libcuda.rs"), include_str!("libcuda.rs")).unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    // Under that name, a copy that is loaded already answers a search for the driver.
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=cuda", "-Clink-arg=-Wl,-soname,libcuda.so"]);
    assert!(rustc.arg("--out-dir").arg(folder).arg(folder.join("libcuda.rs")).status().unwrap().success());
}
