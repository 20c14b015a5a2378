//! Where the time and the memory of a compilation and a call go.

mod counts;
mod recorder;

use std::fmt;
use std::time::Duration;

pub use counts::CountReport;
pub(crate) use recorder::Recorder;
use serde_json::{Value, json};
use terrace_core::{Location, Module};
use terrace_dialects::host::Probe;

use self::recorder::{Span, Tally};
use crate::inspect::report::{Kernel, Position};
use crate::{Error, Executable, Tensor, Timings};

/// What [`Compiler::profile`](crate::Compiler::profile) measures. It displays as tables for people.
#[derive(Clone, Debug)]
pub struct Profile {
    timings: Timings,
    call: Duration,
    kernels: Vec<KernelTime>,
    spans: Vec<Span>,
    peak_bytes: usize,
}

/// The time that one loop, product, launch or transfer has taken in a call.
#[derive(Clone, Debug)]
pub struct KernelTime {
    kernel: Kernel,
    location: Location,
    tally: Tally,
}

impl KernelTime {
    /// Those of a module in which probes have just been put, in the order of their numbers.
    pub(crate) fn all(module: &Module, entry: &str) -> Vec<Self> {
        let Some(body) = module.lookup(entry) else { return Vec::new() };
        let probed =
            body.find::<Probe>().into_iter().filter(|probe| !probe.ends(body)).filter_map(|it| body.next(it.op()));
        let describe = |op| {
            let kernel = Kernel::of(module, body, op).expect("probes stand around kernels");
            Self { kernel, location: body.location(op).clone(), tally: Tally::default() }
        };
        probed.map(describe).collect()
    }

    /// What it is, such as `reduction 128x64`.
    pub fn description(&self) -> String {
        self.kernel.description()
    }

    /// The op that it comes from. If several were fused, it is the last.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// How many of the kernels before it hold it.
    pub fn depth(&self) -> usize {
        self.kernel.depth.into()
    }

    /// How often it has run.
    pub fn runs(&self) -> u64 {
        self.tally.runs
    }

    /// The time of all its runs.
    pub fn total_time(&self) -> Duration {
        self.tally.total
    }

    /// The same without the kernels that it holds.
    pub fn own_time(&self) -> Duration {
        self.tally.total.saturating_sub(self.tally.nested)
    }

    fn position(&self) -> String {
        Position::of(&self.location).map(|position| position.to_string()).unwrap_or_default()
    }
}

impl Profile {
    /// Calls code that has probes twice, since the first call pays for page faults.
    pub(crate) fn measure(
        executable: &Executable,
        mut kernels: Vec<KernelTime>,
        arguments: &[Tensor],
    ) -> Result<Self, Error> {
        let mut caller = executable.caller()?;
        caller.call(arguments)?;
        caller.settings.recorder = Some(Box::new(Recorder::new(kernels.len(), None)));
        let results = caller.call(arguments)?;
        let result_bytes: usize = results.iter().map(|result| result.count() * result.element().bytes()).sum();
        let recorder = caller.settings.recorder.take().expect("it was set");
        let call = recorder.start.elapsed();
        kernels.iter_mut().zip(recorder.tallies).for_each(|(kernel, tally)| kernel.tally = tally);
        let peak_bytes = result_bytes + caller.engine().map_or(0, |engine| engine.workspace_bytes());
        Ok(Self { timings: executable.timings().clone(), call, kernels, spans: recorder.spans, peak_bytes })
    }

    /// The same call with the timings of another compilation, such as the program's own without probes.
    #[must_use]
    #[doc(hidden)]
    pub fn with_timings(self, timings: Timings) -> Self {
        Self { timings, ..self }
    }

    /// The time of each pass.
    pub fn timings(&self) -> &Timings {
        &self.timings
    }

    /// The time of the call, which its probes make a little longer.
    pub fn call_time(&self) -> Duration {
        self.call
    }

    /// The kernels in the order of the code. The interpreter has none.
    pub fn kernels(&self) -> &[KernelTime] {
        &self.kernels
    }

    /// The most memory on the host that the call has needed: the arena, what else it has allocated, each thread's own
    /// memory, and the results. Arguments and constants do not count.
    pub fn peak_bytes(&self) -> usize {
        self.peak_bytes
    }

    /// The passes and the kernels in the Trace Event format, which Perfetto and `chrome://tracing` open.
    pub fn to_chrome_trace(&self) -> String {
        let microseconds = |time: Duration| time.as_secs_f64() * 1e6;
        let event = |track: u32, name: &str, start: Duration, length: Duration, details: Value| {
            let (start, length) = (microseconds(start), microseconds(length));
            json!({"name": name, "ph": "X", "pid": 1, "tid": track, "ts": start, "dur": length, "args": details})
        };
        let title =
            |(name, track)| json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": track, "args": {"name": name}});
        let mut events: Vec<_> = ["compile", "call"].into_iter().zip(1..).map(title).collect();
        let mut clock = Duration::ZERO;
        for &(name, length) in self.timings.runs() {
            events.push(event(1, name, clock, length, json!({})));
            clock += length;
        }
        events.push(event(2, "call", clock, self.call, json!({"peak_bytes": self.peak_bytes})));
        let labels: Vec<_> = self.kernels.iter().map(|kernel| (kernel.description(), kernel.position())).collect();
        for span in &self.spans {
            let (name, source) = &labels[span.kernel];
            events.push(event(2, name, clock + span.start, span.length, json!({"source": source})));
        }
        json!({"traceEvents": events}).to_string()
    }

    /// The figures as one JSON object.
    pub fn to_json(&self) -> String {
        let stages =
            self.timings.stages().into_iter().map(|(name, time)| (name.to_owned(), json!(time.as_secs_f64() * 1e3)));
        let kernel = |kernel: &KernelTime| {
            let [total, own] = [kernel.total_time(), kernel.own_time()].map(|time| time.as_secs_f64() * 1e6);
            json!({
                "kernel": kernel.description(),
                "source": kernel.position(),
                "depth": kernel.depth(),
                "runs": kernel.runs(),
                "total_us": total,
                "own_us": own,
            })
        };
        let (stages, kernels): (serde_json::Map<_, _>, Vec<_>) =
            (stages.collect(), self.kernels.iter().map(kernel).collect());
        json!({"compile_stages_ms": stages, "kernels": kernels, "peak_bytes": self.peak_bytes}).to_string()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.timings)?;
        for kernel in &self.kernels {
            let (own, runs) = (kernel.own_time(), kernel.runs());
            let (microseconds, share) = (own.as_secs_f64() * 1e6, own.div_duration_f64(self.call) * 100.0);
            writeln!(f, "{microseconds:10.3} us {share:5.1}%  {runs:>7}x  {}", kernel.kernel)?;
        }
        writeln!(f, "{:10.3} us 100.0%  one call, with probes", self.call.as_secs_f64() * 1e6)?;
        write!(f, "\npeak memory  {} bytes", self.peak_bytes)
    }
}
