//! Lifts a read of a tensor: to a slice if its index is regular, and otherwise to a gather.

use terrace_core::{Affine, Builder, Result, Value};
use terrace_dialects::graph::{Function, Gather, Predicate, Reverse, Slice};
use terrace_dialects::{index, shape};

use super::lift::{Axis, Lifted, Lifter, union};
use crate::import::build::{self, make};

/// The elements of one dimension of a tensor that a regular index reads, and what they stand for.
struct Run {
    start: Affine,
    count: Affine,
    step: i64,
    /// The dimensions that they split into, each with its size and whether it is read backward.
    parts: Vec<(Axis, Affine, bool)>,
}

impl Lifter<'_> {
    pub(super) fn read(&mut self, b: &mut Builder, input: Value, index: &[Affine]) -> Result<Lifted> {
        let mut hoisted = Vec::new();
        for position in index {
            hoisted.push(self.hoist(b, &index::expand(b, position))?);
        }
        let is_outer = |b: &Builder, term| b.scope(term) != Some(self.nest.point);
        if hoisted.iter().flat_map(Affine::terms).all(|&(term, _)| is_outer(b, term)) {
            return build::read(b, input, &hoisted).or_else(|_| read_late(b, input, &hoisted)).map(Lifted::scalar);
        }
        let runs = hoisted.iter().map(|position| self.run(b, position)).collect::<Option<Vec<_>>>();
        let slice = runs.filter(|runs| has_distinct_dimensions(runs)).and_then(|runs| self.slice(b, input, runs).ok());
        slice.map_or_else(|| self.gather(b, input, &hoisted, true), Ok)
    }

    /// The same position, with what is the same at every point computed outside.
    fn hoist(&mut self, b: &mut Builder, position: &Affine) -> Result<Affine> {
        let mut hoisted = Affine::from(position.constant());
        for &(mut term, coefficient) in position.terms() {
            if !self.point.contains(&term) {
                term = Some(self.lift(b, term)?).filter(|lifted| lifted.axes.is_empty()).map_or(term, |it| it.value);
            }
            hoisted = hoisted + Affine::from(term) * coefficient;
        }
        Ok(hoisted)
    }

    fn run(&self, b: &mut Builder, position: &Affine) -> Option<Run> {
        let mut start = position.substitute(|term| if self.point.contains(&term) { 0.into() } else { term.into() });
        start.terms().iter().all(|&(term, _)| b.scope(term) != Some(self.nest.point)).then_some(())?;
        let steps = self.point.iter().map(|&i| position.coefficient(i)).enumerate();
        let mut steps: Vec<_> = steps.filter(|&(_, step)| step != 0).collect();
        let size = |d: usize| self.nest.sizes[d].clone();

        steps.sort_by_key(|(d, _)| self.reduced.contains(d));
        if let [(position, stride @ 1..), (offset, dilation @ 1..)] = steps[..]
            && (!self.reduced.contains(&position) && self.reduced.contains(&offset))
            && let Some(width @ 1..) = size(offset).as_constant()
        {
            let last = (size(position) - 1) * stride + (width - 1).checked_mul(dilation)?;
            let count = index::max(b, &(last + 1), &0.into());
            let window = Axis::Window { position, stride, offset, dilation };
            return Some(Run { start, parts: vec![(window, count.clone(), false)], count, step: 1 });
        }

        // Several dimensions must be the digits of one number.
        if steps.len() > 1 {
            steps.retain(|&(d, _)| size(d) != 1);
        }
        steps.sort_by_key(|&(_, step)| step.unsigned_abs());
        let (step, mut count, mut parts) =
            (steps.first().map_or(Some(1), |it| it.1.checked_abs())?, Affine::from(1), Vec::new());
        for (d, coefficient) in steps {
            (count.clone() * step == coefficient.checked_abs()?).then_some(())?;
            if coefficient < 0 {
                start = start + (size(d) - 1) * coefficient;
            }
            count = index::mul(b, &count, &size(d));
            parts.insert(0, (Axis::Plain(d), size(d), coefficient < 0));
        }
        Some(Run { start, count, step, parts })
    }

    fn slice(&self, b: &mut Builder, input: Value, runs: Vec<Run>) -> Result<Lifted> {
        let mut is_whole = true;
        for (axis, run) in runs.iter().enumerate() {
            let size = shape::size(b, input, axis);
            let is_matched =
                matches!(run.parts[..], [(Axis::Plain(d), ..)] if self.nest.matching.contains(&(input, axis, d)));
            is_whole &=
                run.start == 0 && run.step == 1 && (size == run.count || is_matched && size.dim() == run.count.dim());
        }
        let mut value = input;
        if !is_whole {
            let (starts, counts): (Vec<_>, Vec<_>) =
                runs.iter().map(|run| (run.start.clone(), run.count.clone())).unzip();
            value =
                make(b, Slice::state(input, &starts, &counts, Vec::from_iter(runs.iter().map(|run| run.step)), false))?;
        }
        let parts: Vec<_> = runs.iter().flat_map(|run| &run.parts).collect();
        if runs.iter().any(|run| run.parts.len() != 1) {
            value = build::reshape(b, value, &Vec::from_iter(parts.iter().map(|part| part.1.clone())))?;
        }
        let backward: Vec<_> = (0..parts.len()).filter(|&position| parts[position].2).collect();
        if !backward.is_empty() {
            value = Reverse::build(b, value, backward);
        }
        let axes: Vec<_> = parts.iter().map(|part| part.0).collect();
        Ok(if axes.is_empty() { Lifted::over(b, value, &[]) } else { Lifted { value, axes } })
    }

    /// The same value with plain axes only.
    pub(super) fn unfold(&mut self, b: &mut Builder, lifted: Lifted) -> Result<Lifted> {
        let position = |axis: &Axis| match *axis {
            Axis::Plain(d) => self.point[d].into(),
            Axis::Window { position, stride, offset, dilation } => {
                Affine::from(self.point[position]) * stride + Affine::from(self.point[offset]) * dilation
            }
        };
        let index: Vec<_> = lifted.axes.iter().map(position).collect();
        if lifted.has_windows() { self.gather(b, lifted.value, &index, false) } else { Ok(lifted) }
    }

    /// Gathers whole rows along the dimensions where the index is just a dimension that nothing else varies with.
    fn gather(&mut self, b: &mut Builder, input: Value, index: &[Affine], is_checked: bool) -> Result<Lifted> {
        let is_alone = |position: &Affine| index.iter().filter(|&other| other == position).count() == 1;
        let row =
            |position: &Affine| self.point.iter().position(|&i| position.as_value() == Some(i) && is_alone(position));
        let mut rows: Vec<_> = index.iter().map(row).collect();
        let mut starts = Vec::new();
        // A start may vary with a dimension that was taken for a row.
        while let Some(axis) = (0..index.len()).find(|&axis| {
            let is_shared = |d| starts.iter().any(|(_, start): &(usize, Lifted)| start.plain().contains(&d));
            starts.iter().all(|&(done, _)| done != axis) && rows[axis].is_none_or(is_shared)
        }) {
            rows[axis] = None;
            let start = self.position(b, &index[axis])?;
            starts.push((axis, self.unfold(b, start)?));
        }
        starts.sort_by_key(|&(axis, _)| axis);

        let (batch, mut indices) = (union(starts.iter().map(|(_, start)| start)), Vec::new());
        for (axis, start) in &starts {
            if is_checked {
                self.require_inside(b, start, input, *axis)?;
            }
            indices.push(self.spread(b, start.clone(), &batch)?);
        }
        let sizes: Vec<_> = rows.iter().map(|row| row.map_or(1.into(), |d| self.nest.sizes[d].clone())).collect();
        let gathered = make(b, Gather::state(input, &indices, &sizes, Vec::from_iter(starts.iter().map(|it| it.0))))?;
        let dimensions: Vec<_> = batch.into_iter().chain(rows.into_iter().flatten()).collect();
        let gathered = build::reshape(b, gathered, &self.sizes(&dimensions))?;
        Ok(Lifted::over(b, gathered, &dimensions))
    }

    fn position(&mut self, b: &mut Builder, position: &Affine) -> Result<Lifted> {
        let mut sum = Lifted::scalar(b.index(position.constant()));
        for &(term, coefficient) in position.terms() {
            let factors = [self.lift(b, term)?, Lifted::scalar(b.index(coefficient))];
            let product = self.apply(b, Function::Mul, factors)?;
            sum = self.apply(b, Function::Add, [product, sum])?;
        }
        Ok(sum)
    }

    /// A gather would move an index that is out of range.
    fn require_inside(&mut self, b: &mut Builder, position: &Lifted, input: Value, axis: usize) -> Result<()> {
        let size = shape::size(b, input, axis);
        let [zero, size] = [0.into(), size].map(|bound| Lifted::scalar(index::value(b, &bound)));
        let above = self.apply(b, Function::Compare(Predicate::Ge), [position.clone(), zero])?;
        let below = self.apply(b, Function::Compare(Predicate::Lt), [position.clone(), size])?;
        let inside = self.apply(b, Function::And, [above, below])?;
        self.require(b, inside, "index out of range")
    }
}

/// A read at a constant index that is out of range. It fails only if it runs.
fn read_late(b: &mut Builder, input: Value, index: &[Affine]) -> Result<Value> {
    let values: Vec<_> = index.iter().map(|position| index::value(b, position)).collect();
    build::read(b, input, &build::affine(&values))
}

fn has_distinct_dimensions(runs: &[Run]) -> bool {
    let dimensions = runs.iter().flat_map(|run| &run.parts).flat_map(|part| match part.0 {
        Axis::Plain(d) => vec![d],
        Axis::Window { position, offset, .. } => vec![position, offset],
    });
    let dimensions: Vec<_> = dimensions.collect();
    (0..dimensions.len()).all(|n| !dimensions[..n].contains(&dimensions[n]))
}
