//! Reads modules, regions and ops.

use std::ops::Range;
use std::sync::Arc;

use super::lexer::Rule;
use super::names::Named;
use super::{Binding, Parser};
use crate::{
    Attribute, Block, Body, Builder, Context, Diagnostic, Dictionary, Location, Module, OpInfo, OpState, Result,
    Source, Traits, Type, ensure,
};

impl Module {
    /// Reads and verifies a module. The `module { ... }` around its functions may be left out.
    pub fn parse(context: &Arc<Context>, source: &Arc<Source>) -> Result<Self> {
        Self::parse_range(context, source, 0..source.text().len())
    }

    /// As [`Self::parse`], for a range of the source's bytes.
    pub fn parse_range(context: &Arc<Context>, source: &Arc<Source>, range: Range<usize>) -> Result<Self> {
        let mut module = Self::new(context);
        let mut parser = Parser::new(context, source, range)?;
        parser.file(&mut module).map_err(|error| parser.survey(error))?;
        module.verify()?;
        Ok(module)
    }
}

impl<'a> Parser<'a> {
    fn file(&mut self, module: &mut Module) -> Result<()> {
        self.find_origin_aliases();
        self.aliases()?;
        module.location = self.location();
        if self.eat("module") || self.eat("builtin.module") {
            self.custom_module(module)?;
        } else if self.eat("\"builtin.module\"") {
            self.generic_module(module)?;
        } else {
            while self.kind() != Rule::EOI && !self.at_metadata() {
                self.top_level_op(module)?;
                self.aliases()?;
            }
        }
        if let Some(origin) = self.optional_origin()? {
            module.location = module.location.clone().with_origin(origin);
        }
        self.aliases()?;
        if self.at_metadata() {
            module.metadata = self.metadata()?;
        }
        self.token(Rule::EOI, "the end of the text after the module").map(drop)
    }

    fn custom_module(&mut self, module: &mut Module) -> Result<()> {
        if self.kind() == Rule::symbol {
            module.name = Some(self.symbol()?);
        }
        module.attributes = self.keyword_dictionary()?;
        self.module_region(module)
    }

    fn generic_module(&mut self, module: &mut Module) -> Result<()> {
        self.expect("(")?;
        self.expect(")")?;
        let properties = self.properties()?;
        module.name = properties.get("sym_name").and_then(Attribute::as_str).map(Arc::from);
        self.expect("(")?;
        self.module_region(module)?;
        self.expect(")")?;
        module.attributes = self.optional_dictionary()?;
        self.expect(":")?;
        self.signature(&[]).map(drop)
    }

    fn module_region(&mut self, module: &mut Module) -> Result<()> {
        self.expect("{")?;
        if self.kind() == Rule::label {
            self.advance();
            self.expect(":")?;
        }
        while !self.eat("}") {
            self.top_level_op(module)?;
        }
        Ok(())
    }

    fn top_level_op(&mut self, module: &mut Module) -> Result<()> {
        self.op(None)?;
        self.forget_names(0);
        let body = std::mem::replace(&mut self.body, Body::new(module.context()));
        module.bodies_mut().push(body);
        Ok(())
    }

    /// Takes `{ ... }`. Its arguments are those given, or else those of a leading `^label(...):`.
    pub fn region(&mut self, mut arguments: Vec<(Binding, Type)>) -> Result<Block> {
        self.expect("{")?;
        if self.kind() == Rule::label && arguments.is_empty() {
            self.advance();
            if self.at("(") {
                arguments = self.list("(", ")", Self::typed_binding)?;
            }
            self.expect(":")?;
        }
        let (block, outer_names) = (self.body.new_block(&[]), self.defined.len());
        for (binding, ty) in arguments {
            let value = self.body.push_argument(block, ty);
            self.define(&binding, Named::Argument(value))?;
            self.body.set_argument_location(value, binding.location);
        }
        self.nested(|parser| {
            while !parser.eat("}") {
                if parser.kind() == Rule::label {
                    return Err(parser.error("a region has one block: use structured control flow instead of branches"));
                }
                parser.op(Some(block))?;
            }
            Ok(())
        })?;
        self.forget_names(outer_names);
        Ok(block)
    }

    /// Takes `%name: type`, and its location if it has one.
    pub fn typed_binding(&mut self) -> Result<(Binding, Type)> {
        let binding = self.binding()?;
        self.expect(":")?;
        let ty = self.ty()?;
        Ok((self.locate(binding)?, ty))
    }

    fn define(&mut self, binding: &Binding, named: Named) -> Result<()> {
        let name = &self.source.text()[binding.name.clone()];
        self.defined.push(name);
        let first = match self.names.insert(name, named) {
            None => return Ok(()),
            Some(Named::Argument(value)) => self.body.value_location(value),
            Some(Named::Results { op, .. }) => self.body.location(op).clone(),
        };
        let error = Diagnostic::new(format!("`{name}` is defined twice")).at(&binding.location);
        Err(error.with_label(&first, "first defined here"))
    }

    fn forget_names(&mut self, kept: usize) {
        for name in self.defined.drain(kept..) {
            self.names.remove(name);
        }
    }

