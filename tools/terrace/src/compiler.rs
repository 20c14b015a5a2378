//! From text to an executable.

use std::num::NonZeroUsize;
use std::sync::Arc;

use terrace_core::{Module, Result, Source, bail};
use terrace_cranelift::Host;
use terrace_passes::pipelines::{self, PipelineOptions};
use terrace_passes::{PassManager, Pipeline};

use crate::executable::{Code, Interpreted};
use crate::{Error, Executable, Signature, Timings, entry, gradient};

/// What runs a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Native code for this machine, made by Cranelift.
    #[default]
    Cranelift,
    /// The interpreter, on the program as it is written. It is slow, and it is the specification.
    Interpreter,
}

/// A stage of a compilation that can be shown as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// The IR after the backend's pipeline.
    Ir,
    /// Cranelift's IR.
    Clif,
    /// The machine code, as assembly.
    Assembly,
}

/// The options of a compilation, and the way to start one.
#[derive(Clone, Debug)]
pub struct Compiler {
    backend: Backend,
    entry: Option<String>,
    gradients: Vec<usize>,
    checkpoint: bool,
    threads: Option<NonZeroUsize>,
    passes: PipelineOptions,
    verify_each: bool,
}

impl Default for Compiler {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            entry: None,
            gradients: Vec::new(),
            checkpoint: false,
            threads: None,
            passes: PipelineOptions::default(),
            verify_each: cfg!(debug_assertions),
        }
    }
}

impl Compiler {
    /// What runs the program. The default is Cranelift.
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The function to compile, with all that it reaches. The default is `main`, or else the only public function.
    #[must_use]
    pub fn entry(self, name: impl Into<String>) -> Self {
        Self { entry: Some(name.into()), ..self }
    }

    /// The positions of the arguments to differentiate by. The entry must then return one floating-point number, and
    /// the executable returns that and then a gradient for each position, in this order.
    #[must_use]
    pub fn gradients(self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self { gradients: positions.into_iter().collect(), ..self }
    }

    /// Whether [`Self::gradients`] run the steps of a loop twice, so as to need memory in the square root of their number.
    #[must_use]
    pub fn checkpoint(self, checkpoint: bool) -> Self {
        Self { checkpoint, ..self }
    }

    /// The most threads that a call uses, its own included. The default is one a core. Results do not depend on it.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Whether to forbid fused multiply-adds and reordered sums, so that results match the interpreter's.
    #[must_use]
    pub fn strict_fp(self, strict_fp: bool) -> Self {
        Self { passes: self.passes.strict_fp(strict_fp), ..self }
    }

    /// Whether to allow rewrites that are wrong for NaN, infinities and signed zeros, such as `x * 0 → 0`.
    #[must_use]
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { passes: self.passes.fast_math(fast_math), ..self }
    }

    /// Whether to compute with the data in constants while compiling, as is the default. Tests turn it off so that
    /// their constants reach the generated code.
    #[must_use]
    pub fn fold(self, fold: bool) -> Self {
        Self { passes: self.passes.fold(fold), ..self }
    }

    /// Leaves the `buffer` ops that the source itself holds without bounds checks.
    ///
    /// # Safety
    /// No call of a program compiled this way may access a buffer out of bounds.
    #[must_use]
    #[allow(unsafe_code)]
    pub unsafe fn without_bounds_checks(self) -> Self {
        Self { passes: self.passes.bounds_checks(false), ..self }
    }

    /// Whether to verify the IR after every pass. By default only debug builds do.
    #[must_use]
    pub fn verify_each(self, verify_each: bool) -> Self {
        Self { verify_each, ..self }
    }

    /// The passes that a program goes through, for these options and this machine.
    pub fn pipeline(&self) -> Pipeline {
        if self.backend == Backend::Interpreter {
            return pipelines::interpreter(&self.passes);
        }
        // On a machine that Cranelift does not know, the error comes when there is code to generate.
        let for_host = |host: Host| self.passes.vector_bytes(host.vector_bytes()).fma(host.has_fma());
        pipelines::cpu(&Host::detect().map_or(self.passes, for_host))
    }

    /// Compiles Terrace IR or StableHLO text.
    pub fn compile(&self, source: &Arc<Source>) -> Result<Executable, Error> {
        let mut timings = Timings::default();
        parse(source, &mut timings).and_then(|module| self.build(module, timings)).map_err(Error::Compile)
    }

    /// Compiles a module, which may have been built by hand or have dialects of its own. It is verified first.
    pub fn compile_module(&self, module: Module) -> Result<Executable, Error> {
        module.verify().and_then(|()| self.build(module, Timings::default())).map_err(Error::Compile)
    }

    /// Compiles as far as a stage, and returns the text of that.
    pub fn emit(&self, source: &Arc<Source>, stage: Emit) -> Result<String, Error> {
        self.text_of(source, stage).map_err(Error::Compile)
    }

    fn text_of(&self, source: &Arc<Source>, stage: Emit) -> Result<String> {
        let mut timings = Timings::default();
        let mut module = parse(source, &mut timings)?;
        let signature = self.lower(&mut module, &mut timings)?;
        match (stage, self.backend) {
            (Emit::Ir, _) => Ok(module.to_string()),
            (_, Backend::Interpreter) => bail!("the interpreter generates no code, so it can only emit IR"),
            (Emit::Clif, Backend::Cranelift) => terrace_cranelift::emit_clif(&module, signature.name()),
            (Emit::Assembly, Backend::Cranelift) => terrace_cranelift::emit_assembly(&module, signature.name()),
        }
    }

    fn build(&self, mut module: Module, mut timings: Timings) -> Result<Executable> {
        let signature = self.lower(&mut module, &mut timings)?;
        let code = match self.backend {
            Backend::Cranelift => {
                Code::Native(timings.measure("cranelift", || terrace_cranelift::compile(&module, signature.name()))?)
            }
            Backend::Interpreter => Code::Interpreted(Arc::new(Interpreted::new(module))),
        };
        Ok(Executable { signature: Arc::new(signature), code, threads: self.threads, timings })
    }

    /// Runs the pipeline on the entry. Returns the signature that it had before.
    fn lower(&self, module: &mut Module, timings: &mut Timings) -> Result<Signature> {
        let (body, function) = entry::choose(module, self.entry.as_deref())?;
        let mut signature = Signature::of(body, function)?;
        if !self.gradients.is_empty() {
            signature = gradient::wrap(module, &signature, &self.gradients, self.checkpoint)?;
        }
        entry::isolate(module, signature.name())?;
        let manager = PassManager::default().verify_each(self.verify_each);
        manager.after_pass(|step, _, time| timings.add(step.pass().name(), time)).run(&self.pipeline(), module)?;
        Ok(signature)
    }
}

fn parse(source: &Arc<Source>, timings: &mut Timings) -> Result<Module> {
    let context = timings.measure("register", crate::context);
    timings.measure("parse", || Module::parse(&context, source))
}
