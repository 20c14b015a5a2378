//! Gives a place to the buffers of a function.
//!
//! A buffer that the function returns is the caller's storage for that result. Those of static size lie in one arena,
//! where buffers that are never in use together share space. The steps of a `scan.parallel` run at the same time, so
//! its body has an arena of its own. Those of dynamic size are left to `symbolic`.
//!
//! ```text
//!                                             %arena = buffer.arena : memref<64xi8>
//! %a = buffer.alloc [16] : memref<16xf32>     %a = buffer.view %arena[0] : memref<16xf32>
//! %b = buffer.alloc [16] : memref<16xf32>     %b = buffer.output 0 : memref<16xf32>
//! return %b                                   return %b
//! ```

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use terrace_core::{Attribute, Block, Body, Builder, Element, Result, Type, Value};
use terrace_dialects::buffer::{Alloc, Arena, Output, View};
use terrace_dialects::scan::Parallel;
use terrace_dialects::{index, kernel};

use super::lifetimes::Lifetimes;
use super::symbolic;
use crate::cost::{self, machine};
use crate::packing::{self, Packing, Request};
use crate::{Options, Pass, PassOption, stages};

pub(crate) static PLAN_MEMORY: Pass =
    Pass::on_functions("plan-memory", "Places buffers in the results or in an arena", run)
        .takes(&stages::BUFFERS)
        .leaves(&stages::PLANNED)
        .with_options(&[
            PassOption::int("effort", 0, 0..=i64::MAX, "How many steps to search for a tighter packing"),
            PassOption::flag("share", true, "Whether buffers that are never in use together may share space"),
        ]);

/// All sizes and offsets are multiples of this. It is the alignment that a GPU's widest access needs.
const GRAIN: u64 = 16;
/// Buffers of fewer bytes are packed closely, so that many share a cache line. An estimate: padding would add over a
/// tenth to them.
const SMALL: u64 = 256;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    // A kernel's own buffers are meant for registers.
    let Some(entry) = body.entry().filter(|_| kernel::threads(body).is_none()) else { return Ok(()) };
    for (position, returned) in body.yielded(entry).to_vec().into_iter().enumerate() {
        if let Some(alloc) = body.producer::<Alloc>(returned) {
            let sizes = dynamic_sizes(body, alloc);
            body.mutate(alloc.op(), Output::state(&sizes, position));
        }
    }

    let (mut arenas, mut dynamic) = (BTreeMap::<Block, Vec<Alloc>>::new(), Vec::new());
    for alloc in body.find::<Alloc>() {
        let parallel = body.ancestors(alloc.op()).find_map(|op| body.cast::<Parallel>(op));
        if body.ty(alloc.result(body)).is_static() {
            arenas.entry(parallel.map_or(entry, |parallel| parallel.region(body))).or_default().push(alloc);
        } else if parallel.is_none() {
            dynamic.push(alloc);
        }
    }
    if arenas.is_empty() && dynamic.is_empty() {
        return Ok(());
    }
    // An offset is a signed integer as wide as an address.
    let address_bits = 8 * options.target().pointer_bytes as u32 - 1;
    let planner = Planner {
        lifetimes: options.flag("share").then(|| body.analysis()),
        effort: options.int("effort") as u64,
        max_bytes: (Type::MAX_ELEMENTS as u64).min(1 << address_bits),
        cache_line: machine::cache_line(options.target()),
    };
    symbolic::place(body, dynamic, &planner)?;
    arenas.into_iter().try_for_each(|(block, allocs)| place(body, block, &allocs, &planner))
}

pub(super) struct Planner {
    /// Without them, every buffer is always alive.
    lifetimes: Option<Arc<Lifetimes>>,
    effort: u64,
    /// A power of two.
    max_bytes: u64,
    /// The alignment of buffers that are not small.
    pub(super) cache_line: u64,
}

impl Planner {
    /// Packs some buffers, at least one, and proves the packing right.
    pub(super) fn pack(&self, body: &Body, allocs: &[Alloc], most: u64) -> Result<(Vec<Request>, Packing)> {
        let request = |alloc: &Alloc| {
            let bytes = estimated_bytes(body.ty(alloc.result(body))).min(most).next_multiple_of(GRAIN);
            let lifetime = self.lifetimes.as_ref().map_or(0..1, |lifetimes| lifetimes.range(alloc.result(body)));
            Request::new(bytes, lifetime).aligned(if bytes < SMALL { GRAIN } else { self.cache_line })
        };
        let requests: Vec<_> = allocs.iter().map(request).collect();
        let fits = |packing: &Packing| packing.bytes() <= self.max_bytes;
        let Some(packing) = packing::pack(&requests, self.effort).filter(fits) else {
            let bytes = |alloc: Alloc| estimated_bytes(body.ty(alloc.result(body)));
            let largest = allocs.iter().copied().max_by_key(|&alloc| bytes(alloc)).expect("there are buffers");
            let error = body
                .error(largest, format!("the function needs more than 2^{} bytes of memory", self.max_bytes.ilog2()));
            return Err(error.with_note(format!("its largest buffer takes {} bytes", bytes(largest))));
        };
        packing::check(&requests, packing.offsets())
            .map_err(|violation| body.error(body.root(), format!("the memory plan is wrong: {violation}")))?;
        Ok((requests, packing))
    }
}

/// Turns `allocs` into views of a new arena at the top of `block`.
fn place(body: &mut Body, block: Block, allocs: &[Alloc], planner: &Planner) -> Result<()> {
    let (_, packing) = planner.pack(body, allocs, u64::MAX / 2)?;
    // A buffer that is never used was given no room, but its view must still fit.
    let largest = allocs.iter().map(|alloc| estimated_bytes(body.ty(alloc.result(body)))).max().unwrap_or(0);
    let ty = Type::memref([packing.bytes().max(largest).min(Type::MAX_ELEMENTS as u64) as i64], Element::I8);
    let top = body.first(block).expect("the block has a terminator");
    let arena = Arena::build(&mut Builder::before(body, allocs[0]).moved_before(top), ty);
    inherit_device(body, arena, allocs[0]);
    for (alloc, &offset) in allocs.iter().zip(packing.offsets()) {
        body.mutate(alloc.op(), View::state(arena, &[], &[(offset as i64).into()]));
    }
    Ok(())
}

/// Puts an arena on the device if its buffers are there. Only results stay on the host then.
pub(super) fn inherit_device(body: &mut Body, arena: Value, member: Alloc) {
    if let Some(op) = body.definer(arena).filter(|_| kernel::is_on_device(body, member.op())) {
        body.set_attribute(op, kernel::DEVICE, Attribute::Unit);
    }
}

/// The size of a buffer, which is exact if its shape is static.
pub(super) fn estimated_bytes(ty: Type) -> u64 {
    (cost::elements(ty) as u64).saturating_mul(ty.element().bytes() as u64)
}

/// A value for each dynamic size of a buffer.
pub(super) fn dynamic_sizes(body: &mut Body, alloc: Alloc) -> Vec<Value> {
    let b = &mut Builder::before(body, alloc);
    let sizes = alloc.sizes(b);
    sizes.iter().filter(|size| size.as_constant().is_none()).map(|size| index::value(b, size)).collect()
}

/// Each `buffer.view` of a function just after `plan-memory`, with the time from its first use to its last.
pub fn planned_buffers(body: &Body) -> Vec<(View, Range<i64>)> {
    let lifetimes = body.analysis::<Lifetimes>();
    body.find::<View>().into_iter().map(|view| (view, lifetimes.range(view.result(body)))).collect()
}
