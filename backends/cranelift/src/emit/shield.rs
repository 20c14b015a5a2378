//! Calls that are hardly ever made. C's convention would have all floats spilled around them, taken or not, so they go
//! through a *shield*: a function that saves every register itself.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, MemFlagsData, Signature, Type, UserFuncName, Value};
use cranelift_codegen::isa::CallConv;
use terrace_native::Slot;

use super::{Emitter, signature};
use crate::Host;

/// A shield takes a function, and the address of its argument, which the result replaces.
fn shield_signature(host: &Host) -> Signature {
    Signature { call_conv: CallConv::PreserveAll, ..signature(host, [I64, I64].into_iter(), None) }
}

/// The shield for functions of one float of this type.
pub(crate) fn shield(host: &Host, ty: Type) -> Function {
    let mut function =
        Function::with_name_signature(UserFuncName::testcase(format!("shield_{ty}")), shield_signature(host));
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

impl Emitter<'_> {
    /// Applies the function in the slot `callee` to each lane, through the shield for their type.
    pub(crate) fn call_shielded(&mut self, shield: Slot, callee: Slot, lanes: usize, value: Value) -> Value {
        let block = self.cursor.current_block().filter(|&block| Some(block) != self.cursor.func.layout.entry_block());
        block.into_iter().for_each(|block| self.cursor.func.layout.set_cold(block));
        let signature = self.cursor.func.import_signature(shield_signature(self.host));
        self.lane_by_lane(lanes, &[value], |this, x| {
            let (frame, ty, place) = (this.frame, this.ty(x[0]), this.stack_array(x, size_of::<f64>()));
            let [shield, callee] =
                [shield, callee].map(|slot| this.ins().load(I64, MemFlagsData::trusted(), frame, slot.offset() as i32));
            this.ins().call_indirect(signature, shield, &[callee, place]);
            this.ins().load(ty, MemFlagsData::trusted(), place, 0)
        })
    }
}
