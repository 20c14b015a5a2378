//! `scf` becomes `scan`. Parallel loops run in order.

use terrace_core::{Affine, Block, Builder, Element, OpState, Result, Value, ensure};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::scan::{Assert, If, Switch, While};
use terrace_dialects::structured::Resize;
use terrace_dialects::{index, shape};

use super::build::{Range, block, loops, make_all};
use super::{Importer, Rule};
use crate::tree::{Node, Region};

pub(super) fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "scf.for" => counted,
        "scf.while" => open,
        "scf.parallel" => parallel,
        "scf.forall" => forall,
        "scf.if" => |importer, b, node, operands| {
            let regions = importer.branches(b, &node.regions)?;
            branch(b, If::state(operands[0], regions[0], regions[1]), regions[0])
        },
        "scf.index_switch" => switch,
        "scf.execute_region" => |importer, b, node, _| Ok(importer.region(b, &node.regions[0], &[])),
        "cf.assert" => |_, b, node, operands| {
            Assert::build(b, operands[0], node.text("msg"));
            Ok(Vec::new())
        },
        _ => return None,
    })
}

fn counted(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let (element, is_unsigned) = (b.ty(operands[0]).element(), node.has("unsignedCmp"));
    ensure!(!is_unsigned || element.bits() < 64, "unsigned bounds must have fewer than 64 bits");
    let [lower, upper, step] = [0, 1, 2].map(|position| {
        let bound = graph::bitcast(b, operands[position], if is_unsigned { element.to_unsigned() } else { element });
        match b.splat_value(bound) {
            Some(constant) => constant.to_i64().into(),
            None => Affine::from(graph::convert(b, bound, Element::Index)),
        }
    });
    loops(b, &[Range { lower, upper, step }], &operands[3..], &mut |b, position, state| {
        let position = graph::convert(b, position[0], element);
        Ok(importer.region(b, &node.regions[0], &[&[position], state].concat()))
    })
}

/// The first region gives the condition, and values for the second region or for the results.
fn open(importer: &mut Importer, b: &mut Builder, node: &Node, initial: &[Value]) -> Result<Vec<Value>> {
    let (before, after) = (&node.regions[0], &node.regions[1]);
    let only_tests = before.terminator().operands[1..].iter().eq(before.arguments.iter().map(|argument| &argument.id));
    // Otherwise the loop is rotated, and its state is what the first region gives.
    let initial = if only_tests { initial.to_vec() } else { importer.region(b, before, initial) };
    let (types, skipped) = (b.types(&initial), usize::from(!only_tests));
    let test = block(b, &types, |b, state| {
        Ok(vec![if only_tests { importer.region(b, before, state)[0] } else { state[0] }])
    })?;
    let step = block(b, &types, |b, state| {
        let next = importer.region(b, after, &state[skipped..]);
        let next = if only_tests { next } else { importer.region(b, before, &next) };
        Ok(state.iter().zip(next).map(|(&previous, next)| let_grow(b, previous, next)).collect())
    })?;
    Ok(make_all(b, While::state(&initial, test, step))?.split_off(skipped))
}

/// A state may change its number of rows only by a resize.
fn let_grow(b: &mut Builder, previous: Value, next: Value) -> Value {
    let ty = b.ty(next);
    let has_dynamic_rows = ty
        .shape()
        .split_first()
        .is_some_and(|(rows, rest)| ty.is_tensor() && rows.is_dynamic() && !rest.iter().any(|size| size.is_dynamic()));
    if !has_dynamic_rows {
        return next;
    }
    let rows = shape::size(b, next, 0);
    if rows == shape::size(b, previous, 0) {
        return next;
    }
    let rows = index::value(b, &rows);
    Resize::build(b, next, rows)
}

fn ranges(bounds: [Vec<Affine>; 3]) -> Vec<Range> {
    let [lower, upper, step] = bounds;
    lower.into_iter().zip(upper).zip(step).map(|((lower, upper), step)| Range { lower, upper, step }).collect()
}

/// The terminator has a term for each result, and a region that combines it.
fn parallel(importer: &mut Importer, b: &mut Builder, node: &Node, _: &[Value]) -> Result<Vec<Value>> {
    let bounds = [0, 1, 2].map(|group| super::build::affine(&importer.get_all(node.group(group))));
    let (region, initial) = (&node.regions[0], importer.get_all(node.group(3)));
    loops(b, &ranges(bounds), &initial, &mut |b, position, state| {
        let terms = importer.region(b, region, position);
        let combiners = region.terminator().regions.iter().enumerate();
        Ok(combiners.map(|(n, combiner)| importer.region(b, combiner, &[state[n], terms[n]])[0]).collect())
    })
}

/// The terminator holds the updates of the shared outputs.
fn forall(importer: &mut Importer, b: &mut Builder, node: &Node, _: &[Value]) -> Result<Vec<Value>> {
    let lists = [("staticLowerBound", 0), ("staticUpperBound", 1), ("staticStep", 2)];
    let bounds = lists.map(|(list, group)| importer.mixed(node, list, node.group(group)));
    let (region, initial) = (&node.regions[0], importer.get_all(node.group(3)));
    loops(b, &ranges(bounds), &initial, &mut |b, position, state| {
        importer.region(b, region, &[position, state].concat());
        let mut next = state.to_vec();
        for update in region.terminator().regions.iter().flat_map(|updates| &updates.nodes) {
            let (b, operands) = (&mut b.located(update.location.clone()), importer.get_all(&update.operands));
            for (next, _) in next.iter_mut().zip(state).filter(|&(_, &shared)| shared == operands[1]) {
                *next = importer.insert_slice(b, update, operands[0], *next)?;
            }
        }
        Ok(next)
    })
}

/// Upstream has the default first, and any numbers for its cases.
fn switch(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let (mut regions, cases) = (importer.branches(b, &node.regions)?, node.ints("cases"));
    regions.rotate_left(1);
    let mut position = operands[0];
    if !cases.iter().copied().eq(0..cases.len() as i64) {
        position = b.index(cases.len() as i64);
        for (n, &case) in cases.iter().enumerate() {
            let (matches, n) = (index::compare(b, Predicate::Eq, &operands[0].into(), &case.into()), b.index(n as i64));
            position = graph::apply(b, Function::Select, &[matches, n, position]);
        }
    }
    branch(b, Switch::state(position, &regions), regions[0])
}

fn branch(b: &mut Builder, state: OpState, first: Block) -> Result<Vec<Value>> {
    let types = b.types(b.yielded(first));
    make_all(b, state.with_results(types))
}

impl Importer<'_> {
    fn branches(&mut self, b: &mut Builder, regions: &[Region]) -> Result<Vec<Block>> {
        let mut fill = |b: &mut Builder, region: &Region| match region.nodes.is_empty() {
            true => Vec::new(),
            false => self.region(b, region, &[]),
        };
        regions.iter().map(|region| block(b, &[], |b, _| Ok(fill(b, region)))).collect()
    }
}
