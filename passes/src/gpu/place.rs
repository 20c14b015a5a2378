//! Moves all arrays, and the work on them, to the device.
//!
//! ```text
//!                                          kernel.upload %x, %on_device
//! %sum = scan.for ... load %x ...          scan.parallel %i to 1 { %sum = scan.for ...; buffer.store %sum, %cell[] }
//! nest { ... %sum ... }              =>    nest { ... buffer.load %cell[] ... }
//! return %y                                kernel.download %y, %on_host
//! ```
//!
//! Arguments go up once and results come down once, so there is no round trip and no transfer in a loop. A large nest and
//! a `scan.parallel` are a kernel each. A run of small nests, scalar work and loops of such becomes one kernel of one
//! block. The host drives the other loops and branches, and keeps the scalars that follow from sizes and small arguments.
//! It expects what `expand-copies` leaves. A function that has been placed is left as it is.

use rustc_hash::FxHashSet;
use terrace_core::pass::Target;
use terrace_core::{Attribute, Block, Body, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Alloc, Load};
use terrace_dialects::kernel;
use terrace_dialects::scan::Parallel;
use terrace_dialects::structured::Nest;

use super::cells::{self, Residence};
use super::instances::{Instances, is_self_contained};
use super::storage::Order;
use super::transfers::move_storage;
use super::{MAX_TEAM_POINTS, recurrences};
use crate::bufferize::resolve;
use crate::cost::{machine, points};
use crate::support::{Access, redirect};
use crate::{Options, Pass, PassOption, stages};

pub(crate) static PLACE_ON_DEVICE: Pass = Pass::on_functions(
    "place-on-device",
    "Moves arrays and the work on them to the device, and inserts transfers",
    run,
)
.takes(&stages::BUFFERS)
.before(&stages::PLANNED)
.with_options(&[PassOption::flag("reassociate", true, "Whether a recurrence of floats may be regrouped")]);

/// The most points of a nest that is not worth a launch of its own. An estimate: eight for each thread of a block.
const MAX_SMALL_POINTS: i64 = 2048;

pub(super) fn is_placed(body: &Body) -> bool {
    let shows_it = |op: Op| body.info(op).dialect() == "kernel" || kernel::is_on_device(body, op);
    kernel::threads(body).is_some() || body.walk().into_iter().any(shows_it)
}

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let Some(entry) = body.entry().filter(|_| !is_placed(body)) else { return Ok(()) };
    bypass_views(body);
    let residence = cells::keep_states_on_device(body, entry);
    let mut placer = Placer {
        order: Order::of(body),
        residence,
        target: *options.target(),
        reassociate: options.flag("reassociate"),
        kernels: Vec::new(),
    };
    placer.block(body, entry)?;
    cells::pass_scalars(body, &placer.kernels);
    move_storage(body, entry, &placer.kernels);
    Ok(())
}

/// Makes loads and stores name what their views are of, since the host would have to read an offset that is on the device.
fn bypass_views(body: &mut Body) {
    for op in body.walk().into_iter().rev() {
        if let Some(access) = Access::of(body, op).filter(|access| body.ty(access.value(body)).is_scalar()) {
            let (base, index) = resolve(body, access.buffer, access.index);
            redirect(body, op, base, &index);
        } else if body.has(op, Traits::VIEW) && body.is_dead(op) {
            body.erase(op);
        }
    }
}

/// Whether one block should run an op with regions.
pub(super) fn fits_one_block(body: &Body, op: Op) -> bool {
    let limit = if body.is::<Nest>(op) { MAX_SMALL_POINTS } else { MAX_TEAM_POINTS };
    let mut nests = body.with_nested(op).filter_map(|op| body.cast::<Nest>(op));
    nests.all(|nest| points(&nest.sizes(body)).is_some_and(|points| points <= limit)) && is_self_contained(body, op)
}

/// Whether some ops give a size to a buffer inside another, which the host makes before that one's kernel starts.
fn is_sized_by(body: &Body, op: Op, others: &[Op]) -> bool {
    let allocations = body.nested(op).into_iter().filter(|&nested| body.is::<Alloc>(nested));
    allocations
        .flat_map(|alloc| body.operands(alloc))
        .any(|&size| body.definer(size).is_some_and(|it| others.contains(&it)))
}

struct Placer {
    order: Order,
    residence: Residence,
    target: Target,
    reassociate: bool,
    /// The nests and parallel loops that the host launches.
    kernels: Vec<Op>,
}

impl Placer {
    fn block(&mut self, body: &mut Body, block: Block) -> Result<()> {
        let (mut run, mut inputs) = (Vec::new(), FxHashSet::<Value>::default());
        for op in body.op_list(block) {
            if self.residence.is_serial_work(op) {
                // A loop that all threads may share gets a kernel with little else.
                let is_shared_out = recurrences::is_parallel(body, op, self.reassociate);
                if is_sized_by(body, op, &run)
                    || (is_shared_out && !run.iter().all(|&op| recurrences::may_precede(body, op)))
                {
                    self.finish(body, std::mem::take(&mut run))?;
                    inputs.clear();
                }
                run.push(op);
                inputs.extend(body.operands(op).iter().filter(|&&it| self.residence.is_passed(body, it)));
                if !is_shared_out && inputs.len() < machine::scalar_parameters(&self.target) {
                    continue;
                }
            } else if body.blocks(op).is_empty() && !body.has(op, Traits::TERMINATOR) && self.may_go_first(body, op) {
                // The run is gathered where its last op stands, so this one never comes between its ops.
                continue;
            }
            inputs.clear();
            self.finish(body, std::mem::take(&mut run))?;
            if body.parent(op) != Some(block) {
                continue;
            }
            if body.is::<Nest>(op) || body.is::<Parallel>(op) || super::indexing::is_indexing(body, op) {
                self.kernels.push(op);
            } else if self.residence.is_driven(op) {
                body.blocks(op).to_vec().into_iter().try_for_each(|region| self.block(body, region))?;
            }
        }
        Ok(())
    }

    /// Whether an op of the host need not wait for the run before it.
    fn may_go_first(&self, body: &Body, op: Op) -> bool {
        let is_quiet = body.is_pure(op) || body.is::<Alloc>(op) || body.is::<Load>(op);
        is_quiet && !body.operands(op).iter().any(|&operand| self.residence.is_on_device(operand))
    }

    fn finish(&mut self, body: &mut Body, run: Vec<Op>) -> Result<()> {
        let Some(&first) = run.first() else { return Ok(()) };
        let Some(instance) = Instances::of(body, &run, None, i64::MAX, &self.order, &self.target) else {
            let op = run.into_iter().find(|&op| !is_self_contained(body, op)).unwrap_or(first);
            return Err(body.error(op, "a kernel cannot hold this op; it needs what `expand-copies` leaves"));
        };
        self.kernels.push(instance.build(body));
        Ok(())
    }
}

pub(super) fn mark(body: &mut Body, buffer: Value) {
    body.set_attribute(body.definer(buffer).expect("an op gives the storage"), kernel::DEVICE, Attribute::Unit);
}
