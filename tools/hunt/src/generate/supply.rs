//! Finds or makes operands.

use terrace_core::text::Separated;
use terrace_core::{Attribute, Element, Tensor};

use super::{Array, Generator, Size, count, tensor_type};
use crate::data::{self, Floats};

/// The greatest bound of a tensor in scope. A sum of 4,096 products of such numbers is exact in `f32`.
pub(super) const MAX_BOUND: i64 = 64;

/// Sizes around the widths of vectors.
const SIZES: [i64; 24] = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 31, 32, 33, 64, 67, 130, 2500];

impl Generator {
    pub(super) fn element(&mut self) -> Element {
        use Element::*;
        match self.rng.u8(..10) {
            0..8 if self.is_smooth => F64,
            0..5 => self.pick(&[F32, F64]),
            5 if self.is_strict => self.pick(&[F16, BF16]),
            5..8 => self.pick(&[I32, I64]),
            _ => self.pick(&[I1, I8, I16, U8, U16, U32, U64]),
        }
    }

    /// A size by which a shape may grow.
    pub(super) fn size(&mut self, others: &[Size]) -> Size {
        let room = ((self.max_elements >> self.depth) / count(others).max(1)).max(1);
        let room = if self.is_cramped { room.min(2) } else { room };
        if self.is_long && self.rng.bool() {
            return Size { n: self.rng.i64(1..=room), is_dynamic: self.one_in(7) };
        }
        let is_empty = self.one_in(if self.is_cramped { 4 } else { 50 });
        let n = if is_empty { 0 } else { self.pick(&SIZES[..SIZES.partition_point(|&n| n <= room)]) };
        Size { n, is_dynamic: self.one_in(7) }
    }

    /// The same sizes, of which a type may hide others.
    pub(super) fn retyped(&mut self, shape: &[Size]) -> Vec<Size> {
        shape.iter().map(|&size| Size { is_dynamic: size.is_dynamic != self.one_in(10), ..size }).collect()
    }

    pub(super) fn has_room_for(&self, shape: &[Size]) -> bool {
        shape.iter().map(|size| size.n.max(1)).product::<i64>() <= 2 * self.max_elements && shape.len() <= 5
    }

    /// Some tensor, and mostly a recent one.
    pub(super) fn any(&mut self) -> Array {
        if self.scope.is_empty() || self.one_in(8) {
            let (element, mut shape) = (self.element(), Vec::new());
            for _ in 0..self.pick(&[0, 1, 1, 2, 2, 2, 3, 4]) {
                shape.push(self.size(&shape));
            }
            self.rng.shuffle(&mut shape);
            return self.fresh(&shape, element);
        }
        let reach = self.pick(&[1, 1, 3, usize::MAX]).min(self.scope.len());
        self.scope[self.scope.len() - self.rng.usize(1..=reach)].0.clone()
    }

    /// A tensor of this type, from what is in scope if that can be done.
    pub(super) fn operand(&mut self, shape: &[Size], element: Element) -> Array {
        let dimensions = |array: &Array| {
            let mut free = 0..shape.len();
            array.shape.iter().map(|size| free.find(|&d| shape[d] == *size)).collect::<Option<Vec<_>>>()
        };
        let fitting = self.scope.iter().rev().filter_map(|(array, _)| Some((array.clone(), dimensions(array)?)));
        let fitting: Vec<_> = fitting.take(4).collect();
        let Some((array, dimensions)) = self.rng.choice(fitting).filter(|_| !self.one_in(4)) else {
            return self.fresh(shape, element);
        };
        self.mark_used(&array);
        let array = self.convert(array, element);
        let array = self.bounded(array, MAX_BOUND);
        if array.shape == shape { array } else { self.broadcast(&array, shape, &dimensions) }
    }

    /// A new argument or constant.
    pub(super) fn fresh(&mut self, shape: &[Size], element: Element) -> Array {
        let ty = tensor_type(shape, element);
        if self.one_in(8) {
            let number = self.scalar(element);
            self.fill(&number, shape, element)
        } else if ty.is_static() && (1..200).contains(&count(shape)) && self.one_in(4) {
            self.weights(shape, element)
        } else {
            self.argument(shape, element)
        }
    }

