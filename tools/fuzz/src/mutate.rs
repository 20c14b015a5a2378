//! Changes a text by whole words and lines, which gets past the parser far more often than changing bytes does.

use fastrand::Rng;

const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "?",
    "65",
    "4096",
    "2147483648",
    "4398046511104",
    "9223372036854775807",
    "-9223372036854775808",
];
const ELEMENTS: [&str; 11] = ["i1", "i8", "ui8", "i32", "ui32", "i64", "f16", "bf16", "f32", "f64", "index"];

/// A mutator for libFuzzer. The text is the first `size` bytes, and it returns the new size.
pub fn mutate_text(bytes: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let changed = str::from_utf8(&bytes[..size]).ok().filter(|_| rng.u8(..4) > 0).and_then(|it| change(it, &mut rng));
    match changed.filter(|text| text.len() <= max_size) {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, max_size),
    }
}

fn change(text: &str, rng: &mut Rng) -> Option<String> {
    if rng.u8(..8) == 0 {
        let mut lines = Vec::from_iter(text.split_inclusive('\n'));
        let (from, to) = (rng.choice(0..lines.len())?, rng.usize(..lines.len()));
        let line = lines.remove(from);
        lines.splice(to..to, vec![line; rng.usize(..3)]);
        return Some(lines.concat());
    }
    let mut words = words(text);
    let old = *rng.choice(words.iter().filter(|word| word.starts_with(is_in_word)).collect::<Vec<_>>())?;
    let new = if old.parse::<u64>().is_ok() {
        rng.choice(NUMBERS)?
    } else if ELEMENTS.contains(&old) {
        rng.choice(ELEMENTS)?
    } else {
        *rng.choice(words.iter().filter(|word| word.chars().next() == old.chars().next()).collect::<Vec<_>>())?
    };
    // A size or a type mostly has to change everywhere for the program to verify.
    let rarity = if old.starts_with('%') { 3 } else { rng.u8(1..3) };
    words.iter_mut().filter(|word| **word == old && rng.u8(..rarity) == 0).for_each(|word| *word = new);
    Some(words.concat())
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "%@_.".contains(character)
}

/// The pieces of a text. `4x8xf32` is five.
fn words(mut text: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    while let Some(first) = text.chars().next() {
        let follows_size = words.last().is_some_and(|last| *last == "?" || last.parse::<u64>().is_ok());
        let length = match first {
            '0'..='9' => text.find(|next: char| !next.is_ascii_digit()),
            _ if is_in_word(first) && !follows_size => text.find(|next| !is_in_word(next)),
            _ => Some(first.len_utf8()),
        };
        let word;
        (word, text) = text.split_at(length.unwrap_or(text.len()));
        words.push(word);
    }
    words
}
