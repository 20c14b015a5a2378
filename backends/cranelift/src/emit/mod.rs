//! Builds CLIF, in the shapes that Cranelift lowers well. Nothing here knows Terrace's ops.

mod access;
mod constants;
mod convert;
mod float;
mod integer;
mod lanes;
mod layout;
mod select;
mod shield;

pub(crate) use access::Base;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Constant, Function, InsertBuilder, Inst, InstBuilder, InstructionData, JumpTableData,
    MemFlagsData, Opcode, SigRef, Signature, StackSlot, StackSlotData, StackSlotKind, Type, Value,
};
pub(crate) use float::Extreme;
pub(crate) use layout::Layout;
use rustc_hash::FxHashMap;
pub(crate) use shield::shield;
use smallvec::SmallVec;
use terrace_native::{ProgramBuilder, Slot};

use crate::Host;

/// A short list of values.
pub(crate) type Values = SmallVec<[Value; 8]>;

/// A value that is worth computing only once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Slot(Slot),
    Vector(Type, u128),
    Scaled(Value, i64),
    Sum(Value, Value),
    InLowLane(Value),
    LowLaneMask(Value),
}

/// A loop that is being emitted.
struct Loop {
    /// The jump into it, before which invariants go.
    entry: Inst,
    invariants: FxHashMap<Key, Value>,
    /// How many more vector constants may stay in registers while it runs.
    spare_registers: usize,
}

/// Appends to a function that returns a status.
pub(crate) struct Emitter<'f> {
    host: &'f Host,
    pub(crate) output: &'f mut ProgramBuilder,
    cursor: FuncCursor<'f>,
    /// See [`terrace_native::Frame`].
    frame: Value,
    /// Values that dominate the cursor, and their keys in the order in which they came.
    available: FxHashMap<Key, Value>,
    history: Vec<Key>,
    loops: Vec<Loop>,
    /// For each negated float, the original.
    negations: FxHashMap<Value, Value>,
    pool: FxHashMap<u128, Constant>,
    recent_constants: Vec<constants::RecentConstant>,
    signatures: FxHashMap<Signature, SigRef>,
    /// The block that returns its parameter, which all failures share.
    failure: Option<Block>,
    /// The stack slot that calls share for their arrays.
    array_slot: Option<StackSlot>,
}

/// A point to which [`Emitter::close_scope`] goes back.
#[derive(Clone, Copy)]
pub(crate) struct Scope(usize);

impl<'f> Emitter<'f> {
    /// Starts a function of some 64-bit parameters, and returns those. The first is taken for the frame.
    pub(crate) fn new(
        host: &'f Host,
        output: &'f mut ProgramBuilder,
        function: &'f mut Function,
        parameters: usize,
    ) -> (Self, Values) {
        function.signature = signature(host, (0..parameters).map(|_| I64), Some(I32));
        let entry = function.dfg.make_block();
        let parameters: Values = (0..parameters).map(|_| function.dfg.append_block_param(entry, I64)).collect();
        function.layout.append_block(entry);
        let emitter = Self {
            host,
            output,
            cursor: FuncCursor::new(function).at_bottom(entry),
            frame: parameters[0],
            available: FxHashMap::default(),
            history: Vec::new(),
            loops: Vec::new(),
            negations: FxHashMap::default(),
            pool: FxHashMap::default(),
            recent_constants: Vec::new(),
            signatures: FxHashMap::default(),
            failure: None,
            array_slot: None,
        };
        (emitter, parameters)
    }

