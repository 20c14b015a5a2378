//! Programs that cannot be compiled until the values of some arguments are known, since those decide a rank or an axis.

use terrace_core::{Affine, Body, Builder, Module, Result, Tensor};
use terrace_dialects::func::{Func, SPECIALIZE};
use terrace_dialects::graph::Reshape;
use terrace_fork::ShortLock;

use crate::compile::entry;
use crate::{Compiler, Error, Executable, View};

/// How many compilations are kept.
const CAPACITY: usize = 64;

/// The positions of the arguments that a function waits for.
pub(crate) fn positions(body: &Body, function: Func) -> Vec<usize> {
    let positions = 0..function.function_type(body).inputs().len();
    positions.filter(|&position| function.argument_attributes(body, position).get(SPECIALIZE).is_some()).collect()
}

pub(crate) struct Specializer {
    compiler: Compiler,
    module: Module,
    entry: String,
    positions: Vec<usize>,
    /// The most recently used is last.
    compiled: ShortLock<Vec<(Vec<Tensor>, Executable)>>,
}

impl Specializer {
    pub(crate) fn new(compiler: Compiler, module: Module, entry: &str, positions: Vec<usize>) -> Self {
        Self { compiler, module, entry: entry.to_owned(), positions, compiled: ShortLock::default() }
    }

    /// The executable for a call, whose arguments fit the signature.
    pub(crate) fn executable<'a>(&self, argument: impl Fn(usize) -> View<'a>) -> Result<Executable, Error> {
        let values = self.positions.iter().map(|&position| argument(position).to_tensor());
        let values = values.collect::<Result<Vec<_>>>().map_err(Error::Run)?;
        if let Some(known) = find(&mut self.compiled.lock(), &values) {
            return Ok(known);
        }
        let module = with_values(&self.module, &self.entry, &self.positions, &values).map_err(Error::Compile)?;
        let executable = self.compiler.compile(module)?;

        let mut compiled = self.compiled.lock();
        // Another thread may have been quicker, and all calls must share one set of globals.
        if let Some(known) = find(&mut compiled, &values) {
            return Ok(known);
        }
        let evicted = (compiled.len() == CAPACITY).then(|| compiled.remove(0));
        compiled.push((values, executable.clone()));
        // Unloading may wait for a device, so the lock goes first.
        drop(compiled);
        drop(evicted);
        Ok(executable)
    }
}

/// The executable for some values, which becomes the most recently used.
fn find(compiled: &mut [(Vec<Tensor>, Executable)], values: &[Tensor]) -> Option<Executable> {
    let position = compiled.iter().position(|(known, _)| known == values)?;
    compiled[position..].rotate_left(1);
    compiled.last().map(|(_, executable)| executable.clone())
}

/// A module with constants in place of some arguments of its entry. The function still takes them.
pub(crate) fn with_values(module: &Module, entry: &str, positions: &[usize], values: &[Tensor]) -> Result<Module> {
    let mut module = module.clone();
    let (body, function) = entry::find_mut(&mut module, entry);
    let Some(block) = body.entry() else { return Ok(module) };
    for (&position, value) in positions.iter().zip(values) {
        let (argument, top) = (body.arguments(block)[position], body.first(block).expect("it has a terminator"));
        let (ty, b) = (body.ty(argument), &mut Builder::before(body, top));
        terrace_core::ensure!(!ty.is_memref() && !ty.is_vector(), "only a tensor or scalar can be specialized");
        let mut constant = if ty.is_scalar() { b.constant(value.get(0)) } else { b.constant(value.clone()) };
        if !ty.is_static() {
            let sizes = ty.shape().iter().zip(value.shape());
            let sizes: Vec<Affine> = sizes
                .map(|(size, &known)| if size.is_dynamic() { b.index(known).into() } else { known.into() })
                .collect();
            constant = Reshape::build(b, constant, &sizes);
        }
        b.replace_uses(argument, constant);
    }
    function.edit_argument_attributes(body, |_, attributes| *attributes = attributes.without(SPECIALIZE));
    Ok(module)
}
