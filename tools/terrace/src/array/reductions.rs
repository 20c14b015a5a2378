//! Reductions and sorts.

use std::ops::RangeFull;

use terrace_core::{Builder, Element, Result, Value, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::reductions::{arg_best, keep_dims, reduce};
use terrace_dialects::build::{self, axis, sizes};
use terrace_dialects::graph::{Function, Predicate, Sort};
use terrace_dialects::shape;

use super::Array;
use super::trace::op;

/// The axes of a reduction: one such as `0` or `-1`, several such as `[0, 2]`, or `..` for all. See also [`kept`].
#[derive(Clone, Debug)]
pub struct Axes {
    listed: Option<Vec<i64>>,
    are_kept: bool,
}

/// The same axes, which stay in the result with size 1, so that it broadcasts against the input.
pub fn kept(axes: impl Into<Axes>) -> Axes {
    Axes { are_kept: true, ..axes.into() }
}

impl From<i64> for Axes {
    fn from(axis: i64) -> Self {
        [axis].into()
    }
}

impl<const N: usize> From<[i64; N]> for Axes {
    fn from(axes: [i64; N]) -> Self {
        axes[..].into()
    }
}

impl From<&[i64]> for Axes {
    fn from(axes: &[i64]) -> Self {
        Self { listed: Some(axes.to_vec()), are_kept: false }
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { listed: None, are_kept: false }
    }
}

impl Axes {
    fn dimensions(&self, rank: usize) -> Result<Vec<usize>> {
        let Some(listed) = &self.listed else { return Ok((0..rank).collect()) };
        let mut dimensions = listed.iter().map(|&given| axis(given, rank)).collect::<Result<Vec<_>>>()?;
        dimensions.sort_unstable();
        Ok(dimensions)
    }

    fn reduce(&self, b: &mut Builder, function: Function, input: Value) -> Result<Value> {
        let ty = b.ty(input);
        ensure!(function.accepts(ty.element()), "this reduction is not defined on {}", ty.element());
        let dimensions = self.dimensions(ty.rank())?;
        let reduced = reduce(b, function, input, &dimensions)?;
        if self.are_kept { keep_dims(b, reduced, &dimensions) } else { Ok(reduced) }
    }
}

macro_rules! reductions {
    ($($(#[doc = $doc:literal])* $method:ident $function:ident;)*) => {$(
        $(#[doc = $doc])*
        #[track_caller]
        pub fn $method(&self, axes: impl Into<Axes>) -> Self {
            op([self.into()], |b, operands| axes.into().reduce(b, Function::$function, operands[0]))
        }
    )*};
}

impl Array {
    reductions! {
        /// The sums, in the same element type.
        sum Add;
        /// The products.
        product Mul;
        /// The least elements. That of none is the type's greatest value.
        min Min;
        /// The greatest elements. That of none is the type's least value.
        max Max;
        /// Whether all are true.
        all And;
        /// Whether any is true.
        any Or;
    }

    /// The means of floats or complex numbers.
    #[track_caller]
    pub fn mean(&self, axes: impl Into<Axes>) -> Self {
        op([self.into()], |b, operands| {
            let axes = axes.into();
            let element = b.ty(operands[0]).element();
            ensure!(element.part().is_float(), "a mean needs floats: cast the {element} first");
            // A half float cannot count far.
            let wide = build::widen(b, operands[0]);
            let sums = axes.reduce(b, Function::Add, wide)?;
            let own = shape::sizes(b, wide);
            let count = sizes::product(b, &shape::pick(&own, &axes.dimensions(own.len())?));
            let count = build::size_tensor(b, &count, b.ty(sums).element());
            let counts = build::spread(b, count, sums);
            Ok(formula(b, [sums, counts], |[sum, count]| (sum / count).convert(element)))
        })
    }

    /// `exp(self)`, scaled so that it sums to 1 along an axis.
    #[track_caller]
    pub fn softmax(&self, along: i64) -> Self {
        let exponentials = (self - self.max(kept(along)).stop_gradient()).exp();
        &exponentials / exponentials.sum(kept(along))
    }

    /// The logarithm of [`Self::softmax`], which does not underflow.
    #[track_caller]
    pub fn log_softmax(&self, along: i64) -> Self {
        let shifted = self - self.max(kept(along)).stop_gradient();
        &shifted - shifted.exp().sum(kept(along)).log()
    }

    /// The position of the first greatest element along an axis, as `i64`. A NaN counts as greatest.
    #[track_caller]
    pub fn argmax(&self, along: i64) -> Self {
        self.first_extreme(Predicate::Gt, along)
    }

    /// The position of the first least element along an axis, as `i64`. A NaN counts as least.
    #[track_caller]
    pub fn argmin(&self, along: i64) -> Self {
        self.first_extreme(Predicate::Lt, along)
    }

    #[track_caller]
    fn first_extreme(&self, better: Predicate, along: i64) -> Self {
        op([self.into()], |b, operands| {
            let ty = b.ty(operands[0]);
            let along = axis(along, ty.rank())?;
            ensure!(Function::Max.accepts(ty.element()), "this reduction is not defined on {}", ty.element());
            ensure!(ty.shape()[along] != 0, "an empty axis has no extreme");
            arg_best(b, operands[0], along, better, false)
        })
    }

    /// The elements along an axis in increasing order, with NaN last.
    #[track_caller]
    pub fn sort(&self, along: i64) -> Self {
        op([self.into()], |b, operands| {
            Ok(Sort::by_first(b, operands, axis(along, b.ty(operands[0]).rank())?, false)[0])
        })
    }

    /// The positions, as `i64`, that [`Self::sort`] takes its elements from. Equal elements keep their order.
    #[track_caller]
    pub fn argsort(&self, along: i64) -> Self {
        op([self.into()], |b, operands| {
            let sizes = shape::sizes(b, operands[0]);
            let along = axis(along, sizes.len())?;
            let positions = build::iota(b, &sizes, along, Element::I64)?;
            Ok(Sort::by_first(b, &[operands[0], positions], along, false)[1])
        })
    }
}
