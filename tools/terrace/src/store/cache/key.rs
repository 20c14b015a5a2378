//! The structural hash of a module.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use terrace_core::{Attribute, Body, Context, Dictionary, Module, Op, Type, Value};

/// All that the code for a module depends on.
#[derive(Clone)]
pub(crate) struct Key {
    pub(super) digest: [u8; 32],
    /// It gives the ops their meaning, and only its identity can be compared.
    context: Arc<Context>,
}

impl Key {
    pub(crate) fn new(module: &Module, options: impl Display) -> Self {
        let mut hasher = Hasher::default();
        hasher.text(options);
        hasher.dictionary(module.attributes());
        for body in module.bodies() {
            hasher.values.clear();
            hasher.op(body, body.root());
        }
        Self { digest: hasher.state.finalize().into(), context: module.context().clone() }
    }

    /// The key with this digest, for the built-in dialects.
    pub(super) fn portable(digest: [u8; 32]) -> Self {
        Self { digest, context: crate::context() }
    }

    /// Whether it means the same in another process.
    pub(super) fn is_portable(&self) -> bool {
        Arc::ptr_eq(&self.context, &crate::context())
    }

    /// A hash of this and of the identity of a build, whose code may differ from that of any other.
    pub(super) fn for_build(&self, build: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(self.digest).chain_update(build).finalize().into()
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest && Arc::ptr_eq(&self.context, &other.context)
    }
}

/// Everything goes in with its length or with a mark at its end, so two modules never give the same bytes.
#[derive(Default)]
struct Hasher {
    state: Sha256,
    /// Values and types are numbered as they are first met.
    values: HashMap<Value, usize>,
    types: HashMap<Type, usize>,
}

impl Write for Hasher {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.state.update(text);
        Ok(())
    }
}

impl Hasher {
    fn number(&mut self, number: usize) {
        self.state.update((number as u64).to_le_bytes());
    }

    fn text(&mut self, text: impl Display) {
        write!(self, "{text}").expect("hashing cannot fail");
        // No text has this byte.
        self.state.update([0xFF]);
    }

    fn op(&mut self, body: &Body, op: Op) {
        let (info, state) = (body.info(op), body.state(op));
        self.text(info.name);
        for group in 0..info.operands.len() + info.index_lists.len() {
            self.number(state.operands(group).len());
            state.operands(group).iter().for_each(|operand| self.number(self.values[operand]));
        }
        for slot in 0..info.attributes.len() + info.index_lists.len() {
            match state.slot(slot) {
                Some(attribute) => self.attribute(attribute),
                None => self.number(0),
            }
        }
        self.dictionary(body.extra_attributes(op));
        self.number(body.blocks(op).len());
        for &block in body.blocks(op) {
            self.define(body, body.arguments(block));
            self.number(body.ops(block).count());
            body.ops(block).for_each(|nested| self.op(body, nested));
        }
        self.define(body, body.results(op));
    }

    fn define(&mut self, body: &Body, values: &[Value]) {
        self.number(values.len());
        for &value in values {
            self.values.insert(value, self.values.len());
            let (ty, unused) = (body.ty(value), self.types.len());
            let number = *self.types.entry(ty).or_insert(unused);
            self.number(number);
            if number == unused {
                self.text(ty);
            }
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::Dense(tensor) if let Some(bytes) = tensor.bytes() => {
                self.number(1);
                self.text(tensor.ty());
                self.state.update(bytes);
            }
            Attribute::Array(items) => {
                self.number(2);
                self.number(items.len());
                items.iter().for_each(|item| self.attribute(item));
            }
            Attribute::Dictionary(entries) => {
                self.number(3);
                self.dictionary(entries);
            }
            other => {
                self.number(4);
                self.text(other);
            }
        }
    }

    fn dictionary(&mut self, entries: &Dictionary) {
        self.number(entries.iter().count());
        for (name, attribute) in entries.iter() {
            self.text(name);
            self.attribute(attribute);
        }
    }
}
