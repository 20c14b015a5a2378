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
use super::{is_elimination, sides, unrolled};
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

/// The panels in a wide panel. An estimate: a product of that depth is bound by arithmetic and not by memory.
const WIDE: i64 = 8;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let width = options.int("width");
    // The ops on a wide panel are themselves large.
    loop {
        let large = Vec::from_iter(body.walk().into_iter().filter(|&op| is_large(body, op, width)));
        if large.is_empty() {
            return Ok(());
        }
        for op in large {
            let b = &mut Builder::before(body, op);
            let wide = wide_panel(b, b.result(op), width);
            let results = if let Some(op) = b.cast(op) {
                vec![cholesky(op, b, width, wide, options.target().multiprocessors)]
            } else if let Some(op) = b.cast(op) {
                vec![solve(op, b, wide.unwrap_or(width))]
            } else {
                let height = estimate(shape::sizes(b, b.result(op)).iter().nth_back(1));
                let narrow = (LU_PANEL / height.max(1)).max(MIN_LU_WIDTH).min(width);
                lu(b.cast(op).expect("there are three kinds"), b, wide.unwrap_or(narrow))
            };
            b.replace(op, results);
        }
    }
}

/// The width of a wide panel, if some matrices have four or more each way. Each update passes over all that is left, so
/// those take fewer and deeper updates, and each wide panel is cut into panels again.
fn wide_panel(body: &Body, matrices: Value, width: i64) -> Option<i64> {
    let wide = WIDE * width;
    sides(body, matrices).iter().all(|&side| side >= Some(4 * wide)).then_some(wide)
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

fn cholesky(op: Cholesky, b: &mut Builder, width: i64, wide: Option<i64>, multiprocessors: i64) -> Value {
    let (batch, [n, _]) = Batch::of(b, op.matrix(b));
    let has_room = estimate(batch.0.iter().chain([&n])) / MIN_SLAB <= 2 * multiprocessors;
    let slab = if has_room { MIN_SLAB.min(width) } else { width };
    let factor = Columns { batch: &batch, rows: &n, width, slab }.factor(b, op.matrix(b), &n, wide);
    elimination::lower_triangle(b, &batch, factor, &n)
}

/// How the columns of a Cholesky factor are computed.
struct Columns<'a> {
    batch: &'a Batch,
    rows: &'a Affine,
    width: i64,
    /// The rows of a panel are cut into *slabs* of this many. Each is factored below a copy of the square on the diagonal,
    /// and so needs nothing from the others.
    slab: i64,
}

/// Gives the element of a finished panel at a row of the matrix and a column of the panel.
type Panel<'a> = Box<dyn Fn(&mut Problem, &Affine, &Affine) -> Value + 'a>;

impl Columns<'_> {
    /// The factor's columns for matrices that have `n`, with anything above the diagonal.
    fn factor(&self, b: &mut Builder, matrices: Value, n: &Affine, wide: Option<i64>) -> Value {
        let (batch, rows, width) = (self.batch, self.rows, wide.unwrap_or(self.width));
        For::with(b, [0.into(), n.clone()], width, &[matrices], |b, k, state| {
            let (k, a) = (&Affine::from(k), state[0]);
            let panel = match wide {
                Some(wide) => self.wide_panel(b, a, n, k, wide),
                None => self.panel(b, a, n, k),
            };
            let update = product(b, batch, [rows, n], width, |p, [i, j, q]| [panel(p, i, q), panel(p, j, q)]);
            vec![batch.tabulate(b, [rows, n], |p, [i, j]| {
                let (old, taken, column) = (p.at(a, [i, j]), p.at(update, [i, j]), p.in_panel(j, k, width));
                let (finished, reduced) = (panel(p, i, &column), graph::Sub::build(p.b, old, taken));
                p.by_panel(j, k, width, [old, finished, reduced])
            })]
        })[0]
    }

    fn wide_panel<'p>(&'p self, b: &mut Builder, a: Value, n: &Affine, k: &'p Affine, wide: i64) -> Panel<'p> {
        let from_diagonal = self.batch.tabulate(b, [self.rows, &wide.into()], |p, [i, j]| {
            let (row, column) = (p.within(&(k.clone() + i), self.rows), p.within(&(k.clone() + j), n));
            p.at(a, [&row, &column])
        });
        let panel = self.factor(b, from_diagonal, &wide.into(), None);
        Box::new(move |p, i, column| {
            let row = p.in_panel(i, k, self.rows.clone());
            p.at(panel, [&row, column])
        })
    }

    fn panel<'p>(&self, b: &mut Builder, a: Value, n: &Affine, k: &'p Affine) -> Panel<'p> {
        let Self { batch, rows, width, slab } = *self;
        let (slabs, stack) = (index::ceil_div(b, rows, slab), [(width + slab).into(), width.into()]);
        let stacks = batch.tabulate(b, [&slabs, &stack[0], &stack[1]], |p, [s, i, j]| {
            let [in_square, in_slab] = [k.clone() + i, s.clone() * slab + i - width].map(|row| index::value(p.b, &row));
            let row = p.choose((i, Predicate::Lt, &width.into()), in_square, in_slab);
            let (row, column) = (p.within(&row.into(), rows), p.within(&(k.clone() + j), n));
            p.at(a, [&row, &column])
        });
        let each_slab = Batch([&batch.0[..], &[slabs]].concat());
        let stacks = elimination::cholesky_columns(b, &each_slab, stacks, &stack);
        Box::new(move |p, i, column| {
            // The diagonal comes from the square, since a slab's copy has been divided by its root and rounds otherwise.
            let s = index::div(p.b, i, slab);
            let row = i.clone() - s.clone() * slab;
            let [in_square, in_slab] = [i.clone() - k, row + width].map(|row| index::value(p.b, &row));
            let row = p.choose((i, Predicate::Eq, &(k.clone() + column)), in_square, in_slab);
            p.at(stacks, [&s, &row.into(), column])
        })
    }
}

