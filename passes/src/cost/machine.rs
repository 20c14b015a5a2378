//! The amounts of work that suit a target. Each is an estimate, from the reasoning in its comment.
//!
//! They decide tiles, and so how sums round. That is why they follow from the target's fixed figures, and never from
//! the host's caches or cores.

use terrace_core::pass::Target;

const F32_BYTES: i64 = 4;
const F64_BYTES: i64 = 8;

/// The most ops in the body of a loop whose values still fit in registers, if about one value in ten is alive at once.
pub(crate) fn ops_in_registers(target: &Target) -> usize {
    target.vector_registers as usize * 10
}

/// How many formulas of elementary functions fit in registers side by side, at about eight values each.
pub(crate) fn formulas_in_registers(target: &Target) -> usize {
    target.vector_registers as usize / 8
}

/// The points of a nest in one group of a batch, such that four arrays of them stay in the L1 cache.
pub(crate) fn group_points(target: &Target) -> i64 {
    target.l1_bytes / (4 * F64_BYTES)
}

/// How many times as wide as 128 bits its vectors are. Amounts of work are counted for those.
pub(crate) fn relative_width(target: &Target) -> i64 {
    (target.vector_bytes / 16).max(1)
}

/// The fewest neighbours in memory that a tile takes: two cache lines of them, so that threads seldom share a line.
pub(crate) fn contiguous_points(target: &Target) -> i64 {
    2 * cache_line(target) as i64 / F32_BYTES
}

/// The bytes in a cache line, as an alignment.
pub(crate) fn cache_line(target: &Target) -> u64 {
    (target.cache_line_bytes as u64).next_power_of_two()
}

/// The elements in a tile of a product that fill half of the L2 cache. The other half is for the packed factors.
pub(crate) fn product_tile_elements(target: &Target) -> i64 {
    target.l2_bytes / 2 / F32_BYTES
}

/// The elements of a result that is still in a cache when the next op reads it.
pub(crate) fn cached_elements(target: &Target) -> i64 {
    target.l3_bytes / F32_BYTES
}

/// The threads that keep a GPU's memory busy: half of those that it can hold.
pub(crate) fn busy_threads(target: &Target) -> i64 {
    target.multiprocessors * target.resident_threads / 2
}

/// The shared memory for a block's own buffers. The last third is left for its reductions.
pub(crate) fn block_buffer_bytes(target: &Target) -> i64 {
    target.shared_bytes * 2 / 3
}

/// How many of a transpose's squares a block keeps in shared memory, at a little over 8 KiB each and with room to spare.
pub(crate) fn shared_squares(target: &Target) -> usize {
    (target.shared_bytes / (12 << 10)) as usize
}

/// The scalars that one kernel takes from the host: a quarter of its parameters, which leaves the rest for buffers.
pub(crate) fn scalar_parameters(target: &Target) -> usize {
    target.parameter_bytes as usize / size_of::<u64>() / 4
}
