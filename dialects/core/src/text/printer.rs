//! Writes modules, regions and ops.

use std::fmt::{self, Display, Write as _};

use cranelift_entity::SecondaryMap;

use super::{Quoted, Separated, SymbolName};
use crate::{Affine, Attribute, Block, Body, Dictionary, Element, Module, Op, Scalar, Traits, Type, TypeKind, Value};

/// How to write IR. The default is the custom form without locations.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    generic: bool,
    locations: bool,
}

impl PrintOptions {
    /// Whether to write every op in the generic form. Only that form can show IR that does not verify.
    #[must_use]
    pub fn generic(self, generic: bool) -> Self {
        Self { generic, ..self }
    }

    /// Whether to write `loc(...)` after every op and argument.
    #[must_use]
    pub fn locations(self, locations: bool) -> Self {
        Self { locations, ..self }
    }
}

impl Module {
    /// The module's text.
    pub fn print(&self, options: PrintOptions) -> String {
        let attributes = Some(&self.attributes).filter(|attributes| !attributes.is_empty());
        let mut text = String::from(if options.generic { "\"builtin.module\"() " } else { "module " });
        match &self.name {
            Some(name) if options.generic => text += &format!("<{{sym_name = {}}}> ", Quoted(name.as_bytes())),
            Some(name) => text += &format!("{} ", SymbolName(name)),
            None => {}
        }
        match attributes {
            _ if options.generic => text += "({",
            Some(attributes) => text += &format!("attributes {attributes} {{"),
            None => text += "{",
        }
        if options.generic && self.bodies().is_empty() {
            text += "\n^bb0:";
        }
        text.extend(self.map_bodies(|body| {
            let mut printer = Printer::new(body, options, 1);
            printer.newline();
            printer.op(body.root());
            printer.text
        }));
        match attributes {
            _ if !options.generic => text += "\n}",
            Some(attributes) => text += &format!("\n}}) {attributes} : () -> ()"),
            None => text += "\n}) : () -> ()",
        }
        if options.locations {
            text += &format!(" {}", self.location);
        }
        text + "\n"
    }
}

impl Body {
    /// The text of the root op.
    pub fn print(&self, options: PrintOptions) -> String {
        let mut printer = Printer::new(self, options, 0);
        printer.op(self.root());
        printer.text + "\n"
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(PrintOptions::default()))
    }
}

#[derive(Clone, Copy, Default)]
enum Name {
    #[default]
    Undefined,
    /// Numbered when it is first written, so that a region which an op's syntax hides leaves no gap.
    Pending,
    Argument(u32),
    Result(u32),
    OneOf(u32, u32),
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined | Self::Pending => f.write_str("%undefined"),
            Self::Argument(number) => write!(f, "%arg{number}"),
            Self::Result(number) => write!(f, "%{number}"),
            Self::OneOf(number, position) => write!(f, "%{number}#{position}"),
        }
    }
}

/// What op syntax is written through.
pub struct Printer<'a> {
    body: &'a Body,
    options: PrintOptions,
    names: SecondaryMap<Value, Name>,
    named_arguments: u32,
    named_ops: u32,
    text: String,
    indent: usize,
    space_pending: bool,
}

impl<'a> Printer<'a> {
    fn new(body: &'a Body, options: PrintOptions, indent: usize) -> Self {
        let mut names = SecondaryMap::new();
        for op in std::iter::once(body.root()).chain(body.walk()) {
            let arguments = body.blocks(op).iter().flat_map(|&block| body.arguments(block));
            body.results(op).iter().chain(arguments).for_each(|&value| names[value] = Name::Pending);
        }
        Self {
            body,
            options,
            names,
            named_arguments: 0,
            named_ops: 0,
            text: String::new(),
            indent,
            space_pending: false,
        }
    }

