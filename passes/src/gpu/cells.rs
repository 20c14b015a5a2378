//! Which scalars live on the device, and the cells of memory in which they pass from one kernel to the next.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Block, Body, Builder, Element, Op, Traits, Type, Value};
use terrace_dialects::buffer::{self, Alloc, Load, Store};
use terrace_dialects::kernel::Read;
use terrace_dialects::scan::{self, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{graph, vector};

use super::place::fits_one_block;
use super::storage::users;
use crate::Writes;

/// The most floats that an argument or constant may have for the host to read them. It reads any integers, which may
/// decide what to launch. An estimate: so few are parameters, not data.
const MAX_HOST_FLOATS: i64 = 16;

/// Where the ops outside the kernels run.
#[derive(Default)]
pub(super) struct Residence {
    on_device: FxHashSet<Value>,
    /// The ops that one block runs, rather than the host or a whole grid.
    serial: FxHashSet<Op>,
    /// The loops and branches that the host runs around launches.
    driven: FxHashSet<Op>,
    /// Whether the host may read each argument and constant.
    readable: FxHashMap<Value, bool>,
}

impl Residence {
    pub(super) fn is_on_device(&self, value: Value) -> bool {
        self.on_device.contains(&value)
    }

    pub(super) fn is_serial_work(&self, op: Op) -> bool {
        self.serial.contains(&op)
    }

    pub(super) fn is_driven(&self, op: Op) -> bool {
        self.driven.contains(&op)
    }

    /// Whether a kernel would need a parameter for a value.
    pub(super) fn is_passed(&self, body: &Body, value: Value) -> bool {
        !self.is_on_device(value) && body.constant_value(value).is_none()
    }

    fn host_can_read(&mut self, body: &Body, buffer: Value) -> bool {
        *self.readable.entry(buffer).or_insert_with(|| {
            let (ty, is_given) =
                (body.ty(buffer), body.is_argument(buffer) || body.producer::<buffer::Constant>(buffer).is_some());
            let may_write =
                |op: Op| Writes::of(body, op).is_some() || !body.blocks(op).is_empty() || body.is::<scan::Yield>(op);
            let is_small = !ty.element().is_float() || ty.count().is_some_and(|count| count <= MAX_HOST_FLOATS);
            is_given && is_small && !users(body, buffer).into_iter().any(may_write)
        })
    }

    fn classify(&mut self, body: &Body, block: Block) {
        for op in body.ops(block).filter(|&op| !body.has(op, Traits::TERMINATOR)) {
            let is_kernel = body.is::<Nest>(op) || body.is::<Parallel>(op) || super::indexing::is_indexing(body, op);
            if !body.blocks(op).is_empty() && !fits_one_block(body, op) {
                if !is_kernel {
                    self.driven.insert(op);
                    body.blocks(op).iter().for_each(|&region| self.classify(body, region));
                }
                continue;
            }
            let mut needs_device = |op: Op| {
                let is_access = body.cast::<Load>(op).is_some_and(|load| !self.host_can_read(body, load.buffer(body)));
                is_access
                    || Writes::of(body, op).is_some()
                    || body.operands(op).iter().any(|&operand| self.is_on_device(operand))
            };
            let gives_buffer = body.results(op).iter().any(|&result| body.ty(result).is_memref());
            // A loop is not left to the host just because the host could read its inputs.
            let reads_in_loop =
                body.has(op, Traits::REPEATS) && body.nested(op).into_iter().any(|op| body.is::<Load>(op));
            if !gives_buffer && (reads_in_loop || body.with_nested(op).any(&mut needs_device)) {
                self.serial.insert(op);
                self.on_device.extend(body.results(op));
            }
        }
    }
}

/// Turns into cells the scalars that the host's loops and branches would pass on from the device, and returns where
/// everything then runs.
pub(super) fn keep_states_on_device(body: &mut Body, entry: Block) -> Residence {
    loop {
        let mut residence = Residence::default();
        residence.classify(body, entry);
        let mut is_settled = true;
        for op in body.walk().into_iter().filter(|&op| residence.is_driven(op)) {
            let is_on_device =
                |channel: &scan::Channel| channel.yielded.iter().any(|&value| residence.is_on_device(value));
            let (moved, kept): (Vec<_>, Vec<_>) =
                scan::channels(body, op).unwrap_or_default().into_iter().partition(is_on_device);
            if !moved.is_empty() {
                // Each channel is looked up afresh, since one may yield what another takes.
                moved.iter().for_each(|channel| demote(body, op, channel.result));
                let current = scan::channels(body, op).unwrap_or_default();
                let kept: Vec<_> = kept.iter().map(|channel| current[body.position(channel.result)].clone()).collect();
                scan::set_channels(body, op, &kept);
                is_settled = false;
            }
        }
        if is_settled {
            return residence;
        }
    }
}

/// Passes the value that a loop or branch gives as `result` through a cell instead.
fn demote(body: &mut Body, op: Op, result: Value) {
    let channel = scan::channels(body, op).unwrap_or_default().swap_remove(body.position(result));
    let cell = Cell::new(&mut Builder::before(body, op), result);
    channel.initial.into_iter().for_each(|initial| cell.store(&mut Builder::before(body, op), initial));
    let regions = body.blocks(op).to_vec();
    for (&region, &yielded) in regions.iter().rev().zip(channel.yielded.iter().rev()) {
        let terminator = body.terminator(region);
        cell.store(&mut Builder::before(body, terminator), yielded);
    }
    for (&region, &argument) in regions.iter().zip(&channel.arguments) {
        let first = body.first(region).expect("it has a terminator");
        let loaded = cell.load(&mut Builder::before(body, first));
        body.replace_uses(argument, loaded);
    }
    let loaded = cell.load(&mut Builder::after(body, op));
    body.replace_uses(result, loaded);
}

/// Makes each scalar that leaves a kernel do so through a cell, from which other kernels load it and the host reads it.
pub(super) fn pass_scalars(body: &mut Body, kernels: &[Op]) {
    let launched: FxHashSet<Op> = kernels.iter().copied().collect();
    // The block of the kernel that holds an op, unless the host runs the op.
    let reader = |body: &Body, op: Op| {
        let holder = body.ancestors(op).skip(1).find(|around| launched.contains(around));
        holder.map(|holder| body.blocks(holder)[0]).filter(|&region| body.ancestor_in(op, region).is_some())
    };
    for &kernel in kernels.iter().filter(|&&kernel| body.is::<Parallel>(kernel)).collect::<Vec<_>>() {
        let region = body.blocks(kernel)[0];
        let outer_uses = |body: &Body, value: Value| {
            Vec::from_iter(body.uses(value).iter().copied().filter(|it| body.ancestor_in(it.op(), region).is_none()))
        };
        let values = body.ops(region).flat_map(|op| body.results(op)).copied();
        let leaving: Vec<_> = values.filter(|&value| !outer_uses(body, value).is_empty()).collect();
        let is_for_kernels = |&value: &Value| outer_uses(body, value).iter().all(|it| reader(body, it.op()).is_some());
        let for_kernels: Vec<_> = leaving.iter().copied().filter(is_for_kernels).collect();
        let mut cells = Cell::side_by_side(&mut Builder::before(body, kernel), &for_kernels);

        for value in leaving {
            let (uses, end) = (outer_uses(body, value), body.terminator(region));
            let cell = cells.remove(&value).unwrap_or_else(|| Cell::new(&mut Builder::before(body, kernel), value));
            cell.store(&mut Builder::before(body, end), value);
            let mut copies = FxHashMap::default();
            for usage in uses {
                let reader = reader(body, usage.op());
                let copy =
                    *copies.entry(reader).or_insert_with(|| match reader.and_then(|region| body.first(region)) {
                        Some(top) => cell.load(&mut Builder::before(body, top)),
                        None => cell.read(&mut Builder::after(body, kernel)),
                    });
                body.set_operand(usage.op(), usage.position(), copy);
            }
        }
    }
}

/// The type in which an element travels, which no later pass changes.
pub(super) fn carrier(element: Element) -> Element {
    if element.is_half() || element.is_unsigned() { element.to_signed() } else { element }
}

/// The same bits as another type.
pub(super) fn reinterpret(b: &mut Builder, value: Value, element: Element) -> Value {
    if b.ty(value).element() == element { value } else { graph::bitcast(b, value, element) }
}

/// Memory for a scalar, or for each lane of a vector: a buffer, and an index there.
struct Cell {
    lanes: Vec<(Value, Vec<Affine>)>,
    ty: Type,
}

impl Cell {
    /// A cell that the host can read.
    fn new(b: &mut Builder, like: Value) -> Self {
        let ty = b.ty(like);
        let lanes = (0..ty.count().unwrap_or(1)).map(|_| (Alloc::of(b, &[], carrier(ty.element())), Vec::new()));
        Self { lanes: lanes.collect(), ty }
    }

    /// Cells for some values in one buffer for each type, since a kernel can take only so many buffers.
    fn side_by_side(b: &mut Builder, values: &[Value]) -> FxHashMap<Value, Self> {
        let (mut cells, mut rest) = (FxHashMap::default(), values.to_vec());
        while let Some(&first) = rest.first() {
            let element = carrier(b.ty(first).element());
            let alike: Vec<_> = rest.extract_if(.., |&mut it| carrier(b.ty(it).element()) == element).collect();
            let types = b.types(&alike);
            let count: i64 = types.iter().map(|ty| ty.count().unwrap_or(1)).sum();
            let buffer = Alloc::of(b, &[count.into()], element);
            let mut places = (0..count).map(|place| (buffer, vec![place.into()]));
            for (value, ty) in alike.into_iter().zip(types) {
                cells.insert(
                    value,
                    Self { lanes: places.by_ref().take(ty.count().unwrap_or(1) as usize).collect(), ty },
                );
            }
        }
        cells
    }

    fn store(&self, b: &mut Builder, value: Value) {
        for (lane, (buffer, index)) in self.lanes.iter().enumerate() {
            let scalar = if self.ty.is_vector() { vector::Extract::build(b, value, [lane]) } else { value };
            let bits = reinterpret(b, scalar, carrier(self.ty.element()));
            Store::build(b, bits, *buffer, index);
        }
    }

    fn load(&self, b: &mut Builder) -> Value {
        self.fetch(b, Load::element)
    }

    fn read(&self, b: &mut Builder) -> Value {
        self.fetch(b, |b, buffer, _| Read::build(b, buffer))
    }

    fn fetch(&self, b: &mut Builder, get: impl Fn(&mut Builder, Value, &[Affine]) -> Value) -> Value {
        let lane = |(buffer, index): &(Value, Vec<Affine>)| {
            let bits = get(b, *buffer, index);
            reinterpret(b, bits, self.ty.element())
        };
        let lanes: Vec<_> = self.lanes.iter().map(lane).collect();
        if self.ty.is_vector() { vector::FromElements::build(b, &lanes, self.ty) } else { lanes[0] }
    }
}
