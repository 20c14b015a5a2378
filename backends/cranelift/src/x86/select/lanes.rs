//! Moving scalars into and out of lanes, and lanes within vectors. Most instructions reach only within a *part* of 16 bytes.

use iced_x86::Mnemonic::*;

use super::vectors::whole;
use super::{Emitter, Origin, by_width, general, vector};
use crate::emit::{Constants, Control, Key, Lanes, Layout, Value, Values};
use crate::x86::function::Operand::{Immediate, Read, Source};
use crate::x86::function::{Kind, XMM};

const PART: u8 = XMM as u8;

impl Lanes for Emitter {
    fn broadcast(&mut self, layout: Layout, scalar: Value) -> Value {
        if let Some(bits) = self.as_integer(scalar) {
            return self.splat(layout, bits);
        }
        if layout.is_mask() {
            return self.mask_of_condition(layout, scalar);
        }
        let (class, low) = (vector(layout.bytes()), self.in_low_lane(layout.scalar(), scalar));
        let of_doubles = if class.bytes == PART { Vmovddup } else { Vbroadcastsd };
        let mnemonic = by_width(layout, [Vpbroadcastb, Vpbroadcastw, Vbroadcastss, of_doubles]);
        self.compute(mnemonic, class, &[Source(low, layout.lane_bytes() as u8)])
    }

    fn assemble(&mut self, layout: Layout, scalars: &[Value]) -> Value {
        if layout.is_mask() {
            let bytes = self.assemble(layout.with_integers(1), scalars);
            return self.mask_of_integers(layout.with_integers(1), bytes);
        }
        if let Some(constants) = scalars.iter().map(|&scalar| self.as_integer(scalar)).collect::<Option<Vec<_>>>() {
            return self.constant(layout, &|lane| constants[lane]);
        }
        if layout.bytes() > XMM {
            let half = Layout { lanes: layout.lanes / 2, ..layout };
            let (low, high) = scalars.split_at(half.lanes);
            let [low, high] = [low, high].map(|scalars| self.assemble(half, scalars));
            let (class, insert) = (
                vector(layout.bytes()),
                if half.bytes() > XMM { Vinsertf64x4 } else { self.isa.pick(Vinsertf128, Vinsertf32x4) },
            );
            return self.compute(
                insert,
                class,
                &[Read(low, class.bytes), Source(high, half.bytes() as u8), Immediate(1)],
            );
        }
        let first = self.in_low_lane(layout.scalar(), scalars[0]);
        (1..).zip(&scalars[1..]).fold(first, |part, (lane, &scalar)| self.insert(layout, part, scalar, lane))
    }

    fn extract(&mut self, layout: Layout, value: Value, lane: usize) -> Value {
        if let Some(bits) = self.as_integer(value) {
            return self.splat(layout.scalar(), bits);
        }
        if layout.is_mask() {
            return self.lane_of_mask(value, lane);
        }
        let per_part = XMM / layout.lane_bytes();
        let (part, lane) = (self.part(layout, value, lane / per_part), (lane % per_part) as i64);
        match (layout.element.is_float(), lane) {
            (true, 0) if !matches!(self.origins[part], Origin::Pooled(_)) => part,
            (true, _) => {
                let permute = if layout.lane_bytes() == 4 { Vpermilps } else { Vpermilpd };
                self.compute(permute, vector(XMM), &[Read(part, PART), Immediate(lane)])
            }
            (false, _) => {
                let mnemonic = by_width(layout, [Vpextrb, Vpextrw, Vpextrd, Vpextrq]);
                self.compute(mnemonic, general(layout.lane_bytes()), &[Read(part, PART), Immediate(lane)])
            }
        }
    }

