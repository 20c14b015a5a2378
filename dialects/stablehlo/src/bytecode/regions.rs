//! Reads the module, and the regions and ops in it.
//!
//! An operand is a number. A region takes a range of numbers for the values that it defines, after those of the regions
//! around it, and the regions of an op that is *isolated* count from zero again.
//!
//! Once something has been refused no more ops are built. The rest is only read, for what else is unsupported.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use terrace_core::text::Survey;
use terrace_core::{
    Attribute, Block, Body, Builder, Context, Location, Module, OpInfo, OpState, OpType, Refusals, Type, Value,
};
use terrace_dialects::func;

use super::container::{Container, section, since};
use super::cursor::Cursor;
use super::decoder::Decoder;
use super::{Failure, Outcome, vhlo};
use crate::ops::{self as hlo, CustomCall};

/// How deep regions may nest, as in text.
const MAX_NESTING: usize = 200;

/// The bits that say which parts an op has.
mod has {
    pub(super) const ATTRIBUTES: u8 = 1;
    pub(super) const RESULTS: u8 = 2;
    pub(super) const OPERANDS: u8 = 4;
    pub(super) const REGIONS: u8 = 16;
    pub(super) const USE_LIST_ORDERS: u8 = 32;
    pub(super) const PROPERTIES: u8 = 64;
    /// Successors are not among them, since a region has one block.
    pub(super) const ANY: u8 = ATTRIBUTES | RESULTS | OPERANDS | REGIONS | USE_LIST_ORDERS | PROPERTIES;
}

/// What is done with a kind of op.
#[derive(Clone, Copy)]
enum Kind {
    /// It is built, with the properties of these names.
    Built(&'static OpInfo, &'static str),
    /// It gives its operands, in another dialect's types or spread in another way.
    Identity,
    /// It gives nothing and does nothing on one device.
    Dropped,
    /// On one device it gives what its region returns.
    Inlined,
    /// It ends such a region.
    InlinedReturn,
    /// Terrace has the op, but does not know this version.
    TooNew,
    Unknown,
}

fn kind(context: &Context, (dialect, name): (&str, &str)) -> Kind {
    match (dialect, name) {
        ("vhlo", _) => match (context.op(&vhlo::unversioned(name)), vhlo::properties(name)) {
            (Some(info), Some(properties)) => Kind::Built(info, properties),
            (Some(_), None) => Kind::TooNew,
            (None, _) => Kind::Unknown,
        },
        ("builtin", "unrealized_conversion_cast") => Kind::Identity,
        ("sdy", "sharding_constraint" | "reshard" | "propagation_barrier") => Kind::Identity,
        ("sdy", "mesh" | "sharding_group") => Kind::Dropped,
        ("sdy", "manual_computation" | "named_computation") => Kind::Inlined,
        ("sdy", "return") => Kind::InlinedReturn,
        ("chlo" | "check", _) => {
            context.op(&format!("{dialect}.{name}")).map_or(Kind::Unknown, |it| Kind::Built(it, ""))
        }
        _ => Kind::Unknown,
    }
}

/// An op up to its regions, with positions in place of its attributes and types.
struct Head<'a> {
    start: Cursor<'a>,
    name: usize,
    location: Location,
    attributes: Option<usize>,
    properties: Option<Cursor<'a>>,
    results: Vec<usize>,
    operands: Vec<Option<Value>>,
    regions: u64,
    is_isolated: bool,
}

/// A region whose ops are next.
struct Region {
    /// The type and the location of each argument.
    arguments: Vec<(usize, Location)>,
    ops: u64,
    /// The numbers that it has yet to define.
    numbers: Range<usize>,
}

struct Reader<'a> {
    decoder: Decoder<'a>,
    kinds: Vec<Kind>,
    body: Body,
    /// The value of each number. There is none before its definition, or after a refusal.
    values: Vec<Option<Value>>,
    /// Where the numbers of the innermost isolated op start.
    base: usize,
    depth: usize,
    refusals: Refusals,
    /// The targets of the custom calls. The conversion refuses unknown ones, but is not reached after another refusal.
    targets: Vec<(Arc<str>, Location)>,
}

