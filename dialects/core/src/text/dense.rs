//! Reads numbers and the inside of `dense<...>`.

use super::Separated;
use crate::{Diagnostic, Element, Result, Scalar, Tensor, Type, bail, ensure};

/// The value of decimal or hexadecimal digits.
pub(super) fn magnitude(digits: &str) -> Option<i128> {
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    digits.starts_with(|c: char| c.is_ascii_hexdigit()).then(|| i128::from_str_radix(digits, radix).ok())?
}

/// A literal of a given type. Hexadecimal digits are the bits of a floating-point number.
pub(super) fn number(negative: bool, digits: &str, element: Element) -> Result<Scalar> {
    let invalid =
        || Diagnostic::new(format!("`{}{digits}` is not a value of type {element}", if negative { "-" } else { "" }));
    if element.is_complex() {
        return Err(invalid().with_note("a complex number is written as `(1.0,2.0)`"));
    }
    if element == Element::I1
        && !negative
        && let Ok(truth) = digits.parse::<bool>()
    {
        return Ok(truth.into());
    }
    if element.is_float() && !digits.starts_with("0x") {
        let value: f64 = digits.parse().ok().filter(|_| !digits.starts_with(['-', '+'])).ok_or_else(invalid)?;
        return Ok(Scalar::float(element, if negative { -value } else { value }));
    }
    // A plain integer type takes the unsigned spelling of its bits too, as in MLIR.
    let limit = match (negative, element.is_signed() || element == Element::I1) {
        (false, _) => (1 << element.bits()) - 1,
        (true, true) => 1 << (element.bits() - 1),
        (true, false) => 0,
    };
    let value = magnitude(digits).filter(|&value| value <= limit).ok_or_else(invalid)?;
    Ok(Scalar::from_bits(element, if negative { -value } else { value } as u64))
}

fn signed_number(text: &str, element: Element) -> Result<Scalar> {
    let parts = || text.strip_prefix('(')?.strip_suffix(')')?.split_once(',');
    if element.is_complex()
        && let Some((real, imag)) = parts()
    {
        let part = |text: &str| signed_number(text.trim(), element.part());
        return Ok(Scalar::complex(part(real)?, part(imag)?));
    }
    match text.strip_prefix('-') {
        Some(digits) => number(true, digits.trim_start(), element),
        None => number(false, text, element),
    }
}

impl Tensor {
    /// Reads what stands inside `dense<...>`: nested lists, one number for all elements, or a hexadecimal string.
    pub fn parse(text: &str, ty: Type) -> Result<Self> {
        let (Some(shape), true) = (ty.static_shape(), ty.is_tensor() || ty.is_vector()) else {
            bail!("a dense constant must be a tensor or vector of static shape, not {ty}");
        };
        let code = |line| str::split(line, "//").next().unwrap_or_default();
        let uncommented = text.contains('/').then(|| Vec::from_iter(text.split(['\n', '\r']).map(code)).join(" "));
        let (text, element) = (uncommented.as_deref().unwrap_or(text).trim(), ty.element());
        let tensor = match text.as_bytes().first() {
            None if ty.count() == Some(0) => Tensor::zeros(element, &shape)?,
            None => bail!("this constant has no elements, but its type is {ty}"),
            Some(b'"') => hexadecimal(text, element, &shape)?,
            Some(b'[') => Tensor::from_elements(element, &shape, nested_lists(text, element, &shape)?)?,
            Some(_) => Tensor::splat(signed_number(text, element)?, &shape)?,
        };
        Ok(tensor.like(ty))
    }
}

fn hexadecimal(text: &str, element: Element, shape: &[i64]) -> Result<Tensor> {
    let digits = text.strip_prefix("\"0x").and_then(|text| text.strip_suffix('"'));
    let Some(bytes) = digits.and_then(|digits| hex::decode(digits).ok()) else {
        bail!("expected a string of hexadecimal bytes that starts with `0x`");
    };
    let count = shape.iter().product::<i64>() as usize;
    if element == Element::I1 && bytes.len() != count && bytes.len() == count.div_ceil(8) {
        let bits = (0..count).map(|position| Scalar::from((bytes[position / 8] >> (position % 8)) & 1 == 1));
        return Tensor::from_elements(element, shape, bits);
    }
    if bytes.len() == element.bytes() {
        return Tensor::splat(Tensor::from_bytes(element, &[], &bytes)?.get(0), shape);
    }
    Tensor::from_bytes(element, shape, &bytes)
}

/// Where the first number of a list ends. A complex number has a comma of its own.
fn item_length(text: &str) -> Option<usize> {
    let start = if text.starts_with('(') { text.find(')')? } else { 0 };
    Some(start + text[start..].find([',', ']'])?)
}

/// The elements of nested lists, whose lengths must be `shape`. It does not recurse, so depth is no danger.
fn nested_lists(text: &str, element: Element, shape: &[i64]) -> Result<Vec<Scalar>> {
    let mismatch =
        || Diagnostic::new(format!("the lists of this constant do not have the shape [{}]", Separated(shape)));
    let mut elements = Vec::new();
    // The number of items so far in each open list.
    let mut open: Vec<i64> = Vec::new();
    let mut rest = text;
    loop {
        if let Some(inside) = rest.strip_prefix('[') {
            if open.len() == shape.len() {
                return Err(mismatch());
            }
            open.push(0);
            rest = inside.trim_start();
            if !rest.starts_with(']') {
                continue;
            }
        } else {
            if open.len() != shape.len() {
                return Err(mismatch());
            }
            let item;
            (item, rest) = rest.split_at(item_length(rest).unwrap_or(rest.len()));
            elements.push(signed_number(item.trim_end(), element)?);
            open[shape.len() - 1] += 1;
        }
        while let Some(after) = rest.strip_prefix(']') {
            if open.pop() != Some(shape[open.len()]) {
                return Err(mismatch());
            }
            rest = after.trim_start();
            let Some(outer) = open.last_mut() else {
                ensure!(rest.is_empty(), "unexpected text after the constant's last `]`");
                return Ok(elements);
            };
            *outer += 1;
        }
        let Some(next) = rest.strip_prefix(',') else { bail!("expected `,` or `]` in this constant") };
        rest = next.trim_start();
    }
}
