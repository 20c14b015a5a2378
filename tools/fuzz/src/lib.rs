//! What the fuzz targets share. Each may get any error, but no panic, hang or runaway allocation.

mod mutate;

pub use mutate::mutate_text;
use terrace::{Backend, Compiler, Emit, Module, Program, Source, command};

/// A text that parses must also read back as it prints, and compile or be refused.
pub fn read_text(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    command::with_large_stack(|| {
        let parse = |text: &str| Module::parse(&terrace::context(), &Source::new("fuzz.mlir", text));
        let Some(module) = shown(parse(text)) else { return };
        let printed = module.to_string();
        assert_eq!(parse(&printed).unwrap_or_else(|error| panic!("{error}")).to_string(), printed);
        compile(module, bytes.len());
    });
}

/// Compiles a program, for a backend that `choice` picks. It is not loaded or run, because it may rightly take all
/// memory or never end.
pub fn compile(program: impl Into<Program>, choice: usize) {
    let backend = if choice.is_multiple_of(4) { Backend::GpuSim } else { Backend::Cranelift };
    shown(Compiler::default().backend(backend).verify_each(true).emit(program, Emit::Assembly));
}

/// The value, or nothing once the error has been rendered.
pub fn shown<T>(outcome: Result<T, impl ToString>) -> Option<T> {
    outcome.map_err(|error| error.to_string()).ok()
}
