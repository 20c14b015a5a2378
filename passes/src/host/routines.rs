//! Calls the runtime's routines for the ops that ask for one.
//!
//! ```text
//! %l = graph.cholesky %a : tensor<64x64xf64>  =>  %l = buffer.routine "cholesky_f64"[1, 64](%a) ... means @host0
//! ```
//!
//! The op moves into the `host.func`, so the interpreter can still run the program. The checks must be explicit already.

use terrace_core::{Affine, Body, Builder, Module, Op, Result};
use terrace_dialects::graph::{ArgSort, Fft};
use terrace_dialects::{buffer, index, shape};

use super::outline::Outliner;
use crate::{Options, Pass, Target};

pub(crate) static CALL_ROUTINES: Pass =
    Pass::on_module("call-routines", "Calls the runtime's routines for large factorizations and the like", run);

/// An interface for an op on tensors, without regions, whose sizes follow from its operands': the routine that should
/// compute it, if any.
#[derive(Clone, Copy)]
pub(crate) struct Library(pub(crate) fn(Op, &mut Builder) -> Option<Routine>);

/// See [`buffer::Call`]. The inputs are the op's operands, and the outputs its results and then the scratch space.
pub(crate) struct Routine {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Affine>,
    pub(crate) scratch_bytes: Affine,
}

/// Whether the one index of an op is dynamic. It then becomes exactly one operand, since each operand becomes an array of
/// the routine, which must know their number.
pub(crate) fn has_operand_for_index(b: &mut Builder, op: Op) -> bool {
    let Some(dynamic) = b.index_list(op, 0).pop().filter(|index| index.as_constant().is_none()) else { return false };
    let operand = index::value(b, &dynamic);
    b.set_index_list(op, 0, &[operand.into()]);
    true
}

/// Whether a target's runtime has the routines for an op that has a [`Library`].
pub(super) fn has_routine(body: &Body, op: Op, target: &Target) -> bool {
    body.is::<ArgSort>(op) || if body.is::<Fft>(op) { target.has_fft } else { target.has_factorizations }
}

fn run(module: &mut Module, options: &Options) -> Result<()> {
    Outliner::run(module, |outliner, body| {
        for op in body.walk() {
            let Some(Library(choose)) = body.interface(op) else { continue };
            if !has_routine(body, op, options.target()) {
                continue;
            }
            let b = &mut Builder::before(body, op);
            let Some(Routine { name, parameters, scratch_bytes }) = choose(op, b) else { continue };
            let sizes: Vec<_> = b.results(op).to_vec().into_iter().flat_map(|it| shape::sizes(b, it)).collect();
            outliner.replace(b, op, |b, outlined| {
                let (inputs, meaning, types) = (&outlined.arguments, &*outlined.function, &outlined.result_types);
                buffer::Routine::build(b, inputs, &parameters, &sizes, &[scratch_bytes], name, meaning, types).op()
            })?;
        }
        Ok(())
    })
}
