//! The routines for `graph.arg_sort`: the positions of the least keys of each line, in order.
//!
//! A key and its position are packed into one word. So all words differ, and any sort of them is stable. The threads
//! share out the lines.

use std::mem;

use crate::memory::{input, part};
use crate::workspace::Context;

/// A thread is worth waking for this many keys. An estimate: some microseconds' worth.
const KEYS_PER_THREAD: usize = 1 << 12;
/// From this many words on, a radix sort is quicker than the standard library's. Measured on x86-64.
const RADIX_WORDS: usize = 512;
/// The most bits of a key that one radix sort looks at. An estimate: they leave few ties among millions of keys.
const RADIX_KEY_BITS: u32 = 33;
/// The fewest and the most bits in a digit. An estimate: the counts of the longest digit still fit in the L1 cache.
const SHORTEST_DIGIT: u32 = 8;
const LONGEST_DIGIT: u32 = 11;
/// How many keys a selection tests at once, in vectors.
const BLOCK: usize = 32;

trait Key: Copy + Ord + Into<i64> {}

impl Key for i32 {}
impl Key for i64 {}

pub(crate) fn lookup(name: &str) -> Option<*const u8> {
    match name {
        "arg_sort_i32" => Some(arg_sort::<i32, 1> as *const u8),
        "arg_sort_i64" => Some(arg_sort::<i64, 1> as *const u8),
        "dynamic_arg_sort_i32" => Some(arg_sort::<i32, 2> as *const u8),
        "dynamic_arg_sort_i64" => Some(arg_sort::<i64, 2> as *const u8),
        _ => None,
    }
}

/// The words are the addresses of the inputs, of which only the keys are read, and of the positions and the scratch space;
/// the number of lines, their length and how many positions each gives; and the number of parts of the scratch space,
/// and the 64-bit words in each.
///
/// A part has a word for each key if all positions are wanted. Otherwise half of it holds more words than are wanted.
///
/// # Safety
///
/// `context` is live, and not otherwise in use. The words describe arrays of which only the keys may overlap another.
unsafe extern "C" fn arg_sort<K: Key, const INPUTS: usize>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises.
    let (team, keys, words) = unsafe { ((*context).members.all(), *words, *words.add(INPUTS).cast::<[usize; 7]>()) };
    let [positions, scratch, lines, length, count, parts, part_words] = words;
    if count == 0 {
        return;
    }
    let threads = (lines * length / KEYS_PER_THREAD).min(parts);
    team.distribute(threads, lines, &|member, lines| {
        // SAFETY: there is a part for each of the members that run at once.
        let scratch = unsafe { part(scratch, member.number, part_words) };
        for line in lines {
            // SAFETY: nothing writes the keys, and each line has its own positions.
            let (keys, positions) = unsafe { (input::<K>(keys, line, length), part(positions, line, count)) };
            if count == length {
                number(positions);
            } else {
                select(keys, positions, scratch);
            }
            sort(keys, positions, scratch);
        }
    });
}

fn number(positions: &mut [u64]) {
    positions.iter_mut().zip(0..).for_each(|(slot, position)| *slot = position);
}

/// Fills `chosen` with the positions of the least keys, in rising order of position.
///
/// It collects the keys that are less than the greatest of those chosen so far, and chooses again whenever its list is
/// full. That takes linear time for any keys, and in a long line of unordered keys nearly all fail the first test.
fn select<K: Key>(keys: &[K], chosen: &mut [u64], scratch: &mut [u64]) {
    let (candidates, spare) = scratch.split_at_mut(scratch.len() / 2);
    let count = chosen.len();
    let start = candidates.len().min(keys.len());
    number(&mut candidates[..start]);
    let mut bound = keep_least(keys, &mut candidates[..start], count, spare);
    let mut filled = count;
    for (block, first) in keys[start..].chunks(BLOCK).zip((start as u64..).step_by(BLOCK)) {
        if !block.iter().fold(false, |any, &key| any | (key < bound)) {
            continue;
        }
        for (&key, position) in block.iter().zip(first..) {
            candidates[filled] = position;
            filled += usize::from(key < bound);
            if filled == candidates.len() {
                bound = keep_least(keys, candidates, count, spare);
                filled = count;
            }
        }
    }
    if filled > count {
        keep_least(keys, &mut candidates[..filled], count, spare);
    }
    chosen.copy_from_slice(&candidates[..count]);
}

