//! Loops that read and write one element at a time, as imperative programs do.

use terrace_core::text::Separated;
use terrace_core::{Element, Scalar};

use super::control::bindings;
use super::supply::MAX_BOUND;
use super::{Array, Generator, Size, count, typed};

/// The position of a loop, which stays `margin` away from both ends of its dimension.
struct Position {
    name: String,
    size: Size,
    margin: i64,
}

/// A loop for each dimension of a tensor, which updates that tensor and perhaps reduces to one number.
pub(super) fn element_loops(g: &mut Generator, x: Array) -> Option<Array> {
    let is_real = !x.element.is_complex() && x.element != Element::I1;
    if !is_real || !(1..=2).contains(&x.shape.len()) || !(1..=g.max_elements >> g.depth).contains(&count(&x.shape)) {
        return None;
    }
    let source = g.operand(&x.shape, x.element);
    let start = g.operand(&[], x.element);
    let states = if g.one_in(3) { vec![x, start] } else { vec![x] };
    let mut dimensions = Vec::from_iter(0..source.shape.len());
    if g.one_in(4) {
        dimensions.reverse();
    }
    let mut results = g.loops(&dimensions, &mut Vec::new(), &states, &source);
    let updated = results.remove(0);
    results.into_iter().for_each(|total| g.offer(total));
    Some(updated)
}

impl Generator {
    fn loops(
        &mut self,
        dimensions: &[usize],
        positions: &mut Vec<(usize, Position)>,
        starts: &[Array],
        source: &Array,
    ) -> Vec<Array> {
        let Some((&dimension, inner)) = dimensions.split_first() else {
            positions.sort_by_key(|(dimension, _)| *dimension);
            return self.step(&Vec::from_iter(positions.iter().map(|it| &it.1)), starts, source);
        };
        let (size, margin, name) = (source.shape[dimension], self.pick(&[0, 0, 1, 2]), self.name());
        let end = Size { n: (size.n - margin).max(0) + i64::from(self.errs()), is_dynamic: self.one_in(3) };
        let bound = self.size_text(end);
        let [states, results] = [(); 2].map(|()| Vec::from_iter(starts.iter().map(|start| self.namesake(start))));
        let head = format!("scan.for {name} = {margin} to {bound} state({})", bindings(&states, starts));
        self.line(format_args!("{} = {head} {{", Separated(&results)));
        positions.push((dimension, Position { name, size, margin }));
        let next = self.loops(inner, positions, &states, source);
        self.line(format_args!("scan.yield {} }}", typed(&next)));
        results
    }

    /// Only minima and maxima combine floats here, so that small integers stay small.
    fn step(&mut self, positions: &[&Position], states: &[Array], source: &Array) -> Vec<Array> {
        let (element, ty) = (source.element, source.ty());
        let functions: &[&str] =
            if element.is_float() { &["min", "max"] } else { &["min", "max", "add", "sub", "xor"] };
        let mut target = states[0].name.clone();
        let mut value = self.element_of(&source.name, source, positions);
        if self.one_in(3) {
            value = self.inner_reduction(source, positions, &value);
        }
        for _ in 0..self.rng.usize(1..3) {
            let read = self.pick(&[&target, &source.name]);
            let (other, function) = (self.element_of(read, source, positions), self.pick(functions));
            value = self.value(format_args!("graph.{function} {value}, {other} : {element}"));
            let insert = format!("graph.insert {target}[{}] with {value} : {ty}", self.index(positions));
            target = if self.one_in(3) {
                let (condition, updated) = (self.condition(positions, [&value, &other], element), self.name());
                let [then, otherwise] = [&updated, &target].map(|tensor| format!("scan.yield {tensor} : {ty}"));
                self.value(format_args!(
                    "scan.if {condition} -> {ty} {{ {updated} = {insert} {then} }} else {{ {otherwise} }}"
                ))
            } else {
                self.value(insert)
            };
        }
        let mut next = vec![Array { name: target, bound: MAX_BOUND, ..source.clone() }];
        if let Some(total) = states.get(1) {
            let (old, function) =
                (self.value(format_args!("graph.extract {total}[] : {}", total.ty())), self.pick(functions));
            let mut new = self.value(format_args!("graph.{function} {old}, {value} : {element}"));
            if self.one_in(3) {
                let compared =
                    if self.one_in(3) { old.clone() } else { self.element_of(&source.name, source, positions) };
                let condition = self.condition(positions, [&value, &compared], element);
                new = self.value(format_args!("graph.select {condition}, {new}, {old} : {element}"));
            }
            next.push(self.array(format_args!("graph.from_elements {new} :"), total, &[]));
        }
        next
    }

