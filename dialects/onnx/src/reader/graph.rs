//! Turns nodes into ops. Names become values, and each call of a local function is replaced by that function's nodes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use terrace_core::{Attribute, Block, Builder, Diagnostic, Dictionary, Element, Location, Origin, Result, Value};
use terrace_core::{bail, ensure};

use super::proto::{self, kind};
use super::tensor;
use crate::ops::{self, GraphNames};

/// How deeply graphs and calls may nest.
const MAX_DEPTH: usize = 64;
/// The most nodes that a model may have once its calls are replaced.
const MAX_NODES: usize = 1 << 20;
/// Any opset in which `Constant` takes a tensor.
const CONSTANT_OPSET: i64 = 13;

pub(super) struct Reader<'m> {
    model: &'m proto::Model,
    path: Option<&'m Path>,
    /// By domain, name and overload.
    functions: HashMap<[&'m str; 3], &'m proto::Function>,
    /// What has been read, by the address of its message, so that all the calls of a function share its tensors.
    tensors: HashMap<*const proto::Tensor, Attribute>,
    nodes: usize,
}

/// What the nodes of one graph or function can refer to.
struct Scope<'m, 's> {
    values: HashMap<&'m str, Value>,
    /// The scope of the graph around this one.
    outer: Option<&'s Self>,
    opsets: &'m [proto::Opset],
    /// The attributes that the function was called with.
    arguments: &'s HashMap<&'m str, &'m proto::Attribute>,
    call: Option<&'s Arc<Origin>>,
    depth: usize,
}

impl<'m> Scope<'m, '_> {
    fn get(&self, name: &str) -> Result<Value> {
        let mut scopes = std::iter::successors(Some(self), |scope| scope.outer);
        let value = scopes.find_map(|scope| scope.values.get(name).copied());
        value.ok_or_else(|| Diagnostic::new(format!("`{name}` is used, but nothing before defines it")))
    }

    fn define(&mut self, name: &'m str, value: Value) -> Result<()> {
        ensure!(name.is_empty() || self.values.insert(name, value).is_none(), "`{name}` is defined twice");
        Ok(())
    }

    /// A node's attributes by name. One that refers to an attribute which the call leaves out is left out too.
    fn attributes(&self, node: &'m proto::Node) -> impl Iterator<Item = (&'m str, &'m proto::Attribute)> {
        node.attributes.iter().filter_map(|attribute| match &*attribute.reference {
            "" => Some((&*attribute.name, attribute)),
            reference => Some((&*attribute.name, *self.arguments.get(reference)?)),
        })
    }
}

impl<'m> Reader<'m> {
    pub(super) fn new(model: &'m proto::Model, path: Option<&'m Path>) -> Self {
        let functions = model.functions.iter().map(|it| ([domain(&it.domain), &it.name, &it.overload], it)).collect();
        Self { model, path, functions, tensors: HashMap::new(), nodes: 0 }
    }

