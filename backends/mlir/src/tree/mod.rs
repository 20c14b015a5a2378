//! MLIR's IR as plain values, with Terrace's types, attributes and locations.

mod reader;
mod resources;

pub(crate) use reader::{names, read, signatures};
use terrace_core::{Attribute, Dictionary, Location, Type};

/// Tells a value from all others in its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id(usize);

/// The definition of a value. The type of a memref has lost its layout.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub(crate) id: Id,
    pub(crate) ty: Type,
}

/// An op that MLIR has verified, so the rules take its operands, attributes and regions for granted.
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) operands: Vec<Id>,
    pub(crate) results: Vec<Binding>,
    pub(crate) attributes: Dictionary,
    /// For a structured op of `linalg`, the index into each operand.
    pub(crate) maps: Vec<Vec<Expression>>,
    pub(crate) regions: Vec<Region>,
    pub(crate) location: Location,
}

/// One block, which ends in its terminator, or nothing.
#[derive(Default)]
pub(crate) struct Region {
    pub(crate) arguments: Vec<Binding>,
    pub(crate) nodes: Vec<Node>,
}

/// An affine expression of the dimensions of an iteration space.
pub(crate) enum Expression {
    Dimension(usize),
    Constant(i64),
    Binary(Operator, Box<[Expression; 2]>),
}

#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

impl Node {
    /// The type of its first result.
    pub(crate) fn ty(&self) -> Type {
        self.results[0].ty
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.attributes.get(name).is_some()
    }

    pub(crate) fn int(&self, name: &str) -> i64 {
        self.attributes.get(name).and_then(Attribute::as_int).unwrap_or_default()
    }

    /// An array of integers, which is empty if it is absent.
    pub(crate) fn ints(&self, name: &str) -> &[i64] {
        if let Some(Attribute::Ints(numbers)) = self.attributes.get(name) { numbers } else { &[] }
    }

    /// A string, a symbol, or the text of a dialect's attribute.
    pub(crate) fn text(&self, name: &str) -> &str {
        match self.attributes.get(name) {
            Some(Attribute::String(text) | Attribute::Symbol(text) | Attribute::Opaque(text)) => text,
            _ => "",
        }
    }

    /// One of the groups of operands of an op that has several of any length.
    pub(crate) fn group(&self, group: usize) -> &[Id] {
        let sizes = self.ints("operandSegmentSizes");
        &self.operands[sizes[..group].iter().sum::<i64>() as usize..][..sizes[group] as usize]
    }
}

impl Region {
    pub(crate) fn terminator(&self) -> &Node {
        self.nodes.last().expect("MLIR has verified the region")
    }

    /// Its ops without the terminator.
    pub(crate) fn work(&self) -> &[Node] {
        self.nodes.split_last().map_or(&[], |(_, work)| work)
    }
}
