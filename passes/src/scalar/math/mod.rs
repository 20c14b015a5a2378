//! Expands elementary functions of `f32` and `f64` scalars and vectors into arithmetic, which vectorizes.
//!
//! Each is within 3 ULP over its whole range, with or without fused multiply-adds, and keeps subnormals, signed zeros,
//! infinities and NaN. Only the sine and cosine branch: they leave huge arguments to the op itself. For a target
//! without a maths library, `library=false` expands that too, and every other function that would be a call.
//!
//! ```text
//! %y = graph.rsqrt %x : f32    =>    %root = graph.sqrt %x : f32
//!                                    %y = graph.div %one, %root : f32
//! ```
//!
//! The formulas suit 128-bit x86 vectors, which have no conversion, arithmetic shift or minimum for 64-bit integers.

mod coefficients;
mod exponential;
mod library;
mod logarithm;
mod pair;
mod trigonometric;

use terrace_core::{Body, Element, Op, Result, Scalar, Traits};
use terrace_dialects::graph::{self, Function};

use super::formula::{Operand, Term, expand};
use crate::{Options, Pass, PassOption};

/// The values of more formulas than this would not fit in registers.
const MAX_INTERLEAVED: usize = 2;

pub(super) static EXPAND_MATH: Pass =
    Pass::on_functions("expand-math", "Expands elementary functions of scalars and vectors into arithmetic", run)
        .with_options(&[
            PassOption::flag("fma", true, "Whether to use fused multiply-adds"),
            PassOption::flag(
                "library",
                true,
                "Whether the target has a maths library, for the functions that are rare",
            ),
        ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let (fma, library) = (options.flag("fma"), options.flag("library"));
    if !library {
        expand_calls(body);
    }
    for op in body.walk() {
        let Some(formula) = graph::function(body, op).and_then(formula).filter(|_| !body.is_erased(op)) else {
            continue;
        };
        let ty = body.ty(body.result(op));
        if ty.is_tensor() || ty.element().is_half() {
            continue;
        }
        let run = independent_run(body, op);
        let end = body.next(run[run.len() - 1]).expect("a terminator follows");
        let expand_one = |op: Op| {
            let (before, after) = (body.previous(op), body.next(op));
            expand(body, op, |operands| formula(Arithmetic { element: ty.element(), fma, library }, operands[0]));
            let made = std::iter::successors(after, |&op| body.previous(op)).skip(1);
            made.take_while(|&op| Some(op) != before && !body.has(op, Traits::CONSTANT)).collect()
        };
        let expansions = run.into_iter().map(expand_one).collect();
        interleave(body, expansions, end);
    }
    Ok(())
}

fn expand_calls(body: &mut Body) {
    for op in body.walk() {
        if let Some(function) = graph::function(body, op).filter(|function| library::FUNCTIONS.contains(function))
            && let ty = body.ty(body.result(op))
            && !ty.is_tensor()
            && matches!(ty.element(), Element::F32 | Element::F64)
        {
            expand(body, op, |operands| library::apply(function, operands));
        }
    }
}

/// An op and those just after it that apply the same function to the same type, none of them to another's result.
fn independent_run(body: &Body, first: Op) -> Vec<Op> {
    let mut run = vec![first];
    while let Some(next) = body.next(run[run.len() - 1]).filter(|_| run.len() < MAX_INTERLEAVED)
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
        Function::Exp => exponential::exp,
        Function::Expm1 => exponential::expm1,
        Function::Logistic => exponential::logistic,
        Function::Tanh => exponential::tanh,
        Function::Erf => exponential::erf,
        Function::Log => logarithm::log,
        Function::Log1p => logarithm::log1p,
        Function::Sin => trigonometric::sin,
        Function::Cos => trigonometric::cos,
        Function::Rsqrt => |_, x| 1.0.like(x) / x.apply(Function::Sqrt, &[]),
        Function::Round => round,
        _ => return None,
    })
}

/// Adding a whole half would carry the number just below it up to 1.
fn round(math: Arithmetic, x: Term) -> Term {
    let almost_half = Scalar::from_bits(math.element, math.bits_of(0.5) as u64 - 1);
    (x + almost_half.like(x).copy_sign(x)).apply(Function::Trunc, &[])
}

