//! Drops additions of zeros, for `add-into-windows`.
//!
//! `%x + 0` is `%x` unless `%x` holds a -0. A sum is -0 only if both its terms are, so a loop's state that is only added
//! to, and only cleared, holds none once it has held none. Where nothing is known of how such a state starts, the loop
//! looks at it until then:
//!
//! ```text
//! scan.for state(%x = %start) {          scan.for state(%x = %start, %seen = false) {
//!   %y = graph.add %x, %zeros      =>      %is_free = %seen or no element of %x is -0
//!                                          %y = scan.if %is_free { yield %x } else { yield %x + %zeros }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Body, Builder, Op, Scalar, Value};
use terrace_dialects::build::formula::{Operand, formula};
use terrace_dialects::graph::{self, Add, Extract, Function, Not, Reduce};
use terrace_dialects::scan::{self, Channel};

use super::{is_large, loops_around};
use crate::cleanup::passes_on_no_negative_zero;
use crate::support::when;

/// Whether all the elements of a value are +0, or all are -0.
pub(super) fn is_zeros(body: &Body, value: Value) -> bool {
    graph::uniform(body, value).is_some_and(|number| number.to_f64() == 0.0)
}

/// Drops what it can of some additions whose right operands are zeros.
pub(super) fn drop_additions(body: &mut Body, additions: &[Add]) {
    if additions.is_empty() {
        return;
    }
    let free = without_negative_zero(body, body.root(), &FxHashSet::default(), None);
    let mut free_with: FxHashMap<Value, FxHashSet<Value>> = FxHashMap::default();
    let (mut idle, mut conditional) = (Vec::new(), Vec::new());
    for &add in additions {
        let (whole, zero) = (add.lhs(body), graph::uniform(body, add.rhs(body)));
        if free.contains(&whole) || zero == Function::Add.identity(body.ty(whole).element()) {
            idle.push(add);
        } else if let Some(repeat) = loops_around(body, add.op()).last().filter(|_| is_large(body, whole)) {
            let states = scan::channels(body, repeat).unwrap_or_default().into_iter();
            let mut alike = states.filter_map(|state| state.arguments.last().copied()).filter(|&state| {
                let sees_state = body.scope(state).is_some_and(|step| body.ancestor_in(add.op(), step).is_some());
                sees_state && body.ty(state) == body.ty(whole)
            });
            let deciding = alike.find(|&state| {
                let free =
                    free_with.entry(state).or_insert_with(|| without_negative_zero(body, repeat, &free, Some(state)));
                free.contains(&state) && free.contains(&whole)
            });
            conditional.extend(deciding.map(|state| (add, repeat, state)));
        }
    }

    for add in idle {
        let (whole, zeros) = (add.lhs(body), body.definer(add.rhs(body)));
        Builder::before(body, add).replace(add, [whole]);
        body.erase_dead(zeros.as_slice());
    }
    let mut flags = FxHashMap::default();
    for (add, repeat, state) in conditional {
        let is_free = *flags.entry(state).or_insert_with(|| watch(body, repeat, state));
        let b = &mut Builder::before(body, add);
        let (whole, zeros, may_change) = (add.lhs(b), add.rhs(b), Not::build(b, is_free));
        let sum = when(b, Some(may_change), &[whole], |b| vec![Add::build(b, whole, zeros)]);
        b.replace(add, sum);
    }
}

/// The values that hold no -0, among `known` and those inside an op, if the state `assumed` starts with none.
///
/// It starts from all of them, and strikes out those that may hold one until nothing changes.
fn without_negative_zero(
    body: &Body,
    holder: Op,
    known: &FxHashSet<Value>,
    assumed: Option<Value>,
) -> FxHashSet<Value> {
    // For each value, the values that flow into it if it belongs to a loop or branch.
    let mut candidates: Vec<(Value, Option<Vec<Value>>)> = Vec::new();
    for op in body.with_nested(holder) {
        let Some(channels) = scan::channels(body, op) else {
            candidates.extend(body.results(op).iter().map(|&result| (result, None)));
            continue;
        };
        for Channel { initial, arguments, mut yielded, result, .. } in channels {
            yielded.extend(initial.filter(|_| arguments.last().copied() != assumed));
            candidates.extend(arguments.into_iter().chain([result]).map(|value| (value, Some(yielded.clone()))));
        }
    }
    let mut free = known.clone();
    free.extend(candidates.iter().map(|candidate| candidate.0));
    loop {
        let before = candidates.len();
        candidates.retain(|(value, sources)| {
            let stays = match sources {
                Some(sources) => sources.iter().all(|source| free.contains(source)),
                None => passes_on_no_negative_zero(body, *value, &mut |source| free.contains(&source)),
            };
            if !stays {
                free.remove(value);
            }
            stays
        });
        if candidates.len() == before {
            return free;
        }
    }
}

/// Gives a loop's step a flag that says whether a state is free of -0, which it then stays.
fn watch(body: &mut Body, repeat: Op, state: Value) -> Value {
    let start = body.scope(state).and_then(|step| body.first(step)).expect("the step has ops");
    let b = &mut Builder::before(body, start);
    let (no, yes) = (b.constant(Scalar::from(false)), b.constant(Scalar::from(true)));
    let mut channels = scan::channels(b, repeat).expect("a loop has channels");
    let mut seen = Channel::new(b, repeat, Some(no), vec![no]);
    let is_unknown = Not::build(b, seen.arguments[seen.arguments.len() - 1]);
    seen.yielded = when(b, Some(is_unknown), &[yes], |b| {
        let differs = formula(b, [state], |[x]| x.bits().ne((-0.0).beside(x).bits()));
        let all = Reduce::with(b, Function::And, differs, yes, (0..b.ty(state).rank()).collect());
        vec![Extract::build(b, all, &[])]
    });
    let is_free = seen.yielded[0];
    channels.push(seen);
    scan::set_channels(b, repeat, &channels);
    is_free
}
