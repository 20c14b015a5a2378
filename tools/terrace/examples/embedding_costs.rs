//! Measures what embedding costs: a call of a trivial function, a lazy scope, and the memory after many compilations.
//!
//! `cargo run --release --example embedding_costs -- [ROUNDS]`

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use terrace::array::{Array, Function, Lazy};
use terrace::{Compiler, Element, Tensor, View, ViewMut};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The median time of `work` in nanoseconds, over batches of some runs.
fn median_ns(batch: u32, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut time_batch = || {
        let start = Instant::now();
        (0..batch).try_for_each(|_| work()).map(|()| start.elapsed().as_secs_f64() * 1e9 / f64::from(batch))
    };
    let mut samples = (0..201).map(|_| time_batch()).collect::<Result<Vec<_>>>()?;
    samples.sort_by(f64::total_cmp);
    Ok(samples[samples.len() / 2])
}

fn resident_kib() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    Ok(field.ok_or("this system does not tell the resident memory")?.parse()?)
}

fn plus(number: f64) -> Result<Function> {
    Ok(Function::build(|| Array::argument("x", Element::F64, ()) + number)?)
}

fn main() -> Result<()> {
    let rounds: u32 = env::args().nth(1).map_or(Ok(100_000), |text| text.parse())?;

    let (mut caller, arguments) = (terrace::compile(plus(1.0)?)?.caller()?, [Tensor::scalar(2.0)]);
    assert_eq!(caller.call(&arguments)?, [Tensor::scalar(3.0)]);
    let call = median_ns(10_000, || Ok(caller.call(black_box(&arguments)).map(drop)?))?;
    println!("call           {call:8.1} ns");

    let (input, mut output) = ([2.0], [0.0]);
    let call_into = median_ns(10_000, || {
        Ok(caller.call_into(&[View::new(&[], black_box(&input))?], &mut [ViewMut::new(&[], &mut output)?])?)
    })?;
    assert_eq!(output, [3.0]);
    println!("call_into      {call_into:8.1} ns");

    let (mut lazy, x) = (Lazy::default(), Array::from(Tensor::scalar(2.0)));
    let scope = median_ns(100, || Ok(lazy.scope(|| &x + 1.0).value().map(drop)?))?;
    println!("lazy scope     {scope:8.1} ns");

    // Each round is another program, so the cache fills and then turns over.
    let (compiler, start) = (Compiler::default(), Instant::now());
    for round in 1..=rounds {
        let result = compiler.compile(plus(round.into())?)?.run(&arguments)?;
        assert_eq!(result, [Tensor::scalar(2.0 + f64::from(round))]);
        if round % (rounds / 5).max(1) == 0 || round == rounds / 100 {
            println!("after {round:6} rounds of compile, run and drop: {} KiB", resident_kib()?);
        }
    }
    println!("one round      {:8.1} us", start.elapsed().as_secs_f64() * 1e6 / f64::from(rounds));
    Ok(())
}
