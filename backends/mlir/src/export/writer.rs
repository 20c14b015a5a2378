//! The text of one function: lines, names, types and index expressions.

use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::text::Separated;
use terrace_core::{Affine, Attribute, Block, Body, Element, Location, Op, Refusals, Scalar, Tensor, Type, Value};
use terrace_passes::Counterparts;

pub(super) struct Writer<'a> {
    pub(super) body: &'a Body,
    pub(super) counterparts: &'a Counterparts,
    /// The reads that become operands of the `linalg.generic` around them.
    pub(super) operands: FxHashSet<Op>,
    pub(super) refusals: &'a mut Refusals,
    /// What goes before the function.
    pub(super) globals: String,
    /// What goes at its top.
    pub(super) constants: String,
    constant_names: FxHashMap<Attribute, String>,
    names: FxHashMap<Value, String>,
    count: usize,
    text: String,
    location: Location,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        body: &'a Body,
        counterparts: &'a Counterparts,
        operands: FxHashSet<Op>,
        refusals: &'a mut Refusals,
    ) -> Self {
        let (globals, constants, constant_names, names, count, text) = Default::default();
        let location = body.location(body.root()).clone();
        Self {
            body,
            counterparts,
            operands,
            refusals,
            globals,
            constants,
            constant_names,
            names,
            count,
            text,
            location,
        }
    }

    /// Writes the ops of a block, and returns the operands of its terminator, whose location is then the current one.
    pub(super) fn block(&mut self, block: Block) -> &'a [Value] {
        let body = self.body;
        for op in body.ops(block) {
            self.location = body.location(op).clone();
            if op != body.terminator(block) && !self.operands.contains(&op) {
                self.op(op);
            }
        }
        body.yielded(block)
    }

    /// The lines that `write` writes, to be put into a region.
    pub(super) fn lines(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let (outer, location) = (std::mem::take(&mut self.text), self.location.clone());
        write(self);
        self.location = location;
        std::mem::replace(&mut self.text, outer)
    }

    /// Writes an op without results.
    pub(super) fn statement(&mut self, op: impl Display) {
        self.text += &format!("{op} {}\n", self.location);
    }

    /// Writes an op with one result, and returns its name.
    pub(super) fn value(&mut self, op: impl Display) -> String {
        let name = self.new_name();
        self.statement(format_args!("{name} = {op}"));
        name
    }

    /// Writes an op whose results stand for `results`.
    pub(super) fn define(&mut self, results: &[Value], op: impl Display) -> Option<()> {
        let names = self.bind_new(results);
        self.statement(format_args!("{}{}{op}", Separated(&names), if names.is_empty() { "" } else { " = " }));
        Some(())
    }

    /// Writes a terminator.
    pub(super) fn end(&mut self, terminator: &str, values: &[Value]) {
        let (names, types) = (self.names(values), self.types(values));
        self.statement(format_args!("\"{terminator}\"({names}) : ({types}) -> ()"));
    }

    pub(super) fn new_name(&mut self) -> String {
        self.count += 1;
        format!("%v{}", self.count)
    }

    pub(super) fn bind(&mut self, value: Value, name: String) -> Option<()> {
        self.names.insert(value, name);
        Some(())
    }

    pub(super) fn bind_new(&mut self, values: &[Value]) -> Vec<String> {
        let names: Vec<_> = values.iter().map(|_| self.new_name()).collect();
        self.names.extend(values.iter().copied().zip(names.iter().cloned()));
        names
    }

    /// The name of a value. The result of an op that was refused has none.
    pub(super) fn name(&self, value: Value) -> String {
        self.names.get(&value).cloned().unwrap_or_default()
    }

    pub(super) fn names(&self, values: &[Value]) -> String {
        Separated(values.iter().map(|&value| self.name(value))).to_string()
    }

    pub(super) fn ty(&self, value: Value) -> String {
        spell(self.body.ty(value))
    }

    pub(super) fn types(&self, values: &[Value]) -> String {
        Separated(values.iter().map(|&value| self.ty(value))).to_string()
    }

    pub(super) fn constant(&mut self, value: Attribute) -> String {
        if let Some(name) = self.constant_names.get(&value) {
            return name.clone();
        }
        let name = self.new_name();
        self.constants += &format!("{name} = arith.constant {value} {}\n", self.location);
        self.constant_names.insert(value, name.clone());
        name
    }

    /// The name of an index expression's value.
    pub(super) fn index(&mut self, expression: &Affine) -> String {
        let mut terms = Vec::new();
        for &(value, coefficient) in expression.terms() {
            let factor = (coefficient != 1).then(|| self.constant(Scalar::index(coefficient).into()));
            let name = self.name(value);
            terms
                .push(factor.map_or(name.clone(), |factor| self.value(format!("arith.muli {name}, {factor} : index"))));
        }
        if terms.is_empty() || expression.constant() != 0 {
            terms.push(self.constant(Scalar::index(expression.constant()).into()));
        }
        terms
            .into_iter()
            .reduce(|sum, term| self.value(format!("arith.addi {sum}, {term} : index")))
            .unwrap_or_default()
    }

    pub(super) fn indices<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Affine>) -> String {
        Vec::from_iter(expressions.into_iter().map(|expression| self.index(expression))).join(", ")
    }

    /// The sizes that are not static.
    pub(super) fn dynamic(&mut self, sizes: &[Affine]) -> String {
        self.indices(sizes.iter().filter(|size| size.as_constant().is_none()))
    }

    /// A list of numbers and values, in brackets.
    pub(super) fn mixed(&mut self, expressions: &[Affine]) -> String {
        let item = |it: &Affine| it.as_constant().map_or_else(|| self.index(it), |number| number.to_string());
        format!("[{}]", Vec::from_iter(expressions.iter().map(item)).join(", "))
    }
}

/// A type inside a function. There every memref has the most general layout, so that its views have it too.
pub(super) fn spell(ty: Type) -> String {
    if ty.is_memref() { strided(ty, "?") } else { signless(ty).to_string() }
}

pub(super) fn strided(memref: Type, stride: &str) -> String {
    let plain = signless(memref).to_string();
    format!("{}, strided<[{}], offset: ?>>", &plain[..plain.len() - 1], vec![stride; memref.rank()].join(", "))
}

/// A type in a signature, where a memref has the default layout.
pub(super) fn signless(ty: Type) -> Type {
    match ty.try_element().map(signless_element) {
        Some(element) if ty.is_memref() => Type::memref(ty.shape().iter().copied(), element),
        Some(element) => ty.with_element(element),
        None => ty,
    }
}

fn signless_element(element: Element) -> Element {
    if element.is_unsigned() { element.to_signed() } else { element }
}

pub(super) fn signless_constant(constant: &Attribute) -> Attribute {
    let cast = |scalar: Scalar| Scalar::from_bits(signless_element(scalar.element()), scalar.bits());
    match constant {
        Attribute::Scalar(scalar) => cast(*scalar).into(),
        Attribute::Dense(tensor) if tensor.element().is_unsigned() => {
            let signless = match tensor.as_splat() {
                Some(scalar) => Tensor::splat(cast(scalar), tensor.shape()),
                None => Tensor::from_elements(tensor.element().to_signed(), tensor.shape(), tensor.iter().map(cast)),
            };
            signless.expect("a tensor of this shape exists").into()
        }
        _ => constant.clone(),
    }
}