fn solve(op: TriangularSolve, b: &mut Builder, width: i64) -> Value {
    let ((batch, [n, columns]), a) = (Batch::of(b, op.rhs(b)), op.matrix(b));
    let (backward, transposed, is_unit) = (op.runs_backward(b), op.transposed(b), op.unit_diagonal(b));
    // The row that is solved at a step, and the step at which a row is.
    let mirrored = |position: &Affine| if backward { n.clone() - 1 - position } else { position.clone() };
    let entry = |p: &mut Problem, i: &Affine, j: &Affine| p.at(a, if transposed { [j, i] } else { [i, j] });
    let chunks = Chunks::new(b, &batch, width, &columns);
    For::with(b, [0.into(), n.clone()], width, &[op.rhs(b)], |b, k, state| {
        let (k, x) = (&Affine::from(k), state[0]);
        let row = |p: &mut Problem, i: &Affine| mirrored(&p.within(&(k.clone() + i), &n));
        let [rows] = chunks.tabulate(b, |p, i, j| {
            let i = row(p, i);
            [p.at(x, [&i, j])]
        });
        let solved = chunks.solve(b, rows, is_unit, |p, i, j| {
            let (i, j) = (row(p, i), row(p, j));
            entry(p, &i, &j)
        });
        let update = product(b, &batch, [&n, &columns], width, |p, [i, j, q]| {
            let column = row(p, q);
            [entry(p, i, &column), chunks.at(p, solved, q, j)]
        });
        vec![batch.tabulate(b, [&n, &columns], |p, [i, j]| {
            let (old, taken, step) = (p.at(x, [i, j]), p.at(update, [i, j]), &mirrored(i));
            let (reduced, row) = (graph::Sub::build(p.b, old, taken), p.in_panel(step, k, width));
            let finished = chunks.at(p, solved, &row, j);
            p.by_panel(step, k, width, [old, finished, reduced])
        })]
    })[0]
}

