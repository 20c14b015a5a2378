//! Canonicalization: local rewrites that bring ops to their simplest form.
//!
//! Every rewrite keeps NaN, the infinities and the sign of zero. None drops the check of an index or of a dynamic shape
//! from a value that is still used. `fast-math` adds rewrites that hold only of real numbers.
//!
//! ```text
//! %n = graph.neg %y : f32
//! %p = graph.mul %one, %x : f32    =>    %r = graph.sub %x, %y : f32
//! %r = graph.add %p, %n : f32
//! ```

mod algebra;
mod broadcasts;
mod casts;
mod control;
mod elements;
mod facts;
mod fast_math;
mod fold;
mod indices;
mod layout;
mod ranges;
mod upstream;
mod windows;

use terrace_core::{Body, Op, Patterns, Result, Rewriter, Rewritten, Scalar, Value};
use terrace_dialects::graph::{self, Function, filled_like};

pub(crate) use self::facts::{
    constant_size, given_sizes, holds_one, is_never_negative_zero, long_dimensions, passes_on_no_negative_zero,
    same_shape, same_size,
};
use crate::complex::holds_complex;
use crate::{Options, Pass};

/// The pass `canonicalize`, which applies the patterns of every dialect.
pub static CANONICALIZE: Pass =
    Pass::on_functions("canonicalize", "Folds constants and simplifies ops, exactly", canonicalize);

pub(crate) static FAST_MATH: Pass =
    Pass::on_functions("fast-math", "Canonicalizes, and simplifies floating point as if it were exact", fast_math);

fn canonicalize(body: &mut Body, _: &Options) -> Result<()> {
    apply(&body.context().canonicalizations(), body)
}

fn fast_math(body: &mut Body, _: &Options) -> Result<()> {
    let mut patterns = Patterns::clone(&body.context().canonicalizations());
    fast_math::register(&mut patterns);
    apply(&patterns, body)
}

/// The patterns know only real numbers, so a function with others waits for `split-complex`.
fn apply(patterns: &Patterns, body: &mut Body) -> Result<()> {
    if holds_complex(body) { Ok(()) } else { patterns.apply(body) }
}

pub(super) fn register(patterns: &mut Patterns) {
    fold::register(patterns);
    algebra::register(patterns);
    casts::register(patterns);
    ranges::register(patterns);
    indices::register(patterns);
    layout::register(patterns);
    broadcasts::register(patterns);
    windows::register(patterns);
    elements::register(patterns);
    control::register(patterns);
    upstream::register(patterns);
}

/// Replaces an op by a function of some values.
fn replace_by(r: &mut Rewriter, op: impl Into<Op>, function: Function, operands: &[Value]) -> Rewritten {
    let value = graph::apply(r, function, operands);
    r.replace(op, [value])
}

/// Replaces an elementwise op by one whose elements are all an integer.
fn replace_by_number(r: &mut Rewriter, op: impl Into<Op>, number: i64) -> Rewritten {
    let op = op.into();
    let (model, element) = (r.operands(op)[0], r.ty(r.result(op)).element());
    let value = filled_like(r, model, Scalar::int(element, number));
    r.replace(op, [value])
}