    /// Ends the function with success, and hands it back.
    pub(crate) fn finish(mut self) -> &'f mut Function {
        let success = self.integer(I32, 0);
        self.ins().return_(&[success]);
        if let Some(failure) = self.failure {
            let status = self.enter(failure);
            self.cursor.layout_mut().set_cold(failure);
            self.ins().return_(&status);
        }
        self.cursor.func
    }

    pub(crate) fn set_frame(&mut self, frame: Value) {
        self.frame = frame;
    }

    pub(crate) fn ins(&mut self) -> InsertBuilder<'_, &mut FuncCursor<'f>> {
        self.cursor.ins()
    }

    fn ty(&self, value: Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    /// The instruction that defines a value.
    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.cursor.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }

    /// The operand of the unary instruction that defines a value, if that is one of `opcodes`.
    fn operand_of(&self, value: Value, opcodes: &[Opcode]) -> Option<Value> {
        match self.definition(value)? {
            InstructionData::Unary { opcode, arg } if opcodes.contains(&opcode) => Some(arg),
            _ => None,
        }
    }

    /// A block with parameters of these types. It gets its place when it is entered.
    pub(crate) fn block(&mut self, parameters: &[Type]) -> Block {
        let dfg = &mut self.cursor.func.dfg;
        let block = dfg.make_block();
        for &ty in parameters {
            dfg.append_block_param(block, ty);
        }
        block
    }

    /// Goes on in a new block, and returns its parameters.
    pub(crate) fn enter(&mut self, block: Block) -> Values {
        self.cursor.layout_mut().append_block(block);
        self.cursor.goto_bottom(block);
        self.recent_constants.clear();
        self.cursor.func.dfg.block_params(block).into()
    }

    pub(crate) fn jump(&mut self, target: Block, arguments: &[Value]) -> Inst {
        self.ins().jump(target, &block_arguments(arguments))
    }

    pub(crate) fn branch(&mut self, condition: Value, then: (Block, &[Value]), otherwise: (Block, &[Value])) {
        // A comparison fuses with its branch only if no negation stands between them.
        if let Some(InstructionData::Binary { opcode: Opcode::Bxor, args: [negated, one] }) = self.definition(condition)
            && self.as_integer(one) == Some(1)
        {
            return self.branch(negated, otherwise, then);
        }
        self.ins().brif(condition, then.0, &block_arguments(then.1), otherwise.0, &block_arguments(otherwise.1));
    }

    /// Goes to the case at `position`, or to `default` if there is none.
    pub(crate) fn switch(&mut self, position: Value, cases: &[Block], default: Block) {
        /// A jump through a table costs about as much as this many tests. An estimate: it checks a bound, loads and
        /// jumps.
        const MAX_TESTS: usize = 3;
        if cases.len() <= MAX_TESTS {
            for (index, &case) in cases.iter().enumerate() {
                let (differs, next) = (self.differs_from(position, index as i64), self.block(&[]));
                self.branch(differs, (next, &[]), (case, &[]));
                self.enter(next);
            }
            self.jump(default, &[]);
            return;
        }
        let count = self.integer(I64, cases.len() as i64);
        let clamped = self.ins().umin(position, count);
        let index = self.ins().ireduce(I32, clamped);
        let function = &mut *self.cursor.func;
        let cases: Vec<_> = cases.iter().map(|&case| function.dfg.block_call(case, &[])).collect();
        let default = function.dfg.block_call(default, &[]);
        let table = function.create_jump_table(JumpTableData::new(default, &cases));
        self.ins().br_table(index, table);
    }

    /// Returns from the function with a status unless `condition` holds.
    pub(crate) fn require(&mut self, condition: Value, status: impl FnOnce(&mut Self) -> Value) {
        let (holds, fails) = (self.block(&[]), self.block(&[]));
        self.branch(condition, (holds, &[]), (fails, &[]));
        self.enter(fails);
        self.cursor.layout_mut().set_cold(fails);
        let failure = self.failure.unwrap_or_else(|| self.block(&[I32]));
        self.failure = Some(failure);
        let status = status(self);
        self.jump(failure, &[status]);
        self.enter(holds);
    }

    /// Jumps to the first block of a loop, goes on there, and returns its parameters.
    pub(crate) fn enter_loop(&mut self, head: Block, arguments: &[Value], spare_registers: usize) -> Values {
        let entry = self.jump(head, arguments);
        self.loops.push(Loop { entry, invariants: FxHashMap::default(), spare_registers });
        self.enter(head)
    }

    pub(crate) fn leave_loop(&mut self) {
        self.loops.pop();
    }

    /// Starts code that does not dominate what follows it.
    pub(crate) fn open_scope(&self) -> Scope {
        Scope(self.history.len())
    }

    pub(crate) fn close_scope(&mut self, scope: Scope) {
        for key in self.history.drain(scope.0..) {
            self.available.remove(&key);
        }
    }

    /// Computes a value unless it is available.
    fn shared(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&value) = self.available.get(&key) {
            return value;
        }
        let value = compute(self);
        self.available.insert(key, value);
        self.history.push(key);
        value
    }

    /// Computes a value that depends on nothing, just ahead of the innermost loop. That is as cheap as reloading it
    /// from a spill slot, and spares the register allocator a long live range.
    fn invariant(&mut self, key: Key, compute: impl FnOnce(&mut FuncCursor) -> Value) -> Value {
        let Some(Loop { entry, invariants, .. }) = self.loops.last_mut() else {
            return self.shared(key, |this| compute(&mut this.cursor));
        };
        *invariants.entry(key).or_insert_with(|| compute(&mut FuncCursor::new(self.cursor.func).at_inst(*entry)))
    }

    /// Calls the `extern "C"` function whose address is in a slot, and returns its results.
    pub(crate) fn call(&mut self, function: Slot, arguments: &[Value], result: Option<Type>) -> &[Value] {
        let signature = signature(self.host, arguments.iter().map(|&argument| self.ty(argument)), result);
        let signature = *self
            .signatures
            .entry(signature)
            .or_insert_with_key(|signature| self.cursor.func.import_signature(signature.clone()));
        // Loaded afresh, it needs no register across the calls.
        let frame = self.frame;
        let callee = self.ins().load(I64, MemFlagsData::trusted(), frame, function.offset() as i32);
        let call = self.ins().call_indirect(signature, callee, arguments);
        self.recent_constants.clear();
        self.cursor.func.dfg.inst_results(call)
    }

    /// Stores values on the stack, `stride` bytes apart, and returns the address of the first. The next such array
    /// overwrites them, so that the frame does not grow with the number of calls.
    pub(crate) fn stack_array(&mut self, values: &[Value], stride: usize) -> Value {
        let function = &mut *self.cursor.func;
        let new_slot = || function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 4));
        let slot = *self.array_slot.get_or_insert_with(new_slot);
        let room = &mut function.sized_stack_slots[slot].size;
        *room = (*room).max((values.len() * stride) as u32);
        for (position, &value) in values.iter().enumerate() {
            self.ins().stack_store(I64, value, slot, (position * stride) as i32);
        }
        self.ins().stack_addr(I64, slot, 0)
    }

    pub(crate) fn types(&self, values: &[Value]) -> SmallVec<[Type; 8]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }
}

fn signature(host: &Host, parameters: impl Iterator<Item = Type>, result: Option<Type>) -> Signature {
    let mut signature = Signature::new(host.isa().default_call_conv());
    signature.params.extend(parameters.map(AbiParam::new));
    signature.returns.extend(result.map(AbiParam::new));
    signature
}

fn block_arguments(values: &[Value]) -> SmallVec<[BlockArg; 8]> {
    values.iter().map(|&value| value.into()).collect()
}
