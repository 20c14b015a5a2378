//! Loops that read and write a few elements of a large array, in any of its versions, under branches and masks.
//!
//! A program that is marked `hunt.cheap` does only what Terrace promises to do in place, so its steps must not pass over
//! the array. The others have small or empty arrays too, and keep old versions in use where that takes a copy.

use fastrand::Rng;
use terrace_core::text::Separated;
use terrace_core::{Element, Scalar};

use super::{Array, Generator, Size, tensor_type};

/// So many elements that one pass over them outweighs all that some steps should move.
const LONG: i64 = 18_000;

/// The steps of the outer loop.
const STEPS: i64 = 5;

/// How many positions a program is given to choose from.
const POSITIONS: i64 = 48;

const MAX_DEPTH: usize = 2;

pub(crate) fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (is_smooth, is_cheap) = (rng.u8(..5) == 0, rng.bool());
    let mut g = Generator { is_strict: rng.bool() && !is_smooth, is_smooth, rng, ..Generator::default() };
    // The check of the cost changes the first argument.
    let steps = g.parameter(format!("index {{hunt.number = {STEPS}}}"));
    let mut writer = Writer::new(&mut g, is_cheap);
    let start = writer.start();
    let last = writer.repeat(&steps, &start);

    let result = if is_smooth {
        g.scope.push((last, false));
        g.loss()
    } else {
        last
    };
    let marks = [(g.is_strict, ", hunt.strict"), (is_smooth, ", hunt.smooth"), (is_cheap, ", hunt.cheap")];
    let marks: String = marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)).collect();
    g.function("@main", vec![(result, String::new())], &format!("hunt.seed = {}{marks}", seed as i64))
}

/// Some elements of the array.
enum Place {
    Element(String),
    Window { offsets: String, shape: Vec<Size> },
    Windows { indices: Vec<Array>, window: Vec<Size> },
}

struct Writer<'g> {
    g: &'g mut Generator,
    is_cheap: bool,
    /// The array that the program is given, of the shape `[lanes, length]`, and the text of those sizes.
    given: Array,
    sizes: [String; 2],
    positions: Array,
    /// The versions that may be used here, the newest last.
    versions: Vec<Array>,
}

impl<'g> Writer<'g> {
    fn new(g: &'g mut Generator, is_cheap: bool) -> Self {
        let is_dynamic = g.rng.bool();
        let lanes = g.pick(&[1, 2, 3]);
        let length = if is_cheap {
            LONG / lanes
        } else if is_dynamic {
            g.pick(&[0, 1, 2, 5, 9])
        } else {
            g.pick(&[130, 200])
        };
        let shape = [Size::from(lanes), Size { n: length, is_dynamic }];
        let element = if g.is_smooth { Element::F64 } else { g.pick(&[Element::F32, Element::F64, Element::I32]) };
        let (given, positions) = (g.argument(&shape, element), g.argument(&[POSITIONS.into()], Element::I32));
        let length = if is_dynamic {
            g.value(format_args!("graph.dim {given}, 1 : {}", given.ty()))
        } else {
            length.to_string()
        };
        Self { g, is_cheap, given, sizes: [shape[0].n.to_string(), length], positions, versions: Vec::new() }
    }

    /// The first version, which may be full of zeros of both signs.
    fn start(&mut self) -> Array {
        let given = self.given.clone();
        if self.g.one_in(3) { self.zeros() } else { self.with_signed_zeros(&given) }
    }

    fn with_signed_zeros(&mut self, x: &Array) -> Array {
        if self.g.is_strict && x.element.is_float() && self.g.rng.bool() {
            self.g.apply("trunc", &[x])
        } else {
            x.clone()
        }
    }

    /// A scalar or a tensor, repeated to the shape of the array.
    fn spread(&mut self, name: &str, ty: impl std::fmt::Display, element: Element, dimensions: &[usize]) -> Array {
        let op = format!("graph.broadcast {name} to [{}] dims {dimensions:?} : {ty} ->", Separated(&self.sizes));
        self.g.array(op, &Array { element, ..self.given.clone() }, &self.given.shape)
    }

    fn zeros(&mut self) -> Array {
        let element = self.given.element;
        let zero = self.g.constant(Scalar::int(element, 0));
        self.spread(&zero, element, element, &[])
    }

