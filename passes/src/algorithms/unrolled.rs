//! The algorithms as straight-line code on scalars. A choice that depends on data is a select.

use terrace_core::{Affine, Builder, Element, Op, Scalar, Type, Value};
use terrace_dialects::graph::{
    self, Cholesky, Compare, Extract, FromElements, Lu, Predicate, Reshape, Select, Sort, TriangularSolve, Update,
    float_like,
};
use terrace_dialects::shape::{self, pick};
use terrace_dialects::structured::Empty;

use super::{better_pivot, divisor, is_definite, less_product};
use crate::fusion::index_at;
use crate::support::tabulate;

pub(super) fn cholesky(op: Cholesky, b: &mut Builder) -> Vec<Value> {
    let (batch, [n, _]) = matrices(b, op.matrix(b));
    for_each_problem(b, op.op(), [&batch; 2], |b, mut operands| {
        let mut l = operands.remove(0);
        for j in 0..n {
            for i in j..n {
                let rest = (0..j).fold(l[i * n + j], |rest, k| less_product(b, rest, l[i * n + k], l[j * n + k]));
                l[i * n + j] =
                    if i == j { graph::Sqrt::build(b, rest) } else { graph::Div::build(b, rest, l[j * n + j]) };
            }
        }
        let Some(&last) = l.last() else { return vec![l] };
        let (holds, [zero, nan]) = (is_definite(b, last), [0.0, f64::NAN].map(|value| float_like(b, last, value)));
        vec![(0..n * n).map(|at| if at % n > at / n { zero } else { Select::build(b, holds, l[at], nan) }).collect()]
    })
}

pub(super) fn lu(op: Lu, b: &mut Builder) -> Vec<Value> {
    let (batch, [m, n]) = matrices(b, op.matrix(b));
    for_each_problem(b, op.op(), [&batch; 2], |b, operands| {
        let positions: Vec<_> = (0..m).map(|i| b.constant(Scalar::int(Element::I64, i as i64))).collect();
        // Each row ends in its own position, which the swaps turn into the permutation.
        let mut rows: Vec<_> = (0..m).map(|i| [&operands[0][i * n..][..n], &[positions[i]]].concat()).collect();
        let mut pivots = Vec::new();
        for k in 0..m.min(n) {
            let [_, pivot] = (k..m).fold([float_like(b, rows[k][k], -1.0), positions[k]], |best, i| {
                let magnitude = graph::Abs::build(b, rows[i][k]);
                better_pivot(b, best, [magnitude, positions[i]])
            });
            pivots.push(pivot);
            for (i, &position) in positions.iter().enumerate().take(m).skip(k + 1) {
                let is_pivot = Compare::build(b, pivot, position, Predicate::Eq);
                swap_if(b, is_pivot, &mut rows, [k, i]);
            }
            let divisor = divisor(b, rows[k][k]);
            for i in k + 1..m {
                rows[i][k] = graph::Div::build(b, rows[i][k], divisor);
                for j in k + 1..n {
                    rows[i][j] = less_product(b, rows[i][j], rows[i][k], rows[k][j]);
                }
            }
        }
        let permutation = rows.iter_mut().filter_map(Vec::pop).collect();
        vec![rows.concat(), pivots, permutation]
    })
}

/// Without a number of columns, each is a problem of its own.
pub(super) fn solve(op: TriangularSolve, b: &mut Builder, columns: Option<i64>) -> Vec<Value> {
    let ((batch, [n, _]), transposed, is_unit) = (matrices(b, op.matrix(b)), op.transposed(b), op.unit_diagonal(b));
    let problems = Vec::from_iter(batch.iter().copied().chain(columns.is_none().then_some(batch.len() + 1)));
    let columns = columns.unwrap_or(1) as usize;
    let order: Vec<_> = if op.runs_backward(b) { (0..n).rev().collect() } else { (0..n).collect() };
    for_each_problem(b, op.op(), [&batch, &problems], |b, mut operands| {
        let mut x = operands.remove(1);
        let entry = |i: usize, k: usize| operands[0][if transposed { k * n + i } else { i * n + k }];
        for (step, &i) in order.iter().enumerate() {
            for j in 0..columns {
                let eliminate = |rest, &k: &usize| less_product(b, rest, entry(i, k), x[k * columns + j]);
                let rest = order[..step].iter().fold(x[i * columns + j], eliminate);
                x[i * columns + j] = if is_unit { rest } else { graph::Div::build(b, rest, entry(i, i)) };
            }
        }
        vec![x]
    })
}

