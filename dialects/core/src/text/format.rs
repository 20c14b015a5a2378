//! Declared syntax: one template drives both the parser and the printer. See [`ops!`](crate::ops).

use super::{Parser, Printer, SymbolName};
use crate::op::Arity;
use crate::{Attribute, Op, OpInfo, OpState, Result, Type, bail};

#[derive(Debug)]
enum Piece {
    Space,
    Literal(&'static str),
    Operands(usize),
    IndexList(usize),
    OnlyIndex(usize),
    Attribute(usize),
    SymbolName(usize),
    IndexArgument(usize),
    TypedArguments,
    Region(usize),
    Regions,
    OperandTypes(usize),
    ResultTypes,
    Signature,
    CommonType,
    OtherAttributes,
    KeywordAttributes,
    Optional(Vec<Piece>),
}

impl Piece {
    fn names_arguments(&self) -> bool {
        matches!(self, Self::IndexArgument(_) | Self::TypedArguments)
    }
}

/// A compiled template.
#[derive(Debug)]
pub(crate) struct Format {
    pieces: Vec<Piece>,
    /// The attributes that have a place of their own in it.
    placed: Vec<&'static str>,
}

impl Format {
    fn of(info: &'static OpInfo) -> &'static Self {
        info.hooks.format.get_or_init(|| {
            let mut template = info.syntax.unwrap_or_default();
            let mut placed = Vec::new();
            let leading_space = (!template.starts_with('(')).then_some(Piece::Space);
            let pieces = leading_space.into_iter().chain(compile(info, &mut template, &mut placed)).collect();
            Self { pieces, placed }
        })
    }
}

fn take_word(template: &mut &'static str) -> &'static str {
    let length = template.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(template.len());
    take(template, length)
}

fn take(template: &mut &'static str, length: usize) -> &'static str {
    let taken;
    (taken, *template) = template.split_at(length);
    taken
}

fn eat(template: &mut &'static str, prefix: &str) -> bool {
    template.strip_prefix(prefix).map(|rest| *template = rest).is_some()
}

/// Compiles up to the end of the template or of an optional group.
fn compile(info: &OpInfo, template: &mut &'static str, placed: &mut Vec<&'static str>) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    while !template.is_empty() && !eat(template, ")?") {
        pieces.push(if eat(template, " ") {
            Piece::Space
        } else if eat(template, "$(") {
            Piece::Optional(compile(info, template, placed))
        } else if eat(template, "$type(") {
            let name = take_word(template);
            eat(template, ")");
            info.operands.iter().position(|field| field.name == name).map_or(Piece::ResultTypes, Piece::OperandTypes)
        } else if eat(template, "$only(") {
            let name = take_word(template);
            eat(template, ")");
            let Piece::IndexList(list) = field(info, name) else { panic!("`{name}` is no list of indices") };
            placed.push(name);
            Piece::OnlyIndex(list)
        } else if eat(template, "@$") {
            let name = take_word(template);
            let Piece::Attribute(slot) = field(info, name) else { panic!("`{name}` is no attribute") };
            placed.push(name);
            Piece::SymbolName(slot)
        } else if eat(template, "%") {
            take_word(template);
            Piece::IndexArgument(pieces.iter().filter(|piece| piece.names_arguments()).count())
        } else if eat(template, "$") {
            let name = take_word(template);
            placed.push(name);
            field(info, name)
        } else if eat(template, "->") {
            Piece::Literal("->")
        } else {
            Piece::Literal(
                Some(take_word(template)).filter(|word| !word.is_empty()).unwrap_or_else(|| take(template, 1)),
            )
        });
    }
    pieces
}

fn field(info: &OpInfo, name: &str) -> Piece {
    let declared = (info.operands.iter().position(|field| field.name == name).map(Piece::Operands))
        .or_else(|| info.index_lists.iter().position(|&list| list == name).map(Piece::IndexList))
        .or_else(|| info.attributes.iter().position(|field| field.name == name).map(Piece::Attribute))
        .or_else(|| info.regions.iter().position(|field| field.name == name).map(Piece::Region));
    match (declared, name) {
        (Some(Piece::Region(region)), _) if info.regions[region].arity == Arity::Many => Piece::Regions,
        (Some(piece), _) => piece,
        (None, "attrs") => Piece::OtherAttributes,
        (None, "attributes") => Piece::KeywordAttributes,
        (None, "bindings") => Piece::TypedArguments,
        (None, "signature") => Piece::Signature,
        (None, "common_type") => Piece::CommonType,
        _ => panic!("the syntax of `{}` names `${name}`, which is not declared", info.name),
    }
}

impl Parser<'_> {
    /// Takes the text after an op's name, as its declared syntax lays it out.
    pub fn declared_syntax(&mut self, info: &'static OpInfo) -> Result<OpState> {
        if info.syntax.is_none() {
            bail!("`{0}` has only the generic form: `\"{0}\"(...) : ...`", info.name);
        }
        self.pieces(&Format::of(info).pieces, OpState::new(info))
    }

    fn pieces(&mut self, pieces: &[Piece], mut state: OpState) -> Result<OpState> {
        let info = state.info;
        let mut arguments = Vec::new();
        for piece in pieces {
            match *piece {
                Piece::Space => {}
                Piece::Literal(text) => self.expect(text)?,
                Piece::Operands(group) if info.operands[group].arity == Arity::One => {
                    state.set_operands(group, &[self.operand()?]);
                }
                Piece::Operands(group) => state.set_operands(group, &self.operands()?),
                Piece::IndexList(list) => state.set_index_list(list, &self.affine_list()?),
                Piece::OnlyIndex(list) => state.set_index_list(list, &[self.affine()?]),
                Piece::Attribute(slot) => state.set_slot(slot, (info.attributes[slot].parse)(self)?),
                Piece::SymbolName(slot) => state.set_slot(slot, Some(Attribute::String(self.symbol()?))),
                Piece::IndexArgument(_) => arguments.push((self.binding()?, Type::index())),
                Piece::TypedArguments => arguments = self.list("(", ")", Self::typed_binding)?,
                Piece::Region(_) => state.push_blocks(&[self.region(std::mem::take(&mut arguments))?]),
                Piece::Regions if self.at("{") => state.push_blocks(&self.separated(|it| it.region(Vec::new()))?),
                Piece::OperandTypes(group) => self.types_of(state.operands(group))?,
                Piece::ResultTypes if info.results[0].arity == Arity::One => state = state.with_results([self.ty()?]),
                Piece::ResultTypes => state = state.with_results(self.separated(Self::ty)?),
                Piece::Signature => state.result_types = Some(self.signature(&state.operands)?),
                Piece::CommonType => state.result_types = Some(self.common_type(&state.operands)?),
                Piece::OtherAttributes => state = state.with_attributes(&self.optional_dictionary()?),
                Piece::KeywordAttributes => state = state.with_attributes(&self.keyword_dictionary()?),
                Piece::Optional(ref group) if self.starts(group) => state = self.pieces(group, state)?,
                Piece::Optional(ref group) => {
                    for piece in group {
                        if let &Piece::IndexList(list) = piece {
                            state.set_index_list(list, &[]);
                        }
                    }
                }
                Piece::Regions => {}
            }
        }
        Ok(state)
    }

    /// Whether an optional group is next. Its leading literals decide, or else its leading operand.
    fn starts(&self, group: &[Piece]) -> bool {
        let visible = group.iter().filter(|piece| !matches!(piece, Piece::Space));
        let mut literals =
            visible.map_while(|piece| if let Piece::Literal(text) = piece { Some(*text) } else { None }).peekable();
        match literals.peek() {
            Some(_) => literals.enumerate().all(|(distance, text)| self.peek(distance) == text),
            None => self.at_value(),
        }
    }
}

impl Printer<'_> {
    /// Writes the text after an op's name, as its declared syntax lays it out.
    pub fn declared_syntax(&mut self, op: Op) {
        let format = Format::of(self.body().info(op));
        self.pieces(op, &format.pieces, &format.placed);
    }

