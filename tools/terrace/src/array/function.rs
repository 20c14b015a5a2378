//! A trace as a program with arguments.

use std::fmt;

use terrace_core::{Attribute, Builder, Dim, Element, Location, Module, Result, Type, Value, bail};
use terrace_dialects::buffer::{Global, ReadGlobal, WriteGlobal};
use terrace_dialects::func::Func;
use terrace_dialects::symbols::DIMS;

use super::operand::Kind;
use super::outline::{Excerpt, link};
use super::structure::leaves;
use super::trace::{Mode, Trace, current, here, traced};
use super::{Array, Arrays, Shape};
use crate::Error;
use crate::call::signature::NAME_ATTRIBUTE;
use crate::call::state::States;
use crate::compile::entry;

/// A program that was written with [`Array`]s, ready to [compile](crate::Compiler::compile). It displays as its IR.
///
/// ```
/// use terrace::array::{Array, Function, grad};
/// use terrace::{Element::F32, State, Tensor};
///
/// let slope = State::new("slope", Tensor::scalar(0.0_f32));
/// let step = Function::build(|| {
///     let (x, y) = (Array::argument("x", F32, ["n"]), Array::argument("y", F32, ["n"]));
///     let (loss, gradient) = grad(&slope.read(), |slope| (slope * &x - &y).pow(2).mean(..));
///     slope.update(slope.read() - 0.1 * gradient);
///     loss
/// })?;
///
/// let mut step = terrace::compile(step)?.caller()?;
/// let data = [Tensor::new(&[2], &[1.0_f32, 2.0])?, Tensor::new(&[2], &[3.0_f32, 6.0])?];
/// for _ in 0..50 {
///     step.call(&data)?;
/// }
/// assert!((slope.get()?.to_vec::<f32>()?[0] - 3.0).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Function {
    pub(crate) module: Module,
    pub(crate) states: States,
}

/// An argument of the function that is being built.
pub(super) struct Declared {
    value: Value,
    name: String,
    /// The name of each dimension, or nothing.
    dims: Vec<String>,
}

impl Declared {
    /// The dimension with a name, if it has one.
    pub(super) fn find(&self, name: &str) -> Option<(Value, usize)> {
        Some((self.value, self.dims.iter().position(|dim| !dim.is_empty() && dim == name)?))
    }
}

impl Array {
    /// The next argument of the [`Function`] that is being built. Each size is a number, or a name for a dynamic one.
    /// Dimensions with one name have one size, unless that name is `"?"`.
    #[track_caller]
    pub fn argument(name: &str, element: Element, shape: impl Shape) -> Self {
        let declare = |size: super::Operand| match size.0 {
            Kind::Number(size) if size.element().is_integer() && size.to_i64() >= 0 => {
                Some((size.to_i64().into(), String::new()))
            }
            Kind::Size(name) => Some((Dim::DYNAMIC, if name == "?" { String::new() } else { name })),
            _ => None,
        };
        let (site, shape) = (here(), shape.into_sizes().into_iter().map(declare).collect::<Option<(Vec<_>, Vec<_>)>>());
        let shape =
            shape.map(|(sizes, dims)| (Type::tensor(sizes, element), dims)).filter(|it| it.0.is_within_limits());
        let array = traced(|| {
            current(|trace| {
                let (Mode::Function(_), Some((ty, dims))) = (&trace.mode, shape) else {
                    let message =
                        "an argument is declared inside `Function::build`, with a count or a name for each size";
                    return Self::failed(trace.refuse(&site, message));
                };
                let value = trace.add_argument(ty, Some(name), &site);
                if let Mode::Function(declared) = &mut trace.mode {
                    declared.push(Declared { value, name: name.to_owned(), dims });
                }
                trace.array(value)
            })
        });
        array.node().name = Some(name.into());
        array
    }
}

