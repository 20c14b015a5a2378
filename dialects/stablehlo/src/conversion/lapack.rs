//! The LAPACK routines that JAX calls on a CPU. A result in which LAPACK leaves only its scratch work keeps the operand.

use terrace_core::{Affine, Body, Builder, Element, Op, Result, Scalar, Value, bail, ensure};
use terrace_dialects::build::complex::Parts;
use terrace_dialects::build::decompositions::{self, Reflectors};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::linear_algebra::{self, System, square};
use terrace_dialects::build::matrices::{Matrices, algebra, coordinates, rank_of_matrices};
use terrace_dialects::build::reductions::reduce;
use terrace_dialects::build::{broadcast, tensors};
use terrace_dialects::graph::{self, Function, Predicate, Reduce};
use terrace_dialects::scan::For;
use terrace_dialects::{index, shape};

use super::custom_calls::{Target, inputs, setting};
use crate::ops::{self as hlo, CustomCall};

/// The rule for a name such as `lapack_dgeqrf_ffi`. The types of the operands say what its first letter does.
pub(super) fn target(name: &str) -> Option<Target> {
    if name == "tridiagonal_solve_perturbed_ffi" {
        return Some(|op, b| tridiagonal_solve(op, b, true).map(|[solution, _]| vec![solution]));
    }
    let (letter, routine) = name.strip_prefix("lapack_")?.strip_suffix("_ffi")?.split_at_checked(1)?;
    Some(match (letter, routine) {
        ("s" | "d", "orgqr") | ("c" | "z", "ungqr") => orgqr,
        ("s" | "d", "ormqr") | ("c" | "z", "unmqr") => ormqr,
        ("s" | "d", "syevd") | ("c" | "z", "heevd") => syevd,
        ("s" | "d", "sytrd") | ("c" | "z", "hetrd") => sytrd,
        _ if !"sdcz".contains(letter) => return None,
        (_, "potrf") => potrf,
        (_, "getrf") => getrf,
        (_, "trsm") => trsm,
        (_, "gtsv") => gtsv,
        (_, "geqrf") => geqrf,
        (_, "geqp3") => geqp3,
        (_, "gehrd") => gehrd,
        (_, "gesdd" | "gesvd") => gesdd,
        (_, "geev") => geev,
        (_, "gees") => gees,
        _ => return None,
    })
}

/// One of LAPACK's options, which must be one of these letters.
fn letter(b: &Builder, op: CustomCall, name: &str, letters: &str) -> Result<char> {
    let given = setting(b, op, name)?;
    let Some(letter) = letters.chars().find(|&letter| letter as i64 == given) else {
        bail!("`{name}` must be the code of one of the letters {letters}");
    };
    Ok(letter)
}

/// The other triangle stays as it was.
fn potrf(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([matrix], is_lower) = (inputs(b, op)?, letter(b, op, "uplo", "LU")? == 'L');
    let matrix = square(b, matrix)?;
    let factor = linear_algebra::cholesky(b, matrix, is_lower)?;
    let [rows, columns] = coordinates(b, factor);
    let result = formula(b, [factor, matrix, rows, columns], |[factor, old, row, column]| {
        factor.unless(if is_lower { row.lt(column) } else { row.gt(column) }, old)
    });
    let failed = is_indefinite(b, factor);
    if b.results(op.op()).get(1).is_some_and(|&info| b.users(info).all(|user| tests_for_zero(b, user))) {
        return Ok(vec![result, failed]);
    }
    let any = reduce(b, Function::Max, failed, &Vec::from_iter(0..b.ty(failed).rank()))?;
    let any = tensors::element_of(b, any);
    let any = formula(b, [any], |[any]| any.gt(0));
    Ok(vec![result, tensors::either(b, any, |b| first_indefinite_minor(b, matrix, is_lower, failed), |_| Ok(failed))?])
}

/// An `i32` for each Cholesky factor: 1 if its matrix was not positive definite, and otherwise 0.
fn is_indefinite(b: &mut Builder, factor: Value) -> Value {
    let (factor, mut sizes) = (Parts::split(b, factor).real, shape::sizes(b, factor));
    sizes.iter_mut().rev().take(2).for_each(|size| *size = index::min(b, size, &1.into()));
    let corner = graph::Slice::window(b, factor, &vec![Affine::from(0); sizes.len()], &sizes);
    let failed = formula(b, [corner], |[x]| x.nan());
    first_on_diagonal(b, failed)
}

