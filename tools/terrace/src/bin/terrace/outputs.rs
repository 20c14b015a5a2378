//! Saves or prints the results of a call.

use std::collections::HashSet;
use std::path::Path;

use terrace::{Signature, command, numpy};
use terrace_core::{Element, Result, Scalar, Tensor, bail};

/// Larger arrays are abridged.
const MAX_SHOWN: usize = 1000;
/// How many items an abridged dimension keeps at each end.
const EDGE: usize = 3;

pub(crate) fn save(path: &Path, signature: &Signature, results: &[Tensor]) -> Result<()> {
    let bytes = match results {
        _ if path.extension().is_none_or(|extension| extension != "npy") => {
            numpy::write_npz(names(signature).iter().map(String::as_str).zip(results))?
        }
        [only] => numpy::write_npy(only)?,
        _ => bail!("an .npy file holds one array, but there are {} results: use .npz", results.len()),
    };
    command::write(path, &bytes)
}

/// Each result as `name: type = [...]`.
pub(crate) fn show(signature: &Signature, results: &[Tensor]) -> String {
    let lines = names(signature).into_iter().zip(signature.results()).zip(results).map(|((name, declared), result)| {
        let ty = if declared.ty().is_static() { declared.ty() } else { result.ty() };
        let separator = if result.shape().len() > 1 && result.count() > 0 { "\n" } else { " " };
        format!("{name}: {ty} ={separator}{}\n", block(result, 0, 0))
    });
    lines.collect()
}

/// The program's name for each result, or `arr_N` where it has none that is distinct.
fn names(signature: &Signature) -> Vec<String> {
    let mut taken = HashSet::new();
    let names = signature.results().iter().enumerate().map(|(position, result)| match result.name() {
        Some(name) if !name.starts_with("arr_") && taken.insert(name) => name.to_owned(),
        _ => format!("arr_{position}"),
    });
    names.collect()
}

/// The nested lists for the dimensions from `depth` on, of the `row`th such block.
fn block(tensor: &Tensor, depth: usize, row: usize) -> String {
    if tensor.count() == 0 {
        return "[]".to_owned();
    }
    let Some(&size) = tensor.shape().get(depth) else { return number(tensor.get(row)) };
    let size = size as usize;
    let item = |i| block(tensor, depth + 1, row * size + i);
    let items: Vec<_> = if tensor.count() > MAX_SHOWN && size > 2 * EDGE {
        (0..EDGE).map(item).chain(["...".to_owned()]).chain((size - EDGE..size).map(item)).collect()
    } else {
        (0..size).map(item).collect()
    };
    let is_innermost = depth + 1 == tensor.shape().len();
    format!("[{}]", items.join(&if is_innermost { ", ".to_owned() } else { format!(",\n{}", " ".repeat(depth + 1)) }))
}

/// The shortest text that reads back as the same `f32` or `f64`.
fn number(value: Scalar) -> String {
    match value.element() {
        Element::F64 => format!("{:?}", value.to_f64()),
        element if element.is_float() => format!("{:?}", value.to_f64() as f32),
        _ => value.to_string(),
    }
}
