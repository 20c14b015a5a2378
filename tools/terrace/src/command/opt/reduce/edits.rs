//! The ways to make a program smaller. Beyond functions they know no dialect, and the verifier throws out those that
//! make no sense.
//!
//! Handles stay the same in a copy of a module, so an edit applies to any later candidate. It does nothing if its place is
//! gone.

use std::panic::{self, AssertUnwindSafe};

use terrace_core::{Attribute, Block, Body, Builder, Dictionary, Module, Op, Scalar, Traits, Type, Value};
use terrace_dialects::func::Func;
use terrace_passes::{Pipeline, builtin_passes};

pub(super) type Edit = Box<dyn Fn(&mut Module)>;

/// Each lists the edits of one kind. The bolder kinds come first.
pub(super) const KINDS: &[fn(&Module) -> Vec<Edit>] = &[
    remove_symbols,
    clean_up,
    |module| remove_ops(module, StandIn::Operand),
    |module| remove_ops(module, StandIn::Argument),
    |module| remove_ops(module, StandIn::Constant),
    |module| unwrap_regions(module, StandIn::Argument),
    |module| unwrap_regions(module, StandIn::Constant),
    return_early,
    remove_results,
    remove_arguments,
];

/// What takes the place of a value that is removed.
#[derive(Clone, Copy)]
enum StandIn {
    /// An operand of its op, or else an argument that the function has.
    Operand,
    /// A new argument of the function.
    Argument,
    /// Ones.
    Constant,
}

impl StandIn {
    /// A value of a type, for use at `op`.
    fn make(self, body: &mut Body, op: Op, ty: Type) -> Option<Value> {
        let entry = body.entry()?;
        match self {
            Self::Operand => {
                body.operands(op).iter().chain(body.arguments(entry)).copied().find(|&it| body.ty(it) == ty)
            }
            Self::Argument => {
                let function = Func::of(body)?;
                let argument = body.push_argument(entry, ty);
                update_list(body, function, "arg_attrs", |list| {
                    list.push(Attribute::Dictionary(Dictionary::default()))
                });
                Some(argument)
            }
            Self::Constant => {
                let fits = (ty.is_scalar() || ty.is_vector() || ty.is_tensor()) && ty.is_static();
                fits.then(|| Builder::before(body, op).splat(ty, Scalar::int(ty.element(), 1)))
            }
        }
    }

    /// Moves the uses of an op's results to the `preferred` values that fit, or else to stand-ins, and erases it.
    fn replace(self, body: &mut Body, op: Op, preferred: &[Value]) -> Option<()> {
        for (position, result) in body.results(op).to_vec().into_iter().enumerate() {
            if body.is_used(result) {
                let ty = body.ty(result);
                let fitting = preferred.iter().skip(position).chain(preferred).copied().find(|&it| body.ty(it) == ty);
                let value = fitting.or_else(|| self.make(body, op, ty))?;
                body.replace_uses(result, value);
            }
        }
        body.erase(op);
        Some(())
    }
}

/// Brings a function's type up to date, after changing the attributes of its arguments or results if it has any.
fn update_list(body: &mut Body, function: Func, name: &str, change: impl FnOnce(&mut Vec<Attribute>)) {
    if let Some(Attribute::Array(list)) = body.attribute(function.op(), name) {
        let mut list = list.to_vec();
        change(&mut list);
        body.set_attribute(function.op(), name, Attribute::Array(list.into()));
    }
    function.refresh_type(body);
}

/// An edit for each of the `places` of each body, the later first so that uses go before their definitions.
fn in_bodies<P: Copy + 'static>(
    module: &Module,
    places: impl Fn(&Body) -> Vec<P>,
    edit: impl Fn(&mut Body, P) -> Option<()> + Copy + 'static,
) -> Vec<Edit> {
    let bodies = module.bodies().iter().enumerate();
    let places = bodies.flat_map(|(position, body)| places(body).into_iter().rev().map(move |place| (position, place)));
    let make = |(position, place): (usize, P)| -> Edit {
        Box::new(move |module| edit(&mut module.bodies_mut()[position], place).unwrap_or_default())
    };
    places.map(make).collect()
}

fn remove_symbols(module: &Module) -> Vec<Edit> {
    let remove = |symbol: String| -> Edit {
        Box::new(move |module| module.bodies_mut().retain(|body| body.symbol() != Some(&symbol)))
    };
    module.bodies().iter().filter_map(|body| body.symbol().map(str::to_owned)).map(remove).collect()
}