/// Whether an op only asks if a number is zero, which is all that JAX asks of an `info`.
fn tests_for_zero(body: &Body, op: Op) -> bool {
    let Some(compare) = body.cast::<hlo::Compare>(op) else { return false };
    let mut other = compare.rhs(body);
    while let Some(repeat) = body.definer(other).filter(|&op| body.name(op).ends_with("broadcast_in_dim")) {
        other = body.operands(repeat)[0];
    }
    // A constant that comes after the call is not converted yet.
    let number = body.splat_value(other).or_else(|| body.producer::<hlo::Constant>(other)?.value(body).as_splat());
    // An `info` is never negative, so every comparison with zero treats all failures alike.
    number.is_some_and(|number| number.bits() == 0)
}

/// The size of the first leading minor that is not positive definite, or 0 where nothing has `failed`. It is found bit by
/// bit, by factoring the matrix with the rest of an identity matrix in place of its last rows and columns.
fn first_indefinite_minor(b: &mut Builder, matrix: Value, is_lower: bool, failed: Value) -> Result<Value> {
    let sizes = shape::sizes(b, matrix);
    let bits = sizes[sizes.len() - 1].as_constant().map_or(i32::BITS - 1, |size| i64::BITS - size.leading_zeros());
    let top_bit = graph::filled_like(b, failed, Scalar::int(Element::I32, (1 << bits.min(31)) / 2));
    let nothing = graph::filled_like(b, failed, Scalar::int(Element::I32, 0));

    let step = |b: &mut Builder, definite: Value, bit: Value| -> Result<Vec<Value>> {
        let trial = graph::Add::build(b, definite, bit);
        let limit = broadcast::in_dimensions(b, trial, &sizes, &Vec::from_iter(0..sizes.len() - 2))?;
        let [rows, columns] = coordinates(b, matrix);
        let minor = formula(b, [matrix, rows, columns, limit], |[x, row, column, limit]| {
            x.only_if(row.max(column).lt(limit.convert(row.element())), row.eq(column).convert(x.element()))
        });
        let factor = linear_algebra::cholesky(b, minor, is_lower)?;
        let fails = is_indefinite(b, factor);
        let longest =
            formula(b, [definite, trial, fails], |[definite, trial, fails]| trial.only_if(fails.eq(0), definite));
        Ok(vec![longest, formula(b, [bit], |[bit]| bit >> 1)])
    };
    let mut outcome = Ok(());
    let found = For::with(b, [0.into(), i64::from(bits).into()], 1, &[nothing, top_bit], |b, _, state| {
        step(b, state[0], state[1]).map_err(|error| outcome = Err(error)).unwrap_or_else(|()| state.to_vec())
    });
    outcome.map(|()| formula(b, [found[0], failed], |[definite, failed]| (definite + 1) * failed))
}

/// The first position on each diagonal, counted from 1, where `failed` is true, or else 0.
fn first_on_diagonal(b: &mut Builder, failed: Value) -> Value {
    let ([rows, columns], rank) = (coordinates(b, failed), b.ty(failed).rank());
    let none = Scalar::highest(Element::I32);
    let candidates = formula(b, [failed, rows, columns], |[failed, row, column]| {
        (row + 1).convert(Element::I32).unless(!(failed & row.eq(column)), none.to_i64())
    });
    let start = b.constant(none);
    let first = Reduce::with(b, Function::Min, candidates, start, vec![rank - 2, rank - 1]);
    formula(b, [first], |[first]| first.unless(first.eq(none.to_i64()), 0))
}

/// The `info` of an iteration: 1 if the eigenvalues or singular values are NaN, and otherwise 0.
fn has_failed(b: &mut Builder, values: Value) -> Result<Value> {
    let real = Parts::split(b, values).real;
    let is_nan = formula(b, [real], |[x]| x.nan());
    let failed = reduce(b, Function::Or, is_nan, &[b.ty(real).rank() - 1])?;
    Ok(graph::convert(b, failed, Element::I32))
}