    fn repeat(&mut self, steps: &str, start: &Array) -> Array {
        let (counter, state) = (self.g.name(), self.g.namesake(start));
        self.g.counters.push(counter.clone());
        let region = self.region(vec![state.clone()]);
        self.g.counters.pop();
        let op = format!("scan.for {counter} = 0 to {steps} state({state} = {start} : {}) {region}", start.ty());
        Array { name: self.g.value(op), ..start.clone() }
    }

    /// The text of a region that starts with some versions, and yields one.
    fn region(&mut self, versions: Vec<Array>) -> String {
        let (text, outer) = (std::mem::take(&mut self.g.text), std::mem::replace(&mut self.versions, versions));
        self.g.depth += 1;
        for _ in 0..self.g.rng.usize(if self.g.depth == 1 { 1..6 } else { 0..3 }) {
            let next = self.statement();
            self.versions.push(next);
        }
        let last = self.base();
        self.g.line(format_args!("scan.yield {last} : {}", last.ty()));
        self.g.depth -= 1;
        self.versions = outer;
        format!("{{\n{}}}", std::mem::replace(&mut self.g.text, text))
    }

    /// Some version, and mostly the newest.
    fn version(&mut self) -> Array {
        let reach = self.g.pick(&[1, 1, 2, usize::MAX]).min(self.versions.len());
        self.versions[self.versions.len() - self.g.rng.usize(1..=reach)].clone()
    }

    /// The version to go on from. A gradient is cheap only if no version is a dead end.
    fn base(&mut self) -> Array {
        if self.is_cheap && self.g.is_smooth { self.versions[self.versions.len() - 1].clone() } else { self.version() }
    }

    /// Makes another version.
    fn statement(&mut self) -> Array {
        let (x, has_room) = (self.base(), self.g.depth <= MAX_DEPTH);
        // A gradient is cheap only in the simplest cases if a select or branch sees several versions.
        let may_diverge = !(self.is_cheap && self.g.is_smooth);
        // A sum of floats may have to pass over the array, to turn each -0 into +0.
        let may_add = !self.is_cheap || !x.element.is_float();
        let replacement = match self.g.rng.u8(..12) {
            0 | 1 if may_diverge => {
                let (mask, y) = (self.mask_of_lanes(), self.version());
                let chosen = self.g.select(&mask, &x, &y);
                // The select of a single lane becomes a branch.
                if x.shape[0].n > 1 {
                    return chosen;
                }
                chosen
            }
            2 if may_diverge => {
                let (flag, y) = (self.flag(), self.version());
                let mask = self.spread(&flag, Element::I1, Element::I1, &[]);
                self.g.select(&mask, &x, &y)
            }
            3 if has_room => {
                let flag = self.flag();
                let seen = if may_diverge { self.versions.clone() } else { vec![x.clone()] };
                let [then, otherwise] = [(); 2].map(|()| self.region(seen.clone()));
                Array { name: self.g.value(format_args!("scan.if {flag} -> {} {then} else {otherwise}", x.ty())), ..x }
            }
            4 if has_room => {
                let steps = if self.g.depth == 1 { self.g.pick(&["2", "3"]) } else { "2" };
                self.repeat(steps, &x)
            }
            5 | 6 if may_add => self.add_sparse(&x),
            7 if !self.is_cheap => {
                let (mask, zeros) = (self.mask_of_lanes(), self.zeros());
                self.g.select(&mask, &zeros, &x)
            }
            8 if !self.is_cheap && x.is_static() => self.stencil(&x),
            _ => return self.write(&x),
        };
        // What such an op has done to its array cannot be undone.
        if self.is_cheap {
            self.versions.clear();
        }
        replacement
    }

    /// A sum of shifted copies of the array.
    fn stencil(&mut self, x: &Array) -> Array {
        let mut sum = x.clone();
        for _ in 0..self.g.rng.usize(2..5) {
            let mut term = self.shifted(x);
            if self.g.one_in(4) {
                let negated = self.g.apply("neg", &[&term]);
                term = self.shifted(&negated);
            }
            sum = self.g.apply("add", &[&sum, &term]);
        }
        self.g.bounded(Array { bound: i64::MAX, ..sum }, crate::data::SMALL)
    }

