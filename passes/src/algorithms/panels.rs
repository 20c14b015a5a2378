//! Takes a large factorization or triangular solve a panel of columns at a time, as LAPACK does.
//!
//! ```text
//!                             scan.for %k = 0 to 512 step 32 state(%rest = %a) {
//! %l = graph.cholesky %a  =>    %panel = the factor's columns from %k, by a loop of 32 small steps
//!                               scan.yield %rest - %panel * transpose(%panel), with %panel in its place
//!                             }
//! ```
//!
//! On a GPU a panel's loop is one kernel and the rest is a tiled product, so a panel takes a few launches where each of
//! its columns would otherwise. It regroups sums, and is legal once the checks are explicit.
//!
//! All panels have the same sizes. Where the last reaches beyond the matrix, what it computes there is never used.

use terrace_core::{Affine, Body, Builder, Op, Result, Scalar, Value};
use terrace_dialects::graph::{self, Cholesky, Function, Lu, Predicate, TriangularSolve, float_like};
use terrace_dialects::scan::For;
use terrace_dialects::{index, shape};

use super::elimination::{self, Batch, Problem};
use super::{is_elimination, sides};
use crate::cost::{estimate, points};
use crate::rounding::fusible_product;
use crate::{Options, Pass, PassOption};

pub(crate) static FACTOR_BY_PANELS: Pass =
    Pass::on_functions("factor-by-panels", "Takes large factorizations and solves a panel of columns at a time", run)
        .with_options(&[PassOption::int("width", WIDTH, 1..=256, "The most columns in a panel")]);

/// An estimate: a warp's worth, whose square takes 8 KiB of shared memory in `f64`.
const WIDTH: i64 = 32;

/// The fewest rows below the diagonal that a block takes of a Cholesky panel. An estimate: with fewer, a step is no quicker.
const MIN_SLAB: i64 = 8;

/// The elements of an LU panel, all of which one block takes. An estimate: 32 KiB of shared memory in `f64`.
const LU_PANEL: i64 = 4096;

/// The fewest columns of an LU panel, however tall. An estimate: fewer would not repay the launches around it.
const MIN_LU_WIDTH: i64 = 8;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let width = options.int("width");
    for op in Vec::from_iter(body.walk().into_iter().filter(|&op| is_large(body, op, width))) {
        let b = &mut Builder::before(body, op);
        let results = if let Some(op) = b.cast(op) {
            vec![cholesky(op, b, width, options.target().multiprocessors)]
        } else if let Some(op) = b.cast(op) {
            vec![solve(op, b, width)]
        } else {
            lu(b.cast(op).expect("there are three kinds"), b, width)
        };
        b.replace(op, results);
    }
    Ok(())
}

/// Whether an op has more than two panels. Matrices of a dynamic size are taken to be large, unless they are many.
fn is_large(body: &Body, op: Op, width: i64) -> bool {
    /// An estimate: so few take no longer than one.
    const FEW: i64 = 16;
    if !is_elimination(body, op) || body.ty(body.result(op)).element().is_half() {
        return false;
    }
    let matrices = body.operands(op)[0];
    let batch = &body.ty(matrices).shape()[..body.ty(matrices).rank() - 2];
    let count = batch.iter().try_fold(1_i64, |count, size| Some(count.saturating_mul(size.get()?)));
    let is_long = |side: Option<i64>| side.map_or(count.is_some_and(|count| count <= FEW), |side| side > 2 * width);
    sides(body, matrices).into_iter().all(is_long)
}

