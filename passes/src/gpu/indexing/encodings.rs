//! Scatters other elements than wide integers by [atomic updates](super::atomics) all the same. Their updates are encoded as
//! such integers and combined in scratch space. A last launch decodes the totals, and combines them into the target.
//!
//! | Combiner | The integer |
//! |---|---|
//! | A function of narrow integers | The same, widened |
//! | The least or greatest float | A key in the same order |
//! | A sum of `f32` or narrower | A 64-bit number in fixed point |
//!
//! Each element of a sum has its own scale, which a launch before finds as the greatest magnitude among its updates. With
//! `2^n` entries, an update keeps its bits down to `2^(n - 62)` of that, and their sum is exact until it is rounded once.

use terrace_core::pass::Target;
use terrace_core::{Affine, Builder, Element, Scalar, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::build::formula::{Term, formula};
use terrace_dialects::build::ordering::total_order_key;
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::{index, shape};

use super::atomics::Totals;
use super::updates::Updates;
use super::{load_each, scratch, store_each};
use crate::algorithms::Packing;
use crate::gpu::grid::launch_threads;
use crate::schedule::nest::delinearize;
use crate::support::only_if;

/// Fewer entries are sorted by one block, which is as quick. An estimate.
const MIN_ENTRIES: i64 = 2049;
/// With more, a sum would have under twelve bits beyond those of an `f32`.
const MAX_ENTRIES: i64 = 1 << 26;
/// The most columns. An estimate: with more, a sort of the entries takes less time than the atomic updates.
const MAX_COLUMNS: i64 = 8;
/// The most rows for each entry that are worth clearing and reading. An estimate: a sort moves about as much memory.
const MAX_ROWS_PER_ENTRY: i64 = 16;

/// The bits of an infinite `f32`. Those of any NaN are greater.
const INFINITY: i64 = 0x7F80_0000;
/// Where an element has infinite updates, its sum counts the positive ones in its low half and the others in its high half.
const MINUS_INFINITY: i64 = 1 << 32;

/// Returns whether the scatter is such.
pub(super) fn launch(b: &mut Builder, updates: &Updates, reassociate: bool, target: &Target) -> bool {
    let sizes = [&updates.entries, &updates.rows, &updates.columns].map(Affine::as_constant);
    let functions = graph::combining_functions(b, updates.combiner).unwrap_or_default();
    let ([Some(entries @ MIN_ENTRIES..=MAX_ENTRIES), Some(rows), Some(..=MAX_COLUMNS)], &[function]) =
        (sizes, &functions[..])
    else {
        return false;
    };
    if rows > entries * MAX_ROWS_PER_ENTRY {
        return false;
    }
    let (element, scatter) = (b.ty(updates.targets[0]).element(), Encoded { updates, target });
    match function {
        Function::Min | Function::Max if element.is_float() => scatter.extreme(b, function, element),
        Function::Add if element.is_float() && element.bits() <= 32 && reassociate => scatter.sum(b, entries),
        Function::Add | Function::Min | Function::Max | Function::And | Function::Or | Function::Xor
            if element.bits() < 32 && element.is_integer() =>
        {
            scatter.widened(b, function, element);
        }
        _ => return false,
    }
    true
}

struct Encoded<'a> {
    updates: &'a Updates<'a>,
    target: &'a Target,
}

