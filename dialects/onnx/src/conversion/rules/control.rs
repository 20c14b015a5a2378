//! Branches and loops.

use terrace_core::Block;
use terrace_dialects::scan;

use super::prelude::*;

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
    let [then, otherwise] =
        [0, 1].map(|side| tensors(&n.graph(&mut at_end(b, blocks[side]), names[side], Vec::new())?));
    let mut yielded = [then?, otherwise?];
    ensure!(yielded[0].len() == yielded[1].len(), "its branches differ in their number of outputs");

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
    let results = results.map(|(result, agreed)| {
        let sizes = agreed.into_iter().enumerate().map(|(d, size)| size.unwrap_or_else(|| shape::size(b, result, d)));
        let sizes: Vec<_> = sizes.collect();
        reshape(b, result, &sizes).map(Item::Tensor)
    });
    results.collect()
}

fn at_end<'b>(b: &'b mut Builder, block: Block) -> Builder<'b> {
    let end = b.terminator(block);
    b.moved_before(end)
}

/// The condition holds in every step that runs, so a body that only passes it on makes a counted loop.
fn repeat_body(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let initial = tensors(n.inputs.get(2..).unwrap_or_default())?;
    let most = if n.has_input(0) { n.size(b, 0)? } else { i64::MAX.into() };
    let given = n.optional(1)?.map_or_else(|| fill(b, true.into(), &[]), Ok)?;
    let (most, starts) = (sizes::max(b, &most, &0.into()), condition(b, given)?);
    let (steps, rank) = (sizes::select(b, starts, &most, &0.into()), b.ty(given).rank());
    loops::scan(b, &steps, &[], &initial, |b, step, _, states| {
        let holds = b.splat(terrace_core::Type::tensor(vec![1; rank], Element::I1), true.into());
        let leading = [size_tensor(b, &step.into(), Element::I64), holds];
        let outputs = tensors(&n.graph(b, "body", items(&[&leading, states].concat()))?)?;
        ensure!(outputs.len() > states.len(), "its body has too few outputs");
        let (goes_on, (states, rows)) = (condition(b, outputs[0])?, outputs[1..].split_at(states.len()));
        let stop = (b.splat_value(goes_on) != Some(true.into())).then(|| graph::apply(b, Function::Not, &[goes_on]));
        Ok(Step { states: states.to_vec(), rows: rows.iter().map(|&row| (row, false)).collect(), stop })
    })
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
    let mut results = loops::scan(b, &steps, &sequences, &initial, |b, _, rows, states| {
        let outputs = tensors(&n.graph(b, "body", items(&[states, rows].concat()))?)?;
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
