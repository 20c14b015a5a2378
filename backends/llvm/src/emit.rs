//! Writes the instructions of one LLVM function.
//!
//! inkwell has a type for each kind of value. Here scalars, vectors and addresses are all [`Register`]s, and blocks take
//! parameters, which become phis.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, VectorType};
use inkwell::values::{
    BasicMetadataValueEnum, BasicValue, BasicValueEnum, FunctionValue, InstructionOpcode as Opcode, InstructionValue,
    PhiValue,
};
use inkwell::{AddressSpace, AtomicOrdering, AtomicRMWBinOp, FloatPredicate, IntPredicate};
use smallvec::SmallVec;
use terrace_core::{Element, Scalar, Type};

pub(crate) type Register<'c> = BasicValueEnum<'c>;
pub(crate) type Registers<'c> = SmallVec<[Register<'c>; 3]>;
pub(crate) type RegisterType<'c> = BasicTypeEnum<'c>;

/// A block and its parameters.
pub(crate) struct Label<'c> {
    block: BasicBlock<'c>,
    parameters: Vec<PhiValue<'c>>,
}

/// A block, and the arguments for it.
pub(crate) type Edge<'e, 'c> = (&'e Label<'c>, &'e [Register<'c>]);

pub(crate) struct Emitter<'a, 'c> {
    pub(crate) context: ContextRef<'c>,
    pub(crate) module: &'a Module<'c>,
    pub(crate) function: FunctionValue<'c>,
    builder: Builder<'c>,
}

/// inkwell fails only on operands of the wrong kind, and for a builder that has no position.
#[track_caller]
fn built<T>(outcome: Result<T, BuilderError>) -> T {
    outcome.expect("the instruction is well formed")
}

fn signature<'c>(
    context: ContextRef<'c>,
    parameters: &[RegisterType<'c>],
    result: Option<RegisterType<'c>>,
) -> FunctionType<'c> {
    let parameters: Vec<BasicMetadataTypeEnum> = parameters.iter().map(|&ty| ty.into()).collect();
    result.map_or_else(|| context.void_type().fn_type(&parameters, false), |result| result.fn_type(&parameters, false))
}

fn operands<'c>(arguments: &[Register<'c>]) -> Vec<BasicMetadataValueEnum<'c>> {
    arguments.iter().map(|&argument| argument.into()).collect()
}

pub(crate) fn types_of<'c>(registers: &[Register<'c>]) -> Vec<RegisterType<'c>> {
    registers.iter().map(Register::get_type).collect()
}

/// The function.
impl<'a, 'c> Emitter<'a, 'c> {
    /// Starts a function that neither unwinds nor calls the C library.
    pub(crate) fn new(
        module: &'a Module<'c>,
        name: &str,
        parameters: &[RegisterType<'c>],
        result: Option<RegisterType<'c>>,
    ) -> Self {
        let context = module.get_context();
        let function = module.add_function(name, signature(context, parameters, result), None);
        let emitter = Self { context, module, function, builder: context.create_builder() };
        emitter.builder.position_at_end(context.append_basic_block(function, ""));
        emitter.set_flag("nounwind");
        emitter.set_attribute("no-builtins", "");
        emitter
    }

    pub(crate) fn parameters(&self) -> Vec<Register<'c>> {
        self.function.get_params()
    }

    pub(crate) fn set_flag(&self, name: &str) {
        let flag = self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
        self.function.add_attribute(AttributeLoc::Function, flag);
    }

    pub(crate) fn set_attribute(&self, name: &str, value: &str) {
        self.function.add_attribute(AttributeLoc::Function, self.context.create_string_attribute(name, value));
    }

    fn annotate(&self, instruction: InstructionValue<'c>, kind: &str, contents: &[BasicMetadataValueEnum<'c>]) {
        let node = self.context.metadata_node(contents);
        instruction.set_metadata(node, self.context.get_kind_id(kind)).expect("it is a node");
    }
}

