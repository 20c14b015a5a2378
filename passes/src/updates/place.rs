//! The elements that an update writes, which can then be read or written in any tensor of the same shape.

use terrace_core::{Affine, Body, Builder, Element, Op, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{
    self, Broadcast, Extract, Function, Gather, Insert, Iota, Predicate, Scatter, Select, Slice, Update, Yield,
};
use terrace_dialects::{index, shape};

use super::is_large;
use crate::cleanup::same_size;
use crate::support::{all_of, filled, reapply_to, repeated_like, when};

/// A small update writes at most one in so many elements. An estimate: working on its place takes about four passes.
const SMALL_SHARE: i64 = 8;

/// A small scatter has at most one window for so many elements. An estimate: a window costs as much as a few vectors.
const ELEMENTS_PER_WINDOW: i64 = 32;

/// What a dynamic size counts as. An estimate: it is high, since taking a small tensor for a large one costs only a few
/// times the update itself, and the other mistake costs the whole tensor.
const DYNAMIC_SIZE: i64 = 1 << 16;

/// How many ops deep a mask is computed again for a few of its elements. A guard on the size of the code.
const MASK_DEPTH: usize = 4;

/// Where an op writes.
#[derive(Clone, PartialEq)]
pub(crate) enum Place {
    /// That of a `graph.update` or a `graph.insert`.
    Window { offsets: Vec<Affine>, sizes: Vec<Affine>, strides: Vec<i64>, clamped: bool },
    /// Those of a `graph.scatter`. One that sticks out is moved inside, where it still covers all that is written.
    Windows { indices: Vec<Value>, axes: Vec<usize>, sizes: Vec<Affine> },
}

fn weight(body: &Body, value: Value) -> i64 {
    body.ty(value).shape().iter().map(|size| size.get().unwrap_or(DYNAMIC_SIZE)).fold(1, i64::saturating_mul)
}

/// The version before a value, if an update of a small part of a large tensor gives the value.
pub(crate) fn previous_version(body: &Body, value: Value) -> Option<Value> {
    let op = body.definer(value).filter(|_| is_large(body, value))?;
    let count = |value: Value| weight(body, value);
    let is_small = if let Some(scatter) = body.cast::<Scatter>(op) {
        let has_few_windows = count(scatter.indices(body)[0]) <= count(value) / ELEMENTS_PER_WINDOW;
        body.results(op).len() == 1 && has_few_windows && count(scatter.updates(body)[0]) <= count(value) / SMALL_SHARE
    } else {
        (body.is::<Update>(op) || body.is::<Insert>(op)) && count(body.operands(op)[1]) <= count(value) / SMALL_SHARE
    };
    is_small.then(|| body.operands(op)[0])
}

/// Whether an op reads a small part of a large tensor.
pub(crate) fn is_small_read(body: &Body, op: Op) -> bool {
    let count = |value: Value| weight(body, value);
    let is_read = body.is::<Slice>(op) || body.is::<Gather>(op) || body.is::<Extract>(op);
    is_read
        && is_large(body, body.operands(op)[0])
        && count(body.result(op)) <= count(body.operands(op)[0]) / SMALL_SHARE
}

/// What `read` gives for a tensor. Elementwise ops that give a mask or apply one are computed on what is read instead.
pub(super) fn read_through(b: &mut Builder, tensor: Value, read: &dyn Fn(&mut Builder, Value) -> Value) -> Value {
    fn visit(b: &mut Builder, tensor: Value, read: &dyn Fn(&mut Builder, Value) -> Value, depth: usize) -> Value {
        let is_about_mask = |&op: &Op| b.ty(tensor).element() == Element::I1 || (depth == 0 && b.is::<Select>(op));
        let Some(op) =
            b.definer(tensor).filter(|op| depth < MASK_DEPTH && graph::function(b, *op).is_some() && is_about_mask(op))
        else {
            return read(b, tensor);
        };
        let parts: Vec<_> = b.operands(op).to_vec().into_iter().map(|it| visit(b, it, read, depth + 1)).collect();
        reapply_to(b, op, &parts)
    }
    visit(b, tensor, read, 0)
}

impl Place {
    /// The place of an update, an insert or a scatter.
    pub(crate) fn of(b: &mut Builder, op: Op) -> Self {
        let rank = b.ty(b.result(op)).rank();
        if let Some(scatter) = b.cast::<Scatter>(op) {
            let updates = scatter.updates(b)[0];
            let sizes = shape::sizes(b, updates).split_off(b.ty(updates).rank() - rank);
            // Cutting a window to fit would make its size dynamic.
            let mut dimensions = sizes.iter().zip(b.ty(b.result(op)).shape());
            if dimensions.any(|(count, size)| count.as_constant() > Some(1) && size.is_dynamic()) {
                return Self::of_elements(b, scatter);
            }
            Self::Windows { indices: scatter.indices(b), axes: scatter.axes(b), sizes }
        } else if let Some(update) = b.cast::<Update>(op) {
            let sizes = shape::sizes(b, update.window(b));
            Self::Window { offsets: update.offsets(b), sizes, strides: update.strides(b), clamped: update.clamped(b) }
        } else {
            let offsets = b.index_list(op, 0);
            Self::Window { offsets, sizes: vec![1.into(); rank], strides: vec![1; rank], clamped: false }
        }
    }

    /// The place of a scatter as a window for each element of its updates.
    pub(crate) fn of_elements(b: &mut Builder, scatter: Scatter) -> Self {
        let (target, updates) = (scatter.targets(b)[0], scatter.updates(b)[0]);
        let (sizes, rank) = (shape::sizes(b, updates), b.ty(target).rank());
        let (batch_rank, ty) = (sizes.len() - rank, b.ty(updates).with_element(Element::Index));
        let mut indices = Vec::from_iter((0..rank).map(|d| Iota::build(b, &sizes, batch_rank + d, ty)));
        for (starts, axis) in scatter.indices(b).into_iter().zip(scatter.axes(b)) {
            let size = shape::size(b, target, axis);
            let starts = clamped_indices(b, starts, &(sizes[batch_rank + axis].clone() * -1), &size);
            let starts = Broadcast::build(b, starts, &sizes, Vec::from_iter(0..batch_rank));
            indices[axis] = graph::apply(b, Function::Add, &[starts, indices[axis]]);
        }
        Self::Windows { indices, axes: (0..rank).collect(), sizes: vec![1.into(); rank] }
    }

    /// The places of some such ops, each once.
    pub(super) fn of_each(b: &mut Builder, ops: &[Op]) -> Vec<Self> {
        let mut places = Vec::new();
        for &op in ops {
            let place = Self::of(b, op);
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places
    }

    /// A tensor's elements there.
    pub(crate) fn read(&self, b: &mut Builder, tensor: Value) -> Value {
        match self {
            Self::Window { offsets, sizes, strides, clamped } => {
                Slice::build(b, tensor, offsets, sizes, strides.clone(), *clamped)
            }
            Self::Windows { indices, axes, sizes } => gather(b, tensor, indices, axes, sizes),
        }
    }

    /// A tensor with other elements there, which are laid out as [`Self::read`] gives them.
    pub(crate) fn write(&self, b: &mut Builder, tensor: Value, part: Value) -> Value {
        match self {
            Self::Window { offsets, strides, clamped, .. } => {
                Update::build(b, tensor, part, offsets, strides.clone(), *clamped)
            }
            Self::Windows { indices, axes, sizes } => {
                let batch_rank = b.ty(indices[0]).rank();
                let start = |(&starts, &axis): (&Value, &usize)| {
                    // A window that is one element thick is either written where it was read, or skipped.
                    if sizes[axis] == 1 {
                        return starts;
                    }
                    let last = shape::size(b, tensor, axis) - shape::size(b, part, batch_rank + axis);
                    clamped_indices(b, starts, &0.into(), &last)
                };
                let starts: Vec<_> = indices.iter().zip(axes).map(start).collect();
                let elements = [b.ty(tensor).element().into(); 2];
                let overwrite = b.region(&elements, |b, arguments| _ = Yield::build(b, &arguments[1..]));
                let scatter = Scatter::build(b, &[tensor], &starts, &[part], axes.clone(), overwrite);
                b.result(scatter)
            }
        }
    }
}

/// A scatter's window may be larger than its target, and a gather's may not. So a window is cut to fit, unless it is
/// one element thick: that static size is worth a branch around the case of an empty tensor.
fn gather(b: &mut Builder, tensor: Value, indices: &[Value], axes: &[usize], window: &[Affine]) -> Value {
    let (mut sizes, mut has_elements) = (Vec::new(), None);
    for (count, size) in window.iter().zip(shape::sizes(b, tensor)) {
        if *count == 1 && size.as_constant().is_none() {
            let is_positive = index::compare(b, Predicate::Gt, &size, &0.into());
            has_elements = all_of(b, [has_elements, Some(is_positive)]);
            sizes.push(1.into());
        } else {
            sizes.push(if *count == size { size } else { index::min(b, count, &size) });
        }
    }
    let read = |b: &mut Builder| Gather::build(b, tensor, indices, &sizes, axes.to_vec());
    if has_elements.is_none() {
        return read(b);
    }
    let result_sizes = [shape::sizes(b, indices[0]), sizes.clone()].concat();
    let unused = filled(b, Scalar::int(b.ty(tensor).element(), 0), &result_sizes);
    let part = when(b, has_elements, &[unused], |b| vec![read(b)])[0];
    // Nothing can trace a dynamic size through a branch.
    graph::Reshape::build(b, part, &result_sizes)
}

/// A tensor of the shape of `model` whose elements are all one index.
pub(crate) fn indices_like(b: &mut Builder, model: Value, position: &Affine) -> Value {
    let position = index::value(b, position);
    repeated_like(b, position, model)
}

/// Integers as indices, moved into `least..=most`.
pub(crate) fn clamped_indices(b: &mut Builder, mut integers: Value, least: &Affine, most: &Affine) -> Value {
    if b.ty(integers).element() == Element::U64 {
        integers = formula(b, [integers], |[integer]| integer.min(1_i64 << 62));
    }
    let positions = graph::convert(b, integers, Element::Index);
    let (least, most) = (indices_like(b, positions, least), indices_like(b, positions, most));
    formula(b, [positions, least, most], |[position, least, most]| position.min(most).max(least))
}

/// Whether reading the place of a scatter gives each element that it writes, in the layout of its updates.
pub(crate) fn reads_as_written(body: &Body, scatter: Scatter) -> bool {
    let (whole, updates) = (body.ty(body.result(scatter)).shape(), body.ty(scatter.updates(body)[0]).shape());
    let batch_rank = updates.len() - whole.len();
    let window = &updates[batch_rank..];
    let (target, updates) = (scatter.targets(body)[0], scatter.updates(body)[0]);
    let is_whole =
        |d: usize| !scatter.axes(body).contains(&d) && same_size(body, (target, d), (updates, batch_rank + d));
    (0..whole.len()).all(|d| window[d] == 1 || is_whole(d))
}
