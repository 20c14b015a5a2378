//! Who reads and writes a buffer, where and when: what tells whether two buffers can be one.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Block, Body, Op, OpType, Traits, Value};
use terrace_dialects::buffer::{self, Alloc, Load, Reshape, Store, Subview};
use terrace_dialects::func::Return;
use terrace_dialects::scan::Assert;
use terrace_dialects::structured::Nest;

/// The most uses that a buffer and its views may have. A guard on compile time, since each question looks at them all.
const MAX_USES: usize = 512;

/// The order of the ops in one block. An op that is moved or made takes the time of the one that it precedes.
pub(super) struct Schedule {
    pub(super) block: Block,
    pub(super) times: FxHashMap<Op, usize>,
    pub(super) assertions: Vec<usize>,
}

impl Schedule {
    pub(super) fn new(body: &Body, block: Block) -> Self {
        let assertions =
            body.ops(block).enumerate().filter(|&(_, op)| body.is::<Assert>(op)).map(|(time, _)| time).collect();
        Self { block, times: body.ops(block).zip(0..).collect(), assertions }
    }

    /// When an op, or the one that holds it, runs, if that is in this block.
    pub(super) fn time(&self, body: &Body, op: Op) -> Option<usize> {
        let mut following = std::iter::successors(body.ancestor_in(op, self.block), |&op| body.next(op));
        following.find_map(|op| self.times.get(&op).copied())
    }
}

/// One op's use of some of a root buffer's memory.
pub(super) struct Access {
    pub(super) op: Op,
    pub(super) view: Value,
    pub(super) writes: bool,
}

/// Every access through a buffer and its views, unless one of them escapes or they are too many.
pub(super) fn accesses(body: &Body, buffer: Value) -> Option<Vec<Access>> {
    let (mut found, mut views, mut budget) = (Vec::new(), vec![buffer], MAX_USES);
    while let Some(view) = views.pop() {
        budget = budget.checked_sub(body.uses(view).len())?;
        for usage in body.uses(view) {
            let op = usage.op();
            if body.has(op, Traits::VIEW) {
                views.push(body.result(op));
            } else if body.is::<Load>(op) || body.is::<Return>(op) {
                found.push(Access { op, view, writes: false });
            } else if body.is::<Store>(op) || body.is::<Nest>(op) || body.is::<buffer::Copy>(op) {
                found.push(Access { op, view, writes: !body.is::<buffer::Copy>(op) || usage.position() == 1 });
            } else if !body.is::<buffer::Dim>(op) {
                return None;
            }
        }
    }
    Some(found)
}

/// An index in a view as one in the buffer that the view is taken from, as far as that is simple.
pub(crate) fn resolve(body: &Body, mut view: Value, mut index: Vec<Affine>) -> (Value, Vec<Affine>) {
    loop {
        if let Some(subview) = body.producer::<Subview>(view) {
            let steps = subview.offsets(body).into_iter().zip(subview.strides(body));
            index = index.into_iter().zip(steps).map(|(i, (offset, stride))| i * stride + offset).collect();
            view = subview.source(body);
        } else if let Some(source) = body.producer::<Reshape>(view).map(|reshape| reshape.source(body))
            && Reshape::only_moves_unit_dimensions(body.ty(view).shape(), body.ty(source).shape())
        {
            index = Reshape::carry(body.ty(view).shape(), &index, body.ty(source).shape(), &0.into());
            view = source;
        } else {
            return (view, index);
        }
    }
}

/// Whether a load, in the structured op that fills the temporary, reads only the element of the target that its own
/// point is about to write.
pub(super) fn reads_where_written(body: &Body, read: &Access, own: &[Access], target: Value) -> bool {
    let (Some(load), Some(nest)) =
        (body.cast::<Load>(read.op), body.parent_op(read.op).filter(|&op| body.is::<Nest>(op)))
    else {
        return false;
    };
    let mut inside = own.iter().filter(|access| body.is_within(access.op, nest));
    let (Some(only), None) = (inside.next(), inside.next()) else { return false };
    let is_whole = |store: &Store| body.producer::<Alloc>(store.buffer(body)).is_some();
    let store = body.cast::<Store>(only.op).filter(is_whole);
    let store = store.filter(|store| body.parent(store.op()) == body.parent(load.op()));
    // Another point must not write the same element, nor this one before it has read.
    let store = store.filter(|&store| {
        is_own_point(body, store, Nest::wrap(nest)) && body.following(load.op()).any(|op| op == store.op())
    });
    store.is_some_and(|store| resolve(body, target, store.index(body)) == resolve(body, read.view, load.index(body)))
}

fn is_own_point(body: &Body, store: Store, nest: Nest) -> bool {
    let (index, sizes) = (store.index(body), nest.sizes(body));
    let mut point = body.arguments(nest.region(body)).iter().zip(&sizes);
    point.all(|(&own, size)| *size == 1 || index.iter().any(|i| i.as_value() == Some(own)))
}
