//! Computes a table over all rows and keys, such as a causal mask, where a chain reads it.

use terrace_core::{Body, Builder, Mapping, Op, Traits, Value};
use terrace_dialects::buffer::{Alloc, Dim, Load, Store};
use terrace_dialects::index;
use terrace_dialects::structured::Nest;

use super::chain::Chain;
use crate::cost::code_size;
use crate::gpu::products::matrices::axes;
use crate::gpu::storage::users;
use crate::schedule::axes::{Site, sites};

/// The most instructions that an element of a table may take. An estimate: about as many as an exponential.
const MAX_INSTRUCTIONS: i64 = 16;

pub(super) fn recompute(body: &mut Body, chain: &Chain) {
    let [rows, ..] = axes(&chain.products[0]);
    for link in &chain.links[1..] {
        let indices = body.arguments(link.nest.region(body)).to_vec();
        for site in sites(body, &[link.nest.op()]).unwrap_or_default() {
            let moves_along = |first: usize| {
                link.along(first).is_some_and(|d| site.index.iter().any(|i| i.coefficient(indices[d]) != 0))
            };
            if !site.writes && moves_along(chain.key) && rows.iter().any(|&row| moves_along(row)) {
                filler(body, &site).inspect(|store| inline(body, store, &site));
            }
        }
    }
}

/// The one store that fills the buffer of a load, if its nest is cheap, does nothing else and may run later as well.
fn filler(body: &Body, load: &Site) -> Option<Site> {
    body.producer::<Alloc>(load.root)?;
    let &[store] = &other_than_reads(body, load.root)[..] else { return None };
    let nest: Nest = body.cast(body.parent_op(store).filter(|_| body.is::<Store>(store))?)?;
    let (region, sizes) = (nest.region(body), nest.sizes(body));
    let (mut stores, loads): (Vec<_>, Vec<_>) = sites(body, &[nest.op()])?.into_iter().partition(|site| site.writes);
    let site = stores.pop().filter(|site| stores.is_empty() && site.base == load.base)?;

    let is_indexed = |(&own, size): (&Value, _)| size == 1 || site.index.contains(&own.into());
    let is_filler = body.arguments(region).iter().zip(sizes).all(is_indexed)
        && body.ops(region).all(|op| op == store || body.has_only_effects(op, Traits::READS))
        && loads.iter().all(|input| body.is_argument(input.root) && other_than_reads(body, input.root).is_empty())
        && body.ty(body.operands(store)[0]) == body.ty(body.result(load.op))
        && body.following(nest.op()).any(|op| body.is_within(load.op, op));
    (is_filler && code_size(body, nest) <= MAX_INSTRUCTIONS).then_some(site)
}

fn other_than_reads(body: &Body, buffer: Value) -> Vec<Op> {
    users(body, buffer).into_iter().filter(|&op| !body.is::<Load>(op) && !body.is::<Dim>(op)).collect()
}

/// Replaces a load by the computation of what was stored there.
fn inline(body: &mut Body, store: &Site, load: &Site) {
    let nest = store.nest.expect("a nest fills the table");
    let (region, b) = (nest.region(body), &mut Builder::before(body, load.op));
    let mut mapping = Mapping::default();
    for own in b.arguments(region).to_vec() {
        let position = store.index.iter().position(|i| i.as_value() == Some(own));
        mapping.insert(own, index::value(b, &position.map_or(0.into(), |d| load.index[d].clone())));
    }
    for op in
        b.op_list(region).into_iter().filter(|&op| op != store.op && !b.has(op, Traits::TERMINATOR)).collect::<Vec<_>>()
    {
        b.clone_op(op, &mut mapping);
    }
    let element = mapping.get(b.operands(store.op)[0]);
    b.replace(load.op, [element]);
    if users(b, store.root) == [store.op] {
        b.erase(nest);
    }
}
