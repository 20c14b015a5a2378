//! Writes the elements of a tensor for people to read.

use std::fmt::{self, Display};

use crate::{Element, Scalar, Tensor};

/// Larger tensors are abridged.
const MAX_SHOWN: usize = 1000;
/// How many items an abridged dimension keeps at each end.
const EDGE: usize = 3;
/// How many elements are shown at most, however many short dimensions there are.
const MAX_ABRIDGED: usize = 10_000;

/// Displays the elements of a tensor as nested lists, abridged if there are many. With `{:#}` each row has its own line.
pub struct Numbers<'a>(pub &'a Tensor);

impl Display for Numbers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.count() == 0 { f.write_str("[]") } else { f.write_str(&block(self.0, 0, 0, f.alternate())) }
    }
}

/// The nested lists for the dimensions from `depth` on, of the `row`th such block.
fn block(tensor: &Tensor, depth: usize, row: usize, breaks_lines: bool) -> String {
    let Some(&size) = tensor.shape().get(depth) else { return number(tensor.get(row)) };
    let size = size as usize;
    let item = |i| block(tensor, depth + 1, row * size + i, breaks_lines);
    let shown: usize = tensor.shape()[depth..].iter().map(|&size| (size as usize).min(2 * EDGE)).product();
    let items: Vec<_> = if shown > MAX_ABRIDGED && size > 1 {
        vec![item(0), "...".to_owned()]
    } else if tensor.count() > MAX_SHOWN && size > 2 * EDGE {
        (0..EDGE).map(item).chain(["...".to_owned()]).chain((size - EDGE..size).map(item)).collect()
    } else {
        (0..size).map(item).collect()
    };
    let is_one_line = !breaks_lines || depth + 1 == tensor.shape().len();
    format!("[{}]", items.join(&if is_one_line { ", ".to_owned() } else { format!(",\n{}", " ".repeat(depth + 1)) }))
}

/// The shortest text that reads back as the same `f32` or `f64`. A complex number is written as in Python.
fn number(value: Scalar) -> String {
    match value.element() {
        Element::F64 => format!("{:?}", value.to_f64()),
        element if element.is_float() => format!("{:?}", value.to_f64() as f32),
        element if element.is_complex() => {
            let imag = number(value.imag());
            format!("{}{}{imag}j", number(value.real()), if imag.starts_with('-') { "" } else { "+" })
        }
        _ => value.to_string(),
    }
}
