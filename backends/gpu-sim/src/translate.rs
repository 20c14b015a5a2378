//! From a kernel's function to its [`Kernel`], in one walk.

use std::mem;

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use terrace_core::{Affine, Attribute, Block, Body, Diagnostic, Element, Op, Result, Traits, Type, Value};
use terrace_dialects::arith::{CmpF, CmpI, Meaning, Reading, Select};
use terrace_dialects::buffer::{Alloc, Dim, Flatten, Load, Store, View};
use terrace_dialects::graph::Predicate;
use terrace_dialects::kernel::{self, Barrier, MAX_SHARED_BYTES, MAX_THREADS, Shared};
use terrace_dialects::scan::{Assert, For, If, Switch, While};
use terrace_dialects::vector::{self, Broadcast, Extract, FromElements};

use crate::arithmetic::{self, Operation};
use crate::code::{Access, Instruction, Kernel, Local, Mma, Register, Registers, Site};

/// The widest access of a GPU.
const MAX_VECTOR_BYTES: usize = 16;

/// The most private memory that a GPU gives a thread.
const MAX_PRIVATE_BYTES: i64 = 512 << 10;

pub(crate) fn kernel(body: &Body, threads: i64) -> Result<Kernel> {
    let takes_indices = |&block: &Block| body.types(body.arguments(block)).starts_with(&[Type::index(); 2]);
    let Some(block) = body.entry().filter(takes_indices).filter(|_| (1..=MAX_THREADS).contains(&threads)) else {
        let message = format!("a kernel has a body that takes two indices, and from 1 to {MAX_THREADS} threads");
        return Err(body.error(body.root(), message));
    };
    let name = body.symbol().unwrap_or_default().to_owned();
    let (values, constants, holes) = Default::default();
    let assertions = body.find::<Assert>().into_iter().map(|assert| assert.op()).zip(1..).collect();
    let kernel = Kernel { name, threads: threads as usize, is_guarded: kernel::is_guarded(body), ..Kernel::default() };
    let mut translator = Translator { body, kernel, values, constants, holes, assertions, scratch: 0 };
    translator.scratch = translator.register();
    for &argument in body.arguments(block) {
        translator.check_type(body.root(), argument)?;
        let registers = translator.define(argument);
        translator.kernel.arguments.push((body.ty(argument), registers));
    }
    translator.ops(block)?;
    Ok(translator.kernel)
}

struct Translator<'a> {
    body: &'a Body,
    /// Its code is that of the region that is being translated.
    kernel: Kernel,
    values: FxHashMap<Value, Registers>,
    constants: FxHashMap<u64, Register>,
    /// See [`Access::holes`].
    holes: FxHashMap<Value, Register>,
    assertions: FxHashMap<Op, u32>,
    /// Holds an offset until the access that follows.
    scratch: Register,
}

