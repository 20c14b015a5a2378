//! The arenas of one function, and everything that reads them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::analysis::Analyses;
use super::log::Log;
use super::sizes::KnownSizes;
use super::{Block, Op, Use, Value};
use crate::pass::Remarks;
use crate::{
    Affine, Attribute, Context, Diagnostic, Dictionary, Location, OpInfo, OpState, OpType, Scalar, Traits, Type,
};

#[derive(Clone)]
pub(super) struct OpData {
    pub(super) state: OpState,
    pub(super) location: Location,
    /// For each operand, where its use stands in the value's list, so that it is removed in constant time.
    pub(super) use_slots: SmallVec<[u32; 4]>,
    pub(super) results: SmallVec<[Value; 4]>,
    pub(super) parent: Option<Block>,
    pub(super) previous: Option<Op>,
    pub(super) next: Option<Op>,
    pub(super) erased: bool,
    /// Whether it is one of the shared constants at the top of the entry block.
    pub(super) pooled: bool,
}

#[derive(Clone, Default)]
pub(super) struct BlockData {
    pub(super) arguments: SmallVec<[Value; 4]>,
    pub(super) owner: Option<Op>,
    pub(super) first: Option<Op>,
    pub(super) last: Option<Op>,
}

#[derive(Clone, Copy)]
pub(super) enum Definition {
    Result(Op),
    Argument(Block),
}

#[derive(Clone)]
pub(super) struct ValueData {
    pub(super) ty: Type,
    pub(super) definition: Definition,
    pub(super) position: u32,
    pub(super) uses: SmallVec<[Use; 2]>,
}

/// One top-level op, such as a function, with all that is nested in it.
///
/// Handles are never reused, and mean nothing in another body.
#[derive(Clone)]
pub struct Body {
    pub(super) context: Arc<Context>,
    pub(super) root: Option<Op>,
    pub(super) ops: PrimaryMap<Op, OpData>,
    pub(super) blocks: PrimaryMap<Block, BlockData>,
    pub(super) values: PrimaryMap<Value, ValueData>,
    pub(super) constants: FxHashMap<Attribute, Op>,
    pub(super) argument_locations: FxHashMap<Value, Location>,
    pub(super) sizes: KnownSizes,
    pub(super) analyses: Analyses,
    pub(super) log: Option<Log>,
    pub(crate) remarks: Remarks,
    /// While a rewrite driver runs: the ops that were made or changed, or that lost a use.
    pub(super) journal: Option<Vec<Op>>,
}

