//! Copies MLIR's IR, and refuses the types and constants that Terrace has not.

use std::iter::successors;

use melior::ir::attribute::{
    ArrayAttribute, DenseElementsAttribute, DenseI32ArrayAttribute, DenseI64ArrayAttribute, DictionaryAttribute,
    FlatSymbolRefAttribute, FloatAttribute, IntegerAttribute, TypeAttribute,
};
use melior::ir::operation::{OperationLike, WalkOrder, WalkResult};
use melior::ir::r#type::{DimSize, FunctionType, MemRefType, RankedTensorType};
use melior::ir::{self, AttributeLike, BlockLike, RegionLike, ShapedTypeLike, TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::text::Parser;
use terrace_core::{Attribute, Diagnostic, Dim, Element, Refusals, Result, Scalar, Tensor, Type, bail, ensure};

use super::{Binding, Expression, Id, Node, Operator, Region, resources};
use crate::locations::text_of;
use crate::session::Session;

/// The names of the ops in a module.
pub(crate) fn names(module: &ir::Module) -> FxHashSet<String> {
    let mut names = FxHashSet::default();
    module.as_operation().walk(WalkOrder::PreOrder, |op| {
        names.insert(text_of(op.name()));
        WalkResult::Advance
    });
    names
}

/// The top-level ops of a module, if every op in it `is_supported` and has types that are.
pub(crate) fn read<'c>(
    session: &Session,
    module: &ir::Module<'c>,
    is_supported: &dyn Fn(&Node) -> bool,
) -> Result<Vec<Node>> {
    let (types, refusals) = Default::default();
    let mut reader = Reader { session, module, is_supported, types, resources: None, refusals };
    let nodes = reader.nodes(module.body());
    reader.refusals.finish().map(|()| nodes)
}

/// The type of each function of a module, unless Terrace has no such type.
pub(crate) fn signatures<'c>(session: &Session, module: &ir::Module<'c>) -> FxHashMap<String, Type> {
    let (types, refusals) = Default::default();
    let mut reader = Reader { session, module, is_supported: &|_| true, types, resources: None, refusals };
    let signature = |op: ir::OperationRef<'c, '_>| {
        let [name, ty] = ["sym_name", "function_type"].map(|name| reader.attribute(op.attribute(name).ok()?).ok());
        let (Attribute::String(name), Attribute::Type(ty)) = (name?, ty?) else { return None };
        Some((name.to_string(), ty))
    };
    successors(module.body().first_operation(), |op| op.next_in_block()).filter_map(signature).collect()
}

struct Reader<'a, 'c> {
    session: &'a Session,
    module: &'a ir::Module<'c>,
    is_supported: &'a dyn Fn(&Node) -> bool,
    types: FxHashMap<ir::Type<'c>, Type>,
    resources: Option<FxHashMap<String, Vec<u8>>>,
    refusals: Refusals,
}

