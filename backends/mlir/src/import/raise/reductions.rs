//! Raises the outputs that lack some dimensions to contractions, convolutions and reductions.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Body, Builder, Mapping, Op, Result, Scalar, Value, bail};
use terrace_dialects::graph::{self, Broadcast, Contract, Convolution, Function, Reduce, ReduceWindow, Reshape, Slice};
use terrace_dialects::index;
use terrace_dialects::shape::other_dimensions;

use super::Target;
use super::lift::{Axis, Lifted, Lifter};
use crate::import::build::{self, make, make_all};

pub(super) struct Reductions<'a> {
    pub(super) targets: Vec<&'a Target>,
    /// The ops that depend on the targets' previous elements, in order.
    pub(super) combiner: Vec<Op>,
    /// Those elements, and the results of those ops.
    pub(super) accumulated: FxHashSet<Value>,
}

impl Reductions<'_> {
    pub(super) fn can_be_raised(&self, body: &Body) -> bool {
        self.targets.iter().all(|target| self.as_fold(body, target).is_some())
            || self.targets.iter().all(|target| starts_uniformly(body, target.initial))
    }

    /// The final value of each target.
    pub(super) fn raise(&self, b: &mut Builder, lifter: &mut Lifter) -> Result<Vec<Lifted>> {
        let folds: Option<Vec<_>> = self.targets.iter().map(|target| self.as_fold(b, target)).collect();
        let Some(folds) = folds else { return self.reduce_together(b, lifter) };
        self.targets
            .iter()
            .zip(folds)
            .map(|(target, (function, term))| lifter.fold(b, target, function, term))
            .collect()
    }

    /// The function and the term of a target that is a sum, a product, an extreme or the like.
    fn as_fold(&self, body: &Body, target: &Target) -> Option<(Function, Value)> {
        let (function, &[lhs, rhs]) = graph::application(body, target.next)? else { return None };
        function.identity(body.ty(lhs).element())?;
        let (_, term) = [(lhs, rhs), (rhs, lhs)].into_iter().find(|&(previous, _)| previous == target.previous)?;
        (!self.accumulated.contains(&term)).then_some((function, term))
    }

    /// One reduction with the whole combiner, as for the position of a maximum. `graph.reduce` pairs each accumulator
    /// with a term of its type, so either may need a partner that does nothing.
    fn reduce_together(&self, b: &mut Builder, lifter: &mut Lifter) -> Result<Vec<Lifted>> {
        let mut inits = Vec::new();
        for target in &self.targets {
            inits.push(match uniform_element(b, target.initial) {
                Some(element) => element.value(b),
                None => {
                    let first = vec![0.into(); b.ty(target.initial).rank()];
                    build::read(b, target.initial, &first)?
                }
            });
        }
        let mut terms: Vec<Option<Value>> = vec![None; inits.len()];
        let used = self.combiner.iter().flat_map(|&op| b.operands(op)).chain(self.targets.iter().map(|it| &it.next));
        let is_term = |value: &&Value| !self.accumulated.contains(value) && b.scope(**value) == Some(lifter.nest.point);
        for term in Vec::from_iter(used.filter(is_term).copied()) {
            match (0..terms.len()).find(|&n| terms[n].is_none() && b.ty(inits[n]) == b.ty(term)) {
                _ if terms.contains(&Some(term)) => {}
                Some(free) => terms[free] = Some(term),
                None => {
                    let zero = Scalar::int(b.ty(term).element(), 0);
                    inits.push(b.constant(zero));
                    terms.push(Some(term));
                }
            }
        }

        let (all, mut inputs) = (Vec::from_iter(0..lifter.point.len()), Vec::new());
        for (term, &init) in terms.iter().zip(&inits) {
            let lifted = lifter.lift(b, term.unwrap_or(init))?;
            inputs.push(lifter.spread(b, lifted, &all)?);
        }
        let types = b.types(&inits).repeat(2);
        let combiner = b.region(&types, |b, arguments| {
            let ((previous, new), mut mapping) = (arguments.split_at(terms.len()), Mapping::default());
            self.targets.iter().zip(previous).for_each(|(target, &previous)| mapping.insert(target.previous, previous));
            terms.iter().zip(new).for_each(|(term, &new)| term.iter().for_each(|&term| mapping.insert(term, new)));
            self.combiner.iter().for_each(|&op| _ = b.clone_op(op, &mut mapping));
            let next = self.targets.iter().map(|target| mapping.get(target.next));
            graph::Yield::build(b, &Vec::from_iter(next.chain(previous[self.targets.len()..].iter().copied())));
        });
        let totals = make_all(b, Reduce::state(&inputs, &inits, &lifter.reduced[..], combiner))?;
        let kept = other_dimensions(&lifter.reduced, all.len());
        Ok(totals[..self.targets.len()].iter().map(|&total| Lifted::over(b, total, &kept)).collect())
    }
}

