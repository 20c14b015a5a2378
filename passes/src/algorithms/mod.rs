//! Writes out the ops that stand for a whole algorithm: the factorizations, the triangular solve and the sort.
//!
//! A small problem of static size becomes straight-line code on scalars, which stays in registers inside a loop:
//!
//! ```text
//!                                                 %l00 = graph.sqrt %a00
//! %l = graph.cholesky %a : tensor<2x2xf64>   =>   %l10 = graph.div %a10, %l00
//!                                                 ...
//!                                                 %l = graph.from_elements %l00, %zero, %l10, %l11
//! ```
//!
//! Any other becomes loops, unless `call-routines` has given it to the [`library`] before, or it is a sort for a GPU's
//! whole grid. Both forms round as the interpreter does. It is always legal, once the checks are explicit.
//!
//! Of the decompositions, only a small real QR is written out. It may round otherwise, as a regrouped sum does.

mod arg_reductions;
mod arg_sort;
mod elimination;
mod fourier;
mod householder;
mod library;
mod merge_sort;
mod packing;
mod panels;
mod selection;
mod sort_keys;
mod unrolled;

use terrace_core::{Body, Builder, Context, Conversion, Dim, Op, Result, Rewriter, Rewritten, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{
    self, ArgSort, Cholesky, Decomposition, Function, Lu, Predicate, Qr, Sort, TriangularSolve,
};

use crate::gpu::{has_grid, sorts_on_grid};
use crate::rounding::in_f32;
use crate::{Options, Pass, PassOption};

pub(crate) use self::arg_reductions::SPLIT_ARG_REDUCTIONS;
pub(crate) use self::arg_sort::searches;
pub(crate) use self::merge_sort::rounds;
pub(crate) use self::packing::{Packing, is_less};
pub(crate) use self::panels::FACTOR_BY_PANELS;
pub(crate) use self::sort_keys::{Key, SORT_BY_KEYS, compares_words};

pub(crate) static EXPAND_ALGORITHMS: Pass =
    Pass::on_functions("expand-algorithms", "Writes out factorizations, solves and sorts", run).with_options(&[
        PassOption::int("max-work", MAX_WORK, 0..=65536, "The most simple instructions that an op is unrolled to"),
    ]);

/// Beyond this many instructions, a call of the library is about as quick and far quicker to compile. An estimate: it
/// takes in a Cholesky factorization of up to 11 rows, and an LU of up to 6.
const MAX_WORK: i64 = 512;

pub(crate) fn register(context: &mut Context) {
    arg_sort::register(context);
    fourier::register(context);
    library::register(context);
    context
        .canonicalizations_mut()
        .add(|op: Cholesky, r| widen(r, op.op()))
        .add(|op: Lu, r| widen(r, op.op()))
        .add(|op: TriangularSolve, r| widen(r, op.op()));
}

/// Writes out an op, and gives its results.
type Form<T> = fn(T, &mut Builder) -> Vec<Value>;

/// The ways to write out one kind of op.
trait Algorithm: Copy + Into<Op> {
    const UNROLLED: Form<Self>;
    const LOOPED: Form<Self>;

    /// About how many instructions one problem of the batch is unrolled to, if its sizes are static.
    fn work(self, body: &Body) -> Option<i64>;
}

/// The number of rows and columns of some matrices, each if it is static. Neither is so large that its cube overflows.
fn sides(body: &Body, matrices: Value) -> [Option<i64>; 2] {
    let sides = body.ty(matrices).shape().last_chunk().expect("the op was verified");
    sides.map(|side: Dim| side.get().map(|side| side.min(1 << 16)))
}

impl Algorithm for Cholesky {
    const UNROLLED: Form<Self> = unrolled::cholesky;
    const LOOPED: Form<Self> = elimination::cholesky;

    fn work(self, body: &Body) -> Option<i64> {
        sides(body, self.matrix(body))[0].map(|n| n * n * (n + 12) / 6)
    }
}

impl Algorithm for Lu {
    const UNROLLED: Form<Self> = unrolled::lu;
    const LOOPED: Form<Self> = elimination::lu;

    fn work(self, body: &Body) -> Option<i64> {
        let [m, n] = sides(body, self.matrix(body));
        m.zip(n).map(|(m, n)| m * (n + 1) * (m.min(n) + 1) * 3 / 2)
    }
}

/// A solve with more columns than this is unrolled for one, and repeats that in vectors. An estimate: five columns of
/// five rows are the most that `scalarize` keeps in registers.
const MAX_COLUMNS: i64 = 5;

impl Algorithm for TriangularSolve {
    const UNROLLED: Form<Self> =
        |op, b| unrolled::solve(op, b, sides(b, op.rhs(b))[1].filter(|&columns| columns <= MAX_COLUMNS));
    const LOOPED: Form<Self> = elimination::solve;

    fn work(self, body: &Body) -> Option<i64> {
        let [n, columns] = sides(body, self.rhs(body));
        n.map(|n| n * (n + 2) * (columns.unwrap_or(MAX_COLUMNS).min(MAX_COLUMNS) + 1) / 2)
    }
}

impl Algorithm for Sort {
    const UNROLLED: Form<Self> = unrolled::sort;
    const LOOPED: Form<Self> = merge_sort::sort;

    fn work(self, body: &Body) -> Option<i64> {
        let length = body.ty(body.result(self)).shape()[self.dimension(body)].get()?.min(1 << 16);
        let exchange = body.nested(self.op()).len() + 2 * self.inputs(body).len();
        Some(length * length / 2 * exchange as i64)
    }
}

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let max_work = options.int("max-work");
    let target = *options.target();
    let is_sort = |body: &Body, op| {
        body.cast::<Sort>(op).is_some_and(|sort| !sorts_on_grid(body, sort, &target)) || body.is::<ArgSort>(op)
    };
    Conversion::new(|body, op| is_elimination(body, op) || is_unrolled(body, op) || is_sort(body, op))
        .lower(|op: ArgSort, b| {
            let is_for_grid = has_grid(b, op.op(), &target) && !arg_sort::is_searched_on_gpu(op, b);
            let positions = if is_for_grid { selection::expand(op, b, &target) } else { arg_sort::expand(op, b) };
            Ok(b.replace(op, [positions]))
        })
        .lower(|op: Qr, b| {
            let results = householder::qr(op, b);
            Ok(b.replace(op, results))
        })
        .lower(|op: Cholesky, b| expand(op, b, max_work))
        .lower(|op: Lu, b| expand(op, b, max_work))
        .lower(|op: TriangularSolve, b| expand(op, b, max_work))
        .lower(|op: Sort, b| expand(op, b, max_work))
        .apply(body)
}

