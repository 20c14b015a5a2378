//! Launches a sum of products as a matrix product, tiled through shared memory and registers.
//!
//! It takes any [`Product`], so a factor may be any function of what the nest loads. A block makes one tile of the
//! result. An elementwise nest that follows is its epilogue, and takes the sums straight from the registers.

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Element, Op, Result, Scalar, Type, Value};
use terrace_dialects::buffer::{Alloc, Load, Store};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::kernel::{Barrier, Mma, Shared, WARP};
use terrace_dialects::scan::For;
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape, vector};

use super::points::Point;
use super::storage::users;
use super::{BLOCK, div_rem, inside, work_after};
use crate::bufferize::resolve;
use crate::rounding::{Totals, fusible_product};
use crate::schedule::axes::{self, Site};
use crate::schedule::linear::Kernel;
use crate::schedule::nest::delinearize;
use crate::schedule::product::{Product, Role};
use crate::support::{all_of, only_if, own_point, when};

/// The fewest rows, and columns, that repay tiles. An estimate: half of the smallest tile.
const MIN_SIDE: i64 = 8;
/// The fewest terms that repay tiles. An estimate: a quarter of one panel.
const MIN_DEPTH: i64 = 4;
/// A deeper sum of floats is made in blocks. An estimate of where accuracy outweighs the totals, which take twice the
/// registers of the sums.
const MAX_PLAIN_DEPTH: i64 = 4096;
/// The terms in such a block. An estimate: whole panels, and no more than the CPU's kernels add in a row.
const BLOCK_DEPTH: i64 = 256;

/// The roles along which each factor alone changes, and those along which a block has one position.
const SIDES: [Role; 2] = [Role::Rows, Role::Columns];
const BATCH: &[Role] = &[Role::Batch, Role::Repeats];

pub(super) fn is_tiled(body: &Body, nest: Nest) -> bool {
    tiled_product(body, nest).is_some()
}

/// The product that a nest is, if it is large enough for tiles.
fn tiled_product(body: &Body, nest: Nest) -> Option<Product> {
    let mut product = Product::of(body, nest).filter(|it| !body.ty(it.factors[0]).element().is_half())?;
    // Neighbouring threads take neighbouring columns, so those must be the result's last dimension.
    if product.dimensions(&[Role::Rows]).last() > product.dimensions(&[Role::Columns]).last() {
        product.commute();
    }
    let is_wide = SIDES.iter().all(|&side| product.extent(&[side]) >= MIN_SIDE);
    (is_wide && product.extent(&[Role::Depth]) >= MIN_DEPTH).then_some(product)
}

/// The two numbers of one half type that the factors are widened from to `f32`, which is what tensor cores take.
fn half_factors(body: &Body, product: &Product) -> Option<[Value; 2]> {
    let [lhs, rhs] = product.factors.map(|factor| match graph::application(body, factor)? {
        (Function::Convert, &[narrow]) if body.ty(factor).element() == Element::F32 => Some(narrow),
        _ => None,
    });
    let halves = [lhs?, rhs?];
    let ty = body.ty(halves[0]);
    (ty.element().is_half() && ty == body.ty(halves[1])).then_some(halves)
}

