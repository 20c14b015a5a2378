//! Reads ONNX files into the `onnx` dialect.

mod graph;
mod interface;
mod proto;
mod tensor;

use std::path::PathBuf;
use std::sync::Arc;

use prost::Message;
use prost::bytes::Bytes;
use terrace_core::pass::Pipeline;
use terrace_core::{Context, Diagnostic, Module, Result, bail};

use crate::MARK_ONNX_INPUTS;

/// The contents of an ONNX file. They are decoded and checked when they are compiled.
#[derive(Clone)]
pub struct OnnxModel {
    name: String,
    bytes: Bytes,
    path: Option<PathBuf>,
}

impl OnnxModel {
    /// A model, with what to call it in messages. It may not have external data unless it has [a path](Self::with_path).
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), path: None }
    }

    /// Gives the path of the model's file. Its external data is read from that folder, and from nowhere else.
    #[must_use]
    pub fn with_path(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Decodes it into the function `main`, with a mark on each argument whose value the conversion must know.
    pub fn to_module(&self, context: &Arc<Context>) -> Result<Module> {
        let unreadable = |error: Diagnostic| Diagnostic::new(format!("cannot read {}: {}", self.name, error.message()));
        let mut module = self.decode(context).map_err(unreadable)?;
        module.verify()?;
        let mut marking = Pipeline::default();
        marking.push(&MARK_ONNX_INPUTS);
        marking.run(&mut module)?;
        Ok(module)
    }

    fn decode(&self, context: &Arc<Context>) -> Result<Module> {
        let model = match proto::Model::decode(self.bytes.clone()) {
            Ok(model) => model,
            Err(error) => bail!("it is not an ONNX model, or it is damaged: {error}"),
        };
        let mut module = Module::new(context);
        module.bodies_mut().push(interface::function(context, &model, self.path.as_deref())?);
        Ok(module)
    }
}
