//! Where compile time goes.

use std::fmt;
use std::time::{Duration, Instant};

/// The time that each stage of a compilation took. It displays as a table.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    runs: Vec<(&'static str, Duration)>,
}

impl Timings {
    /// The stages in order of their first run. One that ran several times has the sum. Which stages there
    /// are may change between releases.
    pub fn stages(&self) -> Vec<(&'static str, Duration)> {
        let mut stages: Vec<(&str, Duration)> = Vec::new();
        for &(stage, time) in &self.runs {
            match stages.iter_mut().find(|(name, _)| *name == stage) {
                Some((_, sum)) => *sum += time,
                None => stages.push((stage, time)),
            }
        }
        stages
    }

    pub(crate) fn runs(&self) -> &[(&'static str, Duration)] {
        &self.runs
    }

    pub(crate) fn add(&mut self, stage: &'static str, time: Duration) {
        self.runs.push((stage, time));
    }

    pub(crate) fn measure<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(stage, start.elapsed());
        result
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.runs.iter().map(|&(_, time)| time).sum();
        for (name, time) in self.stages() {
            writeln!(f, "{:10.3} ms {:5.1}%  {name}", time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0)?;
        }
        write!(f, "{:10.3} ms 100.0%  total", total.as_secs_f64() * 1e3)
    }
}
