//! The rule for custom calls, which is a table of the targets that have a meaning.

use terrace_core::{Attribute, Body, Builder, Diagnostic, Result, Value, bail, ensure};

use super::checks::{self, Nearness};
use super::convert::rules;
use super::{callbacks, lapack, random, reduction, sorting, special};
use crate::ops::CustomCall;

pub(super) type Target = fn(CustomCall, &mut Builder) -> Result<Vec<Value>>;

fn target(name: &str) -> Option<Target> {
    Some(match name {
        "check.expect_eq" => |op, b| checks::expect(b, inputs(b, op)?, Nearness::Equal),
        "check.expect_almost_eq" => |op, b| checks::expect(b, inputs(b, op)?, Nearness::Absolute(1e-3)),
        "check.expect_close" => |op, b| checks::expect(b, inputs(b, op)?, Nearness::Ulps { least: 0, most: 3 }),
        "shape_assertion" => checks::shape_assertion,
        "cpu_lgamma_ffi" => |op, b| special::routine(op, b, "lgamma"),
        "cpu_digamma_ffi" => |op, b| special::routine(op, b, "digamma"),
        "xla_ffi_python_cpu_callback" | "xla_ffi_partitioned_python_cpu_callback" => callbacks::callback,
        // Terrace's plugin has JAX emit these in place of long formulas.
        "terrace.special" => special::named,
        "terrace.threefry" => random::threefry_call,
        "ApproxTopK" | "stablehlo.dynamic_approx_top_k" => sorting::approximate_top_k,
        "stablehlo.dynamic_top_k" => sorting::dynamic_top_k,
        "stablehlo.dynamic_rng_bit_generator" => random::dynamic_bit_generator,
        CustomCall::DYNAMIC_REDUCE_WINDOW => reduction::dynamic_reduce_window,
        // These say where or how a tensor is stored.
        "Sharding" | "LayoutConstraint" | "annotate_device_placement" | "xla.sdy.FuncResultSharding" => {
            |op, b| inputs::<1>(b, op).map(Vec::from)
        }
        // This only keeps XLA from dropping its operand.
        "dce_sink" => |_, _| Ok(Vec::new()),
        _ => return lapack::target(name),
    })
}

rules! {
    CustomCall => |op, b| {
        let name = op.call_target_name(b);
        let Some(target) = target(&name) else { bail!("{}", unknown(&name)) };
        let values = b.operands(op.op()).iter().chain(b.results(op.op()));
        ensure!(values.into_iter().all(|&value| b.ty(value).is_tensor()), "`{}` works on tensors", &*name);
        target(op, b).map_err(|error| Diagnostic::new(format!("in `{}`, {}", &*name, error.message())))
    },
}

/// Whether a call may be right, and yet have no rule that can convert it.
pub(super) fn may_be_unsupported(body: &Body, op: CustomCall) -> bool {
    let name = op.call_target_name(body);
    target(&name).is_none() || &*name == CustomCall::DYNAMIC_REDUCE_WINDOW
}

pub(super) fn has_side_effect(body: &Body, op: CustomCall) -> bool {
    body.attribute(op.op(), "has_side_effect").is_some_and(|flag| flag.as_int() != Some(0))
}

fn unknown(name: &str) -> String {
    format!("the target `{name}` is not supported")
}

pub(super) fn survey(tokens: &mut dyn Iterator<Item = &str>) -> Option<String> {
    let is_generic = tokens.next()?.starts_with('"');
    let mut own = tokens.take_while(|&token| token != "->");
    let written = if is_generic { own.skip_while(|&token| token != "call_target_name").nth(2) } else { own.next() }?;
    let name = written.trim_start_matches('@').trim_matches('"');
    target(name).is_none().then(|| format!("cannot lower `stablehlo.custom_call`: {}", unknown(name)))
}

/// A call's operands, without those that only state the shapes of its results.
pub(super) fn all_inputs(body: &Body, op: CustomCall) -> Vec<Value> {
    let shapes = match body.attribute(op.op(), "indices_of_shape_operands") {
        Some(Attribute::Dense(positions)) if positions.count() <= op.inputs(body).len() => {
            positions.iter().map(|position| position.bits()).collect()
        }
        _ => Vec::new(),
    };
    (0..).zip(op.inputs(body)).filter(|(position, _)| !shapes.contains(position)).map(|(_, input)| input).collect()
}

/// As [`all_inputs`], for a target that takes a fixed number.
pub(super) fn inputs<const N: usize>(body: &Body, op: CustomCall) -> Result<[Value; N]> {
    let inputs = all_inputs(body, op);
    inputs
        .as_slice()
        .try_into()
        .map_err(|_| Diagnostic::new(format!("there must be {N} operands, not {}", inputs.len())))
}

/// An integer or flag in a call's configuration.
pub(super) fn setting(body: &Body, op: CustomCall, name: &str) -> Result<i64> {
    let find = |list| match body.attribute(op.op(), list)? {
        Attribute::Dictionary(settings) => settings.get(name)?.as_int(),
        _ => None,
    };
    let found = find("mhlo.backend_config").or_else(|| find("backend_config"));
    found.ok_or_else(|| Diagnostic::new(format!("the configuration lacks `{name}`")))
}
