//! Declaring ops. See [`ops!`](crate::ops).

mod attributes;
pub mod constraint;
mod macros;
mod state;
mod unregistered;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};

pub use attributes::{AttributeValue, Symbol};
pub use constraint::Constraint;
pub use state::OpState;

use terrace_fork::OnceValue;

use crate::text::{Format, Parser, Printer};
use crate::{Attribute, Body, Builder, Datum, Machine, Module, Op, Result, Size, Type, Unevaluable, Value, bail};

bitflags::bitflags! {
    /// Facts about an op that generic code relies on. An op with none of the first four may have any effect.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// Its results depend on its operands alone, and it has no effect. It may still fail.
        const PURE = 1;
        /// Its only effect is to read memory.
        const READS = 1 << 1;
        /// Its only effect is to make storage that is distinct from all other.
        const ALLOCATES = 1 << 2;
        /// Its only effects are those of the ops in its regions.
        const REGION_EFFECTS = 1 << 3;
        /// It ends a block.
        const TERMINATOR = 1 << 4;
        /// Its one result is the value of its first attribute.
        const CONSTANT = 1 << 5;
        /// Its first two operands can be swapped.
        const COMMUTATIVE = 1 << 6;
        /// Each element of its result depends on the same element of each operand.
        const ELEMENTWISE = 1 << 7;
        /// It stands at the top of a module, and defines the name in its `sym_name` attribute.
        const SYMBOL = 1 << 8;
        /// Its regions may run more than once.
        const REPEATS = 1 << 9;
        /// Its result is a view of the memory of its first operand.
        const VIEW = 1 << 10;
        /// It stands at the top of a module, and the passes on functions leave it as it is.
        const SEALED = 1 << 11;
        /// Its dialect is not registered. It may stand at the top of a module, and its regions need no terminator.
        const UNREGISTERED = 1 << 12;
        /// Its results have the types of its first group of operands.
        const SAME_TYPES = 1 << 13;
        /// Its results have the run-time shape of its first operand.
        const SAME_SHAPE = 1 << 14;
        /// Its last list of index expressions holds the sizes of its result.
        const SIZED = 1 << 15;
        /// It may fail or never end, even if its shapes are static.
        const MAY_FAIL = 1 << 16;
        /// It cannot fail, even if its shapes are dynamic.
        const NEVER_FAILS = 1 << 17;
    }
}

/// A typed handle to an op of one kind. [`ops!`](crate::ops) implements it.
pub trait OpType: Copy + Into<Op> + 'static {
    /// The declaration.
    fn info() -> &'static OpInfo;

    /// Wraps an op that is known to be of this kind. [`Body::cast`] checks first.
    fn wrap(op: Op) -> Self;
}

/// What is special about an op. Errors without a location get the op's.
pub trait Behavior: OpType {
    /// The result types, if the operands and attributes decide them.
    ///
    /// It may assume that these meet their declared constraints, and must reject whatever else is wrong with them.
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let op = self.into();
        Ok(body.has(op, Traits::SAME_TYPES).then(|| body.types(body.state(op).operands(0))))
    }

    /// The size of a dynamic dimension of `result`, one of its results, in terms of its operands.
    fn result_size(self, b: &mut Builder, _result: Value, dimension: usize) -> Size {
        let op = self.into();
        if b.has(op, Traits::SAME_SHAPE) {
            Size::SameAs(b.operands(op)[0], dimension)
        } else if b.has(op, Traits::SIZED) {
            let last = b.info(op).index_lists.len() - 1;
            Size::Is(b.index_list(op, last).swap_remove(dimension))
        } else {
            Size::Unknown
        }
    }

    /// Checks what the declaration and [`Self::infer`] do not. The ops in its regions have been checked already.
    fn verify(self, _body: &Body) -> Result<()> {
        Ok(())
    }

    /// Checks its references to other functions and globals.
    fn verify_symbols(self, _body: &Body, _module: &Module) -> Result<()> {
        Ok(())
    }

    /// Whether running it may fail or never end. Unless its traits say otherwise, only dynamic shapes make it so.
    fn may_fail(self, body: &Body) -> bool {
        let op = self.into();
        let is_dynamic = body.operands(op).iter().chain(body.results(op)).any(|&value| !body.ty(value).is_static());
        body.has(op, Traits::MAY_FAIL) || (is_dynamic && !body.has(op, Traits::NEVER_FAILS))
    }

    /// Computes its results. This is the op's specification.
    fn evaluate(self, body: &Body, _machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        Err(Unevaluable::error(format!("`{}` cannot be evaluated", body.name(self.into()))))
    }

    /// Reads the text after its name. By default that follows the declared syntax.
    fn parse(parser: &mut Parser) -> Result<OpState> {
        parser.declared_syntax(Self::info())
    }

    /// Writes the text after its name. By default that follows the declared syntax.
    fn print(self, printer: &mut Printer) {
        printer.declared_syntax(self.into());
    }
}

/// How many values or regions a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arity {
    /// Exactly one.
    One,
    /// One or none.
    Maybe,
    /// Any number.
    Many,
}

impl Arity {
    pub(crate) fn admits(self, count: usize) -> bool {
        match self {
            Self::One => count == 1,
            Self::Maybe => count <= 1,
            Self::Many => true,
        }
    }
}

