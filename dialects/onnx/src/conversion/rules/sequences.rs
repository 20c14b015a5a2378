//! Sequences and optionals. A sequence is a list of tensors while its length and the positions in it are known. Else it is
//! a stack: one tensor, whose rows they are.

use super::prelude::*;
use super::slicing::cut;
use crate::ops::MAX_OUTPUTS;

operators! {
    "ConcatFromSequence-11(input_sequence) axis new_axis" => |n, b| {
        if let Some(&Item::Stack(stack)) = n.inputs.first() {
            return join_rows(n, b, stack);
        }
        let (parts, is_new) = (sequence(n)?, n.flag("new_axis", false)?);
        let Some(&first) = parts.first() else { bail!("the sequence is empty") };
        let axis = node::axis(n.required_int("axis")?, b.ty(first).rank() + usize::from(is_new))?;
        if is_new { stack(b, &parts, axis) } else { concatenate(b, &parts, axis) }
    },
    "Optional-15(input)" => |n, _| Ok(n.inputs.clone()),
    "OptionalGetElement-15(input)" => |n, _| {
        ensure!(n.has_input(0), "the optional is empty");
        Ok(n.inputs.clone())
    },
    "OptionalHasElement-15(~input?)" => |n, b| fill(b, n.has_input(0).into(), &[]),
    "SequenceAt-11(input_sequence, !position)" => |n, b| {
        if let Some(stack) = needed_stack(n, b, 1)? {
            let position = row(n, b, stack, 1, 0)?;
            return at(b, stack, 0, position);
        }
        let tensors = sequence(n)?;
        Ok(tensors[position(n, b, 1, tensors.len(), 0)?])
    },
    "SequenceConstruct-11(inputs*)" => |n, _| n.all().map(Item::Sequence),
    "SequenceEmpty-11() dtype" => |_, _| Ok(Item::Sequence(Vec::new())),
    "SequenceErase-11(input_sequence, !position?)" => |n, b| {
        if let Some(stack) = needed_stack(n, b, 1)? {
            let position = row(n, b, stack, 1, 0)?;
            return splice(b, stack, &position, 1, None);
        }
        let mut tensors = sequence(n)?;
        tensors.remove(position(n, b, 1, tensors.len(), 0)?);
        Ok(Item::Sequence(tensors))
    },
    "SequenceInsert-11(input_sequence, tensor, !position?)" => |n, b| {
        if !n.has_input(2) && n.has_input(0) {
            return append(b, &n.inputs[0], n.input(1)?);
        }
        if let Some(stack) = needed_stack(n, b, 2)? {
            let (position, (stack, new)) = (row(n, b, stack, 2, 1)?, with_new_row(b, stack, n.input(1)?)?);
            return splice(b, stack, &position, 0, Some(new));
        }
        let mut tensors = sequence(n)?;
        tensors.insert(position(n, b, 2, tensors.len(), 1)?, n.input(1)?);
        Ok(Item::Sequence(tensors))
    },
    "SequenceLength-11(~input_sequence)" => |n, b| {
        let length = match n.inputs.first() {
            Some(&Item::Stack(stack)) => shape::size(b, stack, 0),
            _ => (sequence(n)?.len() as i64).into(),
        };
        Ok(size_tensor(b, &length, Element::I64))
    },
    "SplitToSequence-11(input, !split?) axis keepdims" => split_to_sequence,
}

fn sequence(n: &Node) -> Result<Vec<Value>> {
    let Some(Item::Sequence(tensors)) = n.inputs.first() else { bail!("its first input must be a sequence") };
    Ok(tensors.clone())
}

/// The position that an input names in a sequence, or else the last one. There are `beyond` more places than tensors.
fn position(n: &Node, b: &mut Builder, input: usize, length: usize, beyond: i64) -> Result<usize> {
    let length = length as i64;
    let given = match n.integers(b, input)?.as_deref() {
        None => length + beyond - 1,
        Some(&[given]) => given,
        _ => bail!("it needs one position"),
    };
    let position = if given < 0 { given + length } else { given };
    ensure!((0..length + beyond).contains(&position), "a sequence of {length} tensors has no position {given}");
    Ok(position as usize)
}

/// The sequence as a stack, if its length or the position that an input names is only known at run time.
fn needed_stack(n: &Node, b: &mut Builder, position: usize) -> Result<Option<Value>> {
    match n.inputs.first() {
        Some(&Item::Stack(stack)) => Ok(Some(stack)),
        Some(sequence) if n.has_input(position) && n.size(b, position)?.as_constant().is_none() => sequence.stack(b),
        _ => Ok(None),
    }
}

