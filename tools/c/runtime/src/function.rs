//! `terrace_function`, and the questions about its signature.

use std::ffi::{CString, c_char};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use terrace_runtime::manifest::{self, Signature};

use crate::array::DYNAMIC;
use crate::boundary::{self, Output, c_string, give, guard, required};
use crate::{Element, Engine, Result, Status};

/// What a function runs: a linked object, or what the compiler has made.
pub trait Code: Send + Sync {
    /// Acquires what one caller needs. Its runs fail while `cancelled` is set.
    fn engine(self: Arc<Self>, cancelled: Arc<AtomicBool>) -> Result<Box<dyn Engine>>;
}

/// `terrace_function`.
pub struct Function {
    pub(crate) interface: Arc<Interface>,
    pub(crate) code: Arc<dyn Code>,
}

/// A signature as C sees it.
pub(crate) struct Interface {
    name: CString,
    pub(crate) arguments: Vec<Parameter>,
    pub(crate) results: Vec<Parameter>,
}

pub(crate) struct Parameter {
    name: CString,
    /// How messages refer to it.
    pub(crate) description: String,
    pub(crate) element: Element,
    pub(crate) shape: Vec<i64>,
    size_names: Vec<CString>,
}

impl Function {
    /// Fails if C has no name for the type of some element.
    pub fn new(signature: &Signature, code: Arc<dyn Code>) -> Result<Self> {
        Ok(Self { interface: Arc::new(Interface::new(signature)?), code })
    }
}

impl Interface {
    pub(crate) fn new(signature: &Signature) -> Result<Self> {
        let parameters = |kind: &str, declared: &[manifest::Parameter]| -> Result<Vec<_>> {
            declared.iter().enumerate().map(|(position, parameter)| Parameter::new(kind, position, parameter)).collect()
        };
        let mut arguments = parameters("argument", &signature.arguments)?;
        for symbol in &signature.symbols {
            for &(argument, dimension) in &symbol.places {
                arguments[argument].size_names[dimension] = c_string(&symbol.name);
            }
        }
        Ok(Self { name: c_string(&signature.name), arguments, results: parameters("result", &signature.results)? })
    }

    #[inline]
    pub(crate) fn argument(&self, position: usize) -> Result<&Parameter> {
        at(&self.arguments, position, "argument")
    }

    #[inline]
    pub(crate) fn result(&self, position: usize) -> Result<&Parameter> {
        at(&self.results, position, "result")
    }
}

#[inline]
fn at<'a, T>(items: &'a [T], position: usize, kind: &str) -> Result<&'a T> {
    let missing = || Status::Usage.because(format_args!("there is no {kind} {position}: the count is {}", items.len()));
    items.get(position).ok_or_else(missing)
}

impl Parameter {
    fn new(kind: &str, position: usize, declared: &manifest::Parameter) -> Result<Self> {
        let manifest::Parameter { name, element, shape } = declared;
        let description = match name {
            Some(name) => format!("{kind} {position} (`{name}`)"),
            None => format!("{kind} {position}"),
        };
        let Some(element) = Element::from_name(element) else {
            return Err(Status::Program.because(format_args!("{description} holds {element}, which C cannot pass")));
        };
        Ok(Self {
            name: c_string(name.as_deref().unwrap_or_default()),
            description,
            element,
            shape: shape.iter().map(|size| size.unwrap_or(DYNAMIC)).collect(),
            size_names: vec![CString::default(); shape.len()],
        })
    }

    #[inline]
    pub(crate) fn admits(&self, element: Element, shape: &[i64]) -> bool {
        (element, shape.len()) == (self.element, self.shape.len())
            && self.shape.iter().zip(shape).all(|(&declared, &size)| declared == DYNAMIC || declared == size)
    }

    fn describe(
        &self,
        name: Output<*const c_char>,
        element: Output<i32>,
        rank: Output<usize>,
        shape: Output<*const i64>,
    ) {
        give(name, self.name.as_ptr());
        give(element, self.element.code());
        give(rank, self.shape.len());
        give(shape, self.shape.as_ptr());
    }
}

fn interface(function: Option<&Function>) -> Result<&Interface> {
    Ok(&required(function, "function")?.interface)
}

#[unsafe(no_mangle)]
extern "C" fn terrace_function_free(function: Option<Box<Function>>) {
    boundary::free(function);
}

#[unsafe(no_mangle)]
extern "C" fn terrace_function_signature(
    function: Option<&Function>,
    name: Output<*const c_char>,
    argument_count: Output<usize>,
    result_count: Output<usize>,
) -> Status {
    guard(|| {
        let interface = interface(function)?;
        give(name, interface.name.as_ptr());
        give(argument_count, interface.arguments.len());
        give(result_count, interface.results.len());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn terrace_function_argument(
    function: Option<&Function>,
    position: usize,
    name: Output<*const c_char>,
    element: Output<i32>,
    rank: Output<usize>,
    shape: Output<*const i64>,
) -> Status {
    guard(|| interface(function)?.argument(position).map(|argument| argument.describe(name, element, rank, shape)))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_function_result(
    function: Option<&Function>,
    position: usize,
    name: Output<*const c_char>,
    element: Output<i32>,
    rank: Output<usize>,
    shape: Output<*const i64>,
) -> Status {
    guard(|| interface(function)?.result(position).map(|result| result.describe(name, element, rank, shape)))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_function_size_name(
    function: Option<&Function>,
    argument: usize,
    dimension: usize,
    name: Output<*const c_char>,
) -> Status {
    guard(|| {
        let names = &interface(function)?.argument(argument)?.size_names;
        at(names, dimension, "dimension").map(|found| give(name, found.as_ptr()))
    })
}