/// Types and constants.
impl<'c> Emitter<'_, 'c> {
    /// The register for a scalar or vector type, whose elements are not half floats.
    pub(crate) fn ty(&self, ty: impl Into<Type>) -> RegisterType<'c> {
        let (ty, context) = (ty.into(), self.context);
        let lane: RegisterType = match (ty.element(), ty.element().bytes()) {
            (Element::I1, _) => context.bool_type().into(),
            (Element::F32, _) => context.f32_type().into(),
            (Element::F64, _) => context.f64_type().into(),
            (_, 1) => context.i8_type().into(),
            (_, 2) => context.i16_type().into(),
            (_, 4) => context.i32_type().into(),
            _ => context.i64_type().into(),
        };
        match (ty.count().filter(|_| ty.is_vector()), lane) {
            (None, _) => lane,
            (Some(lanes), RegisterType::FloatType(lane)) => lane.vec_type(lanes as u32).into(),
            (Some(lanes), _) => lane.into_int_type().vec_type(lanes as u32).into(),
        }
    }

    pub(crate) fn address_type(&self) -> RegisterType<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    /// A scalar or vector, from the value of each lane.
    pub(crate) fn constant(&self, ty: Type, lane: impl Fn(usize) -> Scalar) -> Register<'c> {
        // Going by the bits keeps the payload of a NaN.
        let integer = self.ty(ty.element().to_signed()).into_int_type();
        let bits = |position| integer.const_int(lane(position).bits(), false);
        let bits: Register = match ty.count().filter(|_| ty.is_vector()) {
            Some(lanes) => VectorType::const_vector(&Vec::from_iter((0..lanes as usize).map(bits))).into(),
            None => bits(0).into(),
        };
        self.cast(Opcode::BitCast, bits, self.ty(ty))
    }

    pub(crate) fn integer(&self, element: Element, value: i64) -> Register<'c> {
        self.constant(element.into(), |_| Scalar::int(element, value))
    }

    pub(crate) fn index(&self, value: i64) -> Register<'c> {
        self.integer(Element::Index, value)
    }
}

/// Arithmetic.
impl<'c> Emitter<'_, 'c> {
    pub(crate) fn binary(&self, opcode: Opcode, lhs: Register<'c>, rhs: Register<'c>) -> Register<'c> {
        built(self.builder.build_binop(opcode, lhs, rhs, ""))
    }

    /// The sum of two signed integers that is known not to overflow.
    pub(crate) fn exact_sum(&self, lhs: Register<'c>, rhs: Register<'c>) -> Register<'c> {
        built(self.builder.build_int_nsw_add(lhs.into_int_value(), rhs.into_int_value(), "")).into()
    }

    pub(crate) fn negate(&self, value: Register<'c>) -> Register<'c> {
        match value {
            Register::VectorValue(value) => built(self.builder.build_float_neg(value, "")).into(),
            _ => built(self.builder.build_float_neg(value.into_float_value(), "")).into(),
        }
    }

    /// A cast to the type that the value already has is the value.
    pub(crate) fn cast(&self, opcode: Opcode, value: Register<'c>, to: RegisterType<'c>) -> Register<'c> {
        built(self.builder.build_cast(opcode, value, to, ""))
    }

    pub(crate) fn compare(&self, predicate: IntPredicate, lhs: Register<'c>, rhs: Register<'c>) -> Register<'c> {
        let b = &self.builder;
        match lhs {
            Register::VectorValue(lhs) => {
                built(b.build_int_compare(predicate, lhs, rhs.into_vector_value(), "")).into()
            }
            _ => built(b.build_int_compare(predicate, lhs.into_int_value(), rhs.into_int_value(), "")).into(),
        }
    }

    pub(crate) fn compare_floats(
        &self,
        predicate: FloatPredicate,
        lhs: Register<'c>,
        rhs: Register<'c>,
    ) -> Register<'c> {
        let b = &self.builder;
        match lhs {
            Register::VectorValue(lhs) => {
                built(b.build_float_compare(predicate, lhs, rhs.into_vector_value(), "")).into()
            }
            _ => built(b.build_float_compare(predicate, lhs.into_float_value(), rhs.into_float_value(), "")).into(),
        }
    }

    pub(crate) fn is_not_null(&self, address: Register<'c>) -> Register<'c> {
        built(self.builder.build_is_not_null(address.into_pointer_value(), "")).into()
    }

    pub(crate) fn select(
        &self,
        condition: Register<'c>,
        on_true: Register<'c>,
        on_false: Register<'c>,
    ) -> Register<'c> {
        built(match condition {
            Register::VectorValue(mask) => self.builder.build_select(mask, on_true, on_false, ""),
            _ => self.builder.build_select(condition.into_int_value(), on_true, on_false, ""),
        })
    }

    /// Calls the intrinsic `llvm.NAME`, at the types that it is overloaded on, and returns its result if it has one.
    pub(crate) fn intrinsic(
        &self,
        name: &str,
        overloads: &[RegisterType<'c>],
        arguments: &[Register<'c>],
    ) -> Registers<'c> {
        let found = Intrinsic::find(&format!("llvm.{name}")).and_then(|it| it.get_declaration(self.module, overloads));
        let call = built(self.builder.build_call(found.expect("LLVM 22 has the intrinsic"), &operands(arguments), ""));
        match call.try_as_basic_value().basic() {
            Some(Register::StructValue(fields)) => {
                let field = |position| built(self.builder.build_extract_value(fields, position, ""));
                (0..fields.get_type().count_fields()).map(field).collect()
            }
            result => result.into_iter().collect(),
        }
    }

    /// Calls the function at an address, in C's convention.
    pub(crate) fn call(
        &self,
        callee: Register<'c>,
        arguments: &[Register<'c>],
        result: Option<RegisterType<'c>>,
    ) -> Registers<'c> {
        let ty = signature(self.context, &types_of(arguments), result);
        let call = built(self.builder.build_indirect_call(ty, callee.into_pointer_value(), &operands(arguments), ""));
        call.try_as_basic_value().basic().into_iter().collect()
    }
}