/// An `i32` zero for each matrix.
fn zero_for_each(b: &mut Builder, matrices: Value) -> Result<Value> {
    let sizes = shape::sizes(b, matrices);
    tensors::zeros(b, Element::I32, &sizes[..sizes.len() - 2])
}

/// Positions as LAPACK counts them.
fn from_one(b: &mut Builder, positions: Value) -> Value {
    formula(b, [positions], |[position]| (position + 1).convert(Element::I32))
}

fn getrf(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [matrix] = inputs(b, op)?;
    let [factors, pivots, _] = linear_algebra::lu(b, matrix)?;
    let pivots = from_one(b, pivots);
    let is_zero = formula(b, [factors], |[x]| x.eq(0.0));
    Ok(vec![factors, pivots, first_on_diagonal(b, is_zero)])
}

fn trsm(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let transposition = letter(b, op, "trans_x", "NTC")?;
    let system = System {
        from_right: letter(b, op, "side", "LR")? == 'R',
        upper: letter(b, op, "uplo", "UL")? == 'U',
        transposed: transposition != 'N',
        conjugated: transposition == 'C',
        unit_diagonal: letter(b, op, "diag", "UN")? == 'U',
    };
    let [matrix, rhs] = inputs(b, op)?;
    Ok(vec![system.solve(b, matrix, rhs)?])
}

fn tridiagonal_solve(op: CustomCall, b: &mut Builder, perturbed: bool) -> Result<[Value; 2]> {
    let [bands @ .., rhs] = inputs::<4>(b, op)?;
    decompositions::tridiagonal_solve(b, bands, rhs, perturbed)
}

fn gtsv(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([lower, diagonal, upper, _], [solution, info]) = (inputs(b, op)?, tridiagonal_solve(op, b, false)?);
    Ok(vec![lower, diagonal, upper, solution, graph::convert(b, info, Element::I32)])
}

fn geqrf(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [matrix] = inputs(b, op)?;
    decompositions::householder(b, matrix).map(Vec::from)
}

fn geqp3(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [matrix, marks] = inputs(b, op)?;
    let order = decompositions::column_order(b, matrix, Some(marks))?;
    let reordered = decompositions::reorder_columns(b, matrix, order)?;
    let [factors, taus] = decompositions::householder(b, reordered)?;
    Ok(vec![factors, from_one(b, order), taus])
}

fn orgqr(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [factors, taus] = inputs(b, op)?.map(|input| Parts::split(b, input));
    let q = algebra(b, |algebra| {
        let factors = algebra.matrices(factors);
        Reflectors::new(factors, algebra.row(taus)).first_columns(&factors.sides()[1]).parts
    })?;
    Ok(vec![q.join(b)])
}

fn ormqr(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let (from_left, is_adjoint) = (setting(b, op, "left")? != 0, setting(b, op, "transpose")? != 0);
    let [factors, taus, target] = inputs(b, op)?.map(|input| Parts::split(b, input));
    let product = algebra(b, |algebra| {
        let (q, target) = (Reflectors::new(algebra.matrices(factors), algebra.row(taus)), algebra.matrices(target));
        if from_left { q.apply(target, is_adjoint) } else { q.apply(target.adjoint(), !is_adjoint).adjoint() }.parts
    })?;
    Ok(vec![product.join(b)])
}

fn gehrd(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [matrix] = inputs(b, op)?;
    let rows = b.ty(matrix).shape()[rank_of_matrices(b, matrix)? - 1].get();
    let is_whole = setting(b, op, "low")? == 1 && Some(setting(b, op, "high")?) == rows;
    ensure!(is_whole, "`low` and `high` must span the whole matrix");
    let [reduced, taus] = decompositions::hessenberg(b, matrix)?;
    Ok(vec![reduced, taus, zero_for_each(b, matrix)?])
}

