//! Splits the search for the position of an extreme into two plain reductions, which vectorize and may be regrouped.
//!
//! ```text
//!                                             %max = graph.reduce %x ... combine graph.max
//! %_, %at = graph.reduce %x, %iota ...   =>   %hits = (%x == %max or %x is NaN) ? %iota : none
//!                                             %at = graph.reduce %hits ... combine graph.min
//! ```
//!
//! Frontends spell the combiner in many ways. One that only compares and selects has few cases, so it is known by trying
//! them all. The extreme itself must be unused, since it may be either zero.
//!
//! A GPU would read the elements from memory twice. It takes one minimum instead, of words that hold a key and a position.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Element, Result, Scalar, Value, for_each_index};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::ordering::sort_key;
use terrace_dialects::graph::{self, Broadcast, Function, Iota, Reduce};
use terrace_dialects::{index, shape};

use super::Packing;
use crate::support::filled;
use crate::{Options, Pass};

pub(crate) static SPLIT_ARG_REDUCTIONS: Pass =
    Pass::on_functions("split-arg-reductions", "Finds the position of an extreme by two plain reductions", run);

/// The shortest search that a GPU makes in one reduction. An estimate: a shorter line is read again from registers.
const MIN_PACKED: i64 = 64;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for reduce in body.find::<Reduce>() {
        if let Some(extreme) = extreme_sought(body, reduce) {
            let b = &mut Builder::before(body, reduce);
            match packing(b, reduce).filter(|_| options.target().is_gpu) {
                Some(packing) => pack(b, reduce, extreme, packing),
                None => split(b, reduce, extreme),
            }
        }
    }
    Ok(())
}

/// `Max` or `Min`, if a reduction gives only the first position of that or of a NaN.
fn extreme_sought(body: &Body, reduce: Reduce) -> Option<Function> {
    let (&[input, positions, start, first], &[d]) = (body.operands(reduce.op()), &reduce.dimensions(body)[..]) else {
        return None;
    };
    let (element, index) = (body.ty(input).element(), body.ty(positions).element());
    let last = body.ty(input).shape()[d].get().map_or(i64::MAX, |size| size - 1);
    let is_search =
        (element != Element::I1 && !index.is_float() && i128::from(last) <= Scalar::highest(index).to_i128())
            && (body.splat_value(first)?.bits() == 0 && counts_along(body, positions, d))
            && !body.is_used(body.results(reduce.op())[0])
            && only_compares(body, reduce.combiner(body));
    let fits = |extreme: &Function| {
        body.splat_value(start) == extreme.identity(element)
            && finds(body, reduce.combiner(body), *extreme, element, index)
    };
    [Function::Max, Function::Min].into_iter().find(|extreme| is_search && fits(extreme))
}

/// Whether the elements of a tensor are their positions along a dimension.
fn counts_along(body: &Body, tensor: Value, d: usize) -> bool {
    if let Some(broadcast) = body.producer::<Broadcast>(tensor) {
        let input = broadcast.input(body);
        let source = broadcast.dimensions(body).iter().position(|&own| own == d);
        return source.is_some_and(|own| {
            body.ty(input).shape()[own] == body.ty(tensor).shape()[d] && counts_along(body, input, own)
        });
    }
    if let Some(terrace_core::Attribute::Dense(table)) = body.constant_value(tensor) {
        let counts = |index: &[i64]| table.at(index).is_ok_and(|it| it.to_i64() == index[d]).then_some(()).ok_or(());
        return for_each_index(table.shape(), counts).is_ok();
    }
    body.producer::<Iota>(tensor).is_some_and(|iota| iota.dimension(body) == d)
}

/// Whether all that a combiner does follows from how its two elements compare, and how its two positions do.
fn only_compares(body: &Body, combiner: Block) -> bool {
    #[derive(Clone, Copy, PartialEq)]
    enum Kind {
        Element,
        Position,
        Truth,
    }
    let (arguments, roles) = (body.arguments(combiner).iter().copied(), [Kind::Element, Kind::Position]);
    let mut kinds: FxHashMap<_, _> = arguments.zip(roles.into_iter().cycle()).collect();
    for op in body.ops(combiner).filter(|&op| op != body.terminator(combiner)) {
        let operands: Option<Vec<_>> = body.operands(op).iter().map(|operand| kinds.get(operand).copied()).collect();
        let kind = match (graph::function(body, op), operands.as_deref()) {
            (Some(Function::Compare(_)), Some([lhs, rhs])) if lhs == rhs => Kind::Truth,
            (Some(Function::And | Function::Or | Function::Not), Some([Kind::Truth] | [Kind::Truth, Kind::Truth])) => {
                Kind::Truth
            }
            (Some(Function::Min | Function::Max), Some([lhs, rhs]))
            | (Some(Function::Select), Some([Kind::Truth, lhs, rhs]))
                if lhs == rhs =>
            {
                *lhs
            }
            _ => return false,
        };
        kinds.insert(body.result(op), kind);
    }
    body.yielded(combiner).iter().map(|value| kinds.get(value).copied()).eq(roles.map(Some))
}

