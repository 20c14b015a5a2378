//! Which routine of the runtime computes a Fourier transform, and how one is simplified.

use terrace_core::{Builder, Context, OpType, Rewriter, Rewritten};
use terrace_dialects::graph::{Fft, uniform};
use terrace_dialects::{index, shape};

use crate::host::routines::{Library, Routine, has_operand_for_index};

pub(super) fn register(context: &mut Context) {
    context.attach(Fft::info(), Library(|op, b| Some(routine(Fft::wrap(op), b))));
    context.canonicalizations_mut().add(real_signal);
}

fn routine(op: Fft, b: &mut Builder) -> Routine {
    let (parts, dimension) = (op.parts(b), op.dimension(b));
    let name = match &op.length(b)[..] {
        [] if parts.len() == 1 => "rfft",
        [] => "fft",
        _ if has_operand_for_index(b, op.op()) => "dynamic_irfft",
        _ => "irfft",
    };
    let sizes = shape::sizes(b, parts[0]);
    let lines =
        [index::product(b, &sizes[..dimension]), op.signal_length(b), index::product(b, &sizes[dimension + 1..])];
    let flags = [op.inverse(b), op.half(b), op.scaled(b)].map(|flag| i64::from(flag).into());
    Routine {
        name: format!("{name}_{}", b.ty(parts[0]).element()),
        parameters: [lines, flags].concat(),
        scratch_bytes: 0.into(),
    }
}

/// A signal whose imaginary part is zero takes half the work.
fn real_signal(op: Fft, r: &mut Rewriter) -> Option<Rewritten> {
    let [real, imag] = op.parts(r)[..] else { return None };
    if op.half(r) || uniform(r, imag).is_none_or(|number| number.bits() != 0) {
        return None;
    }
    // The op would no longer check that dynamic parts have one shape.
    if !r.ty(real).is_static() {
        return None;
    }
    let simpler = Fft::state(&[real], &[], op.dimension(r), op.inverse(r), false, op.scaled(r));
    Some(r.turn_into(op, simpler))
}
