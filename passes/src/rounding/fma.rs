//! Fuses a multiply into the add or subtract that is its only use.
//!
//! ```text
//! %p = graph.mul %a, %b : f32     =>    %n = graph.neg %a : f32
//! %r = graph.sub %c, %p : f32           %r = graph.fma %n, %b, %c : f32
//! ```
//!
//! That leaves out a rounding, so it is not for `--strict-fp`. Where both terms are products, the one whose factors
//! are ready later is fused: the other is then computed on the side, off the chain that a loop carries. Values that
//! the program [compares](super::compared) stay as they are written.
//!
//! Those choices depend on the ops around, so they are made once, before any pass copies a computation. Every copy then
//! gives the same bits. The adds of a reduction do not exist by then, so the products that they will take are marked
//! `fusible`, and a second run with `marked-only` fuses those and no others.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Attribute, Block, Body, Builder, Element, Op, Result, Traits, Value};
use terrace_dialects::graph::{self, Broadcast, Function, Pad, Reduce};
use terrace_dialects::scan::Scan;
use terrace_dialects::structured::{Generate, Nest};

use super::compared::compared_values;
use crate::cost;
use crate::loops::LARGEST_KEPT_SUM;
use crate::{Options, Pass, PassOption};

/// The attribute of a multiply that is a term of a longer sum, whose rounding is open anyway.
const FUSIBLE: &str = "fusible";

pub(crate) static FORM_FMA: Pass = Pass::on_functions("form-fma", "Fuses multiplies into adds and subtracts", run)
    .with_options(&[PassOption::flag("marked-only", false, "Whether to fuse only the multiplies marked `fusible`")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let ops = body.walk();
    if options.flag("marked-only") {
        fuse_where(body, &ops, |body, _, product| body.attribute(product.multiply, FUSIBLE).is_some());
    } else {
        mark_terms(body, &ops);
        fuse_freely(body, &ops, &compared_values(body, &ops));
    }
    Ok(())
}

/// A product that is made to be a term of a sum.
pub(crate) fn fusible_product(b: &mut Builder, lhs: Value, rhs: Value) -> Value {
    let product = graph::apply(b, Function::Mul, &[lhs, rhs]);
    mark(b, product);
    product
}

/// Makes the choices for the ops in a block's loops and branches now, because those are about to be copied. Each product
/// that stays gets a barrier, so that no later run fuses it in just one copy.
pub(crate) fn settle_regions(body: &mut Body, block: Block) {
    let ops = Vec::from_iter(body.ops(block).flat_map(|op| body.nested(op)));
    let compared = compared_values(body, &[&body.op_list(block)[..], &ops].concat());
    fuse_freely(body, &ops, &compared);
    for sum in ops {
        if body.is_erased(sum) || !is_float_sum(body, sum) {
            continue;
        }
        for (position, term) in body.operands(sum).to_vec().into_iter().enumerate() {
            let unsigned = body.producer::<graph::Neg>(term).map_or(term, |negation| negation.operand(body));
            if body.producer::<graph::Mul>(unsigned).is_some() && body.scope(unsigned) == body.parent(sum) {
                let rounded = graph::Barrier::build(&mut Builder::before(body, sum), term);
                body.set_operand(sum, position, rounded);
            }
        }
    }
}

fn fuse_freely(body: &mut Body, ops: &[Op], compared: &FxHashSet<Value>) {
    fuse_where(body, ops, |body, sum, product| {
        !compared.contains(&body.result(sum)) && !has_better_rewrite(body, sum, product)
    });
}

/// `may_fuse` takes a sum and one of its products.
fn fuse_where(body: &mut Body, ops: &[Op], may_fuse: impl Fn(&Body, Op, Product) -> bool) {
    let mut timeline = Timeline::default();
    for &op in ops {
        if is_float_sum(body, op) {
            let products = [0, 1].into_iter().filter_map(|position| Product::find(body, op, position));
            let allowed = products.filter(|&product| may_fuse(body, op, product));
            if let Some(product) = allowed.max_by_key(|product| timeline.ready(body.result(product.multiply))) {
                timeline.record(body, op, 1);
                fuse(body, op, product);
                continue;
            }
        }
        timeline.record(body, op, graph::function(body, op).map_or(1, cost::price) as usize);
    }
}

fn is_float_sum(body: &Body, op: Op) -> bool {
    matches!(graph::function(body, op), Some(Function::Add | Function::Sub)) && has_fma(body, body.result(op))
}

fn has_fma(body: &Body, value: Value) -> bool {
    matches!(body.ty(value).element(), Element::F32 | Element::F64)
}

/// Whether a later pass may save far more on this sum, and would not find it once it is fused: `add-into-windows` on
/// padding, or `sink-trace-work` on a large outer product.
fn has_better_rewrite(body: &Body, sum: Op, product: Product) -> bool {
    let is_padded = body.producer::<Pad>(body.operands(sum)[1 - product.position]).is_some();
    let is_outer = body.operands(product.multiply).iter().all(|&factor| body.producer::<Broadcast>(factor).is_some());
    is_padded || (is_outer && body.ty(body.result(sum)).count() > Some(LARGEST_KEPT_SUM))
}

/// Marks the products that are used by nothing but a reduction.
fn mark_terms(body: &mut Body, ops: &[Op]) {
    for &op in ops {
        let terms = if let Some(reduce) = body.cast::<Reduce>(op) {
            reduce.inputs(body)
        } else if let Some(generate) = body.cast::<Generate>(op) {
            body.yielded(generate.region(body))[..generate.inits(body).len()].to_vec()
        } else if let Some(nest) = body.cast::<Nest>(op) {
            body.yielded(nest.region(body)).to_vec()
        } else {
            continue;
        };
        for term in terms {
            if body.uses(term).len() == 1 {
                mark(body, term);
            }
        }
    }
}

fn mark(body: &mut Body, term: Value) {
    if let Some(multiply) = body.producer::<graph::Mul>(term).filter(|_| has_fma(body, term)) {
        body.set_attribute(multiply.op(), FUSIBLE, Attribute::Unit);
    }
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
            let states: Vec<Value> = match body.cast::<Scan>(op) {
                Some(scan) => scan.parts(body).states.into_iter().flat_map(|state| state.previous).collect(),
                None => body.blocks(op).iter().flat_map(|&block| body.arguments(block)).copied().collect(),
            };
            let is_float = |&state: &Value| body.ty(state).try_element().is_some_and(Element::is_float);
            self.0.extend(states.into_iter().filter(is_float).map(|state| (state, carried)));
        }
    }
}