impl Function {
    /// Traces a closure, which declares [arguments](Array::argument) and returns the results. Fails with the first op
    /// that has failed.
    #[track_caller]
    pub fn build<R: Arrays>(results: impl FnOnce() -> R) -> Result<Self, Error> {
        let site = here();
        let (results, mut trace) = Trace::run(Mode::Function(Vec::new()), &site, results);
        let (results, updates) = (leaves(&results), trace.updates.clone());
        let returned = results.iter().chain(updates.iter().map(|update| &update.1));
        let returned = returned.map(|array| trace.value(array, &site)).collect::<Result<Vec<_>, _>>()?;
        trace.failure.take().map_or(Ok(()), Err)?;

        let (states, reads): (Vec<_>, Vec<_>) = trace.reads.iter().cloned().unzip();
        let updates = updates.iter().filter_map(|update| states.iter().position(|state| *state == update.0)).collect();
        let Mode::Function(declared) = &trace.mode else { unreachable!("a trace keeps its mode") };
        let hidden = reads.iter().filter_map(|read| trace.own_value(read));
        let arguments: Vec<_> = declared.iter().map(|argument| argument.value).chain(hidden).collect();
        let ops = trace.needed(&returned, true);
        let mut main = Excerpt { body: &trace.body, ops: &ops, results: &returned }.function("main", &arguments, &site);

        let function = Func::of(&main).expect("an excerpt makes a function");
        function.edit_argument_attributes(&mut main, |position, attributes| {
            let Some(Declared { name, dims, .. }) = declared.get(position) else { return };
            if dims.iter().any(|dim| !dim.is_empty()) {
                attributes.insert(DIMS, Attribute::Array(dims.iter().map(|dim| dim.as_str().into()).collect()));
            }
            attributes.insert(NAME_ATTRIBUTE, name.as_str().into());
        });
        function.edit_result_attributes(&mut main, |position, attributes| {
            if let Some(name) = results.get(position).and_then(|result| result.node().name.clone()) {
                attributes.insert(NAME_ATTRIBUTE, (*name).into());
            }
        });
        Ok(Self { module: link(main, &trace.functions), states: States { arguments: states, updates } })
    }

    /// A module that stands alone, as a bundle must. Each state that is updated becomes a global which starts as the state is
    /// now, and each other a constant.
    pub fn to_module(&self) -> Result<Module, Error> {
        self.clone().detach().map_err(Error::Compile)
    }

    pub(crate) fn detach(self) -> Result<Module> {
        let Self { mut module, states: States { arguments: states, updates } } = self;
        let mut names = Vec::new();
        for (position, state) in states.iter().enumerate() {
            let contents = state.contents()?.to_tensor()?;
            let mut name = state.name().to_owned();
            while module.lookup(&name).is_some() {
                name.push('_');
            }
            if updates.contains(&position) {
                let mut global = terrace_core::Body::new(module.context());
                Global::build(&mut Builder::root(&mut global, Location::default()), name.as_str(), contents.clone());
                module.bodies_mut().push(global);
            }
            names.push((name, contents));
        }

        let (body, function) = entry::find_mut(&mut module, "main");
        let Some((block, top)) = body.entry().and_then(|block| Some((block, body.first(block)?))) else {
            bail!("the function has no body")
        };
        let mut arguments = body.arguments(block).to_vec();
        for (position, (argument, (name, contents))) in
            arguments.split_off(arguments.len() - states.len()).into_iter().zip(&names).enumerate()
        {
            let b = &mut Builder::before(body, top);
            let read = match updates.contains(&position) {
                true => ReadGlobal::build(b, name.as_str(), contents.ty()),
                false => b.constant(contents.clone()),
            };
            b.replace_uses(argument, read);
        }
        let (terminator, mut results) = (body.terminator(block), body.yielded(block).to_vec());
        for (value, &state) in results.split_off(results.len() - updates.len()).into_iter().zip(&updates) {
            WriteGlobal::build(&mut Builder::before(body, terminator), value, names[state].0.as_str());
        }
        body.set_arguments(block, &arguments);
        body.set_operands(terminator, 0, &results);
        function.refresh_type(body);
        // The states were last, so their attributes are cut off.
        function.edit_argument_attributes(body, |_, _| {});
        function.edit_result_attributes(body, |_, _| {});
        Ok(module)
    }
}

/// The states come after the declared arguments, and their new values after the results.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.fmt(f)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
