//! Reductions and sorts.

use std::ops::RangeFull;

use terrace_core::{Builder, Element, Result, Scalar, Value, ensure};
use terrace_dialects::build::{self, make};
use terrace_dialects::graph::{self, Function, Predicate, Reduce, Sort};
use terrace_dialects::{index, shape};

use super::Array;
use super::operand::{axis, broadcast_to};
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
        let (element, mut sizes) = (b.ty(input).element(), shape::sizes(b, input));
        ensure!(function.accepts(element), "this reduction is not defined on {element}");
        // A sum of nothing is +0.
        let start = function.identity(element).filter(|_| function != Function::Add).unwrap_or(Scalar::int(element, 0));
        let (dimensions, start, combiner) =
            (self.dimensions(sizes.len())?, b.constant(start), graph::combiner(b, function, element));
        let reduced = make(b, Reduce::state(&[input], &[start], dimensions.clone(), combiner))?;
        dimensions.into_iter().for_each(|dimension| sizes[dimension] = 1.into());
        if self.are_kept { build::reshape(b, reduced, &sizes) } else { Ok(reduced) }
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

    /// The means of floats.
    #[track_caller]
    pub fn mean(&self, axes: impl Into<Axes>) -> Self {
        op([self.into()], |b, operands| {
            let (axes, element, sizes) = (axes.into(), b.ty(operands[0]).element(), shape::sizes(b, operands[0]));
            ensure!(element.is_float(), "a mean needs floats: cast the {element} first");
            // A half float cannot count far.
            let wide = graph::convert(b, operands[0], if element.is_half() { Element::F32 } else { element });
            let (sums, count) = (
                axes.reduce(b, Function::Add, wide)?,
                index::product(b, &shape::pick(&sizes, &axes.dimensions(sizes.len())?)),
            );
            let (count, sizes, wide) = (index::value(b, &count), shape::sizes(b, sums), b.ty(sums).element());
            let count = graph::convert(b, count, wide);
            let counts = broadcast_to(b, count, &sizes)?;
            let means = graph::apply(b, Function::Div, &[sums, counts]);
            Ok(graph::convert(b, means, element))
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
        self.first_extreme(Function::Max, along)
    }

    /// The position of the first least element along an axis, as `i64`. A NaN counts as least.
    #[track_caller]
    pub fn argmin(&self, along: i64) -> Self {
        self.first_extreme(Function::Min, along)
    }

    #[track_caller]
    fn first_extreme(&self, function: Function, along: i64) -> Self {
        op([self.into()], |b, operands| {
            let (input, sizes) = (operands[0], shape::sizes(b, operands[0]));
            let (extremes, dimension) = (kept(along).reduce(b, function, input)?, axis(along, sizes.len())?);
            ensure!(sizes[dimension] != 0, "an empty axis has no extreme");
            let (extremes, positions) =
                (broadcast_to(b, extremes, &sizes)?, build::iota(b, &sizes, dimension, Element::I64)?);
            let is_extreme = graph::apply(b, Function::Compare(Predicate::Eq), &[input, extremes]);
            let is_nan = graph::apply(b, Function::Compare(Predicate::Ne), &[input, input]);
            let (is_chosen, never) =
                (graph::apply(b, Function::Or, &[is_extreme, is_nan]), b.constant(Scalar::from(i64::MAX)));
            let never = broadcast_to(b, never, &sizes)?;
            let candidates = graph::apply(b, Function::Select, &[is_chosen, positions, never]);
            Axes::from(along).reduce(b, Function::Min, candidates)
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