    /// A loop along the last dimension. Strict floats are summed, and must keep their order.
    fn inner_reduction(&mut self, source: &Array, positions: &[&Position], factor: &str) -> String {
        let (element, size) = (source.element, positions[positions.len() - 1].size);
        let (start, bound) = (self.constant(Scalar::int(element, 1)), self.size_text(size));
        let (result, state, along) = (self.name(), self.name(), Position { name: self.name(), size, margin: 0 });
        self.line(format_args!(
            "{result} = scan.for {} = 0 to {bound} state({state} = {start} : {element}) {{",
            along.name
        ));
        let term = self.element_of(&source.name, source, &[&positions[..positions.len() - 1], &[&along]].concat());
        let next = match (element.is_float(), self.is_strict) {
            (true, false) => format!("graph.max {state}, {term}"),
            (true, true) if self.rng.bool() => format!("graph.fma {factor}, {term}, {state}"),
            _ => format!("graph.add {state}, {term}"),
        };
        let next = self.value(format_args!("{next} : {element}"));
        self.line(format_args!("scan.yield {next} : {element} }}"));
        result
    }

    fn element_of(&mut self, tensor: &str, like: &Array, positions: &[&Position]) -> String {
        let index = self.index(positions);
        self.value(format_args!("graph.extract {tensor}[{index}] : {}", like.ty()))
    }

    /// Mostly the point's own index, and otherwise a neighbour's, a mirrored one, a clamped one or a fixed one.
    fn index(&mut self, positions: &[&Position]) -> String {
        let entry = |Position { name, size, margin }: &Position| match self.rng.u8(..12) {
            0 | 1 => format!("{name} + {}", self.rng.i64(-margin..=*margin)).replace("+ -", "- "),
            2 => format!("{name} * -1 + {}", size.n - 1),
            3 => self.rng.i64(0..size.n).to_string(),
            4 => {
                let ty = self.pick(&[Element::I8, Element::U8, Element::I32, Element::U64]);
                let offset = self.pick(&[-3, -1, 1, 2, 120]);
                let [offset, zero, last] =
                    [offset, 0, size.n.min(128) - 1].map(|it| self.constant(Scalar::int(ty, it)));
                let narrow = self.value(format_args!("graph.convert {name} : index to {ty}"));
                let moved = self.value(format_args!("graph.add {narrow}, {offset} : {ty}"));
                let capped = self.value(format_args!("graph.min {moved}, {last} : {ty}"));
                let clamped = self.value(format_args!("graph.max {capped}, {zero} : {ty}"));
                self.value(format_args!("graph.convert {clamped} : {ty} to index"))
            }
            _ => name.clone(),
        };
        Separated(Vec::from_iter(positions.iter().copied().map(entry))).to_string()
    }

    /// A test of two elements, or of a position.
    fn condition(&mut self, positions: &[&Position], [lhs, rhs]: [&str; 2], element: Element) -> String {
        let predicate = self.pick(&["lt", "le", "gt", "ge", "eq", "ne"]);
        if self.rng.bool() {
            return self.value(format_args!("graph.compare {predicate}, {lhs}, {rhs} : {element}"));
        }
        let position = self.pick(positions);
        let limit = self.rng.i64(-1..=position.size.n);
        let limit = match self.rng.bool() {
            true => self.size_text(Size { n: limit.max(0), is_dynamic: true }),
            false => self.constant(Scalar::index(limit)),
        };
        self.value(format_args!("graph.compare {predicate}, {}, {limit} : index", position.name))
    }
}
