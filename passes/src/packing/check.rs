//! Proves a packing right. It shares no code with the packers.

use std::collections::BTreeMap;
use std::fmt;

use super::Request;

/// What is wrong with a packing. Buffers are given by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Violation {
    /// A buffer has no offset, or one that its alignment forbids.
    Misplaced(usize),
    /// Two buffers that are alive together share a byte.
    Overlap(usize, usize),
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Misplaced(buffer) => write!(f, "buffer {buffer} has no aligned offset"),
            Self::Overlap(one, other) => write!(f, "buffers {one} and {other} overlap while both are alive"),
        }
    }
}

impl std::error::Error for Violation {}

/// Checks that each buffer is aligned, and that no two that are alive together overlap.
pub fn check(requests: &[Request], offsets: &[u64]) -> Result<(), Violation> {
    let mut events = Vec::new();
    for (buffer, request) in requests.iter().enumerate() {
        if offsets.get(buffer).is_none_or(|offset| offset % request.alignment != 0) {
            return Err(Violation::Misplaced(buffer));
        }
        if request.size > 0 && request.start < request.end {
            events.extend([(request.start, true, buffer), (request.end, false, buffer)]);
        }
    }
    // At any one time, deaths sort before births.
    events.sort_unstable();

    let end = |buffer: usize| u128::from(offsets[buffer]) + u128::from(requests[buffer].size);
    let mut alive = BTreeMap::new();
    for (_, is_birth, buffer) in events {
        let start = u128::from(offsets[buffer]);
        if !is_birth {
            alive.remove(&start);
            continue;
        }
        // Those alive are disjoint, so only the last to start below this one's end can reach into it.
        if let Some((_, &other)) = alive.range(..end(buffer)).next_back().filter(|&(_, &other)| end(other) > start) {
            return Err(Violation::Overlap(other, buffer));
        }
        alive.insert(start, buffer);
    }
    Ok(())
}
