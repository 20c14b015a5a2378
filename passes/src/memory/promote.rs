//! Keeps small buffers in registers, across loops and branches too.
//!
//! ```text
//! %m = buffer.alloc [4]                          scan.for %t = 0 to 9 state(%x = %first : vector<4xf64>) {
//! buffer.store %first, %m[0]                       scan.yield f(%x)
//! scan.for %t = 0 to 9 {                   =>    }
//!   buffer.store f(buffer.load %m[0]), %m[0]
//! }
//! ```
//!
//! It is legal if a buffer is only loaded and stored, at constant places. The buffer is cut into *cells*, which are the
//! vectors and scalars that its busiest accesses work on. A loop or branch that writes a cell gains a state or result for it.
//! In between, each element is followed by itself, so an access that straddles cells becomes a shuffle.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Builder, Element, Op, Result, Scalar, Traits, Type, Value};
use terrace_dialects::buffer::{Alloc, Flatten, Reshape, Subview};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::scan::{self, Channel, While};
use terrace_dialects::vector;

use super::address;
use crate::support::Access;
use crate::{Options, Pass, PassOption, stages};

// The default is an estimate: half of AVX-512's registers. More would be spilled, which costs what the buffer did.
pub(crate) static PROMOTE_BUFFERS: Pass =
    Pass::on_functions("promote-buffers", "Keeps small buffers in registers, across loops and branches", run)
        .takes(&stages::SCHEDULED)
        .with_options(&[PassOption::int("max-cells", 16, 0..=1024, "The most registers that one buffer may take")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let most = options.int("max-cells");
    let fits = |ty: Type| {
        ty.count()
            .is_some_and(|count| count * ty.element().bytes() as i64 <= most * options.target().vector_bytes.max(8))
    };
    let mut promotion = Promotion::default();
    for alloc in body.find::<Alloc>() {
        if fits(body.ty(alloc.result(body)))
            && let Some(sites) = sites(body, alloc)
            && let Some(cells) = cells(body, &sites).filter(|cells| cells.len() as i64 <= most)
        {
            promotion.add(body, alloc, sites, cells);
        }
    }
    if let Some(entry) = body.entry().filter(|_| !promotion.cells.is_empty()) {
        promotion.block(body, entry);
        body.erase_dead(&body.walk());
    }
    Ok(())
}

/// Consecutive elements of a buffer, in the first lanes of a vector or in a scalar.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    count: usize,
    ty: Type,
}

impl Span {
    fn elements(self) -> std::ops::Range<usize> {
        self.first..self.first + self.count
    }

    fn overlaps(self, other: Self) -> bool {
        self.first < other.elements().end && other.first < self.elements().end
    }
}

/// A load or store.
struct Site {
    op: Op,
    span: Span,
    writes: bool,
    /// The loops and branches that lie between it and the allocation.
    around: Vec<Op>,
}

/// All the accesses to an allocation, if it can be promoted.
fn sites(body: &mut Body, alloc: Alloc) -> Option<Vec<Site>> {
    let (buffer, home) = (alloc.result(body), body.parent(alloc.op()));
    let (mut accesses, mut views) = (Vec::new(), vec![buffer]);
    while let Some(view) = views.pop() {
        for op in body.users(view) {
            match Access::of(body, op) {
                Some(access) if access.index.iter().all(|i| i.as_constant().is_some()) => accesses.push(access),
                None if is_fixed_view(body, op) => views.push(body.result(op)),
                _ => return None,
            }
        }
    }
    let site = |access: Access| {
        let (op, ty) = (access.op, body.ty(access.value(body)));
        let (_, first) = address(&mut Builder::before(body, op), access.buffer, &access.index);
        let (first, count) = (usize::try_from(first.as_constant()?).ok()?, access.lanes(body)?);
        let is_inside = Some((first + count) as i64) <= body.ty(buffer).count();
        let inner = body.ancestors(op).take_while(|&inner| body.parent(inner) != home);
        let mut around = Vec::new();
        for block in inner.filter_map(|inner| body.parent(inner)) {
            let owner = body.owner(block).filter(|&owner| scan::has_channels(body, owner))?;
            // The test of a loop hands nothing on to its body.
            if access.writes && body.cast::<While>(owner).is_some_and(|repeat| repeat.test(body) == block) {
                return None;
            }
            around.push(owner);
        }
        let span = Span { first, count, ty };
        (is_inside && ty.element() == body.ty(buffer).element()).then_some(Site {
            op,
            span,
            writes: access.writes,
            around,
        })
    };
    accesses.into_iter().map(site).collect()
}

