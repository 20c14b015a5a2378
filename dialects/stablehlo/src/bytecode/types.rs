//! Decodes VHLO's types, and the builtin ones that attributes and the ops of other dialects have.

use terrace_core::text::{Parser, Separated};
use terrace_core::{Dim, Element, Type};

use super::container::{Encoding, Entry};
use super::cursor::Cursor;
use super::decoder::Decoder;
use super::{Failure, Outcome};

/// What follows a type's code.
enum Form {
    /// Nothing: the code stands for the element type of this name.
    Element(&'static str),
    /// A width and a signedness.
    Integer,
    Complex,
    Tensor,
    Function,
    Tuple,
    Token,
    Future,
    /// A kind of type that Terrace lacks.
    Unsupported(&'static str),
}

fn vhlo_form(code: u64) -> Option<Form> {
    Some(Form::Element(match code {
        1 => return Some(Form::Complex),
        8 => return Some(Form::Function),
        20 => return Some(Form::Tensor),
        21 => return Some(Form::Unsupported("types with an encoding")),
        22 => return Some(Form::Token),
        23 => return Some(Form::Tuple),
        24 | 30 => return Some(Form::Unsupported("quantized types")),
        25 => return Some(Form::Unsupported("types without a rank")),
        26 => return Some(Form::Unsupported("witnesses")),
        41 => return Some(Form::Unsupported("buffers")),
        42 => return Some(Form::Future),
        0 => "i1",
        2..=7 => ["bf16", "f16", "f32", "f64", "f8E4M3FN", "f8E5M2"][code as usize - 2],
        9..=14 => ["index", "i4", "i8", "i16", "i32", "i64"][code as usize - 9],
        15..=19 => ["ui4", "ui8", "ui16", "ui32", "ui64"][code as usize - 15],
        27..=29 => ["f8E4M3FNUZ", "f8E5M2FNUZ", "f8E4M3B11FNUZ"][code as usize - 27],
        31..=36 => ["i2", "ui2", "none", "tf32", "f8E4M3", "f8E3M4"][code as usize - 31],
        37..=40 => ["f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E8M0FNU"][code as usize - 37],
        _ => return None,
    }))
}

fn builtin_form(code: u64) -> Option<Form> {
    Some(match code {
        0 => Form::Integer,
        1 => Form::Element("index"),
        2 => Form::Function,
        3..=8 => Form::Element(["bf16", "f16", "f32", "f64", "f80", "f128"][code as usize - 3]),
        9 => Form::Complex,
        12 => Form::Element("none"),
        13 => Form::Tensor,
        14 => Form::Unsupported("types with an encoding"),
        15 => Form::Tuple,
        18 => Form::Unsupported("types without a rank"),
        _ => return None,
    })
}

fn element_named(name: &str) -> Outcome<Type> {
    Element::from_name(name).map(Type::scalar).ok_or_else(|| Failure::Element(name.to_owned()))
}

impl<'a> Decoder<'a> {
    /// The type that the next integer refers to.
    pub(super) fn ty(&mut self, data: &mut Cursor) -> Outcome<Type> {
        self.type_at(data.index(&self.container.types, "type")?)
    }

    pub(super) fn type_at(&mut self, index: usize) -> Outcome<Type> {
        let Entry { encoding, data } = self.container.types[index];
        self.cached(|decoder| &mut decoder.types, index, data, |decoder, data| decoder.decode_type(encoding, data))
    }

    /// As [`Self::ty`], for a type that must be that of a number.
    pub(super) fn element(&mut self, data: &mut Cursor) -> Outcome<Element> {
        match self.ty(data)? {
            ty if ty.is_scalar() => Ok(ty.element()),
            _ => Err(data.malformed("expected an element type")),
        }
    }

    fn type_list(&mut self, data: &mut Cursor) -> Outcome<Vec<Type>> {
        data.list(|data| self.ty(data))
    }

    fn decode_type(&mut self, encoding: Encoding, data: &mut Cursor<'a>) -> Outcome<Type> {
        let form = match encoding {
            Encoding::Vhlo => vhlo_form(data.unsigned()?),
            Encoding::Builtin => builtin_form(data.unsigned()?),
            Encoding::Other(_) => None,
            Encoding::Text => {
                let text = data.terminated()?;
                return Parser::fragment("type", text, |parser| parser.ty())
                    .map_err(|_| Failure::Element(text.to_owned()));
            }
        };
        match form.ok_or_else(|| Failure::Unsupported("it has a type of an unknown kind".to_owned()))? {
            Form::Element(name) => element_named(name),
            Form::Integer => {
                const UNSIGNED: u64 = 2;
                let bits = data.unsigned()?;
                element_named(&format!("{}i{}", if bits & 3 == UNSIGNED { "u" } else { "" }, bits >> 2))
            }
            Form::Complex => element_named(&format!("complex<{}>", self.element(data)?)),
            Form::Tensor => self.tensor_type(data),
            Form::Function => Ok(Type::function(self.type_list(data)?, self.type_list(data)?)),
            Form::Tuple => Ok(Type::tuple(self.type_list(data)?)),
            Form::Token => Ok(Type::opaque("!stablehlo.token")),
            Form::Future => {
                let contents = self.type_list(data)?;
                if !contents.iter().all(|ty| ty.is_tensor()) {
                    return Err(data.malformed("a future must hold tensors"));
                }
                Ok(Type::opaque(&format!("!stablehlo.future<{}>", Separated(contents))))
            }
            Form::Unsupported(kind) => Err(Failure::Unsupported(format!("{kind} are not supported"))),
        }
    }

    fn tensor_type(&mut self, data: &mut Cursor) -> Outcome<Type> {
        let shape = data.list(|data| match data.signed()? {
            i64::MIN => Ok(Dim::DYNAMIC),
            size @ 0..=Type::MAX_ELEMENTS => Ok(size.into()),
            size => Err(data.malformed(format!("the size {size} is negative, or over the limit of 2^39"))),
        })?;
        if shape.len() > Type::MAX_RANK {
            return Err(Failure::Unsupported(format!("a type may have at most {} dimensions", Type::MAX_RANK)));
        }
        match Type::tensor(shape, self.element(data)?) {
            ty if ty.is_within_limits() => Ok(ty),
            ty => Err(Failure::Unsupported(format!("{ty} has too many elements: the limit is 2^39"))),
        }
    }
}
