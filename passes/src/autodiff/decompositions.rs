//! The derivatives of the decompositions, real or complex. Each is written once, for tangents, and its transpose gives
//! the cotangents. Vectors have no derivative where two values coincide, and get NaN there.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Builder, Context, Op, OpState, OpType, Result, Scalar, Value, ensure};
use terrace_dialects::build::complex::Parts;
use terrace_dialects::build::decompositions::{Reflectors, without_skips};
use terrace_dialects::build::linear_algebra::System;
use terrace_dialects::build::matrices::{Algebra, Matrices, algebra};
use terrace_dialects::build::tensors::{make_all, pad_from, resize_axis};
use terrace_dialects::graph::{
    ColumnOrder, ComplexLu, Eig, Eigh, Function, Predicate, Qr, Signature, Svd, TridiagonalSolve,
};
use terrace_dialects::shape;
use terrace_dialects::structured::Empty;

use super::linear_algebra::take_rows;
use super::sweep::reshaped_like;
use super::{Derivative, Derivatives};

pub(super) fn register(context: &mut Context) {
    context.attach(Qr::info(), Derivative::new(forward::<Qr>, reverse::<Qr>));
    context.attach(Eigh::info(), Derivative::new(forward::<Eigh>, reverse::<Eigh>));
    context.attach(Svd::info(), Derivative::new(forward::<Svd>, reverse::<Svd>));
    context.attach(Eig::info(), Derivative::new(forward::<Eig>, reverse::<Eig>));
    context.attach(ComplexLu::info(), Derivative::new(forward::<ComplexLu>, reverse::<ComplexLu>));
    context.attach(TridiagonalSolve::info(), Derivative::new(tridiagonal_forward, tridiagonal_reverse));
    context.attach(ColumnOrder::info(), Derivative::ZERO);
}

/// A decomposition of one matrix.
trait Linearization: OpType {
    /// The tangents of the first results, from that of the matrix. Unless `of_vectors`, only the very first is needed.
    fn tangents(self, b: &mut Builder, tangent: Parts, of_vectors: bool) -> Result<Vec<Parts>>;
}

fn signature(b: &Builder, op: impl Into<Op>) -> Signature {
    Signature::of(b, op.into()).expect("the op is a decomposition")
}

/// The real or complex results of a decomposition.
fn results(b: &Builder, op: impl Into<Op> + Copy) -> Vec<Parts> {
    signature(b, op).group_results(b.results(op.into()))
}

/// Each result that is needed with its tangent, from a tangent for each operand.
fn linearize<T: Linearization>(
    op: Op,
    b: &mut Builder,
    tangents: &[Value],
    is_needed: impl Fn(Value) -> bool,
) -> Result<Vec<(Value, Value)>> {
    let (tangent, own) = (signature(b, op).group_operands(tangents)[0], results(b, op));
    let of_vectors = own[1..].iter().flat_map(|parts| parts.values()).any(&is_needed);
    let tangents = T::wrap(op).tangents(b, tangent, of_vectors)?;
    let pairs =
        own.iter().zip(tangents).flat_map(|(result, tangent)| result.values().into_iter().zip(tangent.values()));
    Ok(pairs.filter(|pair| is_needed(pair.0)).collect())
}

fn forward<T: Linearization>(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let tangents: Vec<_> = b.operands(op).to_vec().into_iter().map(|it| derivatives.get_or_zeros(b, it)).collect();
    for (result, tangent) in linearize::<T>(op, b, &tangents, |result| derivatives.is_active(result))? {
        derivatives.set(result, reshaped_like(b, tangent, result));
    }
    Ok(())
}

/// Builds the tangents of placeholders, and sweeps back over those ops. They are linear, so the sweep reads none of
/// their values, and they are dead afterwards.
fn reverse<T: Linearization>(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let placeholder = |b: &mut Builder, like: Value| {
        let sizes = shape::sizes(b, like);
        Empty::of(b, &sizes, b.ty(like).element())
    };
    let operands = b.operands(op).to_vec();
    let placeholders: Vec<_> = operands.iter().map(|&operand| placeholder(b, operand)).collect();
    let pairs = linearize::<T>(op, b, &placeholders, |result| derivatives.get(result).is_some())?;

    let [start, end] = [placeholders[placeholders.len() - 1], placeholder(b, operands[0])].map(|mark| b.definer(mark));
    let steps = std::iter::successors(start, |&step| b.next(step)).skip(1).take_while(|&step| Some(step) != end);
    // The other steps compute coefficients, and one of them may decompose the operand again.
    let mut linear = FxHashSet::from_iter(placeholders.iter().copied());
    let steps = Vec::from_iter(steps.filter(|&step| {
        let is_linear = b.inputs(step).any(|input| linear.contains(&input));
        linear.extend(b.results(step).iter().filter(|&&result| is_linear && b.ty(result).element().is_float()));
        is_linear
    }));
    derivatives.active.extend(linear);
    for (result, tangent) in pairs {
        let cotangent = derivatives.get_or_zeros(b, result);
        derivatives.accumulate(b, tangent, |_| cotangent);
    }
    derivatives.reverse_sweep(b, &steps)?;
    for (operand, placeholder) in operands.into_iter().zip(placeholders) {
        let cotangent = derivatives.get_or_zeros(b, placeholder);
        derivatives.accumulate(b, operand, |_| cotangent);
    }
    Ok(())
}

