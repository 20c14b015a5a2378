//! Shared memory has 32 banks, each of which serves one word of 4 bytes in a pass.

use smallvec::SmallVec;

use super::Touch;

const BANKS: usize = 32;
const WORD_BYTES: usize = 4;

/// The passes for each group of a warp's lanes that the banks could serve at once: all 32 lanes for accesses of up to a
/// word, 16 for two words and 8 for four. Lanes that go to the same word share its pass.
pub(super) fn passes(touches: &[Touch]) -> impl Iterator<Item = u64> {
    let group = |touch: &Touch| touch.lane * touch.bytes.len().div_ceil(WORD_BYTES) / BANKS;
    touches.chunk_by(move |one, next| group(one) == group(next)).map(|touches| {
        // The accesses are aligned and of one size, so their further words conflict just as their first do.
        let mut words: SmallVec<[_; BANKS]> = touches.iter().map(|touch| touch.bytes.start / WORD_BYTES).collect();
        words.sort_unstable();
        words.dedup();
        let mut demand = [0; BANKS];
        words.iter().for_each(|word| demand[word % BANKS] += 1);
        demand.into_iter().fold(1, u64::max)
    })
}
