//! What a rule sees of a node. Whatever is missing or of the wrong kind is an error.

use std::collections::BTreeSet;
use std::sync::Arc;

use terrace_core::op::AttributeValue;
use terrace_core::{Affine, Attribute, Body, Builder, Diagnostic, Dictionary, Element, Result, Tensor, Type, Value};
use terrace_core::{bail, ensure};
pub(super) use terrace_dialects::build::axis;
use terrace_dialects::build::tensors::only_element;
use terrace_dialects::build::{sizes, tensors};
use terrace_dialects::index;

use super::convert::Converter;
use super::operator::Operator;
use crate::ops;

/// Larger integers in attributes and lists of sizes count as this one. It is beyond any size, and sums do not overflow.
const HUGE: i64 = 2 * Type::MAX_ELEMENTS;

/// What an input or an output is.
#[derive(Clone)]
pub(super) enum Item {
    Tensor(Value),
    /// A sequence, whose length is known.
    Sequence(Vec<Value>),
    /// A sequence of tensors of one shape, which are the rows of this one.
    Stack(Value),
    Absent,
}

impl Item {
    pub(super) fn tensor(&self) -> Result<Value> {
        match self {
            Self::Tensor(tensor) => Ok(*tensor),
            Self::Sequence(_) | Self::Stack(_) => bail!("a sequence is not supported here"),
            Self::Absent => bail!("a tensor is needed, but none is given"),
        }
    }

    pub(super) fn is_sequence(&self) -> bool {
        matches!(self, Self::Sequence(_) | Self::Stack(_))
    }

    /// A sequence as the rows of one tensor. There is none for one that is known to be empty.
    pub(super) fn stack(&self, b: &mut Builder) -> Result<Option<Value>> {
        match self {
            Self::Stack(stack) => Ok(Some(*stack)),
            Self::Sequence(parts) if parts.is_empty() => Ok(None),
            Self::Sequence(parts) => tensors::stack(b, parts, 0).map(Some),
            _ => bail!("a sequence is needed here"),
        }
    }

    /// Replaces each of its tensors.
    pub(super) fn map(&mut self, mut replace: impl FnMut(Value) -> Value) {
        match self {
            Self::Tensor(tensor) | Self::Stack(tensor) => *tensor = replace(*tensor),
            Self::Sequence(tensors) => tensors.iter_mut().for_each(|tensor| *tensor = replace(*tensor)),
            Self::Absent => {}
        }
    }
}

/// A stack without rows, and otherwise like one of this type.
pub(super) fn empty_stack(b: &mut Builder, ty: Type) -> Result<Value> {
    let sizes = (0..ty.rank()).map(|d| ty.shape()[d].get().filter(|_| d > 0).unwrap_or(0).into());
    tensors::zeros(b, ty.element(), &Vec::from_iter(sizes))
}

pub(super) struct Node<'n> {
    pub(super) converter: &'n Converter<'n>,
    pub(super) op: ops::Node,
    pub(super) operator: &'static Operator,
    pub(super) settings: Dictionary,
    pub(super) inputs: Vec<Item>,
}