const UPPER: System =
    System { from_right: false, upper: true, transposed: false, conjugated: false, unit_diagonal: false };
const UPPER_FROM_RIGHT: System = System { from_right: true, ..UPPER };
const UNIT_LOWER: System = System { upper: false, unit_diagonal: true, ..UPPER };

impl Linearization for Qr {
    /// With `X = dA R⁻¹`, `Qᴴ dQ` is the skew-Hermitian `Ω` that agrees with `Qᴴ X` below the diagonal. The reflectors
    /// `V` are the lower factor in the LU factorization of `I - Q`, and the taus are its pivots.
    fn tangents(self, b: &mut Builder, tangent: Parts, _: bool) -> Result<Vec<Parts>> {
        let own = results(b, self);
        algebra(b, |algebra| {
            let (factors, da) = (algebra.matrices(own[0]), algebra.matrices(tangent));
            let (taus, signs) = without_skips(algebra.row(own[1]));
            let ([_, least], reflectors) = (taus.sides(), Reflectors::new(factors, taus));
            let (q, r) = (reflectors.first_columns(&least) * signs, factors.rows(0, &least).part(Predicate::Le));

            let x = r.columns(0, &least).solve(UPPER_FROM_RIGHT, da.columns(0, &least));
            let projected = q.adjoint().dot(x);
            let rotation = projected
                .merged(Predicate::Gt, -projected.adjoint())
                .merged(Predicate::Ne, projected - projected.real());
            let (dq, dr) = (x - q.dot(projected - rotation), q.adjoint().dot(da) - rotation.dot(r));
            let (dv, rates) = lower_tangent(reflectors.vectors, reflectors.first_weights(&least), -dq * signs);
            vec![packed(dv, dr).parts, (rates.diagonal() * taus).into_list()]
        })
    }
}

/// For `M = L U` with a square `U`, gives `dL = dM U⁻¹ - L triu(F)`, and `F`: the top of `dM U⁻¹`, solved by that of `L`.
fn lower_tangent<'f>(l: Matrices<'f>, u: Matrices<'f>, dm: Matrices<'f>) -> (Matrices<'f>, Matrices<'f>) {
    let ([_, least], scaled) = (l.sides(), u.solve(UPPER_FROM_RIGHT, dm));
    let rates = l.rows(0, &least).solve(UNIT_LOWER, scaled.rows(0, &least));
    (scaled - l.dot(rates.part(Predicate::Le)), rates)
}

/// A tall matrix below the diagonal, and a wide one on and above it.
fn packed<'f>(lower: Matrices<'f>, upper: Matrices<'f>) -> Matrices<'f> {
    let extended = |matrices: Matrices<'f>, from_end: usize, size: &Affine| {
        matrices.each(|b, part| {
            let ty = b.ty(part);
            resize_axis(b, part, ty.rank() - from_end, size, Scalar::float(ty.element(), 0.0))
        })
    };
    extended(lower, 1, &upper.sides()[1]).merged(Predicate::Gt, extended(upper, 2, &lower.sides()[0]))
}

impl Linearization for ComplexLu {
    fn tangents(self, b: &mut Builder, tangent: Parts, _: bool) -> Result<Vec<Parts>> {
        let own = results(b, self);
        let permuted = tangent.map(b, |b, part| Ok(take_rows(b, part, own[2].real)))?;
        let least = shape::size(b, own[1].real, b.ty(own[1].real).rank() - 1);
        algebra(b, |algebra| {
            let (factors, da) = (algebra.matrices(own[0]), algebra.matrices(permuted));
            let (l, u) = (factors.columns(0, &least), factors.rows(0, &least).part(Predicate::Le));
            let l = l.merged(Predicate::Gt, l.filled(1.0).part(Predicate::Eq));
            let (dl, rates) = lower_tangent(l, u.columns(0, &least), da.columns(0, &least));
            let du = l.rows(0, &least).solve(UNIT_LOWER, da.rows(0, &least)) - rates.part(Predicate::Gt).dot(u);
            vec![packed(dl, du).parts]
        })
    }
}

