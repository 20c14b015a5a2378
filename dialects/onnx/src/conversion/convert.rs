//! Converts ONNX nodes to `graph` and `scan`, and finds their types on the way.
//!
//! The function is built anew, node by node. A rule sees the types of its inputs, and their values where those are
//! constants or sizes, because what it builds is [folded](super::fold) at once. A node that cannot be converted is
//! noted, and the nodes that depend on it are skipped, so that one error names all that is unsupported.
//!
//! ```text
//! %shape = onnx.node "Shape" opset 15 (%x) {end = 1}
//! %wanted = onnx.node "Concat" opset 13 (%shape, %minus_one) {axis = 0}
//! %y = onnx.node "Reshape" opset 14 (%x, %wanted)
//! ```
//! becomes
//! ```text
//! %n = graph.dim %x, 0 : tensor<?x2x3xf32>
//! %y = graph.reshape %x to [%n, 6] : tensor<?x2x3xf32> -> tensor<?x6xf32>
//! ```

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;
use terrace_core::pass::{Options, Pass, PassOption};
use terrace_core::{Attribute, Block, Body, Builder, Element, Op, Refusals, Result, Value, bail, ensure};
use terrace_dialects::build::tensors::widen;
use terrace_dialects::func::{Func, Return};
use terrace_dialects::graph;

use super::fold;
use super::growing::Form;
use super::node::{Item, Node};
use super::operator::{self, Operator};
use crate::ops;

/// The pass `convert-onnx-to-graph`.
pub static CONVERT_ONNX_TO_GRAPH: Pass = Pass::on_functions(
    "convert-onnx-to-graph",
    "Converts ONNX to the graph and scan dialects, and infers its types",
    run,
)
.with_options(&[PassOption::int("seed", 0, i64::MIN..=i64::MAX, "What the random operators draw from")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let (Some(function), Some(entry)) = (Func::of(body), body.entry()) else { return Ok(()) };
    if body.ops(entry).any(|op| body.info(op).dialect() == "onnx") {
        *body = converted(body, function, entry, options.int("seed").cast_unsigned())?;
    }
    Ok(())
}

fn converted(source: &Body, function: Func, entry: Block, seed: u64) -> Result<Body> {
    let mut body = Body::new(source.context());
    let block = body.new_block(&source.types(source.arguments(entry)));
    let arguments = body.arguments(block).to_vec();
    for (&old, &new) in source.arguments(entry).iter().zip(&arguments) {
        if !source.ty(old).is_tensor() {
            return Err(source.error(function, format!("a model takes tensors, not {}", source.ty(old))));
        }
        body.set_argument_location(new, source.value_location(old));
    }
    let (name, ty, visibility) =
        (function.sym_name(source), function.function_type(source), function.sym_visibility(source));
    let state = Func::state(name, ty, visibility, function.arg_attrs(source), function.res_attrs(source), block);
    let root = &mut Builder::root(&mut body, source.location(function.op()).clone());
    root.create(state.with_attributes(source.extra_attributes(function.op())));
    let end = Return::build(&mut root.moved_to_end(block), &[]).op();

    let refusals = operator::unsupported(source).into();
    let converter = Converter {
        source,
        items: RefCell::default(),
        refusals,
        is_blocked: Cell::new(false),
        seed,
        streams: Cell::new(0),
        steps: RefCell::default(),
        forms: RefCell::default(),
    };
    let outputs =
        converter.graph(&mut root.moved_before(end), entry, arguments.into_iter().map(Item::Tensor).collect());
    converter.refusals.take().finish()?;
    let outputs = outputs?.iter().map(Item::tensor).collect::<Result<Vec<_>>>()?;
    body.mutate(end, Return::state(&outputs));
    for op in body.walk().into_iter().rev() {
        if body.is_dead(op) {
            body.erase(op);
        }
    }
    Func::of(&body).expect("it was built as one").refresh_type(&mut body);
    body.verify().map(|()| body)
}

pub(super) struct Converter<'s> {
    pub(super) source: &'s Body,
    /// What each value of the source has become. One that depends on a refused node has no entry.
    items: RefCell<FxHashMap<Value, Item>>,
    refusals: RefCell<Refusals>,
    /// Whether the error on its way up comes from a node that has been refused already.
    is_blocked: Cell<bool>,
    pub(super) seed: u64,
    /// How many streams of random numbers have been given out.
    streams: Cell<u64>,
    /// The position of the step in each loop that is being built, from the outermost on.
    pub(super) steps: RefCell<Vec<Value>>,
    /// What is known of each loop whose states change shape. Were it found anew, nested loops would take exponential time.
    pub(super) forms: RefCell<FxHashMap<Op, Vec<Form>>>,
}

