//! A compiled program, and its calls on arrays.

use std::sync::Arc;

use prost::Message;
use smallvec::SmallVec;
use terrace::ir::Attribute;
use terrace::{Argument, Cache, Caller, Element, Executable, Module, Type};
use terrace_dialects::func::Func;
use terrace_fork::ShortLock;
use terrace_stablehlo::ops::is_token;

use crate::array::{self, Array, Elements, Shape};
use crate::error::{Code, Error, Result};
use crate::options::CompileOptions;
use crate::spare::{self, Spares};
use crate::{embedder, gpu};

/// The kinds of memory that JAX can ask for. The first is the default.
pub(crate) const MEMORY_KINDS: [&str; 3] = ["device", "pinned_host", "unpinned_host"];

const CALLBACKS: &str = "terrace.callbacks";

/// The idle callers that hold much memory, each with the address of its program.
static LARGE_CALLERS: Spares<(usize, Caller)> = Spares::new();

type Few<T> = SmallVec<[T; 8]>;

pub(crate) struct Program {
    pub(crate) source: Source,
    pub(crate) name: String,
    pub(crate) executable: Executable,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    /// The idle callers that hold little memory.
    callers: ShortLock<Vec<Caller>>,
}

/// What a program is compiled from. With its machine code, this is what JAX's persistent cache stores.
#[derive(Clone, Message)]
pub(crate) struct Source {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) module: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) options: Vec<u8>,
    #[prost(bytes = "vec", optional, tag = "3")]
    code: Option<Vec<u8>>,
}

/// An argument or a result, as the framework sees it.
pub(crate) struct Port {
    pub(crate) element: Element,
    pub(crate) shape: Shape,
    pub(crate) memory: usize,
    pub(crate) is_donated: bool,
    /// A token orders effects between calls. The executable has none, since calls end before they return.
    is_token: bool,
}

impl Port {
    fn new(ty: Type, memory_kind: Option<&Attribute>, is_donated: bool) -> Result<Self> {
        let memory_kind = memory_kind.and_then(Attribute::as_str);
        let memory = MEMORY_KINDS.iter().position(|&kind| Some(kind) == memory_kind).unwrap_or(0);
        if is_token(ty) {
            return Ok(Self {
                element: Element::I1,
                shape: Shape::from_slice(&[0]),
                memory,
                is_donated,
                is_token: true,
            });
        }
        let Some(shape) = ty.static_shape().filter(|_| ty.is_tensor()) else {
            return Err(Error::unimplemented(format!("arguments and results must be arrays of known shape, not {ty}")));
        };
        Ok(Self { element: ty.element(), shape: shape.into(), memory, is_donated, is_token: false })
    }

    /// The arguments and the results of a module's `main`.
    fn all(module: &Module) -> Result<[Vec<Self>; 2]> {
        const KIND: &str = "mhlo.memory_kind";
        let main = module.lookup("main").and_then(|body| Some((body, Func::of(body)?)));
        let (body, main) = main.ok_or_else(|| Error::invalid("the program has no function @main"))?;
        let ty = main.function_type(body);
        let input = |(n, &ty)| Self::new(ty, main.argument_attributes(body, n).get(KIND), main.is_donated(body, n));
        let output = |(n, &ty)| Self::new(ty, main.result_attributes(body, n).get(KIND), false);
        let inputs = ty.inputs().iter().enumerate().map(input).collect::<Result<_>>()?;
        Ok([inputs, ty.results().iter().enumerate().map(output).collect::<Result<_>>()?])
    }

    pub(crate) fn byte_count(&self) -> usize {
        self.shape.iter().product::<i64>() as usize * self.element.bytes()
    }

    fn array(&self, elements: Result<Arc<Elements>>) -> Array {
        Array::new(self.element, &self.shape, self.memory, elements)
    }
}

impl Program {
    pub(crate) fn compile(module: &[u8], options: &[u8]) -> Result<Self> {
        let source = Source { module: module.to_vec(), options: options.to_vec(), code: None };
        let options = CompileOptions::read(options)?;
        let mut module = terrace::Program::from_bytes("<jax>", module.to_vec())?.read()?;
        let [inputs, outputs] = Port::all(&module)?;
        let name = module.name().unwrap_or("main").to_owned();
        // The attribute differs between programs that can share their code.
        let callbacks = module.remove_attribute(CALLBACKS);
        let executable = embedder()
            .compile(module, options.for_terrace(), callbacks.as_ref().and_then(Attribute::as_str))
            .map_err(|error| Error::unimplemented(error.to_string()))?;
        Ok(Self { source, name, executable, inputs, outputs, callers: ShortLock::default() })
    }

    pub(crate) fn serialize(&self) -> Vec<u8> {
        Source { code: Cache::shared().export(&self.executable), ..self.source.clone() }.encode_to_vec()
    }

