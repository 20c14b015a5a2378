//! `linalg`. MLIR gives the indexing maps and the body of a named op too, so one rule serves all structured ops.
//!
//! The body is first imported as a function of one point. That is [raised](super::raise) to `graph` ops on whole tensors
//! where it can be, and is otherwise run in loops.

use terrace_core::{Affine, Body, Builder, Result, Scalar, Type, Value, bail};
use terrace_dialects::arith::Reading;
use terrace_dialects::graph::{self, Broadcast, Function, Reduce};
use terrace_dialects::scan::For;
use terrace_dialects::shape::{self, inverse, other_dimensions, pick};
use terrace_dialects::{buffer, index};

use super::build::{self, Range, affine, block, loops, make, make_all, require_equal, transpose};
use super::raise::{self, Nest, Output};
use super::{Importer, Rule, arithmetic, memory};
use crate::tree::{Expression, Node, Operator};

pub(super) fn rule(name: &str, node: &Node) -> Option<Rule> {
    Some(match name {
        "index" => |importer, _, node, _| Ok(vec![importer.point[node.int("dim") as usize]]),
        "softmax" => softmax,
        "pack" => pack,
        "unpack" => unpack,
        _ if !node.maps.is_empty() => structured,
        _ => return None,
    })
}

fn structured(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let sizes = iteration_space(b, node, operands)?;
    let first_output = operands.len() - node.regions[0].terminator().operands.len();
    if !is_worth_copying(b, node, operands, sizes.len()) {
        return importer.evaluate(b, node, sizes, operands, first_output);
    }
    let tensors = operands.iter().map(|&buffer| memory::load_all(b, buffer)).collect::<Result<Vec<_>>>()?;
    let result = importer.evaluate(b, node, sizes, &tensors, first_output)?[0];
    memory::store_all(b, result, operands[first_output]).map(|()| Vec::new())
}

/// The size of each dimension. Operands that have it as one of theirs must agree.
fn iteration_space(b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Affine>> {
    let mut sizes: Vec<Option<Affine>> = Vec::new();
    for (&operand, map) in operands.iter().zip(&node.maps) {
        for (position, expression) in map.iter().enumerate() {
            let &Expression::Dimension(d) = expression else { continue };
            sizes.resize(sizes.len().max(d + 1), None);
            let size = shape::size(b, operand, position);
            let known = sizes[d].get_or_insert_with(|| size.clone());
            require_equal(b, known, &size, "the operands' shapes do not match")?;
            if size.as_constant().is_some() {
                *known = size;
            }
        }
    }
    let Some(sizes) = sizes.into_iter().collect() else { bail!("a dimension is not that of any operand") };
    Ok(sizes)
}

/// Whether an op on buffers is a product that uses each element many times, so that it pays to copy the operands to
/// tensors for the kernels. It must not see its own output.
fn is_worth_copying(body: &Body, node: &Node, operands: &[Value], rank: usize) -> bool {
    let (&[lhs, rhs, output], region) = (operands, &node.regions[0]) else { return false };
    let [lhs, rhs, output] =
        [lhs, rhs, output].map(|it| body.ty(it).is_memref().then(|| memory::storage(body, it)).flatten());
    let is_global = |storage: Value| body.producer::<buffer::GetGlobal>(storage).is_some();
    let is_apart =
        |input: Option<Value>| input.zip(output).is_some_and(|(x, y)| x != y && !(is_global(x) && is_global(y)));
    let only_computes = region.work().iter().all(|node| node.name.starts_with("arith."));
    let is_product = region.terminator().operands.len() == 1 && node.maps.iter().all(|map| map.len() < rank);
    is_product && only_computes && is_apart(lhs) && is_apart(rhs)
}

impl Importer<'_> {
    /// A tensor whose elements the region of `node` gives from their indices.
    pub(super) fn generate(&mut self, b: &mut Builder, node: &Node, sizes: &[Affine]) -> Result<Vec<Value>> {
        let (rank, element) = (sizes.len(), node.ty().element());
        let types = [vec![Type::index(); rank], vec![element.into()]].concat();
        let point = block(b, &types, |b, arguments| Ok(self.region(b, &node.regions[0], &arguments[..rank])))?;
        let output = Output { initial: build::zeros(b, sizes, element), index: affine(&b.arguments(point)[..rank]) };
        finish(b, &Nest { sizes: sizes.to_vec(), point, outputs: vec![output], matching: Vec::new() })
    }

    fn evaluate(
        &mut self,
        b: &mut Builder,
        node: &Node,
        sizes: Vec<Affine>,
        operands: &[Value],
        first_output: usize,
    ) -> Result<Vec<Value>> {
        let elements = operands[first_output..].iter().map(|&output| b.ty(output).element().into());
        let types: Vec<_> = sizes.iter().map(|_| Type::index()).chain(elements).collect();
        let (mut outputs, mut matching) = (Vec::new(), Vec::new());
        let point = block(b, &types, |b, arguments| {
            let (point, previous) = arguments.split_at(sizes.len());
            let mut elements = Vec::new();
            for (position, (&operand, map)) in operands.iter().zip(&node.maps).enumerate() {
                let index: Vec<_> = map.iter().map(|expression| evaluate(b, expression, point)).collect();
                for (axis, expression) in map.iter().enumerate() {
                    matching.extend(if let Expression::Dimension(d) = expression {
                        Some((operand, axis, *d))
                    } else {
                        None
                    });
                }
                if position < first_output {
                    elements.push(build::read(b, operand, &index)?);
                } else {
                    outputs.push(Output { initial: operand, index });
                }
            }
            let outer = std::mem::replace(&mut self.point, point.to_vec());
            let yielded = self.region(b, &node.regions[0], &[&elements, previous].concat());
            self.point = outer;
            Ok(yielded)
        })?;
        finish(b, &Nest { sizes, point, outputs, matching })
    }
}

