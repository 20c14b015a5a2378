//! Branches and loops.

use terrace_core::Block;
use terrace_dialects::scan;

use super::prelude::*;
use super::sequences::append;
use crate::conversion::growing;

operators! {
    "If-1(cond) else_branch then_branch" => branch,
    "Loop-1(M?, cond?, v_initial*) body" => repeat_body,
    "Scan-9(inputs*) body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes \
        scan_output_directions" => scan_node,
}

fn tensors(items: &[Item]) -> Result<Vec<Value>> {
    items.iter().map(Item::tensor).collect()
}

fn items(tensors: &[Value]) -> Vec<Item> {
    tensors.iter().copied().map(Item::Tensor).collect()
}

/// The `i1` that a tensor of one element holds.
fn condition(b: &mut Builder, tensor: Value) -> Result<Value> {
    let ty = b.ty(tensor);
    ensure!(ty.element() == Element::I1 && ty.count().is_none_or(|count| count == 1), "{ty} is not a condition");
    only_element(b, tensor)
}

fn branch(n: &Node, b: &mut Builder) -> Result<Vec<Item>> {
    let (holds, names) = (condition(b, n.input(0)?)?, ["then_branch", "else_branch"]);
    if let Some(known) = b.splat_value(holds) {
        return n.graph(b, names[usize::from(!known.is_true())], Vec::new());
    }
    let blocks = names.map(|_| b.region(&[], |b, _| _ = scan::Yield::build(b, &[])));
    let [then, otherwise] = [0, 1].map(|side| n.graph(&mut at_end(b, blocks[side]), names[side], Vec::new()));
    let outputs = [then?, otherwise?];
    ensure!(outputs[0].len() == outputs[1].len(), "its branches differ in their number of outputs");
    let mut yielded = [Vec::new(), Vec::new()];
    for (then, otherwise) in outputs[0].iter().zip(&outputs[1]) {
        let [then, otherwise] = as_tensors(b, blocks, [then, otherwise])?;
        yielded[0].push(then);
        yielded[1].push(otherwise);
    }

    // A size is known after the branch if both sides take it from outside.
    let mut agreed = Vec::new();
    for position in 0..yielded[0].len() {
        let [lhs, rhs] = [0, 1].map(|side| b.ty(yielded[side][position]));
        ensure!((lhs.element(), lhs.rank()) == (rhs.element(), rhs.rank()), "its branches give {lhs} and {rhs}");
        let [lhs, rhs] = [0, 1].map(|side| shape::sizes(&mut at_end(b, blocks[side]), yielded[side][position]));
        let sizes: Vec<_> = lhs.into_iter().zip(rhs).map(|(lhs, rhs)| (lhs == rhs).then_some(lhs)).collect();
        let shape: Vec<_> = sizes.iter().map(|size| size.as_ref().and_then(Affine::as_constant).into()).collect();
        for side in 0..2 {
            yielded[side][position] = cast(&mut at_end(b, blocks[side]), yielded[side][position], &shape)?;
        }
        agreed.push(sizes);
    }
    for (block, values) in blocks.into_iter().zip(&yielded) {
        let end = b.terminator(block);
        b.mutate(end, scan::Yield::state(values));
    }
    let types = b.types(&yielded[0]);
    let results = scan::If::build(b, holds, blocks[0], blocks[1], &types).results(b).into_iter().zip(agreed);
    let results = results.zip(&outputs[0]).map(|((result, agreed), output)| {
        let sizes = agreed.into_iter().enumerate().map(|(d, size)| size.unwrap_or_else(|| shape::size(b, result, d)));
        let sizes: Vec<_> = sizes.collect();
        reshape(b, result, &sizes).map(if output.is_sequence() { Item::Stack } else { Item::Tensor })
    });
    results.collect()
}

/// What two branches give for one output. Sequences become stacks, and an empty one takes the type of the other.
fn as_tensors(b: &mut Builder, blocks: [Block; 2], outputs: [&Item; 2]) -> Result<[Value; 2]> {
    if !outputs[0].is_sequence() {
        return Ok([outputs[0].tensor()?, outputs[1].tensor()?]);
    }
    let [then, otherwise] = [0, 1].map(|side| outputs[side].stack(&mut at_end(b, blocks[side])));
    let stacks = [then?, otherwise?];
    let Some(ty) = stacks[0].or(stacks[1]).map(|stack| b.ty(stack)) else {
        bail!("both branches give an empty sequence")
    };
    let [then, otherwise] =
        [0, 1].map(|side| stacks[side].map_or_else(|| node::empty_stack(&mut at_end(b, blocks[side]), ty), Ok));
    Ok([then?, otherwise?])
}

fn at_end<'b>(b: &'b mut Builder, block: Block) -> Builder<'b> {
    let end = b.terminator(block);
    b.moved_before(end)
}

