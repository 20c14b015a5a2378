//! The Rust types that declared attributes can have.

use std::ops::Deref;
use std::sync::Arc;

use crate::text::{Parser, Printer, Separated};
use crate::{Attribute, Dictionary, Result, Tensor, Type};

/// A Rust type that an op's attribute can be declared with.
pub trait AttributeValue: Sized {
    /// What the attribute must be. It completes "must be …".
    const DESCRIPTION: &'static str;

    /// The value of an attribute, which may be absent, if it is of this type.
    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self>;

    /// The attribute to store, if any.
    fn into_attribute(self) -> Option<Attribute>;

    /// Reads it in an op's custom syntax.
    fn parse(parser: &mut Parser) -> Result<Self> {
        let start = parser.location();
        let attribute = parser.attribute()?;
        Self::from_attribute(Some(&attribute))
            .ok_or_else(|| crate::Diagnostic::new(format!("expected {}", Self::DESCRIPTION)).at(&start))
    }

    /// Writes it in an op's custom syntax.
    fn print(attribute: &Attribute, printer: &mut Printer) {
        printer.text(attribute);
    }
}

/// A reference to a function or global.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(Arc<str>);

impl From<&str> for Symbol {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl Deref for Symbol {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Implements [`AttributeValue`] for a type that is exactly one variant's payload.
macro_rules! payloads {
    ($($ty:ty, $description:literal, $variant:ident, $wrap:expr, $unwrap:expr;)*) => {$(
        impl AttributeValue for $ty {
            const DESCRIPTION: &'static str = $description;

            fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
                let Attribute::$variant(payload) = attribute? else { return None };
                Some($wrap(payload.to_owned()))
            }

            fn into_attribute(self) -> Option<Attribute> {
                Some(Attribute::$variant($unwrap(self)))
            }
        }
    )*};
}

payloads! {
    Arc<str>, "a string", String, Into::into, Into::into;
    Symbol, "a symbol", Symbol, Symbol, |symbol: Symbol| symbol.0;
    Type, "a type", Type, Into::into, Into::into;
    Tensor, "a dense constant", Dense, Into::into, Into::into;
    Dictionary, "a dictionary", Dictionary, Into::into, Into::into;
}

impl AttributeValue for Attribute {
    const DESCRIPTION: &'static str = "an attribute";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        attribute.cloned()
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(self)
    }
}

/// A flag: a unit attribute that is present or not. In custom syntax it stands in an optional group with its keyword.
impl AttributeValue for bool {
    const DESCRIPTION: &'static str = "a flag";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        matches!(attribute, None | Some(Attribute::Unit)).then_some(attribute.is_some())
    }

    fn into_attribute(self) -> Option<Attribute> {
        self.then_some(Attribute::Unit)
    }

    fn parse(_: &mut Parser) -> Result<Self> {
        Ok(true)
    }

    fn print(_: &Attribute, _: &mut Printer) {}
}

impl<T: AttributeValue> AttributeValue for Option<T> {
    const DESCRIPTION: &'static str = T::DESCRIPTION;

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        attribute.map_or(Some(None), |_| T::from_attribute(attribute).map(Some))
    }

    fn into_attribute(self) -> Option<Attribute> {
        self?.into_attribute()
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        T::parse(parser).map(Some)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        T::print(attribute, printer);
    }
}

/// Implements [`AttributeValue`] for an integer type and for lists of it.
macro_rules! integers {
    ($($ty:ty, $one:literal, $list:literal;)*) => {$(
        impl AttributeValue for $ty {
            const DESCRIPTION: &'static str = $one;

            fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
                attribute?.as_int()?.try_into().ok()
            }

            fn into_attribute(self) -> Option<Attribute> {
                Some((self as i64).into())
            }

            fn parse(parser: &mut Parser) -> Result<Self> {
                parser.integer()
            }

            fn print(attribute: &Attribute, printer: &mut Printer) {
                printer.text(attribute.as_int().unwrap_or_default());
            }
        }

        impl AttributeValue for Vec<$ty> {
            const DESCRIPTION: &'static str = $list;

            fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
                let Attribute::Ints(numbers) = attribute? else { return None };
                numbers.iter().map(|&number| number.try_into().ok()).collect()
            }

            fn into_attribute(self) -> Option<Attribute> {
                Some(Attribute::Ints(self.into_iter().map(|number| number as i64).collect()))
            }

            fn parse(parser: &mut Parser) -> Result<Self> {
                parser.list("[", "]", Parser::integer)
            }

            fn print(attribute: &Attribute, printer: &mut Printer) {
                let numbers = Self::from_attribute(Some(attribute)).unwrap_or_default();
                printer.text(format_args!("[{}]", Separated(&numbers)));
            }
        }
    )*};
}

integers! {
    i64, "an integer", "an array of i64";
    usize, "a non-negative integer", "an array of non-negative i64";
}