/// Whether such a combiner keeps the first extreme, in every case. The first term has the same position as the start.
fn finds(body: &Body, combiner: Block, extreme: Function, element: Element, index: Element) -> bool {
    let numbers = [0.0, 1.0, f64::NAN].into_iter().filter(|number| element.is_float() || !number.is_nan());
    let mut cases =
        numbers.clone().flat_map(|old| numbers.clone().flat_map(move |new| [0, 1].map(|at| (old, new, at))));
    cases.all(|(old, new, at)| {
        let given =
            [Scalar::float(element, old), Scalar::int(index, 0), Scalar::float(element, new), Scalar::int(index, at)];
        let mut known: FxHashMap<_, _> = body.arguments(combiner).iter().copied().zip(given).collect();
        for (op, function) in body.ops(combiner).filter_map(|op| Some((op, graph::function(body, op)?))) {
            let operands: Vec<_> = body.operands(op).iter().map(|operand| known[operand]).collect();
            known.insert(body.result(op), function.evaluate(&operands, body.ty(body.result(op)).element()));
        }
        let stays = old.is_nan() || if extreme == Function::Max { old >= new } else { old <= new };
        let (best, position) = if stays { (old, 0) } else { (new, at) };
        let [found, found_at] = [0, 1].map(|result| known[&body.yielded(combiner)[result]]);
        found_at.to_i64() == position && (found.to_f64() == best || (found.to_f64().is_nan() && best.is_nan()))
    })
}

/// How an element's key and its position share a word, if they can and the search is long.
fn packing(body: &Body, reduce: Reduce) -> Option<Packing> {
    let ty = body.ty(reduce.inputs(body)[0]);
    let length = ty.shape()[reduce.dimensions(body)[0]].get().filter(|&length| length >= MIN_PACKED)?;
    Some(Packing::new(ty.element().bits().max(32), &length.into())).filter(|packing| packing.elements().len() == 1)
}

fn pack(b: &mut Builder, reduce: Reduce, extreme: Function, packing: Packing) {
    let (inputs, d, result) = (reduce.inputs(b), reduce.dimensions(b)[0], b.results(reduce.op())[1]);
    let keys = formula(b, [inputs[0]], |[x]| match extreme {
        Function::Max => !sort_key(x),
        _ if x.element().is_float() => sort_key(x).unless(x.nan(), Scalar::lowest(Element::I32)),
        _ => sort_key(x),
    });
    let words = packing.pack(b, keys, inputs[1])[0];
    let none = b.constant(Scalar::highest(b.ty(words).element()));
    let least = Reduce::with(b, Function::Min, words, none, vec![d]);
    let first = packing.position(b, &[least], b.ty(result).element());
    b.replace_uses(result, first);
    b.erase(reduce);
}

fn split(b: &mut Builder, reduce: Reduce, extreme: Function) {
    let (input, start, d) = (reduce.inputs(b)[0], reduce.inits(b)[0], reduce.dimensions(b)[0]);
    let (ty, sizes, result) = (b.ty(input), shape::sizes(b, input), b.results(reduce.op())[1]);
    let best = Reduce::with(b, extreme, input, start, vec![d]);
    let best = Broadcast::build(b, best, &sizes, reduce.kept_dimensions(b));
    let is_hit =
        formula(b, [input, best], |[x, best]| if ty.element().is_float() { x.eq(best) | x.nan() } else { x.eq(best) });

    // Positions as wide as the elements fill as many lanes.
    let length = sizes[d].as_constant();
    let is_narrow = ty.element().bits() <= 32 && length.is_some_and(|length| length <= i32::MAX.into());
    let index = if is_narrow { Element::I32 } else { Element::I64 };
    // They keep their own sizes, which must still be checked against the input's.
    let own_sizes = shape::sizes(b, reduce.inputs(b)[1]);
    let positions = Iota::build(b, &own_sizes, d, ty.with_element(index));
    let misses = filled(b, Scalar::highest(index), &sizes);
    let hits = graph::apply(b, Function::Select, &[is_hit, positions, misses]);
    // An empty search gives 0.
    let last = index::max(b, &(sizes[d].clone() - 1), &0.into());
    let last = index::value(b, &last);
    let last = graph::convert(b, last, index);
    let first = Reduce::with(b, Function::Min, hits, last, vec![d]);
    let first = graph::convert(b, first, b.ty(result).element());
    b.replace_uses(result, first);
    b.erase(reduce);
}
