//! Decodes VHLO's attributes and the builtin ones.

use terrace_core::text::Parser;
use terrace_core::{Attribute, Dictionary, Element, Scalar, Tensor};

use super::container::{Encoding, Entry};
use super::cursor::Cursor;
use super::decoder::Decoder;
use super::{Failure, Outcome};

/// About how much memory an entry of a dictionary takes, apart from its name.
const ENTRY_BYTES: usize = 64;

/// What follows an attribute's code.
#[derive(PartialEq)]
enum Form {
    Unit,
    Boolean,
    /// A type and a number of that type.
    Number,
    /// An `i32`, without its type.
    Version,
    String,
    Symbol,
    Type,
    Array,
    Dictionary,
    /// A type of tensor and the elements.
    Dense,
    /// An element type, a count and the elements.
    Numbers,
    /// A position among the keywords of an enumeration of this kind.
    Keyword(&'static str, &'static [&'static str]),
    Text,
}

/// Takes the code of an attribute, and tells its form unless that is of no use.
fn form(encoding: Encoding, data: &mut Cursor) -> Outcome<Option<Form>> {
    let code = if matches!(encoding, Encoding::Builtin | Encoding::Vhlo) { data.unsigned()? } else { 0 };
    Ok(Some(match (encoding, code) {
        (Encoding::Text, _) => Form::Text,
        (Encoding::Builtin, 0) | (Encoding::Vhlo, 1) => Form::Array,
        (Encoding::Builtin, 1) | (Encoding::Vhlo, 6) => Form::Dictionary,
        (Encoding::Builtin, 2) | (Encoding::Vhlo, 14) => Form::String,
        (Encoding::Builtin, 4) => Form::Symbol,
        (Encoding::Builtin, 6) | (Encoding::Vhlo, 17) => Form::Type,
        (Encoding::Builtin, 7) => Form::Unit,
        (Encoding::Builtin | Encoding::Vhlo, 8 | 9) => Form::Number,
        (Encoding::Builtin, 17) => Form::Numbers,
        (Encoding::Builtin, 18) | (Encoding::Vhlo, 15) => Form::Dense,
        (Encoding::Vhlo, 2) => Form::Boolean,
        (Encoding::Vhlo, 3) => Form::Keyword("comparison_direction", &["EQ", "NE", "GE", "GT", "LE", "LT"]),
        (Encoding::Vhlo, 4) => {
            Form::Keyword("comparison_type", &["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"])
        }
        (Encoding::Vhlo, 5) => Form::Version,
        (Encoding::Vhlo, 7) => Form::Keyword("fft_type", &["FFT", "IFFT", "RFFT", "IRFFT"]),
        (Encoding::Vhlo, 11) => Form::Keyword("precision", &["DEFAULT", "HIGH", "HIGHEST"]),
        (Encoding::Vhlo, 12) => Form::Keyword("rng_algorithm", &["DEFAULT", "THREE_FRY", "PHILOX"]),
        (Encoding::Vhlo, 13) => Form::Keyword("rng_distribution", &["INVALID", "UNIFORM", "NORMAL"]),
        (Encoding::Vhlo, 16) => Form::Keyword("transpose", &["INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]),
        _ => return Ok(None),
    }))
}

impl<'a> Decoder<'a> {
    /// The position of the attribute that the next integer refers to.
    pub(super) fn reference(&self, data: &mut Cursor) -> Outcome<usize> {
        data.index(&self.container.attributes, "attribute")
    }

    fn attribute(&mut self, data: &mut Cursor) -> Outcome<Attribute> {
        self.attribute_at(self.reference(data)?)
    }

    pub(super) fn attribute_at(&mut self, index: usize) -> Outcome<Attribute> {
        let Entry { encoding, data } = self.container.attributes[index];
        let decode = |decoder: &mut Self, data: &mut Cursor<'a>| match form(encoding, data)? {
            Some(form) => decoder.decode_attribute(form, data),
            None => Err(Failure::Unsupported("it has an attribute of a kind that is not supported".to_owned())),
        };
        self.cached(|decoder| &mut decoder.attributes, index, data, decode)
    }

    /// What follows the code of an attribute that must be of some form.
    fn expect(&self, index: usize, expected: Form, what: &str) -> Outcome<Cursor<'a>> {
        let Entry { encoding, mut data } = self.container.attributes[index];
        if form(encoding, &mut data)? == Some(expected) {
            Ok(data)
        } else {
            Err(data.malformed(format!("expected {what}")))
        }
    }

    /// The string that is the attribute at an index.
    pub(super) fn string_at(&mut self, index: usize) -> Outcome<Cursor<'a>> {
        let mut data = self.expect(index, Form::String, "a string")?;
        self.string(&mut data)
    }

    fn string(&mut self, data: &mut Cursor) -> Outcome<Cursor<'a>> {
        let string = self.container.string(data)?;
        self.spend(string.rest().len(), *data).map(|()| string)
    }