/// As [`position`], in a stack.
fn row(n: &Node, b: &mut Builder, stack: Value, input: usize, beyond: i64) -> Result<Affine> {
    let length = shape::size(b, stack, 0);
    let given = if n.has_input(input) { n.size(b, input)? } else { length.clone() + (beyond - 1) };
    let position = if n.has_input(input) { sizes::from_end(b, &given, &length) } else { given };
    sizes::require(b, &position, Predicate::Ge, &0.into(), "the sequence has no such position")?;
    sizes::require(b, &position, Predicate::Lt, &(length + beyond), "the sequence has no such position")?;
    Ok(position)
}

/// A stack and a tensor as stacks that can be joined. An empty one takes rows of any shape.
fn with_new_row(b: &mut Builder, stack: Value, tensor: Value) -> Result<(Value, Value)> {
    const DIFFERENT: &str = "the tensors of a sequence in a loop must have one shape";
    let new = unsqueeze(b, tensor, 0)?;
    let (old_sizes, mut sizes) = (shape::sizes(b, stack), shape::sizes(b, new));
    ensure!((b.ty(stack).element(), old_sizes.len()) == (b.ty(new).element(), sizes.len()), "{DIFFERENT}");
    sizes[0] = old_sizes[0].clone();
    let is_empty = sizes::compare(b, Predicate::Eq, &sizes[0], &0.into());
    for (old, new) in old_sizes.iter().zip(&sizes).filter(|(old, new)| old != new) {
        let old = sizes::select(b, is_empty, new, old);
        sizes::require(b, &old, Predicate::Eq, new, DIFFERENT)?;
    }
    Ok((reshape(b, stack, &sizes)?, new))
}

/// A sequence with one more tensor at its end.
pub(super) fn append(b: &mut Builder, sequence: &Item, tensor: Value) -> Result<Item> {
    match sequence {
        Item::Sequence(tensors) => Ok(Item::Sequence([&tensors[..], &[tensor]].concat())),
        Item::Stack(stack) => {
            let (stack, new) = with_new_row(b, *stack, tensor)?;
            concatenate(b, &[stack, new], 0).map(Item::Stack)
        }
        _ => bail!("its first input must be a sequence"),
    }
}

/// A stack without `removed` rows from a position on, and with the rows of `new` there.
fn splice(b: &mut Builder, stack: Value, position: &Affine, removed: i64, new: Option<Value>) -> Result<Item> {
    let rest = position.clone() + removed;
    let remaining = shape::size(b, stack, 0) - &rest;
    let (before, after) = (rows(b, stack, &0.into(), position)?, rows(b, stack, &rest, &remaining)?);
    concatenate(b, &Vec::from_iter([before].into_iter().chain(new).chain([after])), 0).map(Item::Stack)
}

fn join_rows(n: &Node, b: &mut Builder, stack: Value) -> Result<Value> {
    let (is_new, length) = (n.flag("new_axis", false)?, shape::size(b, stack, 0));
    let axis = node::axis(n.required_int("axis")?, b.ty(stack).rank() - usize::from(!is_new))?;
    sizes::require(b, &length, Predicate::Gt, &0.into(), "the sequence is empty")?;
    let moved = move_axis(b, stack, 0, axis)?;
    if is_new { Ok(moved) } else { merge(b, moved, axis..axis + 2) }
}

fn split_to_sequence(n: &Node, b: &mut Builder) -> Result<Item> {
    let (input, axis) = (n.input(0)?, n.axis(b, n.input(0)?, 0)?);
    if n.optional(1)?.is_some_and(|lengths| b.ty(lengths).rank() > 0) {
        let lengths = n.optional_lengths(b, 1)?.unwrap_or_default();
        return cut(b, input, axis, lengths).map(Item::Sequence);
    }
    let (size, each) = (fixed(&shape::size(b, input, axis), "the axis")?, n.integers(b, 1)?.map_or(1, |each| each[0]));
    ensure!(each > 0 && size / each <= MAX_OUTPUTS as i64, "it cannot be cut into pieces of {each}");
    let lengths = (0..size).step_by(each as usize).map(|start| each.min(size - start).into());
    let pieces = cut(b, input, axis, lengths.collect())?;
    // PyTorch's `unbind` gives a length of 1 together with `keepdims = 0`.
    let dropped: &[usize] = if each > 1 || n.flag("keepdims", true)? { &[] } else { &[axis] };
    pieces.into_iter().map(|piece| squeeze(b, piece, dropped)).collect::<Result<_>>().map(Item::Sequence)
}