fn is_fixed_view(body: &Body, op: Op) -> bool {
    (body.is::<Flatten>(op) || body.is::<Subview>(op) || body.is::<Reshape>(op)) && body.operands(op).len() == 1
}

/// Cuts what is accessed into cells. The stores in the deepest loops choose first, since a load can take its lanes from
/// anywhere. There are none if the accesses disagree so much that memory is the quicker way to move lanes about.
fn cells(body: &Body, sites: &[Site]) -> Option<Vec<Span>> {
    let depth = |site: &Site| site.around.iter().filter(|&&op| body.has(op, Traits::REPEATS)).count();
    let mut ranked: Vec<_> = sites.iter().collect();
    ranked.sort_by_key(|site| std::cmp::Reverse((depth(site), site.span.count > 1, site.writes, site.span.count)));
    let mut cells = Vec::<Span>::new();
    let singles = sites
        .iter()
        .flat_map(|site| site.span.elements().map(|first| Span { first, count: 1, ty: site.span.ty.element().into() }));
    for span in ranked.iter().map(|site| site.span).chain(singles) {
        if !cells.iter().any(|cell| cell.overlaps(span)) {
            cells.push(span);
        }
    }
    let is_shuffle = |site: &&Site| {
        let sources =
            sites.iter().filter(|other| other.writes && other.span.overlaps(site.span) && depth(other) >= depth(site));
        site.span.count == 1 || sources.into_iter().all(|other| other.span.count == 1 || other.span.ty == site.span.ty)
    };
    sites.iter().filter(|site| !site.writes && depth(site) > 0).all(|site| is_shuffle(&site)).then_some(cells)
}

/// Where an element is: a scalar, or a lane of a vector. It is nowhere before it is first stored.
type Place = Option<(Value, usize)>;

/// The rewrite of a function. The elements of all promoted buffers are numbered together.
#[derive(Default)]
struct Promotion {
    places: Vec<Place>,
    cells: Vec<Span>,
    /// The elements of each allocation, and those of each access.
    allocations: FxHashMap<Op, std::ops::Range<usize>>,
    accesses: FxHashMap<Op, Span>,
    /// The numbers of the cells that each loop or branch writes.
    written: FxHashMap<Op, FxHashSet<usize>>,
}

impl Promotion {
    fn add(&mut self, body: &Body, alloc: Alloc, sites: Vec<Site>, cells: Vec<Span>) {
        let (start, first_cell) = (self.places.len(), self.cells.len());
        self.places.resize(start + body.ty(alloc.result(body)).count().unwrap_or_default() as usize, None);
        self.allocations.insert(alloc.op(), start..self.places.len());
        let numbered = |span: Span| Span { first: start + span.first, ..span };
        self.cells.extend(cells.iter().copied().map(numbered));
        for site in sites {
            self.accesses.insert(site.op, numbered(site.span));
            for &owner in site.around.iter().filter(|_| site.writes) {
                let touched = (first_cell..).zip(&cells).filter(|(_, cell)| cell.overlaps(site.span));
                self.written.entry(owner).or_default().extend(touched.map(|(number, _)| number));
            }
        }
    }

    fn block(&mut self, body: &mut Body, block: Block) {
        for op in body.op_list(block) {
            if let Some(elements) = self.allocations.get(&op) {
                self.places[elements.clone()].fill(None);
            } else if let Some(&span) = self.accesses.get(&op) {
                self.access(&mut Builder::before(body, op), op, span);
            } else if let Some(written) = self.written.remove(&op) {
                let mut cells: Vec<_> = written.into_iter().map(|number| self.cells[number]).collect();
                cells.sort_by_key(|cell| cell.first);
                self.carry(body, op, &cells);
            } else {
                body.blocks(op).to_vec().into_iter().for_each(|region| self.block(body, region));
            }
        }
    }

    fn access(&mut self, b: &mut Builder, op: Op, span: Span) {
        if b.results(op).is_empty() {
            self.put(span, b.operands(op)[0]);
            b.erase(op);
            return;
        }
        let value = self.get(b, span);
        b.replace(op, [value]);
    }