    /// Builds the model's graph, and returns its outputs.
    pub(super) fn main_graph(
        &mut self,
        b: &mut Builder,
        graph: &'m proto::Graph,
        inputs: Vec<(&'m str, Value)>,
    ) -> Result<Vec<Value>> {
        let (opsets, arguments) = (&self.model.opsets, &HashMap::new());
        let mut scope = Scope { values: HashMap::new(), outer: None, opsets, arguments, call: None, depth: 0 };
        inputs.into_iter().try_for_each(|(name, value)| scope.define(name, value))?;
        self.graph(b, graph, scope)
    }

    fn graph(&mut self, b: &mut Builder, graph: &'m proto::Graph, mut scope: Scope<'m, '_>) -> Result<Vec<Value>> {
        let dense = graph.initializers.iter().map(|stored| self.tensor(stored)).collect::<Result<Vec<_>>>()?;
        let sparse = std::iter::repeat(unsupported("sparse tensors are not supported"));
        for (name, value) in initializer_names(graph).zip(dense.into_iter().chain(sparse)) {
            let b = &mut b.located(location(name, scope.call));
            let settings = Dictionary::from_iter([("value", value)]);
            let types = [ops::value_type()];
            let node =
                ops::Node::build(b, &[], "Constant", CONSTANT_OPSET, settings, GraphNames::default(), &[], &types);
            // An input of an inner graph is always given, so its initializer never counts.
            if scope.outer.is_none() || !scope.values.contains_key(name) {
                scope.define(name, b.result(node))?;
            }
        }
        self.nodes(b, &graph.nodes, &mut scope)?;
        graph.outputs.iter().map(|output| scope.get(&output.name)).collect()
    }

    fn nodes(&mut self, b: &mut Builder, nodes: &'m [proto::Node], scope: &mut Scope<'m, '_>) -> Result<()> {
        ensure!(scope.depth <= MAX_DEPTH, "graphs and calls of functions nest more than {MAX_DEPTH} deep");
        for node in nodes {
            self.nodes += 1;
            ensure!(self.nodes <= MAX_NODES, "it has more than {MAX_NODES} nodes, counting those of each call");
            let name = [&node.name].into_iter().chain(&node.outputs).find(|name| !name.is_empty());
            let location = location(name.unwrap_or(&node.op_type), scope.call);
            let outputs = self.node(&mut b.located(location.clone()), node, &location, scope).map_err(|error| {
                let placed = || format!("in the `{}` at {location}: {}", node.op_type, error.message());
                if error.location().is_some() { error.clone() } else { Diagnostic::new(placed()).at(&location) }
            })?;
            node.outputs.iter().zip(outputs).try_for_each(|(name, value)| scope.define(name, value))?;
        }
        Ok(())
    }

    fn node(
        &mut self,
        b: &mut Builder,
        node: &'m proto::Node,
        location: &Location,
        scope: &Scope<'m, '_>,
    ) -> Result<Vec<Value>> {
        let inputs =
            node.inputs.iter().map(|name| if name.is_empty() { Ok(ops::Absent::build(b)) } else { scope.get(name) });
        let (inputs, own_domain) = (inputs.collect::<Result<Vec<_>>>()?, domain(&node.domain));
        if let Some(function) = self.functions.get(&[own_domain, &node.op_type, &node.overload]) {
            return self.call(b, node, function, inputs, location, scope);
        }
        ensure!(node.outputs.len() <= ops::MAX_OUTPUTS, "it has more than {} outputs", ops::MAX_OUTPUTS);
        let opset = scope.opsets.iter().chain(&self.model.opsets).find(|opset| domain(&opset.domain) == own_domain);
        let (op_type, opset) = match (own_domain, opset.map(|opset| opset.version)) {
            ("", Some(opset)) => (node.op_type.clone(), opset),
            ("", None) => bail!("the model does not say which opset it uses"),
            (_, opset) => (format!("{own_domain}.{}", node.op_type), opset.unwrap_or(1)),
        };
        let (mut settings, mut names, mut graphs) = (Dictionary::default(), Vec::new(), Vec::new());
        for (name, attribute) in scope.attributes(node) {
            if let (kind::GRAPH, Some(graph)) = (attribute.kind, &attribute.graph) {
                names.push(name.into());
                graphs.push(self.inner_graph(b, graph, scope)?);
            } else {
                ensure!(settings.insert(name, self.attribute(attribute)?).is_none(), "`{name}` is given twice");
            }
        }
        let types = vec![ops::value_type(); output_count(node)];
        Ok(ops::Node::build(b, &inputs, op_type, opset, settings, GraphNames(names), &graphs, &types).outputs(b))
    }

    fn inner_graph(&mut self, b: &mut Builder, graph: &'m proto::Graph, outer: &Scope<'m, '_>) -> Result<Block> {
        let mut scope = Scope { values: HashMap::new(), outer: Some(outer), depth: outer.depth + 1, ..*outer };
        let block = b.new_block(&vec![ops::value_type(); graph.inputs.len()]);
        graph.inputs.iter().zip(b.arguments(block)).try_for_each(|(input, &value)| scope.define(&input.name, value))?;
        let b = &mut b.moved_to_end(block);
        let outputs = self.graph(b, graph, scope)?;
        ops::Yield::build(b, &outputs);
        Ok(block)
    }

    fn call(
        &mut self,
        b: &mut Builder,
        node: &'m proto::Node,
        function: &'m proto::Function,
        inputs: Vec<Value>,
        location: &Location,
        caller: &Scope<'m, '_>,
    ) -> Result<Vec<Value>> {
        ensure!(inputs.len() <= function.inputs.len(), "the function has only {} inputs", function.inputs.len());
        ensure!(
            node.outputs.len() <= function.outputs.len(),
            "the function has only {} outputs",
            function.outputs.len()
        );
        let mut arguments: HashMap<_, _> = function.defaults.iter().map(|default| (&*default.name, default)).collect();
        for (name, attribute) in caller.attributes(node) {
            let is_declared =
                arguments.contains_key(name) || function.attribute_names.iter().any(|known| known == name);
            ensure!(is_declared, "the function has no attribute `{name}`");
            // Its names would have to be looked up where the call stands.
            ensure!(attribute.kind != kind::GRAPH, "a graph as the attribute `{name}` of a function is not supported");
            arguments.insert(name, attribute);
        }
        let mut scope = Scope {
            values: HashMap::new(),
            outer: None,
            opsets: &function.opsets,
            arguments: &arguments,
            call: location.origin(),
            depth: caller.depth + 1,
        };
        for (position, name) in function.inputs.iter().enumerate() {
            scope.define(name, inputs.get(position).copied().unwrap_or_else(|| ops::Absent::build(b)))?;
        }
        self.nodes(b, &function.nodes, &mut scope)?;
        function.outputs.iter().map(|name| scope.get(name)).collect()
    }

    fn attribute(&mut self, attribute: &'m proto::Attribute) -> Result<Attribute> {
        let string =
            |bytes: &[u8]| str::from_utf8(bytes).map_or_else(|_| Attribute::Bytes(bytes.into()), Attribute::from);
        Ok(match (attribute.kind, &attribute.tensor) {
            (kind::FLOAT, _) => Attribute::Scalar(attribute.float.into()),
            (kind::INT, _) => attribute.int.into(),
            (kind::STRING, _) => string(&attribute.string),
            (kind::TENSOR, Some(stored)) => self.tensor(stored)?,
            (kind::FLOATS, _) => Attribute::Numbers(Element::F32, attribute.floats.iter().map(|&x| x.into()).collect()),
            (kind::INTS, _) => Attribute::Ints(attribute.ints[..].into()),
            (kind::STRINGS, _) => Attribute::Array(attribute.strings.iter().map(|bytes| string(bytes)).collect()),
            _ => unsupported("attributes of this kind are not supported"),
        })
    }

    fn tensor(&mut self, stored: &'m proto::Tensor) -> Result<Attribute> {
        if let Some(known) = self.tensors.get(&std::ptr::from_ref(stored)) {
            return Ok(known.clone());
        }
        let about = |error: Diagnostic| Diagnostic::new(format!("the tensor `{}`: {}", stored.name, error.message()));
        let attribute: Attribute = match ops::element(stored.data_type.into()) {
            Ok(element) => tensor::read(stored, element, self.path).map_err(about)?.into(),
            Err(error) => unsupported(error.message()),
        };
        self.tensors.insert(stored, attribute.clone());
        Ok(attribute)
    }
}

/// Optional outputs at the end that have no name are left out, which tells an old `BatchNormalization` not to train.
fn output_count(node: &proto::Node) -> usize {
    let is_variadic = node.op_type == "Split";
    node.outputs.iter().rposition(|name| is_variadic || !name.is_empty()).map_or(0, |last| last + 1)
}

/// Stands for an attribute that cannot be read, so that the conversion refuses its node along with all the others.
fn unsupported(reason: &str) -> Attribute {
    Attribute::Dictionary(Dictionary::from_iter([(ops::UNSUPPORTED, reason.into())]))
}

fn domain(name: &str) -> &str {
    if name == "ai.onnx" { "" } else { name }
}

/// The names of the dense initializers, and then of the sparse ones.
pub(super) fn initializer_names(graph: &proto::Graph) -> impl Iterator<Item = &str> {
    let sparse = graph.sparse_initializers.iter().filter_map(|sparse| sparse.values.as_ref());
    graph.initializers.iter().chain(sparse).map(|stored| &*stored.name)
}

pub(super) fn location(name: &str, call: Option<&Arc<Origin>>) -> Location {
    let named = Arc::new(Origin::Named(name.into(), Arc::new(Origin::Unknown)));
    Location::default().with_origin(call.map_or(named.clone(), |call| Arc::new(Origin::CallSite(named, call.clone()))))
}