    /// Loads what [`Self::serialize`] gave. If another build or machine made that, the program is compiled again.
    ///
    /// # Safety
    /// The bytes hold machine code, so they must come from a source that is trusted.
    #[allow(unsafe_code)]
    pub(crate) unsafe fn deserialize(bytes: &[u8], options: Option<&[u8]>) -> Result<Self> {
        let source = Source::decode(bytes).map_err(|error| Error::invalid(format!("this is no program: {error}")))?;
        if let Some(code) = &source.code {
            // SAFETY: the caller vouches for it.
            unsafe { Cache::shared().import(code) };
        }
        Self::compile(&source.module, options.unwrap_or(&source.options))
    }

    /// Runs the program, and gives each result to `deliver`. The arguments at the positions `kept` are not donated.
    pub(crate) fn call(&self, arguments: &[&Array], kept: &[i64], mut deliver: impl FnMut(Array)) -> Result {
        match self.run(arguments, kept) {
            Ok(results) => {
                let mut results = results.into_iter();
                for port in &self.outputs {
                    let elements = match port.is_token {
                        true => Elements::filled(port.element, &port.shape, |_| {}),
                        false => Ok(results.next().expect("there is a result for each port")),
                    };
                    deliver(port.array(elements.map(Arc::new)));
                }
            }
            // The framework is about to raise the interrupt, and an error from here would take its place.
            Err(error) if error.code == Code::Cancelled => {
                self.outputs.iter().for_each(|port| deliver(port.array(Err(error.clone()))));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn run(&self, arguments: &[&Array], kept: &[i64]) -> Result<Few<Elements>> {
        if arguments.len() != self.inputs.len() {
            let (expected, given) = (self.inputs.len(), arguments.len());
            return Err(Error::invalid(format!("the program takes {expected} arguments, but was given {given}")));
        }
        // 1. Hold all the elements first. An array that is given twice is then shared, and so is not overwritten.
        let mut held = Few::new();
        for (position, (port, &array)) in (0..).zip(self.inputs.iter().zip(arguments)) {
            if !port.is_token {
                held.push((array, array.elements()?, port.is_donated && !kept.contains(&position)));
            }
        }
        held.iter().filter(|(.., is_donated)| *is_donated).for_each(|(array, ..)| array.donate());

        if gpu().is_some() {
            return self.run_on_gpu(held.into_iter().map(|(_, elements, _)| elements));
        }

        // 2. Give away what is donated and not shared, and lend the rest.
        let mut passed = Few::new();
        for (array, elements, is_donated) in &mut held {
            let tensor = if *is_donated { Elements::take(elements) } else { None };
            passed.push(match tensor {
                Some(tensor) => Argument::Donated(tensor),
                None => Argument::Borrowed(elements.view(array.element, &array.shape)?),
            });
        }

        // 3. Call, with freed memory for the results.
        let mut caller = self.take_caller()?;
        for (position, port) in self.outputs.iter().filter(|port| !port.is_token).enumerate() {
            caller.offer(position, || array::freed(port.element, &port.shape));
        }
        let results = caller.call_mixed(passed);
        self.put_caller(caller);
        Ok(results?.into_iter().map(Elements::owned).collect())
    }

    /// Every argument is given up. Only one that has been donated has no other holder, and so can be overwritten.
    fn run_on_gpu(&self, arguments: impl Iterator<Item = Arc<Elements>>) -> Result<Few<Elements>> {
        let given_up = |elements: Arc<Elements>| match &*elements {
            Elements::Resident(tensor) => Ok(Argument::Resident(tensor.clone())),
            _ => Err(Error::invalid("an argument is not on the GPU")),
        };
        let passed = arguments.map(given_up).collect::<Result<Few<_>>>()?;
        let mut caller = self.take_caller()?;
        let results = caller.call_mixed_on_device(passed);
        self.put_caller(caller);
        Ok(results?.into_iter().map(Elements::Resident).collect())
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn take_large_caller(&self) -> Option<Caller> {
        LARGE_CALLERS.take(|(program, _)| *program == self.address()).map(|(_, caller)| caller)
    }

    fn take_caller(&self) -> Result<Caller> {
        let small = self.callers.lock().pop();
        let mut caller = small.or_else(|| self.take_large_caller()).map_or_else(|| self.executable.caller(), Ok)?;
        if self.executable.can_be_cancelled() {
            caller.cancel_by(embedder().cancellation());
        }
        Ok(caller)
    }

    fn put_caller(&self, caller: Caller) {
        match caller.held_bytes() {
            ..spare::MIN_BYTES => self.callers.lock().push(caller),
            bytes => LARGE_CALLERS.put((self.address(), caller), bytes),
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        while self.take_large_caller().is_some() {}
    }
}
