//! Names for the dynamic sizes of a function's arguments, and constraints on them.
//!
//! ```text
//! func.func @main(%x: tensor<?x8xf32> {terrace.dims = ["n", ""]}, %y: tensor<?xf32> {terrace.dims = ["n"]})
//!     attributes {terrace.constraints = ["n >= 1", "n % 2 == 0"]}
//! ```
//!
//! Dimensions with equal names have equal sizes. That and the constraints are checked when the function is called as a
//! program's entry.

mod constraint;

use std::sync::Arc;

pub use constraint::{Constraint, Term};
use terrace_core::{Attribute, Body, Diagnostic, Result, Type, Value, bail, ensure};

use crate::func::Func;

/// The attribute of an argument that names its dimensions: a string for each, empty if it has no name.
pub const DIMS: &str = "terrace.dims";

/// The attribute of a function that holds its [`Constraint`]s, as strings.
pub const CONSTRAINTS: &str = "terrace.constraints";

/// What to call the size of a dimension of an argument that has no name.
pub fn default_name(argument: usize, dimension: usize) -> String {
    format!("arg{argument}.dim{dimension}")
}

/// A named size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    name: Arc<str>,
    places: Vec<(usize, usize)>,
}

impl Symbol {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each argument and dimension that has this size, in order. There is at least one.
    pub fn places(&self) -> &[(usize, usize)] {
        &self.places
    }
}

/// The symbols of a function and the constraints on them.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    symbols: Vec<Symbol>,
    constraints: Vec<Constraint>,
}

impl Symbols {
    /// Reads and checks a function's attributes.
    pub fn of(body: &Body, function: Func) -> Result<Self> {
        let mut symbols = Self::default();
        for (argument, &ty) in function.function_type(body).inputs().iter().enumerate() {
            let attributes = function.argument_attributes(body, argument);
            if let Some(names) = attributes.get(DIMS) {
                let ty = crate::pairs::declared_type(ty, &attributes)?;
                symbols.name_dimensions(argument, ty, &strings(names, DIMS)?)?;
            }
        }
        if let Some(constraints) = body.attribute(function.op(), CONSTRAINTS) {
            strings(constraints, CONSTRAINTS)?.into_iter().try_for_each(|text| symbols.constrain(text))?;
        }
        Ok(symbols)
    }

    /// Names the dimensions of an argument of type `ty`. An empty name is none.
    fn name_dimensions(&mut self, argument: usize, ty: Type, names: &[&str]) -> Result<()> {
        let rank = ty.rank();
        ensure!(names.len() == rank, "`{DIMS}` of argument {argument} must have {rank} names, not {}", names.len());
        for (dimension, &name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            ensure!(
                ty.shape()[dimension].is_dynamic(),
                "dimension {dimension} of argument {argument} is static, so it cannot be named `{name}`"
            );
            match self.symbols.iter_mut().find(|symbol| symbol.name() == name) {
                Some(symbol) => symbol.places.push((argument, dimension)),
                None => self.symbols.push(Symbol { name: name.into(), places: vec![(argument, dimension)] }),
            }
        }
        Ok(())
    }

    /// Adds a constraint on the symbols that have been named.
    fn constrain(&mut self, text: &str) -> Result<()> {
        let malformed = |error: Diagnostic| Diagnostic::new(format!("in the constraint `{text}`: {}", error.message()));
        self.constraints.push(Constraint::parse(text, &self.symbols).map_err(malformed)?);
        Ok(())
    }

    /// The symbols, in order of first appearance.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The constraints.
    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    /// The name of a dimension of an argument.
    pub fn name_at(&self, argument: usize, dimension: usize) -> Option<&str> {
        self.symbols.iter().find(|symbol| symbol.places.contains(&(argument, dimension))).map(Symbol::name)
    }
}

fn strings<'a>(attribute: &'a Attribute, name: &str) -> Result<Vec<&'a str>> {
    match attribute {
        Attribute::Array(items) if let Some(texts) = items.iter().map(Attribute::as_str).collect() => Ok(texts),
        _ => bail!("`{name}` must be an array of strings"),
    }
}

/// The first dimension of an argument that has the same name as this one, if that is another.
pub fn first_namesake(body: &Body, value: Value, dimension: usize) -> Option<(Value, usize)> {
    let block = body.scope(value).filter(|_| body.definer(value).is_none())?;
    // Only the callers of a public function are held to its names.
    let function = body.cast::<Func>(body.owner(block)?).filter(|function| function.is_public(body))?;
    let names = |argument: usize| match function.argument_attributes(body, argument).get(DIMS) {
        Some(Attribute::Array(names)) => Some(names.clone()),
        _ => None,
    };
    let own = names(body.position(value))?;
    let name = own.get(dimension).filter(|name| name.as_str() != Some(""))?;
    let mut arguments = body.arguments(block).iter().enumerate();
    let first =
        arguments.find_map(|(position, &other)| Some((other, names(position)?.iter().position(|n| n == name)?)));
    first.filter(|&first| first != (value, dimension))
}