/// A panel starts at the diagonal, and is filled up with NaN, which is never chosen as a pivot.
fn lu(op: Lu, b: &mut Builder, width: i64) -> Vec<Value> {
    let ((batch, [m, n]), pivot_sizes) = (Batch::of(b, op.matrix(b)), shape::sizes(b, op.pivots(b)));
    let steps = pivot_sizes[batch.0.len()].clone();
    let height = if points([&m]).is_some() { m.clone() } else { index::max(b, &m, &width.into()) };
    let chunks = Chunks::new(b, &batch, width, &n);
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
        // Each swap has one of the panel's first rows. With those set aside, before and after, the rest is updated in place.
        let [displaced, rows] = chunks.tabulate(b, |p, i, j| {
            let row = p.within(&(k.clone() + i), &m);
            [row.clone(), source(p, &row)].map(|row| p.at(a, [&row, j]))
        });
        let swapped = |p: &mut Problem, i: &Affine, j: &Affine| {
            let origin = source(p, i);
            let [to, from] = [i, &origin].map(|row| p.in_panel(row, k, width));
            let (own, raised, lowered) =
                (p.at(a, [i, j]), chunks.at(p, rows, &to, j), chunks.at(p, displaced, &from, j));
            let below = p.choose((i, Predicate::Eq, &origin), own, lowered);
            p.by_panel(i, k, width, [own, raised, below])
        };
        let upper = chunks.solve(b, rows, true, |p, i, j| p.at(factors, [i, j]));
        let update = product(b, &batch, [&m, &n], width, |p, [i, j, q]| {
            let row = p.in_panel(i, k, height.clone());
            [p.at(factors, [&row, q]), chunks.at(p, upper, q, j)]
        });
        let rest = batch.tabulate(b, [&m, &n], |p, [i, j]| {
            let [top, left] = [i, j].map(|position| p.in_panel(position, k, width));
            let (old, taken, own) = (swapped(p, i, j), p.at(update, [i, j]), p.in_panel(i, k, height.clone()));
            let (reduced, solved) = (graph::Sub::build(p.b, old, taken), chunks.at(p, upper, &top, j));
            let (right, finished) = (p.by_panel(i, k, width, [old, solved, reduced]), p.at(factors, [&own, &left]));
            let finished = p.choose((i, Predicate::Lt, k), old, finished);
            p.by_panel(j, k, width, [old, finished, right])
        });
        vec![rest, all_pivots, permutation]
    })
}

/// How the rows of a panel are laid out to be solved. Many columns are cut into square chunks, each with its own copy of
/// the triangle. The solve is then straight-line code for each column, which a thread runs in its registers.
struct Chunks<'a> {
    batch: &'a Batch,
    width: i64,
    columns: &'a Affine,
    /// The number of chunks, unless the rows stay whole.
    count: Option<Affine>,
}

impl<'a> Chunks<'a> {
    fn new(b: &mut Builder, batch: &'a Batch, width: i64, columns: &'a Affine) -> Self {
        let is_cut = width <= WIDTH && columns.as_constant().is_none_or(|columns| columns >= width);
        // With one chunk, all of the triangle would be loaded ahead of the solve, and outnumber the registers.
        let count =
            is_cut.then(|| index::ceil_div(b, columns, width)).map(|count| if count == 1 { 2.into() } else { count });
        Self { batch, width, columns, count }
    }

    /// Tensors in this layout, from their elements at each row of the panel and each column.
    fn tabulate<const M: usize>(
        &self,
        b: &mut Builder,
        elements: impl FnOnce(&mut Problem, &Affine, &Affine) -> [Value; M],
    ) -> [Value; M] {
        let side = &self.width.into();
        let Some(count) = &self.count else {
            return self.batch.tabulate_all(b, [side, self.columns], |p, [i, j]| elements(p, i, j));
        };
        self.batch.tabulate_all(b, [count, side, side], |p, [chunk, i, j]| {
            let column = p.within(&(chunk.clone() * self.width + j), self.columns);
            elements(p, i, &column)
        })
    }

    fn at(&self, p: &mut Problem, tensor: Value, row: &Affine, column: &Affine) -> Value {
        if self.count.is_none() {
            return p.at(tensor, [row, column]);
        }
        let chunk = index::div(p.b, column, self.width);
        p.at(tensor, [&chunk, row, &(column.clone() - chunk.clone() * self.width)])
    }

    /// Solves for some rows with the lower triangle of a square, which `entry` gives.
    fn solve(
        &self,
        b: &mut Builder,
        rows: Value,
        is_unit: bool,
        entry: impl FnOnce(&mut Problem, &Affine, &Affine) -> Value,
    ) -> Value {
        let side = &self.width.into();
        let Some(count) = &self.count else {
            let square = self.batch.tabulate(b, [side, side], |p, [i, j]| entry(p, i, j));
            return TriangularSolve::build(b, square, rows, false, false, is_unit);
        };
        let squares = self.batch.tabulate(b, [count, side, side], |p, [_, i, j]| entry(p, i, j));
        let whole = TriangularSolve::build(b, squares, rows, false, false, is_unit);
        let op: TriangularSolve = b.producer(whole).expect("it has just been built");
        let solved = unrolled::solve(op, b, None)[0];
        b.erase(op);
        solved
    }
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