/// Lanes.
impl<'c> Emitter<'_, 'c> {
    pub(crate) fn extract(&self, vector: Register<'c>, lane: usize) -> Register<'c> {
        built(self.builder.build_extract_element(
            vector.into_vector_value(),
            self.index(lane as i64).into_int_value(),
            "",
        ))
    }

    /// A vector that starts with these lanes.
    pub(crate) fn assemble(&self, ty: RegisterType<'c>, lanes: &[Register<'c>]) -> Register<'c> {
        let insert = |vector, (&lane, position)| {
            built(self.builder.build_insert_element(vector, lane, self.index(position).into_int_value(), ""))
        };
        lanes.iter().zip(0..).fold(ty.into_vector_type().get_poison(), insert).into()
    }

    pub(crate) fn shuffle(&self, first: Register<'c>, second: Register<'c>, mask: &[usize]) -> Register<'c> {
        let mask =
            self.constant(Type::vector(mask.len(), Element::I32), |lane| Scalar::int(Element::I32, mask[lane] as i64));
        let [first, second, mask] = [first, second, mask].map(Register::into_vector_value);
        built(self.builder.build_shuffle_vector(first, second, mask, "")).into()
    }

    /// Applies a function of scalars to scalars, or to each lane of vectors.
    pub(crate) fn lane_by_lane(
        &self,
        x: &[Register<'c>],
        function: impl Fn(&[Register<'c>]) -> Register<'c>,
    ) -> Register<'c> {
        let RegisterType::VectorType(ty) = x[0].get_type() else { return function(x) };
        let lane = |lane| function(&x.iter().map(|&vector| self.extract(vector, lane)).collect::<Registers>());
        self.assemble(ty.into(), &Vec::from_iter((0..ty.get_size() as usize).map(lane)))
    }
}

/// Memory.
impl<'c> Emitter<'_, 'c> {
    /// The address that lies some elements after another. It need not stay within a buffer.
    pub(crate) fn offset(&self, address: Register<'c>, element: Element, count: Register<'c>) -> Register<'c> {
        let unit = self.context.i8_type().array_type(element.bytes() as u32);
        // SAFETY: one index steps over whole values of any sized type, and reaches into none.
        #[allow(unsafe_code)]
        built(unsafe { self.builder.build_gep(unit, address.into_pointer_value(), &[count.into_int_value()], "") })
            .into()
    }

    pub(crate) fn displaced(&self, address: Register<'c>, bytes: i64) -> Register<'c> {
        self.offset(address, Element::I8, self.index(bytes))
    }

    pub(crate) fn load(&self, ty: RegisterType<'c>, address: Register<'c>, alignment: usize) -> Register<'c> {
        let loaded = built(self.builder.build_load(ty, address.into_pointer_value(), ""));
        align(instruction(loaded), alignment);
        loaded
    }

    /// Loads what does not change while the function runs, so that LLVM may load it again rather than spill it.
    pub(crate) fn load_invariant(&self, ty: RegisterType<'c>, address: Register<'c>, alignment: usize) -> Register<'c> {
        let loaded = self.load(ty, address, alignment);
        self.annotate(instruction(loaded), "invariant.load", &[]);
        loaded
    }

    /// Loads what another thread may change at any time.
    pub(crate) fn load_volatile(&self, ty: RegisterType<'c>, address: Register<'c>, alignment: usize) -> Register<'c> {
        let loaded = self.load(ty, address, alignment);
        instruction(loaded).set_volatile(true).expect("it is a load");
        loaded
    }

    pub(crate) fn store(&self, value: Register<'c>, address: Register<'c>, alignment: usize) {
        align(built(self.builder.build_store(address.into_pointer_value(), value)), alignment);
    }

    /// Combines an integer into memory. It orders no other access.
    pub(crate) fn atomic(&self, operation: AtomicRMWBinOp, value: Register<'c>, address: Register<'c>) {
        let (address, value) = (address.into_pointer_value(), value.into_int_value());
        built(self.builder.build_atomicrmw(operation, address, value, AtomicOrdering::Monotonic));
    }

    /// The address of some bytes in the function's stack frame.
    pub(crate) fn stack_slot(&self, bytes: u32, alignment: usize) -> Register<'c> {
        let (entry, builder) =
            (self.function.get_first_basic_block().expect("it has one"), self.context.create_builder());
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        let slot = built(builder.build_alloca(self.context.i8_type().array_type(bytes), "")).into();
        align(instruction(slot), alignment);
        slot
    }

    /// Uses the stack frame here, so that it is set up no later.
    pub(crate) fn pin_prologue(&self) {
        let store = self.builder.build_store(self.stack_slot(1, 1).into_pointer_value(), self.integer(Element::I8, 0));
        built(store).set_volatile(true).expect("it is a store");
    }
}

