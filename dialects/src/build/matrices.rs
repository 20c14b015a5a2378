//! Matrix algebra on real or complex batches, written as arithmetic: `(u.adjoint().dot(a).dot(v)).diagonal()`.
//!
//! The arithmetic operators work on elements, and repeat a side whose static size is 1. So a product with a row scales
//! the columns of a matrix. A step whose operands do not fit makes the whole formula fail.

use std::cell::RefCell;
use std::ops;

use terrace_core::{Affine, Builder, Diagnostic, Dim, Result, Value, ensure};

use super::broadcast::together_statically;
use super::complex::Parts;
use super::formula::{Term, formula};
use super::linear_algebra::System;
use super::reductions::reduce_keeping;
use super::tensors::{cast, make, narrow, squeeze, transpose, unsqueeze};
use crate::graph::{self, Function, Iota, Predicate};
use crate::shape;

/// Builds formulas of matrices, and gives what `write` does.
pub fn algebra<T>(b: &mut Builder, write: impl for<'f> FnOnce(&'f Algebra<'f>) -> T) -> Result<T> {
    let algebra = Algebra { builder: b.reborrow().into(), error: None.into() };
    let written = write(&algebra);
    algebra.error.take().map_or(Ok(written), Err)
}

/// Where the ops of the formulas go.
pub struct Algebra<'f> {
    builder: RefCell<Builder<'f>>,
    /// The first error. No op is made after it.
    error: RefCell<Option<Diagnostic>>,
}

impl<'f> Algebra<'f> {
    /// The matrices in the last two dimensions of a tensor.
    pub fn matrices(&'f self, parts: impl Into<Parts>) -> Matrices<'f> {
        let matrices = Matrices { algebra: self, parts: parts.into() };
        matrices.then(|b, parts| rank_of_matrices(b, parts.real).map(|_| parts))
    }

    /// The lists in the last dimension of a tensor, as matrices of one row.
    pub fn row(&'f self, parts: impl Into<Parts>) -> Matrices<'f> {
        Matrices { algebra: self, parts: parts.into() }.each(|b, list| {
            ensure!(b.ty(list).rank() > 0, "{} holds no list", b.ty(list));
            unsqueeze(b, list, b.ty(list).rank() - 1)
        })
    }
}

/// The rank of a tensor, which must hold matrices of real or complex floats.
pub fn rank_of_matrices(b: &Builder, tensor: Value) -> Result<usize> {
    let ty = b.ty(tensor);
    let holds_floats = ty.try_element().is_some_and(|element| element.is_float() || element.is_complex());
    ensure!(ty.rank() >= 2 && holds_floats, "{ty} does not hold matrices of floats");
    Ok(ty.rank())
}

/// Swaps the last two dimensions.
pub fn transposed(b: &mut Builder, matrices: Value) -> Result<Value> {
    let rank = rank_of_matrices(b, matrices)?;
    transpose(b, matrices, &Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2])))
}

/// The row and the column of each element of some matrices.
pub fn coordinates(b: &mut Builder, matrices: Value) -> [Value; 2] {
    let rank = b.ty(matrices).rank();
    [rank - 2, rank - 1].map(|dimension| Iota::like(b, matrices, dimension))
}

/// A batch of matrices in a formula.
#[derive(Clone, Copy)]
pub struct Matrices<'f> {
    algebra: &'f Algebra<'f>,
    /// The tensors that hold them.
    pub parts: Parts,
}

