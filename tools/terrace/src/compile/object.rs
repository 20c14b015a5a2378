//! From a program to an object file.

use terrace_core::{Result, ensure};
use terrace_passes::packing;

use crate::{Backend, Compiler, Error, Object, Program};

impl Compiler {
    /// Compiles a program for this kind of machine, to be linked into a C program. Its C names start with `name`. It must
    /// need no host function, no interpreter and no GPU.
    pub fn object(&self, program: impl Into<Program>, name: &str) -> Result<Object, Error> {
        self.object_of(program.into(), name).map_err(Error::Compile)
    }

    fn object_of(&self, program: Program, name: &str) -> Result<Object> {
        Object::check_name(name)?;
        ensure!(
            matches!(self.backend, Backend::Cranelift | Backend::Llvm),
            "an object holds code for the CPU, so it needs the backend `cranelift` or `llvm`"
        );
        let mut unit = self.optimized(program)?;
        unit.compiler.passes = unit.compiler.passes.packing_effort(packing::THOROUGH);
        unit.lower(|_, _| {})?;
        Object::check_self_contained(&unit.module)?;
        let code = unit.generate()?.native.expect("both backends generate code");
        Object::new(name, &unit.signature, &code, self.threads)
    }
}
