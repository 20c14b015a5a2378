//! Plans the buffers of dynamic size, for `plan-memory`.
//!
//! They are packed once, with assumed sizes, and only the order of that packing is kept: each buffer starts at the
//! highest end of those below it. That is right for any sizes. The function computes the offsets at its top, checks
//! them, and allocates one block. Buffers whose sizes depend on the data get another block in the same way, once those sizes
//! are known.
//!
//! ```text
//!                                %lines = (%n + 7) / 8
//!                                %arena = buffer.alloc [%lines * 128] : memref<?xi8>
//! %a = buffer.alloc [%n]    =>   %a = buffer.view %arena[0] sizes(%n) : memref<?xf64>
//! %b = buffer.alloc [%n]         %b = buffer.view %arena[%lines * 64] sizes(%n) : memref<?xf64>
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Block, Body, Builder, Element, Mapping, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer::{Alloc, Dim, View};
use terrace_dialects::graph::{self, Predicate};
use terrace_dialects::scan::Assert;
use terrace_dialects::{index, shape};

use super::plan::{Planner, dynamic_sizes, inherit_device};
use crate::packing;
use crate::schedule::VERSIONS;

/// The most buffers. Each has about [`Type::MAX_ELEMENTS`] bytes at most, so their sum cannot wrap.
const MAX_BUFFERS: usize = 1 << 14;
/// The most that a buffer weighs in the packing, and the most elements that it has whatever the arguments. A guard, so
/// that the weights of all the buffers cannot wrap.
const MAX_WEIGHT: u64 = 1 << 33;
/// The longest chain of ops between an argument and a size. A guard on compile time.
const MAX_DEPTH: usize = 24;
/// The most candidates for a maximum that are compared at compile time. A guard on compile time.
const MAX_COMPARED: usize = 8;

pub(super) fn place(body: &mut Body, mut allocs: Vec<Alloc>, planner: &Planner) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    allocs.retain(|&alloc| may_be_reserved(body, alloc));
    allocs.truncate(MAX_BUFFERS);
    let mut known = FxHashMap::default();
    let (early, late): (Vec<_>, Vec<_>) = allocs.into_iter().partition(|&alloc| {
        body.operands(alloc.op()).iter().all(|&size| is_known(body, size, &FxHashSet::default(), MAX_DEPTH, &mut known))
    });
    let groups = late_groups(body, entry, &late);
    if !early.is_empty() {
        let top = shape::first_working_op(body, entry);
        place_group(body, top, &early, planner, false)?;
    }
    groups.iter().try_for_each(|group| place_group(body, group[0].op(), group, planner, true))
}

