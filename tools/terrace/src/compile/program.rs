//! The forms in which a program reaches the compiler.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use terrace_core::text::PrintOptions;
use terrace_core::{Context, Diagnostic, Module, Result, Source};

use crate::array::Function;
use crate::formats::stablehlo::{self, Artifact};
use crate::formats::{self, mlir, onnx};
use crate::{Bundle, Error, OnnxModel, Timings};

/// What can be compiled.
#[derive(Clone)]
#[non_exhaustive]
pub enum Program {
    /// Terrace IR, StableHLO, or with the feature `mlir` the dialects of upstream MLIR.
    Text(Arc<Source>),
    /// A module, which may have been built by hand or have dialects of its own. It is verified first.
    Module(Module),
    /// A program that was compiled before.
    Bundle(Bundle),
    /// An ONNX model.
    Onnx(OnnxModel),
    /// A portable artifact of StableHLO.
    Artifact(Artifact),
    /// A function that was written in Rust.
    Function(Function),
}

impl Program {
    /// Reads a file of any kind, as [`Self::from_bytes`] tells them apart. An ONNX model may have external data in the
    /// same folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let bytes = fs::read(path).map_err(|error| unreadable(&name, error))?;
        Ok(match Self::from_bytes(name, bytes)? {
            Self::Onnx(model) => Self::Onnx(model.with_path(std::path::absolute(path).unwrap_or_else(|_| path.into()))),
            other => other,
        })
    }

    /// Text, a portable artifact of StableHLO, other bytecode of MLIR, an ONNX model or a bundle, which is not yet
    /// [trusted](Bundle::trusted). The first bytes say which, or else the extension of `name`, which is what messages
    /// call the program.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Result<Self, Error> {
        let name = name.into();
        if Bundle::is_bundle(&bytes) || name.ends_with(".terrace") {
            Bundle::from_bytes(bytes).map(Self::Bundle).map_err(|error| unreadable(&name, error.diagnostic().message()))
        } else if stablehlo::is_artifact(&bytes) {
            Ok(Self::Artifact(Artifact::new(name, bytes)))
        } else if onnx::is_model(&bytes) || name.ends_with(".onnx") {
            Ok(Self::Onnx(OnnxModel::new(name, bytes)))
        } else {
            source(name, bytes).map(Self::Text).map_err(Error::Compile)
        }
    }

    /// Reads it into a module of the built-in dialects, and runs no pass.
    pub fn read(self) -> Result<Module, Error> {
        self.into_module(None, &mut Timings::default()).map_err(Error::Compile)
    }

    pub(crate) fn into_module(self, context: Option<&Arc<Context>>, timings: &mut Timings) -> Result<Module> {
        let context = timings.measure("register", || context.cloned().unwrap_or_else(crate::context));
        timings.measure("parse", || match self {
            Self::Text(source) => formats::parse(&context, &source, 0..source.text().len()),
            Self::Module(module) => module.verify().map(|()| module),
            Self::Bundle(bundle) => bundle.module(&context, &bundle.tensors()?),
            Self::Onnx(model) => model.to_module(&context),
            Self::Artifact(artifact) => artifact.to_module(&context),
            Self::Function(function) => function.module.verify().map(|()| function.module),
        })
    }
}

fn unreadable(name: &str, reason: impl std::fmt::Display) -> Error {
    Error::Compile(Diagnostic::new(format!("cannot read {name}: {reason}")))
}

/// A file as text, which is printed first if the file is bytecode.
pub(crate) fn source(name: String, bytes: Vec<u8>) -> Result<Arc<Source>> {
    if stablehlo::is_artifact(&bytes) {
        let module = stablehlo::read_artifact(&crate::context(), &name, &bytes)?;
        return Ok(Source::new(name, module.print(PrintOptions::default().locations(true))));
    }
    if let Some(text) = mlir::disassemble(&name, &bytes) {
        return Ok(Source::new(name, text?));
    }
    match String::from_utf8(bytes) {
        Ok(text) => Ok(Source::new(name, text)),
        Err(error) => Err(Diagnostic::new(format!("{name} is not text: {}", error.utf8_error()))),
    }
}

impl From<OnnxModel> for Program {
    fn from(model: OnnxModel) -> Self {
        Self::Onnx(model)
    }
}

impl From<&Arc<Source>> for Program {
    fn from(source: &Arc<Source>) -> Self {
        Self::Text(source.clone())
    }
}

impl From<Function> for Program {
    fn from(function: Function) -> Self {
        Self::Function(function)
    }
}

impl From<&Function> for Program {
    fn from(function: &Function) -> Self {
        function.clone().into()
    }
}

impl From<Module> for Program {
    fn from(module: Module) -> Self {
        Self::Module(module)
    }
}

impl From<&Bundle> for Program {
    fn from(bundle: &Bundle) -> Self {
        Self::Bundle(bundle.clone())
    }
}