/// Returns whether the nest is a product. If so it is gone, and so is its epilogue.
pub(super) fn launch(body: &mut Body, nest: Nest, reassociate: bool, target: &Target) -> Result<bool> {
    let Some(mut product) = tiled_product(body, nest) else { return Ok(false) };
    let epilogue = match Epilogue::after(body, nest) {
        Some((tail, takes, stores)) => Some(Epilogue { kernel: Kernel::new(body, tail)?, takes, stores }),
        None => None,
    };
    let kernel = Kernel::new(body, nest)?;
    let element = body.ty(product.factors[0]).element();
    let halves = half_factors(body, &product).filter(|_| reassociate && target.has_matrix_instructions);
    product.factors = halves.unwrap_or(product.factors);

    let last = epilogue.as_ref().map_or(nest, |epilogue| epilogue.kernel.nest);
    let location = body.location(nest.op()).clone();
    let b = &mut Builder::before(body, last);
    let b = &mut b.located(location);
    let sizes = |roles: &[Role]| shape::pick(&product.sizes, &product.dimensions(roles));
    let extents = [Role::Rows, Role::Columns, Role::Depth].map(|role| index::product(b, &sizes(&[role])));
    let is_deep = extents[2].as_constant().is_none_or(|depth| depth > MAX_PLAIN_DEPTH);
    let is_blocked = reassociate && is_deep && element.is_float();
    let tile = Tile::choose(halves.is_some(), is_blocked, element, &product, target);
    let tiles = [0, 1].map(|side| index::ceil_div(b, &extents[side], tile.side));
    let counts = [&sizes(BATCH)[..], &tiles].concat();
    let blocks = index::product(b, &counts);
    super::launch(b, blocks, tile.threads, |b, block, thread| {
        let mut batch = delinearize(b, &block, &counts);
        let tile_numbers = batch.split_off(counts.len() - tiles.len());
        let corner = tile_numbers.into_iter().map(|number| number * tile.side).collect();
        Block { kernel: &kernel, product: &product, tile, extents, batch, corner, thread }.write(b, epilogue.as_ref());
    });
    body.erase(nest);
    epilogue.into_iter().for_each(|epilogue| body.erase(epilogue.kernel.nest));
    Ok(true)
}

struct Epilogue {
    kernel: Kernel,
    /// Its loads of the product.
    takes: Vec<Value>,
    /// Whether the product must be stored as well.
    stores: bool,
}

impl Epilogue {
    /// The next nest, if it has the product's shape and meets the product's buffers only where each point reads its own sum.
    fn after(body: &Body, nest: Nest) -> Option<(Nest, Vec<Value>, bool)> {
        let tail: Nest = body.cast(work_after(body, nest).next()?)?;
        let (space, output) = (nest.space(body), nest.outputs(body)[0]);
        (tail.inits(body).is_empty() && tail.sizes(body) == shape::pick(&space.sizes, &space.kept())).then_some(())?;
        let (inputs, sites) = (axes::sites(body, &[nest.op()])?, axes::sites(body, &[tail.op()])?);
        let root = inputs.last()?.root;

        let place = resolve(body, output, own_point(body.arguments(tail.region(body)), &tail.sizes(body)));
        let (at_sum, others): (Vec<&Site>, Vec<_>) = sites.iter().partition(|site| site.root == root);
        let is_distinct = |root: Value| body.producer::<Alloc>(root).is_some();
        let disturbs =
            |site: &&Site| site.writes && inputs.iter().any(|input| input.root == site.root || !is_distinct(site.root));
        let is_own = |site: &&Site| {
            (site.base, &site.index) == (place.0, &place.1) && body.parent(site.op) == Some(tail.region(body))
        };
        let takes: Vec<_> = at_sum.iter().filter(|site| !site.writes).map(|site| body.result(site.op)).collect();
        (is_distinct(root) && !takes.is_empty() && at_sum.iter().all(is_own) && !others.iter().any(disturbs))
            .then_some(())?;

        let is_ours = |user: Op| body.ancestors(user).any(|around| around == nest.op() || around == tail.op());
        let stores = !at_sum.iter().any(|site| site.writes) && !users(body, root).into_iter().all(is_ours);
        Some((tail, takes, stores))
    }
}

#[derive(Clone, Copy)]
struct Tile {
    on_tensor_cores: bool,
    /// Whether its sums are made in blocks.
    is_blocked: bool,
    /// Its rows, and its columns.
    side: i64,
    /// How much of the depth is in shared memory at a time.
    depth: i64,
    threads: i64,
}

impl Tile {
    /// The threads along each side of a block without tensor cores. Its square is [`BLOCK`].
    const THREADS: i64 = 16;

