//! The derivatives of a scan.
//!
//! Forward mode gives each active sequence, state and trace a twin. Reverse mode makes a second scan that goes through
//! the steps from the last, with the roles turned around:
//!
//! | Forward scan | Backward scan |
//! |---|---|
//! | sequence | a trace of its rows' cotangents |
//! | state | a state, its cotangent |
//! | trace | a sequence, its cotangent |
//! | outer value | a state that accumulates its cotangent |
//!
//! A backward step starts as a copy of the forward step. `residuals` then decides which of that copy's values to store.

use terrace_core::{Affine, Builder, Context, Mapping, Op, OpType, Result, Value};
use terrace_dialects::graph::{Update, float_like};
use terrace_dialects::scan::{Scan, Sequence, State};
use terrace_dialects::{index, shape};

use super::{Derivative, Derivatives, Mode, normalize, residuals};
use crate::loops::{Editor, row_offsets, tapped_rows};

pub(super) fn register(context: &mut Context) {
    let derivative = Derivative::new(forward, reverse).with_expansion(|op, b, mode, _| {
        Ok(mode == Mode::Reverse
            && (normalize::count_steps(Scan::wrap(op), b)? || normalize::expand_taps(Scan::wrap(op), b)))
    });
    context.attach(Scan::info(), derivative);
}

fn is_active(state: &State, derivatives: &Derivatives) -> bool {
    state.previous.iter().chain([&state.result]).any(|&value| derivatives.is_active(value))
}

fn forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let mut scan = Editor::open(b, Scan::wrap(op));
    let primal = scan.parts.clone();
    for sequence in primal.sequences {
        if let Some(tangent) = derivatives.get(sequence.source) {
            let rows = scan.add_tapped_sequence(b, tangent, sequence.access);
            sequence.rows.into_iter().zip(rows).for_each(|(row, tangent)| derivatives.set(row, tangent));
        }
    }
    let states: Vec<_> = primal.states.iter().filter(|state| is_active(state, derivatives)).collect();
    for state in &states {
        let initial = derivatives.get_or_zeros(&mut b.moved_before(op), state.initial);
        let twin = scan.add_state(b, initial, state.access.clone());
        state.previous.iter().zip(&twin.previous).for_each(|(&previous, &tangent)| derivatives.set(previous, tangent));
        derivatives.set(state.result, twin.result);
    }
    let region = scan.scan.region(b);
    derivatives.forward_sweep(b, region)?;
    for (position, state) in (primal.states.len()..).zip(states) {
        scan.parts.states[position].next = derivatives.get_or_zeros(&mut scan.inside(b), state.next);
    }
    for trace in primal.traces {
        if let Some(row) = derivatives.get(trace.row).filter(|_| derivatives.is_active(trace.result)) {
            derivatives.set(trace.result, scan.add_trace(b, row, trace.row_shape, trace.backward));
        }
    }
    scan.finish(b);
    Ok(())
}

fn reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (scan, captures) = (Scan::wrap(op), derivatives.active_captures(b, op));
    let primal = scan.parts(b);
    let steps = primal.steps.clone().expect("the steps have been counted");
    let states: Vec<_> = primal.states.iter().filter(|state| is_active(state, derivatives)).collect();
    let carried = states.iter().map(|state| state.result).chain(captures.iter().copied());
    let starts: Vec<_> = carried.map(|value| derivatives.get_or_zeros(b, value)).collect();
    let read: Vec<_> =
        primal.sequences.iter().map(|sequence| tapped_rows(b, sequence, 0, &steps, sequence.access.backward)).collect();
    let row_shapes: Vec<_> =
        primal.sequences.iter().map(|sequence| shape::sizes(b, sequence.source).split_off(1)).collect();

    let mut backward = Editor::create(b, steps.clone());
    let mut mapping = Mapping::default();
    mapping.insert(primal.step, index::value(&mut backward.inside(b), &(steps.clone() - 1 - backward.parts.step)));
    for (sequence, rows) in primal.sequences.iter().zip(read) {
        mapping.insert(sequence.rows[0], backward.add_sequence(b, rows, !sequence.access.backward));
    }
    for state in &primal.states {
        let (region, ty) = (backward.scan.region(b), b.ty(state.initial));
        mapping.insert(state.previous[0], b.push_argument(region, ty));
    }
    let incoming = backward.add_states(b, &starts);
    let (of_states, of_captures) = incoming.split_at(states.len());
    let mut seeds: Vec<(Value, Value)> = states.iter().map(|state| state.next).zip(of_states.iter().copied()).collect();
    for trace in &primal.traces {
        if let Some(cotangent) = derivatives.get(trace.result) {
            seeds.push((trace.row, backward.add_sequence(b, cotangent, !trace.backward)));
        }
    }

    let mut emitted = Vec::new();
    let outer_scan = derivatives.backward_scan.replace(backward.scan.op());
    let copies = derivatives.scoped(|derivatives| {
        let b = &mut backward.inside(b);
        let copies = derivatives.recompute(b, scan.region(b), &mut mapping)?;
        captures.iter().zip(of_captures).for_each(|(&capture, &so_far)| derivatives.set(capture, so_far));
        seeds.into_iter().for_each(|(value, seed)| derivatives.accumulate(b, mapping.get(value), |_| seed));
        derivatives.reverse_sweep(b, &copies)?;
        let carried = states.iter().map(|state| mapping.get(state.previous[0])).chain(captures.iter().copied());
        for (state, value) in backward.parts.states.iter_mut().zip(carried) {
            state.next = derivatives.get_or_zeros(b, value);
        }
        for (sequence, row_shape) in primal.sequences.iter().zip(row_shapes) {
            let row = derivatives.get(mapping.get(sequence.rows[0]));
            emitted.extend(row.map(|row| (sequence, backward.add_trace(b, row, row_shape, !sequence.access.backward))));
        }
        Result::<_>::Ok(copies)
    })?;
    derivatives.backward_scan = outer_scan;
    let results: Vec<_> = backward.parts.states.iter().map(|state| state.result).collect();
    residuals::store_or_recompute(b, scan, backward, &copies, &mapping)?;

    captures.iter().zip(&results[states.len()..]).for_each(|(&capture, &total)| derivatives.set(capture, total));
    states.iter().zip(results).for_each(|(state, cotangent)| derivatives.accumulate(b, state.initial, |_| cotangent));
    for (sequence, rows) in emitted {
        derivatives.accumulate(b, sequence.source, |b| among_unread_rows(b, sequence, rows, &steps));
    }
    Ok(())
}

/// The cotangent of a sequence, given that of the rows that were read.
fn among_unread_rows(b: &mut Builder, sequence: &Sequence, rows: Value, steps: &Affine) -> Value {
    let length = shape::size(b, sequence.source, 0);
    if length == *steps {
        return rows;
    }
    let (zeros, first) =
        (float_like(b, sequence.source, 0.0), if sequence.access.backward { length - steps } else { 0.into() });
    Update::place(b, zeros, rows, &row_offsets(first, b.ty(rows).rank()))
}
