//! Functions and calls, as in upstream MLIR.

use std::sync::Arc;

use terrace_core::op::Symbol;
use terrace_core::op::constraint::ANY;
use terrace_core::text::{Parser, Printer, Separated, SymbolName};
use terrace_core::{
    Attribute, Behavior, Body, Builder, Context, Datum, Diagnostic, Dictionary, Location, Machine, Module, OpState,
    Result, Type, TypeKind, Value, bail, ensure, ops,
};

use crate::pairs;
use crate::symbols::{DIMS, Symbols};

/// The unit attribute of an argument whose value must be known before the function can be compiled.
pub const SPECIALIZE: &str = "terrace.specialize";

/// The attribute of an argument or result that gives its name.
pub const NAME: &str = "terrace.name";

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("func", "Functions and calls");
    context.add_ops(OPS);
    context.add_short_name::<Return>("return");
    context.add_short_name::<Call>("call");
}

ops! {
    /// A function. It is public unless it is marked `private`, and without a body it is only declared.
    Func("func.func") {
        attributes {
            sym_name: Arc<str>,
            function_type: Type,
            sym_visibility: Option<Arc<str>>,
            arg_attrs: Option<Attribute>,
            res_attrs: Option<Attribute>,
        }
        regions { region: one }
        traits { SYMBOL }
        syntax "private @name(%argument: type {...}) -> (type {...}) attributes {...} { ... }"
    }

    /// Returns from a function.
    Return("func.return") {
        operands { values: many(ANY) }
        traits { TERMINATOR }
        syntax "$attrs$( $values : $type(values))?"
    }

    /// Calls a function of the module.
    Call("func.call") {
        operands { arguments: many(ANY) }
        attributes { callee: Symbol }
        results { results: many(ANY) }
        syntax "$callee($arguments)$attrs : $signature"
    }
}

/// An interface: marks another dialect's terminator as one that may stand for `return`.
#[derive(Clone, Copy)]
pub struct EndsFunctions;

/// An argument for [`Func::define`].
#[derive(Clone, Debug)]
pub struct Argument {
    ty: Type,
    attributes: Dictionary,
}

impl Argument {
    /// An argument that callers know by a name.
    pub fn new(name: &str, ty: impl Into<Type>) -> Self {
        Self { ty: ty.into(), attributes: Dictionary::from_iter([(NAME, name.into())]) }
    }

    /// Gives each dimension a [name](crate::symbols). Dimensions with equal names have equal sizes.
    #[must_use]
    pub fn with_dims(mut self, names: &[&str]) -> Self {
        self.attributes.insert(DIMS, Attribute::Array(names.iter().map(|&name| name.into()).collect()));
        self
    }
}

