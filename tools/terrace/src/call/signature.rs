//! What a compiled function takes and gives.

use std::fmt;

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Attribute, Body, Diagnostic, Dictionary, Origin, Result, Type, Value};
use terrace_dialects::func::Func;
pub(crate) use terrace_dialects::func::NAME as NAME_ATTRIBUTE;
use terrace_dialects::symbols::{Constraint, Symbol, Symbols, Term};
use terrace_native::{Destination, array_type, diagnostic, runtime_element};
use terrace_runtime::call::{self, Operator};

use crate::call::state::States;
use crate::{Error, View};

/// The arguments and results of a function, as its source declares them.
#[derive(Clone, Debug)]
pub struct Signature {
    name: String,
    arguments: Vec<Parameter>,
    results: Vec<Parameter>,
    symbols: Symbols,
    /// The same without the compiler's types, which calls are checked against.
    checked: call::Signature,
}

/// An argument or a result. Whatever its type, it is passed as a [`Tensor`](crate::Tensor): a scalar is one of rank 0.
#[derive(Clone, Debug)]
pub struct Parameter {
    name: Option<String>,
    ty: Type,
}

impl Signature {
    fn new(name: String, arguments: Vec<Parameter>, results: Vec<Parameter>, symbols: Symbols) -> Self {
        let parameter = |it: &Parameter| call::Parameter { name: it.name.clone(), ty: array_type(it.ty) };
        let symbol = |it: &Symbol| call::Symbol { name: it.name().to_owned(), places: it.places().to_vec() };
        let checked = call::Signature {
            name: name.clone(),
            arguments: arguments.iter().map(parameter).collect(),
            results: results.iter().map(parameter).collect(),
            symbols: symbols.symbols().iter().map(symbol).collect(),
            constraints: symbols.constraints().iter().map(runtime_constraint).collect(),
        };
        Self { name, arguments, results, symbols, checked }
    }

    pub(crate) fn of(body: &Body, function: Func) -> Result<Self> {
        let ty = function.declared_type(body)?;
        let parameter = |ty: Type, name| match ty.try_element() {
            Some(_) => Ok(Parameter { name, ty }),
            None => Err(body.error(function, format!("an entry takes and returns arrays and scalars, not {ty}"))),
        };
        let declared =
            |attributes: Dictionary| attributes.get(NAME_ATTRIBUTE).and_then(Attribute::as_str).map(String::from);
        let arguments = ty.inputs().iter().enumerate().map(|(position, &ty)| {
            let written = || written_name(body, body.arguments(body.entry()?)[position]);
            parameter(ty, declared(function.argument_attributes(body, position)).or_else(written))
        });
        let results = (ty.results().iter().enumerate())
            .map(|(position, &ty)| parameter(ty, declared(function.result_attributes(body, position))));
        let arguments = arguments.collect::<Result<_>>()?;
        let results = results.collect::<Result<_>>()?;
        Ok(Self::new(function.sym_name(body).to_string(), arguments, results, Symbols::of(body, function)?))
    }

    /// The signature of a function with these arguments that also returns a gradient for each in `wrt`.
    pub(crate) fn with_gradients(&self, name: &str, wrt: &[usize]) -> Self {
        let gradients = wrt.iter().map(|&position| Parameter { name: None, ..self.arguments[position] });
        let results = self.results.iter().cloned().chain(gradients).collect();
        Self::new(name.to_owned(), self.arguments.clone(), results, self.symbols.clone())
    }

