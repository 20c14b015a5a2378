//! Reads upstream's dialects into `graph`, `scan` and `buffer`.
//!
//! Each op has a rule, which builds its counterpart from values that have been imported already. Every value keeps the
//! shape that upstream declares for it. What upstream leaves undefined becomes an assertion, or has the meaning of the
//! `graph` op.

mod arithmetic;
mod build;
mod control;
mod functions;
mod linalg;
mod memory;
mod raise;
mod tensors;

use std::sync::Arc;

use melior::ir;
use rustc_hash::FxHashMap;
use terrace_core::{Affine, Builder, Context, Module, Refusals, Result, Scalar, Type, Value, bail};
use terrace_dialects::buffer::Alloc;

use crate::session::Session;
use crate::tree::{self, Id, Node, Region};

/// The ops that upstream's own passes turn into ones with rules: the start of their names, and the passes.
const PREPARATIONS: [(&[&str], &str); 2] =
    [(&["affine."], "affine-expand-index-ops,lower-affine"), (&["cf.br", "cf.cond_br", "cf.switch"], "lift-cf-to-scf")];

/// The ops that the rule of the op around them reads.
const PARTS: &[&str] = &[
    "func.func",
    "func.return",
    "linalg.yield",
    "memref.alloca_scope.return",
    "memref.global",
    "ml_program.global",
    "scf.condition",
    "scf.forall.in_parallel",
    "scf.reduce",
    "scf.reduce.return",
    "scf.yield",
    "tensor.parallel_insert_slice",
    "tensor.yield",
];

/// Builds the results of an op from its operands.
type Rule = fn(&mut Importer, &mut Builder, &Node, &[Value]) -> Result<Vec<Value>>;

pub(crate) fn module(context: &Arc<Context>, session: &Session, mut upstream: ir::Module) -> Result<Module> {
    let names = tree::names(&upstream);
    for (starts, passes) in PREPARATIONS {
        if names.iter().any(|name| starts.iter().any(|start| name.starts_with(start))) {
            session.run(passes, &mut upstream)?;
        }
    }
    let is_supported = |node: &Node| PARTS.contains(&node.name.as_str()) || rule(context, node).is_some();
    let nodes = tree::read(session, &upstream, &is_supported)?;

    let symbols = nodes.iter().map(|node| (node.text("sym_name"), node)).collect();
    let (values, point, callers, refusals) = Default::default();
    let (mut importer, mut module) = (Importer { symbols, values, point, callers, refusals }, Module::new(context));
    for node in &nodes {
        match importer.top_level(context, node) {
            Ok(body) => module.bodies_mut().extend(body),
            Err(error) => importer.refuse(node, error.message()),
        }
    }
    importer.refusals.finish()?;
    module.verify().map(|()| module)
}

fn rule(context: &Context, node: &Node) -> Option<Rule> {
    match node.name.split_once('.')? {
        ("arith" | "math" | "index" | "ub" | "builtin", _) => arithmetic::rule(context, &node.name),
        ("tensor", name) => tensors::rule(name),
        ("linalg", name) => linalg::rule(name, node),
        ("memref" | "bufferization" | "ml_program", _) => memory::rule(&node.name),
        ("func", "call") => Some(functions::call),
        _ => control::rule(&node.name),
    }
}

struct Importer<'a> {
    /// The functions and globals.
    symbols: FxHashMap<&'a str, &'a Node>,
    values: FxHashMap<Id, Value>,
    /// The indices of the innermost structured op.
    point: Vec<Value>,
    /// The functions that are being inlined.
    callers: Vec<&'a str>,
    refusals: Refusals,
}

impl Importer<'_> {
    /// Imports the ops of a region at the builder's point, and returns the operands of its terminator.
    fn region(&mut self, b: &mut Builder, region: &Region, arguments: &[Value]) -> Vec<Value> {
        self.values.extend(region.arguments.iter().map(|binding| binding.id).zip(arguments.iter().copied()));
        for node in region.work() {
            let b = &mut b.located(node.location.clone());
            let results = self.apply_rule(b, node).unwrap_or_else(|error| {
                self.refuse(node, error.message());
                // These stand in for the results, so that what follows is looked at too.
                node.results.iter().map(|result| unspecified(b, result.ty)).collect()
            });
            self.values.extend(node.results.iter().map(|binding| binding.id).zip(results));
        }
        self.get_all(&region.terminator().operands)
    }

    fn apply_rule(&mut self, b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
        let Some(rule) = rule(b.context(), node) else { bail!("it cannot stand here") };
        let operands = self.get_all(&node.operands);
        let results = rule(self, b, node, &operands)?;
        results.into_iter().zip(&node.results).map(|(value, result)| build::conform(b, value, result.ty)).collect()
    }

    fn get_all(&self, ids: &[Id]) -> Vec<Value> {
        ids.iter().map(|id| self.values[id]).collect()
    }

    /// A list that upstream holds as an attribute of numbers, with gaps for a group of operands.
    fn mixed(&self, node: &Node, attribute: &str, dynamic: &[Id]) -> Vec<Affine> {
        const GAP: i64 = i64::MIN;
        let mut dynamic = dynamic.iter().map(|id| self.values[id]);
        let item = |&number: &i64| if number == GAP { dynamic.next().map(Affine::from) } else { Some(number.into()) };
        node.ints(attribute).iter().filter_map(item).collect()
    }

    fn refuse(&mut self, node: &Node, reason: &str) {
        self.refusals.add(&node.name, &node.location, format!("`{}`: {reason}", node.name));
    }
}

/// Some value of a type. A dynamic size is 0.
fn unspecified(b: &mut Builder, ty: Type) -> Value {
    let none = vec![b.index(0); ty.rank()];
    let sizes = build::with_dynamic(ty, &none);
    match ty {
        _ if ty.is_memref() => Alloc::of(b, &sizes, ty.element()),
        _ if ty.is_tensor() => build::zeros(b, &sizes, ty.element()),
        _ => b.constant(Scalar::int(ty.element(), 0)),
    }
}
