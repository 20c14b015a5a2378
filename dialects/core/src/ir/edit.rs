//! Everything that changes a [`Body`]. Use lists, analyses and the rewrite journal are kept current here and nowhere else.

use smallvec::SmallVec;

use super::body::{BlockData, Definition, OpData, ValueData};
use super::{Block, Body, Builder, Op, Use, Value};
use crate::{Affine, Attribute, Location, OpState, Type};

/// The most elements of a constant that is not worth freeing before its body is.
const SMALL_CONSTANT: usize = 1024;

impl Body {
    /// A block that belongs to no op yet.
    pub fn new_block(&mut self, arguments: &[Type]) -> Block {
        let block = self.blocks.push(BlockData::default());
        for &ty in arguments {
            self.push_argument(block, ty);
        }
        block
    }

    /// An op without results, in no block.
    pub(crate) fn new_op(&mut self, mut state: OpState, location: Location) -> Op {
        state.result_types = None;
        let op = self.ops.next_key();
        for &block in &state.blocks {
            self.blocks[block].owner = Some(op);
        }
        let (use_slots, results) = (SmallVec::new(), SmallVec::new());
        let (parent, previous, next) = (None, None, None);
        self.ops.push(OpData {
            state,
            location,
            use_slots,
            results,
            parent,
            previous,
            next,
            erased: false,
            pooled: false,
        });
        self.link_operands(op);
        op
    }

    fn new_value(&mut self, ty: Type, definition: Definition, position: usize) -> Value {
        self.analyses.invalidate();
        self.values.push(ValueData { ty, definition, position: position as u32, uses: SmallVec::new() })
    }

    /// Adds an argument to a block.
    pub fn push_argument(&mut self, block: Block, ty: Type) -> Value {
        let value = self.new_value(ty, Definition::Argument(block), self.arguments(block).len());
        self.blocks[block].arguments.push(value);
        value
    }

    /// Adds a result to an op.
    pub fn push_result(&mut self, op: Op, ty: Type) -> Value {
        let value = self.new_value(ty, Definition::Result(op), self.results(op).len());
        self.ops[op].results.push(value);
        value
    }

    /// Reorders a block's arguments. Those left out are removed, and must end up unused.
    pub fn set_arguments(&mut self, block: Block, arguments: &[Value]) {
        self.renumber(arguments);
        self.blocks[block].arguments = arguments.into();
    }

    /// Reorders an op's results. Those left out are removed, and must end up unused.
    pub fn set_results(&mut self, op: Op, results: &[Value]) {
        self.forget_sizes(op);
        self.renumber(results);
        self.ops[op].results = results.into();
        self.touch(op);
    }

    fn renumber(&mut self, values: &[Value]) {
        self.analyses.invalidate();
        for (position, &value) in values.iter().enumerate() {
            self.values[value].position = position as u32;
        }
    }