impl Translator<'_> {
    fn ops(&mut self, block: Block) -> Result<()> {
        let body = self.body;
        for op in body.ops(block).filter(|&op| !body.has(op, Traits::TERMINATOR)) {
            body.results(op).iter().try_for_each(|&result| self.check_type(op, result))?;
            match body.info(op).dialect() {
                "arith" | "math" | "vector" => {
                    let lanes = self.arithmetic(op).ok_or_else(|| self.unsupported(op))?;
                    self.values.insert(body.result(op), lanes);
                }
                "buffer" => self.buffer_op(op)?,
                "scan" => self.control_op(op)?,
                _ => self.collective_op(op)?,
            }
        }
        Ok(())
    }

    fn check_type(&self, op: Op, value: Value) -> Result<()> {
        let ty = self.body.ty(value);
        let is_narrow = || lanes(ty) * ty.element().bytes() <= MAX_VECTOR_BYTES;
        let fits_registers = (ty.is_scalar() || ty.is_vector() && is_narrow()) && !ty.element().is_half();
        if fits_registers || ty.is_memref() && ty.is_contiguous() {
            return Ok(());
        }
        Err(self.body.error(op, format!("a kernel cannot hold a value of type {ty}")))
    }

    fn unsupported(&self, op: Op) -> Diagnostic {
        self.body.error(op, format!("a kernel cannot hold this `{}`", self.body.name(op)))
    }

    /// The lanes of the result of an op of `arith`, `math` or `vector`.
    fn arithmetic(&mut self, op: Op) -> Option<Registers> {
        let (body, result) = (self.body, self.body.result(op));
        let (operands, count) = (self.flatten(body.operands(op)), lanes(body.ty(result)));
        Some(match body.constant_value(result) {
            Some(Attribute::Scalar(scalar)) => smallvec![self.constant(scalar.bits())],
            Some(Attribute::Dense(lanes)) => lanes.iter().map(|lane| self.constant(lane.bits())).collect(),
            _ if body.is::<Broadcast>(op) => smallvec![operands[0]; count],
            _ if body.is::<FromElements>(op) => operands,
            _ if let Some(extract) = body.cast::<Extract>(op) => smallvec![operands[extract.lane(body)]],
            _ if let Some(shuffle) = body.cast::<vector::Shuffle>(op) => {
                shuffle.mask(body).into_iter().map(|lane| operands[lane]).collect()
            }
            _ => (0..count).map(|lane| self.lane(op, lane)).collect::<Option<_>>()?,
        })
    }

    /// Computes one lane of an elementwise op.
    fn lane(&mut self, op: Op, lane: usize) -> Option<Register> {
        let body = self.body;
        let (operands, to) = (body.operands(op), body.ty(body.result(op)).element());
        let from = body.ty(*operands.first()?).element();
        let operation = if let Some(meaning) = body.interface::<Meaning>(op) {
            arithmetic::function(meaning, operands.len(), from, to)
        } else if let Some(compare) = body.cast::<CmpI>(op) {
            let (predicate, reading) = compare.predicate(body).meaning();
            arithmetic::compare_integers(predicate, reading, from)
        } else if let Some(compare) = body.cast::<CmpF>(op) {
            arithmetic::compare_floats(compare.predicate(body).truth_table(), from)
        } else {
            body.is::<Select>(op).then(arithmetic::select)?
        };
        // The condition of a select may be one scalar for all lanes.
        let pick = |operand| self.values[operand].get(lane).copied().unwrap_or(self.values[operand][0]);
        let operands: Registers = operands.iter().map(pick).collect();
        Some(self.compute(operation, &operands))
    }

    fn buffer_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(load) = body.cast::<Load>(op) {
            let result = load.result(body);
            self.define(result);
            if body.is_used(result) && body.users(result).all(|user| body.is::<Store>(user)) {
                let holes = self.register();
                self.holes.insert(result, holes);
            }
            let access = self.access(op, load.buffer(body), &load.index(body), result)?;
            self.emit(Instruction::Load(access));
        } else if let Some(store) = body.cast::<Store>(op) {
            let access = self.access(op, store.buffer(body), &store.index(body), store.value(body))?;
            self.emit(Instruction::Store(access));
        } else if let Some(flatten) = body.cast::<Flatten>(op) {
            let no_extent = self.constant(u64::MAX);
            self.view(op, flatten.source(body), &flatten.offset(body)[0], &[no_extent]);
        } else if let Some(view) = body.cast::<View>(op) {
            self.view(op, view.arena(body), &view.offset(body)[0], &self.flatten(&view.dynamic_sizes(body)));
        } else if let Some(dim) = body.cast::<Dim>(op) {
            let (source, dimension) = (dim.source(body), dim.dimension(body));
            let shape = body.ty(source).shape();
            let size = match shape[dimension].get() {
                Some(size) => self.constant(size.cast_unsigned()),
                None => self.values[&source][2 + shape[..dimension].iter().filter(|size| size.is_dynamic()).count()],
            };
            self.values.insert(dim.result(body), smallvec![size]);
        } else if body.is::<Alloc>(op) {
            let local = self.local(op, false)?;
            self.emit(Instruction::Allocate(local));
        } else {
            return Err(self.unsupported(op));
        }
        Ok(())
    }

    fn access(&mut self, op: Op, buffer: Value, index: &[Affine], value: Value) -> Result<Access> {
        if index.len() > 1 {
            return Err(self.unsupported(op).with_note("an access must have been flattened to one index"));
        }
        self.offset(buffer, index.first().unwrap_or(&Affine::default()), self.scratch);
        Ok(Access {
            window: self.values[&buffer][0],
            offset: self.scratch,
            element: self.body.ty(value).element(),
            lanes: self.values[&value].clone(),
            holes: self.holes.get(&value).copied(),
            site: self.site(op),
        })
    }

    fn view(&mut self, op: Op, source: Value, elements: &Affine, sizes: &[Register]) {
        let offset = self.register();
        self.offset(source, elements, offset);
        self.values.insert(self.body.result(op), [&[self.values[&source][0], offset], sizes].concat().into());
    }

    /// Computes how far into its window an element of a buffer lies.
    fn offset(&mut self, buffer: Value, elements: &Affine, target: Register) {
        let width = self.body.ty(buffer).element().bytes() as i64;
        let terms = elements.terms().iter().map(|(value, factor)| (self.values[value][0], factor.wrapping_mul(width)));
        let terms = terms.chain([(self.values[&buffer][1], 1)]).collect();
        self.emit(Instruction::Sum { constant: elements.constant().wrapping_mul(width), terms, target });
    }

    /// Adds the shared or private storage that `op` gives.
    fn local(&mut self, op: Op, is_shared: bool) -> Result<usize> {
        let (result, position) = (self.body.result(op), self.kernel.locals.len());
        let ty = self.body.ty(result);
        let bytes = ty.count().ok_or_else(|| self.unsupported(op))?.saturating_mul(ty.element().bytes() as i64);
        let alike = self.kernel.locals.iter().filter(|local| local.is_shared == is_shared);
        let used = alike.map(|local| local.bytes.next_multiple_of(MAX_VECTOR_BYTES) as i64).sum::<i64>();
        let (limit, space) = if is_shared { (MAX_SHARED_BYTES, "shared") } else { (MAX_PRIVATE_BYTES, "private") };
        if used.saturating_add(bytes) > limit {
            return Err(self.body.error(op, format!("the kernel needs more than {limit} bytes of {space} memory")));
        }
        self.kernel.locals.push(Local { bytes: bytes as usize, is_shared });
        let registers = smallvec![self.constant(position as u64), self.constant(0)];
        self.values.insert(result, registers);
        Ok(position)
    }

    fn control_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(assert) = body.cast::<Assert>(op) {
            let (condition, number) = (self.values[&assert.condition(body)][0], self.assertions[&op]);
            self.emit(Instruction::Assert { condition, number });
            return Ok(());
        }
        let results: Registers = body.results(op).iter().flat_map(|&result| self.define(result)).collect();
        let instruction = if let Some(branch) = body.cast::<If>(op) {
            self.switch(branch.condition(body), &[branch.otherwise(body), branch.then(body)], &results)?
        } else if let Some(switch) = body.cast::<Switch>(op) {
            self.switch(switch.position(body), body.blocks(op), &results)?
        } else if let Some(counted) = body.cast(op) {
            self.counted_loop(counted, &results)?
        } else if let Some(repeat) = body.cast::<While>(op) {
            self.assign(&results, &self.flatten(&repeat.initial(body)));
            let test = self.region(repeat.test(body), &results, &[])?;
            let condition = self.values[&body.yielded(repeat.test(body))[0]][0];
            Instruction::Loop { test, condition, body: self.region(repeat.region(body), &results, &results)? }
        } else {
            return Err(self.unsupported(op));
        };
        self.emit(instruction);
        Ok(())
    }

    fn switch(&mut self, position: Value, cases: &[Block], results: &[Register]) -> Result<Instruction> {
        let cases = cases.iter().map(|&case| self.region(case, &[], results)).collect::<Result<_>>()?;
        Ok(Instruction::Switch { position: self.values[&position][0], cases })
    }

    fn counted_loop(&mut self, counted: For, state: &[Register]) -> Result<Instruction> {
        let (bounds, region) = (counted.bounds(self.body), counted.region(self.body));
        let (position, end, condition) = (self.index(&bounds[0]), self.index(&bounds[1]), self.register());
        self.assign(state, &self.flatten(&counted.initial(self.body)));

        let operation = arithmetic::compare_integers(Predicate::Lt, Reading::Signed, Element::Index);
        let test = vec![Instruction::Compute { operation, operands: [position, end, end], target: condition }];
        let mut body = self.region(region, &[&[position], state].concat(), state)?;
        let operation = arithmetic::advance(counted.step(self.body));
        body.push(Instruction::Compute { operation, operands: [position; 3], target: position });
        Ok(Instruction::Loop { test, condition, body })
    }

    /// The code of a region whose arguments lie in some registers, and that leaves what it yields in others.
    fn region(&mut self, block: Block, mut arguments: &[Register], results: &[Register]) -> Result<Vec<Instruction>> {
        for &argument in self.body.arguments(block) {
            let registers;
            (registers, arguments) = arguments.split_at(register_count(self.body.ty(argument)));
            self.values.insert(argument, registers.into());
        }
        let outer = mem::take(&mut self.kernel.code);
        self.ops(block)?;
        self.assign(results, &self.flatten(self.body.yielded(block)));
        Ok(mem::replace(&mut self.kernel.code, outer))
    }

    /// Moves registers to others, all at once.
    fn assign(&mut self, targets: &[Register], sources: &[Register]) {
        let mut moves: Vec<_> = targets.iter().copied().zip(sources.iter().copied()).collect();
        moves.retain(|(target, source)| target != source);
        for (_, source) in moves.iter_mut().filter(|(_, source)| targets.contains(source)) {
            let saved = self.register();
            self.emit(Instruction::Move { source: mem::replace(source, saved), target: saved });
        }
        moves.into_iter().for_each(|(target, source)| self.emit(Instruction::Move { source, target }));
    }

    fn collective_op(&mut self, op: Op) -> Result<()> {
        let (body, site) = (self.body, self.site(op));
        if body.is::<Shared>(op) && body.parent(op) == body.entry() {
            self.local(op, true)?;
        } else if body.is::<Barrier>(op) {
            self.emit(Instruction::Barrier(site));
        } else if let Some(shuffle) = body.cast::<kernel::Shuffle>(op) {
            let (source, target) = (self.values[&shuffle.value(body)][0], self.define(shuffle.result(body))[0]);
            self.emit(Instruction::Shuffle { source, mask: shuffle.mask(body) as usize, target, site });
        } else if let Some(load) = body.cast::<kernel::LoadMatrices>(op) {
            let (buffer, offset) = (load.buffer(body), self.scratch);
            let rows: Registers = (0..8).map(|_| self.register()).collect();
            self.offset(buffer, &load.index(body)[0], offset);
            let (window, element) = (self.values[&buffer][0], body.ty(buffer).element());
            self.emit(Instruction::Load(Access { window, offset, element, lanes: rows.clone(), holes: None, site }));
            let targets = body.results(op).iter().flat_map(|&result| self.define(result)).collect();
            self.emit(Instruction::Deal { rows, targets, is_transposed: load.transposed(body), site });
        } else if let Some(ballot) = body.cast::<kernel::Ballot>(op) {
            let (source, target) = (self.values[&ballot.vote(body)][0], self.define(ballot.result(body))[0]);
            self.emit(Instruction::Ballot { source, target, site });
        } else if let Some(atomic) = body.cast::<kernel::Atomic>(op) {
            let access = self.access(op, atomic.buffer(body), &atomic.index(body), atomic.value(body))?;
            self.emit(Instruction::Atomic(access, atomic.operation(body)));
        } else if let Some(mma) = body.cast::<kernel::Mma>(op) {
            let [lhs, rhs, sums] = [mma.lhs(body), mma.rhs(body), mma.sums(body)].map(|values| self.flatten(&values));
            let targets = body.results(op).iter().flat_map(|&result| self.define(result)).collect();
            let element = mma.element(body).element();
            self.emit(Instruction::Mma(Box::new(Mma { element, lhs, rhs, sums, targets, site })));
        } else {
            return Err(self.unsupported(op));
        }
        Ok(())
    }

    fn emit(&mut self, instruction: Instruction) {
        self.kernel.code.push(instruction);
    }

    fn compute(&mut self, operation: Operation, operands: &[Register]) -> Register {
        let (operands, target) = ([0, 1, 2].map(|position| operands[position % operands.len()]), self.register());
        self.emit(Instruction::Compute { operation, operands, target });
        target
    }

    /// A new register that holds an index expression.
    fn index(&mut self, expression: &Affine) -> Register {
        let terms = expression.terms().iter().map(|(value, factor)| (self.values[value][0], *factor)).collect();
        let target = self.register();
        self.emit(Instruction::Sum { constant: expression.constant(), terms, target });
        target
    }

    fn constant(&mut self, bits: u64) -> Register {
        self.constants.get(&bits).copied().unwrap_or_else(|| {
            let register = self.register();
            self.constants.insert(bits, register);
            self.kernel.constants.push((register, bits));
            register
        })
    }

    /// Gives a value new registers.
    fn define(&mut self, value: Value) -> Registers {
        let registers: Registers = (0..register_count(self.body.ty(value))).map(|_| self.register()).collect();
        self.values.insert(value, registers.clone());
        registers
    }

    fn register(&mut self) -> Register {
        self.kernel.registers += 1;
        (self.kernel.registers - 1) as Register
    }

    fn flatten(&self, values: &[Value]) -> Registers {
        values.iter().flat_map(|value| &self.values[value]).copied().collect()
    }

    fn site(&mut self, op: Op) -> Site {
        self.kernel.sites.push(self.body.location(op).clone());
        (self.kernel.sites.len() - 1) as Site
    }
}

fn lanes(ty: Type) -> usize {
    ty.count().unwrap_or(1) as usize
}

fn register_count(ty: Type) -> usize {
    if ty.is_memref() { 2 + ty.shape().iter().filter(|size| size.is_dynamic()).count() } else { lanes(ty) }
}
