//! The interpreter: the specification that every pass and backend is tested against.
//!
//! It knows no dialect. It walks the ops of a function and asks each to evaluate itself, so it runs the IR at every
//! level, and shares nothing with the lowering.
//!
//! Callbacks see each op before and after it runs:
//!
//! ```
//! # use std::sync::Arc;
//! # use terrace_core::{Context, Module, Source, Tensor};
//! # let mut context = Context::default();
//! # terrace_dialects::register(&mut context);
//! let text = "func.func @main(%x: f32) -> f32 { %y = graph.exp %x : f32  return %y : f32 }";
//! let module = Module::parse(&Arc::new(context), &Source::new("exp.mlir", text))?;
//!
//! let mut seen = Vec::new();
//! terrace_interp::Interpreter::new(&module)
//!     .after_op(|step| {
//!         seen.extend(step.results().map(|result| (step.name(), result.scalar().to_f64())));
//!         Ok(())
//!     })
//!     .call("main", &[Tensor::scalar(0.0_f32)])?;
//! assert_eq!(seen, [("graph.exp", 1.0)]);
//! # Ok::<(), terrace_core::Diagnostic>(())
//! ```

mod frame;
mod lifetimes;
mod nan;

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

pub use frame::Step;
use terrace_core::text::SymbolName;
use terrace_core::{
    Block, Body, Buffer, Datum, Diagnostic, Machine, Module, Result, Tensor, Type, TypeKind, Unevaluable, bail, ensure,
};

use self::frame::Frame;
use self::lifetimes::Lifetimes;

type Callback<'a> = Box<dyn FnMut(&Step) -> Result<()> + 'a>;
type HostFunctions<'a> = &'a dyn Fn(&str, &[Tensor]) -> Result<Vec<Tensor>>;

/// Runs the functions of a module. The contents of its globals last as long as it does.
pub struct Interpreter<'a> {
    module: &'a Module,
    globals: HashMap<String, Datum>,
    depth: usize,
    before_op: Vec<Callback<'a>>,
    after_op: Vec<Callback<'a>>,
    keeps_values: bool,
    host_functions: Option<HostFunctions<'a>>,
    resources: Vec<&'a dyn Any>,
    cancelled: Option<&'a AtomicBool>,
}

/// The contents of a module's globals between calls. By default they are as the module declares them.
#[derive(Clone, Debug, Default)]
pub struct Globals(Vec<(String, Tensor)>);

impl<'a> Interpreter<'a> {
    /// An interpreter for a verified module.
    pub fn new(module: &'a Module) -> Self {
        let (globals, depth, before_op, after_op, keeps_values, host_functions, resources, cancelled) =
            Default::default();
        Self { module, globals, depth, before_op, after_op, keeps_values, host_functions, resources, cancelled }
    }

    /// Adds a callback for each op that is about to run, terminators aside. If it fails, so does the call, at that op.
    #[must_use]
    pub fn before_op(mut self, callback: impl FnMut(&Step) -> Result<()> + 'a) -> Self {
        self.before_op.push(Box::new(callback));
        self
    }

    /// As [`Self::before_op`], for each op that has just given its results.
    #[must_use]
    pub fn after_op(mut self, callback: impl FnMut(&Step) -> Result<()> + 'a) -> Self {
        self.after_op.push(Box::new(callback));
        self
    }

    /// Whether a callback can [read](Step::get) every value that its function has computed so far. By default each is
    /// freed after its last use.
    #[must_use]
    pub fn keep_values(self, keeps_values: bool) -> Self {
        Self { keeps_values, ..self }
    }

    /// Whether a call fails at the first op that gives a NaN. A constant NaN may be moved about, as long as it meets no
    /// other number: programs keep one to select in case of an error.
    #[must_use]
    pub fn stop_at_nan(self, stops_at_nan: bool) -> Self {
        if stops_at_nan { self.after_op(nan::refuse) } else { self }
    }

    /// What serves `host.call` and `host.apply`, by the name of the function.
    #[must_use]
    pub fn host_functions(self, host_functions: HostFunctions<'a>) -> Self {
        Self { host_functions: Some(host_functions), ..self }
    }

    /// Provides something that a dialect's ops act on, and ask for by its type.
    #[must_use]
    pub fn resource(mut self, resource: &'a dyn Any) -> Self {
        self.resources.push(resource);
        self
    }

    /// Makes a call fail soon after a flag is set.
    #[must_use]
    pub fn cancel_by(self, cancelled: &'a AtomicBool) -> Self {
        Self { cancelled: Some(cancelled), ..self }
    }

    /// Calls a function. Whatever its level, arguments and results are tensors: a scalar is one of rank 0, a
    /// buffer is copied in or out, and a dialect's own type has its [representation](Type::representation).
    pub fn call(&mut self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (body, entry) = self.function(function)?;
        let parameters = body.types(body.arguments(entry));
        ensure!(
            parameters.len() == arguments.len(),
            "{} takes {} arguments, not {}",
            SymbolName(function),
            parameters.len(),
            arguments.len()
        );
        let arguments =
            arguments.iter().zip(parameters).map(|(tensor, ty)| to_datum(tensor, ty)).collect::<Result<_>>()?;
        self.invoke(function, arguments)?.into_iter().map(to_tensor).collect()
    }

    /// The contents of the globals that have been used so far. Unlike the interpreter, they can go to another thread.
    pub fn save_globals(&self) -> Result<Globals> {
        let saved = self.globals.iter().map(|(name, datum)| Ok((name.clone(), to_tensor(datum.clone())?)));
        saved.collect::<Result<_>>().map(Globals)
    }

    /// Carries on from the globals that an interpreter of the same module has saved.
    pub fn restore_globals(&mut self, Globals(saved): &Globals) -> Result<()> {
        let restored = saved.iter().map(|(name, tensor)| Ok((name.clone(), Buffer::from_tensor(tensor)?.into())));
        self.globals = restored.collect::<Result<_>>()?;
        Ok(())
    }

    fn symbol(&self, name: &str) -> Result<&'a Body> {
        self.module.lookup(name).ok_or_else(|| Diagnostic::new(format!("there is no {}", SymbolName(name))))
    }

    fn function(&self, name: &str) -> Result<(&'a Body, Block)> {
        let body = self.symbol(name)?;
        Ok((body, body.entry().ok_or_else(|| Unevaluable::error(format!("{} has no body", SymbolName(name))))?))
    }

    fn invoke(&mut self, function: &str, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        let (body, entry) = self.function(function)?;
        let lifetimes = (!self.keeps_values).then(|| body.analysis::<Lifetimes>());
        Frame::new(self, body, lifetimes).run(entry, arguments)
    }
}

fn to_datum(tensor: &Tensor, ty: Type) -> Result<Datum> {
    let ty = ty.representation();
    ensure!(
        ty.try_element() == Some(tensor.element()) && ty.shape_may_equal(tensor.ty()),
        "expected {ty}, but was given {}",
        tensor.ty()
    );
    Ok(match ty.kind() {
        TypeKind::Scalar => tensor.get(0).into(),
        TypeKind::MemRef => Buffer::from_tensor(tensor)?.into(),
        _ => tensor.clone().like(ty).into(),
    })
}

fn to_tensor(datum: Datum) -> Result<Tensor> {
    match datum {
        Datum::Scalar(scalar) => Tensor::splat(scalar, &[]),
        Datum::Tensor(tensor) => tensor.like(Type::index()).expanded(),
        Datum::Buffer(buffer) => buffer.to_tensor(),
        _ => bail!("a result is not an array"),
    }
}
