//! Making ops.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

use super::{Block, Body, Op, Value};
use crate::{Attribute, Location, OpState, Result, Scalar, Tensor, Traits, Type};

#[derive(Clone, Copy)]
enum Point {
    Root,
    Before(Op),
    End(Block),
}

/// Makes ops at a point in a body, and gives them a location.
pub struct Builder<'a> {
    body: &'a mut Body,
    point: Point,
    location: Location,
}

impl<'a> Builder<'a> {
    /// A builder for the root op of an empty body.
    pub fn root(body: &'a mut Body, location: Location) -> Self {
        Self { body, point: Point::Root, location }
    }

    /// A builder that inserts before an op, with that op's location.
    pub fn before(body: &'a mut Body, op: impl Into<Op>) -> Self {
        let op = op.into();
        Self { location: body.location(op).clone(), body, point: Point::Before(op) }
    }

    /// A builder that inserts after an op that is not a terminator, with that op's location.
    pub fn after(body: &'a mut Body, op: impl Into<Op>) -> Self {
        let op = op.into();
        // A block of an unregistered op needs no terminator.
        let point = body.next(op).map(Point::Before).or_else(|| body.parent(op).map(Point::End));
        let point = point.expect("the op is in a block");
        Self { location: body.location(op).clone(), body, point }
    }

    /// A builder that appends to a block.
    pub fn at_end(body: &'a mut Body, block: Block, location: Location) -> Self {
        Self { body, point: Point::End(block), location }
    }

