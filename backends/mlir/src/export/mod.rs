//! Writes a module as text in upstream's dialects.
//!
//! After fusion few ops are left, and each has a counterpart. Integers become signless, since their ops say how they
//! are read, and the signature remembers which were unsigned.

mod arrays;
mod control;
mod structured;
mod writer;

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Attribute, Body, Dictionary, Module, Op, OpState, Refusals, Result, Type, Value};
use terrace_dialects::func::Func;
use terrace_dialects::{buffer, graph};
use terrace_passes::Counterparts;
use writer::{Writer, signless, signless_constant};

use crate::{UNSIGNED, is_portable};

pub(crate) fn text(module: &Module) -> Result<String> {
    let (counterparts, mut refusals, mut text) =
        (Counterparts::new(module.context()), Refusals::default(), String::new());
    for body in module.bodies() {
        let (mut body, root) = (body.clone(), body.root());
        if let Some(global) = body.cast::<buffer::Global>(root) {
            text += &arrays::global(&global.sym_name(&body), &global.initial(&body), "");
        } else if let Some(function) = Func::of(&body) {
            let operands = structured::find_operands(&mut body);
            Counterparts::legalize(&mut body);
            text += &Writer::new(&body, &counterparts, operands, &mut refusals).function(function);
        } else {
            refusals.add(body.name(root), body.location(root), no_counterpart(&body, root));
        }
    }
    refusals.finish().map(|()| text)
}

fn no_counterpart(body: &Body, op: Op) -> String {
    format!("`{}` cannot be exported to upstream MLIR", body.name(op))
}

impl Writer<'_> {
    fn function(mut self, function: Func) -> String {
        let body = self.body;
        let (ty, entry) = (function.function_type(body), body.entry());
        let parameter = |ty: Type, attributes| format!("{} {}", signless(ty), portable(&attributes, is_unsigned(ty)));
        let arguments = entry.map(|entry| body.arguments(entry)).unwrap_or_default();
        let names = self.bind_new(arguments);
        let inputs = ty.inputs().iter().enumerate().map(|(position, &ty)| {
            let name = names.get(position).map(|name| format!("{name}: ")).unwrap_or_default();
            name + &parameter(ty, function.argument_attributes(body, position))
        });
        let results =
            ty.results().iter().enumerate().map(|(n, &ty)| parameter(ty, function.result_attributes(body, n)));
        let head = format!(
            "func.func {} {}({}) -> ({}) attributes {}",
            if function.is_public(body) && entry.is_some() { "" } else { "private" },
            SymbolName(&function.sym_name(body)),
            Separated(inputs),
            Separated(results),
            portable(body.extra_attributes(function.op()), false),
        );
        let location = body.location(function.op());
        let Some(entry) = entry else { return format!("{head} {location}\n") };
        let work = self.lines(|w| {
            arguments.iter().for_each(|&argument| w.receive(argument));
            let returned = w.block(entry);
            let names: Vec<_> = returned.iter().map(|&value| w.with_plain_layout(value)).collect();
            let types = returned.iter().map(|&value| signless(body.ty(value)));
            w.statement(format!("\"func.return\"({}) : ({}) -> ()", Separated(&names), Separated(types)));
        });
        format!("{}{head} {{\n{}{work}}} {location}\n", self.globals, self.constants)
    }

    /// Writes an op, and names its results.
    fn op(&mut self, op: Op) {
        let body = self.body;
        let mut values = body.operands(op).iter().chain(body.results(op));
        let has_foreign_types =
            values.any(|&value| body.ty(value).is_vector() || body.ty(value).try_element().is_none());
        let rules = [Self::arithmetic, Self::structured, Self::control, Self::on_tensors, Self::on_buffers];
        if has_foreign_types || rules.iter().all(|rule| rule(self, op).is_none()) {
            self.refusals.add(body.name(op), body.location(op), no_counterpart(body, op));
        }
    }

    fn arithmetic(&mut self, op: Op) -> Option<()> {
        let body = self.body;
        let &[result] = body.results(op) else { return None };
        let opaque = body.cast::<graph::OpaqueConstant>(op).map(|constant| constant.value(body));
        let is_cast = body.is::<graph::Convert>(op) || body.is::<graph::Bitcast>(op);
        let name = if let Some(value) = opaque.as_ref().or(body.constant_value(result)) {
            self.constant(signless_constant(value))
        } else if is_cast && signless(body.ty(body.operands(op)[0])) == signless(body.ty(result)) {
            self.name(body.operands(op)[0])
        } else if is_cast && body.ty(body.operands(op)[0]) == Type::index() && is_narrow_integer(body.ty(result)) {
            // MLIR would cancel a narrowing `arith.index_cast` against a later one back to `index`.
            let wide = self.value(format!("arith.index_cast {} : index to i64", self.names(body.operands(op))));
            self.value(format!("arith.trunci {wide} : i64 to {}", self.ty(result)))
        } else {
            self.counterpart(&self.counterparts.of(body, op)?, body.operands(op), result)
        };
        self.bind(result, name)
    }

    fn counterpart(&mut self, state: &OpState, operands: &[Value], result: Value) -> String {
        let properties = state.attribute("predicate").map(|it| format!("<{{predicate = {it}}}>")).unwrap_or_default();
        let (names, types) = (self.names(operands), self.types(operands));
        self.value(format!("\"{}\"({names}) {properties} : ({types}) -> {}", state.info().name, self.ty(result)))
    }
}

fn is_narrow_integer(ty: Type) -> bool {
    !ty.element().is_float() && (8..64).contains(&ty.element().bits())
}

fn is_unsigned(ty: Type) -> bool {
    !ty.is_memref() && ty.try_element().is_some_and(|element| element.is_unsigned())
}

fn portable(attributes: &Dictionary, is_unsigned: bool) -> Dictionary {
    let kept = attributes.iter().filter(|&(name, attribute)| is_portable(name, attribute));
    let kept = kept.map(|(name, attribute)| (name, attribute.clone()));
    kept.chain(is_unsigned.then_some((UNSIGNED, Attribute::Unit))).collect()
}
