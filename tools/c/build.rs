//! Sets how the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // The pool's threads never end, so `dlclose` must not take their code away.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete,-soname,libterrace_c.so");
    }
}