/// Odd-even transposition, which is stable because it only exchanges neighbours.
pub(super) fn sort(op: Sort, b: &mut Builder) -> Vec<Value> {
    let batch = shape::other_dimensions(&[op.dimension(b)], b.ty(b.result(op)).rank());
    for_each_problem(b, op.op(), [&batch; 2], |b, operands| {
        let length = operands[0].len();
        let mut items: Vec<Vec<_>> = (0..length).map(|i| operands.iter().map(|line| line[i]).collect()).collect();
        for i in (0..length).flat_map(|round| (1 + round % 2..length).step_by(2)) {
            let overtakes = b.clone_block(op.comparator(b), &[&items[i][..], &items[i - 1]].concat())[0];
            swap_if(b, overtakes, &mut items, [i - 1, i]);
        }
        (0..operands.len()).map(|operand| items.iter().map(|item| item[operand]).collect()).collect()
    })
}

fn swap_if(b: &mut Builder, condition: Value, rows: &mut [Vec<Value>], which: [usize; 2]) {
    let [first, second] = rows.get_disjoint_mut(which).expect("the rows differ");
    for (x, y) in first.iter_mut().zip(second) {
        (*x, *y) = (Select::build(b, condition, *y, *x), Select::build(b, condition, *x, *y));
    }
}

/// The batch dimensions of some matrices, and their numbers of rows and columns.
pub(super) fn matrices(b: &Builder, tensor: Value) -> (Vec<usize>, [usize; 2]) {
    let batch = Vec::from_iter(0..b.ty(tensor).rank() - 2);
    let shape = problem_shape(b.ty(tensor), &batch);
    (batch, [shape[0] as usize, shape[1] as usize])
}

fn problem_shape(ty: Type, batch: &[usize]) -> Vec<i64> {
    let sizes = pick(ty.shape(), &shape::other_dimensions(batch, ty.rank()));
    sizes.into_iter().map(|size| size.get().expect("only a static problem is unrolled")).collect()
}

/// The index of each element of the problem at `position` in a batch, in row-major order.
fn indices(ty: Type, batch: &[usize], position: &[Affine]) -> Vec<Vec<Affine>> {
    let shape = problem_shape(ty, batch);
    let order = shape::inverse(&[batch, &shape::other_dimensions(batch, ty.rank())].concat());
    (0..shape.iter().product()).map(|at| pick(&[position, &index_at(&shape, at)].concat(), &order)).collect()
}

/// Builds an op's results from `solve`, which takes the elements of each operand for one position along the `batch`
/// dimensions and gives those of each result. A batch is a structured op, so it may use vectors and threads. The
/// first operand has a batch of its own, which may lack the last dimension.
pub(super) fn for_each_problem(
    b: &mut Builder,
    op: Op,
    [first_batch, batch]: [&[usize]; 2],
    solve: impl FnOnce(&mut Builder, Vec<Vec<Value>>) -> Vec<Vec<Value>>,
) -> Vec<Value> {
    let (operands, results) = (b.operands(op).to_vec(), b.results(op).to_vec());
    let solve_at = |b: &mut Builder, position: &[Affine]| {
        let read = |(number, &operand): (usize, &Value)| {
            let batch = if number == 0 { first_batch } else { batch };
            let indices = indices(b.ty(operand), batch, &position[..batch.len()]);
            indices.iter().map(|index| Extract::build(b, operand, index)).collect()
        };
        let elements = operands.iter().enumerate().map(read).collect();
        solve(b, elements)
    };
    let (sizes, origin) = (pick(&shape::sizes(b, results[0]), batch), vec![Affine::from(0); batch.len()]);
    if sizes.iter().all(|size| *size == 1) {
        let solved = solve_at(b, &origin).into_iter().zip(b.types(&results));
        return solved.map(|(elements, ty)| FromElements::build(b, &elements, ty)).collect();
    }
    let mut planes = tabulate(b, &sizes, |b, position| solve_at(b, position).concat()).into_iter();
    let assemble = |result: Value| {
        let (ty, mut sizes) = (b.ty(result), shape::sizes(b, result));
        let whole = Empty::of(b, &sizes, ty.element());
        shape::other_dimensions(batch, ty.rank()).into_iter().for_each(|d| sizes[d] = 1.into());
        indices(ty, batch, &origin).into_iter().zip(&mut planes).fold(whole, |whole, (offsets, plane)| {
            let window = Reshape::build(b, plane, &sizes);
            Update::place(b, whole, window, &offsets)
        })
    };
    results.into_iter().map(assemble).collect()
}
