//! Lets small work share the launch before or after it, since a launch takes longer than that work does.
//!
//! ```text
//! kernel.launch %b to 1, %t to 256 { sum }            kernel.launch %b to 1, %t to 256 {
//! kernel.launch %b to 1, %t to 1 { root }       =>      sum; kernel.barrier; scan.if %t == 0 { root } }
//!
//! kernel.launch %b to 4096, %t to 256 { copy }        kernel.launch %b to 4098, %t to 256 {
//! kernel.launch %b to 2, %t to 64 { fill }      =>      scan.if %b < 4096 { copy } else scan.if %t < 64 { fill } }
//! ```
//!
//! Two launches of one block run one after the other. Two that touch no storage which the other writes run side by side.
//! A launch with an assertion stays apart, since nothing may run after that has failed.

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Op, Result, Traits};
use terrace_dialects::buffer::Resize;
use terrace_dialects::graph::Predicate;
use terrace_dialects::index;
use terrace_dialects::kernel::{Barrier, Launch, Shared};
use terrace_dialects::scan::Assert;

use super::storage::padded_bytes;
use crate::cleanup::effects::Storage;
use crate::cost::{self, machine};
use crate::support::only_if;
use crate::{Options, Pass, stages};

pub(crate) static MERGE_LAUNCHES: Pass =
    Pass::on_functions("merge-launches", "Lets small work share the launch before or after it", run)
        .takes(&stages::SCHEDULED)
        .before(&stages::PLANNED);

/// The most instructions of the smaller launch, and of the larger. Estimates: the smaller then takes few registers from
/// the larger, and kernels do not grow without end.
const MAX_INSTRUCTIONS: [i64; 2] = [512, 8192];

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for second in body.find::<Launch>() {
        let is_quiet = |op: Op| {
            let is_on_host = body.info(op).dialect() != "kernel" && body.blocks(op).is_empty();
            let reads_device = body.is::<Resize>(op);
            is_on_host && !reads_device && body.has_only_effects(op, Traits::READS | Traits::ALLOCATES)
        };
        let mut earlier = std::iter::successors(body.previous(second.op()), |&op| body.previous(op));
        let first = earlier.find(|&op| !is_quiet(op)).and_then(|op| body.cast(op));
        if let Some(first) = first.and_then(|first| Part::of(body, first))
            && let Some(second) = Part::of(body, second)
        {
            merge(body, [first, second], options.target());
        }
    }
    Ok(())
}

/// A launch that may share its kernel.
struct Part {
    launch: Launch,
    blocks: i64,
    threads: i64,
    instructions: i64,
    shared_bytes: i64,
    /// Whether all threads of a block must run it.
    has_barrier: bool,
    /// The storage outside it that it touches, and whether it may write that.
    touched: Vec<(Option<Storage>, bool)>,
}

impl Part {
    fn of(body: &Body, launch: Launch) -> Option<Self> {
        let ops = body.nested(launch.op());
        if ops.iter().any(|&op| body.is::<Assert>(op)) {
            return None;
        }
        let mut touched = Vec::new();
        for &op in &ops {
            let buffers = body.operands(op).iter().filter(|&&operand| body.ty(operand).is_memref());
            let writes = !body.has_only_effects(op, Traits::READS);
            for touch in buffers.map(|&buffer| (Storage::of(body, buffer), writes)) {
                if !touched.contains(&touch) {
                    touched.push(touch);
                }
            }
        }
        let shared = ops.iter().filter(|&&op| body.is::<Shared>(op));
        Some(Self {
            launch,
            blocks: launch.blocks(body)[0].as_constant()?,
            threads: launch.threads(body),
            instructions: cost::code_size(body, launch),
            shared_bytes: shared.filter_map(|&op| padded_bytes(body.ty(body.result(op)))).sum(),
            has_barrier: ops.iter().any(|&op| body.is::<Barrier>(op)),
            touched,
        })
    }

    fn depends_on(&self, other: &Self) -> bool {
        self.touched.iter().any(|&(storage, writes)| {
            let may_overlap = |its: Option<Storage>| Storage::may_overlap(its, storage);
            other.touched.iter().any(|&(its, it_writes)| (writes || it_writes) && may_overlap(its))
        })
    }

    /// Runs it in a block that may have more threads than it takes.
    fn run(&self, b: &mut Builder, block: &Affine, thread: &Affine, threads: i64) {
        let takes_part =
            (self.threads < threads).then(|| index::compare(b, Predicate::Lt, thread, &self.threads.into()));
        only_if(b, takes_part, |b| {
            let indices = [index::value(b, block), index::value(b, thread)];
            b.clone_block(self.launch.region(b), &indices);
        });
    }
}

fn merge(body: &mut Body, parts: [Part; 2], target: &Target) {
    let [first, second] = &parts;
    let threads = first.threads.max(second.threads);
    let [small, large] = if first.blocks < second.blocks { [first, second] } else { [second, first] };
    let captures: usize = parts.iter().map(|part| body.captures(part.launch.op()).len()).sum();
    let fits = first.shared_bytes + second.shared_bytes <= target.shared_bytes
        && captures <= machine::scalar_parameters(target)
        && first.instructions + second.instructions <= MAX_INSTRUCTIONS[1]
        && parts.iter().all(|part| part.threads == threads || !part.has_barrier);
    let is_in_turn = first.blocks == 1 && second.blocks == 1;
    let is_beside = (1..=target.multiprocessors).contains(&small.blocks)
        && small.instructions <= MAX_INSTRUCTIONS[0]
        && small.shared_bytes == 0
        && (large.threads == threads || large.blocks <= target.multiprocessors)
        && !first.depends_on(second);
    if !fits || !(is_in_turn || is_beside) {
        return;
    }

    let location = body.location(large.launch.op()).clone();
    let b = &mut Builder::before(body, second.launch);
    let blocks = if is_beside { first.blocks + second.blocks } else { 1 };
    super::launch(&mut b.located(location), blocks.into(), threads, |b, block, thread| {
        if is_beside {
            for (part, predicate, offset) in [(small, Predicate::Lt, 0), (large, Predicate::Ge, small.blocks)] {
                let is_own = index::compare(b, predicate, &block, &small.blocks.into());
                only_if(b, Some(is_own), |b| part.run(b, &(block.clone() - offset), &thread, threads));
            }
        } else {
            first.run(b, &block, &thread, threads);
            Barrier::build(b);
            second.run(b, &block, &thread, threads);
        }
    });
    parts.iter().for_each(|part| body.erase(part.launch));
}
