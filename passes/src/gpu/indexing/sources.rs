//! Where the kernels of a sort or scatter get their operands: from memory, or by computing them as a nest would have.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Mapping, Op, Traits, Value};
use terrace_dialects::buffer::{Alloc, Dim, Load, Store};
use terrace_dialects::index;
use terrace_dialects::scan::Assert;
use terrace_dialects::structured::Nest;

use crate::Writes;
use crate::bufferize::resolve;
use crate::cleanup::effects::{Storage, has_own_effect};
use crate::gpu::storage::users;
use crate::schedule::nest::aligned_depth;

/// How many ops back a nest is looked for. A guard on compile time.
const WINDOW: usize = 64;

/// The nests that move into the kernels of one op.
#[derive(Default)]
pub(super) struct Sources {
    nests: Vec<Nest>,
    /// For each buffer that such a nest fills, the nest and the value in its body that it stores.
    computed: FxHashMap<Value, (Nest, Value)>,
}

impl Sources {
    pub(super) fn of(body: &Body, op: Op) -> Self {
        let (mut sources, mut written) = (Self::default(), Vec::new());
        for earlier in std::iter::successors(Some(op), |&op| body.previous(op)).take(WINDOW) {
            if let Some(nest) = body.cast::<Nest>(earlier)
                && let Some(stores) = stores_only_for(body, nest, op)
                && !reads_any(body, nest, &written)
            {
                sources.nests.push(nest);
                sources.computed.extend(stores.iter().map(|store| (store.buffer(body), (nest, store.value(body)))));
                continue;
            }
            for nested in body.with_nested(earlier) {
                match Writes::of(body, nested) {
                    Some(buffers) => written.extend(buffers.iter().map(|&buffer| Storage::of(body, buffer))),
                    None if has_own_effect(body, nested) && !body.is::<Assert>(nested) => return sources,
                    None => {}
                }
            }
        }
        sources
    }

    /// The elements of some operands at an index.
    pub(super) fn read(&self, b: &mut Builder, operands: &[Value], index: &[Affine]) -> Vec<Value> {
        let mut copies = Vec::<(Nest, Vec<Affine>, Mapping)>::new();
        let element = |&operand: &Value| {
            let (buffer, index) = resolve(b, operand, index.to_vec());
            let Some(&(nest, stored)) = self.computed.get(&buffer) else { return Load::element(b, buffer, &index) };
            if let Some((.., copy)) = copies.iter().find(|(known, at, _)| *known == nest && *at == index) {
                return copy.get(stored);
            }
            let copy = copy_point(b, nest, &index);
            let element = copy.get(stored);
            copies.push((nest, index, copy));
            element
        };
        operands.iter().map(element).collect()
    }

    pub(super) fn erase(self, body: &mut Body) {
        self.nests.into_iter().for_each(|nest| body.erase(nest));
    }
}

/// The stores of a nest, if all that it does is to fill buffers that only `reader` reads, each point its own element.
fn stores_only_for(body: &Body, nest: Nest, reader: Op) -> Option<Vec<Store>> {
    let (region, sizes) = (nest.region(body), nest.sizes(body));
    let fills_operand = |store: &Store| {
        let (buffer, index) = (store.buffer(body), store.index(body));
        let is_seen_by = |operand: Value| resolve(body, operand, vec![0.into(); body.ty(operand).rank()]).0 == buffer;
        let mut seen_as =
            body.operands(reader).iter().filter(|&&it| Storage::of(body, it) == Some(Storage::Own(buffer)));
        let is_read_only = seen_as.all(|&operand| {
            is_seen_by(operand) && !Writes::of(body, reader).is_some_and(|written| written.contains(&operand))
        });
        body.producer::<Alloc>(buffer).is_some()
            && body.ty(store.value(body)) == body.ty(buffer).element().into()
            && index.len() == sizes.len()
            && aligned_depth(&index, body.arguments(region), &sizes) == sizes.len()
            && users(body, buffer).iter().all(|&user| user == store.op() || user == reader || body.is::<Dim>(user))
            && is_read_only
    };
    let has_effect = |&op: &Op| !body.has(op, Traits::TERMINATOR) && !body.has_only_effects(op, Traits::READS);
    let effects = body.ops(region).filter(has_effect);
    let stores = effects.map(|op| body.cast::<Store>(op).filter(fills_operand)).collect();
    if nest.outputs(body).is_empty() { stores } else { None }
}

/// Whether a nest may load from any of some storage, of which some may be unknown.
fn reads_any(body: &Body, nest: Nest, written: &[Option<Storage>]) -> bool {
    let loads = body.nested(nest.op()).into_iter().filter_map(|op| body.cast::<Load>(op));
    let mut read = loads.map(|load| Storage::of(body, load.buffer(body)));
    read.any(|read| written.iter().any(|&written| read.zip(written).is_none_or(|(one, other)| one == other)))
}

/// Copies what one point of a nest computes.
fn copy_point(b: &mut Builder, nest: Nest, index: &[Affine]) -> Mapping {
    let (region, mut mapping) = (nest.region(b), Mapping::default());
    let point: Vec<_> = index.iter().map(|position| index::value(b, position)).collect();
    mapping.extend(b.arguments(region), &point);
    for op in b.op_list(region) {
        if !b.is::<Store>(op) && !b.has(op, Traits::TERMINATOR) {
            b.clone_op(op, &mut mapping);
        }
    }
    mapping
}