    /// A new constant, of a static shape.
    pub(super) fn weights(&mut self, shape: &[Size], element: Element) -> Array {
        let tensor = self.data(element, &Vec::from_iter(shape.iter().map(|size| size.n)));
        let name = self.value(format_args!("graph.constant {}", Attribute::from(tensor)));
        Array { name, element, shape: shape.to_vec(), bound: data::SMALL }
    }

    /// A new argument.
    pub(super) fn argument(&mut self, shape: &[Size], element: Element) -> Array {
        let ty = tensor_type(shape, element);
        let mut attributes = format!("hunt.number = {}", self.rng.u32(..));
        if !ty.is_static() {
            attributes += &format!(", hunt.shape = array<i64: {}>", Separated(shape.iter().map(|size| size.n)));
        }
        let name = self.parameter(format!("{ty} {{{attributes}}}"));
        Array { name, element, shape: shape.to_vec(), bound: data::SMALL }
    }

    fn data(&mut self, element: Element, shape: &[i64]) -> Tensor {
        data::tensor(&mut self.rng, element, shape, if self.is_strict { Floats::Any } else { Floats::SmallIntegers })
    }

    pub(super) fn parameter(&mut self, ty: String) -> String {
        let name = self.name();
        self.parameters.push(format!("{name}: {ty}"));
        name
    }

    /// A constant scalar.
    pub(super) fn scalar(&mut self, element: Element) -> String {
        let number = self.data(element, &[]).get(0);
        self.constant(number)
    }

    pub(super) fn constant(&mut self, number: terrace_core::Scalar) -> String {
        self.value(format_args!("graph.constant {}", Attribute::from(number)))
    }

    /// An element of some tensor, as a scalar of this type.
    pub(super) fn computed_scalar(&mut self, element: Element) -> String {
        let array = self.any();
        let array = self.total(array);
        let array = self.convert(array, element);
        let array = self.bounded(array, data::SMALL);
        self.value(format_args!("graph.extract {array}[] : {}", array.ty()))
    }

    /// An `index` of any value.
    pub(super) fn position(&mut self) -> String {
        if let Some(counter) = self.rng.choice(self.counters.clone()).filter(|_| !self.one_in(4)) {
            let (offset, function) = (self.pick(&[0, 0, 1, -1, 3]), self.pick(&["add", "add", "sub"]));
            let offset = self.constant(terrace_core::Scalar::index(offset));
            return self.value(format_args!("graph.{function} {offset}, {counter} : index"));
        }
        let element = self.pick(&[Element::I8, Element::I32, Element::I64]);
        let integer = self.computed_scalar(element);
        self.value(format_args!("graph.convert {integer} : {element} to index"))
    }

    /// A size as a number or an `index`.
    pub(super) fn size_text(&mut self, mut size: Size) -> String {
        if size.is_dynamic && self.errs() {
            size.n = self.pick(&[-1, 0, 1, size.n + 1, if self.is_dead { 1 << 40 } else { size.n + 40 }]);
        }
        let holder =
            |(array, _): &(Array, bool)| Some((array.clone(), array.shape.iter().position(|own| *own == size)?));
        match self.scope.iter().rev().find_map(holder) {
            _ if !size.is_dynamic => size.n.to_string(),
            _ if self.one_in(4) => self.constant(terrace_core::Scalar::index(size.n)),
            Some((array, d)) => self.value(format_args!("graph.dim {array}, {d} : {}", array.ty())),
            None => self.parameter(format!("index {{hunt.number = {}}}", size.n)),
        }
    }

    pub(super) fn sizes(&mut self, shape: &[Size]) -> String {
        format!("[{}]", Vec::from_iter(shape.iter().map(|&size| self.size_text(size))).join(", "))
    }

    pub(super) fn broadcast(&mut self, array: &Array, shape: &[Size], dimensions: &[usize]) -> Array {
        let sizes = self.sizes(shape);
        self.array(
            format_args!("graph.broadcast {array} to {sizes} dims {dimensions:?} : {} ->", array.ty()),
            array,
            shape,
        )
    }

    /// A small scalar in every element.
    pub(super) fn fill(&mut self, scalar: &str, shape: &[Size], element: Element) -> Array {
        let (sizes, like) =
            (self.sizes(shape), Array { name: String::new(), element, shape: Vec::new(), bound: data::SMALL });
        self.array(format_args!("graph.broadcast {scalar} to {sizes} dims [] : {element} ->"), &like, shape)
    }
}