fn instruction(result: Register) -> InstructionValue {
    result.as_instruction_value().expect("accesses are never folded")
}

fn align(access: InstructionValue, alignment: usize) {
    access.set_alignment(alignment as u32).expect("the alignment is a power of two");
}

/// Control flow.
impl<'c> Emitter<'_, 'c> {
    fn current(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder has a position")
    }

    pub(crate) fn label(&self, parameters: &[RegisterType<'c>]) -> Label<'c> {
        let (current, block) = (self.current(), self.context.append_basic_block(self.function, ""));
        self.builder.position_at_end(block);
        let parameters = parameters.iter().map(|&ty| built(self.builder.build_phi(ty, ""))).collect();
        self.builder.position_at_end(current);
        Label { block, parameters }
    }

    /// Goes on in a block, and returns its parameters.
    pub(crate) fn enter(&self, label: &Label<'c>) -> Registers<'c> {
        label.block.move_after(self.current()).expect("both are in the function");
        self.builder.position_at_end(label.block);
        label.parameters.iter().map(|phi| phi.as_basic_value()).collect()
    }

    fn pass(&self, (label, arguments): Edge<'_, 'c>) -> BasicBlock<'c> {
        for (phi, argument) in label.parameters.iter().zip(arguments) {
            phi.add_incoming(&[(argument, self.current())]);
        }
        label.block
    }

    pub(crate) fn jump(&self, target: &Label<'c>, arguments: &[Register<'c>]) {
        built(self.builder.build_unconditional_branch(self.pass((target, arguments))));
    }

    pub(crate) fn branch(&self, condition: Register<'c>, on_true: Edge<'_, 'c>, on_false: Edge<'_, 'c>) {
        built(self.builder.build_conditional_branch(
            condition.into_int_value(),
            self.pass(on_true),
            self.pass(on_false),
        ));
    }

    /// Goes on in a new block for the rare case that a condition does not hold. Returns the block for the usual case.
    pub(crate) fn unless(&self, condition: Register<'c>) -> Label<'c> {
        let (usual, rare) = (self.label(&[]), self.label(&[]));
        self.branch(condition, (&usual, &[]), (&rare, &[]));
        let [often, seldom] = [1 << 20, 1].map(|weight| self.integer(Element::I32, weight).into());
        let branch = self.current().get_terminator().expect("it has just been made");
        self.annotate(branch, "prof", &[self.context.metadata_string("branch_weights").into(), often, seldom]);
        self.enter(&rare);
        usual
    }

    /// Goes to the block at an index. The last is for every other index too.
    pub(crate) fn switch(&self, index: Register<'c>, targets: &[Label<'c>]) {
        let (default, cases) = targets.split_last().expect("there is a target");
        let cases: Vec<_> =
            cases.iter().zip(0..).map(|(case, at)| (self.index(at).into_int_value(), case.block)).collect();
        built(self.builder.build_switch(index.into_int_value(), default.block, &cases));
    }

    pub(crate) fn exit(&self, result: Option<Register<'c>>) {
        built(self.builder.build_return(result.as_ref().map(|result| result as &dyn BasicValue)));
    }
}