/// Whether an op is a factorization or a solve.
pub(crate) fn is_on_matrices(body: &Body, op: Op) -> bool {
    is_elimination(body, op) || body.interface::<Decomposition>(op).is_some()
}

/// Whether an op is a decomposition that is small enough to be written out. An estimate: up to 8 by 8, or 12 by 6.
pub(crate) fn is_unrolled(body: &Body, op: Op) -> bool {
    /// The instructions that make one reflector, apart from those for each row.
    const REFLECTOR: i64 = 12;
    let (true, &[matrix]) = (body.is::<Qr>(op), body.operands(op)) else { return false };
    let [Some(m), Some(n)] = sides(body, matrix) else { return false };
    let steps = m.min(n);
    steps * ((m - steps / 3) * n + REFLECTOR) <= MAX_WORK
}

/// Whether a sort's lines are short enough to be written out.
pub(crate) fn is_unrolled_sort(body: &Body, sort: Sort) -> bool {
    sort.work(body).is_some_and(|work| work <= MAX_WORK)
}

fn is_elimination(body: &Body, op: Op) -> bool {
    body.is::<Cholesky>(op) || body.is::<Lu>(op) || body.is::<TriangularSolve>(op)
}

/// Makes an op on `f16` or `bf16` compute in `f32`.
fn widen(b: &mut Builder, op: Op) -> Option<Rewritten> {
    if !is_elimination(b, op) || !b.ty(b.result(op)).element().is_half() {
        return None;
    }
    let results = in_f32(b, op);
    Some(b.replace(op, results))
}

fn expand<T: Algorithm>(op: T, b: &mut Rewriter, max_work: i64) -> Result<Rewritten> {
    if let Some(widened) = widen(b, op.into()) {
        return Ok(widened);
    }
    let results =
        if op.work(b).is_some_and(|work| work <= max_work) { (T::UNROLLED)(op, b) } else { (T::LOOPED)(op, b) };
    Ok(b.replace(op, results))
}

/// `rest - x * y`.
fn less_product(b: &mut Builder, rest: Value, x: Value, y: Value) -> Value {
    let product = crate::rounding::fusible_product(b, x, y);
    graph::Sub::build(b, rest, product)
}

/// Whether the last element of a Cholesky factor shows the matrix to be positive definite. Any earlier failure has
/// spread to it as NaN.
fn is_definite(b: &mut Builder, last: Value) -> Value {
    formula(b, [last], |[last]| last.gt(0.0))
}

/// What a column is divided by. Below a pivot of zero there is nothing to eliminate.
fn divisor(b: &mut Builder, pivot: Value) -> Value {
    formula(b, [pivot], |[pivot]| pivot.unless(pivot.eq(0.0), 1.0))
}

/// The better of two candidates for a pivot, each a magnitude and a row. The first wins a tie.
fn better_pivot(b: &mut Builder, best: [Value; 2], next: [Value; 2]) -> [Value; 2] {
    let wins = graph::apply(b, Function::Compare(Predicate::Gt), &[next[0], best[0]]);
    [0, 1].map(|part| graph::Select::build(b, wins, next[part], best[part]))
}
