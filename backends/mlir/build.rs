//! Completes what `mlir-sys` links when it is told to use the shared libMLIR.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_MLIR").is_none() {
        return;
    }
    let tools = variable("MLIR_SYS_220_PREFIX").map(|prefix| Path::new(&prefix).join("bin")).unwrap_or_default();
    let libraries = PathBuf::from(run(Command::new(tools.join("llvm-config")).arg("--libdir")));
    println!("cargo::rustc-env=MLIR_LIBRARIES={}", libraries.display());

    if variable("MLIR_SYS_LINK_SHARED").as_deref() != Some("1") {
        return;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rustc-link-search=native={}", out.display());
    link_c_api(&libraries, &out);
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        link_by_path(&tools, &libraries.join("libMLIR.so"), &out);
    }
}

/// `mlir-sys` asks for the C API as libMLIR-C, but distributions ship it as many small archives.
fn link_c_api(libraries: &Path, out: &Path) {
    let files = fs::read_dir(libraries).expect("LLVM has libraries").flatten();
    let name =
        |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_prefix("lib")?.strip_suffix(".a")?.to_owned());
    let mut archives: Vec<_> = files.filter_map(name).filter(|name| name.starts_with("MLIRCAPI")).collect();
    // The others depend on this one.
    archives.sort_by_key(|name| (name == "MLIRCAPIIR", name.clone()));
    archives.iter().for_each(|name| println!("cargo::rustc-link-lib=static:-bundle={name}"));
    fs::write(out.join("libMLIR-C.a"), "!<arch>\n").expect("the folder can be written");
}

/// The loader does not search LLVM's folder, and a library crate cannot give its users a run path. So they link to a
/// stub of libMLIR whose name for the loader is the whole path of the real one.
fn link_by_path(tools: &Path, library: &Path, out: &Path) {
    let library = library.canonicalize().expect("libMLIR.so is installed, as by Debian's libmlir-22-dev");
    let (name, stub) = (format!("--soname={}", library.display()), out.join("libMLIR-by-path.so"));
    run(Command::new(tools.join("llvm-ifs")).arg(&library).arg(name).arg("--output-elf").arg(stub));
    println!("cargo::rustc-link-lib=dylib=MLIR-by-path");
}

fn variable(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
