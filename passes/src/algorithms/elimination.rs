//! The algorithms on matrices as one loop over the pivots.
//!
//! Each step finishes a row or column, and eliminates it from all that are still to come, for the whole batch at once.
//! It computes whole tensors and selects the elements that change, so its sizes are the same at each step and it
//! maps to vectors, threads and grids.

use terrace_core::{Affine, Builder, Element, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{
    self, Cholesky, Extract, Function, Lu, Predicate, Select, TriangularSolve, Update, float_like,
};
use terrace_dialects::scan::For;
use terrace_dialects::structured::{Empty, Space};
use terrace_dialects::{index, shape};

use super::{divisor, is_definite, less_product};
use crate::support::region_of;

pub(super) fn cholesky(op: Cholesky, b: &mut Builder) -> Vec<Value> {
    let (batch, [n, _]) = Batch::of(b, op.matrix(b));
    let factor = cholesky_columns(b, &batch, op.matrix(b), &[n.clone(), n.clone()]);
    vec![lower_triangle(b, &batch, factor, &n)]
}

/// The first `n` columns of a Cholesky factor of `m` rows, with anything above the diagonal.
pub(super) fn cholesky_columns(b: &mut Builder, batch: &Batch, matrices: Value, [m, n]: &[Affine; 2]) -> Value {
    For::with(b, [0.into(), n.clone()], 1, &[matrices], |b, k, state| {
        let (k, a) = (&Affine::from(k), state[0]);
        let column = batch.tabulate(b, [m], |p, [i]| {
            let (pivot, below) = (p.at(a, [k, k]), p.at(a, [i, k]));
            let root = graph::Sqrt::build(p.b, pivot);
            let scaled = graph::Div::build(p.b, below, root);
            p.choose((i, Predicate::Eq, k), root, scaled)
        });
        vec![batch.tabulate(b, [m, n], |p, [i, j]| {
            let (old, left, right) = (p.at(a, [i, j]), p.at(column, [i]), p.at(column, [j]));
            let (finished, reduced) = (p.choose((j, Predicate::Eq, k), left, old), less_product(p.b, old, left, right));
            p.choose((j, Predicate::Gt, k), reduced, finished)
        })]
    })[0]
}

/// Clears what lies above the diagonal of a Cholesky factor, and spreads a failure over the rest.
pub(super) fn lower_triangle(b: &mut Builder, batch: &Batch, factor: Value, n: &Affine) -> Value {
    let last = &(n.clone() - 1);
    batch.tabulate(b, [n, n], |p, [i, j]| {
        let (element, last) = (p.at(factor, [i, j]), p.at(factor, [last, last]));
        let (holds, [zero, nan]) = (is_definite(p.b, last), [0.0, f64::NAN].map(|value| float_like(p.b, last, value)));
        let lower = Select::build(p.b, holds, element, nan);
        p.choose((j, Predicate::Gt, i), zero, lower)
    })
}

pub(super) fn lu(op: Lu, b: &mut Builder) -> Vec<Value> {
    let ((batch, [m, n]), pivot_sizes) = (Batch::of(b, op.matrix(b)), shape::sizes(b, op.pivots(b)));
    let steps = pivot_sizes[batch.0.len()].clone();
    let identity = batch.tabulate(b, [&m], |p, [i]| p.integer(i));
    let initial = [op.matrix(b), Empty::of(b, &pivot_sizes, Element::I64), identity];
    For::with(b, [0.into(), steps], 1, &initial, |b, k, state| {
        let (k, a) = (&Affine::from(k), state[0]);
        let pivots = find_pivots(b, &batch, a, k, &m);
        // The row that the swap brings to position `i`.
        let source = |p: &mut Problem, i: &Affine| {
            let (pivot, [here, step]) = (p.at(pivots, []), [i, k].map(|row| index::value(p.b, row)));
            let pivot = index::from_integer(p.b, pivot);
            let other = p.choose((i, Predicate::Eq, &pivot.into()), step, here);
            Affine::from(p.choose((i, Predicate::Eq, k), pivot, other))
        };
        // With the two rows of the swap set aside, each element needs only itself and so is updated in place.
        let [top, displaced] = batch.tabulate_all(b, [&n], |p, [j]| {
            let pivot = source(p, k);
            [p.at(a, [&pivot, j]), p.at(a, [k, j])]
        });
        let swapped = |p: &mut Problem, i: &Affine, j: &Affine| {
            let (pivot, own, from_top, from_pivot) =
                (source(p, k), p.at(a, [i, j]), p.at(displaced, [j]), p.at(top, [j]));
            let other = p.choose((i, Predicate::Eq, &pivot), from_top, own);
            p.choose((i, Predicate::Eq, k), from_pivot, other)
        };
        let column = batch.tabulate(b, [&m], |p, [i]| {
            let (pivot_row, row) = (source(p, k), source(p, i));
            let (pivot, below) = (p.at(a, [&pivot_row, k]), p.at(a, [&row, k]));
            let divisor = divisor(p.b, pivot);
            graph::Div::build(p.b, below, divisor)
        });
        let factors = batch.tabulate(b, [&m, &n], |p, [i, j]| {
            let (old, left, above) = (swapped(p, i, j), p.at(column, [i]), p.at(top, [j]));
            let (finished, reduced) = (p.choose((j, Predicate::Eq, k), left, old), less_product(p.b, old, left, above));
            let below = p.choose((j, Predicate::Gt, k), reduced, finished);
            p.choose((i, Predicate::Gt, k), below, old)
        });
        let permutation = batch.tabulate(b, [&m], |p, [i]| {
            let row = source(p, i);
            p.at(state[2], [&row])
        });
        let found = graph::Reshape::build(b, pivots, &[&batch.0[..], &[1.into()]].concat());
        let offsets = [vec![0.into(); batch.0.len()], vec![k.clone()]].concat();
        vec![factors, Update::place(b, state[1], found, &offsets), permutation]
    })
}

/// For each matrix, the row from `k` on whose element in column `k` is largest.
fn find_pivots(b: &mut Builder, batch: &Batch, a: Value, k: &Affine, rows: &Affine) -> Value {
    let nothing = Scalar::float(b.ty(a).element(), -1.0);
    // Two plain reductions, since those are shared among threads. NaN counts as nothing, and so is never chosen.
    let magnitude = |p: &mut Problem, i: &Affine| {
        let element = p.at(a, [i, k]);
        formula(p.b, [element], |[element]| element.abs().unless(element.ne(element), nothing))
    };
    let magnitudes = batch.space(b, [rows], |p, [i]| {
        let (magnitude, nothing) = (magnitude(p, i), p.b.constant(nothing));
        vec![p.choose((i, Predicate::Ge, k), magnitude, nothing)]
    });
    let (largest, no_row) = (reduce_last(b, magnitudes, Function::Max, nothing), Scalar::int(Element::I64, i64::MAX));
    let candidates = batch.space(b, [rows], |p, [i]| {
        let operands = [magnitude(p, i), p.at(largest, []), p.integer(i)];
        let candidate = formula(p.b, operands, |[magnitude, largest, row]| row.unless(magnitude.ne(largest), no_row));
        let no_row = p.b.constant(no_row);
        vec![p.choose((i, Predicate::Ge, k), candidate, no_row)]
    });
    reduce_last(b, candidates, Function::Min, no_row)
}

/// Combines the terms of a space along its last dimension.
pub(super) fn reduce_last(b: &mut Builder, terms: Space, function: Function, init: Scalar) -> Value {
    let (inits, combiner) = (vec![b.constant(init)], Some(graph::combiner(b, function, init.element())));
    b.compute(Space { reduced: vec![terms.sizes.len() - 1], inits, combiner, ..terms }.generate())[0]
}

pub(super) fn solve(op: TriangularSolve, b: &mut Builder) -> Vec<Value> {
    let ((batch, [n, columns]), a) = (Batch::of(b, op.rhs(b)), op.matrix(b));
    let (backward, transposed, is_unit) = (op.runs_backward(b), op.transposed(b), op.unit_diagonal(b));
    For::with(b, [0.into(), n.clone()], 1, &[op.rhs(b)], |b, step, state| {
        let (k, x) = (&if backward { n.clone() - 1 - step } else { step.into() }, state[0]);
        let solved = batch.tabulate(b, [&columns], |p, [j]| {
            let (rest, pivot) = (p.at(x, [k, j]), p.at(a, [k, k]));
            if is_unit { rest } else { graph::Div::build(p.b, rest, pivot) }
        });
        vec![batch.tabulate(b, [&n, &columns], |p, [i, j]| {
            let (old, left, row) =
                (p.at(x, [i, j]), p.at(a, if transposed { [k, i] } else { [i, k] }), p.at(solved, [j]));
            let (finished, reduced) = (p.choose((i, Predicate::Eq, k), row, old), less_product(p.b, old, left, row));
            p.choose((i, if backward { Predicate::Lt } else { Predicate::Gt }, k), reduced, finished)
        })]
    })
}

/// The sizes of the leading dimensions.
pub(super) struct Batch(pub(super) Vec<Affine>);

impl Batch {
    /// The batch of some matrices, and their numbers of rows and columns.
    pub(super) fn of(b: &mut Builder, matrices: Value) -> (Self, [Affine; 2]) {
        let sizes = shape::sizes(b, matrices);
        let (batch, matrix) = sizes.split_last_chunk().expect("the op was verified");
        (Self(batch.to_vec()), matrix.clone())
    }

    /// The iteration space of the batch and some further sizes.
    pub(super) fn space<const N: usize>(
        &self,
        b: &mut Builder,
        sizes: [&Affine; N],
        terms: impl FnOnce(&mut Problem, [&Affine; N]) -> Vec<Value>,
    ) -> Space {
        let sizes: Vec<_> = self.0.iter().chain(sizes).cloned().collect();
        let region = region_of(b, sizes.len(), |b, point| {
            let (position, index) = point.split_last_chunk::<N>().expect("there is an index for each size");
            terms(&mut Problem { b, position }, index.each_ref())
        });
        Space::parallel(sizes, region)
    }

    /// A tensor from its element for each problem and index.
    pub(super) fn tabulate<const N: usize>(
        &self,
        b: &mut Builder,
        sizes: [&Affine; N],
        element: impl FnOnce(&mut Problem, [&Affine; N]) -> Value,
    ) -> Value {
        self.tabulate_all(b, sizes, |problem, index| [element(problem, index)])[0]
    }

    /// As [`Self::tabulate`], for several tensors at once.
    pub(super) fn tabulate_all<const N: usize, const M: usize>(
        &self,
        b: &mut Builder,
        sizes: [&Affine; N],
        elements: impl FnOnce(&mut Problem, [&Affine; N]) -> [Value; M],
    ) -> [Value; M] {
        let space = self.space(b, sizes, |problem, index| elements(problem, index).into());
        let tensors = b.compute(space.generate());
        std::array::from_fn(|position| tensors[position])
    }
}

/// Builds scalars for one position in the batch.
pub(super) struct Problem<'a, 'b> {
    pub(super) b: &'a mut Builder<'b>,
    position: &'a [Affine],
}

impl Problem<'_, '_> {
    pub(super) fn at<const N: usize>(&mut self, tensor: Value, index: [&Affine; N]) -> Value {
        Extract::build(self.b, tensor, &Vec::from_iter(self.position.iter().chain(index).cloned()))
    }

    pub(super) fn choose(
        &mut self,
        (lhs, predicate, rhs): (&Affine, Predicate, &Affine),
        if_so: Value,
        if_not: Value,
    ) -> Value {
        let holds = index::compare(self.b, predicate, lhs, rhs);
        Select::build(self.b, holds, if_so, if_not)
    }

    pub(super) fn integer(&mut self, position: &Affine) -> Value {
        let position = index::value(self.b, position);
        graph::convert(self.b, position, Element::I64)
    }
}