/// What all the elements of a tensor are.
#[derive(Clone, Copy)]
enum Uniform {
    Constant(Scalar),
    Value(Value),
}

impl Uniform {
    fn value(self, b: &mut Builder) -> Value {
        match self {
            Self::Constant(constant) => b.constant(constant),
            Self::Value(value) => value,
        }
    }
}

fn uniform_element(body: &Body, array: Value) -> Option<Uniform> {
    let moves = |&op: &Op| body.is::<Broadcast>(op) || body.is::<Reshape>(op) || body.is::<Slice>(op);
    match body.splat_value(array) {
        Some(constant) => Some(Uniform::Constant(constant)),
        None if body.ty(array).is_scalar() => Some(Uniform::Value(array)),
        None => uniform_element(body, body.operands(body.definer(array).filter(moves)?)[0]),
    }
}

fn starts_uniformly(body: &Body, tensor: Value) -> bool {
    body.ty(tensor).count() == Some(1) || uniform_element(body, tensor).is_some()
}

impl Lifter<'_> {
    /// Combines a target's initial elements with a term at every point.
    fn fold(&mut self, b: &mut Builder, target: &Target, function: Function, term: Value) -> Result<Lifted> {
        let (uniform, element) = (uniform_element(b, target.initial), b.ty(term).element());
        // Contractions would accumulate half floats in `f32`.
        let is_product = function == Function::Add && !element.is_half() && b.scope(term) == Some(self.nest.point);
        let total = if let Some((Function::Mul, &[lhs, rhs])) = graph::application(b, term).filter(|_| is_product)
            && let Some(total) = self.sum_of_products(b, lhs, rhs)?
        {
            if matches!(uniform, Some(Uniform::Constant(start)) if start.bits() == 0) {
                return Ok(total);
            }
            total
        } else {
            let Some(identity) = function.identity(element) else { bail!("its combiner has no identity") };
            let (init, term) = (uniform.unwrap_or(Uniform::Constant(identity)).value(b), self.lift(b, term)?);
            let total = self.reduce(b, function, term, init)?;
            if uniform.is_some() {
                return Ok(total);
            }
            total
        };
        let initial = self.lift(b, target.previous)?;
        self.apply(b, function, [initial, total])
    }

    /// Whether these are the reduced dimensions, apart from some that have the size 1.
    fn covers_reduced(&self, dimensions: &[usize]) -> bool {
        self.reduced.iter().all(|d| dimensions.contains(d) || self.nest.sizes[*d] == 1)
    }

    fn split_reduced(&self, lifted: &Lifted) -> (Vec<usize>, Vec<usize>) {
        lifted.plain().into_iter().partition(|d| self.reduced.contains(d))
    }

    fn reduce(&mut self, b: &mut Builder, function: Function, term: Lifted, init: Value) -> Result<Lifted> {
        let windows = Windows::of(&term);
        if term.has_windows() && self.covers_reduced(&windows.offsets) && self.split_reduced(&term).0.is_empty() {
            let (mut kept, mut widths, mut strides, mut dilations) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for &axis in &term.axes {
                let (d, width, stride, dilation) = match axis {
                    Axis::Plain(d) => (d, Some(1), 1, 1),
                    Axis::Window { position, stride, offset, dilation } => {
                        (position, self.nest.sizes[offset].as_constant(), stride, dilation)
                    }
                };
                kept.push(d);
                widths.extend(width);
                strides.push(stride);
                dilations.push(dilation);
            }
            let element = b.ty(init).element();
            let combiner = graph::combiner(b, function, element);
            let total = make(b, ReduceWindow::state(&[term.value], &[init], widths, strides, dilations, combiner))?;
            return Ok(Lifted::over(b, total, &kept));
        }
        let term = self.unfold(b, term)?;
        let mut dimensions = [term.plain(), self.reduced.clone()].concat();
        dimensions.sort_unstable();
        dimensions.dedup();
        let terms = self.spread(b, term, &dimensions)?;
        let along = (0..dimensions.len()).filter(|&n| self.reduced.contains(&dimensions[n])).collect();
        let total = Reduce::with(b, function, terms, init, along);
        dimensions.retain(|d| !self.reduced.contains(d));
        Ok(Lifted::over(b, total, &dimensions))
    }

    fn sum_of_products(&mut self, b: &mut Builder, lhs: Value, rhs: Value) -> Result<Option<Lifted>> {
        let (lhs, rhs) = (self.lift(b, lhs)?, self.lift(b, rhs)?);
        for (image, kernel) in [(&lhs, &rhs), (&rhs, &lhs)] {
            if let Some(total) = self.convolve(b, image, kernel)? {
                return Ok(Some(total));
            }
        }
        if lhs.axes == rhs.axes || lhs.axes.is_empty() || rhs.axes.is_empty() {
            return Ok(None);
        }
        let (lhs, rhs) = (self.unfold(b, lhs)?, self.unfold(b, rhs)?);
        let ((summed, left), (also_summed, right)) = (self.split_reduced(&lhs), self.split_reduced(&rhs));
        if summed.is_empty() || !is_permutation(&summed, &also_summed) || !self.covers_reduced(&summed) {
            return Ok(None);
        }
        let (batch, left): (Vec<_>, Vec<_>) = left.into_iter().partition(|d| right.contains(d));
        let right: Vec<_> = right.into_iter().filter(|d| !batch.contains(d)).collect();
        let [lhs_batch, rhs_batch, lhs_summed, rhs_summed] =
            [(&lhs, &batch), (&rhs, &batch), (&lhs, &summed), (&rhs, &summed)].map(|(side, wanted)| {
                Vec::from_iter(wanted.iter().filter_map(|d| side.plain().iter().position(|own| own == d)))
            });
        let total = make(b, Contract::state(lhs.value, rhs.value, lhs_batch, rhs_batch, lhs_summed, rhs_summed))?;
        Ok(Some(Lifted::over(b, total, &[batch, left, right].concat())))
    }

    /// A convolution in any layout. The dimensions that both factors keep are its groups.
    fn convolve(&mut self, b: &mut Builder, image: &Lifted, kernel: &Lifted) -> Result<Option<Lifted>> {
        let windows = Windows::of(image);
        let ((channels, outer), (summed, features)) = (self.split_reduced(image), self.split_reduced(kernel));
        let is_convolution = (image.has_windows() && !kernel.has_windows())
            && (self.covers_reduced(&summed) && is_permutation(&summed, &[&windows.offsets[..], &channels].concat()))
            && !features.iter().any(|d| windows.positions.contains(d))
            && b.ty(kernel.value).count().is_some_and(|count| count > 0);
        if !is_convolution {
            return Ok(None);
        }
        let (groups, batch): (Vec<_>, Vec<_>) = outer.into_iter().partition(|d| features.contains(d));
        let features: Vec<_> = features.into_iter().filter(|d| !groups.contains(d)).collect();
        let plain = |parts: &[&[usize]]| Vec::from_iter(parts.concat().into_iter().map(Axis::Plain));
        let mut count = |parts: &[&[usize]]| index::product(b, &self.sizes(&parts.concat()));
        let (images, inputs, outputs) = (count(&[&batch]), count(&[&groups, &channels]), count(&[&groups, &features]));
        let (inputs_of_group, group_count) = (count(&[&channels]), count(&[&groups]).constant());

        let arranged =
            image.arranged(b, &[plain(&[&batch]), windows.axes.clone(), plain(&[&groups, &channels])].concat())?;
        let space = terrace_dialects::shape::sizes(b, arranged)[batch.len()..][..windows.axes.len()].to_vec();
        let image = build::reshape(b, arranged, &[vec![images], space, vec![inputs]].concat())?;
        let arranged = kernel.arranged(b, &plain(&[&windows.offsets, &channels, &groups, &features]))?;
        let kernel =
            build::reshape(b, arranged, &[self.sizes(&windows.offsets), vec![inputs_of_group, outputs]].concat())?;
        let mut total = make(b, Convolution::state(image, kernel, windows.strides, windows.dilations, group_count))?;

        let dimensions = [&batch[..], &windows.positions, &groups, &features].concat();
        if batch.len() != 1 || groups.len() + features.len() != 1 {
            let sizes: Vec<Affine> = self.sizes(&dimensions);
            total = build::reshape(b, total, &sizes)?;
        }
        Ok(Some(Lifted::over(b, total, &dimensions)))
    }
}

/// The axes of a value that are windows, and their parts.
#[derive(Default)]
struct Windows {
    axes: Vec<Axis>,
    positions: Vec<usize>,
    strides: Vec<i64>,
    offsets: Vec<usize>,
    dilations: Vec<i64>,
}

impl Windows {
    fn of(lifted: &Lifted) -> Self {
        let mut windows = Self::default();
        for &axis in &lifted.axes {
            let Axis::Window { position, stride, offset, dilation } = axis else { continue };
            windows.axes.push(axis);
            windows.positions.push(position);
            windows.strides.push(stride);
            windows.offsets.push(offset);
            windows.dilations.push(dilation);
        }
        windows
    }
}

fn is_permutation(some: &[usize], others: &[usize]) -> bool {
    some.len() == others.len() && some.iter().all(|d| others.contains(d))
}
