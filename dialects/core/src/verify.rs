//! The verifier. In a module that passes:
//!
//! - every op has the operands, attributes, regions and results that it declares, of the declared types;
//! - result types are those that the op infers, and within the size limit;
//! - every value is defined before it is used, in the same block or one around it;
//! - every block ends in a terminator, and has no other. Only the region of a declaration is empty;
//! - the top level holds symbols, each with a name of its own, and they appear nowhere else;
//! - every op's own checks hold, those on the symbols it refers to included.
//!
//! An unregistered op may stand anywhere, and its regions may end in anything.

use cranelift_entity::EntitySet;

use crate::op::{Arity, Field};
use crate::text::Separated;
use crate::{Analysis, Block, Body, Module, Op, Result, Traits, Type, Value, bail, ensure};

impl Module {
    /// Checks that the module is well formed. Passes and backends rely on it.
    pub fn verify(&self) -> Result<()> {
        self.map_bodies(Body::verify).into_iter().collect::<Result<()>>()?;
        for (body, name) in self.bodies().iter().filter_map(|body| Some((body, body.symbol()?))) {
            if let Some(first) = self.lookup(name).filter(|&first| !std::ptr::eq(first, body)) {
                let error = body.error(body.root(), format!("`@{name}` is defined twice"));
                return Err(error.with_label(first.location(first.root()), "first defined here"));
            }
        }
        self.map_bodies(|body| body.verify_symbols(self)).into_iter().collect()
    }
}

/// A body that a pass has left as it was is not checked again.
struct Verdict(Result<()>);

impl Analysis for Verdict {
    fn compute(body: &Body) -> Self {
        Self(Verifier { body, visible: EntitySet::new() }.op(body.root()))
    }
}

impl Body {
    /// Checks all that does not involve other functions and globals.
    pub fn verify(&self) -> Result<()> {
        self.analysis::<Verdict>().0.clone()
    }

    fn verify_symbols(&self, module: &Module) -> Result<()> {
        let verify = |op| (self.info(op).hooks.verify_symbols)(op, self, module).map_err(|it| it.at(self.location(op)));
        self.walk().into_iter().try_for_each(verify)
    }

    /// Checks an op's operands and attributes against its declaration.
    pub(crate) fn verify_inputs(&self, op: Op) -> Result<()> {
        let (info, state) = (self.info(op), self.state(op));
        for (group, field) in info.operands.iter().enumerate() {
            self.verify_field(op, field, state.operands(group))?;
        }
        for (list, name) in info.index_lists.iter().enumerate() {
            ensure!(state.index_list(list).is_some(), "the `{name}` of `{}` are missing or malformed", info.name);
            for &value in state.operands(info.operands.len() + list) {
                ensure!(
                    self.ty(value) == Type::index(),
                    "`{name}` must be made of index values, not {}",
                    self.ty(value)
                );
            }
        }
        for (position, field) in info.attributes.iter().enumerate() {
            match state.slot(position) {
                slot if (field.accepts)(slot) => {}
                None => bail!("`{}` needs the attribute `{}`", info.name, field.name),
                Some(_) => bail!("the attribute `{}` of `{}` must be {}", field.name, info.name, field.description),
            }
        }
        let fixed = info.regions.iter().filter(|field| field.arity == Arity::One).count();
        let count = self.blocks(op).len();
        ensure!(
            count == fixed || (count > fixed && fixed < info.regions.len()),
            "`{}` takes {fixed} regions, not {count}",
            info.name
        );
        Ok(())
    }

    fn verify_field(&self, op: Op, field: &Field, values: &[Value]) -> Result<()> {
        let (name, op) = (field.name, self.name(op));
        ensure!(field.arity.admits(values.len()), "the `{name}` of `{op}` must be one value, not {}", values.len());
        for ty in values.iter().map(|&value| self.ty(value)) {
            ensure!(
                field.constraint.accepts(ty),
                "the `{name}` of `{op}` must be {}, not {ty}",
                field.constraint.description()
            );
        }
        Ok(())
    }

    pub(crate) fn verify_results(&self, op: Op) -> Result<()> {
        let (info, results) = (self.info(op), self.results(op));
        match info.results.first() {
            Some(field) => self.verify_field(op, field, results)?,
            None => ensure!(results.is_empty(), "`{}` has no results", info.name),
        }
        let declared = results.iter().map(|&result| self.ty(result));
        if let Some(ty) = declared.clone().find(|ty| !ty.is_within_limits()) {
            bail!("{ty} has a negative size or too many elements");
        }
        if let Some(inferred) = (info.hooks.infer)(op, self)? {
            ensure!(
                declared.clone().eq(inferred.iter().copied()),
                "`{}` gives {}, not {}",
                info.name,
                Separated(&inferred),
                Separated(declared)
            );
        }
        Ok(())
    }
}

struct Verifier<'a> {
    body: &'a Body,
    visible: EntitySet<Value>,
}

impl Verifier<'_> {
    fn op(&mut self, op: Op) -> Result<()> {
        self.unlocated(op).map_err(|error| error.at(self.body.location(op)))
    }

    fn unlocated(&mut self, op: Op) -> Result<()> {
        let (body, name) = (self.body, self.body.name(op));
        match (body.has(op, Traits::SYMBOL), body.parent(op)) {
            (true, Some(_)) => bail!("`{name}` must stand at the top level of the module"),
            (false, None) if !body.has(op, Traits::UNREGISTERED) => bail!("`{name}` must stand inside a function"),
            _ => {}
        }
        for (position, &operand) in body.operands(op).iter().enumerate() {
            ensure!(self.visible.contains(operand), "operand {position} of `{name}` is used where it is not defined");
        }
        body.verify_inputs(op)?;
        for &block in body.blocks(op) {
            ensure!(body.owner(block) == Some(op), "a region of `{name}` belongs to another op");
            self.block(block, op)?;
        }
        body.verify_results(op)?;
        (body.info(op).hooks.verify)(op, body)
    }

    fn block(&mut self, block: Block, owner: Op) -> Result<()> {
        let body = self.body;
        let terminated =
            body.last(block).map_or(body.has(owner, Traits::SYMBOL), |op| body.has(op, Traits::TERMINATOR));
        ensure!(
            terminated || body.has(owner, Traits::UNREGISTERED),
            "a region of `{}` does not end in a terminator",
            body.name(owner)
        );
        self.visible.extend(body.arguments(block).iter().copied());
        for op in body.ops(block) {
            if body.has(op, Traits::TERMINATOR) && body.next(op).is_some() {
                return Err(body.error(op, format!("`{}` must be the last op of its region", body.name(op))));
            }
            self.op(op)?;
            self.visible.extend(body.results(op).iter().copied());
        }
        for &value in body.arguments(block).iter().chain(body.ops(block).flat_map(|op| body.results(op))) {
            self.visible.remove(value);
        }
        Ok(())
    }
}
