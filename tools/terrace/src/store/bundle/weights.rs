//! The encodings of tensors in a bundle.

use std::fmt;

use serde::{Deserialize, Serialize};
use terrace_core::{Element, Result, Scalar, Tensor};

use super::descriptor::StoredTensor;
use super::malformed;

/// How many consecutive elements share a scale in [`Encoding::Int8`].
const BLOCK: usize = 64;
const SCALE_BYTES: usize = size_of::<f32>();
const INT8_LIMIT: f64 = 127.0;

/// How a bundle stores its `f32` and `f64` weights. They are decoded when it is opened, so the program computes as before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Encoding {
    /// Exactly.
    #[default]
    Raw,
    /// Rounded to `f16`. A tensor with a finite value beyond that type's range stays raw.
    F16,
    /// As multiples of a scale that 64 consecutive values share. A tensor with a value that is not a finite `f32` stays raw.
    Int8,
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Raw => "raw",
            Self::F16 => "f16",
            Self::Int8 => "int8",
        })
    }
}

/// The bytes of a tensor in the wanted encoding, or else raw, and which of the two that is.
pub(super) fn encode(tensor: &Tensor, wanted: Encoding) -> (Encoding, Vec<u8>) {
    if let Some(splat) = tensor.as_splat() {
        return (Encoding::Raw, splat.bits().to_le_bytes()[..tensor.element().bytes()].to_vec());
    }
    let values = || tensor.iter().map(Scalar::to_f64);
    let lossy = match wanted {
        _ if !matches!(tensor.element(), Element::F32 | Element::F64) => None,
        Encoding::Raw => None,
        Encoding::F16 => values().map(to_half).collect::<Option<Vec<_>>>().map(Vec::into_flattened),
        Encoding::Int8 => to_blocks(&values().collect::<Vec<_>>()),
    };
    lossy.map_or_else(|| (Encoding::Raw, tensor.bytes().unwrap_or_default().to_vec()), |bytes| (wanted, bytes))
}

fn to_half(value: f64) -> Option<[u8; 2]> {
    let half = Scalar::float(Element::F16, value);
    (half.to_f64().is_finite() == value.is_finite()).then(|| (half.bits() as u16).to_le_bytes())
}

fn to_blocks(values: &[f64]) -> Option<Vec<u8>> {
    // The greatest multiple of the rounded scale must be finite too.
    values.iter().all(|value| value.abs() < f64::from(f32::MAX) / 2.0).then_some(())?;
    let mut bytes = Vec::new();
    for block in values.chunks(BLOCK) {
        let scale = (block.iter().fold(0.0, |most, value| value.abs().max(most)) / INT8_LIMIT) as f32;
        bytes.extend(scale.to_le_bytes());
        // With a scale of zero this is NaN or infinite, and then any multiple will do.
        bytes.extend(
            block.iter().map(|value| (value / f64::from(scale)).round().clamp(-INT8_LIMIT, INT8_LIMIT) as i8 as u8),
        );
    }
    Some(bytes)
}

pub(super) fn decode(stored: &StoredTensor, bytes: &[u8]) -> Result<Tensor> {
    let element =
        Element::from_name(&stored.element).ok_or_else(|| malformed("a tensor has an unknown element type"))?;
    let count = stored.shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size.unsigned_abs() as usize));
    let floats = |values: &mut dyn Iterator<Item = f64>| {
        Tensor::from_elements(element, &stored.shape, values.map(|value| Scalar::float(element, value)))
    };
    match stored.encoding {
        Encoding::Raw if count > 1 && bytes.len() == element.bytes() => {
            Tensor::from_bytes(element, &[], bytes).and_then(|one| Tensor::splat(one.get(0), &stored.shape))
        }
        Encoding::Raw => Tensor::from_bytes(element, &stored.shape, bytes),
        Encoding::F16 if element.is_float() && bytes.len() == count.saturating_mul(2) => {
            let half = |pair: &[u8; 2]| Scalar::from_bits(Element::F16, u16::from_le_bytes(*pair).into()).to_f64();
            floats(&mut bytes.as_chunks().0.iter().map(half))
        }
        Encoding::Int8
            if element.is_float() && bytes.len() == count.saturating_add(count.div_ceil(BLOCK) * SCALE_BYTES) =>
        {
            let blocks = bytes.chunks(SCALE_BYTES + BLOCK).filter_map(<[u8]>::split_first_chunk);
            floats(&mut blocks.flat_map(|(scale, multiples)| {
                multiples.iter().map(|&multiple| f64::from(multiple as i8) * f64::from(f32::from_le_bytes(*scale)))
            }))
        }
        _ => return Err(malformed("a tensor's data does not fit its type")),
    }
    .map_err(|error| malformed(error.message()))
}
