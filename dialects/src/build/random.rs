//! The block ciphers of the counter-based generators, by Salmon, Moraes, Dror and Shaw. Their words are `ui32`.

use terrace_core::Element;

use super::formula::Term;

/// Threefry-2x32 with 20 rounds.
pub fn threefry<'f>(counter: [Term<'f>; 2], key: [Term<'f>; 2]) -> [Term<'f>; 2] {
    const PARITY: i64 = 0x1BD1_1BDA;
    const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ PARITY];
    let mut x = counter[0] + keys[0];
    let mut y = counter[1] + keys[1];
    for group in 1..=5 {
        for distance in ROTATIONS[(group - 1) % 2] {
            x = x + y;
            y = ((y << distance) | (y >> (32 - distance))) ^ x;
        }
        x = x + keys[group % 3];
        y = y + keys[(group + 1) % 3] + group as i64;
    }
    [x, y]
}

/// Philox-4x32 with 10 rounds.
pub fn philox<'f>(counter: [Term<'f>; 4], key: [Term<'f>; 2]) -> [Term<'f>; 4] {
    const MULTIPLIERS: [i64; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [i64; 2] = [0x9E37_79B9, 0xBB67_AE85];
    (0..10).fold(counter, |x, round| {
        let [first, second] = [0, 1].map(|i| halves(x[2 * i].convert(Element::U64) * MULTIPLIERS[i]));
        let key = [0, 1].map(|i| key[i] + KEY_STEPS[i] * round);
        [second[1] ^ x[1] ^ key[0], second[0], first[1] ^ x[3] ^ key[1], first[0]]
    })
}

/// The low and the high half of a `ui64`.
pub fn halves(word: Term) -> [Term; 2] {
    [word, word >> 32].map(|half| half.convert(Element::U32))
}

/// The `ui64` with these halves.
pub fn joined<'f>(low: Term<'f>, high: Term<'f>) -> Term<'f> {
    low.convert(Element::U64) | (high.convert(Element::U64) << 32)
}