    /// A tensor of static shape, rolled along one dimension, or moved along it with padding.
    fn shifted(&mut self, x: &Array) -> Array {
        let d = self.g.rng.usize(..2);
        let (length, ty) = (x.shape[d].n, x.ty());
        let distance = self.g.rng.i64(0..=length.min(2));
        let along = |n: i64| Vec::from_iter((0..2).map(|e| if e == d { n } else { 0 }));
        let resized = |n: i64| Vec::from_iter((0..2).map(|e| if e == d { n.into() } else { x.shape[e] }));
        let cut = |g: &mut Generator, from: &Array, start: i64, count: i64| {
            let (offsets, sizes) = (along(start), g.sizes(&resized(count)));
            let op = format!("graph.slice {from}{offsets:?} sizes {sizes} strides [1, 1] : {} ->", from.ty());
            g.array(op, x, &resized(count))
        };
        if self.g.rng.bool() {
            let (head, tail) = (cut(self.g, x, 0, distance), cut(self.g, x, distance, length - distance));
            let op = format!("graph.concatenate {tail}, {head} along {d} : ({}, {}) ->", tail.ty(), head.ty());
            return self.g.array(op, x, &x.shape);
        }
        let (fill, margin) = (self.g.scalar(x.element), along(1));
        let op = format!("graph.pad {x} with {fill} low {margin:?} high {margin:?} interior [0, 0] : {ty} ->");
        let padded = self.g.array(op, x, &resized(length + 2));
        cut(self.g, &padded, distance, length)
    }

    fn add_sparse(&mut self, x: &Array) -> Array {
        let mut term = self.sparse();
        if self.g.one_in(3) {
            let other = self.sparse();
            term = self.g.apply("add", &[&term, &other]);
        }
        if self.g.one_in(4) {
            let (mask, zeros) = (self.mask_of_lanes(), self.zeros());
            term = self.g.select(&mask, &term, &zeros);
        }
        if self.g.one_in(4) {
            let rate = if self.g.rng.bool() { self.g.scalar(x.element) } else { self.scalar() };
            let rate = self.spread(&rate, x.element, x.element, &[]);
            term = self.g.apply("mul", &[&rate, &term]);
        }
        let function = self.g.pick(&["add", "add", "sub"]);
        self.g.apply(function, &[x, &term])
    }

    /// Zeros with one or two updates.
    fn sparse(&mut self) -> Array {
        let zeros = self.zeros();
        let once = self.write(&zeros);
        if self.g.one_in(4) { self.write(&once) } else { once }
    }

    /// Some integers that change with the steps, and are mostly small.
    fn integers(&mut self, count: i64) -> Array {
        let counter = self.g.pick(&self.g.counters.clone());
        let (offset, all) = (self.g.rng.i64(0..POSITIONS - 2 * STEPS - count), &self.positions);
        let op = format!("graph.slice {all}[{counter} + {offset}] sizes [{count}] strides [1] : {} ->", all.ty());
        self.g.array(op, all, &[count.into()])
    }

    fn first(&mut self, x: &Array) -> String {
        self.g.value(format_args!("graph.extract {x}{:?} : {}", vec![0; x.shape.len()], x.ty()))
    }

    /// One element of some version, or else a number that is given.
    fn scalar(&mut self) -> String {
        let part = self.part(&[1.into(), 1.into()]);
        self.first(&part)
    }

    /// An `index` near the start of the array or before it, which may depend on its elements.
    fn position(&mut self) -> String {
        let (number, element) = if self.g.one_in(4) && !self.g.is_smooth {
            (self.scalar(), self.given.element)
        } else {
            let integers = self.integers(1);
            (self.first(&integers), Element::I32)
        };
        self.g.value(format_args!("graph.convert {number} : {element} to index"))
    }

    fn flags(&mut self, count: i64) -> Array {
        let [x, y] = [(); 2].map(|()| self.integers(count));
        self.g.compare("lt", &x, &y)
    }

    fn flag(&mut self) -> String {
        let flags = self.flags(1);
        self.first(&flags)
    }