impl<'c> Reader<'_, 'c> {
    fn nodes(&mut self, block: ir::BlockRef<'c, '_>) -> Vec<Node> {
        successors(block.first_operation(), |op| op.next_in_block()).map(|op| self.node(op)).collect()
    }

    fn node(&mut self, op: ir::OperationRef<'c, '_>) -> Node {
        let mut node = Node {
            name: text_of(op.name()),
            operands: op.operands().map(id).collect(),
            results: Vec::new(),
            attributes: Default::default(),
            maps: Vec::new(),
            regions: op.regions().map(|_| Region::default()).collect(),
            location: self.session.locate(op.location()),
        };
        let outcome = self.complete(&mut node, op);
        let name = &node.name;
        if !(self.is_supported)(&node) {
            self.refusals.add(name, &node.location, format!("`{name}` is not supported"));
        } else if let Err(error) = outcome {
            self.refusals.add(name, &node.location, format!("`{name}`: {}", error.message()));
        }
        for (region, copy) in op.regions().zip(&mut node.regions) {
            for block in successors(region.first_block(), |block| block.next_in_region()) {
                copy.nodes.extend(self.nodes(block));
            }
        }
        node
    }

    /// Adds all that may be unsupported.
    fn complete(&mut self, node: &mut Node, op: ir::OperationRef<'c, '_>) -> Result<()> {
        node.maps = indexing_maps(op)?;
        node.results = op.results().map(|result| self.binding(result.into())).collect::<Result<_>>()?;
        for (name, attribute) in op.attributes() {
            node.attributes.insert(&text_of(name), self.attribute(attribute)?);
        }
        for (region, copy) in op.regions().zip(&mut node.regions) {
            let Some(block) = region.first_block() else { continue };
            ensure!(block.next_in_region().is_none(), "a region must be one block");
            let arguments = (0..block.argument_count()).filter_map(|n| block.argument(n).ok());
            copy.arguments = arguments.map(|argument| self.binding(argument.into())).collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn binding(&mut self, value: ir::Value<'c, '_>) -> Result<Binding> {
        Ok(Binding { id: id(value), ty: self.ty(value.r#type())? })
    }

    fn ty(&mut self, ty: ir::Type<'c>) -> Result<Type> {
        if let Some(&known) = self.types.get(&ty) {
            return Ok(known);
        }
        let converted = if let Ok(function) = FunctionType::try_from(ty) {
            let inputs = (0..function.input_count()).filter_map(|n| function.input(n).ok());
            let inputs = inputs.map(|ty| self.ty(ty)).collect::<Result<Vec<_>>>()?;
            let results = (0..function.result_count()).filter_map(|n| function.result(n).ok());
            Type::function(inputs, results.map(|ty| self.ty(ty)).collect::<Result<Vec<_>>>()?)
        } else if let Ok(tensor) = RankedTensorType::try_from(ty) {
            ensure!(tensor.encoding().is_none(), "tensors with an encoding are not supported");
            shaped(tensor)?
        } else if let Ok(memref) = MemRefType::try_from(ty) {
            shaped(memref)?.to_memref()
        } else {
            element(ty)?.into()
        };
        self.types.insert(ty, converted);
        Ok(converted)
    }

    fn attribute(&mut self, attribute: ir::Attribute<'c>) -> Result<Attribute> {
        // The strides of a convolution are a vector. They are in its maps too.
        Ok(if attribute.is_elements() && !attribute.r#type().is_vector() {
            self.elements(attribute)?.into()
        } else if let Ok(integer) = IntegerAttribute::try_from(attribute) {
            Scalar::int(element(attribute.r#type())?, integer.value()).into()
        } else if let Ok(float) = FloatAttribute::try_from(attribute) {
            Scalar::float(element(attribute.r#type())?, float.value()).into()
        } else if let Ok(array) = DenseI64ArrayAttribute::try_from(attribute) {
            Attribute::Ints((0..array.len()).filter_map(|n| array.element(n).ok()).collect())
        } else if let Ok(array) = DenseI32ArrayAttribute::try_from(attribute) {
            Attribute::Ints((0..array.len()).filter_map(|n| array.element(n).ok().map(i64::from)).collect())
        } else if let Ok(array) = ArrayAttribute::try_from(attribute) {
            let items = (0..array.len()).filter_map(|n| array.element(n).ok());
            Attribute::Array(items.map(|item| self.attribute(item)).collect::<Result<_>>()?)
        } else if let Ok(dictionary) = DictionaryAttribute::try_from(attribute) {
            let mut entries = terrace_core::Dictionary::default();
            for (name, entry) in (0..dictionary.len()).filter_map(|n| dictionary.element(n).ok()) {
                entries.insert(&text_of(name), self.attribute(entry)?);
            }
            Attribute::Dictionary(entries)
        } else if let Ok(ty) = TypeAttribute::try_from(attribute) {
            Attribute::Type(self.ty(ty.value())?)
        } else if attribute.is_unit() {
            Attribute::Unit
        } else if attribute.is_string() || FlatSymbolRefAttribute::try_from(attribute).is_ok() {
            // melior's own accessors panic on what is not UTF-8.
            Parser::fragment("attribute", &attribute.to_string(), |parser| parser.attribute())?
        } else {
            Attribute::Opaque(attribute.to_string().into())
        })
    }

    fn elements(&mut self, attribute: ir::Attribute<'c>) -> Result<Tensor> {
        let ty = self.ty(attribute.r#type())?;
        let shape = ty.static_shape().ok_or_else(|| Diagnostic::new("a constant must have a static shape"))?;
        if let Ok(dense) = DenseElementsAttribute::try_from(attribute) {
            return dense_elements(dense, ty.element(), &shape);
        }
        let text = attribute.to_string();
        let Some((name, _)) = text.strip_prefix("dense_resource<").and_then(|rest| rest.rsplit_once("> : ")) else {
            bail!("constants must be `dense` or `dense_resource`")
        };
        let resources = self.resources.get_or_insert_with(|| resources::of(&self.module.as_operation().to_string()));
        let bytes = resources.get(name).ok_or_else(|| Diagnostic::new(format!("the resource `{name}` has no data")))?;
        Tensor::from_bytes(ty.element(), &shape, bytes)
    }
}

fn id(value: ir::Value) -> Id {
    Id(value.to_raw().ptr.addr())
}

fn element(ty: ir::Type) -> Result<Element> {
    let name = ty.to_string();
    let signless = name.strip_prefix('s').filter(|_| ty.is_integer()).unwrap_or(&name);
    Element::from_name(signless).ok_or_else(|| Diagnostic::new(format!("the type {name} is not supported")))
}

fn shaped<'c>(ty: impl ShapedTypeLike<'c>) -> Result<Type> {
    let dimension =
        |d| if let Ok(DimSize::Static(size)) = ty.dim_size(d) { (size as i64).into() } else { Dim::DYNAMIC };
    let tensor = Type::tensor((0..ty.rank()).map(dimension), element(ty.element())?);
    ensure!(tensor.is_within_limits(), "{tensor} is too large");
    Ok(tensor)
}

#[allow(unsafe_code)]
fn dense_elements(dense: DenseElementsAttribute, element: Element, shape: &[i64]) -> Result<Tensor> {
    let stored = if dense.is_splat() { &[] } else { shape };
    let count = stored.iter().product::<i64>() as usize;
    let tensor = if shape.contains(&0) {
        return Tensor::zeros(element, shape);
    } else if element == Element::I1 {
        // MLIR packs these.
        Tensor::from_elements(element, stored, (0..count).map(|n| (dense.bool_element(n) == Ok(true)).into()))?
    } else {
        // SAFETY: MLIR stores that many elements of this width, for as long as the context lives.
        let bytes = unsafe { std::slice::from_raw_parts(dense.raw_data().cast::<u8>(), count * element.bytes()) };
        Tensor::from_bytes(element, stored, bytes)?
    };
    if dense.is_splat() { Tensor::splat(tensor.get(0), shape) } else { Ok(tensor) }
}

/// The maps of a structured op, named or generic. Any other op has none.
#[allow(unsafe_code)]
fn indexing_maps(op: ir::OperationRef) -> Result<Vec<Vec<Expression>>> {
    // SAFETY: the op is alive, and the answer is null unless it is a structured one.
    let maps = unsafe { ir::Attribute::from_option_raw(mlir_sys::mlirLinalgGetIndexingMapsAttribute(op.to_raw())) };
    let Some(maps) = maps.and_then(|maps| ArrayAttribute::try_from(maps).ok()) else { return Ok(Vec::new()) };
    let results = |map: ir::Attribute| {
        // SAFETY: each of these attributes is an affine map.
        let map = unsafe { ir::AffineMap::from_raw(mlir_sys::mlirAffineMapAttrGetValue(map.to_raw())) };
        (0..map.result_count()).filter_map(|n| map.result(n).ok()).map(expression).collect()
    };
    (0..maps.len()).filter_map(|n| maps.element(n).ok()).map(results).collect()
}

fn expression(affine: ir::AffineExpr) -> Result<Expression> {
    let operator = match affine {
        _ if affine.is_dim() => return Ok(Expression::Dimension(affine.dim_position())),
        _ if affine.is_constant() => return Ok(Expression::Constant(affine.constant_value())),
        _ if affine.is_add() => Operator::Add,
        _ if affine.is_mul() => Operator::Mul,
        _ if affine.is_mod() => Operator::Mod,
        _ if affine.is_floor_div() => Operator::FloorDiv,
        _ if affine.is_ceil_div() => Operator::CeilDiv,
        _ => bail!("an indexing map must have no symbols"),
    };
    Ok(Expression::Binary(operator, Box::new([expression(affine.lhs())?, expression(affine.rhs())?])))
}
