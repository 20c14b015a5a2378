//! The emitter that builds CLIF, in the shapes that Cranelift lowers well.

mod access;
mod calls;
mod code;
mod constants;
mod convert;
mod float;
mod integer;
mod lanes;
mod layout;
mod select;

pub(crate) use code::Generator;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Constant, Function, InsertBuilder, Inst, InstBuilder, InstructionData, Opcode, SigRef,
    Signature, StackSlot, Type, Value,
};
pub(crate) use layout::VECTOR_BYTES;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_core::Element;
use terrace_native::Slot;

use crate::Host;
use crate::emit::{Available, Constants, Control, Layout, Values};

/// A value that depends on nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Invariant {
    Slot(Slot),
    Vector(Type, u128),
}

/// A loop that is being emitted.
struct Loop {
    /// The jump into it, before which invariants go.
    entry: Inst,
    invariants: FxHashMap<Invariant, Value>,
    /// How many more vector constants may stay in registers while it runs.
    spare_registers: usize,
}

/// Appends to a function in CLIF.
struct Emitter<'f> {
    host: &'f Host,
    /// The slot that holds the shield for rare calls on each type.
    shields: &'f FxHashMap<Element, Slot>,
    cursor: FuncCursor<'f>,
    /// See [`terrace_native::Frame`].
    frame: Value,
    available: Available,
    loops: Vec<Loop>,
    /// For each negated float, the original.
    negations: FxHashMap<Value, Value>,
    pool: FxHashMap<u128, Constant>,
    recent_constants: Vec<constants::RecentConstant>,
    signatures: FxHashMap<Signature, SigRef>,
    scratch: Option<StackSlot>,
}

impl<'f> Emitter<'f> {
    /// Starts a function of some 64-bit parameters, and returns those. The first is taken for the frame.
    fn new(
        host: &'f Host,
        shields: &'f FxHashMap<Element, Slot>,
        function: &'f mut Function,
        parameters: usize,
    ) -> (Self, Values) {
        function.signature = signature(host, (0..parameters).map(|_| I64), Some(I32));
        let entry = function.dfg.make_block();
        let parameters: Values = (0..parameters).map(|_| function.dfg.append_block_param(entry, I64)).collect();
        function.layout.append_block(entry);
        let emitter = Self {
            host,
            shields,
            cursor: FuncCursor::new(function).at_bottom(entry),
            frame: parameters[0],
            available: Available::default(),
            loops: Vec::new(),
            negations: FxHashMap::default(),
            pool: FxHashMap::default(),
            recent_constants: Vec::new(),
            signatures: FxHashMap::default(),
            scratch: None,
        };
        (emitter, parameters)
    }

    fn ins(&mut self) -> InsertBuilder<'_, &mut FuncCursor<'f>> {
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

    /// Computes a value just ahead of the innermost loop. That is as cheap as reloading it from a spill slot, and spares
    /// the register allocator a long live range.
    fn invariant(&mut self, key: Invariant, compute: impl FnOnce(&mut FuncCursor) -> Value) -> Value {
        let Loop { entry, invariants, .. } = self.loops.last_mut().expect("there is a loop");
        *invariants.entry(key).or_insert_with(|| compute(&mut FuncCursor::new(self.cursor.func).at_inst(*entry)))
    }
}

impl Control for Emitter<'_> {
    fn block(&mut self, parameters: &[Layout]) -> Block {
        let dfg = &mut self.cursor.func.dfg;
        let block = dfg.make_block();
        for layout in parameters {
            dfg.append_block_param(block, layout.register());
        }
        block
    }

    fn enter(&mut self, block: Block) -> Values {
        self.cursor.layout_mut().append_block(block);
        self.cursor.goto_bottom(block);
        self.recent_constants.clear();
        self.cursor.func.dfg.block_params(block).into()
    }

    fn mark_cold(&mut self) {
        let entry = self.cursor.func.layout.entry_block();
        if let Some(block) = self.cursor.current_block().filter(|&block| Some(block) != entry) {
            self.cursor.layout_mut().set_cold(block);
        }
    }

    fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.ins().jump(target, &block_arguments(arguments));
    }

    fn branch(&mut self, condition: Value, then: (Block, &[Value]), otherwise: (Block, &[Value])) {
        // A comparison fuses with its branch only if no negation stands between them.
        if let Some(InstructionData::Binary { opcode: Opcode::Bxor, args: [negated, one] }) = self.definition(condition)
            && self.as_integer(one) == Some(1)
        {
            return self.branch(negated, otherwise, then);
        }
        self.ins().brif(condition, then.0, &block_arguments(then.1), otherwise.0, &block_arguments(otherwise.1));
    }

    fn finish_with(&mut self, status: Value) {
        self.ins().return_(&[status]);
    }

    fn enter_loop(&mut self, head: Block, arguments: &[Value], spare_registers: usize) -> Values {
        let entry = self.ins().jump(head, &block_arguments(arguments));
        self.loops.push(Loop { entry, invariants: FxHashMap::default(), spare_registers });
        self.enter(head)
    }

    fn leave_loop(&mut self) {
        self.loops.pop();
    }

    fn available(&mut self) -> &mut Available {
        &mut self.available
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
