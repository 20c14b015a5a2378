//! Functions, calls and globals.

use std::sync::Arc;

use terrace_core::{Attribute, Body, Builder, Context, Dictionary, Result, Tensor, Traits, Type, Value, bail, ensure};
use terrace_dialects::buffer::{self, Global, duplicate};
use terrace_dialects::func::{Call, Func, Return};

use super::build::{conform, make_all};
use super::{Importer, memory};
use crate::tree::Node;
use crate::{UNSIGNED, is_portable};

impl Importer<'_> {
    /// The body for a function or a global, if it needs one.
    pub(super) fn top_level(&mut self, context: &Arc<Context>, node: &Node) -> Result<Option<Body>> {
        let mut body = Body::new(context);
        let (b, name) = (&mut Builder::root(&mut body, node.location.clone()), node.text("sym_name"));
        match node.name.as_str() {
            "func.func" if is_inlined(node) && !is_public(node) => return Ok(None),
            "func.func" => self.function(b, node)?,
            "memref.global" | "ml_program.global" => match initial_value(node) {
                Ok(initial) if is_mutable(node) => drop(Global::build(b, name, initial)),
                _ => return Ok(None),
            },
            _ => bail!("it must stand inside a function"),
        }
        Ok(Some(body))
    }

    fn function(&mut self, b: &mut Builder, node: &Node) -> Result<()> {
        let (ty, region) = (signature(node), &node.regions[0]);
        let block = b.new_block(if region.nodes.is_empty() { &[] } else { ty.inputs() });
        let visibility = (!is_public(node)).then(|| Arc::from("private"));
        let [inputs, results] = ["arg_attrs", "res_attrs"].map(|list| {
            let kept = dictionaries(node, list).map(|attributes| Attribute::Dictionary(kept(&attributes)));
            node.has(list).then(|| Attribute::Array(kept.collect()))
        });
        let state = Func::state(node.text("sym_name"), ty, visibility, inputs, results, block);
        b.create(state.with_attributes(&kept(&node.attributes)));
        let (Some(function), Some(terminator)) = (Func::of(b), region.nodes.last()) else { return Ok(()) };

        let end = Return::build(&mut Builder::at_end(b, block, terminator.location.clone()), &[]).op();
        let (arguments, b) = (b.arguments(block).to_vec(), &mut b.moved_before(end));
        let types = region.arguments.iter().map(|argument| argument.ty);
        let signless = conform_all(b, &arguments, types)?;
        let returned = self.region(b, region, &signless);
        let mut returned = conform_all(b, &returned, ty.results().iter().copied())?;
        if returned.is_empty() {
            returned = written_buffers(b, &arguments);
        }
        for value in &mut returned {
            if b.ty(*value).is_memref() && !b.ty(*value).is_contiguous() {
                *value = duplicate(b, *value);
            }
        }
        b.set_operands(end, 0, &returned);
        function.refresh_type(b);
        // The interpreter would run these, such as the contents of an output that is never read.
        for op in b.walk().into_iter().rev() {
            if b.is_dead(op) && (b.blocks(op).is_empty() && !b.has(op, Traits::READS)) {
                b.erase(op);
            }
        }
        Ok(())
    }
}

pub(super) fn call(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let callee = importer.symbols[node.text("callee")];
    let name = callee.text("sym_name");
    if !is_inlined(callee) {
        let ty = signature(callee);
        let arguments = conform_all(b, operands, ty.inputs().iter().copied())?;
        return make_all(b, Call::state(&arguments, name).with_results(ty.results()));
    }
    ensure!(!callee.regions[0].nodes.is_empty(), "@{name} takes or returns buffers, so it needs a body");
    ensure!(!importer.callers.contains(&name), "@{name} takes or returns buffers, so it cannot be recursive");
    importer.callers.push(name);
    let results = importer.region(b, &callee.regions[0], operands);
    importer.callers.pop();
    Ok(results)
}

fn conform_all(b: &mut Builder, values: &[Value], types: impl Iterator<Item = Type>) -> Result<Vec<Value>> {
    values.iter().zip(types).map(|(&value, ty)| conform(b, value, ty)).collect()
}

fn is_public(function: &Node) -> bool {
    matches!(function.text("sym_visibility"), "" | "public")
}

/// Whether a function passes buffers. Their layouts, and whether they are in range, are known only in its caller.
fn is_inlined(function: &Node) -> bool {
    let ty = signature(function);
    ty.inputs().iter().chain(ty.results()).any(|ty| ty.is_memref())
}

/// The type of a function, with the integers unsigned that are marked so.
fn signature(function: &Node) -> Type {
    let Some(&Attribute::Type(ty)) = function.attributes.get("function_type") else { return Type::function([], []) };
    let [inputs, results] = [("arg_attrs", ty.inputs()), ("res_attrs", ty.results())].map(|(list, types)| {
        let mut types = types.to_vec();
        for (ty, attributes) in types.iter_mut().zip(dictionaries(function, list)) {
            let integer = ty.try_element().filter(|element| element.is_signed() && !ty.is_memref());
            if let Some(element) = integer.filter(|_| attributes.get(UNSIGNED).is_some()) {
                *ty = ty.with_element(element.to_unsigned());
            }
        }
        types
    });
    Type::function(inputs, results)
}

fn dictionaries<'a>(function: &'a Node, list: &str) -> impl Iterator<Item = Dictionary> + use<'a> {
    let items = if let Some(Attribute::Array(items)) = function.attributes.get(list) { &items[..] } else { &[] };
    items
        .iter()
        .map(|item| if let Attribute::Dictionary(entries) = item { entries.clone() } else { Default::default() })
}

/// The attributes of a function or a parameter that are worth keeping.
fn kept(attributes: &Dictionary) -> Dictionary {
    let kept = attributes.iter().filter(|&(name, value)| name != UNSIGNED && is_portable(name, value));
    kept.map(|(name, value)| (name, value.clone())).collect()
}

/// The arguments that a function may write. Terrace never modifies an argument, so they are what one without results
/// gives.
fn written_buffers(body: &Body, arguments: &[Value]) -> Vec<Value> {
    let target = |op| {
        let stored = body.cast::<buffer::Store>(op).map(|store| store.buffer(body));
        stored.or_else(|| Some(body.cast::<buffer::Copy>(op)?.target(body)))
    };
    let roots: Vec<_> = body.walk().into_iter().filter_map(target).map(|view| memory::storage(body, view)).collect();
    let is_written = |&argument: &Value| roots.iter().any(|root| root.is_none_or(|root| root == argument));
    arguments.iter().copied().filter(|&argument| body.ty(argument).is_memref()).filter(is_written).collect()
}

pub(super) fn is_mutable(global: &Node) -> bool {
    if global.name == "memref.global" { !global.has("constant") } else { global.has("is_mutable") }
}

/// What a global holds at first. One that is not initialized holds zeros.
pub(super) fn initial_value(global: &Node) -> Result<Tensor> {
    let value = global.attributes.get("initial_value").or(global.attributes.get("value"));
    match (value, global.attributes.get("type")) {
        (Some(Attribute::Dense(tensor)), _) => Ok(tensor.clone()),
        (Some(Attribute::Unit), Some(Attribute::Type(ty))) if let Some(shape) = ty.static_shape() => {
            Tensor::zeros(ty.element(), &shape)
        }
        _ => bail!("the global @{} has no tensor as its value", global.text("sym_name")),
    }
}