impl Node<'_> {
    pub(super) fn opset(&self) -> i64 {
        self.op.opset(self.converter.source)
    }

    pub(super) fn output_count(&self) -> usize {
        self.op.outputs(self.converter.source).len()
    }

    /// Whether anything uses an output.
    pub(super) fn wants(&self, output: usize) -> bool {
        self.op.outputs(self.converter.source).get(output).is_some_and(|&value| self.converter.source.is_used(value))
    }

    /// Builds the graph that an attribute holds, and returns its outputs.
    pub(super) fn graph(&self, b: &mut Builder, name: &str, inputs: Vec<Item>) -> Result<Vec<Item>> {
        let Some(graph) = self.op.graph(self.converter.source, name) else { bail!("it needs the graph `{name}`") };
        self.converter.graph(b, graph, inputs)
    }

    /// Builds the graph `body` as the step of a loop at this position.
    pub(super) fn step(&self, b: &mut Builder, position: Value, inputs: Vec<Item>) -> Result<Vec<Item>> {
        self.converter.steps.borrow_mut().push(position);
        let outputs = self.graph(b, "body", inputs);
        self.converter.steps.borrow_mut().pop();
        outputs
    }

    pub(super) fn has_input(&self, position: usize) -> bool {
        !matches!(self.inputs.get(position), None | Some(Item::Absent))
    }

    pub(super) fn input(&self, position: usize) -> Result<Value> {
        ensure!(self.has_input(position), "it needs the input `{}`", self.operator.input_name(position));
        self.inputs[position].tensor()
    }

    pub(super) fn optional(&self, position: usize) -> Result<Option<Value>> {
        self.has_input(position).then(|| self.input(position)).transpose()
    }

    /// The first `N` inputs.
    pub(super) fn first<const N: usize>(&self) -> Result<[Value; N]> {
        let inputs = (0..N).map(|position| self.input(position)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|position| inputs[position]))
    }

    /// All the inputs, of which there is at least one.
    pub(super) fn all(&self) -> Result<Vec<Value>> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position)).collect()
    }

    pub(super) fn constant(&self, body: &Body, position: usize) -> Result<Tensor> {
        match body.constant_value(self.input(position)?) {
            Some(Attribute::Dense(tensor)) => Ok(tensor.clone()),
            _ => bail!("its `{}` must be known when it is compiled", self.operator.input_name(position)),
        }
    }

    /// The elements of an input that has a few, as scalars.
    pub(super) fn scalars(&self, b: &mut Builder, position: usize) -> Result<Vec<Value>> {
        let (input, name) = (self.input(position)?, self.operator.input_name(position));
        ensure!(b.ty(input).is_static(), "the length of its `{name}` must be known when it is compiled");
        ensure!(b.ty(input).count() <= Some(ops::MAX_OUTPUTS as i64), "its `{name}` is too long");
        Ok(tensors::elements(b, input))
    }

    /// The one element of an input.
    pub(super) fn scalar(&self, b: &mut Builder, position: usize) -> Result<Value> {
        let (input, name) = (self.input(position)?, self.operator.input_name(position));
        ensure!(b.ty(input).count().is_none_or(|count| count == 1), "its `{name}` must have one element");
        only_element(b, input)
    }

    fn to_size(&self, b: &mut Builder, scalar: Value, position: usize) -> Result<Affine> {
        ensure!(
            !b.ty(scalar).element().part().is_float(),
            "its `{}` must hold integers",
            self.operator.input_name(position)
        );
        let size = sizes::of_scalar(b, scalar);
        Ok(size.as_constant().map_or(size, |number| number.clamp(-HUGE, HUGE).into()))
    }

    pub(super) fn size(&self, b: &mut Builder, position: usize) -> Result<Affine> {
        let scalar = self.scalar(b, position)?;
        self.to_size(b, scalar, position)
    }

    /// A list of any number of integers that is an input, or in older opsets the attribute of the same name.
    pub(super) fn optional_lengths(&self, b: &mut Builder, position: usize) -> Result<Option<Vec<Affine>>> {
        if !self.has_input(position) {
            return Ok(self.ints(self.operator.input_name(position))?.as_deref().map(index::constants));
        }
        self.scalars(b, position)?.into_iter().map(|it| self.to_size(b, it, position)).collect::<Result<_>>().map(Some)
    }

    /// As [`Self::optional_lengths`], for a list that has at most two entries for each dimension.
    pub(super) fn optional_sizes(&self, b: &mut Builder, position: usize) -> Result<Option<Vec<Affine>>> {
        let name = self.operator.input_name(position);
        let length = match self.optional(position)? {
            Some(list) => b.ty(list).count(),
            None => self.ints(name)?.map(|list| list.len() as i64),
        };
        ensure!(
            length <= Some(2 * Type::MAX_RANK as i64),
            "its `{name}` is for more than {} dimensions",
            Type::MAX_RANK
        );
        self.optional_lengths(b, position)
    }

    pub(super) fn sizes(&self, b: &mut Builder, position: usize) -> Result<Vec<Affine>> {
        self.optional_sizes(b, position)?.map_or_else(|| self.input(position).map(|_| Vec::new()), Ok)
    }

    /// As [`Self::optional_sizes`], for integers that must be constant.
    pub(super) fn integers(&self, b: &mut Builder, position: usize) -> Result<Option<Vec<i64>>> {
        let Some(sizes) = self.optional_sizes(b, position)? else { return Ok(None) };
        let Some(integers) = sizes.iter().map(Affine::as_constant).collect() else {
            bail!("its `{}` must be known when it is compiled", self.operator.input_name(position));
        };
        Ok(Some(integers))
    }

    fn attribute<T>(&self, name: &str, kind: &str, read: impl Fn(&Attribute) -> Option<T>) -> Result<Option<T>> {
        let wrong = || Diagnostic::new(format!("the attribute `{name}` must be {kind}"));
        self.settings.get(name).map(|attribute| read(attribute).ok_or_else(wrong)).transpose()
    }

    pub(super) fn optional_int(&self, name: &str) -> Result<Option<i64>> {
        self.attribute(name, "an integer", |attribute| Some(attribute.as_int()?.clamp(-HUGE, HUGE)))
    }

    pub(super) fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.optional_int(name)?.unwrap_or(default))
    }

    pub(super) fn required_int(&self, name: &str) -> Result<i64> {
        self.optional_int(name)?.ok_or_else(|| Diagnostic::new(format!("it needs the attribute `{name}`")))
    }

    /// An attribute that is needed, and is a number of things.
    pub(super) fn count(&self, name: &str) -> Result<i64> {
        let count = self.required_int(name)?;
        ensure!((1..=i32::MAX.into()).contains(&count), "the attribute `{name}` cannot be {count}");
        Ok(count)
    }

    /// A flag that any number but 0 sets. ONNX Runtime has three ways to read a flag, and each rule names its own.
    pub(super) fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    /// A flag that only 1 sets.
    pub(super) fn is_one(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? == 1)
    }

    /// A flag that must be 0 or 1.
    pub(super) fn strict_flag(&self, name: &str) -> Result<bool> {
        let flag = self.int(name, 0)?;
        ensure!(matches!(flag, 0 | 1), "the attribute `{name}` must be 0 or 1");
        Ok(flag == 1)
    }

    pub(super) fn optional_float(&self, name: &str) -> Result<Option<f64>> {
        self.attribute(name, "a float", |it| it.as_splat().filter(|x| x.element().is_float()).map(|x| x.to_f64()))
    }

    /// ONNX's defaults are `f32`, like its attributes.
    pub(super) fn float(&self, name: &str, default: f32) -> Result<f64> {
        Ok(self.optional_float(name)?.unwrap_or(default.into()))
    }

    pub(super) fn ints(&self, name: &str) -> Result<Option<Vec<i64>>> {
        let ints = self.attribute(name, "a list of integers", |it| Vec::<i64>::from_attribute(Some(it)))?;
        Ok(ints.map(|ints| ints.into_iter().map(|number| number.clamp(-HUGE, HUGE)).collect()))
    }

    pub(super) fn floats(&self, name: &str) -> Result<Vec<f64>> {
        let floats = self.attribute(name, "a list of floats", |attribute| match attribute {
            Attribute::Numbers(Element::F32, numbers) => Some(numbers.iter().map(|number| number.to_f64()).collect()),
            _ => None,
        });
        floats.map(Option::unwrap_or_default)
    }

    pub(super) fn string(&self, name: &str) -> Result<Option<Arc<str>>> {
        self.attribute(name, "a string", |attribute| attribute.as_str().map(Arc::from))
    }

    /// Whether an attribute is the empty string, which to a few operators is not their default.
    pub(super) fn is_blank(&self, name: &str) -> bool {
        self.settings.get(name).and_then(Attribute::as_str) == Some("")
    }

    pub(super) fn strings(&self, name: &str) -> Result<Option<Vec<Arc<str>>>> {
        self.attribute(name, "a list of strings", |it| ops::GraphNames::from_attribute(Some(it)).map(|names| names.0))
    }

    /// An attribute that is one of the words in `choices`, the first of which is its default. Exporters write an empty
    /// string for one that is not set.
    pub(super) fn choice(&self, name: &str, choices: &'static str) -> Result<&'static str> {
        let given = self.string(name)?.filter(|given| !given.is_empty());
        let found = choices.split(' ').find(|choice| given.as_deref().is_none_or(|given| given == *choice));
        found.ok_or_else(|| Diagnostic::new(format!("the {name} `{}` is not supported", given.unwrap_or_default())))
    }

    /// An attribute that is the number of a data type, where 0 is none.
    pub(super) fn element(&self, name: &str) -> Result<Option<Element>> {
        let element = self.optional_int(name)?.filter(|&number| number != 0).map(ops::element).transpose()?;
        ensure!(!element.is_some_and(Element::is_complex), "its `{name}` cannot be a complex type");
        Ok(element)
    }

    /// The dimension of `tensor` that the attribute `axis` names.
    pub(super) fn axis(&self, body: &Body, tensor: Value, default: i64) -> Result<usize> {
        axis(self.int("axis", default)?, body.ty(tensor).rank())
    }
}

/// The dimensions that distinct axes name.
pub(super) fn axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    ensure!(axes.len() <= Type::MAX_RANK, "there are more than {} axes", Type::MAX_RANK);
    let mut dimensions = Vec::new();
    for &given in axes {
        let dimension = axis(given, rank)?;
        ensure!(!dimensions.contains(&dimension), "axis {dimension} is named twice");
        dimensions.push(dimension);
    }
    Ok(dimensions)
}

/// The dimensions that axes name, each once.
pub(super) fn axis_set(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let named = axes.iter().map(|&given| axis(given, rank)).collect::<Result<BTreeSet<_>>>()?;
    Ok(named.into_iter().collect())
}