    fn shuffle(&mut self, layout: Layout, vectors: [Value; 2], picks: &[usize]) -> Option<Value> {
        if layout.is_mask() {
            let bytes = layout.with_integers(1);
            let vectors = vectors.map(|mask| self.all_bits_where(bytes, mask));
            let shuffled = self.shuffle(bytes, vectors, picks)?;
            return Some(self.mask_of_integers(bytes, shuffled));
        }
        // For each byte of the register, the vector and the byte that it comes from.
        let (class, lane_bytes) = (vector(layout.bytes()), layout.lane_bytes());
        let source = |byte: usize| {
            let pick = picks[byte / lane_bytes % layout.lanes];
            let which = usize::from(pick >= layout.lanes && vectors[0] != vectors[1]);
            (which, pick % layout.lanes * lane_bytes + byte % lane_bytes)
        };
        let sources: Vec<_> = (0..class.bytes.into()).map(source).collect();
        let only = Some(sources[0].0).filter(|&first| sources.iter().all(|source| source.0 == first));
        let is_in_parts = sources.iter().enumerate().all(|(byte, source)| source.1 / XMM == byte / XMM);
        if let Some(which) = only.filter(|_| is_in_parts) {
            let control = self.byte_constant(sources.len(), |byte| sources[byte].1 % XMM);
            return Some(self.binary(Kind::Pure, Vpshufb, layout, [vectors[which], control]));
        }
        let is_word = |bytes: &[(usize, usize)]| (0..4).all(|i| bytes[i] == (bytes[0].0, bytes[0].1 / 4 * 4 + i));
        let words = sources.chunks(4).map(|bytes| is_word(bytes).then(|| (bytes[0].0, bytes[0].1 / 4)));
        let words: Vec<_> = words.collect::<Option<_>>()?;
        Some(self.shuffle_words(whole(layout, 4), only.map_or(vectors, |which| [vectors[which]; 2]), &words))
    }
}

impl Emitter {
    /// Takes each lane of 4 bytes from a lane of one of two vectors.
    fn shuffle_words(&mut self, layout: Layout, vectors: [Value; 2], sources: &[(usize, usize)]) -> Value {
        let class = vector(layout.bytes());
        let control = self.constant(layout, &|lane| (sources[lane].0 * layout.lanes + sources[lane].1) as u64);
        if self.has_avx512() && vectors[0] != vectors[1] {
            return self.update(
                Kind::Pure,
                Vpermt2ps,
                class,
                vectors[0],
                &[Read(control, class.bytes), Source(vectors[1], class.bytes)],
            );
        }
        let permute = |&value: &Value| match class.bytes {
            PART => self.binary(Kind::Pure, Vpermilps, layout, [value, control]),
            _ => self.binary(Kind::Pure, Vpermps, layout, [control, value]),
        };
        let permuted: Values = vectors.iter().map(permute).collect();
        if vectors[0] == vectors[1] {
            return permuted[0];
        }
        let from_second = sources.iter().enumerate().map(|(lane, source)| (source.0 as i64) << lane).sum();
        self.compute(
            Vblendps,
            class,
            &[Read(permuted[0], class.bytes), Read(permuted[1], class.bytes), Immediate(from_second)],
        )
    }

    /// A vector whose low 16 bytes are those so many times 16 bytes into another.
    pub(super) fn part(&mut self, layout: Layout, value: Value, number: usize) -> Value {
        if number == 0 {
            return value;
        }
        let inputs = [Read(value, layout.bytes() as u8), Immediate(number as i64)];
        self.shared(Key::Part(value, number), |this| {
            this.compute(this.isa.pick(Vextractf128, Vextractf32x4), vector(XMM), &inputs)
        })
    }

    /// A vector whose low lane is a scalar.
    pub(super) fn in_low_lane(&mut self, layout: Layout, scalar: Value) -> Value {
        if layout.element.is_float() {
            return scalar;
        }
        self.in_vector(layout, scalar).unwrap_or_else(|| {
            let width = general(layout.bytes()).bytes;
            self.compute(if width == 8 { Vmovq } else { Vmovd }, vector(XMM), &[Source(scalar, width)])
        })
    }

    fn insert(&mut self, layout: Layout, part: Value, scalar: Value, lane: i64) -> Value {
        let (class, part) = (vector(XMM), Read(part, PART));
        match (layout.element.is_float(), layout.lane_bytes()) {
            (true, 4) => self.compute(Vinsertps, class, &[part, Source(scalar, 4), Immediate(lane << 4)]),
            (true, _) => self.compute(Vunpcklpd, class, &[part, Source(scalar, PART)]),
            (false, bytes) => {
                let scalar = if bytes < 4 { Read(scalar, 4) } else { Source(scalar, bytes as u8) };
                self.compute(
                    by_width(layout, [Vpinsrb, Vpinsrw, Vpinsrd, Vpinsrq]),
                    class,
                    &[part, scalar, Immediate(lane)],
                )
            }
        }
    }
}
