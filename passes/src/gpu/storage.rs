//! Gives an instance its own storage, which becomes registers or shared memory, for the buffers that can have it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Mapping, Op, Traits, Type, Value, for_each_index};
use terrace_dialects::buffer::{Alloc, Subview};
use terrace_dialects::index;
use terrace_dialects::structured::Nest;

use super::with_nested;
use crate::cost::{machine, points};
use crate::schedule::axes::{Axis, Site};
use crate::schedule::copy_by_nest;
use crate::support::redirect;

/// The most bytes of its own that a lone thread has. An estimate: half of the 255 registers that it may take.
const THREAD_BYTES: i64 = 512;

/// The bytes that an instance with some threads has for its own buffers.
pub(super) fn room(threads: i64, target: &Target) -> i64 {
    if threads == 1 { THREAD_BYTES } else { machine::block_buffer_bytes(target) }
}

/// What a static buffer takes of that room, where each is aligned to 16.
pub(super) fn padded_bytes(ty: Type) -> Option<i64> {
    Some((ty.count()? * ty.element().bytes() as i64 + 15) / 16 * 16)
}

/// When each op of a function ran before anything was moved. An op that was made since has no time.
pub(super) struct Order(FxHashMap<Op, usize>);

impl Order {
    pub(super) fn of(body: &Body) -> Self {
        Self(body.walk().into_iter().zip(0..).collect())
    }
}

/// A buffer of which each instance has its part to itself.
pub(super) struct Private {
    root: Value,
    /// The shape of that part.
    shape: Vec<i64>,
    is_copied_in: bool,
    is_copied_out: bool,
}

/// The ops that use a buffer or a view of it, other than to make a view.
pub(super) fn users(body: &Body, buffer: Value) -> Vec<Op> {
    let (mut found, mut views) = (Vec::new(), vec![buffer]);
    while let Some(view) = views.pop() {
        for op in body.users(view) {
            if body.has(op, Traits::VIEW) { views.push(body.result(op)) } else { found.push(op) }
        }
    }
    found
}

/// The storage of the instances of some ops.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) private: Vec<Private>,
    /// Stores of what is the same in all instances, and is read only later. One instance makes them.
    pub(super) common_stores: Vec<Op>,
}

/// Fails if all instances need to write one buffer.
pub(super) fn choose(
    body: &Body,
    ops: &[Op],
    sites: &[Site],
    axes: &[Axis],
    threads: i64,
    order: &Order,
    target: &Target,
) -> Option<Plan> {
    let block_bytes = machine::block_buffer_bytes(target);
    let inside: FxHashSet<Op> = with_nested(body, ops).into_iter().collect();
    let has_loop = inside.iter().any(|&op| body.has(op, Traits::REPEATS) && !body.is::<Nest>(op));
    let mut roots = BTreeMap::<Value, Vec<&Site>>::new();
    sites.iter().for_each(|site| roots.entry(site.root).or_default().push(site));
    roots.retain(|_, sites| sites.iter().any(|site| site.writes));
    let is_common = |sites: &[&Site]| axes.first().is_some_and(|axis| !axis.bases.contains_key(&sites[0].base));

    let private = |root: Value, sites: &[&Site]| {
        let alloc = body.producer::<Alloc>(root)?;
        let mut shape: Vec<_> = body.ty(root).shape().iter().map(|size| size.get()).collect();
        if !axes.is_empty() && !is_common(sites) {
            sites
                .iter()
                .all(|site| site.base == root && (!body.is::<Nest>(site.op) || site.view == root))
                .then_some(())?;
            axes.iter().for_each(|axis| shape[axis.bases[&root]] = Some(1));
        }
        let mut outside = users(body, root);
        outside.retain(|op| !inside.contains(op));
        let is_fresh = inside.contains(&alloc.op()) || body.scope(root) == body.parent(ops[0]);
        let is_earlier = |op: &Op| order.0.get(op) < order.0.get(&ops[0]);
        let is_certainly_earlier = |op: &Op| order.0.contains_key(op) && is_earlier(op);
        let (is_copied_in, is_copied_out) =
            (outside.iter().any(is_earlier), !is_fresh || !outside.iter().all(is_certainly_earlier));
        // Registers cannot be indexed, and only what is read at every step repays the copies.
        let is_fixed = sites.iter().all(|site| site.is_fixed(body));

        let is_temporary = !is_copied_in && !is_copied_out && (is_fixed || threads > 1 || is_common(sites));
        let shape: Vec<_> = shape.into_iter().collect::<Option<_>>()?;
        let may_fit = shape.iter().product::<i64>() <= block_bytes;
        let is_state =
            has_loop && (is_fixed || threads > 1) && is_copied_in && may_fit && is_read_whole(body, sites, &shape);
        (is_temporary || (is_state && !(is_copied_out && is_common(sites)))).then_some(Private {
            root,
            shape,
            is_copied_in,
            is_copied_out,
        })
    };

    let mut roots = Vec::from_iter(roots);
    roots.sort_by_key(|(_, sites)| !is_common(sites));
    let mut chosen = Plan::default();
    let mut room = room(threads, target);
    for (root, sites) in roots {
        let bytes = |it: &Private| padded_bytes(body.ty(root).with_shape(it.shape.iter().copied())).unwrap_or(0);
        match private(root, &sites).filter(|it| (1..=room).contains(&bytes(it))) {
            Some(private) => {
                room -= bytes(&private);
                chosen.private.push(private);
            }
            None if is_common(&sites) => {
                let has_instance = points(axes.iter().map(|axis| &axis.size)) > Some(0);
                (has_instance && sites.iter().all(|site| site.writes && site.nest.is_none())).then_some(())?;
                chosen.common_stores.extend(sites.iter().map(|site| site.op));
            }
            None => {}
        }
    }
    Some(chosen)
}

