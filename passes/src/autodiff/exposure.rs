//! Lets a scan store the few elements that its branches and inner scans read from a large state.
//!
//! The backward step would otherwise run those ops again, and so need the whole state of every step. Instead a read
//! becomes a result of the ops around it: a further result of a branch, or a trace of a scan.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Mapping, Op, OpType, Scalar, Value};
use terrace_dialects::graph::{Dim, FromElements};
use terrace_dialects::scan::Scan;
use terrace_dialects::shape;

use crate::branches::is_branch;
use crate::cost::elements;
use crate::loops::Editor;
use crate::support::add_result;
use crate::updates::{answer, is_large, is_small_read};

/// The results of a branch or scan are stored if its input is so many times as large. An estimate: for less, memory and
/// time are about even with storing the input.
const LEAST_SAVING: i64 = 4;

/// Whether all that is used of an op is small beside a tensor that it reads, and that would have to be stored.
pub(super) fn needs_few_elements(body: &Body, op: Op, varies: impl Fn(&Body, Value) -> bool) -> bool {
    let is_costly = |&input: &Value| is_large(body, input) && varies(body, input);
    if is_small_read(body, op) {
        return is_costly(&body.operands(op)[0]);
    } else if !is_branch(body, op) && !body.is::<Scan>(op) {
        return false;
    }
    let count = |value: Value| elements(body.ty(value));
    let used = body.results(op).iter().filter(|&&result| body.is_used(result));
    let stored = used.map(|&result| count(result)).fold(0, i64::saturating_add);
    body.inputs(op).filter(is_costly).any(|input| stored <= count(input) / LEAST_SAVING)
}

/// Answers the questions about the sizes of an op's results without them, where it can.
pub(super) fn answer_queries_about(body: &mut Body, op: Op) {
    let queries = |body: &Body| {
        let users = body.results(op).iter().flat_map(|&result| body.users(result));
        Vec::from_iter(users.filter(|&user| body.is::<Dim>(user)))
    };
    for query in queries(body) {
        answer(&mut Builder::before(body, query), Dim::wrap(query));
    }
    // Tracing a size asks such questions too.
    body.erase_dead(&queries(body));
}

/// Makes a value of static shape from one region of a branch a result. The other regions give zeros.
pub(super) fn expose(body: &mut Body, branch: Op, region: Block, value: Value) -> Value {
    let b = &mut Builder::before(body, branch);
    let ty = b.ty(value);
    let zeros = b.splat(ty, Scalar::int(ty.element(), 0));
    let yielded = b.blocks(branch).iter().map(|&other| if other == region { value } else { zeros }).collect();
    add_result(b, branch, yielded)
}

/// The values of a forward step, by their copies in the backward step.
pub(super) struct Originals(FxHashMap<Value, Value>);

impl Originals {
    pub(super) fn new(mapping: &Mapping) -> Self {
        Self(mapping.iter().map(|(original, copy)| (copy, original)).collect())
    }

    pub(super) fn get(&self, copy: Value) -> Option<Value> {
        self.0.get(&copy).copied()
    }

    /// The original of a value in a copy. If a derivative has added the value to the
    /// copy, it is now added to the original.
    pub(super) fn find_or_add(&mut self, b: &mut Builder, copy: Value) -> Option<Value> {
        if let Some(&original) = self.0.get(&copy) {
            return Some(original);
        } else if b.constant_value(copy).is_some() {
            return Some(copy);
        }
        let op = b.definer(copy)?;
        let original = if b.is::<FromElements>(op) && b.ty(copy).rank() == 0 {
            let element = self.find_or_add(b, b.operands(op)[0])?;
            let (ty, next) = (b.ty(copy), shape::after_definition(b, element));
            FromElements::build(&mut b.moved_before(next), &[element], ty)
        } else if is_branch(b, op) {
            let twin = b.definer(*self.0.get(&b.result(op))?)?;
            let yielded = Vec::from_iter(b.blocks(op).iter().map(|&region| b.yielded(region)[b.position(copy)]));
            let yielded = yielded.into_iter().map(|it| self.find_or_add(b, it)).collect::<Option<_>>()?;
            add_result(b, twin, yielded)
        } else {
            let parts = b.cast::<Scan>(op)?.parts(b);
            let trace = parts.traces.iter().find(|trace| trace.result == copy && b.ty(trace.row).is_static())?;
            let twin = b.cast::<Scan>(b.owner(b.scope(*self.0.get(&parts.step)?)?)?)?;
            let row = self.find_or_add(b, trace.row)?;
            let mut editor = Editor::open(b, twin);
            let result = editor.add_trace(b, row, trace.row_shape.clone(), trace.backward);
            editor.finish(b);
            result
        };
        self.0.insert(copy, original);
        Some(original)
    }
}
