//! `tensor` becomes `graph`. The rules for sizes, windows and reshapes serve `memref` too.

use terrace_core::{Affine, Attribute, Builder, Dim, Result, Type, Value, bail};
use terrace_dialects::graph::{self, Broadcast, Function, Predicate};
use terrace_dialects::scan::Assert;
use terrace_dialects::{buffer, index, shape};

use super::build::{self, affine, conform, declared_sizes, make, with_dynamic};
use super::{Importer, Rule};
use crate::tree::Node;

pub(super) fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "empty" => |_, b, node, sizes| Ok(vec![build::zeros(b, &with_dynamic(node.ty(), sizes), node.ty().element())]),
        "splat" => |_, b, node, x| Ok(vec![Broadcast::fill(b, x[0], &with_dynamic(node.ty(), &x[1..]))]),
        "from_elements" => |_, b, node, x| Ok(vec![make(b, graph::FromElements::state(x).with_results([node.ty()]))?]),
        "generate" => |importer, b, node, sizes| importer.generate(b, node, &with_dynamic(node.ty(), sizes)),
        "extract" => |_, b, _, x| Ok(vec![build::read(b, x[0], &affine(&x[1..]))?]),
        "insert" => |_, b, _, x| Ok(vec![make(b, graph::Insert::state(x[1], x[0], &affine(&x[2..])))?]),
        "extract_slice" => window,
        "insert_slice" => |importer, b, node, x| Ok(vec![importer.insert_slice(b, node, x[0], x[1])?]),
        "concat" => concatenate,
        "pad" => pad,
        "bitcast" => |_, _, _, x| Ok(vec![x[0]]),
        _ => return shared_rule(name),
    })
}

/// The rule of an op that `tensor` and `memref` both have.
pub(super) fn shared_rule(name: &str) -> Option<Rule> {
    Some(match name {
        // The caller gives each result its type.
        "cast" => |_, _, _, x| Ok(vec![x[0]]),
        "rank" => |_, b, _, x| {
            let rank = b.ty(x[0]).rank();
            Ok(vec![b.index(rank as i64)])
        },
        "dim" => dim,
        "collapse_shape" => collapse,
        "expand_shape" => expand,
        "reshape" => reshape,
        _ => return None,
    })
}

fn dim(_: &mut Importer, b: &mut Builder, _: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let (array, dimension, rank) = (operands[0], operands[1], b.ty(operands[0]).rank() as i64);
    let size = |b: &mut Builder, d: i64| {
        let size = shape::size(b, array, d as usize);
        index::value(b, &size)
    };
    if let Some(d) = b.splat_value(dimension).map(|d| d.to_i64()).filter(|d| (0..rank).contains(d)) {
        return Ok(vec![size(b, d)]);
    }
    let mut chosen = b.index(-1);
    for d in 0..rank {
        let operands = [index::compare(b, Predicate::Eq, &dimension.into(), &d.into()), size(b, d), chosen];
        chosen = graph::apply(b, Function::Select, &operands);
    }
    let exists = index::compare(b, Predicate::Ge, &chosen.into(), &0.into());
    Assert::build(b, exists, "there is no such dimension");
    Ok(vec![chosen])
}

/// The offsets, sizes and strides of a slice or a view.
struct Window {
    offsets: Vec<Affine>,
    sizes: Vec<Affine>,
    strides: Vec<i64>,
}

impl Window {
    /// Its sizes without the unit dimensions that a type leaves out.
    fn reduced_sizes(&self, ty: Type) -> Vec<Affine> {
        let mut kept = ty.shape().iter().peekable();
        self.sizes.iter().filter(|size| kept.next_if_eq(&&size.dim()).is_some()).cloned().collect()
    }
}

impl Importer<'_> {
    /// The window of an op whose last three groups of operands start at `first`.
    fn window(&self, b: &Builder, node: &Node, first: usize) -> Result<Window> {
        let lists = [("static_offsets", first), ("static_sizes", first + 1), ("static_strides", first + 2)];
        let [offsets, sizes, strides] = lists.map(|(list, group)| self.mixed(node, list, node.group(group)));
        let strides = strides.iter().map(|stride| index::expand(b, stride).as_constant()).collect();
        let Some(strides) = strides else { bail!("its strides must be constants") };
        Ok(Window { offsets, sizes, strides })
    }

    pub(super) fn insert_slice(&self, b: &mut Builder, node: &Node, part: Value, whole: Value) -> Result<Value> {
        let window = self.window(b, node, 2)?;
        for (declared, size) in window.reduced_sizes(b.ty(part)).iter().zip(shape::sizes(b, part)) {
            build::require_equal(b, declared, &size, "the slice does not have the sizes of its window")?;
        }
        let is_reduced = b.ty(part).rank() < window.sizes.len();
        let part = if is_reduced { build::reshape(b, part, &window.sizes)? } else { part };
        make(b, graph::Update::state(whole, part, &window.offsets, window.strides, false))
    }
}