/// The module, which is complete if nothing was refused.
pub(super) fn read(context: &Arc<Context>, container: Container) -> Outcome<(Module, Refusals)> {
    let mut data = container.ops;
    let mut reader = Reader {
        kinds: container.op_names.iter().map(|&name| kind(context, name)).collect(),
        decoder: Decoder::new(container),
        body: Body::new(context),
        values: Vec::new(),
        base: 0,
        depth: 0,
        refusals: Refusals::default(),
        targets: Vec::new(),
    };
    let module = reader.module(&mut data)?;
    data.finish()?;
    if !reader.refusals.is_empty()
        && let Some(Survey(survey)) = context.interface(CustomCall::info())
    {
        for (target, location) in &reader.targets {
            let op = CustomCall::info().name;
            survey(&mut [op, target].into_iter()).into_iter().for_each(|it| reader.refusals.add(op, location, it));
        }
    }
    Ok((module, reader.refusals))
}

impl<'a> Reader<'a> {
    fn module(&mut self, data: &mut Cursor<'a>) -> Outcome<Module> {
        let (count, has_arguments) = data.flagged()?;
        let head = self.head(data)?;
        let is_module = self.decoder.container.op_names[head.name] == ("builtin", "module");
        if count != 1 || has_arguments || !is_module || head.regions != 1 {
            return Err(head.start.malformed("expected one module"));
        }

        let mut fields = head.attributes.map_or(Ok(Vec::new()), |index| self.decoder.fields_at(index))?;
        if let Some(mut properties) = head.properties
            && let (index, true) = properties.flagged()?
        {
            fields.push(("sym_name", properties.within(index, &self.decoder.container.attributes, "attribute")?));
        }
        let attributes = self.decoder.dictionary(&fields)?;
        let name = attributes.get("sym_name").and_then(Attribute::as_str);
        let context = self.body.context().clone();
        let mut module = Module::new(&context).with_header(name, attributes.without("sym_name"), head.location.clone());

        self.in_regions(&head, data, |reader, data| {
            let mut region = reader.enter(data)?;
            if !region.arguments.is_empty() || !region.numbers.is_empty() {
                return Err(data.malformed("a module cannot define values"));
            }
            for _ in 0..region.ops {
                let head = reader.head(data)?;
                match reader.kinds[head.name] {
                    Kind::Built(info, _) if info == func::Func::info() => {
                        reader.op(&head, None, &mut region, data)?;
                        module.bodies_mut().push(mem::replace(&mut reader.body, Body::new(&context)));
                    }
                    Kind::Dropped | Kind::TooNew | Kind::Unknown => reader.op(&head, None, &mut region, data)?,
                    _ => return Err(head.start.malformed("expected a function")),
                }
            }
            Ok(())
        })?;
        Ok(module)
    }

