//! Checks programs that fail on the interpreter. Compiled, they must stop at a check before they touch what is not
//! theirs. They may also succeed, since work that is not needed is dropped with its errors.

use terrace::{Error, Executable, Interpreter};
use terrace_core::{Attribute, Diagnostic, Location, Module, Result, Tensor};
use terrace_dialects::scan::Assert;
use terrace_dialects::{host, pairs};

use crate::fence;

const CAUGHT: &str = "a check has caught it";

/// The interpreter checks every op, and native code only asserts. So no other op may be the one to fail, unless it stays
/// on the host.
pub(crate) fn check_lowered(mut module: Module, arguments: &[Tensor]) -> Result<()> {
    for body in module.bodies_mut() {
        for assert in body.find::<Assert>() {
            body.set_attribute(assert.op(), "message", Attribute::String(CAUGHT.into()));
        }
    }
    let arguments = arguments.iter().cloned().map(pairs::to_pairs).collect::<Result<Vec<_>>>()?;
    match Interpreter::new(&module).call("main", &arguments) {
        Err(error) if error.message() != CAUGHT && !arises_on_the_host(&error, &module) => {
            Err(Diagnostic::new(format!("no check catches this\n  {}", error.message())))
        }
        _ => Ok(()),
    }
}

fn arises_on_the_host(error: &Diagnostic, module: &Module) -> bool {
    let span = |location: &Location| location.span().map(|(_, span)| span);
    let Some(failed) = error.location().and_then(span) else { return false };
    let mut functions = module.bodies().iter().filter(|body| body.is::<host::Func>(body.root()));
    functions.any(|body| body.walk().into_iter().any(|op| span(body.location(op)).as_ref() == Some(&failed)))
}

/// Calls with the arguments beside guard pages. The second call finds what the first has left behind.
pub(crate) fn check_backend(executable: &Executable, arguments: &[Tensor]) -> Result<()> {
    let mut caller = executable.caller()?;
    [true, false].into_iter().try_for_each(|is_at_end| {
        match caller.call_views(&fence::views(&mut fence::copies(arguments, is_at_end)?, arguments)?) {
            Err(Error::Run(error)) if !is_fault_in_kernel(&error) => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    })
}

fn is_fault_in_kernel(error: &Diagnostic) -> bool {
    error.to_string().contains("in thread")
}