    fn mask_of_lanes(&mut self) -> Array {
        let flags = self.flags(self.given.shape[0].n);
        self.spread(&flags.name, flags.ty(), Element::I1, &[0])
    }

    /// A window that can be read, if the array has one of this shape.
    fn window(&mut self, shape: &[Size]) -> Option<Place> {
        (shape[1].n <= self.given.shape[1].n).then(|| {
            let lane = self.g.rng.i64(0..=self.given.shape[0].n - shape[0].n);
            Place::Window { offsets: format!("[{lane}, {}] clamped", self.position()), shape: shape.to_vec() }
        })
    }

    fn place(&mut self) -> Place {
        let (lanes, length) = (self.given.shape[0].n, self.given.shape[1].n);
        let shape = [self.g.pick(&[1, lanes]), self.g.pick(&[1, 1, 3])].map(Size::from);
        match self.g.rng.u8(..6) {
            0 if length > 0 => return Place::Element(format!("[0, {}]", self.g.rng.i64(0..length.min(4)))),
            1 | 2 if let Some(window) = self.window(&shape) => return window,
            _ => {}
        }
        // A scatter may write out of range, in whole or in part.
        let (count, axes) = (self.g.pick(&[1, lanes, 3]), self.g.pick(&[1, 2]));
        let mut indices = vec![self.integers(count)];
        if axes == 2 {
            indices.push(self.g.array(
                format_args!("graph.iota [{count}] along 0 :"),
                &self.positions,
                &[count.into()],
            ));
        }
        Place::Windows { indices, window: vec![if axes == 2 { 1.into() } else { shape[0] }, shape[1]] }
    }

    /// Numbers of a shape that ends in that of a window, which come from some version if it has such a window.
    fn part(&mut self, shape: &[Size]) -> Array {
        let (batch, window) = shape.split_at(shape.len() - 2);
        let (x, sizes) = (self.version(), Separated(window.iter().map(|size| size.n)).to_string());
        let op = match (self.window(window), batch) {
            (Some(_), [count]) => {
                let starts = self.integers(count.n);
                format!("graph.gather {x} at {starts} axes [1] sizes [{sizes}] : {}, {} ->", x.ty(), starts.ty())
            }
            (Some(Place::Window { offsets, .. }), _) => {
                format!("graph.slice {x}{offsets} sizes [{sizes}] strides [1, 1] : {} ->", x.ty())
            }
            _ => return self.g.argument(shape, x.element),
        };
        let read = self.g.array(op, &Array { bound: i64::MAX, ..x }, shape);
        self.g.bounded(read, crate::data::SMALL)
    }

    fn new_part(&mut self, shape: &[Size]) -> Array {
        let part = self.part(shape);
        if self.g.rng.bool() {
            return part;
        }
        let other = if self.g.rng.bool() { self.part(shape) } else { self.g.argument(shape, part.element) };
        let function = self.g.pick(&["add", "sub", "mul"]);
        let combined = self.g.apply(function, &[&part, &other]);
        self.with_signed_zeros(&combined)
    }

    fn write(&mut self, x: &Array) -> Array {
        let op = match self.place() {
            Place::Element(index) => format!("graph.insert {x}{index} with {} : {}", self.scalar(), x.ty()),
            Place::Window { offsets, shape } => {
                let part = self.new_part(&shape);
                format!("graph.update {x}{offsets} strides [1, 1] with {part} : {} into {}", part.ty(), x.ty())
            }
            Place::Windows { indices, window } => {
                let shape = [&indices[0].shape[..], &window].concat();
                let (part, element, axes) = (self.new_part(&shape), x.element, &[1, 0][..indices.len()]);
                let (old, new) = (self.g.name(), self.g.name());
                let overwrite = format!("({old}: {element}, {new}: {element}) {{ graph.yield {new} : {element} }}");
                let combiner = self.g.pick(&[" graph.add", &overwrite]);
                let types = Separated(indices.iter().map(Array::ty));
                let signature = format!("({0}, {types}, {1}) -> {0}", x.ty(), tensor_type(&shape, element));
                format!(
                    "graph.scatter {x} at {} axes {axes:?} with {part} : {signature} combine{combiner}",
                    Separated(&indices)
                )
            }
        };
        Array { name: self.g.value(op), ..x.clone() }
    }
}
