//! Keeps values in memory while they wait for a distant use, if a function has many such values.
//!
//! The register allocator lists the live values of every block, so its cost is the product of the two. The gradient of
//! long straight-line code has a residual and a branch or check for each step, which makes that quadratic. Such values
//! would be spilled anyway, as would those that live through many calls, so nothing is lost by doing it here:
//!
//! ```text
//! v1 = fmul v0, v0                  v1 = fmul v0, v0
//!                                   store v1, arena+8
//! ... many blocks ...        =>     ... many blocks ...
//!                                   v3 = load arena+8
//! v2 = fadd v1, v0                  v2 = fadd v3, v0
//! ```
//!
//! A load stays outside the short loops around its use. The slots lie in the arena, since they might not fit on a stack.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Op, Traits, Value};
use terrace_dialects::abi;

use super::Translator;
use super::buffers::Base;
use crate::emit::{self, Values};

/// A use is distant if its value must live through more regions, checks and calls than this. A guard on the register
/// allocator's work.
const MAX_SPAN: usize = 16;

/// With no more values than this that have distant uses, a function is left as it is. An estimate of where that work
/// starts to show.
const MAX_LONG_LIVED: usize = 256;

/// The values of one function that wait in its arena.
pub(super) struct Spills {
    arena: emit::Value,
    /// How much of the arena is taken.
    pub(super) used_bytes: usize,
    long_lived: FxHashSet<Value>,
    /// The ops whose regions are longer than `MAX_SPAN`.
    long_ops: FxHashSet<Op>,
    offsets: FxHashMap<Value, usize>,
}

impl Spills {
    pub(super) fn choose(body: &Body, block: Block, arena: emit::Value, used_bytes: usize) -> Self {
        let mut survey = Survey::default();
        survey.block(body, block);
        let Survey { mut long_lived, long_ops, .. } = survey;
        // The function's own parameters are few, and one of them leads to the slots.
        long_lived.retain(|value| !body.arguments(block).contains(value) && body.constant_value(*value).is_none());
        if long_lived.len() <= MAX_LONG_LIVED {
            long_lived.clear();
        }
        Self { arena, used_bytes, long_lived, long_ops, offsets: FxHashMap::default() }
    }

    /// Whether there is anything to store or load in the regions of an op, or in the function itself.
    pub(super) fn reach_into(&self, owner: Option<Op>) -> bool {
        !self.long_lived.is_empty() && owner.is_none_or(|op| self.long_ops.contains(&op))
    }
}

/// Finds the distant uses. A position counts the regions, checks and calls that come earlier.
#[derive(Default)]
struct Survey {
    position: usize,
    defined_at: FxHashMap<Value, usize>,
    long_lived: FxHashSet<Value>,
    long_ops: FxHashSet<Op>,
}

impl Survey {
    fn block(&mut self, body: &Body, block: Block) {
        self.position += 1;
        self.define(body.arguments(block));
        for op in body.ops(block) {
            for operand in body.operands(op) {
                if self.defined_at.get(operand).is_some_and(|defined| self.position > defined + MAX_SPAN) {
                    self.long_lived.insert(*operand);
                }
            }
            let start = self.position;
            body.blocks(op).iter().for_each(|&region| self.block(body, region));
            if self.position > start + MAX_SPAN {
                self.long_ops.insert(op);
                // A value that a loop uses lives through all of the loop.
                if body.has(op, Traits::REPEATS) {
                    self.long_lived.extend(body.captures(op));
                }
            }
            self.position += usize::from(ends_stretch(body, op));
            self.define(body.results(op));
        }
    }

    fn define(&mut self, values: &[Value]) {
        self.defined_at.extend(values.iter().map(|&value| (value, self.position)));
    }
}

/// Whether an op branches or calls.
fn ends_stretch(body: &Body, op: Op) -> bool {
    let is_call = body.is::<abi::Call>(op) || super::arithmetic::is_library_call(body, op);
    is_call || body.is::<abi::Check>(op) || body.is::<abi::Propagate>(op)
}

impl Translator<'_> {
    /// Stores those of some new values that have distant uses.
    pub(super) fn spill(&mut self, values: &[Value]) {
        for &value in values {
            if !self.spills.long_lived.contains(&value) || self.needs_no_register(value) {
                continue;
            }
            let layouts = self.flat_layouts(&[value]);
            let mut offset = self.spills.used_bytes.next_multiple_of(layouts[0].bytes());
            self.spills.offsets.insert(value, offset);
            for (layout, register) in layouts.into_iter().zip(self.flatten(&[value])) {
                self.store_at(layout, register, self.spills.arena, offset as i64);
                offset += layout.bytes();
            }
            self.spills.used_bytes = offset;
        }
    }

    /// Loads what an op needs of the stored values.
    pub(super) fn reload_for(&mut self, op: Op) {
        let body = self.body;
        let is_short = !body.blocks(op).is_empty() && !self.spills.long_ops.contains(&op);
        let captures = if is_short { body.captures(op) } else { Vec::new() };
        if is_short || ends_stretch(body, op) {
            self.emit.available().forget();
        }
        for &value in body.operands(op).iter().chain(&captures) {
            let Some(mut offset) = self.spills.offsets.get(&value).copied() else { continue };
            let mut registers = Values::new();
            for layout in self.flat_layouts(&[value]) {
                registers.push(self.load_at(layout, self.spills.arena, offset as i64));
                offset += layout.bytes();
            }
            self.bind(&[value], &registers);
        }
    }

    /// Whether a value is a static buffer at a known place in the arena, or behind a slot.
    fn needs_no_register(&self, value: Value) -> bool {
        self.buffers.get(&value).is_some_and(|buffer| {
            buffer.sizes.is_empty()
                && (matches!(buffer.base, Base::Slot(_)) || buffer.base == Base::Register(self.spills.arena))
        })
    }
}