/// The results of another decomposition of the same matrix, which has the vectors that this one may lack.
fn with_vectors(b: &mut Builder, op: Op, has_them: bool, state: OpState) -> Result<Vec<Parts>> {
    let op = if has_them { op } else { b.try_create(state)? };
    Ok(results(b, op))
}

impl Linearization for Eigh {
    /// With `P = Vᴴ dA V`, the values change by its diagonal, and `dV = V (P ∘ gaps⁻¹)`.
    fn tangents(self, b: &mut Builder, tangent: Parts, of_vectors: bool) -> Result<Vec<Parts>> {
        let own = with_vectors(b, self.op(), self.vectors(b), Eigh::state(&self.inputs(b), true))?;
        let of_vectors = of_vectors && self.vectors(b);
        algebra(b, |algebra| {
            let (values, v) = (algebra.row(own[0]), algebra.matrices(own[1]));
            let image = algebra.matrices(tangent).mirrored().dot(v);
            let mut tangents = vec![(v.conj() * image).real().fold_rows(Function::Add).into_list()];
            if of_vectors {
                let dv = v.dot(v.adjoint().dot(image) * inverse_gaps(values));
                tangents.push((dv - v * phase_rates(v, dv)).parts);
            }
            tangents
        })
    }
}

impl Linearization for Svd {
    /// With `P = Uᴴ dA V`, the values change by the real part of its diagonal. The rest of its Hermitian part turns `U`
    /// and `V` together, and its skew part turns them apart. What lies outside their spans tilts them.
    fn tangents(self, b: &mut Builder, tangent: Parts, of_vectors: bool) -> Result<Vec<Parts>> {
        let sizes = shape::sizes(b, tangent.real);
        let is_square = sizes[sizes.len() - 2] == sizes[sizes.len() - 1];
        let (of_vectors, is_thin) = (of_vectors && self.vectors(b), is_square || !self.full(b));
        ensure!(is_thin || !of_vectors, "cannot differentiate the `full` vectors of a matrix that may not be square");
        let own = with_vectors(b, self.op(), self.vectors(b) && is_thin, Svd::state(&self.inputs(b), true, false))?;
        algebra(b, |algebra| {
            let (values, da) = (algebra.row(own[0]), algebra.matrices(tangent));
            let (u, v) = (algebra.matrices(own[1]), algebra.matrices(own[2]));
            let image = da.dot(v);
            let mut tangents = vec![(u.conj() * image).real().fold_rows(Function::Add).into_list()];
            if !of_vectors {
                return tangents;
            }
            let p = u.adjoint().dot(image);
            let together = (p + p.adjoint()) * inverse_gaps(values).map(|x| x * 0.5);
            let apart = (p - p.adjoint()) * (values + values.transposed()).reciprocal().map(|x| x * 0.5);
            let (mut du, mut dv) = (u.dot(together + apart), v.dot(together - apart));
            if !is_square {
                let inverse = values.map(|x| 1.0 / x);
                du = du + (image - u.dot(p)) * inverse;
                dv = dv + (da.adjoint().dot(u) - v.dot(p.adjoint())) * inverse;
            }
            let rates = phase_rates(v, dv);
            tangents.extend([(du - u * rates).parts, (dv - v * rates).parts]);
            tangents
        })
    }
}

impl Linearization for Eig {
    /// The left vectors are the right ones of the adjoint.
    fn tangents(self, b: &mut Builder, tangent: Parts, of_vectors: bool) -> Result<Vec<Parts>> {
        let (has_left, has_right) = (self.left(b), self.right(b));
        let own = results(b, self);
        let right = with_vectors(b, self.op(), has_right, Eig::state(&self.inputs(b), false, true))?[2];
        algebra(b, |algebra| {
            let (values, da) = (algebra.row(own[0]), algebra.matrices(tangent));
            let (changes, right) = eigenpair_tangents(algebra, values, right, da);
            let mut tangents = vec![changes.into_list()];
            if of_vectors {
                let none = |position: usize| algebra.matrices(own[position]).filled(0.0);
                let left = has_left.then(|| eigenpair_tangents(algebra, values.conj(), own[1], da.adjoint()).1);
                tangents.extend([left.unwrap_or_else(|| none(1)).parts, if has_right { right } else { none(2) }.parts]);
            }
            tangents
        })
    }
}

/// With `P = V⁻¹ dA V`, the values change by its diagonal, and `dV = V (P ∘ gaps⁻¹)` until it is normalized.
fn eigenpair_tangents<'f>(
    algebra: &'f Algebra<'f>,
    values: Matrices<'f>,
    vectors: Parts,
    da: Matrices<'f>,
) -> (Matrices<'f>, Matrices<'f>) {
    let (v, mut taus) = (algebra.matrices(vectors), vectors);
    let factors = v.then(|b, vectors| {
        let op = b.try_create(Qr::state(&vectors.values()))?;
        taus = results(b, op)[1];
        Ok(results(b, op)[0])
    });
    let p = factors.solve(UPPER, Reflectors::new(factors, algebra.row(taus)).apply(da.dot(v), true));
    let dv = v.dot(p * inverse_gaps(values));
    let dv = dv - v * (v.conj() * dv).real().fold_rows(Function::Add);
    (p.diagonal(), dv - v * phase_rates(v, dv))
}

