//! Drops a state that always equals another: they start the same, and stay the same if they are assumed to be.
//!
//! This is optimistic value numbering. States with one start form a class, and classes are split by the numbers of
//! their next values until none splits.
//!
//! ```text
//! %a, %b = scan.scan %t to 9 state(%x = %s, %y = %s) {       %a = scan.scan %t to 9 state(%x = %s) {
//!   scan.next f(%x, %y), f(%y, %x)                       =>    scan.next f(%x, %x)
//! }                                                          }
//! ```

use std::hash::Hash;

use rustc_hash::FxHashMap;
use terrace_core::{Body, Mapping, Result};
use terrace_dialects::scan::{Scan, State};

use crate::cleanup::number_values;
use crate::{Options, Pass};

pub(crate) static MERGE_STATES: Pass =
    Pass::on_functions("merge-states", "Drops the states of a scan that always equal another", run);

/// Each round numbers the whole body, so a scan whose classes still split after this many is left alone. A guard on
/// compile time.
const MOST_ROUNDS: usize = 16;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for scan in body.find::<Scan>() {
        let mut parts = scan.parts(body);
        if leaders(starts(&parts.states)).into_iter().eq(0..parts.states.len()) {
            continue;
        }
        let Some(equal) = equal_values(body, &[scan]) else { continue };
        let duplicates: Vec<_> = parts.states.extract_if(.., |state| equal.get(state.result) != state.result).collect();
        scan.set_parts(body, &parts);
        for value in duplicates.into_iter().flat_map(|state| state.previous.into_iter().chain([state.result])) {
            body.replace_uses(value, equal.get(value));
        }
    }
    Ok(())
}

/// Takes each value in some scans that run in step to the first that equals it in every step. It covers the results
/// of their states too.
pub(super) fn equal_values(body: &Body, scans: &[Scan]) -> Option<Mapping> {
    let parts: Vec<_> = scans.iter().map(|scan| scan.parts(body)).collect();
    let states: Vec<_> = parts.iter().flat_map(|parts| &parts.states).cloned().collect();
    let sequences: Vec<_> = parts.iter().flat_map(|parts| &parts.sequences).collect();

    let mut known = Mapping::default();
    parts.iter().for_each(|each| known.insert(each.step, parts[0].step));
    let sources = sequences.iter().map(|sequence| (sequence.source, sequence.access.backward, &sequence.access.taps));
    for (sequence, leader) in sequences.iter().zip(leaders(sources)) {
        known.extend(&sequence.rows, &sequences[leader].rows);
    }

    let mut classes = leaders(starts(&states));
    for _ in 0..MOST_ROUNDS {
        let mut equal = known.clone();
        for (state, &leader) in states.iter().zip(&classes) {
            equal.extend(&state.previous, &states[leader].previous);
            equal.insert(state.result, states[leader].result);
        }
        number_values(body, scans.iter().flat_map(|scan| body.ops(scan.region(body))), &mut equal);
        let refined = leaders(states.iter().zip(&classes).map(|(state, class)| (class, equal.get(state.next))));
        if refined == classes {
            return Some(equal);
        }
        classes = refined;
    }
    None
}

fn starts(states: &[State]) -> impl Iterator<Item = impl Hash + Eq> {
    states.iter().map(|state| (state.initial, &state.access.taps))
}

/// For each key, the position of the first that equals it.
fn leaders(keys: impl Iterator<Item = impl Hash + Eq>) -> Vec<usize> {
    let mut first = FxHashMap::default();
    keys.enumerate().map(|(position, key)| *first.entry(key).or_insert(position)).collect()
}
