//! Reads attributes.

use super::lexer::Rule;
use super::{Parser, dense, display};
use crate::{Attribute, Diagnostic, Dictionary, Element, Result, Scalar, Tensor, ensure};

impl<'a> Parser<'a> {
    /// Takes an attribute.
    pub fn attribute(&mut self) -> Result<Attribute> {
        let (text, location) = (self.peek(0), self.location());
        let located = |error: Diagnostic| error.at(&location);
        Ok(match (self.kind(), text) {
            (Rule::number, _) | (_, "-") => self.typed_number()?.into(),
            (_, "(") if self.peek(1).starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
                self.typed_complex_number()?.into()
            }
            (_, "true" | "false") => Scalar::from(self.advance() == "true").into(),
            (Rule::string, _) => match String::from_utf8(display::unquote(self.advance()).map_err(located)?) {
                Ok(text) => Attribute::String(text.into()),
                Err(other) => Attribute::Bytes(other.into_bytes().into()),
            },
            (Rule::symbol, _) => Attribute::Symbol(self.symbol()?),
            (Rule::dense, _) => {
                let inside = &self.advance()["dense<".len()..text.len() - ">".len()];
                self.expect(":")?;
                Tensor::parse(inside, self.ty()?).map_err(located)?.into()
            }
            (Rule::builtin, _) if text.starts_with("dense_resource") => {
                return Err(self.error("`dense_resource` constants are not supported: write the data inline"));
            }
            (Rule::hash, _)
                if text.contains(['.', '<'])
                    && let Some(declared) = self.declared()? =>
            {
                declared
            }
            (Rule::hash | Rule::builtin, _) if text.contains(['.', '<']) => Attribute::Opaque(self.advance().into()),
            (Rule::hash, _) => {
                let alias = self.attribute_aliases.get(text).cloned();
                self.use_alias(text);
                self.advance();
                alias.ok_or_else(|| located(Diagnostic::new(format!("the alias `{text}` is not defined"))))?
            }
            (_, "[") => Attribute::Array(self.list("[", "]", Self::attribute)?.into()),
            (_, "{") => Attribute::Dictionary(self.dictionary()?),
            (_, "array") => self.dense_array()?,
            _ if self.eat("unit") => Attribute::Unit,
            (Rule::shaped | Rule::bang, _) | (_, "(" | "tuple" | "complex") => Attribute::Type(self.ty()?),
            _ if Element::from_name(text).is_some() => Attribute::Type(self.ty()?),
            _ => return Err(self.expected("an attribute")),
        })
    }

    /// Takes `{name = attribute, ...}`.
    pub fn dictionary(&mut self) -> Result<Dictionary> {
        let mut dictionary = Dictionary::default();
        self.list("{", "}", |parser| {
            let location = parser.location();
            let name = if parser.kind() == Rule::string { parser.string()? } else { parser.word()?.into() };
            let attribute = if parser.eat("=") { parser.attribute()? } else { Attribute::Unit };
            match dictionary.insert(&name, attribute) {
                None => Ok(()),
                Some(_) => Err(Diagnostic::new(format!("the attribute `{name}` is given twice")).at(&location)),
            }
        })?;
        Ok(dictionary)
    }

    /// Takes a dictionary if one is next.
    pub fn optional_dictionary(&mut self) -> Result<Dictionary> {
        if self.at("{") { self.dictionary() } else { Ok(Dictionary::default()) }
    }

    /// Takes `attributes {...}` if it is next. Ops write this where a bare dictionary would look like a region.
    pub fn keyword_dictionary(&mut self) -> Result<Dictionary> {
        if self.eat("attributes") { self.dictionary() } else { Ok(Dictionary::default()) }
    }

    fn element_type(&mut self) -> Result<Element> {
        let location = self.location();
        match self.ty()? {
            ty if ty.is_scalar() => Ok(ty.element()),
            ty => Err(Diagnostic::new(format!("expected an element type, found {ty}")).at(&location)),
        }
    }

    /// Takes a number of this type, written as [`Scalar`] displays it.
    pub fn number(&mut self, element: Element) -> Result<Scalar> {
        if element.is_complex() && self.at("(") {
            let location = self.location();
            let parts = self.complex_parts()?;
            return complex_number(parts, element).map_err(|error| error.at(&location));
        }
        let (negative, location) = (self.eat("-"), self.location());
        let is_truth = element == Element::I1 && matches!(self.peek(0), "true" | "false");
        let digits = if is_truth { self.advance() } else { self.token(Rule::number, "a number")? };
        dense::number(negative, digits, element).map_err(|error| error.at(&location))
    }

    /// Takes a number, and its type if it has one.
    fn typed_number(&mut self) -> Result<Scalar> {
        let (negative, location) = (self.eat("-"), self.location());
        let digits = self.token(Rule::number, "a number")?;
        let element = match dense::magnitude(digits) {
            _ if self.eat(":") => self.element_type()?,
            Some(_) => Element::I64,
            None => Element::F64,
        };
        dense::number(negative, digits, element).map_err(|error| error.at(&location))
    }

    /// Takes `(real,imag) : type`.
    fn typed_complex_number(&mut self) -> Result<Scalar> {
        let location = self.location();
        let parts = self.complex_parts()?;
        self.expect(":")?;
        complex_number(parts, self.element_type()?).map_err(|error| error.at(&location))
    }

    /// Takes `(real,imag)`, and gives whether each part is negative, and its digits.
    fn complex_parts(&mut self) -> Result<[(bool, &'a str); 2]> {
        self.expect("(")?;
        let real = (self.eat("-"), self.token(Rule::number, "a number")?);
        self.expect(",")?;
        let imag = (self.eat("-"), self.token(Rule::number, "a number")?);
        self.expect(")")?;
        Ok([real, imag])
    }

    fn dense_array(&mut self) -> Result<Attribute> {
        self.expect("array")?;
        self.expect("<")?;
        let element = self.element_type()?;
        let number = |parser: &mut Self| {
            let (negative, location) = (parser.eat("-"), parser.location());
            dense::number(negative, parser.advance(), element).map_err(|error| error.at(&location))
        };
        let numbers = if self.eat(":") { self.separated(number)? } else { Vec::new() };
        self.expect(">")?;
        Ok(match element {
            Element::I64 => Attribute::Ints(numbers.iter().map(|number| number.to_i64()).collect()),
            _ => Attribute::Numbers(element, numbers.into()),
        })
    }
}

fn complex_number(parts: [(bool, &str); 2], element: Element) -> Result<Scalar> {
    ensure!(element.is_complex(), "a pair of numbers is not a value of type {element}");
    let [real, imag] = parts.map(|(negative, digits)| dense::number(negative, digits, element.part()));
    Ok(Scalar::complex(real?, imag?))
}
