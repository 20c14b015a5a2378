//! Checks the reads in the body of a `structured.generate`, where there can be no assertion.
//!
//! An index that is affine in the point is extreme at corners of the space, so it is checked there, before the op.

use terrace_core::{Affine, Body, Result, Type, Value};
use terrace_dialects::graph::{self, Extract, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::structured::Generate;

use super::Checker;
use super::checker::{INDEX_OUT_OF_RANGE, inside};

/// A read that every point of a space makes, at an affine index.
pub(super) struct Access {
    generate: Generate,
    input: Value,
    index: Vec<Affine>,
}

impl Access {
    pub(super) fn of(body: &Body, extract: Extract) -> Option<Self> {
        let generate = body.cast::<Generate>(body.parent_op(extract.op())?)?;
        let region = body.parent(extract.op()).filter(|&block| block == generate.region(body))?;
        let index: Vec<_> = extract.index(body).iter().map(|i| index::expand(body, i)).collect();
        let is_affine = |&(term, _): &(Value, i64)| {
            body.arguments(region).contains(&term) || !body.is_defined_in(term, generate.op())
        };
        index.iter().flat_map(Affine::terms).all(is_affine).then(|| Self {
            generate,
            input: extract.input(body),
            index,
        })
    }

    /// Requires the space to be empty, or the first and the last element that is read to exist.
    pub(super) fn require_inside(self, checker: &mut Checker) -> Result<()> {
        let space = self.generate.space(checker.body());
        let point = checker.body().arguments(space.region).to_vec();
        let mut conditions = Vec::new();
        for (position, size) in self.index.iter().zip(checker.sizes(self.input)) {
            if checker.doubtful(inside(position, size.clone())).is_empty() {
                continue;
            }
            let origin = position.substitute(|term| if point.contains(&term) { 0.into() } else { term.into() });
            let (mut least, mut most) = (origin.clone(), origin.clone());
            conditions.extend(inside(&origin, size.clone()));
            for (&coordinate, count) in point.iter().zip(&space.sizes) {
                let (step, last) = (position.coefficient(coordinate), count.clone() - 1);
                if step != 0 {
                    // With the origin in range, this keeps the extremes from overflowing.
                    conditions.push((last.clone(), Predicate::Le, (Type::MAX_ELEMENTS / step).abs().into()));
                    let extreme = if step < 0 { &mut least } else { &mut most };
                    *extreme = extreme.clone() + last * step;
                }
            }
            conditions.extend([(0.into(), Predicate::Le, least), (most, Predicate::Lt, size)]);
        }

        checker.move_before(self.generate.op());
        let mut conditions = checker.doubtful(conditions);
        conditions.dedup();
        let Some(mut holds) = checker.conjunction(&conditions) else { return Ok(()) };
        let has_points = checker.doubtful(space.sizes.into_iter().map(|count| (0.into(), Predicate::Lt, count)));
        if let Some(has_points) = checker.conjunction(&has_points) {
            let b = &mut checker.builder();
            let is_empty = graph::apply(b, Function::Not, &[has_points]);
            holds = graph::apply(b, Function::Or, &[is_empty, holds]);
        }
        checker.assert(holds, INDEX_OUT_OF_RANGE)
    }
}