/// A declared group of operands, results or regions.
#[derive(Debug)]
pub struct Field {
    /// The name of its accessor.
    pub name: &'static str,
    /// How many it holds.
    pub arity: Arity,
    /// The types that its values may have.
    pub constraint: Constraint,
}

/// A declared attribute.
#[derive(Debug)]
#[non_exhaustive]
pub struct AttributeField {
    /// Its name, and that of its accessor.
    pub name: &'static str,
    /// What it must be.
    pub description: &'static str,
    pub(crate) accepts: fn(Option<&Attribute>) -> bool,
    /// Reads it in an op's custom syntax.
    pub parse: fn(&mut Parser) -> Result<Option<Attribute>>,
    /// Writes it in an op's custom syntax.
    pub print: fn(&Attribute, &mut Printer),
}

impl AttributeField {
    /// One of this Rust type.
    pub const fn new<T: AttributeValue>(name: &'static str) -> Self {
        Self {
            name,
            description: T::DESCRIPTION,
            accepts: |attribute| T::from_attribute(attribute).is_some(),
            parse: |parser| Ok(T::parse(parser)?.into_attribute()),
            print: T::print,
        }
    }
}

/// An op's [`Behavior`], with its type erased.
#[doc(hidden)]
pub struct Hooks {
    pub(crate) infer: fn(Op, &Body) -> Result<Option<Vec<Type>>>,
    pub(crate) result_size: fn(Op, &mut Builder, Value, usize) -> Size,
    pub(crate) verify: fn(Op, &Body) -> Result<()>,
    pub(crate) verify_symbols: fn(Op, &Body, &Module) -> Result<()>,
    pub(crate) may_fail: fn(Op, &Body) -> bool,
    evaluate: fn(Op, &Body, &mut dyn Machine) -> Result<Vec<Datum>>,
    pub(crate) parse: fn(&mut Parser) -> Result<OpState>,
    pub(crate) print: fn(Op, &mut Printer),
    pub(crate) format: OnceValue<Format>,
}

impl Hooks {
    pub const fn of<T: Behavior>() -> Self {
        Self {
            infer: |op, body| T::wrap(op).infer(body),
            result_size: |op, b, result, dimension| T::wrap(op).result_size(b, result, dimension),
            verify: |op, body| T::wrap(op).verify(body),
            verify_symbols: |op, body, module| T::wrap(op).verify_symbols(body, module),
            may_fail: |op, body| T::wrap(op).may_fail(body),
            evaluate: |op, body, machine| T::wrap(op).evaluate(body, machine),
            parse: T::parse,
            print: |op, printer| T::wrap(op).print(printer),
            format: OnceValue::new(),
        }
    }
}

/// An op's declaration. Only [`ops!`](crate::ops) makes one.
pub struct OpInfo {
    /// Its name, such as `func.call`.
    pub name: &'static str,
    /// Its documentation, in Markdown.
    pub doc: &'static str,
    /// Its traits.
    pub traits: Traits,
    /// Its groups of operands.
    pub operands: &'static [Field],
    /// The names of its lists of index expressions.
    pub index_lists: &'static [&'static str],
    /// Its attributes.
    pub attributes: &'static [AttributeField],
    /// Its regions.
    pub regions: &'static [Field],
    /// Its results, as one group or none.
    pub results: &'static [Field],
    /// Its custom syntax: a template, or a sketch where it parses itself. Without one it has the generic form only.
    pub syntax: Option<&'static str>,
    #[doc(hidden)]
    pub hooks: Hooks,
}

impl OpInfo {
    /// The name of its dialect.
    pub fn dialect(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(dialect, _)| dialect)
    }

    /// The arity of each group of operands. An index list's operands are a group after the declared ones.
    pub(crate) fn group_arities(&self) -> impl Iterator<Item = Arity> + Clone {
        self.operands.iter().map(|field| field.arity).chain(self.index_lists.iter().map(|_| Arity::Many))
    }

    /// The name of each attribute slot. An index list's numbers are a slot after the declared ones.
    pub(crate) fn slot_names(&self) -> impl Iterator<Item = &'static str> {
        self.attributes.iter().map(|field| field.name).chain(self.index_lists.iter().copied())
    }

    /// Whether the number of operands leaves the sizes of the groups open.
    pub(crate) fn needs_segment_sizes(&self) -> bool {
        self.group_arities().filter(|&arity| arity != Arity::One).count() > 1
    }
}

impl Body {
    /// Computes an op's results from the values that `machine` holds. A panic on the way is an error at the op, since
    /// it may be in a user's code that machine code has called.
    pub fn evaluate(&self, op: Op, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.info(op).hooks.evaluate)(op, self, machine)));
        let outcome = outcome.unwrap_or_else(|payload| {
            let text = payload.downcast_ref().map(String::as_str).or_else(|| payload.downcast_ref().copied());
            bail!("`{}` panicked: {}", self.name(op), text.unwrap_or("no message"))
        });
        outcome.map_err(|error| error.at(self.location(op)))
    }
}

impl PartialEq for OpInfo {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for OpInfo {}

impl Hash for OpInfo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Debug for OpInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
