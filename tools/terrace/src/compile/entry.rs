//! Chooses the function to compile, and cuts the module down to what that needs.

use std::collections::{HashMap, HashSet};

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Attribute, Body, Diagnostic, Module, Result, Type, bail};
use terrace_dialects::func::Func;
use terrace_dialects::pairs::pair_type;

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

/// The type of the function with this name, as it is once its complex numbers are split.
pub(crate) fn type_of(module: &Module, name: &str) -> Result<Type> {
    let ty = choose(module, Some(name)).map(|(body, function)| function.function_type(body))?;
    let split = |types: &[Type]| Vec::from_iter(types.iter().copied().map(pair_type));
    Ok(Type::function(split(ty.inputs()), split(ty.results())))
}

/// The function that [`choose`] has found under this name, for editing.
pub(crate) fn find_mut<'a>(module: &'a mut Module, name: &str) -> (&'a mut Body, Func) {
    let body = module.bodies_mut().iter_mut().find(|body| body.symbol() == Some(name)).expect("it was chosen");
    let function = Func::of(body).expect("it is a function");
    (body, function)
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

fn reachable(module: &Module, entry: &str) -> HashSet<String> {
    let bodies: HashMap<_, _> = module.bodies().iter().filter_map(|body| Some((body.symbol()?, body))).collect();
    let (mut reached, mut pending) = (HashSet::new(), vec![entry]);
    while let Some(name) = pending.pop() {
        // Once every symbol is known to be needed, there is nothing left to look for.
        if let Some(body) = bodies.get(name)
            && reached.insert(name.to_owned())
            && reached.len() < bodies.len()
        {
            pending.extend(body.referenced_symbols());
        }
    }
    reached
}