/// The Hessenberg form of a Hermitian matrix is tridiagonal. The upper triangle is the lower one of the matrix with its
/// rows and columns reversed, and LAPACK reduces it from the last column on.
fn sytrd(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([matrix], is_lower) = (inputs(b, op)?, letter(b, op, "uplo", "LU")? == 'L');
    let batch = rank_of_matrices(b, matrix)? - 2;
    let orient = |b: &mut Builder, tensor: Value| {
        let last = Vec::from_iter(batch..b.ty(tensor).rank());
        if is_lower { Ok(tensor) } else { tensors::reverse(b, tensor, last) }
    };
    let oriented = orient(b, matrix)?;
    let oriented = Parts::split(b, oriented);
    let whole = algebra(b, |algebra| algebra.matrices(oriented).mirrored().parts)?.join(b);
    let [reduced, taus] = decompositions::hessenberg(b, whole)?;
    let (reduced, count) = (Parts::split(b, reduced), shape::size(b, taus, batch));
    let [packed, diagonal, subdiagonal] = algebra(b, |algebra| {
        let (reduced, old) = (algebra.matrices(reduced), algebra.matrices(oriented));
        let diagonal = |matrices: Matrices| matrices.real().diagonal().into_list();
        let packed = reduced.merged(Predicate::Gt, reduced.real().merged(Predicate::Eq, old));
        [
            packed.parts,
            diagonal(reduced),
            diagonal(reduced.rows(reduced.sides()[0].clone() - count.clone(), &count).columns(0, &count)),
        ]
    })?;
    let results = [packed.join(b), diagonal.real, subdiagonal.real, taus].map(|result| orient(b, result));
    results.into_iter().chain([zero_for_each(b, matrix)]).collect()
}

fn syevd(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([matrix], is_lower) = (inputs(b, op)?, letter(b, op, "uplo", "LU")? == 'L');
    let wants_vectors = letter(b, op, "mode", "NV")? == 'V';
    let [values, vectors] = decompositions::eigh(b, matrix, is_lower, wants_vectors)?;
    Ok(vec![if wants_vectors { vectors } else { matrix }, values, has_failed(b, values)?])
}

fn gesdd(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([matrix], mode) = (inputs(b, op)?, letter(b, op, "mode", "ASN")?);
    let [mut u, values, mut vt] = decompositions::svd(b, matrix, mode != 'N', mode == 'A')?;
    if mode == 'N' {
        [u, vt] = [unused(op, b, 2)?, unused(op, b, 3)?];
    }
    Ok(vec![matrix, values, u, vt, has_failed(b, values)?])
}

fn geev(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [matrix] = inputs(b, op)?;
    let left = letter(b, op, "compute_left", "NV")? == 'V';
    let right = letter(b, op, "compute_right", "NV")? == 'V';
    let [values, left_vectors, right_vectors] = decompositions::eig(b, matrix, left, right)?;
    let mut results = eigenvalues(b, values, matrix);
    for (is_wanted, vectors) in [(left, left_vectors), (right, right_vectors)] {
        results.push(if is_wanted { vectors } else { unused(op, b, results.len())? });
    }
    results.push(has_failed(b, values)?);
    Ok(results)
}

fn gees(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([matrix], wants_vectors) = (inputs(b, op)?, letter(b, op, "mode", "NV")? == 'V');
    letter(b, op, "sort", "N")?;
    let [form, vectors, values] = decompositions::schur(b, matrix, wants_vectors)?;
    let mut results = vec![form, if wants_vectors { vectors } else { unused(op, b, 1)? }];
    results.extend(eigenvalues(b, values, matrix));
    results.extend([zero_for_each(b, matrix)?, has_failed(b, values)?]);
    Ok(results)
}

/// The routines for real matrices give the two parts of the eigenvalues apart.
fn eigenvalues(b: &mut Builder, values: Value, matrix: Value) -> Vec<Value> {
    if b.ty(matrix).element().is_complex() { vec![values] } else { Parts::split(b, values).values() }
}

/// Zeros for a result that the call does not ask to be computed. A dynamic size is taken to be 0.
fn unused(op: CustomCall, b: &mut Builder, position: usize) -> Result<Value> {
    let Some(&result) = b.results(op.op()).get(position) else { bail!("there are too few results") };
    let ty = b.ty(result);
    let sizes = Vec::from_iter(ty.shape().iter().map(|size| Affine::from(size.get().unwrap_or(0))));
    tensors::zeros(b, ty.element(), &sizes)
}
