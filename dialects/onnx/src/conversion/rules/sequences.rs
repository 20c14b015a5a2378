//! Sequences and optionals. They exist only while compiling, so their lengths and positions must be known then.

use super::prelude::*;
use super::slicing::cut;
use crate::ops::MAX_OUTPUTS;

operators! {
    "ConcatFromSequence-11(input_sequence) axis new_axis" => |n, b| {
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
        let tensors = sequence(n)?;
        Ok(tensors[position(n, b, 1, tensors.len(), 0)?])
    },
    "SequenceConstruct-11(inputs*)" => |n, _| n.all().map(Item::Sequence),
    "SequenceEmpty-11() dtype" => |_, _| Ok(Item::Sequence(Vec::new())),
    "SequenceErase-11(input_sequence, !position?)" => |n, b| {
        let mut tensors = sequence(n)?;
        tensors.remove(position(n, b, 1, tensors.len(), 0)?);
        Ok(Item::Sequence(tensors))
    },
    "SequenceInsert-11(input_sequence, tensor, !position?)" => |n, b| {
        let mut tensors = sequence(n)?;
        tensors.insert(position(n, b, 2, tensors.len(), 1)?, n.input(1)?);
        Ok(Item::Sequence(tensors))
    },
    "SequenceLength-11(~input_sequence)" => |n, b| fill(b, Scalar::int(Element::I64, sequence(n)?.len() as i64), &[]),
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
