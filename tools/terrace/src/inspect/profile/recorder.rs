//! Takes the times that probes report, and a simulator's counts in between.

use std::time::{Duration, Instant};

use terrace_native::{Counter, Counts};

/// The most runs of kernels that are kept one by one. Later ones are only summed.
const MAX_SPANS: usize = 100_000;

/// What one kernel has taken.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) runs: u64,
    pub(super) total: Duration,
    /// The part of the total that the kernels inside it have taken.
    pub(super) nested: Duration,
    /// Without those of the kernels inside it.
    pub(super) counts: Counts,
}

/// One run of a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) kernel: usize,
    pub(super) start: Duration,
    pub(super) length: Duration,
}

pub(crate) struct Recorder {
    pub(super) start: Instant,
    /// The kernels that are running, the innermost last, and when each began.
    running: Vec<(usize, Instant)>,
    pub(super) tallies: Vec<Tally>,
    pub(super) spans: Vec<Span>,
    counter: Option<Counter>,
}

impl Recorder {
    pub(super) fn new(kernels: usize, counter: Option<Counter>) -> Self {
        let (tallies, spans) = (vec![Tally::default(); kernels], Vec::with_capacity(MAX_SPANS + kernels));
        Self { start: Instant::now(), running: Vec::new(), tallies, spans, counter }
    }

    pub(crate) fn probe(&mut self, kernel: usize, ends: bool) {
        if !ends {
            return self.running.push((kernel, Instant::now()));
        }
        let Some(((_, began), tally)) = self.running.pop().zip(self.tallies.get_mut(kernel)) else { return };
        let length = began.elapsed();
        (tally.runs, tally.total) = (tally.runs + 1, tally.total + length);
        self.counter.iter().for_each(|counter| tally.counts += counter.take());
        if self.spans.len() < MAX_SPANS || tally.runs == 1 {
            self.spans.push(Span { kernel, start: began - self.start, length });
        }
        if let Some(&(outer, _)) = self.running.last() {
            self.tallies[outer].nested += length;
        }
    }
}
