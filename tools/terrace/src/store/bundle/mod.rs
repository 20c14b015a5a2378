//! One file that holds a compiled program. `docs/bundles.md` specifies the format.

pub(crate) mod code;
mod container;
mod descriptor;
mod draft;
mod weights;

use std::fmt;
use std::sync::Arc;

pub(crate) use descriptor::Descriptor;
pub(crate) use draft::Draft;
use terrace_core::{Attribute, Context, Diagnostic, Module, Result, Source, Tensor};
use terrace_native::Binding;
use terrace_passes::pipelines::FloatingPoint;
use terrace_runtime::lookup;
pub use weights::Encoding;

use self::container::Container;
use self::descriptor::Notice;
use crate::compile::entry;
use crate::{Error, Report, Signature};

/// The attribute of an op whose data lies among the bundle's tensors: the position there.
const TENSOR_ATTRIBUTE: &str = "terrace.tensor";

/// What goes into a [`Bundle`] beside the program.
#[derive(Clone, Debug, Default)]
pub struct BundleOptions {
    encoding: Encoding,
    notices: Vec<Notice>,
}

impl BundleOptions {
    /// How the floating-point weights are stored. The default is exactly.
    #[must_use]
    pub fn weights(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Adds a licence notice that travels with the program.
    #[must_use]
    pub fn notice(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.notices.push(Notice { name: name.into(), text: text.into() });
        self
    }
}

/// A compiled program as bytes: its graph, its weights, its memory plan, and native code as a cache.
///
/// ```
/// use terrace::{Bundle, BundleOptions, Compiler, Source, Tensor};
///
/// let text = "func.func @main(%x: f32) -> f32 { %y = graph.neg %x : f32  return %y : f32 }";
/// let made = Compiler::default().bundle(&Source::new("negate.mlir", text), &BundleOptions::default())?;
///
/// let opened = Bundle::from_bytes(made.as_bytes().to_vec())?;
/// let results = terrace::compile(&opened)?.run(&[Tensor::splat(2.0_f32.into(), &[])?])?;
/// assert_eq!(results[0].get(0).to_f64(), -2.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Bundle {
    container: Arc<Container>,
    descriptor: Arc<Descriptor>,
    is_trusted: bool,
}

impl Bundle {
    /// Whether some bytes start as a bundle does.
    pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
        bytes.starts_with(container::MAGIC)
    }

    /// Opens a bundle. One that is truncated, corrupt or of a newer format is refused.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Container::open(bytes).and_then(Self::new).map_err(Error::Compile)
    }

    fn new(container: Container) -> Result<Self> {
        let descriptor = serde_json::from_slice(container.descriptor()).map_err(malformed)?;
        Ok(Self { container: Arc::new(container), descriptor: Arc::new(descriptor), is_trusted: false })
    }

    /// The file.
    pub fn as_bytes(&self) -> &[u8] {
        self.container.bytes()
    }

    /// Lets the compiler load the bundle's native code. Without that it compiles the program again, with every check.
    ///
    /// # Safety
    /// The bundle is as Terrace wrote it. Its checksum finds accidents, but anyone can forge one around any machine code.
    #[must_use]
    #[allow(unsafe_code)]
    pub unsafe fn trusted(self) -> Self {
        Self { is_trusted: true, ..self }
    }

    /// The most that the encoding has changed any weight by. If it was made from another bundle, that one's is added.
    pub fn largest_error(&self) -> f64 {
        self.descriptor.weights.largest_error
    }

    pub(crate) fn entry(&self) -> &str {
        &self.descriptor.summary.entry
    }

    pub(crate) fn floating_point(&self) -> FloatingPoint {
        self.descriptor.floating_point
    }

    pub(crate) fn is_by_llvm(&self) -> bool {
        self.descriptor.by_llvm
    }

    pub(crate) fn gpu_architecture(&self) -> Option<&str> {
        self.descriptor.gpu_architecture.as_deref()
    }

    pub(crate) fn report(&self) -> Report {
        Report::new(self.descriptor.summary.clone(), Some(self.descriptor.clone()))
    }

    pub(crate) fn tensors(&self) -> Result<Vec<Tensor>> {
        self.descriptor.weights.decode(&self.container)
    }

    /// The program, with its weights in place.
    pub(crate) fn module(&self, context: &Arc<Context>, tensors: &[Tensor]) -> Result<Module> {
        let text = self.container.text(self.descriptor.program)?;
        let mut module = Module::parse(context, &Source::new("<bundle>", text))?;
        for body in module.bodies_mut() {
            for op in std::iter::once(body.root()).chain(body.walk()) {
                let Some(position) = body.attribute(op, TENSOR_ATTRIBUTE) else { continue };
                let tensor = position.as_int().and_then(|position| tensors.get(usize::try_from(position).ok()?));
                match (tensor, draft::dense_attribute(body, op)) {
                    (Some(tensor), Some((name, empty))) if tensor.ty() == empty.ty() => {
                        body.set_attribute(op, name, Attribute::Dense(tensor.clone()));
                        body.remove_attribute(op, TENSOR_ATTRIBUTE);
                    }
                    _ => return Err(malformed("the program names a tensor that is missing or of another type")),
                }
            }
        }
        // An op may check its data as well as its type.
        module.verify().map(|()| module)
    }

    /// The native code, if it is trusted and fits this machine and this version of Terrace.
    pub(crate) fn trusted_code(&self) -> Result<Option<(Signature, terrace_native::Program)>> {
        let Some(native) = self.descriptor.native_for_host().filter(|_| self.is_trusted) else { return Ok(None) };
        let tensors = self.tensors()?;
        let module = self.module(&crate::context(), &tensors)?;
        let (body, function) = entry::choose(&module, Some(self.entry()))?;
        let signature = Signature::of(body, function)?;
        let program = native.into_program(&self.container, &tensors)?;
        // Code from a build with more features may call a routine that this one lacks.
        let is_missing = |binding: &Binding| matches!(binding, Binding::Runtime(name) if lookup(name).is_none());
        let lacks_a_routine = program.frame.bindings().iter().any(|(_, binding)| is_missing(binding));
        Ok((!lacks_a_routine).then_some((signature, program)))
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bundle(@{}, {} bytes)", self.entry(), self.as_bytes().len())
    }
}

fn malformed(reason: impl fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the bundle is malformed: {reason}"))
}