impl Body {
    /// An empty body. The first op that a [`Builder::root`](crate::Builder::root) makes becomes its root.
    pub fn new(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            root: None,
            ops: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            values: PrimaryMap::new(),
            constants: FxHashMap::default(),
            argument_locations: FxHashMap::default(),
            sizes: KnownSizes::default(),
            analyses: Analyses::default(),
            log: None,
            remarks: Remarks::default(),
            journal: None,
        }
    }

    /// The registry that its ops belong to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// How many ops it has had, erased ones included.
    pub(crate) fn ops_made(&self) -> usize {
        self.ops.len()
    }

    /// The top-level op.
    pub fn root(&self) -> Op {
        self.root.expect("the body has a root")
    }

    /// The root's first block, if it has ops.
    pub fn entry(&self) -> Option<Block> {
        self.blocks(self.root?).first().copied().filter(|&block| self.first(block).is_some())
    }

    /// The name that the root defines.
    pub fn symbol(&self) -> Option<&str> {
        self.attribute(self.root(), "sym_name")?.as_str()
    }

    /// An op's declaration.
    pub fn info(&self, op: Op) -> &'static OpInfo {
        self.ops[op].state.info
    }

    /// An op's name, such as `func.call`.
    pub fn name(&self, op: Op) -> &'static str {
        self.info(op).name
    }

    /// Whether an op has all of these traits.
    pub fn has(&self, op: Op, traits: Traits) -> bool {
        self.info(op).traits.contains(traits)
    }

    /// The op as a `T`, if it is one.
    pub fn cast<T: OpType>(&self, op: Op) -> Option<T> {
        self.is::<T>(op).then(|| T::wrap(op))
    }

    /// Whether the op is a `T`.
    pub fn is<T: OpType>(&self, op: Op) -> bool {
        self.info(op) == T::info()
    }

    /// An op's interface `I`, if one is attached.
    pub fn interface<I: Any + Copy>(&self, op: Op) -> Option<I> {
        self.context.interface(self.info(op))
    }

    /// An op's name, operands, attributes and regions.
    pub fn state(&self, op: Op) -> &OpState {
        &self.ops[op].state
    }

    /// Where an op comes from.
    pub fn location(&self, op: Op) -> &Location {
        &self.ops[op].location
    }

    /// An error at an op.
    pub fn error(&self, op: impl Into<Op>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.location(op.into()))
    }

    /// All of an op's operands.
    pub fn operands(&self, op: Op) -> &[Value] {
        &self.ops[op].state.operands
    }

    /// Where one of an op's declared groups of operands stands among all of them.
    pub fn operand_range(&self, op: Op, group: usize) -> Range<usize> {
        self.state(op).operand_range(group)
    }

    /// One of an op's declared lists of index expressions.
    pub fn index_list(&self, op: Op, list: usize) -> Vec<Affine> {
        self.state(op).index_list(list).expect("the op was verified")
    }

    /// An op's results.
    pub fn results(&self, op: Op) -> &[Value] {
        &self.ops[op].results
    }

    /// An op's first result.
    pub fn result(&self, op: impl Into<Op>) -> Value {
        self.results(op.into())[0]
    }

    /// An op's regions.
    pub fn blocks(&self, op: Op) -> &[Block] {
        &self.ops[op].state.blocks
    }

    /// An op's attribute, declared or not.
    pub fn attribute(&self, op: Op, name: &str) -> Option<&Attribute> {
        self.state(op).attribute(name)
    }

    /// The attributes of an op that its declaration does not name.
    pub fn extra_attributes(&self, op: Op) -> &Dictionary {
        &self.ops[op].state.extra
    }

    /// Whether the op was erased.
    pub fn is_erased(&self, op: Op) -> bool {
        self.ops[op].erased
    }

    /// The block that holds an op. The root has none.
    pub fn parent(&self, op: Op) -> Option<Block> {
        self.ops[op].parent
    }

    /// The op whose region holds an op.
    pub fn parent_op(&self, op: Op) -> Option<Op> {
        self.owner(self.parent(op)?)
    }

    /// An op, then each op around it, up to the root.
    pub fn ancestors(&self, op: Op) -> impl Iterator<Item = Op> {
        std::iter::successors(Some(op), |&op| self.parent_op(op))
    }

    /// The op in `block` that is `op` or holds it.
    pub fn ancestor_in(&self, op: Op, block: Block) -> Option<Op> {
        self.ancestors(op).find(|&ancestor| self.parent(ancestor) == Some(block))
    }

    /// The op after this one in its block.
    pub fn next(&self, op: Op) -> Option<Op> {
        self.ops[op].next
    }

    /// The op before this one in its block.
    pub fn previous(&self, op: Op) -> Option<Op> {
        self.ops[op].previous
    }

    /// Whether an op is one of the shared constants, which stay ahead of all other ops.
    pub fn is_pooled(&self, op: Op) -> bool {
        self.ops[op].pooled
    }

    /// The op whose region a block is.
    pub fn owner(&self, block: Block) -> Option<Op> {
        self.blocks[block].owner
    }

    /// A block's arguments.
    pub fn arguments(&self, block: Block) -> &[Value] {
        &self.blocks[block].arguments
    }

    /// A block's first op.
    pub fn first(&self, block: Block) -> Option<Op> {
        self.blocks[block].first
    }

    /// A block's last op.
    pub fn last(&self, block: Block) -> Option<Op> {
        self.blocks[block].last
    }

    /// The op that ends a complete block.
    pub fn terminator(&self, block: Block) -> Op {
        self.last(block).expect("the block has a terminator")
    }

    /// The operands of a block's terminator.
    pub fn yielded(&self, block: Block) -> &[Value] {
        self.operands(self.terminator(block))
    }

    /// A block's ops, in order.
    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> + Clone {
        std::iter::successors(self.first(block), |&op| self.next(op))
    }

    /// A snapshot of a block's ops, to iterate over while editing.
    pub fn op_list(&self, block: Block) -> Vec<Op> {
        self.ops(block).collect()
    }

    /// Every op nested in `op`, at any depth, each before those that it holds.
    pub fn nested(&self, op: Op) -> Vec<Op> {
        let mut found = Vec::new();
        self.collect_nested(op, &mut found);
        found
    }

    fn collect_nested(&self, op: Op, found: &mut Vec<Op>) {
        for &block in self.blocks(op) {
            for op in self.ops(block) {
                found.push(op);
                self.collect_nested(op, found);
            }
        }
    }

    /// Every op under the root, each before those that it holds.
    pub fn walk(&self) -> Vec<Op> {
        self.nested(self.root())
    }

    /// The symbols that the attributes of the root and of the ops under it name, once for each mention.
    pub fn referenced_symbols(&self) -> Vec<&str> {
        let mut symbols = Vec::new();
        for op in std::iter::once(self.root()).chain(self.walk()) {
            let declared = (0..self.info(op).attributes.len()).filter_map(|slot| self.state(op).slot(slot));
            let extra = self.extra_attributes(op).iter().map(|(_, attribute)| attribute);
            declared.chain(extra).for_each(|attribute| attribute.collect_symbols(&mut symbols));
        }
        symbols
    }

    /// Every `T` under the root, each before those that it holds.
    pub fn find<T: OpType>(&self) -> Vec<T> {
        self.walk().into_iter().filter_map(|op| self.cast(op)).collect()
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// Whether any of its values has a type that passes a test. It is quick if none ever had.
    pub fn has_value_of(&self, is_wanted: impl Fn(Type) -> bool) -> bool {
        let defines_one = |op: Op| {
            let arguments = self.blocks(op).iter().flat_map(|&block| self.arguments(block));
            arguments.chain(self.results(op)).any(|&value| is_wanted(self.ty(value)))
        };
        self.values.values().any(|value| is_wanted(value.ty)) && self.with_nested(self.root()).any(defines_one)
    }

    /// The types of several values.
    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// The op whose result a value is.
    pub fn definer(&self, value: Value) -> Option<Op> {
        match self.values[value].definition {
            Definition::Result(op) => Some(op),
            Definition::Argument(_) => None,
        }
    }

    /// The op whose result a value is, if it is a `T`.
    pub fn producer<T: OpType>(&self, value: Value) -> Option<T> {
        self.cast(self.definer(value)?)
    }

    /// Which of its op's results, or of its block's arguments, a value is.
    pub fn position(&self, value: Value) -> usize {
        self.values[value].position as usize
    }

    /// The block in which a value is defined.
    pub fn scope(&self, value: Value) -> Option<Block> {
        match self.values[value].definition {
            Definition::Result(op) => self.parent(op),
            Definition::Argument(block) => Some(block),
        }
    }

    /// Where a value is defined.
    pub fn value_location(&self, value: Value) -> Location {
        let op = self.definer(value).or_else(|| self.owner(self.scope(value)?));
        self.argument_locations.get(&value).or(op.map(|op| self.location(op))).cloned().unwrap_or_default()
    }

    /// Whether a value is defined in one of the regions of `op`, at any depth.
    pub fn is_defined_in(&self, value: Value, op: Op) -> bool {
        self.scope(value)
            .and_then(|block| self.owner(block))
            .is_some_and(|owner| self.ancestors(owner).any(|a| a == op))
    }

    /// The outer values that the regions of `op` use, in order of first use.
    pub fn captures(&self, op: Op) -> Vec<Value> {
        let mut seen = FxHashSet::default();
        let used = self.nested(op).into_iter().flat_map(|nested| self.operands(nested)).copied();
        used.filter(|&value| seen.insert(value) && !self.is_defined_in(value, op)).collect()
    }

    /// The operands of an op, and then its [captures](Self::captures).
    pub fn inputs(&self, op: Op) -> impl Iterator<Item = Value> {
        self.operands(op).iter().copied().chain(self.captures(op))
    }

    /// A value's uses, in no particular order.
    pub fn uses(&self, value: Value) -> &[Use] {
        &self.values[value].uses
    }

    /// The op of each use of a value.
    pub fn users(&self, value: Value) -> impl Iterator<Item = Op> + Clone {
        self.uses(value).iter().map(|usage| usage.op)
    }

    /// Whether anything uses a value.
    pub fn is_used(&self, value: Value) -> bool {
        !self.uses(value).is_empty()
    }

    /// The op that has a value's only use.
    pub fn sole_user(&self, value: Value) -> Option<Op> {
        match self.uses(value) {
            [only] => Some(only.op),
            _ => None,
        }
    }

    /// What a value is, if it is a constant.
    pub fn constant_value(&self, value: Value) -> Option<&Attribute> {
        let op = self.definer(value).filter(|&op| self.has(op, Traits::CONSTANT))?;
        self.state(op).slot(0)
    }

    /// The number that a value is, or that all of its elements are, if it is a constant.
    pub fn splat_value(&self, value: Value) -> Option<Scalar> {
        self.constant_value(value)?.as_splat()
    }

    /// Whether an op, with all that it holds, has no effect other than those `allowed`.
    pub fn has_only_effects(&self, op: Op, allowed: Traits) -> bool {
        let traits = self.info(op).traits;
        if traits.contains(Traits::REGION_EFFECTS) {
            return self
                .blocks(op)
                .iter()
                .flat_map(|&block| self.ops(block))
                .all(|op| self.has_only_effects(op, allowed));
        }
        // An op may both read and allocate.
        let has_other =
            [Traits::READS, Traits::ALLOCATES].into_iter().any(|it| traits.contains(it) && !allowed.contains(it));
        traits.intersects(allowed | Traits::PURE | Traits::TERMINATOR) && !has_other
    }

    /// Whether an op's results depend on its operands and captures alone, and it has no effect.
    pub fn is_pure(&self, op: Op) -> bool {
        !self.has(op, Traits::TERMINATOR) && self.has_only_effects(op, Traits::empty())
    }

    /// Whether an op can be erased because nothing would miss it.
    pub fn is_dead(&self, op: Op) -> bool {
        !self.results(op).iter().any(|&result| self.is_used(result))
            && !self.has(op, Traits::TERMINATOR)
            && self.has_only_effects(op, Traits::READS | Traits::ALLOCATES)
    }

    /// Whether an op is pure, ends and cannot fail, so that it may run where it would not have.
    pub fn is_speculatable(&self, op: Op) -> bool {
        self.is_pure(op)
            && !(self.info(op).hooks.may_fail)(op, self)
            && self.blocks(op).iter().all(|&block| {
                self.ops(block).all(|nested| self.has(nested, Traits::TERMINATOR) || self.is_speculatable(nested))
            })
    }
}
