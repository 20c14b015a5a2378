//! `memref` becomes `buffer`. A buffer has the layout that follows from its views, whatever upstream declares, so the
//! ops that depend on the declared one have no rule.

use terrace_core::{Body, Builder, Result, Traits, Value, ensure};
use terrace_dialects::buffer::{self, Alloc, Copy, GetGlobal, ReadGlobal, Store, WriteGlobal, duplicate};
use terrace_dialects::structured::Empty;
use terrace_dialects::{graph, shape};

use super::build::{self, Range, affine, conform, loops, make, make_all, with_dynamic};
use super::functions::{initial_value, is_mutable};
use super::{Importer, Rule, tensors};
use crate::tree::Node;

pub(super) fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "memref.alloc" | "memref.alloca" => {
            |_, b, node, sizes| Ok(vec![Alloc::of(b, &with_dynamic(node.ty(), sizes), node.ty().element())])
        }
        "memref.dealloc" | "memref.prefetch" | "bufferization.dealloc_tensor" => |_, _, _, _| Ok(Vec::new()),
        "memref.alloca_scope" => |importer, b, node, _| Ok(importer.region(b, &node.regions[0], &[])),
        "memref.assume_alignment" | "memref.memory_space_cast" | "memref.distinct_objects" => {
            |_, _, _, x| Ok(x.to_vec())
        }
        "memref.load" => |_, b, _, x| Ok(vec![build::read(b, x[0], &affine(&x[1..]))?]),
        "memref.store" => |_, b, _, x| make_all(b, Store::state(x[0], x[1], &affine(&x[2..]))),
        "memref.copy" => |_, b, _, x| {
            let source = conform(b, x[0], b.ty(x[1]))?;
            make_all(b, Copy::state(source, x[1]))
        },
        "memref.subview" => tensors::window,
        "memref.get_global" => get_global,
        "bufferization.clone" => |_, b, _, x| Ok(vec![duplicate(b, x[0])]),
        "bufferization.to_tensor" => |_, b, _, x| Ok(vec![load_all(b, x[0])?]),
        "bufferization.to_buffer" => to_buffer,
        "bufferization.alloc_tensor" => |importer, b, node, x| match *node.group(1) {
            [copied] => Ok(importer.get_all(&[copied])),
            _ => Ok(vec![build::zeros(b, &with_dynamic(node.ty(), x), node.ty().element())]),
        },
        "bufferization.materialize_in_destination" => |_, b, node, x| match node.results.is_empty() {
            true => store_all(b, x[0], x[1]).map(|()| Vec::new()),
            false => Ok(vec![x[0]]),
        },
        "ml_program.global_load" | "ml_program.global_load_const" => load_global,
        "ml_program.global_store" => |_, b, node, x| make_all(b, WriteGlobal::state(x[0], node.text("global"))),
        _ => return tensors::shared_rule(name.strip_prefix("memref.")?),
    })
}

impl<'a> Importer<'a> {
    fn global(&self, name: &str) -> Result<&'a Node> {
        ensure!(self.symbols.contains_key(name), "the global must be in the same module");
        Ok(self.symbols[name])
    }
}

fn get_global(importer: &mut Importer, b: &mut Builder, node: &Node, _: &[Value]) -> Result<Vec<Value>> {
    let (name, global) = (node.text("name"), importer.global(node.text("name"))?);
    let initial = initial_value(global)?;
    Ok(vec![if is_mutable(global) {
        GetGlobal::build(b, name, node.ty())
    } else {
        buffer::Constant::build(b, initial)
    }])
}

fn load_global(importer: &mut Importer, b: &mut Builder, node: &Node, _: &[Value]) -> Result<Vec<Value>> {
    let (name, global) = (node.text("global"), importer.global(node.text("global"))?);
    let initial = initial_value(global)?;
    Ok(vec![if is_mutable(global) { ReadGlobal::build(b, name, initial.ty()) } else { b.constant(initial) }])
}

fn to_buffer(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let sizes = shape::sizes(b, operands[0]);
    let buffer = Alloc::of(b, &sizes, node.ty().element());
    store_all(b, operands[0], buffer).map(|()| vec![buffer])
}

/// What a buffer holds now, as a tensor.
pub(super) fn load_all(b: &mut Builder, buffer: Value) -> Result<Value> {
    if let Some(constant) = b.producer::<buffer::Constant>(buffer).map(|constant| constant.value(b)) {
        return Ok(b.constant(constant));
    }
    let (sizes, element) = (shape::sizes(b, buffer), b.ty(buffer).element());
    let empty = Empty::of(b, &sizes, element);
    let filled = loops(b, &Vec::from_iter(sizes.iter().map(Range::up_to)), &[empty], &mut |b, index, tensor| {
        let element = build::read(b, buffer, &affine(index))?;
        Ok(vec![make(b, graph::Insert::state(tensor[0], element, &affine(index)))?])
    })?;
    Ok(filled[0])
}

pub(super) fn store_all(b: &mut Builder, tensor: Value, buffer: Value) -> Result<()> {
    let sizes = shape::sizes(b, tensor);
    for (size, room) in sizes.iter().zip(shape::sizes(b, buffer)) {
        build::require_equal(b, size, &room, "the operands' shapes differ")?;
    }
    let stores = loops(b, &Vec::from_iter(sizes.iter().map(Range::up_to)), &[], &mut |b, index, _| {
        let element = build::read(b, tensor, &affine(index))?;
        make_all(b, Store::state(element, buffer, &affine(index)))
    });
    stores.map(drop)
}

/// The allocation, constant, global or argument that a buffer is a view of, unless that depends on a loop or a branch.
pub(super) fn storage(body: &Body, buffer: Value) -> Option<Value> {
    match body.definer(buffer) {
        Some(view) if body.has(view, Traits::VIEW) => storage(body, body.operands(view)[0]),
        Some(op) => body.blocks(op).is_empty().then_some(buffer),
        None => (body.scope(buffer) == body.entry()).then_some(buffer),
    }
}
