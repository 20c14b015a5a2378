//! A dialect's own types and attributes.
//!
//! Each is a Rust value. The IR holds it beside its printed text, and two are equal if they print the same.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::op::AttributeValue;
use crate::text::{Parser, Printer};
use crate::{Attribute, Result, Type};

/// A Rust type whose values are types of the IR. [`Context::add_type`](crate::Context::add_type) registers it.
///
/// `Type::from` makes the type, [`Type::downcast`] gives the value back, and
/// [`Constraint::of`](crate::op::Constraint::of) asks for it in an op's declaration.
pub trait DialectType: Any + Send + Sync + Sized {
    /// Its name, such as `!demo.queue`.
    const NAME: &'static str;
    /// A sketch of its parameters, such as `<capacity>`, for errors and the reference page.
    const SYNTAX: &'static str = "";
    /// Its documentation, in Markdown.
    const DOC: &'static str;

    /// Reads and checks the text after its name, which is nothing or stands between `<` and `>`.
    fn parse(parser: &mut Parser) -> Result<Self>;

    /// Writes the text after its name. Values that write the same text are one type.
    fn print(&self, _f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    /// The scalar or tensor type that holds its values in the interpreter, if they hold data.
    fn representation(&self) -> Option<Type> {
        None
    }
}

/// A Rust type whose values are attributes. [`Context::add_attribute`](crate::Context::add_attribute) registers it.
///
/// It can be the type of an op's attribute, and the op's custom syntax then leaves out its name. `Attribute::from` makes
/// the attribute, and [`Attribute::downcast`] gives the value back. A symbol inside it does not count as a use.
pub trait DialectAttribute: Any + Clone + Send + Sync {
    /// Its name, such as `#demo.rounding`.
    const NAME: &'static str;
    /// A sketch of its parameters, such as `<digits>`, for errors and the reference page.
    const SYNTAX: &'static str = "";
    /// Its documentation, in Markdown.
    const DOC: &'static str;

    /// Reads and checks the text after its name, which is nothing or stands between `<` and `>`.
    fn parse(parser: &mut Parser) -> Result<Self>;

    /// Writes the text after its name. Values that write the same text are equal.
    fn print(&self, _f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// What a context knows of a [`DialectType`] or a [`DialectAttribute`].
#[derive(Clone, Debug)]
pub struct Declaration {
    name: &'static str,
    syntax: &'static str,
    doc: &'static str,
    /// A type is read as an [`Attribute::Type`].
    pub(crate) parse: fn(&mut Parser) -> Result<Attribute>,
}

impl Declaration {
    pub(crate) fn of_type<T: DialectType>() -> Self {
        assert!(T::NAME.starts_with('!') && T::NAME.contains('.'), "`{}` must be named `!dialect.name`", T::NAME);
        let parse = |parser: &mut Parser| Ok(Attribute::Type(T::parse(parser)?.into()));
        Self { name: T::NAME, syntax: T::SYNTAX, doc: T::DOC, parse }
    }

    pub(crate) fn of_attribute<T: DialectAttribute>() -> Self {
        assert!(T::NAME.starts_with('#') && T::NAME.contains('.'), "`{}` must be named `#dialect.name`", T::NAME);
        let parse = |parser: &mut Parser| Ok(<T as DialectAttribute>::parse(parser)?.into());
        Self { name: T::NAME, syntax: T::SYNTAX, doc: T::DOC, parse }
    }

    /// Its name, which starts with `!` for a type and with `#` for an attribute.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name of its dialect.
    pub fn dialect(&self) -> &'static str {
        dialect_of(self.name)
    }

    /// A sketch of the text after its name.
    pub fn syntax(&self) -> &'static str {
        self.syntax
    }

    /// Its documentation, in Markdown.
    pub fn doc(&self) -> &'static str {
        self.doc
    }
}

/// The `demo` of `!demo.queue` or `#demo`.
pub(crate) fn dialect_of(name: &str) -> &str {
    name[1..].split('.').next().unwrap_or_default()
}

/// The value of a [`DialectType`] or a [`DialectAttribute`], whichever Rust type it has. It displays as its text.
#[derive(Clone)]
pub struct DialectValue(Arc<Printed<dyn Any + Send + Sync>>);

struct Printed<T: ?Sized> {
    text: String,
    value: T,
}

impl DialectValue {
    pub(crate) fn new<T: Any + Send + Sync>(
        name: &str,
        value: T,
        print: fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result,
    ) -> Self {
        let text = format!("{name}{}", fmt::from_fn(|f| print(&value, f)));
        Self(Arc::new(Printed { text, value }))
    }

    pub(crate) fn downcast<T: Any>(&self) -> Option<&T> {
        self.0.value.downcast_ref()
    }
}

impl PartialEq for DialectValue {
    fn eq(&self, other: &Self) -> bool {
        // Two contexts may give one name to different Rust types.
        self.0.text == other.0.text && self.0.value.type_id() == other.0.value.type_id()
    }
}

impl Eq for DialectValue {}

impl Hash for DialectValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.text.hash(state);
    }
}

impl fmt::Display for DialectValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

impl<T: DialectAttribute> AttributeValue for T {
    const DESCRIPTION: &'static str = T::NAME;

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        attribute?.downcast().cloned()
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(self.into())
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        if parser.at("<") {
            return <T as DialectAttribute>::parse(parser);
        }
        let unexpected = parser.expected(&format!("`{}{}`", T::NAME, T::SYNTAX));
        if !parser.peek(0).starts_with('#') {
            return Err(unexpected);
        }
        parser.attribute()?.downcast().cloned().ok_or(unexpected)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        let text = attribute.to_string();
        printer.text(text.strip_prefix(T::NAME).filter(|parameters| !parameters.is_empty()).unwrap_or(&text));
    }
}
