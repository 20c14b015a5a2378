//! Times kernels on the GPU's own clock, with an event on either side of each.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::CUevent_flags;
use terrace_core::Result;

use crate::context::Context;
use crate::stream::{Event, Stream};

/// After this many kernels the host waits, and uses their events again. A guard on the number of events.
const MAX_LAPS: usize = 1024;

pub(crate) struct Stopwatch {
    context: Arc<Context>,
    laps: Vec<[Event; 2]>,
    /// How many of the laps have been recorded, and are not yet in the total.
    pending: usize,
    total: Duration,
}

impl Stopwatch {
    pub(crate) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), laps: Vec::new(), pending: 0, total: Duration::ZERO }
    }

    /// Times the work that `start` gives a stream.
    pub(crate) fn time(&mut self, stream: &Stream, start: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.pending == MAX_LAPS {
            self.total = self.take()?;
        }
        if self.pending == self.laps.len() {
            let event = || Event::new(&self.context, CUevent_flags::CU_EVENT_DEFAULT);
            self.laps.push([event()?, event()?]);
        }
        let [before, after] = &self.laps[self.pending];
        before.record(stream)?;
        start()?;
        after.record(stream)?;
        self.pending += 1;
        Ok(())
    }

    /// Waits for the timed work, returns the total, and starts again from zero.
    pub(crate) fn take(&mut self) -> Result<Duration> {
        let (laps, total) = (&self.laps[..mem::take(&mut self.pending)], mem::take(&mut self.total));
        laps.last().map_or(Ok(()), |[_, after]| after.wait())?;
        laps.iter().try_fold(total, |total, [before, after]| Ok(total + after.since(before)?))
    }
}
