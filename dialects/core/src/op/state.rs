//! An op's contents, apart from its place in a body.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Arity, OpInfo};
use crate::{Affine, Attribute, Block, Dictionary, Result, Type, Value, ensure};

/// What an op is made from. Two ops without regions whose states and result types are equal compute the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpState {
    pub(crate) info: &'static OpInfo,
    pub(crate) operands: SmallVec<[Value; 4]>,
    /// The number of operands in each group.
    pub(crate) segments: SmallVec<[u32; 4]>,
    /// The declared attributes, by position.
    pub(crate) slots: Box<[Option<Attribute>]>,
    pub(crate) extra: Dictionary,
    pub(crate) blocks: SmallVec<[Block; 2]>,
    pub(crate) result_types: Option<Vec<Type>>,
}

impl OpState {
    /// An op with nothing filled in.
    pub fn new(info: &'static OpInfo) -> Self {
        Self {
            info,
            operands: SmallVec::new(),
            segments: smallvec::smallvec![0; info.operands.len() + info.index_lists.len()],
            slots: vec![None; info.attributes.len() + info.index_lists.len()].into(),
            extra: Dictionary::default(),
            blocks: SmallVec::new(),
            result_types: None,
        }
    }

    /// Its declaration.
    pub fn info(&self) -> &'static OpInfo {
        self.info
    }

    /// All of its operands, for changing which values they are.
    pub fn operands_mut(&mut self) -> &mut [Value] {
        &mut self.operands
    }

    pub(crate) fn operand_range(&self, group: usize) -> Range<usize> {
        let start = self.segments[..group].iter().sum::<u32>() as usize;
        start..start + self.segments[group] as usize
    }

    /// One declared group of operands.
    pub fn operands(&self, group: usize) -> &[Value] {
        &self.operands[self.operand_range(group)]
    }

    /// Sets one declared group of operands.
    pub fn set_operands(&mut self, group: usize, values: &[Value]) {
        let range = self.operand_range(group);
        if range.start == self.operands.len() {
            self.operands.extend_from_slice(values);
        } else {
            self.operands.drain(range.clone());
            self.operands.insert_from_slice(range.start, values);
        }
        self.segments[group] = values.len() as u32;
    }

    /// Sets all the operands of an op that has at most one group of open size.
    pub fn set_all_operands(&mut self, values: &[Value]) -> Result<()> {
        let arities = self.info.group_arities();
        let fixed = arities.clone().filter(|&arity| arity == Arity::One).count();
        let open = self.segments.len() - fixed;
        let name = self.info.name;
        ensure!(open <= 1 || values.len() == fixed, "`{name}` needs the attribute `operandSegmentSizes`");
        ensure!(
            values.len() == fixed || (open == 1 && values.len() > fixed),
            "`{name}` takes {}{fixed} operands, not {}",
            if open == 0 { "" } else { "at least " },
            values.len()
        );
        self.segments =
            arities.map(|arity| if arity == Arity::One { 1 } else { (values.len() - fixed) as u32 }).collect();
        self.operands = values.into();
        Ok(())
    }

    pub(crate) fn index_list(&self, list: usize) -> Option<Vec<Affine>> {
        let Attribute::Ints(numbers) = self.slot(self.info.attributes.len() + list)? else { return None };
        Affine::decode(numbers, self.operands(self.info.operands.len() + list))
    }

    /// Sets one declared list of index expressions.
    pub fn set_index_list(&mut self, list: usize, expressions: &[Affine]) {
        let mut operands = SmallVec::<[Value; 4]>::new();
        let numbers = Affine::encode(expressions, &mut operands);
        self.set_operands(self.info.operands.len() + list, &operands);
        self.set_slot(self.info.attributes.len() + list, Some(Attribute::Ints(numbers.into())));
    }

    /// The declared attribute at a position.
    pub fn slot(&self, position: usize) -> Option<&Attribute> {
        self.slots[position].as_ref()
    }

    /// Sets or clears the declared attribute at a position.
    pub fn set_slot(&mut self, position: usize, attribute: Option<Attribute>) {
        self.slots[position] = attribute;
    }

    /// An attribute, declared or not.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        match self.info.slot_names().position(|slot| slot == name) {
            Some(position) => self.slot(position),
            None => self.extra.get(name),
        }
    }

    /// Sets an attribute, declared or not.
    pub fn set_attribute(&mut self, name: &str, attribute: Attribute) {
        match self.info.slot_names().position(|slot| slot == name) {
            Some(position) => self.slots[position] = Some(attribute),
            None => drop(self.extra.insert(name, attribute)),
        }
    }

    /// Sets each attribute of a dictionary.
    #[must_use]
    pub fn with_attributes(mut self, attributes: &Dictionary) -> Self {
        attributes.iter().for_each(|(name, attribute)| self.set_attribute(name, attribute.clone()));
        self
    }

    /// Adds regions.
    pub fn push_blocks(&mut self, blocks: &[Block]) {
        self.blocks.extend_from_slice(blocks);
    }

    /// Gives the result types, rather than have them inferred.
    #[must_use]
    pub fn with_results(mut self, types: impl Into<Vec<Type>>) -> Self {
        self.result_types = Some(types.into());
        self
    }
}