impl Encoded<'_> {
    fn widened(&self, b: &mut Builder, function: Function, element: Element) {
        let totals = self.cleared(b, &[(function, Element::I32)]);
        self.gather(b, function, totals[0], &|b, update, _| graph::convert(b, update, Element::I32));
        self.finish(b, function, &totals, |b, old, totals| {
            let total = formula(b, [totals[0]], |[total]| match element {
                Element::I1 => (total & 1).ne(0),
                _ => total.convert(element),
            });
            graph::apply(b, function, &[old, total])
        });
    }

    fn extreme(&self, b: &mut Builder, function: Function, element: Element) {
        let float = if element == Element::F64 { element } else { Element::F32 };
        let winner = if function == Function::Max { Scalar::highest } else { Scalar::lowest }(float.to_signed());
        let keys = self.cleared(b, &[(function, float.to_signed())]);
        self.gather(b, function, keys[0], &|b, update, _| {
            formula(b, [update], |[x]| total_order_key(x.convert(float)).unless(x.nan(), winner))
        });
        self.finish(b, function, &keys, |b, old, keys| {
            formula(b, [old, keys[0]], |[old, key]| {
                old.apply(function, &[total_order_key(key).bitcast(float).convert(element)])
            })
        });
    }

    fn sum(&self, b: &mut Builder, entries: i64) {
        let buffers = self.cleared(b, &[(Function::Max, Element::I32), (Function::Add, Element::I64)]);
        let (magnitudes, sums) = (buffers[0], buffers[1]);
        // A negative zero changes no sum. It stays the least integer, as if it were no update.
        self.gather(b, Function::Max, magnitudes, &|b, update, _| {
            formula(b, [update], |[x]| {
                let (bits, least) = (x.convert(Element::F32).bits(), Scalar::lowest(Element::I32));
                (bits & Scalar::highest(Element::I32)).unless(bits.eq(least), least)
            })
        });
        self.gather(b, Function::Add, sums, &|b, update, place| {
            let magnitude = Load::element(b, magnitudes, place);
            formula(b, [update, magnitude], |[x, magnitude]| {
                let x = x.convert(Element::F64);
                let fixed = (x * power_of_two(scale(magnitude, entries))).round_even().convert(Element::I64);
                let [positive, negative] = [f64::INFINITY, f64::NEG_INFINITY].map(|it| x.eq(it).convert(Element::I64));
                fixed.unless(magnitude.ge(INFINITY), positive + negative * MINUS_INFINITY)
            })
        });
        self.finish(b, Function::Max, &buffers, |b, old, totals| {
            formula(b, [old, totals[0], totals[1]], |[old, magnitude, sum]| {
                let (has_positive, has_negative) = ((sum & (MINUS_INFINITY - 1)).ne(0), sum.ge(MINUS_INFINITY));
                let is_infinite = magnitude.eq(INFINITY);
                let total = (sum.convert(Element::F64) * power_of_two(-scale(magnitude, entries)))
                    .unless(is_infinite & has_positive, f64::INFINITY)
                    .unless(is_infinite & has_negative, f64::NEG_INFINITY)
                    .unless(magnitude.gt(INFINITY) | (is_infinite & has_positive & has_negative), f64::NAN);
                (old.convert(Element::F64) + total).convert(old.element())
            })
        });
    }

    /// Scratch space in the shape of the target, with the identities of some functions.
    fn cleared(&self, b: &mut Builder, totals: &[(Function, Element)]) -> Vec<Value> {
        let sizes = shape::sizes(b, self.updates.targets[0]);
        let buffers = scratch(b, &sizes, &Vec::from_iter(totals.iter().map(|total| total.1)));
        self.for_each_place(b, |b, place| {
            let identities = totals.iter().filter_map(|&(function, element)| function.identity(element));
            let identities = Vec::from_iter(identities.map(|identity| b.constant(identity)));
            store_each(b, &identities, &buffers, place);
        });
        buffers
    }

    /// Combines into `totals` what `encode` makes of each update and its place.
    fn gather(
        &self,
        b: &mut Builder,
        function: Function,
        totals: Value,
        encode: &dyn Fn(&mut Builder, Value, &[Affine]) -> Value,
    ) {
        let encode = |b: &mut Builder, values: Vec<Value>, place: &[Affine]| vec![encode(b, values[0], place)];
        let totals = Totals::new(b, self.updates, vec![function], vec![totals], &encode);
        totals.expect("they are wide integers").launch(b, self.target);
    }

    /// Gives the target what `decode` makes of each element and its totals, unless the first is the identity of `function`.
    fn finish(
        &self,
        b: &mut Builder,
        function: Function,
        totals: &[Value],
        decode: impl FnOnce(&mut Builder, Value, &[Value]) -> Value,
    ) {
        self.for_each_place(b, |b, place| {
            let (target, totals) = (self.updates.targets[0], load_each(b, totals, place));
            let old = Load::element(b, target, place);
            let identity = b.constant(function.identity(b.ty(totals[0]).element()).expect("it has been cleared"));
            let counts = graph::apply(b, Function::Compare(Predicate::Ne), &[totals[0], identity]);
            only_if(b, Some(counts), |b| {
                let new = decode(b, old, &totals);
                Store::build(b, new, target, place);
            });
        });
    }

    fn for_each_place(&self, b: &mut Builder, fill: impl FnOnce(&mut Builder, &[Affine])) {
        let sizes = [self.updates.rows.clone(), self.updates.columns.clone()];
        let count = index::product(b, &sizes);
        launch_threads(b, self.target, &count, |b, number, is_inside| {
            only_if(b, is_inside, |b| {
                let index = delinearize(b, &number, &sizes);
                let place = self.updates.place(b, &index[0], &index[1]);
                fill(b, &place);
            });
        });
    }
}

/// The power of two that brings so many `f32`s, with at most the bits `magnitude`, to a sum below `2^62`.
fn scale(magnitude: Term, entries: i64) -> Term {
    const FRACTION_BITS: i64 = 23;
    const BIAS: i64 = 127;
    let above = (magnitude.max(0) >> FRACTION_BITS) + (1 - BIAS);
    -above + (62 - i64::from(Packing::bits_below(entries)))
}

/// As an `f64`.
fn power_of_two(exponent: Term) -> Term {
    const FRACTION_BITS: i64 = 52;
    const BIAS: i64 = 1023;
    ((exponent + BIAS).convert(Element::I64) << FRACTION_BITS).bitcast(Element::F64)
}