    fn head(&mut self, data: &mut Cursor<'a>) -> Outcome<Head<'a>> {
        let start = *data;
        let name = data.index(&self.decoder.container.op_names, "kind of op")?;
        let parts = data.byte()?;
        if parts & !has::ANY != 0 {
            return Err(start.malformed("an op has successors, or parts that are unknown"));
        }
        let has = |part| parts & part != 0;
        let location = self.decoder.location(data)?;
        let Container { properties, types, .. } = &self.decoder.container;
        let attributes = has(has::ATTRIBUTES).then(|| self.decoder.reference(data)).transpose()?;
        let properties =
            if has(has::PROPERTIES) { Some(properties[data.index(properties, "property")?]) } else { None };
        let results = if has(has::RESULTS) { data.list(|data| data.index(types, "type"))? } else { Vec::new() };
        let operands = if has(has::OPERANDS) { data.list(|data| self.operand(data))? } else { Vec::new() };
        if has(has::USE_LIST_ORDERS) {
            skip_use_list_orders(data, results.len())?;
        }
        let (regions, is_isolated) = if has(has::REGIONS) { data.flagged()? } else { (0, false) };
        Ok(Head { start, name, location, attributes, properties, results, operands, regions, is_isolated })
    }

    fn operand(&self, data: &mut Cursor) -> Outcome<Option<Value>> {
        let visible = &self.values[self.base..];
        match visible[data.index(visible, "value")?] {
            None if self.refusals.is_empty() => Err(data.malformed("a value is used before it is defined")),
            value => Ok(value),
        }
    }

    /// Reads the rest of an op, and defines its results. An op without a block is the root of the body.
    fn op(&mut self, head: &Head<'a>, block: Option<Block>, region: &mut Region, data: &mut Cursor<'a>) -> Outcome<()> {
        let results = match (self.kinds[head.name], block) {
            (Kind::Built(info, properties), _) => self.build(head, info, properties, block, data)?,
            (Kind::Identity, _) if head.regions == 0 => head.operands.clone(),
            (Kind::Dropped, _) if head.regions == 0 => Vec::new(),
            (Kind::Inlined, Some(block)) if head.regions == 1 => {
                self.in_regions(head, data, |reader, data| reader.inline(head, block, data))?
            }
            (kind @ (Kind::TooNew | Kind::Unknown), _) => {
                let (name, (dialect, written)) = (self.name(head), self.decoder.container.op_names[head.name]);
                let reason = match kind {
                    Kind::TooNew => format!("`{dialect}.{written}` is a newer version of `{name}` than Terrace reads"),
                    _ => format!("unknown or unsupported op `{name}`"),
                };
                self.refusals.add(&name, &head.location, reason);
                self.blocks(head, false, data)?;
                vec![None; head.results.len()]
            }
            _ => return Err(head.start.malformed(format!("`{}` cannot stand here", self.name(head)))),
        };
        if results.len() != head.results.len() {
            return Err(head.start.malformed(format!("`{}` has the wrong number of results", self.name(head))));
        }
        results.into_iter().try_for_each(|value| self.define(region, value, head.start))
    }

    fn build(
        &mut self,
        head: &Head<'a>,
        info: &'static OpInfo,
        properties: &'static str,
        block: Option<Block>,
        data: &mut Cursor<'a>,
    ) -> Outcome<Vec<Option<Value>>> {
        let state = self.state(head, info, properties);
        let state = self.unless_refused(state, head)?;
        let blocks = self.blocks(head, info == func::Func::info(), data)?;
        let Some(mut state) = state.filter(|_| self.refusals.is_empty()) else {
            return Ok(vec![None; head.results.len()]);
        };
        state.push_blocks(&blocks);
        let operands = Vec::from_iter(head.operands.iter().copied().flatten());
        state.set_all_operands(&operands).map_err(|error| head.start.malformed(error.message()))?;
        let op = match block {
            Some(block) => Builder::at_end(&mut self.body, block, head.location.clone()).create(state),
            None => Builder::root(&mut self.body, head.location.clone()).create(state),
        };
        Ok(self.body.results(op).iter().copied().map(Some).collect())
    }

    /// An op's attributes and result types.
    fn state(&mut self, head: &Head<'a>, info: &'static OpInfo, properties: &'static str) -> Outcome<OpState> {
        let results = head.results.iter().map(|&ty| self.decoder.type_at(ty)).collect::<Outcome<Vec<Type>>>()?;
        let mut state = OpState::new(info).with_results(results);
        let mut declared = Vec::new();
        if let Some(mut data) = head.properties {
            for name in properties.split_ascii_whitespace() {
                declared.push((name, self.decoder.reference(&mut data)?));
            }
            if !data.is_empty() {
                return Err(Failure::Unsupported("it has properties that Terrace does not know".to_owned()));
            }
        }
        if let Some(dictionary) = head.attributes {
            for (name, index) in self.decoder.fields_at(dictionary)? {
                // The bytecode of the oldest versions has no properties, so the declared attributes are among these.
                if head.properties.is_none() && properties.split_ascii_whitespace().any(|it| it == name) {
                    declared.push((name, index));
                } else {
                    state.set_attribute(name, self.decoder.attribute_at(index)?);
                }
            }
        }
        vhlo::set_properties(&mut state, &mut self.decoder, declared)?;
        if let Some(Attribute::String(target)) = state.attribute("call_target_name") {
            self.targets.push((target.clone(), head.location.clone()));
        }
        Ok(state)
    }

    fn blocks(&mut self, head: &Head<'a>, is_function: bool, data: &mut Cursor<'a>) -> Outcome<Vec<Block>> {
        if head.regions == 0 {
            return Ok(Vec::new());
        }
        self.in_regions(head, data, |reader, data| {
            (0..head.regions).map(|_| reader.block(head, is_function, data)).collect()
        })
    }

    fn block(&mut self, owner: &Head<'a>, is_function: bool, data: &mut Cursor<'a>) -> Outcome<Block> {
        let outer = self.values.len();
        let mut region = self.enter(data)?;
        let block = self.body.new_block(&[]);
        for (ty, location) in mem::take(&mut region.arguments) {
            let ty = self.decoder.type_at(ty);
            let argument = self.unless_refused(ty, owner)?.map(|ty| self.body.push_argument(block, ty));
            argument.into_iter().for_each(|argument| self.body.set_argument_location(argument, location.clone()));
            self.define(&mut region, argument, owner.start)?;
        }
        for _ in 0..region.ops {
            let head = self.head(data)?;
            self.op(&head, Some(block), &mut region, data)?;
        }
        self.values.truncate(outer);
        // VHLO has one op that ends both functions and other regions.
        let end = self.body.last(block).filter(|&end| is_function && self.body.is::<hlo::Return>(end));
        if let Some(end) = end.filter(|&end| self.body.results(end).is_empty() && self.body.blocks(end).is_empty()) {
            self.body.mutate(end, func::Return::state(self.body.operands(end)));
        }
        Ok(block)
    }

    /// Appends the ops of `owner`'s region to the block around it, and gives what they return.
    fn inline(&mut self, owner: &Head<'a>, block: Block, data: &mut Cursor<'a>) -> Outcome<Vec<Option<Value>>> {
        let outer = self.values.len();
        let mut region = self.enter(data)?;
        let arguments = Vec::from_iter(region.arguments.iter().map(|argument| argument.0));
        if arguments.len() != owner.operands.len() || region.ops == 0 {
            return Err(owner.start.malformed("a region does not fit its op"));
        }
        self.require_whole(owner, &owner.operands, &arguments);
        owner.operands.iter().try_for_each(|&operand| self.define(&mut region, operand, owner.start))?;
        for _ in 1..region.ops {
            let head = self.head(data)?;
            self.op(&head, Some(block), &mut region, data)?;
        }
        let end = self.head(data)?;
        if !matches!(self.kinds[end.name], Kind::InlinedReturn) || end.regions != 0 {
            return Err(end.start.malformed("expected `sdy.return`"));
        }
        self.require_whole(owner, &end.operands, &owner.results);
        self.values.truncate(outer);
        Ok(end.operands)
    }

    /// Refuses a region that sees only a device's part of some tensor.
    fn require_whole(&mut self, owner: &Head, values: &[Option<Value>], types: &[usize]) {
        let differs = |(value, &ty): (&Option<Value>, &usize)| match (value, self.decoder.type_at(ty)) {
            (Some(value), Ok(ty)) => ty.is_tensor() && self.body.ty(*value) != ty,
            _ => false,
        };
        if values.iter().zip(types).any(differs) {
            let name = self.name(owner);
            self.refusals.add(&name, &owner.location, format!("`{name}` needs several devices"));
        }
    }

    /// Lets `read` take all the regions of an op.
    fn in_regions<T>(
        &mut self,
        owner: &Head,
        data: &mut Cursor<'a>,
        read: impl FnOnce(&mut Self, &mut Cursor<'a>) -> Outcome<T>,
    ) -> Outcome<T> {
        if self.depth == MAX_NESTING {
            return Err(owner.start.malformed(format!("regions are nested more than {MAX_NESTING} deep")));
        }
        let outer_base = self.base;
        self.depth += 1;
        if owner.is_isolated {
            self.base = self.values.len();
        }
        let outcome = if owner.is_isolated && self.decoder.container.version >= since::REGION_SECTIONS {
            let (section::OPS, mut regions) = data.section()? else {
                return Err(owner.start.malformed("expected a section of regions"));
            };
            let outcome = read(self, &mut regions)?;
            regions.finish().map(|()| outcome)
        } else {
            read(self, data)
        };
        self.depth -= 1;
        self.base = outer_base;
        outcome
    }

    /// Reads a region up to its ops, and reserves its numbers.
    fn enter(&mut self, data: &mut Cursor<'a>) -> Outcome<Region> {
        let first = self.values.len();
        match data.unsigned()? {
            0 => return Ok(Region { arguments: Vec::new(), ops: 0, numbers: first..first }),
            1 => {}
            _ => return Err(data.malformed("a region has one block: use structured control flow instead of branches")),
        }
        let count = data.count()?;
        self.decoder.spend(count * size_of::<Option<Value>>(), *data)?;
        self.values.resize(first + count, None);

        let (ops, has_arguments) = data.flagged()?;
        let version = self.decoder.container.version;
        let mut arguments = Vec::new();
        if has_arguments {
            arguments = data.list(|data| {
                let (ty, has_location) =
                    if version >= since::OPTIONAL_LOCATIONS { data.flagged()? } else { (data.unsigned()?, true) };
                let ty = data.within(ty, &self.decoder.container.types, "type")?;
                Ok((ty, if has_location { self.decoder.location(data)? } else { Location::default() }))
            })?;
            if version >= since::USE_LIST_ORDERS && data.byte()? != 0 {
                skip_use_list_orders(data, arguments.len())?;
            }
        }
        Ok(Region { arguments, ops, numbers: first..first + count })
    }

    fn define(&mut self, region: &mut Region, value: Option<Value>, place: Cursor) -> Outcome<()> {
        let number = region.numbers.next().ok_or_else(|| place.malformed("a region has more values than it says"))?;
        self.values[number] = value;
        Ok(())
    }

    /// Notes what is unsupported about an op, and goes on without it.
    fn unless_refused<T>(&mut self, outcome: Outcome<T>, head: &Head) -> Outcome<Option<T>> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(malformed @ Failure::Malformed { .. }) => return Err(malformed),
            Err(Failure::Element(element)) => self.refusals.add_element(&element, &head.location),
            Err(Failure::Unsupported(reason)) => {
                let name = self.name(head);
                self.refusals.add(&name, &head.location, format!("`{name}`: {reason}"));
            }
        }
        Ok(None)
    }

    /// What text calls an op.
    fn name(&self, head: &Head) -> String {
        match self.decoder.container.op_names[head.name] {
            ("vhlo", name) => vhlo::unversioned(name),
            (dialect, name) => format!("{dialect}.{name}"),
        }
    }
}

/// Skips the order of the uses of some of `values` values, which has no meaning.
fn skip_use_list_orders(data: &mut Cursor, values: usize) -> Outcome<()> {
    let is_one_value = values <= 1;
    for _ in 0..if is_one_value { 1 } else { data.count()? } {
        if !is_one_value {
            data.unsigned()?;
        }
        (0..data.flagged()?.0).try_for_each(|_| data.unsigned().map(drop))?;
    }
    Ok(())
}
