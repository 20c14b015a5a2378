//! Makes a model the function `main`, with the names and types of its inputs and outputs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use terrace_core::{Attribute, Body, Builder, Context, Diagnostic, Dictionary, Dim, Element, Location, Result, Type};
use terrace_core::{bail, ensure};
use terrace_dialects::func::{Func, NAME, Return};
use terrace_dialects::symbols::DIMS;

use super::graph::{Reader, initializer_names, location};
use super::proto;
use crate::ops;

/// What exporters call a size that has no name. Two such sizes need not be equal.
const PLACEHOLDERS: [&str; 3] = ["?", "None", "-1"];

pub(super) fn function(context: &Arc<Context>, model: &proto::Model, path: Option<&Path>) -> Result<Body> {
    let Some(graph) = &model.graph else { bail!("it is not an ONNX model: it has no graph") };
    let constants: HashSet<_> = initializer_names(graph).collect();
    let inputs: Vec<_> = graph.inputs.iter().filter(|input| !constants.contains(&*input.name)).collect();
    let argument_types = inputs.iter().map(|input| {
        let about = |error: Diagnostic| Diagnostic::new(format!("the input `{}`: {}", input.name, error.message()));
        declared_type(input).map_err(about)
    });
    let argument_types = argument_types.collect::<Result<Vec<_>>>()?;

    let mut body = Body::new(context);
    let block = body.new_block(&argument_types);
    let argument_attributes = Attribute::Array(inputs.iter().map(|input| attributes(input, true)).collect());
    let result_attributes = Attribute::Array(graph.outputs.iter().map(|output| attributes(output, false)).collect());
    let root = &mut Builder::root(&mut body, Location::default());
    let ty = Type::function([], []);
    let function = Func::build(root, "main", ty, None, Some(argument_attributes), Some(result_attributes), block);

    let b = &mut root.moved_to_end(block);
    let arguments = inputs.iter().map(|input| &*input.name).zip(b.arguments(block).to_vec());
    let values = Reader::new(model, path).main_graph(b, graph, arguments.collect())?;
    let results = graph.outputs.iter().zip(values).map(|(output, value)| {
        // Whatever is wrong with an output shows when its true type is found.
        let element = tensor_type(output).and_then(|ty| ops::element(ty.data_type.into()).ok());
        let ty = declared_type(output).unwrap_or(Type::tensor([Dim::DYNAMIC], element.unwrap_or(Element::F32)));
        ops::Output::build(&mut b.located(location(&output.name, None)), value, ty)
    });
    let results: Vec<_> = results.collect();
    Return::build(b, &results);
    function.refresh_type(&mut body);
    Ok(body)
}

fn tensor_type(value: &proto::ValueInfo) -> Option<&proto::TensorType> {
    value.ty.as_ref()?.tensor.as_ref()
}

fn declared_type(value: &proto::ValueInfo) -> Result<Type> {
    let Some(tensor) = tensor_type(value) else { bail!("only tensors are supported") };
    let Some(shape) = &tensor.shape else { bail!("its rank must be declared") };
    ensure!(shape.dims.len() <= Type::MAX_RANK, "it has more than {} dimensions", Type::MAX_RANK);
    let ty = Type::tensor(shape.dims.iter().map(size), ops::element(tensor.data_type.into())?);
    ensure!(ty.is_within_limits(), "{ty} has too many elements");
    Ok(ty)
}

/// Some exporters write -1 for a dynamic size.
fn size(dimension: &proto::Dimension) -> Dim {
    dimension.size.filter(|&size| size >= 0).into()
}

fn attributes(value: &proto::ValueInfo, is_input: bool) -> Attribute {
    let mut attributes = Dictionary::from_iter([(NAME, Attribute::from(&*value.name))]);
    let dimensions = tensor_type(value).and_then(|ty| ty.shape.as_ref()).into_iter().flat_map(|shape| &shape.dims);
    let names =
        dimensions.map(|it| if size(it).is_dynamic() && !PLACEHOLDERS.contains(&&*it.name) { &*it.name } else { "" });
    if is_input && names.clone().any(|name| !name.is_empty()) {
        attributes.insert(DIMS, Attribute::Array(names.map(Attribute::from).collect()));
    }
    Attribute::Dictionary(attributes)
}
