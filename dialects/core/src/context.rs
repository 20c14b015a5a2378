//! The registry of dialects, interfaces and canonicalizations.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Attribute, Declaration, DialectAttribute, DialectType, OpInfo, OpState, OpType, Patterns};

/// A family of ops.
#[derive(Clone, Debug)]
pub struct Dialect {
    name: &'static str,
    summary: &'static str,
}

impl Dialect {
    /// Its name, which is the prefix of its ops' names.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it is for.
    pub fn summary(&self) -> &'static str {
        self.summary
    }
}

/// Makes the op for a constant, if its dialect has one for that value.
type ConstantMaker = fn(&Attribute) -> Option<OpState>;

/// Everything that is known about ops. It is filled in first, and then shared by modules and threads.
#[derive(Clone, Default)]
pub struct Context {
    threads: usize,
    allows_unregistered: bool,
    dialects: Vec<Dialect>,
    ops: FxHashMap<&'static str, &'static OpInfo>,
    declarations: Vec<Declaration>,
    short_names: FxHashMap<&'static OpInfo, &'static str>,
    interfaces: FxHashMap<(&'static OpInfo, TypeId), Arc<dyn Any + Send + Sync>>,
    dialect_interfaces: Vec<Arc<dyn Any + Send + Sync>>,
    constant_makers: Vec<ConstantMaker>,
    canonicalizations: Arc<Patterns>,
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.dialects.iter().map(Dialect::name).collect::<Vec<_>>()).finish()
    }
}

impl Context {
    /// Registers a dialect. Its ops follow with [`Self::add_ops`].
    pub fn add_dialect(&mut self, name: &'static str, summary: &'static str) {
        self.dialects.push(Dialect { name, summary });
    }

    /// Registers ops, such as the `OPS` of an [`ops!`](crate::ops) declaration.
    pub fn add_ops(&mut self, ops: &[&'static OpInfo]) {
        self.ops.extend(ops.iter().map(|info| (info.name, *info)));
    }

    /// Registers a type. From then on the text may name no type of its dialect that is not registered.
    ///
    /// # Panics
    /// If its name is not of the form `!dialect.name`.
    pub fn add_type<T: DialectType>(&mut self) {
        self.declarations.push(Declaration::of_type::<T>());
    }

    /// Registers an attribute. From then on the text may name no attribute of its dialect that is not registered.
    ///
    /// # Panics
    /// If its name is not of the form `#dialect.name`.
    pub fn add_attribute<T: DialectAttribute>(&mut self) {
        self.declarations.push(Declaration::of_attribute::<T>());
    }

    /// Lets an op be written without its dialect, as `return` is.
    pub fn add_short_name<T: OpType>(&mut self, name: &'static str) {
        self.ops.insert(name, T::info());
        self.short_names.insert(T::info(), name);
    }

    /// Registers a way to make constants. The first maker that accepts a value is used.
    pub fn add_constant_maker(&mut self, maker: ConstantMaker) {
        self.constant_makers.push(maker);
    }

    /// Attaches an interface to an op. An interface is any `Copy` type, usually a struct of function pointers.
    pub fn attach<I: Any + Copy + Send + Sync>(&mut self, op: &'static OpInfo, interface: I) {
        self.interfaces.insert((op, TypeId::of::<I>()), Arc::new(interface));
    }

    /// The interface `I` of an op, if one is attached.
    pub fn interface<I: Any + Copy>(&self, op: &'static OpInfo) -> Option<I> {
        self.interfaces.get(&(op, TypeId::of::<I>()))?.downcast_ref().copied()
    }

    /// Adds an interface that speaks for a whole dialect, such as one about its types.
    pub fn add_dialect_interface<I: Any + Copy + Send + Sync>(&mut self, interface: I) {
        self.dialect_interfaces.push(Arc::new(interface));
    }

    /// The interface `I` of each dialect that has added one.
    pub fn dialect_interfaces<I: Any + Copy>(&self) -> impl Iterator<Item = I> {
        self.dialect_interfaces.iter().filter_map(|interface| interface.downcast_ref().copied())
    }

    /// The patterns that bring ops to their canonical form, for adding to.
    pub fn canonicalizations_mut(&mut self) -> &mut Patterns {
        Arc::make_mut(&mut self.canonicalizations)
    }

    /// The patterns that bring ops to their canonical form.
    pub fn canonicalizations(&self) -> Arc<Patterns> {
        self.canonicalizations.clone()
    }

    /// The dialects, in order of registration.
    pub fn dialects(&self) -> &[Dialect] {
        &self.dialects
    }

    /// The dialects' own types and attributes, in order of registration.
    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations
    }

    /// The op with this name.
    pub fn op(&self, name: &str) -> Option<&'static OpInfo> {
        self.ops.get(name).copied()
    }

    /// Every op, in order of name.
    pub fn ops(&self) -> Vec<&'static OpInfo> {
        let mut ops: Vec<_> = self.ops.values().copied().collect();
        ops.sort_by_key(|info| info.name);
        ops.dedup();
        ops
    }

    /// Lets the functions of a large module be read, checked, transformed and printed on several threads. No result
    /// depends on their number, which is 1 by default.
    pub fn set_threads(&mut self, threads: usize) {
        self.threads = threads;
    }

    /// Lets a text hold the generic form of ops whose dialect is not registered. Such an op may have any effect.
    pub fn allow_unregistered_dialects(&mut self, allow: bool) {
        self.allows_unregistered = allow;
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads.max(1)
    }

    pub(crate) fn allows_unregistered(&self) -> bool {
        self.allows_unregistered
    }

    pub(crate) fn short_name(&self, op: &'static OpInfo) -> Option<&'static str> {
        self.short_names.get(op).copied()
    }

    pub(crate) fn make_constant(&self, value: &Attribute) -> Option<OpState> {
        self.constant_makers.iter().find_map(|make| make(value))
    }
}