/// `1 / (values[j] - values[i])` in row `i` and column `j`, and zero on the diagonal.
fn inverse_gaps(values: Matrices) -> Matrices {
    let gaps = values - values.transposed();
    let poison = gaps.largest_part().map(|size| size.gt(0.0).convert(size.element()).only_if(size.gt(0.0), f64::NAN));
    (gaps.reciprocal() * poison).part(Predicate::Ne)
}

/// The row of imaginary numbers by which a change `dv` turns the largest element of each vector off the real axis.
fn phase_rates<'f>(v: Matrices<'f>, dv: Matrices<'f>) -> Matrices<'f> {
    let zeros = v.fold_rows(Function::Add).filled(0.0);
    if v.parts.imag.is_none() {
        return zeros;
    }
    // The largest element has the largest real part too, since it is real.
    let anchors = (v.real() - v.real().fold_rows(Function::Max)).map(|x| x.eq(0.0).convert(x.element()));
    let [heights, rises] = [v.real(), dv.imag()].map(|part| (anchors * part).fold_rows(Function::Add));
    zeros.with_imag(rises * heights.reciprocal())
}

/// `dX = A⁻¹ (dB - dA X)`.
fn tridiagonal_forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (signature, x) = (signature(b, op), results(b, op)[0]);
    let tangents: Vec<_> = b.operands(op).to_vec().into_iter().map(|it| derivatives.get_or_zeros(b, it)).collect();
    let (operands, tangents) = (signature.group_operands(b.operands(op)), signature.group_operands(&tangents));
    let varies = |band: Parts| band.values().into_iter().any(|part| derivatives.get(part).is_some());
    let rhs = algebra(b, |algebra| {
        let bands = (0..3).filter(|&band| varies(operands[band]));
        let terms = bands.map(|band| algebra.row(tangents[band]).transposed() * neighbours(algebra.matrices(x), band));
        terms.fold(algebra.matrices(tangents[3]), |rest, term| rest - term).parts
    })?;
    let solved = solve_tridiagonal(b, op, [operands[0], operands[1], operands[2], rhs])?;
    for (result, tangent) in x.values().into_iter().zip(solved.values()) {
        derivatives.set(result, reshaped_like(b, tangent, result));
    }
    Ok(())
}

/// `B̄ = A⁻ᴴ X̄`, and `Ā` is the three bands of `-B̄ Xᴴ`.
fn tridiagonal_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (operands, x) = (signature(b, op).group_operands(b.operands(op)), results(b, op)[0]);
    let cotangent = x.map(b, |b, part| Ok(derivatives.get_or_zeros(b, part)))?;
    let [lower, diagonal, upper] = algebra(b, |algebra| {
        [0, 1, 2].map(|band| neighbours(algebra.row(operands[2 - band]).adjoint(), band).transposed().into_list())
    })?;
    let solved = solve_tridiagonal(b, op, [lower, diagonal, upper, cotangent])?;
    let bands = algebra(b, |algebra| {
        let (solved, x) = (algebra.matrices(solved), algebra.matrices(x).conj());
        [0, 1, 2].map(|band| (-(solved * neighbours(x, band)).transposed().fold_rows(Function::Add)).into_list())
    })?;
    for (operand, cotangent) in operands.into_iter().zip(bands.into_iter().chain([solved])) {
        for (part, cotangent) in operand.values().into_iter().zip(cotangent.values()) {
            derivatives.accumulate(b, part, |_| cotangent);
        }
    }
    Ok(())
}

/// In each row, the row that one of the three bands multiplies: the one before, itself, or the one after.
fn neighbours(matrices: Matrices, band: usize) -> Matrices {
    let shift = 1 - band as i64;
    matrices.each(|b, part| {
        let zero = b.constant(Scalar::float(b.ty(part).element(), 0.0));
        pad_from(b, part, zero, b.ty(part).rank() - 2, [&[shift.into(), 0.into()], &[(-shift).into(), 0.into()]])
    })
}

fn solve_tridiagonal(b: &mut Builder, like: Op, operands: [Parts; 4]) -> Result<Parts> {
    let inputs = operands.map(Parts::values).concat();
    let solved = make_all(b, TridiagonalSolve::state(&inputs, TridiagonalSolve::wrap(like).perturbed(b)))?;
    Ok(signature(b, like).group_results(&solved)[0])
}
