//! Chooses the function to compile, and cuts the module down to what that needs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Attribute, Body, Diagnostic, Module, Op, Result, bail};
use terrace_dialects::func::Func;

/// The function that is asked for, or else `main`, or else the only public one.
pub(crate) fn choose<'a>(module: &'a Module, wanted: Option<&str>) -> Result<(&'a Body, Func)> {
    let functions = module.bodies().iter().filter_map(|body| Some((body, Func::of(body)?)));
    if let Some(found) = functions.clone().find(|(body, _)| body.symbol() == Some(wanted.unwrap_or("main"))) {
        return Ok(found);
    }
    let public: Vec<_> = functions.filter(|&(body, func)| func.is_public(body) && body.entry().is_some()).collect();
    let message = match (wanted, &public[..]) {
        (Some(name), _) => format!("there is no function {}", SymbolName(name)),
        (None, &[only]) => return Ok(only),
        (None, []) => bail!("the program has no public function"),
        (None, _) => "there is no @main, so the entry must be named".to_owned(),
    };
    let names: Vec<_> = public.iter().filter_map(|(body, _)| body.symbol().map(SymbolName)).collect();
    Err(Diagnostic::new(message).with_note(format!("the public functions are [{}]", Separated(&names))))
}

/// Drops what `entry` does not reach, and leaves it as the only public function.
pub(crate) fn isolate(module: &mut Module, entry: &str) -> Result<()> {
    let reached = reachable(module, entry);
    module.bodies_mut().retain(|body| body.symbol().is_some_and(|name| reached.contains(name)));
    for body in module.bodies_mut() {
        let Some(function) = Func::of(body) else { continue };
        let name = function.sym_name(body);
        if body.entry().is_none() {
            return Err(body.error(function, format!("{} is needed, but has no body", SymbolName(&name))));
        }
        let is_entry = &*name == entry;
        if function.is_public(body) != is_entry {
            let visibility = if is_entry { "public" } else { "private" };
            body.set_attribute(function.op(), "sym_visibility", Attribute::String(visibility.into()));
        }
    }
    Ok(())
}

fn reachable(module: &Module, entry: &str) -> HashSet<Arc<str>> {
    let bodies: HashMap<_, _> = module.bodies().iter().filter_map(|body| Some((body.symbol()?, body))).collect();
    let (mut reached, mut pending) = (HashSet::new(), vec![Arc::<str>::from(entry)]);
    while let Some(name) = pending.pop() {
        // Once every symbol is known to be needed, there is nothing left to look for.
        if let Some(body) = bodies.get(&*name)
            && reached.insert(name)
            && reached.len() < bodies.len()
        {
            for attribute in body.walk().into_iter().flat_map(|op| attributes(body, op)) {
                collect_symbols(attribute, &mut pending);
            }
        }
    }
    reached
}

fn attributes(body: &Body, op: Op) -> impl Iterator<Item = &Attribute> {
    let declared = body.info(op).attributes.iter().filter_map(move |field| body.attribute(op, field.name));
    declared.chain(body.extra_attributes(op).iter().map(|(_, attribute)| attribute))
}

fn collect_symbols(attribute: &Attribute, symbols: &mut Vec<Arc<str>>) {
    match attribute {
        Attribute::Symbol(name) => symbols.push(name.clone()),
        Attribute::Array(items) => items.iter().for_each(|item| collect_symbols(item, symbols)),
        Attribute::Dictionary(items) => items.iter().for_each(|(_, item)| collect_symbols(item, symbols)),
        _ => {}
    }
}
