//! From CLIF to machine code.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::{CompiledCode, Context, ir};
use terrace_core::{Diagnostic, Result, ensure};
use terrace_native::Program;
use terrace_runtime::ALIGNMENT;

use crate::Host;

/// Appends the machine code of each function to a program's image.
pub(crate) fn append(host: &Host, functions: Vec<ir::Function>, program: &mut Program) -> Result<()> {
    for code in generate(host, functions, false)? {
        program.image.resize(program.image.len().next_multiple_of(ALIGNMENT), 0);
        program.frame.functions.push(program.image.len());
        program.image.extend_from_slice(code.code_buffer());
    }
    Ok(())
}

/// The assembly of each function, under its name.
pub(crate) fn assembly(host: &Host, functions: Vec<ir::Function>) -> Result<String> {
    let names: Vec<_> = functions.iter().map(|function| function.name.to_string()).collect();
    let listings = generate(host, functions, true)?.into_iter().map(|code| code.vcode.unwrap_or_default());
    Ok(names.iter().zip(listings).map(|(name, listing)| format!("{name}:\n{listing}")).collect::<Vec<_>>().join("\n"))
}

fn generate(host: &Host, functions: Vec<ir::Function>, with_listing: bool) -> Result<Vec<CompiledCode>> {
    let mut context = Context::new();
    let compile = |function| {
        context.clear();
        context.func = function;
        context.set_disasm(with_listing);
        let code = context
            .compile(host.isa(), &mut ControlPlane::default())
            .map_err(|error| Diagnostic::new(format!("Cranelift cannot compile the program: {:?}", error.inner)))?;
        ensure!(code.buffer.relocs().is_empty(), "the program needs an instruction that this machine lacks");
        Ok(context.take_compiled_code().expect("it has just been compiled"))
    };
    functions.into_iter().map(compile).collect()
}
