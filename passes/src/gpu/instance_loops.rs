//! Makes a `scan.parallel` of a loop whose steps `unbatch` has meant to be instances, and finds room for their buffers.

use std::collections::BTreeMap;

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Op, Traits, Value};
use terrace_dialects::buffer::{Alloc, Reshape, Subview};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::scan::{For, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, kernel, shape};

use super::instances::is_self_contained;
use super::storage::{self, padded_bytes};
use crate::schedule::axes::{self, Site};
use crate::support::redirect;

/// How many times over a lone thread's buffers may fill its room. An estimate: few of them are alive at once, and LLVM
/// gives the others' registers to those.
const LIVES: i64 = 8;

/// Returns whether the steps are still independent now that they share buffers. If not, the loop stays as it is.
pub(super) fn make_parallel(body: &mut Body, repeat: For, threads: i64, target: &Target) -> bool {
    let [first, count] = <[Affine; 2]>::try_from(repeat.bounds(body)).expect("a loop has two bounds");
    let is_plain = first == 0 && repeat.step(body) == 1 && body.results(repeat.op()).is_empty();
    let sites = axes::sites(body, &[repeat.op()]).filter(|_| is_plain && is_self_contained(body, repeat.op()));
    let Some(sites) = sites.filter(|sites| are_independent(body, repeat, sites)) else { return false };

    let region = body.take_blocks(repeat.op())[0];
    let holder = Parallel::build(&mut Builder::before(body, repeat), std::slice::from_ref(&count), region).op();
    body.set_attribute(holder, kernel::THREADS, threads.into());
    body.erase(repeat);

    let mut allocations: Vec<_> = body.nested(holder).into_iter().filter(|&op| body.is::<Alloc>(op)).collect();
    allocations.sort_by_key(|&op| padded_bytes(body.ty(body.result(op))).unwrap_or(i64::MAX));
    let largest = storage::room(threads, target);
    let mut room = if threads == 1 { LIVES * largest } else { largest };
    for alloc in allocations {
        match padded_bytes(body.ty(body.result(alloc))).filter(|bytes| (1..=room.min(largest)).contains(bytes)) {
            Some(bytes) => {
                room -= bytes;
                let top = body.first(region).expect("it has ops");
                if top != alloc {
                    body.move_before(alloc, top);
                }
            }
            None => expand(body, holder, alloc, &count, (threads == 1).then_some(&sites[..])),
        }
    }
    let is_constant = |body: &Body, op: Op| {
        !body.has(op, Traits::VIEW)
            && !body.is::<Alloc>(op)
            && body.results(op).iter().any(|&it| body.ty(it).is_memref())
    };
    for op in body.nested(holder) {
        if is_constant(body, op) {
            body.move_before(op, holder);
        }
    }
    storage::sink(body, holder, |body, op| body.has(op, Traits::VIEW));
    true
}

/// Whether each step has its own slab of every outer buffer that the loop writes.
fn are_independent(body: &Body, repeat: For, sites: &[Site]) -> bool {
    let mut roots = BTreeMap::<Value, Vec<&Site>>::new();
    let outer = sites.iter().filter(|site| !body.is_defined_in(site.root, repeat.op()));
    outer.for_each(|site| roots.entry(site.root).or_default().push(site));
    roots.into_iter().filter(|(_, sites)| sites.iter().any(|site| site.writes)).all(|(root, sites)| {
        let places: Vec<_> = sites.iter().map(|site| place(body, site)).collect();
        let is_common = |&(d, position): &(usize, &Option<Value>)| places.iter().all(|it| it.get(d) == Some(position));
        let common: Vec<_> =
            places[0].iter().enumerate().filter(is_common).filter_map(|(_, position)| *position).collect();
        body.producer::<Alloc>(root).is_some() && determine(body, &common, repeat.position(body))
    })
}

/// For each dimension of a site's root, the value that is its position there, if there is one.
fn place(body: &Body, site: &Site) -> Vec<Option<Value>> {
    let positions = if site.base == site.root {
        site.index.iter().cloned().map(Some).collect()
    } else {
        let mut views =
            std::iter::successors(body.definer(site.base), |&view| body.definer(*body.operands(view).first()?));
        let window = views.find(|&view| body.operands(view).first() == Some(&site.root));
        let thin = |window: Subview| {
            let extents = window.offsets(body).into_iter().zip(window.sizes(body));
            Vec::from_iter(extents.map(|(offset, size)| (size == 1).then_some(offset)))
        };
        window.and_then(|view| body.cast(view)).map(thin).unwrap_or_default()
    };
    positions.into_iter().map(|position| index::expand(body, &position?).as_value()).collect()
}

/// Whether some positions tell what a number is: they hold it, or its quotient and its remainder.
fn determine(body: &Body, positions: &[Value], number: Value) -> bool {
    let divisions = |function: Function| {
        let results = body.users(number).filter_map(|user| body.results(user).first().copied());
        results.filter_map(move |result| match graph::application(body, result)? {
            (own, &[dividend, divisor]) if own == function && dividend == number => Some((divisor, result)),
            _ => None,
        })
    };
    let has_remainder =
        |divisor: Value| divisions(Function::Rem).any(|it| it.0 == divisor && positions.contains(&it.1));
    positions.contains(&number)
        || divisions(Function::Div)
            .any(|(divisor, quotient)| has_remainder(divisor) && determine(body, positions, quotient))
}

/// Replaces a buffer that is too large for an instance by its slab of one that all share. Given the `sites` of lone
/// threads, the instances lie side by side if they can, so that the accesses of a warp are consecutive.
fn expand(body: &mut Body, holder: Op, alloc: Op, count: &Affine, sites: Option<&[Site]>) {
    let (own, instance) = (body.result(alloc), Affine::from(body.arguments(body.blocks(holder)[0])[0]));
    let (sizes, element) = (shape::sizes(&mut Builder::before(body, alloc), own), body.ty(own).element());
    let own_sites = sites.map(|sites| Vec::from_iter(sites.iter().filter(|site| site.root == own)));
    match own_sites.filter(|sites| sites.iter().all(|site| site.base == own && !body.is::<Nest>(site.op))) {
        Some(sites) => {
            let all = Alloc::of(
                &mut Builder::before(body, holder),
                &[&sizes[..], std::slice::from_ref(count)].concat(),
                element,
            );
            for site in sites {
                redirect(body, site.op, all, &[&site.index[..], std::slice::from_ref(&instance)].concat());
            }
            body.erase_dead(&body.nested(holder));
        }
        None => {
            let all = Alloc::of(
                &mut Builder::before(body, holder),
                &[std::slice::from_ref(count), &sizes[..]].concat(),
                element,
            );
            let b = &mut Builder::before(body, alloc);
            // A window of the flat whole is known to be contiguous, whatever its sizes.
            let elements = index::product(b, &sizes);
            let (first, total) = (index::mul(b, &instance, &elements), index::mul(b, count, &elements));
            let flat = Reshape::build(b, all, &[total]);
            let slab = Subview::window(b, flat, &[first], &[elements]);
            let slab = Reshape::build(b, slab, &sizes);
            b.replace(alloc, [slab]);
        }
    }
}