    /// The largest that gives every multiprocessor a block, and is not mostly empty.
    fn choose(on_tensor_cores: bool, is_blocked: bool, element: Element, product: &Product, target: &Target) -> Self {
        let batch = product.extent(BATCH);
        let extents = SIDES.map(|side| product.extent(&[side]));
        let sides: &[i64] = match (on_tensor_cores, element.bytes()) {
            (true, _) => &[64, 32],
            (false, ..=4) if !is_blocked => &[128, 64, 32, 16],
            (false, _) => &[64, 32, 16],
        };
        let blocks = |side: i64| extents.iter().map(|extent| (extent - 1) / side + 1).fold(batch, i64::saturating_mul);
        let suits =
            |&side: &i64| blocks(side) >= target.multiprocessors && extents.iter().all(|&extent| extent > side / 2);
        let side = sides.iter().copied().find(suits).unwrap_or(sides[sides.len() - 1]);
        match on_tensor_cores {
            true => Self { on_tensor_cores, is_blocked, side, depth: 32, threads: 4 * WARP },
            false => Self { on_tensor_cores, is_blocked, side, depth: if side > 64 { 8 } else { 16 }, threads: BLOCK },
        }
    }

    /// Where an element of a factor lies in shared memory. The padding spreads the accesses over the banks.
    fn slot(self, line: Affine, step: Affine) -> [Affine; 1] {
        [if self.on_tensor_cores { line * (self.depth + 8) + step } else { step * (self.side + 4) + line }]
    }

    fn slots(self) -> i64 {
        if self.on_tensor_cores { self.side * (self.depth + 8) } else { self.depth * (self.side + 4) }
    }
}

/// One block's part of a product.
struct Block<'a> {
    kernel: &'a Kernel,
    product: &'a Product,
    tile: Tile,
    /// The number of rows, of columns and of terms.
    extents: [Affine; 3],
    batch: Vec<Affine>,
    /// Its first row and column.
    corner: Vec<Affine>,
    thread: Affine,
}

