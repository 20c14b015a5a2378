//! Cuts large nests into tiles that run in parallel, and runs neighbouring nests tile by tile.
//!
//! ```text
//! nest (%i < 2048, reduce %j) into(%max)         scan.parallel %t to 1024 {
//! nest (%i < 2048, %j) { ... %max[%i] ... }  =>    %max = buffer.alloc [2]
//!                                                  nest (%i < 2, reduce %j) into(%max)
//!                                                  nest (%i < 2, %j) { ... %max[%i] ... } }
//! ```
//!
//! Nests form a group when they share leading dimensions, and whatever one of them writes is accessed by all of them
//! at their own index along those dimensions. A tile of each then depends on no other tile. What passes between them
//! stays in the cache, and a buffer that only the group uses shrinks to one tile. Tiles do not depend on the number of
//! threads, so results do not either. A group may start with a kernel, whose [`epilogue`] the rest then is.

use rustc_hash::FxHashMap;
use terrace_core::pass::Target;
use terrace_core::{Affine, Block, Body, Builder, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer::{Alloc, Subview};

use terrace_dialects::scan::{self, Assert, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::product::Product;
use super::{epilogue, kernels, nest, split};
use crate::cleanup::effects::root;
use crate::cost::{self, estimate, low_estimate, machine};
use crate::support::{Access, redirect};
use crate::{Options, Pass, PassOption, stages};

/// The fewest rows that are worth sharing out. A group is not extended if that would leave it fewer. An estimate: the
/// cores of a small machine.
const MIN_ROWS: i64 = 4;

/// The most nests in a group. A guard on compile time.
const MAX_GROUP: usize = 32;

// The defaults are estimates. Two arrays of `elements` fit the L1 cache, and `min-work` takes over ten times as long as
// a fork and join.
pub(crate) static TILE: Pass =
    Pass::on_functions("tile", "Cuts large structured ops into parallel tiles, and fuses them tile by tile", run)
        .takes(&stages::BUFFERS)
        .with_options(&[
            PassOption::int("elements", 2048, 1..=1 << 30, "About how many points of each op a tile has"),
            PassOption::int("min-work", 1 << 17, 0..=i64::MAX, "The fewest simple instructions that are worth threads"),
            PassOption::flag("reassociate", true, "Whether floats may be regrouped, and so kernels be used"),
        ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let reassociate = options.flag("reassociate");
    let target = options.target();
    let mut pending: Vec<Block> = body.entry().into_iter().collect();
    while let Some(block) = pending.pop() {
        let control_flow = body.ops(block).filter(|&op| !body.is::<Nest>(op) && !body.is::<Parallel>(op));
        pending.extend(control_flow.flat_map(|op| body.blocks(op)));
        for group in groups(body, block, reassociate, target) {
            if group.work(body, target) < options.int("min-work") {
                continue;
            }
            if let Some(tiling) = group.tiling(body, group.points_of_tile(body, options), target) {
                group.tile(body, &tiling);
            } else if let [only @ Member { product: None, .. }] = &group.members[..] {
                if let Err(reason) = split::reduction(body, only.nest, reassociate) {
                    only.explain(body, reason);
                }
            } else if group.products().is_empty() {
                group.members[0].explain(body, split::TOO_FEW_RESULTS);
            }
        }
    }
    Ok(())
}

/// The size of a tile of about `wanted` positions. One that divides the dimension keeps every tile static.
pub(super) fn divisor_near(extent: &Affine, wanted: i64, granule: i64) -> i64 {
    match extent.as_constant() {
        Some(extent) if extent <= wanted => extent.max(1),
        Some(extent) => {
            (wanted / 2 + 1..=wanted).rev().find(|size| size % granule == 0 && extent % size == 0).unwrap_or(wanted)
        }
        None => wanted,
    }
}

struct Member {
    nest: Nest,
    sizes: Vec<Affine>,
    indices: Vec<Value>,
    accesses: Vec<Access>,
    /// What it computes, if it will become a kernel.
    product: Option<Product>,
}

impl Member {
    /// Remarks that it stays on one thread, if that is costly.
    fn explain(&self, body: &Body, reason: &str) {
        let is_dynamic = cost::points(&self.sizes).is_none();
        let points = if is_dynamic { i64::MAX } else { estimate(&self.sizes) };
        if body.wants_remarks()
            && cost::is_worth_a_remark(body, self.nest.op(), points, cost::code_size(body, self.nest))
        {
            body.remark(self.nest, || format!("this loop is not threaded: {reason}"));
        }
    }

    /// Along how many leading dimensions an access is at the member's own index.
    fn aligned_depth(&self, access: &Access) -> usize {
        nest::aligned_depth(&access.index, &self.indices, &self.sizes)
    }
}

/// Consecutive nests that can run tile by tile along their first `depth` dimensions.
struct Group {
    members: Vec<Member>,
    depth: usize,
}

fn groups(body: &Body, block: Block, reassociate: bool, target: &Target) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    let mut is_open = false;
    for op in body.ops(block) {
        let Some(nest) = body.cast::<Nest>(op) else {
            // A nest may move down past an op that touches no memory, and past a check if nobody would see its work.
            is_open = is_open
                && (body.has_only_effects(op, Traits::ALLOCATES)
                    || (body.is::<Assert>(op)
                        && groups.last().is_some_and(|group| group.writes_only_allocations(body))));
            continue;
        };
        let (sizes, indices) = (nest.sizes(body), body.arguments(nest.region(body)).to_vec());
        let depth = nest.reduced(body).first().copied().unwrap_or(sizes.len());
        let product = kernels::foresee(body, nest, reassociate);
        let member = Member { nest, sizes, indices, accesses: nest::accesses(body, nest), product };
        match groups
            .last_mut()
            .filter(|_| is_open)
            .and_then(|group| Some((group.depth_with(body, &member, depth, target)?, group)))
        {
            Some((depth, group)) => {
                group.depth = depth;
                group.members.push(member);
            }
            None => groups.push(Group { members: vec![member], depth }),
        }
        is_open = true;
    }
    groups
}

impl Group {
    fn accesses(&self) -> impl Iterator<Item = (&Member, &Access)> {
        self.members.iter().flat_map(|member| member.accesses.iter().map(move |access| (member, access)))
    }

    fn writes_only_allocations(&self, body: &Body) -> bool {
        self.accesses().all(|(_, access)| !access.writes || body.producer::<Alloc>(root(body, access.buffer)).is_some())
    }

    /// The depth that the group would have with another member, if that shares memory with it and may join.
    fn depth_with(&self, body: &Body, new: &Member, its_depth: usize, target: &Target) -> Option<usize> {
        let sizes = &self.members[0].sizes;
        let mut depth =
            sizes.iter().zip(&new.sizes).take_while(|(old, new)| old == new).count().min(self.depth).min(its_depth);
        let mut is_related = false;
        for ((member, old), access) in
            self.accesses().flat_map(|old| new.accesses.iter().map(move |access| (old, access)))
        {
            let (old_root, new_root) = (root(body, old.buffer), root(body, access.buffer));
            is_related |= old_root == new_root;
            if (old.writes || access.writes)
                && (old_root == new_root || may_alias(body, old_root) || may_alias(body, new_root))
            {
                let aligned = member.aligned_depth(old).min(new.aligned_depth(access));
                depth = depth.min(if old.buffer == access.buffer { aligned } else { 0 });
            }
        }
        let mut products = self.products();
        products.extend(&new.product);
        let keeps_kernels_quick =
            || self.members[0].product.is_some() && epilogue::tile_sizes(&products, depth, target).is_some();
        let may_join = is_related && self.members.len() < MAX_GROUP && estimate(&sizes[..depth]) >= MIN_ROWS;
        (may_join && (products.is_empty() || keeps_kernels_quick())).then_some(depth)
    }

    /// The instructions that it runs, where wider vectors than 128 bits need fewer. With a dynamic size, that may be any
    /// number.
    fn work(&self, body: &Body, target: &Target) -> i64 {
        let work = |member: &Member| {
            let points = cost::most_points(body, &member.sizes).map(|points| points / machine::relative_width(target));
            points.map_or(i64::MAX, |points| points.saturating_mul(cost::code_size(body, member.nest)))
        };
        self.members.iter().map(work).fold(0, i64::saturating_add)
    }

    /// About how many points of each member a tile should have. A dynamic length may turn out too short for threads, so its
    /// tiles are long enough that a second one is worth waking them.
    fn points_of_tile(&self, body: &Body, options: &Options) -> i64 {
        let is_row = |member: &Member| matches!(&member.sizes[..], [size] if size.as_constant().is_none());
        let each: i64 = self.members.iter().map(|member| cost::code_size(body, member.nest)).sum();
        let worthwhile = if self.members.iter().all(is_row) { options.int("min-work") / each.max(1) } else { 0 };
        options.int("elements").max(worthwhile)
    }

    /// The members that will become kernels.
    fn products(&self) -> Vec<&Product> {
        self.members.iter().filter_map(|member| member.product.as_ref()).collect()
    }

    /// The size of a tile along each of some leading dimensions.
    fn tiling(&self, body: &Body, elements: i64, target: &Target) -> Option<Vec<i64>> {
        let products = self.products();
        if !products.is_empty() {
            return epilogue::tile_sizes(&products, self.depth, target).filter(|_| self.members.len() > 1);
        }
        let sizes = &self.members[0].sizes;
        let row = |dimension: usize| {
            self.members.iter().map(|member| low_estimate(&member.sizes[dimension + 1..])).max().unwrap_or(1).max(1)
        };
        let last = self.depth.checked_sub(1)?;
        let dimension = (0..last).find(|&d| row(d) <= elements).unwrap_or(last);

        let is_crossed = |(member, access): (&Member, &Access)| {
            let moves = |index: &Affine, d: usize| index.coefficient(member.indices[d]) != 0;
            let moves_inside =
                (dimension + 1..member.sizes.len()).any(|d| access.index.iter().any(|index| moves(index, d)));
            moves_inside
                && body.ty(access.buffer).shape().last().is_some_and(|&size| size != 1)
                && access.index.last().is_some_and(|last| moves(last, dimension))
        };
        let contiguous = machine::contiguous_points(target);
        let wanted = (elements / row(dimension)).max(if self.accesses().any(is_crossed) { contiguous } else { 1 });
        let granule = if wanted >= contiguous { contiguous } else { 1 };
        let size = divisor_near(&sizes[dimension], wanted / granule * granule, granule);
        let is_single = estimate(&sizes[..dimension]) <= 1 && sizes[dimension] == size;
        (estimate(&sizes[..=dimension]) > 0 && !is_single).then(|| [vec![1; dimension], vec![size]].concat())
    }

    fn tile(&self, body: &mut Body, tiling: &[i64]) {
        let sizes = &self.members[0].sizes;
        let b = &mut Builder::before(body, self.members[self.members.len() - 1].nest);
        let counts: Vec<_> = sizes.iter().zip(tiling).map(|(extent, &size)| index::ceil_div(b, extent, size)).collect();
        let (count, region) = (index::product(b, &counts), b.new_block(&[Type::index()]));
        Parallel::build(b, &[count], region);

        let b = &mut b.moved_to_end(region);
        let tile = nest::delinearize(b, &b.arguments(region)[0].into(), &counts);
        let offsets: Vec<_> = tile.into_iter().zip(tiling).map(|(position, &size)| position * size).collect();
        let extents: Vec<_> =
            (0..tiling.len()).map(|d| split::piece_size(b, &sizes[d], &offsets[d], tiling[d])).collect();
        let locals = self.shrink_temporaries(b, tiling);
        for member in &self.members {
            member.restrict(b, &offsets, &extents, &locals);
            b.insert(member.nest.op());
        }
        scan::Yield::build(b, &[]);
        let allocs: Vec<_> = locals.keys().filter_map(|&whole| b.definer(whole)).collect();
        allocs.into_iter().for_each(|alloc| b.erase(alloc));
    }

    /// A buffer of one tile for each buffer that nothing but the group uses.
    fn shrink_temporaries(&self, b: &mut Builder, tiling: &[i64]) -> FxHashMap<Value, Value> {
        let mut locals = FxHashMap::default();
        for (member, access) in self.accesses().filter(|(_, access)| access.writes) {
            let (buffer, ty) = (access.buffer, b.ty(access.buffer));
            let inner = ty.shape().iter().skip(tiling.len()).map(|size| size.get().map(Affine::from));
            let inner: Option<Vec<_>> = inner.collect();
            let is_private =
                self.accesses().filter(|(_, other)| other.buffer == buffer).count() == b.uses(buffer).len();
            let is_tiled = member.aligned_depth(access) >= tiling.len() && b.producer::<Alloc>(buffer).is_some();
            if let Some(inner) = inner.filter(|_| is_private && is_tiled && !locals.contains_key(&buffer)) {
                let sizes = [index::constants(tiling), inner].concat();
                locals.insert(buffer, Alloc::of(b, &sizes, ty.element()));
            }
        }
        locals
    }
}

/// Whether a root buffer came through a loop or branch, and so could be any other.
fn may_alias(body: &Body, root: Value) -> bool {
    body.definer(root).map_or(body.scope(root) != body.entry(), |op: Op| !body.blocks(op).is_empty())
}

impl Member {
    /// Makes the nest compute one tile, in `locals` where a buffer has one.
    fn restrict(&self, b: &mut Builder, offsets: &[Affine], extents: &[Affine], locals: &FxHashMap<Value, Value>) {
        let depth = offsets.len();
        for d in 0..depth {
            nest::restrict(b, self.nest, d, &offsets[d], extents[d].clone());
        }
        let mut outputs = Vec::new();
        for access in &self.accesses {
            let local = locals.get(&access.buffer).copied();
            if access.op == self.nest.op() {
                let sizes = [extents, &shape::sizes(b, local.unwrap_or(access.buffer))[depth..]].concat();
                let mut origin = if local.is_some() { Vec::new() } else { offsets.to_vec() };
                origin.resize(sizes.len(), 0.into());
                outputs.push(Subview::window(b, local.unwrap_or(access.buffer), &origin, &sizes));
            } else if let Some(local) = local {
                let mut index = b.index_list(access.op, 0);
                index.splice(..depth, self.indices[..depth].iter().map(|&i| i.into()));
                redirect(b, access.op, local, &index);
            }
        }
        b.set_operands(self.nest.op(), 1, &outputs);
    }
}
