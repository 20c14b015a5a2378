//! Draws a module for Graphviz: a box for each op, an arrow for each operand, and a cluster for each region.
//!
//! An op's label has its attributes and the types of its results. For a buffer it also has the layout and the place.

use std::fmt::{self, Display, Formatter};

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Affine, Block, Body, Module, Op, Traits, Type, Value};
use terrace_dialects::{buffer, kernel};
use terrace_passes::Pass;

use crate::command::report;

/// A longer line of a label is cut.
const MAX_LINE: usize = 60;

pub(crate) static VIEW_OP_GRAPH: Pass =
    Pass::on_module("view-op-graph", "Draws the module for Graphviz, on standard error", |module, _| {
        report(Drawing(module));
        Ok(())
    });

pub(super) struct Drawing<'a>(pub(super) &'a Module);

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph {{\n  graph [labeljust=l]\n  node [shape=box]")?;
        for (number, body) in self.0.bodies().iter().enumerate() {
            let function = Function { body, number };
            function.op(f, body.root(), 1)?;
            // An arrow that is written inside a cluster would pull both of its ends into that.
            body.walk().into_iter().try_for_each(|op| function.arrows(f, op))?;
        }
        writeln!(f, "}}")
    }
}

struct Function<'a> {
    body: &'a Body,
    number: usize,
}

impl Function<'_> {
    fn id(&self, handle: impl fmt::Debug) -> String {
        format!("f{}_{handle:?}", self.number)
    }

    fn op(&self, f: &mut Formatter<'_>, op: Op, depth: usize) -> fmt::Result {
        let (body, indent) = (self.body, "  ".repeat(depth));
        let node = format!("{} [label={}]", self.id(op), label(self.describe(op)));
        if body.blocks(op).is_empty() {
            return writeln!(f, "{indent}{node}");
        }
        let symbol = body.symbol().filter(|_| op == body.root());
        let title = symbol.map_or(body.name(op).to_owned(), |symbol| SymbolName(symbol).to_string());
        let is_kernel = body.is::<kernel::Launch>(op) || (op == body.root() && kernel::threads(body).is_some());
        let lines = [title].into_iter().chain(is_kernel.then(|| "runs on the device".to_owned()));
        writeln!(f, "{indent}subgraph cluster_{} {{\n{indent}  label={}\n{indent}  {node}", self.id(op), label(lines))?;
        for (position, &block) in body.blocks(op).iter().enumerate() {
            let fields = body.info(op).regions;
            let name = fields.get(position).or(fields.last()).map_or("", |field| field.name);
            self.region(f, block, name, depth + 1)?;
        }
        writeln!(f, "{indent}}}")
    }

    fn region(&self, f: &mut Formatter<'_>, block: Block, name: &str, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        writeln!(f, "{indent}subgraph cluster_{} {{\n{indent}  label={}", self.id(block), label([name.to_owned()]))?;
        for (position, &argument) in self.body.arguments(block).iter().enumerate() {
            let lines = [format!("argument {position}")].into_iter().chain(self.describe_value(argument));
            writeln!(f, "{indent}  {} [shape=ellipse, label={}]", self.id(argument), label(lines))?;
        }
        self.body.ops(block).try_for_each(|op| self.op(f, op, depth + 1))?;
        writeln!(f, "{indent}}}")
    }

    fn arrows(&self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        let (body, operands) = (self.body, self.body.operands(op));
        for (position, &operand) in operands.iter().enumerate() {
            let definer = body.definer(operand);
            write!(f, "  {} -> {}", definer.map_or_else(|| self.id(operand), |definer| self.id(definer)), self.id(op))?;
            if definer.is_some_and(|definer| body.results(definer).len() > 1) {
                write!(f, " [taillabel=\"#{}\"]", body.position(operand))?;
            }
            if operands.len() > 1 { writeln!(f, " [headlabel={position}]") } else { writeln!(f) }?;
        }
        Ok(())
    }

    fn describe(&self, op: Op) -> Vec<String> {
        let (body, info) = (self.body, self.body.info(op));
        let declared = info.attributes.iter().filter_map(|field| Some((field.name, body.attribute(op, field.name)?)));
        let attributes = declared.chain(body.extra_attributes(op).iter());
        let lists = info.index_lists.iter().enumerate().map(|(list, name)| {
            let known = |index: Affine| index.as_constant().map_or("?".to_owned(), |it| it.to_string());
            format!("{name} = [{}]", Separated(body.index_list(op, list).into_iter().map(known)))
        });
        let mut lines = vec![info.name.to_owned()];
        lines.extend(attributes.map(|(name, attribute)| format!("{name} = {attribute}")).chain(lists));
        lines.extend(body.results(op).iter().flat_map(|&result| self.describe_value(result)));
        lines
    }

    fn describe_value(&self, value: Value) -> Vec<String> {
        let (body, ty) = (self.body, self.body.ty(value));
        if !ty.is_memref() {
            return vec![ty.to_string()];
        }
        let layout =
            if ty.is_contiguous() { "row-major".to_owned() } else { format!("strides [{}]", Separated(ty.strides())) };
        let viewed = |&op: &Op| body.definer(*body.operands(op).first().filter(|_| body.has(op, Traits::VIEW))?);
        let storage = std::iter::successors(body.definer(value), viewed).last();
        let is_on_device = kernel::threads(body).is_some() || storage.is_some_and(|op| kernel::is_on_device(body, op));
        let place = match storage {
            Some(op) if body.is::<kernel::Shared>(op) => "shared memory",
            Some(op) if body.is::<buffer::Arena>(op) => {
                if is_on_device {
                    "the device's arena"
                } else {
                    "the host's arena"
                }
            }
            _ if is_on_device => "the device",
            _ => "the host",
        };
        vec![
            Type::memref(ty.shape().iter().copied(), ty.element()).to_string(),
            format!("layout: {layout}"),
            format!("place: {place}"),
        ]
    }
}

/// A quoted label. Graphviz gives a meaning to `\`, `"` and `&` in one.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let escape = |line: String| {
        let cut = if line.chars().count() > MAX_LINE { "..." } else { "" };
        let kept: String = line.chars().take(MAX_LINE).map(|c| if c.is_control() { ' ' } else { c }).collect();
        kept.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + cut
    };
    format!("\"{}\"", lines.into_iter().map(escape).collect::<Vec<_>>().join("\\n"))
}
