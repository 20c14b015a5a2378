//! Ops that read and write at positions.

use terrace_core::Element;
use terrace_core::text::Separated;

use super::{Array, Generator, Rule, Size, count};

pub(super) const RULES: &[Rule] = &[slice, slice, update, update, shift, insert, gather, scatter];

/// A part of a tensor.
struct Window {
    shape: Vec<Size>,
    /// Such as `[1, %i] clamped`.
    offsets: String,
    strides: Vec<i64>,
}

/// What a gather reads or a scatter writes.
struct Windows {
    indices: Vec<Array>,
    axes: Vec<usize>,
    batch: Vec<Size>,
    window: Vec<Size>,
}

impl Windows {
    fn shape(&self) -> Vec<Size> {
        [&self.batch[..], &self.window].concat()
    }

    /// `%x at %i axes [0]`, and the types of those tensors.
    fn text(&self, x: &Array) -> (String, String) {
        let types = Separated([x].into_iter().chain(&self.indices).map(Array::ty));
        (format!("{x} at {} axes {:?}", Separated(&self.indices), self.axes), types.to_string())
    }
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
            let n = if self.one_in(30) { 0 } else { self.pick(&[1, most, (most - 1).max(1), (most + 1) / 2]) };
            shape.push(Size { n, is_dynamic: self.one_in(12) });
            offsets.push(if is_clamped || self.errs() {
                self.position()
            } else {
                let extent = ((n - 1) * stride + 1).max(0);
                let offset = Size { n: self.rng.i64(0..=size.n - extent), is_dynamic: self.one_in(12) };
                self.size_text(offset)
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

    /// Windows at indices into one or two dimensions of a tensor. Those that `may_overhang` can be larger than it.
    fn windows(&mut self, x: &Array, may_overhang: bool) -> Option<Windows> {
        let mut axes = vec![self.dimension(x)?];
        axes.extend(self.dimension(x).filter(|d| !axes.contains(d) && self.one_in(3)));
        let mut window = x.shape.clone();
        for (d, size) in window.iter_mut().enumerate() {
            if axes.contains(&d) || self.one_in(8) {
                let n = self.pick(&[1, 1, 1, 1, 1, 2, 2, 5, 0]);
                *size = Size { n: if may_overhang { n } else { n.min(size.n) }, is_dynamic: self.one_in(12) };
            }
        }
        let mut batch = Vec::new();
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2]) {
            batch.push(if self.one_in(3) { 1.into() } else { self.size(&[&batch[..], &window].concat()) });
        }
        let element = self.pick(&[Element::I32, Element::I64, Element::U8, Element::U64]);
        self.has_room_for(&[&batch[..], &window].concat()).then_some(())?;
        let indices = axes.iter().map(|_| self.operand(&batch, element)).collect();
        Some(Windows { indices, axes, batch, window })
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
    let beyond = i64::from(g.errs());
    (count(&x.shape) + beyond > 0).then_some(())?;
    let [from, to] = [(); 2].map(|()| Vec::from_iter(x.shape.iter().map(|size| g.rng.i64(-beyond..size.n + beyond))));
    let element = g.value(format_args!("graph.extract {x}{from:?} : {}", x.ty()));
    Some(g.array(format_args!("graph.insert {x}{to:?} with {element} :"), &x, &x.shape))
}

fn gather(g: &mut Generator, x: Array) -> Option<Array> {
    let windows = g.windows(&x, false)?;
    let ((operands, types), sizes) = (windows.text(&x), g.sizes(&windows.window));
    Some(g.array(format_args!("graph.gather {operands} sizes {sizes} : {types} ->"), &x, &windows.shape()))
}

pub(super) fn scatter(g: &mut Generator, x: Array) -> Option<Array> {
    let windows = g.windows(&x, true)?;
    let (updates, combiner) = (g.operand(&windows.shape(), x.element), g.combiner(x.element));
    let (operands, types) = windows.text(&x);
    let types = format!("({types}, {}) -> {}", updates.ty(), x.ty());
    let name = g.value(format_args!("graph.scatter {operands} with {updates} : {types} {combiner}"));
    Some(Array { name, bound: x.bound + updates.bound * count(&windows.batch), ..x })
}