/// `tensor.extract_slice` or `memref.subview`.
pub(super) fn window(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let window = importer.window(b, node, 1)?;
    let Window { offsets, sizes, strides } = &window;
    let state = match node.ty().is_memref() {
        true => buffer::Subview::state(operands[0], offsets, sizes, &strides[..]),
        false => graph::Slice::state(operands[0], offsets, sizes, &strides[..], false),
    };
    let part = make(b, state)?;
    Ok(vec![build::reshape(b, part, &window.reduced_sizes(node.ty()))?])
}

/// For each dimension of the type of lower rank, those of the other that it stands for.
fn groups(node: &Node) -> Vec<Vec<usize>> {
    fn items(list: Option<&Attribute>) -> impl Iterator<Item = &Attribute> {
        if let Some(Attribute::Array(items)) = list { items.iter() } else { [].iter() }
    }
    let group = |group| items(Some(group)).filter_map(Attribute::as_int).map(|d| d as usize).collect();
    items(node.attributes.get("reassociation")).map(group).collect()
}

fn collapse(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let split = shape::sizes(b, operands[0]);
    let sizes = groups(node).iter().map(|group| index::product(b, &shape::pick(&split, group))).collect();
    reshape_to(b, node, operands[0], sizes)
}

fn expand(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let sizes = importer.mixed(node, "static_output_shape", &node.operands[1..]);
    for (d, group) in groups(node).iter().enumerate() {
        let (merged, size) = (index::product(b, &shape::pick(&sizes, group)), shape::size(b, operands[0], d));
        build::require_equal(b, &merged, &size, "a dimension cannot be split into these sizes")?;
    }
    reshape_to(b, node, operands[0], sizes)
}

fn reshape(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let mut sizes = Vec::new();
    for d in 0..node.ty().rank() {
        let size = build::read(b, operands[1], &[(d as i64).into()])?;
        sizes.push(index::from_integer(b, size).into());
    }
    reshape_to(b, node, operands[0], sizes)
}

fn reshape_to(b: &mut Builder, node: &Node, array: Value, sizes: Vec<Affine>) -> Result<Vec<Value>> {
    let sizes = declared_sizes(b, sizes, node.ty())?;
    Ok(vec![build::reshape(b, array, &sizes)?])
}

fn concatenate(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let along = node.int("dim") as usize;
    let known = |d: usize| Dim::from(operands.iter().find_map(|&input| b.ty(input).shape()[d].get()));
    let mut shape: Vec<_> = (0..node.ty().rank()).map(known).collect();
    let mut inputs = Vec::new();
    for &input in operands {
        shape[along] = b.ty(input).shape()[along];
        inputs.push(conform(b, input, node.ty().with_shape(shape.iter().copied()))?);
    }
    Ok(vec![make(b, graph::Concatenate::state(&inputs, along))?])
}

/// The region gives the padding at each index. Mostly that is one number.
fn pad(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let (input, region, rank) = (operands[0], &node.regions[0], node.ty().rank());
    let edges = [("static_low", 1), ("static_high", 2)].map(|(list, group)| {
        importer.mixed(node, list, node.group(group)).iter().map(|amount| index::expand(b, amount)).collect::<Vec<_>>()
    });
    let is_uniform = region.work().iter().all(|node| node.name == "arith.constant")
        && region.arguments.iter().all(|argument| !region.terminator().operands.contains(&argument.id));
    if is_uniform {
        let fill = importer.region(b, region, &[])[0];
        return Ok(vec![terrace_dialects::build::pad(b, input, fill, &edges, &vec![0; rank])?]);
    }
    let sizes: Vec<_> = (0..rank).map(|d| shape::size(b, input, d) + &edges[0][d] + &edges[1][d]).collect();
    let background = importer.generate(b, node, &sizes)?[0];
    Ok(vec![make(b, graph::Update::state(background, input, &edges[0], vec![1; rank], false))?])
}