    /// A builder with the same location that inserts before an op.
    pub fn moved_before(&mut self, op: Op) -> Builder<'_> {
        Builder { body: self.body, point: Point::Before(op), location: self.location.clone() }
    }

    /// A builder with the same location that appends to a block.
    pub fn moved_to_end(&mut self, block: Block) -> Builder<'_> {
        Builder::at_end(self.body, block, self.location.clone())
    }

    /// A builder at the same point with another location.
    pub fn located(&mut self, location: Location) -> Builder<'_> {
        Builder { body: self.body, point: self.point, location }
    }

    /// A builder at the same point with the same location.
    pub fn reborrow(&mut self) -> Builder<'_> {
        self.located(self.location.clone())
    }

    /// The block that it inserts into.
    pub fn block(&self) -> Option<Block> {
        match self.point {
            Point::Root => None,
            Point::Before(op) => self.parent(op),
            Point::End(block) => Some(block),
        }
    }

    /// Makes an op. Its result types are inferred unless the state gives them.
    ///
    /// # Panics
    /// If they cannot be inferred because the operands are wrong for the op.
    pub fn create(&mut self, mut state: OpState) -> Op {
        let (info, given) = (state.info, state.result_types.take());
        let op = self.body.new_op(state, self.location.clone());
        let types = given.unwrap_or_else(|| match (info.hooks.infer)(op, self) {
            Ok(inferred) => inferred.unwrap_or_default(),
            Err(error) => panic!("cannot build `{}`: {}", info.name, error.message()),
        });
        for ty in types {
            self.push_result(op, ty);
        }
        self.insert(op);
        op
    }

    /// As [`Self::create`], for operands and attributes that may be wrong for the op. The op is verified, apart from
    /// the ops in its regions, and is not kept if that fails.
    pub fn try_create(&mut self, mut state: OpState) -> Result<Op> {
        let given = state.result_types.replace(Vec::new());
        let op = self.create(state);
        self.complete(op, given).map(|()| op).inspect_err(|_| self.erase(op))
    }

    fn complete(&mut self, op: Op, given: Option<Vec<Type>>) -> Result<()> {
        let hooks = &self.info(op).hooks;
        self.verify_inputs(op)?;
        let types = if given.is_some() { given } else { (hooks.infer)(op, self)? };
        for ty in types.unwrap_or_default() {
            self.push_result(op, ty);
        }
        self.verify_results(op)?;
        (hooks.verify)(op, self)
    }

    /// Moves an op to the builder's point.
    pub fn insert(&mut self, op: Op) {
        self.body.detach(op);
        match self.point {
            Point::Root => self.body.root = Some(op),
            Point::Before(anchor) => {
                self.body.attach(op, self.block().expect("the anchor is in a block"), Some(anchor))
            }
            Point::End(block) => self.body.attach(op, block, None),
        }
    }

    /// Makes a block and lets `fill` append its ops. `fill` gets the block's arguments.
    pub fn region(&mut self, arguments: &[Type], fill: impl FnOnce(&mut Builder, &[Value])) -> Block {
        let block = self.new_block(arguments);
        let arguments = self.arguments(block).to_vec();
        fill(&mut self.moved_to_end(block), &arguments);
        block
    }

    /// As [`Self::region`], for a `fill` that may fail.
    pub fn try_region(
        &mut self,
        arguments: &[Type],
        fill: impl FnOnce(&mut Builder, &[Value]) -> Result<()>,
    ) -> Result<Block> {
        let mut outcome = Ok(());
        let block = self.region(arguments, |b, arguments| outcome = fill(b, arguments));
        outcome.map(|()| block)
    }

    /// A constant. Equal constants are one op, at the top of the function.
    ///
    /// # Panics
    /// If no registered dialect has constants of this kind.
    pub fn constant(&mut self, value: impl Into<Attribute>) -> Value {
        let value = value.into();
        if let Some(shared) = self.shared_constant(&value) {
            return self.result(shared);
        }
        let op = self.create(self.context.make_constant(&value).expect("a dialect makes such constants"));
        self.share_constant(op, value);
        self.result(op)
    }

    /// A constant of a scalar, vector or static tensor type whose elements are all `value`.
    pub fn splat(&mut self, ty: Type, value: Scalar) -> Value {
        if ty.is_scalar() {
            return self.constant(value);
        }
        let shape = ty.static_shape().expect("a constant has a static shape");
        self.constant(Tensor::splat(value, &shape).expect("the type is within limits").like(ty))
    }

    /// An `index` constant.
    pub fn index(&mut self, value: i64) -> Value {
        self.constant(Scalar::index(value))
    }

    /// Copies an op of this body, with all that it holds, and records its results in `mapping`.
    pub fn clone_op(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        self.copy_op(None, op, mapping)
    }

    /// As [`Self::clone_op`], for an op of another body. `mapping` has all the outer values that it uses.
    pub fn import_op(&mut self, source: &Body, op: Op, mapping: &mut Mapping) -> Op {
        self.copy_op(Some(source), op, mapping)
    }

    /// Copies the ops of a block of this body, with `arguments` for its arguments. The terminator is not copied:
    /// what stands for its operands is returned.
    pub fn clone_block(&mut self, block: Block, arguments: &[Value]) -> Vec<Value> {
        self.copy_block(None, block, arguments)
    }

    /// As [`Self::clone_block`], for a block of another body that uses no outer value.
    pub fn import_block(&mut self, source: &Body, block: Block, arguments: &[Value]) -> Vec<Value> {
        self.copy_block(Some(source), block, arguments)
    }

    /// Replaces the operands in a state. If the terms of an index expression cancel, as those of `%a - %b` do when both
    /// become one value, it gets a constant as its term. A size that was dynamic thus stays so, and no type changes.
    pub(super) fn substitute(&mut self, state: &mut OpState, replace: impl Fn(Value) -> Value) {
        let may_cancel = |&list: &usize| {
            let terms = state.operands(state.info.operands.len() + list);
            (0..terms.len()).any(|i| terms[..i].iter().any(|&x| x != terms[i] && replace(x) == replace(terms[i])))
        };
        let lists = (0..state.info.index_lists.len()).filter(may_cancel);
        let old: Vec<_> = lists.filter_map(|list| Some((list, state.index_list(list)?))).collect();
        state.operands.iter_mut().for_each(|operand| *operand = replace(*operand));
        for (list, expressions) in old {
            let replaced = expressions.iter().map(|old| {
                let new = old.substitute(|value| replace(value).into());
                new.as_constant().filter(|_| !old.terms().is_empty()).map_or(new, |size| self.index(size).into())
            });
            state.set_index_list(list, &Vec::from_iter(replaced));
        }
    }

    fn copy_block(&mut self, source: Option<&Body>, block: Block, arguments: &[Value]) -> Vec<Value> {
        let from = source.unwrap_or(self.body);
        let mut mapping = Mapping::default();
        mapping.extend(from.arguments(block), arguments);
        let (mut ops, yielded) = (from.op_list(block), from.yielded(block).to_vec());
        ops.pop();
        for op in ops {
            self.copy_op(source, op, &mut mapping);
        }
        mapping.get_all(&yielded)
    }

    fn copy_op(&mut self, source: Option<&Body>, op: Op, mapping: &mut Mapping) -> Op {
        let from = source.unwrap_or(self.body);
        let (mut state, location) = (from.state(op).clone(), from.location(op).clone());
        state.result_types = Some(from.types(from.results(op)));
        self.substitute(&mut state, |operand| mapping.get(operand));
        for block in &mut state.blocks {
            let from = source.unwrap_or(self.body);
            let (arguments, ops) = (from.arguments(*block).to_vec(), from.op_list(*block));
            *block = self.region(&from.types(&arguments), |builder, copies| {
                mapping.extend(&arguments, copies);
                for op in ops {
                    builder.copy_op(source, op, mapping);
                }
            });
        }
        let copy = self.located(location).create(state);
        mapping.extend(source.unwrap_or(self.body).results(op), self.results(copy));
        copy
    }
}

