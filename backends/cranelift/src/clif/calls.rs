//! The frame's slots, and calls.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, Value};
use cranelift_codegen::isa::CallConv;
use terrace_core::Element;
use terrace_native::Slot;

use super::{Emitter, Invariant, signature};
use crate::Host;
use crate::emit::{Calls, Control, Emit, Key, Layout, Memory};

impl Calls for Emitter<'_> {
    fn set_frame(&mut self, frame: Value) {
        self.frame = frame;
    }

    fn frame(&self) -> Value {
        self.frame
    }

    fn slot(&mut self, slot: Slot) -> Value {
        if self.loops.is_empty() {
            return self.shared(Key::Slot(slot), |this| this.load_slot(slot));
        }
        let (frame, offset) = (self.frame, slot.offset() as i32);
        self.invariant(Invariant::Slot(slot), |cursor| cursor.ins().load(I64, MemFlagsData::trusted(), frame, offset))
    }

    fn call(&mut self, function: Slot, arguments: &[Value], result: Option<Layout>) -> Option<Value> {
        let parameters = arguments.iter().map(|&argument| self.ty(argument));
        let signature = signature(self.host, parameters, result.map(Layout::register));
        let signature = *self
            .signatures
            .entry(signature)
            .or_insert_with_key(|signature| self.cursor.func.import_signature(signature.clone()));
        // Loaded afresh, it needs no register across the calls.
        let callee = self.load_slot(function);
        let call = self.ins().call_indirect(signature, callee, arguments);
        self.recent_constants.clear();
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    fn call_shielded(&mut self, function: Slot, layout: Layout, argument: Value) -> Value {
        let signature = self.cursor.func.import_signature(shield_signature(self.host));
        let shield = self.shields[&layout.element];
        let place = self.scratch(layout.bytes());
        self.store(layout, argument, place, 0);
        for lane in 0..layout.lanes {
            let address = (self as &mut dyn Emit).displaced(place, (lane * layout.lane_bytes()) as i64);
            let [shield, callee] = [shield, function].map(|slot| self.load_slot(slot));
            self.ins().call_indirect(signature, shield, &[callee, address]);
        }
        self.load(layout, place, 0)
    }

    fn scratch(&mut self, bytes: usize) -> Value {
        let function = &mut *self.cursor.func;
        let new_slot = || function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 4));
        let slot = *self.scratch.get_or_insert_with(new_slot);
        let room = &mut function.sized_stack_slots[slot].size;
        *room = (*room).max(bytes as u32);
        self.ins().stack_addr(I64, slot, 0)
    }
}

impl Emitter<'_> {
    fn load_slot(&mut self, slot: Slot) -> Value {
        let frame = self.frame;
        self.ins().load(I64, MemFlagsData::trusted(), frame, slot.offset() as i32)
    }
}

/// A shield takes a function, and the address of its argument, which the result replaces.
fn shield_signature(host: &Host) -> Signature {
    Signature { call_conv: CallConv::PreserveAll, ..signature(host, [I64, I64].into_iter(), None) }
}

/// The [shield](Calls::call_shielded) for functions of one float of this type.
pub(super) fn shield(host: &Host, element: Element) -> Function {
    let ty = Layout { element, lanes: 1 }.register();
    let mut function = Function::new();
    function.signature = shield_signature(host);
    let (entry, unary) =
        (function.dfg.make_block(), function.import_signature(signature(host, [ty].into_iter(), Some(ty))));
    let [callee, place] = [I64; 2].map(|ty| function.dfg.append_block_param(entry, ty));
    function.layout.append_block(entry);
    let mut cursor = FuncCursor::new(&mut function).at_bottom(entry);
    let argument = cursor.ins().load(ty, MemFlagsData::trusted(), place, 0);
    let call = cursor.ins().call_indirect(unary, callee, &[argument]);
    let result = cursor.func.dfg.first_result(call);
    cursor.ins().store(MemFlagsData::trusted(), result, place, 0);
    cursor.ins().return_(&[]);
    function
}