    /// Gives a loop or branch a channel for each of some cells.
    fn carry(&mut self, body: &mut Body, op: Op, cells: &[Span]) {
        let (blocks, is_loop) = (body.blocks(op).to_vec(), body.has(op, Traits::REPEATS));
        let before: Vec<Vec<Place>> = cells.iter().map(|cell| self.places[cell.elements()].to_vec()).collect();
        let initial: Vec<_> =
            cells.iter().map(|&cell| is_loop.then(|| self.get(&mut Builder::before(body, op), cell))).collect();
        let arguments_of = |body: &mut Body, cell: &Span| -> Vec<Value> {
            blocks.iter().filter(|_| is_loop).map(|&block| body.push_argument(block, cell.ty)).collect()
        };
        let arguments: Vec<_> = cells.iter().map(|cell| arguments_of(body, cell)).collect();

        let mut yielded = vec![Vec::new(); cells.len()];
        for (region, &block) in blocks.iter().enumerate() {
            for (position, &cell) in cells.iter().enumerate() {
                match arguments[position].get(region) {
                    Some(&argument) => self.put(cell, argument),
                    None => self.places[cell.elements()].copy_from_slice(&before[position]),
                }
            }
            self.block(body, block);
            if body.cast::<While>(op).is_none_or(|repeat| repeat.test(body) != block) {
                let b = &mut Builder::before(body, body.terminator(block));
                yielded.iter_mut().zip(cells).for_each(|(values, &cell)| values.push(self.handed_on(b, cell, is_loop)));
            }
        }
        let mut channels = scan::channels(body, op).expect("it is a loop or a branch");
        for (((&cell, initial), arguments), yielded) in cells.iter().zip(initial).zip(arguments).zip(yielded) {
            let result = body.push_result(op, cell.ty);
            self.put(cell, result);
            channels.push(Channel { initial, arguments, yielded, result });
        }
        scan::set_channels(body, op, &channels);
    }

    /// A cell at the end of a region. A loop clears its idle lanes, which might otherwise decay to subnormal numbers, on
    /// which some processors are slow.
    fn handed_on(&self, b: &mut Builder, cell: Span, is_loop: bool) -> Value {
        let value = self.get(b, cell);
        if !is_loop || !cell.ty.element().is_float() || Some(cell.count as i64) == cell.ty.count() {
            return value;
        }
        let count = b.index(cell.count as i64);
        let operands = [vector::first_lanes(b, count, cell.ty), value, zero(b, cell.ty)];
        graph::apply(b, Function::Select, &operands)
    }

    fn put(&mut self, span: Span, value: Value) {
        span.elements().zip(0..).for_each(|(element, lane)| self.places[element] = Some((value, lane)));
    }

    /// The elements of a span as one value. Any further lanes hold anything.
    fn get(&self, b: &mut Builder, span: Span) -> Value {
        let places = &self.places[span.elements()];
        let mut sources: Vec<Value> = Vec::new();
        for &(source, _) in places.iter().flatten() {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        let is_in_place = places.iter().zip(0..).all(|(place, own)| place.is_none_or(|(_, lane)| lane == own));
        let lanes = span.ty.count().unwrap_or(1) as usize;
        let are_alike = sources.iter().all(|&source| b.ty(source) == span.ty);
        match sources[..] {
            [] => zero(b, span.ty),
            [only] if are_alike && is_in_place => only,
            _ if lanes == 1 => scalar_at(b, places[0], span.ty.element()),
            [first, ..] if are_alike => {
                // Each shuffle brings in one more source, and the first also puts the lanes of `first` in place.
                let others = if sources.len() == 1 { &sources[..] } else { &sources[1..] };
                others.iter().enumerate().fold(first, |gathered, (round, &source)| {
                    let pick = |own: usize| match places.get(own).copied().flatten() {
                        Some((holder, lane)) if holder == first && round == 0 => lane,
                        Some((holder, lane)) if holder == source => lanes + lane,
                        _ => own,
                    };
                    vector::Shuffle::build(b, gathered, source, (0..lanes).map(pick).collect::<Vec<_>>())
                })
            }
            _ => {
                let mut scalars: Vec<_> = places.iter().map(|&place| scalar_at(b, place, span.ty.element())).collect();
                scalars.resize(lanes, scalars[span.count - 1]);
                vector::FromElements::build(b, &scalars, span.ty)
            }
        }
    }
}

fn zero(b: &mut Builder, ty: Type) -> Value {
    b.splat(ty, Scalar::int(ty.element(), 0))
}

fn scalar_at(b: &mut Builder, place: Place, element: Element) -> Value {
    match place {
        Some((vector, lane)) if b.ty(vector).is_vector() => vector::Extract::build(b, vector, [lane]),
        Some((scalar, _)) => scalar,
        None => zero(b, element.into()),
    }
}