impl Block<'_> {
    fn write(&self, b: &mut Builder, epilogue: Option<&Epilogue>) {
        let (tile, factors) = (self.tile, self.product.factors);
        let panels = factors.map(|factor| Shared::build(b, Type::memref([tile.slots()], b.ty(factor).element())));
        let lines = if tile.on_tensor_cores { self.fragment_lines(b) } else { self.register_lines(b) };
        let zeros = vec![self.kernel.space.inits[0]; lines[0].len() * lines[1].len()];
        let sum_between = |b: &mut Builder, bounds: [Affine; 2]| {
            For::with(b, bounds, tile.depth, &zeros, |b, first, sums| {
                (0..2).for_each(|side| self.fill_panel(b, side, panels[side], first));
                Barrier::build(b);
                let sums = match tile.on_tensor_cores {
                    true => self.multiply_fragments(b, panels, sums.to_vec()),
                    false => self.multiply_registers(b, panels, &lines, sums),
                };
                Barrier::build(b);
                sums
            })
        };
        let (depth, additions) = (&self.extents[2], vec![Function::Add; zeros.len()]);
        let sums = if tile.is_blocked {
            let totals = Totals(&additions);
            let start = totals.start(b, &zeros);
            totals.finish(For::with(b, [0.into(), depth.clone()], BLOCK_DEPTH, &start, |b, first, state| {
                let end = index::min(b, &(Affine::from(first) + BLOCK_DEPTH), depth);
                let sums = sum_between(b, [first.into(), end]);
                totals.add(b, state, &sums)
            }))
        } else {
            sum_between(b, [0.into(), depth.clone()])
        };

        let [rows, columns] = [0, 1].map(|side| {
            let place = |line: &Affine| {
                let position = self.corner[side].clone() + line;
                (inside(b, &position, &self.extents[side], tile.side), self.index(b, SIDES[side], &position))
            };
            lines[side].iter().map(place).collect::<Vec<_>>()
        });
        let places = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
        for ((row, column), sum) in places.zip(sums) {
            let is_inside = all_of(b, [row.0, column.0]);
            only_if(b, is_inside, |b| self.finish(b, &[&row.1[..], &column.1].concat(), sum, epilogue));
        }
    }

    /// The index at a row-major position among the dimensions with a role, each with its dimension.
    fn index(&self, b: &mut Builder, role: Role, position: &Affine) -> Vec<(usize, Affine)> {
        let dimensions = self.product.dimensions(&[role]);
        let index = delinearize(b, position, &shape::pick(&self.product.sizes, &dimensions));
        dimensions.into_iter().zip(index).collect()
    }

    /// The point of this block's batch with these further positions.
    fn point_index(&self, positions: &[(usize, Affine)]) -> Vec<Affine> {
        let mut index = vec![Affine::default(); self.kernel.indices.len()];
        let batch = self.product.dimensions(BATCH).into_iter().zip(&self.batch);
        batch.for_each(|(d, position)| index[d] = position.clone());
        positions.iter().for_each(|(d, position)| index[*d] = position.clone());
        index
    }

    /// Brings a factor's lines, over the depth from `first` on, into shared memory. Zeros stand for what is not there.
    fn fill_panel(&self, b: &mut Builder, side: usize, panel: Value, first: Value) {
        let (Self { kernel, product, tile, .. }, factor) = (self, self.product.factors[side]);
        let innermost = product.dimensions(&[SIDES[side]]).into_iter().rfind(|&d| kernel.space.sizes[d] != 1);
        let is_consecutive = |d: usize| kernel.addresses.values().any(|address| kernel.stride(address, d) == Some(1));
        let (is_along_lines, zero) =
            (innermost.is_some_and(is_consecutive), b.constant(Scalar::int(b.ty(factor).element(), 0)));
        let fastest = if is_along_lines { tile.side } else { tile.depth };
        let (slow, fast) = div_rem(b, &self.thread, fastest);
        for round in 0..tile.side * tile.depth / tile.threads {
            let slow = slow.clone() + round * (tile.threads / fastest);
            let (line, step) = if is_along_lines { (fast.clone(), slow) } else { (slow, fast.clone()) };
            let (across, down) = (self.corner[side].clone() + &line, step.clone() + first);
            let conditions =
                [inside(b, &across, &self.extents[side], tile.side), inside(b, &down, &self.extents[2], tile.depth)];
            let is_inside = all_of(b, conditions);
            let element = when(b, is_inside, &[zero], |b| {
                let positions = [self.index(b, SIDES[side], &across), self.index(b, Role::Depth, &down)];
                vec![Point::new(kernel, self.point_index(&positions.concat())).value(b, factor)]
            });
            Store::build(b, element[0], panel, &tile.slot(line, step));
        }
    }

    /// How many neighbouring lines a thread reads from shared memory at once.
    fn lanes(&self, b: &Builder) -> i64 {
        (self.tile.side / Tile::THREADS).min(16 / b.ty(self.product.factors[0]).element().bytes().max(4) as i64)
    }

    /// This thread's rows and columns of the tile.
    fn register_lines(&self, b: &mut Builder) -> [Vec<Affine>; 2] {
        let (lanes, (row, column)) = (self.lanes(b), div_rem(b, &self.thread, Tile::THREADS));
        let lines = |own: Affine| {
            (0..self.tile.side / Tile::THREADS)
                .map(move |i| (own.clone() + i / lanes * Tile::THREADS) * lanes + i % lanes)
        };
        [row, column].map(|own| lines(own).collect())
    }

    fn multiply_registers(
        &self,
        b: &mut Builder,
        panels: [Value; 2],
        lines: &[Vec<Affine>; 2],
        sums: &[Value],
    ) -> Vec<Value> {
        let (lanes, element) = (self.lanes(b) as usize, b.ty(panels[0]).element());
        For::with(b, [0.into(), self.tile.depth.into()], 1, sums, |b, step, sums| {
            let [rows, columns] = [0, 1].map(|side| {
                let read = |first: &Affine| {
                    let slot = self.tile.slot(first.clone(), step.into());
                    if lanes == 1 {
                        return vec![Load::element(b, panels[side], &slot)];
                    }
                    let vector = Load::build(b, panels[side], &slot, Type::vector(lanes, element));
                    (0..lanes).map(|lane| vector::Extract::build(b, vector, [lane])).collect()
                };
                lines[side].iter().step_by(lanes).flat_map(read).collect::<Vec<_>>()
            });
            let pairs = rows.iter().flat_map(|&row| columns.iter().map(move |&column| [row, column]));
            let add = |(pair, &sum): ([Value; 2], &Value)| {
                let term = fusible_product(b, pair[0], pair[1]);
                graph::apply(b, Function::Add, &[sum, term])
            };
            pairs.zip(sums).map(add).collect()
        })
    }

    /// The first row and column of this warp's quarter of the tile, and this thread's `g` and `c` in a fragment.
    fn fragment_place(&self, b: &mut Builder) -> ([Affine; 2], Affine, Affine) {
        let (warp, lane) = div_rem(b, &self.thread, WARP);
        let ((row, column), (group, pair)) = (div_rem(b, &warp, 2), div_rem(b, &lane, 4));
        ([row, column].map(|half| half * (self.tile.side / 2)), group, pair * 2)
    }

    fn fragment_lines(&self, b: &mut Builder) -> [Vec<Affine>; 2] {
        let (([row, column], group, pair), eighths) = (self.fragment_place(b), 0..self.tile.side / 16);
        let rows = eighths.clone().map(|i| row.clone() + &group + 8 * i);
        [rows.collect(), eighths.flat_map(|j| [0, 1].map(|e| column.clone() + &pair + (8 * j + e))).collect()]
    }

    fn multiply_fragments(&self, b: &mut Builder, panels: [Value; 2], mut sums: Vec<Value>) -> Vec<Value> {
        let ((origin, group, pair), eighths) = (self.fragment_place(b), (self.tile.side / 16) as usize);
        let (element, width) = (Type::from(b.ty(panels[0]).element()), 2 * eighths);
        for first in (0..self.tile.depth).step_by(16) {
            // For each eight lines of a factor, the pairs at the two halves of the depth.
            let [lhs, rhs] = [0, 1].map(|side| {
                let mut read = |i: usize, half: i64| {
                    let slot =
                        self.tile.slot(origin[side].clone() + &group + 8 * i as i64, pair.clone() + (first + half));
                    Load::build(b, panels[side], &slot, Type::vector(2, Element::I16))
                };
                (0..eighths).map(|i| [read(i, 0), read(i, 8)]).collect::<Vec<_>>()
            });
            for (i, j) in (0..eighths).step_by(2).flat_map(|i| (0..eighths).map(move |j| (i, j))) {
                let places = [0, 1, width, width + 1].map(|offset| i * width + 2 * j + offset);
                let rows = [lhs[i][0], lhs[i + 1][0], lhs[i][1], lhs[i + 1][1]];
                let results = Mma::build(b, &rows, &rhs[j], &shape::pick(&sums, &places), element).results(b);
                places.into_iter().zip(results).for_each(|(place, result)| sums[place] = result);
            }
        }
        sums
    }

    fn finish(&self, b: &mut Builder, positions: &[(usize, Affine)], sum: Value, epilogue: Option<&Epilogue>) {
        let index = self.point_index(positions);
        if epilogue.is_none_or(|epilogue| epilogue.stores) {
            Point::new(self.kernel, index.clone()).store_results(b, &[sum]);
        }
        if let Some(Epilogue { kernel, takes, .. }) = epilogue {
            let mut point = Point::new(kernel, shape::pick(&index, &self.kernel.space.kept()));
            takes.iter().for_each(|&loaded| point.provide(loaded, sum));
            point.run(b);
        }
    }
}
