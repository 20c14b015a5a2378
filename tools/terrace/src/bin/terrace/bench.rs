//! Times a compilation and the calls that follow.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Map, json};
use terrace::{Caller, Error, Tensor};

use crate::arguments::{self, Call};
use crate::{Failure, inputs, print};

const BUDGET: Duration = Duration::from_millis(500);
/// Shorter calls are timed in batches, so that reading the clock does not count.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(20);

pub(crate) fn bench(call: &Call, as_json: bool, profile: bool) -> Result<(), Failure> {
    let (compiler, source) = (call.options.compiler()?, call.options.read(&call.program)?);

    // Nothing in this process has touched the registry or the backend yet, so this is a cold start.
    let start = Instant::now();
    let executable = compiler.compile(source)?;
    let mut caller = executable.caller()?;
    let compile_ms = milliseconds(start.elapsed());

    let (run_us, calls) = median_call(&mut caller, &inputs::bind(executable.signature(), &call.inputs)?)?;
    let (arena_bytes, timings) = (executable.arena_bytes(), executable.timings());
    if !as_json {
        let stages = if profile { format!("\n{timings}\n") } else { String::new() };
        return print(&format!(
            "compile  {compile_ms:.2} ms\nrun      {run_us:.3} us, the median of {calls} calls\narena    {arena_bytes} bytes\n{stages}"
        ));
    }
    let mut figures = json!({
        "backend": arguments::name(&call.options.backend),
        "compile_ms": compile_ms,
        "run_us": run_us,
        "calls": calls,
        "arena_bytes": arena_bytes,
    });
    if profile {
        let stages = timings.stages().iter().map(|&(name, time)| (name.to_owned(), milliseconds(time).into()));
        figures["compile_stages_ms"] = stages.collect::<Map<_, _>>().into();
    }
    print(&format!("{figures}\n"))
}

/// The median time of a call in microseconds, and the number of calls that it is taken over.
fn median_call(caller: &mut Caller, arguments: &[Tensor]) -> Result<(f64, u64), Error> {
    let mut time_batch = |size: u64| {
        let start = Instant::now();
        (0..size).try_for_each(|_| caller.call(black_box(arguments)).map(drop)).map(|()| start.elapsed())
    };
    // The first call pays for page faults.
    time_batch(1)?;
    let (start, mut batch, mut calls, mut samples) = (Instant::now(), 1, 0, Vec::new());
    while samples.is_empty() || start.elapsed() < BUDGET {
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

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
