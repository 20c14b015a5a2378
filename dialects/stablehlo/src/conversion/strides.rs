//! Strides and interior padding that are known only at run time. `graph` has neither, so they become gathers.

use terrace_core::{Affine, Builder, Element, Result, Type, Value};
use terrace_dialects::build::formula::{Operand, formula, formulas};
use terrace_dialects::build::tensors::iota;
use terrace_dialects::graph::{self, Broadcast, Gather, Predicate};
use terrace_dialects::scan::Assert;
use terrace_dialects::{index, shape};

/// Every `step`th element along a dimension.
pub(super) fn stride(b: &mut Builder, tensor: Value, dimension: usize, step: &Affine) -> Result<Value> {
    let is_positive = index::compare(b, Predicate::Gt, step, &0.into());
    Assert::build(b, is_positive, "the strides must be positive");
    let (mut sizes, step) = (shape::sizes(b, tensor), index::min(b, step, &Type::MAX_ELEMENTS.into()));
    let terms = [&sizes[dimension], &step].map(|term| index::value(b, term));
    sizes[dimension] = formula(b, terms, |[size, step]| (size + step - 1) / step).into();
    let (positions, steps) = (iota(b, &sizes, dimension, Element::Index)?, Broadcast::fill(b, terms[1], &sizes));
    let sources = graph::Mul::build(b, positions, steps);
    Ok(Gather::along(b, tensor, sources, dimension))
}

/// Puts `gap` copies of a scalar between the elements along a dimension.
pub(super) fn dilate(b: &mut Builder, tensor: Value, fill: Value, dimension: usize, gap: &Affine) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    let terms = [&sizes[dimension], gap].map(|term| index::value(b, term));
    let fits = formula(b, terms, |[size, gap]| {
        gap.ge(0) & (size.le(1) | gap.lt(Type::MAX_ELEMENTS.beside(size) / size.max(1)))
    });
    Assert::build(b, fits, "the interior padding is negative or too large");
    let step = formula(b, terms, |[_, gap]| gap.min(Type::MAX_ELEMENTS) + 1);
    sizes[dimension] = formula(b, [terms[0], step], |[size, step]| ((size - 1) * step + 1).max(0)).into();
    let (positions, steps) = (iota(b, &sizes, dimension, Element::Index)?, Broadcast::fill(b, step, &sizes));
    let found = formulas(b, [positions, steps], |[position, step]| vec![position / step, (position % step).eq(0)]);
    let (elements, fill) = (Gather::along(b, tensor, found[0], dimension), Broadcast::fill(b, fill, &sizes));
    Ok(graph::Select::build(b, found[1], elements, fill))
}
