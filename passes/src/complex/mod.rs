//! Turns each complex value into two real ones, so that no later pass or backend needs to know complex types.
//!
//! ```text
//! %w = graph.mul %z, %z : tensor<4xcomplex<f32>>    =>    %re = graph.sub %xx, %yy : tensor<4xf32>
//!                                                         %im = graph.add %xy, %yx : tensor<4xf32>
//! ```
//!
//! An op's [`Splitting`] says how. An op that only moves numbers is repeated for each part, an elementwise one becomes its
//! formula, and one with regions carries two values for one. Where values leave the function they are packed into
//! [pairs](terrace_dialects::pairs), which have the bytes of the complex tensor.

mod boundaries;
mod derivatives;
mod regions;
mod rules;

use rustc_hash::FxHashMap;
use terrace_core::{Body, Builder, Context, Module, Op, Result, Type, Value, bail, ensure};
use terrace_dialects::build::complex::Parts;
use terrace_dialects::graph::{self, float_like};

use crate::loops::raise_running_totals;
use crate::support::Leaves;
use crate::{Options, Pass, PassOption};

/// The pass `split-complex`, which turns each complex value into two real ones.
pub static SPLIT_COMPLEX: Pass = Pass::on_module("split-complex", "Turns each complex value into two real ones", run)
    .with_options(&[PassOption::flag(
        "reassociate",
        false,
        "Whether a sum of products may leave out a factor's imaginary part that is known to be zero",
    )]);

/// An interface: how an op with complex operands or results works on their parts.
#[derive(Clone, Copy)]
pub struct Splitting(fn(Op, &mut Builder, &mut Splitter) -> Result<()>);

impl Splitting {
    /// For an op that is linear over the real numbers in all its complex operands together, and gives only complex results.
    /// It is repeated for each part.
    pub const EACH_PART: Self = Self(rules::each_part);

    /// For an op that takes any number of values, and only passes them to its regions and results. It gets two for one.
    pub const PASSES_ON: Self = Self(regions::pass_on);

    /// A rule that builds the op's results from [`Splitter::parts`], and gives them to [`Splitter::replace`].
    pub const fn new(rule: fn(Op, &mut Builder, &mut Splitter) -> Result<()>) -> Self {
        Self(rule)
    }
}

pub(crate) fn register(context: &mut Context) {
    boundaries::register(context);
    regions::register(context);
    rules::register(context);
}

fn run(module: &mut Module, options: &Options) -> Result<()> {
    if !module.bodies().iter().any(|body| holds_complex(body) || boundaries::declares_complex(body)) {
        return Ok(());
    }
    derivatives::conjugate_cotangents(module)?;
    for body in module.bodies_mut() {
        let mut splitter = Splitter { skips_zeros: options.flag("reassociate"), ..Splitter::default() };
        splitter.split(body)?;
    }
    Ok(())
}

/// Whether a function has a complex value.
pub(crate) fn holds_complex(body: &Body) -> bool {
    body.has_value_of(Type::is_complex)
}

/// The error of a pass that knows only real numbers, if a function has others.
pub(crate) fn refuse_complex(body: &Body) -> Result<()> {
    if holds_complex(body) {
        return Err(body.error(body.root(), "this function has complex values").with_note("run `split-complex` first"));
    }
    Ok(())
}

/// The state of `split-complex` in one function.
#[derive(Default)]
pub struct Splitter {
    /// The real and the imaginary part of each complex value so far.
    leaves: Leaves,
    /// The pairs that a value was unpacked from.
    pairs: FxHashMap<Value, Value>,
    /// The ops to erase at the end, when their users are gone too.
    replaced: Vec<Op>,
    skips_zeros: bool,
}

impl Splitter {
    /// The parts of an operand. A real one is its own real part.
    pub fn parts(&self, value: Value) -> Parts {
        let leaves = self.leaves.of(&[value]);
        Parts { real: leaves[0], imag: leaves.get(1).copied() }
    }

    /// Replaces an op, given the parts of each of its results.
    pub fn replace(&mut self, b: &mut Builder, op: Op, results: impl IntoIterator<Item = Parts>) {
        for (result, parts) in b.results(op).to_vec().into_iter().zip(results) {
            if b.ty(result).is_complex() {
                self.define(b, result, parts);
            } else {
                b.replace_uses(result, parts.real);
            }
        }
        self.replaced.push(op);
    }

    fn define(&mut self, b: &mut Builder, value: Value, parts: Parts) {
        self.leaves.insert(value, vec![parts.real, parts.imag.unwrap_or_else(|| float_like(b, parts.real, 0.0))]);
    }

    /// The parts of an operand, without an imaginary part that is known to be +0.
    fn nonzero_parts(&self, body: &Body, value: Value) -> Parts {
        let Parts { real, imag } = self.parts(value);
        Parts { real, imag: imag.filter(|&imag| graph::uniform(body, imag).is_none_or(|number| number.is_true())) }
    }

    fn split(&mut self, body: &mut Body) -> Result<()> {
        // The windows of a running product could not be told once they hold two tensors.
        raise_running_totals(body, self.skips_zeros, |element| element.is_complex());
        body.find().into_iter().try_for_each(|reduce| boundaries::expand_all_reduce(body, reduce))?;
        let (root, ops) = (body.root(), body.walk());
        boundaries::open(body, self).map_err(|error| error.at(body.location(root)))?;
        for op in ops {
            // A rule may have dealt with all that an op holds.
            if !self.replaced.last().is_some_and(|&replaced| body.is_within(op, replaced)) {
                self.split_op(body, op).map_err(|error| error.at(body.location(op)))?;
            }
        }
        self.replaced.iter().rev().for_each(|&op| body.erase(op));
        Ok(())
    }

    fn split_op(&mut self, body: &mut Body, op: Op) -> Result<()> {
        let arguments = body.blocks(op).iter().flat_map(|&block| body.arguments(block));
        let values = body.operands(op).iter().chain(body.results(op)).chain(arguments);
        let mut types = values.map(|&value| body.ty(value)).filter(|ty| ty.is_complex()).peekable();
        if types.peek().is_none() {
            return Ok(());
        }
        types.try_for_each(check_type)?;
        let Some(Splitting(rule)) = body.interface(op) else {
            bail!("cannot compile `{}` on complex numbers", body.name(op));
        };
        rule(op, &mut Builder::before(body, op), self)
    }
}

fn check_type(ty: Type) -> Result<()> {
    ensure!(ty.is_scalar() || ty.is_tensor(), "only scalars and tensors can be complex, and not {ty}");
    Ok(())
}

/// The type of either part.
fn part_type(ty: Type) -> Type {
    ty.with_element(ty.element().part())
}