    /// The names in the dictionary at an index, each with the position of its value.
    pub(super) fn fields_at(&mut self, index: usize) -> Outcome<Vec<(&'a str, usize)>> {
        let mut data = self.expect(index, Form::Dictionary, "a dictionary")?;
        self.fields(&mut data)
    }

    /// Shardings are left out. No pass reads them, and their encoding is not VHLO's to keep stable.
    fn fields(&mut self, data: &mut Cursor) -> Outcome<Vec<(&'a str, usize)>> {
        let mut fields = data.list(|data| {
            self.spend(ENTRY_BYTES, *data)?;
            Ok((self.string_at(self.reference(data)?)?.text()?, self.reference(data)?))
        })?;
        fields.retain(|&(_, value)| self.container.attributes[value].encoding != Encoding::Other("sdy"));
        fields.sort_unstable();
        match fields.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(data.malformed(format!("the attribute `{}` is given twice", pair[0].0))),
            None => Ok(fields),
        }
    }

    pub(super) fn dictionary(&mut self, fields: &[(&str, usize)]) -> Outcome<Dictionary> {
        fields.iter().map(|&(name, value)| Ok((name, self.attribute_at(value)?))).collect()
    }

    fn decode_attribute(&mut self, form: Form, data: &mut Cursor<'a>) -> Outcome<Attribute> {
        Ok(match form {
            Form::Unit => Attribute::Unit,
            Form::Boolean => Scalar::from(data.unsigned()? != 0).into(),
            Form::Number => number(self.element(data)?, data)?.into(),
            Form::Version => Scalar::int(Element::I32, data.unsigned()? as i64).into(),
            Form::String => {
                let string = self.string(data)?.rest();
                str::from_utf8(string).map_or_else(|_| Attribute::Bytes(string.into()), Attribute::from)
            }
            Form::Symbol => Attribute::Symbol(self.string_at(self.reference(data)?)?.text()?.into()),
            Form::Type => Attribute::Type(self.ty(data)?),
            Form::Array => Attribute::Array(data.list(|data| self.attribute(data))?.into()),
            Form::Dictionary => {
                let fields = self.fields(data)?;
                Attribute::Dictionary(self.dictionary(&fields)?)
            }
            Form::Dense => {
                let ty = self.ty(data)?;
                let shape = Some(ty).filter(|ty| ty.is_tensor()).and_then(|ty| ty.static_shape());
                let shape = shape.ok_or_else(|| data.malformed("a constant must be a tensor of static shape"))?;
                dense(ty.element(), &shape, data.blob()?)?.into()
            }
            Form::Numbers => {
                let (element, count, bytes) = (self.element(data)?, data.count()?, data.blob()?);
                let numbers = Tensor::from_bytes(element, &[count as i64], bytes.rest());
                array(&numbers.map_err(|error| bytes.malformed(error.message()))?)
            }
            Form::Keyword(kind, keywords) => {
                Attribute::Opaque(format!("#stablehlo<{kind} {}>", keywords[data.index(keywords, kind)?]).into())
            }
            Form::Text => Parser::fragment("attribute", data.terminated()?, |parser| parser.attribute())
                .map_err(|error| Failure::Unsupported(error.message().to_owned()))?,
        })
    }
}

/// The elements of a tensor, as `array<i64: ...>` or its like.
pub(super) fn array(numbers: &Tensor) -> Attribute {
    match numbers.element() {
        Element::I64 => Attribute::Ints(numbers.iter().map(Scalar::to_i64).collect()),
        element => Attribute::Numbers(element, numbers.iter().collect()),
    }
}

fn number(element: Element, data: &mut Cursor) -> Outcome<Scalar> {
    if element.is_complex() {
        return Err(data.malformed("a single number cannot be complex"));
    }
    let bits = if element.bits() <= 8 { data.byte()?.into() } else { data.signed()? as u64 };
    Ok(Scalar::from_bits(element, bits))
}

/// A constant from its bytes: those of every element, or of one that stands for all. Truths may be a bit each.
fn dense(element: Element, shape: &[i64], data: Cursor) -> Outcome<Tensor> {
    let bytes = data.rest();
    let count = shape.iter().fold(1_u64, |count, &size| count.saturating_mul(size as u64));
    let tensor = match (element, bytes) {
        (Element::I1, [0 | 0xFF]) => Tensor::splat(Scalar::from(bytes[0] != 0), shape),
        (Element::I1, _) if bytes.len() as u64 == count.div_ceil(8) => {
            let bits = bytes.iter().flat_map(|byte| (0..8).map(move |bit| Scalar::from(byte >> bit & 1 == 1)));
            Tensor::from_elements(element, shape, bits)
        }
        _ if bytes.len() == element.bytes() => Tensor::from_bytes(element, &[], bytes)
            .and_then(|one| Tensor::splat(one.iter().next().expect("it has one element"), shape)),
        _ => Tensor::from_bytes(element, shape, bytes),
    };
    tensor.map_err(|error| data.malformed(error.message()))
}
