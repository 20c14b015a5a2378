//! Compares results with the interpreter's on the original.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use clap::ValueEnum;
use fastrand::Rng;
use terrace::{Argument, Backend, Compiler, DeviceTensor, Executable, Interpreter, ViewMut};
use terrace_core::{Diagnostic, Module, Result, Source, Tensor};
use terrace_passes::pipelines::{self, PipelineOptions};
use terrace_passes::{PassManager, Pipeline, Target, builtin_passes};

use crate::case::Case;
use crate::fence::{self, Fenced};
use crate::{failures, traffic};

/// Options that make passes act on small programs as they do on large ones.
const EAGER: [(&str, &str); 7] = [
    ("tile", "min-work=0 elements=24"),
    ("select-kernels", "min-work=0 min-packed-bytes=0"),
    ("split-batches", "min-work=0 instances=2"),
    ("block-recurrences", "min-steps=2"),
    ("rotate-buffers", "min-elements=1"),
    ("raise-element-loops", "min-steps=1"),
    ("version-small-sizes", "min-steps=1"),
];

/// The passes on `graph` and `scan` that may run in any order.
const FREE: &str = "canonicalize cse dce raise-scans raise-running-totals hoist-invariants split-arg-reductions \
    shorten-traces unroll-scans recompute-traces sink-into-branches merge-branches branches-to-selects \
    hoist-sequence-work sink-trace-work{reassociate=false} merge-scans merge-states assign-layouts";

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Subject {
    /// The interpreter after some passes in a random order and then the whole pipeline, with random options
    Passes,
    /// The same after each pass that changes the program
    EachPass,
    Cranelift,
    Llvm,
    GpuSim,
}

impl Subject {
    pub(crate) fn backend(self) -> Option<Backend> {
        match self {
            Self::Passes | Self::EachPass => None,
            Self::Cranelift => Some(Backend::Cranelift),
            Self::Llvm => Some(Backend::Llvm),
            Self::GpuSim => Some(Backend::GpuSim),
        }
    }
}

/// Returns the case that has passed.
pub(crate) fn all(source: &Arc<Source>, subjects: &[Subject]) -> Result<Case> {
    let module = Module::parse(&terrace::context(), source)?;
    let case = blaming("Interpreter", || Case::new(module))?;
    subjects.iter().try_for_each(|&subject| blaming(&format!("{subject:?}"), || case.check(subject)))?;
    if case.is_cheap {
        blaming("Cost", || traffic::check(&case.module, &case.arguments, case.is_strict))?;
    }
    Ok(case)
}

fn blaming<T>(subject: &str, check: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Err(Diagnostic::new("it panics")));
    outcome.map_err(|error| Diagnostic::new(format!("{subject}: {}", error.message())))
}

impl Case {
    fn check(&self, subject: Subject) -> Result<()> {
        match (subject, subject.backend(), &self.expected) {
            (_, Some(backend), Some(expected)) => self.check_backend(backend, expected),
            (_, Some(backend), None) => failures::check_backend(&self.compile(backend)?, &self.arguments),
            (_, None, _) if self.is_long => Ok(()),
            (_, None, None) => failures::check_lowered(self.lowered()?, &self.arguments),
            (Subject::EachPass, None, Some(expected)) => self.check_each_pass(expected),
            (_, None, Some(expected)) => (self.lowered().and_then(|module| self.check_module(&module, expected)))
                .or_else(|error| self.check_each_pass(expected).and(Err(error))),
        }
    }

    fn compile(&self, backend: Backend) -> Result<Executable> {
        let mut rng = Rng::with_seed(self.seed);
        let compiler = Compiler::default().backend(backend).strict_fp(self.is_strict).fold_constants(rng.u8(..4) > 0);
        let compiler = compiler.threads(NonZero::new(rng.usize(1..=3)).expect("it is positive")).cache(None);
        let compiler = compiler.max_vector_bytes(16 << rng.usize(..3));
        // Small programs fill the smallest GPU.
        Ok(compiler.gpu_architecture(if rng.bool() { "sm_87" } else { "sm_90" }).compile(self.module.clone())?)
    }

    fn check_backend(&self, backend: Backend, expected: &[Tensor]) -> Result<()> {
        let executable = self.compile(backend)?;
        let mut caller = executable.caller()?;
        // The second call finds what the first has left in the arena.
        for _ in 0..2 {
            self.compare(&caller.call_donating(self.arguments.clone())?, expected)?;
        }
        if executable.device_arena_bytes().is_some() {
            self.check_resident(&executable, expected)?;
        }
        let check = |is_at_end| self.compare(&self.call_fenced(&executable, expected, is_at_end)?, expected);
        [true, false].into_iter().try_for_each(check)
    }

