//! Pads and concatenations that are read element by element, rather than assembled in memory.
//!
//! ```text
//! %p = graph.pad %x with %zero low [1] high [1]        %inside = graph.extract %x[clamp(%i - 1)]
//! ... graph.extract %p[%i] ...                    =>   ... graph.select (1 <= %i <= 8), %inside, %zero ...
//! ```
//!
//! That suits a GPU, where each piece would be a launch. On a CPU the choice would keep a loop out of vectors.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Body, Builder, Op, Value};
use terrace_dialects::graph::{Concatenate, Pad, Predicate, Select};
use terrace_dialects::index;

use super::formula::{Formula, Read, Role, only_moves};
use crate::cost;
use crate::support::{all_of, pad_strides};

/// The most elements that are read for one of a concatenation. An estimate: a shift along three dimensions.
const MAX_READS: usize = 8;
/// Up to this many elements, computing every piece at each costs less than a launch for each piece. An estimate.
const MAX_COMPUTED_ELEMENTS: i64 = 1 << 17;

/// The pads and concatenations that are better left for `fuse`.
pub(super) fn worth_fusing(body: &Body) -> FxHashSet<Op> {
    let (mut fused, mut reads) = (FxHashSet::default(), FxHashMap::<Value, usize>::default());
    for op in body.walk() {
        let is_border = has_elements(body, op) && (body.is::<Pad>(op) || has_cheap_pieces(body, op));
        if is_border || only_moves(body, op) {
            let tensors = body.operands(op).iter().filter(|&&operand| body.ty(operand).is_tensor());
            let count = tensors.map(|operand| reads.get(operand).unwrap_or(&1)).sum();
            if count <= MAX_READS {
                reads.insert(body.result(op), count);
                fused.extend(is_border.then_some(op));
            }
        }
    }
    fused
}

/// Whether an op is a pad or a concatenation, each of whose inputs has an element to read wherever its result has one.
pub(super) fn has_elements(body: &Body, op: Op) -> bool {
    let is_filled = |input: Value, d: usize| body.ty(input).shape()[d].get().is_some_and(|size| size > 0);
    if let Some(pad) = body.cast::<Pad>(op) {
        let amounts = [pad.low(body), pad.high(body), pad.interior(body)];
        (0..amounts[0].len()).all(|d| is_filled(pad.input(body), d) || amounts.iter().all(|amount| amount[d] == 0))
    } else {
        let joins = |it: Concatenate| it.inputs(body).into_iter().all(|input| is_filled(input, it.dimension(body)));
        body.cast(op).is_some_and(joins)
    }
}

/// A large piece that is computed only for the concatenation is better computed straight into its place.
fn has_cheap_pieces(body: &Body, op: Op) -> bool {
    let is_computed_for_it = |&input: &Value| {
        let sole_producer = |value: Value| body.definer(value).filter(|_| body.sole_user(value).is_some());
        let mut chain = std::iter::successors(sole_producer(input), |&op| sole_producer(*body.operands(op).first()?));
        let source = chain.find(|&op| !only_moves(body, op));
        source.and_then(|op| Formula::of(body, op)).is_some_and(|(_, role)| role != Role::Assembles)
    };
    cost::elements(body.ty(body.result(op))) <= MAX_COMPUTED_ELEMENTS
        || !body.operands(op).iter().any(is_computed_for_it)
}

pub(super) fn padded_element(pad: Pad, b: &mut Builder, index: &[Affine], read: &mut Read) -> Value {
    let (input, strides) = (pad.input(b), pad_strides(b, pad));
    let (mut source, mut conditions) = (index.to_vec(), Vec::new());
    for (d, (low, high)) in pad.low(b).into_iter().zip(pad.high(b)).enumerate() {
        if low == 0 && high == 0 && strides[d] == 1 {
            continue;
        }
        let last = b.ty(input).shape()[d].get().expect("the input has elements") - 1;
        let distance = index[d].clone() - low;
        let nearest = nearest(b, &distance, last * strides[d], [low > 0, high > 0]);
        source[d] = index::div(b, &nearest, strides[d]);
        conditions.push(Some(index::compare(b, Predicate::Eq, &(source[d].clone() * strides[d]), &distance)));
    }
    let (element, fill) = (read(b, input, &source), pad.fill(b));
    all_of(b, conditions).map_or(element, |is_inside| Select::build(b, is_inside, element, fill))
}

pub(super) fn joined_element(concatenate: Concatenate, b: &mut Builder, index: &[Affine], read: &mut Read) -> Value {
    let (inputs, d) = (concatenate.inputs(b), concatenate.dimension(b));
    let (mut start, mut chosen) = (0, None);
    for (number, &input) in inputs.iter().enumerate() {
        let size = b.ty(input).shape()[d].get().expect("the input has elements");
        let mut source = index.to_vec();
        source[d] = nearest(b, &(index[d].clone() - start), size - 1, [number > 0, number + 1 < inputs.len()]);
        let element = read(b, input, &source);
        chosen = Some(chosen.map_or(element, |earlier| {
            let is_reached = index::compare(b, Predicate::Ge, &index[d], &start.into());
            Select::build(b, is_reached, element, earlier)
        }));
        start += size;
    }
    chosen.expect("a concatenation has an input")
}

/// A position, moved into `0..=last` from each side on which it may be outside.
fn nearest(b: &mut Builder, position: &Affine, last: i64, [may_be_below, may_be_above]: [bool; 2]) -> Affine {
    if last == 0 {
        return 0.into();
    }
    let capped = if may_be_above { index::min(b, position, &last.into()) } else { position.clone() };
    if may_be_below { index::max(b, &capped, &0.into()) } else { capped }
}