/// The rows of a panel are cut into *slabs*. Each is factored below a copy of the square on the diagonal, and so needs
/// nothing from the others.
fn cholesky(op: Cholesky, b: &mut Builder, width: i64, multiprocessors: i64) -> Value {
    let (batch, [n, _]) = Batch::of(b, op.matrix(b));
    let has_room = estimate(batch.0.iter().chain([&n])) / MIN_SLAB <= 2 * multiprocessors;
    let slab = if has_room { MIN_SLAB.min(width) } else { width };
    let (slabs, stack) = (index::ceil_div(b, &n, slab), [(width + slab).into(), width.into()]);
    let factor = For::with(b, [0.into(), n.clone()], width, &[op.matrix(b)], |b, k, state| {
        let (k, a) = (&Affine::from(k), state[0]);
        let stacks = batch.tabulate(b, [&slabs, &stack[0], &stack[1]], |p, [s, i, j]| {
            let [in_square, in_slab] = [k.clone() + i, s.clone() * slab + i - width].map(|row| index::value(p.b, &row));
            let row = p.choose((i, Predicate::Lt, &width.into()), in_square, in_slab);
            let [row, column] = [row.into(), k.clone() + j].map(|position| p.within(&position, &n));
            p.at(a, [&row, &column])
        });
        let each_slab = Batch([&batch.0[..], std::slice::from_ref(&slabs)].concat());
        let stacks = elimination::cholesky_columns(b, &each_slab, stacks, &stack);
        let in_slabs = |p: &mut Problem, i: &Affine, column: &Affine| {
            let s = index::div(p.b, i, slab);
            let row = index::apply(p.b, Function::Rem, i, &slab.into());
            p.at(stacks, [&s, &(Affine::from(row) + width), column])
        };
        let update = product(b, &batch, [&n, &n], width, |p, [i, j, q]| [in_slabs(p, i, q), in_slabs(p, j, q)]);
        vec![batch.tabulate(b, [&n, &n], |p, [i, j]| {
            let (old, taken) = (p.at(a, [i, j]), p.at(update, [i, j]));
            let (reduced, column) = (graph::Sub::build(p.b, old, taken), p.in_panel(j, k, width));
            // A slab's own copy of the diagonal has been divided by its root, which rounds otherwise.
            let (below, root) = (in_slabs(p, i, &column), p.at(stacks, [&0.into(), &column, &column]));
            let finished = p.choose((i, Predicate::Eq, j), root, below);
            p.by_panel(j, k, width, [old, finished, reduced])
        })]
    })[0];
    elimination::lower_triangle(b, &batch, factor, &n)
}

fn solve(op: TriangularSolve, b: &mut Builder, width: i64) -> Value {
    let ((batch, [n, columns]), a) = (Batch::of(b, op.rhs(b)), op.matrix(b));
    let (backward, transposed, is_unit) = (op.runs_backward(b), op.transposed(b), op.unit_diagonal(b));
    // The row that is solved at a step, and the step at which a row is.
    let mirrored = |position: &Affine| if backward { n.clone() - 1 - position } else { position.clone() };
    let entry = |p: &mut Problem, i: &Affine, j: &Affine| p.at(a, if transposed { [j, i] } else { [i, j] });
    For::with(b, [0.into(), n.clone()], width, &[op.rhs(b)], |b, k, state| {
        let (k, x, side) = (&Affine::from(k), state[0], &width.into());
        let row = |p: &mut Problem, i: &Affine| mirrored(&p.within(&(k.clone() + i), &n));
        let square = batch.tabulate(b, [side, side], |p, [i, j]| {
            let (i, j) = (row(p, i), row(p, j));
            entry(p, &i, &j)
        });
        let rows = batch.tabulate(b, [side, &columns], |p, [i, j]| {
            let i = row(p, i);
            p.at(x, [&i, j])
        });
        let solved = TriangularSolve::build(b, square, rows, false, false, is_unit);
        let update = product(b, &batch, [&n, &columns], width, |p, [i, j, q]| {
            let column = row(p, q);
            [entry(p, i, &column), p.at(solved, [q, j])]
        });
        vec![batch.tabulate(b, [&n, &columns], |p, [i, j]| {
            let (old, taken, step) = (p.at(x, [i, j]), p.at(update, [i, j]), &mirrored(i));
            let (reduced, row) = (graph::Sub::build(p.b, old, taken), p.in_panel(step, k, width));
            let finished = p.at(solved, [&row, j]);
            p.by_panel(step, k, width, [old, finished, reduced])
        })]
    })[0]
}