fn evaluate(b: &mut Builder, expression: &Expression, point: &[Value]) -> Affine {
    let (operator, [lhs, rhs]) = match expression {
        Expression::Dimension(d) => return point[*d].into(),
        Expression::Constant(number) => return (*number).into(),
        Expression::Binary(operator, operands) => (operator, operands.each_ref().map(|it| evaluate(b, it, point))),
    };
    let mut divide = |rounds_up| {
        let operands = [&lhs, &rhs].map(|operand| index::value(b, operand));
        Affine::from(arithmetic::divide(b, &operands, Reading::Signed, rounds_up))
    };
    match operator {
        Operator::Add => lhs + rhs,
        Operator::Mul => index::mul(b, &lhs, &rhs),
        Operator::FloorDiv => divide(false),
        Operator::CeilDiv => divide(true),
        Operator::Mod => {
            let quotient = divide(false);
            lhs - index::mul(b, &quotient, &rhs)
        }
    }
}

/// The tensors that a nest computes. Its block is used up.
fn finish(b: &mut Builder, nest: &Nest) -> Result<Vec<Value>> {
    let results = raise::raise(b, nest).unwrap_or_else(|| run_in_loops(b, nest));
    // Only an op can be erased.
    let holder = b.create(For::state(&[], &[], 1, nest.point));
    b.erase(holder);
    results
}

fn run_in_loops(b: &mut Builder, nest: &Nest) -> Result<Vec<Value>> {
    let initial: Vec<_> = nest.outputs.iter().map(|output| output.initial).collect();
    let on_tensors = initial.iter().any(|&output| b.ty(output).is_tensor());
    let (ranges, state) =
        (Vec::from_iter(nest.sizes.iter().map(Range::up_to)), if on_tensors { &initial[..] } else { &[] });
    loops(b, &ranges, state, &mut |b, point, state| {
        let arrays = if on_tensors { state } else { &initial };
        let indices: Vec<_> = nest.outputs.iter().map(|output| index_at(b, nest, &output.index, point)).collect();
        let previous = arrays.iter().zip(&indices).map(|(&array, index)| build::read(b, array, index));
        let arguments = [point, &previous.collect::<Result<Vec<_>>>()?].concat();
        let mut next = Vec::new();
        for (position, element) in b.clone_block(nest.point, &arguments).into_iter().enumerate() {
            let (array, index) = (arrays[position], &indices[position]);
            let write = match on_tensors {
                true => graph::Insert::state(array, element, index),
                false => buffer::Store::state(element, array, index),
            };
            next.extend(make_all(b, write)?);
        }
        Ok(next)
    })
}

