//! What can go wrong, by whose fault.

use std::fmt;

use terrace_core::Diagnostic;

/// Why a program could not be compiled or run. It displays as its diagnostic does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The program is malformed, or uses what the backend does not support.
    Compile(Diagnostic),
    /// The arguments do not fit the program's signature. Nothing has run.
    Input(Diagnostic),
    /// The program failed while it ran: a check did not hold, a host op failed, or memory ran out.
    Run(Diagnostic),
    /// The call was [cancelled](crate::Cancellation). The location is that of the loop where it stopped.
    Cancelled(Diagnostic),
}

impl Error {
    /// The same kind of error, with another diagnostic.
    pub(crate) fn map(mut self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        let (Self::Compile(diagnostic) | Self::Input(diagnostic) | Self::Run(diagnostic) | Self::Cancelled(diagnostic)) =
            &mut self;
        *diagnostic = change(diagnostic.clone());
        self
    }

    /// The message and its location.
    pub fn diagnostic(&self) -> &Diagnostic {
        let (Self::Compile(diagnostic) | Self::Input(diagnostic) | Self::Run(diagnostic) | Self::Cancelled(diagnostic)) =
            self;
        diagnostic
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic().clone()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic().fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.diagnostic().source()
    }
}