    fn pieces(&mut self, op: Op, pieces: &[Piece], placed: &[&str]) {
        let body = self.body();
        let state = body.state(op);
        let arguments = || body.arguments(state.blocks[0]);
        for piece in pieces {
            match *piece {
                Piece::Space => self.space(),
                Piece::Literal(text) => self.text(text),
                Piece::Operands(group) => self.values(state.operands(group)),
                Piece::IndexList(list) => self.affine_list(&body.index_list(op, list)),
                Piece::OnlyIndex(list) => self.affine(&body.index_list(op, list)[0]),
                Piece::Attribute(slot) => {
                    state.slot(slot).into_iter().for_each(|value| (state.info.attributes[slot].print)(value, self))
                }
                Piece::SymbolName(slot) => {
                    self.text(SymbolName(state.slot(slot).and_then(Attribute::as_str).unwrap_or_default()))
                }
                Piece::IndexArgument(position) => self.value(arguments()[position]),
                Piece::TypedArguments => self.typed_bindings(arguments()),
                Piece::Region(0) if pieces.iter().any(Piece::names_arguments) => self.region(state.blocks[0]),
                Piece::Region(region) => self.labelled_region(state.blocks[region]),
                Piece::Regions => self.separated(&state.blocks, |printer, &block| printer.labelled_region(block)),
                Piece::OperandTypes(group) => self.types_of(state.operands(group)),
                Piece::ResultTypes => self.types_of(body.results(op)),
                Piece::Signature => self.signature(op),
                Piece::CommonType => self.common_type(op),
                Piece::OtherAttributes => self.attributes(op, placed),
                Piece::KeywordAttributes => self.keyword_attributes(op),
                Piece::Optional(ref group) => {
                    let present = group.iter().find_map(|piece| match *piece {
                        Piece::Operands(group) | Piece::OperandTypes(group) => Some(!state.operands(group).is_empty()),
                        Piece::Attribute(slot) => Some(state.slot(slot).is_some()),
                        Piece::IndexList(list) => Some(!body.index_list(op, list).is_empty()),
                        Piece::Regions => Some(!state.blocks.is_empty()),
                        Piece::ResultTypes => Some(!body.results(op).is_empty()),
                        _ => None,
                    });
                    if present == Some(true) {
                        self.pieces(op, group, placed);
                    }
                }
            }
        }
    }
}
