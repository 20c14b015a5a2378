//! The library's errors as the exceptions of `terrace.errors`.

use std::error::Error as _;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::import_exception;
use pyo3::prelude::*;
use terrace::{Diagnostic, Error, Location};

import_exception!(terrace.errors, CompileError);
import_exception!(terrace.errors, InputError);
import_exception!(terrace.errors, RunError);

/// What a host function has raised comes back as itself.
pub(crate) fn raise(py: Python<'_>, error: &Error) -> PyErr {
    let diagnostic = error.diagnostic();
    if let Some(original) = diagnostic.source().and_then(|cause| cause.downcast_ref::<PyErr>()) {
        return original.clone_ref(py);
    }
    if let Error::Cancelled(_) = error {
        return py.check_signals().err().unwrap_or_else(|| PyKeyboardInterrupt::new_err(()));
    }
    let place = diagnostic.location().and_then(place);
    let report = diagnostic.to_string();
    let arguments = (report.trim_start_matches("error: ").to_owned(), diagnostic.message().to_owned(), place);
    match error {
        Error::Input(_) => InputError::new_err(arguments),
        Error::Run(_) => RunError::new_err(arguments),
        _ => CompileError::new_err(arguments),
    }
}

/// A failure of a device.
pub(crate) fn raise_at_run(py: Python<'_>, error: Diagnostic) -> PyErr {
    raise(py, &Error::Run(error))
}

/// The file, line and column in the program's text, or else in the source that the program was made from.
fn place(location: &Location) -> Option<(String, usize, usize)> {
    if let Some((source, span)) = location.span() {
        let (line, column) = source.line_and_column(span.start);
        return Some((source.name().to_owned(), line, column));
    }
    location.origin()?.position().map(|(file, line, column)| (file.to_owned(), line as usize, column as usize))
}
