//! Errors, as PJRT classifies them.

use terrace::Diagnostic;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// The status codes that the plugin uses, with Abseil's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) enum Code {
    Cancelled = 1,
    InvalidArgument = 3,
    ResourceExhausted = 8,
    Unimplemented = 12,
    Internal = 13,
}

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) code: Code,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub(crate) fn unimplemented(message: impl Into<String>) -> Self {
        Self::new(Code::Unimplemented, message)
    }

    /// A failure of the GPU.
    pub(crate) fn of_device(diagnostic: Diagnostic) -> Self {
        terrace::Error::Run(diagnostic).into()
    }

    pub(crate) fn out_of_memory(diagnostic: Diagnostic) -> Self {
        Self::new(Code::ResourceExhausted, diagnostic.message())
    }
}

impl From<terrace::Error> for Error {
    fn from(error: terrace::Error) -> Self {
        let code = match error {
            terrace::Error::Compile(_) => Code::Unimplemented,
            terrace::Error::Input(_) => Code::InvalidArgument,
            terrace::Error::Cancelled(_) => Code::Cancelled,
            _ => Code::Internal,
        };
        Self::new(code, error.diagnostic().to_string().trim_start_matches("error: "))
    }
}
