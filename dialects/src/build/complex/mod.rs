//! Complex numbers as their two parts: [`Parts`] for linear algebra, and [`Complex`] for elementwise formulas.

mod formulas;
pub mod functions;

use terrace_core::{Builder, Result, Value, ensure};

pub(crate) use self::formulas::evaluate;
pub use self::formulas::{Complex, apply};
use super::{einsum, make, transpose};
use crate::graph::{self, Function};

/// A number, or a tensor of them, as real values of one type. An imaginary part that is known to be zero costs no op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The real part.
    pub real: Value,
    /// The imaginary part, unless it is zero.
    pub imag: Option<Value>,
}

/// A real value.
impl From<Value> for Parts {
    fn from(real: Value) -> Self {
        Self { real, imag: None }
    }
}

impl Parts {
    /// Both parts.
    pub fn new(real: Value, imag: Value) -> Self {
        Self { real, imag: Some(imag) }
    }

    /// The parts of a real or complex value.
    pub fn split(b: &mut Builder, value: Value) -> Self {
        if !b.ty(value).element().is_complex() {
            return value.into();
        }
        Self::new(graph::apply(b, Function::Real, &[value]), graph::apply(b, Function::Imag, &[value]))
    }

    /// The one value with these parts. It is real if there is no imaginary part.
    pub fn join(self, b: &mut Builder) -> Value {
        self.imag.map_or(self.real, |imag| graph::apply(b, Function::Complex, &[self.real, imag]))
    }

    /// The real part, and then the imaginary part if there is one.
    pub fn values(self) -> Vec<Value> {
        [self.real].into_iter().chain(self.imag).collect()
    }

    /// The imaginary part, as a value even if it is zero.
    pub fn imag_or_zero(self, b: &mut Builder) -> Value {
        self.imag.unwrap_or_else(|| graph::float_like(b, self.real, 0.0))
    }

    /// Applies a real linear map, such as a transpose, a mask or a product with a real value, to each part.
    pub fn map(self, b: &mut Builder, mut linear: impl FnMut(&mut Builder, Value) -> Result<Value>) -> Result<Self> {
        Ok(Self { real: linear(b, self.real)?, imag: self.imag.map(|imag| linear(b, imag)).transpose()? })
    }

    /// The complex conjugate.
    pub fn conj(self, b: &mut Builder) -> Self {
        Self { imag: self.imag.map(|imag| graph::apply(b, Function::Neg, &[imag])), ..self }
    }

    /// `-self`.
    pub fn neg(self, b: &mut Builder) -> Self {
        Self { real: graph::apply(b, Function::Neg, &[self.real]), ..self.conj(b) }
    }

    /// `self + other`, for operands of one shape.
    pub fn add(self, b: &mut Builder, other: Self) -> Result<Self> {
        let real = make(b, Function::Add.state(&[self.real, other.real]))?;
        Ok(Self { real, imag: sum(b, self.imag, other.imag) })
    }

    /// `self - other`, for operands of one shape.
    pub fn sub(self, b: &mut Builder, other: Self) -> Result<Self> {
        let real = make(b, Function::Sub.state(&[self.real, other.real]))?;
        Ok(Self { real, imag: difference(b, self.imag, other.imag) })
    }

    /// The elementwise product, for operands of one shape.
    pub fn mul(self, b: &mut Builder, other: Self) -> Result<Self> {
        self.product(b, other, |b, x, y| make(b, Function::Mul.state(&[x, y])))
    }

    /// NumPy's `matmul`.
    pub fn matmul(self, b: &mut Builder, other: Self) -> Result<Self> {
        self.product(b, other, einsum::matmul)
    }

    /// The conjugate transpose of the matrices in the last two dimensions.
    pub fn adjoint(self, b: &mut Builder) -> Result<Self> {
        let rank = b.ty(self.real).rank();
        ensure!(rank >= 2, "{} holds no matrix", b.ty(self.real));
        let permutation = Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2]));
        Ok(self.map(b, |b, part| transpose(b, part, &permutation))?.conj(b))
    }

    /// Any product that is linear in each factor, given how to make it of real factors.
    pub fn product(
        self,
        b: &mut Builder,
        other: Self,
        mut times: impl FnMut(&mut Builder, Value, Value) -> Result<Value>,
    ) -> Result<Self> {
        let real_real = times(b, self.real, other.real)?;
        let mut term = |x: Option<Value>, y: Option<Value>| x.zip(y).map(|(x, y)| times(b, x, y)).transpose();
        let imag_imag = term(self.imag, other.imag)?;
        let real_imag = term(Some(self.real), other.imag)?;
        let imag_real = term(self.imag, Some(other.real))?;
        let real = imag_imag.map_or(real_real, |imag_imag| graph::apply(b, Function::Sub, &[real_real, imag_imag]));
        Ok(Self { real, imag: sum(b, real_imag, imag_real) })
    }
}

fn sum(b: &mut Builder, x: Option<Value>, y: Option<Value>) -> Option<Value> {
    x.zip(y).map(|(x, y)| graph::apply(b, Function::Add, &[x, y])).or(x).or(y)
}

fn difference(b: &mut Builder, x: Option<Value>, y: Option<Value>) -> Option<Value> {
    match (x, y) {
        (Some(x), Some(y)) => Some(graph::apply(b, Function::Sub, &[x, y])),
        (None, Some(y)) => Some(graph::apply(b, Function::Neg, &[y])),
        (x, None) => x,
    }
}

/// The conjugate of a real or complex value.
pub fn conjugate(b: &mut Builder, value: Value) -> Value {
    Parts::split(b, value).conj(b).join(b)
}
