//! Making a bundle.

use std::collections::HashMap;

use terrace_core::text::PrintOptions;
use terrace_core::{Attribute, Body, Module, Op, Result, Scalar, Tensor};
use terrace_dialects::func::Func;
use terrace_native::{ABI, Program, Target};
use terrace_passes::pipelines::FloatingPoint;

use super::container::{Container, Data};
use super::descriptor::{Descriptor, Failure, Native, Notice, StoredTensor, Weights};
use super::{Bundle, BundleOptions, Encoding, TENSOR_ATTRIBUTE, malformed, weights};
use crate::Signature;
use crate::inspect::report::{Position, Summary};

/// Constants of at most this many elements stay in the text, and so are exact.
const MAX_INLINE_ELEMENTS: usize = 16;

/// A bundle that has its program and its weights, and awaits its code.
pub(crate) struct Draft {
    store: Store,
    text: String,
    notices: Vec<Notice>,
}

/// The data of a file that is being made, with each tensor once.
pub(super) struct Store {
    pub(super) data: Data,
    pub(super) weights: Weights,
    /// The position of each tensor that was stored, and what it is when it is decoded.
    stored: HashMap<Tensor, (usize, Tensor)>,
}

impl Draft {
    /// Stores a module at the graph level. Its weights are left as they will be decoded, so that its code agrees.
    pub(crate) fn new(
        module: &mut Module,
        signature: &Signature,
        options: &BundleOptions,
        inherited: Option<&Bundle>,
    ) -> Result<Self> {
        let mut notices = inherited.map(|bundle| bundle.descriptor.notices.clone()).unwrap_or_default();
        notices.retain(|notice| !options.notices.contains(notice));
        notices.extend(options.notices.iter().cloned());
        let mut store = Store::new(options.encoding);

        // The module's own location would name the folder of its source.
        let mut printed = Module::new(module.context());
        printed.bodies_mut().extend_from_slice(module.bodies());
        for (body, copy) in module.bodies_mut().iter_mut().zip(printed.bodies_mut()) {
            for op in std::iter::once(body.root()).chain(body.walk()) {
                keep_only_positions(copy, op);
                let is_large =
                    |(_, tensor): &(_, &Tensor)| tensor.count() > MAX_INLINE_ELEMENTS && tensor.ty().is_tensor();
                let Some((name, tensor)) = dense_attribute(body, op).filter(is_large) else { continue };
                if tensor.as_splat().is_none() {
                    // What a global starts as is state, not a weight.
                    let (position, decoded) =
                        store.tensor(tensor, if op == body.root() { Encoding::Raw } else { options.encoding })?;
                    copy.set_attribute(
                        op,
                        name,
                        Tensor::splat(Scalar::int(tensor.element(), 0), tensor.shape())?.into(),
                    );
                    copy.set_attribute(op, TENSOR_ATTRIBUTE, (position as i64).into());
                    body.set_attribute(op, name, decoded.into());
                }
            }
            if let Some(function) = Func::of(copy).filter(|_| copy.symbol() == Some(signature.name())) {
                signature.record_names(copy, function);
            }
        }
        // Weights that were rounded before do not become exact by being stored again.
        store.weights.largest_error += inherited.map_or(0.0, Bundle::largest_error);
        Ok(Self { store, text: printed.print(PrintOptions::default().locations(true)), notices })
    }

    pub(crate) fn finish(
        mut self,
        summary: Summary,
        floating_point: FloatingPoint,
        code: Option<Program>,
        by_llvm: bool,
        gpu_architecture: Option<&str>,
    ) -> Result<Bundle> {
        let native = serde_json::to_value(code.map(|code| self.store.code(code)).transpose()?).map_err(malformed)?;
        let program = self.store.data.append(self.text.as_bytes());
        let producer = concat!("terrace ", env!("CARGO_PKG_VERSION")).to_owned();
        let Self { store: Store { data, weights, .. }, notices, .. } = self;
        let gpu_architecture = gpu_architecture.map(String::from);
        let descriptor = Descriptor {
            producer,
            summary,
            floating_point,
            weights,
            notices,
            program,
            native,
            by_llvm,
            gpu_architecture,
        };
        Bundle::new(Container::new(&serde_json::to_vec(&descriptor).map_err(malformed)?, data))
    }
}

impl Store {
    pub(super) fn new(encoding: Encoding) -> Self {
        let weights = Weights { encoding, largest_error: 0.0, tensors: Vec::new() };
        Self { data: Data::default(), weights, stored: HashMap::new() }
    }

    fn tensor(&mut self, tensor: &Tensor, wanted: Encoding) -> Result<(usize, Tensor)> {
        if let Some(known) = self.stored.get(tensor).filter(|known| wanted != Encoding::Raw || known.1 == *tensor) {
            return Ok(known.clone());
        }
        let (encoding, bytes) = weights::encode(tensor, wanted);
        let (element, shape) = (tensor.element().name().to_owned(), tensor.shape().to_vec());
        let stored = StoredTensor { element, shape, encoding, section: self.data.append(&bytes) };
        let mut decoded = tensor.clone();
        if encoding != Encoding::Raw {
            decoded = weights::decode(&stored, &bytes)?;
            let errors = tensor.iter().zip(decoded.iter()).map(|(old, new)| (old.to_f64() - new.to_f64()).abs());
            // An infinity or a NaN is kept, and `max` passes over its difference.
            self.weights.largest_error = errors.fold(self.weights.largest_error, f64::max);
        }
        let entry = (self.weights.tensors.len(), decoded);
        self.weights.tensors.push(stored);
        self.stored.extend([tensor, &entry.1].map(|key| (key.clone(), entry.clone())));
        Ok(entry)
    }

    pub(super) fn code(&mut self, code: Program) -> Result<Native> {
        let mut positions = |tensors: &[Tensor]| -> Result<Vec<usize>> {
            tensors.iter().map(|tensor| Ok(self.tensor(tensor, Encoding::Raw)?.0)).collect()
        };
        let (constants, globals) = (positions(&code.constants)?, positions(&code.globals)?);
        let (image, failures) = (self.data.append(&code.image), code.failures.iter().map(Failure::from).collect());
        let ptx = code.ptx.map(|text| self.data.append(text.as_bytes()));
        let target = if code.frame.device.is_some() { Target::baseline() } else { Target::host() };
        Ok(Native { abi: ABI, target, frame: code.frame, image, constants, globals, failures, ptx })
    }
}

/// The first of an op's declared attributes that holds a tensor, and its name.
pub(super) fn dense_attribute(body: &Body, op: Op) -> Option<(&'static str, &Tensor)> {
    body.info(op).attributes.iter().find_map(|field| match body.attribute(op, field.name)? {
        Attribute::Dense(tensor) => Some((field.name, tensor)),
        _ => None,
    })
}

/// Cuts down the locations of an op and of its regions' arguments, so that they tell nothing of the machine.
fn keep_only_positions(body: &mut Body, op: Op) {
    let brief = |location| Position::of(&location).map(|position| position.location()).unwrap_or_default();
    for argument in body.blocks(op).iter().flat_map(|&block| body.arguments(block)).copied().collect::<Vec<_>>() {
        body.set_argument_location(argument, brief(body.value_location(argument)));
    }
    body.set_location(op, brief(body.location(op).clone()));
}