/// Only these passes remove calls and the states of loops. If one is what fails, its candidate is as good as any other.
fn clean_up(_: &Module) -> Vec<Edit> {
    let run = |pipeline: Pipeline| -> Edit {
        Box::new(move |module| {
            let mut copy = module.clone();
            if module.verify().is_ok()
                && matches!(panic::catch_unwind(AssertUnwindSafe(|| pipeline.run(&mut copy))), Ok(Ok(())))
            {
                *module = copy;
            }
        })
    };
    ["inline", "dce"].iter().filter_map(|name| Pipeline::parse(name, &builtin_passes()).ok()).map(run).collect()
}

fn removable_ops(body: &Body) -> Vec<Op> {
    body.walk().into_iter().filter(|&op| !body.has(op, Traits::TERMINATOR)).collect()
}

fn is_present(body: &Body, op: Op) -> Option<()> {
    (!body.is_erased(op)).then_some(())
}

fn remove_ops(module: &Module, stand_in: StandIn) -> Vec<Edit> {
    in_bodies(module, removable_ops, move |body, op| {
        is_present(body, op)?;
        // The stand-in for a constant may be that very op.
        let is_its_own = matches!(stand_in, StandIn::Constant) && body.has(op, Traits::CONSTANT);
        if is_its_own { None } else { stand_in.replace(body, op, &[]) }
    })
}

/// A loop or branch gives way to one run of one of its regions.
fn unwrap_regions(module: &Module, stand_in: StandIn) -> Vec<Edit> {
    let regions = |body: &Body| -> Vec<(Op, Block)> {
        removable_ops(body).into_iter().flat_map(|op| body.blocks(op).iter().map(move |&block| (op, block))).collect()
    };
    in_bodies(module, regions, move |body, (op, block)| {
        is_present(body, op)?;
        body.last(block).filter(|&last| body.has(last, Traits::TERMINATOR))?;
        let types = body.types(body.arguments(block));
        let arguments = types.into_iter().map(|ty| stand_in.make(body, op, ty)).collect::<Option<Vec<_>>>()?;
        let yielded = body.inline_block(block, &arguments, op);
        stand_in.replace(body, op, &yielded)
    })
}

/// A function returns one value from its middle, and loses all that follows.
fn return_early(module: &Module) -> Vec<Edit> {
    let values = |body: &Body| -> Vec<Value> {
        let ops = body.entry().into_iter().flat_map(|entry| body.ops(entry));
        ops.flat_map(|op| body.results(op)).copied().collect()
    };
    in_bodies(module, values, |body, value| {
        let (function, op) = (Func::of(body)?, body.definer(value)?);
        let end = body.terminator(body.parent(op)?);
        body.set_operands(end, 0, &[value]);
        while let Some(later) = body.previous(end).filter(|&later| later != op) {
            body.erase(later);
        }
        update_list(body, function, "res_attrs", |list| *list = vec![Attribute::Dictionary(Dictionary::default())]);
        Some(())
    })
}

fn remove_results(module: &Module) -> Vec<Edit> {
    let returned = |body: &Body| Func::of(body).and(body.entry()).map_or(Vec::new(), |it| body.yielded(it).to_vec());
    in_bodies(module, returned, |body, value| {
        let (function, end) = (Func::of(body)?, body.terminator(body.entry()?));
        let mut returned = body.operands(end).to_vec();
        let position = returned.iter().rposition(|&other| other == value)?;
        returned.remove(position);
        body.set_operands(end, 0, &returned);
        update_list(body, function, "res_attrs", |list| drop(list.remove(position)));
        Some(())
    })
}

/// An argument goes, and an earlier one of its type serves its uses.
fn remove_arguments(module: &Module) -> Vec<Edit> {
    let arguments = |body: &Body| body.entry().map_or(Vec::new(), |entry| body.arguments(entry).to_vec());
    in_bodies(module, arguments, |body, argument| {
        let (function, entry) = (Func::of(body)?, body.entry()?);
        let mut kept = body.arguments(entry).to_vec();
        let position = kept.iter().position(|&other| other == argument)?;
        kept.remove(position);
        if body.is_used(argument) {
            let other = *kept[..position].iter().find(|&&other| body.ty(other) == body.ty(argument))?;
            body.replace_uses(argument, other);
        }
        body.set_arguments(entry, &kept);
        update_list(body, function, "arg_attrs", |list| drop(list.remove(position)));
        Some(())
    })
}
