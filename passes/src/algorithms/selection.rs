//! `graph.arg_sort` for a GPU: a sort of [words](Packing) that hold the keys and their positions.
//!
//! If only the first few of a long line are wanted, most keys are never sorted. The line is cut into groups, and the `k`
//! least keys lie in the `k` groups whose minima are least:
//!
//! ```text
//!                                                     %minima = graph.reduce ... : tensor<64x512xi32>
//! graph.arg_sort %keys first [16]               =>    %groups = the first 16 of a sort of %minima
//!     : tensor<64x32768xi32>                          %few = the first 16 of a sort of the keys in %groups
//! ```

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Element, Scalar, Value};
use terrace_dialects::graph::{
    self, ArgSort, Broadcast, Extract, Function, Iota, Predicate, Reduce, Reshape, Select, Slice, Sort, Yield,
};
use terrace_dialects::{index, shape};

use super::{Packing, is_less};
use crate::Target;
use crate::gpu::sorts_by_digits;
use crate::support::{reapply_to, tabulate};

/// A line of up to this many keys is sorted whole. An estimate: that takes no longer than two more launches.
const SHORT_LINE: i64 = 1024;
/// The fewest keys in a group. An estimate: with fewer, the two sorts would together take over a quarter of the keys.
const MIN_GROUP: i64 = 8;
/// The longest chain of ops that computes a key again. A guard on the stack.
const MAX_DEPTH: usize = 32;

/// Writes the op out, and gives its result.
pub(super) fn expand(op: ArgSort, b: &mut Builder, target: &Target) -> Value {
    let Sorted { words, packing } = least(b, op.keys(b), &op.count(b)[0], target);
    let wanted = shape::sizes(b, op.positions(b));
    let first = Slice::window(b, words[words.len() - 1], &vec![0.into(); wanted.len()], &wanted);
    packing.position(b, &[first], Element::I64)
}

/// Lines of words in order.
struct Sorted {
    words: Vec<Value>,
    packing: Packing,
}

/// Lines that start with the `count` least keys.
fn least(b: &mut Builder, keys: Value, count: &Affine, target: &Target) -> Sorted {
    let (ty, sizes) = (b.ty(keys), shape::sizes(b, keys));
    let last = sizes.len() - 1;
    let packing = Packing::new(ty.element().bits(), &sizes[last]);
    let words = match sizes[last].as_constant().zip(count.as_constant()) {
        Some((length, count @ 1..)) if length > SHORT_LINE && length / count >= MIN_GROUP * MIN_GROUP => {
            candidates(b, keys, packing, length, count, target)
        }
        _ => {
            let narrow = Iota::build(b, &sizes, last, ty.with_element(Element::I32));
            if sorts_by_digits(b, &[keys, narrow], last, target) {
                let packing = Packing::Apart { key: ty.element(), position: Element::I32 };
                return Sorted { words: Sort::by_first(b, &[keys, narrow], last, false), packing };
            }
            let positions = Iota::build(b, &sizes, last, ty.with_element(Element::I64));
            packing.pack(b, keys, positions)
        }
    };
    let elements = Vec::from_iter(packing.elements().into_iter().map(Into::into));
    let comparator = b.region(&elements.repeat(2), |b, arguments| {
        let (lhs, rhs) = arguments.split_at(elements.len());
        let precedes = is_less(b, lhs, rhs);
        Yield::build(b, &[precedes]);
    });
    Sorted { words: Sort::build(b, &words, last, comparator).results(b), packing }
}

/// The words of the `count` best groups of each line, and then those of the keys that fill no group.
fn candidates(b: &mut Builder, keys: Value, packing: Packing, length: i64, count: i64, target: &Target) -> Vec<Value> {
    let mut lines = shape::sizes(b, keys);
    lines.pop();
    let along = |sizes: &[i64]| [lines.clone(), index::constants(sizes)].concat();
    // The two sorts are then about equally long.
    let group = 1 << (length / count).ilog2().div_ceil(2);
    let (groups, rest) = (length / group, length % group);

    let whole = Slice::window(b, keys, &vec![0.into(); lines.len() + 1], &along(&[groups * group]));
    let grouped = Reshape::build(b, whole, &along(&[groups, group]));
    let highest = b.constant(Scalar::highest(b.ty(keys).element()));
    let minima = Reduce::with(b, Function::Min, grouped, highest, vec![lines.len() + 1]);
    let best = least(b, minima, &count.into(), target);

    let source = sole_source(b, keys, MAX_DEPTH, &mut FxHashMap::default());
    tabulate(b, &along(&[count * group + rest]), |b, index| {
        let (slot, line) = index.split_last().expect("the keys have a dimension");
        let rank = index::div(b, slot, group);
        let word = Extract::build(b, best.words[best.words.len() - 1], &[line, std::slice::from_ref(&rank)].concat());
        let mut chosen = best.packing.position(b, &[word], Element::Index);
        if rest > 0 {
            let (is_rest, last) = (index::compare(b, Predicate::Eq, &rank, &count.into()), b.index(groups));
            chosen = Select::build(b, is_rest, last, chosen);
        }
        let position = (Affine::from(chosen) - rank) * group + slot;
        let element = Extract::build(b, source, &[line, std::slice::from_ref(&position)].concat());
        let key = recompute(b, keys, &mut FxHashMap::from_iter([(source, element)]));
        let position = index::value(b, &position);
        packing.pack(b, key, position)
    })
}

/// Whether a tensor's elements are all one scalar.
fn is_uniform(body: &Body, tensor: Value) -> bool {
    body.splat_value(tensor).is_some() || repeated_scalar(body, tensor).is_some()
}

fn repeated_scalar(body: &Body, tensor: Value) -> Option<Value> {
    body.producer::<Broadcast>(tensor).map(|broadcast| broadcast.input(body)).filter(|&it| body.ty(it).is_scalar())
}

/// The earliest tensor of which `tensor` is an elementwise function. Reading that one saves storing the keys.
fn sole_source(body: &Body, tensor: Value, depth: usize, known: &mut FxHashMap<Value, Value>) -> Value {
    if let Some(&source) = known.get(&tensor) {
        return source;
    }
    let operands = graph::application(body, tensor).filter(|_| depth > 0).map_or(&[][..], |(_, operands)| operands);
    let varying = operands.iter().filter(|&&operand| !is_uniform(body, operand));
    let mut sources = Vec::from_iter(varying.map(|&operand| sole_source(body, operand, depth - 1, known)));
    sources.dedup();
    let source = if let [source] = sources[..] { source } else { tensor };
    known.insert(tensor, source);
    source
}

/// An element of a tensor, given that of its [`sole_source`] in `known`.
fn recompute(b: &mut Builder, tensor: Value, known: &mut FxHashMap<Value, Value>) -> Value {
    if let Some(element) = known.get(&tensor).copied().or(repeated_scalar(b, tensor)) {
        return element;
    }
    if let Some(number) = b.splat_value(tensor) {
        return b.constant(number);
    }
    let op = b.definer(tensor).expect("an elementwise op gives it");
    let operands = Vec::from_iter(b.operands(op).to_vec().into_iter().map(|operand| recompute(b, operand, known)));
    let element = reapply_to(b, op, &operands);
    known.insert(tensor, element);
    element
}
