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
use super::{is_elimination, less_product, sides};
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
                vec![solve(op, b, wide.unwrap_or(width), wide.is_some())]
            } else {
                let height = estimate(shape::sizes(b, b.result(op)).iter().nth_back(1));
                let narrow = (LU_PANEL / height.max(1)).max(MIN_LU_WIDTH).min(width);
                lu(b.cast(op).expect("there are three kinds"), b, wide.unwrap_or(narrow), wide.is_some())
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

/// A finished panel of a Cholesky factor.
#[derive(Clone, Copy)]
enum Panel {
    /// Its rows from the diagonal on.
    Wide(Value),
    /// The square on the diagonal above each slab.
    Stacks(Value),
}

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
            let at = |p: &mut Problem, i: &Affine, column: &Affine| self.at(p, panel, k, i, column);
            let update = product(b, batch, [rows, n], width, |p, [i, j, q]| [at(p, i, q), at(p, j, q)]);
            vec![batch.tabulate(b, [rows, n], |p, [i, j]| {
                let (old, taken) = (p.at(a, [i, j]), p.at(update, [i, j]));
                let reduced = graph::Sub::build(p.b, old, taken);
                let column = &p.in_panel(j, k, width);
                let (below, root) = (at(p, i, column), panel.diagonal(p, column));
                let finished = p.choose((i, Predicate::Eq, j), root, below);
                p.by_panel(j, k, width, [old, finished, reduced])
            })]
        })[0]
    }

    fn wide_panel(&self, b: &mut Builder, a: Value, n: &Affine, k: &Affine, wide: i64) -> Panel {
        let from_diagonal = self.batch.tabulate(b, [self.rows, &wide.into()], |p, [i, j]| {
            let (row, column) = (p.within(&(k.clone() + i), self.rows), p.within(&(k.clone() + j), n));
            p.at(a, [&row, &column])
        });
        Panel::Wide(self.factor(b, from_diagonal, &wide.into(), None))
    }

    fn panel(&self, b: &mut Builder, a: Value, n: &Affine, k: &Affine) -> Panel {
        let Self { batch, rows, width, slab } = *self;
        let (slabs, stack) = (index::ceil_div(b, rows, slab), [(width + slab).into(), width.into()]);
        let stacks = batch.tabulate(b, [&slabs, &stack[0], &stack[1]], |p, [s, i, j]| {
            let [in_square, in_slab] = [k.clone() + i, s.clone() * slab + i - width].map(|row| index::value(p.b, &row));
            let row = p.choose((i, Predicate::Lt, &width.into()), in_square, in_slab);
            let (row, column) = (p.within(&row.into(), rows), p.within(&(k.clone() + j), n));
            p.at(a, [&row, &column])
        });
        let each_slab = Batch([&batch.0[..], &[slabs]].concat());
        Panel::Stacks(elimination::cholesky_columns(b, &each_slab, stacks, &stack))
    }

    /// The element below the diagonal at a row of the matrix, and a column of the panel that starts at `k`.
    fn at(&self, p: &mut Problem, panel: Panel, k: &Affine, i: &Affine, column: &Affine) -> Value {
        match panel {
            Panel::Wide(rows) => {
                let row = p.in_panel(i, k, self.rows.clone());
                p.at(rows, [&row, column])
            }
            Panel::Stacks(stacks) => {
                let (slab, row) = p.div_rem(i, self.slab);
                p.at(stacks, [&slab, &(row + self.width), column])
            }
        }
    }
}

impl Panel {
    /// It comes from the square, since a slab's copy has been divided by its root and so rounds otherwise.
    fn diagonal(self, p: &mut Problem, column: &Affine) -> Value {
        match self {
            Self::Wide(rows) => p.at(rows, [column, column]),
            Self::Stacks(stacks) => p.at(stacks, [&0.into(), column, column]),
        }
    }
}