/// Whether some accesses load each element of a shape before they may store to it, so that copying it ahead of them reads
/// nothing that is unwritten.
fn is_read_whole(body: &Body, sites: &[&Site], shape: &[i64]) -> bool {
    let count = shape.iter().product::<i64>();
    let mut is_read_first = FxHashMap::default();
    for site in sites {
        // Each index is one position, or runs over a nest's dimension from there.
        let extent = |(i, &size): (&Affine, &i64)| match *i.terms() {
            _ if size == 1 => Some((0, 1)),
            [] => Some((i.constant(), 1)),
            [(own, 1)] => Some((i.constant(), site.nest?.sizes(body)[body.position(own)].as_constant()?.min(size))),
            _ => None,
        };
        let window = || site.index.iter().zip(shape).map(extent).collect::<Option<(Vec<_>, Vec<_>)>>();
        let (first, sizes) = match (site.base == site.root).then(window).flatten() {
            Some(window) => window,
            None if site.writes => break,
            None => continue,
        };
        let _ = for_each_index(&sizes, |index| {
            let position = (0..shape.len()).fold(0, |position, d| position * shape[d] + first[d] + index[d]);
            is_read_first.entry(position).or_insert(!site.writes);
            Ok::<_, ()>(())
        });
    }
    is_read_first.into_values().filter(|&is_read| is_read).count() as i64 == count
}

impl Private {
    /// Whether the instances have different parts of it.
    pub(super) fn is_cut(&self, axes: &[Axis]) -> bool {
        axes.iter().any(|axis| axis.bases.contains_key(&self.root))
    }
    /// Makes the ops from `first` to `end`, which are now the body of `holder`, use the instance's own storage.
    /// `place` is the instance's position along each axis.
    pub(super) fn apply(
        &self,
        body: &mut Body,
        holder: Op,
        [first, end]: [Op; 2],
        sites: &[Site],
        place: &[(&Axis, Affine)],
    ) {
        let Self { root, .. } = *self;
        let b = &mut Builder::before(body, first);
        let own = Alloc::of(b, &index::constants(&self.shape), b.ty(root).element());
        let cut: Vec<_> = place.iter().filter_map(|(axis, at)| Some((*axis.bases.get(&root)?, at))).collect();
        if cut.is_empty() {
            b.replace_uses_if(root, own, |body, user| body.is_within(user, holder));
        }
        for site in sites.iter().filter(|site| site.root == root && !cut.is_empty()) {
            if b.is::<Nest>(site.op) {
                b.replace_uses_if(root, own, |_, user| user == site.op);
                continue;
            }
            let mut index = site.index.clone();
            cut.iter().for_each(|&(dimension, _)| index[dimension] = 0.into());
            redirect(b, site.op, own, &index);
        }

        if self.is_copied_in {
            let mut offsets = vec![Affine::default(); self.shape.len()];
            cut.iter().for_each(|&(dimension, at)| offsets[dimension] = at.clone());
            let part = Subview::window(b, root, &offsets, &index::constants(&self.shape));
            copy_by_nest(b, part, own);
            if self.is_copied_out {
                copy_by_nest(&mut b.moved_before(end), own, part);
            }
        }
    }
}

/// Copies to the top of a block the ops from outside that its ops need and that `wanted` accepts.
pub(super) fn sink(body: &mut Body, holder: Op, wanted: impl Fn(&Body, Op) -> bool) {
    fn copy(b: &mut Builder, value: Value, wanted: &dyn Fn(&Body, Op) -> bool, copies: &mut Mapping) {
        if let Some(op) = b.definer(value).filter(|&op| wanted(b, op) && !copies.contains(value)) {
            b.operands(op).to_vec().into_iter().for_each(|operand| copy(b, operand, wanted, copies));
            b.clone_op(op, copies);
        }
    }
    let (users, top) = (body.nested(holder), body.first(body.blocks(holder)[0]).expect("it has a terminator"));
    let mut copies = Mapping::default();
    for capture in body.captures(holder) {
        copy(&mut Builder::before(body, top), capture, &wanted, &mut copies);
    }
    for op in users {
        for (position, operand) in body.operands(op).to_vec().into_iter().enumerate().filter(|it| copies.contains(it.1))
        {
            body.set_operand(op, position, copies.get(operand));
        }
    }
}
