//! Writes attributes, strings and lists, and reads strings back.

use std::fmt::{self, Display, Write as _};
use std::sync::Arc;

use crate::{Attribute, Diagnostic, DialectValue, Dictionary, Dim, Element, Location, Result, Tensor, Type, bail};

/// Larger constants are written as hexadecimal bytes, as in MLIR.
const MAX_LISTED_ELEMENTS: usize = 100;

/// Makes `{:?}` show the text of a value, and not how it is stored.
macro_rules! debug_as_display {
    ($($ty:ty),*) => {$(
        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Display::fmt(self, f)
            }
        }
    )*};
}

debug_as_display!(Diagnostic, DialectValue, Dim, Location, Tensor, Type);

/// Displays items with commas between them.
pub struct Separated<I>(pub I);

impl<I: IntoIterator<Item: Display> + Clone> Display for Separated<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .clone()
            .into_iter()
            .enumerate()
            .try_for_each(|(i, item)| write!(f, "{}{item}", if i > 0 { ", " } else { "" }))
    }
}

/// Displays bytes as a string literal.
pub struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b'\\' => f.write_str("\\\\")?,
                b' '..=b'~' if byte != b'"' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

/// The bytes of a string token.
pub(super) fn unquote(literal: &str) -> Result<Vec<u8>> {
    let mut rest = &literal.as_bytes()[1..literal.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
            [b'\\', high, low, ..] if let Ok(decoded) = hex::decode([high, low]) => (decoded[0], 3),
            [b'\\', ..] => bail!("unknown escape in this string"),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Ok(bytes)
}

pub(super) fn unquote_text(literal: &str) -> Result<Arc<str>> {
    String::from_utf8(unquote(literal)?).map(Arc::from).map_err(|_| Diagnostic::new("this string must be UTF-8"))
}

/// Displays a name bare if the grammar allows it, and quoted otherwise.
struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bare = self.0.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
        if bare { f.write_str(self.0) } else { Quoted(self.0.as_bytes()).fmt(f) }
    }
}

/// Displays `@name`.
pub struct SymbolName<'a>(pub &'a str);

impl Display for SymbolName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", Name(self.0))
    }
}

impl Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Scalar(truth) if truth.element() == Element::I1 => truth.fmt(f),
            Self::Scalar(number) => write!(f, "{number} : {}", number.element()),
            Self::String(text) => Quoted(text.as_bytes()).fmt(f),
            Self::Bytes(bytes) => Quoted(bytes).fmt(f),
            Self::Symbol(name) => SymbolName(name).fmt(f),
            Self::Type(ty) => ty.fmt(f),
            Self::Array(items) => write!(f, "[{}]", Separated(items.iter())),
            Self::Dictionary(dictionary) => dictionary.fmt(f),
            Self::Ints(numbers) if numbers.is_empty() => f.write_str("array<i64>"),
            Self::Ints(numbers) => write!(f, "array<i64: {}>", Separated(numbers.iter())),
            Self::Numbers(element, numbers) if numbers.is_empty() => write!(f, "array<{element}>"),
            Self::Numbers(element, numbers) => write!(f, "array<{element}: {}>", Separated(numbers.iter())),
            Self::Dense(tensor) => tensor.fmt(f),
            Self::Dialect(value) => value.fmt(f),
            Self::Opaque(text) => f.write_str(text),
        }
    }
}

impl Display for Dictionary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.iter().map(|(name, attribute)| {
            fmt::from_fn(move |f| match attribute {
                Attribute::Unit => Name(name).fmt(f),
                _ => write!(f, "{} = {attribute}", Name(name)),
            })
        });
        write!(f, "{{{}}}", Separated(entries))
    }
}

/// `dense<...> : type`.
impl Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("dense<")?;
        match (self.as_splat(), self.bytes()) {
            (Some(value), _) => value.fmt(f)?,
            _ if self.count() == 0 => {}
            (_, Some(bytes)) if self.count() > MAX_LISTED_ELEMENTS && self.element() != Element::I1 => {
                write!(f, "\"0x{}\"", hex::encode_upper(bytes))?;
            }
            _ => nested_lists(f, self, self.shape(), 0)?,
        }
        write!(f, "> : {}", self.ty())
    }
}

fn nested_lists(f: &mut fmt::Formatter<'_>, tensor: &Tensor, shape: &[i64], first: usize) -> fmt::Result {
    let Some((&length, inner)) = shape.split_first() else { return tensor.get(first).fmt(f) };
    let stride = inner.iter().product::<i64>() as usize;
    let items = (0..length as usize).map(|i| fmt::from_fn(move |f| nested_lists(f, tensor, inner, first + i * stride)));
    write!(f, "[{}]", Separated(items))
}
