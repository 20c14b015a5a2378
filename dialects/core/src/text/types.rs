//! Reads types.

use pest::Parser as _;
use pest::iterators::Pair;

use super::Parser;
use super::lexer::{Grammar, Rule};
use crate::{Attribute, Diagnostic, Dim, Element, Result, Type, bail, ensure};

const TOO_LARGE: &str = "the limit is 2^39";
const UNRANKED: &str = "types without a rank are not supported";

impl Parser<'_> {
    /// Takes a type.
    pub fn ty(&mut self) -> Result<Type> {
        let text = self.peek(0);
        let ty = match self.kind() {
            Rule::shaped if let Some(&known) = self.types.get(text) => known,
            Rule::bang if let Some(&known) = self.types.get(text) => {
                self.use_alias(text);
                known
            }
            Rule::shaped => {
                let ty = shaped_type(text).map_err(|error| error.at(&self.location()))?;
                self.types.insert(text, ty);
                ty
            }
            Rule::bang if text.contains(['.', '<']) => match self.declared()? {
                Some(Attribute::Type(ty)) => {
                    self.types.insert(text, ty);
                    return Ok(ty);
                }
                _ => Type::opaque(text),
            },
            Rule::bang => return Err(self.error(format!("the type alias `{text}` is not defined"))),
            Rule::word if self.eat("tuple") => return Ok(Type::tuple(self.list("<", ">", Self::ty)?)),
            Rule::word if text == "complex" && self.peek(1) == "<" => {
                let name = format!("complex<{}{}", self.peek(2), self.peek(3));
                let element = element(&name).map_err(|error| error.at(&self.location()))?;
                ["complex", "<", element.part().name()].into_iter().try_for_each(|token| self.expect(token))?;
                element.into()
            }
            Rule::word => element(text).map_err(|error| error.at(&self.location()))?.into(),
            _ if self.at("(") => {
                let inputs = self.list("(", ")", Self::ty)?;
                self.expect("->")?;
                return Ok(Type::function(inputs, self.result_types()?));
            }
            _ => return Err(self.expected("a type")),
        };
        self.advance();
        Ok(ty)
    }

    /// Takes what follows an arrow: one type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.at("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }
}

fn element(name: &str) -> Result<Element> {
    Element::from_name(name).ok_or_else(|| {
        Diagnostic::new(format!("unsupported element type `{name}`"))
            .with_note(format!("the element types are {}", super::Separated(Element::ALL)))
    })
}

/// What Terrace lacks for a shaped type that MLIR has.
pub(super) enum Lacking<'a> {
    /// An element type, by its name.
    Element(&'a str),
    /// A kind of type, as a sentence.
    Kind(&'static str),
}

pub(super) fn lacking(text: &str) -> Option<Lacking<'_>> {
    let Some(parts) = Grammar::parse(Rule::shaped_type, text).ok().and_then(|mut pairs| pairs.next()) else {
        let encoding = text.contains('#').then_some("types with an encoding are not supported");
        return text.contains('*').then_some(UNRANKED).or(encoding).map(Lacking::Kind);
    };
    let name = parts.into_inner().find(|part| part.as_rule() == Rule::element)?.as_str();
    Element::from_name(name).is_none().then_some(Lacking::Element(name))
}

fn dim(size: &Pair<Rule>) -> Result<Dim> {
    match size.as_str() {
        "?" => Ok(Dim::DYNAMIC),
        digits => match digits.parse::<i64>() {
            Ok(size) if size.unsigned_abs() <= Type::MAX_ELEMENTS as u64 => Ok(size.into()),
            _ => bail!("the size {digits} is too large: {TOO_LARGE}"),
        },
    }
}

fn shaped_type(text: &str) -> Result<Type> {
    let Some(parts) = Grammar::parse(Rule::shaped_type, text).ok().and_then(|mut pairs| pairs.next()) else {
        ensure!(!text.contains('*'), "{UNRANKED}");
        bail!("malformed or unsupported type: expected sizes and an element type, as in `tensor<4x?xf32>`");
    };
    let (mut shape, mut element_type, mut strides) = (Vec::new(), Element::I1, None);
    for part in parts.into_inner() {
        match part.as_rule() {
            Rule::size => shape.push(dim(&part)?),
            Rule::element => element_type = element(part.as_str())?,
            Rule::strides => strides = Some(part.into_inner().map(|size| dim(&size)).collect::<Result<Vec<_>>>()?),
            _ => {}
        }
    }
    ensure!(shape.len() <= Type::MAX_RANK, "a type may have at most {} dimensions", Type::MAX_RANK);
    let ty = match (&text[..6], strides, &shape[..]) {
        ("tensor", None, _) => Type::tensor(shape, element_type),
        ("memref", None, _) => Type::memref(shape, element_type),
        ("memref", Some(strides), _) if strides.len() == shape.len() => {
            Type::strided_memref(&shape, &strides, element_type)
        }
        ("vector", None, [lanes]) if let Some(lanes @ 1..=1024) = lanes.get() => {
            Type::vector(lanes as usize, element_type)
        }
        ("vector", None, _) => bail!("a vector has one static dimension of 1 to 1024 lanes"),
        _ => bail!("only a memref has strides, one for each dimension"),
    };
    ensure!(ty.shape().iter().all(|size| size.get().is_none_or(|size| size >= 0)), "{ty} has a negative size");
    ensure!(ty.is_within_limits(), "{ty} has too many elements: {TOO_LARGE}");
    Ok(ty)
}