/// Runs of buffers outside any loop or branch, whose sizes are all known where the first of the run is allocated.
fn late_groups(body: &Body, entry: Block, allocs: &[Alloc]) -> Vec<Vec<Alloc>> {
    let wanted: FxHashSet<Op> = allocs.iter().map(|alloc| alloc.op()).collect();
    let mut groups = Vec::<Vec<Alloc>>::new();
    // The values that exist before the last group, and those that have come since.
    let (mut given, mut since) = (FxHashSet::default(), body.arguments(entry).to_vec());
    let mut known = FxHashMap::default();
    for op in body.ops(entry) {
        if let Some(alloc) = body.cast::<Alloc>(op).filter(|_| wanted.contains(&op)) {
            let joins = body.operands(op).iter().all(|&size| is_known(body, size, &given, MAX_DEPTH, &mut known));
            match groups.last_mut().filter(|_| joins) {
                Some(group) => group.push(alloc),
                None => {
                    given.extend(since.drain(..));
                    known.clear();
                    groups.push(vec![alloc]);
                }
            }
        }
        since.extend(body.results(op));
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Makes some buffers views of one block, which is allocated before `top`. If `is_late`, sizes are copied there only as far
/// as they are computed after it.
fn place_group(body: &mut Body, top: Op, allocs: &[Alloc], planner: &Planner, is_late: bool) -> Result<()> {
    let (first, (requests, packing)) = (allocs[0], planner.pack(body, allocs, MAX_WEIGHT)?);
    let (mut sizes, mut offsets) = (Sizes::default(), vec![Affine::default(); allocs.len()]);
    if is_late {
        let entry = body.parent(top).expect("it is in a block");
        sizes.given.extend(body.ops(entry).take_while(|&op| op != top).flat_map(|op| body.results(op)));
    }
    let mut ends = offsets.clone();
    for (buffer, below) in packing::supports(&requests, &packing) {
        let b = &mut Builder::before(body, allocs[buffer]);
        let b = &mut b.moved_before(top);
        offsets[buffer] = highest(b, below.iter().map(|&other| &ends[other]));
        ends[buffer] = sizes.bytes(b, allocs[buffer], planner.cache_line) + &offsets[buffer];
    }
    let b = &mut Builder::before(body, first);
    let b = &mut b.moved_before(top);
    let bytes = highest(b, ends.iter().rev());
    let arena = Alloc::of(b, &[bytes], Element::I8);
    inherit_device(body, arena, first);
    for (alloc, offset) in allocs.iter().copied().zip(offsets) {
        let sizes = dynamic_sizes(body, alloc);
        body.mutate(alloc.op(), View::state(arena, &sizes, &[offset]));
    }
    Ok(())
}

fn is_argument_size(body: &Body, size: Value) -> bool {
    body.producer::<Dim>(size).is_some_and(|dim| body.is_argument(dim.source(body)))
}

/// Whether a size follows from those of the arguments and from the `given` values.
fn is_known(
    body: &Body,
    value: Value,
    given: &FxHashSet<Value>,
    depth: usize,
    known: &mut FxHashMap<Value, bool>,
) -> bool {
    if let Some(&answer) = known.get(&value) {
        return answer;
    }
    let answer = body.splat_value(value).is_some()
        || given.contains(&value)
        || is_argument_size(body, value)
        || (depth > 0
            && graph::application(body, value).is_some_and(|(_, operands)| {
                operands.iter().all(|&operand| is_known(body, operand, given, depth - 1, known))
            }));
    known.insert(value, answer);
    answer
}

/// Whether room may be set aside for a buffer before it is needed. A branch may be what avoids a huge one, so a buffer
/// there must be a multiple of one argument's size. One that is huge for any arguments may be in a loop that takes no step.
fn may_be_reserved(body: &Body, alloc: Alloc) -> bool {
    let is_branch = |op| op != body.root() && !body.has(op, Traits::REPEATS) && body.attribute(op, VERSIONS).is_none();
    let is_modest = matches!(body.operands(alloc.op()), &[size] if is_argument_size(body, size));
    let fixed_part = |size: &Affine| size.as_constant().unwrap_or_else(|| index::expand(body, size).constant().max(1));
    let row = alloc.sizes(body).iter().map(fixed_part).fold(1, i64::saturating_mul);
    (1..=MAX_WEIGHT as i64).contains(&row) && (is_modest || !body.ancestors(alloc.op()).skip(1).any(is_branch))
}

/// Computes the sizes of buffers ahead of them. None of the values that they are sums of is negative.
#[derive(Default)]
struct Sizes {
    /// The values that are there already.
    given: FxHashSet<Value>,
    copies: Mapping,
    /// The bytes of a buffer, by its sizes and its element's.
    bytes: Vec<(Vec<Affine>, usize, Affine)>,
    /// A product of dynamic sizes divided by a number and rounded up.
    quotients: Vec<(Vec<Affine>, i64, Affine)>,
}

impl Sizes {
    /// The bytes of a buffer, rounded up to cache lines.
    fn bytes(&mut self, b: &mut Builder, alloc: Alloc, cache_line: u64) -> Affine {
        let width = b.ty(alloc.result(b)).element().bytes();
        let sizes: Vec<_> =
            alloc.sizes(b).iter().map(|size| size.substitute(|term| self.copy(b, term).into())).collect();
        if let Some((.., bytes)) = self.bytes.iter().find(|known| known.0 == sizes && known.1 == width) {
            return bytes.clone();
        }
        let row = width as i64 * sizes.iter().filter_map(Affine::as_constant).product::<i64>();
        let dynamic: Vec<_> = sizes.iter().filter(|size| size.as_constant().is_none()).cloned().collect();
        let rows = checked_product(b, &dynamic, Type::MAX_ELEMENTS / row);

        // This many rows are whole cache lines.
        let group = cache_line as i64 >> row.trailing_zeros().min(cache_line.ilog2());
        let known = self.quotients.iter().find(|known| known.0 == dynamic && known.1 == group);
        let groups = known.map(|known| known.2.clone()).unwrap_or_else(|| index::ceil_div(b, &rows, group));
        let groups = Affine::from(index::value(b, &groups));
        self.quotients.push((dynamic, group, groups.clone()));
        self.bytes.push((sizes, width, groups.clone() * (row * group)));
        groups * (row * group)
    }

    fn copy(&mut self, b: &mut Builder, value: Value) -> Value {
        if let Some(op) = b.definer(value).filter(|_| !self.copies.contains(value) && !self.given.contains(&value)) {
            for operand in b.operands(op).to_vec() {
                self.copy(b, operand);
            }
            b.clone_op(op, &mut self.copies);
        }
        self.copies.get(value)
    }
}

/// The product of some sizes, which is asserted to be at most `limit`. A negative size counts as zero: its own check
/// comes later, if the buffer is needed.
fn checked_product(b: &mut Builder, sizes: &[Affine], limit: i64) -> Affine {
    let mut product = Affine::from(1);
    for size in sizes {
        let is_natural = size.as_value().is_some_and(|size| is_argument_size(b, size));
        let size = if is_natural { size.clone() } else { index::max(b, size, &0.into()) };
        let room = match product.as_constant() {
            Some(_) => limit.into(),
            None => {
                let operands = [b.index(limit), index::value(b, &product)];
                // Dividing by zero gives -1, whose bits are those of the greatest unsigned number.
                let [limit, product] = operands.map(|operand| graph::convert(b, operand, Element::U64));
                let room = graph::apply(b, graph::Function::Div, &[limit, product]);
                index::from_integer(b, room).into()
            }
        };
        let fits = index::compare(b, Predicate::Le, &size, &room);
        Assert::build(b, fits, "out of memory: the shape has too many elements");
        product = index::mul(b, &product, &size);
    }
    product
}

/// The greatest of zero and some sums of values that are not negative.
fn highest<'a>(b: &mut Builder, ends: impl Iterator<Item = &'a Affine>) -> Affine {
    let covers =
        |high: &Affine, low: &Affine| low.terms().iter().all(|&(term, factor)| high.coefficient(term) >= factor);
    let mut rivals: Vec<&Affine> = Vec::new();
    for end in ends {
        if !rivals.iter().rev().take(MAX_COMPARED).any(|rival| covers(rival, end)) {
            rivals.retain(|rival| !covers(end, rival));
            rivals.push(end);
        }
    }
    rivals.into_iter().cloned().reduce(|highest, end| index::max(b, &highest, &end)).unwrap_or_default()
}