/// The condition holds in every step that runs, so a body that only passes it on makes a counted loop.
fn repeat_body(n: &Node, b: &mut Builder) -> Result<Vec<Item>> {
    let initial = n.inputs.get(2..).unwrap_or_default();
    let most = if n.has_input(0) { n.size(b, 0)? } else { i64::MAX.into() };
    let given = n.optional(1)?.map_or_else(|| fill(b, true.into(), &[]), Ok)?;
    let (most, starts) = (sizes::max(b, &most, &0.into()), condition(b, given)?);
    let (steps, rank) = (sizes::select(b, starts, &most, &0.into()), b.ty(given).rank());
    let step = |b: &mut Builder, position: Value, states: Vec<Item>| {
        let holds = b.splat(terrace_core::Type::tensor(vec![1; rank], Element::I1), true.into());
        let leading = [size_tensor(b, &position.into(), Element::I64), holds];
        let outputs = n.step(b, position, [items(&leading), states].concat())?;
        ensure!(outputs.len() > initial.len(), "its body has too few outputs");
        Ok((condition(b, outputs[0].tensor()?)?, outputs[1..].to_vec()))
    };
    let is_known_to_grow = n.converter.forms.borrow().contains_key(&n.op.op());
    if !is_known_to_grow
        && let Ok(initial) = tensors(initial)
        && let Some(results) = steady_loop(b, &steps, &initial, &step)?
    {
        return Ok(items(&results));
    }
    growing_loop(n, b, &steps, initial, &step)
}

/// The loop as a scan, unless a state turns out to change its shape.
fn steady_loop(b: &mut Builder, steps: &Affine, initial: &[Value], step: growing::Step) -> Result<Option<Vec<Value>>> {
    let mut abandoned = None;
    let results = loops::scan(b, steps, &[], initial, |b, position, _, previous| {
        let (goes_on, outputs) = step(b, position, items(previous))?;
        let outputs = tensors(&outputs)?;
        let (states, rows) = outputs.split_at(previous.len());
        if previous.iter().zip(states).any(|(&previous, &next)| growing::changes_shape(b, previous, next)) {
            abandoned = b.block().and_then(|block| b.owner(block));
            bail!("a state changes its shape");
        }
        let stop = (b.splat_value(goes_on) != Some(true.into())).then(|| graph::apply(b, Function::Not, &[goes_on]));
        Ok(Step { states: states.to_vec(), rows: rows.iter().map(|&row| (row, false)).collect(), stop })
    });
    let Some(scan) = abandoned else { return results.map(Some) };
    b.erase(scan);
    Ok(None)
}

/// What the steps give beside their states goes into sequences, which are further states.
fn growing_loop(n: &Node, b: &mut Builder, steps: &Affine, initial: &[Item], step: growing::Step) -> Result<Vec<Item>> {
    let (count, mut states) = (initial.len(), initial.to_vec());
    states.resize(n.output_count().max(count), Item::Sequence(Vec::new()));
    let collecting_step = |b: &mut Builder, position: Value, mut states: Vec<Item>| {
        let collected = states.split_off(count);
        let (goes_on, mut outputs) = step(b, position, states)?;
        outputs.truncate(count + collected.len());
        for (output, sequence) in outputs[count..].iter_mut().zip(&collected) {
            *output = append(b, sequence, output.tensor()?)?;
        }
        Ok((goes_on, outputs))
    };
    let mut forms = n.converter.forms.borrow().get(&n.op.op()).cloned().unwrap_or_default();
    let mut results = growing::repeat(b, steps, &states, &mut forms, &collecting_step)?;
    n.converter.forms.borrow_mut().insert(n.op.op(), forms);
    for result in &mut results[count..] {
        *result = Item::Tensor(result.stack(b)?.expect("every step appends to it"));
    }
    Ok(results)
}

/// The entry for one of `count` inputs or outputs in an attribute that has one for each, or else 0.
fn entry(n: &Node, name: &str, position: usize, count: usize) -> Result<i64> {
    let Some(entries) = n.ints(name)? else { return Ok(0) };
    ensure!(entries.len() == count, "the attribute `{name}` must have {count} numbers");
    Ok(entries[position])
}

fn scan_node(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (mut initial, count) = (n.all()?, n.count("num_scan_inputs")? as usize);
    ensure!(count <= initial.len(), "it has too few inputs");
    let mut sequences = Vec::new();
    for (position, input) in initial.split_off(initial.len() - count).into_iter().enumerate() {
        let axis = node::axis(entry(n, "scan_input_axes", position, count)?, b.ty(input).rank())?;
        sequences.push((move_axis(b, input, axis, 0)?, entry(n, "scan_input_directions", position, count)? != 0));
    }
    let steps = shape::size(b, sequences[0].0, 0);
    let mut results = loops::scan(b, &steps, &sequences, &initial, |b, position, rows, states| {
        let outputs = tensors(&n.step(b, position, items(&[states, rows].concat()))?)?;
        let Some((states, rows)) = outputs.split_at_checked(states.len()) else {
            bail!("its body has too few outputs")
        };
        let directed = |position| Ok((rows[position], entry(n, "scan_output_directions", position, rows.len())? != 0));
        Ok(Step { states: states.to_vec(), rows: (0..rows.len()).map(directed).collect::<Result<_>>()?, stop: None })
    })?;
    let count = results.len() - initial.len();
    for (position, trace) in results[initial.len()..].iter_mut().enumerate() {
        let axis = node::axis(entry(n, "scan_output_axes", position, count)?, b.ty(*trace).rank())?;
        *trace = move_axis(b, *trace, 0, axis)?;
    }
    Ok(results)
}