    /// Changes a value's type. The caller keeps its definer and users valid.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.analyses.invalidate();
        self.values[value].ty = ty;
        self.sizes.forget(value);
    }

    /// Changes where an op comes from.
    pub fn set_location(&mut self, op: Op, location: Location) {
        self.analyses.invalidate();
        self.ops[op].location = location;
    }

    /// Says where a block's argument is declared.
    pub fn set_argument_location(&mut self, argument: Value, location: Location) {
        self.analyses.invalidate();
        self.argument_locations.insert(argument, location);
    }

    /// Sets an op's attribute, declared or not.
    pub fn set_attribute(&mut self, op: Op, name: &str, attribute: Attribute) {
        self.ops[op].state.set_attribute(name, attribute);
        self.forget_sizes(op);
        self.touch(op);
    }

    /// Removes one of the attributes that an op's declaration does not name.
    pub fn remove_attribute(&mut self, op: Op, name: &str) {
        self.ops[op].state.extra = self.extra_attributes(op).without(name);
        self.touch(op);
    }

    /// Changes one operand.
    pub fn set_operand(&mut self, op: Op, position: usize, value: Value) {
        self.forget_sizes(op);
        self.unlink_operand(op, position);
        self.ops[op].state.operands[position] = value;
        self.ops[op].use_slots[position] = self.link_operand(op, position);
        self.touch(op);
    }

    /// Changes one of an op's declared groups of operands.
    pub fn set_operands(&mut self, op: Op, group: usize, values: &[Value]) {
        self.update(op, |state| state.set_operands(group, values));
    }

    /// Changes one of an op's declared lists of index expressions.
    pub fn set_index_list(&mut self, op: Op, list: usize, expressions: &[Affine]) {
        self.update(op, |state| state.set_index_list(list, expressions));
    }

    /// Turns an op into another one where it stands. Its results stay, and it takes over the regions of `state`.
    pub fn mutate(&mut self, op: Op, state: OpState) {
        for &block in &state.blocks {
            self.blocks[block].owner = Some(op);
        }
        self.update(op, |old| *old = OpState { result_types: None, ..state });
    }

    fn update(&mut self, op: Op, change: impl FnOnce(&mut OpState)) {
        self.unlink_operands(op);
        change(&mut self.ops[op].state);
        self.link_operands(op);
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        while let Some(&usage) = self.uses(old).last().filter(|_| old != new) {
            self.replace_use(usage, old, new);
        }
    }

    /// Makes the uses of `old` by the ops that `wanted` accepts uses of `new`.
    pub fn replace_uses_if(&mut self, old: Value, new: Value, wanted: impl Fn(&Self, Op) -> bool) {
        for usage in self.uses(old).to_vec() {
            if wanted(self, usage.op) && self.operands(usage.op).get(usage.position()) == Some(&old) {
                self.replace_use(usage, old, new);
            }
        }
    }

    /// Where terms of an index expression may cancel, this replaces the op's other uses of `old` too.
    fn replace_use(&mut self, usage: Use, old: Value, new: Value) {
        let op = usage.op;
        let (state, groups) = (self.state(op), self.info(op).operands.len());
        let is_term = (0..self.info(op).index_lists.len()).any(|list| state.operands(groups + list).contains(&new));
        if !is_term || self.parent(op).is_none() {
            return self.set_operand(op, usage.position(), new);
        }
        let mut state = state.clone();
        Builder::before(self, op).substitute(&mut state, |operand| if operand == old { new } else { operand });
        self.mutate(op, state);
    }

    /// Erases an op and all that it holds. Its results must end up unused.
    pub fn erase(&mut self, op: impl Into<Op>) {
        let op = op.into();
        if let Some(parent) = self.parent_op(op) {
            self.touch(parent);
        }
        self.detach(op);
        for op in self.nested(op).into_iter().chain([op]) {
            self.unlink_operands(op);
            let data = &mut self.ops[op];
            data.state.operands.clear();
            data.erased = true;
            self.release_tensor(op);
        }
    }

    /// Frees the data of an erased constant. Passes replace weights several times, and would otherwise keep every version.
    fn release_tensor(&mut self, op: Op) {
        let is_large = |value: &mut Attribute| matches!(value, Attribute::Dense(it) if it.count() > SMALL_CONSTANT);
        let released = self.ops[op].state.slots.first_mut().and_then(|slot| slot.take_if(is_large));
        if let Some(value) = released.filter(|value| self.constants.get(value) == Some(&op)) {
            self.constants.remove(&value);
        }
    }

    /// Moves an op to just before another.
    pub fn move_before(&mut self, op: Op, anchor: Op) {
        if op != anchor {
            self.detach(op);
            self.attach(op, self.parent(anchor).expect("the anchor is in a block"), Some(anchor));
        }
    }

    /// Moves the ops of `block` to just before `anchor`, with `arguments` for its arguments. The terminator is
    /// erased, and its operands are returned.
    pub fn inline_block(&mut self, block: Block, arguments: &[Value], anchor: Op) -> Vec<Value> {
        for (position, &value) in arguments.iter().enumerate() {
            self.replace_uses(self.arguments(block)[position], value);
        }
        let yielded = self.yielded(block).to_vec();
        self.erase(self.terminator(block));
        while let Some(op) = self.first(block) {
            self.move_before(op, anchor);
        }
        yielded
    }

    /// Takes an op's regions away from it, to give them to another op.
    pub fn take_blocks(&mut self, op: Op) -> Vec<Block> {
        self.analyses.invalidate();
        std::mem::take(&mut self.ops[op].state.blocks).into_vec()
    }

    /// Puts an op into a block, before `anchor` or else at the end, but never among the shared constants.
    pub(super) fn attach(&mut self, op: Op, block: Block, mut anchor: Option<Op>) {
        while let Some(constant) = anchor.filter(|&anchor| self.ops[anchor].pooled && !self.ops[op].pooled) {
            anchor = self.next(constant);
        }
        let previous = anchor.map_or(self.last(block), |anchor| self.previous(anchor));
        let data = &mut self.ops[op];
        (data.parent, data.previous, data.next) = (Some(block), previous, anchor);
        self.join(block, previous, Some(op));
        self.join(block, Some(op), anchor);
        self.touch(op);
    }

    pub(super) fn detach(&mut self, op: Op) {
        self.analyses.invalidate();
        self.forget_sizes(op);
        let data = &mut self.ops[op];
        data.pooled = false;
        if let (Some(block), previous, next) = (data.parent.take(), data.previous.take(), data.next.take()) {
            self.join(block, previous, next);
        }
    }

    fn join(&mut self, block: Block, first: Option<Op>, second: Option<Op>) {
        match first {
            Some(op) => self.ops[op].next = second,
            None => self.blocks[block].first = second,
        }
        match second {
            Some(op) => self.ops[op].previous = first,
            None => self.blocks[block].last = first,
        }
    }

    fn link_operand(&mut self, op: Op, position: usize) -> u32 {
        let uses = &mut self.values[self.ops[op].state.operands[position]].uses;
        uses.push(Use { op, position: position as u32 });
        uses.len() as u32 - 1
    }

    fn link_operands(&mut self, op: Op) {
        self.ops[op].use_slots = (0..self.operands(op).len()).map(|position| self.link_operand(op, position)).collect();
        self.touch(op);
    }

    fn unlink_operand(&mut self, op: Op, position: usize) {
        let (value, slot) = (self.operands(op)[position], self.ops[op].use_slots[position]);
        let uses = &mut self.values[value].uses;
        uses.swap_remove(slot as usize);
        if let Some(&moved) = uses.get(slot as usize) {
            self.ops[moved.op].use_slots[moved.position()] = slot;
        }
        if self.journal.is_some()
            && let Some(definer) = self.definer(value).or_else(|| self.owner(self.scope(value)?))
        {
            self.touch(definer);
        }
    }

    fn unlink_operands(&mut self, op: Op) {
        self.forget_sizes(op);
        for position in 0..self.operands(op).len() {
            self.unlink_operand(op, position);
        }
    }

    fn touch(&mut self, op: Op) {
        self.analyses.invalidate();
        if let Some(journal) = &mut self.journal {
            journal.push(op);
        }
    }

    /// Starts or stops the journal, and returns what it held.
    pub(crate) fn swap_journal(&mut self, journal: Option<Vec<Op>>) -> Option<Vec<Op>> {
        std::mem::replace(&mut self.journal, journal)
    }
}
