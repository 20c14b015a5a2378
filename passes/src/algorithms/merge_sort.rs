//! The sort as loops: a bottom-up merge sort, whose innermost loop has no branch.

use terrace_core::{Affine, Builder, Value};
use terrace_dialects::graph::{self, Extract, Insert, Predicate, Select, Sort};
use terrace_dialects::scan::For;
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use crate::support::loop_nest;

pub(super) fn sort(op: Sort, b: &mut Builder) -> Vec<Value> {
    let (inputs, dimension) = (op.inputs(b), op.dimension(b));
    let sizes = shape::sizes(b, inputs[0]);
    let mut lines: Vec<_> = sizes.iter().map(|size| [0.into(), size.clone()]).collect();
    let [_, length] = lines.remove(dimension);
    let rounds = rounds(b, &length);
    For::with(b, [0.into(), rounds], 1, &inputs, |b, round, sources| {
        let (one, reach) = (b.index(1), index::value(b, &(length.clone() - 1)));
        let width = Affine::from(graph::ShiftLeft::build(b, one, round));
        let doubling = index::value(b, &(Affine::from(round) + 1));
        let pairs = Affine::from(graph::ShiftRightLogical::build(b, reach, doubling)) + 1;
        let targets: Vec<_> = sources.iter().map(|&source| Empty::of(b, &sizes, b.ty(source).element())).collect();
        loop_nest(b, &[&lines[..], &[[0.into(), pairs]]].concat(), &[], &targets, &mut |b, position, targets| {
            let (pair, line) = position.split_last().expect("the innermost loop is over the pairs");
            let start = index::mul(b, pair, &width) * 2;
            let [middle, end] = [1, 2].map(|runs| index::min(b, &(width.clone() * runs + &start), &length));
            merge(op, b, line, [start, middle, end], sources, targets)
        })
    })
}

/// How often runs of one element must double to cover a length.
pub(crate) fn rounds(b: &mut Builder, length: &Affine) -> Affine {
    let last = index::max(b, &(length.clone() - 1), &0.into());
    let zeros = match last.as_constant() {
        Some(last) => Affine::from(i64::from(last.leading_zeros())),
        None => {
            let last = index::value(b, &last);
            graph::LeadingZeros::build(b, last).into()
        }
    };
    Affine::from(64) - zeros
}

/// Merges the two neighbouring runs between three bounds of a line into the targets.
fn merge(
    op: Sort,
    b: &mut Builder,
    line: &[Affine],
    bounds: [Affine; 3],
    sources: &[Value],
    targets: &[Value],
) -> Vec<Value> {
    let ([start, middle, end], (before, after)) = (bounds, line.split_at(op.dimension(b)));
    let at = |position: Affine| [before, &[position], after].concat();
    let initial = [&[index::value(b, &start), index::value(b, &middle)], targets].concat();
    let mut merged = For::with(b, [start, end.clone()], 1, &initial, |b, place, state| {
        let [left, right] = [state[0], state[1]].map(Affine::from);
        // A run that is used up still has an element read for it, which is then not chosen.
        let [lefts, rights] = [&left, &right].map(|head| {
            let head = at(index::min(b, head, &(end.clone() - 1)));
            Vec::from_iter(sources.iter().map(|&source| Extract::build(b, source, &head)))
        });
        let overtakes = b.clone_block(op.comparator(b), &[&rights[..], &lefts].concat())[0];
        let left_is_done = index::compare(b, Predicate::Ge, &left, &middle);
        let right_remains = index::compare(b, Predicate::Lt, &right, &end);
        let prefers_right = graph::Or::build(b, overtakes, left_is_done);
        let takes_right = graph::And::build(b, prefers_right, right_remains);
        let step = graph::convert(b, takes_right, b.ty(place).element());
        let mut next = vec![index::value(b, &(left + 1 - step)), index::value(b, &(right + step))];
        for ((&target, left), right) in state[2..].iter().zip(lefts).zip(rights) {
            let chosen = Select::build(b, takes_right, right, left);
            next.push(Insert::build(b, target, chosen, &at(place.into())));
        }
        next
    });
    merged.split_off(2)
}