impl Matrices<'_> {
    /// Any step, from a builder and the parts.
    pub fn then(self, step: impl FnOnce(&mut Builder, Parts) -> Result<Parts>) -> Self {
        if self.algebra.error.borrow().is_some() {
            return self;
        }
        let outcome = step(&mut self.algebra.builder.borrow_mut(), self.parts);
        let parts = outcome.map_err(|error| self.algebra.error.replace(Some(error))).unwrap_or(self.parts);
        Self { parts, ..self }
    }

    /// A step that treats each part alike.
    pub fn each(self, step: impl FnMut(&mut Builder, Value) -> Result<Value>) -> Self {
        self.then(|b, parts| parts.map(b, step))
    }

    /// A formula of each part.
    pub fn map(self, write: impl for<'t> Fn(Term<'t>) -> Term<'t>) -> Self {
        self.each(|b, part| Ok(formula(b, [part], |[x]| write(x))))
    }

    /// The numbers of rows and of columns.
    pub fn sides(self) -> [Affine; 2] {
        let sizes = shape::sizes(&mut self.algebra.builder.borrow_mut(), self.parts.real);
        sizes.last_chunk().cloned().unwrap_or([0.into(), 0.into()])
    }

    /// The real part.
    pub fn real(self) -> Self {
        Self { parts: self.parts.real.into(), ..self }
    }

    /// The imaginary part.
    pub fn imag(self) -> Self {
        self.then(|b, parts| Ok(parts.imag_or_zero(b).into()))
    }

    /// The matrices with this real part, and the real part of `imag` as their imaginary part.
    pub fn with_imag(self, imag: Self) -> Self {
        self.zip(imag, |_, real, imag| Ok(Parts::new(real.real, imag.real)))
    }

    /// The complex conjugate.
    pub fn conj(self) -> Self {
        self.then(|b, parts| Ok(parts.conj(b)))
    }

    /// The transpose.
    pub fn transposed(self) -> Self {
        self.each(transposed)
    }

    /// The conjugate transpose.
    pub fn adjoint(self) -> Self {
        self.transposed().conj()
    }

    /// The matrix product.
    pub fn dot(self, other: Self) -> Self {
        self.then(|b, parts| parts.product(b, other.parts, multiply))
    }

    /// The `X` for which `A * X` is `rhs`, where the system says what `A` is.
    pub fn solve(self, system: System, rhs: Self) -> Self {
        self.then(|b, parts| system.solve_parts(b, parts, rhs.parts))
    }

    /// The square of each element's modulus.
    pub fn modulus_squared(self) -> Self {
        (self * self.conj()).real()
    }

    /// The reciprocal of each element, or zero for a zero.
    pub fn reciprocal(self) -> Self {
        if self.parts.imag.is_none() {
            return self.map(|x| (1.0 / x).unless(x.eq(0.0), 0.0));
        }
        let shrink = self.largest_part().reciprocal();
        let scaled = self * shrink;
        scaled.conj() * scaled.modulus_squared().reciprocal() * shrink
    }

    /// The larger magnitude of the two parts of each element.
    pub fn largest_part(self) -> Self {
        self.real().zip(self.imag(), |b, x, y| Ok(formula(b, [x.real, y.real], |[x, y]| x.abs().max(y.abs())).into()))
    }

    /// Itself where the row so compares with the column, and `outside` elsewhere.
    pub fn merged(self, side: Predicate, outside: Self) -> Self {
        self.zip(outside, |b, inside, outside| {
            let [rows, columns] = coordinates(b, inside.real);
            let mask = graph::Compare::build(b, rows, columns, side);
            let imag = inside.imag.or(outside.imag).map(|_| {
                let [inside, outside] = [inside, outside].map(|parts| parts.imag_or_zero(b));
                graph::Select::build(b, mask, inside, outside)
            });
            Ok(Parts { real: graph::Select::build(b, mask, inside.real, outside.real), imag })
        })
    }

    /// As [`Self::merged`], with zeros outside.
    pub fn part(self, side: Predicate) -> Self {
        self.merged(side, self.filled(0.0))
    }

    /// Real matrices of the same shape, with one number for all their elements.
    pub fn filled(self, number: f64) -> Self {
        self.real().each(|b, like| Ok(graph::float_like(b, like, number)))
    }

    /// The Hermitian matrices with the same lower triangle, and the real part of the diagonal.
    pub fn mirrored(self) -> Self {
        self.merged(Predicate::Gt, self.real().merged(Predicate::Eq, self.adjoint()))
    }

    /// The row that combines each column.
    pub fn fold_rows(self, function: Function) -> Self {
        self.each(|b, part| reduce_keeping(b, function, part, &[b.ty(part).rank() - 2]))
    }

    /// The diagonal of square or tall matrices, as a row.
    pub fn diagonal(self) -> Self {
        self.part(Predicate::Eq).fold_rows(Function::Add)
    }

    /// `count` rows from `start` on.
    pub fn rows(self, start: impl Into<Affine>, count: &Affine) -> Self {
        let start = start.into();
        self.each(|b, part| narrow(b, part, b.ty(part).rank() - 2, start.clone(), count.clone()))
    }

    /// `count` columns from `start` on.
    pub fn columns(self, start: impl Into<Affine>, count: &Affine) -> Self {
        let start = start.into();
        self.each(|b, part| narrow(b, part, b.ty(part).rank() - 1, start.clone(), count.clone()))
    }

    /// The lists that matrices of one row hold.
    pub fn into_list(self) -> Parts {
        self.each(|b, part| squeeze(b, part, &[b.ty(part).rank() - 2])).parts
    }

    /// A step on two batches, after they are brought to one shape.
    fn zip(self, other: Self, step: impl FnOnce(&mut Builder, Parts, Parts) -> Result<Parts>) -> Self {
        self.then(|b, own| {
            let [left, right] = [own, other.parts].map(|parts| b.ty(parts.real));
            let are_alike = left.rank() == right.rank() && left.element() == right.element();
            ensure!(are_alike, "{left} does not go with {right}");
            let mut values = Vec::new();
            for value in [own.values(), other.parts.values()].concat() {
                let known = |d: usize| [left, right].iter().flat_map(|ty| ty.shape()[d].get()).find(|&size| size != 1);
                let sizes = b.ty(value).shape().iter().enumerate().map(|(d, size)| size.get().or(known(d)).into());
                values.push(cast(b, value, &sizes.collect::<Vec<Dim>>())?);
            }
            let mut values = together_statically(b, &values)?.into_iter();
            let mut next = || values.next().expect("each value was broadcast");
            let [own, other] = [own, other.parts].map(|parts| Parts { real: next(), imag: parts.imag.map(|_| next()) });
            step(b, own, other)
        })
    }
}

fn multiply(b: &mut Builder, lhs: Value, rhs: Value) -> Result<Value> {
    let [mut left, mut right] = [lhs, rhs].map(|factor| b.ty(factor).shape().to_vec());
    let rank = left.len();
    ensure!(right.len() == rank, "cannot multiply {} by {}", b.ty(lhs), b.ty(rhs));
    let batch = Vec::from_iter(0..rank - 2);
    for (l, r) in batch.iter().map(|&d| (d, d)).chain([(rank - 1, rank - 2)]) {
        left[l] = left[l].get().or(right[r].get()).into();
        right[r] = left[l];
    }
    let (lhs, rhs) = (cast(b, lhs, &left)?, cast(b, rhs, &right)?);
    make(b, graph::Contract::state(lhs, rhs, batch.clone(), batch, [rank - 1], [rank - 2]))
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {
        $(impl ops::$operator for Matrices<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.zip(other, |b, own, other| own.$method(b, other))
            }
        })*
    };
}

operators!(Add add, Sub sub, Mul mul);

impl ops::Neg for Matrices<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.then(|b, parts| Ok(parts.neg(b)))
    }
}
