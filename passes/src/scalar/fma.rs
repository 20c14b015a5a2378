//! Fuses a multiply into the add or subtract that is its only use.
//!
//! That leaves out a rounding, so it is not for `--strict-fp`. Where both terms are products, the one whose factors
//! are ready later is fused: the other is then computed on the side, off the chain that a loop carries.
//!
//! A sum that the test of a loop compares stays as it is written. Such a test often waits for a sum to cancel, as in
//! `x * x - a != 0`, which without the rounding may take other steps or never happen.
//!
//! ```text
//! %p = graph.mul %a, %b : f32     =>    %n = graph.neg %a : f32
//! %r = graph.sub %c, %p : f32           %r = graph.fma %n, %b, %c : f32
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Body, Builder, Element, Op, Result, Traits, Value};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::scan::While;

use crate::{Options, Pass};

pub(super) static FORM_FMA: Pass = Pass::on_functions("form-fma", "Fuses multiplies into adds and subtracts", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let (mut timeline, tested) = (Timeline::default(), tested_values(body));
    for op in body.walk() {
        let function = graph::function(body, op);
        if matches!(function, Some(Function::Add | Function::Sub))
            && matches!(body.ty(body.result(op)).element(), Element::F32 | Element::F64)
            && !tested.contains(&body.result(op))
        {
            let products = [0, 1].into_iter().filter_map(|position| Product::find(body, op, position));
            if let Some(product) = products.max_by_key(|product| timeline.ready(body.result(product.multiply))) {
                timeline.record(body, op, 1);
                fuse(body, op, product);
                continue;
            }
        }
        timeline.record(body, op, function.map_or(1, Function::cost));
    }
    Ok(())
}

/// The values that the tests of loops compare, be it as the next state.
fn tested_values(body: &Body) -> FxHashSet<Value> {
    let mut tested = FxHashSet::default();
    for op in body.find::<While>() {
        let (test, next) = (op.test(body), body.yielded(op.region(body)));
        for &value in body.ops(test).filter(|&op| body.is::<graph::Compare>(op)).flat_map(|op| body.operands(op)) {
            let state = body.arguments(test).iter().position(|&argument| argument == value);
            tested.insert(state.map_or(value, |position| next[position]));
        }
    }
    tested
}

/// A term of a sum that is a product, perhaps negated, and has no other use.
#[derive(Clone, Copy)]
struct Product {
    position: usize,
    multiply: Op,
    negation: Option<Op>,
}

impl Product {
    fn find(body: &Body, sum: Op, position: usize) -> Option<Self> {
        // A product from another block was hoisted, or is worth hoisting.
        let private_definer = |value| {
            body.definer(value).filter(|&op| body.uses(value).len() == 1 && body.parent(op) == body.parent(sum))
        };
        let term = private_definer(body.operands(sum)[position])?;
        let negation = body.is::<graph::Neg>(term).then_some(term);
        let multiply = if negation.is_some() { private_definer(body.operands(term)[0])? } else { term };
        body.is::<graph::Mul>(multiply).then_some(Self { position, multiply, negation })
    }
}

fn fuse(body: &mut Body, sum: Op, product: Product) {
    let b = &mut Builder::before(body, sum);
    let is_subtracted = |position| b.is::<graph::Sub>(sum) && position == 1;
    let negates_product = is_subtracted(product.position) != product.negation.is_some();
    let negates_addend = is_subtracted(1 - product.position);
    let mut factors = [0, 1].map(|position| b.operands(product.multiply)[position]);
    let mut addend = b.operands(sum)[1 - product.position];
    let sources = [factors[0], factors[1], addend];
    if negates_product {
        let factor = &mut factors[usize::from(negates_freely(b, sources[1]))];
        *factor = negate(b, *factor);
    }
    if negates_addend {
        addend = negate(b, addend);
    }
    b.mutate(sum, graph::Fma::state(factors[0], factors[1], addend));
    product.negation.into_iter().chain([product.multiply]).for_each(|op| b.erase(op));
    for source in sources {
        if let Some(negation) = b.definer(source).filter(|&op| b.is::<graph::Neg>(op) && !b.is_erased(op))
            && !b.is_used(source)
        {
            b.erase(negation);
        }
    }
}

fn negates_freely(body: &Body, value: Value) -> bool {
    body.splat_value(value).is_some() || body.producer::<graph::Neg>(value).is_some()
}

fn negate(b: &mut Builder, value: Value) -> Value {
    if let Some(constant) = b.splat_value(value) {
        b.splat(b.ty(value), Function::Neg.evaluate(&[constant], constant.element()))
    } else if let Some(negation) = b.producer::<graph::Neg>(value) {
        negation.operand(b)
    } else {
        graph::apply(b, Function::Neg, &[value])
    }
}

/// When a value is ready. Whatever waits for the state of a deeper loop is later than all that does not.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Time {
    loop_depth: usize,
    latency: usize,
}

#[derive(Default)]
struct Timeline(FxHashMap<Value, Time>);

impl Timeline {
    fn ready(&self, value: Value) -> Time {
        self.0.get(&value).copied().unwrap_or_default()
    }

    /// Notes when an op's results are ready, and which values are a loop's floating-point state.
    fn record(&mut self, body: &Body, op: Op, latency: usize) {
        let start = body.operands(op).iter().map(|&operand| self.ready(operand)).max().unwrap_or_default();
        let end = Time { latency: start.latency + latency, ..start };
        self.0.extend(body.results(op).iter().map(|&result| (result, end)));
        if body.has(op, Traits::REPEATS) {
            let carried = Time { loop_depth: body.ancestors(op).count(), latency: 0 };
            let arguments = body.blocks(op).iter().flat_map(|&block| body.arguments(block));
            let states = arguments.filter(|&&argument| body.ty(argument).try_element().is_some_and(Element::is_float));
            self.0.extend(states.map(|&state| (state, carried)));
        }
    }
}