fn solve(op: TriangularSolve, b: &mut Builder, width: i64, is_wide: bool) -> Value {
    let ((batch, [n, columns]), a) = (Batch::of(b, op.rhs(b)), op.matrix(b));
    let (backward, transposed, is_unit) = (op.runs_backward(b), op.transposed(b), op.unit_diagonal(b));
    // The row that is solved at a step, and the step at which a row is.
    let mirrored = |position: &Affine| if backward { n.clone() - 1 - position } else { position.clone() };
    let entry = |p: &mut Problem, i: &Affine, j: &Affine| p.at(a, if transposed { [j, i] } else { [i, j] });
    let chunks = Chunks::new(b, &batch, width, &columns, is_wide);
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
fn lu(op: Lu, b: &mut Builder, width: i64, is_wide: bool) -> Vec<Value> {
    let ((batch, [m, n]), pivot_sizes) = (Batch::of(b, op.matrix(b)), shape::sizes(b, op.pivots(b)));
    let steps = pivot_sizes[batch.0.len()].clone();
    let height = if points([&m]).is_some() { m.clone() } else { index::max(b, &m, &width.into()) };
    let chunks = Chunks::new(b, &batch, width, &n, is_wide);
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
        let [displaced, rows, unsolved] = chunks.tabulate(b, |p, i, j| {
            let row = p.within(&(k.clone() + i), &m);
            let [before, after] = [row.clone(), source(p, &row)].map(|row| p.at(a, [&row, j]));
            [before, after, after]
        });
        let upper = chunks.solve(b, unsolved, true, |p, i, j| p.at(factors, [i, j]));
        let update = product(b, &batch, [&m, &n], width, |p, [i, j, q]| {
            let row = p.in_panel(i, k, height.clone());
            [p.at(factors, [&row, q]), chunks.at(p, upper, q, j)]
        });
        let rest = batch.tabulate(b, [&m, &n], |p, [i, j]| {
            let (own, taken, origin) = (p.at(a, [i, j]), p.at(update, [i, j]), &source(p, i));
            let [top, left, from] = [i, j, origin].map(|position| p.in_panel(position, k, width));
            let (raised, lowered) = (chunks.at(p, rows, &top, j), chunks.at(p, displaced, &from, j));
            let below = p.choose((i, Predicate::Eq, origin), own, lowered);
            let swapped = p.by_panel(i, k, width, [own, raised, below]);

            let (solved, reduced) = (chunks.at(p, upper, &top, j), graph::Sub::build(p.b, swapped, taken));
            let right = p.by_panel(i, k, width, [own, solved, reduced]);
            let row = p.in_panel(i, k, height.clone());
            let finished = p.at(factors, [&row, &left]);
            let finished = p.choose((i, Predicate::Lt, k), own, finished);
            p.by_panel(j, k, width, [swapped, finished, right])
        });
        vec![rest, all_pivots, permutation]
    })
}

/// How the rows of a panel are laid out to be solved. Their columns are cut into *chunks*. Each chunk is one line of a
/// tensor, so that a block shares out its elements, where a thread would otherwise work through each column.
struct Chunks<'a> {
    batch: &'a Batch,
    width: i64,
    columns: &'a Affine,
    /// The number of chunks, and the columns of each. The rows of a wide panel stay whole.
    cut: Option<(Affine, i64)>,
}

impl<'a> Chunks<'a> {
    /// The elements of a chunk. An estimate: four for each thread of a small block.
    const ELEMENTS: i64 = 256;

    fn new(b: &mut Builder, batch: &'a Batch, width: i64, columns: &'a Affine, is_wide: bool) -> Self {
        let size = (Self::ELEMENTS / width).min(columns.as_constant().unwrap_or(i64::MAX)).max(1);
        Self { batch, width, columns, cut: (!is_wide).then(|| (index::ceil_div(b, columns, size), size)) }
    }

    /// Tensors in this layout, from their elements at each row of the panel and each column.
    fn tabulate<const M: usize>(
        &self,
        b: &mut Builder,
        elements: impl FnOnce(&mut Problem, &Affine, &Affine) -> [Value; M],
    ) -> [Value; M] {
        let Some((ref count, size)) = self.cut else {
            return self.batch.tabulate_all(b, [&self.width.into(), self.columns], |p, [i, j]| elements(p, i, j));
        };
        self.batch.tabulate_all(b, [count, &(self.width * size).into()], |p, [chunk, position]| {
            let (i, j) = p.div_rem(position, size);
            let column = p.within(&(chunk.clone() * size + j), self.columns);
            elements(p, &i, &column)
        })
    }

    fn at(&self, p: &mut Problem, tensor: Value, row: &Affine, column: &Affine) -> Value {
        let Some((_, size)) = self.cut else { return p.at(tensor, [row, column]) };
        let (chunk, j) = p.div_rem(column, size);
        p.at(tensor, [&chunk, &(row.clone() * size + j)])
    }

    /// Solves for some rows with the lower triangle of a square, which `entry` gives.
    fn solve(
        &self,
        b: &mut Builder,
        rows: Value,
        is_unit: bool,
        entry: impl Fn(&mut Problem, &Affine, &Affine) -> Value,
    ) -> Value {
        let (batch, side) = (self.batch, &Affine::from(self.width));
        let Some((ref count, size)) = self.cut else {
            let square = batch.tabulate(b, [side, side], |p, [i, j]| entry(p, i, j));
            return TriangularSolve::build(b, square, rows, false, false, is_unit);
        };
        For::with(b, [0.into(), side.clone()], 1, &[rows], |b, k, state| {
            let (k, x) = (&Affine::from(k), state[0]);
            let solved = batch.tabulate(b, [count, &size.into()], |p, [chunk, j]| {
                let (rest, pivot) = (p.at(x, [chunk, &(k.clone() * size + j)]), entry(p, k, k));
                if is_unit { rest } else { graph::Div::build(p.b, rest, pivot) }
            });
            vec![batch.tabulate(b, [count, &(side.clone() * size)], |p, [chunk, position]| {
                let (i, j) = &p.div_rem(position, size);
                let (old, left, row) = (p.at(x, [chunk, position]), entry(p, i, k), p.at(solved, [chunk, j]));
                let reduced = less_product(p.b, old, left, row);
                p.by_panel(i, k, 1, [old, row, reduced])
            })]
        })[0]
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

    fn div_rem(&mut self, position: &Affine, size: i64) -> (Affine, Affine) {
        let quotient = index::div(self.b, position, size);
        (quotient.clone(), position.clone() - quotient * size)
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
