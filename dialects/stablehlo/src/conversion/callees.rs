//! Copies functions to where a rule needs to see inside them: a rule is given one function, and makes combiners and
//! comparators, which cannot hold calls.

use terrace_core::op::{AttributeValue, Symbol};
use terrace_core::text::SymbolName;
use terrace_core::{Attribute, Body, Builder, Module, Op, Result, Traits, bail};
use terrace_dialects::func::Call;

use super::control::chlo_function;
use super::convert::is_foreign;
use crate::ops::{self as hlo, Composite, CustomCall};

/// How many ops a region may grow to, and how many calls are replaced in it. This ends any recursion.
const MAX_OPS: usize = 4096;

/// Gives each custom call its computation as a region, and inlines the calls in the regions that work on elements.
pub(super) fn copy_into(module: &mut Module, position: usize) -> Result<()> {
    let original = &module.bodies()[position];
    let calls = |op: Op| original.is::<Call>(op) || original.is::<Composite>(op);
    let is_affected = |&op: &Op| {
        let is_on_elements =
            original.has(op, Traits::REPEATS) && is_foreign(original, op) && !original.is::<hlo::While>(op);
        computation(original, op).is_some() || (is_on_elements && original.nested(op).into_iter().any(calls))
    };
    let affected: Vec<_> = original.walk().into_iter().filter(is_affected).collect();
    if affected.is_empty() {
        return Ok(());
    }
    let mut body = original.clone();
    for op in affected {
        if let Some(name) = computation(&body, op) {
            attach_computation(&mut body, op, &name, module).map_err(|error| error.at(body.location(op)))?;
        }
        inline_within(&mut body, op, module);
    }
    module.bodies_mut()[position] = body;
    Ok(())
}

/// The function that an op names, if it is a custom call.
fn computation(body: &Body, op: Op) -> Option<Symbol> {
    body.cast::<CustomCall>(op)?;
    let Attribute::Array(called) = body.attribute(op, "called_computations")? else { return None };
    Symbol::from_attribute(called.first())
}

fn attach_computation(body: &mut Body, call: Op, name: &str, module: &Module) -> Result<()> {
    let Some((callee, entry)) = module.lookup(name).and_then(|callee| Some((callee, callee.entry()?))) else {
        bail!("there is no function {} with a body", SymbolName(name));
    };
    let mut state = body.state(call).clone();
    state.push_blocks(&[Builder::before(body, call).region(&callee.types(callee.arguments(entry)), |b, arguments| {
        let results = b.import_block(callee, entry, arguments);
        hlo::Return::build(b, &results);
    })]);
    body.mutate(call, state);
    Ok(())
}

fn inline_within(body: &mut Body, owner: Op, module: &Module) {
    for _ in 0..MAX_OPS {
        let with_callee = |op: Op| {
            let composite = body.cast::<Composite>(op).filter(|&composite| chlo_function(body, composite).is_none());
            let name =
                composite.map(|it| it.decomposition(body)).or_else(|| Some(body.cast::<Call>(op)?.callee(body)))?;
            let callee = module.lookup(&name)?;
            let entry = callee.entry().filter(|&entry| callee.ops(entry).all(|op| callee.blocks(op).is_empty()))?;
            Some((op, callee, entry))
        };
        let ops = Some(body.nested(owner)).filter(|ops| ops.len() < MAX_OPS);
        let Some((call, callee, entry)) = ops.into_iter().flatten().find_map(with_callee) else { return };
        let (arguments, b) = (body.operands(call).to_vec(), &mut Builder::before(body, call));
        let results = b.import_block(callee, entry, &arguments);
        b.replace(call, results);
    }
}
