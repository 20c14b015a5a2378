//! Keeps in a state what one step stores and the next loads, so that the recurrence does not wait for memory.
//!
//! ```text
//! scan.for %i = 1 to 9 {                     scan.for %i = 1 to 9 state(%last = load %y[0]) {
//!   store f(load %y[%i - 1]), %y[%i]    =>     store f(%last), %y[%i]
//! }                                            scan.yield f(%last) }
//! ```

use terrace_core::{Affine, Body, Builder, Scalar};
use terrace_dialects::buffer::Load;
use terrace_dialects::graph::Predicate;
use terrace_dialects::index;
use terrace_dialects::scan::{Assert, For};

use super::plan::Accesses;
use crate::support::{Access, when};

pub(super) fn carry_last_stores(body: &mut Body, repeat: For) {
    // The first load moves ahead of the loop, and so ahead of any check of it.
    if body.nested(repeat.op()).into_iter().any(|op| body.is::<Assert>(op)) {
        return;
    }
    while let Some([load, store]) = neighbours(body, repeat) {
        let (position, bounds, ty) = (repeat.position(body), repeat.bounds(body), body.ty(load.value(body)));
        let at_first =
            |index: &Affine| index.substitute(|it| if it == position { bounds[0].clone() } else { it.into() });
        let first = Vec::from_iter(load.index.iter().map(at_first));
        let b = &mut Builder::before(body, repeat);
        let (has_steps, unused) =
            (index::compare(b, Predicate::Lt, &bounds[0], &bounds[1]), b.constant(Scalar::int(ty.element(), 0)));
        let start = when(b, Some(has_steps), &[unused], |b| vec![Load::element(b, load.buffer, &first)]);

        let region = repeat.region(body);
        let (initial, next) =
            ([repeat.initial(body), start].concat(), [body.yielded(region), &[store.value(body)]].concat());
        let state = body.push_argument(region, ty);
        body.push_result(repeat.op(), ty);
        body.set_operands(repeat.op(), 0, &initial);
        body.set_operands(body.terminator(region), 0, &next);
        Builder::before(body, load.op).replace(load.op, [state]);
    }
}

/// A load at each step, and the store that wrote its element at the step before. No other store may touch that.
fn neighbours(body: &Body, repeat: For) -> Option<[Access; 2]> {
    let (region, position) = (repeat.region(body), repeat.position(body));
    let accesses = Accesses::of(body, repeat, &body.op_list(region));
    let walks = |access: &Access| {
        let mut varying = access.index.iter().flat_map(|index| accesses.varying_terms(index));
        body.parent(access.op) == Some(region)
            && !body.is_defined_in(access.buffer, repeat.op())
            && access.moves_with(position)
            && varying.all(|(term, _)| term == position)
    };
    accesses.all.iter().filter(|load| !load.writes && walks(load)).find_map(|load| {
        let mut stores = accesses.all.iter().filter(|store| store.writes && !accesses.are_disjoint(load, store));
        let store = stores.next().filter(|store| store.buffer == load.buffer && walks(store))?;
        let at_next_step = load.index.iter().map(|index| index.clone() + index.coefficient(position));
        let is_neighbour = stores.next().is_none() && at_next_step.eq(store.index.iter().cloned());
        is_neighbour.then_some([Access::of(body, load.op)?, Access::of(body, store.op)?])
    })
}