    fn name(&mut self, value: Value) -> Name {
        match (self.names[value], self.body.definer(value)) {
            (Name::Pending, Some(op)) => {
                let (results, number) = (self.body.results(op), self.named_ops);
                for (position, &result) in (0..).zip(results) {
                    self.names[result] =
                        if results.len() == 1 { Name::Result(number) } else { Name::OneOf(number, position) };
                }
                self.named_ops += 1;
            }
            (Name::Pending, None) => {
                self.names[value] = Name::Argument(self.named_arguments);
                self.named_arguments += 1;
            }
            _ => {}
        }
        self.names[value]
    }

    /// The function being written.
    pub fn body(&self) -> &'a Body {
        self.body
    }

    /// Writes anything.
    pub fn text(&mut self, text: impl Display) {
        if std::mem::take(&mut self.space_pending) {
            self.text.push(' ');
        }
        write!(self.text, "{text}").expect("writing to a string succeeds");
    }

    /// Asks for one space before whatever is written next on this line.
    pub fn space(&mut self) {
        self.space_pending = true;
    }

    fn newline(&mut self) {
        self.space_pending = false;
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n("  ", self.indent));
    }

    /// Continues an op on an indented line.
    pub fn continuation(&mut self) {
        self.newline();
        self.text.push_str("    ");
    }

    /// Writes items with commas between them.
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            write(self, item);
        }
    }

    /// Writes a value's name.
    pub fn value(&mut self, value: Value) {
        let name = self.name(value);
        self.text(name);
    }

    /// Writes the names of values.
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values, |printer, &value| printer.value(value));
    }

    /// Gives a block's arguments the names of another's, for an op whose syntax names them once for both.
    pub fn share_names(&mut self, block: Block, named: Block) {
        for (&argument, &like) in self.body.arguments(block).iter().zip(self.body.arguments(named)) {
            self.names[argument] = self.name(like);
        }
    }

    /// Writes the types of values.
    pub fn types_of(&mut self, values: &[Value]) {
        self.separated(values, |printer, &value| printer.text(printer.body.ty(value)));
    }

    /// Writes what follows an arrow: one type, or any number in parentheses.
    pub fn result_types(&mut self, types: &[Type]) {
        match types {
            [only] if only.kind() != TypeKind::Function => self.text(only),
            _ => self.text(format_args!("({})", Separated(types))),
        }
    }

    /// Writes an op's operand and result types as a function type.
    pub fn signature(&mut self, op: Op) {
        self.text("(");
        self.types_of(self.body.operands(op));
        self.text(") -> ");
        self.result_types(&self.body.types(self.body.results(op)));
    }

    /// Writes the one type that an op's operands and result all have, or else its signature.
    pub fn common_type(&mut self, op: Op) {
        let ty = self.body.ty(self.body.result(op));
        let is_common = self.body.operands(op).iter().all(|&operand| self.body.ty(operand) == ty);
        if is_common { self.text(ty) } else { self.signature(op) }
    }

    /// Writes `(%name: type, ...)`, with the locations if locations are written.
    pub fn typed_bindings(&mut self, arguments: &[Value]) {
        self.text("(");
        self.separated(arguments, |printer, &argument| {
            printer.value(argument);
            printer.text(format_args!(": {}", printer.body.ty(argument)));
            printer.argument_location(argument);
        });
        self.text(")");
    }

    /// Writes an argument's location if locations are written.
    pub fn argument_location(&mut self, argument: Value) {
        if self.options.locations {
            self.text(format_args!(" {}", self.body.value_location(argument)));
        }
    }

    /// Writes an index expression.
    pub fn affine(&mut self, expression: &Affine) {
        for (position, &(value, coefficient)) in expression.terms().iter().enumerate() {
            let negated = coefficient < 0 && coefficient != i64::MIN;
            self.text([["", "-"], [" + ", " - "]][usize::from(position > 0)][usize::from(negated)]);
            self.value(value);
            if coefficient.wrapping_abs() != 1 {
                self.text(format_args!(" * {}", coefficient.wrapping_abs()));
            }
        }
        match expression.constant() {
            constant if expression.terms().is_empty() => self.text(constant),
            0 => {}
            constant => {
                self.text(format_args!(" {} {}", if constant < 0 { '-' } else { '+' }, constant.unsigned_abs()))
            }
        }
    }

    /// Writes a bracketed list of index expressions.
    pub fn affine_list(&mut self, expressions: &[Affine]) {
        self.text("[");
        self.separated(expressions, Self::affine);
        self.text("]");
    }

    fn declared_attributes(&self, op: Op) -> impl Iterator<Item = (&'a str, Attribute)> + use<'a> {
        let state = self.body.state(op);
        state.info.slot_names().enumerate().filter_map(|(position, name)| Some((name, state.slot(position)?.clone())))
    }

    fn other_attributes(&self, op: Op, placed: &[&str]) -> Dictionary {
        let extra = self.body.extra_attributes(op).iter().map(|(name, attribute)| (name, attribute.clone()));
        self.declared_attributes(op).filter(|(name, _)| !placed.contains(name)).chain(extra).collect()
    }

    fn dictionary(&mut self, prefix: &str, dictionary: &Dictionary) {
        if !dictionary.is_empty() {
            self.space();
            self.text(format_args!("{prefix}{dictionary}"));
        }
    }

    /// Writes an op's attributes other than the declared ones in `placed`, if it has any.
    pub fn attributes(&mut self, op: Op, placed: &[&str]) {
        self.dictionary("", &self.other_attributes(op, placed));
    }

    /// Writes `attributes {...}` if an op has attributes that it does not declare.
    pub fn keyword_attributes(&mut self, op: Op) {
        self.dictionary("attributes ", self.body.extra_attributes(op));
    }

    /// Writes `{ ... }`, for a block whose arguments the op has named already.
    pub fn region(&mut self, block: Block) {
        self.text("{");
        self.rest_of_region(block);
    }

    /// Writes `{ ... }`, with a label that names the block's arguments if it has any.
    pub fn labelled_region(&mut self, block: Block) {
        self.text("{");
        if !self.body.arguments(block).is_empty() {
            self.newline();
            self.text("^bb0");
            self.typed_bindings(self.body.arguments(block));
            self.text(":");
        }
        self.rest_of_region(block);
    }

    fn rest_of_region(&mut self, block: Block) {
        self.indent += 1;
        for op in self.body.ops(block) {
            self.newline();
            self.op(op);
        }
        self.indent -= 1;
        self.newline();
        self.text("}");
    }

    fn op(&mut self, op: Op) {
        let (body, info) = (self.body, self.body.info(op));
        match body.results(op).first().map(|&first| self.name(first)) {
            Some(Name::OneOf(number, _)) => self.text(format_args!("%{number}:{} = ", body.results(op).len())),
            Some(name) => self.text(format_args!("{name} = ")),
            None => {}
        }
        if self.options.generic || info.syntax.is_none() {
            self.generic_op(op);
        } else {
            let short = body.context().short_name(info).filter(|_| body.parent_op(op) == Some(body.root()));
            self.text(short.unwrap_or(info.name));
            (info.hooks.print)(op, self);
        }
        if self.options.locations {
            self.space();
            self.text(body.location(op));
        }
    }

    fn generic_op(&mut self, op: Op) {
        let (body, state) = (self.body, self.body.state(op));
        self.text(format_args!("{}(", Quoted(state.info.name.as_bytes())));
        self.values(body.operands(op));
        self.text(")");
        let mut properties = match state.slots.first() {
            Some(Some(Attribute::Dictionary(properties))) if body.has(op, Traits::UNREGISTERED) => properties.clone(),
            _ => self.declared_attributes(op).collect(),
        };
        if state.info.needs_segment_sizes() {
            let sizes = state.segments.iter().map(|&size| Scalar::int(Element::I32, size.into())).collect();
            properties.insert("operandSegmentSizes", Attribute::Numbers(Element::I32, sizes));
        }
        if !properties.is_empty() {
            self.text(format_args!(" <{properties}>"));
        }
        if !body.blocks(op).is_empty() {
            self.text(" (");
            self.separated(body.blocks(op), |printer, &block| printer.labelled_region(block));
            self.text(")");
        }
        self.dictionary("", &state.extra);
        self.text(" : ");
        self.signature(op);
    }
}