/// Moves the positions of the `count` least keys to the front without reordering them. Gives the greatest of those keys.
fn keep_least<K: Key>(keys: &[K], positions: &mut [u64], count: usize, spare: &mut [u64]) -> K {
    let copies = &mut spare[..positions.len()];
    for (copy, &position) in copies.iter_mut().zip(&*positions) {
        *copy = unsigned(keys[position as usize]);
    }
    let (lesser, &mut bound, _) = copies.select_nth_unstable(count - 1);
    let mut ties = 1 + lesser.iter().filter(|&&key| key == bound).count();
    let mut kept = 0;
    let mut greatest = keys[0];
    for at in 0..positions.len() {
        let position = positions[at];
        let key = keys[position as usize];
        positions[kept] = position;
        kept += usize::from(unsigned(key) < bound);
        if unsigned(key) == bound && ties > 0 {
            greatest = key;
            kept += 1;
            ties -= 1;
        }
    }
    greatest
}

/// A word in the order of the key.
fn unsigned(key: impl Key) -> u64 {
    (key.into() ^ i64::MIN) as u64
}

/// Sorts rising positions by their keys. It sorts by as many leading bits as fit, and then each run of ties by the rest.
fn sort<K: Key>(keys: &[K], words: &mut [u64], spare: &mut [u64]) {
    let key_at = |position: u64| unsigned(keys[position as usize]);
    let extend = |(least, greatest): (u64, u64), key: u64| (least.min(key), greatest.max(key));
    let (least, greatest) = words.iter().map(|&position| key_at(position)).fold((u64::MAX, 0), extend);
    if least >= greatest {
        return;
    }
    let is_long = words.len() >= RADIX_WORDS;
    let position_bits = bit_length(keys.len() as u64 - 1);
    let varying_bits = bit_length(greatest - least);
    let key_bits = varying_bits.min(u64::BITS - position_bits).min(if is_long { RADIX_KEY_BITS } else { u64::BITS });
    let dropped_bits = varying_bits - key_bits;
    words.iter_mut().for_each(|word| *word |= (key_at(*word) - least) >> dropped_bits << position_bits);

    if is_long {
        radix_sort(words, spare, position_bits, key_bits);
    } else {
        words.sort_unstable();
    }

    let unpack = |words: &mut [u64]| words.iter_mut().for_each(|word| *word &= (1 << position_bits) - 1);
    if dropped_bits == 0 {
        return unpack(words);
    }
    for ties in words.chunk_by_mut(|a, b| (a ^ b) >> position_bits == 0) {
        unpack(ties);
        if ties.len() > 1 {
            sort(keys, ties, spare);
        }
    }
}

fn bit_length(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

/// A stable sort by `bits` bits from the bit `lowest` on, least significant digit first. No higher bit is set.
fn radix_sort(words: &mut [u64], spare: &mut [u64], lowest: u32, bits: u32) {
    let longest = (words.len().ilog2() - 2).clamp(SHORTEST_DIGIT, LONGEST_DIGIT);
    let passes = bits.div_ceil(longest);
    let digit_bits = bits.div_ceil(passes);
    let mut starts = [0; 1 << LONGEST_DIGIT];
    let starts = &mut starts[..1 << digit_bits];
    let mask = starts.len() - 1;
    let mut target = &mut spare[..words.len()];
    let mut source = words;
    for pass in 0..passes {
        let digit = |word: u64| (word >> (lowest + pass * digit_bits)) as usize & mask;
        starts.fill(0);
        source.iter().for_each(|&word| starts[digit(word)] += 1);
        starts.iter_mut().fold(0, |start, count: &mut usize| start + mem::replace(count, start));
        for &word in &*source {
            let place = &mut starts[digit(word)];
            target[*place] = word;
            *place += 1;
        }
        mem::swap(&mut source, &mut target);
    }
    if passes % 2 == 1 {
        target.copy_from_slice(source);
    }
}
