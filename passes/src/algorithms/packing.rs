//! Integer keys together with their positions, as one or two *words* that compare as the pairs do.
//!
//! No two pairs are equal, so any sort of the words is a stable sort of the keys.

use terrace_core::{Affine, Builder, Element, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph;

/// Its methods work on scalars and tensors alike.
#[derive(Clone, Copy)]
pub(crate) enum Packing {
    /// The position takes the low bits of the key's word.
    Shared {
        word: Element,
        position_bits: u32,
    },
    Apart {
        key: Element,
        position: Element,
    },
}

impl Packing {
    /// For keys of so many bits with their sign, and positions below `length`.
    pub(crate) fn new(key_bits: u32, length: &Affine) -> Self {
        let needed = length.as_constant().map_or(u64::BITS, Self::bits_below);
        let narrowest = |bits: u32| if bits <= 32 { Element::I32 } else { Element::I64 };
        match key_bits + needed {
            ..=32 => Self::Shared { word: Element::I32, position_bits: needed },
            // The two halves then need no shifts.
            _ if key_bits <= 32 && needed <= 32 => Self::Shared { word: Element::I64, position_bits: 32 },
            33..=64 => Self::Shared { word: Element::I64, position_bits: needed },
            _ => Self::Apart { key: narrowest(key_bits), position: narrowest(needed + 1) },
        }
    }

    /// The bits that the numbers from zero up to `limit` need, without a sign.
    pub(crate) fn bits_below(limit: i64) -> u32 {
        (limit.max(1) as u64).next_power_of_two().ilog2()
    }

    pub(crate) fn elements(self) -> Vec<Element> {
        match self {
            Self::Shared { word, .. } => vec![word],
            Self::Apart { key, position } => vec![key, position],
        }
    }

    pub(crate) fn pack(self, b: &mut Builder, keys: Value, positions: Value) -> Vec<Value> {
        match self {
            Self::Shared { word, position_bits } => vec![formula(b, [keys, positions], |[key, position]| {
                (key.convert(word) << i64::from(position_bits)) | position.convert(word)
            })],
            Self::Apart { key, position } => vec![graph::convert(b, keys, key), graph::convert(b, positions, position)],
        }
    }

    /// The key, which must not be negative, as some integer.
    pub(crate) fn key(self, b: &mut Builder, words: &[Value], element: Element) -> Value {
        formula(b, [words[0]], |[word]| match self {
            Self::Shared { position_bits, .. } => (word >> i64::from(position_bits)).convert(element),
            Self::Apart { .. } => word.convert(element),
        })
    }

    pub(crate) fn position(self, b: &mut Builder, words: &[Value], element: Element) -> Value {
        formula(b, [words[words.len() - 1]], |[word]| match self {
            Self::Shared { position_bits, .. } => (word & ((1_i64 << position_bits) - 1)).convert(element),
            Self::Apart { .. } => word.convert(element),
        })
    }
}

/// Whether some words come before as many others. The first that differ decide.
pub(crate) fn is_less(b: &mut Builder, lhs: &[Value], rhs: &[Value]) -> Value {
    if lhs.len() == 1 {
        return formula(b, [lhs[0], rhs[0]], |[x, y]| x.lt(y));
    }
    let tie_breaker = is_less(b, &lhs[1..], &rhs[1..]);
    formula(b, [lhs[0], rhs[0], tie_breaker], |[x, y, tie_breaker]| x.lt(y) | (x.eq(y) & tie_breaker))
}