/// The index of an output at a point. Its quotients are ops of the nest's block, and are made again.
fn index_at(b: &mut Builder, nest: &Nest, index: &[Affine], point: &[Value]) -> Vec<Affine> {
    fn value_at(b: &mut Builder, nest: &Nest, value: Value, point: &[Value]) -> Value {
        match b.definer(value) {
            _ if b.scope(value) != Some(nest.point) => value,
            None => point[b.position(value)],
            Some(op) => {
                let mut state = b.state(op).clone().with_results([b.ty(value)]);
                state.operands_mut().iter_mut().for_each(|operand| *operand = value_at(b, nest, *operand, point));
                let copy = b.create(state);
                b.result(copy)
            }
        }
    }
    index.iter().map(|position| position.substitute(|term| value_at(b, nest, term, point).into())).collect()
}

/// Gives a rule for tensors its input and output as tensors.
fn through_tensors(
    b: &mut Builder,
    operands: &[Value],
    compute: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Vec<Value>> {
    let input = if b.ty(operands[0]).is_memref() { memory::load_all(b, operands[0])? } else { operands[0] };
    let result = compute(b, input)?;
    if b.ty(operands[1]).is_memref() {
        memory::store_all(b, result, operands[1]).map(|()| Vec::new())
    } else {
        Ok(vec![result])
    }
}

fn softmax(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let along = node.int("dimension") as usize;
    through_tensors(b, operands, |b, input| {
        let (sizes, element) = (shape::sizes(b, input), b.ty(input).element());
        terrace_core::ensure!(element.is_float(), "it needs floating point");
        let against_total = |b: &mut Builder, tensor, function, reduction, init: Scalar| {
            let init = b.constant(init);
            let total = Reduce::with(b, reduction, tensor, init, vec![along]);
            let total = Broadcast::build(b, total, &sizes, other_dimensions(&[along], sizes.len()));
            graph::apply(b, function, &[tensor, total])
        };
        let shifted = against_total(b, input, Function::Sub, Function::Max, Scalar::lowest(element));
        let weights = graph::apply(b, Function::Exp, &[shifted]);
        Ok(against_total(b, weights, Function::Div, Function::Add, Scalar::int(element, 0)))
    })
}

/// How `linalg.pack` lays a tensor out in tiles.
struct Tiling {
    /// The sizes of the tensor, padded to whole tiles.
    padded: Vec<Affine>,
    /// The same, with each tiled dimension split into the tiles and the elements of one.
    split: Vec<Affine>,
    /// Which of `split` each dimension of the packed tensor is.
    permutation: Vec<usize>,
}

impl Tiling {
    fn of(b: &mut Builder, node: &Node, packed: Value) -> Self {
        let tiled: Vec<_> = node.ints("inner_dims_pos").iter().map(|&d| d as usize).collect();
        let sizes = shape::sizes(b, packed);
        let rank = sizes.len() - tiled.len();
        let outer = (0..rank).map(|d| node.ints("outer_dims_perm").get(d).map_or(d, |&moved| moved as usize));
        let start = |d: usize| d + tiled.iter().filter(|&&earlier| earlier < d).count();
        let permutation: Vec<_> = outer.map(start).chain(tiled.iter().map(|&d| start(d) + 1)).collect();
        let split = pick(&sizes, &inverse(&permutation));
        let padded = (0..rank).map(|d| index::product(b, &split[start(d)..start(d + 1)])).collect();
        Self { padded, split, permutation }
    }
}

fn pack(importer: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let tiling = Tiling::of(b, node, operands[1]);
    through_tensors(b, operands, |b, mut input| {
        if let [fill] = importer.get_all(node.group(2))[..] {
            let (sizes, rank) = (shape::sizes(b, input), tiling.padded.len());
            let high = tiling.padded.iter().zip(sizes).map(|(padded, size)| padded.clone() - size).collect();
            input = terrace_dialects::build::pad(b, input, fill, &[vec![0.into(); rank], high], &vec![0; rank])?;
        }
        let split = build::reshape(b, input, &tiling.split)?;
        transpose(b, split, &tiling.permutation)
    })
}

fn unpack(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let tiling = Tiling::of(b, node, operands[0]);
    through_tensors(b, operands, |b, input| {
        let split = transpose(b, input, &inverse(&tiling.permutation))?;
        let (padded, sizes) = (build::reshape(b, split, &tiling.padded)?, shape::sizes(b, operands[1]));
        make(b, graph::Slice::state(padded, &vec![0.into(); sizes.len()], &sizes, vec![1; sizes.len()], false))
    })
}