impl Func {
    /// Adds a public function to a module. `fill` gets its arguments, builds its ops, and gives what it returns.
    pub fn define(
        module: &mut Module,
        name: &str,
        location: Location,
        arguments: &[Argument],
        fill: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<()> {
        let inputs: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let mut outcome = Ok(());
        let mut body = Self::new_body(module.context(), name, location, &inputs, |b, arguments| {
            fill(b, arguments).map_err(|error| outcome = Err(error)).unwrap_or_default()
        });
        outcome?;
        if let Some(list) = dictionary_list(arguments.iter().map(|argument| argument.attributes.clone()).collect()) {
            body.set_attribute(body.root(), "arg_attrs", list);
        }
        module.bodies_mut().push(body);
        Ok(())
    }

    /// A public function that is in no module yet. `fill` is as for [`Self::define`].
    pub fn new_body(
        context: &Arc<Context>,
        name: &str,
        location: Location,
        inputs: &[Type],
        fill: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Body {
        let mut body = Body::new(context);
        let b = &mut Builder::root(&mut body, location);
        let block = b.region(inputs, |b, arguments| {
            let results = fill(b, arguments);
            Return::build(b, &results);
        });
        let ty = Type::function(inputs, b.types(b.yielded(block)));
        Self::build(b, name, ty, None, None, None, block);
        body
    }

    /// The function that a body is, if it is one.
    pub fn of(body: &Body) -> Option<Self> {
        body.cast(body.root())
    }

    /// The type of the function that has this name in a module.
    pub fn type_in(module: &Module, name: &str) -> Result<Type> {
        let ty = module.lookup(name).and_then(|body| Some(Self::of(body)?.function_type(body)));
        ty.ok_or_else(|| Diagnostic::new(format!("there is no function {}", SymbolName(name))))
    }

    /// Its type as its callers outside the module see it, with complex numbers for the [`pairs`] that stand for them.
    pub fn declared_type(self, body: &Body) -> Result<Type> {
        let ty = self.function_type(body);
        let declare = |types: &[Type], attributes: fn(Self, &Body, usize) -> Dictionary| {
            let declare = |(position, &ty)| pairs::declared_type(ty, &attributes(self, body, position));
            types.iter().enumerate().map(declare).collect::<Result<Vec<_>>>()
        };
        let inputs = declare(ty.inputs(), Self::argument_attributes)?;
        Ok(Type::function(inputs, declare(ty.results(), Self::result_attributes)?))
    }

    /// Whether the caller gives up an argument's memory, so that the function may overwrite and return it.
    pub fn is_donated(self, body: &Body, position: usize) -> bool {
        let attributes = self.argument_attributes(body, position);
        let is_set = |name| attributes.get(name).is_some_and(|flag| flag.as_int() != Some(0));
        // The last two are how JAX says it.
        is_set("terrace.donated") || is_set("jax.buffer_donor") || attributes.get("tf.aliasing_output").is_some()
    }

    /// Whether it can be called from outside the module.
    pub fn is_public(self, body: &Body) -> bool {
        self.sym_visibility(body).is_none_or(|visibility| &*visibility == "public")
    }

    /// The attributes on one of its arguments.
    pub fn argument_attributes(self, body: &Body, position: usize) -> Dictionary {
        dictionary_at(self.arg_attrs(body).as_ref(), position)
    }

    /// The position of the argument that has this [`NAME`].
    pub fn argument_position(self, body: &Body, name: &str) -> Option<usize> {
        let mut positions = 0..self.function_type(body).inputs().len();
        positions.find(|&n| self.argument_attributes(body, n).get(NAME).and_then(Attribute::as_str) == Some(name))
    }

    /// The attributes on one of its results.
    pub fn result_attributes(self, body: &Body, position: usize) -> Dictionary {
        dictionary_at(self.res_attrs(body).as_ref(), position)
    }

    /// Lets `edit` change the attributes on each argument that its type has, which it is given with their position.
    pub fn edit_argument_attributes(self, body: &mut Body, edit: impl FnMut(usize, &mut Dictionary)) {
        self.edit_list(body, "arg_attrs", self.function_type(body).inputs().len(), edit);
    }

    /// As [`Self::edit_argument_attributes`], for its results.
    pub fn edit_result_attributes(self, body: &mut Body, edit: impl FnMut(usize, &mut Dictionary)) {
        self.edit_list(body, "res_attrs", self.function_type(body).results().len(), edit);
    }

    fn edit_list(self, body: &mut Body, name: &str, count: usize, mut edit: impl FnMut(usize, &mut Dictionary)) {
        let edited = (0..count).map(|position| {
            let mut attributes = dictionary_at(body.attribute(self.op(), name), position);
            edit(position, &mut attributes);
            Attribute::Dictionary(attributes)
        });
        let edited = Attribute::Array(edited.collect());
        body.set_attribute(self.op(), name, edited);
    }

    /// Makes its type that of its arguments and returned values, after a pass has changed those.
    pub fn refresh_type(self, body: &mut Body) {
        let block = self.region(body);
        let ty = Type::function(body.types(body.arguments(block)), body.types(body.yielded(block)));
        body.set_attribute(self.op(), "function_type", Attribute::Type(ty));
    }
}

fn dictionary_at(list: Option<&Attribute>, position: usize) -> Dictionary {
    match list {
        Some(Attribute::Array(items)) if let Some(Attribute::Dictionary(found)) = items.get(position) => found.clone(),
        _ => Dictionary::default(),
    }
}

fn dictionary_list(dictionaries: Vec<Dictionary>) -> Option<Attribute> {
    let any = dictionaries.iter().any(|dictionary| !dictionary.is_empty());
    any.then(|| Attribute::Array(dictionaries.into_iter().map(Attribute::Dictionary).collect()))
}

impl Behavior for Func {
    fn verify(self, body: &Body) -> Result<()> {
        let (ty, block) = (self.function_type(body), self.region(body));
        ensure!(ty.kind() == TypeKind::Function, "`function_type` must be a function type, not {ty}");
        let visibility = self.sym_visibility(body);
        ensure!(
            matches!(visibility.as_deref(), None | Some("public" | "private" | "nested")),
            "a function's visibility is `public`, `private` or `nested`"
        );
        for (list, count) in [(self.arg_attrs(body), ty.inputs().len()), (self.res_attrs(body), ty.results().len())] {
            let fits = |items: &[Attribute]| {
                items.len() == count && items.iter().all(|item| matches!(item, Attribute::Dictionary(_)))
            };
            ensure!(
                list.is_none_or(|list| matches!(list, Attribute::Array(items) if fits(&items))),
                "`arg_attrs` and `res_attrs` hold one dictionary for each argument or result"
            );
        }
        self.declared_type(body)?;
        Symbols::of(body, self)?;
        let Some(last) = body.last(block) else { return Ok(()) };
        ensure!(body.types(body.arguments(block)) == ty.inputs(), "the body's arguments are not those of {ty}");
        if !body.is::<Return>(last) && body.interface::<EndsFunctions>(last).is_none() {
            return Err(body.error(last, "a function ends in `return`"));
        }
        let returned = body.types(body.operands(last));
        if returned != ty.results() {
            let error = body
                .error(last, format!("this returns ({}), which is not the function's result", Separated(&returned)));
            return Err(
                error.with_label(body.location(self.op()), format!("declared to return ({})", Separated(ty.results())))
            );
        }
        Ok(())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let visibility = ["public", "private", "nested"].into_iter().find(|word| parser.eat(word)).map(Arc::from);
        let name = parser.symbol()?;
        let mut arguments = Vec::new();
        let inputs = parser.list("(", ")", |parser| {
            let binding = if parser.at_value() { Some(parser.binding()?) } else { None };
            if binding.is_some() {
                parser.expect(":")?;
            }
            let (ty, attributes) = (parser.ty()?, parser.optional_dictionary()?);
            if let Some(binding) = binding {
                arguments.push((parser.locate(binding)?, ty));
            }
            Ok((ty, attributes))
        })?;
        let results = match parser.eat("->") {
            true if parser.at("(") => {
                parser.list("(", ")", |parser| Ok((parser.ty()?, parser.optional_dictionary()?)))?
            }
            true => vec![(parser.ty()?, Dictionary::default())],
            false => Vec::new(),
        };
        let extra = parser.keyword_dictionary()?;
        let block = if parser.at("{") { parser.region(arguments)? } else { parser.body().new_block(&[]) };
        let (inputs, input_attributes): (Vec<_>, _) = inputs.into_iter().unzip();
        let (results, result_attributes): (Vec<_>, _) = results.into_iter().unzip();
        let ty = Type::function(inputs, results);
        let (input_attributes, result_attributes) =
            (dictionary_list(input_attributes), dictionary_list(result_attributes));
        Ok(Self::state(name, ty, visibility, input_attributes, result_attributes, block).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let (ty, entry) = (self.function_type(body), body.entry());
        let typed = |printer: &mut Printer, ty: Type, attributes: Dictionary| match attributes.is_empty() {
            true => printer.text(ty),
            false => printer.text(format_args!("{ty} {attributes}")),
        };
        if let Some(visibility) = self.sym_visibility(body) {
            printer.text(format_args!(" {visibility}"));
        }
        printer.text(format_args!(" {}(", SymbolName(&self.sym_name(body))));
        printer.separated(ty.inputs().iter().enumerate(), |printer, (position, &ty)| {
            let argument = entry.map(|entry| body.arguments(entry)[position]);
            if let Some(argument) = argument {
                printer.value(argument);
                printer.text(": ");
            }
            typed(printer, ty, self.argument_attributes(body, position));
            argument.into_iter().for_each(|argument| printer.argument_location(argument));
        });
        printer.text(if ty.results().is_empty() { ")" } else { ") -> " });
        if self.res_attrs(body).is_some() && !ty.results().is_empty() {
            printer.text("(");
            printer.separated(ty.results().iter().enumerate(), |printer, (position, &ty)| {
                typed(printer, ty, self.result_attributes(body, position));
            });
            printer.text(")");
        } else if !ty.results().is_empty() {
            printer.result_types(ty.results());
        }
        printer.keyword_attributes(self.op());
        if let Some(entry) = entry {
            printer.space();
            printer.region(entry);
        }
    }
}

impl Behavior for Return {
    fn verify(self, body: &Body) -> Result<()> {
        ensure!(body.parent_op(self.op()) == Some(body.root()), "`return` ends a function, not a region inside one");
        Ok(())
    }
}

impl Behavior for Call {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let name = self.callee(body);
        let Some((callee, function)) = module.lookup(&name).and_then(|callee| Some((callee, Func::of(callee)?))) else {
            bail!("there is no function {}", SymbolName(&name));
        };
        let (declared, used) = (
            function.function_type(callee),
            Type::function(body.types(&self.arguments(body)), body.types(&self.results(body))),
        );
        if declared == used {
            return Ok(());
        }
        let error = body.error(self, format!("{} is called as {used}", SymbolName(&name)));
        Err(error.with_label(callee.location(function.op()), format!("its type is {declared}")))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        machine.call(&self.callee(body), machine.get_all(&self.arguments(body)))
    }
}