    /// Writes the names into a function's attributes, where they survive printing.
    pub(crate) fn record_names(&self, body: &mut Body, function: Func) {
        let record = |parameter: &Parameter, attributes: &mut Dictionary| {
            if let Some(name) = parameter.name() {
                attributes.insert(NAME_ATTRIBUTE, name.into());
            }
        };
        function.edit_argument_attributes(body, |position, attributes| record(&self.arguments[position], attributes));
        function.edit_result_attributes(body, |position, attributes| record(&self.results[position], attributes));
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its arguments.
    pub fn arguments(&self) -> &[Parameter] {
        &self.arguments
    }

    /// Its results.
    pub fn results(&self) -> &[Parameter] {
        &self.results
    }

    /// The names of its arguments' dynamic sizes, and the constraints on them.
    #[doc(hidden)]
    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// The same as the runtime knows it.
    #[doc(hidden)]
    pub fn for_runtime(&self) -> &call::Signature {
        &self.checked
    }

    /// How messages refer to an argument: by its position, and its name if it has one.
    #[doc(hidden)]
    pub fn describe_argument(&self, position: usize) -> String {
        self.checked.describe_argument(position)
    }

    /// Checks the number, element types and shapes of the arguments of a call, and its symbols. It allocates nothing
    /// unless it fails.
    #[inline]
    pub fn check<'a, A>(&self, arguments: &'a [A]) -> Result<(), Error>
    where
        &'a A: Into<View<'a>>,
    {
        let argument = |position: usize| {
            let view: View = (&arguments[position]).into();
            (runtime_element(view.element()), view.shape())
        };
        self.checked.check(arguments.len(), argument).map_err(|error| Error::Input(diagnostic(error)))
    }

    /// Checks the memory that is given for the results, as far as their types tell.
    pub(crate) fn check_results(&self, destinations: &[Destination]) -> Result<(), Error> {
        let refuse = |message: String| Err(Error::Input(Diagnostic::new(message)));
        let (expected, given) = (self.results.len(), destinations.len());
        if expected != given {
            let name = SymbolName(&self.name);
            return refuse(format!("{name} gives {expected} results, but was given {given} buffers for them"));
        }
        for (n, destination) in destinations.iter().enumerate() {
            if let Destination::Given(buffer) = destination
                && !buffer.fits(&self.checked.results[n].ty)
            {
                return refuse(format!(
                    "result {n} is {}, but the buffer for it is {}",
                    self.results[n].ty,
                    buffer.ty()
                ));
            }
        }
        Ok(())
    }

    /// The same, but dimensions of one name may differ.
    pub(crate) fn without_symbols(self) -> Self {
        Self::new(self.name, self.arguments, self.results, Symbols::default())
    }

    /// What is left for the user to see of a function whose last arguments and results are states.
    pub(crate) fn without_states(mut self, states: &States) -> Self {
        self.arguments.truncate(self.arguments.len() - states.arguments.len());
        self.results.truncate(self.results.len() - states.updates.len());
        Self::new(self.name, self.arguments, self.results, self.symbols)
    }
}

impl Parameter {
    /// Its `terrace.name` attribute. An argument without one has the name in its `loc("name")`, or that of its value.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.ty
    }
}

fn runtime_constraint(constraint: &Constraint) -> call::Constraint {
    let term = |term: &Term| match *term {
        Term::Number(number) => call::Term::Number(number),
        Term::Symbol(symbol) => call::Term::Symbol(symbol),
        Term::Operator(spelling) => {
            call::Term::Operator(Operator::from_spelling(spelling).expect("the runtime has every operator"))
        }
    };
    call::Constraint { text: constraint.to_string(), terms: constraint.terms().iter().map(term).collect() }
}

/// The name in an argument's `loc("name")`, or else its `%name` unless a printer made that up.
fn written_name(body: &Body, argument: Value) -> Option<String> {
    let location = body.value_location(argument);
    if let Some(Origin::Named(name, _)) = location.origin().map(AsRef::as_ref) {
        return Some(name.to_string());
    }
    let (source, span) = location.span()?;
    let name = source.text().get(span)?.strip_prefix('%')?;
    name.trim_start_matches("arg").parse::<usize>().is_err().then(|| name.to_owned())
}

/// `@main(x: tensor<4xf32>, f64) -> (tensor<f32>)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}) -> ({})", SymbolName(&self.name), Separated(&self.arguments), Separated(&self.results))
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name}: {}", self.ty),
            None => self.ty.fmt(f),
        }
    }
}