    /// Calls on arrays that stay on the device. They are lent first, which must leave them as they are, and then given up.
    fn check_resident(&self, executable: &Executable, expected: &[Tensor]) -> Result<()> {
        let mut caller = executable.caller()?;
        let arguments = self.arguments.iter().map(|tensor| executable.upload(tensor)).collect::<Result<Vec<_>, _>>()?;
        for arguments in [arguments.clone(), arguments] {
            let results = caller.call_mixed_on_device(Vec::from_iter(arguments.into_iter().map(Argument::Resident)))?;
            self.compare(&results.iter().map(DeviceTensor::to_tensor).collect::<Result<Vec<_>>>()?, expected)?;
        }
        Ok(())
    }

    /// Calls with the arguments, the results and the arena each beside a guard page, and the last two poisoned.
    fn call_fenced(&self, executable: &Executable, expected: &[Tensor], is_at_end: bool) -> Result<Vec<Tensor>> {
        let mut inputs = fence::copies(&self.arguments, is_at_end)?;
        let mut outputs = Vec::from_iter(expected.iter().map(|like| Fenced::for_tensor(like, is_at_end)));
        let mut arena = Fenced::poisoned(executable.workspace_bytes(), is_at_end);

        let results = outputs.iter_mut().zip(expected);
        let results = results.map(|(memory, like)| ViewMut::from_bytes(like.element(), like.shape(), memory.bytes()));
        let (arguments, mut results) =
            (fence::views(&mut inputs, &self.arguments)?, results.collect::<Result<Vec<_>>>()?);
        executable.caller()?.call_in_workspace(arena.bytes(), &arguments, &mut results)?;
        drop(results);
        let results = outputs.iter_mut().zip(expected);
        results.map(|(memory, like)| Tensor::from_bytes(like.element(), like.shape(), memory.bytes())).collect()
    }

    fn lowered(&self) -> Result<Module> {
        let mut module = self.module.clone();
        self.pipeline()?.run(&mut module)?;
        module.verify().map(|()| module)
    }

    fn check_module(&self, module: &Module, expected: &[Tensor]) -> Result<()> {
        self.compare(&Interpreter::new(module).call("main", &self.arguments)?, expected)
    }

    fn check_each_pass(&self, expected: &[Tensor]) -> Result<()> {
        let (pipeline, mut module) = (self.pipeline()?, self.module.clone());
        let mut text = module.to_string();
        let mut manager = PassManager::default().verify_each(true);
        for step in pipeline.steps() {
            let one = Pipeline::parse(&step.to_string(), &builtin_passes())?;
            let outcome = manager.run(&one, &mut module).and_then(|()| {
                let before = std::mem::replace(&mut text, module.to_string());
                let has_requests = text.contains("autodiff.");
                if before == text || has_requests { Ok(()) } else { self.check_module(&module, expected) }
            });
            outcome.map_err(|error| Diagnostic::new(format!("after `{}`, {}", step.pass().name(), error.message())))?;
        }
        Ok(())
    }

    fn pipeline(&self) -> Result<Pipeline> {
        let (mut rng, free) = (Rng::with_seed(self.seed), Vec::from_iter(FREE.split_whitespace()));
        let extra = if self.is_about_rounding() { 0 } else { rng.usize(..8) };
        let mut text: String = (0..extra).map(|_| format!("{},", free[rng.usize(..free.len())])).collect();
        let options = PipelineOptions::default().strict_fp(self.is_strict).in_place(rng.u8(..8) > 0);
        let mut target = Target::default();
        target.vector_bytes = 16 << rng.usize(..3);
        target.has_masked_accesses = rng.bool();
        let options = options.target(target);
        for step in pipelines::cpu(&options).steps() {
            let mut written = step.to_string();
            if let Some((_, eager)) = EAGER.iter().find(|(name, _)| step.pass().name() == *name && rng.u8(..4) > 0) {
                let own = written.split_once('{').map_or("}", |(_, options)| options);
                written = format!("{}{{{eager} {own}", step.pass().name());
            }
            if step.pass().name() == "expand-algorithms" && !self.is_strict && !self.is_about_rounding() {
                text += "factor-by-panels{width=2},";
            }
            text += &format!("{written},");
        }
        Pipeline::parse(text.trim_end_matches(','), &builtin_passes())
    }
}