impl Body {
    fn shared_constant(&self, value: &Attribute) -> Option<Op> {
        let is_current = |op: Op| self.ops[op].pooled && self.constant_value(self.result(op)) == Some(value);
        self.constants.get(value).copied().filter(|&op| is_current(op))
    }

    fn share_constant(&mut self, op: Op, value: Attribute) {
        if let Some(entry) = self.entry() {
            self.detach(op);
            self.ops[op].pooled = true;
            self.attach(op, entry, self.first(entry));
            self.constants.insert(value, op);
        }
    }

    /// Moves a constant op to the top of the function, or replaces it by an equal one that is there already.
    /// Returns whether anything changed.
    pub fn unify_constant(&mut self, op: Op) -> bool {
        if self.ops[op].pooled || !self.has(op, Traits::CONSTANT) {
            return false;
        }
        let Some(value) = self.constant_value(self.result(op)).cloned() else { return false };
        match self.shared_constant(&value) {
            Some(shared) => {
                self.replace_uses(self.result(op), self.result(shared));
                self.erase(op);
            }
            None => self.share_constant(op, value),
        }
        true
    }
}

impl Deref for Builder<'_> {
    type Target = Body;

    fn deref(&self) -> &Body {
        self.body
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Body {
        self.body
    }
}

/// What stands for each value in a copy. A value without an entry stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Mapping(FxHashMap<Value, Value>);

impl Mapping {
    /// Makes `new` stand for `old`.
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.insert(old, new);
    }

    /// Makes each of `new` stand for its counterpart in `old`.
    pub fn extend(&mut self, old: &[Value], new: &[Value]) {
        self.0.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// Each value with an entry, and what stands for it, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Value, Value)> {
        self.0.iter().map(|(&old, &new)| (old, new))
    }

    /// Whether a value has an entry.
    pub fn contains(&self, value: Value) -> bool {
        self.0.contains_key(&value)
    }

    /// What stands for a value.
    pub fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    /// What stands for each of several values.
    pub fn get_all(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.get(value)).collect()
    }
}
