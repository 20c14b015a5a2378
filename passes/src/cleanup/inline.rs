//! Replaces each call by the body of its callee, and removes the private functions that are then unused.
//!
//! A call to a declaration stays, and so does one function of each recursive cycle, with the calls to it.
//!
//! ```text
//! %y = call @square(%x) : (f32) -> f32    =>    %y = graph.mul %x, %x : f32
//! ```
//!
//! Functions are measured callees first, so a program that would explode is rejected before anything is copied. Bodies
//! are then copied only into the functions that remain, so the work is linear in the result.

use rustc_hash::FxHashMap;
use terrace_core::{Body, Builder, Module, Op, Result};
use terrace_dialects::buffer;
use terrace_dialects::func::{Call, Func};

use crate::{Options, Pass};

/// `inline`, which replaces calls by their callees.
pub static INLINE: Pass =
    Pass::on_module("inline", "Replaces calls by their callees, and removes unused private functions", run);

/// The most ops that inlining may add to a module. A guard on memory.
const MAX_GROWTH: usize = 1_000_000;

/// How deeply inlining may nest regions. A guard on the stack, since passes recurse over them.
const MAX_DEPTH: usize = 128;

fn run(module: &mut Module, _: &Options) -> Result<()> {
    let graph = CallGraph::of(module.bodies());
    let bodies = module.bodies_mut();
    let mut kept: Vec<_> = bodies.iter().map(|body| Func::of(body).is_none_or(|func| func.is_public(body))).collect();
    let mut pending: Vec<_> = (0..bodies.len()).filter(|&position| kept[position]).collect();
    let mut growth = 0;
    while let Some(caller) = pending.pop() {
        let empty = Body::new(bodies[caller].context());
        let mut body = std::mem::replace(&mut bodies[caller], empty);
        let outcome = graph.check_limits(&body, &mut growth).map(|()| graph.inline_calls(&mut body, bodies));
        bodies[caller] = body;
        outcome?;
        for symbol in bodies[caller].referenced_symbols() {
            pending.extend(graph.positions.get(symbol).filter(|&&used| !std::mem::replace(&mut kept[used], true)));
        }
    }
    let mut kept = kept.into_iter();
    bodies.retain(|_| kept.next() == Some(true));
    Ok(())
}

/// How large a function is once its calls are inlined.
#[derive(Clone, Copy, Default)]
struct Bulk {
    ops: usize,
    depth: usize,
}

struct CallGraph {
    /// Where each symbol stands in the module.
    positions: FxHashMap<String, usize>,
    /// The bulk of each function that can be inlined.
    bulks: Vec<Option<Bulk>>,
}

impl CallGraph {
    fn of(bodies: &[Body]) -> Self {
        let symbols = bodies.iter().enumerate().filter_map(|(position, body)| Some((body.symbol()?.into(), position)));
        let mut graph = Self { positions: symbols.collect(), bulks: vec![None; bodies.len()] };
        for (position, is_recursive) in graph.callees_first(bodies) {
            let body = &bodies[position];
            // `buffer.output` names a result of the function that holds it.
            if !is_recursive && body.entry().is_some() && body.find::<buffer::Output>().is_empty() {
                graph.bulks[position] = Some(graph.measure(body, body.root()));
            }
        }
        graph
    }

    /// A depth-first postorder of the functions, and whether each is the target of a back edge.
    fn callees_first(&self, bodies: &[Body]) -> Vec<(usize, bool)> {
        let (mut entered, mut finished) = (vec![false; bodies.len()], vec![false; bodies.len()]);
        let (mut order, mut recursive) = (Vec::new(), vec![false; bodies.len()]);
        let mut stack: Vec<_> = (0..bodies.len()).rev().map(|position| (position, false)).collect();
        while let Some((position, is_leaving)) = stack.pop() {
            if is_leaving {
                finished[position] = true;
                order.push((position, recursive[position]));
            } else if std::mem::replace(&mut entered[position], true) {
                recursive[position] |= !finished[position];
            } else {
                let body = &bodies[position];
                stack.push((position, true));
                stack.extend(body.walk().into_iter().filter_map(|op| Some((self.callee(body, op)?, false))));
            }
        }
        order
    }

    fn callee(&self, body: &Body, op: Op) -> Option<usize> {
        self.positions.get(&*body.cast::<Call>(op)?.callee(body)).copied()
    }

    /// The bulk of an op, with all that it holds or calls.
    fn measure(&self, body: &Body, op: Op) -> Bulk {
        if let Some(bulk) = self.callee(body, op).and_then(|callee| self.bulks[callee]) {
            return bulk;
        }
        let nests = usize::from(op != body.root());
        body.blocks(op).iter().flat_map(|&block| body.ops(block)).fold(Bulk { ops: 1, depth: 0 }, |total, nested| {
            let bulk = self.measure(body, nested);
            Bulk { ops: total.ops.saturating_add(bulk.ops), depth: total.depth.max(bulk.depth + nests) }
        })
    }

    fn check_limits(&self, body: &Body, growth: &mut usize) -> Result<()> {
        for op in body.walk() {
            let Some(bulk) = self.callee(body, op).and_then(|callee| self.bulks[callee]) else { continue };
            *growth = growth.saturating_add(bulk.ops);
            if *growth > MAX_GROWTH {
                return Err(body.error(op, format!("inlining this call grows the program past {MAX_GROWTH} ops")));
            }
            if bulk.depth > 0 && body.ancestors(op).count() + bulk.depth > MAX_DEPTH {
                return Err(body.error(op, format!("inlining this call nests regions more than {MAX_DEPTH} deep")));
            }
        }
        Ok(())
    }

    fn inline_calls(&self, body: &mut Body, bodies: &[Body]) {
        let mut pending = body.walk();
        while let Some(op) = pending.pop() {
            let Some(callee) = self.callee(body, op).filter(|&callee| self.bulks[callee].is_some()) else { continue };
            let (callee, before, arguments) = (&bodies[callee], body.previous(op), body.operands(op).to_vec());
            let b = &mut Builder::before(body, op);
            let results = b.import_block(callee, callee.blocks(callee.root())[0], &arguments);
            let preceding = std::iter::successors(b.previous(op), |&copy| b.previous(copy));
            for copy in preceding.take_while(|&copy| Some(copy) != before) {
                pending.push(copy);
                pending.extend(b.nested(copy));
            }
            b.replace(op, results);
        }
    }
}
