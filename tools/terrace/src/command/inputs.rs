//! Gives each argument its value from the command line.

use std::ffi::OsStr;
use std::path::Path;

use terrace_core::text::Numbers;
use terrace_core::{Diagnostic, Element, Result, Scalar, Tensor, Type, bail};

use super::literal;
use crate::{Signature, command, numpy};

enum Given<'a> {
    Array(Tensor),
    /// It takes its element type from the argument that it goes to.
    Literal(&'a str),
}

/// The arguments of a call, from inputs as `terrace run` takes them: an `.npz` file, or an `.npy` file or a literal such
/// as `[1, 2]`, either of which may follow `name=`.
///
/// Named values go first: to the argument of that name, or by position if the name is `arr_N`. The values without a
/// name then fill the remaining arguments in order.
pub fn read_arguments(signature: &Signature, inputs: &[impl AsRef<OsStr>]) -> Result<Vec<Tensor>> {
    let mut values = Vec::new();
    for input in inputs {
        values.extend(read(Path::new(input))?);
    }
    let slots = place(signature, values).map_err(|error| error.with_note(format!("the entry is {signature}")))?;
    let tensors = slots.into_iter().zip(signature.arguments()).enumerate().map(|(position, (given, argument))| {
        given.into_tensor(argument.ty()).map_err(|error| {
            let described = signature.describe_argument(position);
            Diagnostic::new(format!("{described} must be {}, but {}", argument.ty(), error.message()))
        })
    });
    tensors.collect()
}

fn read(input: &Path) -> Result<Vec<(Option<String>, Given<'_>)>> {
    let text = input.to_str().filter(|_| !input.exists());
    let (name, text) = match text.and_then(|text| text.split_once('=')) {
        Some((name, value)) if !name.contains('/') => (Some(name.to_owned()), Some(value)),
        _ => (None, text),
    };
    if let Some(text) = text.filter(|text| literal::is_literal(text)) {
        return Ok(vec![(name, Given::Literal(text))]);
    }
    let path = text.map_or(input, Path::new);
    let bytes = command::read(path)?;
    let arrays = match name {
        None if numpy::is_npz(&bytes) => numpy::read_npz(&bytes)
            .map(|arrays| arrays.into_iter().map(|(name, array)| (Some(name), Given::Array(array))).collect()),
        Some(_) if numpy::is_npz(&bytes) => Err(Diagnostic::new("an .npz file names its own arrays")),
        _ => numpy::read_npy(&bytes).map(|array| vec![(name, Given::Array(array))]),
    };
    arrays.map_err(|error| Diagnostic::new(format!("cannot read {}: {}", command::input_name(path), error.message())))
}

fn place<'a>(signature: &Signature, mut values: Vec<(Option<String>, Given<'a>)>) -> Result<Vec<Given<'a>>> {
    let (arguments, count) = (signature.arguments(), values.len());
    let mut slots: Vec<_> = arguments.iter().map(|_| None).collect();
    values.sort_by_key(|(name, _)| name.is_none());
    for (name, given) in values {
        let position = match name {
            Some(name) => position_of(signature, &name)?,
            None => match slots.iter().position(Option::is_none) {
                Some(position) => position,
                None => bail!("too many inputs: expected {}, but was given {count}", arguments.len()),
            },
        };
        if slots[position].replace(given).is_some() {
            bail!("{} is given twice", signature.describe_argument(position));
        }
    }
    if let Some(missing) = slots.iter().position(Option::is_none) {
        bail!("{} is missing: it must be {}", signature.describe_argument(missing), arguments[missing].ty());
    }
    Ok(slots.into_iter().flatten().collect())
}

fn position_of(signature: &Signature, name: &str) -> Result<usize> {
    let arguments = signature.arguments();
    let numbered = || name.strip_prefix("arr_")?.parse().ok().filter(|&position| position < arguments.len());
    let position = arguments.iter().position(|argument| argument.name() == Some(name)).or_else(numbered);
    position.ok_or_else(|| {
        let error = Diagnostic::new(format!("the input `{name}` matches no argument"));
        match name.starts_with("arr_") {
            true => {
                error.with_note("`jax.jit` drops the arguments that are not used, unless it has `keep_unused=True`")
            }
            false => error,
        }
    })
}

impl Given<'_> {
    fn into_tensor(self, ty: Type) -> Result<Tensor> {
        match self {
            Self::Literal(text) => literal::parse(text, ty.element()),
            // NumPy saves Python's numbers in these types, whatever the program takes.
            Self::Array(number) if number.shape().is_empty() && number.element() == Element::I64 => {
                literal::parse(&number.get(0).to_i64().to_string(), ty.element())
            }
            Self::Array(number)
                if number.shape().is_empty() && number.element() == Element::F64 && ty.element() != Element::F64 =>
            {
                literal::parse(&format!("{:?}", number.get(0).to_f64()), ty.element())
            }
            Self::Array(number) if number.shape().is_empty() && number.element() == Element::C128 => {
                literal::parse(&Numbers(&number).to_string(), ty.element())
            }
            // NumPy has no `index`.
            Self::Array(array) if (array.element(), ty.element()) == (Element::I64, Element::Index) => {
                Tensor::from_elements(Element::Index, array.shape(), array.iter().map(|n| Scalar::index(n.to_i64())))
            }
            Self::Array(array) => Ok(array),
        }
    }
}
