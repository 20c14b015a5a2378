//! The functions and ops that run on the host, in the middle of compiled code.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{error, fmt, io};

use terrace_core::text::Quoted;
use terrace_core::{Body, Diagnostic, Location, Module, Op, Refusals, Result, Tensor};
use terrace_dialects::effect::World;
use terrace_dialects::host::{Apply, Call};
use terrace_passes::pipelines::PipelineOptions;

use crate::call::job;

/// What a [host function](crate::Compiler::host_function) may fail with.
pub type HostError = Box<dyn error::Error + Send + Sync>;

type HostFunction = dyn Fn(&[Tensor]) -> Result<Vec<Tensor>, HostError> + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct HostFunctions {
    by_name: BTreeMap<String, Arc<HostFunction>>,
    /// If it does not print to standard output.
    world: Option<World>,
}

impl HostFunctions {
    pub(crate) fn print_to(&mut self, printer: impl Fn(&str) -> io::Result<()> + Send + Sync + 'static) {
        self.world = Some(job::world().clone().with_printer(printer));
    }

    /// What the effects act on.
    pub(crate) fn world(&self) -> &World {
        self.world.as_ref().unwrap_or_else(|| job::world())
    }

    pub(crate) fn insert(&mut self, name: String, function: Arc<HostFunction>) {
        self.by_name.insert(name, function);
    }

    pub(crate) fn call(&self, name: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        self.get(name)?(arguments).map_err(|cause| {
            Diagnostic::new(format!("the host function {} has failed: {cause}", Quoted(name.as_bytes())))
                .with_cause(cause)
        })
    }

    fn get(&self, name: &str) -> Result<&HostFunction> {
        let missing = || Diagnostic::new(format!("no host function {} is registered", Quoted(name.as_bytes())));
        self.by_name.get(name).map(AsRef::as_ref).ok_or_else(missing)
    }

    /// Checks that each function which a module calls is here.
    pub(crate) fn check(&self, module: &Module) -> Result<()> {
        for body in module.bodies() {
            for op in body.walk() {
                let outcome = called(body, op).map_or(Ok(()), |name| self.get(&name).map(drop));
                outcome.map_err(|error| error.at(body.location(op)))?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for HostFunctions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.by_name.keys()).finish()
    }
}

fn called(body: &Body, op: Op) -> Option<Arc<str>> {
    let effectful = body.cast::<Call>(op).map(|call| call.function(body));
    effectful.or_else(|| Some(body.cast::<Apply>(op)?.function(body)))
}

/// An op that compiled code leaves to the host. It displays as one line.
#[derive(Clone, Debug)]
pub struct HostOp {
    name: String,
    pub(crate) location: Location,
}

impl HostOp {
    /// Those of a module at the graph level.
    pub(crate) fn all(module: &Module, options: &PipelineOptions) -> Vec<Self> {
        let describe = |body: &Body, op: Op| {
            let name = called(body, op).map_or_else(|| body.name(op).to_owned(), |function| function.to_string());
            Self { name, location: body.location(op).clone() }
        };
        let of_body = |body| {
            let mut ops = terrace_passes::host_ops(body);
            ops.extend(body.walk().into_iter().filter(|&op| options.lacks_routine(body, op)));
            ops.into_iter().map(move |op| describe(body, op))
        };
        module.bodies().iter().flat_map(of_body).collect()
    }

    /// The error for a compilation that allows none of these, if there are any.
    pub(crate) fn refuse(ops: &[Self]) -> Result<()> {
        let mut refusals = Refusals::default();
        for Self { name, location } in ops {
            refusals.add(name, location, format!("`{name}` can only run on the host, which is forbidden"));
        }
        refusals.finish()
    }

    /// The name of the op, or of the host function that it calls.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it comes from.
    pub fn location(&self) -> &Location {
        &self.location
    }
}

impl fmt::Display for HostOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` runs on the host, at {}", self.name.escape_debug(), self.location)
    }
}