impl Converter<'_> {
    /// A number that no other random node gets.
    pub(super) fn next_stream(&self) -> u64 {
        self.streams.replace(self.streams.get() + 1)
    }

    /// Builds the nodes of a graph, and returns its outputs.
    pub(super) fn graph(&self, b: &mut Builder, graph: Block, inputs: Vec<Item>) -> Result<Vec<Item>> {
        let (source, arguments) = (self.source, self.source.arguments(graph));
        ensure!(arguments.len() == inputs.len(), "its graph takes {} inputs, not {}", arguments.len(), inputs.len());
        self.items.borrow_mut().extend(arguments.iter().copied().zip(inputs));
        for op in source.ops(graph).filter(|&op| op != source.terminator(graph)) {
            match self.op(&mut b.located(source.location(op).clone()), op) {
                Ok(outputs) => self.items.borrow_mut().extend(source.results(op).iter().copied().zip(outputs)),
                Err(_) if self.is_blocked.take() => {}
                Err(error) => operator::refuse(&mut self.refusals.borrow_mut(), source, op, &error),
            }
        }
        self.items(source.yielded(graph))
    }

    fn items(&self, values: &[Value]) -> Result<Vec<Item>> {
        let Some(items) = values.iter().map(|value| self.items.borrow().get(value).cloned()).collect() else {
            self.is_blocked.set(true);
            bail!("it depends on a node that cannot be converted");
        };
        Ok(items)
    }

    fn op(&self, b: &mut Builder, op: Op) -> Result<Vec<Item>> {
        let source = self.source;
        let Some(node) = source.cast::<ops::Node>(op) else { return self.other_op(b, op) };
        let inputs = self.items(source.operands(op))?;
        let operator = Operator::of(source, node).inspect_err(|_| self.is_blocked.set(true))?;
        operator.check_complex(b, &inputs)?;
        let node = Node { converter: self, op: node, operator, settings: node.settings(source), inputs };
        let block = b.block().expect("nodes are built in a block");
        let last_old = b.previous(b.terminator(block));
        let outputs = if operator.widens { in_f32(node, b) } else { (operator.rule)(&node, b) }?;
        if let Some(missing) = source.results(op).iter().skip(outputs.len()).find(|&&result| source.is_used(result)) {
            bail!("its output {} is not supported", source.position(*missing));
        }
        let first_new = last_old.map_or(b.first(block), |op| b.next(op));
        let built = std::iter::successors(first_new, |&op| b.next(op)).collect();
        fold::outputs(b, built, outputs)
    }

    fn other_op(&self, b: &mut Builder, op: Op) -> Result<Vec<Item>> {
        let source = self.source;
        Ok(match source.results(op).first().and_then(|&result| source.constant_value(result)) {
            Some(Attribute::Dense(tensor)) if tensor.ty().is_tensor() => vec![Item::Tensor(b.constant(tensor.clone()))],
            // A value for an input of dynamic shape comes reshaped to sizes that are such constants.
            Some(Attribute::Scalar(size)) if size.element() == Element::Index => vec![Item::Absent],
            _ if source.is::<ops::Absent>(op) => vec![Item::Absent],
            _ if source.is::<ops::Output>(op) || is_cast_constant(source, op) => {
                vec![Item::Tensor(self.items(source.operands(op))?[0].tensor()?)]
            }
            _ => bail!("only constant tensors may stand among ONNX nodes"),
        })
    }
}

fn is_cast_constant(source: &Body, op: Op) -> bool {
    source.cast::<graph::Reshape>(op).is_some_and(|cast| {
        source.constant_value(cast.input(source)).is_some()
            && source.ty(cast.input(source)).shape_may_equal(source.ty(cast.result(source)))
    })
}

/// Applies a rule with `f32` in the place of `f16` and `bf16`. Its outputs get the type of the first input back.
fn in_f32(mut node: Node, b: &mut Builder) -> Result<Vec<Item>> {
    let first = b.ty(node.input(0)?).element();
    for input in &mut node.inputs {
        input.map(|tensor| widen(b, tensor));
    }
    let mut outputs = (node.operator.rule)(&node, b)?;
    for output in outputs.iter_mut().filter(|_| first.is_half()) {
        output.map(
            |tensor| if b.ty(tensor).element() == Element::F32 { graph::convert(b, tensor, first) } else { tensor },
        );
    }
    Ok(outputs)
}
