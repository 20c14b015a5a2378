//! Times a compilation and the calls that follow.

use std::fmt;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, json};
use terrace::{Activity, Backend, DeviceTensor, Error, Executable, Tensor, command};

use crate::arguments::Call;
use crate::{Failure, print};

/// Shorter calls are timed in batches, so that reading the clock does not count.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(20);

pub(crate) fn bench(
    call: &Call,
    budget: Duration,
    as_json: bool,
    profile: bool,
    trace: Option<&Path>,
) -> Result<(), Failure> {
    let (compiler, source) = (call.options.compiler().cache(None), call.options.read(&call.program)?);
    let again = (profile || trace.is_some()).then(|| source.clone());

    // Nothing in this process has touched the registry or the backend yet, so this is a cold start.
    let start = Instant::now();
    let executable = compiler.compile(source)?;
    let mut caller = executable.caller()?;
    let compile_ms = milliseconds(start.elapsed());

    let inputs = command::read_arguments(executable.signature(), &call.inputs)?;
    let (run_us, calls) = median_call(budget, || caller.call(black_box(&inputs)).map(drop))?;
    let device = DeviceFigures::measure(&executable, &inputs, budget)?;
    let arena_bytes = executable.arena_bytes();
    let counted = again.clone().filter(|_| profile && call.options.backend == Backend::GpuSim);
    let counts = counted.map(|source| call.options.unwatched_compiler().count(source, &inputs, None)).transpose()?;
    let measured =
        again.map(|source| call.options.unwatched_compiler().cache(None).profile(source, &inputs)).transpose()?;
    let measured = measured.map(|measured| measured.with_timings(executable.timings().clone()));
    if let Some((path, measured)) = trace.zip(measured.as_ref()) {
        command::write(path, measured.to_chrome_trace().as_bytes())?;
    }
    let measured = measured.filter(|_| profile);
    if !as_json {
        let stages = measured.map(|measured| format!("\n{measured}\n")).unwrap_or_default();
        let counts = counts.map(|counts| format!("\n{counts}")).unwrap_or_default();
        let device = device.map(|device| device.to_string()).unwrap_or_default();
        return print(&format!(
            "compile  {compile_ms:.2} ms\nrun      {run_us:.3} us, the median of {calls} calls\narena    {arena_bytes} bytes\n{device}{stages}{counts}"
        ));
    }
    let mut figures = json!({
        "backend": call.options.backend.name(),
        "compile_ms": compile_ms,
        "run_us": run_us,
        "calls": calls,
        "arena_bytes": arena_bytes,
    });
    if let Some(device) = device {
        figures["device"] = json!(device);
    }
    if let Some(counts) = counts {
        figures["counts"] = serde_json::from_str(&counts.to_json()).unwrap_or_default();
    }
    let details = measured.and_then(|measured| serde_json::from_str::<Map<_, _>>(&measured.to_json()).ok());
    details.into_iter().flatten().for_each(|(name, detail)| figures[name] = detail);
    print(&format!("{figures}\n"))
}

/// The median time of a call in microseconds, and the number of calls that it is taken over.
fn median_call(budget: Duration, mut call: impl FnMut() -> Result<(), Error>) -> Result<(f64, u64), Error> {
    let mut time_batch = |size: u64| {
        let start = Instant::now();
        (0..size).try_for_each(|_| call()).map(|()| start.elapsed())
    };
    // The first call pays for page faults.
    time_batch(1)?;
    let (start, mut batch, mut calls, mut samples) = (Instant::now(), 1, 0, Vec::new());
    while samples.is_empty() || start.elapsed() < budget {
        let time = time_batch(batch)?;
        samples.push(time.as_secs_f64() * 1e6 / batch as f64);
        calls += batch;
        if time < SHORTEST_SAMPLE {
            batch *= 2;
        }
    }
    samples.sort_unstable_by(f64::total_cmp);
    Ok((samples[samples.len() / 2], calls))
}

/// What a repeated call does on a GPU.
#[derive(Serialize)]
struct DeviceFigures {
    #[serde(flatten)]
    activity: Activity,
    kernel_us: f64,
    /// A whole call whose arguments are on the device already, and whose results stay there.
    resident_us: f64,
    arena_bytes: usize,
}

impl DeviceFigures {
    /// Makes calls of its own, if the program runs on a GPU.
    fn measure(executable: &Executable, arguments: &[Tensor], budget: Duration) -> Result<Option<Self>, Error> {
        let Some(arena_bytes) = executable.device_arena_bytes() else { return Ok(None) };
        let mut caller = executable.caller()?;
        let resident = arguments.iter().map(|tensor| executable.upload(tensor)).collect::<Result<Vec<_>, _>>()?;
        let views = Vec::from_iter(resident.iter().map(DeviceTensor::view));
        let (resident_us, _) = median_call(budget, || {
            let results = caller.call_on_device(black_box(&views))?;
            results.first().or(resident.first()).map_or(Ok(()), DeviceTensor::wait).map_err(Error::Run)
        })?;

        // Timing each kernel slows a call down, so it comes last.
        caller.time_kernels(true);
        let (start, mut samples) = (Instant::now(), Vec::new());
        while samples.is_empty() || start.elapsed() < budget {
            caller.call(arguments)?;
            samples.push(caller.activity().unwrap_or_default());
        }
        samples.sort_unstable_by_key(|activity| activity.kernel_time);
        let activity = samples[samples.len() / 2];
        let kernel_us = activity.kernel_time.unwrap_or_default().as_secs_f64() * 1e6;
        Ok(Some(Self { activity, kernel_us, resident_us, arena_bytes }))
    }
}

impl fmt::Display for DeviceFigures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Activity { launches, blocks, uploads, uploaded_bytes, downloads, downloaded_bytes, .. } = self.activity;
        writeln!(f, "device   {} bytes of arena", self.arena_bytes)?;
        writeln!(f, "resident {:.3} us for a call whose arrays stay on the device", self.resident_us)?;
        writeln!(f, "kernels  {:.3} us in {launches} launches of {blocks} blocks in all", self.kernel_us)?;
        writeln!(f, "up       {uploaded_bytes} bytes in {uploads} transfers")?;
        writeln!(f, "down     {downloaded_bytes} bytes in {downloads} transfers")
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
