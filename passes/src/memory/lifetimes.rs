//! When the memory behind each buffer is in use.
//!
//! Time is the order of the ops in the text. The branches of an op thus follow one another, and buffers that are
//! local to different branches never meet. A buffer lives from the first to the last use of itself or of anything
//! that may be the same memory. Those are always results of later ops, so one backward walk finds all lifetimes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use terrace_core::{Analysis, Block, Body, Op, Traits, Value};

/// A stretch of time, both ends included.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    last: usize,
}

impl Span {
    /// The shortest span that covers both.
    fn hull(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

pub(super) struct Lifetimes {
    /// From the start of each op to the end of its last region.
    ops: FxHashMap<Op, Span>,
    buffers: FxHashMap<Value, Span>,
}

impl Analysis for Lifetimes {
    fn compute(body: &Body) -> Self {
        let mut lifetimes = Self { ops: FxHashMap::default(), buffers: FxHashMap::default() };
        if let Some(entry) = body.entry() {
            lifetimes.number(body, entry);
            lifetimes.visit(body, entry);
        }
        lifetimes
    }
}

impl Lifetimes {
    /// The lifetime of a buffer. It is empty if its memory is never used.
    pub(super) fn range(&self, buffer: Value) -> Range<i64> {
        self.of(buffer).map_or(0..0, |span| span.first as i64..span.last as i64 + 1)
    }

    fn of(&self, buffer: Value) -> Option<Span> {
        self.buffers.get(&buffer).copied()
    }

    fn number(&mut self, body: &Body, block: Block) {
        for op in body.ops(block) {
            let first = self.ops.len();
            body.blocks(op).iter().for_each(|&region| self.number(body, region));
            self.ops.insert(op, Span { first, last: self.ops.len() });
        }
    }

    fn visit(&mut self, body: &Body, block: Block) {
        for op in std::iter::successors(body.last(block), |&op| body.previous(op)) {
            // A loop may move its states about, so each buffer that enters a step may be any of its results.
            let owner = body.owner(block).filter(|_| body.has(op, Traits::TERMINATOR));
            let carrier = owner.filter(|&owner| body.has(owner, Traits::REPEATS)).unwrap_or(op);
            let results = body.results(carrier).iter().filter_map(|&result| self.of(result)).reduce(Span::hull);
            let own = (!body.has(op, Traits::VIEW)).then(|| self.ops[&carrier]);

            for (position, &operand) in body.operands(op).iter().enumerate() {
                if body.ty(operand).is_memref() {
                    let yielded = owner.and_then(|owner| self.of(*body.results(owner).get(position)?));
                    let repeated = outermost_loop(body, op, operand).map(|around| self.ops[&around]);
                    let spans = [self.of(operand), own, results, yielded, repeated].into_iter().flatten();
                    self.buffers.extend(spans.reduce(Span::hull).map(|span| (operand, span)));
                }
            }
            body.blocks(op).iter().for_each(|&region| self.visit(body, region));
        }
    }
}

/// The outermost loop that repeats `user` but not the definition of `buffer`, whose contents must survive its steps.
fn outermost_loop(body: &Body, user: Op, buffer: Value) -> Option<Op> {
    let home = body.scope(buffer).and_then(|block| body.owner(block));
    body.ancestors(user).take_while(|&op| Some(op) != home).filter(|&op| body.has(op, Traits::REPEATS)).last()
}
