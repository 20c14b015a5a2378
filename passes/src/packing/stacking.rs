//! Keeps only the order of a packing, so that it serves for any sizes.

use std::collections::BTreeMap;

use super::{Packing, Request};

/// The buffers from the lowest to the highest, each with those that lie right below it at some time.
///
/// Whatever their sizes, putting each buffer at the highest end among those gives a valid packing.
pub(crate) fn supports(requests: &[Request], packing: &Packing) -> Vec<(usize, Vec<usize>)> {
    let mut order = Vec::from_iter(0..requests.len());
    order.sort_by_key(|&buffer| packing.offsets[buffer]);
    // The top buffer so far, from each time to the next.
    let mut skyline = BTreeMap::from([(i64::MIN, None)]);
    let lay = |buffer: usize| {
        let Request { start, end, .. } = requests[buffer];
        if start >= end {
            return (buffer, Vec::new());
        }
        for time in [start, end] {
            let top = skyline.range(..=time).next_back().and_then(|(_, &top)| top);
            skyline.insert(time, top);
        }
        let mut below: Vec<_> = skyline.extract_if(start..end, |_, _| true).filter_map(|(_, top)| top).collect();
        skyline.insert(start, Some(buffer));
        below.sort_unstable();
        below.dedup();
        (buffer, below)
    };
    order.into_iter().map(lay).collect()
}
