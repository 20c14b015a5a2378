//! ONNX graphs as they stand in a file. What a node means, and the types of its outputs, are left to the conversion.
//!
//! ```text
//! %none = onnx.none
//! %y = onnx.node "Clip" opset 13 (%x, %none, %most)
//! %parts:2 = onnx.node "Split" opset 18 (%y) {axis = 1, num_outputs = 2} -> 2
//! %first = onnx.output %parts#0 : tensor<?x4xf32>
//! ```

use std::sync::Arc;

use terrace_core::op::constraint::{ANY, TENSOR};
use terrace_core::op::{AttributeValue, Constraint};
use terrace_core::text::{Parser, Printer};
use terrace_core::{
    Attribute, Behavior, Block, Body, Context, DialectType, Dictionary, Element, OpState, Result, Type,
};
use terrace_core::{bail, ensure, ops};

/// The most outputs that a node may have.
pub const MAX_OUTPUTS: usize = 1 << 16;

/// The key of the dictionary that stands for an attribute which could not be read. It holds the reason.
pub const UNSUPPORTED: &str = "unsupported";

const VALUE: Constraint = Constraint::of::<Untyped>();

struct Untyped;

impl DialectType for Untyped {
    const NAME: &'static str = "!onnx.value";
    const DOC: &'static str = "A value whose own type is not known yet.";

    fn parse(_: &mut Parser) -> Result<Self> {
        Ok(Self)
    }
}

/// The data types by their numbers, from 1 on, with the element type of each that has one.
#[rustfmt::skip]
const DATA_TYPES: [(&str, Option<Element>); 28] = {
    use Element::*;
    [
        ("FLOAT", Some(F32)), ("UINT8", Some(U8)), ("INT8", Some(I8)), ("UINT16", Some(U16)), ("INT16", Some(I16)),
        ("INT32", Some(I32)), ("INT64", Some(I64)), ("STRING", None), ("BOOL", Some(I1)), ("FLOAT16", Some(F16)),
        ("DOUBLE", Some(F64)), ("UINT32", Some(U32)), ("UINT64", Some(U64)), ("COMPLEX64", Some(C64)),
        ("COMPLEX128", Some(C128)), ("BFLOAT16", Some(BF16)), ("FLOAT8E4M3FN", None), ("FLOAT8E4M3FNUZ", None),
        ("FLOAT8E5M2", None), ("FLOAT8E5M2FNUZ", None), ("UINT4", None), ("INT4", None), ("FLOAT4E2M1", None),
        ("FLOAT8E8M0", None), ("UINT2", None), ("INT2", None), ("FLOAT6E2M3", None), ("FLOAT6E3M2", None),
    ]
};

/// Registers the dialect `onnx`.
pub fn register(context: &mut Context) {
    context.add_dialect("onnx", "ONNX graphs, before their types are known");
    context.add_type::<Untyped>();
    context.add_ops(OPS);
}

ops! {
    /// A node. Its type is prefixed with its domain, unless that is the default one, and `opset` is the version of that
    /// domain. Attributes that are graphs are its regions. It has one output unless an arrow gives their number.
    Node("onnx.node") {
        operands { inputs: many(ANY) }
        attributes { op_type: Arc<str>, opset: i64, settings: Dictionary, graph_names: GraphNames }
        regions { graphs: many }
        results { outputs: many(VALUE) }
        traits { PURE, REPEATS }
        syntax "\"Type\" opset 13 (%inputs) {name = value} -> 2 graph \"name\" { ... }"
    }

    /// Stands for an optional input that is left out.
    Absent("onnx.none") {
        infers { result: one(VALUE) }
        traits { PURE }
        syntax "$attrs"
    }

    /// An output of a model, with the type that the model declares. The conversion replaces that by the type it finds.
    Output("onnx.output") {
        operands { value: one(ANY) }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$value$attrs : $type(result)"
    }

    /// Ends a graph inside a node with its outputs.
    Yield("onnx.yield") {
        operands { values: many(ANY) }
        traits { TERMINATOR }
        syntax "$attrs$( $values)?"
    }
}

/// The type of a value whose own type is not known yet.
pub fn value_type() -> Type {
    Untyped.into()
}

/// The element type that a number in `TensorProto.DataType` stands for.
pub fn element(data_type: i64) -> Result<Element> {
    match usize::try_from(data_type).ok().and_then(|number| DATA_TYPES.get(number.checked_sub(1)?)) {
        Some((_, Some(element))) => Ok(*element),
        Some((name, None)) => bail!("the data type {name} is not supported"),
        None => bail!("there is no data type {data_type}"),
    }
}

/// The name of the attribute that each region of a node is.
#[derive(Clone, Debug, Default)]
pub struct GraphNames(pub Vec<Arc<str>>);

impl AttributeValue for GraphNames {
    const DESCRIPTION: &'static str = "an array of strings";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let Attribute::Array(names) = attribute? else { return None };
        names.iter().map(|name| name.as_str().map(Arc::from)).collect::<Option<_>>().map(Self)
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Attribute::Array(self.0.into_iter().map(Attribute::String).collect()))
    }
}

impl Node {
    /// The graph that is the attribute of this name.
    pub fn graph(self, body: &Body, name: &str) -> Option<Block> {
        self.graph_names(body).0.iter().position(|known| **known == *name).map(|position| self.graphs(body)[position])
    }
}

impl Behavior for Node {
    fn verify(self, body: &Body) -> Result<()> {
        let graphs = self.graphs(body);
        ensure!(self.graph_names(body).0.len() == graphs.len(), "each graph needs one name");
        ensure!(graphs.iter().all(|&graph| body.is::<Yield>(body.terminator(graph))), "a graph ends in `onnx.yield`");
        Ok(())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let op_type = parser.string()?;
        parser.expect("opset")?;
        let opset: i64 = parser.integer()?;
        let (inputs, settings) = (parser.list("(", ")", Parser::operand)?, parser.optional_dictionary()?);
        let outputs = if parser.eat("->") { parser.integer()? } else { 1 };
        ensure!(outputs <= MAX_OUTPUTS, "a node may have at most {MAX_OUTPUTS} outputs");
        let (extra, mut names, mut graphs) = (parser.keyword_dictionary()?, Vec::new(), Vec::new());
        while parser.eat("graph") {
            names.push(parser.string()?);
            graphs.push(parser.region(Vec::new())?);
        }
        let state = Self::state(&inputs, op_type, opset, settings, GraphNames(names), &graphs);
        Ok(state.with_results(vec![value_type(); outputs]).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        printer.text(format_args!(" {} opset {} (", Attribute::String(self.op_type(body)), self.opset(body)));
        printer.values(&self.inputs(body));
        printer.text(")");
        if !self.settings(body).is_empty() {
            printer.text(format_args!(" {}", self.settings(body)));
        }
        if self.outputs(body).len() != 1 {
            printer.text(format_args!(" -> {}", self.outputs(body).len()));
        }
        printer.keyword_attributes(self.op());
        for (name, graph) in self.graph_names(body).0.into_iter().zip(self.graphs(body)) {
            printer.text(format_args!(" graph {} ", Attribute::String(name)));
            printer.labelled_region(graph);
        }
    }
}

impl Behavior for Absent {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        Ok(Some(vec![value_type()]))
    }
}

impl Behavior for Output {}

impl Behavior for Yield {}
