//! Ops that read and write at positions.

use terrace_core::Element;

use super::{Array, Generator, Rule, Size, count};

pub(super) const RULES: &[Rule] = &[slice, slice, update, update, shift, insert, gather, scatter];

/// A part of a tensor.
struct Window {
    shape: Vec<Size>,
    /// Such as `[1, %i] clamped`.
    offsets: String,
    strides: Vec<i64>,
}

impl Generator {
    fn window(&mut self, x: &Array) -> Window {
        let is_clamped = self.one_in(3);
        let (mut shape, mut offsets, mut strides) = (Vec::new(), Vec::new(), Vec::new());
        for &size in &x.shape {
            let (stride, is_whole) = (self.pick(&[1, 1, 1, 2, 3]), size.n == 0 || self.one_in(3));
            if is_whole {
                shape.push(size);
                offsets.push("0".to_owned());
                strides.push(1);
                continue;
            }
            let most = (size.n - 1) / stride + 1;
            let n = self.pick(&[1, most, (most - 1).max(1), (most + 1) / 2]);
            shape.push(Size { n, is_dynamic: self.one_in(12) });
            offsets.push(if is_clamped {
                self.position()
            } else {
                self.rng.i64(0..size.n - (n - 1) * stride).to_string()
            });
            strides.push(stride);
        }
        Window {
            shape,
            offsets: format!("[{}]{}", offsets.join(", "), if is_clamped { " clamped" } else { "" }),
            strides,
        }
    }

    fn read(&mut self, x: &Array, Window { shape, offsets, strides }: &Window) -> Array {
        let sizes = self.sizes(shape);
        self.array(format_args!("graph.slice {x}{offsets} sizes {sizes} strides {strides:?} : {} ->", x.ty()), x, shape)
    }

    fn write(&mut self, x: Array, Window { offsets, strides, .. }: &Window, part: &Array) -> Array {
        let op = format!("graph.update {x}{offsets} strides {strides:?} with {part} : {} into", part.ty());
        self.array(op, &Array { bound: x.bound.max(part.bound), ..x.clone() }, &x.shape)
    }

    /// Some indices into one dimension of a tensor, that dimension, and the shape of the windows that they give.
    fn windows(&mut self, x: &Array) -> Option<(Array, usize, Vec<Size>)> {
        let (d, mut window) = (self.dimension(x).filter(|_| count(&x.shape) > 0)?, x.shape.clone());
        window[d] = self.pick(&[1, 1, 1, 2, 5]).min(window[d].n).into();
        let batch = if self.one_in(3) { vec![1.into()] } else { vec![self.size(&window)] };
        let (shape, element) =
            ([&batch[..], &window].concat(), self.pick(&[Element::I32, Element::I64, Element::U8, Element::U64]));
        self.has_room_for(&shape).then(|| (self.operand(&batch, element), d, shape))
    }
}

fn slice(g: &mut Generator, x: Array) -> Option<Array> {
    let window = g.dimension(&x).map(|_| g.window(&x))?;
    Some(g.read(&x, &window))
}

fn update(g: &mut Generator, x: Array) -> Option<Array> {
    let window = g.dimension(&x).map(|_| g.window(&x))?;
    let mut part = g.operand(&window.shape, x.element);
    if g.rng.bool() {
        let old = g.read(&x, &window);
        part = g.combine(&old, &part);
    }
    Some(g.write(x, &window, &part))
}

/// Updates a tensor from an overlapping part of itself, as a stencil does.
fn shift(g: &mut Generator, x: Array) -> Option<Array> {
    let (d, mut shape) = (g.dimension(&x).filter(|&d| x.shape[d].n > 2)?, x.shape.clone());
    shape[d] = (shape[d].n - 2).into();
    let [first, second, target] = [(); 3].map(|()| {
        let offsets = Vec::from_iter((0..shape.len()).map(|own| if own == d { g.rng.i64(0..3) } else { 0 }));
        Window { shape: shape.clone(), offsets: format!("{offsets:?}"), strides: vec![1; shape.len()] }
    });
    let (first, second) = (g.read(&x, &first), g.read(&x, &second));
    let part = if g.one_in(3) { first } else { g.combine(&first, &second) };
    g.offer(second);
    Some(g.write(x, &target, &part))
}

fn insert(g: &mut Generator, x: Array) -> Option<Array> {
    (count(&x.shape) > 0).then_some(())?;
    let [from, to] = [(); 2].map(|()| Vec::from_iter(x.shape.iter().map(|size| g.rng.i64(0..size.n))));
    let element = g.value(format_args!("graph.extract {x}{from:?} : {}", x.ty()));
    Some(g.array(format_args!("graph.insert {x}{to:?} with {element} :"), &x, &x.shape))
}

fn gather(g: &mut Generator, x: Array) -> Option<Array> {
    let (indices, d, shape) = g.windows(&x)?;
    let sizes = g.sizes(&shape[1..]);
    Some(g.array(
        format_args!("graph.gather {x} at {indices} axes [{d}] sizes {sizes} : {}, {} ->", x.ty(), indices.ty()),
        &x,
        &shape,
    ))
}

fn scatter(g: &mut Generator, x: Array) -> Option<Array> {
    let (indices, d, shape) = g.windows(&x)?;
    let (updates, combiner) = (g.operand(&shape, x.element), g.combiner(x.element));
    let types = format!("({}, {}, {}) -> {0}", x.ty(), indices.ty(), updates.ty());
    let name = g.value(format_args!("graph.scatter {x} at {indices} axes [{d}] with {updates} : {types} {combiner}"));
    Some(Array { name, bound: x.bound + updates.bound * shape[0].n, ..x })
}
