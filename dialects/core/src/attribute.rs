//! Attributes: the compile-time data on ops. They are plain values, and large ones share their contents.

use std::sync::Arc;

use crate::{DialectAttribute, DialectValue, Element, Scalar, Tensor, Type};

/// Compile-time data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// Says something by being present: `unit`.
    Unit,
    /// `true`, `1 : i32`, `0.5 : f32`.
    Scalar(Scalar),
    /// `"text"`.
    String(Arc<str>),
    /// A string that is not UTF-8: `"\FF"`.
    Bytes(Arc<[u8]>),
    /// A reference to a function or global: `@name`.
    Symbol(Arc<str>),
    /// A type.
    Type(Type),
    /// `[1, "two"]`.
    Array(Arc<[Attribute]>),
    /// `{name = 1}`.
    Dictionary(Dictionary),
    /// `array<i64: 1, 2>`.
    Ints(Arc<[i64]>),
    /// `array<i1: true>`, for every element type but `i64`.
    Numbers(Element, Arc<[Scalar]>),
    /// `dense<[1, 2]> : tensor<2xi32>`.
    Dense(Tensor),
    /// A [`DialectAttribute`]. See [`Self::downcast`].
    Dialect(DialectValue),
    /// An attribute that no dialect declares, kept as its text: `#stablehlo<precision DEFAULT>`.
    Opaque(Arc<str>),
}

impl Attribute {
    /// The type of a scalar or dense attribute.
    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Scalar(scalar) => Some(scalar.element().into()),
            Self::Dense(tensor) => Some(tensor.ty()),
            _ => None,
        }
    }

    /// A scalar, or the value that all the elements of a dense attribute have.
    pub fn as_splat(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            Self::Dense(tensor) => tensor.as_splat(),
            _ => None,
        }
    }

    /// The value of an integer or boolean.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Scalar(scalar) if !scalar.element().is_float() => scalar.to_i128().try_into().ok(),
            _ => None,
        }
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The value of a dialect's own attribute, if it is a `T`.
    pub fn downcast<T: DialectAttribute>(&self) -> Option<&T> {
        match self {
            Self::Dialect(value) => value.downcast(),
            _ => None,
        }
    }

    /// Adds the symbols that this names, at any depth.
    pub(crate) fn collect_symbols<'a>(&'a self, symbols: &mut Vec<&'a str>) {
        match self {
            Self::Symbol(symbol) => symbols.push(symbol),
            Self::Array(items) => items.iter().for_each(|item| item.collect_symbols(symbols)),
            Self::Dictionary(entries) => entries.iter().for_each(|(_, entry)| entry.collect_symbols(symbols)),
            _ => {}
        }
    }
}

impl<T: DialectAttribute> From<T> for Attribute {
    fn from(value: T) -> Self {
        Self::Dialect(DialectValue::new(T::NAME, value, T::print))
    }
}

impl From<Scalar> for Attribute {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<Tensor> for Attribute {
    fn from(tensor: Tensor) -> Self {
        Self::Dense(tensor)
    }
}

impl From<i64> for Attribute {
    fn from(value: i64) -> Self {
        Scalar::int(Element::I64, value).into()
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

/// Named attributes, sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dictionary(Option<Arc<Vec<Entry>>>);

type Entry = (Arc<str>, Attribute);

impl Dictionary {
    fn entries(&self) -> &[(Arc<str>, Attribute)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.entries().binary_search_by(|(key, _)| (**key).cmp(name))
    }

    /// The attribute with this name.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.position(name).ok().map(|position| &self.entries()[position].1)
    }

    /// Sets an attribute, and returns the one it replaces.
    pub fn insert(&mut self, name: &str, attribute: Attribute) -> Option<Attribute> {
        let position = self.position(name);
        let entries = Arc::make_mut(self.0.get_or_insert_default());
        match position {
            Ok(position) => Some(std::mem::replace(&mut entries[position].1, attribute)),
            Err(position) => {
                entries.insert(position, (name.into(), attribute));
                None
            }
        }
    }

    /// The same without an attribute.
    #[must_use]
    pub fn without(&self, name: &str) -> Self {
        self.iter().filter(|entry| entry.0 != name).map(|(name, attribute)| (name, attribute.clone())).collect()
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The entries, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Attribute)> + Clone {
        self.entries().iter().map(|(name, attribute)| (&**name, attribute))
    }
}

impl<'a> FromIterator<(&'a str, Attribute)> for Dictionary {
    fn from_iter<I: IntoIterator<Item = (&'a str, Attribute)>>(entries: I) -> Self {
        let mut dictionary = Self::default();
        for (name, attribute) in entries {
            dictionary.insert(name, attribute);
        }
        dictionary
    }
}