/// Constants for `f32` and for `f64`. A polynomial's coefficients start with that of degree 0.
struct Table {
    single: &'static [f64],
    double: &'static [f64],
}

/// The floating-point format that a formula is written for, and the steps that the formulas share.
#[derive(Clone, Copy)]
struct Arithmetic {
    element: Element,
    fma: bool,
    library: bool,
}

impl Arithmetic {
    fn pick<T>(self, single: T, double: T) -> T {
        if self.element == Element::F32 { single } else { double }
    }

    fn constants(self, table: &Table) -> &'static [f64] {
        self.pick(table.single, table.double)
    }

    fn fraction_bits(self) -> i64 {
        self.pick(23, 52)
    }

    fn exponent_bias(self) -> i64 {
        self.pick(127, 1023)
    }

    fn bits_of(self, value: f64) -> i64 {
        Scalar::float(self.element, value).bits() as i64
    }

    /// The least number from which on only integers can be represented.
    fn first_without_fraction(self) -> f64 {
        (1_i64 << self.fraction_bits()) as f64
    }

    /// `x * y + z`.
    fn mul_add<'a>(self, x: Term<'a>, y: impl Operand<'a>, z: impl Operand<'a>) -> Term<'a> {
        if self.fma { x.apply(Function::Fma, &[y.like(x), z.like(x)]) } else { x * y + z }
    }

    /// The integer nearest to `x * scale`, and an integer whose low bits are that plus `offset`.
    ///
    /// Adding a large number pushes the fraction out, and leaves the integer at the bottom of the sum's bits.
    fn nearest_integer(self, x: Term, scale: f64, offset: i64) -> (Term, Term) {
        let large = 1.5 * self.first_without_fraction() + offset as f64;
        let sum = self.mul_add(x, scale, large);
        (sum - large, sum.bits())
    }

    /// `x - quotient * divisor`, where the divisor is `scale` times the sum of its pieces, as in Cody and Waite's method.
    fn remainder<'a>(self, x: Term<'a>, quotient: Term<'a>, scale: f64, pieces: &Table) -> Term<'a> {
        self.constants(pieces).iter().fold(x, |rest, &piece| self.mul_add(quotient, -scale * piece, rest))
    }

    /// A polynomial, by Estrin's scheme: neighbouring terms pair up into a polynomial in `x²`, and so on.
    fn estrin<'a>(self, x: Term<'a>, terms: &[impl Operand<'a>]) -> Term<'a> {
        // For three terms Horner's rule is no deeper, and needs no square.
        if terms.len() <= 3 { self.horner(x, terms) } else { self.estrin(x * x, &self.pairs(x, terms)) }
    }

    fn pairs<'a>(self, x: Term<'a>, terms: &[impl Operand<'a>]) -> Vec<Term<'a>> {
        terms.chunks(2).map(|pair| self.horner(x, pair)).collect()
    }

    fn horner<'a>(self, x: Term<'a>, terms: &[impl Operand<'a>]) -> Term<'a> {
        let from_highest = terms.iter().rev().map(|term| term.like(x));
        from_highest.reduce(|sum, term| self.mul_add(x, sum, term)).expect("a polynomial has terms")
    }

    /// `P(x)`.
    fn polynomial<'a>(self, x: Term<'a>, coefficients: &Table) -> Term<'a> {
        self.estrin(x, self.constants(coefficients))
    }

    /// `r + r² P(r)`.
    fn near_identity<'a>(self, r: Term<'a>, coefficients: &Table) -> Term<'a> {
        let square = r * r;
        self.mul_add(square, self.estrin(square, &self.pairs(r, self.constants(coefficients))), r)
    }

    /// `r + r³ P(r²)`, where `P(0)` is negative.
    fn odd_polynomial<'a>(self, r: Term<'a>, coefficients: &Table) -> Term<'a> {
        // A cube of -0 would change sign in the product, and turn the sum into +0.
        let square = r * r;
        let cube = self.mul_add(r, square, 0.0);
        self.mul_add(cube, self.polynomial(square, coefficients), r)
    }
}
