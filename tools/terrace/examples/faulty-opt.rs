//! `terrace-opt` with passes that are wrong on purpose, for the tests of the flags that find such passes.

use std::process::ExitCode;

use terrace::opt::{Driver, PassFlags};
use terrace_core::{Patterns, Rewriter, Rewritten};
use terrace_dialects::graph::{Mul, Sub};
use terrace_passes::Pass;

static PASSES: [&Pass; 3] = [&MISCOMPILE, &CORRUPT, &PANIC];

static MISCOMPILE: Pass = Pass::on_functions("miscompile", "Takes `x - y * z` for `y * z - x`", |body, _| {
    Patterns::default().add(swap).apply(body)
});

fn swap(sub: Sub, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, product) = (sub.lhs(r), sub.rhs(r));
    r.producer::<Mul>(product).filter(|_| r.producer::<Mul>(x).is_none())?;
    let swapped = Sub::build(r, product, x);
    Some(r.replace(sub, [swapped]))
}

static CORRUPT: Pass = Pass::on_functions("corrupt", "Erases products that are still used", |body, _| {
    body.find::<Mul>().into_iter().for_each(|product| body.erase(product));
    Ok(())
});

static PANIC: Pass = Pass::on_functions("panic", "Panics", |_, _| panic!("on purpose"));

fn main() -> ExitCode {
    Driver::new("faulty-opt", terrace::context(), PassFlags::builtin().with_passes(&PASSES)).main()
}