/// A panel starts at the diagonal, and is filled up with NaN, which is never chosen as a pivot.
fn lu(op: Lu, b: &mut Builder, width: i64) -> Vec<Value> {
    let ((batch, [m, n]), pivot_sizes) = (Batch::of(b, op.matrix(b)), shape::sizes(b, op.pivots(b)));
    let steps = pivot_sizes[batch.0.len()].clone();
    let width = (LU_PANEL / estimate([&m])).max(MIN_LU_WIDTH).min(width);
    let height = if points([&m]).is_some() { m.clone() } else { index::max(b, &m, &width.into()) };
    let identity = batch.tabulate(b, [&m], |p, [i]| p.integer(i));
    let initial = [op.matrix(b), batch.tabulate(b, [&steps], |p, [i]| p.integer(i)), identity];
    For::with(b, [0.into(), steps.clone()], width, &initial, |b, k, state| {
        let (k, a, side) = (&Affine::from(k), state[0], &width.into());
        let panel = batch.tabulate(b, [&height, side], |p, [i, j]| {
            let (i, j) = (&(k.clone() + i), &(k.clone() + j));
            let (row, column) = (p.within(i, &m), p.within(j, &n));
            let element = p.at(a, [&row, &column]);
            let nan = float_like(p.b, element, f64::NAN);
            let element = p.choose((i, Predicate::Lt, &m), element, nan);
            p.choose((j, Predicate::Lt, &n), element, nan)
        });
        let panel = Lu::build(b, panel);
        let (factors, pivots, order) = (panel.factors(b), panel.pivots(b), panel.permutation(b));
        // The row that the panel's swaps bring to position `i`.
        let source = |p: &mut Problem, i: &Affine| {
            let row = p.in_panel(i, k, height.clone());
            let moved = p.at(order, [&row]);
            let moved = k.clone() + index::from_integer(p.b, moved);
            let [here, moved] = [i, &moved].map(|row| index::value(p.b, row));
            Affine::from(p.choose((i, Predicate::Lt, k), here, moved))
        };
        let all_pivots = batch.tabulate(b, [&steps], |p, [i]| {
            let step = p.in_panel(i, k, width);
            let (old, found, first) = (p.at(state[1], [i]), p.at(pivots, [&step]), p.integer(k));
            let found = graph::Add::build(p.b, found, first);
            p.by_panel(i, k, width, [old, found, old])
        });
        let permutation = batch.tabulate(b, [&m], |p, [i]| {
            let row = source(p, i);
            p.at(state[2], [&row])
        });
        let square = batch.tabulate(b, [side, side], |p, [i, j]| p.at(factors, [i, j]));
        // Each swap has one of the panel's first rows. With those set aside, before and after, the rest is updated in place.
        let [displaced, rows] = batch.tabulate_all(b, [side, &n], |p, [i, j]| {
            let row = p.within(&(k.clone() + i), &m);
            [row.clone(), source(p, &row)].map(|row| p.at(a, [&row, j]))
        });
        let swapped = |p: &mut Problem, i: &Affine, j: &Affine| {
            let origin = source(p, i);
            let [to, from] = [i, &origin].map(|row| p.in_panel(row, k, width));
            let (own, raised, lowered) = (p.at(a, [i, j]), p.at(rows, [&to, j]), p.at(displaced, [&from, j]));
            let below = p.choose((i, Predicate::Eq, &origin), own, lowered);
            p.by_panel(i, k, width, [own, raised, below])
        };
        let upper = TriangularSolve::build(b, square, rows, false, false, true);
        let update = product(b, &batch, [&m, &n], width, |p, [i, j, q]| {
            let row = p.in_panel(i, k, height.clone());
            [p.at(factors, [&row, q]), p.at(upper, [q, j])]
        });
        let rest = batch.tabulate(b, [&m, &n], |p, [i, j]| {
            let [top, left] = [i, j].map(|position| p.in_panel(position, k, width));
            let (old, taken, own) = (swapped(p, i, j), p.at(update, [i, j]), p.in_panel(i, k, height.clone()));
            let (reduced, solved) = (graph::Sub::build(p.b, old, taken), p.at(upper, [&top, j]));
            let (right, finished) = (p.by_panel(i, k, width, [old, solved, reduced]), p.at(factors, [&own, &left]));
            let finished = p.choose((i, Predicate::Lt, k), old, finished);
            p.by_panel(j, k, width, [old, finished, right])
        });
        vec![rest, all_pivots, permutation]
    })
}

/// For each problem, a matrix of sums of `depth` products, from the two factors at a row, a column and a term.
fn product(
    b: &mut Builder,
    batch: &Batch,
    [rows, columns]: [&Affine; 2],
    depth: i64,
    factors: impl FnOnce(&mut Problem, [&Affine; 3]) -> [Value; 2],
) -> Value {
    let terms = batch.space(b, [rows, columns, &depth.into()], |p, index| {
        let [lhs, rhs] = factors(p, index);
        vec![fusible_product(p.b, lhs, rhs)]
    });
    let element = b.ty(b.yielded(terms.region)[0]).element();
    elimination::reduce_last(b, terms, Function::Add, Scalar::float(element, 0.0))
}

impl Problem<'_, '_> {
    /// A position that is not negative, or the last below `size` if it lies beyond.
    fn within(&mut self, position: &Affine, size: &Affine) -> Affine {
        index::min(self.b, position, &(size.clone() - 1))
    }

    /// Where a position lies in the panel that starts at `first`, or the nearest place there.
    fn in_panel(&mut self, position: &Affine, first: &Affine, size: impl Into<Affine>) -> Affine {
        index::clamp(self.b, &(position.clone() - first), &(size.into() - 1))
    }

    /// One of three values, for a position before the panel that starts at `first`, inside it, and after it.
    fn by_panel(
        &mut self,
        position: &Affine,
        first: &Affine,
        width: i64,
        [before, inside, after]: [Value; 3],
    ) -> Value {
        let not_before = self.choose((position, Predicate::Lt, &(first.clone() + width)), inside, after);
        self.choose((position, Predicate::Lt, first), before, not_before)
    }
}
