//! The rule for `chlo.scan`, which is a `scan.scan` once its dimension comes first.

use terrace_core::{Affine, Builder, Result, Value, bail};
use terrace_dialects::build::tensors::{cast, move_axis};
use terrace_dialects::scan::Access;
use terrace_dialects::scan::Editor;
use terrace_dialects::shape;

use super::convert::rules;
use crate::ops::chlo;

rules! {
    chlo::Scan => scan,
}

fn scan(op: chlo::Scan, b: &mut Builder) -> Result<Vec<Value>> {
    let (dimension, backward) = (op.dimension(b), op.is_reverse(b));
    let sequences = op.inputs(b).into_iter().map(|input| move_axis(b, input, dimension, 0));
    let sequences = sequences.collect::<Result<Vec<_>>>()?;
    let steps = match sequences.first() {
        Some(&sequence) => shape::size(b, sequence, 0),
        None if let Some(steps) = b.attribute(op.op(), "scan_dim_size").and_then(|size| size.as_int()) => steps.into(),
        None => bail!("it needs an input or a `scan_dim_size`"),
    };
    let (step, inits) = (op.step(b), op.inits(b));
    let outputs = b.yielded(step).len() - inits.len();
    let row_shapes = b.types(&b.yielded(step)[..outputs]).into_iter().map(|row| {
        let sizes = row.shape().iter().map(|size| size.get().map(Affine::from));
        sizes.collect::<Option<Vec<_>>>()
    });
    let Some(row_shapes) = row_shapes.collect::<Option<Vec<_>>>() else {
        bail!("the slices of its outputs must have static shapes");
    };

    let mut scan = Editor::create(b, steps);
    let mut arguments = Vec::from_iter(sequences.iter().map(|&sequence| scan.add_sequence(b, sequence, backward)));
    arguments.extend(inits.iter().map(|&init| scan.add_state(b, init, Access::default()).previous[0]));
    let returned = scan.inside(b).clone_block(step, &arguments);
    for (position, &next) in returned[outputs..].iter().enumerate() {
        let shape = b.ty(inits[position]).shape();
        scan.parts.states[position].next = cast(&mut scan.inside(b), next, shape)?;
    }
    let traces = returned.into_iter().zip(row_shapes).map(|(row, shape)| scan.add_trace(b, row, shape, backward));
    let traces = Vec::from_iter(traces);
    let states = scan.finish(b).states;
    let outputs = traces.into_iter().map(|trace| move_axis(b, trace, 0, dimension));
    outputs.chain(states.iter().map(|state| Ok(state.result))).collect()
}
