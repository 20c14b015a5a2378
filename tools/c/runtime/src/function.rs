//! `terrace_function`, and the questions about its signature.

use std::ffi::{CString, c_char};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use terrace_runtime::call::{self, ArrayType, Signature};

use crate::array::element_code;
use crate::boundary::{self, Output, c_string, give, guard, required};
use crate::{Engine, Result, Status};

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

/// A signature, with its names as C's strings.
pub(crate) struct Interface {
    pub(crate) signature: Signature,
    name: CString,
    pub(crate) arguments: Vec<Parameter>,
    pub(crate) results: Vec<Parameter>,
}

pub(crate) struct Parameter {
    name: CString,
    /// How messages refer to it.
    pub(crate) description: String,
    pub(crate) ty: ArrayType,
    size_names: Vec<CString>,
}

impl Function {
    /// The function that runs some code.
    pub fn new(signature: Signature, code: Arc<dyn Code>) -> Self {
        Self { interface: Arc::new(Interface::new(signature)), code }
    }
}

impl Interface {
    pub(crate) fn new(signature: Signature) -> Self {
        let argument = |(position, declared)| Parameter::new(declared, signature.describe_argument(position));
        let result = |(position, declared)| Parameter::new(declared, signature.describe_result(position));
        let mut arguments: Vec<_> = signature.arguments.iter().enumerate().map(argument).collect();
        let results = signature.results.iter().enumerate().map(result).collect();
        for symbol in &signature.symbols {
            for &(argument, dimension) in &symbol.places {
                arguments[argument].size_names[dimension] = c_string(&symbol.name);
            }
        }
        Self { name: c_string(&signature.name), arguments, results, signature }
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
    fn new(declared: &call::Parameter, description: String) -> Self {
        Self {
            name: c_string(declared.name.as_deref().unwrap_or_default()),
            description,
            ty: declared.ty.clone(),
            size_names: vec![CString::default(); declared.ty.shape.len()],
        }
    }

    fn describe(
        &self,
        name: Output<*const c_char>,
        element: Output<i32>,
        rank: Output<usize>,
        shape: Output<*const i64>,
    ) {
        give(name, self.name.as_ptr());
        give(element, element_code(self.ty.element));
        give(rank, self.ty.shape.len());
        give(shape, self.ty.shape.as_ptr());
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
