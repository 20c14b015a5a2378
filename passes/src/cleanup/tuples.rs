//! Replaces each tuple by its members, wherever it is passed: to functions, to regions and to ops. A token is a tuple of
//! nothing, since the program's order is one that the tokens allow. A dialect adds such types of its own with [`Groups`].
//! The entry's signature changes too, so this runs before anything reads that.
//!
//! ```text
//! func.func @f(%t: tuple<tensor<f32>, tensor<i1>>) {    =>    func.func @f(%x: tensor<f32>, %p: tensor<i1>) {
//!   %x = stablehlo.get_tuple_element %t[0]
//! ```

use terrace_core::op::AttributeValue;
use terrace_core::{Attribute, Body, Dictionary, Module, Op, Result, Type, TypeKind, Value};
use terrace_dialects::func::Func;
use terrace_dialects::scan::{Accesses, Scan};
use terrace_dialects::{autodiff, effect};

use crate::support::Leaves;
use crate::{Options, Pass};

pub(crate) static FLATTEN_TUPLES: Pass =
    Pass::on_module("flatten-tuples", "Replaces tuples by their members, and removes tokens", run);

/// A dialect interface: the types that only group other values, and the ops that make them and take them apart.
#[derive(Clone, Copy)]
pub struct Groups {
    /// The types of a group's members. A type that is not one of the dialect's groups gives `None`.
    pub members: fn(Type) -> Option<Vec<Type>>,
    /// What an op does with groups, unless it only passes them on.
    pub role: fn(&Body, Op) -> Option<GroupRole>,
    /// Rewrites the ops of a function that fit no role.
    pub prepare: fn(&mut Body),
}

/// What an op does with a group.
#[derive(Clone, Copy, Debug)]
pub enum GroupRole {
    /// Its result is the group of its operands.
    Makes,
    /// Its result is this member of its operand.
    Picks(usize),
    /// Its results are the members of its operand, none of which is a group.
    Opens,
}

const BUILT_IN: Groups = Groups {
    members: |ty| match ty.kind() {
        TypeKind::Tuple => Some(ty.inputs().to_vec()),
        _ => (ty == effect::token_type()).then(Vec::new),
    },
    role: |body, op| body.is::<effect::Start>(op).then_some(GroupRole::Makes),
    prepare: |_| {},
};

fn run(module: &mut Module, _: &Options) -> Result<()> {
    let dialects: Vec<_> = module.context().dialect_interfaces().chain([BUILT_IN]).collect();
    for body in module.bodies_mut() {
        let Some(function) = Func::of(body) else { continue };
        dialects.iter().for_each(|groups| (groups.prepare)(body));

        let mut flattener = Flattener { dialects: &dialects, leaves: Leaves::default() };
        flattener.flatten_signature(body, function);
        flattener.flatten(body, function.op());
        let mut emptied = body.walk();
        emptied.retain(|&op| flattener.flatten(body, op));
        emptied.into_iter().rev().for_each(|op| body.erase(op));
    }
    Ok(())
}

struct Flattener<'a> {
    dialects: &'a [Groups],
    /// The values that stand for each group.
    leaves: Leaves,
}

impl Flattener<'_> {
    fn members(&self, ty: Type) -> Option<Vec<Type>> {
        self.dialects.iter().find_map(|groups| (groups.members)(ty))
    }

    fn is_group(&self, ty: Type) -> bool {
        self.members(ty).is_some()
    }

    fn leaf_types(&self, ty: Type) -> Vec<Type> {
        match self.members(ty) {
            Some(members) => members.into_iter().flat_map(|member| self.leaf_types(member)).collect(),
            None => vec![ty],
        }
    }

    /// How many values stand for some of these types.
    fn width(&self, types: &[Type]) -> usize {
        types.iter().map(|&ty| self.leaf_types(ty).len()).sum()
    }

    fn flatten_signature(&self, body: &mut Body, function: Func) {
        let ty = function.function_type(body);
        if !ty.inputs().iter().chain(ty.results()).any(|&ty| self.is_group(ty)) {
            return;
        }
        let mut flatten = |types: &[Type], name, attributes_of: fn(Func, &Body, usize) -> Dictionary| {
            let mut flat = Vec::new();
            let mut attributes = Vec::new();
            for (position, &ty) in types.iter().enumerate() {
                flat.extend(self.leaf_types(ty));
                let own =
                    if self.is_group(ty) { Dictionary::default() } else { attributes_of(function, body, position) };
                attributes.resize(flat.len(), Attribute::Dictionary(own));
            }
            if body.attribute(function.op(), name).is_some() {
                body.set_attribute(function.op(), name, Attribute::Array(attributes.into()));
            }
            flat
        };
        let inputs = flatten(ty.inputs(), "arg_attrs", Func::argument_attributes);
        let results = flatten(ty.results(), "res_attrs", Func::result_attributes);
        body.set_attribute(function.op(), "function_type", Attribute::Type(Type::function(inputs, results)));
    }

    /// Flattens what an op takes and gives, and returns whether it has nothing left to do.
    fn flatten(&mut self, body: &mut Body, op: Op) -> bool {
        let Some(role) = self.dialects.iter().find_map(|groups| (groups.role)(body, op)) else {
            self.pass_on(body, op);
            return false;
        };
        let leaves = self.leaves.of(body.operands(op));
        match role {
            GroupRole::Makes => self.define(body, body.result(op), &leaves),
            GroupRole::Picks(position) => {
                let members = self.members(body.ty(body.operands(op)[0])).unwrap_or_default();
                let start = self.width(&members[..position]);
                let end = self.width(&members[..=position]);
                self.define(body, body.result(op), &leaves[start..end]);
            }
            GroupRole::Opens => {
                for (result, leaf) in body.results(op).to_vec().into_iter().zip(leaves) {
                    body.replace_uses(result, leaf);
                }
            }
        }
        true
    }

    fn define(&mut self, body: &mut Body, value: Value, leaves: &[Value]) {
        if self.is_group(body.ty(value)) {
            self.leaves.insert(value, leaves.to_vec());
        } else {
            body.replace_uses(value, leaves[0]);
        }
    }

    /// Puts leaves in the place of the groups among an op's operands, results and block arguments.
    fn pass_on(&mut self, body: &mut Body, op: Op) {
        self.flatten_attributes(body, op);
        let mut leaves = std::mem::take(&mut self.leaves);
        leaves.pass_on(body, op, &|ty| self.is_group(ty).then(|| self.leaf_types(ty)));
        self.leaves = leaves;
    }

    /// Mends the attributes that go by the positions of an op's operands, before those are flattened.
    fn flatten_attributes(&self, body: &mut Body, op: Op) {
        let width = |values: &[Value]| self.width(&body.types(values));
        let (name, flat) = if let Some(scan) = body.cast::<Scan>(op) {
            let states = scan.state_access(body).0.into_iter().zip(scan.initial(body));
            let accesses = states.flat_map(|(access, initial)| std::iter::repeat_n(access, width(&[initial])));
            ("state_access", Accesses(accesses.collect()).into_attribute())
        } else if body.is::<autodiff::Reverse>(op) || body.is::<autodiff::Forward>(op) {
            let wrt = Vec::<usize>::from_attribute(body.attribute(op, "wrt")).unwrap_or_default();
            let flat = wrt.into_iter().map(|position| width(&body.operands(op)[..position]));
            ("wrt", flat.collect::<Vec<_>>().into_attribute())
        } else {
            return;
        };
        flat.into_iter().for_each(|attribute| body.set_attribute(op, name, attribute));
    }
}
