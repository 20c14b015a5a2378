//! Gives every buffer of static size a place, so that running the function allocates nothing for it.
//!
//! A buffer that the function returns is the caller's storage for that result. The others lie in one arena, where
//! those that are never in use together share space. The steps of a `scan.parallel` run at the same time, so its body
//! has an arena of its own.
//!
//! ```text
//!                                             %arena = buffer.arena : memref<64xi8>
//! %a = buffer.alloc [16] : memref<16xf32>     %a = buffer.view %arena at 0 : memref<16xf32>
//! %b = buffer.alloc [16] : memref<16xf32>     %b = buffer.output 0 : memref<16xf32>
//! return %b                                   return %b
//! ```

use std::collections::BTreeMap;

use terrace_core::{Block, Body, Builder, Element, Result, Type};
use terrace_dialects::buffer::{Alloc, Arena, Output, View};
use terrace_dialects::scan::Parallel;

use super::lifetimes::Lifetimes;
use super::pack::{Request, pack};
use crate::{Options, Pass};

pub(super) static PLAN_MEMORY: Pass =
    Pass::on_functions("plan-memory", "Places buffers of static size in the results or in one arena", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    for (position, returned) in body.yielded(entry).to_vec().into_iter().enumerate() {
        if let Some(alloc) = body.producer::<Alloc>(returned).filter(|_| body.ty(returned).is_static()) {
            body.mutate(alloc.op(), Output::state(position));
        }
    }

    let mut arenas: BTreeMap<Block, Vec<Alloc>> = BTreeMap::new();
    for alloc in body.find::<Alloc>().into_iter().filter(|alloc| body.ty(alloc.result(body)).is_static()) {
        let parallel = body.ancestors(alloc.op()).find_map(|op| body.cast::<Parallel>(op));
        arenas.entry(parallel.map_or(entry, |parallel| parallel.region(body))).or_default().push(alloc);
    }
    if arenas.is_empty() {
        return Ok(());
    }
    let lifetimes = Lifetimes::new(body, entry);
    arenas.into_iter().try_for_each(|(block, allocs)| place(body, block, &allocs, &lifetimes))
}

/// Turns `allocs` into views of a new arena at the top of `block`.
fn place(body: &mut Body, block: Block, allocs: &[Alloc], lifetimes: &Lifetimes) -> Result<()> {
    let request = |&alloc: &Alloc| Request {
        bytes: bytes(body, alloc),
        lifetime: lifetimes.of(alloc.result(body)).unwrap_or_default(),
    };
    let requests: Vec<_> = allocs.iter().map(request).collect();
    let Some(packing) = pack(&requests).filter(|packing| packing.bytes <= Type::MAX_ELEMENTS as u64) else {
        let largest = allocs.iter().copied().max_by_key(|&alloc| bytes(body, alloc)).expect("there are buffers");
        let error = body.error(largest, "the function needs more than 2^48 bytes of memory");
        return Err(error.with_note(format!("its largest buffer takes {} bytes", bytes(body, largest))));
    };

    let top = body.first(block).expect("the block has a terminator");
    let ty = Type::memref([packing.bytes as i64], Element::I8);
    let arena = Arena::build(&mut Builder::before(body, allocs[0]).moved_before(top), ty);
    for (alloc, offset) in allocs.iter().zip(packing.offsets) {
        body.mutate(alloc.op(), View::state(arena, offset as usize));
    }
    Ok(())
}

fn bytes(body: &Body, alloc: Alloc) -> u64 {
    let ty = body.ty(alloc.result(body));
    (ty.count().expect("the shape is static") as u64).saturating_mul(ty.element().bytes() as u64)
}