    fn op(&mut self, block: Option<Block>) -> Result<()> {
        let names = self.result_names()?;
        let mut location = self.location();
        let mut state = self.op_state().map_err(|error| error.at(&location))?;
        if let Some(origin) = self.optional_origin()? {
            location = location.with_origin(origin);
        }
        let given = state.result_types.replace(Vec::new());
        let op = match block {
            Some(block) => Builder::at_end(&mut self.body, block, location).create(state),
            None => Builder::root(&mut self.body, location).create(state),
        };
        let body = &mut self.body;
        let infer = || body.verify_inputs(op).and_then(|()| (body.info(op).hooks.infer)(op, body));
        let types = given.map_or_else(infer, |types| Ok(Some(types))).map_err(|error| error.at(body.location(op)))?;
        for ty in types.unwrap_or_default() {
            body.push_result(op, ty);
        }
        let (named, count) = (names.iter().map(|name| name.1 as usize).sum::<usize>(), body.results(op).len());
        if named != 0 && named != count {
            return Err(body.error(op, format!("`{}` has {count} results here, but {named} are named", body.name(op))));
        }
        let mut first = 0;
        for (binding, count) in names {
            self.define(&binding, Named::Results { op, first, count })?;
            first += count;
        }
        Ok(())
    }

    /// Takes `%a, %b:2 =`, if it is next.
    fn result_names(&mut self) -> Result<Vec<(Binding, u32)>> {
        if !self.at_value() {
            return Ok(Vec::new());
        }
        let names = self.separated(|parser| {
            let binding = parser.binding()?;
            Ok((binding, if parser.eat(":") { parser.integer::<u32>()?.max(1) } else { 1 }))
        })?;
        self.expect("=")?;
        Ok(names)
    }

    fn op_state(&mut self) -> Result<OpState> {
        match self.kind() {
            Rule::string => {
                let name = self.string()?;
                self.generic_op(self.lookup(&name)?)
            }
            Rule::word => {
                let name = self.advance();
                let info = self.lookup(name)?;
                if info.traits.contains(Traits::UNREGISTERED) {
                    self.declared_syntax(info)
                } else {
                    (info.hooks.parse)(self)
                }
            }
            _ => Err(self.expected("an op")),
        }
    }

    pub(super) fn lookup(&self, name: &str) -> Result<&'static OpInfo> {
        let context = self.body.context();
        if let Some(info) = context.op(name) {
            return Ok(info);
        }
        let dialect = name.split('.').next().unwrap_or_default();
        ensure!(!matches!(name, "module" | "builtin.module"), "a module cannot be nested, or follow another op");
        ensure!(context.dialects().iter().all(|known| known.name() != dialect), "unknown or unsupported op `{name}`");
        ensure!(context.allows_unregistered(), "unknown op `{name}`: no dialect `{dialect}` is registered");
        Ok(OpInfo::unregistered(name))
    }

    fn properties(&mut self) -> Result<Dictionary> {
        if !self.eat("<") {
            return Ok(Dictionary::default());
        }
        let properties = self.dictionary()?;
        self.expect(">")?;
        Ok(properties)
    }

    /// Takes `(operands) <{properties}> (regions) {attributes} : signature`.
    fn generic_op(&mut self, info: &'static OpInfo) -> Result<OpState> {
        let operands = self.list("(", ")", Self::operand)?;
        let (location, mut properties) = (self.location(), self.properties()?);
        let (mut state, is_registered) = (OpState::new(info), !info.traits.contains(Traits::UNREGISTERED));
        if !is_registered && !properties.is_empty() {
            state.set_slot(0, Some(Attribute::Dictionary(std::mem::take(&mut properties))));
        }
        // Not a `list`, which would count each level of nesting twice and refuse what the custom form allows.
        if self.eat("(") && !self.eat(")") {
            state.push_blocks(&self.separated(|parser| parser.region(Vec::new()))?);
            self.expect(")")?;
        }
        let attributes = self.optional_dictionary()?;
        let mut segments = None;
        for (name, attribute) in properties.iter().chain(attributes.iter()) {
            match name {
                "operandSegmentSizes" if is_registered => segments = Some(attribute),
                _ => state.set_attribute(name, attribute.clone()),
            }
        }
        match segments {
            Some(sizes) => set_segments(&mut state, &operands, sizes, &location)?,
            None => state.set_all_operands(&operands)?,
        }
        self.expect(":")?;
        Ok(state.with_results(self.signature(&operands)?))
    }
}

fn set_segments(state: &mut OpState, operands: &[crate::Value], sizes: &Attribute, location: &Location) -> Result<()> {
    if let Attribute::Numbers(crate::Element::I32, sizes) = sizes
        && sizes.len() == state.segments.len()
        && sizes.iter().map(|size| size.bits()).sum::<u64>() == operands.len() as u64
    {
        state.segments = sizes.iter().map(|size| size.bits() as u32).collect();
        state.operands = operands.into();
        return Ok(());
    }
    let groups = state.segments.len();
    Err(Diagnostic::new(format!("`operandSegmentSizes` must split the operands into {groups} groups")).at(location))
}
