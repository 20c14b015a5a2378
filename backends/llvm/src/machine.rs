//! LLVM's optimizer and code generator, for one target.

use std::fmt::Display;
use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use terrace_core::{Diagnostic, Result};

pub(crate) struct Machine(TargetMachine);

impl Machine {
    pub(crate) fn new(triple: &str, processor: &str, features: &str) -> Result<Self> {
        static TARGETS: Once = Once::new();
        TARGETS.call_once(|| Target::initialize_all(&InitializationConfig::default()));

        let triple = TargetTriple::create(triple);
        let target = Target::from_triple(&triple).map_err(failure)?;
        let level = OptimizationLevel::Default;
        let machine =
            target.create_target_machine(&triple, processor, features, level, RelocMode::PIC, CodeModel::Small);
        machine.map(Self).ok_or_else(|| failure(format_args!("it has no code generator for {processor}")))
    }

    /// An empty module for this target.
    pub(crate) fn module<'c>(&self, context: &'c Context) -> Module<'c> {
        let module = context.create_module("terrace");
        module.set_triple(&self.0.get_triple());
        module.set_data_layout(&self.0.get_target_data().get_data_layout());
        module
    }

    /// Runs passes, which are written as for `opt -passes`.
    pub(crate) fn optimize(&self, module: &Module, passes: &str) -> Result<()> {
        // LLVM's passes may crash on a module that does not verify.
        module.verify().map_err(failure)?;
        let options = PassBuilderOptions::create();
        // Terrace's own passes have chosen the vectors.
        options.set_loop_vectorization(false);
        options.set_loop_interleaving(false);
        module.run_passes(passes, &self.0, options).map_err(failure)
    }

    pub(crate) fn object(&self, module: &Module) -> Result<Vec<u8>> {
        Ok(self.0.write_to_memory_buffer(module, FileType::Object).map_err(failure)?.as_slice().to_vec())
    }

    pub(crate) fn assembly(&self, module: &Module) -> Result<String> {
        let text = self.0.write_to_memory_buffer(module, FileType::Assembly).map_err(failure)?;
        Ok(String::from_utf8_lossy(text.as_slice()).trim_end_matches('\0').to_owned())
    }
}

pub(crate) fn failure(reason: impl Display) -> Diagnostic {
    Diagnostic::new(format!("LLVM cannot compile the program: {reason}"))
}
