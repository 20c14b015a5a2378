//! Checks programs that fail on the interpreter. Compiled, they must stop at a check before they touch what is not
//! theirs. They may also succeed, since work that is not needed is dropped with its errors.

use terrace::{Error, Executable, Interpreter};
use terrace_core::{Attribute, Diagnostic, Module, Result, Tensor};
use terrace_dialects::scan::Assert;

use crate::fence;

const CAUGHT: &str = "a check has caught it";

/// The interpreter checks every op, and native code only asserts. So no other op may be the one to fail.
pub(crate) fn check_lowered(mut module: Module, arguments: &[Tensor]) -> Result<()> {
    for body in module.bodies_mut() {
        for assert in body.find::<Assert>() {
            body.set_attribute(assert.op(), "message", Attribute::String(CAUGHT.into()));
        }
    }
    match Interpreter::new(&module).call("main", arguments) {
        Err(error) if error.message() != CAUGHT => {
            Err(Diagnostic::new(format!("no check catches this\n  {}", error.message())))
        }
        _ => Ok(()),
    }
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
