//! Expands elementary functions of `f32` and `f64` scalars and vectors into arithmetic, which vectorizes.
//!
//! The formulas are those of [`terrace_formulas`]. Only the sine and cosine branch: they leave huge arguments to the op
//! itself. For a target without a maths library, `library=false` expands that too, and every other function that would be
//! a call. With a library, those are expanded only if wide vectors apply them.
//!
//! A block with thousands of scalar functions keeps them, and they become calls of the same formulas in the runtime.
//! Expanded, they would take fifty times the memory to compile, and would not fit in the instruction cache.
//!
//! ```text
//! %y = graph.rsqrt %x : f32    =>    %root = graph.sqrt %x : f32
//!                                    %y = graph.div %one, %root : f32
//! ```

mod library;
mod pair;

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Element, Op, Result, Scalar, Traits};
use terrace_dialects::build::formula::{Operand, Term, expand};
use terrace_dialects::graph::{self, Function};
use terrace_formulas::{Arithmetic, exponential, logarithm, trigonometric};

pub(crate) use self::library::is_expanded_in_vectors;
use crate::cost::machine;
use crate::{Options, Pass, PassOption};

// The default of `max-scalars` is a guard, which keeps the backend's memory linear in long straight-line code.
pub(crate) static EXPAND_MATH: Pass =
    Pass::on_functions("expand-math", "Expands elementary functions of scalars and vectors into arithmetic", run)
        .with_options(&[
            PassOption::overriding("fma", "fma"),
            PassOption::overriding("library", "math-library"),
            PassOption::int(
                "max-scalars",
                2048,
                0..=i64::MAX,
                "The most scalar functions in a block that are worth expanding",
            ),
        ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let fma = options.target().has_fma;
    let library = options.target().has_math_library;
    library::expand_calls(body, options.target(), options.int("max-scalars"));
    let callable = callable_by_block(body);
    let is_crowded =
        |block: Block| library && callable.get(&block).is_some_and(|&count| count > options.int("max-scalars"));
    for op in body.walk() {
        let function = graph::function(body, op).filter(|_| !body.is_erased(op));
        let Some((function, formula)) = function.zip(function.and_then(formula)) else { continue };
        let ty = body.ty(body.result(op));
        if ty.is_tensor() || ty.element().is_half() {
            continue;
        }
        if is_callable(body, op) && body.parent(op).is_some_and(is_crowded) {
            continue;
        }
        let run = independent_run(body, op, machine::formulas_in_registers(options.target()));
        // Only a block of an unregistered op can end here, and no backend takes that.
        let Some(end) = body.next(run[run.len() - 1]) else { continue };
        let expand_one = |op: Op| {
            let (before, after) = (body.previous(op), body.next(op));
            let math = Arithmetic { is_single: ty.element() == Element::F32, fma };
            expand(body, op, |operands| {
                let (x, usual) = (operands[0], formula(math, operands[0]));
                let in_full = || if library { x.apply(function, &[]) } else { library::apply(function, &[x]) };
                match function {
                    Function::Sin | Function::Cos => {
                        usual.unless_rarely(x.abs().gt(trigonometric::limit(math)), in_full)
                    }
                    _ => usual,
                }
            });
            let made = std::iter::successors(after, |&op| body.previous(op)).skip(1);
            made.take_while(|&op| Some(op) != before && !body.has(op, Traits::CONSTANT)).collect()
        };
        let expansions = run.into_iter().map(expand_one).collect();
        interleave(body, expansions, end);
    }
    Ok(())
}

/// Whether an op is a function of a scalar, whose formula the runtime has too.
fn is_callable(body: &Body, op: Op) -> bool {
    use Function::{Cos, Erf, Exp, Expm1, Log, Log1p, Sin, Tanh};
    matches!(graph::function(body, op), Some(Exp | Expm1 | Tanh | Erf | Log | Log1p | Sin | Cos))
        && body.ty(body.result(op)).is_scalar()
}

/// How many such ops each block has.
fn callable_by_block(body: &Body) -> FxHashMap<Block, i64> {
    let mut counts = FxHashMap::default();
    for block in body.walk().into_iter().filter(|&op| is_callable(body, op)).filter_map(|op| body.parent(op)) {
        *counts.entry(block).or_default() += 1;
    }
    counts
}

/// An op and those just after it that apply the same function to the same type, none of them to another's result.
fn independent_run(body: &Body, first: Op, most: usize) -> Vec<Op> {
    let mut run = vec![first];
    while let Some(next) = body.next(run[run.len() - 1]).filter(|_| run.len() < most)
        && body.info(next) == body.info(first)
        && body.ty(body.result(next)) == body.ty(body.result(first))
        && body.definer(body.operands(next)[0]).is_none_or(|source| !run.contains(&source))
    {
        run.push(next);
    }
    run
}

/// Puts expansions, each listed from its last op, in lockstep. A formula is one long chain, and a processor sees too
/// few instructions at a time to overlap chains that follow each other.
fn interleave(body: &mut Body, mut expansions: Vec<Vec<Op>>, end: Op) {
    while expansions.len() > 1 && expansions.iter().any(|ops| !ops.is_empty()) {
        expansions.iter_mut().filter_map(Vec::pop).for_each(|op| body.move_before(op, end));
    }
}

fn formula(function: Function) -> Option<fn(Arithmetic, Term) -> Term> {
    Some(match function {
        Function::Exp => |math, x| exponential::exp(math, x),
        Function::Expm1 => |math, x| exponential::expm1(math, x),
        Function::Logistic => |math, x| exponential::logistic(math, x),
        Function::Tanh => |math, x| exponential::tanh(math, x),
        Function::Erf => |math, x| exponential::erf(math, x),
        Function::Log => |math, x| logarithm::log(math, x),
        Function::Log1p => |math, x| logarithm::log1p(math, x),
        Function::Sin => |math, x| trigonometric::sin(math, x),
        Function::Cos => |math, x| trigonometric::cos(math, x),
        Function::Rsqrt => |_, x| 1.0 / x.sqrt(),
        Function::Round => round,
        _ => return None,
    })
}

/// Adding a whole half would carry the number just below it up to 1.
fn round(math: Arithmetic, x: Term) -> Term {
    let almost_half = Scalar::from_bits(x.element(), math.bits_of(0.5) as u64 - 1);
    (x + almost_half.beside(x).copy_sign(x)).trunc()
}
